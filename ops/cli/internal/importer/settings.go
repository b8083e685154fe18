package importer

import (
	"cmp"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/paths"
)

// This file reads the rules in the settings of other clients.

// rulesProject returns the project whose settings apply. A user's own servers take those of the current folder,
// because hiding a tool too many is the safer mistake.
func (s source) rulesProject() string { return cmp.Or(s.project, paths.Absolute(".")) }

// readCommon reads rules in the forms of Claude Code and Gemini CLI, which many other clients have taken over.
func (r *rules) readCommon(from source, root *jsonc.Node) {
	files := from.account.files(from.client.userSettings...)
	for _, name := range from.client.projectSettings {
		files = append(files, filepath.Join(from.rulesProject(), name))
	}
	all := append(r.readSettings(files...), root)
	r.addClaudeSettings(all...)
	for _, settings := range all {
		r.addGeminiSettings(settings)
		r.blockNames(textsAt(settings, "disabledServers"))
	}
}

// claudeManagedSettings is where an administrator restricts Claude Code, by system.
var claudeManagedSettings = map[string]string{
	"linux":   "/etc/claude-code/managed-settings.json",
	"darwin":  "/Library/Application Support/ClaudeCode/managed-settings.json",
	"windows": `C:\Program Files\ClaudeCode\managed-settings.json`,
}

func (r *rules) readClaudeCode(from source, root *jsonc.Node) {
	files := append(from.account.files("CLAUDE_SETTINGS/settings.json"), claudeManagedSettings[runtime.GOOS])
	for _, folder := range []string{from.folder(), from.rulesProject()} {
		files = append(files, filepath.Join(folder, ".claude", "settings.json"), filepath.Join(folder, ".claude", "settings.local.json"))
	}
	settings := append(r.readSettings(files...), root)
	states := []*jsonc.Node{root}
	if filepath.Base(from.path) != ".claude.json" {
		states = r.readSettings(from.account.files("CLAUDE_STATE/.claude.json")...)
	}
	for _, state := range states {
		for _, project := range state.Get("projects").Members() {
			if localPath(project.Key) == from.rulesProject() {
				settings = append(settings, project)
			}
		}
	}
	r.addClaudeSettings(settings...)
}

func (r *rules) addClaudeSettings(all ...*jsonc.Node) {
	for _, effect := range []string{"ask", "deny"} { // a denial wins, whichever file has it
		for _, settings := range all {
			for _, rule := range textsAt(settings, "permissions", effect) {
				r.tools = append(r.tools, claudeRule(effect, rule))
			}
		}
	}
	var allowLists []*jsonc.Node
	for _, settings := range all {
		r.blockNames(slices.Concat(textsAt(settings, "disabledMcpjsonServers"), textsAt(settings, "disabledMcpServers")))
		r.blocks = append(r.blocks, func(c *candidate) bool {
			return slices.ContainsFunc(itemsOf(settings.Get("deniedMcpServers")), c.matchesClaudeEntry)
		})
		if list := settings.Get("allowedMcpServers"); list != nil && list.Kind == jsonc.List {
			allowLists = append(allowLists, list)
		}
	}
	if allowLists != nil {
		r.blocks = append(r.blocks, func(c *candidate) bool { return !c.isAllowedByClaude(allowLists) })
	}
}

// claudeRule reads one of Claude Code's permission rules, such as mcp__github or mcp__github__delete_*.
func claudeRule(effect, text string) toolRule {
	text, _, _ = strings.Cut(text, "(") // we cannot restrict arguments, so the rule covers the whole tool
	rest, isMCP := strings.CutPrefix(text, "mcp__")
	if servers, tools, _ := strings.Cut(rest, "__"); isMCP && servers != "" && (tools == "" || strings.Contains(servers, "*")) {
		return toolRule{effect: effect, pattern: cmp.Or(tools, "*"), servers: servers}
	}
	return toolRule{effect: effect, pattern: text, prefix: "mcp__SERVER__"}
}

// isAllowedByClaude applies allowedMcpServers, in which a name counts only if no entry gives a command or an address.
func (c *candidate) isAllowedByClaude(lists []*jsonc.Node) bool {
	stricterKey := "serverUrl"
	if c.entry.Command != "" {
		stricterKey = "serverCommand"
	}
	var entries, stricter []*jsonc.Node
	for _, list := range lists {
		for _, entry := range list.Children {
			if entries = append(entries, entry); entry.Get(stricterKey) != nil {
				stricter = append(stricter, entry)
			}
		}
	}
	if stricter != nil {
		entries = stricter
	}
	return slices.ContainsFunc(entries, c.matchesClaudeEntry)
}

// matchesClaudeEntry reports whether an item of allowedMcpServers or deniedMcpServers means this server.
func (c *candidate) matchesClaudeEntry(entry *jsonc.Node) bool {
	if url := textAt(entry, "serverUrl"); url != "" {
		return c.entry.URL != "" && matches(quoteGlob(url, "*"), c.entry.URL)
	}
	if command := textsAt(entry, "serverCommand"); len(command) > 0 {
		return slices.Equal(command, slices.Concat(textsAt(c.node, "command"), textsAt(c.node, "args")))
	}
	return textAt(entry, "serverName") == c.name
}

func (r *rules) readGemini(from source, root *jsonc.Node) {
	files := append(from.account.files("GEMINI/settings.json"), filepath.Join(from.rulesProject(), ".gemini", "settings.json"))
	r.addGeminiPolicies(r.readSettings(from.account.files("GEMINI/policies/*.toml")...))
	for _, settings := range append(r.readSettings(files...), root) {
		r.addGeminiSettings(settings)
	}
	for _, switches := range r.readSettings(from.account.files("GEMINI/mcp-server-enablement.json")...) {
		for _, server := range switches.Members() {
			if textAt(server, "enabled") == "false" {
				r.blockNames([]string{server.Key})
			}
		}
	}
}

// addGeminiSettings reads both the nested keys and the flat ones of older releases.
func (r *rules) addGeminiSettings(settings *jsonc.Node) {
	r.blockNames(slices.Concat(textsAt(settings, "mcp", "excluded"), textsAt(settings, "excludeMCPServers")))
	if allowed := slices.Concat(textsAt(settings, "mcp", "allowed"), textsAt(settings, "allowMCPServers")); len(allowed) > 0 {
		r.blocks = append(r.blocks, func(c *candidate) bool { return !containsName(allowed, c.name) })
	}
	for _, tool := range slices.Concat(textsAt(settings, "tools", "exclude"), textsAt(settings, "excludeTools")) {
		switch {
		case strings.Contains(tool, "("): // a shell command
		case strings.HasPrefix(tool, "mcp__"): // Qwen Code
			r.tools = append(r.tools, claudeRule("deny", tool))
		case strings.HasPrefix(tool, "mcp_"):
			r.tools = append(r.tools, toolRule{effect: "deny", pattern: tool, prefix: "mcp_SERVER_"})
		case strings.Contains(tool, "__"):
			r.tools = append(r.tools, toolRule{effect: "deny", pattern: tool, prefix: "SERVER__"})
		default: // a tool of this name, of any server
			r.tools = append(r.tools, toolRule{effect: "deny", pattern: tool})
		}
	}
}

// addGeminiPolicies reads the [[rule]] tables of policy files, where the highest priority wins.
func (r *rules) addGeminiPolicies(files []*jsonc.Node) {
	var policies []*jsonc.Node
	for _, file := range files {
		policies = append(policies, itemsOf(file.Get("rule"))...)
	}
	priority := func(policy *jsonc.Node) float64 {
		number, _ := strconv.ParseFloat(textAt(policy, "priority"), 64)
		return number
	}
	slices.SortStableFunc(policies, func(a, b *jsonc.Node) int { return cmp.Compare(priority(a), priority(b)) })
	for _, policy := range policies {
		effect, modes := strings.TrimSuffix(textAt(policy, "decision"), "_user"), textsAt(policy, "modes")
		// We cannot test conditions: a restriction that has one covers the whole tool, and a permission that has one is dropped.
		hasCondition := cmp.Or(policy.Get("argsPattern"), policy.Get("toolAnnotations"), policy.Get("subagent")) != nil
		isForShell := cmp.Or(policy.Get("commandPrefix"), policy.Get("commandRegex")) != nil
		if isForShell || hasCondition && effect != "deny" && effect != "ask" || len(modes) > 0 && !slices.Contains(modes, "default") {
			continue
		}
		if hasCondition && effect == "ask" {
			effect = askIfAllowed
		}
		tools := textsAt(policy, "toolName")
		if len(tools) == 0 {
			tools = []string{"*"}
		}
		for _, tool := range tools {
			rule := toolRule{effect: effect, pattern: tool, servers: textAt(policy, "mcpName")}
			if rule.servers == "" {
				rule.prefix = "mcp_SERVER_"
			}
			r.tools = append(r.tools, rule)
		}
	}
}

func (r *rules) readOpencode(from source, root *jsonc.Node) {
	files := from.account.files("XDG/opencode/opencode.json", "XDG/opencode/opencode.jsonc")
	for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		files = append(files, filepath.Join(from.rulesProject(), name))
	}
	all := r.readSettings(files...)
	if !slices.Contains(files, from.path) {
		all = append(all, root)
	}
	for _, settings := range all {
		r.tools = append(r.tools, opencodeRules(settings)...)
		for _, agent := range cmp.Or(settings.Get("agent"), settings.Get("agents")).Members() {
			r.agentTools = append(r.agentTools, opencodeRules(agent)...)
		}
	}
}

// opencodeRules reads the three forms that opencode has had for permissions, oldest first.
func opencodeRules(settings *jsonc.Node) (found []toolRule) {
	// A rule for some arguments only is dropped if it allows, and covers the whole tool if it restricts.
	add := func(tools, arguments, effect string) {
		if arguments != "*" && effect == "ask" {
			effect = askIfAllowed
		}
		if arguments == "*" || effect == "deny" || effect == askIfAllowed {
			found = append(found, toolRule{effect: effect, pattern: tools, prefix: "SERVER_"})
		}
	}
	for _, tool := range settings.Get("tools").Members() {
		effect := "allow"
		if tool.Text == "false" {
			effect = "deny"
		}
		add(tool.Key, "*", effect)
	}
	if effect := textAt(settings, "permission"); effect != "" {
		add("*", "*", effect)
	}
	for _, tool := range settings.Get("permission").Members() {
		if isPlain(tool) {
			add(tool.Key, "*", tool.Text)
		}
		for _, arguments := range tool.Members() {
			add(tool.Key, arguments.Key, arguments.Text)
		}
	}
	for _, rule := range itemsOf(settings.Get("permissions")) {
		add(textAt(rule, "action"), textAt(rule, "resource"), textAt(rule, "effect"))
	}
	return found
}

// readZed reads the permissions of single tools, which are named mcp:SERVER:TOOL.
func (r *rules) readZed(_ source, root *jsonc.Node) {
	for _, tool := range root.Get("agent", "tool_permissions", "tools").Members() {
		if effect := map[string]string{"deny": "deny", "confirm": "ask"}[textAt(tool, "default")]; effect != "" {
			r.tools = append(r.tools, toolRule{effect: effect, pattern: tool.Key, prefix: "mcp:SERVER:"})
		}
	}
}

var (
	coversMCP = regexp.MustCompile(`capability: *["']?(mcp|all)\b`)
	restricts = regexp.MustCompile(`effect: *["']?(deny|ask)\b`)
)

// readKiro reads the lists of an agent's file. Kiro's other rules are YAML, so they are only searched for a restriction.
func (r *rules) readKiro(from source, root *jsonc.Node) {
	for _, path := range append(from.account.files("HOME/.kiro/settings/permissions.yaml"), filepath.Join(from.rulesProject(), ".kiro", "settings", "permissions.yaml")) {
		if data, _ := jsonc.ReadFile(path, MaxInputBytes); coversMCP.Match(data) && restricts.Match(data) {
			r.unread = path
		}
	}
	add := func(effect string, names []string) {
		for _, name := range names {
			servers, tools, _ := strings.Cut(strings.TrimPrefix(name, "@"), "/")
			if name == "@mcp" {
				servers = "*"
			}
			if name == "*" || strings.HasPrefix(name, "@") && servers != "" { // the others are built in
				r.tools = append(r.tools, toolRule{effect: effect, pattern: cmp.Or(tools, "*"), servers: servers})
			}
		}
	}
	if root.Get("tools") != nil {
		add("deny", []string{"*"})
		add("allow", textsAt(root, "tools"))
	}
	add("deny", textsAt(root, "excludedTools"))
	for _, rule := range itemsOf(root.Get("permissions", "rules")) {
		effect := map[string]string{"deny": "deny", "ask": askIfAllowed}[textAt(rule, "effect")]
		if capability := textAt(rule, "capability"); effect == "" || capability != "mcp" && capability != "all" {
			continue
		}
		if rule.Get("match") == nil {
			add(effect, []string{"*"})
		}
		for _, pattern := range textsAt(rule, "match") {
			add(effect, []string{"@" + strings.TrimPrefix(pattern, "@")})
		}
	}
}
