package ops

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/saved"
	"queqiao-mcp/ops/internal/script"
)

var runOperation = &operation{
	name: "run",
	usage: "run(code, arguments?): JavaScript, best for several calls or large data: only what it returns reaches you. " +
		"In it, await call(server, tool, args) gives {text, data}: all the text, and its JSON parsed. It throws on failure. input is the arguments",
	fields: []*field{codeField, argumentsField, backgroundField, maxBytesField},
	handle: runScript,
}

var codeField = &field{
	name: "code", schema: `"type":"string"`,
	description: "For run and save: the body of an async JavaScript function. `await call(server, tool, args)` gives {text, data}: all its text, never cut short, " +
		"and its structured content or the JSON in that text (a fenced json block too), else undefined. It throws if the tool fails. " +
		"Also there: Promise.all, `input` (the arguments), `await search(query)` (an array of matches), `await read(handle)` (the whole of a cut result), `await sleep(ms)`, console.log, show(result) (adds its images), `await writeFile(name, data)` (gives the path). " +
		"Return a small value. No network, imports or TypeScript. Limits: 5,000 calls, 20 s of computing, 256 MiB. " +
		"A failure lists the calls that were done: do not repeat those writes. " +
		`Example: const {text} = await call("files", "read_text_file", {path: "/a.log"}); return text.split("\n").filter(l => l.includes("ERROR")).length`,
	synonyms: []string{"script", "source", "js", "javascript", "program", "function"},
	source:   `It is the body of an async JavaScript function, such as: return (await call("server", "tool", {})).text`,
	set: func(r *Request, name string, value gjson.Result) error {
		if value.Type == gjson.JSON {
			return invalid("%s must be text, not %.40s.", name, value.Raw)
		}
		r.Code = strings.Clone(value.String()) // a part would keep the whole input
		return nil
	},
}

// Init must be called at the start of main. In a process that was started to run a script, it does not return.
func Init() { script.Init() }

func runScript(ctx context.Context, r *activeRequest) ([]byte, error) {
	if strings.TrimSpace(r.Code) == "" {
		return nil, r.missing(codeField)
	}
	return r.runCode(ctx, jobs.Spec{IsScript: true}, r.Code)
}

// runCode runs a script with the request's arguments as its input. spec names a saved one.
func (r *activeRequest) runCode(ctx context.Context, spec jobs.Spec, code string) ([]byte, error) {
	if len(code) > script.MaxCodeBytes {
		return nil, script.ErrCodeTooLarge
	}
	input, err := r.arguments()
	if err != nil {
		return nil, err
	}
	return r.startWork(ctx, spec, func(ctx context.Context, job *jobs.Job) (jobs.Result, error) {
		job.MarkLongRunning()
		host := &scriptHost{request: r, job: job, approver: r.newApprover(job), runID: strings.ToLower(rand.Text()[:8])}
		recordEnd := r.recordScript(host.runID, code, input)
		outcome, err := script.Run(ctx, host, code, input)
		r.learnShapes(&host.seen)
		whole := jobs.Result{Kind: jobs.ToolResult, Raw: outcome.Raw, IsError: outcome.IsError, EndsInLog: outcome.EndsInLog}
		recordEnd(whole, err)
		if err == nil && !whole.IsError && spec.Tool == "" && r.caller.isModel() {
			r.service.lastScripts.Store(r.caller.identity(), lastScript{code, saved.Blank(input)})
		}
		return whole, err
	})
}
