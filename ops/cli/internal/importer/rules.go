package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
)

// This file translates the rules that we understand in other clients' settings. settings.go deals with all the rest.
// Restrictions only add up: a rule that allows a tool lifts none, so the order and priority of rules do not matter.

// A translator applies one file's settings to a server.
type translator struct {
	*candidate
	file string
}

// translations are the settings that we understand. In a path, * stands for every member or item.
var translations = []struct {
	client *client // nil for a form that many clients have taken over
	path   string
	read   func(translator, *jsonc.Node) (understood bool)
}{
	{nil, "permissions/deny/*", translator.claudeRule},
	{nil, "permissions/ask/*", translator.claudeRule},
	{nil, "deniedMcpServers/*", translator.deniedServer},
	{nil, "allowedMcpServers", translator.allowedServers},
	{nil, "enabledMcpjsonServers", restrictsNothing},    // servers that start without a question
	{claudeCode, "enabledMcpServers", restrictsNothing}, // switches on servers that are built into it
	{nil, "tools/exclude/*", translator.geminiExclusion},
	{nil, "excludeTools/*", translator.geminiExclusion},
	{geminiCLI, "rule/*", translator.geminiPolicy},
	{opencode, "tools/*", func(t translator, n *jsonc.Node) bool { return t.apply(n.Text, "SERVER_", n.Key) }},
	{opencode, "permission", func(t translator, n *jsonc.Node) bool { return t.apply(n.Text, "SERVER_", "*") }},
	{opencode, "permission/*", func(t translator, n *jsonc.Node) bool { return t.apply(n.Text, "SERVER_", n.Key) }},
	{opencode, "permission/*/*", func(t translator, n *jsonc.Node) bool { return t.apply(n.Text, "SERVER_", n.Parent.Key) }},
	{opencode, "permissions/*", func(t translator, n *jsonc.Node) bool {
		return t.apply(textAt(n, "effect"), "SERVER_", textAt(n, "action"))
	}},
	{zed, "agent/tool_permissions/default", func(_ translator, n *jsonc.Node) bool { return n.Text == "confirm" }}, // Zed's default
	{zed, "agent/tool_permissions/tools/*/default", func(t translator, n *jsonc.Node) bool { return t.apply(n.Text, "mcp:SERVER:", n.Parent.Key) }},
	{kiro, "tools", translator.kiroTools},
	{kiro, "excludedTools/*", func(t translator, n *jsonc.Node) bool {
		return t.apply("deny", kiroPrefix, kiroPatterns(textsAt(n))...)
	}},
	{kiro, "permissions/rules/*", translator.kiroPermission},
}

func restrictsNothing(translator, *jsonc.Node) bool { return true }

// nodesAt returns the nodes that a path of translations leads to.
func nodesAt(n *jsonc.Node, path string) (found []*jsonc.Node) {
	if path == "" {
		return []*jsonc.Node{n}
	}
	key, rest, _ := strings.Cut(path, "/")
	for _, child := range n.Children {
		if key == "*" || key == child.Key {
			found = append(found, nodesAt(child, rest)...)
		}
	}
	return found
}

// An effect is what a client does when the model calls a tool.
type effect int

const (
	allow effect = iota + 1
	ask
	deny
)

// effects maps the words that clients have for a decision.
var effects = map[string]effect{"allow": allow, "true": allow, "ask": ask, "ask_user": ask, "confirm": ask, "deny": deny, "false": deny}

// apply carries out a client's decision on the tools that patterns cover, and reports whether it knows the decision.
// It takes no condition, since we cannot test one: a rule for some arguments covers the whole tool.
func (t translator) apply(decision, prefix string, patterns ...string) bool {
	for _, pattern := range patterns {
		for _, tools := range t.toolsOf(prefix, pattern) {
			switch effects[decision] {
			case allow:
				if slices.ContainsFunc(t.entry.ExcludeTools, func(excluded string) bool { return matches(excluded, tools) }) {
					t.note(`That client makes an exception to a rule that hides tools. "excludeTools" cannot, so those tools stay hidden.`)
				}
			case ask:
				if strings.Contains(pattern, "*") && !strings.Contains(tools, "*") {
					// This server may lack the tool, and a plain name in "confirm" that no tool bears would hold every write.
					tools = "*" + tools
				}
				t.confirm(false, tools)
			case deny:
				if tools == "*" {
					t.denyAll()
				} else {
					t.exclude(tools)
				}
			}
		}
	}
	return effects[decision] != 0
}

func (t translator) denyAll() {
	t.disable("The rules in %s deny all its tools, perhaps with exceptions. Restrict it here as you need, then enable it.", t.file)
}

// notInToolName matches the characters that clients replace when they put a server's name into a tool's.
var notInToolName = lazy.Regexp(`[^\w-]`)

// spellings returns a server's name as it is, and as it appears in a tool's name.
func spellings(server string) []string {
	return []string{server, notInToolName().ReplaceAllString(server, "_")}
}

// toolsOf returns our globs for those of the server's tools that a client's patterns cover. prefix is what the client
// puts before a tool's own name, with SERVER for the server's.
func (c *candidate) toolsOf(prefix string, patterns ...string) (globs []string) {
	lead, separator, _ := strings.Cut(prefix, "SERVER")
	var covered []string
	for _, pattern := range patterns {
		rest, hasLead := strings.CutPrefix(pattern, lead)
		servers, tools, _ := strings.Cut(rest, separator)
		// A separator such as "__" splits mcp__*__drop into servers and tools. A single underscore may be part of
		// either name, so then every ending that could be a tool's name counts.
		splits := hasLead && lead != "" && separator != "_" && (tools == "" || strings.Contains(servers, "*"))
		for _, name := range spellings(c.name) {
			if !splits {
				covered = append(covered, afterPrefix(pattern, strings.ReplaceAll(prefix, "SERVER", name))...)
			} else if matches(servers, name) {
				covered = append(covered, cmp.Or(tools, "*"))
			}
		}
	}
	if slices.Contains(covered, "*") {
		return []string{"*"}
	}
	for _, tools := range covered {
		if tools != "" {
			globs = appendNew(globs, quoteGlob(tools, "*?"))
		}
	}
	return globs
}

// afterPrefix returns the endings of a pattern that remain to be matched once it has matched prefix.
// After "git_", the pattern "*_push" leaves "*_push" and "push".
func afterPrefix(pattern, prefix string) []string {
	rests := []string{pattern}
	for _, b := range []byte(prefix) {
		var next []string
		for _, rest := range rests {
			afterStars := strings.TrimLeft(rest, "*")
			if afterStars != rest {
				next = append(next, "*"+afterStars)
			}
			if afterStars != "" && (afterStars[0] == b || afterStars[0] == '?') {
				next = append(next, afterStars[1:])
			}
		}
		rests = slices.Compact(slices.Sorted(slices.Values(next)))
	}
	return rests
}

// matches applies another client's pattern, whose wildcards are * and ?.
func matches(pattern, text string) bool {
	compiled, err := glob.Compile(quoteGlob(pattern, "*?"))
	return err == nil && compiled.Match(text)
}

// claudeRule reads an item of Claude Code's list "deny" or "ask", such as mcp__github or mcp__github__delete_*(…).
func (t translator) claudeRule(n *jsonc.Node) bool {
	name, _, _ := strings.Cut(n.Text, "(")
	return (strings.HasPrefix(name, "mcp__") || strings.HasPrefix(name, "*")) && t.apply(n.Parent.Key, "mcp__SERVER__", name)
}

func (t translator) deniedServer(n *jsonc.Node) bool {
	if t.isClaudeEntry(n) {
		t.disable(`That client's "deniedMcpServers" has it.`)
	}
	return n.Kind == jsonc.Object
}

// allowedServers reads Claude Code's allow list. If any of its entries gives a command, a program must match by its
// command and not by its name. The same holds for an address.
func (t translator) allowedServers(n *jsonc.Node) bool {
	stricterKey := map[bool]string{true: "serverCommand", false: "serverUrl"}[t.entry.Command != ""]
	entries := slices.DeleteFunc(slices.Clone(n.Children), func(entry *jsonc.Node) bool { return entry.Get(stricterKey) == nil })
	if len(entries) == 0 {
		entries = n.Children
	}
	if n.Kind == jsonc.List && !slices.ContainsFunc(entries, t.isClaudeEntry) {
		t.disable(`That client's "allowedMcpServers" lacks it.`)
	}
	return n.Kind == jsonc.List
}

func (t translator) isClaudeEntry(entry *jsonc.Node) bool {
	if url := textAt(entry, "serverUrl"); url != "" {
		return t.entry.URL != "" && matches(url, t.entry.URL)
	}
	if command := textsAt(entry, "serverCommand"); len(command) > 0 {
		return slices.Equal(command, slices.Concat(textsAt(t.node, "command"), textsAt(t.node, "args")))
	}
	return cmp.Or(entry.Text, textAt(entry, "serverName")) == t.name
}

func (t translator) geminiExclusion(n *jsonc.Node) bool {
	for _, form := range []struct{ shape, prefix string }{{"mcp__*", "mcp__SERVER__"}, {"mcp_*", "mcp_SERVER_"}, {"*__*", "SERVER__"}, {"*", ""}} {
		if matches(form.shape, n.Text) {
			return !strings.ContainsAny(n.Text, "(/:") && t.apply("deny", form.prefix, n.Text)
		}
	}
	return false
}

func (t translator) geminiPolicy(n *jsonc.Node) bool {
	modes, tools, prefix := textsAt(n, "modes"), textsAt(n, "toolName"), "mcp_SERVER_"
	if cmp.Or(n.Get("commandPrefix"), n.Get("commandRegex")) != nil || len(modes) > 0 && !slices.Contains(modes, "default") {
		return true // it is for the shell, or for another mode
	}
	if len(tools) == 0 {
		tools = []string{"*"}
	}
	if server := textAt(n, "mcpName"); server != "" {
		prefix = ""
		if !slices.ContainsFunc(spellings(t.name), func(name string) bool { return matches(server, name) }) {
			tools = nil
		}
	}
	return t.apply(textAt(n, "decision"), prefix, tools...)
}

const kiroPrefix = "@SERVER/"

// kiroPatterns expands @mcp, which stands for the tools of every server.
func kiroPatterns(names []string) []string {
	if slices.Contains(names, "@mcp") {
		return []string{"*"}
	}
	return names
}

// kiroTools reads the list of all the tools that an agent may use.
func (t translator) kiroTools(n *jsonc.Node) bool {
	switch tools := t.toolsOf(kiroPrefix, kiroPatterns(textsAt(n))...); {
	case n.Kind != jsonc.List:
		return false
	case len(tools) == 0:
		t.denyAll()
	case tools[0] != "*":
		t.includeOnly(tools)
	}
	return true
}

func (t translator) kiroPermission(n *jsonc.Node) bool {
	names := []string{"*"}
	if n.Get("match") != nil {
		names = textsAt(n, "match")
	}
	for i, name := range names {
		names[i] = "@" + strings.TrimPrefix(name, "@")
	}
	// A rule that allows is left to the general rule, since it may exclude some tools.
	capability, decision := textAt(n, "capability"), textAt(n, "effect")
	return (capability == "mcp" || capability == "all") && effects[decision] != allow && t.apply(decision, kiroPrefix, kiroPatterns(names)...)
}
