package ops

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/results"
)

// This file turns what an operation found into the answer that its caller's host can take.

// render bounds a job's result for the caller, and wraps it as an answer. If the job has a handle, what does not fit is
// stored only once, and for as long as the job is.
func (r *activeRequest) render(job *jobs.Job, whole jobs.Result) (raw []byte, err error) {
	limits := r.limits(r.config().Server(job.OnServer()))
	limits.Hint, limits.FromScript, limits.EndsInLog = whole.Advice, job.IsScript, whole.EndsInLog
	limits.Key = job.Handle()
	limits.Lasting = limits.Key != ""
	if r.MaxBytes != nil && *r.MaxBytes > 0 {
		limits.MaxBytes = min(limits.MaxBytes, *r.MaxBytes)
	}
	switch {
	case r.caller.WholeAnswers:
		raw = whole.Raw
	case whole.Kind == jobs.ResourceResult:
		raw, err = r.service.results.FitResource(whole.Raw, limits)
	case whole.Kind == jobs.PromptResult:
		raw, err = r.service.results.FitPrompt(whole.Raw, limits)
	default:
		raw, err = r.service.results.FitCall(whole.Raw, limits)
	}
	switch {
	case err != nil:
		return nil, err
	case whole.Kind == jobs.ToolResult:
		return results.WrapCall(raw, r.caller.WorkspaceID, whole.Advice), nil
	case whole.Advice != "":
		raw = prepend("hint", whole.Advice, raw)
	}
	return r.withWorkspaceID(raw), nil
}

// renderValue encodes an answer of our own. One that is too large for a model is stored and paged. server, unless nil,
// can raise that bound.
func (r *activeRequest) renderValue(server *mcpclient.Server, value any) ([]byte, error) {
	answer, err := encode(value)
	if err == nil && !r.caller.WholeAnswers {
		limits := r.limits(nil)
		if server != nil { // a low limit is meant for results
			limits.MaxBytes = max(limits.MaxBytes, r.limits(server.Config()).MaxBytes)
			limits.PageBytes = limits.MaxBytes
		}
		answer, err = r.service.results.FitAnswer(answer, limits)
	}
	if err != nil {
		return nil, err
	}
	return r.withWorkspaceID(answer), nil
}

// maxErrorLength is in UTF-16 units. A longer message is an invalid frame on a gRPC or WebSocket Worker, and ends that
// Worker's session.
const maxErrorLength = 4000

// renderError bounds an error for a model. It keeps the start, which says what happened, and the end, which says what to
// do, and stores the whole.
func (r *activeRequest) renderError(err *fault.Error) error {
	limits := r.limits(nil)
	whole := err.Error()
	if !r.caller.isModel() || len(whole) <= limits.MaxBytes && len(utf16.Encode([]rune(whole))) <= maxErrorLength {
		return err
	}
	limits.Key, limits.Lasting = r.Handle, jobs.IsHandle(r.Handle)
	gap := "The rest could not be stored."
	if handle, err := r.service.results.KeepText(whole, limits); err == nil {
		gap = fmt.Sprintf(`The whole message has %d bytes: use "read" with the handle %q.`, len(whole), handle)
	}
	const headBytes, tailBytes = 3000, 700
	head, tail := err.Message[:headBytes], err.Message[len(err.Message)-tailBytes:]
	cut := *err
	cut.Message = strings.ToValidUTF8(head+"\n[… "+gap+"]\n"+tail, "")
	return &cut
}

// limits returns the caller's usual bound for a server's results. entry is nil for the default one. An entry can lower
// what the client takes, and cannot raise it.
func (r *activeRequest) limits(entry *config.Server) results.Limits {
	clientBytes := r.client().MaxAnswerBytes
	limits := results.Limits{
		Owner: r.caller.owner(), Workspace: r.caller.WorkspaceID, Host: r.caller.Host,
		MaxBytes: cmp.Or(clientBytes, config.DefaultMaxResultBytes),
	}
	if entry != nil && entry.SetsMaxResultBytes {
		limits.MaxBytes = min(entry.MaxResultBytes, cmp.Or(clientBytes, entry.MaxResultBytes))
	}
	if entry != nil && (entry.Media != "inline" || clientBytes == 0) { // inline lets base64 text pass the bound
		limits.Media = entry.Media
	}
	limits.PageBytes = limits.MaxBytes
	return limits
}

// withWorkspaceID adds the id that every answer to a Workspace carries.
func (r *activeRequest) withWorkspaceID(answer []byte) []byte {
	if r.caller.WorkspaceID == "" {
		return answer
	}
	return prepend("workspaceId", r.caller.WorkspaceID, answer)
}

// encode fails only for a server's JSON that is nested too deeply.
func encode(value any) ([]byte, error) {
	encoded, err := jsonenc.Marshal(value)
	if err != nil {
		return nil, fault.New(fault.Downstream, "the server's answer cannot be passed on: %v.", err)
	}
	return encoded, nil
}

// prepend puts a member of ours first in a JSON object, in place of any of that name.
func prepend(name, value string, object []byte) []byte {
	joined := gjson.AppendJSONString([]byte(`{"`+name+`":`), value)
	gjson.ParseBytes(object).ForEach(func(key, member gjson.Result) bool {
		if key.Str != name {
			joined = append(append(append(append(joined, ','), key.Raw...), ':'), member.Raw...)
		}
		return true
	})
	return append(joined, '}')
}
