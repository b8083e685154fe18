package script

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// codeToolError is the code of the Error that a script gets for an isError result.
const codeToolError fault.Code = "tool_error"

// maxNameBytes is more than any name, handle or URI needs. Errors and records repeat those.
const maxNameBytes = 16 << 10

// maxFiles is how many files one script may write.
const maxFiles = 100

var errScriptFailed = fault.New(fault.Cancelled, "the script has failed.")

// The methods that change something, and so are in the record of calls.
const (
	methodCall      = "call"
	methodWriteFile = "writeFile"
)

// A request is what js/mcp.cjs sends. Its JSON members are valid, or empty.
type request struct {
	invoke.Call         // other methods use its Server and Tool too
	method, handle, uri string
	options             json.RawMessage
	content             []byte // of a file
	isBase64            bool   // that content is
	mistake             error  // why it cannot be served

	id   uint32 // the child's name for it
	size int
	ticket
}

func parseRequest(message wire.Message) *request {
	q := &request{id: message.ID, size: len(message.Payload)}
	var fields []byte
	fields, q.content, _ = bytes.Cut(message.Payload, []byte(wire.BeforeText))
	if !isObject(fields) {
		q.mistake = fault.New(fault.InvalidRequest, "the arguments are nested too deeply.")
		return q
	}
	names := map[string]*string{"method": &q.method, "server": &q.Server, "tool": &q.Tool, "handle": &q.handle, "uri": &q.uri}
	for key, value := range gjson.ParseBytes(fields).ForEach {
		switch name := names[key.Str]; {
		case name != nil:
			*name = strings.Clone(value.Str[:min(len(value.Str), maxNameBytes)])
			if len(value.Str) > maxNameBytes {
				q.mistake = fault.New(fault.TooLarge, "the %s has more than %d bytes.", key.Str, maxNameBytes)
			}
		case key.Str == "arguments":
			q.Arguments = json.RawMessage(value.Raw)
		case key.Str == "isBase64":
			q.isBase64 = value.Bool()
		case key.Str == "options":
			q.options = json.RawMessage(value.Raw)
		}
	}
	return q
}

// perform answers a request that has left the queue.
func (r *run) perform(ctx context.Context, q *request) {
	entry := newCallEntry(q)
	answer, err := r.answer(ctx, q, entry)
	r.queue.answered(q, totalLength(answer), err)
	if q.method == methodCall || q.method == methodWriteFile {
		entry.Outcome, entry.Error = entry.outcomeOf(err)
		r.calls.add(entry)
	}
	if err != nil {
		r.reject(q, fault.From(err), answer)
		return
	}
	r.send(wire.Resolve, q, answer...)
}

// refuse rejects a call that was not approved.
func (r *run) refuse(q *request, err error) {
	r.host.RecordRefusal(&q.Call, err)
	entry := newCallEntry(q)
	entry.Outcome, entry.Error = outcomeNotSent, string(fault.From(err).Code)
	r.calls.add(entry)
	r.reject(q, fault.From(err), nil)
}

// reject answers a request that has failed. Only a tool's own error comes with its result.
func (r *run) reject(q *request, failure *fault.Error, result reply) {
	head := `{"code":` + jsonenc.Quote(string(failure.Code)) + `,"message":` + jsonenc.Quote(failure.Message)
	if failure.Code != codeToolError {
		r.send(wire.Reject, q, head, "}")
		return
	}
	r.send(wire.Reject, q, slices.Concat(reply{head, ","}, result[1:])...)
}

// answer serves a request. A tool's own error comes with a reply too.
func (r *run) answer(ctx context.Context, q *request, entry *callEntry) (_ reply, err error) {
	defer fault.Recover(&err)
	if r.stopped.Err() != nil {
		return nil, errScriptFailed
	}
	switch {
	case q.mistake != nil:
		return nil, q.mistake
	case q.method == methodCall:
		return r.call(ctx, q, entry)
	case q.method == methodWriteFile:
		return r.writeFile(q, entry)
	case q.method == "search":
		matches, err := r.host.Search(ctx, q.options)
		return reply{string(matches)}, err
	case q.method == "describe":
		definition, err := r.host.Describe(ctx, q.Server, q.Tool)
		return reply{string(definition)}, err
	case q.method == "read" && q.Server == "":
		value, err := r.host.Load(q.handle)
		r.noteIfGarbled("", q.handle, value.Text)
		return resultReply(value), cmp.Or(err, value.Err)
	case q.method == "read":
		resource, err := r.host.ReadResource(ctx, q.Server, q.uri)
		if err != nil {
			return nil, err
		}
		value := results.ResourceValue(resource)
		r.noteIfGarbled(q.Server, q.uri, value.Text)
		return resultReply(value), value.Err
	}
	return nil, fault.New(fault.InvalidRequest, "there is no method %.40q.", q.method)
}

func (r *run) call(ctx context.Context, q *request, entry *callEntry) (reply, error) {
	q.BeforeSend = func() error {
		if r.stopped.Err() != nil {
			return errScriptFailed
		}
		return nil
	}
	result, err := r.host.Call(ctx, &q.Call)
	if err != nil {
		return nil, err
	}
	r.calls.retain(entry, result.Raw)
	value := r.valueOf(result.Raw)
	if value.Err != nil {
		return nil, value.Err
	}
	if result.IsError {
		const longest = 2000 // the Error's result has all of it
		message := strings.TrimSpace(clip.Text(cmp.Or(value.Text, value.Data, "The tool gave no reason."), longest) + "\n" + result.Advice)
		return resultReply(value), &fault.Error{Code: codeToolError, Message: message}
	}
	r.host.SawData(q.Server, q.Tool, value.Data)
	r.notes.add(result.Advice, result.Advice)
	r.noteIfGarbled(q.Server, entry.name(), value.Text)
	r.notes.addIfFailure(entry, value)
	return resultReply(value), nil
}

// valueOf reads a script's results one at a time, since that takes a few copies of each.
func (r *run) valueOf(result []byte) results.Value {
	r.reading.Lock()
	defer r.reading.Unlock()
	defer collectAfter(len(result))
	return results.CallValue(result)
}

func (r *run) writeFile(q *request, entry *callEntry) (reply, error) {
	content := q.content
	if q.isBase64 {
		var err error
		if content, err = base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(content, "=\r\n")); err != nil {
			return nil, fault.New(fault.InvalidRequest, "the block's data is not valid base64, so nothing was written.")
		}
	}
	if r.files.Add(1) > maxFiles {
		r.files.Add(-1)
		return nil, fault.New(fault.TooLarge, "a script writes at most %d files. Divide the work among several runs.", maxFiles)
	}
	path, err := r.host.WriteFile(gjson.GetBytes(q.Arguments, "name").Str, content)
	if err != nil {
		r.files.Add(-1)
		return nil, err
	}
	entry.Path = path
	return reply{jsonenc.Quote(path)}, nil
}

// A reply is the payload that answers a request. It is in parts, so that a large result is not copied.
type reply []string

func totalLength(parts []string) (length int) {
	for _, part := range parts {
		length += len(part)
	}
	return length
}

// resultReply encodes a result for js/result.cjs. Its text follows the JSON, so that the engine holds it once and need
// not parse it. Where the child can take the data from what it has already, it is told where, and gets no second copy.
// The opening brace is a part of its own, so that reject can put members after it.
func resultReply(value results.Value) reply {
	outline := value.Outline()
	leftOut, _ := jsonenc.Marshal(outline) // only numbers and text
	parts := reply{"{", `"result":`, outline.JSON, `,"leftOut":`, string(leftOut)}
	switch {
	case value.Data == "":
	case value.DataWithNaN != "":
		parts = append(parts, `,"nan":`, results.NaNMark, `,"data":`, value.DataWithNaN)
	case value.DataIsText():
		parts = append(parts, `,"dataIn":"text"`)
	case value.DataIsStructured():
		parts = append(parts, `,"dataIn":"structuredContent"`)
	default:
		parts = append(parts, `,"data":`, value.Data)
	}
	return append(parts, "}", wire.BeforeText, value.Text)
}
