// Package admin is what only the owner's commands can do: no operation leads here.
package admin

import (
	"context"
	"sync"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/mcpclient/serverlog"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/activity"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/scope"
)

// listedWork is how many pieces of work the owner's list has for each caller.
const listedWork = 20

// An Admin works on one Service.
type Admin struct {
	service    *ops.Service
	parts      ops.Parts
	configPath string
	state      state.Dir
	closing    sync.Once
}

// New takes the options with which service was made.
func New(service *ops.Service, options ops.Options) *Admin {
	return &Admin{service: service, parts: service.Parts(), configPath: options.ConfigPath, state: options.State}
}

// Close closes the service, unless it has done so.
func (a *Admin) Close() { a.closing.Do(a.service.Close) }

// Do runs an operation in the service.
func (a *Admin) Do(ctx context.Context, request ops.Request, who ops.Caller) ([]byte, error) {
	return a.service.Do(ctx, request, who)
}

func (a *Admin) scope(who ops.Caller) scope.Scope { return scope.New(a.parts.Pool, a.parts.Pins, who) }

func (a *Admin) command(args ...string) string { return hint.Command(a.configPath, args...) }

// NoServers says that a config is empty, and what to do about it.
func NoServers(configPath string) string {
	return "There are no servers in " + configPath + ". See how to add one: " + hint.Command(configPath, "add", "--help")
}

// Config returns the config in force and, if the file does not parse, why.
func (a *Admin) Config() (*config.Config, *fault.Error) {
	view := a.parts.Pool.Current()
	return view.Config, view.ConfigError
}

// Server returns the owner's instance of a server, even one that is disabled or whose entry is wrong.
func (a *Admin) Server(name string) (*mcpclient.Server, error) {
	return a.scope(caller.Local(caller.Owner)).Find(name)
}

// ServerNames returns the name of every entry.
func (a *Admin) ServerNames() (names []string) {
	current, _ := a.Config()
	for _, server := range current.Servers {
		names = append(names, server.Name)
	}
	return names
}

// CachedToolNames returns the names of a server's tools that are known without connecting.
func (a *Admin) CachedToolNames(name string) []string {
	return a.scope(caller.Local(caller.Owner)).ToolNames(name)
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
func (a *Admin) ServerStates() []ServerState {
	states := []ServerState{}
	for _, server := range a.parts.Pool.Current().Servers {
		entry, copies := server.Config(), server.Instances()
		if len(copies) == 0 {
			if entry.Err == nil && entry.UsesWorkspaceFolder() { // only a Workspace's copy has the root that it needs
				states = append(states, ServerState{Server: server.Name, State: mcpclient.Stopped, Disabled: !entry.Enabled})
				continue
			}
			copies = []*mcpclient.Server{server}
		}
		for _, one := range copies {
			state, err := ops.StateOf(one)
			states = append(states, ServerState{Server: server.Name, WorkspaceID: one.Workspace().ID, State: state, Disabled: !entry.Enabled, Error: err})
		}
	}
	return states
}

// ServerLog returns a reader of what a server has printed, under any process.
func (a *Admin) ServerLog(server string) *activity.Tail {
	older, current := serverlog.Files(a.state, server)
	return &activity.Tail{Older: older, Current: current}
}

type (
	// An ActivityEntry is a line of the record.
	ActivityEntry = activity.Entry
	// An ActivityFilter picks lines of the record.
	ActivityFilter = activity.Filter
)

// Activity returns a reader of the record.
func (a *Admin) Activity(filter ActivityFilter) *activity.Reader {
	return activity.NewReader(a.state, filter)
}

// AllWork returns the newest work of every Workspace and of serve, in any process.
func (a *Admin) AllWork() []ops.ListedWork {
	list, listed := []ops.ListedWork{}, map[string]int{}
	for _, job := range a.parts.Jobs.List(caller.Identity{}) {
		listed[job.Caller.Name]++
		if listed[job.Caller.Name] <= listedWork {
			work := ops.ListedWorkOf(job)
			work.Caller = job.Caller.Name
			list = append(list, work)
		}
	}
	return list
}

// A SavedScript is a script's file, as the owner is shown it.
type SavedScript struct {
	Name        string `json:"name"`
	Owner       string `json:"owner"` // "owner", "serve" or "workspace ID"
	Description string `json:"description"`
	Path        string `json:"path"`
	// Versions are the files of earlier versions, the newest first.
	Versions []string `json:"versions,omitempty"`
	Error    string   `json:"error,omitempty"`
}

// SavedScripts returns the scripts of the owner, of serve and of every Workspace.
func (a *Admin) SavedScripts() []SavedScript {
	all := []SavedScript{}
	for _, one := range a.parts.Saved.All() {
		listed := SavedScript{Name: one.Name, Owner: one.SavedBy, Description: one.Description, Path: one.Path, Versions: one.Versions()}
		if one.Err != nil {
			listed.Error = one.Err.Error() + "."
		}
		all = append(all, listed)
	}
	return all
}
