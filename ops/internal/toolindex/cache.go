// Package toolindex ranks the tools that a caller may see, and keeps their indexes between searches.
package toolindex

import (
	"bytes"
	"slices"
	"sync"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/ops/internal/scope"
	"queqiao-mcp/ops/internal/search"
)

// The cache holds the last minToolSets sets, and up to maxToolSets while their definitions fit in maxToolSetBytes.
// The bounds apply twice: to the sets for searches of all servers, and to those for searches of one.
const (
	minToolSets     = 4
	maxToolSets     = 64
	maxToolSetBytes = 16 << 20
)

// A Cache keeps the sets of tools that were searched last, with their indexes.
type Cache struct {
	mu     sync.Mutex // guards the other fields and each set's ofAll; nothing is built while it is held
	config *config.Config
	recent []*Set // the most recent last
}

// A Set is the tools that a caller may see on some servers. Hidden tools are not in it, so they cannot even sway
// a ranking. Each part is built when it is first needed, and only callers of the same set wait for that.
type Set struct {
	sources []toolSource
	bytes   int  // of the sources' definitions
	ofAll   bool // it has served a search of all servers

	byServer func() [][]search.Tool
	tools    func() []search.Tool // server by server
	index    func() *search.Index // of tools
}

// A toolSource is all that decides which tools of one server are in a set.
type toolSource struct {
	entry *config.Server // immutable, so its address tells it from another
	tools []catalog.Item
	// These tell two callers' rules for one entry apart.
	readOnly, restricted bool
	pin                  string
}

// equal compares the definitions only if the lists differ in their addresses, as those of two Workspaces' instances do.
func (a toolSource) equal(b toolSource) bool {
	if a.entry != b.entry || a.readOnly != b.readOnly || a.restricted != b.restricted || a.pin != b.pin || len(a.tools) != len(b.tools) {
		return false
	}
	return &a.tools[0] == &b.tools[0] ||
		slices.EqualFunc(a.tools, b.tools, func(a, b catalog.Item) bool { return bytes.Equal(a.Definition, b.Definition) })
}

// Visible returns the tools of lists that the caller may see. ofAll is false if the request named one server.
func (c *Cache) Visible(now scope.Scope, lists []mcpclient.ListResult, ofAll bool) *Set {
	lists = slices.DeleteFunc(slices.Clone(lists), func(list mcpclient.ListResult) bool { return list.Catalog == nil || len(list.Catalog.Items) == 0 })
	sources := make([]toolSource, len(lists))
	for i, list := range lists {
		rules := now.Rules(list.Server)
		sources[i] = toolSource{rules.Entry, list.Catalog.Items, rules.ReadOnly, rules.Restricted, rules.Pin.ID()}
	}
	c.follow(now.Config)
	return c.get(sources, ofAll, func() [][]search.Tool {
		byServer := make([][]search.Tool, len(sources))
		for i, list := range lists {
			for _, tool := range now.Rules(list.Server).Tools(list.Catalog) {
				byServer[i] = append(byServer[i], search.Tool{
					Server: list.Server.Name, ServerDescription: sources[i].entry.Description, Name: tool.Key, Definition: tool.Definition,
				})
			}
		}
		return byServer
	})
}

// follow drops the sets of any other config, whose entries no search will have again.
func (c *Cache) follow(current *config.Config) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config != current {
		c.config, c.recent = current, nil
	}
}

// get returns the set with these sources, or a new one whose tools will come from load. A new set displaces only one
// of its own kind, so searches of single servers never cost the index of all.
func (c *Cache) get(sources []toolSource, ofAll bool, load func() [][]search.Tool) *Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	var set *Set
	if i := slices.IndexFunc(c.recent, func(known *Set) bool { return slices.EqualFunc(known.sources, sources, toolSource.equal) }); i >= 0 {
		set = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	} else {
		set = newSet(sources, load)
	}
	set.ofAll = set.ofAll || ofAll
	c.recent = append(c.recent, set)

	count, size := 0, 0
	for i, known := range slices.Backward(c.recent) {
		if known.ofAll != set.ofAll {
			continue
		}
		count, size = count+1, size+known.bytes
		if count > maxToolSets || count > minToolSets && size > maxToolSetBytes {
			c.recent = slices.Delete(c.recent, i, i+1)
		}
	}
	return set
}

func newSet(sources []toolSource, load func() [][]search.Tool) *Set {
	set := &Set{sources: sources, byServer: sync.OnceValue(load)}
	for _, source := range sources {
		for _, tool := range source.tools {
			set.bytes += len(tool.Definition)
		}
	}
	set.tools = sync.OnceValue(func() []search.Tool { return slices.Concat(set.byServer()...) })
	set.index = sync.OnceValue(func() *search.Index { return search.NewIndex(set.tools()) })
	return set
}
