package importer

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tailscale/hujson"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/cli/internal/edit"
)

// planted is part of every secret in these tests. Neither our file nor a report may hold it.
const planted = "hunter2"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A machine is a user's folders, all of them temporary.
type machine struct {
	*testing.T
	home, settings, project, config string
}

func newMachine(t *testing.T) *machine {
	m := &machine{T: t, home: t.TempDir(), project: t.TempDir(), config: filepath.Join(t.TempDir(), "config.json")}
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		t.Setenv(name, m.home)
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "COPILOT_HOME", "QWEN_HOME", "WSL_DISTRO_NAME"} {
		t.Setenv(name, "")
	}
	t.Chdir(m.project)
	var err error
	m.settings, err = os.UserConfigDir()
	must(t, err)
	return m
}

// fill puts the project's path, as JSON spells it, in the place of PROJECT, but not in the name of a variable.
func (m *machine) fill(text string) string {
	return strings.NewReplacer("_PROJECT", "_PROJECT", "PROJECT", strings.ReplaceAll(m.project, `\`, `\\`)).Replace(text)
}

func (m *machine) write(folder, name, text string) string {
	path := filepath.Join(folder, name)
	must(m, os.MkdirAll(filepath.Dir(path), 0o700))
	must(m, os.WriteFile(path, []byte(m.fill(text)), 0o600))
	return path
}

// run imports, after a dry run that must report the same and write nothing.
func (m *machine) run(file string) *Report {
	m.Helper()
	before, _ := os.ReadFile(m.config)
	dry, err := Import(m.Context(), Options{ConfigPath: m.config, File: file, DryRun: true})
	must(m, err)
	if after, _ := os.ReadFile(m.config); string(after) != string(before) {
		m.Error("the dry run changed the file")
	}
	report, err := Import(m.Context(), Options{ConfigPath: m.config, File: file})
	must(m, err)
	m.same(dry, report)
	if after, _ := os.ReadFile(m.config); strings.Contains(string(after)+asJSON(report), planted) {
		m.Errorf("a secret was copied:\n%s\n%s", after, asJSON(report))
	}
	return report
}

func (m *machine) same(want, got any) {
	m.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		m.Error(diff)
	}
}

func (m *machine) wantServers(servers string) {
	m.Helper()
	data, err := os.ReadFile(m.config)
	must(m, err)
	data, err = hujson.Standardize(data)
	must(m, err)
	var want, got struct{ Servers any }
	must(m, json.Unmarshal(data, &got))
	must(m, json.Unmarshal([]byte(m.fill(servers)), &want.Servers))
	m.same(want, got)
}

func outcomes(report *Report) (all []string) {
	for _, server := range report.Servers {
		all = append(all, server.Name+": "+string(server.Outcome))
	}
	return all
}

func variableNames(report *Report) string {
	var names []string
	for _, variable := range report.Variables {
		names = append(names, variable.Name)
	}
	return strings.Join(names, " ")
}

var conversions = []struct{ name, theirs, ours, variables string }{
	{"env", `"command": "x", "env": {"Q_TOKEN": "hunter2", "API_KEY": "hunter2b", "PORT": 80, "SSH_KEY": "~/.ssh/id", "USE_TOKEN": "true",
		"Q_DB": "postgres://me:hunter2@h/db", "Q_HEADERS": "{\"Authorization\": \"Bearer hunter2\"}", "GONE": null}`,
		`"transport": "stdio", "command": "x", "env": {"Q_TOKEN": {"env": "Q_TOKEN"}, "API_KEY": {"env": "S_API_KEY"}, "PORT": "80",
		"SSH_KEY": "~/.ssh/id", "USE_TOKEN": {"value": "true"}, "Q_DB": {"env": "Q_DB"}, "Q_HEADERS": {"env": "Q_HEADERS"}}`,
		"S_API_KEY Q_DB Q_HEADERS Q_TOKEN"},
	{"args", `"command": "x", "args": ["--api-key", "hunter2a", "--token=hunter2b", "-e", "DB_PASSWORD=hunter2&c", "--header", "Authorization: Bearer hunter2d",
		"postgres://me:hunter2e@h/db", "{\"apiKey\":\"hunter2f\"}", "ghp_hunter2hunter2hunter2", "--no-auth", "dir", "--max-tokens", "5"]`,
		`"transport": "stdio", "command": "x", "args": ["--api-key", "${S_API_KEY}", "--token=${S_TOKEN}", "-e", "DB_PASSWORD=${S_DB_PASSWORD}", "--header",
		"Authorization: Bearer ${S_AUTHORIZATION}", "postgres://me:${S_SECRET}@h/db", "{\"apiKey\":\"${S_APIKEY}\"}", "${S_SECRET_2}", "--no-auth", "dir", "--max-tokens", "5"]`,
		"S_API_KEY S_TOKEN S_DB_PASSWORD S_AUTHORIZATION S_SECRET S_APIKEY S_SECRET_2"},
	{"other names", `"command": "x", "args": ["API_KEY=\"hunter2\""], "env": {"Q_WEBHOOK_URL": "https://h/hunter2", "Q_TOKEN_PROD": "hunter2", "TOKEN_FILE": "t"}`,
		`"transport": "stdio", "command": "x", "args": ["API_KEY=\"${S_API_KEY}\""],
		"env": {"Q_WEBHOOK_URL": {"env": "Q_WEBHOOK_URL"}, "Q_TOKEN_PROD": {"env": "Q_TOKEN_PROD"}, "TOKEN_FILE": "t"}`,
		"Q_TOKEN_PROD Q_WEBHOOK_URL S_API_KEY"},
	{"connection strings", `"command": "x", "args": ["--dsn", "root:hunter2@tcp(h:3306)/db"], "env": {"Q_STORE": "AccountName=a;AccountKey=hunter2==;B=c", "Q_MAP_AK": "hunter2"}`,
		`"transport": "stdio", "command": "x", "args": ["--dsn", "root:${S_SECRET}@tcp(h:3306)/db"], "env": {"Q_STORE": {"env": "Q_STORE"}, "Q_MAP_AK": {"env": "Q_MAP_AK"}}`,
		"Q_MAP_AK Q_STORE S_SECRET"},
	{"our own serve", `"command": "npx", "args": ["@team/queqiao-mcp@1", "serve"]`,
		`"transport": "stdio", "command": "npx", "args": ["@team/queqiao-mcp@1", "serve"], "enabled": false`, ""},
	{"headers", `"type": "http", "url": "https://h/mcp?a=b&apiKey=hunter2", "headers": {"Authorization": "Bearer hunter2a", "X-Api-Key": "hunter2b", "Accept": "a"}`,
		`"transport": "streamable-http", "url": "https://h/mcp?a=b&apiKey=${S_APIKEY}",
		"headers": {"Authorization": {"env": "S_TOKEN", "prefix": "Bearer "}, "X-Api-Key": {"env": "S_API_KEY"}, "Accept": "a"}`,
		"S_TOKEN S_API_KEY S_APIKEY"},
	{"secret in a path", `"serverUrl": "https://h/s/hunter2hunter2hunter2hunter2hunter2/sse"`, `"transport": "sse", "url": "https://h/s/${S_SECRET}/sse"`, "S_SECRET"},
	{"escaped secret", `"url": "https://me:hunter2%40@h/sse"`, `"transport": "sse", "url": "${S_URL}"`, "S_URL"},
	{"references", `"command": "x", "args": ["${env:Q_A}", "${Q_B:-b}", "${1}", "H:${Q_AUTH}"], "env": {"Q_AUTH": "Bearer hunter2", "A_TOKEN": "${Q_C:-hunter2}"}`,
		`"transport": "stdio", "command": "x", "args": ["${env:Q_A}", "${Q_B:-b}", "$${1}", "H:$${Q_AUTH}"], "env": {"Q_AUTH": {"env": "S_Q_AUTH"}, "A_TOKEN": "${Q_C}"}`,
		"Q_C S_Q_AUTH Q_A"},
	{"no project", `"command": "x", "args": ["${workspaceFolder}/a"]`, `"transport": "stdio", "command": "x", "args": ["${WORKSPACE_FOLDER}/a"]`, "WORKSPACE_FOLDER"},
	{"command line", `"command": "npx -y foo --token hunter2"`, `"transport": "stdio", "command": "npx", "args": ["-y", "foo", "--token", "${S_TOKEN}"]`, "S_TOKEN"},
	{"shell code", `"command": "cd /app && node s.js"`, `"transport": "stdio", "command": "node", "args": ["s.js"], "cwd": "/app"`, ""},
	{"nested headers", `"url": "http://h", "requestInit": {"headers": {"A": "b"}}, "timeout_ms": 5000`,
		`"transport": "streamable-http", "url": "http://h", "headers": {"A": "b"}, "timeoutMs": 5000`, ""},
	{"relative command", `"command": "./x"`, `"transport": "stdio", "command": "./x", "cwd": "PROJECT"`, ""},
	{"oauth", `"url": "https://h", "auth": {"CLIENT_ID": "a", "CLIENT_SECRET": "hunter2", "scopes": ["b"]}`,
		`"transport": "streamable-http", "url": "https://h", "oauth": {"clientId": "a", "clientSecret": {"env": "S_CLIENTSECRET"}, "scopes": ["b"]}`, "S_CLIENTSECRET"},
	{"restrictions", `"command": "x", "tools": [], "disabledTools": ["a[1]", "b*"], "autoApprove": ["c"], "disabled": false`,
		`"transport": "stdio", "command": "x", "includeTools": [], "excludeTools": ["a\\[1\\]", "b*"]`, ""},
	{"off", `"command": "x", "disabled": true`, `"transport": "stdio", "command": "x", "enabled": false`, ""},
	{"unknown restriction", `"command": "x", "toolFilter": {"deny": ["a"]}`, `"transport": "stdio", "command": "x", "enabled": false`, ""},
	{"odd restriction", `"command": "x", "disabledTools": "a"`, `"transport": "stdio", "command": "x", "enabled": false`, ""},
}

func TestConversions(t *testing.T) {
	for _, test := range conversions {
		t.Run(test.name, func(t *testing.T) {
			m := newMachine(t)
			report := m.run(m.write(m.project, "theirs.json", `{"mcpServers": {"s": {`+test.theirs+`}}}`))
			m.wantServers(`{"s": {` + test.ours + `}}`)
			m.same(test.variables, variableNames(report))
		})
	}
}

const codexFile = `
model = "any"
[mcp_servers.local]
command = 'C:\new\x.exe'
args = ["${literal}"]
env_vars = ["Q_PASSED"]
enabled_tools = ["a", "b"]
disabled_tools = ["b"]
startup_timeout_sec = 5
[mcp_servers.local.env]
Q_SECRET = "hunter2"
[mcp_servers.remote]
url = "https://h/mcp"
enabled = false
tool_timeout_sec = 600.5
bearer_token_env_var = "Q_BEARER"
http_headers = { Region = "eu" }
env_http_headers = { Team = "Q_TEAM" }
`

func TestCodex(t *testing.T) {
	m := newMachine(t)
	m.write(m.home, ".codex/config.toml", "\ufeff"+codexFile)
	m.same("Q_SECRET Q_BEARER", variableNames(m.run("")))
	m.wantServers(`{
		"local": {"transport": "stdio", "command": "C:\\new\\x.exe", "args": ["$${literal}"], "timeoutMs": 30000,
			"env": {"Q_PASSED": {"env": "Q_PASSED", "optional": true}, "Q_SECRET": {"env": "Q_SECRET"}}, "includeTools": ["a", "b"], "excludeTools": ["b"]},
		"remote": {"transport": "streamable-http", "url": "https://h/mcp", "enabled": false, "timeoutMs": 120000,
			"headers": {"Authorization": {"env": "Q_BEARER", "prefix": "Bearer "}, "Region": "eu", "Team": {"env": "Q_TEAM", "optional": true}}}}`)
}

func TestClaudeCode(t *testing.T) {
	m := newMachine(t)
	m.write(m.home, ".claude.json", `{"mcpServers": {"my.git": {"url": "http://h"}, "denied": {"url": "http://h"}},
		"projects": {"PROJECT": {"mcpServers": {"local": {"command": "x"}}, "disabledMcpjsonServers": ["refused"]}}}`)
	m.write(m.home, ".claude/settings.json", `{"permissions": {"deny": ["Bash(rm:*)", "mcp__my_git__push", "mcp__denied", "mcp__my"]}}`)
	m.write(m.project, ".claude/settings.local.json", `{"permissions": {"deny": ["mcp__local__drop_*", "mcp__*__wipe"]}}`)
	m.write(m.project, ".mcp.json", `{"mcpServers": {"refused": {"url": "http://h"}}}`)
	m.run("")
	m.wantServers(`{
		"my.git": {"transport": "streamable-http", "url": "http://h", "excludeTools": ["push", "wipe"]},
		"denied": {"transport": "streamable-http", "url": "http://h", "enabled": false, "excludeTools": ["wipe"]},
		"local": {"transport": "stdio", "command": "x", "cwd": "PROJECT", "excludeTools": ["drop_*", "wipe"]},
		"refused": {"transport": "streamable-http", "url": "http://h", "enabled": false, "excludeTools": ["wipe"]}}`)
}

func TestUnreadableRulesDisable(t *testing.T) {
	m := newMachine(t)
	m.write(m.home, ".claude.json", `{"mcpServers": {"s": {"command": "x"}}}`)
	m.write(m.home, ".claude/settings.json", `{"permissions": `)
	m.same([]string{"s: added disabled"}, outcomes(m.run("")))
}

func TestVSCode(t *testing.T) {
	m := newMachine(t)
	m.write(m.settings, "Code/User/settings.json", `{"editor.tabSize": 2, // mine
		"mcp": {"servers": {"old": {"command": "x", "env": {"A_TOKEN": "${input:q-key}"}}}}}`)
	m.write(m.project, ".vscode/mcp.json", `{
		"inputs": [{"id": "q-key", "description": "Your key", "password": true, "default": "hunter2"}, {"id": "q-region", "default": "eu"}],
		"servers": {"new": {"command": "x", "args": ["${workspaceFolder}/a", "${input:q-region}", "${input:q-key}"]}}}`)
	report := m.run("")
	m.wantServers(`{
		"old": {"transport": "stdio", "command": "x", "env": {"A_TOKEN": "${Q_KEY}"}},
		"new": {"transport": "stdio", "command": "x", "cwd": "PROJECT", "args": ["PROJECT/a", "${Q_REGION:-eu}", "${NEW_Q_KEY}"]}}`)
	m.same(Variable{Name: "NEW_Q_KEY", Servers: []string{"new"}, Source: `your answer to VS Code's prompt "Your key"`}, report.Variables[2])
}

func TestNamesNeverCollide(t *testing.T) {
	m := newMachine(t)
	t.Setenv("Q_SET_TOKEN", "another")
	must(t, os.WriteFile(m.config, []byte(`{"servers": {"mine": {"command": "mine", "args": ["${Q_USED_TOKEN}"]}}}`), 0o600))
	desktop := m.write(m.settings, "Claude/claude_desktop_config.json", `{"mcpServers": {
		"mine": {"command": "theirs"},
		"same": {"command": "x", "args": []},
		"broken": {"url": "ws://h", "headers": {"Authorization": "hunter2"}},
		"a": {"command": "x", "env": {"Q_TOKEN": "hunter2a"}},
		"b": {"command": "x", "env": {"Q_TOKEN": "hunter2a", "Q_SET_TOKEN": "hunter2", "Q_USED_TOKEN": "hunter2"}}}}`)
	m.write(m.home, ".cursor/mcp.json", `{"mcpServers": {"same": {"command": "x"}, "a": {"command": "x", "env": {"Q_TOKEN": "hunter2b"}}}}`)
	broken := m.write(m.home, ".codex/config.toml", "token = hunter2")

	report := m.run("")
	m.same([]string{"mine: kept", "same: added", "broken: skipped", "a: added", "b: added", "a-2: added"}, outcomes(report))
	m.same("Q_TOKEN B_Q_SET_TOKEN B_Q_USED_TOKEN A_2_Q_TOKEN", variableNames(report))
	m.same(Variable{Name: "Q_TOKEN", Servers: []string{"a", "b"}, Source: "the value at mcpServers.a.env.Q_TOKEN in " + desktop}, report.Variables[0])
	m.same(File{Client: "Codex", Path: broken, Problem: "line 1, column 9: this is not valid TOML. Correct it there"}, report.Files[2])
	m.same([]string{"mine: kept", "same: kept", "broken: skipped", "a: kept", "b: kept", "a: kept"}, outcomes(m.run("")))

	t.Setenv("A_2_Q_TOKEN", "second")
	current, _ := config.NewSource(m.config).Current()
	launch, err := current.Server("a-2").Resolve("")
	must(t, err)
	m.same(map[string]string{"Q_TOKEN": "second"}, launch.Env)
}

func TestFailures(t *testing.T) {
	m := newMachine(t)
	if report := m.run(""); len(report.Files) > 0 || len(report.Searched) == 0 {
		t.Errorf("an empty machine gave %+v", report)
	}
	for _, file := range []string{"missing.json", m.home, m.write(m.home, "none.json", "{}"), m.write(m.home, "bad.json", `{"a": hunter2}`)} {
		_, err := Import(t.Context(), Options{ConfigPath: m.config, File: file})
		if !fault.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), file) || strings.Contains(err.Error(), planted) {
			t.Errorf("%s: got %v", file, err)
		}
	}
	_, err := Import(t.Context(), Options{ConfigPath: m.write(m.home, "ours.json", "{"), File: m.write(m.home, "codex.toml", codexFile)})
	if !fault.Is(err, fault.ConfigInvalid) {
		t.Errorf("into a broken file: got %v", err)
	}
	many := "{" + strings.Repeat(`"s": {"command": "x"},`, maxServers+1) + "}"
	if _, err := Import(t.Context(), Options{ConfigPath: m.config, Snippet: &many}); !fault.Is(err, fault.TooLarge) {
		t.Errorf("too many servers: got %v", err)
	}
}

// FuzzImport checks that whatever is reported as added is a sound entry of our file.
func FuzzImport(f *testing.F) {
	f.Add(codexFile)
	for _, test := range conversions {
		f.Add(`{"mcpServers": {"s": {` + test.theirs + `}}}`)
	}
	ours := filepath.Join(f.TempDir(), "config.json")
	f.Fuzz(func(t *testing.T, text string) {
		root, err := parseTree("theirs", text)
		if err != nil {
			return
		}
		must(t, edit.DryRun(t.Context(), ours, func(document *edit.Document) error {
			var report Report
			must(t, report.merge(document, findCandidates(source{path: "theirs", client: unknownClient}, root), Options{}))
			parsed, mistake := config.Parse(ours, document.Text())
			if mistake != nil {
				return mistake
			}
			for _, server := range report.Servers {
				got := parsed.Server(server.Name)
				if server.Outcome != Skipped && (got == nil || got.Err != nil || got.Enabled != (server.Outcome == Added)) {
					t.Errorf("%+v became %+v", server, got)
				}
			}
			return nil
		}))
	})
}

func TestCopiesOfAServerKeepEveryRestriction(t *testing.T) {
	m := newMachine(t)
	m.write(m.settings, "Claude/claude_desktop_config.json", `{"mcpServers": {"same": {"command": "x"}, "off": {"command": "y"}}}`)
	m.write(m.home, ".claude.json", `{"mcpServers": {"same": {"command": "x"}, "off": {"command": "y"}},
		"projects": {"PROJECT": {"disabledMcpServers": ["off"]}}}`)
	m.write(m.home, ".claude/settings.json", `{"permissions": {"deny": ["mcp__same__delete"]}}`)
	m.run("")
	m.wantServers(`{"same": {"transport": "stdio", "command": "x", "excludeTools": ["delete"]},
		"off": {"transport": "stdio", "command": "y", "enabled": false}}`)
}
