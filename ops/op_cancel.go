package ops

import "context"

var cancelOperation = &operation{
	name:   "cancel",
	usage:  "cancel(handle)",
	fields: []*field{handleField},
	handle: func(_ context.Context, r *activeRequest) ([]byte, error) {
		job, err := r.findJob()
		if err != nil {
			return nil, err
		}
		job.Cancel(nil)
		return r.renderValue(nil, JobAnswer{Status: job.Status(), Handle: r.Handle})
	},
}
