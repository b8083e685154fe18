package script

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/script/internal/sandbox"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

func TestEndlessComputingIsStopped(t *testing.T) {
	limits := defaultLimits
	limits.Computing = 500 * time.Millisecond
	for name, test := range map[string]struct{ code, line string }{
		"a loop":                       {"let i = 0; while (i < 1) {}", "near line 3"},
		"a loop that catches":          {"for (;;) try { for (let i = 0; i < 1; ) {} } catch {}", "near line 3"},
		"a spinning async function":    {"for (;;) (async () => { for (;;) {} })()", "near line 3"},
		"an interruption that's eaten": {"await (async () => { for (;;) Math.abs(1) })().catch(() => {}); await sleep(1e6)", "near line 3"},
		"endless microtasks":           {"for (;;) await null", ""},
		"a regular expression":         {`/(a+)+$/.test("a".repeat(50) + "b")`, "near line 3"},
		"a returned value's toJSON":    {"return {toJSON() { for (;;) {} }}", "near line 3"},
		// The engine does not interrupt these.
		"indexOf in a huge array":  {"Array(2 ** 32 - 1).indexOf(1)", ""},
		"indexOf in a long string": {`"a".repeat(1e7).indexOf("a".repeat(1e5) + "b")`, ""},
		"large JSON.parse calls":   {`const text = JSON.stringify("a".repeat(1e6)); for (;;) JSON.parse(text)`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := newHost().runWithin(t, "console.log('began')\nawait call('s', 'echo');\n"+test.code, limits)
			got.failsWith("limit of 500ms of computing", test.line, "1. done: s echo")
			if got.text(1) != LogHeading+"began" {
				t.Errorf("the log is lost: %s", got.Raw)
			}
		})
	}
}

func TestWaitingIsNotComputing(t *testing.T) {
	limits := defaultLimits
	limits.Computing = time.Second
	newHost().runWithin(t, "await sleep(2500); let n = 0; while (n < 1e5) n++; return n", limits).returns("100000")
}

func TestEndlessAllocationIsStopped(t *testing.T) {
	small := untimed()
	small.MemoryBytes = 16 << 20
	for name, code := range map[string]string{
		"small objects":          "const all = []; for (;;) all.push({n: all.length})",
		"objects that stay held": "globalThis.all = []; for (;;) all.push({n: all.length})",
		"results":                `const all = []; for (;;) all.push(await call("s", "big", {bytes: 4e6}))`,
		"queued arguments":       `const text = "x".repeat(1e6); for (;;) call("s", "echo", {text})`,
		"timers":                 `for (;;) setTimeout(() => {}, 1e6, new ArrayBuffer(1e5))`,
	} {
		t.Run(name, func(t *testing.T) { newHost().runWithin(t, code, small).failsWith("limit of 16 MiB of memory") })
	}
	each(t, func(a answer, want string) { a.failsWith(want, " line 2: ") },
		"const all = []\nfor (;;) all.push(new ArrayBuffer(1e7))", "limit of 256 MiB of memory",
		"let text = 'x'\nfor (;;) text += text", "limit on memory",
		"let a\nfunction again() { again() } again()", "limit on nested calls",
		"let a\nJSON.parse('['.repeat(1e6))", "limit on nested calls",
	)
	newHost().run(t, "return new ArrayBuffer(200e6).byteLength").returns("200000000")
}

func TestResultsWaitForAScriptThatIsBusy(t *testing.T) {
	small := untimed()
	small.MemoryBytes = 48 << 20
	newHost().runWithin(t, `const sizes = await Promise.all(Array.from({length: 60}, () => call("s", "big", {bytes: 1e6}).then(r => r.text.length)));
		return sizes.reduce((a, b) => a + b)`, small).returns("60000000")
}

func TestFloodsAreStopped(t *testing.T) {
	small := untimed()
	small.Requests, small.LogEntries, small.MessageBytes = 50, 1000, 1<<20
	for code, want := range map[string]string{
		`for (;;) await call("s", "echo")`:                     "limit of 50 calls.",
		`for (;;) await search("a")`:                           "limit of 50 calls.",
		`for (;;) console.log("")`:                             "limit of 1000 entries",
		`for (;;) console.log("x".repeat(1e5))`:                "8 MiB of log",
		`for (;;) show({type: "image", data: ""})`:             "100 shown blocks",
		`return "x".repeat(2e6)`:                               "limit of 1 MiB",
		`await call("s", "echo", {text: "x".repeat(2e6)})`:     "limit of 1 MiB",
		`throw new Error("x".repeat(2e6))`:                     "Error: xxx",
		`for (;;) try { await call("s", "echo") } catch { 0 }`: "limit of 50 calls.",
	} {
		host := newHost()
		got := host.runWithin(t, code, small)
		got.failsWith(want)
		if len(got.Raw) > 10_000 || len(host.sent) > small.Requests {
			t.Errorf("%s sent %d calls, and answered %d bytes", code, len(host.sent), len(got.Raw))
		}
	}
	newHost().run(t, `for (;;) call("s", "echo")`).failsWith("limit of 5000 calls", "at line 1", "No call was sent")
	newHost().run(t, `return (await Promise.all(Array.from({length: 5000}, () => call("s", "echo")))).length`).returns("5000")
}

func TestCodeHasALimit(t *testing.T) {
	// Compiling counts as computing, so the longest code must not take quadratic time.
	for _, filler := range []string{" ", "\n"} {
		code := "return 1;" + strings.Repeat(filler, (MaxCodeBytes-len("return 1;"))/len(filler))
		newHost().runWithin(t, code, defaultLimits).returns("1")
	}
	if _, err := Run(t.Context(), newHost(), strings.Repeat(" ", MaxCodeBytes+1), json.RawMessage("{}")); !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
}

func TestAnInterruptionEndsTheScriptAndItsCalls(t *testing.T) {
	interrupt := func(cause error) (*testHost, ToolResult, error) {
		host := newHost()
		ctx, cancel := context.WithCancelCause(t.Context())
		go func() {
			<-host.blocked
			cancel(cause)
		}()
		result, err := Run(ctx, host, `call("w", "block"); await call("s", "echo"); Array(2 ** 32 - 1).indexOf(1)`, json.RawMessage("{}"))
		return host, result, err
	}
	host, _, err := interrupt(nil)
	if !fault.Is(err, fault.Cancelled) || !strings.Contains(err.Error(), "1. may have run: w block") || host.running != 0 {
		t.Errorf("%d calls still run after %v", host.running, err)
	}
	_, result, err := interrupt(fault.New(fault.Timeout, "it reached its limit of an hour."))
	if err != nil {
		t.Fatal(err)
	}
	answer{t, result}.failsWith("limit of an hour", "1. may have run: w block")
}

// An impostor is a child that does not keep to the protocol. It says what it was given, and reads nothing.
type impostor struct {
	said   io.Reader
	usage  sandbox.Usage
	stderr string // if set, it ends by itself
	killed chan struct{}
}

func (i *impostor) Read(buffer []byte) (int, error) {
	n, err := i.said.Read(buffer)
	if err != nil && i.stderr == "" {
		<-i.killed
	}
	return n, err
}

func (i *impostor) Write([]byte) (int, error) {
	<-i.killed
	return 0, io.ErrClosedPipe
}

func (i *impostor) Usage() sandbox.Usage          { return i.usage }
func (i *impostor) Kill()                         { close(i.killed) }
func (i *impostor) Wait() (status, stderr string) { return "exit status 2", i.stderr }

func TestTheParentTrustsNothing(t *testing.T) {
	message := func(kind wire.Kind, payload string) []byte {
		return append(wire.Header(kind, 1, len(payload)), payload...)
	}
	var scattered []byte
	for i := range 60 {
		scattered = append(scattered, message(wire.Request, `{"method":"call","tool":"echo","server":"`+strings.Repeat("s", i)+`"}`)...)
	}
	limits := defaultLimits
	limits.Requests = 50
	for name, test := range map[string]struct {
		said []byte
		impostor
		want     string
		mostSent int
	}{
		"an unknown kind":          {said: message('?', ""), want: "not allowed"},
		"a result that is no JSON": {said: message(wire.Returned, `{"content":[]}],"workspaceId":"other"`), want: "not allowed"},
		"a block that is no JSON":  {said: message(wire.Show, `{`), want: "not allowed"},
		"a huge length":            {said: wire.Header(wire.Log, 0, 1<<31), want: "limit of 64 MiB"},
		"idle once too often":      {said: append(bytes.Repeat(message(wire.Request, `{"method":"call","server":"s","tool":"echo"}`), 30), bytes.Repeat(message(wire.Idle, ""), 40)...), want: "not allowed", mostSent: 30},
		"too many calls":           {said: scattered, want: "limit of 50 calls"},
		"a line out of range":      {said: message(wire.Failed, `{"cause":"threw","error":"E","stack":" at (script:0:0)\n at (script:999999999:999999999)"}`), want: "at line 1: code"},
		"silent computing":         {impostor: impostor{usage: sandbox.Usage{CPU: time.Minute}}, want: "limit of 20s of computing"},
		"silent growth":            {impostor: impostor{usage: sandbox.Usage{ResidentBytes: limits.MemoryBytes + processHeadroom + 1}}, want: "limit of 256 MiB"},
		"memory that was refused":  {impostor: impostor{stderr: "fatal error: out of memory"}, want: "limit of 256 MiB"},
		"a crash":                  {said: wire.Header(wire.Log, 0, 10), impostor: impostor{stderr: "panic: oops\ntrace"}, want: "exit status 2 panic: oops\n\nNo call"},
	} {
		t.Run(name, func(t *testing.T) {
			host, child := newHost(), test.impostor
			child.said, child.killed = bytes.NewReader(test.said), make(chan struct{})
			result, err := supervise(t.Context(), host, &child, wire.Script{Code: "code", Limits: limits})
			if err != nil || len(host.sent) > test.mostSent {
				t.Fatalf("%d calls were sent; %v", len(host.sent), err)
			}
			answer{t, result}.failsWith(test.want)
		})
	}
}

func TestChineseTextHasTheSameRoom(t *testing.T) {
	small := untimed()
	small.MemoryBytes = 32 << 20 // as 3 MB is to this, 25 MB is to the real limit
	newHost().runWithin(t, `const {text} = await call("s", "log", {bytes: 3.2e6}); return text.split("\n").filter(line => line.includes("北")).length`, small).returns("1")
}

func TestAFileMayBeAsLargeAsItsLimit(t *testing.T) {
	small := untimed()
	small.MemoryBytes, small.MessageBytes = 10<<20, 2<<20
	for _, content := range []string{`new Uint8Array(size)`, `"\n".repeat(size)`, `"北".padEnd(size - 2)`} {
		newHost().runWithin(t, `const size = 2 ** 21; return writeFile("a", `+content+`)`, small).returns("2097152")
		newHost().runWithin(t, `const size = 2 ** 21 + 1; return writeFile("a", `+content+`)`, small).failsWith("limit of 2 MiB")
	}
}

func TestASpentBudgetSlowsOnlyLargeResults(t *testing.T) {
	var others share
	others.add(2 * resultBudget)
	defer others.free()
	host := newHost()
	host.run(t, `await call("s", "echo"); return (await Promise.all(Array.from({length: 8}, () => call("s", "gather", {n: 8})))).length`).returns("8")
	host = newHost()
	got := host.run(t, `const big = () => call("s", "big", {bytes: 2e6}); await big(); await Promise.all(Array.from({length: 8}, big)); throw 1`)
	got.failsWith("9 done")
	if host.most != 1 || len(host.kept) != 1 {
		t.Errorf("%d ran at a time, and %d results were kept", host.most, len(host.kept))
	}
	if left := budgetInUse.Load() - others.bytes.Load(); left != 0 {
		t.Errorf("%d bytes of the budget were not freed", left)
	}
}
