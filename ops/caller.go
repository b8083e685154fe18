package ops

import (
	"context"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/saved"
)

const (
	// foregroundTimeout leaves time to deliver an error within 120 s. Queqiao's Gateway gives up at 125 s.
	foregroundTimeout = 119 * time.Second
	// handleAfter answers with a handle well before the foreground timeout would fail the operation.
	handleAfter = 100 * time.Second
)

// These end an operation whose work may go on under a handle.
var (
	errForegroundTimeout = fault.New(fault.Timeout, "the operation reached its limit of two minutes.")
	errClientTimeout     = fault.New(fault.Timeout, `the operation reached the time within which the config's "client" wants an answer.`)
)

// A Caller is who asks, and within what limits. The zero value is nobody, and sees nothing.
type Caller struct {
	Principal
	Limits
	// Relist makes describe ask the server for its tools, where the catalogue would otherwise do.
	Relist bool `json:"relist,omitempty"`
	// ForCall says that describe is the first step of a call, so that its failure is recorded as the call's. A server
	// that runs but cannot list its tools then gives an empty answer, since it may still be called.
	ForCall bool `json:"forCall,omitempty"`
	// OnProgress may be nil, and must not block.
	OnProgress func(mcpclient.Progress) `json:"-"`
}

// A Principal is a Workspace, or the owner of the config, who comes through the command line or serve.
type Principal struct {
	// IsOwner is ignored when there is a WorkspaceID.
	IsOwner     bool   `json:"isOwner,omitempty"`
	WorkspaceID string `json:"workspaceId,omitempty"`
	// Root is the folder that ${workspaceFolder} stands for. It is empty if the host does not tell.
	Root string `json:"root,omitempty"`
	// ViaServe marks a client of serve. It sees the servers that the owner or its WorkspaceID does, but is neither.
	ViaServe bool `json:"viaServe,omitempty"`
}

// identity names whose work, saved scripts and seen shapes these are, within one config file.
func (p Principal) identity() string {
	switch {
	case p.ViaServe:
		return "serve"
	case p.WorkspaceID != "":
		return "workspace " + p.WorkspaceID
	}
	return saved.Owner
}

// owner says whose stored results these are.
func (c Caller) owner() caller.Identity {
	if c.ViaServe || !c.isModel() {
		return caller.Identity{Name: c.identity()}
	}
	return caller.Identity{Name: c.identity(), Root: c.Root}
}

// isModel reports whether the caller comes through Queqiao or serve, and not through a command.
func (c Caller) isModel() bool { return !c.Patient }

func (p Principal) isNobody() bool { return !p.IsOwner && p.WorkspaceID == "" }

func (p Principal) workspace() mcpclient.Workspace {
	return mcpclient.Workspace{ID: p.WorkspaceID, Root: p.Root}
}

// A Host is what delivers an answer to a model.
type Host = caller.Host

// The hosts, which package caller describes.
const (
	TextHost   = caller.TextHost   // an older Queqiao
	NativeHost = caller.NativeHost // a newer Queqiao
	MCPHost    = caller.MCPHost    // a client of serve
)

// Limits say how long a caller waits and how much it can take. The zero value is a model behind an older Queqiao.
type Limits struct {
	Host Host `json:"host,omitempty"`
	// Timeout, unless zero, bounds the whole operation in place of every other limit of time.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Patient lifts the limits of time that a host imposes: the caller waits for a slow start, for an operation of any
	// length, and for long work without taking a handle. A server's silence still ends a call.
	Patient bool `json:"patient,omitempty"`
	// WholeAnswers lifts the bounds on an answer's size and on the length of a page.
	WholeAnswers bool `json:"wholeAnswers,omitempty"`
}

// client returns the limits of the AI client, which are zero for a command and for a config that sets none.
func (r *activeRequest) client() config.Client {
	if !r.caller.isModel() {
		return config.Client{}
	}
	return r.config().Client
}

// operationContext bounds a whole operation.
func (r *activeRequest) operationContext(ctx context.Context) (context.Context, context.CancelFunc) {
	within := r.client().AnswerWithin
	within -= min(within/5, time.Second) // for writing the answer
	switch {
	case within > 0 && (r.caller.Timeout == 0 || within < r.caller.Timeout):
		return context.WithTimeoutCause(ctx, within, errClientTimeout)
	case r.caller.Timeout > 0:
		return fault.Within(ctx, r.caller.Timeout)
	case r.caller.Patient:
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, foregroundTimeout, errForegroundTimeout)
}

// timeouts says how long a request waits for a server. Work in the background has only its job's limit, and so has
// work that gets a handle in time for the client, unless the server's entry asks for more.
func (r *activeRequest) timeouts(server *mcpclient.Server) (options mcpclient.RequestOptions) {
	if r.caller.Timeout > 0 || r.inBackground || r.client().AnswerWithin > 0 && !server.Config().SetsTimeout {
		return options
	}
	options.InactivityTimeout = server.Config().Timeout
	if !r.caller.Patient {
		options.StartTimeout = server.Config().Timeout
	}
	return options
}
