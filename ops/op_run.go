package ops

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/script"
)

const maxScriptsPerWorkspace = 8

var runOperation = &operation{
	name:   "run",
	usage:  "run(code, arguments?, background?): JavaScript that calls tools. Prefer it for several calls or large data: only what it returns reaches you",
	fields: []*field{codeField, argumentsField, backgroundField, maxBytesField},
	handle: runScript,
}

var codeField = &field{
	name: "code", schema: `"type":"string"`,
	description: "For run: the body of an async JavaScript function. `await call(server, tool, args)` gives {text, data}: all its text, never cut short, " +
		"and its structured content or the JSON in that text (a fenced json block too), else undefined. It throws if the tool fails. " +
		"Also there: Promise.all, `input` (the arguments), `await search(query)` (an array of matches), `await read(handle)` (the whole of a cut result), `await sleep(ms)`, console.log, show(result) (adds its images). " +
		"Return a small value. No files, network, imports or TypeScript. Limits: 5,000 calls, 20 s of computing, 256 MiB. " +
		"A failure lists the calls that were done: do not repeat those writes. " +
		`Example: const {text} = await call("files", "read_text_file", {path: "/a.log"}); return text.split("\n").filter(l => l.includes("ERROR")).length`,
	synonyms: []string{"script", "source", "js", "javascript", "program", "function"},
	source:   `It is the body of an async JavaScript function, such as: return (await call("server", "tool", {})).text`,
	set: func(r *Request, name string, value gjson.Result) error {
		if value.Type == gjson.JSON {
			return invalid("%s must be text, not %.40s.", name, value.Raw)
		}
		r.Code = value.String()
		return nil
	},
}

// Init must be called at the start of main. In a process that was started to run a script, it does not return.
func Init() { script.Init() }

func runScript(ctx context.Context, r *activeRequest) ([]byte, error) {
	if strings.TrimSpace(r.Code) == "" {
		return nil, r.missing(codeField)
	}
	if len(r.Code) > script.MaxCodeBytes {
		return nil, script.ErrCodeTooLarge
	}
	input, err := r.arguments()
	if err != nil {
		return nil, err
	}
	release, err := r.service.scripts.acquire(r.caller.WorkspaceID)
	if err != nil {
		return nil, err
	}
	answer, err := r.work(ctx, "", func(ctx context.Context, job *jobs.Job) (*result, error) {
		defer release()
		job.MarkLongRunning()
		host := &scriptHost{request: r, job: job, runID: strings.ToLower(rand.Text()[:8])}
		outcome, err := script.Run(ctx, host, r.Code, input)
		return &result{kind: toolResult, raw: outcome.Raw, isError: outcome.IsError, endsInLog: outcome.EndsInLog}, err
	})
	if err != nil && r.inBackground { // the job found no room, and never started
		release()
	}
	return answer, err
}

// scriptSlots counts the running scripts of each Workspace. The zero value is ready to use.
type scriptSlots struct {
	mu      sync.Mutex
	running map[string]int
}

// acquire takes a slot, or refuses. release may be called more than once.
func (s *scriptSlots) acquire(workspace string) (release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[workspace] >= maxScriptsPerWorkspace {
		return nil, fault.New(fault.TooLarge, `%d scripts are running in this Workspace already, so this one was not started. "wait" for one, or "cancel" it.`, maxScriptsPerWorkspace)
	}
	if s.running == nil {
		s.running = map[string]int{}
	}
	s.running[workspace]++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.running[workspace]--; s.running[workspace] == 0 {
			delete(s.running, workspace)
		}
	}), nil
}
