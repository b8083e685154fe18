// Package session speaks MCP with one server: the handshake, lists, calls with their later rounds and tasks, and the
// server's questions. It sends through the SDK, and gets raw results from package wire, whatever the transport.
//
//	open.go, handshake.go   from a launch to a Session: which transport, which revision
//	list.go                 the pages of a list, and the subscription that announces changes
//	call.go                 a call and its rounds; inputs.go has what a round may ask for
//	task.go                 a call that the server answers later
//	question.go             whose question it is, and getting the reply
//
// A call belongs to its caller's goroutine, and what the connection's reader touches in it is atomic. The one lock here
// is calls.mu. It is never held while a Supervisor runs or package wire is called, so it has no order with their locks.
//
// A request that gets no result ends in a *fault.Failure. This package adds facts to it, and draws no conclusions.
package session

import (
	"context"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/internal/web"
	"queqiao-mcp/mcpclient/internal/wire"
	"queqiao-mcp/mcpclient/serverlog"
)

const pingTimeout = 2 * time.Second

type object = steer.Object

// Options say how to reach a server.
type Options struct {
	Launch  *config.Launch
	Version string // ours
	Log     *serverlog.Log
	Output  *serverlog.Output // gets what a process prints
	// Authorize, unless nil, wraps the HTTP transport.
	Authorize func(http.RoundTripper) http.RoundTripper
	// OnToolsChanged runs before any later message is read, and must not block.
	OnToolsChanged func()
}

// A Session is safe for concurrent use. The caller of Open calls Close, also after Done.
type Session struct {
	Options
	info    catalog.Info
	sdk     *mcp.ClientSession
	conn    *wire.Conn
	link    link
	closing sync.Once

	calls        calls
	openURLs     sync.Map // the id of an open question in URL mode -> the context.CancelCauseFunc that closes it
	taskTools    sync.Map // the names of the tools that must be called as a task
	subscription subscription
	hasListed    atomic.Bool // a list has been read, so the server once knew this session
}

// A link is the process or the HTTP client under a session.
type link interface {
	mcp.Transport
	// Release waits until nothing is left of a connection that has ended.
	Release()
}

// Done is closed once the session takes no more requests.
func (s *Session) Done() <-chan struct{} { return s.conn.Life().Done() }

// Err says why the session is done.
func (s *Session) Err() error { return s.conn.Err() }

// Info is what the server said of itself.
func (s *Session) Info() catalog.Info { return s.info }

// Expire ends the session for new requests, and lets those in flight finish.
func (s *Session) Expire() { s.conn.Retire(fault.ErrSessionLost) }

// Drain returns when no request is in flight. After an HTTP session has expired, each still gets its own answer.
func (s *Session) Drain(ctx context.Context) { s.conn.Drain(ctx) }

// Close fails the requests in flight with this reason, and returns once the process tree or HTTP session is gone.
func (s *Session) Close(reason error) {
	s.closing.Do(func() {
		s.conn.End(reason) // first, because the SDK's Close waits for requests
		if s.sdk != nil {
			_ = s.sdk.Close()
		}
		s.link.Release()
	})
}

// A sendFunc makes one JSON-RPC request through the SDK, and returns once that is answered or its context has ended.
type sendFunc = func(context.Context) error

// request makes one request. If its failure shows that an HTTP server has lost the session, the session expires.
func (s *Session) request(ctx context.Context, r *wire.ClientRequest, send sendFunc) ([]byte, *fault.Failure) {
	result, failure := s.conn.Do(ctx, r, send)
	if failure == nil {
		return result, nil
	}
	ping := func() *fault.Failure {
		_, pinged := s.conn.Do(steer.WithParams(ctx, nil), &wire.ClientRequest{Timeout: pingTimeout}, func(ctx context.Context) error { return s.sdk.Ping(ctx, nil) })
		return pinged
	}
	if s.hasListed.Load() && s.Launch.Transport != config.Stdio && !s.info.IsStateless() && s.Err() == nil && web.ShowsLostSession(failure, ping) {
		s.Expire()
	}
	return nil, s.withEnd(failure)
}

// withEnd adds to a failure that the session has ended, if it has.
func (s *Session) withEnd(failure *fault.Failure) *fault.Failure {
	failure.Ended = s.Err()
	if failure.Ended != nil {
		failure.Output = s.Output.Tail()
	}
	return failure
}

// A handler is the session as its connection's wire.Handler.
type handler struct{ *Session }

func (s handler) Notification(method string, params gjson.Result) {
	switch method {
	case "notifications/progress":
		if c := s.calls.withToken(params.Get("progressToken").Int()); c != nil && !c.hasEnded() {
			c.reportProgress(event.Progress{Progress: finite(params.Get("progress")), Total: finite(params.Get("total")), Message: s.Log.Excerpt(params.Get("message").String())})
		}
	case "notifications/tools/list_changed":
		s.OnToolsChanged()
	case "notifications/message":
		s.Log.Note("%s: %s", params.Get("level").String(), params.Get("data").String())
	case "notifications/elicitation/complete":
		s.completeURL(params.Get("elicitationId").String())
	case "notifications/tasks/status", "notifications/tasks":
		if c := s.calls.withTask(params.Get("taskId").Str); c != nil {
			c.task.Load().pollNow()
		}
	case "notifications/subscriptions/acknowledged":
		s.subscriptionOpened(params.Get("_meta." + gjson.Escape(mcp.MetaKeySubscriptionID)).Int())
	case wire.Cancelled:
		s.subscription.cancelIfNamed(params.Get("requestId").Int())
	}
}

// Request notes whose a question may be, while it is still known which calls were running.
func (s handler) Request(request *wire.ServerRequest, stream *wire.ClientRequest) {
	if request.Method == methodElicit {
		request.Note = s.calls.couldHaveAsked(stream, gjson.GetBytes(request.Params, relatedTaskPath).Str)
	}
}

// LateAnswer settles a call that was given up, or cancels the task that it has become.
func (s handler) LateAnswer(token int64, method string, result []byte) {
	c := s.calls.withToken(token)
	if id := taskIn(method, s.resultType(result), result).Get("taskId").Str; id != "" {
		go s.cancelTask(id)
	} else if c != nil && c.method == method {
		c.answeredLate.Store(true)
	}
}

// finite reads a number that can be written as JSON again, or gives zero.
func finite(number gjson.Result) float64 {
	if value := number.Float(); !math.IsInf(value, 0) && !math.IsNaN(value) {
		return value
	}
	return 0
}
