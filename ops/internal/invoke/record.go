package invoke

import (
	"cmp"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/activity"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/scope"
)

// RecordRefusal adds to the owner's record a call that failed before it had a job.
func (i *Invoker) RecordRefusal(start scope.Scope, call *Call, err error) {
	(&Work{invoker: i, start: start}).RecordRefusal(call, err)
}

// RecordRefusal adds to the owner's record a call that a script gave up before it was made.
func (w *Work) RecordRefusal(call *Call, err error) { w.record(call, time.Now(), jobs.Result{}, err) }

// record adds a call. result is zero if it failed.
func (w *Work) record(call *Call, began time.Time, result jobs.Result, err error) {
	entry, kind := w.newEntry(began, result, err), activity.Calls
	entry.Server, entry.Tool, entry.ApprovedBy = call.Server, call.Tool, string(call.approvedBy)
	if err != nil && !fault.From(err).Stage.MayHaveRun() {
		redact := w.redactor() // the names may be anything that a model wrote
		kind, entry.Server, entry.Tool = activity.Refused, redact(call.Server), redact(call.Tool)
	}
	if w.start.Config.ActivityDetails {
		redact := w.redactor()
		entry.Arguments, entry.Error = redact.Arguments(call.Arguments), redact.Error(errorText(result, err))
	}
	w.invoker.Activity.Record(w.start.Caller.Identity().Name, kind, entry)
}

// RecordScript adds the start of a script, if the owner asks for details, and returns what adds its end. The code is
// recorded first, so that it is there even if this process is killed.
func (w *Work) RecordScript(code string, input []byte) (recordEnd func(jobs.Result, error)) {
	if !w.start.Config.ActivityDetails {
		return func(jobs.Result, error) {}
	}
	began, who, redact := time.Now(), w.start.Caller.Identity().Name, w.redactor()
	start := w.newEntry(began, jobs.Result{}, nil)
	start.Tool, start.Outcome, start.Code, start.Arguments = "run", activity.Started, redact(code), redact.Arguments(input)
	w.invoker.Activity.Record(who, activity.Scripts, start)
	return func(result jobs.Result, err error) {
		end := w.newEntry(began, result, err)
		end.Tool, end.Error = "run", w.redactor().Error(errorText(result, err))
		end.Ms = time.Now().UnixMilli() - began.UnixMilli() // rounded so that it ends after its last call
		if end.Outcome == activity.ToolError {
			end.Outcome = activity.Failed
		}
		w.invoker.Activity.Record(who, activity.Scripts, end)
	}
}

func (w *Work) redactor() activity.Redactor { return w.invoker.Pool.Redactor().Text }

func (w *Work) newEntry(began time.Time, result jobs.Result, err error) activity.Entry {
	who := w.start.Caller
	entry := activity.Entry{Time: began, WorkspaceID: who.WorkspaceID, Ms: time.Since(began).Milliseconds(), Run: w.runID}
	if who.Kind == caller.Serve {
		entry.Via = "serve"
	}
	switch {
	case err != nil:
		entry.Outcome = string(fault.From(err).Code)
	case result.IsError:
		entry.Outcome, entry.Bytes = activity.ToolError, len(result.Raw)
	default:
		entry.Outcome, entry.Bytes = activity.Done, len(result.Raw)
	}
	return entry
}

// errorText returns what a failure or an isError result says, and "" for a success.
func errorText(result jobs.Result, err error) string {
	if err != nil {
		return fault.From(err).Message
	}
	if !result.IsError {
		return ""
	}
	value := results.CallValue(result.Raw)
	return cmp.Or(value.Text, value.Data)
}
