package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptrace"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/origin"
	"queqiao-mcp/mcpclient/internal/wire"
	"queqiao-mcp/mcpclient/paths"
)

// This file takes a request to the network, and explains one that gets no response.

// drainTimeout is how long a response is still read after its answer, so that its connection can be used again.
const drainTimeout = time.Second

// do sends a request to the server. The request ends with its own context or with the connection, and the caller closes
// the response's body. r is nil for a message that belongs to no request of ours.
func (l *Link) do(request *http.Request, r *wire.ClientRequest) (*http.Response, *fault.Failure) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(request.Context()))
	stopWatchingLink := context.AfterFunc(l.conn.Aborted(), cancel)
	stopWatchingRequest := context.AfterFunc(request.Context(), func() {
		if r != nil && r.HasOutcome() {
			time.AfterFunc(drainTimeout, cancel)
		} else {
			cancel()
		}
	})
	cleanUp := func() { stopWatchingLink(); stopWatchingRequest(); cancel() }
	response, err := l.client.Do(request.WithContext(ctx))
	if err != nil {
		cleanUp()
		return nil, l.explainNoResponse(err)
	}
	response.Body = &bodyWithCleanUp{response.Body, cleanUp}
	return response, nil
}

type bodyWithCleanUp struct {
	io.ReadCloser
	cleanUp func()
}

func (b *bodyWithCleanUp) Close() error {
	defer b.cleanUp()
	return b.ReadCloser.Close()
}

// explainNoResponse explains an error of the HTTP client.
func (l *Link) explainNoResponse(err error) *fault.Failure {
	if failure, ok := errors.AsType[*fault.Failure](err); ok { // from the sessionGuard
		return failure
	}
	if coded, ok := errors.AsType[*fault.Error](err); ok { // the OAuth transport has no token that the server takes
		return &fault.Failure{Cause: coded, Stage: fault.Refused}
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL may hold a key
	}
	words := l.conn.Log.Excerpt(err.Error())
	if advice := tlsAdvice(err); advice != "" {
		return noAnswer(fault.New(fault.ServerUnavailable, "no secure connection to the server could be made (%s).", words).WithAdvice(advice))
	}
	cause := errors.New("the server could not be reached, or dropped the connection: " + words)
	// A refused connection means that the server is gone, and its session with it. Other trouble with the network may pass.
	_, isLookup := errors.AsType[*net.DNSError](err)
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" && !dial.Timeout() && !isLookup && !errors.Is(err, context.Canceled) {
		l.conn.Retire(cause)
	}
	return noAnswer(cause)
}

// tlsAdvice says how to cure a failed TLS handshake, or returns "" for any other error. There is no way to turn the
// check off, since a request carries the server's credentials.
func tlsAdvice(err error) string {
	if errors.Is(err, http.ErrSchemeMismatch) {
		return "It does not speak HTTPS on that port: check whether its url should start with http://."
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		return ""
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "Use a host name in its url that the certificate lists, or issue the certificate again with this host as a subject alternative name."
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "Renew the certificate, or correct this computer's clock."
	}
	advice := "If you trust it, or the proxy that signed it, save the issuer's certificate as ca.crt (PEM), " +
		trustSteps(runtime.GOOS, paths.UnderWSL())
	if os.Getenv("NODE_EXTRA_CA_CERTS") != "" {
		advice += " NODE_EXTRA_CA_CERTS is not read."
	}
	return advice
}

// trustSteps says how to make a system trust the file ca.crt.
func trustSteps(system string, inWSL bool) string {
	const linux = "set SSL_CERT_FILE to its path or add it to the system's store (on Debian and Ubuntu: " +
		"sudo cp ca.crt /usr/local/share/ca-certificates/ && sudo update-ca-certificates), and restart the Worker."
	switch {
	case system == "windows":
		return "and run: certutil -user -addstore Root ca.crt"
	case system == "darwin":
		return "and run: security add-trusted-cert -k ~/Library/Keychains/login.keychain-db ca.crt"
	case inWSL:
		return linux + " WSL does not use the certificates that Windows trusts."
	}
	return linux
}

// ownHeaders are never taken from the config, where they arrive with headers copied from a browser or from curl.
// They say which formats we can read and write.
var ownHeaders = []string{"Accept", "Accept-Encoding", "Content-Type"}

// A sender is the last step before the network. It adds the headers, and notes that a request has left.
type sender struct {
	link *Link
	// cookies go back to the server, because a load balancer may use one to keep a session on the instance that knows
	// it. Here they are also seen in the responses that a redirect or a token's renewal consumes.
	cookies *cookiejar.Jar
}

func newSender(l *Link) sender {
	jar, _ := cookiejar.New(nil) // never fails
	return sender{link: l, cookies: jar}
}

func (s sender) RoundTrip(request *http.Request) (*http.Response, error) {
	if !origin.Same(s.link.Launch.URL, request.URL) {
		return nil, errors.New("it named an endpoint at another origin, where nothing is sent")
	}
	ctx := request.Context()
	r := wire.RequestOf(ctx)
	if r != nil { // until there is a connection, a failure means that nothing was sent
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { r.MarkSent() }})
	}
	request = request.Clone(ctx)
	if prefix := s.link.endpointPrefix.Load(); prefix != nil && request.Method == http.MethodPost && request.Response == nil { // not after a redirect
		request.URL.RawPath = *prefix + request.URL.EscapedPath()
		request.URL.Path, _ = url.PathUnescape(request.URL.RawPath)
	}
	if r != nil && r.TaskID != "" && request.Method == http.MethodPost {
		request.Header.Set("Mcp-Name", headerValue(r.TaskID))
	}
	request.Header.Set("User-Agent", s.link.UserAgent)
	for name, value := range s.link.Launch.Headers {
		if strings.EqualFold(name, "Host") {
			request.Host = value
		} else if !slices.Contains(ownHeaders, http.CanonicalHeaderKey(name)) {
			request.Header.Set(name, value)
		}
	}
	configured := http.Request{Header: http.Header{"Cookie": request.Header["Cookie"]}}
	for _, cookie := range s.cookies.Cookies(request.URL) {
		if _, err := configured.Cookie(cookie.Name); err != nil { // the entry's own Cookie header wins
			request.AddCookie(cookie)
		}
	}
	response, err := s.link.network.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	cookies := response.Cookies()
	for _, cookie := range cookies {
		cookie.Domain = "" // behind a tunnel or a Host header, the server's name for itself is not the one in our url
	}
	s.cookies.SetCookies(request.URL, cookies)
	return response, nil
}

// headerValue returns text as it is if a header can hold it, and otherwise in MCP's Base64 spelling.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	if strings.HasPrefix(text, prefix) || strings.TrimSpace(text) != text || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
	}
	return text
}
