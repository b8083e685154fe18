package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/stdio"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/internal/web"
	"queqiao-mcp/mcpclient/internal/wire"
)

// This file chooses the attempts to open a session. handshake.go has the requests of one attempt.

const (
	// discoverTimeout bounds server/discover, since some older servers never answer a method that they do not know.
	discoverTimeout = 3 * time.Second
	// slowDiscoverTimeout takes its place once initialize has failed as it does with a newer server.
	slowDiscoverTimeout = 30 * time.Second

	// A Streamable HTTP server may answer a GET with a stream that stays silent, so the wait for an SSE server's first
	// event is limited while the other transport is still a candidate.
	firstEndpointTimeout    = 3 * time.Second
	fallbackEndpointTimeout = 10 * time.Second
)

// Open starts or reaches a server and performs the handshake. ctx bounds only that.
//
// If an HTTP server turns down the entry's transport, the other one is tried at the same address. Servers move from
// SSE to Streamable HTTP without changing a url that ends in /sse, and entries are copied with the wrong type.
func Open(ctx context.Context, options Options) (*Session, *fault.Failure) {
	named, other := options.Launch.Transport, config.SSE
	if named == config.SSE {
		other = config.StreamableHTTP
	}
	session, failure := openOver(ctx, options, named, firstEndpointTimeout)
	if failure == nil || !web.SuggestsOtherTransport(failure) || ctx.Err() != nil {
		return session, failure
	}
	session, otherFailure := openOver(ctx, options, other, fallbackEndpointTimeout)
	switch {
	case otherFailure == nil:
		options.Log.Note("the server speaks %s, not %s. Setting its transport makes it connect sooner", other, named)
		return session, nil
	case !web.SuggestsOtherTransport(otherFailure): // it got further, perhaps as far as a missing login
		return nil, otherFailure
	case errors.Is(failure, web.ErrEndpointLate): // an SSE server after all, but a slow one
		return openOver(ctx, options, named, 0)
	}
	return nil, failure
}

// openOver opens a session over one transport. A zero endpointTimeout is no limit.
func openOver(ctx context.Context, options Options, transport config.Transport, endpointTimeout time.Duration) (*Session, *fault.Failure) {
	launch, began := *options.Launch, time.Now()
	launch.Transport, options.Launch = transport, &launch
	attempt := func(revision string, initializeFirst bool, discoverTimeout time.Duration) *handshake {
		h := &handshake{revision: revision, initializeFirst: initializeFirst, discoverTimeout: discoverTimeout}
		h.open(ctx, options, endpointTimeout)
		return h
	}
	first := attempt(catalog.LastLegacyRevision, transport != config.StreamableHTTP, discoverTimeout)
	for first.failure != nil && first.olderRevision != "" && ctx.Err() == nil { // anew, since a refusal may have spent the session
		first = attempt(first.olderRevision, true, discoverTimeout)
	}
	if first.failure == nil {
		return first.session, nil
	}
	if timeout := first.timeForNewerServer(time.Since(began)); timeout > 0 && ctx.Err() == nil {
		// The first failure usually says more, unless this attempt gets as far as a missing login.
		if second := attempt(first.revision, false, timeout); second.failure == nil {
			return second.session, nil
		} else if fault.Is(second.failure, fault.AuthRequired) {
			return nil, second.failure
		}
	}
	if first.mayDislikeElicitation() && ctx.Err() == nil {
		if older := attempt(lastWithoutModes, true, discoverTimeout); older.failure == nil {
			return older.session, nil
		}
		first.failure.Cause = fmt.Errorf(`%w. It may not accept the capability that "elicitation" in its config entry turns on`, first.failure.Cause)
	}
	return nil, first.failure
}

// mayDislikeElicitation reports whether the attempt failed as it does with a server that rejects members which it does
// not know. Older ones in Java do so for the modes of elicitation, in words that need not name them.
func (h *handshake) mayDislikeElicitation() bool {
	f := h.failure
	refused := f.RPC.Code != 0 || f.Status == http.StatusBadRequest || f.Status == http.StatusInternalServerError
	return h.session.Launch.Elicitation && h.revision > lastWithoutModes && f.Coded() == nil && (refused || strings.Contains(strings.ToLower(f.Output), "elicitation"))
}

// timeForNewerServer returns the time to give server/discover in another attempt, if this one failed as it might with a
// server of 2026-07-28. Otherwise it returns zero.
func (h *handshake) timeForNewerServer(took time.Duration) time.Duration {
	transport, status := h.session.Launch.Transport, h.failure.Status
	switch {
	// The server may have exited because of initialize. One that cannot start at all prints why, and is not run twice.
	case transport == config.Stdio && h.serverEnded && (h.initializeRefused || h.failure.Output == ""):
		return 2*took + slowDiscoverTimeout
	// A slow one refuses initialize, perhaps by a bare status, or answers it with a result that the SDK cannot use.
	case transport == config.StreamableHTTP && h.discoverTimedOut &&
		(h.initializeRefused || h.greeting != nil || status == http.StatusBadRequest || status == http.StatusNotFound):
		return slowDiscoverTimeout
	}
	return 0
}

// open makes this one attempt. If that sets h.failure, nothing of the session is left.
func (h *handshake) open(ctx context.Context, options Options, endpointTimeout time.Duration) {
	s := &Session{Options: options}
	s.conn, h.session = wire.NewConn(s.Log, handler{s}), s
	client, err := steer.NewClient(s.implementation(), s.capabilities(firstModernRevision), steer.Hooks{Handshake: h.order, Listen: s.keepListening, Answer: s.answer})
	if s.Launch.Transport != config.Stdio {
		h.web = web.New(s.conn, web.Options{
			Launch: s.Launch, UserAgent: "queqiao-mcp/" + s.Version, Authorize: s.Authorize, EndpointTimeout: endpointTimeout,
		})
		s.link = h.web
	} else if err == nil {
		s.link, err = stdio.Start(s.conn, s.Launch, s.Output)
	}
	if err != nil {
		h.failure = &fault.Failure{Cause: fault.New(fault.ServerUnavailable, "%v.", err)}
		return
	}

	stopWatching := context.AfterFunc(ctx, func() { s.conn.End(context.Cause(ctx)) })
	s.sdk, err = client.Connect(ctx, s.link, nil)
	stopWatching()
	if err != nil {
		h.serverEnded, h.failure = s.Err() != nil, h.explain(err)
		s.Close(h.failure.Cause)
		return
	}
	h.failure = nil
	s.info = parseInfo(s.Log.RedactDefinition(h.greeting, ""), s.sdk.InitializeResult().ProtocolVersion)
	go func() {
		_ = s.sdk.Wait()
		s.conn.Retire(errors.New("the server closed the connection"))
	}()
}

// explain returns the failure of an attempt that the SDK has ended with err. No request of a caller's has left.
func (h *handshake) explain(err error) *fault.Failure {
	s := h.session
	failure := fault.Failure{Cause: errors.New("the server failed the handshake: " + s.Log.Excerpt(err.Error()))}
	if ended := s.Err(); ended != nil && !h.initializeRefused {
		failure.Cause = ended
	} else if h.failure != nil {
		failure = *h.failure
	} else if opening, ok := errors.AsType[*fault.Failure](err); ok { // of the GET that opens an SSE session
		failure = *opening
	}
	failure.Stage, failure.Ended, failure.Output = fault.NotSent, nil, s.Output.Tail()
	return &failure
}

func (o Options) implementation() *mcp.Implementation {
	return &mcp.Implementation{Name: "queqiao-mcp", Version: o.Version}
}

// capabilities returns what we advertise under a revision. Sampling is never among them.
func (o Options) capabilities(revision string) *mcp.ClientCapabilities {
	capabilities := &mcp.ClientCapabilities{}
	if o.Launch.Elicitation {
		capabilities.Elicitation = &mcp.ElicitationCapabilities{}
		if revision > lastWithoutModes {
			capabilities.Elicitation.Form, capabilities.Elicitation.URL = &mcp.FormElicitationCapabilities{}, &mcp.URLElicitationCapabilities{}
		}
	}
	if len(o.Launch.Roots) > 0 {
		// A change of roots starts a new session, so listChanged is not declared.
		capabilities.RootsV2 = &mcp.RootCapabilities{} //nolint:staticcheck // 2026-07-28 deprecates roots, but servers still need them
	}
	if revision >= firstModernRevision { // under 2025-11-25 a client starts tasks without declaring anything
		capabilities.Extensions = object{tasksExtension: object{}}
	}
	return capabilities
}

// parseInfo reads the result of initialize or server/discover.
func parseInfo(greeting []byte, revision string) catalog.Info {
	result := gjson.ParseBytes(greeting)
	server := result.Get("serverInfo")
	if !server.Exists() {
		server = result.Get("_meta." + gjson.Escape(mcp.MetaKeyServerInfo))
	}
	return catalog.Info{
		Name:            server.Get("name").String(),
		Version:         server.Get("version").String(),
		Title:           server.Get("title").String(),
		ProtocolVersion: revision,
		Instructions:    result.Get("instructions").String(),
		Capabilities:    json.RawMessage(result.Get("capabilities").Raw),
	}
}
