package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/pins"
	"queqiao-mcp/ops/internal/render"
	"queqiao-mcp/ops/internal/scope"
	"queqiao-mcp/ops/internal/search"
	"queqiao-mcp/ops/internal/shapes"
	"queqiao-mcp/ops/internal/signature"
)

var searchOperation = &operation{
	name:   "search",
	usage:  "search(query?, server?): tools and signatures",
	fields: []*field{queryField, serverField, limitField, offsetField, detailField},
	paged:  true,
	handle: func(ctx context.Context, s *Service, r *request) ([]byte, error) {
		answer, err := searchTools(ctx, s, r, savedTools(savedScripts(s.saved, r.scope)))
		if err != nil {
			return nil, err
		}
		return r.render.Value(answer)
	},
}

var detailField = &field{
	name: "detail", schema: `"type":"string","enum":["brief","full"]`,
	description: "For search: brief (default) gives a sentence and a signature for each tool; full gives whole schemas, which are long.",
	set:         setText(func(r *Request) *string { return &r.Detail }),
}

const (
	maxUnavailable = 25 // failing servers that one answer names to a model
	maxSuggestions = 20
)

// A SearchAnswer is a page of tools, best first.
type SearchAnswer struct {
	// Each match is a BriefMatch or, with the detail "full", a tool's whole definition and its server.
	Matches     []json.RawMessage   `json:"matches"`
	Total       int                 `json:"total"`
	NextOffset  int                 `json:"nextOffset,omitempty"`
	Unavailable []UnavailableServer `json:"unavailable,omitempty"`
	// MoreUnavailable counts the failing servers that Unavailable has no room for.
	MoreUnavailable int          `json:"moreUnavailable,omitempty"`
	ConfigError     *fault.Error `json:"configError,omitempty"`
	// Suggestions are English words that the tools use, given when the query or a part of it finds nothing.
	Suggestions []string `json:"suggestions,omitempty"`
	Hint        string   `json:"hint,omitempty"`
}

// A BriefMatch is usually enough to call a tool.
type BriefMatch struct {
	Server      string `json:"server"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Signature   string `json:"signature"`
}

// searchTools finds the tools that the request asks for, among those of the servers and these saved scripts.
func searchTools(ctx context.Context, s *Service, r *request, scripts []mcpclient.Item) (*SearchAnswer, error) {
	if r.Detail != "" && r.Detail != "brief" && r.Detail != "full" {
		return nil, advice.Invalid(`detail must be "brief" or "full", not %.40q.`, r.Detail)
	}
	if r.Server != "" && r.Server != savedServer {
		scripts = nil
	}
	servers, err := r.scope.NamedOrAll(r.Server)
	if r.Server == savedServer && len(scripts) > 0 {
		servers = nil
	} else if err != nil {
		return nil, err
	}
	// A command that names a server or a timeout waits for slow starts, which would end with it.
	if r.caller.IsModel() || r.Server == "" && r.caller.Timeout == 0 {
		var cancel context.CancelFunc
		ctx, cancel = fault.Within(ctx, mcpclient.ListAllTimeout)
		defer cancel()
	}
	began := time.Now()
	lists := mcpclient.ListAll(ctx, servers, r.scope.Options)
	now := r.scope.Latest() // the caller may have lost a server during the wait
	lists = slices.DeleteFunc(lists, func(list mcpclient.ListResult) bool { return !now.Sees(list.Server) })
	found := rank(s.index.toolSet(now, lists, scripts, r.Server == ""), &r.Request)
	if found.total == 0 || len(found.unmatched) > 0 { // the tool may have appeared without notice
		mcpclient.Relist(ctx, lists, began)
		found = rank(s.index.toolSet(now, lists, scripts, r.Server == ""), &r.Request)
	}
	if err := callerLeft(ctx); err != nil {
		return nil, err
	}

	answer := &SearchAnswer{Total: found.total, ConfigError: now.ConfigError, Suggestions: found.suggestions}
	answer.Unavailable, answer.MoreUnavailable = briefUnavailable(r.render, lists)
	answer.Hint = found.hint(now, len(servers)+len(scripts) > 0)
	if answer.Hint != "" {
		answer.Hint = advice.Join(answer.Hint, changedToolsAdvice(now, lists))
	}
	tools, _ := page(&r.Request, found.best)
	matches := make([]json.RawMessage, len(tools))
	seen := s.shapes.Load(r.caller.Identity().Name)
	for i, tool := range tools {
		matches[i] = match(now, tool, r.Detail, seen)
	}
	r.render.FitPage(answer, len(matches), func(length int) {
		answer.Matches, answer.NextOffset = matches[:length], 0
		if next := r.Offset + length; next < found.total {
			answer.NextOffset = next
		}
	})
	return answer, nil
}

// briefUnavailable returns the first of the servers that failed, each with a short error, and the number of the rest.
func briefUnavailable(renderer render.Renderer, lists []mcpclient.ListResult) (servers []UnavailableServer, more int) {
	servers = unavailable(lists)
	if len(servers) > maxUnavailable && !renderer.Whole {
		servers, more = servers[:maxUnavailable], len(servers)-maxUnavailable
	}
	for i, server := range servers {
		servers[i].Error = renderer.BriefError(server.Server, server.Error)
	}
	return servers, more
}

// A ranking is the tools that a request asks for, in order.
type ranking struct {
	best        []search.Tool // at least up to the end of the requested page
	total       int
	unmatched   []string // the parts of the query that found nothing
	suggestions []string // words that would find something, if a part did not
}

// rank orders the tools for the query. Without one, each server gives a tool in turn, so that the first page shows
// what all of them offer.
func rank(set *toolSet, r *Request) ranking {
	if strings.TrimSpace(r.Query) == "" {
		return ranking{best: set.interleaved(), total: len(set.interleaved())}
	}
	tools := set.tools()
	result := set.index().Search(r.Query, min(r.Offset, len(tools))+min(r.pageLength(), len(tools)))
	found := ranking{total: result.Total, unmatched: result.Unmatched}
	for _, position := range result.Best {
		found.best = append(found.best, tools[position])
	}
	if len(found.unmatched) > 0 {
		found.suggestions = set.index().Suggestions(maxSuggestions)
	}
	return found
}

// hint says what to try next if the query, or a part of it, found nothing.
func (found ranking) hint(now scope.Scope, hasServers bool) string {
	retry := "Try other words, in English"
	if len(found.suggestions) > 0 {
		retry += `, such as those in "suggestions"`
	}
	retry += `, or list a server's tools: "search" with "server" and no "query".`
	switch {
	case found.total == 0 && !hasServers:
		return advice.Join("No tool matches.", now.Summary())
	case found.total == 0:
		return advice.Join("No tool matches.", now.Summary(), retry)
	case len(found.unmatched) > 0:
		return advice.Join("No tool matches "+advice.List(found.unmatched)+".", retry)
	}
	return ""
}

// match returns a tool as the request's detail shows it.
func match(now scope.Scope, tool search.Tool, detail string, seen shapes.Known) json.RawMessage {
	if detail == "full" {
		return render.Prepend("server", tool.Server, tool.Definition)
	}
	brief, _ := render.Encode(BriefMatch{tool.Server, tool.Name, signature.Summary(tool.Definition), signatureWithShape(now, tool, seen)}) // text always encodes
	return brief
}

// signatureWithShape adds the shape that the caller's scripts have seen under this very definition. A pinned server gets
// none, since a key is text of the server's that the pin does not cover.
func signatureWithShape(now scope.Scope, tool search.Tool, known shapes.Known) string {
	line := signature.Of(tool.Definition)
	seen := known.Find(shapes.Tool{Server: tool.Server, Name: tool.Name})
	if len(seen.Shapes) == 0 || seen.Definition != pins.Fingerprint(tool.Definition) {
		return line
	}
	if entry := now.Config.Server(tool.Server); entry == nil || entry.Pinned {
		return line
	}
	return fmt.Sprintf("%s -> %s (seen, not promised)", line, shapes.Common(seen.Shapes))
}

// changedToolsAdvice explains the first of these servers whose tools a pin withholds, or returns "".
func changedToolsAdvice(now scope.Scope, lists []mcpclient.ListResult) string {
	for _, list := range lists {
		if count := now.Rules(list.Server).CountChanged(list.Catalog); count > 0 {
			return fmt.Sprintf("%d tools of %q are left out, since its owner has not approved them. %s", count, list.Server.Name, now.PinAdvice(list.Server))
		}
	}
	return ""
}
