package toolindex

import (
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/search"
)

const (
	maxSuggestions = 20
	maxOthersBytes = 1000 // as JSON
	// maxOthers is about as many names as fit in that.
	maxOthers = 80
	// firstPage is how many of the best matches an answer names, in full or among the others.
	firstPage = 10
)

// A Ranking is the tools that a query finds, in order.
type Ranking struct {
	Best        []search.Tool // at least as many as were asked for, if so many match
	Strong      int           // how many of the first are not far weaker than the best; 0 without a query
	Total       int
	Unmatched   []string // the parts of the query that found nothing
	Suggestions []string // words that would find something, if a part did not

	byServer [][]search.Tool
}

// Rank orders the set's tools, and the caller's saved scripts, for a query. Without a query each server gives a tool in
// turn, so that the first page shows what all of them offer. Scripts differ between callers, so the set has none.
func (s *Set) Rank(query string, count int, scripts []search.Tool) Ranking {
	found := Ranking{byServer: append(slices.Clip(s.byServer()), scripts)}
	if strings.TrimSpace(query) == "" {
		found.Best = search.Interleave(found.byServer)
		found.Total = len(found.Best)
		return found
	}
	tools, index := s.tools(), s.index().With(scripts)
	result := index.Search(query, min(count, len(tools)+len(scripts))+maxOthers)
	found.Strong, found.Total, found.Unmatched = result.Strong, result.Total, result.Unmatched
	for _, position := range result.Best {
		if position < len(tools) {
			found.Best = append(found.Best, tools[position])
		} else {
			found.Best = append(found.Best, scripts[position-len(tools)])
		}
	}
	if len(found.Unmatched) > 0 {
		found.Suggestions = index.Suggestions(maxSuggestions)
	}
	return found
}

// Others names, by server, the tools that a page of matches leaves out, which a job often needs next. Best[from:to] is
// the page. It takes the weak matches first, and then the other tools of each server that has a match on the page, as far
// as there is room. If only some of a server's tools fit, it names those that rank best, and adds an ellipsis.
func (r Ranking) Others(from, to int) map[string]string {
	const separator, ellipsis = ", ", ", …"
	taken := map[[2]string]bool{}
	var servers []string
	for i, tool := range r.Best[:to] {
		if taken[[2]string{tool.Server, tool.Name}] = true; i >= from && !slices.Contains(servers, tool.Server) {
			servers = append(servers, tool.Server)
		}
	}
	isTaken := func(tool search.Tool) bool { return taken[[2]string{tool.Server, tool.Name}] }
	others, room := map[string]string{}, maxOthersBytes-len(`"others":{}`)
	// add takes all of one server's tools, or none. A server's first name also pays for its key and its ellipsis.
	add := func(tools ...search.Tool) {
		var names []string
		size := 0
		for _, tool := range tools {
			if !isTaken(tool) && !slices.Contains(names, tool.Name) {
				names, size = append(names, tool.Name), size+len(tool.Name)+len(separator)
			}
			if size > room {
				return
			}
		}
		if len(names) == 0 {
			return
		}
		server, text, overhead := tools[0].Server, strings.Join(names, separator), 0
		if others[server] == "" {
			overhead = len(jsonenc.Quote(server)) + len(":,"+ellipsis)
		}
		if cost := len(jsonenc.Quote(text)) + overhead; cost <= room { // after a server's first name, the two quotes pay for the separator
			room, others[server] = room-cost, strings.TrimPrefix(others[server]+separator+text, separator)
			for _, name := range names {
				taken[[2]string{server, name}] = true
			}
		}
	}

	for _, weak := range r.Best[to:max(to, min(firstPage, len(r.Best)))] {
		add(weak)
	}
	toolsOf := map[string][]search.Tool{}
	for _, tools := range r.byServer {
		if len(tools) > 0 {
			toolsOf[tools[0].Server] = tools
		}
	}
	var rests [][]search.Tool
	for _, server := range servers {
		ranked := slices.DeleteFunc(slices.Clone(r.Best[to:]), func(tool search.Tool) bool { return tool.Server != server })
		add(slices.Concat(ranked, toolsOf[server])...)
		rest := slices.DeleteFunc(slices.Concat(ranked, toolsOf[server]), isTaken)
		rests = append(rests, rest[:min(len(rest), 2*maxOthers)])
	}
	for _, tool := range search.Interleave(rests) {
		add(tool)
	}
	for server := range others {
		if slices.ContainsFunc(toolsOf[server], func(tool search.Tool) bool { return !isTaken(tool) }) {
			others[server] += ellipsis
		}
	}
	return others
}
