package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/config"
)

// said returns everything that a report says about its servers.
func said(report *Report) string {
	var notes []string
	for _, server := range report.Servers {
		notes = append(notes, server.Notes...)
	}
	return strings.Join(notes, "\n")
}

func (m *machine) wantSaid(report *Report, phrases ...string) {
	m.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(said(report), phrase) {
			m.Errorf("the report lacks %q:\n%s", phrase, said(report))
		}
	}
}

func TestSettingsThatRestrictNothing(t *testing.T) {
	for _, members := range []string{
		`"tools": ["*"]`, `"tools": "*"`, `"tools": {"go": {"approval_mode": "approve"}, "stop": {"enabled": true}}`,
		`"disabledTools": [], "alwaysAllow": ["a"], "autoApprove": [], "disabled": false`, `"trust": true`, `"isActive": true, "name": "s"`,
		`"oauth": false`, `"oauth": {"enabled": true}`, `"auth": "oauth"`, `"authProviderType": "dynamic_discovery"`,
		`"default_tools_approval_mode": "auto", "supports_parallel_tool_calls": true, "required": true, "environment_id": "local"`,
		`"sandboxEnabled": false, "sandbox": {"network": {"allowedDomains": []}}`, `"readOnly": false`, `"env": []`,
		`"quarantined": false, "status": "active", "isolation": {"enabled": false}, "require_approval": "never", "trust": false`,
		`"alwaysLoad": true, "gallery": true, "version": "1.0.0", "source": "custom", "codemode": false, "remote": false`,
	} {
		m := newMachine(t)
		m.run(m.write(m.project, "theirs.json", `{"mcpServers": {"s": {"url": "http://h", `+members+`}}}`))
		m.wantServers(`{"s": {"transport": "streamable-http", "url": "http://h"}}`)
	}
}

func TestWhatCannotCarryOverDisables(t *testing.T) {
	for members, cause := range map[string]string{
		`"sandboxEnabled": true`:                      "sandboxEnabled",
		`"envFile": ".env"`:                           "envFile",
		`"headersHelper": "get-headers"`:              "headersHelper",
		`"authProviderType": "google_credentials"`:    "authProviderType",
		`"environment_id": "remote"`:                  "another environment",
		`"tools": {"go": {"approval_mode": "never"}}`: "approval_mode",
		`"tools": [{"name": "go"}]`:                   "not a list of names",
		`"quarantined": true`:                         "quarantined",
		`"isTrusted": false`:                          "isTrusted",
		`"status": "Disabled"`:                        "status",
		`"isolation": {"enabled": true}`:              "container",
		`"require_approval": {"never": {}}`:           `Set "confirm"`,
		`"approveTools": ["go"]`:                      "approveTools",
		`"workspaces": false`:                         "workspaces",
		`"pinned": true`:                              "pinned",
	} {
		m := newMachine(t)
		m.wantSaid(m.run(m.write(m.project, "theirs.json", `{"mcpServers": {"s": {"url": "http://h", `+members+`}}}`)), cause)
		m.wantServers(`{"s": {"transport": "streamable-http", "url": "http://h", "enabled": false}}`)
	}
}

func TestOurOwnKeysCarryOver(t *testing.T) {
	const servers = `{"s": {"transport": "streamable-http", "url": "http://h", "elicitation": true, "roots": ["~/a"], "perWorkspace": true,
		"readOnly": ["w"], "readOnlyTools": ["get_*"], "oauth": {"callbackPort": 80, "issuer": "https://i", "assumePkce": true}}}`
	m := newMachine(t)
	m.run(m.write(m.project, "theirs.json", `{"servers": `+servers+`}`))
	m.wantServers(servers)
}

func TestCodexApprovalsAndOptionalVariables(t *testing.T) {
	m := newMachine(t)
	m.write(m.home, ".codex/config.toml", `
[mcp_servers.s]
command = "x"
env_vars = ["Q_SET_TOKEN", {name = "Q_UNSET_TOKEN", source = "local"}]
env = { Q_KEY = "${Q_SET_TOKEN}" }
[mcp_servers.s.tools.go]
approval_mode = "approve"
[mcp_servers.s.tools.drop]
approval_mode = "prompt"`)
	m.write(m.project, ".codex/config.toml", "[mcp_servers.s]\ndisabled_tools = ['wipe']")
	t.Setenv("Q_SET_TOKEN", "yes")
	report := m.run("")
	m.same([]string{"s: added"}, outcomes(report))
	m.wantSaid(report, "asks before")

	current, _ := config.NewSource(m.config).Current()
	launch, err := current.Server("s").Resolve("")
	must(t, err)
	m.same(map[string]string{"Q_SET_TOKEN": "yes", "Q_KEY": "yes"}, launch.Env)
	m.same([]bool{true, false}, []bool{current.Server("s").AllowsTool("go"), current.Server("s").AllowsTool("wipe")})
}

func TestGemini(t *testing.T) {
	m := newMachine(t)
	m.write(m.project, ".gemini/settings.json", `{"mcp": {"allowed": ["Local", "web", "off"]}, "tools": {"exclude": ["mcp_web_drop", "run_shell_command(rm)"]},
		"mcpServers": {
		"local": {"command": "node", "args": ["./server.js", "$Q_DIR/a", "echo $1 $x"], "timeout": 600000, "includeTools": ["a(b)"], "env": {"A_TOKEN": "hunter2$WORD"}},
		"web": {"httpUrl": "https://h/sse", "headers": {"Authorization": "Bearer $Q_PAT"}, "timeout": 45000, "oauth": {"clientId": "a", "issuer": "https://i"}},
		"off": {"url": "http://h"}, "unlisted": {"url": "http://h"}}}`)
	m.write(m.home, ".gemini/mcp-server-enablement.json", `{"off": {"enabled": false}, "web": {"enabled": true}}`)
	m.write(m.home, ".gemini/policies/mine.toml", `
[[rule]]
mcpName = "web"
toolName = ["get", "list"]
decision = "allow"
priority = 20
[[rule]]
mcpName = "web"
decision = "deny"
priority = 10
[[rule]]
toolName = "*"
decision = "deny"
modes = ["plan"]`)
	report := m.run("")
	m.wantServers(`{
		"local": {"transport": "stdio", "command": "node", "args": ["./server.js", "${Q_DIR}/a", "echo $1 $x"], "cwd": "PROJECT",
			"env": {"A_TOKEN": {"env": "A_TOKEN"}}, "timeoutMs": 120000, "includeTools": ["a"]},
		"web": {"transport": "streamable-http", "url": "https://h/sse", "headers": {"Authorization": "Bearer ${Q_PAT}"}, "timeoutMs": 45000,
			"oauth": {"clientId": "a", "redirectUri": "http://localhost/oauth/callback"}, "enabled": false, "excludeTools": ["drop"]},
		"off": {"transport": "streamable-http", "url": "http://h", "enabled": false},
		"unlisted": {"transport": "streamable-http", "url": "http://h", "enabled": false}}`)
	m.same("A_TOKEN Q_DIR Q_PAT", variableNames(report))
	m.wantSaid(report, "timeout was lowered", `"issuer" is not used`, filepath.Join(m.home, ".gemini", "policies", "mine.toml")+" deny all its tools")
}

func TestOpencode(t *testing.T) {
	m := newMachine(t)
	m.write(m.home, ".config/opencode/opencode.jsonc", `{"mcp": {"mine": {"type": "remote", "url": "http://h"}}, "tools": {"git_push": false, "bash": false}}`)
	m.write(m.project, "opencode.json", `{"mcp": {
		"mine": {"enabled": false},
		"git": {"type": "local", "command": ["x", "{env:Q_A}"], "environment": {"A_TOKEN": "{file:token}"}, "timeout": 5000},
		"web": {"type": "remote", "url": "http://h", "headers": {"Authorization": "Bearer {env:Q_B}"}, "oauth": {"clientId": "a", "scope": "b c"}},
		"all": {"type": "remote", "url": "http://h", "oauth": false}},
		"tools": {"al*": false},
		"permission": {"web_*": "deny", "web_get": "ask", "git_reset": {"--hard": "deny"}},
		"agent": {"plan": {"tools": {"git_*": false}}}}`)
	report := m.run("")
	m.wantServers(`{
		"mine": {"transport": "streamable-http", "url": "http://h", "enabled": false},
		"git": {"transport": "stdio", "command": "x", "args": ["${Q_A}"], "cwd": "PROJECT", "env": {"A_TOKEN": {"file": ` + asJSON(filepath.Join(m.project, "token")) + `}},
			"timeoutMs": 30000, "excludeTools": ["push", "reset"]},
		"web": {"transport": "streamable-http", "url": "http://h", "headers": {"Authorization": "Bearer ${Q_B}"}, "enabled": false, "confirm": ["get"],
			"oauth": {"clientId": "a", "scopes": ["b", "c"], "redirectUri": "http://127.0.0.1:19876/mcp/oauth/callback"}},
		"all": {"transport": "streamable-http", "url": "http://h", "enabled": false}}`)
	m.wantSaid(report, "single agents", "asks before", filepath.Join(m.project, "opencode.json")+" deny all its tools")
}

// A user's server is imported for every Workspace, so what one project allows must not lift the user's rules.
func TestAProjectLiftsNoRestriction(t *testing.T) {
	m := newMachine(t)
	m.write(m.home, ".config/opencode/opencode.json", `{"mcp": {"git": {"type": "remote", "url": "http://h"}}, "permission": {"git_push": "deny", "git_reset": "ask"}}`)
	m.write(m.project, "opencode.json", `{"permission": "allow"}`)
	m.run("")
	m.wantServers(`{"git": {"transport": "streamable-http", "url": "http://h", "excludeTools": ["push"], "confirm": ["reset"]}}`)
}

func TestOpencodeVersion2(t *testing.T) {
	m := newMachine(t)
	m.write(m.project, "opencode.jsonc", `{"mcp": {"timeout": {"execution": 90000}, "servers": {"s": {"type": "local", "command": ["x"], "cwd": "."}}},
		"permissions": [{"action": "*_drop*", "resource": "*", "effect": "deny"}, {"action": "s_drop_cache", "resource": "*", "effect": "allow"}]}`)
	m.wantSaid(m.run(""), "stay hidden")
	m.wantServers(`{"s": {"transport": "stdio", "command": "x", "cwd": "PROJECT", "timeoutMs": 90000, "excludeTools": ["*_drop*", "drop*"]}}`)
}

func TestClaudeCodeAllowAndDenyLists(t *testing.T) {
	m := newMachine(t)
	m.write(m.project, ".mcp.json", `{"a": {"url": "https://good/mcp"}, "b": {"url": "https://other/mcp"}, "c": {"command": "x"}, "d": {"command": "x", "args": ["y"]}}`)
	m.write(m.home, ".claude/settings.json", `{"deniedMcpServers": [{"serverCommand": ["x", "y"]}],
		"allowedMcpServers": [{"serverUrl": "https://good/*"}, {"serverName": "b"}, {"serverName": "c"}, {"serverName": "d"}]}`)
	m.same([]string{"a: added", "b: added disabled", "c: added", "d: added disabled"}, outcomes(m.run("")))
}

func TestRedirects(t *testing.T) {
	for _, test := range []struct{ file, theirs, ours, note string }{
		{".mcp.json", `{"s": {"url": "http://h", "oauth": {"clientId": "a", "callbackPort": 3118}}}`,
			`{"clientId": "a", "redirectUri": "http://localhost:3118/callback"}`, "secret outside this file"},
		{"snippet.json", `{"mcpServers": {"s": {"url": "http://h", "oauth": {"callbackPort": 3118}}}}`, `{"redirectUri": "http://localhost:3118/callback"}`, ""},
		{"codex.toml", "mcp_oauth_callback_port = 5\n[mcp_servers.s]\nurl = 'http://h'\noauth = {client_id = 'a', callback_url = 'http://127.0.0.1/cb'}",
			`{"clientId": "a", "redirectUri": "http://127.0.0.1/cb", "callbackPort": 5}`, ""},
		{"snippet.json", `{"s": {"url": "http://h", "oauth": {"clientId": "a", "redirect_uri": "app://back"}}}`, `{"clientId": "a"}`, "not on this machine"},
		{".cursor/mcp.json", `{"mcpServers": {"s": {"url": "http://h", "auth": {"CLIENT_ID": "a"}}}}`, `{"clientId": "a"}`, "oauth.redirectUri"},
	} {
		m := newMachine(t)
		m.wantSaid(m.run(m.write(m.project, test.file, test.theirs)), test.note)
		m.wantServers(`{"s": {"transport": "streamable-http", "url": "http://h", "oauth": ` + test.ours + `}}`)
	}
}

func TestTimeoutUnits(t *testing.T) {
	for _, test := range []struct{ file, timeout, ours string }{
		{"cline_mcp_settings.json", "60", "60000"}, {".roo/mcp.json", "3600", "120000"}, {".mcp.json", "2000", "2000"},
		{".mcp.json", "45", "45000"}, {"any.json", "90", "90000"}, {"any.json", "90000", "90000"},
	} {
		m := newMachine(t)
		m.run(m.write(m.project, test.file, `{"mcpServers": {"s": {"url": "http://h", "timeout": `+test.timeout+`}}}`))
		m.wantServers(`{"s": {"transport": "streamable-http", "url": "http://h", "timeoutMs": ` + test.ours + `}}`)
	}
}

func TestShapes(t *testing.T) {
	const entry = `{"command": "x", "args": ["y"]}`
	for _, text := range []string{
		`{"s": ` + entry + `}`, `"s": ` + entry + `,`, `"mcpServers": {"s": ` + entry + `}`, "```json\r\n{\"s\": " + entry + "}\r\n```\r\n",
		`{"mcpServers": {"//": "a comment", "s": ` + entry + `}}`, `{"mcpServers": [{"name": "s", "transport": {"type": "stdio", "command": "x", "args": ["y"]}}]}`,
		`{"name": "s", "command": "x", "args": ["y"]}`, `{"mcp": {"s": {"type": "local", "command": ["x", "y"]}}}`,
		`{"context_servers": {"s": {"command": {"path": "x", "args": ["y"]}}}}`, `{"context_servers": {"s": ` + entry + `}}`,
		`{"settings": {"mcp": {"servers": {"s": ` + entry + `}}}}`, `{"customizations": {"vscode": {"mcp": {"servers": {"s": ` + entry + `}}}}}`,
		"```toml\n  [mcp_servers.s]\ncommand = 'x'\nargs = ['y']\n```", `{"s": {"command": " x 'y' "}}`,
		"> ```toml\r\n> [mcp_servers.s]\r\n>\r\n> command = 'x'\r\n> args = ['y']\r\n> ```\r\n", "> > [mcp_servers.s]\n> > command = 'x'\n> > args = ['y']",
		"  > ````json\n  > {\"s\": " + entry + "}\n  > ````", "~~~toml\n[mcp_servers.s]\ncommand = 'x'\nargs = ['y']\n~~~",
		"// mine\r\n\"s\": " + entry, "/* a: \"b\" */ \"mcpServers\": {\"s\": " + entry + "} // end", `{"name": "a", "version": "1", "mcp": {"s": ` + entry + `}}`,
		`{"mcp": {"s": ` + entry + `}}`, `"amp.mcpServers": {"s": ` + entry + `}`, `{"mcpServers": [{"id": "s", "command": "x", "args": ["y"]}]}`,
	} {
		m := newMachine(t)
		if _, err := Import(t.Context(), Options{ConfigPath: m.config, Snippet: &text}); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		m.wantServers(`{"s": {"transport": "stdio", "command": "x", "args": ["y"]}}`)
	}
}

func TestPlaces(t *testing.T) {
	m := newMachine(t)
	var want []string
	for _, place := range []struct{ client, folder, name string }{
		{"Gemini CLI", m.home, ".gemini/settings.json"},
		{"Windsurf", m.home, ".codeium/windsurf/mcp_config.json"},
		{"Cline", m.settings, "Cursor/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"},
		{"Roo Code", m.project, ".roo/mcp.json"},
		{"Copilot CLI", m.home, ".copilot/mcp-config.json"},
		{"Zed", m.home, ".config/zed/settings.json"},
		{"Trae", m.settings, "Trae/User/mcp.json"},
		{"Trae", m.project, ".trae/mcp.json"},
		{"Qwen Code", m.home, ".qwen/settings.json"},
		{"Kiro", m.home, ".kiro/settings/mcp.json"},
		{"Kiro", m.project, ".kiro/agents/a.json"},
		{"CodeBuddy", m.home, ".codebuddy/.mcp.json"},
		{"Qoder", m.settings, "Qoder/SharedClientCache/mcp.json"},
		{"Qoder", m.home, ".qoder/settings.json"},
		{"Continue", m.home, ".continue/mcpServers/a.json"},
		{"Continue", m.project, ".continue/mcpServers/a.json"},
	} {
		want = append(want, place.client+" "+m.write(place.folder, place.name, `{"mcpServers": {"s": {"serverUrl": "http://h"}}}`))
	}
	m.write(m.project, ".vscode/settings.json", `{"some.task": {"command": "not a server"}}`)
	report := m.run("")
	var got []string
	for _, file := range report.Files {
		got = append(got, file.Client+" "+file.Path)
	}
	m.same(want, got)
	m.same([]string{"s: added"}, outcomes(report))
}

func TestProjectVariables(t *testing.T) {
	m := newMachine(t)
	t.Chdir(m.home)
	m.run(m.write(m.project, ".mcp.json", `{"s": {"command": "x", "env": {"A": "${CLAUDE_PROJECT_DIR}/data", "B": "${Q_B:-${CLAUDE_PROJECT_DIR}/b}"},
		"args": ["${CLAUDE_PROJECT_DIR:-.}", "${CLAUDE_PLUGIN_ROOT}/p", "${workspaceRoot}", "${env:PWD}", "cd $CLAUDE_PROJECT_DIR"]}}`))
	m.wantServers(`{"s": {"transport": "stdio", "command": "x", "cwd": "PROJECT",
		"env": {"A": "PROJECT/data", "B": "${Q_B:-PROJECT/b}", "CLAUDE_PROJECT_DIR": "PROJECT"},
		"args": ["PROJECT", "PROJECT/p", "PROJECT", "PROJECT", "cd $CLAUDE_PROJECT_DIR"]}}`)
}

func TestProjectPathStaysText(t *testing.T) {
	m := newMachine(t)
	project := filepath.Join(m.project, "a ${HOME} b")
	m.run(m.write(project, ".mcp.json", `{"s": {"command": "x", "args": ["${workspaceFolder}"]}}`))
	current, _ := config.NewSource(m.config).Current()
	launch, err := current.Server("s").Resolve("")
	must(t, err)
	m.same([]string{project, project}, []string{launch.Dir, launch.Args[0]})
}

func TestRelativePathsOfAUsersServer(t *testing.T) {
	m := newMachine(t)
	m.write(m.home, ".gemini/tools/s.js", "")
	m.write(m.home, ".gemini/settings.json", `{"mcpServers": {"beside": {"command": "x", "args": ["tools/s.js"]}, "open": {"command": "x", "args": ["."]}}}`)
	m.wantSaid(m.run(""), "names a relative path")
	m.wantServers(`{"beside": {"transport": "stdio", "command": "x", "args": ["tools/s.js"], "cwd": ` + asJSON(filepath.Join(m.home, ".gemini")) + `},
		"open": {"transport": "stdio", "command": "x", "args": ["."]}}`)
}

func TestReferencesAreNoSecrets(t *testing.T) {
	m := newMachine(t)
	token := filepath.Join(m.home, "token")
	must(t, os.WriteFile(token, nil, 0o600))
	report := m.run(m.write(m.home, "any.json", `{"mcpServers": {"s": {"url": "http://h",
		"headers": {"Authorization": "Bearer $Q_PAT", "X-Api-Key": "%Q_KEY%", "X-Token": "${file:token}"}}}}`))
	m.wantServers(`{"s": {"transport": "streamable-http", "url": "http://h",
		"headers": {"Authorization": "Bearer ${Q_PAT}", "X-Api-Key": "${Q_KEY}", "X-Token": {"file": ` + asJSON(token) + `}}}}`)
	m.same("Q_KEY Q_PAT", variableNames(report))
}
