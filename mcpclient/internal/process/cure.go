package process

import (
	"fmt"
	"path"
	"strings"
)

// installers say how to get the programs that most servers are started with.
var installers = map[string]string{
	"uv": installUV, "uvx": installUV,
	"node": installNode, "npm": installNode, "npx": installNode,
	"bun": installBun, "bunx": installBun,
	"docker": "Install Docker (https://docs.docker.com/get-docker/)",
}

const (
	installUV   = "It is part of uv: install that (https://docs.astral.sh/uv/)"
	installNode = "It is part of Node.js: install that (https://nodejs.org)"
	installBun  = "It is part of Bun: install that (https://bun.sh)"

	installPython = "If Windows only offers Python from its Store, install it (https://www.python.org/downloads/), " +
		"and restart the Worker from a new terminal"
)

// cureForMissing returns advice for a well-known command that was not found, or "". Such a command often comes from
// a snippet for another system, and then installing it is not the cure.
func cureForMissing(command string, forWindows bool) string {
	file := strings.ToLower(path.Base(strings.ReplaceAll(command, `\`, "/")))
	name := file
	if hasProgramExtension(file) {
		name = strings.TrimSuffix(file, path.Ext(file))
	}
	isPath := strings.ContainsAny(command, `/\`)
	const withoutShell = `Put the program that it starts in "command", and the rest in "args", "cwd" and "env"`
	switch {
	case !forWindows && (name == "cmd" || name == "powershell" || name == "wsl"):
		return "This entry was written for Windows. " + withoutShell
	case forWindows && (name == "sh" || name == "bash" || name == "zsh" || name == "env"):
		return "This entry was written for Linux or macOS. " + withoutShell
	case name == "cd":
		return `No shell reads this entry. Put the folder in "cwd", and the program in "command"`
	case installers[name] != "" && (isPath || !forWindows && file != name):
		return fmt.Sprintf(`It may have been written for another machine. Correct it, or write "command": %q, which is looked up in PATH`, name)
	case installers[name] != "":
		return installers[name] + `, and restart the Worker from a new terminal. If it is installed, give its full path in "command"`
	case command == "python" && !forWindows:
		return `On this system it is usually "python3". Write that, or give its full path in "command"`
	case name == "python3" && forWindows && !isPath:
		return `On Windows it is usually "python" or "py". Write that, or give its full path in "command". ` + installPython
	case name == "python" && forWindows:
		return `Write "py", or give its full path in "command". ` + installPython
	case name == "py" && forWindows:
		return `Write "python", or give its full path in "command". ` + installPython
	}
	return ""
}
