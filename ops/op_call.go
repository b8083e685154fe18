package ops

import (
	"context"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
)

var callOperation = &operation{
	name:   "call",
	usage:  "call(server, tool, arguments?, background?, maxBytes?)",
	fields: []*field{serverField, toolField, argumentsField, backgroundField, maxBytesField},
	handle: callTool,
}

func callTool(ctx context.Context, r *activeRequest) ([]byte, error) {
	if r.Server == "" {
		return nil, r.missing(serverField)
	}
	if r.Tool == "" {
		return nil, r.missing(toolField)
	}
	arguments, err := r.arguments()
	if err != nil {
		return nil, err
	}
	call := toolCall{server: r.Server, tool: r.Tool, arguments: arguments}
	invoke := func(ctx context.Context, job *jobs.Job) (*result, error) { return r.invoke(ctx, job, call) }
	if r.inBackground {
		return r.callInBackground(ctx, call, invoke)
	}
	answer, err := r.work(ctx, call.server, invoke)
	if fault.Is(err, fault.Timeout) && !r.caller.Patient {
		return nil, withAdvice(err, `For a slow tool, call with "background": true and then "wait".`)
	}
	return answer, err
}

// callInBackground refuses at once what it can, which saves the model a wait. Such a call never reaches invoke, so it
// is recorded here.
func (r *activeRequest) callInBackground(ctx context.Context, call toolCall, invoke func(context.Context, *jobs.Job) (*result, error)) (answer []byte, err error) {
	if _, err = r.scope().serverForTool(call); err == nil {
		answer, err = r.work(ctx, call.server, invoke)
	}
	if err != nil {
		r.record(call, time.Now(), nil, err)
	}
	return answer, err
}
