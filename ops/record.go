package ops

import (
	"cmp"
	"sync"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/activity"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/results"
)

// This file adds to the owner's record of activity.

// record adds a call, in the detail that the config asked for at its start. whole is zero if it failed or was refused.
func (r *activeRequest) record(start scope, call toolCall, began time.Time, whole jobs.Result, err error) {
	entry, kind := r.newEntry(began, call.run), activity.Calls
	entry.Server, entry.Tool, entry.ApprovedBy = call.server, call.tool, call.approval.approver()
	switch failure := fault.From(err); {
	case failure != nil:
		entry.Outcome = string(failure.Code)
		if !failure.Stage.MayHaveRun() {
			kind = activity.Refused
		}
	case whole.IsError:
		entry.Outcome, entry.Bytes = activity.ToolError, len(whole.Raw)
	default:
		entry.Outcome, entry.Bytes = activity.Done, len(whole.Raw)
	}
	if redact := start.detailsRedactor(); redact != nil {
		entry.Arguments, entry.Error = redact.Arguments(call.arguments), redact.Error(errorText(whole, err))
	}
	r.service.activity.Record(r.caller.identity(), kind, entry)
}

// recordScript adds the start of a script, if the owner asks for details, and returns what adds its end. The code is
// recorded first, so that it is there even if this process is killed.
func (r *activeRequest) recordScript(run, code string, input []byte) (recordEnd func(jobs.Result, error)) {
	redact, began := r.arrival.detailsRedactor(), time.Now()
	if redact == nil {
		return func(jobs.Result, error) {}
	}
	start := r.newEntry(began, run)
	start.Tool, start.Outcome, start.Code, start.Arguments = "run", activity.Started, redact(code), redact.Arguments(input)
	r.service.activity.Record(r.caller.identity(), activity.Scripts, start)
	return func(whole jobs.Result, err error) {
		end := r.newEntry(began, run)
		end.Tool, end.Error = "run", redact.Error(errorText(whole, err))
		end.Ms = time.Now().UnixMilli() - began.UnixMilli() // rounded so that it ends after its last call
		switch {
		case err != nil:
			end.Outcome = string(fault.From(err).Code)
		case whole.IsError:
			end.Outcome, end.Bytes = activity.Failed, len(whole.Raw)
		default:
			end.Outcome, end.Bytes = activity.Done, len(whole.Raw)
		}
		r.service.activity.Record(r.caller.identity(), activity.Scripts, end)
	}
}

func (r *activeRequest) newEntry(began time.Time, run string) activity.Entry {
	entry := activity.Entry{Time: began, WorkspaceID: r.caller.WorkspaceID, Ms: time.Since(began).Milliseconds(), Run: run}
	if r.caller.ViaServe {
		entry.Via = "serve"
	}
	return entry
}

// errorText returns what a failure or an isError result says, and "" for a success.
func errorText(whole jobs.Result, err error) string {
	if err != nil {
		return fault.From(err).Message
	}
	if !whole.IsError {
		return ""
	}
	value := results.CallValue(whole.Raw)
	return cmp.Or(value.Text, value.Data)
}

// knownSecrets remembers for which config every server has read its secrets. The zero value is ready to use.
type knownSecrets struct {
	mu     sync.Mutex
	config *config.Config
}

// detailsRedactor returns nil unless the config asks for details. It knows the secrets of all servers, even of those
// that have not started, since a script can pass one server's to another.
func (s scope) detailsRedactor() activity.Redactor {
	if !s.view.Config.ActivityDetails {
		return nil
	}
	view := s.service.pool.Current()
	s.service.secrets.learn(view)
	return func(text string) string {
		for _, server := range view.Servers {
			text = server.Redact(text)
		}
		return text
	}
}

func (k *knownSecrets) learn(view mcpclient.View) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.config == view.Config {
		return
	}
	k.config = view.Config
	for _, server := range view.Servers {
		if server.Usable() == nil {
			_, _ = server.Resolve() // one that fails has been given no secret
		}
	}
}
