package config

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// Client holds the limits of the AI client.
type Client struct {
	AnswerWithin   time.Duration
	MaxAnswerBytes int
}

// defaultClient leaves a margin below the limits that ChatGPT is reported to have.
var defaultClient = Client{AnswerWithin: 45 * time.Second, MaxAnswerBytes: 28_000}

// A setting reads one key into the Config.
type setting func(*reader, *jsonc.Node)

// settings are the keys at the top of the file, besides its version and its servers.
var settings = map[string]setting{
	"client":       (*reader).client,
	"saveScripts":  func(r *reader, n *jsonc.Node) { r.config.SaveScripts = r.boolean(n) },
	"activity":     func(r *reader, n *jsonc.Node) { r.config.ActivityDetails = r.choice(n, "details") == "details" },
	"outputFolder": (*reader).outputFolder,
	"history":      func(r *reader, n *jsonc.Node) { r.config.History = r.boolean(n) },
}

var clientKeys = map[string]setting{
	"answerWithinMs": func(r *reader, n *jsonc.Node) {
		r.config.Client.AnswerWithin = r.milliseconds(n, time.Second, 119*time.Second)
	},
	"maxAnswerBytes": func(r *reader, n *jsonc.Node) {
		r.config.Client.MaxAnswerBytes = min(r.integer(n, 5000, math.MaxInt32), largestAnswer)
	},
}

// setting reads a setting, which may be given only once. Null means absent.
func (r *reader) setting(n *jsonc.Node, read setting) {
	if first := n.Parent.Get(n.Key); first != n {
		r.failKey(n, "this key is already set at %v. Remove one of the two.", first.Start)
	} else if n.Kind != jsonc.Null {
		read(r, n)
	}
}

func (r *reader) client(n *jsonc.Node) {
	const example = `{"answerWithinMs": 45000, "maxAnswerBytes": 28000}`
	if Fold(n.Text) != "chatgpt" && n.Kind != jsonc.Object {
		r.fail(n, `this is not a client that is known. Write "chatgpt", or limits like %s.`, example)
	}
	for _, member := range n.Members() {
		if read := clientKeys[member.Key]; read != nil {
			r.setting(member, read)
		} else if !isComment(member.Key) {
			r.failKey(member, "there is no such key. Write the limits like %s.", example)
		}
	}
}

// localOutput is the default output folder's name for the command line and serve. No Workspace's id begins with _.
const localOutput = "_local"

func (r *reader) outputFolder(n *jsonc.Node) {
	if isBoolean(n) {
		r.config.outputIsOff = !r.boolean(n)
		return
	}
	r.allowsWorkspaceFolder = true
	if strings.TrimSpace(r.text(n)) == "" {
		r.fail(n, "this is empty. Name a folder, or remove it.")
	}
	r.config.outputFolder = r.path(n)
}

// OutputFolderFor returns the absolute folder in which a caller's scripts may make files, or "" if outputFolder is
// false. It creates nothing. workspaceID is "" for the owner and serve, and root is what ${workspaceFolder} stands for,
// or "" if that is not known. The error is a *fault.Error.
func (c *Config) OutputFolderFor(workspaceID, root string) (string, error) {
	v := c.outputFolder
	switch {
	case c.outputIsOff:
		return "", nil
	case v == nil:
		return defaultOutputFolder(workspaceID)
	case v.hasWorkspaceFolder() && !filepath.IsAbs(root):
		return "", fault.New(fault.ConfigInvalid, `"outputFolder" uses ${workspaceFolder}, but this host does not tell the Workspace's root. `+
			"The owner can write the folder's path in its place.")
	}
	r := &resolver{workspaceRoot: root}
	path := r.path(v)
	if path == "" {
		r.fail(v, "with its references filled in, this is empty. Name a folder, or remove it.")
	}
	if err := r.failure(); err != nil {
		return "", err
	}
	return filepath.Clean(paths.From(filepath.Dir(c.Path), path)), nil
}

func defaultOutputFolder(workspaceID string) (string, error) {
	name := workspaceID
	switch {
	case name == "":
		name = localOutput
	case !workspaceIDForm().MatchString(name) || !filepath.IsLocal(name): // Windows has no folder named con or nul
		name = state.FileName(name)
	}
	if dir := os.Getenv(state.Variable); dir != "" {
		return paths.Absolute(filepath.Join(dir, "output", name)), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fault.New(fault.ConfigInvalid, `there is no home folder for the files of scripts (%v). The owner can name a folder in "outputFolder".`, err)
	}
	return filepath.Join(home, "queqiao-output", name), nil
}
