package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
)

// This file has the calls that need approval, and plays the owner and the user who decide on them.

const (
	confirmedTool = "arguments"
	// plansAtATime is a Workspace's limit. The soak keeps to it, so a refusal shows a place that was not given back.
	plansAtATime = 16
)

// An approvalOutcome is what became of a call's plan.
type approvalOutcome struct {
	needsApproval bool
	approved      bool
	refused       bool
	ranEarly      bool // the server had the call before the decision
}

// decide gives a plan one of the decisions, and returns the work's next answer.
func (r *rig) decide(c *call, plan []byte) ([]byte, error) {
	if c != nil && c.approved { // an approval does not outlive an edit of its server's launch
		fmt.Printf("%.40s was held again on %s\n", c.text, c.server)
		c.approved = false
	}
	if c == nil || !c.needsApproval || c.refused || gjson.GetBytes(plan, "calls.#.arguments.text").Raw != fmt.Sprintf("[%q]", c.text) {
		return nil, fmt.Errorf("an unexpected plan: %s", plan)
	}
	handle := handleOf(plan)
	answer := func(action string) ([]byte, error) {
		return await(r.send("answer", map[string]any{"handle": handle, "action": action}))
	}
	if c.target.confirmBy == "owner" && c.random.IntN(3) == 0 {
		if next, err := answer("accept"); codeOf(err) != fault.InvalidRequest { // the model's word approves nothing here
			return next, err
		}
	}
	c.ranEarly = c.ranEarly || c.journal.runs() > 0

	if c.random.IntN(10) == 0 {
		c.cancelled = true
		if _, err := await(r.send("cancel", map[string]any{"handle": handle})); err != nil {
			return nil, err
		}
		return r.wait(handle)
	}
	c.approved = c.random.IntN(3) > 0
	c.refused = !c.approved
	inChat := c.random.IntN(2) == 0
	switch {
	case inChat && c.refused:
		return answer("decline")
	case inChat && c.target.confirmBy == "chat":
		return answer("accept")
	}
	if err := r.instance.Decide(context.Background(), admin.Verdict{Handle: handle, Approved: c.approved}); err != nil {
		return nil, err
	}
	return r.wait(handle)
}

// killWhileHolding kills the bridge while a plan waits, starts another, and tries to approve the plan there.
func (r *rig) killWhileHolding() error {
	target, text := servers[0], "held through a kill"
	journal := watchJournal(r.journal(target), text)
	plan, err := await(r.send("run", asScript(map[string]any{"server": target.name, "tool": confirmedTool, "arguments": map[string]any{"text": text}})))
	if statusOf(plan) != ops.StatusApprovalRequired {
		return errors.Join(fmt.Errorf("the call was not held: %s", plan), err)
	}
	if err := r.killBridge(); err != nil {
		return err
	}

	approveErr := r.instance.Decide(context.Background(), admin.Verdict{Handle: handleOf(plan), Approved: true})
	answer, waitErr := r.wait(handleOf(plan))
	switch {
	case !fault.Is(approveErr, fault.HandleNotFound) || codeOf(waitErr) != fault.OutcomeUnknown:
		return fmt.Errorf("approving it gave %s", fmt.Sprint(approveErr, ", and waiting gave ", string(answer), waitErr))
	case journal.runs() > 0:
		return errors.New("the server got the call")
	}
	return r.awaitEnd(target)
}
