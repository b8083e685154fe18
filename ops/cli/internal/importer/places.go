package importer

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/lazy"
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
	folders map[string]string // by the names that a client's paths start with
	// windowsSide says that we run under WSL, and that this is the user's account in Windows.
	windowsSide bool
}

// newAccount returns the folders of the user with this home. getenv reads the variables by which clients move theirs.
func newAccount(home, settings, localAppData string, getenv func(string) string) account {
	return account{folders: map[string]string{
		"HOME": home, "SETTINGS": settings, "LOCAL": localAppData,
		"XDG":             cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")),
		"CLAUDE_STATE":    cmp.Or(getenv("CLAUDE_CONFIG_DIR"), home),
		"CLAUDE_SETTINGS": cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")),
		"CLAUDE_MANAGED":  map[string]string{"linux": "/etc/claude-code", "darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`}[runtime.GOOS],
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

// currentProject returns the project whose settings apply. A user's own servers take those of the current folder,
// because it is safer to exclude a tool needlessly than to expose one.
func (s source) currentProject() string { return cmp.Or(s.project, paths.Absolute(".")) }

// expand returns the paths that one of a client's patterns stands for. BESIDE is the source's own folder.
// A pattern without a wildcard gives its path even if nothing is there.
func (s source) expand(pattern string) []string {
	name, rest, _ := strings.Cut(pattern, "/")
	folder := cmp.Or(s.account.folders[name], map[string]string{".": s.currentProject(), "BESIDE": s.folder()}[name])
	if folder == "" {
		return nil
	}
	files := []string{rest}
	if strings.Contains(rest, "*") {
		files, _ = fs.Glob(os.DirFS(folder), rest) // the patterns are well formed
	}
	for i, file := range files {
		files[i] = paths.Absolute(filepath.Join(folder, file))
	}
	return files
}

// usualSources lists where each client keeps its servers: for this user, for a project and, under WSL, for the user's
// account in Windows.
func usualSources(project string) (sources []source) {
	accounts := []account{ownAccount()}
	if home := windowsProfile(); home != "" {
		inWindows := newAccount(home, filepath.Join(home, "AppData", "Roaming"), filepath.Join(home, "AppData", "Local"), func(string) string { return "" })
		inWindows.windowsSide = true
		accounts = append(accounts, inWindows)
	}
	for _, a := range accounts {
		for _, c := range clients {
			for _, pattern := range c.files {
				from := source{client: c, account: a}
				if strings.HasPrefix(pattern, "./") {
					from.project = project
				}
				for _, from.path = range from.expand(pattern) {
					if !slices.ContainsFunc(sources, func(s source) bool { return s.path == from.path }) {
						sources = append(sources, from)
					}
				}
			}
		}
	}
	return sources
}

// dotFolder returns the hidden folder in which a client keeps the source, as .kiro for .kiro/settings/mcp.json, or "".
func (s source) dotFolder() string {
	folder := s.folder()
	if slices.Contains([]string{"settings", "agent", "agents", "mcpServers"}, filepath.Base(folder)) {
		folder = filepath.Dir(folder)
	}
	if s.path == "" || !strings.HasPrefix(filepath.Base(folder), ".") {
		return ""
	}
	return folder
}

// sourceAt tells from an absolute path whose file it is, and of which project.
func sourceAt(path string) source {
	named := source{path: path, client: unknownClient, account: ownAccount()}
	projects := []string{named.folder()}
	if hidden := named.dotFolder(); hidden != "" {
		parent := filepath.Dir(hidden)
		if projects = append(projects, parent); parent != named.account.folders["HOME"] && parent != windowsProfile() {
			named.project = parent
		}
	} else if filepath.Ext(path) == ".code-workspace" {
		named.project = named.folder()
	}
	for _, project := range slices.Backward(projects) {
		for _, usual := range usualSources(project) {
			if usual.path == path {
				return usual
			}
		}
	}
	if i := slices.IndexFunc(clients, func(c *client) bool { return c.fileName == filepath.Base(path) }); i >= 0 {
		named.client = clients[i]
	}
	return named
}

// settingsNames are the files in a client's folder that may hold rules.
var settingsNames = []string{
	"settings.json", "settings.local.json", "managed-settings.json", "config.json", "cli.json", "cli-config.json", "mcp-server-enablement.json",
	"permissions.json", "permissions.yaml", "settings/permissions.yaml", "workspace-roots/*/permissions.yaml", "policies/*.toml",
}

// settingsFiles returns the files that may restrict the source's servers, the user's before the project's. A file that
// several clients read, such as .mcp.json, has the settings of them all.
func (s source) settingsFiles() (files []string) {
	patterns := slices.Clone(s.client.settings)
	if s.path == filepath.Join(s.project, ".mcp.json") {
		for _, c := range clients {
			if slices.Contains(c.files, "./.mcp.json") {
				patterns = append(patterns, c.settings...)
			}
		}
	}
	if hidden := s.dotFolder(); hidden != "" {
		patterns = append(patterns, "HOME/"+filepath.Base(hidden), "./"+filepath.Base(hidden), "BESIDE")
	}
	for _, pattern := range patterns {
		names := settingsNames
		if strings.Contains(pattern, ".json") {
			names = []string{""}
		}
		for _, name := range names {
			files = appendNew(files, s.expand(pattern+"/"+name)...)
		}
	}
	return appendNew(files, s.path)
}

// profilePath finds a Windows profile as WSL mounts it, such as /mnt/c/Users/me, and the folder that holds the drives.
var profilePath = lazy.Regexp(`(?i)^(.*/)[a-z]/Users/[^/]+`)

// windowsProfile returns the user's home folder in Windows, or "" outside WSL. It starts no Windows program to ask:
// WSL appends the Windows PATH to ours, and that has folders in the user's AppData.
func windowsProfile() string {
	if !paths.UnderWSL() {
		return ""
	}
	if profile := os.Getenv("USERPROFILE"); profilePath().MatchString(profile) { // passed on by WSLENV
		return profile
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if profile := profilePath().FindString(folder); profile != "" && strings.HasPrefix(folder, profile+"/AppData/") {
			return profile
		}
	}
	// WSL can be set not to append it. Of all the profiles, Windows lets us list only our own and the default one.
	profiles, _ := filepath.Glob("/mnt/c/Users/*/AppData/Roaming")
	profiles = slices.DeleteFunc(profiles, func(path string) bool { return strings.HasPrefix(path, "/mnt/c/Users/Default") })
	if len(profiles) != 1 {
		return ""
	}
	return profilePath().FindString(profiles[0])
}

// fromWindowsPath returns the name that WSL has for a Windows path. Any other text, and any text outside WSL, is
// returned as it is.
func fromWindowsPath(path string) string {
	local, distribution := paths.FromWindows(path)
	switch {
	case local == "" || !paths.UnderWSL():
		return path
	case strings.EqualFold(distribution, os.Getenv("WSL_DISTRO_NAME")):
		return local
	case distribution != "", strings.Contains(path, ";"): // another distribution's, or a list of paths
		return path
	}
	if profile := profilePath().FindStringSubmatch(windowsProfile()); profile != nil { // it shows where the drives are mounted
		return profile[1] + strings.TrimPrefix(local, "/mnt/")
	}
	return local
}
