package invoke

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/approval"
	"queqiao-mcp/ops/internal/files"
	"queqiao-mcp/ops/internal/history"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/policy"
	"queqiao-mcp/ops/internal/scope"
)

// titleOf says what a job is, unless its one call does.
func titleOf(job *jobs.Job) string {
	switch {
	case !job.IsScript:
		return ""
	case job.Tool != "":
		return job.Server + "." + job.Tool
	}
	return "script"
}

// journalWrite copies what a write may change and adds it to the journal. It returns nil if the history is off.
func (w *Work) journalWrite(ctx context.Context, now scope.Scope, call *Call, isDelete bool, named []files.File) *history.Write {
	w.hasWritten.Store(true)
	if !now.Config.History {
		return nil
	}
	return w.journal.Before(ctx, history.Call{
		Server: call.Server, Tool: call.Tool, Arguments: call.Arguments, IsDelete: isDelete, Files: named,
		Details: now.Config.ActivityDetails, Redactor: w.invoker.Pool.Redactor(),
	})
}

// Run runs the job's work, ends its journal, and adds to the outcome what it did to files.
func (w *Work) Run(ctx context.Context, do func(context.Context, *Work) (jobs.Result, error)) (result jobs.Result, err error) {
	defer func() {
		w.journal.Close(w.Job.StatusOf(result, err))
		if !w.HasWritten() {
			return
		}
		if told := w.changesAdvice(); err != nil {
			err = advice.Add(err, told)
		} else {
			result.Advice = advice.Join(result.Advice, told)
		}
	}()
	defer fault.Recover(&err)
	return do(ctx, w)
}

// changesAdvice says how many files the work has changed, and how to undo that.
func (w *Work) changesAdvice() (told string) {
	report := w.journal.Report()
	if report.Changed == 0 {
		return ""
	}
	switch {
	case report.NotCovered == 1:
		told = fmt.Sprintf("Undo cannot restore %s, because %s.", filepath.Base(report.Path), report.Why)
	case report.NotCovered > 1:
		told = fmt.Sprintf("Undo cannot reverse %d of the changes, such as that of %s, because %s.", report.NotCovered, filepath.Base(report.Path), report.Why)
	}
	changed := advice.Count(report.Changed, "file") + " changed"
	switch {
	case !report.CanUndo:
		return advice.Join(changed+".", told)
	case !w.start.Caller.IsModel():
		return advice.Join(told, changed+". To reverse that: "+hint.Command(w.start.Config.Path, "undo", w.Job.Handle()))
	}
	return advice.Join(fmt.Sprintf(`%s: "undo" takes the handle %s.`, changed, w.Job.Handle()), told)
}

// Undo reverses past work, with no more rights than its calls would have now.
func (w *Work) Undo(ctx context.Context, past *history.Past, force bool) (_ history.Undone, err error) {
	began := time.Now()
	defer func() {
		w.record(&Call{Tool: "undo", Arguments: []byte(`{"handle":` + jsonenc.Quote(past.Handle) + `}`)}, began, jobs.Result{}, err)
	}()
	options := history.UndoOptions{Force: force, Locks: &w.invoker.Locks, Redactor: w.invoker.Pool.Redactor()}
	if w.start.Caller.IsRestricted() {
		if err := w.allowUndo(ctx, past); err != nil {
			return history.Undone{}, err
		}
		options.Check = func(named []files.File) error { return w.invoker.Guard.Check(named, true, w.isOwnFile) }
	}
	return w.journal.Undo(ctx, past.Handle, options)
}

// allowUndo refuses an undo, or waits for its approval, by the config as it is after that wait. It starts no server.
func (w *Work) allowUndo(ctx context.Context, past *history.Past) error {
	given := map[string]*approval.Approval{} // by server
	for {
		now := w.start.Latest()
		plan, err := planUndo(now, past)
		if err != nil {
			return err
		}
		isHeld := false
		for _, call := range plan {
			isHeld = isHeld || w.approver.Allows(now.View, call, given[call.Server]) == ""
		}
		if !isHeld {
			return nil
		}
		approvals, err := w.approver.Hold(ctx, plan...)
		if err != nil {
			return err
		}
		for i, call := range plan {
			given[call.Server] = approvals[i]
		}
	}
}

// planUndo returns a call for each server whose own confirm holds a call that the undo would reverse.
func planUndo(now scope.Scope, past *history.Past) (plan []approval.Call, err error) {
	const mostFiles = 20
	changed := past.Files()
	arguments, _ := jsonenc.Marshal(struct { // it is only text
		Handle       string         `json:"handle"`
		Summary      string         `json:"summary"`
		ChangedFiles int            `json:"changedFiles"`
		Files        []history.File `json:"files"`
	}{past.Handle, past.Summary(), history.Count(changed), changed[:min(len(changed), mostFiles)]})

	isPlanned := map[string]bool{}
	for _, call := range past.Reversible() {
		if call.Server == "" { // writeFile
			continue
		}
		server, err := now.FindForTool(call.Server, call.Tool)
		if err != nil || now.Rules(server).ReadOnly {
			return nil, fault.New(fault.Forbidden, "this Workspace may no longer write with %s of %q, so nothing was undone. The owner can do it with: %s",
				call.Tool, call.Server, hint.Command(now.Config.Path, "undo", past.Handle))
		}
		rules, effect := now.Rules(server), policy.Effect{IsWrite: true}
		if call.IsDelete {
			effect.Delete = "it deletes"
		}
		if rules.Entry.Confirm.IsSet && !isPlanned[call.Server] && rules.HoldReason(server.Cached(), call.Tool, nil, effect) != "" {
			isPlanned[call.Server] = true
			plan = append(plan, approval.Call{
				Server: call.Server, Tool: "undo", Arguments: arguments, Launch: rules.Entry.LaunchKey(),
				Reason: fmt.Sprintf(`it reverses %s, which "confirm" holds`, call.Tool),
			})
		}
	}
	return plan, nil
}
