package use

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/approve"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// This file handles work that pauses for a server's question, or for an approval.

// cancelTimeout is how long a command that gives up waits for its work to be cancelled.
const cancelTimeout = 2 * time.Second

func answerFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "answer", KeepSpace: true, Usage: "JSON|@FILE\tAnswer the server's next question: a form's values, or accept, decline or cancel (repeatable)"}
}

func parseAnswerFlags(c *cli.Context) (replies []ops.Request, err error) {
	for _, value := range c.StringSlice("answer") {
		reply := ops.Request{Action: strings.Trim(value, `"`)}
		if !slices.Contains([]string{"accept", "decline", "cancel"}, reply.Action) {
			reply.Action = "accept"
			reply.Arguments, err = readObjectFlag("--answer", value)
			if err != nil {
				return nil, err
			}
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

// complete sends a request, and replies to each question and plan until the work has a result. timed bounds the wait
// for the first answer.
func (cl *client) complete(ctx, timed context.Context, request ops.Request) ([]byte, error) {
	encoded, err := cl.send(timed, request)
	for err == nil && isPaused(request, encoded) {
		var asked ops.JobAnswer
		if err := json.Unmarshal(encoded, &asked); err != nil {
			return nil, err
		}
		if asked.Status == ops.StatusApprovalRequired {
			encoded, err = cl.decide(ctx, asked.Handle)
		} else {
			encoded, err = cl.answer(ctx, asked)
		}
		if err != nil { // with --live, the work would outlast this command
			return nil, cl.cancelWork(request, asked, err)
		}
	}
	return encoded, err
}

// isPaused reports whether work waits for the reply to a question, or for approval. The answers to read and prompts are
// a server's own JSON, which could pose as a plan, so they never count as one.
func isPaused(request ops.Request, answer []byte) bool {
	switch gjson.GetBytes(answer, "status").Str {
	case ops.StatusInputRequired:
		return gjson.GetBytes(answer, "question").IsObject()
	case ops.StatusApprovalRequired:
		return request.Operation == "call" || request.Operation == "run" || request.Operation == "undo"
	}
	return false
}

// cancelWork cancels paused work that the command gives up on because of err. It returns err, with what may have run.
func (cl *client) cancelWork(request ops.Request, asked ops.JobAnswer, err error) error {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	ended, _ := decode[ops.JobAnswer](cl.backend.Do(ctx, ops.Request{Operation: "cancel", Handle: asked.Handle}, cl.caller))
	if ended.Status != "cancelled" {
		return err
	}
	cause := fault.From(err)
	if request.Operation == "run" { // running it again would repeat the calls that are done
		if _, report := cl.backend.Do(ctx, ops.Request{Operation: "wait", Handle: asked.Handle}, cl.caller); report != nil {
			return fault.New(cause.Code, "%s\nThe script was stopped: %s", cause.Message, fault.From(report).Message)
		}
	}
	if asked.Status == ops.StatusApprovalRequired {
		return err
	}
	return fault.New(cause.Code, "%s The call was sent and then cancelled, so a part of it may have run.", cause.Message)
}

// decide handles the plan of a command that acts as a Workspace, and returns the work's next answer. --answer replies
// as the model would. Otherwise the person at the terminal decides, and without one nothing is approved.
func (cl *client) decide(ctx context.Context, handle string) ([]byte, error) {
	if given := cl.replies; len(given) > 0 {
		cl.replies = given[1:]
		given[0].Operation, given[0].Handle = "answer", handle
		return cl.send(ctx, given[0])
	}
	plans, err := cl.backend.Plans(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(plans, func(plan admin.Plan) bool { return plan.Handle == handle }); i >= 0 {
		approve.PrintPlan(cl.ui.Err, plans[i])
		verdict := admin.Verdict{Handle: handle, Reason: "nobody was asked, since the command has no terminal"}
		if cl.ui.CanAsk() {
			verdict, _ = approve.Ask(ctx, cl.ui, plans[i])
		} else {
			cl.ui.Warn(`There is no terminal at which to approve this. Leave out --workspace, or give an authenticator's code with --answer, as JSON or in a @FILE: {"code": "123456"}`)
		}
		if ctx.Err() != nil {
			return nil, fault.Interrupted(ctx)
		}
		if err := cl.backend.Decide(ctx, verdict); err != nil {
			cl.ui.Warn(fault.From(err).Message) // go on, to report how the work ended
		}
	}
	return cl.send(ctx, ops.Request{Operation: "wait", Handle: handle})
}

// answer replies to a question. A person whose values do not fit is asked again. --timeout starts anew with each reply.
func (cl *client) answer(ctx context.Context, asked ops.JobAnswer) ([]byte, error) {
	send := func(reply ops.Request) ([]byte, error) {
		reply.Operation, reply.Server, reply.Handle = "answer", asked.Server, asked.Handle
		encoded, err := cl.send(ctx, reply)
		if !fault.Is(err, fault.HandleNotFound) {
			return encoded, err
		}
		// The server stopped waiting while the person typed. Go on, to report how the call ended.
		cl.ui.Warn(fault.From(err).Message)
		return cl.send(ctx, ops.Request{Operation: "wait", Server: asked.Server, Handle: asked.Handle})
	}
	cl.ui.Err.Println(terminal.Bold(asked.Server+" asks:"), " ", asked.Question.Message)
	if asked.Question.URL != "" {
		cl.ui.Err.Println("\n", terminal.Plain(asked.Question.URL), "\n")
	}
	if given := cl.replies; len(given) > 0 {
		cl.replies = given[1:]
		return send(given[0])
	}
	if !cl.ui.CanAsk() {
		form := ""
		if asked.Question.Schema != nil {
			form = " Its form is " + string(asked.Question.Schema) + "."
		}
		return nil, fault.New(fault.Cancelled, "the server asked a question, and there is no terminal to ask at. Give the reply with --answer.%s", form)
	}
	for {
		reply := askAtTerminal(ctx, cl.ui, asked)
		if ctx.Err() != nil {
			return nil, fault.Interrupted(ctx)
		}
		encoded, err := send(reply)
		if !fault.Is(err, fault.InvalidRequest) {
			return encoded, err
		}
		cl.ui.Warn(fault.From(err).Message)
	}
}

// askAtTerminal takes the end of the input as cancel.
func askAtTerminal(ctx context.Context, ui *cmdutil.UI, asked ops.JobAnswer) ops.Request {
	prompt := "Accept? [y]es, [n]o or [c]ancel:"
	if asked.Question.URL != "" {
		prompt = "Open that address if you trust it. Done? [y]es, [n]o or [c]ancel:"
	}
	action := ""
	for action == "" {
		line, ok := ui.ReadLine(ctx, prompt)
		if !ok {
			return ops.Request{Action: "cancel"}
		}
		action = map[string]string{
			"y": "accept", "yes": "accept", "accept": "accept", "n": "decline", "no": "decline", "decline": "decline", "c": "cancel", "cancel": "cancel",
		}[strings.ToLower(line)]
	}
	if action != "accept" {
		return ops.Request{Action: action}
	}
	values, ok := fillForm(ctx, ui, asked.Question.Schema)
	if !ok {
		return ops.Request{Action: "cancel"}
	}
	return ops.Request{Action: action, Arguments: values}
}

// fillForm asks for each field in turn. An empty line leaves a field to its default.
func fillForm(ctx context.Context, ui *cmdutil.UI, schema json.RawMessage) (json.RawMessage, bool) {
	asTool := []byte(`{"inputSchema":` + cmp.Or(string(schema), "{}") + "}")
	values := map[string]json.RawMessage{}
	for name, property := range gjson.GetBytes(schema, "properties").ForEach {
		for {
			line, ok := ui.ReadLine(ctx, fieldPrompt(name.Str, property))
			if !ok {
				return nil, false
			}
			if line == "" {
				break
			}
			value, err := admin.TypedValue(asTool, name.Str, line)
			if err == nil {
				values[name.Str] = value
				break
			}
			ui.Warn(fault.From(err).Message)
		}
	}
	encoded, err := jsonenc.Marshal(values)
	return encoded, err == nil
}

func fieldPrompt(name string, property gjson.Result) string {
	var notes []string
	for _, path := range []string{"title", "description", "type", "enum|@ugly", "oneOf.#.const", "items.enum|@ugly", "items.anyOf.#.const"} {
		if note := property.Get(path).String(); note != "" {
			notes = append(notes, note)
		}
	}
	if fallback := property.Get("default"); fallback.Exists() {
		notes = append(notes, "default "+fallback.Raw)
	}
	return name + " (" + strings.Join(notes, "; ") + "):"
}
