package mcpclient

import (
	"cmp"
	"slices"
	"sync"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/serverlog"
)

// A Workspace identifies who uses a server that has perWorkspace.
type Workspace struct {
	ID   string // empty for the owner
	Root string // what ${workspaceFolder} stands for; empty if the host does not tell
}

// A serverGroup holds all instances of one entry of the config file. The pool hands out the shared one. While the
// entry has perWorkspace, that one never runs, and For leads from it to each Workspace's own.
type serverGroup struct {
	shared *Server

	// mu guards own, and is held while a new entry is applied, so that no instance is created with the old one.
	mu  sync.Mutex
	own map[Workspace]*Server
}

func newServerGroup(pool *Pool, entry *config.Server) *serverGroup {
	g := &serverGroup{own: map[Workspace]*Server{}}
	g.shared = &Server{Name: entry.Name, pool: pool, group: g, log: serverlog.New(pool.options.State, entry.Name, pool.secrets.redactor, pool.options.Trace)}
	g.shared.entry.Store(entry)
	return g
}

// For returns the instance of the server that serves a Workspace. All Workspaces get the same one, unless the entry
// has perWorkspace. It starts nothing, and may be called on any instance.
func (s *Server) For(workspace Workspace) *Server {
	g := s.group
	g.mu.Lock()
	defer g.mu.Unlock()
	entry := g.shared.Config()
	if !entry.PerWorkspace {
		return g.shared
	}
	if !entry.UsesWorkspaceFolder() {
		workspace.Root = "" // so that the owner has one instance in whatever folder
	}
	instance := g.own[workspace]
	if instance == nil {
		instance = &Server{Name: s.Name, pool: s.pool, group: g, log: s.log, workspace: workspace, retired: g.shared.retiredError()}
		instance.entry.Store(entry)
		g.own[workspace] = instance
	}
	return instance
}

// Workspace returns whose instance this is. It is the zero value for a server that all Workspaces share.
func (s *Server) Workspace() Workspace { return s.workspace }

// Instances returns the one instance of a shared server, whatever its state. With perWorkspace it returns those that
// are starting or ready or whose last run failed, sorted by Workspace id.
func (s *Server) Instances() []*Server {
	g := s.group
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.shared.Config().PerWorkspace {
		return []*Server{g.shared}
	}
	var live []*Server
	for _, instance := range g.own {
		if !instance.isStopped() {
			live = append(live, instance)
		}
	}
	slices.SortFunc(live, func(a, b *Server) int {
		return cmp.Or(cmp.Compare(a.workspace.ID, b.workspace.ID), cmp.Compare(a.workspace.Root, b.workspace.Root))
	})
	return live
}

// configure applies a new reading of the entry to every instance, and retires those for which it has no place.
func (g *serverGroup) configure(entry *config.Server) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sameKeys := entry.PerWorkspace && entry.UsesWorkspaceFolder() == g.shared.Config().UsesWorkspaceFolder()
	g.shared.configure(entry)
	for _, instance := range g.own {
		if !sameKeys {
			instance.retire(errEntryChanged)
		}
		instance.configure(entry)
	}
	if !sameKeys {
		clear(g.own)
	}
}

// retire stops every instance for good.
func (g *serverGroup) retire(reason error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shared.retire(reason)
	for _, instance := range g.own {
		instance.retire(reason)
	}
}
