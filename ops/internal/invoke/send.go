package invoke

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/policy"
	"queqiao-mcp/ops/internal/signature"
)

// send gives a call to its server, and adds our advice to the outcome.
func (w *Work) send(ctx context.Context, call *Call, checked checkedCall) (jobs.Result, error) {
	out := &exchange{work: w, server: checked.server, call: call}
	defer out.ended.Store(true)
	if err := out.askScript(); err != nil {
		return jobs.Result{}, err
	}
	options := out.options()
	options.NeedsToolList, options.ReadOnly = checked.needsFreshList, !checked.IsWrite
	if checked.isFresh() {
		options.Checked = checked.prepared
	}
	answer, err := checked.server.CallTool(ctx, options, call.Tool, call.Arguments)
	switch {
	case errors.Is(err, errNeedsApproval):
		return jobs.Result{}, err
	case errors.Is(err, mcpclient.ErrNoSuchTool):
		return jobs.Result{}, checked.scope.Latest().ToolNotFound(checked.server, call.Tool)
	case err != nil && fault.From(err).BlamesArguments():
		return jobs.Result{}, advice.Add(err, usageAdvice(checked.definition, call, true), out.advice())
	case err != nil:
		return jobs.Result{}, advice.Add(err, out.advice())
	}
	result := jobs.Result{Kind: jobs.ToolResult, Raw: answer.Raw, IsError: isErrorResult(answer.Raw), Advice: checked.note}
	if result.IsError {
		result.Advice = cmp.Or(usageAdvice(checked.definition, call, blamesArguments(answer.Raw)), checked.note)
	}
	if answer.Restarted {
		result.Advice = advice.Join(result.Advice, "This server was restarted and lost its state, such as open pages.")
	}
	result.Advice = advice.Join(result.Advice, out.advice())
	return result, nil
}

// isErrorResult looks for the key first, which is much quicker than parsing a large result. It looks for the
// key's end, since the search is quickest when it starts with a rare letter.
func isErrorResult(result []byte) bool {
	return bytes.Contains(result, []byte(`Error"`)) && gjson.GetBytes(result, "isError").Bool()
}

// blamesArguments guesses whether an isError result rejects the arguments, which is how most servers do that.
func blamesArguments(result []byte) bool {
	const longestRejection = 32 << 10
	if len(result) > longestRejection {
		return false
	}
	text := strings.ToLower(string(result))
	return slices.ContainsFunc([]string{"-32602", "argument", "parameter", "validat", "required"}, func(word string) bool { return strings.Contains(text, word) })
}

// usageAdvice tells how a tool is called, if the server blamed the arguments or a required one is missing.
func usageAdvice(definition []byte, call *Call, blamed bool) string {
	missing := signature.Missing(definition, call.Arguments)
	if definition == nil || !blamed && len(missing) == 0 {
		return ""
	}
	usage := "The signature is " + signature.Of(definition) + `; "describe" gives the whole schema.`
	if len(missing) > 0 {
		usage = "The arguments lack " + advice.List(missing) + ". " + usage
	}
	return usage
}

// ReadResource returns a resource's contents, whole.
func (w *Work) ReadResource(ctx context.Context, server *mcpclient.Server, uri string) (jobs.Result, error) {
	if err := w.checkReach(server, uri); err != nil {
		return jobs.Result{}, err
	}
	out := &exchange{work: w, server: server}
	raw, err := server.ReadResource(ctx, out.options(), uri)
	if fault.Is(err, fault.Downstream) {
		return jobs.Result{}, advice.Add(err, cmp.Or(out.advice(), `The operation "resources" lists what it has.`))
	} else if err != nil {
		return jobs.Result{}, advice.Add(err, out.advice())
	}
	return jobs.Result{Kind: jobs.ResourceResult, Raw: w.redact(raw), Advice: out.advice()}, nil
}

// GetPrompt returns a prompt's messages, whole.
func (w *Work) GetPrompt(ctx context.Context, server *mcpclient.Server, name string, arguments map[string]string) (jobs.Result, error) {
	if err := w.checkReach(server, arguments); err != nil {
		return jobs.Result{}, err
	}
	out := &exchange{work: w, server: server}
	raw, err := server.GetPrompt(ctx, out.options(), name, arguments)
	if err != nil && fault.From(err).BlamesArguments() {
		suggestion := ""
		if prompts, _ := server.Prompts(ctx, w.options(server)); !slices.Contains(policy.Names(prompts), name) {
			suggestion = strings.TrimSpace(advice.DidYouMean(name, policy.Names(prompts)))
		}
		return jobs.Result{}, advice.Add(err, suggestion, `The operation "prompts" without "prompt" lists them, with their arguments.`)
	} else if err != nil {
		return jobs.Result{}, advice.Add(err, out.advice())
	}
	return jobs.Result{Kind: jobs.PromptResult, Raw: w.redact(raw), Advice: out.advice()}, nil
}

func (w *Work) options(server *mcpclient.Server) mcpclient.RequestOptions {
	options := w.start.Options(server)
	if w.background {
		options.StartTimeout, options.InactivityTimeout = 0, 0
	}
	return options
}

// An exchange is the mcpclient.Supervisor of one tool call, read or prompt. It passes questions and progress to the job.
type exchange struct {
	work   *Work
	server *mcpclient.Server
	call   *Call // nil for a read or a prompt

	// ended is set once the call has returned. One that was given up may still be checked, if a question could be its.
	ended      atomic.Bool
	unanswered atomic.Pointer[string] // why a question of the server's got no reply
	notUTF8    atomic.Bool
}

func (e *exchange) options() mcpclient.RequestOptions {
	options := e.work.options(e.server)
	options.Supervisor = e
	return options
}

// Check judges a request again after it has waited inside mcpclient: for a new connection, a later round, or a reply.
func (e *exchange) Check(tools *catalog.Catalog) error {
	now := e.work.start.Latest()
	if e.call == nil {
		_, err := now.FindUsable(e.server.Name)
		return err
	}
	checked, err := e.work.judge(now, e.server, tools, e.call)
	if err == nil && checked.IsHeld {
		err = errNeedsApproval
	}
	return cmp.Or(err, e.askScript())
}

func (e *exchange) askScript() error {
	if e.call.BeforeSend == nil || e.ended.Load() {
		return nil
	}
	return e.call.BeforeSend()
}

func (e *exchange) Ask(ctx context.Context, question elicit.Question) (elicit.Reply, error) {
	reply, err := e.work.Job.Ask(ctx, e.server.Name, question)
	if ctx.Err() != nil {
		return reply, err
	}
	if err != nil {
		e.unanswered.Store(new(err.Error()))
	}
	if e.call != nil && reply.Action != "accept" {
		e.call.declined.Store(true)
	}
	return reply, err
}

func (e *exchange) Awaited() <-chan struct{} { return e.work.Job.Awaited() }

func (e *exchange) Report(event event.Event) {
	switch {
	case event.NotUTF8:
		e.notUTF8.Store(true)
	case event.Unanswered != "":
		e.unanswered.Store(&event.Unanswered)
	case event.Progress != nil && !e.work.Job.IsScript: // a script reports how many of its calls have ended instead
		e.work.Job.ReportProgress(*event.Progress)
	}
}

// advice tells what was reported of the request and cannot be seen in its result or error.
func (e *exchange) advice() (told string) {
	if why := e.unanswered.Load(); why != nil {
		told = *why
	}
	if e.notUTF8.Load() {
		told = advice.Join(told, "The server's output was not UTF-8, so some of its text is garbled. Its owner can set it to write UTF-8, "+
			"as with PYTHONUTF8=1 in its env.")
	}
	return told
}
