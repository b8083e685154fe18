package mcpclient

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
)

const (
	// runningListMaxAge is how long the list of a running server is trusted if it gives no time to live. Such a
	// server may change its tools without saying so.
	runningListMaxAge = time.Minute
	// relistTimeout is how long a caller waits for a new list when an older one will do.
	relistTimeout = time.Second
	// resaveAfter is how often an unchanged list is written again, so that its file does not age out.
	resaveAfter = time.Hour
)

// ErrNoSuchTool means that a list made just now lacks the tool.
var ErrNoSuchTool = fault.New(fault.ToolNotFound, "the server has no such tool.")

// A toolCache is a server's one list of tools: the last that any connection read, or the one on disk.
type toolCache struct {
	mu      sync.Mutex
	catalog *catalog.Catalog
	file    state.FileCache[*catalog.Catalog]
	savedAt time.Time // when this process last wrote it
}

// remember keeps a new catalogue, and reports whether it is worth writing to disk. If the tools are unchanged they
// keep their old slice, which tells the search index that it need not be built again.
func (t *toolCache) remember(listed *catalog.Catalog) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.catalog
	t.catalog = listed
	if old != nil && old.Key == listed.Key && sameTools(old.Items, listed.Items) {
		listed.Items = old.Items
		if time.Since(t.savedAt) < resaveAfter && (listed.TTL == nil || *listed.TTL == 0) && old.Info.Version == listed.Info.Version {
			return false
		}
	}
	t.savedAt = time.Now()
	return true
}

// known returns the list however old it is, or nil.
func (t *toolCache) known() *catalog.Catalog {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.catalog
}

func (s *Server) catalogKey(launch *config.Launch) string {
	return s.pool.catalogs.Key(launch, s.identity(launch))
}

// catalogID identifies this instance among all that share the state folder.
func (s *Server) catalogID() string {
	return state.Hash(8, strings.Join([]string{s.pool.source.Path(), s.Name, s.workspace.ID, s.workspace.Root}, "\x00"))
}

// Cached returns the last catalogue for the server's present launch and credentials, or nil. It never connects.
func (s *Server) Cached() *catalog.Catalog {
	c := s.ready()
	var launch *config.Launch
	if c != nil {
		launch = c.launch
	} else {
		launch, _ = s.Config().Resolve(s.workspace.Root)
	}
	if launch == nil {
		return nil
	}
	key, t := s.catalogKey(launch), &s.tools
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.catalog != nil && t.catalog.Key != key {
		t.catalog = nil
	}
	if c == nil || t.catalog == nil { // another process may have listed since
		stored := s.pool.catalogs.Load(s.catalogID(), key, &t.file)
		if stored != nil && (t.catalog == nil || stored.ListedAt.After(t.catalog.ListedAt)) {
			t.catalog = stored
		}
	}
	return t.catalog
}

// fresh returns the cached catalogue if there is no reason to ask the server, or else nil.
func (s *Server) fresh() *catalog.Catalog {
	if c := s.ready(); c != nil {
		<-c.startDone
		if !c.currentListing().isFresh() {
			return nil
		}
	}
	if cached := s.Cached(); cached != nil && !cached.Expired() {
		return cached
	}
	return nil
}

// Tools returns a fresh catalogue, starting the server only if there is none. If that fails, an older one serves.
func (s *Server) Tools(ctx context.Context, options RequestOptions) (*catalog.Catalog, error) {
	listed, err := s.toolsOrOlder(ctx, options)
	if listed != nil {
		return listed, nil
	}
	return nil, err
}

// toolsOrOlder may return an older catalogue along with the reason why there is no fresh one.
func (s *Server) toolsOrOlder(ctx context.Context, options RequestOptions) (*catalog.Catalog, error) {
	if cached := s.fresh(); cached != nil {
		return cached, nil
	}
	older := s.Cached()
	if older != nil && s.ready() != nil {
		options.StartTimeout = min(cmp.Or(options.StartTimeout, relistTimeout), relistTimeout)
	}
	listed, err := s.List(ctx, options)
	if err != nil && !fault.Is(err, fault.Cancelled) && !fault.Is(err, fault.AuthRequired) && !fault.Is(err, fault.TooLarge) {
		return older, err
	}
	return listed, err
}

// List asks the server for its tools, or joins a listing that is under way.
func (s *Server) List(ctx context.Context, options RequestOptions) (listed *catalog.Catalog, err error) {
	began := time.Now()
	err = s.use(ctx, options, false, func(a *attempt) error {
		l := a.currentListing()
		if l.finished() && a.readyAt.Before(began) { // the first listing of a newer connection is new enough
			l = a.startListing()
		}
		listed, err = l.await(ctx, options)
		return err
	})
	return listed, err
}

// refresh ends the server's processes or session, starts it again and lists its tools. Requests that were still
// waiting, another refresh among them, move on to the new connection. A server that stopForRefresh spares is only listed.
func (s *Server) refresh(ctx context.Context, options RequestOptions, keepRunning bool) ListResult {
	result := ListResult{Server: s, Spared: s.stopForRefresh(options.Principal, keepRunning)}
	s.tools.mu.Lock()
	s.tools.savedAt = time.Time{}
	s.tools.mu.Unlock()
	result.Catalog, result.Err = s.List(ctx, options)
	return result
}

// toolsForCall returns the list by which a tool call is checked, or ErrNoSuchTool if the server certainly lacks the
// tool. A server that cannot be listed may still be called, and then the list is nil.
//
// A check that reads the definition gets a fresh list, or one that was made since the caller began to wait. For any
// other, it is enough that the tool is known, and a listing would cost every call a round trip where lists do not last.
func (a *attempt) toolsForCall(ctx context.Context, since time.Time) (*catalog.Catalog, error) {
	if a.tool == "" {
		return nil, nil
	}
	l := a.currentListing()
	switch {
	case a.options.NeedsToolList && l.finished() && !l.isFresh() && !l.endedAt.After(since):
		l = a.startListing()
	case !a.options.NeedsToolList && !l.finished() && a.firstListing.finished():
		if known := a.server.tools.known(); known != nil && known.Tool(a.tool) != nil && wait(ctx, l.done, relistTimeout) != nil {
			return known, nil
		}
	}
	for again := false; ; again = true {
		listed, err := l.await(ctx, a.options)
		failed := l.finished() && l.err != nil
		switch ended := a.session.Err(); {
		case failed && ended != nil: // the call moves on to a new connection, which lists for itself
			return nil, &fault.Failure{Cause: ended, Stage: fault.NotSent, Ended: ended, Output: a.output.Tail()}
		case failed && !again && l.wasCutOff(): // asking again also shows whether an HTTP session has survived
		case failed:
			return nil, nil
		case err != nil || listed.Tool(a.tool) != nil:
			return listed, err
		case again:
			return nil, ErrNoSuchTool
		}
		l = a.startListing() // not every server announces a new tool
	}
}
