package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/pins"
	"queqiao-mcp/ops/internal/render"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/saved"
	"queqiao-mcp/ops/internal/script"
	"queqiao-mcp/ops/internal/shapes"
	"queqiao-mcp/ops/internal/signature"
)

var runOperation = &operation{
	name: "run",
	usage: "run(code, arguments?): JavaScript for several calls, tables or large data; only its return value reaches you. " +
		`await call(server, tool, args) gives {text, data, bytes}; readTable(result) rows of CSV, xlsx or HTML; await writeFile("a.xlsx", rows) a path; input is the arguments`,
	fields: []*field{codeField, argumentsField, backgroundField, maxBytesField},
	handle: runScript,
}

var codeField = &field{
	name: "code",
	description: "For run and save: the body of an async JavaScript function. `await call(server, tool, args)` gives {text, data, bytes}: all its text, never cut short, " +
		"its structured content or the JSON in that text, and its one image or file. It throws if the tool fails. " +
		"`readTable(result, {sheet?, encoding?})` gives objects from CSV, an HTML table or the bytes of a workbook. `await writeFile(name, data)` makes a new file of text, bytes, or rows for .csv and .xlsx, always in the output folder, and gives its path. For a CSV elsewhere, give `toCSV(rows)` to a tool. " +
		"Also there: Promise.all, `input` (the arguments), `await search(query)`, `await read(handle)` (the whole of a cut result), `await sleep(ms)`, console.log, show(result) (adds its images). " +
		"Return a small value. No network, imports or TypeScript. A failure lists the calls that were done: do not repeat those writes. " +
		`Example: const rows = readTable(await call("files", "read_text_file", {path: "/a.csv"})); return rows.filter(row => row.city == "Taipei").length`,
	synonyms: []string{"script", "source", "js", "javascript", "program", "function"},
	source:   `It is the body of an async JavaScript function, such as: return (await call("server", "tool", {})).text`,
	target:   func(r *Request) any { return &r.Code },
}

func runScript(ctx context.Context, s *Service, r *request) ([]byte, error) {
	if strings.TrimSpace(r.Code) == "" {
		return nil, r.missing(codeField)
	}
	return runCode(ctx, s, r, jobs.Spec{IsScript: true}, r.Code)
}

// runCode runs a script with the request's arguments as its input. spec names a saved one.
func runCode(ctx context.Context, s *Service, r *request, spec jobs.Spec, code string, needs ...script.Need) ([]byte, error) {
	if len(code) > script.MaxCodeBytes {
		return nil, script.ErrCodeTooLarge
	}
	input, err := objectOf(r.Arguments)
	if err != nil {
		return nil, err
	}
	return runJob(ctx, s, r, spec, r.Background, func(ctx context.Context, work *invoke.Work) (jobs.Result, error) {
		host := &scriptHost{Work: work, service: s, request: r}
		recordEnd := work.RecordScript(code, input)
		outcome, err := script.Run(ctx, host, code, input, needs...)
		host.learnShapes()
		result := jobs.Result{Kind: jobs.ToolResult, Raw: outcome.Raw, IsError: outcome.IsError, EndsInLog: outcome.EndsInLog}
		recordEnd(result, err)
		if err == nil && !result.IsError && spec.Tool == "" && r.caller.IsModel() {
			s.lastScripts.Store(r.caller.Identity(), lastScript{code, saved.Blank(input)})
		}
		return result, err
	})
}

// A scriptHost is the script.Host of one run. It does all as the run's caller, by the same paths as the operations.
type scriptHost struct {
	*invoke.Work
	service *Service
	request *request
	seen    shapes.Sampler
}

func (h *scriptHost) Preview(ctx context.Context, call *invoke.Call) (invoke.Outlook, error) {
	if call.Server == savedServer && len(savedScripts(h.service.saved, h.request.scope.Latest())) > 0 {
		return invoke.Outlook{}, advice.Invalid(`a script cannot call a saved script. Use the operation "call" for it.`)
	}
	arguments, err := objectOf(call.Arguments)
	if err != nil {
		return invoke.Outlook{}, err
	}
	call.Arguments = arguments
	return h.Work.Preview(ctx, call)
}

func (h *scriptHost) Call(ctx context.Context, call *invoke.Call) (script.ToolResult, error) {
	result, err := h.Work.Call(ctx, call)
	switch {
	case !fault.Is(err, fault.Timeout) || fault.From(err).Stage == fault.NotSent || ctx.Err() != nil:
	case h.request.caller.IsModel():
		err = advice.Add(err, `For a slow tool, run with "background": true and then "wait".`)
	default:
		err = advice.Add(err, "For a slow tool, give a longer --timeout.")
	}
	return script.ToolResult{Raw: result.Raw, IsError: result.IsError, Advice: result.Advice}, err
}

func (h *scriptHost) ToolNames(server string) []string {
	return h.request.scope.Latest().ToolNames(server)
}

// Search leaves out the saved scripts, which a script cannot call.
func (h *scriptHost) Search(ctx context.Context, fields json.RawMessage) (json.RawMessage, error) {
	input, err := sjson.SetBytes(fields, "operation", searchOperation.name)
	if err != nil {
		return nil, advice.Invalid("the options of search must be an object.")
	}
	r := *h.request
	r.scope, r.render.Whole = r.scope.Latest(), true // the matches go to the script, not to the model
	if r.Request, err = ParseRequest(input); err != nil {
		return nil, err
	}
	if err := r.check(searchOperation, r.caller, true); err != nil {
		return nil, err
	}
	answer, err := searchTools(ctx, h.service, &r, nil)
	if err != nil {
		return nil, err
	}
	if r.Server != "" && len(answer.Matches) == 0 && len(answer.Unavailable) > 0 { // which an empty list would hide
		return nil, answer.Unavailable[0].Error
	}
	return render.Encode(answer.Matches)
}

func (h *scriptHost) Describe(ctx context.Context, name, tool string) (json.RawMessage, error) {
	now := h.request.scope.Latest()
	if tool != "" {
		return describeTool(ctx, now, name, tool, false)
	}
	server, err := now.FindUsable(name)
	if err != nil {
		return nil, err
	}
	description, err := describeServer(ctx, now, server, false)
	if err != nil {
		return nil, err
	}
	return render.Encode(description)
}

func (h *scriptHost) ReadResource(ctx context.Context, name, uri string) ([]byte, error) {
	server, err := h.request.scope.Latest().FindUsable(name)
	if err != nil {
		return nil, err
	}
	result, err := h.Work.ReadResource(ctx, server, uri)
	return result.Raw, err
}

func (h *scriptHost) Load(handle string) (results.Value, error) {
	if jobs.IsHandle(handle) {
		return results.Value{}, notAStoredResult(handle)
	}
	return h.service.results.Load(h.request.caller.Identity(), handle)
}

// Put stores a result for a day if the report that names it may be collected later, or tells of writes.
func (h *scriptHost) Put(result []byte) (string, error) {
	limits := h.request.render.Limits(nil)
	limits.Lasting = h.Job.Stored && (h.Job.IsDetached() || h.HasWritten())
	return h.service.results.Put(result, limits)
}

func (h *scriptHost) Progress(calls int) {
	h.Job.ReportProgress(event.Progress{Progress: float64(calls), Message: "of the script's calls ended"})
}

func (h *scriptHost) SawData(server, tool, data string) {
	h.seen.Add(shapes.Tool{Server: server, Name: tool}, data)
}

// ExplainEmptyValue shows a model what its calls gave, since it has most likely guessed a result's shape wrongly.
func (h *scriptHost) ExplainEmptyValue() string {
	const mostTools = 10
	all := h.seen.Seen()
	if len(all) == 0 || !h.request.caller.IsModel() {
		return ""
	}
	lines := []string{"The script's value is empty. Its calls did run, and gave:"}
	for _, seen := range all[:min(len(all), mostTools)] {
		shape := "no data, only text"
		if len(seen.Shapes) > 0 {
			shape = "data: " + shapes.Common(seen.Shapes).String()
		}
		lines = append(lines, fmt.Sprintf("%.64s %.64s -> %s", seen.Server, seen.Name, shape))
	}
	return strings.Join(lines, "\n")
}

// learnShapes keeps the shapes of an ended script's results, for the signatures in the caller's later searches. It leaves
// out a tool that declares its output or is pinned, and a shape with a secret in a key.
func (h *scriptHost) learnShapes() {
	var learnt []shapes.Seen
	for _, seen := range h.seen.Seen() {
		server, err := h.request.scope.Find(seen.Server)
		if len(seen.Shapes) == 0 || err != nil || server.Config().Pinned {
			continue
		}
		catalog := server.Cached()
		if catalog == nil {
			continue
		}
		definition := catalog.Tool(seen.Name)
		keys, _ := jsonenc.Marshal(seen.Shapes) // it is only text
		if definition != nil && !signature.HasOutput(definition) && h.service.pool.Redactor().Text(string(keys)) == string(keys) {
			seen.Definition = pins.Fingerprint(definition)
			learnt = append(learnt, seen)
		}
	}
	if len(learnt) > 0 {
		h.service.shapes.Learn(h.request.caller.Identity().Name, learnt)
	}
}
