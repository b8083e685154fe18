package mcpclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
)

// These faults need a server whose every reply is scripted. The others are in testscripts.

const legacy, modern = "2025-11-25", "2026-07-28"

// An exchange is one HTTP request to the scripted server.
type exchange struct {
	http.ResponseWriter
	*http.Request
	id, method, tool string
	params, message  gjson.Result
}

func (e exchange) reply(status int, member string) {
	e.WriteHeader(status)
	_, _ = fmt.Fprintf(e.ResponseWriter, `{"jsonrpc":"2.0","id":%s,%s}`, e.id, member)
}

func (e exchange) stream(events string) {
	e.ResponseWriter.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(e.ResponseWriter, events)
}

// scriptedHandler behaves, and has the tools a and b, except where script reports that it has replied.
func scriptedHandler(revision string, script func(exchange) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message := gjson.ParseBytes(body)
		switch e := (exchange{w, r, message.Get("id").Raw, message.Get("method").Str, message.Get("params.name").Str, message.Get("params"), message}); {
		case script(e):
		case e.method == "server/discover" && revision == modern:
			e.reply(http.StatusOK, `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
		case e.method == "initialize":
			w.Header().Set("Mcp-Session-Id", "one")
			e.reply(http.StatusOK, `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`)
		case e.method == "tools/list":
			e.reply(http.StatusOK, `"result":{"tools":[{"name":"a"},{"name":"b"}]}`)
		case e.method == "tools/call":
			e.reply(http.StatusOK, `"result":{"ran":true}`)
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}
}

// listen serves a handler on loopback for the length of the test, and returns its URL.
func listen(t *testing.T, handler http.Handler) string {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return web.URL
}

// scripted returns a scriptedHandler as a server whose entry has its key in a file.
func scripted(t *testing.T, revision string, script func(exchange) bool) (server *Server, keyFile string) {
	return serverWith(t, `"url": "`+listen(t, scriptedHandler(revision, script))+`", "headers": {"Authorization": {"file": "key"}}`)
}

// serverWith returns the server whose entry has these members. They may refer to the file "key".
func serverWith(t *testing.T, members string) (server *Server, keyFile string) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "key"), "first key")
	write(t, filepath.Join(dir, "config.json"), `{"servers": {"web": {`+members+`}}}`)
	pool := NewPool(Options{ConfigPath: filepath.Join(dir, "config.json"), State: state.Dir(dir)})
	t.Cleanup(pool.Close)
	return pool.Current().Server("web"), filepath.Join(dir, "key")
}

func write(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func expectCall(t *testing.T, server *Server, tool, want string) {
	t.Helper()
	result, err := server.CallTool(t.Context(), RequestOptions{}, tool, []byte(`{"region":"north"}`))
	if got := fmt.Sprintf("%s %v", result.Raw, err); !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARotatedKeyFileIsReadAgain(t *testing.T) {
	var rotated atomic.Bool
	server, keyFile := scripted(t, legacy, func(e exchange) bool {
		refused := rotated.Load() && e.Request.Header.Get("Authorization") != "second key"
		if refused {
			e.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	})
	expectCall(t, server, "a", `"ran"`)
	rotated.Store(true)
	expectCall(t, server, "a", "auth_required")
	write(t, keyFile, "second key")
	expectCall(t, server, "a", `"ran"`)
}

func TestARefusalForOutdatedHeadersListsAgain(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
		var changed atomic.Bool
		server, _ := scripted(t, modern, func(e exchange) bool {
			switch {
			case e.method == "tools/list" && changed.Load():
				e.reply(http.StatusOK, `"result":{"tools":[{"name":"b"},{"name":"a","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}]}`)
			case e.method == "tools/call" && e.Request.Header.Get("Mcp-Param-Region") != "north":
				changed.Store(true)
				e.reply(status, `"error":{"code":-32020,"message":"mismatch"}`)
			default:
				return false
			}
			return true
		})
		expectCall(t, server, "a", `"ran"`)
		expectCall(t, server, "b", "downstream_error")
	}
}

func TestACallInFlightOutlastsItsSession(t *testing.T) {
	arrived, finish := make(chan struct{}), make(chan struct{})
	var sessions atomic.Int32
	server, _ := scripted(t, legacy, func(e exchange) bool {
		switch {
		case e.method == "initialize":
			sessions.Add(1)
		case e.tool == "a":
			close(arrived)
			<-finish
		case e.tool == "b" && sessions.Load() == 1:
			e.WriteHeader(http.StatusNotFound)
			return true
		}
		return false
	})
	var slow sync.WaitGroup
	slow.Go(func() { expectCall(t, server, "a", `"ran"`) })
	<-arrived
	expectCall(t, server, "b", `"ran"`)
	close(finish)
	slow.Wait()
}

func TestOnlyA400ThatMeansTheSessionEndsIt(t *testing.T) {
	for problem, want := range map[string]int32{
		`{"code":-32602,"message":"invalid session name"}`:                      1,
		`{"code":-32000,"message":"session_name is required"}`:                  1,
		`{"code":-32000,"message":"Bad Request: No valid session ID provided"}`: 2,
	} {
		var sessions atomic.Int32
		server, _ := scripted(t, legacy, func(e exchange) bool {
			if e.method == "initialize" {
				sessions.Add(1)
			} else if e.tool == "a" {
				e.reply(http.StatusBadRequest, `"error":`+problem)
			}
			return e.tool == "a"
		})
		expectCall(t, server, "a", "downstream_error")
		if expectCall(t, server, "b", `"ran"`); sessions.Load() != want {
			t.Errorf("%s: %d sessions", problem, sessions.Load())
		}
	}
}

func TestAStreamIsResumedFromItsLastWholeEvent(t *testing.T) {
	var callID atomic.Value
	var polls atomic.Int32
	server, _ := scripted(t, legacy, func(e exchange) bool {
		switch last := e.Request.Header.Get("Last-Event-ID"); {
		case e.method == "tools/call":
			callID.Store(e.id)
			e.stream("id: 1\ndata: \n\nretry: 1\n\nid: 2\n")
		case last == "1" && polls.Add(1) < 3:
			e.stream("")
		case last == "1":
			e.stream(fmt.Sprintf("id: 2\ndata: {\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":{\"ran\":true}}\n\n", callID.Load()))
		default:
			return false
		}
		return true
	})
	expectCall(t, server, "a", `"ran"`)
}

func TestInputRequiredCountsOnlyWhereTheRevisionHasIt(t *testing.T) {
	for revision, method := range map[string]string{legacy: "tools/call", modern: "tools/list"} {
		var sent atomic.Int32
		server, _ := scripted(t, revision, func(e exchange) bool {
			if e.method == method {
				sent.Add(1)
				e.reply(http.StatusOK, `"result":{"resultType":"input_required","requestState":"x","tools":[{"name":"a"}]}`)
			}
			return e.method == method
		})
		if expectCall(t, server, "a", "<nil>"); sent.Load() != 1 {
			t.Errorf("%s was sent %d times", method, sent.Load())
		}
	}
}

func TestAStalledListingDoesNotBlockAKnownTool(t *testing.T) {
	var lists atomic.Int32
	server, _ := scripted(t, legacy, func(e exchange) bool {
		switch {
		case e.method == "tools/list" && lists.Add(1) > 1:
			<-e.Context().Done()
		case e.tool == "a":
			e.stream(`data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}` + "\n\n" + `data: {"id":` + e.id + `,"result":{"ran":true}}` + "\n\n")
		default:
			return false
		}
		return true
	})
	expectCall(t, server, "a", `"ran"`)
	expectCall(t, server, "b", `"ran"`)
	if server.ready().currentListing().finished() {
		t.Error("the call waited for the listing's end")
	}
}

func TestMalformedEntriesCountTowardTheLimit(t *testing.T) {
	server, _ := scripted(t, legacy, func(e exchange) bool {
		if e.method == "tools/list" {
			e.reply(http.StatusOK, `"result":{"tools":[`+strings.Repeat("0,", 10_000)+`0]}`)
		}
		return e.method == "tools/list"
	})
	if _, err := server.List(t.Context(), RequestOptions{}); !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
}
