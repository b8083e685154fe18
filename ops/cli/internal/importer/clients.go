package importer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/config/jsonc"
)

// A client describes another MCP client: where its files are, and what it means by keys that clients share.
type client struct {
	name string
	// userFiles are globs that start with the name of one of an account's folders.
	userFiles []string
	// projectFiles are globs that are relative to a project's folder.
	projectFiles []string
	// fileName, if set, marks a file as this client's wherever it is.
	fileName string

	syntax      variableSyntax
	timeoutUnit time.Duration // of the key "timeout"; 0 if it is not known
	// readRules gathers the restrictions that the client keeps apart from its servers' entries. Without it, readCommon
	// reads the servers' own file, userSettings and projectSettings.
	readRules                     func(r *rules, from source, root *jsonc.Node)
	userSettings, projectSettings []string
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
		name:         "Claude Code",
		userFiles:    []string{"CLAUDE_STATE/.claude.json"},
		projectFiles: []string{".mcp.json"},
		fileName:     ".claude.json",
		timeoutUnit:  time.Millisecond,
		readRules:    (*rules).readClaudeCode,
	}
	codex = &client{
		name:         "Codex",
		userFiles:    []string{"CODEX/config.toml"},
		projectFiles: []string{".codex/config.toml"},
		syntax:       noVariables,
	}
	geminiCLI = &client{
		name:         "Gemini CLI",
		userFiles:    []string{"GEMINI/settings.json"},
		projectFiles: []string{".gemini/settings.json"},
		fileName:     "gemini-extension.json",
		syntax:       likeGemini,
		timeoutUnit:  time.Millisecond,
		readRules:    (*rules).readGemini,
	}
	opencode = &client{
		name:         "opencode",
		userFiles:    []string{"XDG/opencode/opencode.json", "XDG/opencode/opencode.jsonc"},
		projectFiles: []string{".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"},
		timeoutUnit:  time.Millisecond,
		readRules:    (*rules).readOpencode,
	}
	zed = &client{
		name:          "Zed",
		userFiles:     []string{"XDG/zed/settings.json", "SETTINGS/Zed/settings.json"},
		projectFiles:  []string{".zed/settings.json"},
		timeoutUnit:   time.Second,
		readRules:     (*rules).readZed,
		hidesSwitches: true,
	}
	kiro = &client{
		name:         "Kiro",
		userFiles:    []string{"HOME/.kiro/settings/mcp.json", "HOME/.kiro/agents/*.json"},
		projectFiles: []string{".kiro/settings/mcp.json", ".kiro/agents/*.json"},
		timeoutUnit:  time.Millisecond,
		readRules:    (*rules).readKiro,
	}
)

// clients are in the order in which their files are read. Of two servers with one name, the one
// that is read first keeps it.
var clients = []*client{
	{
		name: "Claude Desktop",
		userFiles: []string{
			"SETTINGS/Claude/claude_desktop_config.json",
			"LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json", // the packaged Windows app
		},
		fileName:      "claude_desktop_config.json",
		hidesSwitches: true,
	},
	claudeCode,
	{name: "Cursor", userFiles: []string{"HOME/.cursor/mcp.json"}, projectFiles: []string{".cursor/mcp.json"}, hidesSwitches: true},
	{
		name: "VS Code",
		userFiles: []string{
			"SETTINGS/Code/User/mcp.json", "SETTINGS/Code/User/settings.json",
			"SETTINGS/Code - Insiders/User/mcp.json", "SETTINGS/Code - Insiders/User/settings.json",
			"SETTINGS/Code*/User/profiles/*/mcp.json", "HOME/.vscode-server/data/User/mcp.json",
		},
		projectFiles:  []string{".vscode/mcp.json", ".vscode/settings.json", ".devcontainer/devcontainer.json"},
		hidesSwitches: true,
	},
	codex,
	geminiCLI,
	{name: "Windsurf", userFiles: []string{"HOME/.codeium/windsurf/mcp_config.json"}},
	opencode,
	{
		name: "Cline",
		userFiles: []string{
			"HOME/.cline/data/settings/cline_mcp_settings.json",
			"SETTINGS/*/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
			"HOME/.vscode-server/data/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
		},
		fileName:    "cline_mcp_settings.json",
		timeoutUnit: time.Second,
	},
	{
		name: "Roo Code",
		userFiles: []string{
			"SETTINGS/*/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
			"HOME/.vscode-server/data/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
		},
		projectFiles: []string{".roo/mcp.json"},
		timeoutUnit:  time.Second,
	},
	{name: "Copilot CLI", userFiles: []string{"COPILOT/mcp-config.json"}, projectFiles: []string{".github/mcp.json"}, hidesSwitches: true},
	zed,
	{
		name:          "Trae",
		userFiles:     []string{"SETTINGS/Trae*/User/mcp.json", "SETTINGS/TRAE*/User/mcp.json"}, // also Trae CN and TRAE SOLO
		projectFiles:  []string{".trae/mcp.json"},
		hidesSwitches: true,
	},
	{
		name:            "Qwen Code",
		userFiles:       []string{"QWEN/settings.json"},
		projectFiles:    []string{".qwen/settings.json"},
		userSettings:    []string{"QWEN/settings.json"},
		projectSettings: []string{".qwen/settings.json"},
		fileName:        "qwen-extension.json",
		syntax:          likeGemini,
		timeoutUnit:     time.Millisecond,
	},
	kiro,
	{
		name:            "CodeBuddy",
		userFiles:       []string{"HOME/.codebuddy/.mcp.json", "HOME/.codebuddy/mcp.json", "HOME/.codebuddy.json"},
		userSettings:    []string{"HOME/.codebuddy/settings.json"},
		projectSettings: []string{".codebuddy/settings.json", ".codebuddy/settings.local.json"},
		hidesSwitches:   true,
	},
	{name: "Qoder", userFiles: []string{"SETTINGS/Qoder/SharedClientCache/mcp.json", "HOME/.qoder.json"}, hidesSwitches: true},
	{name: "Continue", projectFiles: []string{".continue/mcpServers/*"}, hidesSwitches: true},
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
