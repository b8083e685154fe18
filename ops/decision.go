package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sort"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/ops/internal/authenticator"
	"queqiao-mcp/ops/internal/jobs"
)

// This file shows a plan that waits for approval, and takes the decision on it: from the chat, or from the owner.

// StatusApprovalRequired is the status of work whose calls wait for approval.
const StatusApprovalRequired = jobs.ApprovalRequired

// A PlannedCall is a call as it will be sent.
type PlannedCall = jobs.Call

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
func (r *activeRequest) renderPlan(question *jobs.Question) ([]byte, error) {
	calls, limits := question.Plan.Calls, r.limits(nil)
	answer := PlanAnswer{Status: StatusApprovalRequired, Handle: question.Handle, Total: len(calls), Hint: r.planHint(question), Calls: calls}
	fits := func(length int) bool {
		answer.Calls = calls[:length]
		size := 0
		for _, call := range answer.Calls {
			size += len(call.Arguments)
		}
		if size > 2*limits.MaxBytes { // which spares the encoding of a long plan
			return false
		}
		encoded, err := encode(answer)
		return err == nil && limits.Fits(encoded)
	}
	if r.caller.WholeAnswers || fits(len(calls)) {
		return r.renderValue(nil, answer)
	}

	all, err := encode(calls)
	if err == nil {
		limits.Key = question.Handle
		answer.AllCalls, err = r.service.results.KeepText(string(all), limits)
	}
	if err == nil {
		answer.Hint += ` "calls" has only the first ones: "read" with the handle in "allCalls" gives all.`
	} else {
		answer.AllCalls = ""
		answer.Hint += ` "calls" has only the first ones, and the rest could not be stored. The command at the machine shows all.`
	}
	answer.Calls = calls[:sort.Search(len(calls), func(length int) bool { return !fits(length + 1) })]
	return r.renderValue(nil, answer)
}

func (r *activeRequest) planHint(question *jobs.Question) string {
	atMachine := "run `" + hint.Command(r.config().Path, "approve") + "` at the machine, while you \"wait\" with this handle. "
	how := "They " + atMachine
	switch {
	case r.scope().chatMayApprove(question.Plan.Calls...):
		how = `If they say yes, use "answer" with this handle and the action "accept". `
	case r.service.authenticator.Check() == nil:
		how = `Ask for the code from their authenticator app, and use "answer" with this handle, the action "accept" and the arguments {"code": "…"}. Never guess one. ` +
			"Or they " + atMachine
	}
	scripts := "To have several calls approved at once, start them together in one script, with Promise.all."
	if question.Plan.Job.IsScript {
		scripts = `Calls that a script starts together (Promise.all) are approved together. If the user also approves its later calls of these tools, add "rest": true to the answer.`
	}
	return sentences(r.note, "None of these calls was sent. Show them to the user, whose one approval covers them all. "+how+`If they say no, "answer" with "decline".`, scripts)
}

// decideFromChat applies the request's action to a plan. After an error the plan is still open.
func (r *activeRequest) decideFromChat(ctx context.Context, question *jobs.Question) error {
	job := question.Plan.Job
	if r.Action != "accept" {
		return job.Refuse(question, "the user declined")
	}
	arguments, err := r.arguments()
	if err != nil {
		return err
	}
	// Models write rest and code beside the arguments as often as within them.
	if rest := gjson.GetBytes(arguments, "rest"); rest.Type != gjson.Null {
		if err := restField.set(&r.Request, restField.name, rest); err != nil {
			return err
		}
	}
	decision := jobs.Decision{By: byChat, Rest: r.Rest}
	if !r.scope().chatMayApprove(question.Plan.Calls...) {
		decision.By = byCode
		if err := r.takeCode(ctx, cmp.Or(codeIn(arguments), r.Code)); err != nil {
			return err
		}
	}
	return job.Approve(question, decision)
}

func codeIn(arguments []byte) string {
	code := gjson.GetBytes(arguments, "code")
	if code.Type == gjson.Number { // which has lost its leading zeros
		return fmt.Sprintf("%06s", code.Raw)
	}
	return code.String()
}

func (r *activeRequest) takeCode(ctx context.Context, code string) error {
	err := r.service.authenticator.Take(ctx, code)
	atMachine := "The owner can run `" + hint.Command(r.config().Path, "approve") + "` at the machine. "
	switch {
	case err == nil:
		return nil
	case errors.Is(err, authenticator.ErrNotEnrolled):
		return invalid("only the owner can approve this, and %v. %sTo approve from a chat, they first run: %s", err, atMachine, hint.Command(r.config().Path, "authenticator"))
	case errors.Is(err, authenticator.ErrLocked):
		return invalid("%v. %sThey unlock it with: %s", err, atMachine, hint.Command(r.config().Path, "authenticator", "--unlock"))
	case errors.Is(err, authenticator.ErrMalformed):
		return invalid(`only the owner can approve this. Ask them for the six digits that their authenticator app shows, and send those as {"code": "…"} in "arguments".`)
	case errors.Is(err, authenticator.ErrWrong), errors.Is(err, authenticator.ErrUsed), errors.Is(err, authenticator.ErrLate):
		return invalid("%v. Ask the user for the app's next code. Never guess: five wrong ones lock it.", err)
	}
	return invalid("the code could not be checked: %v. %s", err, strings.TrimSpace(atMachine))
}

// A Plan is calls that wait for approval, as the owner is shown them.
type Plan struct {
	Handle string `json:"handle"`
	// Caller is "workspace ID", or "serve".
	Caller   string        `json:"caller"`
	IsScript bool          `json:"isScript"`
	HeldAt   time.Time     `json:"heldAt"`
	Calls    []PlannedCall `json:"calls"`
}

// A Verdict is the owner's decision on a plan.
type Verdict struct {
	Handle   string `json:"handle"`
	Approved bool   `json:"approved"`
	Rest     bool   `json:"rest,omitempty"`
}

// Plans returns what waits for approval, the oldest first. It is for the owner: no operation leads here.
func (s *Service) Plans(context.Context) ([]Plan, error) {
	plans := []Plan{}
	for _, question := range s.jobs.Plans() {
		plan := question.Plan
		plans = append(plans, Plan{question.Handle, plan.Job.Owner, plan.Job.IsScript, plan.HeldAt, plan.Calls})
	}
	return plans, nil
}

// Decide applies the owner's verdict. No operation leads here.
func (s *Service) Decide(_ context.Context, verdict Verdict) error {
	for _, question := range s.jobs.Plans() {
		switch {
		case question.Handle != verdict.Handle:
		case verdict.Approved:
			return question.Plan.Job.Approve(question, jobs.Decision{By: byOwner, Rest: verdict.Rest})
		default:
			return question.Plan.Job.Refuse(question, "the owner denied it")
		}
	}
	return fault.New(fault.HandleNotFound, "no plan %.60q waits for approval. It has been decided, its 10 minutes are over, or its work has ended.", verdict.Handle)
}
