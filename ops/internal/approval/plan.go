// Package approval holds calls until someone approves them. A Plan is calls that are decided together, the Board has
// the open plans of all jobs, and an Approver turns decisions into the Approval of each call of one job. Package policy
// says which calls need one.
package approval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/jobs"
)

const (
	planTimeout = 30 * time.Minute

	maxPlansPerCaller     = 16
	maxPlans              = 256
	maxPlanBytesPerCaller = 32 << 20
	maxPlanBytes          = 256 << 20
	// maxDepth bounds the nesting of arguments that a person is shown.
	maxDepth = 100
)

// A Call is one call of a plan, as it will be sent.
type Call struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// Reason says why it is held.
	Reason string `json:"reason"`
	// Launch is the launch key of the server's entry. An approval does not carry over to another.
	Launch string `json:"-"`
}

// By says who vouches for an approval.
type By string

// Those who can approve.
const (
	ByOwner By = "owner" // a command at the machine
	ByCode  By = "code"  // the authenticator's
	ByChat  By = "chat"  // the model's word alone
)

// A Plan is calls that are approved or refused together. Its exported fields never change.
type Plan struct {
	Handle string // good for one decision
	Calls  []Call
	HeldAt time.Time
	Job    *jobs.Job

	size    int
	resume  func(why string)
	decided chan decision // gets one value
}

// A decision is how a plan ended. It has by or err.
type decision struct {
	by   By
	rest bool
	err  error
}

// A Board has the plans that wait for a decision. The zero value is ready to use.
type Board struct {
	mu   sync.Mutex
	open []*Plan // the oldest first
}

// Open returns the waiting plans of all jobs, the oldest first.
func (b *Board) Open() []*Plan {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.open)
}

// Find returns the waiting plan with this handle, or nil.
func (b *Board) Find(handle string) *Plan {
	return b.first(func(plan *Plan) bool { return plan.Handle == handle })
}

// Of returns a job's oldest waiting plan, or nil.
func (b *Board) Of(job *jobs.Job) *Plan {
	return b.first(func(plan *Plan) bool { return plan.Job == job })
}

func (b *Board) first(matches func(*Plan) bool) *Plan {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.open, matches); i >= 0 {
		return b.open[i]
	}
	return nil
}

// Approve lets a plan's calls go on. With rest, it also covers the job's later calls of the same tools.
func (b *Board) Approve(handle string, by By, rest bool) error {
	return b.close(handle, "it has been approved", decision{by: by, rest: rest})
}

// Refuse fails a plan's calls. why is a clause, such as "the user declined".
func (b *Board) Refuse(handle, why string) error {
	return b.close(handle, why, decision{err: fault.New(fault.NotApproved, "approval was needed, and %s. Nothing was sent. Do not try it another way: ask the user.", why)})
}

// close ends a plan, unless something else has. A late answer is told why.
func (b *Board) close(handle, why string, how decision) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.open, func(plan *Plan) bool { return plan.Handle == handle })
	if i < 0 {
		return fault.New(fault.HandleNotFound, "no plan %.60q waits for approval. It has been decided, its 30 minutes are over, or its work has ended.", handle)
	}
	plan := b.open[i]
	b.open = slices.Delete(b.open, i, i+1)
	plan.resume(why)
	plan.decided <- how
	return nil
}

// hold pauses a job until its calls are decided, the plan's time is over, or ctx ends.
func (b *Board) hold(ctx context.Context, job *jobs.Job, calls []Call) decision {
	plan := &Plan{Calls: calls, HeldAt: time.Now(), Job: job, decided: make(chan decision, 1)}
	for _, call := range calls {
		plan.size += len(call.Server) + len(call.Tool) + len(call.Arguments)
	}
	if err := b.add(plan); err != nil {
		return decision{err: err}
	}
	job.Save()
	defer job.Save()
	select {
	case decided := <-plan.decided:
		return decided
	case <-time.After(planTimeout):
		_ = b.Refuse(plan.Handle, "nobody decided within 30 minutes") // a decision at the same moment wins
		return <-plan.decided
	case <-ctx.Done():
		withdrawn := decision{err: fault.Interrupted(ctx).WithAdvice("Nothing that was held was sent.")}
		_ = b.close(plan.Handle, "its work has ended", withdrawn)
		return withdrawn
	}
}

// add opens a plan. It measures the plan before it parses it, so that one which is too large is refused at once.
func (b *Board) add(plan *Plan) error {
	if err := checkRoom(b.Open(), plan); err != nil {
		return err
	}
	for _, call := range plan.Calls {
		if err := checkReadable(json.NewDecoder(bytes.NewReader(call.Arguments)), maxDepth); err != nil {
			return advice.Invalid("the arguments of %.100q cannot be shown for approval: %v. Nothing was sent.", call.Tool, err)
		}
	}
	if err := plan.Job.Detach(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := checkRoom(b.open, plan); err != nil {
		return err
	}
	plan.Handle, plan.resume = plan.Job.Hold()
	b.open = append(b.open, plan)
	return nil
}

func checkRoom(open []*Plan, plan *Plan) error {
	own, ownBytes, allBytes := 0, plan.size, plan.size
	for _, other := range open {
		allBytes += other.size
		if other.Job.Caller.Name == plan.Job.Caller.Name {
			own, ownBytes = own+1, ownBytes+other.size
		}
	}
	switch {
	case own >= maxPlansPerCaller || ownBytes > maxPlanBytesPerCaller:
		return fault.New(fault.TooLarge, `a Workspace can have %d plans and %d MiB of arguments waiting for approval, so nothing was sent. "wait" without a handle lists them. Have those decided first, or send less.`, maxPlansPerCaller, maxPlanBytesPerCaller>>20)
	case len(open) >= maxPlans || allBytes > maxPlanBytes:
		return fault.New(fault.TooLarge, "too much waits for approval in all Workspaces together, so nothing was sent. Try again later.")
	}
	return nil
}

// checkReadable reads one JSON value, and fails if a person could mistake it. Programs disagree on which of two equal keys counts.
func checkReadable(decoder *json.Decoder, depth int) error {
	decoder.UseNumber()
	opening, err := decoder.Token()
	switch {
	case opening != json.Delim('{') && opening != json.Delim('['):
		return err
	case depth == 0:
		return errors.New("they are nested too deeply")
	}
	seen := map[json.Token]bool{}
	for decoder.More() {
		if opening == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil || seen[key] {
				return cmp.Or(err, errors.New("they have a key twice"))
			}
			seen[key] = true
		}
		if err := checkReadable(decoder, depth-1); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
