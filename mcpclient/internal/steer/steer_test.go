package steer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// These tests run the plain SDK, and pass for as long as it needs steering. That the steering works is tested in mcpclient.

// A server answers each method with a member of a JSON-RPC response, or with what a function returns. It has no network.
type server struct {
	answers map[string]any
	mu      sync.Mutex
	got     []gjson.Result
}

type respond = func(*http.Request) (*http.Response, error)

func response(status int, contentType, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(strings.NewReader(body))}
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	method, message := request.Method, gjson.Result{}
	if method == http.MethodPost {
		body, _ := io.ReadAll(request.Body)
		message = gjson.ParseBytes(body)
		method = message.Get("method").Str
		s.mu.Lock()
		s.got = append(s.got, message)
		s.mu.Unlock()
	}
	switch answer := s.answers[method].(type) {
	case respond:
		return answer(request)
	case string:
		return response(200, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, message.Get("id").Raw, answer)), nil
	}
	if request.Method == http.MethodPost {
		return Accepted(), nil
	}
	return response(405, "text/plain", ""), nil
}

// received returns the messages with a method, once the SDK has had an hour to send them. Responses have the method "".
func (s *server) received(method string) (messages []gjson.Result) {
	time.Sleep(time.Hour)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range s.got {
		if message.Get("method").Str == method {
			messages = append(messages, message)
		}
	}
	return messages
}

func legacy(answers map[string]any) *server {
	answers["server/discover"] = `"error":{"code":-32601,"message":"unknown"}`
	if answers["initialize"] == nil {
		answers["initialize"] = `"result":{"protocolVersion":"2025-11-25","capabilities":{}}`
	}
	answers["ping"] = `"result":{}`
	return &server{answers: answers}
}

func modern(answers map[string]any) *server {
	answers["server/discover"] = `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`
	return &server{answers: answers}
}

func (s *server) tryConnect(t *testing.T, options *mcp.ClientOptions) (*mcp.ClientSession, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	transport := &mcp.StreamableClientTransport{Endpoint: "http://server.invalid", HTTPClient: &http.Client{Transport: s}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "plain"}, options).Connect(ctx, transport, nil)
	if err == nil {
		t.Cleanup(func() { _ = session.Close() })
	}
	return session, err
}

func (s *server) connect(t *testing.T, options *mcp.ClientOptions) *mcp.ClientSession {
	session, err := s.tryConnect(t, options)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func callTool(t *testing.T, session *mcp.ClientSession) error {
	_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "a", Arguments: Object{"region": "north"}})
	return err
}

func endsSession(t *testing.T, answers map[string]any) bool {
	s := legacy(answers)
	session, err := s.tryConnect(t, nil)
	if err != nil {
		return true
	}
	_ = callTool(t, session)
	s.received("")
	return session.Ping(t.Context(), nil) != nil
}

func answering(status int, contentType, body string) respond {
	return func(*http.Request) (*http.Response, error) { return response(status, contentType, body), nil }
}

// repliesTo returns what the SDK, with a handler that accepts, replies to a question with these params.
func repliesTo(t *testing.T, params string) gjson.Result {
	question := `data: {"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":` + params + "}\n\n"
	s := legacy(map[string]any{"tools/call": answering(200, "text/event-stream", question)})
	_ = callTool(t, s.connect(t, &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}))
	return s.received("")[0]
}

const toolWithHeader = `"result":{"nextCursor":"","tools":[{"name":"a","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}]}`

func TestEachPieceIsStillNeeded(t *testing.T) {
	onChange := &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {}}
	for piece, isNeeded := range map[string]func(*testing.T) bool{
		"Hooks.Handshake: it starts with server/discover": func(t *testing.T) bool {
			s := legacy(map[string]any{})
			s.connect(t, nil)
			return s.got[0].Get("method").Str == "server/discover"
		},
		"Hooks.Listen: it subscribes once": func(t *testing.T) bool {
			s := modern(map[string]any{"subscriptions/listen": `"result":{}`})
			s.connect(t, onChange)
			return len(s.received("subscriptions/listen")) == 1
		},
		"Hooks.Answer: it refuses a form with a nested field": func(t *testing.T) bool {
			return repliesTo(t, `{"message":"?","requestedSchema":{"type":"object","properties":{"a":{"type":"object","properties":{"b":{"type":"string"}}}}}}`).Get("error").Exists()
		},
		"NewClient: without a handler it does not subscribe": func(t *testing.T) bool {
			s := modern(map[string]any{})
			s.connect(t, nil)
			return len(s.received("subscriptions/listen")) == 0
		},
		"NewClient: it sends later rounds by itself": func(t *testing.T) bool {
			s := modern(map[string]any{"tools/call": `"result":{"resultType":"input_required","requestState":"x","inputRequests":{"r":{"method":"roots/list","params":{}}}}`})
			_ = callTool(t, s.connect(t, nil))
			return len(s.received("tools/call")) > 1
		},
		"SendAboutTask: it has no requests about tasks": func(t *testing.T) bool {
			s := legacy(map[string]any{"tasks/get": `"result":{}`})
			_, err := mcp.CallCustomMethod[*mcp.ParamsBase, *mcp.ResultBase](t.Context(), s.connect(t, nil), "tasks/get", &mcp.ParamsBase{})
			return err != nil && len(s.received("tasks/get")) == 0
		},
		"WithParams: its params have no task": func(*testing.T) bool {
			var params mcp.CallToolParams
			err := json.Unmarshal([]byte(`{"name":"a","task":{}}`), &params)
			encoded, _ := json.Marshal(&params)
			return err == nil && !gjson.GetBytes(encoded, "task").Exists()
		},
		"Cursor: it leaves out an empty one": func(t *testing.T) bool {
			s := modern(map[string]any{"tools/list": toolWithHeader})
			_, err := s.connect(t, nil).ListTools(t.Context(), &mcp.ListToolsParams{Cursor: ""})
			return err == nil && !s.received("tools/list")[0].Get("params.cursor").Exists()
		},
		"Result: it fails on unknown content": func(t *testing.T) bool {
			return callTool(t, legacy(map[string]any{"tools/call": `"result":{"content":[{"type":"hologram"}]}`}).connect(t, nil)) != nil
		},
		"Result: it refuses the revision 2024-10-07": func(t *testing.T) bool {
			_, err := legacy(map[string]any{"initialize": `"result":{"protocolVersion":"2024-10-07","capabilities":{}}`}).tryConnect(t, nil)
			return strings.Contains(fmt.Sprint(err), "2024-10-07")
		},
		"Error: it sends a call again by itself": func(t *testing.T) bool {
			s := modern(map[string]any{"tools/list": toolWithHeader, "tools/call": `"error":{"code":-32020,"message":"mismatch"}`})
			_ = callTool(t, s.connect(t, nil))
			return len(s.received("tools/call")) == 2
		},
		"Request: it decodes a server's params": func(t *testing.T) bool {
			return repliesTo(t, `{"message":7}`).Get("error").Exists()
		},
		"Rejected: an HTTP error ends its session": func(t *testing.T) bool {
			return endsSession(t, map[string]any{"tools/call": answering(400, "text/plain", "Bad things")})
		},
		"Rejected: a failed POST ends its SSE session, unless the error has that code": func(t *testing.T) bool {
			cause := errors.New("refused")
			return endsSSESession(t, cause) && !endsSSESession(t, Rejected(cause))
		},
		"Accepted: a refused notification ends its session": func(t *testing.T) bool {
			return endsSession(t, map[string]any{"notifications/initialized": answering(400, "text/plain", "")})
		},
		"Stream: a broken event ends its session": func(t *testing.T) bool {
			return endsSession(t, map[string]any{"tools/call": answering(200, "text/event-stream", "data: hello\n\n")})
		},
		"ConnectHTTP: a stream that keeps closing ends its session": func(t *testing.T) bool {
			return endsSession(t, map[string]any{"tools/call": `"result":{}`, "GET": answering(200, "text/event-stream", "")})
		},
		"OptionalStream: it waits for the headers": func(t *testing.T) bool {
			const slow = 30 * time.Second
			began := time.Now()
			legacy(map[string]any{"GET": func(*http.Request) (*http.Response, error) {
				time.Sleep(slow)
				return response(405, "text/plain", ""), nil
			}}).connect(t, nil)
			return time.Since(began) >= slow
		},
		"no piece: a server that behaves keeps its session": func(t *testing.T) bool {
			return !endsSession(t, map[string]any{"tools/call": `"result":{}`})
		},
	} {
		t.Run(piece, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if !isNeeded(t) {
					t.Error("the SDK no longer does that")
				}
			})
		})
	}
}

// endsSSESession reports whether a request is no longer sent after the first has failed with err.
func endsSSESession(t *testing.T, err error) bool {
	events, stream := io.Pipe()
	go func() { _, _ = io.WriteString(stream, "event: endpoint\ndata: /messages\n\n") }()
	s := &server{answers: map[string]any{
		"GET": func(*http.Request) (*http.Response, error) { return Stream(events), nil },
		"initialize": func(*http.Request) (*http.Response, error) {
			_, _ = io.WriteString(stream, `data: {"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25","capabilities":{}}}`+"\n\n")
			return Accepted(), nil
		},
		"ping": func(*http.Request) (*http.Response, error) { return nil, err },
	}}
	transport := &mcp.SSEClientTransport{Endpoint: "http://server.invalid", HTTPClient: &http.Client{Transport: s}}
	session, connectErr := mcp.NewClient(&mcp.Implementation{Name: "plain"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	if connectErr != nil {
		t.Fatal(connectErr)
	}
	defer func() { _ = session.Close() }()
	_, _ = session.Ping(t.Context(), nil), session.Ping(t.Context(), nil)
	return len(s.received("ping")) == 1
}
