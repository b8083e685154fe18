package script

import (
	"cmp"
	"context"
	"slices"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/invoke"
)

// A plan closes when the script can go no further without it. A timer keeps it open only if it is due within planPause
// of the plan's newest call, and within planSpan of its first. So a loop that sleeps between its calls makes one plan,
// while a deadline or a polling loop lets the plan close. Other calls keep it open for at most planDelay after its newest
// call, since they may be waiting for the held one.
const (
	planPause = time.Second
	planDelay = 4 * time.Second
	planSpan  = 30 * time.Second
)

var errWithdrawn = fault.New(fault.Cancelled, "the script returned while this call waited for approval, so it was not sent. Await each call before you return.")

// plans is the part of a queue that gathers held calls. A plan is the calls that are approved together.
type plans struct {
	held              []*request // the plan that has not closed
	firstAt, newestAt time.Time  // when calls joined it
	overdue           *time.Timer
	// asked is the plan that has closed, and withdraw ends the wait for a decision on it. withdraw is nil if there is none.
	asked     []*request
	withdraw  context.CancelCauseFunc
	hasValue  bool // the script has returned a value, and only finishes what it did not await
	withdrawn int  // calls that were not sent because of that
}

func (q *queue) hold(r *request) {
	q.newestAt = time.Now()
	if len(q.held) == 0 {
		q.firstAt = q.newestAt
	}
	q.held = append(q.held, r)
	if q.overdue != nil {
		q.overdue.Reset(planDelay)
		return
	}
	q.overdue = time.AfterFunc(planDelay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.advancePlans()
	})
}

// advancePlans is called after each change that may close a plan, or make it needless.
func (q *queue) advancePlans() {
	isStuck := q.underWay == 0 && len(q.unread) == 0
	switch {
	case q.stopped.Err() != nil:
	case q.hasValue && q.withdraw != nil:
		q.withdraw(errWithdrawn)
	case len(q.held) == 0 || q.withdraw != nil:
	case !isStuck && time.Since(q.newestAt) < planDelay && time.Since(q.firstAt) < planSpan:
	case q.hasValue:
		q.decide(q.closePlan(), errWithdrawn)
	case !isStuck || !q.timerKeepsPlanOpen():
		ctx, cancel := context.WithCancelCause(q.stopped)
		q.asked, q.withdraw = q.closePlan(), cancel
		calls := make([]*invoke.Call, len(q.asked))
		for i, r := range q.asked {
			calls[i] = &r.Call
		}
		q.workers.Go(func() { q.awaitDecision(ctx, calls) })
	}
}

func (q *queue) timerKeepsPlanOpen() bool {
	return !q.alarmAt.IsZero() && q.alarmAt.Sub(q.newestAt) <= planPause && q.alarmAt.Sub(q.firstAt) <= planSpan
}

// closePlan returns the held calls in the script's order.
func (q *queue) closePlan() []*request {
	plan := q.held
	q.held = nil
	slices.SortFunc(plan, byOrder)
	return plan
}

func byOrder(a, b *request) int { return cmp.Compare(a.order, b.order) }

func (q *queue) awaitDecision(ctx context.Context, calls []*invoke.Call) {
	err := func() (err error) {
		defer fault.Recover(&err)
		return q.host.Hold(ctx, calls...)
	}()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.withdraw(nil)
	plan := q.asked
	q.asked, q.withdraw = nil, nil
	switch {
	case q.stopped.Err() != nil:
		q.reject(plan, cmp.Or[error](err, errScriptFailed))
	case q.hasValue: // even if the approval came at the same moment
		q.decide(plan, errWithdrawn)
	default:
		q.decide(plan, err)
	}
	q.advancePlans()
}

// decide lets a plan's calls go on or, if refusal is set, rejects them and the writes behind them.
func (q *queue) decide(plan []*request, refusal error) {
	if refusal != nil {
		refused := q.withWritesBehind(plan)
		if q.hasValue {
			q.withdrawn += len(refused)
		}
		q.reject(refused, refusal)
		return
	}
	for _, r := range plan {
		server := q.servers[r.Server]
		r.isHeld = false
		if !r.isWrite {
			server.reads = append(server.reads, r)
		}
		q.fillPlaces(server)
	}
}

// withWritesBehind returns a plan and the writes that wait behind its own, in the script's order.
func (q *queue) withWritesBehind(plan []*request) []*request {
	all, seen := slices.Clone(plan), map[string]bool{}
	for _, r := range plan {
		if writes := q.servers[r.Server].writes; r.isWrite && !seen[r.Server] {
			seen[r.Server] = true
			all = append(all, writes[slices.Index(writes, r):]...)
		}
	}
	slices.SortFunc(all, byOrder)
	return slices.Compact(all)
}
