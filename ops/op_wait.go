package ops

import "context"

var waitOperation = &operation{
	name:   "wait",
	usage:  "wait(handle): collect running work",
	fields: []*field{handleField, maxBytesField},
	handle: func(ctx context.Context, r *activeRequest) ([]byte, error) {
		job, err := r.findVisibleJob()
		if err != nil {
			return nil, err
		}
		return r.await(ctx, job, false)
	},
}
