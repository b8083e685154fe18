// Package scope finds the servers and tools that a caller may use, and words the error where there is none.
package scope

import (
	"fmt"
	"slices"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/pins"
	"queqiao-mcp/ops/internal/policy"
)

// A Scope is what one caller may see and use, under the config as it was at one moment.
type Scope struct {
	mcpclient.View
	Caller caller.Caller

	pool *mcpclient.Pool
	pins *pins.Store
}

// New returns a caller's present scope.
func New(pool *mcpclient.Pool, pins *pins.Store, who caller.Caller) Scope {
	return Scope{pool.Current(), who, pool, pins}
}

// Latest applies any edit of the config file. Take it after a wait, since it may allow less than s does.
func (s Scope) Latest() Scope { return New(s.pool, s.pins, s.Caller) }

// Sees reports whether the caller may see a server.
func (s Scope) Sees(server *mcpclient.Server) bool {
	return policy.SeesServer(server.Config(), s.Caller)
}

// Hides reports whether a server of this name exists, and is hidden from the caller.
func (s Scope) Hides(name string) bool {
	server := s.Server(name)
	return server != nil && !s.Sees(server)
}

// Visible returns the caller's instance of each server that it sees, the disabled and the wrong ones included.
func (s Scope) Visible() (servers []*mcpclient.Server) {
	for _, server := range s.Servers {
		if s.Sees(server) {
			servers = append(servers, server.For(s.Caller.Workspace()))
		}
	}
	return servers
}

// Enabled returns the visible servers that are not turned off.
func (s Scope) Enabled() []*mcpclient.Server {
	return slices.DeleteFunc(s.Visible(), func(server *mcpclient.Server) bool { return !server.Config().Enabled })
}

// Find returns the caller's instance of a server. One that is hidden from it is reported as not found.
func (s Scope) Find(name string) (*mcpclient.Server, error) {
	if server := s.Server(name); server != nil && s.Sees(server) {
		return server.For(s.Caller.Workspace()), nil
	}
	if s.ConfigError != nil { // the server may be in the part that does not parse
		return nil, s.ConfigError
	}
	return nil, fault.New(fault.ServerNotFound, "there is no server %.100q.%s %s", name, advice.DidYouMean(name, s.names()), s.Summary())
}

// FindUsable is Find for a server that is about to be used.
func (s Scope) FindUsable(name string) (*mcpclient.Server, error) {
	server, err := s.Find(name)
	if err != nil {
		return nil, err
	}
	return server, server.Usable()
}

// NamedOrAll returns the server with this name or, for an empty name, all that are enabled.
func (s Scope) NamedOrAll(name string) ([]*mcpclient.Server, error) {
	if name != "" {
		server, err := s.FindUsable(name)
		return []*mcpclient.Server{server}, err
	}
	if len(s.Servers) == 0 && s.ConfigError != nil {
		return nil, s.ConfigError
	}
	return s.Enabled(), nil
}

func (s Scope) names() (names []string) {
	for _, server := range s.Visible() {
		names = append(names, server.Name)
	}
	return names
}

// Summary is a sentence that says which servers exist.
func (s Scope) Summary() string {
	if names := s.names(); len(names) > 0 {
		return "The servers are " + advice.List(names) + "."
	}
	return "No servers are configured for this caller; their owner adds them in " + s.Config.Path + "."
}

// Rules returns a server's rules for the caller.
func (s Scope) Rules(server *mcpclient.Server) policy.Rules {
	entry := server.Config()
	var pin *pins.Record
	if entry.Pinned {
		pin = s.pins.Load(server.Name)
	}
	return policy.For(entry, s.Caller, pin)
}

// FindForTool is FindUsable, and also refuses a tool that its name alone hides. That takes no running server.
func (s Scope) FindForTool(name, tool string) (*mcpclient.Server, error) {
	server, err := s.FindUsable(name)
	if err == nil && !server.Config().AllowsTool(tool) {
		return nil, s.ToolNotFound(server, tool)
	}
	return server, err
}

// Definition returns a tool's definition, or refuses a tool that the caller may not use. tools is nil if the server
// could not be listed. The definition is nil if tools lacks it and the rules do not need it.
func (s Scope) Definition(server *mcpclient.Server, tools *catalog.Catalog, tool string) (definition []byte, err error) {
	rules := s.Rules(server)
	if tools != nil {
		definition = tools.Tool(tool)
	} else if rules.NeedsDefinitions() {
		return nil, fault.New(fault.ServerUnavailable, `the server %q did not list its tools, so "readOnly" and "pinned" cannot be checked, and nothing was sent. Try again, or refresh it.`, server.Name)
	}
	switch rules.Access(tool, definition) {
	case policy.Hidden:
		return nil, s.ToolNotFound(server, tool)
	case policy.Changed:
		return nil, fault.New(fault.ToolChanged, "the tool %.100q of %q is new or has changed since its owner approved the server, so nothing was sent. %s", tool, server.Name, s.PinAdvice(server))
	}
	return definition, nil
}

// ToolNames returns the names of a server's allowed tools, as far as they are known without connecting.
func (s Scope) ToolNames(name string) []string {
	server, err := s.Find(name)
	if err != nil {
		return nil
	}
	return policy.Names(s.Rules(server).Tools(server.Cached()))
}

// ToolNotFound reads the same for a tool that is hidden as for one that does not exist.
func (s Scope) ToolNotFound(server *mcpclient.Server, tool string) error {
	rules := s.Rules(server)
	problem := fmt.Sprintf("the server %q has no tool %.100q.%s", server.Name, tool, advice.DidYouMean(tool, policy.Names(rules.Tools(server.Cached()))))
	if rules.ReadOnly {
		problem += " It is read-only for this caller."
	}
	return fault.New(fault.ToolNotFound, `%s The operation "search" with only "server" lists its tools.`, problem)
}

// PinAdvice says what to do about a server that differs from its pin.
func (s Scope) PinAdvice(server *mcpclient.Server) string {
	return `If the user has just approved it, "refresh" the server, which may still run its older version. ` +
		"Otherwise tell the user, who can review and approve the change with: " + hint.Command(s.Config.Path, "pin", server.Name)
}

// Options says whose a request to a server is, and how long it waits. A model gets a handle before its client gives up,
// so a slow start or a silence ends its request only if the entry sets timeoutMs. A command waits for any start.
func (s Scope) Options(server *mcpclient.Server) mcpclient.RequestOptions {
	entry, options := server.Config(), mcpclient.RequestOptions{Principal: s.Caller.WorkspaceID}
	switch {
	case s.Caller.Timeout > 0:
	case !s.Caller.IsModel():
		options.InactivityTimeout = entry.Timeout
	case entry.SetsTimeout:
		options.InactivityTimeout, options.StartTimeout = entry.Timeout, entry.Timeout
	}
	return options
}
