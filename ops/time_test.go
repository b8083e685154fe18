package ops

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/render"
)

// The limits of minutes and hours are tested on synctest's clock, against the SDK's own HTTP server. That clock stands
// still while a socket is read, so the connections are pipes in memory.

type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

type world struct {
	*testing.T
	service                 *Service
	configPath              string
	lists, calls, cancelled atomic.Int32
	hung                    atomic.Bool // "work" is mute too
}

// inWorld offers the server "work", and "mute", which never answers.
func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t}
		listener, server := make(pipeListener), &http.Server{Handler: w.handler()}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
		http.DefaultTransport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			listener <- theirs
			return ours, nil
		}}

		w.configPath = filepath.Join(t.TempDir(), "config.json")
		w.configure("", "")
		w.service = New(Options{ConfigPath: w.configPath, State: state.Dir(t.TempDir())})
		defer w.service.Close()
		test(w)
	})
}

// configure writes the config with more members at its top and in the entry "work". Each ends in a comma.
func (w *world) configure(top, work string) {
	w.Helper()
	text := `{` + top + `"servers": {"work": {` + work + `"url": "http://localhost/work"}, "mute": {"url": "http://localhost/mute"}}}`
	if err := os.WriteFile(w.configPath, []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
}

type toilInput struct {
	Seconds int
	Silent  bool `json:",omitempty"`
}

func (w *world) handler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "work"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "toil"}, func(ctx context.Context, call *mcp.CallToolRequest, in toilInput) (*mcp.CallToolResult, any, error) {
		w.calls.Add(1)
		for done := 0; done < in.Seconds; done += 7 {
			if !in.Silent {
				_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: float64(done)})
			}
			select {
			case <-time.After(7 * time.Second):
			case <-ctx.Done():
				w.cancelled.Add(1)
				return nil, nil, ctx.Err()
			}
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil, nil
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				w.lists.Add(1)
			}
			return next(ctx, method, request)
		}
	})
	work := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/work" && !w.hung.Load() {
			work.ServeHTTP(response, request)
			return
		}
		_, _ = io.Copy(io.Discard, request.Body) // or the client's leaving goes unnoticed
		<-request.Context().Done()
	})
}

// do checks how long an operation takes, and returns its answer, or its error as {"error": …}.
func (w *world) do(takes time.Duration, members string, args ...any) gjson.Result {
	w.Helper()
	return w.doAs(w.Context(), mainModel, takes, members, args...)
}

func (w *world) doAs(ctx context.Context, who caller.Caller, takes time.Duration, members string, args ...any) gjson.Result {
	w.Helper()
	request, err := ParseRequest(fmt.Appendf(nil, `{"workspaceId":"main",`+members+"}", args...))
	if err != nil {
		w.Fatal(err)
	}
	began := time.Now()
	answer, err := w.service.Do(ctx, request, who)
	if err != nil {
		answer = render.Prepend("error", err.Error(), nil)
	}
	if took := time.Since(began); took != takes {
		w.Errorf("%s took %v, not %v: %s", request.Operation, took, takes, answer)
	}
	return gjson.ParseBytes(answer)
}

func (w *world) has(answer gjson.Result, path string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(answer.Get(path).String(), part) {
			w.Errorf("%s lacks %q in %s", path, part, answer.Raw)
		}
	}
}

func (w *world) stateAfter(pause time.Duration, server, want string) gjson.Result {
	w.Helper()
	time.Sleep(pause)
	synctest.Wait()
	status := w.do(0, `"operation":"servers"`).Get("servers.#(server=" + server + ")")
	w.has(status, "state", want)
	return status
}

func (w *world) count(what string, counter *atomic.Int32, want int32) {
	w.Helper()
	if synctest.Wait(); counter.Load() != want {
		w.Errorf("%d %s, not %d", counter.Load(), what, want)
	}
}

const toil = `"operation":"call","server":"work","tool":"toil","arguments":{"Seconds":%d},"background":%t`

func TestWaitReportsProgress(t *testing.T) {
	inWorld(t, func(w *world) {
		const wait = `"operation":"wait","handle":%s`
		handle := w.do(0, toil, 84, true).Get("handle").Raw
		running := w.do(44*time.Second, wait, handle)
		w.has(running, "status", "running")
		w.has(running, "progress.progress", "42")
		w.has(w.do(40*time.Second, wait, handle), "result.content.0.text", "done")
		time.Sleep(23 * time.Hour)
		w.has(w.do(0, wait, handle), "result.content.0.text", "done")
	})
}

func TestABackgroundCallEndsAfterAnHour(t *testing.T) {
	inWorld(t, func(w *world) {
		handle := w.do(0, toil, 7200, true).Get("handle").Raw
		time.Sleep(time.Hour - time.Second)
		w.has(w.do(time.Second, `"operation":"wait","handle":%s`, handle), "error", "timeout: ", "an hour", "may have run")
		w.count("cancellations", &w.cancelled, 1)
	})
}

func TestOnlyAServerThatWasCalledKeepsRunning(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(w.do(0, `"operation":"search","server":"work"`), "matches.0.name", "toil")
		w.stateAfter(59*time.Second, "work", "ready")
		w.stateAfter(time.Second, "work", "stopped")
		w.has(w.do(0, toil, 0, false), "result.content.0.text", "done")
		w.stateAfter(24*time.Hour, "work", "ready")
	})
}

func TestACatalogueAgesOutInAWeek(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, step := range []struct{ days, lists int32 }{{0, 1}, {6, 1}, {1, 2}} {
			time.Sleep(time.Duration(step.days) * 24 * time.Hour)
			w.has(w.do(0, `"operation":"search","server":"work","query":"toil"`), "matches.0.name", "toil")
			w.count("listings", &w.lists, step.lists)
		}
	})
}

func TestSearchWaitsForASilentServerOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, takes := range []time.Duration{10 * time.Second, 100 * time.Millisecond} {
			answer := w.do(takes, `"operation":"search","query":"toil"`)
			w.has(answer, "matches.0.name", "toil")
			w.has(answer, "unavailable.0.server", "mute")
		}
	})
}

func TestAnOlderCatalogueServesWhileItsServerHangs(t *testing.T) {
	inWorld(t, func(w *world) {
		const search = `"operation":"search","server":"work"`
		w.do(0, search)
		time.Sleep(8 * 24 * time.Hour)
		w.hung.Store(true)
		for _, takes := range []time.Duration{10 * time.Second, 100 * time.Millisecond} {
			answer := w.do(takes, search)
			w.has(answer, "matches.0.name", "toil")
			w.has(answer, "unavailable.0.error.code", "timeout")
		}
	})
}

func TestAStartOutlastsItsCallerForFiveMinutes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(w.do(44*time.Second, `"operation":"describe","server":"mute"`), "error", "timeout: ", "nothing was sent")
		w.stateAfter(4*time.Minute+15*time.Second, "mute", "starting")
		w.has(w.stateAfter(time.Second, "mute", "failed"), "error.message", "did not start within 5m")
	})
}
