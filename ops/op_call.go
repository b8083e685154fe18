package ops

import (
	"context"
	"errors"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/script"
)

var callOperation = &operation{
	name:   "call",
	usage:  "call(server, tool, arguments?, background?)",
	fields: []*field{serverField, toolField, argumentsField, backgroundField, maxBytesField},
	handle: callTool,
}

// garbledSampleBytes is how much of a result is searched for unreadable characters.
const garbledSampleBytes = 8 << 10

func callTool(ctx context.Context, r *activeRequest) ([]byte, error) {
	if r.Server == "" {
		return nil, r.missing(serverField)
	}
	if r.Tool == "" {
		return nil, r.missing(toolField)
	}
	if scripts := r.savedScriptsOn(r.Server); len(scripts) > 0 {
		found, code, err := findSaved(scripts, r.Tool)
		if err != nil {
			return nil, err
		}
		return r.runCode(ctx, jobs.Spec{IsScript: true, Server: savedServer, Tool: found.Name}, code)
	}
	arguments, err := r.arguments()
	if err != nil {
		return nil, err
	}
	call := toolCall{server: r.Server, tool: r.Tool, arguments: arguments}
	if r.inBackground { // refusing at once what can be refused saves the model a wait
		if _, err := r.arrival.serverForTool(call); err != nil {
			r.record(r.arrival, call, time.Now(), jobs.Result{}, err)
			return nil, err
		}
	}
	answer, err := r.startWork(ctx, jobs.Spec{Server: call.server, Tool: call.tool}, func(ctx context.Context, job *jobs.Job) (jobs.Result, error) {
		whole, err := r.invoke(ctx, job, r.arrival, call)
		if whole.Advice == "" && r.caller.isModel() {
			whole.Advice = script.GarbledAdvice(call.tool, string(whole.Raw[:min(len(whole.Raw), garbledSampleBytes)]))
		}
		return whole, err
	})
	if _, refused := errors.AsType[notStarted](err); refused {
		r.record(r.arrival, call, time.Now(), jobs.Result{}, err)
	}
	if fault.Is(err, fault.Timeout) && r.caller.isModel() {
		return nil, withAdvice(err, `For a slow tool, call with "background": true and then "wait".`)
	}
	return answer, err
}
