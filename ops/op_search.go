package ops

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/search"
	"queqiao-mcp/ops/internal/shapes"
	"queqiao-mcp/ops/internal/signature"
)

var searchOperation = &operation{
	name:   "search",
	usage:  "search(query?, server?): tools and signatures",
	fields: []*field{queryField, serverField, limitField, offsetField, detailField},
	paged:  true,
	handle: func(ctx context.Context, r *activeRequest) ([]byte, error) {
		answer, err := r.search(ctx)
		if err != nil {
			return nil, err
		}
		return r.renderValue(nil, answer)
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

// search finds the tools that the request asks for. A script searches through a copy of its request.
func (r *activeRequest) search(ctx context.Context) (*SearchAnswer, error) {
	if r.Detail != "" && r.Detail != "brief" && r.Detail != "full" {
		return nil, invalid(`detail must be "brief" or "full", not %.40q.`, r.Detail)
	}
	scope := r.scope()
	servers, scripts, err := r.searched(scope)
	if err != nil {
		return nil, err
	}
	// A patient caller who names a server or a timeout waits for slow starts, which would end with their command.
	if !r.caller.Patient || r.Server == "" && r.caller.Timeout == 0 {
		var cancel context.CancelFunc
		ctx, cancel = fault.Within(ctx, mcpclient.ListAllTimeout)
		defer cancel()
	}
	began := time.Now()
	lists := mcpclient.ListAll(ctx, servers, r.timeouts)
	scope = r.scope() // the caller may have lost a server during the wait
	lists = slices.DeleteFunc(lists, func(list mcpclient.ListResult) bool { return !scope.sees(list.Server) })
	found := r.rank(scope, lists, scripts)
	if found.total == 0 || len(found.unmatched) > 0 { // the tool may have appeared without notice
		mcpclient.Relist(ctx, lists, began)
		found = r.rank(scope, lists, scripts)
	}
	if err := callerLeft(ctx); err != nil {
		return nil, err
	}

	answer := &SearchAnswer{Total: found.total, ConfigError: scope.view.ConfigError, Suggestions: found.suggestions}
	answer.Unavailable, answer.MoreUnavailable = r.briefUnavailable(lists)
	answer.Hint = found.hint(scope, len(servers)+len(scripts) > 0)
	if answer.Hint != "" {
		answer.Hint = sentences(answer.Hint, scope.unapprovedAdvice(lists))
	}
	tools, _ := page(&r.Request, found.best)
	matches := make([]json.RawMessage, len(tools))
	seen := r.service.shapes.Load(r.caller.identity())
	for i, tool := range tools {
		matches[i] = r.match(scope, tool, seen)
	}
	r.fitPage(answer, len(matches), func(length int) {
		answer.Matches, answer.NextOffset = matches[:length], 0
		if next := r.Offset + length; next < found.total {
			answer.NextOffset = next
		}
	})
	return answer, nil
}

// searched returns the servers and the saved scripts that the request covers. A script cannot call the latter.
func (r *activeRequest) searched(scope scope) (servers []*mcpclient.Server, scripts []mcpclient.Item, err error) {
	if !r.inScript && (r.Server == "" || r.Server == savedServer) {
		scripts = savedTools(scope.savedScripts())
	}
	if r.Server == "" || len(scripts) == 0 {
		servers, err = scope.namedOrAll(r.Server)
	}
	return servers, scripts, err
}

// briefUnavailable returns the first of the servers that failed, each with a short error, and the number of the rest.
func (r *activeRequest) briefUnavailable(lists []mcpclient.ListResult) (servers []UnavailableServer, more int) {
	servers = unavailable(lists)
	if len(servers) > maxUnavailable && !r.caller.WholeAnswers {
		servers, more = servers[:maxUnavailable], len(servers)-maxUnavailable
	}
	for i, server := range servers {
		servers[i].Error = r.briefError(server.Server, server.Error)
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
func (r *activeRequest) rank(scope scope, lists []mcpclient.ListResult, scripts []mcpclient.Item) ranking {
	set := scope.toolSet(lists, scripts, r.Server == "")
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
func (found ranking) hint(scope scope, hasServers bool) string {
	retry := "Try other words, in English"
	if len(found.suggestions) > 0 {
		retry += `, such as those in "suggestions"`
	}
	retry += `, or list a server's tools: "search" with "server" and no "query".`
	switch {
	case found.total == 0 && !hasServers:
		return sentences("No tool matches.", scope.summary())
	case found.total == 0:
		return sentences("No tool matches.", scope.summary(), retry)
	case len(found.unmatched) > 0:
		return sentences("No tool matches "+someOf(found.unmatched)+".", retry)
	}
	return ""
}

// match returns a tool as the request's detail shows it.
func (r *activeRequest) match(scope scope, tool search.Tool, seen shapes.Known) json.RawMessage {
	if r.Detail == "full" {
		return prepend("server", tool.Server, tool.Definition)
	}
	brief, _ := encode(BriefMatch{tool.Server, tool.Name, signature.Summary(tool.Definition), scope.signature(tool, seen)}) // text always encodes
	return brief
}
