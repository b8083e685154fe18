package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	approval     *approval // nil until it has one
	// These are set when a script makes the call.
	approver   *approver
	run        string       // identifies the script
	beforeSend func() error // has the last word on sending
}

// invoke is the only way to a tool. It finds the caller's server in start, connects, sends if outgoing.Check allows that,
// and records the outcome. A call that lacks approval is held until it has that. The result is whole, and an isError
// result is no error. An error's fault.Stage says how far the call got. Progress and questions go to job.
func (r *activeRequest) invoke(ctx context.Context, job *jobs.Job, start scope, call toolCall) (whole jobs.Result, err error) {
	began := time.Now()
	defer func() { r.record(start, call, began, whole, err) }()
	defer fault.Recover(&err)
	server, err := start.serverForTool(call)
	if err != nil {
		return jobs.Result{}, err
	}
	out, answer, err := r.send(ctx, job, start, server, call)
	for wasHeldBack(err) {
		call.approval = nil
		approvals, refusal := cmp.Or(call.approver, r.newApprover(job)).hold(ctx, call.planned())
		if refusal != nil {
			return jobs.Result{}, refusal
		}
		call.approval, began, start = approvals[0], time.Now(), r.scope()
		if server, err = start.serverForTool(call); err != nil {
			return jobs.Result{}, err
		}
		out, answer, err = r.send(ctx, job, start, server, call)
	}
	switch {
	case errors.Is(err, mcpclient.ErrNoSuchTool):
		return jobs.Result{}, r.scope().toolNotFound(server, call.tool)
	case err != nil && fault.From(err).BlamesArguments():
		return jobs.Result{}, withAdvice(err, r.usageAdvice(server, call, true), out.advice())
	case err != nil:
		return jobs.Result{}, withAdvice(err, out.advice())
	}
	whole = jobs.Result{Kind: jobs.ToolResult, Raw: answer.Raw, IsError: isErrorResult(answer.Raw)}
	if whole.IsError {
		whole.Advice = sentences(r.usageAdvice(server, call, blamesArguments(answer.Raw)), restartAdvice(answer))
	}
	whole.Advice = sentences(whole.Advice, out.advice())
	return whole, nil
}

// send gives a call to its server, which asks outgoing.Check before anything leaves.
func (r *activeRequest) send(ctx context.Context, job *jobs.Job, start scope, server *mcpclient.Server, call toolCall) (*outgoing, mcpclient.ToolResult, error) {
	out := &outgoing{request: r, job: job, server: server, call: call}
	defer out.ended.Store(true)
	options := out.options()
	options.NeedsToolList = start.policy(server).needsDefinitions() || r.caller.mayNeedApproval(server)
	answer, err := server.CallTool(ctx, options, call.tool, call.arguments)
	return out, answer, err
}

// serverForTool refuses what can be refused without starting a server.
func (s scope) serverForTool(call toolCall) (*mcpclient.Server, error) {
	server, err := s.findUsable(call.server)
	if err != nil {
		return nil, err
	}
	return server, s.checkToolName(server, call.tool)
}

// An outgoing is the mcpclient.Caller of one tool call, read or prompt. It ties the request to its job and to the
// caller's policy.
type outgoing struct {
	request *activeRequest
	job     *jobs.Job
	server  *mcpclient.Server
	call    toolCall // zero for a read or a prompt

	// ended is set once invoke has returned. A call that was given up may still be checked, if a question could be its.
	ended atomic.Bool
	// unanswered completes the sentence "The server asked a question, but …". It is nil if that did not happen.
	unanswered atomic.Pointer[string]
	notUTF8    atomic.Bool
}

// requestOptions are those of any request that the caller makes of a server.
func (r *activeRequest) requestOptions(server *mcpclient.Server) mcpclient.RequestOptions {
	options := r.timeouts(server)
	options.Principal = r.caller.WorkspaceID
	return options
}

func (o *outgoing) options() mcpclient.RequestOptions {
	options := o.request.requestOptions(o.server)
	options.Caller = o
	return options
}

// Check is the one check before sending: of each attempt, each later round, and each reply that lets the request go on.
// The config can change while a request waits, so it always decides on a new scope.
func (o *outgoing) Check(tools *mcpclient.Catalog) error {
	now, err := o.request.scopeAfterWaiting(o.server)
	if err != nil || o.call.server == "" {
		return err
	}
	if err := now.checkTool(o.server, tools, o.call.tool); err != nil {
		return err
	}
	if err := o.request.checkApproval(now, o.server, tools, o.call); err != nil {
		return err
	}
	if o.call.beforeSend != nil && !o.ended.Load() {
		return o.call.beforeSend()
	}
	return nil
}

func (o *outgoing) Ask(ctx context.Context, question mcpclient.Question) (mcpclient.Reply, error) {
	reply, err := o.job.Ask(ctx, o.server.Name, question)
	if err != nil && ctx.Err() == nil {
		o.unanswered.Store(new(err.Error()))
	}
	return reply, err
}

func (o *outgoing) Awaited() <-chan struct{} { return o.job.Awaited() }

func (o *outgoing) Report(event mcpclient.Event) {
	switch {
	case event.IsTask:
		o.job.MarkLongRunning()
	case event.NotUTF8:
		o.notUTF8.Store(true)
	case event.Unanswered != "":
		o.unanswered.Store(&event.Unanswered)
	case o.call.run == "": // a script reports how many of its calls have ended instead
		o.job.ReportProgress(*event.Progress)
	}
}

// advice tells what was reported of the request and cannot be seen in its result or error.
func (o *outgoing) advice() (advice string) {
	if why := o.unanswered.Load(); why != nil {
		advice = "The server asked a question, but " + *why + "."
	}
	if o.notUTF8.Load() {
		advice = sentences(advice, "The server's output was not UTF-8, so some of its text is garbled. Its owner can set it to write UTF-8, "+
			"as with PYTHONUTF8=1 in its env.")
	}
	return advice
}
