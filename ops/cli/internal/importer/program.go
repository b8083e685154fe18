package importer

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/ops/cli/internal/edit"
)

const onWindows = runtime.GOOS == "windows"

var runsOurServe = lazy.Regexp(`(?i)\bqueqiao-mcp(\.\w+|@\S+)? (.* )?serve( |$)`)

// finishProgram completes the entry of a local server, so that it starts here as it did in the other client.
func (c *candidate) finishProgram() {
	e := &c.entry
	if len(e.Headers) > 0 || len(e.OAuth) > 0 || e.URL != "" {
		c.note("Its address, headers and login settings were left out, because it is a program.")
	}
	e.URL, e.Headers, e.OAuth, e.Transport = "", nil, nil, config.Stdio
	c.splitCommandLine()
	c.removeShell(onWindows)
	c.useMirror()
	c.fillFolders()
	c.adaptToSystem()
	c.chooseFolder()
	if runsOurServe().MatchString(e.Command + " " + strings.Join(e.Args, " ")) {
		c.disable("It runs queqiao-mcp's own serve, which acts as you. Through it, a Workspace could pass every limit that you set for it.")
	}
	// Claude Code sets this variable, and shell code among the arguments may read it.
	if slices.ContainsFunc(e.Args, func(arg string) bool { return strings.Contains(arg, "$CLAUDE_PROJECT_DIR") }) {
		e.Env["CLAUDE_PROJECT_DIR"] = c.fillFolder("${CLAUDE_PROJECT_DIR}")
	}
	if len(e.Args) == 0 {
		e.Args = nil // so that copies with and without an empty list compare equal
	}
}

// useMirror turns Cherry Studio's registryUrl into the variables from which the program's package manager reads a mirror.
func (c *candidate) useMirror() {
	mirror := textAt(c.node, "registryUrl")
	switch program := programName(c.entry.Command); {
	case mirror == "":
	case slices.Contains([]string{"npx", "npm", "pnpm", "bun", "bunx"}, program):
		c.entry.Env["NPM_CONFIG_REGISTRY"] = mirror
	case slices.Contains([]string{"uv", "uvx", "pipx"}, program):
		c.entry.Env["UV_DEFAULT_INDEX"], c.entry.Env["PIP_INDEX_URL"] = mirror, mirror
	default:
		c.dropKey(c.node.Get("registryUrl"))
	}
}

// splitCommandLine handles a whole command line in "command", which Cursor accepts. One that it cannot split is
// left for the config's own checks to refuse.
func (c *candidate) splitCommandLine() {
	e := &c.entry
	program, rest, hasArgs := strings.Cut(e.Command, " ")
	if !hasArgs || strings.ContainsAny(program, `/\$"`) && !isLauncher(program) { // a path may have a space in it
		return
	}
	word := cmdWord() // it keeps the backslashes of a Windows path
	if strings.Contains(rest, "'") {
		word = shWord()
	}
	words, ok := splitWords(program+" "+rest, word)
	switch {
	case !ok:
	case slices.Contains(words, "&&"):
		c.runDirectly("a shell", append(words, e.Args...))
	default:
		e.Command, e.Args = words[0], append(words[1:], e.Args...)
	}
}

// programName returns the name of a command's program on any system: no folder, no Windows extension, in lower case.
func programName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	if slices.Contains([]string{".exe", ".cmd", ".bat"}, filepath.Ext(name)) {
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

// isLauncher reports whether a command names a program that is the same on every system, and usually on PATH.
func isLauncher(command string) bool {
	return slices.Contains([]string{"npx", "npm", "node", "pnpm", "bun", "bunx", "deno", "uv", "uvx", "pipx", "docker"}, programName(command))
}

func isInstalled(command string) bool {
	_, err := exec.LookPath(command)
	return err == nil
}

var isDrivePath = lazy.Matcher(`^[A-Za-z]:[\\/][^;]*$`)

// adaptToSystem converts a program and paths that were written for another system, or says that it cannot.
func (c *candidate) adaptToSystem() {
	e := &c.entry
	name := programName(e.Command)
	isPortable := isRelative(e.Command) && strings.ContainsAny(e.Command, `/\`) || strings.ContainsAny(e.Command, "~$")
	if isLauncher(e.Command) && e.Command != name && !isPortable && (c.account.windowsSide || !isInstalled(e.Command)) {
		c.note("Its command %s is for another system or is not installed, so %s is taken from PATH.", e.Command, name)
		e.Command = name
	}
	if onWindows {
		return
	}
	if paths.UnderWSL() && strings.EqualFold(filepath.Ext(e.Command), ".exe") {
		// WSL runs it as a Windows program, whose arguments are Windows paths.
		e.Command, e.Cwd = fromWindowsPath(e.Command), fromWindowsPath(e.Cwd)
		return
	}
	c.rewriteTexts(func(text string) string {
		flag, path := cutFlag(text)
		switch local := fromWindowsPath(path); {
		case local != path:
			c.note("Its Windows paths were rewritten for WSL.")
			return flag + local
		case isDrivePath(path):
			c.note("It names a Windows path, which this system does not have. Correct that in its entry.")
		}
		return text
	})
}

// cutFlag splits --name=value after the equals sign. Any other argument is all value.
func cutFlag(arg string) (flag, value string) {
	if name, value, found := strings.Cut(arg, "="); found && strings.HasPrefix(name, "-") {
		return name + "=", value
	}
	return "", arg
}

// chooseFolder sets cwd to the folder at which the entry's relative paths started in the other client. Without a
// cwd, a server runs in a folder of its own.
func (c *candidate) chooseFolder() {
	e := &c.entry
	if e.Cwd != "" && !isRelative(e.Cwd) {
		return
	}
	relative := RelativePaths(*e)
	if e.Cwd != "" {
		relative = []string{e.Cwd}
	}
	base := c.project
	if base == "" {
		base = c.guessBase(relative)
	}
	switch {
	case base != "":
		e.Cwd = filepath.Join(escapeReferences(base), e.Cwd)
	case e.Cwd != "" || slices.ContainsFunc(relative, StartsAtCurrentFolder):
		e.Cwd = ""
		c.note(`It names a relative path, which started wherever that client was working. Here it runs in a folder of its own, unless you set "cwd".`)
	}
}

// guessBase returns the folder at which relative paths start for a server that belongs to no project, or "".
func (c *candidate) guessBase(relative []string) string {
	folders := []string{c.folder(), paths.Absolute(".")}
	isUsers := c.client != unknownClient && c.path != "" || c.dotFolder() != ""
	if isUsers {
		// In a user's own file, "." means whichever project is open. Taking it for the home folder would expose all of that.
		folders = []string{c.folder(), c.account.folders["HOME"]}
		relative = slices.DeleteFunc(slices.Clone(relative), func(path string) bool { return strings.Trim(path, `./\`) == "" })
	}
	for _, folder := range folders {
		if slices.ContainsFunc(relative, func(path string) bool { return paths.Exists(filepath.Join(folder, path)) }) {
			c.note("Its relative paths start at %s.", folder)
			return folder
		}
	}
	e := c.entry
	if !isUsers && (e.Cwd != "" || slices.Contains(relative, e.Command)) {
		return c.folder()
	}
	return ""
}

// pathLike matches a word with a separator or an extension. It leaves out flags and scoped packages.
var pathLike = lazy.Regexp(`^(\.|[^-@].*[./\\])`)

// RelativePaths returns the texts in an entry's command, arguments and variables that may be relative paths.
func RelativePaths(entry edit.Entry) (relative []string) {
	var words []string
	if strings.ContainsAny(entry.Command, `/\`) {
		words = append(words, entry.Command)
	}
	words = append(words, entry.Args...)
	for _, value := range entry.Env {
		if text, ok := value.(string); ok {
			words = append(words, text)
		}
	}
	for _, word := range words {
		if _, path := cutFlag(word); isRelative(path) && pathLike().MatchString(path) {
			relative = append(relative, path)
		}
	}
	return relative
}

// StartsAtCurrentFolder reports whether a text's first element is . or .., which leaves no doubt that it is a relative path.
func StartsAtCurrentFolder(path string) bool {
	first, _, _ := strings.Cut(strings.ReplaceAll(path, `\`, "/"), "/")
	return first == "." || first == ".."
}

// isRelative also knows a drive letter where the platform does not, as in a Windows file imported under WSL.
func isRelative(path string) bool {
	return path != "" && !strings.ContainsAny(path[:1], `/\~$"`) && !strings.Contains(path, ":")
}
