// Package web carries a connection's messages over Streamable HTTP or SSE. The SDK's own transports make the requests,
// and a Link is their http.RoundTripper, so that it sees each response first:
//
//	SDK -> Link.RoundTrip -> doSetup -> OAuth -> sessionGuard -> sender -> network
//	        |                (rate      (token)  (a 401 that is  (headers,
//	        |                 limits)             no login's)     cookies, "it has left")
//	        |
//	        +- an answer or an event stream -> wire.Conn.Receive (events.go)
//	        +- anything else -> a fault.Failure for that one request (refusal.go)
//
// It has no locks. What requests share is atomic, or is written only during the handshake.
package web

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/origin"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/internal/wire"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// deleteTimeout bounds the request that tells a server that we are done with its session.
	deleteTimeout = 2 * time.Second
)

// Options say how to reach a server.
type Options struct {
	Launch    *config.Launch
	UserAgent string
	// Authorize, unless nil, wraps the HTTP transport.
	Authorize func(http.RoundTripper) http.RoundTripper
	// EndpointTimeout bounds the wait for an SSE server's first event. Zero is no limit.
	EndpointTimeout time.Duration
}

// A Link is one session with an HTTP server.
type Link struct {
	Options
	isSSE   bool
	conn    *wire.Conn
	network *http.Transport
	client  *http.Client

	// endpointTimer ends an SSE session whose server does not name its endpoint. It is nil if there is no limit.
	endpointTimer *time.Timer
	// hasEndpoint is set once that endpoint has taken a message, and endpointPrefix if it lacked a part of its path.
	hasEndpoint    atomic.Bool
	endpointPrefix atomic.Pointer[string]
	// retryMillis is the delay before a reconnection that the server last asked for, or zero.
	retryMillis atomic.Int64

	// These are about the optional GET stream, of which only one is open at a time.
	wantsStream     atomic.Bool
	streamTried     chan struct{}
	markStreamTried func()
	emptyStreams    int // in a row that closed soon and without a message
}

// New returns a link that has sent nothing yet.
func New(conn *wire.Conn, options Options) *Link {
	l := &Link{Options: options, conn: conn, network: http.DefaultTransport.(*http.Transport).Clone(), streamTried: make(chan struct{})}
	l.isSSE = l.Launch.Transport == config.SSE
	l.network.MaxIdleConnsPerHost = 64 // the default of 2 makes concurrent calls dial again and again
	l.markStreamTried = sync.OnceFunc(func() { close(l.streamTried) })
	var next http.RoundTripper = sessionGuard{link: l, next: newSender(l)}
	if l.Authorize != nil {
		next = l.Authorize(next)
	}
	l.client = &http.Client{Transport: next, CheckRedirect: origin.CheckRedirect}
	return l
}

// Connect returns the SDK's own connection for the transport, with its requests going through the link.
func (l *Link) Connect(ctx context.Context) (mcp.Connection, error) {
	if l.isSSE && l.EndpointTimeout > 0 {
		l.endpointTimer = time.AfterFunc(l.EndpointTimeout, func() { l.conn.End(ErrEndpointLate) })
		defer l.endpointTimer.Stop()
	}
	return steer.ConnectHTTP(ctx, l.Launch.URL, l.isSSE, l)
}

// Release closes what is left once the connection has ended.
func (l *Link) Release() { l.network.CloseIdleConnections() }

// RoundTrip takes a request from the SDK.
func (l *Link) RoundTrip(request *http.Request) (*http.Response, error) {
	r := wire.RequestOf(request.Context())
	switch {
	case request.Method == http.MethodDelete: // after the connection's end, so it has a time limit of its own
		ctx, cancel := context.WithTimeout(request.Context(), deleteTimeout)
		defer cancel()
		return l.client.Do(request.WithContext(ctx))
	case request.Method == http.MethodPost:
		return l.post(request, r)
	case !l.isSSE && r == nil:
		return steer.OptionalStream(request.Context(), func() io.ReadCloser { return l.openOptionalStream(request) }), nil
	}
	// This GET opens an SSE session, or resumes a request's stream. Resuming fetches the answer and runs nothing again.
	events, failure := l.openStream(request, r)
	if failure == nil {
		return steer.Stream(events), nil
	}
	if r != nil {
		// Only the text of the failure is kept: a refusal of this GET must not pass for a refusal of the request, which may have run.
		words := failure.Error()
		if coded := failure.Coded(); coded != nil {
			words = string(coded.Code)
		}
		r.Abort(errors.New("the server broke off its answer, and asking for the rest failed: " + words))
	}
	return nil, failure
}

// post sends one JSON-RPC message: a request, a notification, or our response to a request of the server's.
func (l *Link) post(request *http.Request, r *wire.ClientRequest) (*http.Response, error) {
	body, _ := request.GetBody() // the SDK's bodies are in memory
	message, _ := io.ReadAll(body)
	id, method := gjson.GetBytes(message, "id"), gjson.GetBytes(message, "method").Str
	isRequest := id.Exists() && method != ""
	switch {
	case r != nil && isRequest:
		l.conn.Bind(r, id.Int(), method)
	case r != nil && method == wire.Cancelled:
		defer r.MarkCancelSent()
	case method == "":
		answered, _ := jsonrpc.MakeID(id.Value())
		wanted, done := l.conn.Responding(answered)
		defer done()
		if !wanted {
			return steer.Accepted(), nil
		}
	}

	l.conn.Log.Trace("->", message)
	send := l.do
	if l.isSSE && r != nil && wire.IsHandshake(method) && !l.hasEndpoint.Load() {
		send = l.findEndpoint
	} else if slices.Contains(setupMethods, method) {
		send = l.doSetup
	}
	upstream, failure := send(withMessage(request, message), r)
	response := steer.Accepted()
	switch {
	case failure != nil:
	case !isRequest: // the status is ignored, since a server that refuses a notification can still answer calls
		_ = upstream.Body.Close()
	case upstream.StatusCode >= http.StatusMultipleChoices:
		failure = l.explainRefusal(request, upstream)
	case l.isSSE: // the answer comes on the session's stream
		_ = upstream.Body.Close()
	case isEventStream(upstream):
		events := l.filterEvents(upstream, r)
		events.resumable = method != wire.Listen // a subscription is opened anew instead
		events.isHandshake = r != nil && wire.IsHandshake(method)
		response = steer.Stream(events)
	default:
		response, failure = l.readAnswer(upstream, r, id.Int())
	}
	if failure != nil {
		if r != nil && isRequest && request.Context().Err() == nil && l.conn.Aborted().Err() == nil {
			r.Fail(failure)
		}
		return nil, steer.Rejected(failure)
	}
	if method == wire.Initialize {
		response.Header.Set(sessionHeader, upstream.Header.Get(sessionHeader))
	}
	return response, nil
}

// asASCII escapes the other characters of a JSON text. A servlet container reads a body as Latin-1 unless a charset is
// named, while other servers refuse a Content-Type that names one.
func asASCII(message []byte) []byte {
	escaped := make([]byte, 0, len(message))
	for _, r := range string(message) {
		if r < utf8.RuneSelf {
			escaped = append(escaped, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
			escaped = hex.AppendEncode(append(escaped, `\u`...), []byte{byte(unit >> 8), byte(unit)})
		}
	}
	return escaped
}

// withMessage escapes what is not ASCII, since some servers read a body as Latin-1. Escapes can double the size of a text
// and take it past a server's limit, so a large one names its charset instead.
func withMessage(request *http.Request, message []byte) *http.Request {
	const maxEscapedBytes = 64 << 10
	if escaped := asASCII(message); len(escaped) <= max(maxEscapedBytes, len(message)) {
		return withBody(request, escaped)
	}
	request = withBody(request, message)
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	return request
}

func withBody(request *http.Request, body []byte) *http.Request {
	request = request.Clone(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return request
}

// findEndpoint is doSetup for the first message of an SSE session. Behind a gateway, a server does not know the start
// of its own path, and names an endpoint without it. So each folder of the stream's path is tried as that start.
func (l *Link) findEndpoint(request *http.Request, r *wire.ClientRequest) (*http.Response, *fault.Failure) {
	stream, _ := url.Parse(l.Launch.URL) // the config has checked it
	for folder := strings.TrimRight(stream.EscapedPath(), "/"); ; {
		response, failure := l.doSetup(request, r)
		if failure != nil || response.StatusCode != http.StatusNotFound && response.StatusCode != http.StatusMethodNotAllowed {
			l.hasEndpoint.Store(failure == nil)
			return response, failure
		}
		_ = response.Body.Close()
		folder = folder[:max(0, strings.LastIndexByte(folder, '/'))]
		if folder == "" {
			cause := fmt.Errorf("the server named %s as the address for messages, which answers with HTTP %d. Behind a gateway, the server has to be told its public path",
				l.conn.Log.Excerpt(request.URL.Path), response.StatusCode)
			return nil, &fault.Failure{Cause: cause, Stage: fault.Refused, Status: response.StatusCode}
		}
		l.endpointPrefix.Store(new(folder))
		request = rewind(request)
	}
}

// readAnswer reads the response to request id from a body that is no event stream. The body is taken as JSON whatever
// its declared type.
func (l *Link) readAnswer(upstream *http.Response, r *wire.ClientRequest, id int64) (*http.Response, *fault.Failure) {
	defer upstream.Body.Close()
	if upstream.ContentLength > wire.MaxMessageBytes {
		return nil, noAnswer(wire.ErrTooLarge)
	}
	body, err := wire.ReadAll(upstream.Body)
	if errors.Is(err, wire.ErrTooLarge) {
		return nil, noAnswer(err)
	}
	messages, _ := l.conn.Receive(body, r)
	if slices.ContainsFunc(messages, func(message jsonrpc.Message) bool {
		response, ok := message.(*jsonrpc.Response)
		return ok && response.ID == steer.ID(id)
	}) {
		var events bytes.Buffer
		steer.WriteMessages(&events, messages)
		return steer.Stream(io.NopCloser(&events)), nil
	}
	failure := l.describe(upstream, body)
	if failure.RPC.Code == 0 {
		failure.Cause = fmt.Errorf("%w, which is no whole MCP answer", failure.Cause)
		if err != nil {
			failure.Cause = fmt.Errorf("%w (%s)", failure.Cause, l.conn.Log.Excerpt(err.Error()))
		}
	}
	return nil, failure
}

// noAnswer is the failure of a request whose fate the server has not told.
func noAnswer(cause error) *fault.Failure { return &fault.Failure{Cause: cause, Stage: fault.Unknown} }
