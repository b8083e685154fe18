package importer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/config/jsonc"
)

// A client describes another MCP client: where its files are, and what it means by keys that clients share.
// Its paths are globs that start with the name of one of an account's folders, or with "." for a project's folder.
type client struct {
	name  string
	files []string // those that define servers
	// settings are the files, and the folders of files, that may restrict its servers. The dot-folder that holds a
	// server's file needs no mention.
	settings []string
	fileName string // if set, it marks a file as this client's wherever it is

	syntax      variableSyntax
	timeoutUnit time.Duration // of the key "timeout"; 0 if it is not known
	// hidesSwitches says that the client can switch servers or tools off in a place that we do not read.
	hidesSwitches bool
}

// A variableSyntax is the way in which a client's files refer to environment variables.
type variableSyntax int

const (
	dollarBraces variableSyntax = iota // ${NAME} or ${env:NAME}, as in our own file, or {env:NAME}
	likeGemini                         // also $NAME
	noVariables
)

var (
	// unknownClient stands for a file or snippet that could be any client's.
	unknownClient = &client{}

	claudeCode = &client{
		name: "Claude Code", files: []string{"CLAUDE_STATE/.claude.json", "./.mcp.json"}, fileName: ".claude.json", timeoutUnit: time.Millisecond,
		settings: []string{"CLAUDE_SETTINGS", "CLAUDE_MANAGED", "BESIDE/.claude", "./.claude", "CLAUDE_STATE/.claude.json"},
	}
	codex     = &client{name: "Codex", files: []string{"CODEX/config.toml", "./.codex/config.toml"}, syntax: noVariables}
	geminiCLI = &client{
		name: "Gemini CLI", files: []string{"GEMINI/settings.json", "./.gemini/settings.json"}, settings: []string{"GEMINI", "./.gemini"},
		fileName: "gemini-extension.json", syntax: likeGemini, timeoutUnit: time.Millisecond,
	}
	opencodeFiles = []string{
		"XDG/opencode/opencode.json", "XDG/opencode/opencode.jsonc", "./opencode.json", "./opencode.jsonc", "./.opencode/opencode.json", "./.opencode/opencode.jsonc",
	}
	opencode = &client{name: "opencode", files: opencodeFiles, settings: opencodeFiles, timeoutUnit: time.Millisecond}
	zedFiles = []string{"XDG/zed/settings.json", "SETTINGS/Zed/settings.json", "./.zed/settings.json"}
	zed      = &client{name: "Zed", files: zedFiles, settings: zedFiles, timeoutUnit: time.Second, hidesSwitches: true}
	kiro     = &client{
		name: "Kiro", files: []string{"HOME/.kiro/settings/mcp.json", "HOME/.kiro/agents/*.json", "./.kiro/settings/mcp.json", "./.kiro/agents/*.json"},
		settings: []string{"HOME/.kiro", "./.kiro"}, timeoutUnit: time.Millisecond,
	}
)

// clients are in the order in which their files are read. Of two servers with one name, the first keeps it.
var clients = []*client{
	{name: "Claude Desktop", fileName: "claude_desktop_config.json", hidesSwitches: true, files: []string{
		"SETTINGS/Claude/claude_desktop_config.json",
		"LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json", // the packaged Windows app
	}},
	claudeCode,
	{name: "Cursor", files: []string{"HOME/.cursor/mcp.json", "./.cursor/mcp.json"}, hidesSwitches: true},
	{name: "VS Code", settings: []string{"SETTINGS/Code/User", "./.vscode"}, hidesSwitches: true, files: []string{
		"SETTINGS/Code/User/mcp.json", "SETTINGS/Code/User/settings.json",
		"SETTINGS/Code - Insiders/User/mcp.json", "SETTINGS/Code - Insiders/User/settings.json",
		"SETTINGS/Code*/User/profiles/*/mcp.json", "HOME/.vscode-server/data/User/mcp.json",
		"./.vscode/mcp.json", "./.vscode/settings.json", "./.devcontainer/devcontainer.json",
	}},
	codex,
	geminiCLI,
	{name: "Windsurf", files: []string{"HOME/.codeium/windsurf/mcp_config.json"}},
	opencode,
	{name: "Cline", fileName: "cline_mcp_settings.json", timeoutUnit: time.Second, files: []string{
		"HOME/.cline/data/settings/cline_mcp_settings.json",
		"SETTINGS/*/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
		"HOME/.vscode-server/data/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
	}},
	{name: "Roo Code", timeoutUnit: time.Second, files: []string{
		"SETTINGS/*/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
		"HOME/.vscode-server/data/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json", "./.roo/mcp.json",
	}},
	{name: "Copilot CLI", files: []string{"COPILOT/mcp-config.json", "./.github/mcp.json"}, settings: []string{"COPILOT"}, hidesSwitches: true},
	zed,
	{name: "Trae", files: []string{"SETTINGS/Trae*/User/mcp.json", "SETTINGS/TRAE*/User/mcp.json", "./.trae/mcp.json"}, hidesSwitches: true},
	{
		name: "Qwen Code", files: []string{"QWEN/settings.json", "./.qwen/settings.json"}, settings: []string{"QWEN", "./.qwen"},
		fileName: "qwen-extension.json", syntax: likeGemini, timeoutUnit: time.Millisecond,
	},
	kiro,
	{
		name: "CodeBuddy", settings: []string{"HOME/.codebuddy", "./.codebuddy"}, hidesSwitches: true,
		files: []string{"HOME/.codebuddy/.mcp.json", "HOME/.codebuddy/mcp.json", "HOME/.codebuddy.json", "./.mcp.json"},
	},
	{name: "Qoder", settings: []string{"HOME/.qoder", "./.qoder"}, hidesSwitches: true, files: []string{
		"SETTINGS/Qoder/SharedClientCache/mcp.json", "HOME/.qoder.json", "HOME/.qoder/settings.json",
		"./.qoder/settings.json", "./.qoder/settings.local.json", "./.mcp.json",
	}},
	{name: "Continue", files: []string{"HOME/.continue/mcpServers/*", "./.continue/mcpServers/*"}, hidesSwitches: true},
}

// clientByContent recognises the formats that only one client has.
func clientByContent(root *jsonc.Node) *client {
	isOpencodeEntry := func(n *jsonc.Node) bool { return textAt(n, "type") == "local" || textAt(n, "type") == "remote" }
	hasHTTPURL := func(n *jsonc.Node) bool { return n.Get("httpUrl") != nil }
	namesAServer := func(tool string) bool { return strings.HasPrefix(tool, "@") }
	switch {
	case slices.ContainsFunc(textsAt(root, "tools"), namesAServer),
		root.Get("tools") != nil && cmp.Or(root.Get("allowedTools"), root.Get("toolsSettings"), root.Get("prompt")) != nil:
		return kiro // an agent's file
	case root.Get("mcp_servers") != nil:
		return codex
	case root.Get("context_servers") != nil:
		return zed
	case slices.ContainsFunc(slices.Concat(root.Get("mcp").Members(), root.Get("mcp", "servers").Members()), isOpencodeEntry):
		return opencode
	case slices.ContainsFunc(root.Get("mcpServers").Members(), hasHTTPURL):
		return geminiCLI
	}
	return unknownClient
}
