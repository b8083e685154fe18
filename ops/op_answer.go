package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/approval"
	"queqiao-mcp/ops/internal/authenticator"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/render"
	"queqiao-mcp/ops/internal/scope"
)

var answerOperation = &operation{
	name:   "answer",
	usage:  "answer(handle, action, arguments?): the user's reply",
	fields: []*field{handleField, actionField, argumentsField, restField, maxBytesField},
	// Without its values, a form would be accepted with its defaults.
	synonyms: map[*field][]string{argumentsField: {"content", "value", "values", "answer", "answers", "reply", "response", "data", "form", "fields"}},
	handle:   answerQuestion,
}

var actionField = &field{
	name: "action", values: []string{"accept", "decline", "cancel"},
	description: "For answer: what the user decided. With accept, a form's values go in arguments, and so does the code from the user's authenticator app that approves a plan. Ask the user; never make the answer up.",
	source:      `It is "accept", "decline" or "cancel".`,
	target:      func(r *Request) any { return &r.Action },
}

var restField = &field{
	name:        "rest",
	description: "For answer, to a script's plan: true if the user also approves its later calls of the same tools. It may stand in arguments too.",
	target:      func(r *Request) any { return &r.Rest },
}

func answerQuestion(ctx context.Context, s *Service, r *request) ([]byte, error) {
	job, err := findJob(ctx, s.jobs, r)
	if err != nil {
		return nil, err
	}
	stillOpen := "The question is still open."
	if plan := s.plans.Find(r.Handle); plan != nil {
		stillOpen, err = "\nNothing was sent, and the calls are still held.", decidePlan(ctx, s, r, plan)
	} else {
		err = replyToServer(&r.Request, job)
	}
	switch {
	case err == nil, r.Action == "accept" && job.WasCompleted(r.Handle): // a server may see the user at its URL before they say so
		return await(ctx, s, r, job, false)
	case !r.caller.IsModel(): // a command asks again, waits or cancels by itself
		return nil, err
	case fault.Is(err, fault.HandleNotFound):
		return nil, advice.Add(err, `"wait" with the same handle gives the call's outcome, or its next question.`)
	case fault.Is(err, fault.InvalidRequest):
		return nil, advice.Add(err, stillOpen)
	}
	return nil, err
}

func checkAction(r *Request) error {
	switch r.Action {
	case "accept", "decline", "cancel":
		return nil
	case "":
		return r.missing(actionField)
	}
	return advice.Invalid(`action must be "accept", "decline" or "cancel", not %.40q.`, r.Action)
}

// replyToServer fills in the defaults of a form that is accepted.
func replyToServer(r *Request, job *jobs.Job) error {
	question, err := job.Question(r.Handle)
	if err := cmp.Or(err, checkAction(r)); err != nil {
		return err
	}
	reply := elicit.Reply{Action: r.Action}
	if r.Action == "accept" {
		if reply.Content, err = objectOf(r.Arguments); err != nil {
			return err
		}
		if reply, err = question.Check(reply); err != nil {
			return err
		}
	}
	return job.Reply(question, reply)
}

// renderQuestion does not bound the answer, since a question is bounded when it arrives.
func renderQuestion(renderer render.Renderer, question *jobs.Question) ([]byte, error) {
	how := `Ask the user; do not make the answer up. Then use "answer" with this handle and the action "accept" (the form's values go in "arguments"), "decline" or "cancel".`
	if question.Mode == "url" {
		how = `Ask the user; do not make the answer up. Show them the whole url, and do not open it yourself. Then use "answer" with this handle and the action "accept" once they have been there, or "decline" or "cancel".`
	}
	return renderer.Bounded(JobAnswer{Status: StatusInputRequired, Handle: question.Handle, Server: question.Server, Question: &question.Question, Hint: how})
}

// decidePlan applies the request's action to a plan. After an error the plan is still open.
func decidePlan(ctx context.Context, s *Service, r *request, plan *approval.Plan) error {
	if err := checkAction(&r.Request); err != nil {
		return err
	}
	if r.Action != "accept" {
		return s.plans.Refuse(plan.Handle, "the user declined")
	}
	arguments, err := objectOf(r.Arguments)
	if err != nil {
		return err
	}
	// Models write rest and code beside the arguments as often as within them.
	if rest := gjson.GetBytes(arguments, "rest"); rest.Type != gjson.Null {
		if err := restField.set(&r.Request, rest); err != nil {
			return err
		}
	}
	if approval.ChatMayApprove(r.scope.View, plan.Calls...) {
		return s.plans.Approve(plan.Handle, approval.ByChat, r.Rest)
	}
	if err := s.authenticator.Take(ctx, cmp.Or(codeIn(arguments), r.Code)); err != nil {
		return explainCode(err, r.scope.Config.Path)
	}
	return s.plans.Approve(plan.Handle, approval.ByCode, r.Rest)
}

func codeIn(arguments []byte) string {
	code := gjson.GetBytes(arguments, "code")
	if code.Type == gjson.Number { // which has lost its leading zeros
		return fmt.Sprintf("%06s", code.Raw)
	}
	return code.String()
}

// explainCode says why the authenticator did not take a code, and what else can be done.
func explainCode(err error, configPath string) error {
	atMachine := "The owner can run `" + hint.Command(configPath, "approve") + "` at the machine."
	switch {
	case errors.Is(err, authenticator.ErrNotEnrolled):
		return advice.Invalid("only the owner can approve this, and %v. %s To approve from a chat, they first run: %s", err, atMachine, hint.Command(configPath, "authenticator"))
	case errors.Is(err, authenticator.ErrLocked):
		return advice.Invalid("%v. %s They unlock it with: %s", err, atMachine, hint.Command(configPath, "authenticator", "--unlock"))
	case errors.Is(err, authenticator.ErrMalformed):
		return advice.Invalid(`only the owner can approve this. Ask them for the six digits that their authenticator app shows, and send those as {"code": "…"} in "arguments".`)
	case errors.Is(err, authenticator.ErrWrong), errors.Is(err, authenticator.ErrUsed), errors.Is(err, authenticator.ErrLate):
		return advice.Invalid("%v. Ask the user for the app's next code. Never guess: five wrong ones lock it.", err)
	}
	return advice.Invalid("the code could not be checked: %v. %s", err, atMachine)
}

// A PlannedCall is a call as it will be sent, and why it is held.
type PlannedCall = approval.Call

// A PlanAnswer shows a plan to the caller whose work it holds.
type PlanAnswer struct {
	Status string `json:"status"`
	Handle string `json:"handle"`
	Total  int    `json:"total"`
	// AllCalls is the handle of the whole list, if Calls has only its start.
	AllCalls string        `json:"allCalls,omitempty"`
	Hint     string        `json:"hint"`
	Calls    []PlannedCall `json:"calls"`
}

// renderPlan shows as many whole calls as the answer has room for.
func renderPlan(s *Service, r *request, plan *approval.Plan) ([]byte, error) {
	limits := r.render.Limits(nil)
	answer := PlanAnswer{Status: StatusApprovalRequired, Handle: plan.Handle, Total: len(plan.Calls), Hint: planHint(r.scope.Latest(), s.authenticator, plan), Calls: plan.Calls}
	fits := func(length int) bool {
		answer.Calls = plan.Calls[:length]
		size := 0
		for _, call := range answer.Calls {
			size += len(call.Arguments)
		}
		return size <= 2*limits.MaxBytes && r.render.Fits(answer) // the size spares the encoding of a long plan
	}
	if r.render.Whole || fits(len(plan.Calls)) {
		return r.render.Value(answer)
	}

	all, err := render.Encode(plan.Calls)
	if err == nil {
		limits.Key = plan.Handle
		answer.AllCalls, err = s.results.PutText(string(all), limits)
	}
	if err == nil {
		answer.Hint += ` "calls" has only the first ones: "read" with the handle in "allCalls" gives all.`
	} else {
		answer.AllCalls = ""
		answer.Hint += ` "calls" has only the first ones, and the rest could not be stored. The command at the machine shows all.`
	}
	answer.Calls = plan.Calls[:sort.Search(len(plan.Calls), func(length int) bool { return !fits(length + 1) })]
	return r.render.Value(answer)
}

func planHint(now scope.Scope, codes authenticator.Authenticator, plan *approval.Plan) string {
	const show = "Show them to the user, whose one approval covers them all. "
	atMachine := "run `" + hint.Command(now.Config.Path, "approve") + "` at the machine, while you \"wait\" with this handle."
	how := show + "They " + atMachine
	switch {
	case approval.ChatMayApprove(now.View, plan.Calls...):
		how = `If the user has asked for exactly this, use "answer" with this handle and the action "accept". Otherwise show them the plan, and accept only if they say yes.`
	case codes.Check() == nil:
		how = show + `Ask for the code from their authenticator app, and use "answer" with this handle, the action "accept" and the arguments {"code": "…"}. Never guess one. ` +
			"Or they " + atMachine
	}
	scripts := "To have several calls approved at once, start them together in one script, with Promise.all."
	if plan.Job.IsScript {
		scripts = `Calls that a script starts together (Promise.all) are approved together. If the user also approves its later calls of these tools, add "rest": true to the answer.`
	}
	return advice.Join("None of these calls was sent.", how, `If they say no, "answer" with "decline".`, scripts)
}
