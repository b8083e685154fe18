package script

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// codeToolError is the code of the Error that a script gets for an isError result.
const codeToolError fault.Code = "tool_error"

// maxNameBytes is more than any name, handle or URI needs. Errors and records repeat those.
const maxNameBytes = 16 << 10

var errScriptFailed = fault.New(fault.Cancelled, "the script has failed.")

// methodCall is the method of a request that calls a tool.
const methodCall = "call"

// A request is what js/mcp.cjs sends. Its JSON members are valid, or empty.
type request struct {
	Call                // other methods use its Server and Tool too
	method, handle, uri string
	options             json.RawMessage
	mistake             error // why it cannot be served

	id       uint32 // the child's name for it
	size     int
	order    int // among the script's requests
	hasPlace bool
}

func parseRequest(message wire.Message) *request {
	q := &request{id: message.ID, size: len(message.Payload)}
	if !isObject(message.Payload) {
		q.mistake = fault.New(fault.InvalidRequest, "the arguments are nested too deeply.")
		return q
	}
	names := map[string]*string{"method": &q.method, "server": &q.Server, "tool": &q.Tool, "handle": &q.handle, "uri": &q.uri}
	for key, value := range gjson.ParseBytes(message.Payload).ForEach {
		switch name := names[key.Str]; {
		case name != nil:
			*name = strings.Clone(value.Str[:min(len(value.Str), maxNameBytes)])
			if len(value.Str) > maxNameBytes {
				q.mistake = fault.New(fault.TooLarge, "the %s has more than %d bytes.", key.Str, maxNameBytes)
			}
		case key.Str == "arguments":
			q.Arguments = json.RawMessage(value.Raw)
		case key.Str == "options":
			q.options = json.RawMessage(value.Raw)
		}
	}
	return q
}

// perform records a request that leaves the queue, and returns the work that answers it.
func (r *run) perform(ctx context.Context, q *request) func() {
	var entry *callEntry
	if q.method == methodCall { // now, so that the record has the queue's order
		entry = r.calls.add(&q.Call)
	}
	return func() {
		answer, err := r.answer(ctx, q, entry)
		if err != nil {
			r.calls.fail(entry, fault.From(err))
			r.send(wire.Reject, q, rejection(fault.From(err), answer)...)
			return
		}
		r.send(wire.Resolve, q, answer...)
	}
}

// refuse rejects a call that was not approved.
func (r *run) refuse(q *request, err error) {
	r.calls.refuse(r.calls.add(&q.Call), fault.From(err))
	r.send(wire.Reject, q, rejection(fault.From(err), nil)...)
}

// answer returns JSON in parts, so that a large result is not copied. A tool's own error comes with an answer too.
func (r *run) answer(ctx context.Context, q *request, entry *callEntry) (_ [][]byte, err error) {
	defer fault.Recover(&err)
	if r.stopped.Err() != nil {
		return nil, errScriptFailed
	}
	switch {
	case q.mistake != nil:
		return nil, q.mistake
	case q.method == methodCall:
		return r.call(ctx, q, entry)
	case q.method == "search":
		matches, err := r.host.Search(ctx, q.options)
		return [][]byte{matches}, err
	case q.method == "describe":
		definition, err := r.host.Describe(ctx, q.Server, q.Tool)
		return [][]byte{definition}, err
	case q.method == "read" && q.Server == "":
		value, err := r.host.Load(q.handle)
		return withValue([]byte("{}"), value, true), err
	case q.method == "read":
		resource, err := r.host.ReadResource(ctx, q.Server, q.uri)
		if err != nil {
			return nil, err
		}
		return withValue(resource, results.ResourceValue(resource), true), nil
	}
	return nil, fault.New(fault.InvalidRequest, "there is no method %.40q.", q.method)
}

func (r *run) call(ctx context.Context, q *request, entry *callEntry) ([][]byte, error) {
	result, err := r.host.Call(ctx, &q.Call, func() error {
		if r.stopped.Err() != nil {
			return errScriptFailed
		}
		r.calls.markSent(entry)
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.calls.finish(entry, result.Raw)
	value := results.CallValue(result.Raw)
	if result.IsError {
		const longest = 2000 // the Error's result has all of it
		err = &fault.Error{Code: codeToolError, Message: strings.TrimSpace(clip(cmp.Or(value.Text, value.Data, "The tool gave no reason."), longest) + "\n" + result.Advice)}
	}
	return withValue(result.Raw, value, false), err
}

// withValue words a result for withValue in js/mcp.cjs. Where the child can take the text or the data from what it
// has already, it is told where, and they are not sent again.
func withValue(result []byte, value results.Value, sendsText bool) [][]byte {
	parts := [][]byte{[]byte(`{"result":`), result}
	if sendsText {
		parts = append(parts, []byte(`,"text":`), []byte(jsonenc.Quote(value.Text)))
	}
	switch {
	case value.Data == "":
	case value.Data == strings.Trim(value.Text, " \t\r\n"):
		parts = append(parts, []byte(`,"dataIn":"text"`))
	case !sendsText && value.Data == gjson.GetBytes(result, "structuredContent").Raw:
		parts = append(parts, []byte(`,"dataIn":"structuredContent"`))
	default:
		parts = append(parts, []byte(`,"data":`), []byte(value.Data))
	}
	return append(parts, []byte("}"))
}

// rejection words a failed request. Only a tool's own error keeps its answer.
func rejection(failure *fault.Error, answer [][]byte) [][]byte {
	head := fmt.Appendf(nil, `{"code":%s,"message":%s`, jsonenc.Quote(string(failure.Code)), jsonenc.Quote(failure.Message))
	if failure.Code != codeToolError {
		return [][]byte{head, []byte("}")}
	}
	return slices.Concat([][]byte{head, []byte(`,"answer":`)}, answer, [][]byte{[]byte("}")})
}
