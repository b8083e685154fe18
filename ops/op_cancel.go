package ops

import (
	"context"

	"queqiao-mcp/ops/internal/jobs"
)

var cancelOperation = &operation{
	name:   "cancel",
	usage:  "cancel(handle)",
	fields: []*field{handleField},
	handle: func(ctx context.Context, r *activeRequest) ([]byte, error) {
		job, err := r.findJob(ctx)
		if err != nil {
			return nil, err
		}
		if !job.Cancel(nil) && job.Status() == jobs.Running {
			return nil, invalid(`this work runs in another process, such as a second Worker, and only that one can cancel it. "wait" gives its outcome.`)
		}
		select {
		case <-job.Done():
		case <-ctx.Done():
		}
		return r.renderValue(nil, JobAnswer{Status: job.Status(), Handle: r.Handle})
	},
}
