package ops

import (
	"context"

	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/jobs"
)

var cancelOperation = &operation{
	name:   "cancel",
	usage:  "cancel(handle)",
	fields: []*field{handleField},
	handle: func(ctx context.Context, s *Service, r *request) ([]byte, error) {
		job, err := findJob(ctx, s.jobs, r)
		if err != nil {
			return nil, err
		}
		if !job.Cancel(nil) && job.Status() == jobs.Running {
			return nil, advice.Invalid(`this work runs in another process, such as a second Worker, and only that one can cancel it. "wait" gives its outcome.`)
		}
		select {
		case <-job.Done():
		case <-ctx.Done():
		}
		return r.render.Value(JobAnswer{Status: job.Status(), Handle: r.Handle})
	},
}
