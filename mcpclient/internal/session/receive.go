package session

import (
	"encoding/json"
	"errors"
	"math"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
)

// receive acts on what a server sent, and returns the messages that the SDK has to see. junk is what was no message.
// stream is the request on whose HTTP response the data came, or nil. The caller must not change data afterwards.
func (s *Session) receive(data []byte, stream *exchange) (forSDK []jsonrpc.Message, junk []byte) {
	var bug error
	defer func() {
		if bug != nil { // a response may have been lost, so no request can go on waiting
			s.end(bug)
		}
	}()
	defer fault.Recover(&bug)
	s.Log.Trace("<-", data)
	messages, junk := findMessages(data)
	for i := range messages {
		if message := s.route(&messages[i], stream); message != nil {
			forSDK = append(forSDK, message)
		}
	}
	return forSDK, junk
}

// route handles one message, and returns what the SDK is to see of it, or nil.
func (s *Session) route(m *envelope, stream *exchange) jsonrpc.Message {
	method := gjson.ParseBytes(m.Method).Str
	switch id := gjson.ParseBytes(m.ID); {
	case method == "" && id.Type == gjson.Null && gjson.ParseBytes(m.Error).Type != gjson.Null:
		return s.deliverResponse(s.guessID(stream), m)
	case method == "":
		return s.deliverResponse(id.Int(), m) // Int also reads an id that came back as a string
	case id.Type != gjson.Null:
		return s.acceptRequest(id, method, m.Params, stream)
	}
	s.handleNotification(method, gjson.ParseBytes(m.Params))
	return nil
}

func (s *Session) handleNotification(method string, params gjson.Result) {
	s.noticeSubscription(method, params)
	switch method {
	case "notifications/progress":
		if c := s.calls.withToken(params.Get("progressToken").Int()); c != nil {
			c.reportProgress(Progress{finite(params.Get("progress")), finite(params.Get("total")), s.Log.Excerpt(params.Get("message").String())})
		}
	case "notifications/tools/list_changed":
		s.OnToolsChanged()
	case "notifications/message":
		s.Log.Note("%s: %s", params.Get("level").String(), params.Get("data").String())
	case methodCancelled:
		s.withdrawRequest(params.Get("requestId"))
	case "notifications/elicitation/complete":
		s.completeURL(params.Get("elicitationId").String())
	case "notifications/tasks/status", "notifications/tasks":
		s.taskChanged(params)
	}
}

// finite reads a number that can be written as JSON again, or gives zero.
func finite(number gjson.Result) float64 {
	if value := number.Float(); !math.IsInf(value, 0) && !math.IsNaN(value) {
		return value
	}
	return 0
}

// deliverResponse keeps a response for the request that waits for it, and returns what the SDK is to see of it.
func (s *Session) deliverResponse(id int64, m *envelope) jsonrpc.Message {
	response := &jsonrpc.Response{ID: numericID(id), Result: emptyObject}
	e, method := s.exchanges.take(id)
	if e == nil { // late, repeated, or the end of the SDK's own subscription
		if abandoned := s.exchanges.takeAbandoned(id); abandoned.isCall {
			s.cancelLateTask(m.Result, abandoned.principal)
		}
	} else if !isHandshake(method) {
		s.answeredSinceHandshake.Store(true)
	}
	if problem := gjson.ParseBytes(m.Error); problem.Type != gjson.Null {
		var refusal *wireError
		response.Error, refusal = s.readError(problem)
		if method == methodCallTool {
			response.Error = errRejected // or the SDK would list and call again after some errors
			if gjson.ParseBytes(m.ID).Type == gjson.Null {
				refusal.text += ". That error names no request, so the call may have run: check before repeating it"
			}
		}
		if e == nil {
			s.Log.Note("for no waiting request, the server %v", refusal)
			return response
		}
		return e.finish(&outcome{err: refusal}, response)
	}
	switch {
	case e == nil:
		return response
	case len(m.Result) == 0 || m.Result[0] != '{':
		response.Error = errRejected
		return e.finish(&outcome{err: refused("answered with a result that is no object: %s", s.Log.Excerpt(string(m.Result)))}, response)
	}
	response.Result = stubForSDK(method, m.Result)
	return e.finish(&outcome{result: m.Result}, response)
}

// failUnreadable fails the request that a broken response names, which would otherwise wait for its timeout.
func (s *Session) failUnreadable(line []byte) jsonrpc.Message {
	if len(line) == 0 || line[0] != '{' || !gjson.GetBytes(line, "jsonrpc").Exists() || gjson.GetBytes(line, "method").Exists() {
		return nil
	}
	id := gjson.GetBytes(line, "id").Int()
	e, _ := s.exchanges.take(id)
	if e == nil {
		return nil
	}
	broken := errors.New("answered with broken JSON: " + s.Log.Excerpt(string(line)))
	return e.finish(&outcome{err: broken}, &jsonrpc.Response{ID: numericID(id), Error: errRejected})
}

// readError reads a JSON-RPC error whatever its members' types, once for the SDK and once for the caller.
func (s *Session) readError(problem gjson.Result) (*jsonrpc.Error, *wireError) {
	code, message, data := problem.Get("code").Int(), problem.Get("message").String(), problem.Get("data").Raw
	if code == 0 {
		code = jsonrpc.CodeInternalError
	}
	if message == "" {
		message = problem.String()
	} else if data != "" && data != "null" {
		message += " " + data
	}
	message = strings.TrimSuffix(s.Log.Excerpt(message), ".")
	refusal := rpcError(code, message)
	refusal.rpcData = data
	return &jsonrpc.Error{Code: code, Message: message, Data: json.RawMessage(data)}, refusal
}

func numericID(id int64) jsonrpc.ID {
	made, _ := jsonrpc.MakeID(float64(id))
	return made
}
