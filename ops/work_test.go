package ops

import (
	"context"
	"sync"
	"testing"
	"time"
)

const (
	waitFor    = `"operation":"wait","handle":%s`
	silentToil = `"operation":"call","server":"work","tool":"toil","arguments":{"Seconds":%d,"Silent":true}`
)

var mainModel = Caller{Principal: Principal{WorkspaceID: "main"}}

// abortedAfter returns the context of a client that gives up, and says so.
func (w *world) abortedAfter(limit time.Duration) context.Context {
	ctx, abort := context.WithCancel(w.Context())
	time.AfterFunc(limit, abort)
	return ctx
}

func TestEveryOperationAnswersWithinTheClientsTime(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configure(`"client": "chatgpt",`, "")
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
		w.configure(`"client": "chatgpt",`, `"timeoutMs": 30000,`)
		w.has(w.do(30*time.Second, silentToil, 35), "error", "timeout: ", "may have run")
	})
}

func TestTheClientsLimitsDoNotHoldForACommand(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configure(`"client": "chatgpt",`, "")
		command := Caller{Principal: Principal{WorkspaceID: "main"}, Limits: Limits{Patient: true}}
		w.has(w.doAs(w.Context(), command, 70*time.Second, toil, 70, false), "result.content.0.text", "done")
	})
}

func TestARetryGetsTheFirstRequestsResult(t *testing.T) {
	inWorld(t, func(w *world) {
		var first sync.WaitGroup
		first.Go(func() { w.do(70*time.Second, toil, 70, false) })
		time.Sleep(time.Minute)
		retry := w.do(10*time.Second, `"arguments":"{ \"Seconds\": 70 }","tool":"toil","server":"work","operation":"call"`)
		w.has(retry, "result.content.0.text", "done")
		w.has(retry, "hint", "earlier", "runs it anew", "config set client chatgpt")
		first.Wait()
		w.count("calls", &w.calls, 1)

		w.do(70*time.Second, toil, 70, false)
		w.count("calls", &w.calls, 2)
	})
}

func TestARetryGetsAHandleInTimeAndOutlastsTheFirstRequest(t *testing.T) {
	for _, abortAfter := range []time.Duration{65 * time.Second, time.Hour} {
		inWorld(t, func(w *world) {
			var first sync.WaitGroup
			defer first.Wait()
			first.Go(func() { w.doAs(w.abortedAfter(abortAfter), mainModel, min(abortAfter, handleAfter), toil, 175, false) })
			time.Sleep(time.Minute)
			handle := w.do(45*time.Second, toil, 175, false).Get("handle").Raw
			w.has(w.do(45*time.Second, waitFor, handle), "status", "running")
			w.has(w.do(25*time.Second, waitFor, handle), "result.content.0.text", "done")
			w.count("calls", &w.calls, 1)
		})
	}
}

func TestARetryAfterAnAbortGetsTheReportOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.doAs(w.abortedAfter(time.Minute), mainModel, time.Minute, toil, 70, false)
		w.count("cancellations", &w.cancelled, 1)
		time.Sleep(2 * time.Minute)
		w.has(w.do(0, toil, 70, false), "error", "cancelled: ", "may have run", "runs it anew")
		w.count("calls", &w.calls, 1)
		w.has(w.do(70*time.Second, toil, 70, false), "result.content.0.text", "done")
	})
}

func TestWhatIsNoRetry(t *testing.T) {
	other, viaServe := Caller{Principal: Principal{WorkspaceID: "other"}}, Caller{Principal: Principal{WorkspaceID: "main", ViaServe: true}}
	command := Caller{Principal: mainModel.Principal, Limits: Limits{Patient: true}}
	for name, c := range map[string]struct {
		abortAfter, pause time.Duration
		caller            Caller
		more              string
	}{
		"a quick one":       {49 * time.Second, 5 * time.Second, mainModel, ""},
		"a late one":        {time.Minute, 121 * time.Second, mainModel, ""},
		"another field":     {time.Minute, 0, mainModel, `,"maxBytes":9000`},
		"another Workspace": {time.Minute, 0, other, ""},
		"serve":             {time.Minute, 0, viaServe, ""},
		"a command":         {time.Minute, 0, command, ""},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.doAs(w.abortedAfter(c.abortAfter), mainModel, c.abortAfter, toil, 70, false)
				time.Sleep(c.pause)
				w.has(w.doAs(w.Context(), c.caller, 70*time.Second, toil+c.more, 70, false), "result.content.0.text", "done")
				w.count("calls", &w.calls, 2)
			})
		})
	}
}

func TestAHeldCallRunsDownNoTimeoutAndFailsAfterTenMinutes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configure(`"client": "chatgpt",`, `"confirm": true, "timeoutMs": 10000,`)
		approved, ignored := w.do(0, silentToil, 7).Get("handle"), w.do(0, silentToil, 7).Get("handle")
		w.has(w.do(44*time.Second, waitFor, approved.Raw), "handle", approved.Str)
		time.Sleep(9 * time.Minute)
		if err := w.service.Decide(w.Context(), Verdict{Handle: approved.Str, Approved: true}); err != nil {
			w.Fatal(err)
		}
		w.has(w.do(7*time.Second, waitFor, approved.Raw), "result.content.0.text", "done")
		w.has(w.do(9*time.Second, waitFor, ignored.Raw), "error", "not_approved: ", "10 minutes", "Nothing was sent")
		w.count("calls", &w.calls, 1)
	})
}
