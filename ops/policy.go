package ops

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/ops/internal/pins"
)

// This file decides which of a server's tools a principal may see and call. Every operation asks it, so it alone
// enforces includeTools, excludeTools, readOnly and pinned, and keeps an app's own tools from a model.

// A toolPolicy is the rules for one principal and one server.
type toolPolicy struct {
	entry    *config.Server
	readOnly bool
	forModel bool         // the principal is a Workspace or a client of serve
	approved *pins.Record // nil unless the server is pinned
}

func (s scope) policy(server *mcpclient.Server) toolPolicy {
	entry := server.Config()
	policy := toolPolicy{entry: entry, readOnly: entry.IsReadOnlyFor(s.principal.WorkspaceID)}
	policy.forModel = s.principal.WorkspaceID != "" || s.principal.ViaServe
	if entry.Pinned {
		policy.approved = s.service.pins.Load(server.Name)
	}
	return policy
}

// needsDefinitions reports whether the owner's rules allow nothing without a tool's definition.
func (p toolPolicy) needsDefinitions() bool { return p.readOnly || p.approved != nil }

func (p toolPolicy) hides(name string, definition []byte) bool {
	if !p.entry.AllowsTool(name) || p.forModel && isForAppOnly(definition) {
		return true
	}
	return p.readOnly && !p.entry.IsReadOnlyTool(name) && !declaresReadOnly(definition)
}

func declaresReadOnly(definition []byte) bool {
	return gjson.GetBytes(definition, "annotations.readOnlyHint").Type == gjson.True
}

// isForAppOnly reports whether a tool is meant for the buttons of a server's own user interface, and not for a model.
// MCP Apps and OpenAI's Apps SDK each have a key for that.
func isForAppOnly(definition []byte) bool {
	if !bytes.Contains(definition, []byte(`visibility"`)) { // which spares most tools the parsing
		return false
	}
	meta := gjson.GetBytes(definition, "_meta")
	if audience := meta.Get("ui.visibility"); audience.IsArray() {
		return !slices.ContainsFunc(audience.Array(), func(who gjson.Result) bool { return who.Str == "model" })
	}
	return meta.Get("openai/visibility").Str == "private"
}

func (p toolPolicy) lacksApproval(name string, definition []byte) bool {
	return p.approved != nil && !p.approved.ApprovesTool(name, definition)
}

// allowedTools returns the tools that the principal may see. catalog may be nil. If nothing is hidden, the result is
// the catalogue's own slice.
func (s scope) allowedTools(server *mcpclient.Server, catalog *mcpclient.Catalog) []mcpclient.Item {
	if catalog == nil {
		return nil
	}
	policy := s.policy(server)
	leftOut := func(tool mcpclient.Item) bool {
		return policy.hides(tool.Key, tool.Definition) || policy.lacksApproval(tool.Key, tool.Definition)
	}
	if !slices.ContainsFunc(catalog.Items, leftOut) {
		return catalog.Items
	}
	return slices.DeleteFunc(slices.Clone(catalog.Items), leftOut)
}

// countUnapproved returns how many tools the principal would see but for a pin. catalog may be nil.
func (s scope) countUnapproved(server *mcpclient.Server, catalog *mcpclient.Catalog) (count int) {
	policy := s.policy(server)
	if catalog == nil || policy.approved == nil {
		return 0
	}
	for _, tool := range catalog.Items {
		if !policy.hides(tool.Key, tool.Definition) && policy.lacksApproval(tool.Key, tool.Definition) {
			count++
		}
	}
	return count
}

// unapprovedAdvice explains the first of these servers whose tools a pin withholds, or returns "".
func (s scope) unapprovedAdvice(lists []mcpclient.ListResult) string {
	for _, list := range lists {
		if count := s.countUnapproved(list.Server, list.Catalog); count > 0 {
			return fmt.Sprintf("%d tools of %q are left out, since its owner has not approved them. %s", count, list.Server.Name, s.pinAdvice(list.Server))
		}
	}
	return ""
}

var plainVersion = regexp.MustCompile(`^[\w.+-]{0,40}$`)

// allowedInfo returns what the principal may read of a server's words about itself, and whether those are approved.
// Nothing may show a model catalog.Info in any other way.
func (s scope) allowedInfo(server *mcpclient.Server, catalog *mcpclient.Catalog) (info mcpclient.Info, approved bool) {
	info, record := catalog.Info, s.policy(server).approved
	if record == nil {
		return info, true
	}
	if !plainVersion.MatchString(info.Version) { // no approval covers it, so it must not be a place for prose
		info.Version = ""
	}
	if record.ApprovesInfo(info) {
		return info, true
	}
	return mcpclient.Info{Version: info.Version, ProtocolVersion: info.ProtocolVersion}, false
}

// A policyKey is equal for two principals whom allowedTools gives the same tools of one entry and catalogue.
type policyKey struct {
	readOnly, forModel bool
	pin                string
}

func (s scope) policyKey(server *mcpclient.Server) policyKey {
	policy := s.policy(server)
	return policyKey{policy.readOnly, policy.forModel, policy.approved.ID()}
}

// checkToolName refuses a tool that its name alone hides, which takes no server to tell.
func (s scope) checkToolName(server *mcpclient.Server, tool string) error {
	if !server.Config().AllowsTool(tool) {
		return s.toolNotFound(server, tool)
	}
	return nil
}

// checkTool refuses a tool that the principal may not use. catalog is nil if the server could not be listed, and then
// a policy that needs definitions allows nothing.
func (s scope) checkTool(server *mcpclient.Server, catalog *mcpclient.Catalog, tool string) error {
	policy := s.policy(server)
	if catalog == nil && policy.needsDefinitions() && policy.entry.AllowsTool(tool) {
		return fault.New(fault.ServerUnavailable, `the server %q did not list its tools, so "readOnly" and "pinned" cannot be checked, and nothing was sent. Try again, or refresh it.`, server.Name)
	}
	var definition []byte
	if catalog != nil {
		definition = catalog.Tool(tool)
	}
	switch {
	case definition == nil && policy.needsDefinitions(), policy.hides(tool, definition):
		return s.toolNotFound(server, tool)
	case policy.lacksApproval(tool, definition):
		return fault.New(fault.ToolChanged, "the tool %.100q of %q is new or has changed since its owner approved the server, so nothing was sent. %s", tool, server.Name, s.pinAdvice(server))
	}
	return nil
}

func (s scope) pinAdvice(server *mcpclient.Server) string {
	return `If the user has just approved it, "refresh" the server, which may still run its older version. ` +
		"Otherwise tell the user, who can review and approve the change with: " + hint.Command(s.view.Config.Path, "pin", server.Name)
}

// toolNotFound reads the same for a tool that is hidden as for one that does not exist.
func (s scope) toolNotFound(server *mcpclient.Server, tool string) error {
	problem := fmt.Sprintf("the server %q has no tool %.100q.%s", server.Name, tool, didYouMean(tool, keys(s.allowedTools(server, server.Cached()))))
	if s.policy(server).readOnly {
		problem += " It is read-only for this caller."
	}
	return fault.New(fault.ToolNotFound, `%s The operation "search" with only "server" lists its tools.`, problem)
}

func keys(items []mcpclient.Item) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Key
	}
	return names
}
