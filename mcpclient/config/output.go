package config

import (
	"os"
	"path/filepath"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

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
	case !workspaceIDForm.MatchString(name) || !filepath.IsLocal(name): // Windows has no folder named con or nul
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
