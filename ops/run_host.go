package ops

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/output"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/script"
	"queqiao-mcp/ops/internal/shapes"
)

// A scriptHost is the script.Host of one run. It does all as the run's caller, by the same paths as the operations.
type scriptHost struct {
	request  *activeRequest
	job      *jobs.Job
	approver *approver
	seen     shapes.Sampler
	runID    string // marks the run's calls in the record of activity
}

// toolCall returns a script's call as invoke takes it.
func (h *scriptHost) toolCall(call *script.Call) (toolCall, error) {
	arguments, err := (&Request{Arguments: call.Arguments}).arguments()
	if len(h.request.savedScriptsOn(call.Server)) > 0 {
		err = invalid(`a script cannot call a saved script. Use the operation "call" for it.`)
	}
	given, _ := call.Approval.(*approval)
	return toolCall{server: call.Server, tool: call.Tool, arguments: arguments, approval: given, approver: h.approver, run: h.runID}, err
}

func (h *scriptHost) Call(ctx context.Context, call *script.Call, beforeSend func() error) (script.ToolResult, error) {
	toSend, err := h.toolCall(call)
	if err != nil {
		return script.ToolResult{}, err
	}
	toSend.beforeSend = beforeSend
	whole, err := h.request.invoke(ctx, h.job, h.request.scope(), toSend)
	if fault.Is(err, fault.Timeout) && ctx.Err() == nil {
		cure := `For a slow tool, run with "background": true and then "wait".`
		if h.request.caller.Patient {
			cure = "For a slow tool, give a longer --timeout."
		}
		err = withAdvice(err, cure)
	}
	if err != nil {
		return script.ToolResult{}, err
	}
	return script.ToolResult{Raw: whole.Raw, IsError: whole.IsError, Advice: whole.Advice}, nil
}

func (h *scriptHost) Search(ctx context.Context, fields json.RawMessage) (json.RawMessage, error) {
	input, err := sjson.SetBytes(fields, "operation", searchOperation.name)
	if err != nil {
		return nil, invalid("the options of search must be an object.")
	}
	r := *h.request
	r.inScript = true
	r.caller.WholeAnswers = true // the matches go to the script, not to the model
	if r.Request, err = ParseRequest(input); err != nil {
		return nil, err
	}
	if err := r.check(searchOperation, r.caller.Limits); err != nil {
		return nil, err
	}
	answer, err := r.search(ctx)
	if err != nil {
		return nil, err
	}
	if r.Server != "" && len(answer.Matches) == 0 && len(answer.Unavailable) > 0 { // which an empty list would hide
		return nil, answer.Unavailable[0].Error
	}
	return encode(answer.Matches)
}

func (h *scriptHost) Describe(ctx context.Context, name, tool string) (json.RawMessage, error) {
	server, err := h.request.scope().findUsable(name)
	if err != nil {
		return nil, err
	}
	if tool != "" {
		return h.request.describeTool(ctx, server, tool)
	}
	description, err := h.request.describeServer(ctx, server)
	if err != nil {
		return nil, err
	}
	return encode(description)
}

func (h *scriptHost) ReadResource(ctx context.Context, name, uri string) ([]byte, error) {
	server, err := h.request.scope().findUsable(name)
	if err != nil {
		return nil, err
	}
	whole, err := h.request.readResource(ctx, h.job, server, uri)
	if err != nil {
		return nil, err
	}
	return whole.Raw, nil
}

func (h *scriptHost) Load(handle string) (results.Value, error) {
	if jobs.IsHandle(handle) {
		return results.Value{}, notAStoredResult(handle)
	}
	return h.request.service.results.Load(h.request.caller.owner(), handle)
}

func (h *scriptHost) Keep(result []byte) (string, error) {
	limits := h.request.limits(nil)
	limits.Lasting = h.job.Stored // the report that names the handle may be collected a day later
	return h.request.service.results.Keep(result, limits)
}

func (h *scriptHost) WriteFile(name string, content []byte) (path string, err error) {
	began, start := time.Now(), h.request.scope()
	defer func() {
		arguments := json.RawMessage(`{"name":` + jsonenc.Quote(name) + `}`)
		h.request.record(start, toolCall{tool: "writeFile", arguments: arguments, run: h.runID}, began, jobs.Result{Raw: content}, err)
	}()
	view, root := start.view, h.request.caller.Root
	folder, err := view.Config.OutputFolder(root)
	switch {
	case err != nil:
		return "", err
	case folder == "" && view.ConfigError != nil:
		return "", view.ConfigError
	case folder == "":
		return "", fault.New(fault.ConfigInvalid, `writeFile needs the top-level key "outputFolder" in the config, and nothing was written. The owner can set it with: %s`,
			hint.Command(view.Config.Path, "config", "set", "outputFolder", "FOLDER"))
	}
	return output.Write(folder, root, name, content)
}

func (h *scriptHost) SawData(server, tool, data string) {
	h.seen.Add(shapes.Tool{Server: server, Name: tool}, data)
}

func (h *scriptHost) ExplainEmptyValue() string { return h.request.explainEmptyValue(&h.seen) }

func (h *scriptHost) Progress(calls int) {
	h.job.ReportProgress(mcpclient.Progress{Progress: float64(calls), Message: "of the script's calls ended"})
}
