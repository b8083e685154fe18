package ops

import (
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/activity"
)

// record adds a call to the owner's record of activity. whole is nil if the call failed or was refused.
func (r *activeRequest) record(call toolCall, began time.Time, whole *result, err error) {
	entry := activity.Entry{
		Time: began, WorkspaceID: r.caller.WorkspaceID, Server: call.server, Tool: call.tool,
		Ms: time.Since(began).Milliseconds(), Run: call.run,
	}
	switch {
	case err != nil:
		entry.Outcome = string(fault.From(err).Code)
	case whole.isError:
		entry.Outcome, entry.Bytes = activity.ToolError, len(whole.raw)
	default:
		entry.Outcome, entry.Bytes = activity.Done, len(whole.raw)
	}
	r.service.activity.Record(entry)
}

// recordFile adds a script's writeFile to the record. name is the one that the script gave.
func (r *activeRequest) recordFile(run, name string, size int, began time.Time, err error) {
	entry := activity.Entry{
		Time: began, WorkspaceID: r.caller.WorkspaceID, Tool: "writeFile", Outcome: activity.Done,
		Ms: time.Since(began).Milliseconds(), Bytes: size, Run: run,
	}
	if err != nil {
		entry.Outcome, entry.Bytes = string(fault.From(err).Code), 0
	}
	r.service.activity.Record(entry)
}
