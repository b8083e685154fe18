package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/cli/internal/edit"
	"queqiao-mcp/ops/internal/lazy"
)

// A candidate is another client's server on its way into our file. After convert, its entry has our keys, but still
// holds the secrets.
type candidate struct {
	source
	root, node *jsonc.Node // the whole source, and the server in it
	name       string      // in the source

	entry      edit.Entry
	rules      []rule // from its client's settings
	notes      []string
	skipReason string // why it cannot be imported
}

// note adds a sentence to the server's report.
func (c *candidate) note(format string, args ...any) {
	c.notes = appendNew(c.notes, fmt.Sprintf(format, args...))
}

// disable makes the server arrive switched off, and says why.
func (c *candidate) disable(format string, args ...any) {
	c.entry.Enabled = new(false)
	c.note(format, args...)
}

func (c *candidate) convert() {
	c.entry.Env, c.entry.Headers, c.entry.OAuth = map[string]any{}, map[string]any{}, map[string]any{}
	for _, n := range c.node.Members() {
		if n.Kind != jsonc.Null && !c.convertLaunchKey(n) && !c.convertKey(n) {
			c.dropKey(n)
		}
	}
	c.takeTimeoutVariables()
	c.inheritTimeout()
	c.normalizeVariables()
	if c.entry.Command != "" {
		c.finishProgram()
	} else {
		c.finishAddress()
	}
	if c.project != "" {
		c.note(`It belonged to the project %s. Every Workspace sees it here, unless you set "workspaces".`, c.project)
	}
}

// urlKeys are the names that clients give to a server's address.
var urlKeys = []string{"url", "serverUrl", "httpUrl", "baseUrl"}

// convertLaunchKey reports whether n was a key that says how to reach the server.
func (c *candidate) convertLaunchKey(n *jsonc.Node) bool {
	switch n.Key {
	case "type", "transport", "transportType":
		c.entry.Transport = config.Transport(cmp.Or(n.Text, textAt(n, "type")))
		c.convertNestedLaunch(n)
		if n.Text == "inMemory" {
			c.skipReason = "It is built into Cherry Studio, and cannot run elsewhere."
		}
	case "command":
		c.entry.Command = strings.TrimSpace(cmp.Or(n.Text, textAt(n, "path")))
		if words, _ := texts(n); len(words) > 0 { // opencode
			c.entry.Command, c.entry.Args = words[0], append(words[1:], c.entry.Args...)
		}
		c.convertNestedLaunch(n)
	case "requestInit":
		c.convertNestedLaunch(n)
	case "args":
		args, ok := texts(n)
		if c.entry.Args = append(c.entry.Args, args...); !ok {
			c.skipReason = `Its "args" is not a list of strings. Correct it, or add the server by hand.`
		}
	case "cwd", "working_dir", "workingDirectory":
		c.entry.Cwd = n.Text
	case "registryUrl": // finishProgram reads it, once the program is known
	case "env", "environment":
		maps.Copy(c.entry.Env, c.values(n))
	case "headers", "http_headers":
		maps.Copy(c.entry.Headers, c.values(n))
	default:
		if !slices.Contains(urlKeys, n.Key) {
			return false
		}
		c.entry.URL = cmp.Or(textAt(c.node, "httpUrl"), n.Text, c.entry.URL) // Gemini CLI prefers httpUrl to url
	}
	return true
}

// convertNestedLaunch reads launch keys that stand one level down, as in Zed's "command": {"path": …, "args": …}.
func (c *candidate) convertNestedLaunch(n *jsonc.Node) {
	for _, member := range n.Members() {
		if member.Kind != jsonc.Null && member.Key != "path" && !c.convertLaunchKey(member) {
			c.dropKey(member)
		}
	}
}

// convertKey reads any other key, and reports whether it could.
func (c *candidate) convertKey(n *jsonc.Node) bool {
	names, isList := texts(n)
	switch n.Key {
	case "env_vars": // Codex passes on those of these variables, and of the headers below, that are set
		for _, item := range itemsOf(n) {
			if name := cmp.Or(item.Text, textAt(item, "name")); c.entry.Env[name] == nil {
				c.entry.Env[name] = edit.Reference{Env: name, Optional: true}
			}
		}
	case "env_http_headers":
		for _, header := range n.Members() {
			c.entry.Headers[header.Key] = edit.Reference{Env: header.Text, Optional: true}
		}
	case "bearer_token_env_var":
		c.entry.Headers["Authorization"] = edit.Reference{Env: n.Text, Prefix: "Bearer "}
	case "bearer_token":
		c.entry.Headers["Authorization"] = "Bearer " + n.Text
	case "scopes":
		c.convertOAuthKey(n)
	case "oauth", "auth", "authProviderType":
		for _, member := range n.Members() {
			c.convertOAuthKey(member)
		}
		// A login is used here only when a server asks for one, so switching it on or off says nothing.
		if n.Kind != jsonc.Object && n.Kind != jsonc.Bool && !slices.Contains([]string{"oauth", "none", "dynamic_discovery"}, n.Text) {
			c.disable(`Its %q names a way to log in that only that client has. Give it "headers" or "oauth", then enable it.`, n.Key)
		}
	case "includeTools", "enabled_tools", "enabledTools", "allowedTools", "tools":
		switch {
		case n.Kind == jsonc.Object && n.Key == "tools":
			c.convertToolSettings(n)
		case n.Text == "*" || slices.Contains(names, "*"):
		case isList:
			c.includeOnly(c.toolPatterns(n.Key, names))
		default:
			c.disable("Its %q is not a list of names. Restrict it by hand, then enable it.", n.Key)
		}
	case "excludeTools", "disabled_tools", "disabledTools":
		c.exclude(c.toolPatterns(n.Key, names)...)
		return isList
	case "default_tools_approval_mode":
		c.convertApprovalMode(n, "*")
	case "autoApprove", "alwaysAllow", "trust": // tools that need no question add nothing
	default:
		return c.convertSwitchKey(n) || c.convertAskKey(n) || c.convertTimeoutKey(n) || c.convertOwnKey(n)
	}
	return true
}

// toolPatterns turns a list of tools into globs. In the keys that only other clients have, * is the one wildcard.
func (c *candidate) toolPatterns(key string, names []string) []string {
	for i, name := range names {
		switch {
		case key != "includeTools" && key != "excludeTools":
			names[i] = quoteGlob(name, "*")
		case c.client.syntax == likeGemini: // it allows a tool that is written as name(…)
			names[i], _, _ = strings.Cut(name, "(")
		}
	}
	return names
}

// quoteGlob escapes the characters that are special in our globs, except the given wildcards.
func quoteGlob(pattern, wildcards string) string {
	pattern = glob.QuoteMeta(pattern)
	for _, wildcard := range wildcards {
		pattern = strings.ReplaceAll(pattern, `\`+string(wildcard), string(wildcard))
	}
	return pattern
}

func (c *candidate) exclude(globs ...string) {
	c.entry.ExcludeTools = appendNew(c.entry.ExcludeTools, globs...)
}

// includeOnly sets the entry's allow list. Two lists that differ cannot be written as one.
func (c *candidate) includeOnly(globs []string) {
	if c.entry.IncludeTools == nil {
		c.entry.IncludeTools = globs
	} else if !slices.Equal(slices.Sorted(slices.Values(c.entry.IncludeTools)), slices.Sorted(slices.Values(globs))) {
		c.disable(`It has two different lists of allowed tools, and "includeTools" holds the first. Compare the two, then enable it.`)
	}
}

var (
	meansOn  = lazy.Matcher(`^(is)?(enabled?|active|approved|trusted)$`)
	meansOff = lazy.Matcher(`^(is)?(disabled|inactive|off|quarantined?|blocked|paused|suspended|archived)$`)
)

func (c *candidate) convertSwitchKey(n *jsonc.Node) bool {
	key := config.Fold(n.Key)
	isOff := meansOn(key) && n.Text != "true" || meansOff(key) && n.Text != "false" || (key == "status" || key == "state") && meansOff(fold(n.Text))
	if isOff {
		c.disable("It is switched off in that client, by its %q.", n.Key)
	}
	return isOff || meansOn(key) || meansOff(key)
}

// ownKeys are those of our own format that are copied as they are.
var ownKeys = []string{"description", "media", "maxResultBytes", "idleTimeoutMs", "elicitation", "perWorkspace", "roots", "readOnly", "readOnlyTools", "confirmBy", "workspaces"}

func (c *candidate) convertOwnKey(n *jsonc.Node) bool {
	switch {
	case !slices.Contains(ownKeys, n.Key), n.Key == "roots" && strings.Contains(n.Raw, "://"): // ours are paths
		return false
	case n.Raw == "false": // the default, except that it might mean no Workspace
		return n.Key != "workspaces"
	}
	value := any(n.Text)
	if items, isList := texts(n); isList {
		value = items
	} else if n.Kind != jsonc.String {
		value = json.RawMessage(n.Raw)
	}
	return json.Unmarshal([]byte(asJSON(map[string]any{n.Key: value})), &c.entry) == nil
}

// lostKeys gives, for keys whose loss matters, what to tell the user. An empty text marks a harmless key that
// would otherwise be taken for a restriction.
var lostKeys = map[string]string{
	"headersHelper":       `No program is run to make headers. Write them under "headers", then enable it.`,
	"http_headers_helper": `No program is run to make headers. Write them under "headers", then enable it.`,
	"envFile":             `Name each of that file's variables under "env", then enable it.`,
	"isolation":           "That client runs it in a container. Enable it if it may run without one.",
	"sandboxEnabled":      "That client runs it in a sandbox. Enable it if it may run without one.",
	"environment_id":      "Codex runs it in another environment. Enable it if it may run on this machine.",
	"pinned":              "Approvals are not imported. Enable it, then pin it.",

	"supports_parallel_tool_calls": "", "omit_tools_from": "",
}

// dropKey leaves a key out. It disables the server if the key is listed above, reads as a restriction, or would be refused
// in our own config.
func (c *candidate) dropKey(n *jsonc.Node) {
	advice, isListed := lostKeys[n.Key]
	isOff := n.Text == "false" || n.Text == "local" || textAt(n, "enabled") == "false" || n.Kind == jsonc.List && len(n.Children) == 0
	probe := fmt.Appendf(nil, `{"command": "x", %s: %s}`, jsonenc.Quote(n.Key), n.Raw)
	switch {
	case (n.Key == "name" || n.Key == "id") && (n.Text == c.name || n.Text == c.node.Key):
	case n.Key == "sandbox" && cmp.Or(n.Get("filesystem"), n.Get("network")) != nil: // VS Code applies it only with sandboxEnabled
	case isListed && (advice == "" || isOff), n.Key == "sandbox" && isOff:
	case isListed || n.Key == "workspaces" || isNegative(fold(n.Key)) && !isOff || config.CheckEntry("probe", probe) != nil:
		c.disable("Its %.80q could not be carried over. %s", n.Key, cmp.Or(advice, "It may restrict the server, or be needed. Make up for that, then enable it."))
	default:
		c.note("Its %.80q is not used here, and was left out.", n.Key)
	}
}

// values reads an object of variables or headers.
func (c *candidate) values(n *jsonc.Node) map[string]any {
	if isEmptyList := n.Kind == jsonc.List && len(n.Children) == 0; n.Kind != jsonc.Object && !isEmptyList {
		c.skipReason = fmt.Sprintf("Its %q is not an object. Correct it, or add the server by hand.", n.Key)
	}
	values := map[string]any{}
	for _, member := range n.Members() {
		if member.Kind != jsonc.Null { // VS Code's way to unset a variable
			values[member.Key] = valueOf(member)
		}
	}
	return values
}

// valueOf returns a string, or an edit.Reference for a value in our own object form.
func valueOf(n *jsonc.Node) any {
	if isPlain(n) {
		return n.Text
	}
	return edit.Reference{
		Env: textAt(n, "env"), Secret: textAt(n, "secret"), File: textAt(n, "file"), Value: textAt(n, "value"),
		Prefix: textAt(n, "prefix"), Optional: textAt(n, "optional") == "true",
	}
}
