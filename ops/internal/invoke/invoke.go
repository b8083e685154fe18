// Package invoke is the one way to a tool, for direct calls and scripts alike. Work.Call has the steps, from top to
// bottom. check.go has what may stop a call, send.go the exchange with the server, record.go the owner's record,
// and history.go the journal and undo.
package invoke

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/activity"
	"queqiao-mcp/ops/internal/approval"
	"queqiao-mcp/ops/internal/files"
	"queqiao-mcp/ops/internal/history"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/scope"
)

// An Invoker has what the calls of all jobs share.
type Invoker struct {
	Pool     *mcpclient.Pool
	State    state.Dir
	Plans    *approval.Board
	Results  *results.Store
	Activity *activity.Recorder
	History  *history.Store
	Guard    *files.Guard
	Locks    files.Locks
}

// A Work makes the requests of one job. It is safe for concurrent use.
type Work struct {
	Job *jobs.Job

	invoker *Invoker
	// start is the scope in which the job began. It finds servers and sets the detail of the record, and never allows a send.
	start      scope.Scope
	background bool
	approver   *approval.Approver
	journal    *history.Journal
	runID      string // marks a script's calls in the record
	hasWritten atomic.Bool
}

// NewWork returns the way to tools for a job. In the background, a server's silence ends no request.
func (i *Invoker) NewWork(start scope.Scope, job *jobs.Job, background bool) *Work {
	w := &Work{invoker: i, start: start, Job: job, background: background, approver: i.Plans.NewApprover(job)}
	w.journal = i.History.Begin(job.Handle(), job.Caller, titleOf(job))
	if job.IsScript {
		w.runID = strings.ToLower(rand.Text()[:8])
	}
	return w
}

// HasWritten reports whether the work has sent a write, or made a file.
func (w *Work) HasWritten() bool { return w.hasWritten.Load() }

// A Call names a tool and its arguments, which are a JSON object.
type Call struct {
	Server, Tool string
	Arguments    json.RawMessage
	// BeforeSend, unless nil, has the last word on sending.
	BeforeSend func() error

	checked    checkedCall // what the last check said
	approval   *approval.Approval
	approvedBy approval.By
	declined   atomic.Bool
}

// WasDeclined reports whether a question of the call's got any reply other than "accept".
func (c *Call) WasDeclined() bool { return c.declined.Load() }

// Call calls a tool, and returns its whole result. An isError result is no error. An error's fault.Stage says how far
// the call got. Progress and questions go to the job.
func (w *Work) Call(ctx context.Context, call *Call) (result jobs.Result, err error) {
	began := time.Now()
	defer func() { w.record(call, began, result, err) }()
	defer fault.Recover(&err)
	for {
		checked, err := w.check(ctx, call, true)
		if err != nil {
			return jobs.Result{}, err
		}
		if checked.IsHeld {
			if err := w.Hold(ctx, call); err != nil {
				return jobs.Result{}, err
			}
			began = time.Now()
			continue // the config or the server may have changed during the wait
		}
		call.approvedBy = checked.approvedBy
		result, err := w.perform(ctx, call, checked)
		if !errors.Is(err, errNeedsApproval) || fault.From(err).Stage.MayHaveRun() {
			return result, err
		}
		call.checked = checkedCall{} // it came to need approval on its way out
	}
}

// perform has the steps of a call that may be sent.
func (w *Work) perform(ctx context.Context, call *Call, checked checkedCall) (result jobs.Result, err error) {
	if checked.IsWrite {
		var unlock func()
		if unlock, err = w.invoker.Locks.Acquire(ctx, checked.files, w.holder(call)); err != nil {
			return jobs.Result{}, err
		}
		defer unlock()
		write := w.journalWrite(ctx, checked.scope, call, checked.effect.Delete != "", checked.files)
		defer func() { write.After(result.IsError, err) }()
		defer fault.Recover(&err) // so that the journal does not take a panic for a success
	}
	result, err = w.send(ctx, call, checked)
	result.Raw = w.redact(result.Raw)
	return result, err
}

// holder names a call to other work that has waited for its files in vain.
func (w *Work) holder(call *Call) files.Holder {
	return files.Holder{Identity: w.start.Caller.Identity(), Name: call.Server + " " + call.Tool + " of the work " + w.Job.Handle()}
}

// redact takes the credentials out of a result as it arrives, so that all that is stored or learnt from it is clean too.
func (w *Work) redact(result []byte) []byte {
	if !w.start.Caller.IsRestricted() || result == nil {
		return result
	}
	return w.invoker.Pool.Redactor().Result(result)
}

// Preview checks a script's call before its turn, so that the script can order its writes and gather a plan. Call checks
// it again. A call that Preview fails is recorded, and must not be made.
func (w *Work) Preview(ctx context.Context, call *Call) (Outlook, error) {
	began := time.Now()
	checked, err := w.check(ctx, call, false)
	if err != nil {
		w.record(call, began, jobs.Result{}, err)
	}
	return checked.Outlook, err
}

// Hold waits until calls that a check has held are approved, as one plan. It leaves out those that an approval of the
// rest has covered since that check.
func (w *Work) Hold(ctx context.Context, calls ...*Call) error {
	now := w.start.Latest()
	calls = slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool { return w.approver.Allows(now.View, call.checked.planned, nil) != "" })
	if len(calls) == 0 {
		return nil
	}
	plan := make([]approval.Call, len(calls))
	for i, call := range calls {
		plan[i] = call.checked.planned
	}
	approvals, err := w.approver.Hold(ctx, plan...)
	for i, given := range approvals {
		calls[i].approval = given
	}
	return err
}
