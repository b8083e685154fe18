package ops

import (
	"cmp"
	"context"
	"time"

	"queqiao-mcp/ops/internal/jobs"
)

// listedWork is how many pieces of work a list has for each Workspace.
const listedWork = 20

var waitOperation = &operation{
	name:   "wait",
	usage:  "wait(handle?): collect running work, never resend it. Alone: recent work",
	fields: []*field{handleField, maxBytesField},
	handle: func(ctx context.Context, r *activeRequest) ([]byte, error) {
		if r.Handle == "" {
			return r.renderValue(nil, map[string]any{"work": r.listWork()})
		}
		job, err := r.findVisibleJob(ctx)
		if err != nil {
			return nil, err
		}
		return r.await(ctx, job, false)
	},
}

// A Work is a piece of work that has or had a handle.
type Work struct {
	// Caller is set in the owner's list: "workspace ID", or "serve".
	Caller    string    `json:"caller,omitempty"`
	Handle    string    `json:"handle"`
	Status    string    `json:"status"`
	Operation string    `json:"operation"`
	Server    string    `json:"server,omitempty"`
	Tool      string    `json:"tool,omitempty"`
	StartedAt time.Time `json:"startedAt"`

	isUnfinished bool
}

func workOf(job jobs.Summary) Work {
	return Work{
		Handle: job.Handle, Status: job.Status, Operation: cmp.Or(job.Operation, jobs.Unknown), Server: job.Server, Tool: job.Tool,
		StartedAt: job.StartedAt.Truncate(time.Second), isUnfinished: job.IsUnfinished(),
	}
}

// listWork returns the caller's newest work, the unfinished first.
func (r *activeRequest) listWork() []Work {
	list := []Work{}
	for _, job := range r.service.jobs.List(r.caller.identity()) {
		if len(list) < listedWork && !r.hasLost(job.OnServer()) {
			list = append(list, workOf(job))
		}
	}
	return list
}

// AllWork returns the newest work of every Workspace and of serve, in any process. It is for the owner.
func (s *Service) AllWork() []Work {
	list, listed := []Work{}, map[string]int{}
	for _, job := range s.jobs.List("") {
		listed[job.Owner]++
		if listed[job.Owner] <= listedWork {
			work := workOf(job)
			work.Caller = job.Owner
			list = append(list, work)
		}
	}
	return list
}
