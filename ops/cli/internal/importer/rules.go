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
	{nil, "permissions/deny/*", claudeRule(alwaysDeny)},
	{nil, "permissions/ask/*", claudeRule(askIfAllowed)},
	{nil, "deniedMcpServers/*", (*candidate).readDeniedServer},
	{nil, "allowedMcpServers", (*candidate).readAllowedServers},
	{nil, "enabledMcpjsonServers", restrictsNothing},    // servers that start without a question
	{claudeCode, "enabledMcpServers", restrictsNothing}, // switches on servers that are built into it
	{nil, "tools/exclude/*", (*candidate).readGeminiExclusion},
	{nil, "excludeTools/*", (*candidate).readGeminiExclusion},
	{geminiCLI, "rule/*", (*candidate).readGeminiPolicy},
	{opencode, "tools/*", func(c *candidate, n *jsonc.Node) bool { return c.addOpencodeRule(n.Key, "*", n.Text) }},
	{opencode, "permission", func(c *candidate, n *jsonc.Node) bool { return c.addOpencodeRule("*", "*", n.Text) }},
	{opencode, "permission/*", func(c *candidate, n *jsonc.Node) bool { return c.addOpencodeRule(n.Key, "*", n.Text) }},
	{opencode, "permission/*/*", func(c *candidate, n *jsonc.Node) bool { return c.addOpencodeRule(n.Parent.Key, n.Key, n.Text) }},
	{opencode, "permissions/*", func(c *candidate, n *jsonc.Node) bool {
		return c.addOpencodeRule(textAt(n, "action"), textAt(n, "resource"), textAt(n, "effect"))
	}},
	{zed, "agent/tool_permissions/default", func(_ *candidate, n *jsonc.Node) bool { return n.Text == "confirm" }}, // Zed's default
	{zed, "agent/tool_permissions/tools/*/default", func(c *candidate, n *jsonc.Node) bool { return c.addRule(effects[n.Text], "mcp:SERVER:", n.Parent.Key) }},
	{kiro, "tools", func(c *candidate, n *jsonc.Node) bool {
		return n.Kind == jsonc.List && c.addRule(deny, "", "*") && c.addKiroRule(allow, textsAt(n)...)
	}},
	{kiro, "excludedTools/*", func(c *candidate, n *jsonc.Node) bool { return c.addKiroRule(alwaysDeny, n.Text) }},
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

// The zero effect is one that we do not know.
const (
	allow        effect = iota + 1
	allowAndAsk         // the tool is allowed, and the client asks first
	deny                // a later rule may allow the tool again
	askIfAllowed        // the client asks first, but a tool that is denied stays so
	alwaysDeny          // no rule allows the tool again
)

var effects = map[string]effect{"allow": allow, "true": allow, "ask": allowAndAsk, "ask_user": allowAndAsk, "confirm": allowAndAsk, "deny": deny, "false": deny}

// forSomeArguments returns the effect of a rule with a condition, which we cannot test. A restriction then covers
// the whole tool, and a permission is dropped.
func (e effect) forSomeArguments() effect {
	return map[effect]effect{allowAndAsk: askIfAllowed, deny: deny}[e]
}

// A rule is an effect on the tools that one of our globs matches. It overrides those of lower priority, and earlier ones.
type rule struct {
	effect   effect
	tools    string
	priority float64
}

// notInToolName matches the characters that clients replace when they put a server's name into a tool's.
var notInToolName = lazy.Regexp(`[^\w-]`)

// spellings returns a server's name as it is, and as it appears in a tool's name.
func spellings(server string) []string {
	return []string{server, notInToolName().ReplaceAllString(server, "_")}
}

// addRule records an effect on the server's tools that patterns cover, and reports whether the effect is known.
// prefix is what the client puts before a tool's own name, with SERVER for the server's.
func (c *candidate) addRule(e effect, prefix string, patterns ...string) bool {
	var priority float64
	if e == alwaysDeny {
		priority = math.Inf(1)
	}
	lead, separator, _ := strings.Cut(prefix, "SERVER")
	for _, pattern := range patterns {
		var covered []string
		for _, name := range spellings(c.name) {
			rest, hasLead := strings.CutPrefix(pattern, lead)
			// A separator such as "__" splits mcp__*__drop into servers and tools. A single underscore may be part of
			// either name, so then every ending that could be a tool's name counts.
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
			if (e == askIfAllowed || e == allowAndAsk) && strings.Contains(pattern, "*") && !strings.Contains(tools, "*") {
				// This server may lack the tool, and a plain name in "confirm" that no tool bears would hold every write.
				tools = "*" + tools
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
		denies, isSame := r.effect == deny || r.effect == alwaysDeny, func(earlier string) bool { return earlier == r.tools }
		switch {
		case denies && r.tools == "*":
			include, exclude, confirm = []string{}, nil, nil
		case denies:
			exclude = append(exclude, r.tools)
		case r.effect == askIfAllowed:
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
		if r.effect == askIfAllowed || r.effect == allowAndAsk {
			confirm = append(confirm, r.tools)
		}
	}
	c.exclude(exclude...)
	c.confirm(false, confirm...)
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

// readAllowedServers reads Claude Code's allow list. If any of its entries gives a command, a program must match by its
// command and not by its name. The same holds for an address.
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
			return !strings.ContainsAny(n.Text, "(/:") && c.addRule(alwaysDeny, form[1], n.Text)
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
	} else if slices.ContainsFunc(spellings(c.name), func(name string) bool { return matches(server, name) }) {
		c.addRule(e, "", tools...)
	}
	for i := first; i < len(c.rules); i++ {
		c.rules[i].priority, _ = strconv.ParseFloat(textAt(n, "priority"), 64)
	}
	return e != 0
}

func (c *candidate) addOpencodeRule(tools, arguments, decision string) bool {
	e := effects[decision]
	if arguments != "*" {
		e = e.forSomeArguments()
	}
	return c.addRule(e, "SERVER_", tools)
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
