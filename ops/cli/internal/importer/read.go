package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
)

// MaxInputBytes bounds a file or a snippet. It is generous, because Claude Code keeps its history beside its servers.
const MaxInputBytes = 64 << 20

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func readTree(path string) (*jsonc.Node, error) {
	data, err := jsonc.ReadFile(path, MaxInputBytes)
	if err != nil {
		return nil, err
	}
	return parseTree(path, jsonc.Decode(data))
}

var (
	codeFence    = lazy.Regexp("(?s)^\\s*(?:```|~~~)[^\r\n]*(.*?)(?:```+|~~~+)\\s*$")
	quoteMarks   = lazy.Regexp(`(?m)^([ \t]*>)+ ?`)
	codexTable   = lazy.Regexp(`(?m)^\s*\[mcp_servers[.\]]`)
	objectMember = lazy.Regexp(`^` + comments + `"[^"]*"\s*:`)
	snippetStart = lazy.Regexp(`^[\s>]*` + comments + `(\{|"[^"]*"\s*:|` + "```" + `|~~~|\[mcp_servers)`)
	commandLine  = lazy.Regexp(`^\s*(\$ )?[a-z][\w.-]* +[\w@-]`)
)

// comments matches the space and comments before a value.
const comments = `(?:\s|//[^\r\n]*[\r\n]|/\*(?s:.*?)\*/)*`

// IsSnippet reports whether a text starts as JSON, a part of an object, a Markdown fence or Codex's TOML does, also in
// a block quote or after a comment.
func IsSnippet(text string) bool { return snippetStart().MatchString(text) }

// parseTree reads JSON, or TOML as if it were JSON. It also takes either as it is copied from a README: in a Markdown
// block quote or fence, or without the outer braces.
func parseTree(path, text string) (*jsonc.Node, error) {
	if strings.HasPrefix(strings.TrimSpace(text), ">") {
		text = quoteMarks().ReplaceAllString(text, "")
	}
	if fenced := codeFence().FindStringSubmatch(text); fenced != nil {
		text = fenced[1]
	}
	switch {
	case strings.EqualFold(filepath.Ext(path), ".toml") || codexTable().MatchString(text):
		return parseTOML(text)
	case objectMember().MatchString(text):
		text = "{" + text + "\n}"
	case commandLine().MatchString(text):
		return nil, errors.New("this looks like a command line, not JSON. Give a server's own command to add NAME -- COMMAND")
	}
	return jsonc.Parse(text)
}

func parseTOML(text string) (*jsonc.Node, error) {
	var tables map[string]any
	if _, err := toml.Decode(text, &tables); err != nil {
		// The library's message may quote a secret.
		parseError, _ := errors.AsType[toml.ParseError](err)
		return nil, fmt.Errorf("line %d, column %d: this is not valid TOML. Correct it there", parseError.Position.Line, parseError.Position.Col)
	}
	return asTree(tables)
}

// readSettingsTree is readTree that takes YAML too.
func readSettingsTree(path string) (*jsonc.Node, error) {
	if filepath.Ext(path) != ".yaml" {
		return readTree(path)
	}
	var value any
	data, err := jsonc.ReadFile(path, MaxInputBytes)
	if err == nil {
		err = yaml.Unmarshal(data, &value)
	}
	if err != nil {
		return nil, err
	}
	return asTree(value)
}

func asTree(value any) (*jsonc.Node, error) {
	converted, err := json.Marshal(value)
	if err != nil {
		return nil, errors.New("it has inf or nan for a number. Write a finite one")
	}
	return jsonc.Parse(string(converted))
}

// serverBlocks are the paths of keys under which clients keep their servers.
var serverBlocks = [][]string{
	{"mcpServers"}, {"servers"},
	{"mcp", "servers"}, {"mcp.servers"}, // VS Code's settings, and opencode 2
	{"settings", "mcp", "servers"},                         // a .code-workspace file
	{"customizations", "vscode", "mcp", "servers"},         // devcontainer.json
	{"amp.mcpServers"}, {"augment.advanced", "mcpServers"}, // extensions of VS Code
	{"mcp_servers"},     // Codex
	{"context_servers"}, // Zed
}

// findCandidates returns the servers that a source defines, converted to our keys. A lone entry that has no name
// gets an empty one.
func findCandidates(from source, root *jsonc.Node) (found []*candidate) {
	if from.client == unknownClient {
		from.client = clientByContent(root)
	}
	add := func(from source, entries []*jsonc.Node) {
		if len(entries) == 0 {
			return
		}
		settings := readSettings(from, root)
		for _, n := range entries {
			c := &candidate{source: from, root: root, node: n, name: nameOf(n)}
			c.convert()
			c.applySettings(settings, entries)
			found = append(found, c)
		}
	}
	for _, keys := range serverBlocks {
		add(from, entriesIn(root.Get(keys...)))
	}
	if from.client == opencode {
		add(from, slices.DeleteFunc(entriesIn(root.Get("mcp")), func(n *jsonc.Node) bool {
			return (n.Key == "servers" || n.Key == "timeout") && !isEntry(n)
		}))
	}
	for _, project := range root.Get("projects").Members() {
		inProject := from
		inProject.project = localPath(project.Key)
		add(inProject, entriesIn(project.Get("mcpServers")))
	}
	// Only these files may have servers at their top level. In a client's settings, a "command" there is something else.
	if found == nil && (from.client == unknownClient || filepath.Base(from.path) == ".mcp.json") {
		if isEntry(root) {
			add(from, []*jsonc.Node{root})
		} else {
			members := slices.Concat(entriesIn(root), entriesIn(root.Get("mcp")))
			isManifest := manifestAdvice(root) != ""
			add(from, slices.DeleteFunc(members, func(n *jsonc.Node) bool {
				return !isEntry(n) || isManifest && n.Parent == root && n.Get("command") == nil
			}))
		}
	}
	return found
}

// generatedKey matches a UUID, or 21 characters as Nano ID makes them.
var generatedKey = lazy.Regexp(`^([[:xdigit:]-]{36}|[\w-]{21})$`)

// nameOf returns a server's key, unless that is only an id beside its name, as in Cherry Studio.
func nameOf(n *jsonc.Node) string {
	name := strings.TrimSpace(textAt(n, "name"))
	likeCherryStudio := cmp.Or(n.Get("isActive"), n.Get("registryUrl"), n.Get("baseUrl")) != nil
	if likeCherryStudio || generatedKey().MatchString(n.Key) && strings.ContainsAny(n.Key, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		return cmp.Or(name, n.Key, textAt(n, "id"))
	}
	return cmp.Or(n.Key, name, textAt(n, "id"))
}

// localPath turns the key of a project in Claude Code's file into a path of this system.
func localPath(project string) string { return filepath.FromSlash(fromWindowsPath(project)) }

// entriesIn returns the members of an object, or the items of a list, that can be servers. Text among them is a comment.
func entriesIn(block *jsonc.Node) []*jsonc.Node {
	if block == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(block.Children), func(n *jsonc.Node) bool {
		return n.Kind != jsonc.Object && (n.Key == "" || strings.ContainsAny(n.Key[:1], "/_$#"))
	})
}

func isEntry(n *jsonc.Node) bool {
	return slices.ContainsFunc(n.Members(), func(member *jsonc.Node) bool {
		return (member.Key == "command" || slices.Contains(urlKeys, member.Key)) && member.Kind != jsonc.Object
	})
}

// itemsOf returns the items of a list, and nothing for any other node or nil.
func itemsOf(n *jsonc.Node) []*jsonc.Node {
	if n == nil || n.Kind != jsonc.List {
		return nil
	}
	return n.Children
}

// texts returns the items of a list, and whether it is a list of plain values. The slice is never nil.
func texts(n *jsonc.Node) (items []string, ok bool) {
	items = []string{}
	for _, item := range itemsOf(n) {
		if !isPlain(item) {
			return []string{}, false
		}
		items = append(items, item.Text)
	}
	return items, n != nil && n.Kind == jsonc.List
}

// textsAt returns the list of plain values that keys lead to, or the one plain value there.
func textsAt(n *jsonc.Node, keys ...string) []string {
	n = n.Get(keys...)
	if n != nil && isPlain(n) {
		return []string{n.Text}
	}
	items, _ := texts(n)
	return items
}

// textAt returns the plain value under key, or "".
func textAt(n *jsonc.Node, key string) string {
	if member := n.Get(key); member != nil && isPlain(member) {
		return member.Text
	}
	return ""
}

// isPlain reports whether n is a string, a number or a boolean.
func isPlain(n *jsonc.Node) bool {
	return n.Kind == jsonc.String || n.Kind == jsonc.Number || n.Kind == jsonc.Bool
}

// manifestAdvice names the kind of manifest that n is, and says what to do instead. It returns "" for anything else.
// A manifest must not be read as a config, since its addresses are those of a repository or an author.
func manifestAdvice(n *jsonc.Node) string {
	const add = "add NAME -- COMMAND"
	hasName := func(n *jsonc.Node) bool { return textAt(n, "name") != "" }
	switch described := cmp.Or(n.Get("server"), n); { // the Registry's API wraps it
	case isEntry(n):
	case hasName(described) && cmp.Or(described.Get("packages"), described.Get("remotes")) != nil:
		return `It is a server.json of the MCP Registry, which is not converted. Give an address from its "remotes" to add NAME URL, ` +
			`or a package from its "packages" to ` + add + `, such as npx -y PACKAGE or uvx PACKAGE.`
	case n.Get("server", "mcp_config") != nil:
		return `It is the manifest of an MCP bundle, which is not converted. Give the command in its "server.mcp_config" to ` + add + "."
	case hasName(n) && cmp.Or(n.Get("version"), n.Get("repository"), n.Get("author"), n.Get("bugs")) != nil:
		return "It is the manifest of a package, such as a package.json. Give the command from its README to " + add + "."
	}
	return ""
}
