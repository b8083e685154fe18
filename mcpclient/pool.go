// Package mcpclient reaches the configured MCP servers: it starts each when it is needed, shares the connection,
// and knows its tools.
//
// A Pool follows the config file and has a Server for each entry. A Server has at most one current connection, which
// is one process tree or HTTP session, and replaces it when it ends.
//
//	pool.go, workspace.go     the entries of the config file, and each Workspace's instance of one
//	server.go, connection.go  a server's lifecycle, and one run of it
//	toollist.go, listing.go   its one list of tools, and when that is fresh; listall.go does many servers at once
//	requests.go               the attempts of a request, and the check before each
//
// Locks are taken in this order: Pool.mu, serverGroup.mu, Server.mu, and that of the pool's set of connections.
// Under lister.mu and toolCache.mu none of these is taken. No lock is held while a Supervisor runs or a server is awaited.
package mcpclient

import (
	"context"
	"io"
	"slices"
	"sync"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/process"
	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/state"
)

// Options hold for all servers.
type Options struct {
	ConfigPath string
	State      state.Dir
	Version    string    // our version, which servers are told
	Trace      io.Writer // unless nil, it gets the redacted wire traffic, one message in each write
}

// A Pool keeps one Server for each entry of the config file. It is safe for concurrent use.
type Pool struct {
	options     Options
	source      *config.Source
	catalogs    *catalog.Store
	connections connectionSet
	secrets     secretWatch
	// ctx is cancelled by Close. That also ends the connections which are only finishing their requests.
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu   sync.Mutex // guards view, and is held while an edit of the config file is applied
	view View
}

// A View is the servers at one moment.
type View struct {
	Config *config.Config
	// ConfigError is set while the file does not parse. Config is then the last good one.
	ConfigError *fault.Error
	Servers     []*Server // sorted by name; call For on one before using it
}

// Server returns the server with this name, or nil.
func (v View) Server(name string) *Server {
	if i := slices.IndexFunc(v.Servers, func(s *Server) bool { return s.Name == name }); i >= 0 {
		return v.Servers[i]
	}
	return nil
}

// NewPool returns a pool that has not yet read the config file or started anything.
func NewPool(options Options) *Pool {
	p := &Pool{options: options, source: config.NewSource(options.ConfigPath), catalogs: catalog.NewStore(options.State)}
	p.secrets.redactor = redact.New()
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	return p
}

// Current applies any edit of the config file and returns the servers. Once it has returned, the Config method of
// every Server gives the entry in force. It waits for no server, and may be called from Supervisor.Check.
func (p *Pool) Current() View {
	current, err := p.source.Current() // before the lock, so that requests do not queue for the file system
	p.mu.Lock()
	defer p.mu.Unlock()
	if current == p.view.Config && err == p.view.ConfigError {
		return p.view
	}
	current, err = p.source.Current() // a later edit may have been applied meanwhile
	if current != p.view.Config && p.ctx.Err() == nil {
		p.view = View{Config: current, Servers: p.reconcile(current)}
	}
	p.view.ConfigError = err
	return p.view
}

// reconcile retires the servers that are gone, updates those that stay and creates the new ones.
func (p *Pool) reconcile(current *config.Config) []*Server {
	for _, server := range p.view.Servers {
		if current.Server(server.Name) == nil {
			server.group.retire(errRemoved)
		}
	}
	servers := make([]*Server, len(current.Servers))
	for i, entry := range current.Servers {
		servers[i] = p.view.Server(entry.Name)
		if servers[i] == nil {
			servers[i] = newServerGroup(p, entry).shared
		} else {
			servers[i].group.configure(entry)
		}
	}
	return servers
}

// Close stops every server, and returns once every process tree and HTTP session has ended.
func (p *Pool) Close() {
	p.mu.Lock()
	for _, server := range p.view.Servers {
		server.group.retire(errShutdown)
	}
	p.cancel(errShutdown)
	p.mu.Unlock()
	p.connections.running.Wait()
}

// A connectionSet runs a pool's connections, and keeps a new one from overlapping with those that it replaces. It
// belongs to the pool and not to a Server, because an entry may be removed and added again while its process stops.
type connectionSet struct {
	running sync.WaitGroup

	mu       sync.Mutex
	occupied map[*connection]chan struct{} // each channel is closed when its connection vacates
}

// start runs a connection in a goroutine, once the processes that it replaces are gone. They may hold a port or a
// browser's profile that it needs.
func (set *connectionSet) start(c *connection) {
	set.mu.Lock()
	defer set.mu.Unlock()
	var predecessors []chan struct{}
	for other, vacated := range set.occupied {
		if c.replaces(other) {
			predecessors = append(predecessors, vacated)
		}
	}
	if set.occupied == nil {
		set.occupied = map[*connection]chan struct{}{}
	}
	set.occupied[c] = make(chan struct{})
	set.running.Go(func() {
		defer set.vacate(c)
		for _, vacated := range predecessors {
			<-vacated
		}
		c.run()
	})
}

// vacate lets the successors of a connection start. Calling it again does nothing.
func (set *connectionSet) vacate(c *connection) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if vacated := set.occupied[c]; vacated != nil {
		close(vacated)
		delete(set.occupied, c)
	}
}

// Init must be the first call in main. In a process that was started as a watchdog for servers, it does not return.
func Init() { process.Init() }
