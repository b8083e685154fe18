package config

import (
	"cmp"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/state"
)

// The range of timeoutMs, and its default.
const (
	MinTimeout     = 100 * time.Millisecond
	MaxTimeout     = 2 * time.Minute
	defaultTimeout = 30 * time.Second
)

// largestAnswer is the most that maxResultBytes and maxAnswerBytes can allow.
const largestAnswer = 6_000_000

// An entryReader reads one entry into a Server.
type entryReader struct {
	reader
	*Server
}

var (
	// keysThatRefuseNull are those whose null could mean all or none. Elsewhere null means absent.
	keysThatRefuseNull = []string{"enabled", "includeTools", "workspaces", "readOnly", "confirm"}
	// keysWithWorkspaceFolder may hold ${workspaceFolder}.
	keysWithWorkspaceFolder = []string{"args", "cwd", "env", "roots"}
)

// serverKeys has the function that reads each key of an entry.
var serverKeys = map[string]func(*entryReader, *jsonc.Node){
	"transport": (*entryReader).transport,
	"type":      (*entryReader).transport,
	"command":   func(e *entryReader, n *jsonc.Node) { e.recipe.Command = e.command(n) },
	"args":      func(e *entryReader, n *jsonc.Node) { e.recipe.Args = list(&e.reader, n, e.value) },
	"cwd":       func(e *entryReader, n *jsonc.Node) { e.recipe.Cwd = e.path(n) },
	"env":       func(e *entryReader, n *jsonc.Node) { e.recipe.Env = e.environment(n) },
	"url":       func(e *entryReader, n *jsonc.Node) { e.recipe.URL = e.url(n) },
	"headers":   func(e *entryReader, n *jsonc.Node) { e.recipe.Headers = e.headers(n) },
	"oauth":     func(e *entryReader, n *jsonc.Node) { e.recipe.OAuth = e.oauth(n) },

	"enabled":  (*entryReader).enabled,
	"disabled": (*entryReader).enabled,
	"timeoutMs": func(e *entryReader, n *jsonc.Node) {
		e.Timeout, e.SetsTimeout = e.milliseconds(n, MinTimeout, MaxTimeout), true
	},
	"idleTimeoutMs": func(e *entryReader, n *jsonc.Node) {
		e.IdleTimeout = e.milliseconds(n, 0, math.MaxInt32*time.Millisecond)
	},
	"includeTools":   func(e *entryReader, n *jsonc.Node) { e.include = list(&e.reader, n, e.pattern) },
	"excludeTools":   func(e *entryReader, n *jsonc.Node) { e.exclude = list(&e.reader, n, e.caselessPattern) },
	"workspaces":     (*entryReader).workspaceIDs,
	"maxResultBytes": func(e *entryReader, n *jsonc.Node) { e.MaxResultBytes = e.integer(n, 1, largestAnswer) },
	"media":          func(e *entryReader, n *jsonc.Node) { e.Media = e.choice(n, "auto", "inline", "file") },
	"description":    func(e *entryReader, n *jsonc.Node) { e.Description = e.text(n) },

	"roots":         (*entryReader).roots,
	"elicitation":   func(e *entryReader, n *jsonc.Node) { e.Elicitation = e.boolean(n) },
	"perWorkspace":  func(e *entryReader, n *jsonc.Node) { e.PerWorkspace = e.boolean(n) },
	"pinned":        func(e *entryReader, n *jsonc.Node) { e.Pinned = e.boolean(n) },
	"readOnly":      (*entryReader).readOnly,
	"readOnlyTools": func(e *entryReader, n *jsonc.Node) { e.readOnlyTools = list(&e.reader, n, e.pattern) },
	"confirm":       (*entryReader).confirm,
	"confirmBy":     func(e *entryReader, n *jsonc.Node) { e.ConfirmByChat = e.choice(n, "owner", "chat") == "chat" },
}

// readServer reads one entry. It always returns a Server, whose Err holds the first mistake.
func readServer(config *Config, n *jsonc.Node) *Server {
	e := &entryReader{reader{config: config}, &Server{
		Name: n.Key, Enabled: true, Timeout: defaultTimeout, Media: "auto", Confirm: Confirm{Deletes: true},
	}}
	switch {
	case strings.TrimSpace(n.Key) == "" || strings.ContainsFunc(n.Key, unicode.IsControl):
		e.failKey(n, "a server's name must be one line of visible text. Rename it.")
	case (n.Key == "mcpServers" || n.Key == "servers") && !isEntry(n):
		e.failKey(n, "a whole block was pasted in the place of one server. Move its entries up one level.")
	}
	for _, member := range e.members(n, `{"command": "npx", "args": […]} or {"url": "https://…"}`) {
		read, known := serverKeys[member.Key]
		e.allowsWorkspaceFolder = slices.Contains(keysWithWorkspaceFolder, member.Key)
		switch {
		case !known:
			e.unknownServerKey(member)
		case member.Kind != jsonc.Null || slices.Contains(keysThatRefuseNull, member.Key):
			read(e, member)
		}
	}
	if by := n.Get("confirmBy"); by == nil || by.Kind == jsonc.Null {
		e.ConfirmByChat = !e.Confirm.IsSet
	}
	e.inferTransport(n)
	e.warnOfCmdOperators(n)
	if e.usesWorkspaceFolder {
		if given := n.Get("perWorkspace"); given != nil && given.Kind != jsonc.Null && !e.PerWorkspace {
			e.failKey(given, "${workspaceFolder} differs for each Workspace, so they cannot share this server. Remove this key, or write a fixed path.")
		}
		e.PerWorkspace, e.recipe.needsWorkspaceRoot = true, true
	}
	e.recipe.Elicitation, e.recipe.PerWorkspace = e.Elicitation, e.PerWorkspace
	e.recipe.Transport, e.recipe.folder = e.Transport, filepath.Dir(config.Path)
	e.Err, e.launchKey = e.err, e.recipe.digest()
	return e.Server
}

// unknownServerKey handles a key that we do not know. A misspelt "workspaces" still hides the entry from other
// Workspaces, which must not learn of it from its error.
func (e *entryReader) unknownServerKey(n *jsonc.Node) {
	if e.unknownKey(n, serverKeyNames()) == "workspaces" {
		e.workspaceIDs(n)
	}
}

// workspaceIDs reads the workspaces key. If it is no list, the entry and its mistake are visible only to the Workspace
// that it seems to name.
func (e *entryReader) workspaceIDs(n *jsonc.Node) {
	e.workspaces = list(&e.reader, n, e.text)
	if n.Kind == jsonc.String {
		e.workspaces = []string{n.Text}
	}
}

func (e *entryReader) roots(n *jsonc.Node) {
	e.recipe.Roots = list(&e.reader, n, func(item *jsonc.Node) *value {
		switch {
		case item.Kind != jsonc.String || strings.Contains(item.Text, "://"):
			e.fail(item, `a root is the path of a folder. Write it like "~/notes".`)
		case strings.TrimSpace(item.Text) == "":
			e.fail(item, "this root is empty. Name a folder, or remove it.")
		}
		return e.path(item)
	})
}

// workspaceIDForm matches the ids that Queqiao gives to Workspaces.
var workspaceIDForm = lazy.Regexp(`^[a-z][a-z0-9_-]*$`)

func (e *entryReader) readOnly(n *jsonc.Node) {
	switch {
	case isBoolean(n):
		e.readOnlyForAll = e.boolean(n)
	case n.Kind == jsonc.List:
		e.readOnlyFor = list(&e.reader, n, e.readOnlyID)
	default:
		e.fail(n, `this must be true, false or a list of Workspace ids, not %s. Write it like true or ["first", "second"].`, n.Kind)
	}
}

// readOnlyID refuses an id that no Workspace can have, since the Workspace that was meant would be left free to write.
func (e *entryReader) readOnlyID(n *jsonc.Node) string {
	id := strings.ToLower(e.text(n))
	if !workspaceIDForm().MatchString(id) {
		e.fail(n, "this is not a Workspace's id, which begins with a letter and has only a to z, digits, _ and -. "+
			"Write the id that this command shows, not the name or folder: queqiao workspace list")
	}
	return id
}

func (e *entryReader) confirm(n *jsonc.Node) {
	e.Confirm = Confirm{Deletes: true, IsSet: true}
	switch {
	case isBoolean(n):
		e.Confirm.Writes = e.boolean(n)
		e.Confirm.Deletes = e.Confirm.Writes
	case n.Kind == jsonc.List:
		e.Confirm.Names = list(&e.reader, n, e.caselessPattern)
	case Fold(n.Text) != "deletes":
		e.fail(n, `this must be "deletes", true, false or a list of tools. Write it like true or ["send_*"].`)
	}
}

// enabled reads the key "enabled" or its opposite, "disabled".
func (e *entryReader) enabled(n *jsonc.Node) {
	enabled := e.boolean(n) == (n.Key == "enabled")
	if other := n.Parent.Get("enabled"); n.Key == "disabled" && other != nil && Fold(other.Text) == Fold(n.Text) {
		e.failKey(n, `this contradicts "enabled". Remove one of the two.`)
	}
	e.Enabled = enabled || !isBoolean(n) // a mistake should show as one, not as a disabled server
}

var transportSpellings = map[string]Transport{
	"stdio": Stdio, "local": Stdio, "sse": SSE,
	"streamablehttp": StreamableHTTP, "http": StreamableHTTP, "httpstream": StreamableHTTP,
	"streamable": StreamableHTTP, "remote": StreamableHTTP,
}

func (e *entryReader) transport(n *jsonc.Node) {
	transport, known := transportSpellings[Fold(n.Text)]
	switch {
	case !known:
		e.fail(n, `this is not a transport. Write "stdio", "streamable-http" or "sse".`)
	case e.Transport != "" && e.Transport != transport:
		e.fail(n, `"type" and "transport" disagree. Remove one of the two.`)
	default:
		e.Transport = transport
	}
}

// inferTransport infers a transport that is not stated, and checks that the other keys suit it.
func (e *entryReader) inferTransport(n *jsonc.Node) {
	command, url := e.recipe.Command, e.recipe.URL
	if e.Transport == "" && command == nil && url != nil {
		e.Transport = TransportOf(url.literalText())
	}
	e.Transport = cmp.Or(e.Transport, Stdio)
	needed, given, foreign := "url", url, []string{"command", "args", "cwd", "env"}
	if e.Transport == Stdio {
		needed, given, foreign = "command", command, []string{"url", "headers", "oauth"}
	}
	switch {
	case command == nil && url == nil:
		e.failKey(n, `this server has neither "command" nor "url". Add the program to start, or the address to connect to.`)
	case given == nil:
		e.failKey(n, "the %s transport needs %q. Add it, or correct the transport.", e.Transport, needed)
	}
	for _, key := range foreign {
		if member := n.Get(key); member != nil && !isEmpty(member) {
			e.failKey(member, `the %s transport does not use this key. Remove it: "command", "args", "cwd" and "env" `+
				`start a program, and "url", "headers" and "oauth" reach an address.`, e.Transport)
		}
	}
}

// TransportOf returns the transport that an address suggests.
func TransportOf(url string) Transport {
	if address, _, _ := strings.Cut(url, "?"); strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse") {
		return SSE
	}
	return StreamableHTTP
}

// A recipe is a launch whose references are not resolved yet. Its fields are exported so that digest can encode them.
type recipe struct {
	Transport    Transport
	Command, Cwd *value            `json:",omitempty"`
	Args         []*value          `json:",omitempty"`
	Env, Headers map[string]*value `json:",omitempty"`
	URL          *value            `json:",omitempty"`
	OAuth        *oauthRecipe      `json:",omitempty"`
	Roots        []*value          `json:",omitzero"` // an empty list differs from none
	Elicitation  bool              `json:",omitempty"`
	PerWorkspace bool              `json:",omitempty"`

	folder             string // of the config file, where relative paths start
	needsWorkspaceRoot bool
}

func (r recipe) digest() string {
	encoded, _ := json.Marshal([]any{r, r.folder}) // these types cannot fail
	return state.Hash(32, string(encoded))
}
