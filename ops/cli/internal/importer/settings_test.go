package importer

import (
	"path/filepath"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

const twoServers = `"mcpServers": {"git": {"url": "http://g"}, "web": {"url": "http://w"}}`

// at writes a file below the project, or below the home folder if its name starts with ~.
func (m *machine) at(name, text string) string {
	if rest, isUsers := strings.CutPrefix(name, "~"); isUsers {
		return m.write(m.home, rest, text)
	}
	return m.write(m.project, name, text)
}

func TestUnknownRulesDisableWhatTheyMayConcern(t *testing.T) {
	const kiro, kiroRules = "~/.kiro/settings/mcp.json", "~/.kiro/workspace-roots/0a1b/permissions.yaml"
	for _, test := range []struct{ servers, file, settings, disabled string }{
		{"~/.pi/agent/mcp.json", "", `"settings": {"approveTools": ["git_delete_*"]}`, "git"},
		{"~/.pi/agent/mcp.json", "", `"settings": {"approveTools": ["write_file"]}`, "git web"},
		{".pi/mcp.json", "", `"settings": {"approveTools": true}`, "git web"},
		{".pi/mcp.json", "", `"settings": {"approveTools": false, "directTools": false, "toolPrefix": "none", "disableProxyTool": true}`, ""},
		{"~/.qwen/settings.json", "", `"tools": {"disabled": ["mcp__web__send", "web_fetch", "write_file"]}`, "web"},
		{"~/.qwen/settings.json", "", `"tools": {"approvalMode": "default", "sandbox": false, "allowed": ["mcp__web__send"], "autoAccept": false}`, ""},
		{"~/.qwen/settings.json", ".qwen/settings.json", `{"mcp": {"excluded": ["git-old", "w*"]}}`, "web"},
		{kiro, kiroRules, "rules:\n- capability: mcp\n  match: [git/push]\n  effect: deny\n", "git"},
		{kiro, kiroRules, "rules:\n- {capability: all, effect: ask}\n", "git web"},
		{kiro, kiroRules, "rules:\n- {capability: mcp, match: ['*/drop'], effect: ask}\n", "git web"},
		{kiro, kiroRules, "rules:\n- {capability: mcp, effect: allow}\n- {capability: shell, match: [git, 'git *'], effect: deny}\n", ""},
		{kiro, kiroRules, "rules: [", "git web"},
		{"~/.continue/mcpServers/a.json", "~/.continue/permissions.yaml", "allow: [Read]\nask: [Bash]\nexclude: [git_push]\n", "git"},
		{".cursor/mcp.json", "~/.cursor/cli-config.json", `{"permissions": {"allow": ["Mcp(web:*)"], "deny": ["Shell(git)", "Mcp(git:push)"]}}`, "git"},
		{".cursor/mcp.json", "~/.cursor/permissions.json", `{"mcpAllowlist": ["git:status"]}`, ""},
		{".new/mcp.json", "~/.new/settings.json", `{"enabledServers": ["git"]}`, "web"},
		{".new/mcp.json", "", `"disabledServers": {"git": true, "web": false}`, "git"},
		{".new/mcp.json", ".new/config.json", `{"toolPolicy": [{"tool": "web/*", "action": "reject"}, {"tool": "Bash", "action": "ask"}]}`, "web"},
		{".vscode/mcp.json", ".vscode/settings.json", `{"chat.mcp.access": "none"}`, "git web"},
		{".vscode/mcp.json", ".vscode/settings.json", `{"chat.tools.eligibleForAutoApproval": {"git/push": false}}`, "git"},
		{".vscode/mcp.json", ".vscode/settings.json", `{"git.enabled": false, "git.confirmSync": true, "files.exclude": {"**/web": true},
			"chat.mcp.discovery.enabled": false, "xml.server.enabled": false, "python.languageServer": "None", "chat.tools.autoApprove": false,
			"chat.tools.terminal.autoApprove": {"git": false}, "chat.tools.edits.autoApprove": {"**/.env": false}}`, ""},
		{".mcp.json", ".claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash|mcp__git__.*"}, {"matcher": "*"}], "PostToolUse": [{"matcher": "mcp__web__.*"}]}}`, "git"},
		{".mcp.json", ".claude/settings.json", `{"enabledMcpjsonServers": ["git"], "enableAllProjectMcpServers": false, "enabledPlugins": {"git@x": false},
			"permissions": {"allow": ["mcp__git"], "deny": ["Bash(git push:*)", "WebFetch", "Read(./web/**)"], "disableBypassPermissionsMode": "disable"}}`, ""},
		{".mcp.json", "~/.claude.json", `{"projects": {"PROJECT": {"enabledMcpServers": ["computer-use"], "disabledMcpServers": ["plugin:git:git"]}}}`, ""},
		{".zed/settings.json", "", `"agent": {"profiles": {"a": {"tools": {"web_search": false}, "context_servers": {"git": {"tools": {"push": false}}}}}}`, "git"},
		{".mcp.json", ".cursor/cli.json", `{"permissions": {"deny": ["Mcp(git:push)"]}}`, ""},
	} {
		t.Run(test.settings, func(t *testing.T) {
			m := newMachine(t)
			servers := m.at(test.servers, "{"+twoServers+"}")
			file := servers
			if test.file == "" {
				m.at(test.servers, "{"+twoServers+", "+test.settings+"}")
			} else {
				file = m.at(test.file, test.settings)
			}
			var disabled []string
			for _, server := range m.run(servers).Servers {
				if server.Outcome == AddedDisabled {
					disabled = append(disabled, server.Name)
					m.same(true, strings.Contains(strings.Join(server.Notes, ""), file))
				}
			}
			m.same(test.disabled, strings.Join(disabled, " "))
		})
	}
}

func TestKnownRulesAreReadForEveryClientOfAFile(t *testing.T) {
	for _, test := range [][2]string{
		{".mcp.json", ".codebuddy/settings.json"}, {".mcp.json", "~/.qoder/settings.json"}, {".codebuddy/mcp.json", ".codebuddy/settings.json"},
		{"~/.qoder.json", "~/.qoder/settings.json"}, {".new/mcp.json", ".new/settings.local.json"},
	} {
		m := newMachine(t)
		m.at(test[1], `{"permissions": {"deny": ["mcp__git__push"], "ask": ["mcp__*__drop"]}}`)
		m.run(m.at(test[0], "{"+twoServers+"}"))
		m.wantServers(`{"git": {"transport": "streamable-http", "url": "http://g", "excludeTools": ["push"], "confirm": ["*drop"]},
			"web": {"transport": "streamable-http", "url": "http://w", "confirm": ["*drop"]}}`)
	}
}

func TestTheParentOfADotFolderIsTheProject(t *testing.T) {
	m := newMachine(t)
	t.Chdir(t.TempDir())
	m.run(m.at(".kilocode/mcp.json", `{"mcpServers": {"s": {"command": "./not-built-yet"}}}`))
	m.run(m.at("~/.kilocode/mcp.json", `{"mcpServers": {"users": {"command": "x", "args": ["."]}}}`))
	m.wantServers(`{"s": {"transport": "stdio", "command": "./not-built-yet", "cwd": "PROJECT"}, "users": {"transport": "stdio", "command": "x", "args": ["."]}}`)
}

func TestCommandsAreNoSecrets(t *testing.T) {
	for _, members := range []string{
		`"url": "http://h", "headers": {"Authorization": "Bearer $(cat token)"}`, `"url": "http://h?key=$(cat token)"`,
		"\"command\": \"x\", \"env\": {\"A_TOKEN\": \"`gh auth token`\"}", `"command": "x", "env": {"A_TOKEN": "!op read op://a/b"}`,
		`"command": "x", "args": ["--token", "$(cat token)"]`, `"command": "x", "args": ["--header", "Authorization: Bearer $(cat token)"]`,
	} {
		m, store := newMachine(t), state.Dir(filepath.Join(t.TempDir(), "state"))
		report, _ := m.importStoring(store, `{"s": {`+members+`}}`)
		m.wantSaid(report, "holds a command")
		if stored, _ := secrets.List(store); len(stored) > 0 || len(report.Secrets) != 1 || !strings.Contains(report.Secrets[0].Source, "is a command") {
			t.Errorf("%s stored %q, and reported %+v", members, stored, report.Secrets)
		}
	}
	m := newMachine(t)
	const entry = `"command": "pwsh", "args": ["-c", "A_TOKEN=$(cat token) x --api-key $KEY"]`
	m.same("", said(m.run(m.write(m.home, "any.json", `{"s": {`+entry+`}}`))))
	m.wantServers(`{"s": {"transport": "stdio", ` + entry + `}}`)
}
