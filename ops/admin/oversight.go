package admin

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/approval"
	"queqiao-mcp/ops/internal/authenticator"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/pins"
)

// This file has what the owner decides: plans, the authenticator that can stand in for the owner, and pins.

// A Plan is calls that wait for approval, as the owner is shown them.
type Plan struct {
	Handle string `json:"handle"`
	// Caller is "workspace ID", or "serve".
	Caller   string            `json:"caller"`
	IsScript bool              `json:"isScript"`
	HeldAt   time.Time         `json:"heldAt"`
	Calls    []ops.PlannedCall `json:"calls"`
}

// A Verdict is the owner's decision on a plan.
type Verdict struct {
	Handle   string `json:"handle"`
	Approved bool   `json:"approved"`
	Rest     bool   `json:"rest,omitempty"`
	// Reason is a clause that says why a plan is refused, if not "the owner denied it".
	Reason string `json:"reason,omitempty"`
}

// Plans returns what waits for approval, the oldest first.
func (a *Admin) Plans(context.Context) ([]Plan, error) {
	plans := []Plan{}
	for _, plan := range a.parts.Plans.Open() {
		plans = append(plans, Plan{plan.Handle, plan.Job.Caller.Name, plan.Job.IsScript, plan.HeldAt, plan.Calls})
	}
	return plans, nil
}

// Decide applies the owner's verdict.
func (a *Admin) Decide(_ context.Context, verdict Verdict) error {
	if verdict.Approved {
		return a.parts.Plans.Approve(verdict.Handle, approval.ByOwner, verdict.Rest)
	}
	return a.parts.Plans.Refuse(verdict.Handle, cmp.Or(verdict.Reason, "the owner denied it"))
}

// CountHeldWork returns how many pieces of work wait for approval, in any process.
func (a *Admin) CountHeldWork() (count int) {
	for _, job := range a.parts.Jobs.List(caller.Identity{}) {
		if job.Status == ops.StatusApprovalRequired {
			count++
		}
	}
	return count
}

// Authenticator returns the stored key of the owner's app, which need not be enrolled.
func (a *Admin) Authenticator() authenticator.Authenticator { return authenticator.In(a.state) }

// NewEnrolment makes a key for the owner's app, unless one is enrolled.
func (a *Admin) NewEnrolment() (*authenticator.Enrolment, error) {
	if err := a.Authenticator().Check(); !errors.Is(err, authenticator.ErrNotEnrolled) {
		return nil, fault.New(fault.InvalidRequest, "%v. To replace it, first run: %s", cmp.Or(err, authenticator.ErrEnrolled), a.command("authenticator", "--remove"))
	}
	machine, _ := os.Hostname()
	return authenticator.NewEnrolment(cmp.Or(machine, "this machine"))
}

// A PinChange is a tool, or what a server says of itself, that differs from the pin.
type PinChange = pins.Change

// A PinReview is what a server offers now, set against what its owner last approved.
type PinReview struct {
	Server  string
	Changes []pins.Change

	record *pins.Record
}

// ReviewPin asks a server for its tools. Those that includeTools or excludeTools hide are left out, so each needs an
// approval of its own if it is allowed later.
func (a *Admin) ReviewPin(ctx context.Context, name string, who caller.Caller) (*PinReview, error) {
	ctx, cancel := fault.Within(ctx, who.Timeout)
	defer cancel()
	now := a.scope(who)
	server, err := now.FindUsable(name)
	if err != nil {
		return nil, err
	}
	listed, err := server.List(ctx, now.Options(server))
	if err != nil {
		return nil, err
	}
	tools := slices.DeleteFunc(slices.Clone(listed.Items), func(tool catalog.Item) bool { return !server.Config().AllowsTool(tool.Key) })
	record := pins.NewRecord(listed.Info, tools)
	return &PinReview{Changes: a.parts.Pins.Load(name).Diff(record), Server: name, record: record}, nil
}

// SavePin records exactly what was reviewed, whatever the server offers by now.
func (a *Admin) SavePin(review *PinReview) error {
	return a.parts.Pins.Save(review.Server, review.record)
}

// RemovePin forgets what was approved of a server.
func (a *Admin) RemovePin(name string) error { return a.parts.Pins.Remove(name) }
