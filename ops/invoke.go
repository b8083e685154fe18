package ops

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
)

// A toolCall names a tool and its arguments, which are a JSON object.
type toolCall struct {
	server, tool string
	arguments    json.RawMessage
	// These two are set when a script makes the call.
	run        string       // identifies the script
	beforeSend func() error // has the last word on sending
}

// invoke is the only way to a tool. It finds the caller's server, connects, checks policy at the moment of sending,
// sends, and records the outcome. The result is whole, and an isError result is no error. Progress and questions go
// to job.
func (r *activeRequest) invoke(ctx context.Context, job *jobs.Job, call toolCall) (whole *result, err error) {
	began := time.Now()
	defer func() { r.record(call, began, whole, err) }()
	defer fault.Recover(&err)
	start := r.scope()
	server, err := start.serverForTool(call)
	if err != nil {
		return nil, err
	}
	sending := r.newToolSending(job, start, server, call.tool)
	if call.beforeSend != nil {
		sending.forScript(call.beforeSend)
	}
	answer, err := server.CallTool(ctx, sending.options, call.tool, call.arguments)
	switch {
	case errors.Is(err, mcpclient.ErrNoSuchTool):
		return nil, r.scope().toolNotFound(server, call.tool)
	case errors.Is(err, mcpclient.ErrRejectedArguments):
		return nil, withAdvice(err, r.usageAdvice(server, call, true), sending.questionAdvice())
	case err != nil && strings.Contains(err.Error(), mcpclient.LoggedWantsElicitation): // it names the key already
		return nil, err
	case err != nil:
		return nil, withAdvice(err, sending.questionAdvice())
	}
	whole = &result{kind: toolResult, server: server, raw: answer.Raw, isError: isErrorResult(answer.Raw)}
	if whole.isError {
		whole.advice = sentences(r.usageAdvice(server, call, blamesArguments(answer.Raw)), restartAdvice(answer), sending.questionAdvice())
	}
	return whole, nil
}

// serverForTool refuses what can be refused without starting a server.
func (s scope) serverForTool(call toolCall) (*mcpclient.Server, error) {
	server, err := s.findUsable(call.server)
	if err != nil {
		return nil, err
	}
	return server, s.checkToolName(server, call.tool)
}

// A sending is one request to a server that may take long or ask: a tool call, a resource's reading or a prompt.
type sending struct {
	options mcpclient.RequestOptions
	// unanswered completes the sentence "The server asked a question, but …". It is nil if that did not happen.
	unanswered atomic.Pointer[string]
}

// newSending ties a request to its job and to the caller's policy. The config can change while a request waits for a
// start or for a reply, so policy is decided after each wait, on a new scope. check may be nil.
func (r *activeRequest) newSending(job *jobs.Job, server *mcpclient.Server, check func(scope, *mcpclient.Catalog) error) *sending {
	allowed := func(tools *mcpclient.Catalog) error {
		now, err := r.scopeAfterWaiting(server)
		if err != nil || check == nil {
			return err
		}
		return check(now, tools)
	}
	s := &sending{options: r.timeouts(server)}
	s.options.BeforeSend = func(tools *mcpclient.Catalog, _ bool) error { return allowed(tools) }
	s.options.BeforeResend = func() error { return allowed(server.Cached()) }
	s.options.Principal = r.caller.WorkspaceID
	s.options.OnProgress = job.ReportProgress
	s.options.OnTask = job.MarkLongRunning
	s.options.Awaited = job.Awaited
	s.options.OnQuestionRefused = func(why string) { s.unanswered.Store(&why) }
	s.options.Ask = func(ctx context.Context, question mcpclient.Question) (mcpclient.Reply, error) {
		reply, err := job.Ask(ctx, server.Name, question)
		if err != nil {
			if ctx.Err() == nil {
				s.unanswered.Store(new(err.Error()))
			}
			return reply, err
		}
		if err := allowed(server.Cached()); err != nil {
			s.unanswered.Store(new("its owner has since forbidden this call"))
			return mcpclient.Reply{}, err
		}
		return reply, nil
	}
	return s
}

// newToolSending is newSending for a call whose scope was taken just now. If the call then waits for nothing, that
// scope is still the present one, and decides without another look at the config file.
func (r *activeRequest) newToolSending(job *jobs.Job, start scope, server *mcpclient.Server, tool string) *sending {
	check := func(now scope, tools *mcpclient.Catalog) error { return now.checkTool(server, tools, tool) }
	s := r.newSending(job, server, check)
	afterWaiting := s.options.BeforeSend
	s.options.BeforeSend = func(tools *mcpclient.Catalog, waited bool) error {
		if waited {
			return afterWaiting(tools, waited)
		}
		return check(start, tools)
	}
	s.options.NeedsToolList = start.policy(server).needsDefinitions()
	return s
}

func (s *sending) questionAdvice() string {
	if why := s.unanswered.Load(); why != nil {
		return "The server asked a question, but " + *why + "."
	}
	return ""
}
