package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/serverlog"
)

// A Handler gets what a server sends that no request waits for. It runs before any later message is read, and must
// not block.
type Handler interface {
	Notification(method string, params gjson.Result)
	// Request may set the request's Note. stream is our request on whose HTTP response it came, or nil.
	Request(request *ServerRequest, stream *ClientRequest)
	// LateAnswer gets the answer to an abandoned request. result is nil for an error.
	LateAnswer(call int64, method string, result []byte)
}

// Receive acts on a line, an event or a body, and returns the messages that the SDK has to see. junk is what was no
// message. stream is the request on whose HTTP response the data came, or nil. The caller must not change data afterwards.
func (c *Conn) Receive(data []byte, stream *ClientRequest) (forSDK []jsonrpc.Message, junk []byte) {
	var bug error
	defer func() {
		if bug != nil { // a response may have been lost, so no request can go on waiting
			c.End(bug)
		}
	}()
	defer fault.Recover(&bug)
	data = TrimBOM(data)
	c.Log.Trace("<-", data)
	messages, junk := findMessages(data)
	for i := range messages {
		if message := c.route(&messages[i], stream); message != nil {
			forSDK = append(forSDK, message)
		}
	}
	return forSDK, junk
}

// route handles one message, and returns what the SDK is to see of it, or nil.
func (c *Conn) route(m *envelope, stream *ClientRequest) jsonrpc.Message {
	method := gjson.ParseBytes(m.Method).Str
	switch id := gjson.ParseBytes(m.ID); {
	case method == "" && id.Type == gjson.Null && gjson.ParseBytes(m.Error).Type != gjson.Null:
		return c.deliver(c.guessID(stream), m)
	case method == "":
		return c.deliver(id.Int(), m) // Int also reads an id that came back as a string
	case id.Type != gjson.Null:
		return c.accept(id, method, m.Params, stream)
	}
	params := gjson.ParseBytes(m.Params)
	if method == Cancelled {
		if request := c.ServerRequest(parseID(params.Get("requestId"))); request != nil {
			request.withdraw(ErrWithdrawn)
		}
	}
	c.handler.Notification(method, params)
	return nil
}

// deliver keeps a response for the request that waits for it, and returns what the SDK is to see of it.
func (c *Conn) deliver(id int64, m *envelope) jsonrpc.Message {
	r, late := c.take(id)
	if late.method != "" {
		c.handler.LateAnswer(late.call, late.method, m.Result)
	}
	var failure *fault.Failure
	if problem := gjson.ParseBytes(m.Error); problem.Type != gjson.Null {
		failure = c.ReadError(problem)
		if gjson.ParseBytes(m.ID).Type == gjson.Null { // it may be about another message
			failure.Stage = max(failure.Stage, fault.Answered)
		}
	} else if r != nil && (len(m.Result) == 0 || m.Result[0] != '{') {
		failure = &fault.Failure{Cause: errors.New("the server answered with a result that is no object: " + c.Quote(string(m.Result))), Stage: fault.Answered}
	}
	switch {
	case r == nil && failure == nil: // late, repeated, or the end of the SDK's own subscription
		return steer.Result(id, "", nil)
	case r == nil:
		c.Log.Note("for no waiting request, %v", failure)
		return steer.Error(id, "", failure.RPC)
	case failure != nil:
		r.outcome.Store(&outcome{failure: failure})
		return steer.Error(id, r.method, failure.RPC)
	}
	r.outcome.Store(&outcome{result: m.Result})
	return steer.Result(id, r.method, m.Result)
}

// FailUnreadable fails the request that a broken response names, which would otherwise wait for its timeout. It returns
// what the SDK is to see of that.
func (c *Conn) FailUnreadable(junk []byte) []jsonrpc.Message {
	id := brokenResponseID(junk)
	r, _ := c.take(id)
	if r == nil {
		return nil
	}
	r.Fail(&fault.Failure{Cause: errors.New("the server answered with broken JSON: " + c.Quote(string(junk))), Stage: fault.Unknown})
	return []jsonrpc.Message{steer.Error(id, r.method, jsonrpc.Error{})}
}

// ReadError reads a JSON-RPC error, whatever its members' types.
func (c *Conn) ReadError(problem gjson.Result) *fault.Failure {
	code, message, data := problem.Get("code").Int(), problem.Get("message").String(), problem.Get("data").Raw
	if code == 0 {
		code = jsonrpc.CodeInternalError
	}
	if message == "" {
		message = problem.String()
	} else if data != "" && data != "null" {
		message += " " + data
	}
	message = strings.TrimSuffix(c.Quote(message), ".")
	return &fault.Failure{
		Cause: fmt.Errorf("the server answered with error %d: %s", code, message), Stage: stageOf(code),
		RPC: jsonrpc.Error{Code: code, Message: message, Data: []byte(data)},
	}
}

// stageOf says what a JSON-RPC error shows. Any code may come from a proxy that has already passed the request on.
func stageOf(code int64) fault.Stage {
	switch code {
	case jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams:
		return fault.Refused
	case -32001, 408: // how the SDKs for TypeScript and Python say that they stopped waiting
		return fault.Unknown
	}
	return fault.Answered
}

// Quote makes a server's text fit for an error, and says so if it was not UTF-8.
func (c *Conn) Quote(text string) string {
	if !serverlog.IsUTF8(text) {
		return serverlog.NotUTF8 + c.Log.Excerpt(text)
	}
	return c.Log.Excerpt(text)
}

// maxServerRequests bounds goroutines: each request holds one until the server has read our response.
const maxServerRequests = 256

// ErrWithdrawn is the cause with which a ServerRequest's context ends if the server takes the request back.
var ErrWithdrawn = errors.New("the server withdrew the question")

// A ServerRequest is a request from the server that we have yet to answer, as revisions before 2026-07-28 allow.
type ServerRequest struct {
	Context context.Context // ends when the server withdraws it, and with the connection's life
	Method  string
	Params  []byte
	Note    any // what the Handler knew when it arrived

	withdraw context.CancelCauseFunc
}

// accept records a server's request and returns it for the SDK, or nil if it is to be ignored.
func (c *Conn) accept(rawID gjson.Result, method string, params []byte, stream *ClientRequest) jsonrpc.Message {
	id, request := parseID(rawID), &ServerRequest{Method: method, Params: params}
	c.mu.Lock()
	accepted := id.IsValid() && len(c.incoming) < maxServerRequests && c.incoming[id] == nil
	if accepted {
		request.Context, request.withdraw = context.WithCancelCause(c.life)
		c.incoming[id] = request
	}
	c.mu.Unlock()
	if !accepted {
		return nil
	}
	c.handler.Request(request, stream)
	return steer.Request(id, method)
}

// ServerRequest returns the unanswered request with this id, or nil.
func (c *Conn) ServerRequest(id jsonrpc.ID) *ServerRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.incoming[id]
}

// Responding is called by a link with our response to a server's request. wanted is false if the server has withdrawn
// that. The link calls done when the response is off its hands.
func (c *Conn) Responding(id jsonrpc.ID) (wanted bool, done func()) {
	request := c.ServerRequest(id)
	if request == nil {
		return true, func() {}
	}
	return !errors.Is(context.Cause(request.Context), ErrWithdrawn), func() {
		request.withdraw(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.incoming, id)
	}
}

// parseID returns an id that is not valid for anything but a number or a string.
func parseID(raw gjson.Result) jsonrpc.ID {
	id, _ := jsonrpc.MakeID(raw.Value())
	return id
}

// resultFirst matches a response whose id follows its result, as the SDK for TypeScript writes it.
var resultFirst = lazy.Regexp(`^{"result":{.*,"jsonrpc":"2.0","id":"?(\d+)"?}$`)

// brokenResponseID returns the id in what looks like a response but is no JSON, or zero.
func brokenResponseID(junk []byte) int64 {
	const endBytes = 50 // the middle may be large, and a path finds nothing beyond the break
	ends := slices.Concat(junk[:min(len(junk), endBytes)], junk[max(0, len(junk)-endBytes):])
	if match := resultFirst().FindSubmatch(ends); match != nil {
		return gjson.ParseBytes(match[1]).Int()
	}
	if len(junk) == 0 || junk[0] != '{' || !gjson.GetBytes(junk, "jsonrpc").Exists() || gjson.GetBytes(junk, "method").Exists() {
		return 0
	}
	return gjson.GetBytes(junk, "id").Int()
}
