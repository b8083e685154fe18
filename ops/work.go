package ops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/ops/internal/jobs"
)

// This file runs an operation's work as a job, and answers with its result, its question or its handle.

// A JobAnswer stands for work whose result is not in the answer.
type JobAnswer struct {
	Status   string              `json:"status"`
	Handle   string              `json:"handle"`
	Progress *mcpclient.Progress `json:"progress,omitempty"`
	// These go with the status StatusInputRequired.
	Server   string              `json:"server,omitempty"`
	Question *mcpclient.Question `json:"question,omitempty"`

	Hint string `json:"hint,omitempty"`
}

// StatusInputRequired is the status of work that waits for the answer to a question.
const StatusInputRequired = jobs.InputRequired

// startWork runs do as a job, in the background if the request asks for that. If the request is a retry, it answers for
// the first one's job instead. Work that may outlast the foreground calls job.MarkLongRunning, and its caller then gets
// a handle in place of a timeout.
func (r *activeRequest) startWork(ctx context.Context, spec jobs.Spec, do jobs.Work) ([]byte, error) {
	spec.Owner, spec.Operation, spec.Stored = r.caller.identity(), r.Operation, r.caller.isModel()
	callsTools := spec.IsScript || spec.Tool != ""
	mayBeRetry := callsTools && r.caller.isModel() && !r.inBackground
	digest := sync.OnceValue(r.digest)
	if mayBeRetry {
		if first := r.service.jobs.Join(spec.Owner, digest); first != nil {
			return r.answerRetry(ctx, first)
		}
	}
	job, err := r.service.jobs.Start(spec, r.inBackground, do)
	switch {
	case err != nil:
		return nil, notStarted{err}
	case r.inBackground:
		return r.renderValue(nil, JobAnswer{Status: jobs.Running, Handle: job.Handle()})
	case mayBeRetry:
		request := job.Track(digest)
		defer func() {
			if wasAborted(ctx) {
				request.Aborted()
			} else {
				request.Answered()
			}
		}()
	}
	return r.await(ctx, job, true)
}

// notStarted marks the error of work for which there was no room.
type notStarted struct{ error }

func (e notStarted) Unwrap() error { return e.error }

func wasAborted(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// digest is equal for requests with equal fields, whatever the spacing and the order of their arguments.
func (r *Request) digest() string {
	plain := *r
	if arguments, err := r.arguments(); err == nil {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(arguments))
		decoder.UseNumber()
		if decoder.Decode(&value) == nil {
			plain.Arguments, _ = json.Marshal(value) // what was decoded can be encoded
		}
	}
	arguments := plain.Arguments
	plain.Arguments = nil
	fields, _ := json.Marshal(plain) // they are texts and numbers
	return fmt.Sprintf("%x", sha256.Sum256(append(fields, arguments...)))
}

// answerRetry answers for the job of an earlier, equal request.
func (r *activeRequest) answerRetry(ctx context.Context, first *jobs.Request) ([]byte, error) {
	if r.hasLost(first.Job.OnServer()) {
		return nil, r.jobNotFound()
	}
	r.note = "This is the outcome of an earlier, equal request that got no answer in time: nothing was started again. Sending it once more runs it anew. " +
		"Tell the user that the owner should run: " + hint.Command(r.config().Path, "config", "set", "client", "chatgpt")
	answer, err := r.await(ctx, first.Job, false)
	if !wasAborted(ctx) {
		first.RetryAnswered()
	}
	return answer, err
}

// await answers when the job ends or asks, or when the caller can wait no longer. A caller that started the job takes
// it along on leaving, since nobody else knows of it.
func (r *activeRequest) await(ctx context.Context, job *jobs.Job, startedIt bool) ([]byte, error) {
	job.AddWaiter(1)
	defer job.AddWaiter(-1)
	if r.caller.OnProgress != nil {
		defer job.WatchProgress(r.caller.OnProgress)()
	}
	var timeForHandle <-chan time.Time
	if r.caller.isModel() {
		timer := time.NewTimer(r.patience(job))
		defer timer.Stop()
		timeForHandle = timer.C
	}
	canGoOn := func() bool {
		return !startedIt || (job.IsLongRunning() || job.WasRetried() || r.client().AnswerWithin > 0) && job.Keep() == nil
	}
	for {
		question, asked := job.NextQuestion(r.Handle)
		if question != nil && question.Plan != nil {
			return r.renderPlan(question)
		}
		if question != nil && r.hasLost(question.Server) { // a script's, whose job is tied to no server
			_ = job.Reply(question, mcpclient.Reply{Action: "cancel"})
			continue
		}
		if question != nil {
			return r.renderQuestion(question)
		}
		select {
		case <-asked:
		case <-job.Done():
			return r.renderEnded(job)
		case <-timeForHandle:
			if canGoOn() {
				return r.renderRunning(job)
			}
		case <-ctx.Done():
			cause := fault.Interrupted(ctx)
			switch {
			case (errors.Is(cause, errForegroundTimeout) || errors.Is(cause, errClientTimeout)) && canGoOn():
				return r.renderRunning(job)
			case startedIt && job.Abandon(cause):
				return r.renderEnded(job)
			case r.caller.Patient: // a command has no "wait", and cancels what it leaves
				return nil, cause
			}
			return nil, withAdvice(cause, fmt.Sprintf(`The work goes on: "wait" with the handle %q, or "cancel" it.`, job.Handle()))
		}
	}
}

// patience returns how long a model waits for a job before it gets a handle. A retry shows that its client gives up early.
func (r *activeRequest) patience(job *jobs.Job) time.Duration {
	if job.WasRetried() {
		return r.service.jobs.RetryAnswerWithin()
	}
	return handleAfter
}

// renderRunning answers for work that goes on, or whose awaited plan is still open.
func (r *activeRequest) renderRunning(job *jobs.Job) ([]byte, error) {
	if question, err := job.Question(r.Handle); err == nil && question.Plan != nil {
		return r.renderPlan(question)
	}
	advice := sentences(r.note, `The work goes on. Use "wait" with this handle, and do not send the request again.`)
	return r.renderValue(nil, JobAnswer{Status: jobs.Running, Handle: job.Handle(), Progress: job.Progress(), Hint: advice})
}

// renderEnded renders a job's result anew for each request, so that maxBytes works on wait.
func (r *activeRequest) renderEnded(job *jobs.Job) ([]byte, error) {
	whole, err := job.Result()
	if err != nil {
		return nil, withAdvice(err, r.note)
	}
	whole.Advice = sentences(r.note, whole.Advice)
	if err := job.SaveError(); err != nil {
		whole.Advice = sentences(whole.Advice, fmt.Sprintf("This result could not be stored (%v), so it cannot be collected again later.", err))
	}
	return r.render(job, whole)
}

// findJob returns the caller's job that the request's handle names.
func (r *activeRequest) findJob(ctx context.Context) (*jobs.Job, error) {
	if r.Handle == "" {
		return nil, r.missing(handleField)
	}
	if job := r.service.jobs.Find(ctx, r.caller.identity(), r.Handle); job != nil {
		return job, nil
	}
	return nil, r.jobNotFound()
}

// findVisibleJob is findJob for an operation that shows a server's words, which the Workspace may have lost since.
func (r *activeRequest) findVisibleJob(ctx context.Context) (*jobs.Job, error) {
	job, err := r.findJob(ctx)
	if err != nil {
		return nil, err
	}
	if r.hasLost(job.OnServer()) {
		return nil, r.jobNotFound()
	}
	return job, nil
}

// hasLost reports whether a server exists, and is now hidden from the caller.
func (r *activeRequest) hasLost(name string) bool {
	scope := r.scope()
	server := scope.view.Server(name)
	return server != nil && !scope.sees(server)
}

func (r *activeRequest) jobNotFound() error {
	return fault.New(fault.HandleNotFound, `there is no work %.60q in this Workspace. Work is kept for a day, or less when newer work needs the room: it may have run, so check before repeating it. "wait" without a handle lists it. A stored result's handle is for "read".`, r.Handle)
}
