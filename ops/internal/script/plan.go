package script

import (
	"cmp"
	"context"
	"slices"
	"time"

	"queqiao-mcp/mcpclient/fault"
)

// A timer keeps a plan open only if it is due within planPause of the plan's newest call, and within planSpan of its
// first. So a loop that sleeps between its calls makes one plan, while a deadline or a polling loop lets the plan close.
const (
	planPause = time.Second
	planSpan  = 30 * time.Second
)

var errWithdrawn = fault.New(fault.Cancelled, "the script returned while this call waited for approval, so it was not sent. Await each call before you return.")

// plans is the part of a queue that gathers held calls. A plan is the calls that are approved together.
type plans struct {
	held              []*request // the plan that has not closed
	firstAt, newestAt time.Time  // when calls joined it
	// withdraw ends the wait for a decision on the plan that has closed. It is nil if there is none.
	withdraw  context.CancelCauseFunc
	hasValue  bool // the script has returned a value, and only finishes what it did not await
	withdrawn int  // calls that were not sent because of that
}

func (q *queue) hold(r *request) {
	q.underWay--
	q.newestAt = time.Now()
	if len(q.held) == 0 {
		q.firstAt = q.newestAt
	}
	q.held = append(q.held, r)
	q.advancePlans()
}

// advancePlans is called after each change that may close a plan, or make it needless.
func (q *queue) advancePlans() {
	switch {
	case q.stopped.Err() != nil:
	case q.hasValue && q.withdraw != nil:
		q.withdraw(errWithdrawn)
	case len(q.held) == 0 || q.withdraw != nil || q.underWay > 0 || len(q.unread) > 0:
	case q.hasValue:
		q.decide(q.closePlan(), errWithdrawn)
	case !q.timerKeepsPlanOpen():
		ctx, cancel := context.WithCancelCause(q.stopped)
		q.withdraw = cancel
		plan := q.closePlan()
		q.workers.Go(func() { q.awaitDecision(ctx, plan) })
	}
}

func (q *queue) timerKeepsPlanOpen() bool {
	return !q.alarmAt.IsZero() && q.alarmAt.Sub(q.newestAt) <= planPause && q.alarmAt.Sub(q.firstAt) <= planSpan
}

// closePlan returns the held calls in the script's order.
func (q *queue) closePlan() []*request {
	plan := q.held
	q.held = nil
	slices.SortFunc(plan, func(a, b *request) int { return cmp.Compare(a.order, b.order) })
	return plan
}

func (q *queue) awaitDecision(ctx context.Context, plan []*request) {
	err := q.approve(ctx, plan)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.withdraw(nil)
	q.withdraw = nil
	switch {
	case q.stopped.Err() != nil:
	case q.hasValue: // even if the approval came at the same moment
		q.decide(plan, errWithdrawn)
	default:
		q.decide(plan, err)
	}
}

func (q *queue) approve(ctx context.Context, plan []*request) (err error) {
	defer fault.Recover(&err)
	calls := make([]*Call, len(plan))
	for i, r := range plan {
		calls[i] = &r.Call
	}
	return q.host.Approve(ctx, calls)
}

// decide queues a plan's calls, or rejects each of them with refusal.
func (q *queue) decide(plan []*request, refusal error) {
	q.underWay += len(plan)
	if refusal == nil {
		for _, r := range plan {
			q.enqueue(r)
		}
		return
	}
	if q.hasValue {
		q.withdrawn += len(plan)
	}
	q.workers.Go(func() {
		for _, r := range plan {
			q.refuse(r, refusal)
		}
	})
}
