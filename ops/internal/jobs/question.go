package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
)

const (
	questionTimeout = 10 * time.Minute
	// A script can have many calls in flight, and each may ask.
	maxOpenQuestions = 32
	// rememberedQuestions is how many closed questions of a job can still say why they are closed.
	rememberedQuestions = 32
)

// These errors complete the sentence "the server asked a question, but …".
var (
	errUnanswered       = errors.New("nobody answered it within 10 minutes")
	errJobEnded         = errors.New("the call had ended")
	errTooManyQuestions = errors.New("too many questions and background calls were waiting already")
)

// errNotAwaited completes the sentence "the server …".
var errNotAwaited = errors.New("ended the call without waiting for the answer")

// A Question pauses a job until someone decides. It is a server's request for input, or our own request to approve a plan.
type Question struct {
	Handle string // good for one reply

	mcpclient.Question
	Server string

	Plan *Plan // nil for a server's question

	ctx context.Context // that of the call which waits
	// closing is set, under the job's mutex, before done is closed.
	done chan struct{}
	closing
}

// A closing is how a question ended.
type closing struct {
	why      string // completes "the question is no longer open: …"
	reply    mcpclient.Reply
	decision Decision
	err      error
}

// Ask keeps the job, and waits until the question has a reply, ctx or the job ends, or ten minutes have passed.
func (j *Job) Ask(ctx context.Context, server string, asked mcpclient.Question) (mcpclient.Reply, error) {
	if j.Keep() != nil {
		return mcpclient.Reply{}, errTooManyQuestions
	}
	question := j.newQuestion(ctx)
	question.Question, question.Server = asked, server
	closed := j.pose(question, closing{why: errUnanswered.Error() + `, so the server got "cancel"`, err: errUnanswered})
	return closed.reply, closed.err
}

// newQuestion is for a job that is kept.
func (j *Job) newQuestion(ctx context.Context) *Question {
	handle := questionPrefix + strings.TrimPrefix(j.Handle(), jobPrefix) + newID()
	return &Question{Handle: handle, ctx: ctx, done: make(chan struct{})}
}

// pose opens a question, and returns whatever closed it first.
func (j *Job) pose(question *Question, unanswered closing) closing {
	if err := j.openQuestion(question); err != nil {
		return closing{err: err}
	}
	select {
	case <-question.done:
	case <-time.After(questionTimeout):
		j.closeQuestion(question, unanswered)
	case <-question.ctx.Done():
		j.closeQuestion(question, interruptedBy(context.Cause(question.ctx)))
	}
	return question.closing
}

// endQuestions closes the questions that are open when the job's work returns, and lets it ask no more.
func (j *Job) endQuestions() {
	j.mu.Lock()
	j.workEnded = true
	open := slices.Clone(j.open)
	j.mu.Unlock()
	for _, question := range open {
		// The server may have withdrawn the question a moment ago, which says most.
		cause := cmp.Or(context.Cause(question.ctx), j.err, errNotAwaited)
		j.closeQuestion(question, interruptedBy(cause))
	}
}

// interruptedBy words the end of a question's context. A cause without a code completes "the server …".
func interruptedBy(cause error) closing {
	why := fmt.Sprint("the server ", cause)
	if coded, ok := errors.AsType[*fault.Error](cause); ok {
		why = strings.TrimSuffix(coded.Message, ".")
	} else if errors.Is(cause, context.Canceled) {
		why = "its call has ended"
	}
	return closing{why: why, err: cause}
}

func (j *Job) openQuestion(question *Question) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.workEnded {
		return errJobEnded
	}
	if len(j.open) >= maxOpenQuestions {
		return errTooManyQuestions
	}
	j.open = append(j.open, question)
	j.wakeLocked()
	return nil
}

func (j *Job) wakeLocked() {
	if j.asked != nil {
		close(j.asked)
		j.asked = nil
	}
}

// closeQuestion gives pose its result. It reports false if the question was closed already.
func (j *Job) closeQuestion(question *Question, how closing) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.Index(j.open, question)
	if i < 0 {
		return false
	}
	j.open = slices.Delete(j.open, i, i+1)
	question.closing = how
	close(question.done)
	j.wakeLocked()
	j.closed = append(j.closed, &Question{Handle: question.Handle, closing: closing{why: how.why, err: how.err}})
	j.closed = slices.Delete(j.closed, 0, max(0, len(j.closed)-rememberedQuestions))
	return true
}

// NextQuestion returns the oldest open question or, if there is none, a channel that is closed when one opens or closes. While
// the plan with the handle awaited is open, it passes over plans.
func (j *Job) NextQuestion(awaited string) (*Question, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	awaitsPlan := slices.ContainsFunc(j.open, func(question *Question) bool { return question.Plan != nil && question.Handle == awaited })
	for _, question := range j.open {
		if question.Plan == nil || !awaitsPlan {
			return question, nil
		}
	}
	if j.asked == nil {
		j.asked = make(chan struct{})
	}
	return nil, j.asked
}

// Question returns the open question with this handle, or a handle_not_found that says what became of it.
func (j *Job) Question(handle string) (*Question, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	hasHandle := func(question *Question) bool { return question.Handle == handle }
	if i := slices.IndexFunc(j.open, hasHandle); i >= 0 {
		return j.open[i], nil
	}
	problem := fmt.Sprintf("%.60q is not the handle of an open question", handle)
	if i := slices.IndexFunc(j.closed, hasHandle); i >= 0 {
		problem = "the question is no longer open: " + j.closed[i].why
	}
	return nil, fault.New(fault.HandleNotFound, `%s. This answer was not sent.`, problem)
}

// WasCompleted reports whether a question was closed because its server saw the user finish at its URL.
func (j *Job) WasCompleted(handle string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(j.closed, func(question *Question) bool {
		return question.Handle == handle && errors.Is(question.err, mcpclient.ErrQuestionCompleted)
	})
}

// Reply closes a server's open question and resumes its call.
func (j *Job) Reply(question *Question, reply mcpclient.Reply) error {
	return j.answer(question, closing{why: "it has been answered", reply: reply})
}

func (j *Job) answer(question *Question, how closing) error {
	if !j.closeQuestion(question, how) {
		_, err := j.Question(question.Handle)
		return err
	}
	return nil
}
