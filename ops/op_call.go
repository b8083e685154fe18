package ops

import (
	"context"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/script"
)

var callOperation = &operation{
	name:   "call",
	usage:  "call(server, tool, arguments?)",
	fields: []*field{serverField, toolField, argumentsField, backgroundField, maxBytesField},
	handle: callTool,
}

// garbledSampleBytes is how much of a result is searched for unreadable characters.
const garbledSampleBytes = 8 << 10

func callTool(ctx context.Context, s *Service, r *request) ([]byte, error) {
	if r.Server == "" {
		return nil, r.missing(serverField)
	}
	if r.Tool == "" {
		return nil, r.missing(toolField)
	}
	if scripts := savedScriptsOn(s.saved, r.scope, r.Server); len(scripts) > 0 {
		found, code, err := findSaved(scripts, r.Tool)
		if err != nil {
			return nil, err
		}
		return runCode(ctx, s, r, jobs.Spec{IsScript: true, Server: savedServer, Tool: found.Name}, code, found.Needs()...)
	}
	arguments, err := objectOf(r.Arguments)
	if err != nil {
		return nil, err
	}
	call := &invoke.Call{Server: r.Server, Tool: r.Tool, Arguments: arguments}
	if _, err := r.scope.FindForTool(r.Server, r.Tool); err != nil { // which saves a call in the background its wait
		s.invoker.RecordRefusal(r.scope, call, err)
		return nil, err
	}
	job, err := startJob(s, r, jobs.Spec{Server: r.Server, Tool: r.Tool}, r.Background, func(ctx context.Context, work *invoke.Work) (jobs.Result, error) {
		result, err := work.Call(ctx, call)
		if result.Advice == "" && r.caller.IsModel() {
			sample := string(result.Raw[:min(len(result.Raw), garbledSampleBytes)])
			result.Advice = script.GarbledAdvice(r.Tool, sample, func() []string { return r.scope.Latest().ToolNames(r.Server) })
		}
		return result, err
	})
	if err != nil {
		s.invoker.RecordRefusal(r.scope, call, err)
		return nil, err
	}
	answer, err := awaitNew(ctx, s, r, job, r.Background)
	if fault.Is(err, fault.Timeout) && fault.From(err).Stage != fault.NotSent && r.caller.IsModel() {
		return nil, advice.Add(err, `For a slow tool, call with "background": true and then "wait".`)
	}
	return answer, err
}
