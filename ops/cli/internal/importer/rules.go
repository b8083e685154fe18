package importer

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gobwas/glob"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/ops/internal/lazy"
)

// This file translates the rules that we understand in other clients' settings. settings.go deals with all the rest.

// A reader applies one setting to a server, and reports whether it understood the setting.
type reader func(c *candidate, n *jsonc.Node) bool

// translations are the settings that we understand. In a path, * stands for every member or item.
var translations = []struct {
	client *client // nil for a form that many clients have taken over
	path   string
	read   reader
}{
	{nil, "permissions/deny/*", claudeRule(hide)},
	{nil, "permissions/ask/*", claudeRule(ask)},
	{nil, "deniedMcpServers/*", (*candidate).readDeniedServer},
	{nil, "allowedMcpServers", (*candidate).readAllowedServers},
	{nil, "enabledMcpjsonServers", restrictsNothing},    // these start without a question
	{claudeCode, "enabledMcpServers", restrictsNothing}, // its own servers that are off by default
	{nil, "tools/exclude/*", (*candidate).readGeminiExclusion},
	{nil, "excludeTools/*", (*candidate).readGeminiExclusion},
	{geminiCLI, "rule/*", (*candidate).readGeminiPolicy},
	{opencode, "tools/*", opencodeRule(func(n *jsonc.Node) (string, string, string) { return n.Key, "*", n.Text })},
	{opencode, "permission", opencodeRule(func(n *jsonc.Node) (string, string, string) { return "*", "*", n.Text })},
	{opencode, "permission/*", opencodeRule(func(n *jsonc.Node) (string, string, string) { return n.Key, "*", n.Text })},
	{opencode, "permission/*/*", opencodeRule(func(n *jsonc.Node) (string, string, string) { return n.Parent.Key, n.Key, n.Text })},
	{opencode, "permissions/*", opencodeRule(func(n *jsonc.Node) (string, string, string) {
		return textAt(n, "action"), textAt(n, "resource"), textAt(n, "effect")
	})},
	{zed, "agent/tool_permissions/default", func(_ *candidate, n *jsonc.Node) bool { return n.Text == "confirm" }}, // as without it
	{zed, "agent/tool_permissions/tools/*/default", func(c *candidate, n *jsonc.Node) bool { return c.addRule(effects[n.Text], "mcp:SERVER:", n.Parent.Key) }},
	{kiro, "tools", func(c *candidate, n *jsonc.Node) bool {
		return n.Kind == jsonc.List && c.addRule(deny, "", "*") && c.addKiroRule(allow, textsAt(n)...)
	}},
	{kiro, "excludedTools/*", func(c *candidate, n *jsonc.Node) bool { return c.addKiroRule(hide, n.Text) }},
	{kiro, "permissions/rules/*", (*candidate).readKiroPermission},
}

func restrictsNothing(*candidate, *jsonc.Node) bool { return true }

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
	allow  effect = iota + 1
	prompt        // allow, after asking
	deny
	ask  // as prompt, but it lifts no denial
	hide // as deny, but no rule lifts it
)

var effects = map[string]effect{"allow": allow, "true": allow, "ask": prompt, "ask_user": prompt, "confirm": prompt, "deny": deny, "false": deny}

// forSomeArguments returns the effect of a rule with a condition, which we cannot test. A restriction then covers
// the whole tool, and a permission is dropped.
func (e effect) forSomeArguments() effect {
	return map[effect]effect{prompt: ask, deny: deny}[e]
}

// A rule is an effect on the tools that one of our globs matches. It overrides those of lower priority, and earlier ones.
type rule struct {
	effect   effect
	tools    string
	priority float64
}

// notInToolName matches the characters that clients replace when they put a server's name into a tool's.
var notInToolName = lazy.Regexp(`[^\w-]`)

// addRule records an effect on the server's tools that patterns cover, and reports whether the effect is known.
// prefix is what the client puts before a tool's own name, with SERVER for the server's.
func (c *candidate) addRule(e effect, prefix string, patterns ...string) bool {
	var priority float64
	if e == hide {
		priority = math.Inf(1)
	}
	lead, separator, _ := strings.Cut(prefix, "SERVER")
	for _, pattern := range patterns {
		var covered []string
		for _, name := range []string{c.name, notInToolName().ReplaceAllString(c.name, "_")} {
			rest, hasLead := strings.CutPrefix(pattern, lead)
			// Unless the separator is a mere underscore, it tells where a pattern for servers ends.
			if servers, tools, _ := strings.Cut(rest, separator); !hasLead || lead == "" || separator == "_" || tools != "" && !strings.Contains(servers, "*") {
				covered = append(covered, afterPrefix(pattern, strings.ReplaceAll(prefix, "SERVER", name))...)
			} else if matches(servers, name) {
				covered = append(covered, cmp.Or(tools, "*"))
			}
		}
		if slices.Contains(covered, "*") {
			covered = []string{"*"}
		}
		for _, tools := range covered {
			if (e == ask || e == prompt) && strings.Contains(pattern, "*") && !strings.Contains(tools, "*") {
				tools = "*" + tools // it may not be this server's, and in "confirm" a name that no tool bears holds every write
			}
			if e != 0 && tools != "" {
				c.rules = append(c.rules, rule{e, quoteGlob(tools, "*?"), priority})
			}
		}
	}
	return e != 0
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

// applyRules expresses the rules as includeTools, excludeTools and confirm.
func (c *candidate) applyRules() {
	slices.SortStableFunc(c.rules, func(a, b rule) int { return cmp.Compare(a.priority, b.priority) })
	var include, exclude, confirm []string // a nil include allows all
	for _, r := range c.rules {
		denies, isSame := r.effect == deny || r.effect == hide, func(earlier string) bool { return earlier == r.tools }
		switch {
		case denies && r.tools == "*":
			include, exclude, confirm = []string{}, nil, nil
		case denies:
			exclude = append(exclude, r.tools)
		case r.effect == ask:
		case r.tools == "*":
			include, exclude, confirm = nil, nil, nil
		default:
			exclude, confirm = slices.DeleteFunc(exclude, isSame), slices.DeleteFunc(confirm, isSame)
			if slices.ContainsFunc(exclude, func(excluded string) bool { return matches(excluded, r.tools) }) {
				c.note(`That client makes an exception to a rule that hides tools. "excludeTools" cannot, so those tools stay hidden.`)
			}
			if include != nil {
				include = appendNew(include, r.tools)
			}
		}
		if r.effect == ask || r.effect == prompt {
			confirm = append(confirm, r.tools)
		}
	}
	c.exclude(exclude...)
	c.ask(false, confirm...)
	if len(include) > 0 {
		c.includeOnly(include)
	} else if include != nil {
		c.disable("That client's settings deny all its tools.")
	}
}

// claudeRule reads one of Claude Code's permission rules, such as mcp__github or mcp__github__delete_*(…).
func claudeRule(e effect) reader {
	return func(c *candidate, n *jsonc.Node) bool {
		name, _, _ := strings.Cut(n.Text, "(")
		return (strings.HasPrefix(name, "mcp__") || strings.HasPrefix(name, "*")) && c.addRule(e, "mcp__SERVER__", name)
	}
}

func (c *candidate) readDeniedServer(n *jsonc.Node) bool {
	if c.isClaudeEntry(n) {
		c.disable(`That client's "deniedMcpServers" has it.`)
	}
	return n.Kind == jsonc.Object
}

// readAllowedServers reads a list in which a name counts only if no entry gives a command or an address.
func (c *candidate) readAllowedServers(n *jsonc.Node) bool {
	stricterKey := map[bool]string{true: "serverCommand", false: "serverUrl"}[c.entry.Command != ""]
	entries := slices.DeleteFunc(slices.Clone(n.Children), func(entry *jsonc.Node) bool { return entry.Get(stricterKey) == nil })
	if len(entries) == 0 {
		entries = n.Children
	}
	if n.Kind == jsonc.List && !slices.ContainsFunc(entries, c.isClaudeEntry) {
		c.disable(`That client's "allowedMcpServers" lacks it.`)
	}
	return n.Kind == jsonc.List
}

func (c *candidate) isClaudeEntry(entry *jsonc.Node) bool {
	if url := textAt(entry, "serverUrl"); url != "" {
		return c.entry.URL != "" && matches(url, c.entry.URL)
	}
	if command := textsAt(entry, "serverCommand"); len(command) > 0 {
		return slices.Equal(command, slices.Concat(textsAt(c.node, "command"), textsAt(c.node, "args")))
	}
	return cmp.Or(entry.Text, textAt(entry, "serverName")) == c.name
}

func (c *candidate) readGeminiExclusion(n *jsonc.Node) bool {
	for _, form := range [][2]string{{"mcp__*", "mcp__SERVER__"}, {"mcp_*", "mcp_SERVER_"}, {"*__*", "SERVER__"}, {"*", ""}} {
		if matches(form[0], n.Text) {
			return !strings.ContainsAny(n.Text, "(/:") && c.addRule(hide, form[1], n.Text)
		}
	}
	return false
}

func (c *candidate) readGeminiPolicy(n *jsonc.Node) bool {
	e, modes, first := effects[textAt(n, "decision")], textsAt(n, "modes"), len(c.rules)
	if cmp.Or(n.Get("commandPrefix"), n.Get("commandRegex")) != nil || len(modes) > 0 && !slices.Contains(modes, "default") {
		return true // it is for the shell, or for another mode
	}
	if cmp.Or(n.Get("argsPattern"), n.Get("toolAnnotations"), n.Get("subagent")) != nil {
		e = e.forSomeArguments()
	}
	tools := textsAt(n, "toolName")
	if len(tools) == 0 {
		tools = []string{"*"}
	}
	if server := textAt(n, "mcpName"); server == "" {
		c.addRule(e, "mcp_SERVER_", tools...)
	} else if matches(server, c.name) || matches(server, notInToolName().ReplaceAllString(c.name, "_")) {
		c.addRule(e, "", tools...)
	}
	for i := first; i < len(c.rules); i++ {
		c.rules[i].priority, _ = strconv.ParseFloat(textAt(n, "priority"), 64)
	}
	return e != 0
}

// opencodeRule reads one of the forms that opencode has had for permissions.
func opencodeRule(parts func(*jsonc.Node) (tools, arguments, decision string)) reader {
	return func(c *candidate, n *jsonc.Node) bool {
		tools, arguments, decision := parts(n)
		if arguments != "*" {
			return c.addRule(effects[decision].forSomeArguments(), "SERVER_", tools)
		}
		return c.addRule(effects[decision], "SERVER_", tools)
	}
}

func (c *candidate) addKiroRule(e effect, names ...string) bool {
	if slices.Contains(names, "@mcp") {
		names = []string{"*"}
	}
	return c.addRule(e, "@SERVER/", names...)
}

func (c *candidate) readKiroPermission(n *jsonc.Node) bool {
	names := []string{"*"}
	if n.Get("match") != nil {
		names = textsAt(n, "match")
	}
	for i, name := range names {
		names[i] = "@" + strings.TrimPrefix(name, "@")
	}
	capability := textAt(n, "capability")
	return (capability == "mcp" || capability == "all") && c.addKiroRule(effects[textAt(n, "effect")].forSomeArguments(), names...)
}
