package script

import (
	"context"
	"slices"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/fault"
)

const (
	held = `const held = (text, server = "s") => call(server, "held", {text}).then(r => r.text);`
	// asked waits until the host has been asked about a plan.
	asked = `const asked = async () => { while ((await call("s", "plans")).data === 0) await sleep(50) };`
)

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return nil // an approval that comes too late
}

func TestWhatMakesOnePlan(t *testing.T) {
	for name, test := range map[string]struct{ code, plans string }{
		"started together":   {`await Promise.all([held("a"), held("b", "t"), call("s", "echo"), held("c")])`, "a b c"},
		"one after another":  {`await held("a"); await held("b")`, "a|b"},
		"each after a read":  {`await Promise.all(["a", "b"].map(async (t, i) => { for (let n = 0; n < 1 + 20 * i; n++) await call("s", "echo"); await held(t) }))`, "a b"},
		"a slow check":       {`await Promise.all([held("a", "slow"), held("b"), call("s", "echo").then(() => call("s", "release"))])`, "a b"},
		"pauses between":     {`const all = []; for (const t of "abc") { all.push(held(t)); await sleep(10) } await Promise.all(all)`, "a b c"},
		"a deadline":         {`await Promise.race([held("a"), sleep(1e6)]); return 1`, "a"},
		"a polling loop":     {`let done; held("a").then(() => done = true); while (!done) await sleep(0)`, "a"},
		"polling by calls":   {`let done; held("a").then(() => done = true); while (!done) { await call("s", "echo"); await sleep(20) }`, "a"},
		"no await, no value": {`["a", "b"].forEach(t => held(t))`, "a b"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := newHost()
			got := host.run(t, held+test.code)
			if plans := strings.Join(host.plans, "|"); got.IsError || plans != test.plans {
				t.Errorf("the plans were %q, and the answer %s", plans, got.Raw)
			}
		})
	}
}

func TestAPlanHoldsAllCallsAndKeepsTheirOrder(t *testing.T) {
	host := newHost()
	host.run(t, held+`return (await Promise.all(Array.from({length: 5000}, (_, i) => held(String(1e4 + i))))).length`).returns("5000")
	if len(host.plans) != 1 || len(strings.Fields(host.plans[0])) != 5000 || len(host.sent) != 5000 || !slices.IsSorted(host.sent) {
		t.Errorf("%d plans, and %d calls: %.20q", len(host.plans), len(host.sent), host.sent[:min(len(host.sent), 20)])
	}
}

func TestAClosedPlanTakesNoMoreCallsAndNoPlace(t *testing.T) {
	host := newHost()
	host.decide = func(context.Context) error {
		<-host.release
		return nil
	}
	host.run(t, held+asked+`const all = [..."abcdefghi"].map(t => held(t)); await asked();
		all.push(held("x"), held("y")); await sleep(1100);
		const plans = (await call("s", "plans")).data; await call("s", "release");
		return plans + (await Promise.all(all)).join("")`).returns("1abcdefghixy")
	if !slices.Equal(host.plans, []string{"a b c d e f g h i", "x y"}) {
		t.Errorf("the plans were %q", host.plans)
	}
}

func TestARefusedPlanSendsNothing(t *testing.T) {
	host := newHost()
	host.decide = func(context.Context) error { return fault.New("not_approved", "the owner said no.") }
	host.run(t, held+`return (await Promise.allSettled([held("a"), held("b")])).map(o => o.reason.code)`).returns(`["not_approved","not_approved"]`)
	host.run(t, held+`await Promise.all([held("a"), held("b")])`).failsWith("the owner said no", "2 not sent", `2. not sent: s held {"text":"b"} (not_approved)`)
	host.decide = func(context.Context) error { panic("a bug") }
	host.run(t, held+`await held("a")`).failsWith("1 not sent")
	if len(host.sent) > 0 {
		t.Errorf("sent %q", host.sent)
	}
}

func TestAScriptThatEndsWithdrawsItsPlan(t *testing.T) {
	host := newHost()
	host.decide = untilCancelled
	got := host.run(t, held+asked+`return Promise.race([held("a"), asked().then(() => "too slow")])`)
	got.returns("too slow")
	if !strings.Contains(got.text(1), "1 of its calls waited for approval") {
		t.Errorf("answered %s", got.Raw)
	}
	host.plans = nil
	host.run(t, held+asked+`held("a"); await asked(); throw new Error("no")`).failsWith("Error: no")
	host.plans = nil
	host.run(t, held+`held("a"); held("b"); return "moved 2"`).failsWith("Await each call", "2 not sent")
	host.run(t, held+`held("a", "slow"); await call("s", "fail")`).failsWith("tool_error")
	if len(host.plans) > 0 || slices.ContainsFunc(host.sent, func(call string) bool { return strings.HasPrefix(call, "held") }) {
		t.Errorf("the plans were %q, and it sent %q", host.plans, host.sent)
	}
}

func TestWritesGoOneAtATimeInTheirOrder(t *testing.T) {
	host := newHost()
	host.run(t, `await Promise.all(Array.from({length: 200}, (_, i) => call("s", i % 7 == 3 ? "held" : "write", {text: String(1e3 + i)}))); return 1`).returns("1")
	order := strings.NewReplacer("held ", "", "write ", "").Replace(strings.Join(host.sent, "\n"))
	if len(host.sent) != 200 || host.most != 1 || len(host.plans) != 1 || !slices.IsSorted(strings.Split(order, "\n")) {
		t.Errorf("%d plans, %d calls at a time, and sent %q", len(host.plans), host.most, host.sent)
	}
}

func TestWritesBehindARefusedOneAreNotSent(t *testing.T) {
	host := newHost()
	host.decide = func(context.Context) error { return fault.New(fault.NotApproved, "the owner said no.") }
	host.run(t, `const all = [["s", "write"], ["s", "held"], ["s", "echo"], ["t", "write"], ["s", "write"]].map(([server, tool]) => call(server, tool));
		const codes = (await Promise.allSettled(all)).map(outcome => outcome.reason?.code ?? "ran");
		await call("s", "write");
		return codes.join()`).returns("ran,not_approved,ran,ran,not_approved")
	if len(host.sent) != 4 {
		t.Errorf("sent %q", host.sent)
	}
}

func TestNoWriteLeavesAfterACallThatFailedItsCheck(t *testing.T) {
	host := newHost()
	host.run(t, `await Promise.all([call("s", "wrong"), call("s", "write")])`).failsWith("no such tool")
	if len(host.sent) > 0 {
		t.Errorf("sent %q", host.sent)
	}
}

func TestAPlanClosesWhileAReadWaitsForItsCall(t *testing.T) {
	t.Parallel()
	host := newHost()
	host.decide = func(context.Context) error {
		close(host.release)
		return nil
	}
	host.run(t, held+`return (await Promise.all([call("s", "unready"), held("click")]))[1]`).returns("click")
}
