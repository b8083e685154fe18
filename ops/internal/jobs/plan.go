package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"queqiao-mcp/mcpclient/fault"
)

// These bound what waits for approval. A job that waits takes none of the places of running ones.
const (
	maxPlansPerOwner     = 16
	maxPlans             = 256
	maxPlanBytesPerOwner = 32 << 20
	maxPlanBytes         = 256 << 20
)

// A Call is one call of a plan.
type Call struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// A Plan is calls that are approved or refused together. It never changes.
type Plan struct {
	Calls  []Call
	HeldAt time.Time
	Job    *Job

	size int
}

// A Decision is an approval of a plan.
type Decision struct {
	By   string // who vouches for it; never empty
	Rest bool   // it also covers the job's later calls of the same tools
}

// Hold keeps the job, and waits until its calls are approved. Every other end is an error: a refusal, ten minutes
// without a decision, the end of ctx, or a limit.
func (j *Job) Hold(ctx context.Context, calls []Call) (Decision, error) {
	if err := j.Keep(); err != nil {
		return Decision{}, err
	}
	question := j.newQuestion(ctx)
	question.Plan = &Plan{Calls: calls, HeldAt: time.Now(), Job: j}
	for _, call := range calls {
		question.Plan.size += len(call.Server) + len(call.Tool) + len(call.Arguments)
	}
	if err := j.table.addPlan(question); err != nil {
		return Decision{}, err
	}
	j.save()
	defer j.save()
	defer j.table.removePlan(question)

	closed := j.pose(question, refusal("nobody decided within 10 minutes"))
	_, isCoded := errors.AsType[*fault.Error](closed.err)
	switch {
	case ctx.Err() != nil:
		return Decision{}, fault.Interrupted(ctx).WithAdvice("Nothing that was held was sent.")
	case closed.decision.By != "":
		return closed.decision, nil
	case isCoded:
		return Decision{}, closed.err
	}
	return Decision{}, refusal("too many questions were open, or the work had ended").err
}

func refusal(why string) closing {
	return closing{why: why, err: fault.New(fault.NotApproved, "approval was needed, and %s. Nothing was sent. Do not try it another way: ask the user.", why)}
}

// Approve closes an open plan and lets its calls go on.
func (j *Job) Approve(plan *Question, decision Decision) error {
	return j.answer(plan, closing{why: "it has been approved", decision: decision})
}

// Refuse closes an open plan and fails its calls. why completes "approval was needed, and …".
func (j *Job) Refuse(plan *Question, why string) error { return j.answer(plan, refusal(why)) }

func (t *Table) addPlan(question *Question) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	plan := question.Plan
	own, ownBytes, allBytes := 0, plan.size, plan.size
	for _, other := range t.plans {
		allBytes += other.Plan.size
		if other.Plan.Job.Owner == plan.Job.Owner {
			own, ownBytes = own+1, ownBytes+other.Plan.size
		}
	}
	switch {
	case own >= maxPlansPerOwner || ownBytes > maxPlanBytesPerOwner:
		return fault.New(fault.TooLarge, `a Workspace can have %d plans and %d MiB of arguments waiting for approval, so nothing was sent. "wait" without a handle lists them. Have those decided first, or send less.`, maxPlansPerOwner, maxPlanBytesPerOwner>>20)
	case len(t.plans) >= maxPlans || allBytes > maxPlanBytes:
		return fault.New(fault.TooLarge, "too much waits for approval in all Workspaces together, so nothing was sent. Try again later.")
	}
	t.plans = append(t.plans, question)
	plan.Job.plans++
	return nil
}

func (t *Table) removePlan(question *Question) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.plans = slices.DeleteFunc(t.plans, func(other *Question) bool { return other == question })
	question.Plan.Job.plans--
}

// Plans returns the open plans of all owners, the oldest first.
func (t *Table) Plans() []*Question {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.plans), func(question *Question) bool {
		_, err := question.Plan.Job.Question(question.Handle)
		return err != nil
	})
}
