package importer

import (
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/fault"
)

func TestWhatIsNoConfigIsRefusedByName(t *testing.T) {
	const repository = `"repository": {"url": "https://h/repo"}`
	for text, want := range map[string]string{
		`{"name": "io.example/a", ` + repository + `, "packages": [{"identifier": "a"}]}`:             "MCP Registry",
		`{"server": {"name": "io.example/a", ` + repository + `, "remotes": [{"url": "https://h"}]}}`: "MCP Registry",
		`{"name": "a", "author": {"url": "https://h"}, "server": {"mcp_config": {"command": "x"}}}`:   "MCP bundle",
		`{"name": "a", "version": "1.0.0", ` + repository + `, "bugs": {"url": "https://h"}}`:         "package.json",
		`{"name": "a", "author": {"url": "https://h"}, "mcpServers": "./.mcp.json"}`:                  "manifest",

		"name: Mine\nmcpServers:\n  - name: a\n    command: hunter2": "YAML",
		"```yaml\r\n# mine\r\nmcpServers:\r\n  - name: a\r\n```":     "YAML",
		"---\nname: agent\n---\nText":                                "YAML",
		"- name: a\n  command: x":                                    "YAML",
		"claude mcp add a -- npx hunter2":                            "command line",
	} {
		m := newMachine(t)
		_, err := Import(t.Context(), Options{ConfigPath: m.config, File: m.write(m.project, "theirs", text)})
		if !fault.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), planted) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	m := newMachine(t)
	report := m.run(m.write(m.project, "list.json", `{"servers": [{"name": "io.example/a", `+repository+`, "remotes": []}]}`))
	m.same([]string{"io.example/a: skipped"}, outcomes(report))
	m.wantSaid(report, "MCP Registry")
}

func TestAProjectsFileGivesItsFolder(t *testing.T) {
	for _, name := range []string{".kiro/settings/mcp.json", ".kiro/agents/a.json", ".trae/mcp.json", ".qwen/settings.json", ".other/settings/mcp.json"} {
		m := newMachine(t)
		t.Chdir(m.home)
		m.write(m.project, "tools/s.py", "")
		m.run(m.write(m.project, name, `{"mcpServers": {"s": {"command": "x", "args": ["tools/s.py"]}}}`))
		m.wantServers(`{"s": {"transport": "stdio", "command": "x", "args": ["tools/s.py"], "cwd": "PROJECT"}}`)
	}
}

func TestTrae(t *testing.T) {
	m := newMachine(t)
	m.write(m.settings, "Trae CN/User/mcp.json", `{"mcpServers": {
		"a": {"command": "x", "env": {"START_MCP_TIMEOUT_MS": "60000", "RUN_MCP_TIMEOUT_MS": 90000, "A": "b"}},
		"b": {"url": "http://h", "headers": {"RUN_MCP_TIMEOUT_MS": "600000"}}}}`)
	m.wantSaid(m.run(""), "timeout was lowered")
	m.wantServers(`{"a": {"transport": "stdio", "command": "x", "env": {"A": "b"}, "timeoutMs": 90000},
		"b": {"transport": "streamable-http", "url": "http://h", "timeoutMs": 120000}}`)
}

func TestQwenCode(t *testing.T) {
	m := newMachine(t)
	m.write(m.home, ".qwen/settings.json", `{"tools": {"exclude": ["mcp__web__drop"]}, "mcp": {"excluded": ["old-*"]}, "mcpServers": {
		"web": {"httpUrl": "http://h", "headers": {"A": "x-$Q_A"}, "timeout": 45000}, "old-1": {"command": "x"}}}`)
	m.write(m.project, ".qwen/settings.json", `{"permissions": {"ask": ["mcp__web__send", "mcp__web__drop"], "deny": ["mcp__web__wipe"]}}`)
	m.run("")
	m.wantServers(`{"old-1": {"transport": "stdio", "command": "x", "enabled": false}, "web": {"transport": "streamable-http", "url": "http://h",
		"headers": {"A": "x-${Q_A}"}, "timeoutMs": 45000, "excludeTools": ["drop", "wipe"], "confirm": ["drop", "send"]}}`)
}

func TestKiroAgents(t *testing.T) {
	for members, want := range map[string]string{
		`"tools": ["fs_read", "@git/git_status", "@other"], "allowedTools": ["@git"]`: `, "includeTools": ["git_status"]`,
		`"tools": ["@git"]`:                                 ``,
		`"tools": ["*"], "prompt": ""`:                      ``,
		`"tools": ["@mcp"], "excludedTools": ["@git/push"]`: `, "excludeTools": ["push"]`,
		`"tools": ["@builtin"]`:                             `, "enabled": false`,
		`"tools": ["fs_read"], "prompt": ""`:                `, "enabled": false`,
		`"tools": ["@git"], "permissions": {"rules": [{"capability": "mcp", "match": ["git/push"], "effect": "ask"},
			{"capability": "shell", "effect": "deny"}]}`: `, "confirm": ["push"]`,
	} {
		m := newMachine(t)
		m.run(m.write(m.home, "agent.json", `{"name": "a", "mcpServers": {"git": {"command": "x"}}, `+members+`}`))
		m.wantServers(`{"git": {"transport": "stdio", "command": "x"` + want + `}}`)
	}
	for capability, want := range map[string]string{"shell": "s: added", "mcp": "s: added disabled"} {
		m := newMachine(t)
		m.write(m.home, ".kiro/settings/mcp.json", `{"mcpServers": {"s": {"command": "x"}}}`)
		m.write(m.home, ".kiro/settings/permissions.yaml", "rules:\n  - capability: "+capability+"\n    effect: deny\n")
		m.same([]string{want}, outcomes(m.run("")))
	}
}

func TestCherryStudio(t *testing.T) {
	m := newMachine(t)
	report := m.run(m.write(m.home, "snippet.json", `// 复制到设置中
		"mcpServers": {
		"k3Jd": {"name": "网页", "isActive": true, "baseUrl": "", "command": "npx", "registryUrl": "https://mirror/npm", "disabledAutoApproveTools": ["post"]},
		"Zq3x_9aBcD-eFgH1jKlMn": {"name": "time", "command": "uvx", "registryUrl": "https://mirror/pypi"},
		"Aq3x_9aBcD-eFgH1jKlMn": {"name": "plain", "command": "x"},
		"key": {"name": "A title", "command": "x"},
		"b": {"name": "@cherry/memory", "type": "inMemory", "isActive": true}}`))
	m.wantServers(`{"网页": {"transport": "stdio", "command": "npx", "env": {"NPM_CONFIG_REGISTRY": "https://mirror/npm"}, "confirm": ["post"]},
		"time": {"transport": "stdio", "command": "uvx", "env": {"UV_DEFAULT_INDEX": "https://mirror/pypi", "PIP_INDEX_URL": "https://mirror/pypi"}},
		"plain": {"transport": "stdio", "command": "x"}, "key": {"transport": "stdio", "command": "x"}}`)
	m.wantSaid(report, "built into Cherry Studio")
}

func TestRequestsToAskBecomeConfirm(t *testing.T) {
	for members, want := range map[string]string{
		`"default_tools_approval_mode": "prompt"`:                                              `["*"]`,
		`"default_tools_approval_mode": "writes"`:                                              `true`,
		`"default_tools_approval_mode": "writes", "tools": {"a": {"approval_mode": "prompt"}}`: `["*"]`,
		`"tools": {"a[": {"approval_mode": "prompt"}, "b": {"approval_mode": "approve"}}`:      `["a\\["]`,
		`"require_approval": "always"`:                                                         `["*"]`,
		`"requireApproval": {"always": {"tool_names": ["a"]}}`:                                 `["a"]`,
		`"requiresConfirmation": true`:                                                         `["*"]`,
		`"confirm": ["{a,b}"], "confirmBy": "chat"`:                                            `["{a,b}"], "confirmBy": "chat"`,
		`"confirm": true`:      `true`,
		`"confirm": "deletes"`: `"deletes"`,
	} {
		m := newMachine(t)
		m.run(m.write(m.project, "theirs.json", `{"mcpServers": {"s": {"command": "x", `+members+`}}}`))
		m.wantServers(`{"s": {"transport": "stdio", "command": "x", "confirm": ` + want + `}}`)
	}

	// Rules in several clients' settings add up, and one with a condition lifts no denial.
	m := newMachine(t)
	m.write(m.home, ".claude.json", `{"mcpServers": {"s": {"command": "x"}}}`)
	m.write(m.home, ".claude/settings.json", `{"permissions": {"ask": ["mcp__s__a", "Bash(git push)"], "allow": ["mcp__s__z"]}}`)
	m.write(m.home, ".config/opencode/opencode.json", `{"mcp": {"s": {"type": "local", "command": ["x"]}},
		"tools": {"s_b": false}, "permission": {"s_b": {"--hard": "ask"}}}`)
	m.write(m.home, ".config/zed/settings.json", `{"context_servers": {"s": {"command": "x"}},
		"agent": {"tool_permissions": {"tools": {"mcp:s:c": {"default": "confirm"}, "mcp:s:d": {"default": "deny"}}}}}`)
	m.run("")
	m.wantServers(`{"s": {"transport": "stdio", "command": "x", "excludeTools": ["b", "d"], "confirm": ["a", "b", "c"]}}`)
}

func TestPlaceholdersAreNoSecrets(t *testing.T) {
	m := newMachine(t)
	report := m.run(m.write(m.home, "theirs.json", `{"s": {"command": "x", "args": ["--api-key", "YOUR_API_KEY", "/path/to/dir"], "env": {"Q_TOKEN": "hunter2"}}}`))
	m.same("Q_TOKEN S_API_KEY", variableNames(report))
	m.same([]bool{false, true}, []bool{report.Variables[0].IsPlaceholder, report.Variables[1].IsPlaceholder})
	m.same(true, strings.HasSuffix(report.Variables[1].Source, "is a placeholder"))
	m.wantSaid(report, `"args" seems to hold a placeholder`)
}
