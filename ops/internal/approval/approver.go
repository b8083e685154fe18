package approval

import (
	"bytes"
	"context"
	"sync"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
)

// An Approval lets one call be sent. It belongs to that call alone, and so is used once.
type Approval struct {
	By   By
	call Call
}

// ChatMayApprove reports whether the entry of every call lets the chat approve. A config that cannot be read does not.
func ChatMayApprove(view mcpclient.View, calls ...Call) bool {
	for _, call := range calls {
		entry := view.Config.Server(call.Server)
		if view.ConfigError != nil || entry == nil || entry.Err != nil || !entry.ConfirmByChat {
			return false
		}
	}
	return true
}

// An Approver gets the approvals for the calls of one job. It is safe for concurrent use.
type Approver struct {
	board *Board
	job   *jobs.Job

	mu      sync.Mutex
	rest    map[target]By // who has approved the later calls of a tool
	refusal error         // of an earlier plan, after which nobody is asked again
}

// A target is a tool of a server, as that was launched.
type target struct{ server, launch, tool string }

func (c Call) target() target { return target{c.Server, c.Launch, c.Tool} }

// NewApprover returns the approver of a job.
func (b *Board) NewApprover(job *jobs.Job) *Approver { return &Approver{board: b, job: job} }

// Allows returns who vouches for a call under the present config, or "" if it has to be held. given may be nil.
func (a *Approver) Allows(view mcpclient.View, call Call, given *Approval) By {
	a.mu.Lock()
	by := a.rest[call.target()]
	a.mu.Unlock()
	if given != nil && given.call.target() == call.target() && bytes.Equal(given.call.Arguments, call.Arguments) {
		by = given.By
	}
	if by == ByChat && !ChatMayApprove(view, call) {
		return ""
	}
	return by
}

// Hold waits until the calls are approved as one plan, and returns the approval of each.
func (a *Approver) Hold(ctx context.Context, calls ...Call) ([]*Approval, error) {
	a.mu.Lock()
	refusal := a.refusal
	a.mu.Unlock()
	if refusal != nil {
		return nil, refusal
	}
	decided := a.board.hold(ctx, a.job, calls)

	a.mu.Lock()
	defer a.mu.Unlock()
	if fault.Is(decided.err, fault.NotApproved) {
		a.refusal, a.rest = decided.err, nil
	}
	if decided.err != nil {
		return nil, decided.err
	}
	approvals := make([]*Approval, len(calls))
	for i, call := range calls {
		approvals[i] = &Approval{decided.by, call}
		if decided.rest && a.refusal == nil {
			if a.rest == nil {
				a.rest = map[target]By{}
			}
			a.rest[call.target()] = decided.by
		}
	}
	return approvals, nil
}
