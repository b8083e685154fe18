package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/fault"
)

const (
	questionTimeout = 10 * time.Minute
	// A script can have many calls in flight, and each may ask.
	maxOpenQuestions = 32
	// rememberedQuestions is how many closed questions of a job can still say why they are closed.
	rememberedQuestions = 32
)

// These tell the caller why a question got no reply.
var (
	errUnanswered       = errors.New("The server asked a question, but nobody answered it within 10 minutes.")
	errJobEnded         = errors.New("The server asked a question, but the call had ended.")
	errTooManyQuestions = errors.New("The server asked a question, but too many questions and background calls were waiting already.")
)

// A Question is a server's request for input, which pauses a job.
type Question struct {
	Handle string // good for one reply
	Server string
	elicit.Question

	ctx context.Context // that of the call which waits
	// closing is set, under the job's mutex, before done is closed.
	done chan struct{}
	closing
}

// A closing is how a question or a plan ended.
type closing struct {
	handle string
	why    string // a clause for a late answer, such as "it has been answered"
	reply  elicit.Reply
	err    error
}

// Ask detaches the job, and waits until the question has a reply, ctx or the job ends, or ten minutes have passed.
func (j *Job) Ask(ctx context.Context, server string, asked elicit.Question) (elicit.Reply, error) {
	if j.Detach() != nil {
		return elicit.Reply{}, errTooManyQuestions
	}
	question := &Question{Handle: j.pauseHandle(), Server: server, Question: asked, ctx: ctx, done: make(chan struct{})}
	if err := j.openQuestion(question); err != nil {
		return elicit.Reply{}, err
	}
	select {
	case <-question.done:
	case <-time.After(questionTimeout):
		j.closeQuestion(question, closing{why: `nobody answered it within 10 minutes, so the server got "cancel"`, err: errUnanswered})
	case <-ctx.Done():
		j.closeQuestion(question, interruptedBy(context.Cause(ctx)))
	}
	return question.reply, question.err
}

// Hold marks a detached job as waiting for approval, until resume is called. Meanwhile it takes none of the places of running
// jobs. The handle is new, and leads to the job. Neither writes the job to disk: Save does.
func (j *Job) Hold() (handle string, resume func(why string)) {
	handle = j.pauseHandle()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held++
	j.wakeLocked()
	return handle, func(why string) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.held--
		j.rememberLocked(closing{handle: handle, why: why})
	}
}

func (j *Job) pauseHandle() string { return questionPrefix + j.id + newID() }

// endQuestions closes the questions that are open when the job's work returns, and lets it ask no more.
func (j *Job) endQuestions() {
	j.mu.Lock()
	j.workEnded = true
	open := slices.Clone(j.open)
	j.mu.Unlock()
	for _, question := range open {
		// The server may have withdrawn the question a moment ago, which says most.
		cause := cmp.Or(context.Cause(question.ctx), j.err, errors.New("the server ended the call without waiting for the answer"))
		j.closeQuestion(question, interruptedBy(cause))
	}
}

// interruptedBy explains the end of a question's context.
func interruptedBy(cause error) closing {
	why := cause.Error()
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
	close(j.changed)
	j.changed = make(chan struct{})
}

// closeQuestion gives Ask its result. It reports false if the question was closed already.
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
	j.rememberLocked(closing{handle: question.Handle, why: how.why, err: how.err})
	return true
}

func (j *Job) rememberLocked(how closing) {
	j.closed = append(j.closed, how)
	j.closed = slices.Delete(j.closed, 0, max(0, len(j.closed)-rememberedQuestions))
	j.wakeLocked()
}

// NextQuestion returns the oldest open question or, if there is none, a channel that is closed when a question or a wait
// for approval begins or ends.
func (j *Job) NextQuestion() (*Question, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.open) > 0 {
		return j.open[0], nil
	}
	return nil, j.changed
}

// Question returns the open question with this handle, or a handle_not_found that says what became of it.
func (j *Job) Question(handle string) (*Question, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if i := slices.IndexFunc(j.open, func(question *Question) bool { return question.Handle == handle }); i >= 0 {
		return j.open[i], nil
	}
	problem := fmt.Sprintf("%.60q is not the handle of an open question", handle)
	if i := slices.IndexFunc(j.closed, func(closed closing) bool { return closed.handle == handle }); i >= 0 {
		problem = "the question is no longer open: " + j.closed[i].why
	}
	return nil, fault.New(fault.HandleNotFound, `%s. This answer was not sent.`, problem)
}

// WasCompleted reports whether a question was closed because its server saw the user finish at its URL.
func (j *Job) WasCompleted(handle string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(j.closed, func(closed closing) bool {
		return closed.handle == handle && errors.Is(closed.err, elicit.ErrCompleted)
	})
}

// Reply closes an open question and resumes its call.
func (j *Job) Reply(question *Question, reply elicit.Reply) error {
	if !j.closeQuestion(question, closing{why: "it has been answered", reply: reply}) {
		_, err := j.Question(question.Handle)
		return err
	}
	return nil
}
