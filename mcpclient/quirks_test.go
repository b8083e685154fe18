package mcpclient

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/event"
)

// These servers miss the specification in ways that are seen in public.

func TestArgumentsReachAServerThatReadsLatin1(t *testing.T) {
	const text = "台北車站 \\é 🚉"
	for _, w := range everyWay[2:] {
		server := w.serve(t, "", func(u turn) {
			var asLatin1 []rune
			for _, b := range []byte(u.Raw) {
				asLatin1 = append(asLatin1, rune(b))
			}
			u.answer(fmt.Sprintf(`"result":{"got":%q}`, gjson.Get(string(asLatin1), "params.arguments.站").Str))
		})
		result, err := server.CallTool(t.Context(), RequestOptions{}, "a", fmt.Appendf(nil, `{"站":%q}`, text))
		if got := gjson.GetBytes(result.Raw, "got").Str; got != text {
			t.Errorf("%v: the server got %q, %v", w, got, err)
		}
	}
}

func TestALargeTextNamesItsCharsetAndIsSentOnce(t *testing.T) {
	var calls atomic.Int32
	server := answering(t, legacy, func(e exchange) {
		calls.Add(1)
		if e.ContentLength > 100_000 {
			e.WriteHeader(http.StatusRequestEntityTooLarge)
		} else {
			e.reply(http.StatusOK, fmt.Sprintf(`"result":{"type":%q}`, e.Request.Header.Get("Content-Type")))
		}
	})
	for characters, want := range map[int]string{500: `"application/json"`, 30_000: "charset=utf-8", 40_000: "HTTP 413"} {
		result, err := server.CallTool(t.Context(), RequestOptions{}, "a", []byte(`{"text":"`+strings.Repeat("站", characters)+`"}`))
		if got := fmt.Sprintf("%s %v", result.Raw, err); !strings.Contains(got, want) || calls.Swap(0) != 1 {
			t.Errorf("%d characters gave %s", characters, got)
		}
	}
}

func TestAnSSEEndpointThatLacksItsGatewaysPrefix(t *testing.T) {
	for _, test := range []struct{ prefix, path, want string }{
		{"/gateway/notes", "/sse", `"ran"`},
		{"/gateway", "/notes/sse", `"ran"`},
		{"/閘道", "/sse/", `"ran"`},
		{"", "/deep/sse", `"ran"`},
	} {
		server, _ := serverWith(t, `"transport": "sse", "url": "`+listen(t, http.StripPrefix(test.prefix, sseHandler()))+test.prefix+test.path+`"`)
		expectCall(t, server, "a", test.want)
	}
	server, _ := serverWith(t, `"url": "`+listen(t, scriptedHandler(legacy, func(e exchange) bool {
		if e.Method == http.MethodGet {
			silentStream("event: endpoint\ndata: /messages/?session_id=1\n\n")(e)
		} else {
			e.WriteHeader(http.StatusNotFound)
		}
		return true
	}))+`/gateway/notes/sse"`)
	expectCall(t, server, "a", "named /messages/ as the address for messages, which answers with HTTP 404")
}

func TestAServerThatRejectsOurCapability(t *testing.T) {
	for name, refuse := range map[string]func(exchange){
		"JSON-RPC error": withError(200, `{"code":-32603,"message":"Unrecognized field \"form\""}`),
		"bare 400":       withText(400, "Invalid message format"),
		"bare 500":       withText(500, ""),
	} {
		for disliked, want := range map[string]string{"elicitation.form": `"ran"`, "elicitation": `"elicitation" in its config entry`} {
			t.Run(name+" for "+disliked, func(t *testing.T) {
				server, _ := serverWith(t, `"elicitation": true, "url": "`+listen(t, scriptedHandler(legacy, func(e exchange) bool {
					refused := e.params.Get("capabilities." + disliked).Exists()
					if refused {
						refuse(e)
					}
					return refused
				}))+`"`)
				expectCall(t, server, "a", want)
			})
		}
	}
}

func TestTheDraftOfTheFirstRevisionConnects(t *testing.T) {
	for _, transport := range []string{"stdio", "streamable-http", "sse"} {
		ran := func(u turn) { u.answer(`"result":{"ran":true}`) }
		expectCall(t, way{transport, "2024-10-07"}.serve(t, "", ran), "a", `"ran"`)
		expectCall(t, way{transport, "2023-01-01"}.serve(t, "", ran), "a", "2023-01-01")
	}
}

func TestATaskThatIsNamedOnlyInMetaIsFollowed(t *testing.T) {
	const meta = `"_meta":{"io.modelcontextprotocol/related-task":{"taskId":"t"}}`
	gone := strings.Replace(meta, `"t"`, `"gone"`, 1)
	for _, w := range everyWay[:2] {
		for answer, want := range map[string]string{
			`"content":[],` + meta: `"ran"`,
			`"_meta":{"modelcontextprotocol.io/task":{"taskId":"t"}}`:             `"ran"`,
			`"content":[{"type":"text","text":"queued"}],` + meta:                 `"ran"`,
			`"content":[{"type":"text","text":"queued"}],"task":{"taskId":"t"}`:   `"ran"`,
			`"content":[],"structuredContent":{"queued":true},` + meta:            `"ran"`,
			`"content":[{"type":"text","text":"at once"}],` + gone:                "at once",
			`"content":[{"type":"text","text":"refused"}],"isError":true,` + meta: "refused",
			`"content":[],` + gone: "outcome_unknown: the server started a task",
		} {
			var calls atomic.Int32
			server := w.serve(t, "", func(u turn) {
				switch {
				case u.method() == "tools/call" && calls.Add(1) == 1:
					u.answer(`"result":{` + answer + "}")
				case u.Get("params.taskId").Str != "t":
					u.answer(`"error":{"code":-32602,"message":"Task not found"}`)
				case u.method() == "tasks/get":
					u.answer(`"result":{"taskId":"t","status":"completed","result":{"ran":true}}`)
				default:
					u.answer(`"result":{"ran":true,` + meta + "}")
				}
			})
			expectCall(t, server, "a", want)
		}
	}
}

func TestAResultThatIsNotUTF8IsSaidToBeSo(t *testing.T) {
	const gbk, big5WithBackslash = "\xb1\xb1\xbe\xa9", "\xa6\xa8\xa5\x5c"
	for _, w := range everyWay {
		for _, line := range []string{
			`{"jsonrpc":"2.0","id":ID,"result":{"text":"` + gbk + `"}}`,
			`{"jsonrpc":"2.0","id":ID,"result":{"text":"` + big5WithBackslash + `"}}`,
			`{"result":{"text":"` + big5WithBackslash + `"},"jsonrpc":"2.0","id":ID}`,
			`{"jsonrpc":"2.0","id":ID,"error":{"code":-32603,"message":"` + gbk + `"}}`,
		} {
			server := w.serve(t, "", func(u turn) { u.send(strings.Replace(line, "ID", u.Get("id").Raw, 1)) })
			told := false
			_, err := server.CallTool(t.Context(), RequestOptions{InactivityTimeout: time.Minute, Supervisor: testSupervisor{report: func(news event.Event) { told = news.NotUTF8 }}}, "a", nil)
			if !told && !strings.Contains(fmt.Sprint(err), "not UTF-8") {
				t.Errorf("%v: %q gave %v", w, line, err)
			}
		}
	}
}
