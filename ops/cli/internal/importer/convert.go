package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/cli/internal/edit"
)

// A candidate is a server that was found in another client's file. After convert, its entry has our keys, but still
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
	c.notes = appendNew(c.notes, fmt.Sprintf(format, args...))
}

// appendNew appends the items that a list lacks.
func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// disable makes the server arrive switched off, and says why.
func (c *candidate) disable(format string, args ...any) {
	c.entry.Enabled = new(false)
	c.note(format, args...)
}

// convert makes the entry from the server's node.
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
	case "env_vars": // Codex passes these variables, and the headers of the next case, only if they are set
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
		// We log in whenever a server asks for it, so true and false need no conversion.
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
	case "timeout":
		return c.convertTimeout(n)
	case "timeoutMs", "timeout_ms":
		return c.raiseTimeout(n, time.Millisecond, minCallTimeout)
	case "tool_timeout_sec":
		return c.raiseTimeout(n, time.Second, minCallTimeout)
	case "startup_timeout_ms":
		return c.raiseTimeout(n, time.Millisecond, minStartTimeout)
	case "startup_timeout_sec":
		return c.raiseTimeout(n, time.Second, minStartTimeout)
	default:
		return c.convertSwitchKey(n) || c.convertAskKey(n) || c.convertOwnKey(n)
	}
	return true
}

// ownKeys are those of our own format that are copied as they are.
var ownKeys = []string{"description", "media", "maxResultBytes", "idleTimeoutMs", "elicitation", "perWorkspace", "roots", "readOnly", "readOnlyTools", "confirmBy", "workspaces"}

func (c *candidate) convertOwnKey(n *jsonc.Node) bool {
	switch {
	case !slices.Contains(ownKeys, n.Key), n.Key == "roots" && strings.Contains(n.Raw, "://"): // ours are paths
		return false
	case n.Raw == "false": // the default, except that "workspaces": false might mean none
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
	case isListed || n.Key == "workspaces" || isNegative(foldKeys(n.Key)) && !isOff || config.CheckEntry("probe", probe) != nil:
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

// Our one timeout bounds both the start and each call, so a short limit on the start must not lower it.
const (
	minCallTimeout  = config.MinTimeout
	minStartTimeout = 30 * time.Second
)

// convertTimeout reads the key "timeout", which is in seconds for some clients and in milliseconds for others.
func (c *candidate) convertTimeout(n *jsonc.Node) bool {
	if c.client == opencode { // a number bounds the listing of tools; an object has a number for each phase
		for _, phase := range n.Members() {
			c.raiseTimeout(phase, time.Millisecond, minStartTimeout)
		}
		return n.Kind == jsonc.Object || c.raiseTimeout(n, time.Millisecond, minStartTimeout)
	}
	unit := c.client.timeoutUnit
	// Nobody means a call to have less than a second, or more than an hour.
	switch number, _ := strconv.ParseFloat(n.Text, 64); {
	case number > 0 && (unit == 0 && number <= 3600 || unit == time.Millisecond && number < 1000):
		unit = time.Second
		c.note(`Its "timeout" of %g was taken for seconds.`, number)
	case unit == 0:
		unit = time.Millisecond
	}
	return c.raiseTimeout(n, unit, minCallTimeout)
}

// takeTimeoutVariables reads Trae's timeouts, which stand among a server's variables or headers but are not meant for it.
func (c *candidate) takeTimeoutVariables() {
	for name, least := range map[string]time.Duration{"START_MCP_TIMEOUT_MS": minStartTimeout, "RUN_MCP_TIMEOUT_MS": minCallTimeout} {
		for key, values := range map[string]map[string]any{"env": c.entry.Env, "headers": c.entry.Headers} {
			if n := c.node.Get(key, name); n != nil && c.raiseTimeout(n, time.Millisecond, least) {
				delete(values, name)
			}
		}
	}
}

// inheritTimeout applies the timeout that opencode or Zed has for all its servers.
func (c *candidate) inheritTimeout() {
	for _, shared := range []*jsonc.Node{c.root.Get("mcp", "timeout"), c.root.Get("context_server_timeout")} {
		if shared != nil && c.entry.TimeoutMs == 0 {
			c.convertTimeout(shared)
		}
	}
}

// raiseTimeout makes the entry's timeout at least as long as n, within our limits. It reports whether n is a length of time.
func (c *candidate) raiseTimeout(n *jsonc.Node, unit, least time.Duration) bool {
	number, _ := strconv.ParseFloat(n.Text, 64)
	if !(number > 0) { // also NaN
		return false
	}
	wanted := number * float64(unit)
	if wanted > float64(config.MaxTimeout) {
		c.note("Its timeout was lowered to the limit of %g s. A background call may take longer.", config.MaxTimeout.Seconds())
	}
	timeout := max(least, time.Duration(min(wanted, float64(config.MaxTimeout))))
	c.entry.TimeoutMs = max(c.entry.TimeoutMs, int(timeout.Milliseconds()))
	return true
}
