package ops

import (
	"context"
	"os"
	"regexp"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
)

// This file has what only the owner's commands can do. No operation leads here.

// Owner returns the principal of this process's user, whose root is the current folder.
func Owner() Principal {
	folder, _ := os.Getwd() // without it, only a server that needs a root fails
	return Principal{IsOwner: true, Root: folder}
}

// Config returns the config in force and, if the file does not parse, why.
func (s *Service) Config() (*config.Config, *fault.Error) {
	view := s.pool.Current()
	return view.Config, view.ConfigError
}

// ownersServer finds a server, even one that is disabled or whose entry is wrong.
func (s *Service) ownersServer(name string) (*mcpclient.Server, error) {
	return s.scope(Owner()).find(name)
}

// Entry returns a server's entry, even one that is disabled or wrong.
func (s *Service) Entry(name string) (*config.Server, error) {
	server, err := s.ownersServer(name)
	if err != nil {
		return nil, err
	}
	return server.Config(), nil
}

// CachedToolNames returns the names of a server's tools that are known without connecting.
func (s *Service) CachedToolNames(name string) []string {
	scope := s.scope(Owner())
	server, err := scope.find(name)
	if err != nil {
		return nil
	}
	return keys(scope.allowedTools(server, server.Cached()))
}

// Login has the owner log in to a server.
func (s *Service) Login(ctx context.Context, name string, prompt mcpclient.LoginPrompt) error {
	server, err := s.ownersServer(name)
	if err != nil {
		return err
	}
	return server.Login(ctx, prompt)
}

// Logout forgets a server's login, and reports whether there was one.
func (s *Service) Logout(ctx context.Context, name string) (bool, error) {
	server, err := s.ownersServer(name)
	if err != nil {
		return false, err
	}
	return server.Logout(ctx)
}

// LoginState describes a server's stored login. It fails with invalid_request if the server can have none.
func (s *Service) LoginState(name string) (mcpclient.LoginState, error) {
	server, err := s.ownersServer(name)
	if err != nil {
		return mcpclient.LoginState{}, err
	}
	return server.LoginState()
}

// A ServerState is the state of one running or stopped copy of a server.
type ServerState struct {
	Server string `json:"server"`
	// WorkspaceID is set for a Workspace's own copy of a server that has perWorkspace.
	WorkspaceID string          `json:"workspaceId,omitempty"`
	State       mcpclient.State `json:"state"`
	Disabled    bool            `json:"disabled,omitempty"`
	Error       *fault.Error    `json:"error,omitempty"`
}

// ServerStates returns every server by name, with an item for each Workspace's own copy. It starts nothing.
func (s *Service) ServerStates() []ServerState {
	states := []ServerState{}
	for _, server := range s.pool.Current().Servers {
		entry, copies := server.Config(), server.Instances()
		if len(copies) == 0 {
			if entry.Err == nil && entry.UsesWorkspaceFolder() { // only a Workspace's copy has the root that it needs
				states = append(states, ServerState{Server: server.Name, State: mcpclient.Stopped, Disabled: !entry.Enabled})
				continue
			}
			copies = []*mcpclient.Server{server}
		}
		for _, one := range copies {
			state, err := stateOf(one)
			states = append(states, ServerState{Server: server.Name, WorkspaceID: one.Workspace().ID, State: state, Disabled: !entry.Enabled, Error: err})
		}
	}
	return states
}

// A ToolSurvey says what a server's entry leaves of its tools to a model.
type ToolSurvey struct {
	Listed, Allowed int
	ReadOnly        int      // of the allowed tools, those that readOnly leaves
	Destructive     []string // the allowed tools that say that they are, or whose name does
}

var destructiveName = regexp.MustCompile(`(?i:^|[^a-z])(?i:delete|remove|drop|destroy|erase|purge)([^a-z]|$)`)

// SurveyTools applies an entry's rules, apart from a pin, to a catalogue, which may be nil.
func SurveyTools(entry *config.Server, catalog *mcpclient.Catalog) (survey ToolSurvey) {
	if catalog == nil {
		return survey
	}
	survey.Listed = len(catalog.Items)
	full, readOnly := toolPolicy{entry: entry, forModel: true}, toolPolicy{entry: entry, forModel: true, readOnly: true}
	for _, tool := range catalog.Items {
		if full.hides(tool.Key, tool.Definition) {
			continue
		}
		survey.Allowed++
		switch hint := gjson.GetBytes(tool.Definition, "annotations.destructiveHint"); {
		case !readOnly.hides(tool.Key, tool.Definition):
			survey.ReadOnly++
		case hint.Type == gjson.True, !hint.Exists() && destructiveName.MatchString(tool.Key):
			survey.Destructive = append(survey.Destructive, tool.Key)
		}
	}
	return survey
}
