package mcpclient

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
)

// With the argument "relay", the test binary is a stdio server that passes its pipes on to a test's socket.
func TestMain(m *testing.M) {
	Init()
	if len(os.Args) == 3 && os.Args[1] == "relay" {
		if socket, err := net.Dial("tcp", os.Args[2]); err == nil {
			go func() {
				_, _ = io.Copy(socket, os.Stdin)
				_ = socket.Close()
			}()
			_, _ = io.Copy(os.Stdout, socket)
		}
		return
	}
	os.Exit(m.Run())
}

// A turn is one request to a server that is scripted alike on every transport.
type turn struct {
	gjson.Result
	send func(line string)
	die  func()
	http *exchange // nil on stdio
}

func (u turn) method() string { return u.Get("method").Str }

func (u turn) answer(member string) {
	u.send(`{"jsonrpc":"2.0","id":` + u.Get("id").Raw + "," + member + "}")
}

// A way is a transport and a revision.
type way struct{ transport, revision string }

var everyWay = []way{{"stdio", legacy}, {"stdio", modern}, {"streamable-http", legacy}, {"streamable-http", modern}, {"sse", legacy}}

// serve returns a server that has the tool a, and whose other requests go to script. members are added to its entry.
func (w way) serve(t *testing.T, members string, script func(turn)) *Server {
	handle := func(u turn) {
		switch method := u.method(); {
		case method == "" && u.Get("id").Exists():
			script(u)
		case !u.Get("id").Exists():
		case method == "server/discover" && w.revision == modern:
			u.answer(`"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
		case method == "initialize" && w.revision != modern:
			u.answer(`"result":{"protocolVersion":"` + w.revision + `","capabilities":{"tools":{}}}`)
		case method == "server/discover" || method == "initialize":
			u.answer(`"error":{"code":-32601,"message":"Method not found"}`)
		case method == "tools/list":
			u.answer(`"result":{"tools":[{"name":"a"}]}`)
		case method == "ping" || method == "tasks/cancel":
			u.answer(`"result":{}`)
		default:
			script(u)
		}
	}
	entry := ""
	if w.transport == "stdio" {
		entry = fmt.Sprintf(`"command": %s, "args": ["relay", %q]`, jsonenc.Quote(os.Args[0]), listenForRelays(t, handle))
	} else {
		entry = fmt.Sprintf(`"transport": %q, "url": %q`, w.transport, listen(t, w.httpHandler(handle)))
	}
	server, _ := serverWith(t, entry+members)
	return server
}

func listenForRelays(t *testing.T, handle func(turn)) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go func() {
				defer func() { _ = socket.Close() }()
				for lines := bufio.NewScanner(socket); lines.Scan(); {
					go handle(turn{Result: gjson.Parse(lines.Text()), send: func(line string) { _, _ = io.WriteString(socket, line+"\n") }, die: func() { _ = socket.Close() }})
				}
			}()
		}
	}()
	return listener.Addr().String()
}

// httpHandler also has an issuer of tokens, which is out of order.
func (w way) httpHandler(handle func(turn)) http.HandlerFunc {
	events := make(chan string, 100) // of the SSE stream, which "" ends
	return scriptedHandler(w.revision, func(e exchange) bool {
		u, home := turn{Result: e.message, http: &e}, "http://"+e.Host
		switch {
		case strings.HasSuffix(e.URL.Path, "/oauth-protected-resource"):
			withText(200, fmt.Sprintf(`{"resource":%q,"authorization_servers":[%[1]q]}`, home), "Content-Type", "application/json")(e)
		case strings.HasSuffix(e.URL.Path, "/oauth-authorization-server"):
			withText(200, fmt.Sprintf(`{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",`+
				`"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`, home), "Content-Type", "application/json")(e)
		case e.URL.Path == "/token":
			e.WriteHeader(http.StatusServiceUnavailable)
		case e.Method == http.MethodGet && w.transport == "sse":
			for event := "event: endpoint\ndata: /messages"; event != ""; {
				e.stream(event + "\n\n")
				_ = http.NewResponseController(e.ResponseWriter).Flush()
				select {
				case event = <-events:
				case <-e.Context().Done():
					event = ""
				}
			}
		case e.Method != http.MethodPost:
			return false
		case w.transport == "sse":
			u.send, u.die = func(line string) { events <- "data: " + line }, func() { events <- "" }
			handle(u)
		default:
			if w.revision != modern {
				e.ResponseWriter.Header().Set("Mcp-Session-Id", "one")
			}
			u.send, u.die = func(line string) { e.stream("data: " + line + "\n\n") }, func() { panic(http.ErrAbortHandler) }
			handle(u)
		}
		return true
	})
}

// A mishap is what befalls a request that a server has received.
type mishap struct {
	name     string
	inject   func(turn, *victim)
	httpOnly bool
	// isRefusal says that the answer shows that this request never started. That does not hold for the call of a later one.
	isRefusal bool
}

// A victim is a call that meets a mishap.
type victim struct {
	server *Server
	cancel context.CancelFunc
	ended  chan struct{}
}

func answerWith(member string) func(turn, *victim) {
	return func(u turn, _ *victim) { u.answer(member) }
}

func rpcMishap(code int, isRefusal bool) mishap {
	return mishap{name: fmt.Sprint("error ", code), inject: answerWith(fmt.Sprintf(`"error":{"code":%d,"message":"Trouble"}`, code)), isRefusal: isRefusal}
}

func httpMishap(status int, isRefusal bool, text string, header ...string) mishap {
	inject := func(u turn, _ *victim) { withText(status, text, header...)(*u.http) }
	return mishap{name: fmt.Sprint("HTTP ", status, " ", text), inject: inject, httpOnly: true, isRefusal: isRefusal}
}

// meanwhile does something on our side while the server works.
func meanwhile(act func(*victim)) func(turn, *victim) {
	return func(u turn, v *victim) {
		go act(v)
		if u.http != nil {
			select {
			case <-v.ended:
			case <-u.http.Context().Done():
			}
		}
	}
}

var mishaps = []mishap{
	{name: "death", inject: func(u turn, _ *victim) { u.die() }},
	{name: "silence", inject: meanwhile(func(*victim) {})},
	{name: "cancellation", inject: meanwhile(func(v *victim) { v.cancel() })},
	{name: "refresh", inject: meanwhile(func(v *victim) { v.server.refresh(context.Background(), RequestOptions{}, false) })},
	{name: "shutdown", inject: meanwhile(func(v *victim) { v.server.retire(errShutdown) })},
	{name: "broken JSON", inject: answerWith(`"result":{"a":}`)},
	{name: "no object", inject: answerWith(`"result":7`)},
	{name: "error without id", inject: func(u turn, _ *victim) {
		u.send(`{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"Trouble"}}`)
	}},
	rpcMishap(-32001, false), rpcMishap(408, false), rpcMishap(-32000, false), rpcMishap(-32603, false),
	rpcMishap(-32602, true), rpcMishap(-32601, true),
	httpMishap(200, false, "<h1>Sign in to the Wi-Fi</h1>"),
	httpMishap(200, false, "too large", "Content-Length", "99999999"),
	httpMishap(303, false, "", "Location", "/done"),
	httpMishap(400, false, `{"error":{"code":-32603,"message":"Disk on fire"}}`),
	httpMishap(408, false, ""), httpMishap(409, false, ""), httpMishap(500, false, ""), httpMishap(502, false, ""), httpMishap(504, false, ""),
	httpMishap(400, true, ""), httpMishap(403, true, ""), httpMishap(404, true, ""), httpMishap(429, true, ""),
	httpMishap(401, true, "and no token to be had", "WWW-Authenticate", "Bearer"),
}

var impliesNoRun = regexp.MustCompile(`(?i)nothing (else )?was sent|not sent|try(ing)? again`)

func expectMayHaveRun(t *testing.T, err error) {
	t.Helper()
	coded, codes := fault.From(err), []fault.Code{fault.OutcomeUnknown, fault.Timeout, fault.Cancelled, fault.TooLarge, fault.Downstream}
	if err == nil || !coded.Stage.MayHaveRun() || !slices.Contains(codes, coded.Code) || !strings.Contains(coded.Message, "may have run") || impliesNoRun.MatchString(coded.Message) {
		t.Errorf("got %#v", coded)
	}
}

// goOn answers a call so that more must follow: "a later round" or "a task".
func (w way) goOn(u turn, phase string) {
	u.answer(map[string]string{
		legacy + "a later round": `"error":{"code":-32042,"message":"Visit","data":{"elicitations":[{"mode":"url","url":"https://example.com"}]}}`,
		modern + "a later round": `"result":{"resultType":"input_required","requestState":"halfway"}`,
		legacy + "a task":        `"result":{"task":{"taskId":"t","status":"working","pollInterval":1}}`,
		modern + "a task":        `"result":{"resultType":"task","taskId":"t","status":"working","pollIntervalMs":1}`,
	}[w.revision+phase])
}

func TestOnceACallHasLeftNoFailureSaysThatItDidNotRun(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	slots := make(chan struct{}, 16) // most of them only wait
	for _, w := range everyWay {
		for phase, wantCalls := range map[string]int32{"the first round": 1, "a later round": 2, "a task": 1} {
			for _, m := range mishaps {
				ignoresBody := w.transport == "sse" && strings.HasPrefix(m.name, "HTTP 200")
				if m.httpOnly && (w.transport == "stdio" || ignoresBody) {
					continue
				}
				slots <- struct{}{}
				running.Go(func() {
					defer func() { <-slots }()
					t.Run(fmt.Sprint(w, " in ", phase, ": ", m.name), func(t *testing.T) { testMishap(t, w, phase, m, wantCalls) })
				})
			}
		}
	}
	running.Wait()
}

func testMishap(t *testing.T, w way, phase string, m mishap, wantCalls int32) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	v, members := &victim{cancel: cancel, ended: make(chan struct{})}, `, "elicitation": true`
	if strings.Contains(m.name, "no token") {
		members += `, "oauth": {"grant": "client_credentials", "clientId": "us", "clientSecret": {"file": "key"}}`
	}
	var calls, injected atomic.Int32
	ready := make(chan struct{})
	v.server = w.serve(t, members, func(u turn) {
		<-ready
		if u.method() == "tools/call" && calls.Add(1) == 1 && phase != "the first round" {
			w.goOn(u, phase)
			return
		}
		injected.Add(1)
		m.inject(u, v)
	})
	close(ready)
	options := RequestOptions{Supervisor: testSupervisor{}}
	if m.name == "silence" {
		options.InactivityTimeout = 3 * time.Second
	}
	_, err := v.server.CallTool(ctx, options, "a", []byte("{}"))
	close(v.ended)

	if m.isRefusal && phase == "the first round" {
		if coded := fault.From(err); err == nil || coded.Stage != fault.Refused || strings.Contains(coded.Message, "may have run") {
			t.Errorf("a refusal gave %#v", coded)
		}
		return
	}
	expectMayHaveRun(t, err)
	if calls.Load() != wantCalls || injected.Load() == 0 {
		t.Errorf("the server got %d calls and %d mishaps: %v", calls.Load(), injected.Load(), err)
	}
	if strings.Contains(m.name, "no token") && !strings.Contains(fmt.Sprint(err), "the token endpoint answered 503") {
		t.Errorf("the cause is missing: %v", err)
	}
}

func TestACheckThatStopsALaterRoundDoesNotSayThatNothingWasSent(t *testing.T) {
	for _, w := range everyWay {
		for _, code := range []fault.Code{fault.ToolChanged, fault.ToolNotFound} {
			var calls, checks atomic.Int32
			server := w.serve(t, `, "elicitation": true`, func(u turn) {
				calls.Add(1)
				w.goOn(u, "a later round")
			})
			allowed := map[string]int32{legacy: 2, modern: 1}[w.revision] // the first round, and the reply at the URL
			_, err := server.CallTool(t.Context(), RequestOptions{Supervisor: testSupervisor{check: func(*catalog.Catalog) error {
				if checks.Add(1) <= allowed {
					return nil
				}
				return cmp.Or(map[fault.Code]*fault.Error{fault.ToolNotFound: ErrNoSuchTool}[code], fault.New(code, "it has changed, so nothing was sent.").WithAdvice("Try again."))
			}}}, "a", nil)
			expectMayHaveRun(t, err)
			if calls.Load() != 1 || !strings.Contains(fmt.Sprint(err), string(code)) {
				t.Errorf("%v: after %d calls, got %v", w, calls.Load(), err)
			}
		}
	}
}
