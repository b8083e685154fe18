//go:build unix

package importer

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestWindowsSideUnderWSL(t *testing.T) {
	m := newMachine(t)
	drives := t.TempDir()
	profile := filepath.Join(drives, "c", "Users", "小 明")
	t.Setenv("WSL_DISTRO_NAME", "Ubuntu")
	t.Setenv("PATH", "/nowhere:"+profile+"/AppData/Local/Microsoft/WindowsApps")
	m.write(profile, "AppData/Roaming/Claude/claude_desktop_config.json", `{"mcpServers": {
		"files": {"command": "cmd", "args": ["/c", "C:\\Program Files\\nodejs\\npx.cmd", "D:\\notes", "--also=\\\\wsl$\\Ubuntu\\home\\me"]},
		"native": {"command": "C:\\bin\\s.exe", "args": ["C:\\data"], "env": {"MODE": "a"}},
		"inside": {"command": "wsl.exe", "args": ["-d", "Ubuntu", "--", "node", "/app/s.js"]},
		"other": {"command": "wsl", "args": ["-d", "Debian", "node"]}}}`)
	m.write(profile, ".claude.json", `{"projects": {"C:/work": {"mcpServers": {"local": {"command": "x"}}}}}`)
	m.write(profile, ".claude/settings.json", `{"permissions": {"deny": ["mcp__local__drop"]}}`)
	m.run("")
	m.wantServers(strings.ReplaceAll(`{
		"files": {"transport": "stdio", "command": "npx", "args": ["DRIVES/d/notes", "--also=/home/me"]},
		"native": {"transport": "stdio", "command": "DRIVES/c/bin/s.exe", "args": ["C:\\data"], "env": {"MODE": "a"}},
		"inside": {"transport": "stdio", "command": "node", "args": ["/app/s.js"]},
		"other": {"transport": "stdio", "command": "wsl.exe", "args": ["-d", "Debian", "node"]},
		"local": {"transport": "stdio", "command": "x", "cwd": "DRIVES/c/work", "excludeTools": ["drop"]}}`, "DRIVES", drives))
}

func TestWindowsPathElsewhereIsReported(t *testing.T) {
	m := newMachine(t)
	m.wantSaid(m.run(m.write(m.home, "any.json", `{"s": {"command": "x", "args": ["C:\\data"]}}`)), "Windows path")
}
