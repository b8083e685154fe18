package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/pins"
	"queqiao-mcp/ops/internal/policy"
	"queqiao-mcp/ops/internal/render"
	"queqiao-mcp/ops/internal/scope"
	"queqiao-mcp/ops/internal/search"
	"queqiao-mcp/ops/internal/shapes"
	"queqiao-mcp/ops/internal/signature"
	"queqiao-mcp/ops/internal/toolindex"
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
	name: "detail", values: []string{"brief", "full"},
	description: "For search: brief (default) gives a sentence and a signature for each tool; full gives whole schemas, which are long.",
	target:      func(r *Request) any { return &r.Detail },
}

const maxUnavailable = 25 // failing servers that one answer names to a model

// A SearchAnswer is a page of tools, best first.
type SearchAnswer struct {
	// Each match is a BriefMatch or, with the detail "full", a tool's whole definition and its server.
	Matches []json.RawMessage `json:"matches"`
	// Others names more tools, by server: weak matches, and the rest of the matches' servers.
	Others      map[string]string   `json:"others,omitempty"`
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
	Confirm     bool   `json:"confirm,omitempty"` // every call of it is held for approval
}

// searchTools finds the tools that the request asks for, among those of the servers and these saved scripts.
func searchTools(ctx context.Context, s *Service, r *request, scripts []catalog.Item) (*SearchAnswer, error) {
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
	var ownTools []search.Tool
	for _, script := range scripts {
		ownTools = append(ownTools, search.Tool{Server: savedServer, Name: script.Key, Definition: script.Definition})
	}
	rank := func() toolindex.Ranking {
		count := min(r.Offset, math.MaxInt32) + min(r.pageLength(), math.MaxInt32)
		return s.index.Visible(now, lists, r.Server == "").Rank(r.Query, count, ownTools)
	}
	found, notRunning := rank(), []string(nil)
	if found.Total == 0 || len(found.Unmatched) > 0 { // the tool may have appeared without notice
		notRunning = mcpclient.Relist(ctx, lists, began)
		found = rank()
	}
	if err := callerLeft(ctx); err != nil {
		return nil, err
	}

	answer := &SearchAnswer{Total: found.Total, ConfigError: now.ConfigError, Suggestions: found.Suggestions}
	answer.Unavailable, answer.MoreUnavailable = briefUnavailable(r.render, lists)
	answer.Hint = noMatchAdvice(now, found, len(servers)+len(scripts) > 0)
	if answer.Hint != "" {
		answer.Hint = advice.Join(answer.Hint, staleListAdvice(notRunning), changedToolsAdvice(now, lists))
	}
	tools, _ := page(&r.Request, found.Best)
	if !r.render.Whole && r.Offset == 0 && found.Strong > 0 && r.pageLength() <= defaultPageLength { // a longer page asks for weak matches too
		tools = tools[:min(len(tools), found.Strong)]
	}
	matches := make([]json.RawMessage, len(tools))
	seen := s.shapes.Load(r.caller.Identity().Name)
	for i, tool := range tools {
		matches[i] = match(now, lists, tool, r.Detail, seen)
	}
	r.render.FitPage(answer, len(matches), func(length int) {
		answer.Matches, answer.NextOffset = matches[:length], 0
		if next := r.Offset + length; next < found.Total {
			answer.NextOffset = next
		}
		if found.Strong > 0 && length > 0 {
			answer.Others = found.Others(r.Offset, r.Offset+length)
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

// noMatchAdvice says what to try next if the query, or a part of it, found nothing.
func noMatchAdvice(now scope.Scope, found toolindex.Ranking, hasServers bool) string {
	retry := "Try other words, in English"
	if len(found.Suggestions) > 0 {
		retry += `, such as those in "suggestions"`
	}
	retry += `, or list a server's tools: "search" with "server" and no "query".`
	switch {
	case found.Total == 0 && !hasServers:
		return advice.Join("No tool matches.", now.Summary())
	case found.Total == 0:
		return advice.Join("No tool matches.", now.Summary(), retry)
	case len(found.Unmatched) > 0:
		return advice.Join("No tool matches "+advice.List(found.Unmatched)+".", retry)
	}
	return ""
}

// staleListAdvice is for servers that were searched by the list of tools from their last run.
func staleListAdvice(notRunning []string) string {
	if len(notRunning) == 0 {
		return ""
	}
	return "These servers are not running, so their lists may be old: " + advice.List(notRunning) + `. If one should have the tool, "refresh" it by name.`
}

// match returns a tool as the request's detail shows it.
func match(now scope.Scope, lists []mcpclient.ListResult, tool search.Tool, detail string, seen shapes.Known) json.RawMessage {
	brief := BriefMatch{Server: tool.Server, Name: tool.Name, Signature: signatureWithShape(now, tool, seen)}
	if i := slices.IndexFunc(lists, func(list mcpclient.ListResult) bool { return list.Server.Name == tool.Server }); i >= 0 {
		rules := now.Rules(lists[i].Server)
		brief.Description = signature.Summary(tool.Definition)
		brief.Confirm = rules.HoldReason(lists[i].Catalog, tool.Name, nil, policy.EffectOf(rules.Entry, tool.Name, tool.Definition, nil)) != ""
	} else { // a saved script, whose description is all that says how to use it
		brief.Description = gjson.GetBytes(tool.Definition, "description").Str
	}
	if detail != "full" {
		encoded, _ := render.Encode(brief) // text always encodes
		return encoded
	}
	full := render.Prepend("server", tool.Server, tool.Definition)
	if brief.Confirm {
		full, _ = sjson.SetBytes(full, "confirm", true) // the path is valid
	}
	return full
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
