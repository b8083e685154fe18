package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
)

const commandLineAdvice = `"command" is the program alone, and this looks like a whole command line. ` +
	`Move the rest into "args", as in "command": "npx", "args": ["-y", "some-server"]. ` +
	`Start a relative path that has a space in it with ./ instead.`

func (e *entryReader) command(n *jsonc.Node) *value {
	if n.Kind == jsonc.List {
		e.fail(n, "%s", commandLineAdvice)
	}
	v := e.path(n)
	switch words := strings.Fields(v.literalText()); {
	case len(words) == 0:
		e.fail(n, `the command is empty. Name the program to start, such as "npx".`)
	case len(words) > 1 && !strings.ContainsAny(words[0], `/\`+placeholder):
		e.fail(n, "%s", commandLineAdvice)
	}
	return v
}

// shellReference finds $NAME and %NAME%, which a shell would expand and we do not.
var shellReference = lazy.Regexp(`^(\$[A-Z_][A-Z0-9_]+|%\w+%)($|[/\\])`)

func (e *entryReader) environment(n *jsonc.Node) map[string]*value {
	values := map[string]*value{}
	for _, member := range e.members(n, `{"NAME": "text"}`) {
		if member.Key == "" || strings.ContainsAny(member.Key, "=\x00") {
			// The place is the parent's, because NAME=secret may be the key.
			e.failAt(n, member.Start, `this is not the name of a variable. Write each as "NAME": "text".`)
			continue
		}
		if shellReference().MatchString(member.Text) {
			e.advise(member, "$NAME and %NAME% are passed on as they are. To use a variable, write ${NAME}.")
		}
		values[member.Key] = e.namedValue(member, VariableName(member.Key))
	}
	return values
}

// HasCwd reports whether the entry names its working folder.
func (s *Server) HasCwd() bool { return s.recipe.Cwd != nil }

// RunsInWorkspace reports whether the entry's cwd is taken from ${workspaceFolder}.
func (s *Server) RunsInWorkspace() bool { return s.HasCwd() && s.recipe.Cwd.hasWorkspaceFolder() }

// listItem matches an option's name or value, or one item of a list.
var listItem = lazy.Regexp(`[^,=` + string(filepath.ListSeparator) + `]+`)

// FoldersInArgs returns the folders that the arguments name, from the server's working folder. It tries each whole
// argument, what follows the = of an option, and the items of a list.
func (l *Launch) FoldersInArgs(workingFolder string) (folders []string) {
	var pieces []string
	for _, arg := range l.Args {
		_, afterEquals, _ := strings.Cut(arg, "=")
		pieces = append(append(pieces, arg, afterEquals), listItem().FindAllString(arg, -1)...)
	}
	slices.Sort(pieces)
	for _, piece := range slices.Compact(pieces) {
		if expanded, err := paths.ExpandHome(piece); err == nil { // as many servers do
			piece = expanded
		}
		path := filepath.Clean(paths.From(workingFolder, piece))
		if piece == "" || paths.IsNetwork(path) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			folders = append(folders, path)
		}
	}
	return folders
}

// stdio fills in the launch of a program.
func (r *resolver) stdio(launch *Launch) {
	launch.Dir = r.folder
	if r.Cwd != nil {
		launch.Dir = paths.From(r.folder, r.path(r.Cwd))
	}
	launch.Command = r.program(launch.Dir)
	launch.Args = r.args()
	launch.Env = r.each(r.Env, r.withPaths)
}

// args resolves the arguments. The value of a flag with a credential's name counts as a secret.
func (r *resolver) args() (args []string) {
	flag := ""
	for _, v := range r.Args {
		arg := r.withPaths(v, r.text(v))
		name, content, joined := strings.Cut(arg, "=")
		if isValue := strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && !strings.HasPrefix(arg, "-"); isValue && (!joined || !IsCredentialName(name)) {
			name, content = flag, arg
		}
		if IsCredentialName(name) || !v.Verbatim && isKey(name, content) {
			r.hide(Credentials(strings.TrimLeft(name, "-"), content)...)
		}
		args, flag = append(args, arg), arg
	}
	return args
}

// withPaths makes the paths in an argument or variable absolute. Without a cwd the server runs in its own folder, where
// it would not find a file beside the config.
func (r *resolver) withPaths(v *value, text string) string {
	text = r.withHome(v, text)
	if r.Cwd != nil || v.Verbatim {
		return text
	}
	if path := r.besideConfig(text); path != text || v.hasReference() { // a secret is never taken apart
		return path
	}
	return listItem().ReplaceAllStringFunc(text, r.besideConfig)
}

// besideConfig returns the absolute path of a file or folder that exists from the config's folder, and any other text as
// it is. A plain word such as "data" is not taken for a path.
func (r *resolver) besideConfig(text string) string {
	if !paths.IsRelative(text) || !strings.ContainsAny(text, "./"+string(filepath.Separator)) {
		return text
	}
	path := filepath.Join(r.folder, text)
	switch {
	case !paths.Exists(path):
		return text
	case os.IsPathSeparator(text[len(text)-1]): // the server may append a name
		return path + string(filepath.Separator)
	}
	return path
}

// program resolves the command. A bare name stays as it is, to be looked up in PATH, and a path is made absolute.
func (r *resolver) program(dir string) string {
	command := r.path(r.Command)
	if filepath.Base(command) == command {
		return command
	}
	command = paths.From(dir, command)
	if first, _, spaced := strings.Cut(command, " "); spaced && isFile(first) && !isFile(command) {
		r.fail(r.Command, "%s", commandLineAdvice)
	}
	return command
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

var cmdProgram = lazy.Regexp(`(?i)(^|[/\\])cmd(\.exe)?$`)

// warnOfCmdOperators warns of cmd /c cd X && node s.js. Other clients pass the && on unquoted, and we keep it as text.
func (e *entryReader) warnOfCmdOperators(n *jsonc.Node) {
	command, args := n.Get("command"), n.Get("args")
	if command == nil || args == nil || !cmdProgram().MatchString(command.Text) {
		return
	}
	isOperator := func(arg *jsonc.Node) bool { return slices.Contains([]string{"&&", "&", "||", "|"}, arg.Text) }
	if i := slices.IndexFunc(args.Children, isOperator); i >= 0 {
		e.advise(args.Children[i], `cmd gets this as text, not as an operator. Put the program in "command", a folder in "cwd" and `+
			`variables in "env", or give cmd all its code as one argument after /c.`)
	}
}
