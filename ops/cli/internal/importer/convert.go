package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gobwas/glob"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/cli/internal/edit"
)

// A candidate is another client's server on its way into our file. After convert, its entry has our keys, but still
// holds the secrets.
type candidate struct {
	source
	root, node *jsonc.Node // the whole source, and the server in it
	name       string      // in the source

	entry      edit.Entry
	notes      []string
	skipReason string // why it cannot be imported
}

// note adds a sentence to the server's report.
func (c *candidate) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
	}
}

// disable makes the server arrive switched off, and says why.
func (c *candidate) disable(format string, args ...any) {
	c.entry.Enabled = new(false)
	c.note(format, args...)
}

func (c *candidate) convert() {
	c.entry.Env, c.entry.Headers, c.entry.OAuth = map[string]any{}, map[string]any{}, map[string]any{}
	for _, n := range c.node.Members() {
		converted := n.Kind == jsonc.Null || c.convertLaunchKey(n) || c.convertCredentialKey(n) || c.convertSwitchKey(n) ||
			c.convertPolicyKey(n) || c.convertApprovalKey(n) || c.convertConfinementKey(n) || c.convertTimeoutKey(n) || c.convertOwnKey(n)
		if !converted {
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

// Each convert…Key method handles one group of keys, and reports whether n was one of them.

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

func (c *candidate) convertCredentialKey(n *jsonc.Node) bool {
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
	case "headersHelper", "http_headers_helper":
		c.disable(`Its %q runs a program to make headers, which is not done here. Write them under "headers", then enable it.`, n.Key)
	case "envFile":
		c.disable(`Its "envFile" is not read here. Name each of that file's variables under "env", then enable it.`)
	default:
		return false
	}
	return true
}

func (c *candidate) convertPolicyKey(n *jsonc.Node) bool {
	names, isList := texts(n)
	switch n.Key {
	case "includeTools", "enabled_tools", "enabledTools", "allowedTools", "tools":
		switch {
		case n.Kind == jsonc.Object && n.Key == "tools":
			return false // Codex's settings for single tools
		case n.Text == "*" || slices.Contains(names, "*"):
			return true
		case isList:
			c.includeOnly(c.toolPatterns(n.Key, names))
		}
	case "excludeTools", "disabled_tools", "disabledTools":
		c.exclude(c.toolPatterns(n.Key, names)...)
	case "workspaces":
		c.entry.Workspaces = names
	default:
		return false
	}
	if !isList {
		c.disable("Its %q is not a list of names. Restrict it by hand, then enable it.", n.Key)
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

// convertConfinementKey handles the keys that decide where a client runs a server. Most of their values restrict nothing.
func (c *candidate) convertConfinementKey(n *jsonc.Node) bool {
	switch n.Key {
	case "supports_parallel_tool_calls", "omit_tools_from":
		c.noteUnused(n.Key)
	case "sandboxEnabled":
		return n.Text == "false"
	case "sandbox": // VS Code applies it only with sandboxEnabled
		return n.Get("filesystem") != nil || n.Get("network") != nil || n.Text == "false"
	case "isolation":
		if n.Text != "false" && textAt(n, "enabled") != "false" {
			c.disable("That client runs it in a container. Enable it if it may run without one.")
		}
	case "environment_id":
		if n.Text != "local" {
			c.disable("Codex runs it in another environment. Enable it if it may run on this machine.")
		}
	default:
		return false
	}
	return true
}

// runsWhen gives, for each key that switches a server on or off, the value with which it runs.
var runsWhen = map[string]bool{
	"enabled": true, "enable": true, "active": true, "approved": true, "trusted": true,
	"disabled": false, "quarantined": false, "quarantine": false, "blocked": false, "paused": false, "suspended": false, "archived": false,
}

var statesThatAreOff = []string{"disabled", "inactive", "off", "quarantined", "blocked", "paused", "suspended"}

func (c *candidate) convertSwitchKey(n *jsonc.Node) bool {
	key := strings.TrimPrefix(config.Fold(n.Key), "is")
	runs, isSwitch := runsWhen[key]
	isOff := isSwitch && n.Text != strconv.FormatBool(runs) ||
		(key == "status" || key == "state") && slices.Contains(statesThatAreOff, strings.ToLower(n.Text))
	if isOff {
		c.disable("It is switched off in that client, by its %q.", n.Key)
	}
	return isSwitch || isOff
}

// convertOwnKey copies the keys that our own format has, if they have our shape.
func (c *candidate) convertOwnKey(n *jsonc.Node) bool {
	number, _ := strconv.ParseFloat(n.Text, 64)
	items, isList := texts(n)
	isTrue, isBool := n.Raw == "true", n.Kind == jsonc.Bool
	switch {
	case n.Key == "description":
		c.entry.Description = n.Text
	case n.Key == "media":
		c.entry.Media = n.Text
	case n.Key == "maxResultBytes":
		c.entry.MaxResultBytes = int(number)
	case n.Key == "idleTimeoutMs":
		c.entry.IdleTimeoutMs = int(number)
	case n.Key == "elicitation" && isBool:
		c.entry.Elicitation = isTrue
	case n.Key == "perWorkspace" && isBool:
		c.entry.PerWorkspace = isTrue
	case n.Key == "roots" && isList && !strings.Contains(n.Raw, "://"):
		c.entry.Roots = items
	case n.Key == "readOnly" && isBool:
		if isTrue {
			c.entry.ReadOnly = true
		}
	case n.Key == "readOnly" && isList:
		c.entry.ReadOnly = items
	case n.Key == "readOnlyTools" && isList:
		c.entry.ReadOnlyTools = items
	case n.Key == "pinned" && isTrue:
		c.disable("It was pinned, and approvals are not imported. Enable it, then pin it.")
	default:
		return false
	}
	return true
}

// dropKey leaves a key out, and asks the config's own rules whether that is harmless.
func (c *candidate) dropKey(n *jsonc.Node) {
	probe := fmt.Appendf(nil, `{"command": "x", %s: %s}`, jsonenc.Quote(n.Key), n.Raw)
	switch {
	case (n.Key == "name" || n.Key == "id") && (n.Text == c.name || n.Text == c.node.Key):
	case config.CheckEntry("probe", probe) != nil:
		c.disable("Its %.80q could not be carried over, and may restrict it or be needed. Make up for that, then enable it.", n.Key)
	default:
		c.noteUnused(n.Key)
	}
}

func (c *candidate) noteUnused(key string) {
	c.note("Its %.80q is not used here, and was left out.", key)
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
