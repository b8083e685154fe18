package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/session"
)

// RequestOptions say whose a request is, and how long it waits for the server. A zero timeout is no limit.
type RequestOptions struct {
	// StartTimeout bounds the wait for the server's start and for its list of tools.
	StartTimeout time.Duration
	// InactivityTimeout is the longest wait for an answer or for progress. It does not run while a question is open,
	// and a task that answers its polls counts as active.
	InactivityTimeout time.Duration
	// NeedsToolList says that Caller.Check decides by a tool's definition, so that the call waits for a fresh list.
	NeedsToolList bool
	// Principal identifies whose request this is. A question that could be for more than one principal is declined.
	Principal string
	// Caller is nil for a request that is always allowed, and whose questions are declined.
	Caller Caller
}

// A Caller is on whose behalf a tool call, a read or a prompt is sent.
type Caller interface {
	// Check has the last word on sending. It runs after all waiting and with no lock held: before each attempt, before
	// each later round, and before the reply to a question that could be this request's. It may run on several
	// goroutines at once. For a tool call, tools is the server's list, or nil if there is no fresh one.
	//
	// If it fails before the request has left, nothing is sent and its error is returned unchanged.
	Check(tools *Catalog) error
	Listener
}

// A Listener follows a request that has been sent.
type Listener interface {
	Ask(context.Context, Question) (Reply, error)
	Awaited() <-chan struct{}
	Report(Event)
}

// An Event is news of a running request. One of its fields is set.
type Event struct {
	Progress *Progress
	// IsTask says that the server runs the request as a task, which may take long.
	IsTask bool
	// Unanswered completes the sentence "the server asked a question, but …".
	Unanswered string
}

func (a *attempt) callOptions(tools func() *Catalog) session.CallOptions {
	options, caller := session.CallOptions{InactivityTimeout: a.options.InactivityTimeout, Principal: a.options.Principal}, a.options.Caller
	if caller == nil {
		return options
	}
	options.OnProgress = func(progress Progress) { caller.Report(Event{Progress: &progress}) }
	options.OnTask = func() { caller.Report(Event{IsTask: true}) }
	options.OnQuestionRefused = func(why string) { caller.Report(Event{Unanswered: why}) }
	options.Awaited = caller.Awaited
	options.BeforeResend = func() error { return caller.Check(tools()) }
	options.Ask = func(ctx context.Context, question Question) (Reply, error) {
		reply, err := caller.Ask(ctx, question)
		if err != nil {
			return reply, err
		}
		if err := caller.Check(tools()); err != nil {
			caller.Report(Event{Unanswered: "its owner has since forbidden this call"})
			return Reply{}, err
		}
		return reply, nil
	}
	return options
}

// A ToolResult is a server's answer to a tool call.
type ToolResult struct {
	Raw []byte // the CallToolResult as it was sent
	// Restarted is set on the first result of a process or session that replaced one which had been called.
	Restarted bool
}

// A refusal carries the error of Caller.Check past the retries and the redaction.
type refusal struct{ error }

// An attempt is one try of a request, on a connection that is ready.
type attempt struct {
	*connection
	options RequestOptions
	// sent is set once a call, a read or a prompt has been handed to the session. It stays false for a list, which
	// is harmless to ask for again.
	sent bool
}

// send asks Caller.Check, and then lets request run. It sends nothing on a connection that we have stopped, not even if
// Caller.Check stopped it by applying an edit of the config.
func (a *attempt) send(tools *Catalog, request func() ([]byte, error)) ([]byte, error) {
	if a.options.Caller != nil && !a.stopped.Load() {
		if err := a.options.Caller.Check(tools); err != nil {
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
	for resent := false; ; {
		err := s.try(ctx, &attempt{options: options}, isCall, request)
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
	a.connection = c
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
		result.Raw, err = a.send(tools, func() ([]byte, error) { return a.session.CallTool(ctx, a.callOptions(s.Cached), name, arguments) })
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
		result, err = a.send(nil, func() ([]byte, error) { return a.session.ReadResource(ctx, a.callOptions(s.Cached), uri) })
		return err
	})
	return result, err
}

// GetPrompt returns the server's GetPromptResult as it was sent.
func (s *Server) GetPrompt(ctx context.Context, options RequestOptions, name string, arguments map[string]string) (result []byte, err error) {
	err = s.use(ctx, options, true, func(a *attempt) error {
		result, err = a.send(nil, func() ([]byte, error) { return a.session.GetPrompt(ctx, a.callOptions(s.Cached), name, arguments) })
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
		list, err := a.session.List(ctx, a.callOptions(s.Cached), kind)
		items = list.Items
		return err
	})
	return items, err
}
