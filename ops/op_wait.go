package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/history"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/scope"
)

// Every operation that has a server do something runs that as a job, and then waits for it as wait does.

var waitOperation = &operation{
	name:   "wait",
	usage:  "wait(handle?): collect running work, never resend it",
	fields: []*field{handleField, maxBytesField},
	handle: func(ctx context.Context, s *Service, r *request) ([]byte, error) {
		if r.Handle == "" {
			return r.render.Value(map[string]any{"work": summarize(s.invoker.History, r.scope, listWork(s.jobs, r.scope))})
		}
		job, err := findJob(ctx, s.jobs, r)
		if err != nil {
			return nil, err
		}
		return await(ctx, s, r, job, false)
	},
}

// The statuses of work that waits for a person.
const (
	StatusInputRequired    = jobs.InputRequired
	StatusApprovalRequired = jobs.ApprovalRequired
)

// A JobAnswer stands for work whose result is not in the answer.
type JobAnswer struct {
	Status   string          `json:"status"`
	Handle   string          `json:"handle"`
	Progress *event.Progress `json:"progress,omitempty"`
	// These go with the status StatusInputRequired.
	Server   string           `json:"server,omitempty"`
	Question *elicit.Question `json:"question,omitempty"`

	Hint string `json:"hint,omitempty"`
}

// startJob runs do as the caller's job. It fails if there is no room for that.
func startJob(s *Service, r *request, spec jobs.Spec, background bool, do func(context.Context, *invoke.Work) (jobs.Result, error)) (*jobs.Job, error) {
	spec.Caller, spec.Operation, spec.Stored = r.caller.Identity(), r.Operation, r.caller.IsModel()
	return s.jobs.Start(spec, background, func(ctx context.Context, job *jobs.Job) (jobs.Result, error) {
		return s.invoker.NewWork(r.scope, job, background).Run(ctx, do)
	})
}

// runJob runs do as the caller's job, and answers for it.
func runJob(ctx context.Context, s *Service, r *request, spec jobs.Spec, background bool, do func(context.Context, *invoke.Work) (jobs.Result, error)) ([]byte, error) {
	job, err := startJob(s, r, spec, background, do)
	if err != nil {
		return nil, err
	}
	return awaitNew(ctx, s, r, job, background)
}

// awaitNew answers the request that has started a job.
func awaitNew(ctx context.Context, s *Service, r *request, job *jobs.Job, background bool) ([]byte, error) {
	if background {
		return r.render.Value(JobAnswer{Status: jobs.Running, Handle: job.Handle()})
	}
	return await(ctx, s, r, job, true)
}

// await answers when the job ends or pauses, or when the caller can wait no longer. A caller that leaves cancels a job
// that it has just started, since nobody else knows of it.
func await(ctx context.Context, s *Service, r *request, job *jobs.Job, startedIt bool) ([]byte, error) {
	job.AddWaiter(1)
	defer job.AddWaiter(-1)
	if r.caller.OnProgress != nil {
		defer job.WatchProgress(r.caller.OnProgress)()
	}
	for ctx.Err() == nil {
		question, changed := job.NextQuestion()
		switch plan := s.plans.Of(job); {
		case question != nil && r.scope.Latest().Hides(question.Server): // a script's, whose job is tied to no server
			_ = job.Reply(question, elicit.Reply{Action: "cancel"})
			continue
		case question != nil:
			return renderQuestion(r.render, question)
		case plan != nil && s.plans.Find(r.Handle) == nil: // a wait on a plan's own handle lasts until the decision
			return renderPlan(s, r, plan)
		}
		select {
		case <-job.Done():
			return renderEnded(r, job)
		case <-changed:
		case <-ctx.Done():
		}
	}

	cause := fault.Interrupted(ctx)
	if errors.Is(cause, errClientTimeout) {
		if err := job.Detach(); err == nil {
			return renderRunning(s, r, job)
		}
	}
	switch {
	case startedIt:
		job.Cancel(cause)
		return renderEnded(r, job)
	case r.caller.IsModel():
		return nil, advice.Add(cause, fmt.Sprintf(`The work goes on: "wait" with the handle %q, or "cancel" it.`, job.Handle()))
	}
	return nil, cause // a command has no "wait", and cancels what it leaves
}

// renderRunning answers for work that goes on, or whose awaited plan is still open.
func renderRunning(s *Service, r *request, job *jobs.Job) ([]byte, error) {
	if plan := s.plans.Of(job); plan != nil {
		return renderPlan(s, r, plan)
	}
	const hint = `The work goes on. Use "wait" with this handle, and do not send the request again.`
	return r.render.Value(JobAnswer{Status: jobs.Running, Handle: job.Handle(), Progress: job.Progress(), Hint: hint})
}

// renderEnded renders a job's result anew for each request, so that maxBytes works on wait.
func renderEnded(r *request, job *jobs.Job) ([]byte, error) {
	result, err := job.Result()
	if err != nil {
		return nil, err
	}
	if err := job.SaveError(); err != nil {
		result.Advice = advice.Join(result.Advice, fmt.Sprintf("This result could not be stored (%v), so it cannot be collected again later.", err))
	}
	return r.render.Result(job, result, r.MaxBytes)
}

// findJob returns the caller's job that the request's handle names. It shows none of a server that the caller has lost
// since, except to cancel it.
func findJob(ctx context.Context, table *jobs.Table, r *request) (*jobs.Job, error) {
	if r.Handle == "" {
		return nil, r.missing(handleField)
	}
	if job := table.Find(ctx, r.caller.Identity(), r.Handle); job != nil && (r.Operation == "cancel" || !r.scope.Hides(job.OnServer())) {
		return job, nil
	}
	return nil, fault.New(fault.HandleNotFound, `there is no work %.60q in this Workspace. Work is kept for a day, or less when newer work needs the room: it may have run, so check before repeating it. "wait" without a handle lists it. A stored result's handle is for "read".`, r.Handle)
}

// maxListedWork is how many pieces of work a list has for each Workspace.
const maxListedWork = 20

// A ListedWork is a piece of work in a list.
type ListedWork struct {
	// Caller is set in the owner's list: "workspace ID", or "serve".
	Caller    string    `json:"caller,omitempty"`
	Handle    string    `json:"handle"`
	Status    string    `json:"status"`
	Operation string    `json:"operation"`
	Server    string    `json:"server,omitempty"`
	Tool      string    `json:"tool,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	// Summary says what it has written, or else what it is.
	Summary string `json:"summary"`

	isUnfinished bool
}

// ListedWorkOf returns a job as a list shows it.
func ListedWorkOf(job jobs.Summary) ListedWork {
	return ListedWork{
		Handle: job.Handle, Status: job.Status, Operation: cmp.Or(job.Operation, jobs.Unknown), Server: job.Server, Tool: job.Tool,
		StartedAt: job.StartedAt.Truncate(time.Second), isUnfinished: job.IsUnfinished(),
		Summary: cmp.Or(strings.Trim(job.Server+"."+job.Tool, "."), job.Operation, jobs.Unknown),
	}
}

// listWork returns the caller's newest work, the unfinished first.
func listWork(table *jobs.Table, now scope.Scope) []ListedWork {
	list := []ListedWork{}
	for _, job := range table.List(now.Caller.Identity()) {
		if len(list) < maxListedWork && !now.Hides(job.OnServer()) {
			list = append(list, ListedWorkOf(job))
		}
	}
	return list
}

// summarize gives each piece of work that has a journal the summary of that.
func summarize(store *history.Store, now scope.Scope, list []ListedWork) []ListedWork {
	handles := make([]string, len(list))
	for i, work := range list {
		handles[i] = work.Handle
	}
	found := store.Find(new(now.Caller.Identity()), handles...)
	for i, handle := range handles {
		if past := found[handle]; past != nil && !isHiddenWork(past, now) {
			list[i].Summary = past.Summary()
		}
	}
	return list
}
