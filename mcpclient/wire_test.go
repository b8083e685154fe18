package mcpclient

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/event"
)

// answering returns a server that answers every tool call with respond.
func answering(t *testing.T, revision string, respond func(exchange)) *Server {
	server, _ := scripted(t, revision, func(e exchange) bool {
		if e.tool != "" {
			respond(e)
		}
		return e.tool != ""
	})
	return server
}

func TestAnEventStreamMayUseAnyLineEnd(t *testing.T) {
	for _, end := range []string{"\r", "\r\n"} {
		expectCall(t, answering(t, legacy, func(e exchange) { // the stream stays open, so nothing follows the last CR
			silentStream(strings.ReplaceAll(": hello\nevent: message\ndata: {\"id\":"+e.id+",\ndata: \"result\":{\"ran\":true}}\n\n", "\n", end))(e)
		}), "a", `"ran"`)
	}
}

func TestAnEmptyCursorIsFollowedWhereTheRevisionHasIt(t *testing.T) {
	const second = `"result":{"tools":[{"name":"b"}]}`
	const first = `"result":{"nextCursor":"","tools":[{"name":"a","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}]}`
	for _, test := range []struct {
		revision, afterEmpty string
		tools                int
	}{
		{modern, second, 2},
		{modern, first, 1},
		{modern, `"error":{"code":-32602,"message":"Invalid cursor"}`, 1},
		{legacy, second, 1},
	} {
		server, _ := scripted(t, test.revision, func(e exchange) bool {
			switch {
			case e.method == "tools/list" && e.params.Get("cursor").Raw == `""` && e.params.Get("_meta").Exists():
				e.reply(http.StatusOK, test.afterEmpty)
			case e.method == "tools/list":
				e.reply(http.StatusOK, first)
			case e.tool != "" && test.revision == modern && e.Request.Header.Get("Mcp-Param-Region") != "north":
				t.Error("the first page's header annotation was forgotten")
				return false
			default:
				return false
			}
			return true
		})
		if listed, err := server.List(t.Context(), RequestOptions{}); err != nil || len(listed.Items) != test.tools {
			t.Errorf("%+v: %v, %v", test, listed, err)
		}
		expectCall(t, server, "a", `"ran"`)
	}
}

func TestAnUnknownResultTypeIsNoAnswer(t *testing.T) {
	for revision, want := range map[string]string{modern: `unknown resultType "deferred". The call may have run`, legacy: "<nil>"} {
		expectCall(t, answering(t, revision, func(e exchange) {
			e.reply(http.StatusOK, `"result":{"resultType":"deferred","content":[]}`)
		}), "a", want)
	}
}

func TestAListWithAnUnknownResultTypeIsNotTakenForEmpty(t *testing.T) {
	server, _ := scripted(t, modern, func(e exchange) bool {
		if e.method == "tools/list" {
			e.reply(http.StatusOK, `"result":{"resultType":"deferred"}`)
		}
		return e.method == "tools/list"
	})
	if _, err := server.List(t.Context(), RequestOptions{}); !strings.Contains(fmt.Sprint(err), `unknown resultType "deferred"`) {
		t.Error(err)
	}
}

func TestADroppedSubscriptionIsOpenedAgain(t *testing.T) {
	t.Parallel()
	acknowledge := func(e exchange) string {
		return `data: {"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":` + e.id + "}}}\n\n"
	}
	for name, drop := range map[string]func(exchange){
		"cut":           func(e exchange) { e.stream(acknowledge(e)) },
		"cut after ids": func(e exchange) { e.stream("id: 1\n" + acknowledge(e)) },
		"closed":        func(e exchange) { e.stream(acknowledge(e) + `data: {"id":` + e.id + `,"result":{}}` + "\n\n") },
		"gateway":       withText(502, "Bad Gateway"),
		"cancelled": func(e exchange) {
			silentStream(acknowledge(e) + `data: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + e.id + "}}\n\n")(e)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var listens atomic.Int32
			listed, relisted := make(chan struct{}), make(chan struct{}, 10)
			server, _ := scripted(t, modern, func(e exchange) bool {
				switch {
				case e.method == "server/discover":
					e.reply(http.StatusOK, `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`)
				case e.method == "subscriptions/listen" && listens.Add(1) == 1:
					<-listed
					drop(e)
				case e.method == "subscriptions/listen":
					silentStream(acknowledge(e))(e)
				case e.method == "tools/list" && listens.Load() > 1:
					relisted <- struct{}{}
					return false
				default:
					return false
				}
				return true
			})
			expectCall(t, server, "a", `"ran"`)
			close(listed)
			<-relisted // a change may have been missed meanwhile
		})
	}
}

func gzipped(text string) string {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return compressed.String()
}

func TestAnUnreadableBodyIsNamedAndNotQuoted(t *testing.T) {
	const brotli = "\x1b\x2f\x00\xf8\x8d\x94\x6e\xde\x44\x55\x86\x96\x6c\x20\x6f\x35"
	for want, respond := range map[string]func(exchange){
		"outcome_unknown: the server answered with HTTP 200 OK and a compressed body (Content-Encoding: br)": withText(200, brotli, "Content-Encoding", "br"),
		"Content-Encoding: br":      withText(403, brotli, "Content-Encoding", "br"),
		"gzip: invalid header":      withText(200, "this is not compressed", "Content-Encoding", "gzip"),
		"like application/x-gzip":   withText(200, gzipped("{}")),
		"like text/plain; charset=": withText(200, "\xff\xfe{\x00}\x00"),
		"Content-Encoding: zstd": func(e exchange) {
			e.ResponseWriter.Header().Set("Content-Encoding", "zstd")
			silentStream("\x28\xb5\x2f\xfd\x00\x58\x01")(e)
		},
	} {
		_, err := answering(t, legacy, respond).CallTool(t.Context(), RequestOptions{}, "a", []byte("{}"))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.ContainsFunc(got, func(r rune) bool { return r < ' ' || r == utf8.RuneError }) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestAReadableBodyIsReadWhateverTheHeadersSay(t *testing.T) {
	server, _ := serverWith(t, `"headers": {"accept-encoding": "gzip, br"}, "url": "`+listen(t, scriptedHandler(legacy, func(e exchange) bool {
		answer := `{"id":` + e.id + `,"result":{"ran":true}}`
		switch e.tool {
		case "a":
			withText(200, gzipped(answer), "Content-Encoding", "gzip")(e)
		case "b": // a proxy has decompressed it
			withText(200, "data: "+answer+"\n\n", "Content-Encoding", "br", "Content-Type", "text/event-stream")(e)
		}
		return e.tool != ""
	}))+`"`)
	expectCall(t, server, "a", `"ran"`)
	expectCall(t, server, "b", `"ran"`)
}

func TestAPanicWhileReadingEndsOnlyThatConnection(t *testing.T) {
	var calls atomic.Int32
	server := answering(t, legacy, func(e exchange) {
		if calls.Add(1) > 1 {
			e.reply(http.StatusOK, `"result":{"ran":true}`)
			return
		}
		silentStream(`data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1,"progressToken":` + e.params.Get("_meta.progressToken").Raw + "}}\n\n")(e)
	})
	options := RequestOptions{Supervisor: testSupervisor{report: func(event.Event) { panic("a bug") }}}
	if _, err := server.CallTool(t.Context(), options, "a", []byte("{}")); !strings.Contains(fmt.Sprint(err), "outcome_unknown: queqiao-mcp hit a bug") {
		t.Errorf("got %v", err)
	}
	expectCall(t, server, "a", `"ran"`)
	if calls.Load() != 2 {
		t.Errorf("the server got %d calls", calls.Load())
	}
}
