package ops

import (
	"slices"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
)

// A scope is what one principal may see and use, under the config as it was at one moment. Operations find their
// servers through it, which enforces the key workspaces. policy.go has the rules for tools.
type scope struct {
	view      mcpclient.View
	principal Principal
	service   *Service
}

// scope applies any edit of the config file, so a later scope may allow less than an earlier one.
func (s *Service) scope(principal Principal) scope { return scope{s.pool.Current(), principal, s} }

func (r *activeRequest) scope() scope { return r.service.scope(r.caller.Principal) }

// scopeAfterWaiting returns a new scope, and fails if the caller has lost the server while it waited for it.
func (r *activeRequest) scopeAfterWaiting(server *mcpclient.Server) (scope, error) {
	now := r.scope()
	_, err := now.findUsable(server.Name)
	return now, err
}

func (s scope) sees(server *mcpclient.Server) bool {
	if s.principal.WorkspaceID == "" {
		return s.principal.IsOwner
	}
	return server.Config().AllowsWorkspace(s.principal.WorkspaceID)
}

// servers returns the principal's instance of each server that it sees, the disabled and the wrong ones included.
func (s scope) servers() (servers []*mcpclient.Server) {
	for _, server := range s.view.Servers {
		if s.sees(server) {
			servers = append(servers, server.For(s.principal.workspace()))
		}
	}
	return servers
}

// find returns the principal's instance of a server. One that is hidden from it is reported as not found.
func (s scope) find(name string) (*mcpclient.Server, error) {
	if server := s.view.Server(name); server != nil && s.sees(server) {
		return server.For(s.principal.workspace()), nil
	}
	if s.view.ConfigError != nil { // the server may be in the part that does not parse
		return nil, s.view.ConfigError
	}
	return nil, fault.New(fault.ServerNotFound, "there is no server %.100q.%s %s", name, didYouMean(name, s.names()), s.summary())
}

// findUsable is find for a server that is about to be used.
func (s scope) findUsable(name string) (*mcpclient.Server, error) {
	server, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return server, server.Usable()
}

// namedOrAll returns the server with this name or, for an empty name, all that are enabled.
func (s scope) namedOrAll(name string) ([]*mcpclient.Server, error) {
	if name != "" {
		server, err := s.findUsable(name)
		return []*mcpclient.Server{server}, err
	}
	if len(s.view.Servers) == 0 && s.view.ConfigError != nil {
		return nil, s.view.ConfigError
	}
	return slices.DeleteFunc(s.servers(), func(server *mcpclient.Server) bool { return !server.Config().Enabled }), nil
}

func (s scope) names() (names []string) {
	for _, server := range s.servers() {
		names = append(names, server.Name)
	}
	return names
}

// summary is a sentence that says which servers exist.
func (s scope) summary() string {
	if names := s.names(); len(names) > 0 {
		return "The servers are " + someOf(names) + "."
	}
	return "No servers are configured for this caller; their owner adds them in " + s.view.Config.Path + "."
}

// server returns the one server that the request has to name.
func (r *activeRequest) server() (*mcpclient.Server, error) {
	if r.Server == "" {
		return nil, r.missing(serverField)
	}
	return r.scope().findUsable(r.Server)
}
