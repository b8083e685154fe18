package session

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/web"
	"queqiao-mcp/mcpclient/internal/wire"
	"queqiao-mcp/mcpclient/lazy"
)

const (
	lastWithoutModes    = "2025-06-18" // of elicitation
	firstModernRevision = "2026-07-28"
)

// legacyRevisions are those that start with initialize, newest first.
var legacyRevisions = []string{catalog.LastLegacyRevision, lastWithoutModes, "2025-03-26", "2024-11-05"}

// A handshake is one attempt to open a session: how it is made, and what came of it.
type handshake struct {
	revision string // the one that initialize asks for
	// Older stdio servers may exit on server/discover or ignore it, and a slow start looks the same as silence.
	// So they get initialize first, which a newer server has to refuse.
	initializeFirst bool
	discoverTimeout time.Duration

	session *Session
	web     *web.Link // nil on stdio

	initialized       mcp.Result // with initializeErr, the outcome of an initialize that was sent first
	initializeErr     error
	greeting          []byte         // the last result
	failure           *fault.Failure // of the failed requests, the one that says most
	initializeRefused bool           // initialize got a JSON-RPC error
	olderRevision     string         // the one that the refusal of initialize points to, if any
	discoverTimedOut  bool
	serverEnded       bool
}

// order orders and observes the requests of the SDK's handshake, which tries server/discover and then initialize.
func (h *handshake) order(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch {
		case method == wire.Discover && h.initializeFirst && !h.initializeRefused:
			h.initialized, h.initializeErr = h.initialize(ctx, next, request)
			if !h.initializeRefused || h.olderRevision != "" {
				return nil, errors.New("no discovery") // the SDK goes on to initialize
			}
			if suggestsNewerServer(h.failure.RPC) {
				h.discoverTimeout = slowDiscoverTimeout
			}
			fallthrough
		case method == wire.Discover:
			result, _, err := h.send(ctx, next, method, request, h.discoverTimeout)
			return result, err
		case method == wire.Initialize && h.initializeFirst:
			return h.initialized, h.initializeErr
		case method == wire.Initialize:
			return h.initializeAfterDiscovery(ctx, next, request)
		}
		// A server asks for the roots as soon as it hears that we are ready, and drops a request for which it has no stream.
		if h.session.Launch.Transport == config.StreamableHTTP && h.session.takesRequests() {
			h.web.AwaitStream(ctx)
		}
		return next(ctx, method, request)
	}
}

// takesRequests reports whether the server is told that it may ask for something.
func (o Options) takesRequests() bool { return o.Launch.Elicitation || len(o.Launch.Roots) > 0 }

// send makes one request of the handshake, and records how it went. err is the failure as the SDK is to see it.
func (h *handshake) send(ctx context.Context, next mcp.MethodHandler, method string, request mcp.Request, timeout time.Duration) (result mcp.Result, _ *fault.Failure, err error) {
	raw, failure := h.session.request(ctx, &wire.ClientRequest{Timeout: timeout}, func(ctx context.Context) error {
		result, err = next(ctx, method, request)
		return err
	})
	if failure != nil {
		// A refusal of initialize says more than what an older server then makes of server/discover.
		if !h.initializeRefused {
			h.failure = failure
		}
		h.initializeRefused = h.initializeRefused || method == wire.Initialize && failure.RPC.Code != 0
		h.discoverTimedOut = h.discoverTimedOut || fault.Is(failure, fault.Timeout)
		return nil, failure, errors.Join(failure, &failure.RPC) // by which the SDK negotiates a revision
	}
	h.greeting = raw
	if method == wire.Initialize {
		h.failure = nil
		if h.web != nil && (h.session.takesRequests() || gjson.GetBytes(raw, "capabilities.tools.listChanged").Bool()) {
			h.web.WantStream()
		}
	}
	return result, nil, err
}

// initialize asks for h.revision, with the capabilities that such a revision has.
func (h *handshake) initialize(ctx context.Context, next mcp.MethodHandler, sdkRequest mcp.Request) (mcp.Result, error) {
	session, _ := sdkRequest.GetSession().(*mcp.ClientSession)
	params := &mcp.InitializeParams{ProtocolVersion: h.revision, ClientInfo: h.session.implementation(), Capabilities: h.session.capabilities(h.revision)}
	result, failure, err := h.send(ctx, next, wire.Initialize, &mcp.InitializeRequest{Session: session, Params: params}, 0)
	h.olderRevision = olderRevision(failure, h.revision)
	return result, err
}

// initializeAfterDiscovery tries the older handshake on a server that has failed server/discover.
func (h *handshake) initializeAfterDiscovery(ctx context.Context, next mcp.MethodHandler, request mcp.Request) (mcp.Result, error) {
	discovery := h.failure
	h.greeting = nil
	switch {
	case discovery == nil || h.discoverTimedOut || discovery.Coded() == nil && discovery.Status != http.StatusTooManyRequests:
		return h.initialize(ctx, next, request)
	case !fault.Is(discovery, fault.AuthRequired): // such as a rate limit, which is no sign of an older server
		return nil, discovery
	}
	// Some gateways answer 401 to any method that they do not know. If initialize fails too, the credentials are bad.
	result, err := h.initialize(ctx, next, request)
	if err != nil && h.olderRevision == "" {
		h.failure, h.initializeRefused = discovery, false
	}
	return result, err
}

// newerServerWords are in a newer server's refusal of initialize, whatever its code.
var newerServerWords = lazy.Regexp(`(?i)_meta|protocol.?version|server/discover|` + firstModernRevision)

// suggestsNewerServer tells a refusal of initialize itself from an older server's own trouble, such as a missing key,
// which should be reported without a long wait.
func suggestsNewerServer(refusal jsonrpc.Error) bool {
	return refusal.Code == jsonrpc.CodeMethodNotFound || refusal.Code == jsonrpc.CodeInvalidParams ||
		refusal.Code == mcp.CodeUnsupportedProtocolVersion || newerServerWords().MatchString(refusal.Message)
}

// refusesRevision must not match a newer server's complaint that _meta lacks the protocol version.
var refusesRevision = lazy.Regexp(`(?i)(unsupported|unknown|invalid|incompatible) (mcp )?protocol.?version|protocol.?version.{0,30}(not supported|mismatch)`)

// olderRevision returns the revision to try after a failed initialize, or "". A server that lacks the revision asked
// for should answer with one of its own, but some refuse instead.
func olderRevision(refusal *fault.Failure, asked string) string {
	older := legacyRevisions[slices.Index(legacyRevisions, asked)+1:]
	if refusal == nil || refusal.Status >= http.StatusInternalServerError || len(older) == 0 {
		return ""
	}
	said := refusal.RPC.Message + refusal.Body
	if named := slices.IndexFunc(older, func(revision string) bool { return strings.Contains(said, revision) }); named >= 0 {
		return older[named]
	}
	if refusesRevision().MatchString(said) && refusal.RPC.Code != mcp.CodeUnsupportedProtocolVersion && !strings.Contains(said, firstModernRevision) {
		return older[0]
	}
	return ""
}
