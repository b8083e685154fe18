// Package script runs a model's JavaScript, which reaches MCP servers through a Host and nothing else.
//
// No engine stops every runaway from within its own process, so each script runs in a child of this executable
// (packages engine and sandbox). This package is the parent's side. It trusts nothing that the child says: it checks
// each message, enforces each limit itself, and has its own record of the calls.
package script

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/script/internal/engine"
	"queqiao-mcp/ops/internal/script/internal/sandbox"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// MaxCodeBytes bounds a script's code.
const MaxCodeBytes = 256 << 10

// ErrCodeTooLarge refuses code of more than MaxCodeBytes.
var ErrCodeTooLarge = fault.New(fault.TooLarge, "the code has more than %d KiB. Pass data as the script's arguments, or have it call a tool that reads the data.", MaxCodeBytes>>10)

var defaultLimits = wire.Limits{
	MemoryBytes:  256 << 20,
	Computing:    20 * time.Second,
	Requests:     5000,
	PerServer:    8,
	MessageBytes: 64 << 20,
	LogBytes:     8 << 20,
	LogEntries:   100_000,
	ShownBlocks:  100,
}

// A Host does what a script asks, as the script's caller. Its methods are called concurrently, with names and JSON
// that a script chose. They return soon after their context ends.
type Host interface {
	// Preview tells whether a call is a write, and whether it needs approval. It is asked once for each call, before that
	// is queued. An error is the call's outcome.
	Preview(ctx context.Context, call *invoke.Call) (invoke.Outlook, error)
	// Hold blocks until a plan is decided. A plan is the calls that were held when the script could go no further
	// without them, in the script's order. An error rejects each of them, and nil queues them. A script has one plan at
	// a time. If it returns a value or fails meanwhile, ctx ends and none of them is sent.
	Hold(ctx context.Context, plan ...*invoke.Call) error
	// RecordRefusal is told of a call that passed Preview, and will not be made.
	RecordRefusal(call *invoke.Call, err error)
	// Call calls a tool.
	Call(ctx context.Context, call *invoke.Call) (ToolResult, error)
	// ToolNames returns the names of a server's tools, as far as they are known without asking it.
	ToolNames(server string) []string
	// Search takes the fields of the operation search as a JSON object, and returns the matches as JSON.
	Search(ctx context.Context, fields json.RawMessage) (json.RawMessage, error)
	// Describe returns a tool's definition or, if tool is empty, what its server says of itself.
	Describe(ctx context.Context, server, tool string) (json.RawMessage, error)
	// ReadResource returns a ReadResourceResult.
	ReadResource(ctx context.Context, server, uri string) ([]byte, error)
	// Load returns a stored result.
	Load(handle string) (results.Value, error)
	// Put stores a CallToolResult for Load.
	Put(result []byte) (handle string, err error)
	// WriteFile makes a new file, and returns its absolute path. The name may be anything.
	WriteFile(name string, content []byte) (path string, err error)
	// SawData is told the data of each result that is no error, as valid JSON, or empty if it has none.
	SawData(server, tool, data string)
	// ExplainEmptyValue returns lines for the log of a script that returned nothing, null, [] or {}, or "".
	ExplainEmptyValue() string
	// Progress says how many calls have ended. It must not block.
	Progress(calls int)
}

// A ToolResult is a whole CallToolResult.
type ToolResult struct {
	Raw     []byte
	IsError bool
	Advice  string // what we add to the error of a tool, or else to the log
	// EndsInLog says that a script returned, and that its log follows the returned value.
	EndsInLog bool
}

// Init must be called at the start of main, or of TestMain. In a script's process it does not return.
func Init() {
	if sandbox.Enter() {
		engine.Main()
	}
}

// Run runs code with input, which is a JSON object. When it returns, the script's process and its calls have ended.
//
// A script that fails gives an isError result, which says why and which calls were made. That includes a timeout of ctx.
// The error is for a script that could not be started, or that was cancelled.
func Run(ctx context.Context, host Host, code string, input json.RawMessage, needs ...Need) (ToolResult, error) {
	return start(ctx, host, wire.Script{Code: code, Input: input, Needs: needs, Limits: defaultLimits})
}

// A Need is a key that a script's input must have, if the script comes to use it.
type Need = wire.Need

// Check reports whether Run could parse code, and runs none of it. For code that does not parse, the error is
// invalid_request, with the line and the advice that Run would give. The parser too runs in a child.
func Check(ctx context.Context, code string) error {
	_, err := start(ctx, nil, wire.Script{Code: code, Limits: defaultLimits, OnlyParse: true})
	return err
}

// plainCode removes what may surround JavaScript as people and models write it: a byte order mark, a Markdown fence
// and a "#!" line. Each line keeps its number.
func plainCode(code string) string {
	code = strings.ReplaceAll(strings.TrimPrefix(code, "\uFEFF"), "\r\n", "\n")
	if strings.HasPrefix(code, "#!") {
		return "//" + code[2:]
	}
	if !strings.HasPrefix(strings.TrimSpace(code), "```") {
		return code
	}
	fence := regexp.MustCompile("(?s)^(\\s*)`{3,}(?:(?:js|javascript) |[\\w ]*(\\n))?(.*?)(?:`{3,}\\s*)?$")
	return fence.ReplaceAllString(code, "$1$2$3")
}
