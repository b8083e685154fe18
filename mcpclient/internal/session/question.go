package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
	"weak"

	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/wire"
)

// This file decides which call a question belongs to when the server does not say, and gets the reply. Every request that could be
// meant is a candidate: all must be one principal's, and all must still be allowed when the reply is sent.

const (
	// Past these limits, a call's questions are declined.
	maxOpenQuestions = 8
	maxQuestions     = 100
	// maxHold bounds how long a question waits for somebody to show it to.
	maxHold = 10 * time.Minute
)

// These are causes for the end of Ask's context.
var (
	errCallAnswered = errors.New("the server ended the call without waiting for the answer")
	errCallGivenUp  = errors.New("the server needs no answer, since the call was cancelled or ran out of time")
)

// These are reasons to decline a question.
var (
	errTooManyQuestions  = fmt.Errorf("a call may ask %d at a time and %d in all", maxOpenQuestions, maxQuestions)
	errNoCall            = errors.New("no call was waiting for it")
	errSeveralPrincipals = errors.New(`it could belong to the requests of more than one Workspace, counting those that were given up in the last minute. ` +
		`Its owner can set "perWorkspace": true to give each its own connection`)
)

// calls holds the calls that the server may be working on, by progress token.
type calls struct {
	mu        sync.Mutex
	lastToken int64
	byToken   map[int64]*call
}

func (x *calls) add(c *call) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.byToken == nil {
		x.byToken = map[int64]*call{}
	}
	x.lastToken++
	c.token, c.done = x.lastToken, make(chan struct{})
	x.byToken[c.token] = c
}

// end ends a call for its caller. If the server may still be working on it, it stays a candidate for questions for
// wire.AbandonedFor. failure may be nil.
func (x *calls) end(c *call, failure *fault.Failure) {
	task := c.task.Load()
	c.unanswered = failure != nil && (failure.Stage == fault.Unknown || task != nil && !task.hasFinalStatus())
	switch {
	case failure != nil && failure.Coded() != nil:
		c.whyEnd = errCallGivenUp
	case failure != nil && failure.Stage == fault.Unknown:
		c.whyEnd = failure.Cause
	default:
		c.whyEnd = errCallAnswered
	}
	close(c.done)
	if !c.unanswered {
		x.remove(c.token)
		return
	}
	// The timer must not keep a closed session in memory, with its buffers and its callers' requests.
	table, token := weak.Make(x), c.token
	time.AfterFunc(wire.AbandonedFor, func() {
		if x := table.Value(); x != nil {
			x.remove(token)
		}
	})
}

func (x *calls) remove(token int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.byToken, token)
}

func (x *calls) withToken(token int64) *call {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.byToken[token]
}

func (x *calls) all() []*call {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Collect(maps.Values(x.byToken))
}

// withTask returns the call that follows a task, or nil.
func (x *calls) withTask(id string) *call {
	for _, c := range x.all() {
		if t := c.task.Load(); t != nil && t.id == id {
			return c
		}
	}
	return nil
}

func (c *call) hasEnded() bool { return wire.IsClosed(c.done) }

// isSettled reports whether the server is known to be done with the call.
func (c *call) isSettled() bool { return c.hasEnded() && (!c.unanswered || c.answeredLate.Load()) }

func (c *call) canBeAsked() bool { return c.Supervisor != nil && !c.hasEnded() }

// couldHaveAsked returns the candidates for a question. stream is the request on whose HTTP response it came, and taskID
// the task that it names. Either may be absent.
func (x *calls) couldHaveAsked(stream *wire.ClientRequest, taskID string) []*call {
	if c := x.withTask(taskID); c != nil {
		return []*call{c}
	}
	return slices.DeleteFunc(x.all(), func(c *call) bool {
		switch {
		case stream != nil:
			return c.token != stream.Call
		case taskID != "" && (!c.asTask || c.task.Load() != nil && c.task.Load().id != taskID):
			return true // a task's call that has no task id yet stays a candidate, since the question may arrive before that id
		}
		return c.isSettled()
	})
}

// whyNobodyIsAsked returns nil if a question may be shown to one of its candidates.
func whyNobodyIsAsked(candidates []*call) error {
	switch {
	case !slices.ContainsFunc(candidates, (*call).canBeAsked):
		return errNoCall
	case slices.ContainsFunc(candidates, func(c *call) bool { return c.Principal != candidates[0].Principal }):
		return errSeveralPrincipals
	}
	return nil
}

// ask gets the reply to a question, and holds its candidates' timers meanwhile. ctx ends when the server withdraws the
// question or the session ends.
func (s *Session) ask(ctx context.Context, candidates []*call, question *elicit.ServerQuestion) elicit.Reply {
	for _, c := range candidates {
		c.silence.Pause()
		defer c.silence.Resume()
	}
	reply, ok := s.askInTurn(ctx, candidates, question)
	if !ok {
		return elicit.Reply{Action: elicit.Cancel}
	}
	for _, c := range candidates {
		if c.Supervisor != nil && !c.isSettled() && c.Supervisor.AllowReply() != nil {
			tell(candidates, "The server asked a question, but the reply was not sent, since its owner has since forbidden a call that it could be for.")
			return elicit.Reply{Action: elicit.Cancel}
		}
	}
	return question.Unredact(reply)
}

// askInTurn asks the likeliest candidate: the newest that has no question open. If that one gets its result without
// the reply, the question was another's, and moves on. It reports false if nobody replied.
func (s *Session) askInTurn(ctx context.Context, candidates []*call, question *elicit.ServerQuestion) (elicit.Reply, bool) {
	ctx, closeQuestion := context.WithCancelCause(ctx)
	defer closeQuestion(errCallAnswered)
	if question.Mode == elicit.URL && question.ID != "" {
		s.openURLs.Store(question.ID, closeQuestion)
		defer s.openURLs.Delete(question.ID)
	}
	others := slices.SortedFunc(slices.Values(candidates), func(a, b *call) int {
		return cmp.Or(cmp.Compare(a.openQuestions.Load(), b.openQuestions.Load()), cmp.Compare(b.token, a.token))
	})
	for ctx.Err() == nil {
		others = slices.DeleteFunc(others, func(c *call) bool { return !c.canBeAsked() })
		c := firstAwaited(ctx, others)
		if c == nil {
			break
		}
		others = slices.DeleteFunc(others, func(other *call) bool { return other == c })
		go closeWhenUnwanted(ctx, closeQuestion, append([]*call{c}, others...))
		reply, err := c.askSupervisor(ctx, question.Question)
		if err == nil {
			return reply, true
		}
		if errors.Is(context.Cause(ctx), elicit.ErrCompleted) {
			c.userReplies.Add(1)
		}
		if !c.hasEnded() || !errors.Is(c.whyEnd, errCallAnswered) {
			break
		}
	}
	return elicit.Reply{Action: elicit.Accept}, errors.Is(context.Cause(ctx), elicit.ErrCompleted)
}

// firstAwaited returns the first of candidates that somebody waits for, and waits for that if there is none yet. A
// question that went to another would be seen by nobody, while the call that asked it hung. It returns nil if all of
// them end first, or ctx does.
func firstAwaited(ctx context.Context, candidates []*call) *call {
	for _, c := range candidates {
		if len(candidates) == 1 || wire.IsClosed(c.Supervisor.Awaited()) {
			return c
		}
	}
	ctx, cancel := context.WithTimeout(ctx, maxHold)
	defer cancel()
	awaited := make(chan *call, len(candidates))
	for _, c := range candidates {
		go func() {
			select {
			case <-c.Supervisor.Awaited():
				awaited <- c
			case <-c.done:
				awaited <- nil
			case <-ctx.Done():
				awaited <- nil
			}
		}()
	}
	for range candidates {
		if c := <-awaited; c != nil {
			return c
		}
	}
	return nil
}

// closeWhenUnwanted closes a question once all of candidates have been answered, or the first has failed.
func closeWhenUnwanted(ctx context.Context, closeQuestion context.CancelCauseFunc, candidates []*call) {
	why := errCallAnswered
	for i, c := range candidates {
		select {
		case <-ctx.Done():
			return
		case <-c.done:
		}
		why = c.whyEnd
		if i == 0 && !errors.Is(why, errCallAnswered) {
			break
		}
	}
	closeQuestion(why)
}

// askSupervisor runs Ask within the limits on questions. It returns when ctx ends, even if Ask is stuck reading a terminal.
func (c *call) askSupervisor(ctx context.Context, question elicit.Question) (elicit.Reply, error) {
	defer c.openQuestions.Add(-1)
	if c.openQuestions.Add(1) > maxOpenQuestions || c.questionsAsked.Add(1) > maxQuestions {
		return c.session.decline(errTooManyQuestions, c), nil
	}
	var reply elicit.Reply
	asked := make(chan error, 1)
	go func() {
		var err error
		defer func() { asked <- err }()
		defer fault.Recover(&err)
		reply, err = c.Supervisor.Ask(ctx, question)
		if err == nil {
			reply, err = question.Check(reply)
		}
	}()
	select {
	case <-ctx.Done():
		return elicit.Reply{}, context.Cause(ctx)
	case err := <-asked:
		if err == nil {
			c.userReplies.Add(1)
		}
		return reply, err
	}
}

// decline answers a question in the user's place. It tells the calls why, since the server will say that the user declined.
func (s *Session) decline(why error, calls ...*call) elicit.Reply {
	s.Log.Note("declined a question, since %v", why)
	tell(calls, fmt.Sprintf("The server asked a question, but it was declined without asking the user, since %v.", why))
	return elicit.Reply{Action: elicit.Decline}
}

// tell tells calls why a question got no reply from the user.
func tell(calls []*call, why string) {
	for _, c := range calls {
		c.report(event.Event{Unanswered: why})
	}
}

// completeURL acts on notifications/elicitation/complete. An unknown id is ignored.
func (s *Session) completeURL(id string) {
	if open, ok := s.openURLs.Load(id); ok {
		closeQuestion, _ := open.(context.CancelCauseFunc)
		closeQuestion(elicit.ErrCompleted)
	}
}
