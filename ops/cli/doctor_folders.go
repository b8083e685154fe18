package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/saved"
)

// This file has doctor's checks of the folders that servers and scripts are pointed at. They only warn: a server is not
// confined to those folders, but they are where its tools read and write files on the model's word.

func (s *session) checkFolders(entry *config.Server, server ops.Inspection, result *checkup) {
	if server.Launch.Transport == config.Stdio {
		s.checkWorkingFolder(entry, server, result)
		s.checkArguments(server, result)
	}
	for _, root := range server.Launch.Roots {
		if exposed := s.exposedBy(root); exposed != "" {
			result.add(warning, "roots", fmt.Sprintf(`The root %s reaches %s Name a narrower folder in "roots".`, root, exposed))
		} else if !paths.Exists(root) {
			result.add(warning, "roots", fmt.Sprintf(`The root %s does not exist. Create it, or correct "roots".`, root))
		}
	}
}

func (s *session) checkWorkingFolder(entry *config.Server, server ops.Inspection, result *checkup) {
	folder := server.Folder
	switch exposed := s.exposedBy(folder); {
	case entry.RunsInWorkspace():
		result.add(warning, "folder", `Its "cwd" is in the Workspace. A Workspace can plant code there that npx or python -m would run `+
			`with this server's secrets. Remove "cwd", and put ${workspaceFolder} in "args" or "roots".`)
	case !entry.HasCwd():
		checkOwnFolder(server, result)
	case exposed != "":
		result.add(warning, "folder", fmt.Sprintf(`It runs in %s, which reaches %s Set "cwd" to a folder that holds only this server's files.`, folder, exposed))
	}
}

func checkOwnFolder(server ops.Inspection, result *checkup) {
	own := server.Folder
	if err := state.MakeDir(own); err != nil {
		result.add(warning, "folder", fmt.Sprintf(`It runs in a new temporary folder each time, because its own cannot be created: %v. Correct that, or set "cwd".`, err))
		return
	}
	result.add(fine, "folder", own)
}

// checkArguments looks for paths in a program's arguments and variables. It names the place and not the value, which
// may be a secret.
func (s *session) checkArguments(server ops.Inspection, result *checkup) {
	check := func(key, place, text string) {
		for _, path := range config.PossiblePaths(text) {
			if exposed := s.exposedBy(pathFrom(server.Folder, path)); exposed != "" {
				result.add(warning, key, fmt.Sprintf("%s names a path that reaches %s Name a narrower one.", place, exposed))
				return
			}
		}
	}
	for i, arg := range server.Launch.Args {
		check("args", fmt.Sprint("Argument ", i+1), arg)
	}
	for _, name := range slices.Sorted(maps.Keys(server.Launch.Env)) {
		if !config.IsOrdinaryVariable(name) { // every server is told the home folder
			check("env", "The variable "+name, server.Launch.Env[name])
		}
	}
}

// pathFrom reads a path as a server in this folder would. Many servers expand a leading ~ themselves.
func pathFrom(folder, path string) string {
	if expanded, err := paths.ExpandHome(path); err == nil {
		path = expanded
	}
	return paths.From(folder, path)
}

// checkOutputFolder takes the current folder for a Workspace's root.
func (s *session) checkOutputFolder(current *config.Config, result *checkup) {
	folder, err := current.OutputFolder(s.principal.Root)
	if err != nil {
		result.add(problem, "output", err)
		return
	}
	if folder == "" {
		return
	}
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		result.add(problem, "output", fmt.Sprintf(`%s is a file. Name a folder in "outputFolder".`, folder))
	} else if exposed := s.exposedBy(folder); exposed != "" {
		result.add(warning, "output", fmt.Sprintf(`Scripts write their files to %s, which reaches %s Name a folder of its own in "outputFolder".`, folder, exposed))
	} else {
		result.add(fine, "output", folder)
	}
}

// exposedBy says what a tool could reach through a file or folder, as the end of a sentence. It returns "" if that is
// nothing that we guard.
func (s *session) exposedBy(path string) string {
	overlaps := func(folder string) bool { return paths.Contains(path, folder) || paths.Contains(folder, path) }
	var names, risks []string
	for _, guarded := range []struct {
		reached    bool
		name, risk string
	}{
		// If the config is a symbolic link, replacing the link is as good as writing its target.
		{paths.Contains(path, s.configPath) || paths.Contains(path, filepath.Dir(s.configPath)), "the config", "add a command to the config"},
		{overlaps(mcpclient.TokenFolder(s.state)), "the stored logins", "give away a login"},
		{overlaps(secrets.Folder(s.state)), "the stored secrets", "give away the secrets"},
		{overlaps(saved.Folder(s.state)), "the saved scripts", "plant a script that others then run"},
	} {
		if guarded.reached {
			names, risks = append(names, guarded.name), append(risks, guarded.risk)
		}
	}
	if len(names) == 0 {
		return ""
	}
	explained := min(len(names), 2)
	text := fmt.Sprintf("%s: a tool could %s.", strings.Join(names[:explained], " and "), strings.Join(risks[:explained], ", or "))
	if len(names) > explained {
		text += " It also reaches " + strings.Join(names[explained:], " and ") + "."
	}
	return text
}
