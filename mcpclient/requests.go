package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/session"
)

// RequestOptions say how long a caller waits for a server, and on what condition its request may be sent.
type RequestOptions struct {
	// StartTimeout bounds the wait for the server's start and for its list of tools. Zero is no limit.
	StartTimeout time.Duration
	// BeforeSend, unless nil, runs after all waiting and just before each attempt to send a call, a read or a prompt.
	// If it fails, nothing is sent and its error is returned unchanged. For a tool call, tools is the connection's
	// latest list, or nil if the server could not be listed. waited is false if the request is on its first attempt
	// and found everything ready. It runs with no lock held.
	BeforeSend func(tools *Catalog, waited bool) error
	// NeedsToolList makes a tool call wait for a listing that is under way, where an older list would otherwise do.
	NeedsToolList bool
	CallOptions
}

// A ToolResult is a server's answer to a tool call.
type ToolResult struct {
	Raw []byte // the CallToolResult as it was sent
	// Restarted is set on the first result of a process or session that replaced one which had been called.
	Restarted bool
}

// ErrRejectedArguments accompanies the error of a call whose arguments the server refused.
var ErrRejectedArguments = errors.New("rejected arguments")

// A refusal carries the error of RequestOptions.BeforeSend past the retries and the redaction.
type refusal struct{ error }

// An attempt is one try of a request, on a connection that is ready.
type attempt struct {
	*connection
	options RequestOptions
	// waited is set if the request has waited for a start, for roots, for a listing or for an earlier attempt.
	waited bool
	// sent is set once a call, a read or a prompt has been handed to the session. It stays false for a list, which
	// is harmless to ask for again.
	sent bool
}

// send asks BeforeSend, and then lets request run. It sends nothing on a connection that we have stopped, not even if
// BeforeSend stopped it by applying an edit of the config.
func (a *attempt) send(tools *Catalog, request func() ([]byte, error)) ([]byte, error) {
	if a.options.BeforeSend != nil && !a.stopped.Load() {
		if err := a.options.BeforeSend(tools, a.waited); err != nil {
			return nil, refusal{err}
		}
	}
	if a.stopped.Load() {
		return nil, errStopped
	}
	a.sent = true
	return request()
}

// errStopped ends an attempt whose connection we stopped before anything could run on it.
var errStopped = errors.New("stopped before the request was sent")

// use runs request on a ready connection. It is the only place that tries again, and only for a request that certainly
// did not run: once after the server's own failure, and whenever a refresh or an edit took its connection away.
func (s *Server) use(ctx context.Context, options RequestOptions, isCall bool, request func(*attempt) error) error {
	for resent, isRetry := false, false; ; isRetry = true {
		err := s.try(ctx, &attempt{options: options, waited: isRetry}, isCall, request)
		failure, _ := errors.AsType[*session.Failure](err)
		refused, isRefusal := errors.AsType[refusal](err)
		switch {
		case err == nil || errors.Is(err, ErrNoSuchTool):
			return err
		case isRefusal:
			return refused.error
		case errors.Is(err, errStopped) && ctx.Err() != nil:
			return fault.New(fault.Interrupted(ctx).Code, "%s Nothing was sent.", fault.Interrupted(ctx).Message)
		case errors.Is(err, errStopped):
		case failure != nil && failure.Resendable && !resent:
			resent = true
		case failure != nil && failure.RPCCode == jsonrpc.CodeInvalidParams:
			return errors.Join(s.redacted(err), ErrRejectedArguments)
		default:
			return s.redacted(err)
		}
	}
}

// try makes one attempt, on the current connection.
func (s *Server) try(ctx context.Context, a *attempt, isCall bool, request func(*attempt) error) (err error) {
	c, err := s.acquire(isCall)
	if err != nil {
		return err
	}
	defer func() { s.release(c, isCall && err == nil) }()
	a.connection, a.waited = c, a.waited || !c.takesCalls()
	err = c.awaitStart(ctx, a.options.StartTimeout)
	isReady := err == nil
	if isReady {
		if isCall && c.rootsApplied != nil {
			_ = wait(ctx, c.rootsApplied, 0) // if the caller has left, the request fails without being sent
		}
		err = request(a)
	}
	_, isRefusal := errors.AsType[refusal](err)
	switch {
	case err == nil || isRefusal:
	case c.stopped.Load() && !a.mayHaveRun(err):
		return errStopped
	case isReady && fault.Is(err, fault.AuthRequired) && c.credentialsChanged():
		c.session.Expire()
		return &session.Failure{Fault: fault.From(err), Resendable: true}
	}
	return err
}

// mayHaveRun reports whether the server may have acted on an attempt that ended with err.
func (a *attempt) mayHaveRun(err error) bool {
	failure, _ := errors.AsType[*session.Failure](err)
	return a.sent && (failure == nil || !failure.Resendable)
}

// CallTool calls a tool, or returns ErrNoSuchTool.
func (s *Server) CallTool(ctx context.Context, options RequestOptions, name string, arguments json.RawMessage) (result ToolResult, err error) {
	err = s.use(ctx, options, true, func(a *attempt) error {
		tools, err := a.checkTool(ctx, name)
		if err != nil {
			return err
		}
		result.Raw, err = a.send(tools, func() ([]byte, error) { return a.session.CallTool(ctx, options.CallOptions, name, arguments) })
		if a.mayHaveRun(err) && a.holdsState() {
			result.Restarted = s.noteToolCall(a.connection, err == nil)
		}
		return err
	})
	return result, err
}

// holdsState reports whether a server can lose state with this connection. A stateless revision has no sessions,
// so a new connection to an address changes nothing.
func (c *connection) holdsState() bool {
	return c.launch.Transport == config.Stdio || !c.isStatelessRevision()
}

// ReadResource returns the server's ReadResourceResult as it was sent.
func (s *Server) ReadResource(ctx context.Context, options RequestOptions, uri string) (result []byte, err error) {
	err = s.use(ctx, options, true, func(a *attempt) error {
		result, err = a.send(nil, func() ([]byte, error) { return a.session.ReadResource(ctx, options.CallOptions, uri) })
		return err
	})
	return result, err
}

// GetPrompt returns the server's GetPromptResult as it was sent.
func (s *Server) GetPrompt(ctx context.Context, options RequestOptions, name string, arguments map[string]string) (result []byte, err error) {
	err = s.use(ctx, options, true, func(a *attempt) error {
		result, err = a.send(nil, func() ([]byte, error) { return a.session.GetPrompt(ctx, options.CallOptions, name, arguments) })
		return err
	})
	return result, err
}

// Resources lists the server's resources and resource templates.
func (s *Server) Resources(ctx context.Context, options RequestOptions) (resources, templates []session.Item, err error) {
	if resources, err = s.items(ctx, options, session.Resources); err == nil {
		templates, err = s.items(ctx, options, session.Templates)
	}
	return resources, templates, err
}

// Prompts lists the server's prompts.
func (s *Server) Prompts(ctx context.Context, options RequestOptions) ([]session.Item, error) {
	return s.items(ctx, options, session.Prompts)
}

func (s *Server) items(ctx context.Context, options RequestOptions, kind session.Kind) (items []session.Item, err error) {
	err = s.use(ctx, options, false, func(a *attempt) error {
		list, err := a.session.List(ctx, options.CallOptions, kind)
		items = list.Items
		return err
	})
	return items, err
}
