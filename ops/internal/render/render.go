// Package render turns what an operation found into an answer that its caller can take.
package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sort"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/results"
)

// A Renderer makes the answers to one request.
type Renderer struct {
	Results *results.Store
	Caller  caller.Caller
	Config  *config.Config
	// Whole lifts the bounds on an answer's size, for a command or a script.
	Whole bool
}

// Limits returns the caller's bound for a server's results. entry is nil for the usual one.
func (r Renderer) Limits(entry *config.Server) results.Limits {
	limits := results.Limits{Caller: r.Caller.Identity(), Workspace: r.Caller.WorkspaceID, Host: r.Caller.Host, MaxBytes: r.Config.Client.MaxAnswerBytes}
	if entry != nil {
		limits.Media = entry.Media
		if entry.MaxResultBytes > 0 {
			limits.MaxBytes = entry.MaxResultBytes
		}
	}
	limits.PageBytes = limits.MaxBytes
	return limits
}

// Result bounds a job's result, by maxBytes too unless that is nil. If the job is detached, what does not fit is stored only
// once, and for as long as the job is.
func (r Renderer) Result(job *jobs.Job, whole jobs.Result, maxBytes *int) (raw []byte, err error) {
	if whole.Kind == jobs.OwnAnswer {
		return r.Value(json.RawMessage(whole.Raw))
	}
	limits := r.Limits(r.Config.Server(job.OnServer()))
	limits.Hint, limits.FromScript, limits.EndsInLog = whole.Advice, job.IsScript, whole.EndsInLog
	if job.IsDetached() {
		limits.Key, limits.Lasting = job.Handle(), true
	}
	if maxBytes != nil && *maxBytes > 0 {
		limits.MaxBytes = min(limits.MaxBytes, *maxBytes)
	}
	switch {
	case r.Whole:
		raw = whole.Raw
	case whole.Kind == jobs.ResourceResult:
		raw, err = r.Results.FitResource(whole.Raw, limits)
	case whole.Kind == jobs.PromptResult:
		raw, err = r.Results.FitPrompt(whole.Raw, limits)
	default:
		raw, err = r.Results.FitCall(whole.Raw, limits)
	}
	switch {
	case err != nil:
		return nil, err
	case whole.Kind == jobs.ToolResult:
		return results.WrapCall(raw, r.Caller.WorkspaceID, whole.Advice), nil
	case whole.Advice != "":
		raw = Prepend("hint", whole.Advice, raw)
	}
	return r.withWorkspaceID(raw), nil
}

// Value encodes an answer of our own. One that is too large is stored and paged.
func (r Renderer) Value(value any) ([]byte, error) { return r.ValueOf(nil, value) }

// ValueOf is Value for an answer about one server, whose entry can raise the bound. A low limit is meant for results.
func (r Renderer) ValueOf(entry *config.Server, value any) ([]byte, error) {
	answer, err := Encode(value)
	if err == nil && !r.Whole {
		limits := r.Limits(nil)
		limits.MaxBytes = max(limits.MaxBytes, r.Limits(entry).MaxBytes)
		limits.PageBytes = limits.MaxBytes
		answer, err = r.Results.FitAnswer(answer, limits)
	}
	if err != nil {
		return nil, err
	}
	return r.withWorkspaceID(answer), nil
}

// Bounded encodes an answer that has a bound of its own, and is of no use in part.
func (r Renderer) Bounded(value any) ([]byte, error) {
	answer, err := Encode(value)
	if err != nil {
		return nil, err
	}
	if r.Caller.Kind == caller.Workspace {
		answer = results.QuoteLargeIntegers(answer)
	}
	return r.withWorkspaceID(answer), nil
}

// Fits reports whether Value would leave an answer in its own shape. It leaves an error of encoding for Value to report.
func (r Renderer) Fits(answer any) bool {
	if r.Whole {
		return true
	}
	encoded, err := Encode(answer)
	return err != nil || r.Limits(nil).Fits(encoded)
}

// FitPage ends a page early where all of it does not fit. setLength must make answer hold the first so many of the page's
// items. The page keeps at least one, so that paging always moves on.
func (r Renderer) FitPage(answer any, items int, setLength func(int)) {
	fits := func(length int) bool {
		setLength(length)
		return length <= 1 || r.Fits(answer)
	}
	if !fits(items) {
		setLength(sort.Search(items, func(length int) bool { return !fits(length + 1) }))
	}
}

// maxErrorLength is in UTF-16 units. A longer message is an invalid frame on a gRPC or WebSocket Worker, and ends that
// Worker's session.
const maxErrorLength = 4000

// Error bounds an error. It keeps the start, which says what happened, and the end, which says what to do, and stores the
// whole. handle is the request's, or "".
func (r Renderer) Error(err *fault.Error, handle string) error {
	limits, whole := r.Limits(nil), err.Error()
	if r.Whole || len(whole) <= limits.MaxBytes && len(utf16.Encode([]rune(whole))) <= maxErrorLength {
		return err
	}
	limits.Key, limits.Lasting = handle, jobs.IsHandle(handle)
	gap := "The rest could not be stored."
	if stored, err := r.Results.PutText(whole, limits); err == nil {
		gap = fmt.Sprintf(`The whole message has %d bytes: use "read" with the handle %q.`, len(whole), stored)
	}
	const headBytes, tailBytes = 3000, 700
	head, tail := err.Message[:headBytes], err.Message[len(err.Message)-tailBytes:]
	cut := *err
	cut.Message = strings.ToValidUTF8(head+"\n[… "+gap+"]\n"+tail, "")
	return &cut
}

// BriefError shortens the error of one server in an answer about many. err may be nil.
func (r Renderer) BriefError(server string, err *fault.Error) *fault.Error {
	const (
		maxBytes    = 300 // what one failing server may cost an answer
		syntaxBytes = 181 // the keys, codes and layout within that
		ending      = "… See describe."
	)
	fits := func(message string) bool {
		return len(jsonenc.Quote(message))-len(`""`) <= maxBytes-syntaxBytes-len(server)
	}
	if err == nil || r.Whole || fits(err.Message) {
		return err
	}
	characters := []rune(strings.Join(strings.Fields(cmp.Or(err.Gist, err.Message)), " "))
	tooMany := sort.Search(min(len(characters), maxBytes), func(n int) bool { return !fits(string(characters[:n+1]) + ending) })
	return &fault.Error{Code: err.Code, Message: string(characters[:tooMany]) + ending}
}

// withWorkspaceID adds the id that every answer to a Workspace carries.
func (r Renderer) withWorkspaceID(answer []byte) []byte {
	if r.Caller.WorkspaceID == "" {
		return answer
	}
	return Prepend("workspaceId", r.Caller.WorkspaceID, answer)
}

// Encode fails only for a server's JSON that is nested too deeply.
func Encode(value any) ([]byte, error) {
	encoded, err := jsonenc.Marshal(value)
	if err != nil {
		return nil, fault.New(fault.Downstream, "the server's answer cannot be passed on: %v.", err)
	}
	return encoded, nil
}

// Prepend puts a member of ours first in a JSON object, in place of any of that name.
func Prepend(name, value string, object []byte) []byte {
	joined := gjson.AppendJSONString([]byte(`{"`+name+`":`), value)
	gjson.ParseBytes(object).ForEach(func(key, member gjson.Result) bool {
		if key.Str != name {
			joined = append(append(append(append(joined, ','), key.Raw...), ':'), member.Raw...)
		}
		return true
	})
	return append(joined, '}')
}
