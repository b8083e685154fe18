package importer

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/paths"
)

// A source is a file or a snippet that may define servers.
type source struct {
	path    string // empty for a snippet
	client  *client
	project string // the folder whose servers it defines, or "" if they are the user's own
	account account
}

// label names the source in the report.
func (s source) label() string { return cmp.Or(s.path, "the snippet") }

// folder returns the file's folder, or for a snippet the current one.
func (s source) folder() string { return paths.Absolute(filepath.Dir(s.path)) }

// An account holds the folders in which one user's clients keep their files.
type account struct {
	folders map[string]string // by the names that client.userFiles use
	// windowsSide says that we run under WSL, and that this is the user's account in Windows.
	windowsSide bool
}

// newAccount returns the folders of the user with this home. getenv reads the variables by which clients move theirs.
func newAccount(home, settings, localAppData string, getenv func(string) string) account {
	return account{folders: map[string]string{
		"HOME":            home,
		"SETTINGS":        settings,
		"LOCAL":           localAppData,
		"XDG":             cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")),
		"CLAUDE_STATE":    cmp.Or(getenv("CLAUDE_CONFIG_DIR"), home),
		"CLAUDE_SETTINGS": cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")),
		"CODEX":           cmp.Or(getenv("CODEX_HOME"), filepath.Join(home, ".codex")),
		"COPILOT":         cmp.Or(getenv("COPILOT_HOME"), filepath.Join(home, ".copilot")),
		"QWEN":            cmp.Or(getenv("QWEN_HOME"), filepath.Join(home, ".qwen")),
		"GEMINI":          filepath.Join(cmp.Or(getenv("GEMINI_CLI_HOME"), home), ".gemini"),
	}}
}

func ownAccount() account {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir() // %APPDATA%, ~/Library/Application Support or ~/.config
	return newAccount(home, settings, os.Getenv("LOCALAPPDATA"), os.Getenv)
}

// files returns the paths that patterns such as "HOME/.cursor/mcp.json" stand for.
func (a account) files(patterns ...string) (files []string) {
	for _, pattern := range patterns {
		if name, rest, _ := strings.Cut(pattern, "/"); a.folders[name] != "" {
			files = append(files, filesIn(a.folders[name], rest)...)
		}
	}
	return files
}

// filesIn returns the paths in a folder that match. A pattern without a wildcard gives its path even if nothing is there.
func filesIn(folder, pattern string) []string {
	files := []string{pattern}
	if strings.Contains(pattern, "*") {
		files, _ = fs.Glob(os.DirFS(folder), pattern) // the patterns are well formed
	}
	for i, file := range files {
		files[i] = paths.Absolute(filepath.Join(folder, file))
	}
	return files
}

// usualSources lists where each client keeps its servers: for this user, for the current folder and, under WSL,
// for the user's account in Windows.
func usualSources() (sources []source) {
	addUserFiles := func(c *client, a account) {
		for _, path := range a.files(c.userFiles...) {
			sources = append(sources, source{path: path, client: c, account: a})
		}
	}
	own, here := ownAccount(), paths.Absolute(".")
	for _, c := range clients {
		addUserFiles(c, own)
		for _, pattern := range c.projectFiles {
			for _, path := range filesIn(here, pattern) {
				sources = append(sources, source{path: path, client: c, project: here, account: own})
			}
		}
	}
	if windows, found := windowsAccount(); found {
		for _, c := range clients {
			addUserFiles(c, windows)
		}
	}
	return sources
}

// sourceAt tells from an absolute path whose file it is, and of which project.
func sourceAt(path string) source {
	for _, usual := range usualSources() {
		if usual.path == path {
			return usual
		}
	}
	named := source{path: path, client: unknownClient, account: ownAccount()}
	for _, c := range clients {
		for _, pattern := range c.projectFiles {
			project := filepath.Join(path, strings.Repeat("../", strings.Count(pattern, "/")+1))
			if slices.Contains(filesIn(project, pattern), path) {
				named.client, named.project = c, project
				return named
			}
		}
		if filepath.Base(path) == c.fileName {
			named.client = c
		}
	}
	if filepath.Ext(path) == ".code-workspace" {
		named.project = named.folder()
	}
	return named
}
