// Package steer holds all that exists only to steer the MCP SDK.
//
// Every request goes through the SDK, which numbers, encodes and cancels it. But the SDK never sees what a server sent
// back: package wire keeps that, and the SDK gets a stand-in that is made here. Each piece gives its reason, and has a
// test that shows the plain SDK doing without it. When such a test fails after an upgrade, that piece can go.
// The package keeps no state, and has no locks.
package steer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

// An Object is a JSON object to be sent.
type Object = map[string]any

// Hooks take over the parts of the protocol that the SDK would run by itself.
type Hooks struct {
	// Handshake gets server/discover, initialize and notifications/initialized. The SDK always starts with
	// server/discover, on which older servers may exit, and asks for one older revision only.
	Handshake mcp.Middleware
	// Listen gets subscriptions/listen, which the SDK sends once, however soon it ends.
	Listen mcp.Middleware
	// Answer gets a server's request. It returns nil and nil for one that the SDK is to answer or refuse. id is set for
	// a question only. The SDK would decode a form and check a reply by rules that are stricter than servers are.
	Answer func(method string, id jsonrpc.ID) (any, error)
}

// NewClient returns a client that leaves questions, roots, tasks and further rounds to its caller.
func NewClient(implementation *mcp.Implementation, capabilities *mcp.ClientCapabilities, hooks Hooks) (*mcp.Client, error) {
	client := mcp.NewClient(implementation, &mcp.ClientOptions{
		Capabilities:   capabilities,
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
		// Only a handler makes the SDK subscribe. The notification itself never reaches it.
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {},
	})
	client.AddSendingMiddleware(hooks.sending)
	client.AddReceivingMiddleware(hooks.receiving)
	for _, method := range []string{"tasks/get", "tasks/result", "tasks/update", "tasks/cancel"} {
		if err := mcp.AddSendingCustomMethod[*mcp.ParamsBase, *mcp.ResultBase](client, method); err != nil {
			return nil, err
		}
	}
	return client, nil
}

func (h Hooks) sending(next mcp.MethodHandler) mcp.MethodHandler {
	handshake, listen := h.Handshake(next), h.Listen(next)
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch method {
		case "server/discover", "initialize", "notifications/initialized":
			return handshake(ctx, method, request)
		case "subscriptions/listen":
			return listen(ctx, method, request)
		}
		if extra, _ := ctx.Value(paramsKey{}).(Object); len(extra) > 0 {
			session, _ := request.GetSession().(*mcp.ClientSession)
			request = &mcp.ClientRequest[mcp.Params]{Session: session, Params: extendedParams{request.GetParams(), extra}}
		}
		return next(ctx, method, request)
	}
}

func (h Hooks) receiving(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		var id jsonrpc.ID
		if question, ok := request.(*mcp.ElicitRequest); ok {
			id = question.ID
		}
		switch value, err := h.Answer(method, id); {
		case err != nil:
			return nil, err
		case value != nil:
			return &anyResult{value: value}, nil
		}
		return next(ctx, method, request)
	}
}

type anyResult struct {
	mcp.ResultBase
	value any
}

func (r *anyResult) MarshalJSON() ([]byte, error) { return jsonenc.Marshal(r.value) }

// What the SDK sends

type paramsKey struct{}

// WithParams sets members in the params of the request that is sent with the returned context. The SDK's types have no
// "task", leave out an empty cursor, and would not give a server its requestState back exactly.
func WithParams(ctx context.Context, extra Object) context.Context {
	return context.WithValue(ctx, paramsKey{}, extra)
}

type extendedParams struct {
	mcp.Params
	extra Object
}

func (p extendedParams) MarshalJSON() ([]byte, error) {
	encoded, err := jsonenc.Marshal(p.Params)
	for name, value := range p.extra {
		var raw json.RawMessage
		if err == nil {
			raw, err = jsonenc.Marshal(value)
		}
		if err == nil {
			encoded, err = sjson.SetRawBytes(encoded, name, raw)
		}
	}
	return encoded, err
}

// SendAboutTask sends one of the requests about a task, which the SDK lacks.
func SendAboutTask(ctx context.Context, session *mcp.ClientSession, method string, params Object) error {
	_, err := mcp.CallCustomMethod[*mcp.ParamsBase, *mcp.ResultBase](WithParams(ctx, params), session, method, &mcp.ParamsBase{})
	return err
}

// Cursor returns the context and the cursor with which the SDK asks for a page. cursor is nil for the first page.
//
// The SDK takes "" for no cursor, and would keep that page's header annotations in place of the first page's. So it
// gets a cursor that no server's can equal, since it is not valid UTF-8, and "" is put in on the way out.
func Cursor(ctx context.Context, cursor *string) (context.Context, string) {
	switch {
	case cursor == nil:
		return ctx, ""
	case *cursor == "":
		return WithParams(ctx, Object{"cursor": ""}), "\xff"
	}
	return ctx, *cursor
}

// What the SDK receives

// errRejected has the code by which the SDK knows an error that ends one request and not the connection.
var errRejected = &jsonrpc.Error{Code: -32005, Message: "rejected"}

// HeaderAnnotation marks an argument that the SDK copies to an HTTP header, going by the list that it saw.
const HeaderAnnotation = `"x-mcp-header"`

// Result returns a stub of the response to a request, with only the members that the SDK acts on. It would decode the
// rest, which is slow, drops unknown fields and fails on a mistyped one.
func Result(id int64, method string, raw []byte) *jsonrpc.Response {
	stub := Object{}
	switch method {
	case "initialize":
		revision := gjson.GetBytes(raw, "protocolVersion").String()
		if revision == "2024-10-07" { // the draft of the first revision, which the SDK would refuse
			revision = "2024-11-05"
		}
		stub["protocolVersion"] = revision
	case "server/discover":
		stub["supportedVersions"] = gjson.GetBytes(raw, "supportedVersions").Value()
		stub["capabilities"] = Object{"tools": Object{"listChanged": gjson.GetBytes(raw, "capabilities.tools.listChanged").Bool()}}
	case "tools/list":
		stub["tools"] = toolsWithHeaders(raw)
	default:
		return &jsonrpc.Response{ID: ID(id), Result: []byte("{}")}
	}
	encoded, _ := json.Marshal(stub)
	return &jsonrpc.Response{ID: ID(id), Result: encoded}
}

func toolsWithHeaders(page []byte) []Object {
	tools := []Object{}
	if !bytes.Contains(page, []byte(HeaderAnnotation)) {
		return tools
	}
	for tool := range jsonenc.Elements(gjson.GetBytes(page, "tools")) {
		if schema := json.RawMessage(tool.Get("inputSchema").Raw); bytes.Contains(schema, []byte(HeaderAnnotation)) {
			tools = append(tools, Object{"name": tool.Get("name").String(), "inputSchema": schema})
		}
	}
	return tools
}

// Error returns the response for a request that failed. rpc is the server's error, or has the code zero. That of a
// subscription says whether to ask again. But the SDK must not see a tool call's: after some, it would send the call again unchecked.
func Error(id int64, method string, rpc jsonrpc.Error) *jsonrpc.Response {
	if rpc.Code == 0 || method == "tools/call" {
		return &jsonrpc.Response{ID: ID(id), Error: errRejected}
	}
	return &jsonrpc.Response{ID: ID(id), Error: &rpc}
}

// Request returns a server's request without its params. Decoding them can take many times their size.
func Request(id jsonrpc.ID, method string) *jsonrpc.Request {
	return &jsonrpc.Request{ID: id, Method: method, Params: json.RawMessage(`{}`)}
}

// ID returns the SDK's form of a request's number.
func ID(id int64) jsonrpc.ID {
	made, _ := jsonrpc.MakeID(float64(id))
	return made
}

// What the SDK sees of HTTP. It ends a whole session on many bad responses, so it gets only these.

// ConnectHTTP returns the SDK's connection over Streamable HTTP or SSE, with its requests going to link. The SDK ends
// a session when a stream's reconnections run out or an event is too large, so it gets no limit that it could reach.
func ConnectHTTP(ctx context.Context, address string, isSSE bool, link http.RoundTripper) (mcp.Connection, error) {
	client := &http.Client{Transport: link}
	if isSSE {
		return (&mcp.SSEClientTransport{Endpoint: address, HTTPClient: client, MaxEventSize: math.MaxInt32}).Connect(ctx)
	}
	return (&mcp.StreamableClientTransport{Endpoint: address, HTTPClient: client, MaxEventSize: math.MaxInt32, MaxRetries: math.MaxInt32}).Connect(ctx)
}

// Rejected returns the error of a POST that fails one message, and leaves the session open.
func Rejected(cause error) error { return errors.Join(cause, errRejected) }

// Accepted says that a message was delivered, and that this response holds no answer.
func Accepted() *http.Response {
	return &http.Response{StatusCode: http.StatusAccepted, Header: http.Header{}, Body: http.NoBody}
}

// Stream is a response with events that WriteMessages, WriteResumption and WriteEndpoint wrote.
func Stream(events io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: events}
}

// WriteMessages writes an event for each message.
func WriteMessages(events *bytes.Buffer, messages []jsonrpc.Message) {
	for _, message := range messages {
		if encoded, err := jsonrpc.EncodeMessage(message); err == nil {
			fmt.Fprintf(events, "data: %s\n\n", encoded)
		}
	}
}

// WriteResumption says where and when to go on if the stream ends. An empty id leaves the last one in force.
func WriteResumption(events *bytes.Buffer, id string, delayMillis int64) {
	fmt.Fprintf(events, "id: %s\nretry: %d\ndata: \n\n", id, delayMillis)
}

// WriteEndpoint says where an SSE session's messages go. The SDK accepts no other first event.
func WriteEndpoint(events *bytes.Buffer, address []byte) {
	fmt.Fprintf(events, "event: endpoint\ndata: %s\n\n", bytes.ReplaceAll(address, []byte("\n"), nil))
}

// OptionalStream answers the GET on which a server may send notifications. The SDK waits for its headers and ends the
// session if it fails, so it gets this at once, and open runs on the first read. If open returns nil, the stream stays
// silent until ctx ends, because the SDK would answer an end with another GET.
func OptionalStream(ctx context.Context, open func() io.ReadCloser) *http.Response {
	return Stream(&optionalStream{ctx: ctx, open: open})
}

type optionalStream struct {
	ctx    context.Context
	open   func() io.ReadCloser // nil once it has run
	events io.ReadCloser
}

func (o *optionalStream) Read(buffer []byte) (int, error) {
	if o.open != nil {
		o.events, o.open = o.open(), nil
	}
	if o.events == nil {
		<-o.ctx.Done()
		return 0, io.EOF
	}
	return o.events.Read(buffer)
}

func (o *optionalStream) Close() error {
	if o.events == nil {
		return nil
	}
	return o.events.Close()
}
