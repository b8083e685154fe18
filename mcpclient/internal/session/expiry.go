package session

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
)

// This file notices that an HTTP server has lost our session, usually by a restart. The specification has the server
// answer 404, but servers also use other statuses and JSON-RPC errors. An HTTP refusal that names the session is taken
// at its word. Any other failure is checked with a ping, since ending a live session would lose the server's state.

const (
	methodPing  = "ping"
	pingTimeout = 2 * time.Second
)

var (
	// lostSessionWords are the usual ways to say that a session is unknown.
	lostSessionWords = regexp.MustCompile(`(?i)(valid|unknown|missing|expired|no|no such|no active)[ _-]session|` +
		`session.{0,60}(not.found|expired|invalid|unknown|terminated|not exist)|mcp-session-id|not initialized`)
	// noHandshakeWords are how SDKs refuse a request before the handshake, while they do answer a ping.
	noHandshakeWords = regexp.MustCompile(`(?i)^(bad request: )?server (is )?not initialized|before initialization|during session initialization`)
)

// carriesSession reports whether a request is a message that names a session, in its header or its SSE endpoint.
func (l *httpLink) carriesSession(request *http.Request) bool {
	return request.Method == http.MethodPost && (request.Header.Get(sessionHeader) != "" || l.transport == config.SSE)
}

// expireIfNamed ends the session, and reports so, if a refusal says that the server does not know it.
func (l *httpLink) expireIfNamed(request *http.Request, refusal *wireError, body []byte) bool {
	switch {
	case !l.carriesSession(request), refusal.status < http.StatusBadRequest, refusal.status == http.StatusTooManyRequests:
		return false
	case refusal.status == http.StatusNotFound:
		refusal.expired = true
	case refusal.rpcCode == jsonrpc.CodeInvalidParams || !lostSessionWords.Match(body):
		return false
	default: // only a 404 or a 401 proves that the request did not run, so no other is sent again
		refusal.expired = refusal.status == http.StatusUnauthorized
	}
	l.session.Expire()
	return true
}

// An expiryGuard stands below the OAuth transport and takes out a 401 that is about the session. That transport would
// renew a good token for it, and then ask for a login. A 401 with a challenge is left to it, whatever its words,
// because a login is often called a session too.
type expiryGuard struct {
	link *httpLink
	next http.RoundTripper
}

func (g expiryGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized || response.Header.Get("WWW-Authenticate") != "" {
		return response, err
	}
	body := readRefusal(response)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if refusal := g.link.describeResponse(response, body); g.link.expireIfNamed(request, refusal, body) {
		return nil, refusal
	}
	return response, nil
}

// checkExpiry ends an HTTP session if a request's failure turns out to mean that the server has lost it.
// It returns the failure, amended if so.
func (s *Session) checkExpiry(ctx context.Context, method string, failure *Failure) *Failure {
	if method == methodPing || !s.hasListed.Load() || s.Launch.Transport == config.Stdio || s.info.modern() {
		return failure
	}
	if s.Err() == nil && mayMeanExpiry(failure) && (noHandshakeWords.MatchString(rpcMessage(failure)) || s.refusesPingToo(ctx, failure)) {
		s.Expire()
	}
	if !errors.Is(s.Err(), ErrExpired) { // the link, or another request, may have found out too
		return failure
	}
	if failure.Fault.Code == fault.AuthRequired {
		// The request did not run. If it is the login that has ended, the new handshake says so.
		failure.Resendable = true
	} else if !failure.Resendable {
		failure.Fault = failure.Fault.WithAdvice("The next request opens a new session.")
	}
	return failure
}

// mayMeanExpiry leaves out the failures that have a plain other meaning, and those in which the server said nothing.
func mayMeanExpiry(failure *Failure) bool {
	switch failure.status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return false
	}
	return failure.Fault.Code == fault.AuthRequired || failure.status >= http.StatusBadRequest || lostSessionWords.MatchString(rpcMessage(failure)) ||
		failure.RPCCode != 0 && failure.RPCCode != jsonrpc.CodeInvalidParams && failure.RPCCode != jsonrpc.CodeMethodNotFound && failure.RPCCode != codeURLRequired
}

// refusesPingToo reports whether the server refuses a ping in the same way as it did a request. Then the refusal
// was not about that request.
func (s *Session) refusesPingToo(caller context.Context, failure *Failure) bool {
	// The ping ends with the caller, but takes none of the values that tie a request to its call.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(caller, cancel)()
	_, ping := s.request(ctx, methodPing, pingTimeout, func(ctx context.Context) error {
		return s.sdk.Ping(ctx, nil)
	})
	return ping != nil && ping.status == failure.status && ping.RPCCode == failure.RPCCode && rpcMessage(ping) == rpcMessage(failure) &&
		(ping.Fault.Code == fault.AuthRequired) == (failure.Fault.Code == fault.AuthRequired)
}

// rpcMessage returns the message of the JSON-RPC error behind a failure, or "".
func rpcMessage(failure *Failure) string {
	if wire, ok := errors.AsType[*wireError](failure.cause); ok {
		return wire.rpcMessage
	}
	return ""
}
