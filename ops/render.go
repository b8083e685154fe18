package ops

import (
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/results"
)

// This file turns what an operation found into the answer that its caller's host can take.

type resultKind int

const (
	toolResult     resultKind = iota // a CallToolResult, from a server or made by a script
	resourceResult                   // a ReadResourceResult
	promptResult                     // a GetPromptResult
)

// A result is what a piece of work produced, whole.
type result struct {
	kind    resultKind
	server  *mcpclient.Server // whose limits bound it; nil for the default ones
	raw     []byte
	isError bool
	advice  string // what we add to the result, as its hint
	shrunk  bool   // raw has been through shrink, so it may not be whole

	endsInLog bool // the last block is a script's log
}

// Size returns the memory that a job takes by keeping the result.
func (whole *result) Size() int { return len(whole.raw) }

// render bounds a result for the caller, and wraps it as an answer. jobHandle is empty unless the result can be
// asked for again; with it, what does not fit is stored only once.
func (r *activeRequest) render(whole *result, jobHandle string) ([]byte, error) {
	limits := r.limits(whole.server)
	limits.Hint, limits.Key, limits.Refit = whole.advice, jobHandle, whole.shrunk
	if r.MaxBytes != nil && *r.MaxBytes > 0 {
		limits.MaxBytes = min(limits.MaxBytes, *r.MaxBytes)
	}
	raw, err := r.fit(whole, limits)
	switch {
	case err != nil:
		return nil, err
	case whole.kind == toolResult:
		return results.WrapCall(raw, r.caller.WorkspaceID, whole.advice), nil
	case whole.advice != "":
		raw = prepend("hint", whole.advice, raw)
	}
	return r.withWorkspaceID(raw), nil
}

// shrink returns the result as the caller's usual bound lets it be shown, with the rest on disk. It is for a job
// that has no room to keep its result in memory.
func (r *activeRequest) shrink(whole *result) (_ *result, err error) {
	small := *whole
	small.shrunk, small.endsInLog = true, false
	small.raw, err = r.fit(whole, r.limits(whole.server))
	return &small, err
}

func (r *activeRequest) fit(whole *result, limits results.Limits) ([]byte, error) {
	limits.EndsInLog = whole.endsInLog
	switch {
	case r.caller.WholeAnswers:
		return whole.raw, nil
	case whole.kind == resourceResult:
		return r.service.results.FitResource(whole.raw, limits)
	case whole.kind == promptResult:
		return r.service.results.FitPrompt(whole.raw, limits)
	}
	return r.service.results.FitCall(whole.raw, limits)
}

// renderValue encodes an answer of our own. One that is too large for a model is stored and paged. server, unless nil,
// can raise that bound.
func (r *activeRequest) renderValue(server *mcpclient.Server, value any) ([]byte, error) {
	answer, err := encode(value)
	if err == nil && !r.caller.WholeAnswers {
		limits := r.limits(server)
		limits.MaxBytes = max(limits.MaxBytes, config.DefaultMaxResultBytes) // a low limit is meant for results
		limits.PageBytes = limits.MaxBytes
		answer, err = r.service.results.FitAnswer(answer, limits)
	}
	if err != nil {
		return nil, err
	}
	return r.withWorkspaceID(answer), nil
}

// limits returns the caller's usual bound for a server's results. server is nil for the default one.
func (r *activeRequest) limits(server *mcpclient.Server) results.Limits {
	limits := results.Limits{Workspace: r.caller.WorkspaceID, Host: r.caller.Host, MaxBytes: config.DefaultMaxResultBytes}
	if server != nil {
		limits.MaxBytes, limits.Media = server.Config().MaxResultBytes, server.Config().Media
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
