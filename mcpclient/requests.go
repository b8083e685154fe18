package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/event"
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
	// NeedsToolList says that Supervisor.Check decides by a tool's definition, so that the call waits for a fresh list.
	NeedsToolList bool
	// Checked says that the call has just been checked against this result of Prepare. If its first attempt goes to
	// the same connection, Supervisor.Check is skipped.
	Checked Prepared
	// ReadOnly says that the tool changes nothing, so that a failure can call it safe to repeat.
	ReadOnly bool
	// Principal identifies whose request this is. A question that could be for more than one principal is declined.
	Principal string
	// Supervisor is nil for a request that is always allowed, and whose questions are declined.
	Supervisor Supervisor
}

// A Supervisor allows and follows a tool call, a read or a prompt.
type Supervisor interface {
	// Check has the last word on sending. It runs with no lock held: before each attempt that was not Checked, before
	// each later round, and before the reply to a question that could be this request's. It may run on several
	// goroutines at once. For a tool call, tools is the server's list, or nil if that could not be read. It is
	// fresh if NeedsToolList is set, except before a reply: a server that waits for one may be unable to list.
	//
	// If it fails before the request has left, nothing is sent and its error is returned unchanged.
	Check(tools *catalog.Catalog) error
	event.Listener
}

// A ToolResult is a server's answer to a tool call.
type ToolResult struct {
	Raw []byte // the CallToolResult as it was sent
	// Restarted says that the server has lost its state since this principal's last call. It is set once, and not after
	// a refresh that the principal asked for.
	Restarted bool
}

// Prepared is a server that is ready for a tool call.
type Prepared struct {
	// Tools is the list by which to check the call, or nil if the server could not be listed.
	Tools      *catalog.Catalog
	connection *connection
}

// Prepare does all the waiting that a tool call needs, so that the call can be checked just before it is sent. It
// returns ErrNoSuchTool if the server certainly lacks the tool.
func (s *Server) Prepare(ctx context.Context, options RequestOptions, tool string) (prepared Prepared, err error) {
	err = s.use(ctx, options, false, func(a *attempt) error {
		a.tool, prepared.connection = tool, a.connection
		prepared.Tools, err = a.firstTools(ctx)
		return err
	})
	return prepared, err
}

// An attempt is one try of a request, on a connection that is ready. It is that request's session.Supervisor.
type attempt struct {
	*connection
	event.Listener
	options RequestOptions
	began   time.Time
	tool    string // empty unless it is a tool call
	// refusal is ErrNoSuchTool or the error of Supervisor.Check, if that kept the request from leaving. It is returned as it is.
	refusal error
}

// use runs request on a ready connection. It tries again where fault.Failure.Decide allows that: once after the
// server's own failure, and whenever a refresh or an edit took the connection away.
func (s *Server) use(ctx context.Context, options RequestOptions, isCall bool, request func(*attempt) error) error {
	for resent := false; ; {
		a := &attempt{Listener: options.Supervisor, options: options, began: time.Now()}
		err := s.try(ctx, a, isCall, request)
		if err == nil || a.refusal != nil {
			return err
		}
		options.Checked = Prepared{}
		coded, resend := fault.From(err), false
		if failure, ok := errors.AsType[*fault.Failure](err); ok {
			coded, resend = failure.Decide()
		}
		// A list is harmless to ask for again, however far it got.
		takenAway := a.connection != nil && a.stopped.Load() && (!isCall || resend || coded.Stage == fault.NotSent)
		switch {
		case takenAway && ctx.Err() != nil:
			return fault.From(&fault.Failure{Cause: fault.Interrupted(ctx)})
		case takenAway:
		case resend && !resent && ctx.Err() == nil:
			resent = true
		default:
			return s.redacted(coded)
		}
	}
}

// try makes one attempt, on the current connection.
func (s *Server) try(ctx context.Context, a *attempt, isCall bool, request func(*attempt) error) (err error) {
	c, err := s.acquire(a.options.Principal, isCall)
	if err != nil {
		return err
	}
	defer s.release(c)
	if isCall {
		defer func() { s.endCall(c, a.options.Principal, err == nil) }()
	}
	a.connection = c
	if err := c.awaitStart(ctx, a.options.StartTimeout); err != nil {
		return err
	}
	if isCall && c.rootsApplied != nil {
		_ = wait(ctx, c.rootsApplied, 0) // if the caller has left, the request fails without being sent
	}
	err = request(a)
	if failure, ok := errors.AsType[*fault.Failure](err); ok && fault.Is(failure, fault.AuthRequired) && c.credentialsChanged() {
		c.session.Expire()
		outdated := *failure // a copy, since all who wait for a listing share its failure
		outdated.Ended = c.session.Err()
		return &outdated
	}
	return err
}

// A sendFunc sends a request on a connection.
type sendFunc = func(*connection, session.CallOptions) ([]byte, *fault.Failure)

// send lets request run if the Supervisor's check allows that. It sends nothing on a connection that we have stopped, not
// even if the check stopped it by applying an edit of the config.
func (a *attempt) send(ctx context.Context, request sendFunc) ([]byte, error) {
	if a.options.Checked.connection != a.connection {
		tools, err := a.firstTools(ctx)
		if err != nil {
			return nil, err
		}
		if a.options.Supervisor != nil && !a.stopped.Load() {
			a.refusal = a.options.Supervisor.Check(tools)
		}
	}
	options := session.CallOptions{InactivityTimeout: a.options.InactivityTimeout, Principal: a.options.Principal}
	if a.options.Supervisor != nil {
		options.Supervisor = a
	}
	switch {
	case a.refusal != nil:
		return nil, a.refusal
	case a.stopped.Load():
		return nil, &fault.Failure{Cause: errEntryChanged, Stage: fault.NotSent}
	}
	result, failure := request(a.connection, options)
	if failure != nil {
		failure.IsReadOnly = a.options.ReadOnly
		return nil, failure
	}
	return result, nil
}

// firstTools is toolsForCall for a call that has not been sent yet, where a missing tool is a refusal.
func (a *attempt) firstTools(ctx context.Context) (*catalog.Catalog, error) {
	tools, err := a.toolsForCall(ctx, a.began)
	if errors.Is(err, ErrNoSuchTool) {
		a.refusal = err
	}
	return tools, err
}

func (a *attempt) AllowRound(ctx context.Context) error {
	tools, err := a.toolsForCall(ctx, time.Now())
	if err != nil {
		return err
	}
	return a.options.Supervisor.Check(tools)
}

func (a *attempt) AllowReply() error { return a.options.Supervisor.Check(a.server.Cached()) }

// call makes a request that a Supervisor checks. tool is empty unless it is a tool call.
func (s *Server) call(ctx context.Context, options RequestOptions, tool string, request sendFunc) (result []byte, err error) {
	err = s.use(ctx, options, true, func(a *attempt) error {
		a.tool = tool
		result, err = a.send(ctx, request)
		return err
	})
	return result, err
}

// CallTool calls a tool, or returns ErrNoSuchTool.
func (s *Server) CallTool(ctx context.Context, options RequestOptions, name string, arguments json.RawMessage) (result ToolResult, err error) {
	result.Raw, err = s.call(ctx, options, name, func(c *connection, options session.CallOptions) ([]byte, *fault.Failure) {
		raw, failure := c.session.CallTool(ctx, options, name, arguments)
		if (failure == nil || failure.Stage.MayHaveRun()) && c.holdsState() {
			result.Restarted = s.noteToolCall(c, options.Principal, failure == nil)
		}
		return raw, failure
	})
	return result, err
}

// holdsState reports whether a server can lose state with this connection. A stateless revision has no sessions,
// so a new connection to an address changes nothing.
func (c *connection) holdsState() bool {
	return c.launch.Transport == config.Stdio || !c.session.Info().IsStateless()
}

// ReadResource returns the server's ReadResourceResult as it was sent.
func (s *Server) ReadResource(ctx context.Context, options RequestOptions, uri string) ([]byte, error) {
	return s.call(ctx, options, "", func(c *connection, options session.CallOptions) ([]byte, *fault.Failure) {
		return c.session.ReadResource(ctx, options, uri)
	})
}

// GetPrompt returns the server's GetPromptResult as it was sent.
func (s *Server) GetPrompt(ctx context.Context, options RequestOptions, name string, arguments map[string]string) ([]byte, error) {
	return s.call(ctx, options, "", func(c *connection, options session.CallOptions) ([]byte, *fault.Failure) {
		return c.session.GetPrompt(ctx, options, name, arguments)
	})
}

// Resources lists the server's resources and resource templates.
func (s *Server) Resources(ctx context.Context, options RequestOptions) (resources, templates []catalog.Item, err error) {
	resources, err = s.items(ctx, options, session.Resources)
	if err == nil {
		templates, err = s.items(ctx, options, session.Templates)
	}
	return resources, templates, err
}

// Prompts lists the server's prompts.
func (s *Server) Prompts(ctx context.Context, options RequestOptions) ([]catalog.Item, error) {
	return s.items(ctx, options, session.Prompts)
}

func (s *Server) items(ctx context.Context, options RequestOptions, kind session.Kind) (items []catalog.Item, err error) {
	err = s.use(ctx, options, false, func(a *attempt) error {
		list, failure := a.session.List(ctx, session.CallOptions{InactivityTimeout: options.InactivityTimeout, Principal: options.Principal}, kind)
		if failure != nil {
			return failure
		}
		items = list.Items
		return nil
	})
	return items, err
}
