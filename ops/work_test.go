package ops

import (
	"context"
	"testing"
	"time"

	"queqiao-mcp/ops/internal/approval"
	"queqiao-mcp/ops/internal/caller"
)

const (
	waitFor    = `"operation":"wait","handle":%s`
	silentToil = `"operation":"call","server":"work","tool":"toil","arguments":{"Seconds":%d,"Silent":true}`
)

var mainModel = caller.Caller{Kind: caller.Workspace, WorkspaceID: "main"}

// abortedAfter returns the context of a client that gives up, and says so.
func (w *world) abortedAfter(limit time.Duration) context.Context {
	ctx, abort := context.WithCancel(w.Context())
	time.AfterFunc(limit, abort)
	return ctx
}

func TestEveryOperationAnswersWithinTheClientsTime(t *testing.T) {
	inWorld(t, func(w *world) {
		running := w.do(44*time.Second, silentToil, 105)
		w.has(running, "status", "running")
		w.has(running, "hint", `"wait"`, "do not send")
		w.has(w.do(44*time.Second, waitFor, running.Get("handle").Raw), "status", "running")
		w.has(w.do(17*time.Second, waitFor, running.Get("handle").Raw), "result.content.0.text", "done")
		w.count("calls", &w.calls, 1)

		for _, work := range []string{`"call","tool":"any"`, `"read","uri":"a:b"`, `"prompts","prompt":"any"`} {
			w.has(w.do(44*time.Second, `"server":"mute","operation":`+work), "status", "running")
		}
		for _, other := range []string{"describe", "resources", "prompts"} {
			w.has(w.do(44*time.Second, `"server":"mute","operation":%q`, other), "error", "timeout: ")
		}
	})
}

func TestAnEntrysOwnTimeoutHoldsBesideTheClients(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configure("", `"timeoutMs": 30000,`)
		w.has(w.do(30*time.Second, silentToil, 35), "error", "timeout: ", "may have run")
	})
}

func TestTheClientsLimitsDoNotHoldForACommand(t *testing.T) {
	inWorld(t, func(w *world) {
		command := caller.Caller{Kind: caller.Owner, WorkspaceID: "main"}
		w.has(w.doAs(w.Context(), command, 70*time.Second, toil, 70, false), "result.content.0.text", "done")
	})
}

func TestTheClientKeyChangesTheTime(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configure(`"client": {"answerWithinMs": 119000},`, "")
		w.has(w.do(112*time.Second, silentToil, 112), "result.content.0.text", "done")
		w.has(w.do(118*time.Second, silentToil, 600), "status", "running")
	})
}

func TestACallerThatLeavesCancelsOnlyWhatItStarted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(w.doAs(w.abortedAfter(time.Second), mainModel, time.Second, silentToil, 70), "error", "cancelled: ", "may have run")
		w.count("cancellations", &w.cancelled, 1)
		handle := w.do(44*time.Second, silentToil, 70).Get("handle").Raw
		w.has(w.doAs(w.abortedAfter(time.Second), mainModel, time.Second, waitFor, handle), "error", "The work goes on")
		w.has(w.do(25*time.Second, waitFor, handle), "result.content.0.text", "done")
	})
}

func TestAReadThatTimesOutIsSafeToRepeat(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configure("", `"timeoutMs": 30000, "readOnlyTools": ["toil"],`)
		w.has(w.do(30*time.Second, silentToil, 35), "error", "timeout: ", "safe to repeat")
	})
}

func TestAHeldCallRunsDownNoTimeoutAndFailsAfterHalfAnHour(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configure("", `"confirm": true, "timeoutMs": 10000,`)
		approved, ignored := w.do(0, silentToil, 7).Get("handle"), w.do(0, silentToil, 7).Get("handle")
		w.has(w.do(44*time.Second, waitFor, approved.Raw), "handle", approved.Str)
		time.Sleep(29 * time.Minute)
		if err := w.service.plans.Approve(approved.Str, approval.ByOwner, false); err != nil {
			w.Fatal(err)
		}
		w.has(w.do(7*time.Second, waitFor, approved.Raw), "result.content.0.text", "done")
		w.has(w.do(9*time.Second, waitFor, ignored.Raw), "error", "not_approved: ", "30 minutes", "Nothing was sent")
		w.count("calls", &w.calls, 1)
	})
}
