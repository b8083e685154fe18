package web

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/serverlog"
)

// This file says what a response that is no answer means: how far the request got, whether the server has lost our
// session, and whether it may speak the other transport.

const (
	maxRefusalBytes = 64 << 10
	// refusalTimeout bounds the wait for a refusal's body. Its status has already said what matters.
	refusalTimeout = 2 * time.Second
)

// explainRefusal explains a response whose status is no success, and closes it.
func (l *Link) explainRefusal(request *http.Request, upstream *http.Response) *fault.Failure {
	body := readRefusal(upstream)
	l.conn.Log.Trace("<-", fmt.Appendf(nil, "HTTP %d %s", upstream.StatusCode, body))
	failure := l.describe(upstream, body)
	switch status := upstream.StatusCode; {
	case status == http.StatusUnauthorized: // the sessionGuard has taken out those that are about the session
		return &fault.Failure{Cause: fault.New(fault.AuthRequired, "%v. Check the credentials in its config entry.", failure), Stage: fault.Refused}
	case status < http.StatusBadRequest:
		failure.Cause = fmt.Errorf("the server redirects (HTTP %d) to %s, which is not followed. If you trust that address, make it the server's url",
			status, l.conn.Log.Excerpt(upstream.Header.Get("Location")))
	default:
		l.retireIfSessionLost(request, failure, body)
	}
	return failure
}

// readRefusal returns the start of a response's body, and closes it.
func readRefusal(upstream *http.Response) []byte {
	body := upstream.Body
	defer body.Close()
	timer := time.AfterFunc(refusalTimeout, func() { _ = body.Close() })
	defer timer.Stop()
	start, _ := io.ReadAll(io.LimitReader(body, maxRefusalBytes))
	return start
}

// describe puts a response into words: its status, the delay that it asks for, and its JSON-RPC error or the start of
// its body.
func (l *Link) describe(upstream *http.Response, body []byte) *fault.Failure {
	text := strings.TrimSpace(fmt.Sprintf("the server answered with HTTP %d %s", upstream.StatusCode, http.StatusText(upstream.StatusCode)))
	if delay := retryDelay(upstream); delay > 0 {
		text += fmt.Sprintf(" (retry after %.0f s)", delay.Seconds())
	}
	failure := &fault.Failure{}
	if unreadable := whyUnreadable(upstream, body); unreadable != "" {
		text += " and " + unreadable
	} else if rpc := gjson.GetBytes(body, "error"); rpc.Get("code").Type == gjson.Number {
		failure = l.conn.ReadError(rpc)
		text += fmt.Sprintf(", and error %d: %s", failure.RPC.Code, failure.RPC.Message)
	} else if len(bytes.TrimSpace(body)) > 0 {
		failure.Body = fmt.Sprintf("%.300s", l.conn.Quote(string(body)))
		text += ": " + failure.Body
	}
	failure.Cause, failure.Status = errors.New(text), upstream.StatusCode
	failure.Stage = stageOf(upstream.StatusCode, failure)
	return failure
}

// stageOf says what a response shows. failure has its JSON-RPC error, if any, and the stage that this shows by itself.
func stageOf(status int, failure *fault.Failure) fault.Stage {
	turnedAway := []int{
		http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusPermanentRedirect, http.StatusUnauthorized,
		http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusProxyAuthRequired, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusTooManyRequests,
	}
	const clientClosedRequest = 499 // nginx's
	switch {
	case slices.Contains(turnedAway, status):
		return fault.Refused
	case status == http.StatusRequestTimeout, status >= clientClosedRequest: // a proxy may have given up on the server
		return fault.Unknown
	case failure.RPC.Code != 0: // some servers give a tool's own error a status too
		return failure.Stage
	case status == http.StatusBadRequest:
		return fault.Refused
	case status >= http.StatusMultipleChoices:
		return fault.Answered
	}
	return fault.Unknown // a page in place of the answer may have been put there before or after the server saw the request
}

// undecodedEncoding returns the compression that a response's body is still in, or "". We ask only for gzip, which
// net/http decodes.
func undecodedEncoding(response *http.Response) string {
	for encoding := range strings.SplitSeq(strings.ToLower(response.Header.Get("Content-Encoding")), ",") {
		encoding = strings.TrimSpace(encoding)
		if slices.Contains([]string{"br", "zstd", "deflate", "compress", "gzip", "x-gzip"}, encoding) {
			return encoding
		}
	}
	return ""
}

// whyUnreadable describes a body that is no text, so that an error need not quote it. It returns "" for text, whatever
// the headers claim, because a proxy may decompress a body and leave its Content-Encoding.
func whyUnreadable(response *http.Response, body []byte) string {
	const sniffBytes = 512
	start := body[:min(len(body), sniffBytes)]
	sniffed := http.DetectContentType(start)
	isText := strings.HasPrefix(sniffed, "text/") && !strings.Contains(sniffed, "utf-16")
	switch encoding := undecodedEncoding(response); {
	case encoding != "" && (!isText || !serverlog.IsUTF8(string(start))):
		return fmt.Sprintf("a compressed body (Content-Encoding: %s), although we accept only gzip", encoding)
	case !isText:
		return fmt.Sprintf("a body that is not UTF-8 text (it looks like %s)", sniffed)
	}
	return ""
}

// The specification has a server answer 404 for a session that it has lost, usually by a restart, but servers also use
// other statuses and JSON-RPC errors. An HTTP refusal that names the session is taken at its word. Any other failure is
// checked with a ping, since ending a live session would lose the server's state.
var (
	// lostSessionWords are the usual ways to say that a session is unknown.
	lostSessionWords = lazy.Regexp(`(?i)(valid|unknown|missing|expired|no|no such|no active)[ _-]session|` +
		`session.{0,60}(not.found|expired|invalid|unknown|terminated|not exist)|mcp-session-id|not initialized`)
	// noHandshakeWords are how SDKs refuse a request before the handshake, while they do answer a ping.
	noHandshakeWords = lazy.Regexp(`(?i)^(bad request: )?server (is )?not initialized|before initialization|during session initialization`)
)

// retireIfSessionLost retires the connection, and reports so, if a refusal says that the server does not know the session.
func (l *Link) retireIfSessionLost(request *http.Request, refusal *fault.Failure, body []byte) bool {
	carriesSession := request.Method == http.MethodPost && (request.Header.Get(sessionHeader) != "" || l.isSSE)
	namesSession := refusal.RPC.Code != jsonrpc.CodeInvalidParams && lostSessionWords().Match(body)
	isLost := carriesSession && refusal.Status != http.StatusTooManyRequests && (refusal.Status == http.StatusNotFound || namesSession)
	if isLost {
		l.conn.Retire(fault.ErrSessionLost)
	}
	return isLost
}

// A sessionGuard stands below the OAuth transport and takes out a 401 that is about the session. That transport would
// renew a good token for it, and then ask for a login. A 401 with a challenge is left to it, whatever its words,
// because a login is often called a session too.
type sessionGuard struct {
	link *Link
	next http.RoundTripper
}

func (g sessionGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized || response.Header.Get("WWW-Authenticate") != "" {
		return response, err
	}
	body := readRefusal(response)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if refusal := g.link.describe(response, body); g.link.retireIfSessionLost(request, refusal, body) {
		return nil, refusal
	}
	return response, nil
}

// ShowsLostSession reports whether a request's failure means that the server has lost the session. If it might, ping is
// called: a server that refuses a ping in the same way did not mean that request.
func ShowsLostSession(failure *fault.Failure, ping func() *fault.Failure) bool {
	needsLogin, code := fault.Is(failure, fault.AuthRequired), failure.RPC.Code
	hasPlainMeaning := slices.Contains([]int64{0, jsonrpc.CodeInvalidParams, jsonrpc.CodeMethodNotFound, mcp.CodeURLElicitationRequired}, code)
	switch {
	case isBusy(failure.Status):
		return false
	case !needsLogin && failure.Status < http.StatusBadRequest && hasPlainMeaning && !lostSessionWords().MatchString(failure.RPC.Message):
		return false
	case noHandshakeWords().MatchString(failure.RPC.Message):
		return true
	}
	pinged := ping()
	return pinged != nil && pinged.Status == failure.Status && pinged.RPC.Code == code && pinged.RPC.Message == failure.RPC.Message &&
		fault.Is(pinged, fault.AuthRequired) == needsLogin
}

// isBusy reports whether a status comes from a rate limit or a gateway's outage, and so says nothing about the server.
func isBusy(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}

// A wrongTransport is a cause that points to the other HTTP transport.
type wrongTransport struct{ error }

// SuggestsOtherTransport reports whether a handshake failed as it would at an address of the other HTTP transport.
func SuggestsOtherTransport(failure *fault.Failure) bool {
	_, isWrong := errors.AsType[wrongTransport](failure.Cause)
	switch failure.Status {
	case 0:
		return isWrong
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusGone:
		return true
	}
	return !isBusy(failure.Status) && (failure.RPC.Code == 0 || isWrong)
}
