package testscripts

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"queqiao-mcp/testscripts/bridgeclient"
)

func controlBridge(ts *testscript.TestScript, neg bool, args []string) {
	s := scriptOf(ts)
	usage(ts, !neg && len(args) > 0 && (args[0] == "start") == (s.bridge == nil),
		"bridge start [VARIABLE=VALUE…] if none runs, else bridge stop|kill|INT|TERM|HUP")
	switch args[0] {
	case "start":
		startBridge(ts, args[1:])
	case "stop":
		s.bridge.CloseInput()
		ts.Check(s.awaitBridge())
	case "kill":
		ts.Check(s.bridge.Process().Kill())
		_ = s.awaitBridge()
	default:
		signal, known := map[string]os.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP}[args[0]]
		usage(ts, known, "bridge INT|TERM|HUP")
		ts.Check(s.bridge.Process().Signal(signal))
		ts.Check(s.awaitBridge())
	}
}

func startBridge(ts *testscript.TestScript, env []string) {
	cmd := command(ts, "queqiao-mcp", "bridge")
	cmd.Env = append(cmd.Env, env...)
	bridge, err := bridgeclient.Start(cmd)
	ts.Check(err)
	scriptOf(ts).bridge = bridge
}

// send starts the operation that args describe.
func send(ts *testscript.TestScript, args []string) *bridgeclient.Request {
	input, native := map[string]any{"workspaceId": "main", "operation": args[0]}, true
	for _, arg := range args[1:] {
		key, value, found := strings.Cut(arg, "=")
		usage(ts, found, "KEY=VALUE, not "+arg)
		if file, ok := strings.CutPrefix(value, "@"); ok {
			value = ts.ReadFile(file)
		}
		switch {
		case key == "native":
			native = value == "true"
		case key != "handle" && json.Valid([]byte(value)): // a handle may happen to look like a number
			input[key] = json.RawMessage(value)
		default:
			input[key] = value
		}
	}
	if scriptOf(ts).bridge == nil {
		startBridge(ts, nil)
	}
	return scriptOf(ts).bridge.Send(input, native)
}

func finished(ts *testscript.TestScript, r *bridgeclient.Request) *bridgeclient.Request {
	select {
	case <-r.Done:
	case <-time.After(patience):
		ts.Fatalf("no answer after %v", patience)
	}
	if r.Err == nil && (!json.Valid(r.Answer) || !gjson.GetBytes(r.Answer, "workspaceId").Exists()) {
		ts.Fatalf("an answer is JSON with a workspaceId, unlike %.2000s", r.Answer)
	}
	return r
}

func show(ts *testscript.TestScript, r *bridgeclient.Request) {
	if r.Err != nil {
		_, _ = fmt.Fprintln(ts.Stderr(), r.Err)
	} else {
		_, _ = fmt.Fprintf(ts.Stdout(), "%s\n", r.Answer)
	}
}

func expect(ts *testscript.TestScript, failure bool, r *bridgeclient.Request) {
	show(ts, finished(ts, r))
	if failure && r.Err == nil {
		ts.Fatalf("unexpected success")
	}
	if !failure && r.Err != nil {
		ts.Fatalf("unexpected error")
	}
}

func mcp(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, len(args) > 0, "[!] mcp OPERATION [KEY=VALUE…] [&JOB]")
	if job, ok := strings.CutPrefix(args[len(args)-1], "&"); ok {
		usage(ts, !neg, "! await JOB")
		scriptOf(ts).jobs[job] = send(ts, args[:len(args)-1])
		return
	}
	expect(ts, neg, send(ts, args))
}

func job(ts *testscript.TestScript, args []string) *bridgeclient.Request {
	usage(ts, len(args) == 1 && scriptOf(ts).jobs[args[0]] != nil, "await|abort JOB, after mcp … &JOB")
	return scriptOf(ts).jobs[args[0]]
}

func await(ts *testscript.TestScript, neg bool, args []string) { expect(ts, neg, job(ts, args)) }

func abort(ts *testscript.TestScript, _ bool, args []string) {
	scriptOf(ts).bridge.Cancel(job(ts, args))
}

func until(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) > 2, "until PATH VALUE OPERATION [KEY=VALUE…]")
	var last *bridgeclient.Request
	reached := poll(func() bool {
		last = finished(ts, send(ts, args[2:]))
		return gjson.GetBytes(last.Answer, args[0]).String() == args[1]
	})
	if show(ts, last); !reached {
		ts.Fatalf("%s never became %s", args[0], args[1])
	}
}

func repeat(ts *testscript.TestScript, neg bool, args []string) {
	at := slices.Index(args, "mcp")
	usage(ts, !neg && at > 0 && at < len(args)-1, "repeat N [!] mcp OPERATION [KEY=VALUE…]")
	for range number(ts, args[0]) {
		expect(ts, args[1] == "!", send(ts, args[at+1:]))
	}
}

func pages(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) > 0, "pages HANDLE [KEY=VALUE…]")
	for offset := int64(0); ; {
		r := finished(ts, send(ts, slices.Concat([]string{"read", "handle=" + args[0], fmt.Sprint("offset=", offset)}, args[1:])))
		ts.Check(r.Err)
		page := gjson.ParseBytes(r.Answer)
		text, next := page.Get("text").Str, page.Get("nextOffset")
		_, _ = fmt.Fprint(ts.Stdout(), text)
		if offset += int64(len(text)); !next.Exists() && offset == page.Get("totalBytes").Int() {
			return
		}
		if text == "" || next.Int() != offset {
			ts.Fatalf("a page ends at %d, but nextOffset is %s and totalBytes is %s", offset, next, page.Get("totalBytes"))
		}
	}
}
