package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"queqiao-mcp/mcpclient/fault"
)

// planted stands for a secret in a test's config. No message may hold it.
const planted = "hunter2"

func mustParse(t *testing.T, path, text string) *Config {
	t.Helper()
	config, err := Parse(path, text)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// serverIn parses the members of one entry, as if from a file in folder.
func serverIn(t *testing.T, folder, members string) *Server {
	t.Helper()
	return mustParse(t, filepath.Join(folder, "config.json"), `{"servers": {"s": {`+members+`}}}`).Server("s")
}

func wantMistake(t *testing.T, err *fault.Error, fragments ...string) {
	t.Helper()
	if err == nil || err.Code != fault.ConfigInvalid || strings.Contains(err.Message, planted) {
		t.Fatalf("got %v, want config_invalid with %q and no secret", err, fragments)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Message, fragment) {
			t.Errorf("%q lacks %q", err.Message, fragment)
		}
	}
}

func TestSettings(t *testing.T) {
	for members, change := range map[string]func(*Server){
		`"command": "x"`: func(*Server) {},
		`"command": "x", "args": null, "env": null, "url": null, "headers": {}`: func(*Server) {},
		`"command": "x", "disabled": false, "enabled": true`:                    func(*Server) {},
		`"command": "x", "disabled": true`:                                      func(s *Server) { s.Enabled = false },
		`"command": "x", "enabled": false`:                                      func(s *Server) { s.Enabled = false },
		`"command": "x", "timeoutMs": 1.2e5, "idleTimeoutMs": 250`:              func(s *Server) { s.Timeout, s.SetsTimeout, s.IdleTimeout = 2*time.Minute, true, time.Second/4 },
		`"command": "x", "maxResultBytes": 6000000, "media": "file"`:            func(s *Server) { s.MaxResultBytes, s.Media = 6_000_000, "file" },
		`"command": "x", "description": "鹊桥"`:                                   func(s *Server) { s.Description = "鹊桥" },
		`"command": "x", "elicitation": true, "pinned": true`:                   func(s *Server) { s.Elicitation, s.Pinned = true, true },
		`"command": "x", "confirm": true, "confirmBy": "chat"`:                  func(s *Server) { s.Confirm.Writes, s.Confirm.IsSet = true, true },
		`"command": "x", "perWorkspace": true`:                                  func(s *Server) { s.PerWorkspace = true },
		`"command": "x", "roots": ["${workspaceFolder}"]`:                       func(s *Server) { s.PerWorkspace = true },
		`"url": "https://h/mcp"`:                                                func(s *Server) { s.Transport = StreamableHTTP },
		`"url": "https://h/sse", "type": "streamableHttp"`:                      func(s *Server) { s.Transport = StreamableHTTP },
		`"url": "https://h", "type": "HTTP", "transport": "streamable_http"`:    func(s *Server) { s.Transport = StreamableHTTP },
		`"url": "https://h/sse/?a=b"`:                                           func(s *Server) { s.Transport = SSE },
		`"url": "https://h/events", "transport": "sse"`:                         func(s *Server) { s.Transport = SSE },
	} {
		want := &Server{Name: "s", Transport: Stdio, Enabled: true, Timeout: 30 * time.Second, Media: "auto",
			Confirm: Confirm{Deletes: true}, ConfirmByChat: true}
		change(want)
		if diff := cmp.Diff(want, serverIn(t, ".", members), cmpopts.IgnoreUnexported(Server{})); diff != "" {
			t.Errorf("%s:\n%s", members, diff)
		}
	}
}

// In these tables, ‸ marks the place that the message must name.
func cutMark(marked string) (text, position string) {
	before, after, _ := strings.Cut(marked, "‸")
	column := len([]rune(before[strings.LastIndex(before, "\n")+1:])) + 1
	return before + after, fmt.Sprintf("config.json, line %d, column %d", strings.Count(before, "\n")+1, column)
}

var fileMistakes = map[string]string{
	"‸```json\n{}\n```": "Markdown fence",
	`{"servers": {"鹊桥": {"command": "C:‸\Users\hunter2"}}}`:      "double each one",
	`{"servers": {"s": {"command": "C:\\a‸\users"}}}`:            "double each one",
	"{\"servers\": {\"s\": {\"cwd\": \"D:\\\",‸\n\"a\": 1}}}":    "double each one",
	"{\r\n\"a\": \"hunter2,‸\r\n\"b\": 1}":                       "not closed",
	"{\"a\": \"hunter2‸\tx\"}":                                   "a tab",
	`{‸“servers”: {}}`:                                           "straight double quotes",
	"{\"a\": \"hunter2‸”,\n\"b\": 1}":                            "straight double quotes",
	`{"a": ‸'hunter2'}`:                                          "straight double quotes",
	`{"a"‸：1}`:                                                   "full-width",
	"{‸\u00a0\"a\": 1}":                                          "U+00A0",
	`{"a": ‸hunter2}`:                                            "double quotes",
	`{‸servers: {}}`:                                             "double quotes",
	`{"a": ‸True}`:                                               "lower case",
	"{\n  ‸# note\n}":                                            "Write //",
	"{\n  \"a\": 1\n  ‸\"b\": 2\n}":                              "a comma or }",
	`{"a": ["x" ‸"y"]}`:                                          "a comma or ]",
	`{"a" ‸1}`:                                                   "a colon",
	`{"a": 1,‸, "b": 2}`:                                         "missing here",
	`"mcpServers"‸: {}`:                                          "outer braces",
	"‸# Mine\nmcpServers:\n  - name: hunter2":                    "this is YAML",
	"‸name: hunter2\r\nversion: 1":                               "this is YAML",
	"‸mcpServers: {}":                                            "double quotes",
	`{} ‸{}`:                                                     "more text",
	"{\"servers\": {\n\"s\": {\"command\": \"hunter2‸":           "ends too early",
	`{} /* note‸`:                                                "ends too early",
	"{\"a\": \"‸\xb2\xe2\xca\xd4\"}":                             "Save the file as UTF-8",
	"{‸\x00}\x00":                                                "Save the file as UTF-8",
	strings.Repeat("[", 200) + "‸" + strings.Repeat("[", 900000): "nested too deeply",

	`‸[]`:                                          "holds a list",
	`{"servers": ‸[]}`:                             "must be an object",
	`{"servres": 1, "version": ‸2}`:                "format version 2",
	`{"version": ‸"one"}`:                          `"version": 1`,
	`{‸"mcpServer": {}}`:                           `under "servers"`,
	`{‸"mcp": {"servers": {}}}`:                    `under "servers"`,
	`{‸"files": {"command": "x"}}`:                 `outside "servers"`,
	`{‸"command": "x"}`:                            "server's entry",
	`{"servers": {}, ‸"excludeTools": ["rm"]}`:     "server's entry",
	`{"servers": {}, ‸"workspace": ["w"]}`:         "server's entry",
	`{"servers": {}, ‸"permissions": {"deny": 1}}`: "server's entry",
	`{‸"confirm": true}`:                           "server's entry",
	`{‸"defaults": {"confirm": true}}`:             "rule inside it",
	`{‸"confrim": true}`:                           "server's entry",
	`{‸"Pinned": true}`:                            "server's entry",
	`{‸"roots": ["/a"]}`:                           "server's entry",
	`{‸"requireApproval": true}`:                   "server's entry",

	`{"client": ‸"hunter2"}`:                        `Write "chatgpt"`,
	`{"client": {"answerWithinMs": ‸45}}`:           "1000 to 119000",
	`{"client": {‸"answerWithin": 1000}}`:           `"answerWithinMs"`,
	`{‸"clinet": {}}`:                               `Did you mean "client"?`,
	`{‸"histroy": false}`:                           `Did you mean "history"?`,
	`{‸"keepHistory": false}`:                       `Did you mean "history"?`,
	`{"history": ‸"off"}`:                           "true or false",
	`{‸"saveScript": false}`:                        `Did you mean "saveScripts"?`,
	`{"saveScripts": false, ‸"save_scripts": true}`: "already set",
	`{"activity": ‸true}`:                           `Write "details"`,
	`{"outputFolder": ‸["a"]}`:                      "must be a string",
	`{"outputFolder": ‸"C:\new"}`:                   "double each one",
}

func TestMistakesInTheFile(t *testing.T) {
	for marked, cure := range fileMistakes {
		t.Run(cure, func(t *testing.T) {
			text, position := cutMark(marked)
			_, err := Parse("config.json", text)
			wantMistake(t, err, position, cure)
		})
	}
}

var entryMistakes = map[string]string{
	`‸"s": {}`:        `neither "command" nor "url"`,
	`"s": ‸"hunter2"`: "must be an object, not a string",
	`‸"s": {"type": "sse", "command": "x"}`:                          `needs "url"`,
	`"s": {"command": "x"}, ‸"s": {"command": "y"}`:                  "already defined at line 2, column 1",
	`"s": {"command": "x"}}, "mcpServers": {‸"s": {"command": "x"}`:  "already defined",
	`"s": {"command": "x", ‸"command": "y"}`:                         "(servers.s.command): this key is already set",
	`"s": {"command": "x", ‸"url": "https://h"}`:                     "does not use this key",
	`"s": {"url": "https://h", ‸"env": {"A": "b"}}`:                  "does not use this key",
	`"s": {"type": ‸"ws", "url": "https://h"}`:                       "not a transport",
	`"s": {"type": "sse", "transport": ‸"http", "url": "https://h"}`: "disagree",

	`"s": {"command": ‸""}`:                                        "empty",
	`"s": {"command": ‸"npx -y foo --token hunter2"}`:              `Move the rest into "args"`,
	`"s": {"command": ‸["npx", "foo"]}`:                            `Move the rest into "args"`,
	`"s": {"command": ‸"bin\node.exe"}`:                            "double each one",
	`"s": {"command": "x", "args": ["a", ‸"C:\new\tools"]}`:        "(servers.s.args[1]): a single backslash",
	`"s": {"command": "x", "args": [‸"--dir=C:\\Users\\me\temp"]}`: "double each one",
	`"s": {"command": "x", "args": [‸"\\nas\files"]}`:              "double each one",
	`"s": {"command": "x", "env": {"A": ‸"${APPDATA}\npm"}}`:       "double each one",
	`"s": {"command": "x", "args": ‸"-y hunter2"}`:                 "must be a list",
	`"s": {"command": "x", "args": [‸null]}`:                       "must be a string",
	`"s": {"command": "x", "args": [‸"a\u0000"]}`:                  "NUL",
	`"s": {"command": "x", "args": [‸"${input:key}"]}`:             "prompt of VS Code",
	`"s": {"command": "x", "args": [‸"${workspaceRoot}/a"]}`:       "only inside an editor",
	`"s": {"command": "x", "args": [‸"${hunter2"]}`:                "$${ for a literal",
	`"s": {"command": "x", "args": [‸"${A:-${B}}"]}`:               "$${ for a literal",

	`"s": {"command": "x", "env": {"GH_TOKEN": ‸"hunter2"}}`:                    `{"env": "GH_TOKEN"}`,
	`"s": {"command": "x", "env": {"API_KEY": ‸"YOUR_API_KEY"}}`:                "is a placeholder",
	`"s": {"command": "x", "env": {"PGPASSWORD": ‸123456}}`:                     `{"env": "PGPASSWORD"}`,
	`"s": {"command": "x", "env": {"A_SECRET": ‸"$${hunter2}"}}`:                `{"env": "A_SECRET"}`,
	`"s": {"command": "x", "env": {‸"A_TOKEN=hunter2": ""}}`:                    "not the name of a variable",
	`"s": {"command": "x", "env": {"A": {"env": ‸"$hunter2"}}}`:                 "bare name",
	`"s": {"command": "x", "env": {"A": ‸{"env": "A", "file": "b"}}}`:           "exactly one",
	`"s": {"command": "x", "env": {"A": {"env": "A", ‸"prefx": "b"}}}`:          "no such key",
	`"s": {"url": "http://h", "headers": {"authorization": ‸"Bearer hunter2"}}`: `{"env": "S_TOKEN", "prefix": "Bearer "}`,
	`"s": {"url": "http://h", "headers": {"Authorization": ‸"hunter2 x"}}`:      `{"env": "S_TOKEN"}`,
	`"s": {"url": "http://h", "headers": {"X-Api-Key": ‸"hunter2"}}`:            `{"env": "S_X_API_KEY"}`,
	`"s": {"url": "http://h", "headers": {‸"Authorization: hunter2": ""}}`:      "not the name of a header",
	`"s": {"url": "http://h", "headers": {"A": ‸"b\r\nC: hunter2"}}`:            "line break",
	`"s": {"url": "http://h", "headers": {"A": "1", ‸"a": "2"}}`:                "already set",
	`"s": {"url": ‸"https://me:hunter2@h"}`:                                     "${S_PASSWORD}",
	`"s": {"url": ‸"https://hunter2@${HOST}/mcp"}`:                              "${S_PASSWORD}",
	`"s": {"url": ‸"localhost:3000/hunter2"}`:                                   "http or https",
	`"s": {"url": ‸"file:///mcp"}`:                                              "http or https",

	`"s": {"url": "http://h", "oauth": {"clientId": "a", "clientSecret": ‸"hunter2"}}`: `{"env": "S_CLIENT_SECRET"}`,
	`"s": {"url": "http://h", ‸"oauth": {"grant": "client_credentials"}}`:              `needs "clientId"`,
	`"s": {"url": "http://h", "oauth": {‸"scope": ["a"]}}`:                             `Did you mean "scopes"?`,
	`"s": {"url": "http://h", "oauth": {"clientMetadataUrl": ‸"http://h/c"}}`:          "https address",

	`"s": {"command": "x", "timeoutMs": ‸99}`:                   "100 to 120000",
	`"s": {"command": "x", "timeoutMs": ‸"30s"}`:                "without a unit",
	`"s": {"command": "x", "maxResultBytes": ‸1e400}`:           "1 to 6000000",
	`"s": {"command": "x", "media": ‸"files"}`:                  `"auto" or "inline" or "file"`,
	`"s": {"command": "x", "enabled": ‸"no"}`:                   "true or false",
	`"s": {"command": "x", "enabled": true, ‸"disabled": true}`: "contradicts",
	`"s": {"command": "x", "includeTools": ‸null}`:              "must be a list",
	`"s": {"command": "x", "excludeTools": [‸"a["]}`:            "valid pattern",
	`"s": {"command": "x", ‸"excludeTool": ["a"]}`:              `Did you mean "excludeTools"?`,
	`"s": {"command": "x", ‸"include_tool": []}`:                `Did you mean "includeTools"?`,
	`"s": {"command": "x", ‸"workspace": ["a"]}`:                `Did you mean "workspaces"?`,
	`"s": {"command": "x", ‸"allowedWorkspaceIds": ["a"]}`:      `"workspaces"`,
	`"s": {"command": "x", ‸"onlyInWorkspace": "a"}`:            `"workspaces"`,
	`"s": {‸"comand": "x"}`:                                     `Did you mean "command"?`,
	`"s": {‸"serverUrl": "http://h"}`:                           `Did you mean "url"?`,
	`"s": {"command": "x", ‸"disabledTools": ["a"]}`:            "would not be enforced",
	`"s": {"command": "x", ‸"enabled_tools": []}`:               "would not be enforced",
	`"s": {"command": "x", ‸"tools": ["a"]}`:                    "would not be enforced",
	`"s": {"command": "x", ‸"isActive": false}`:                 "would not be enforced",
	`"s": {"command": "x", ‸"envFile": ".env"}`:                 "not read",

	`"s": {"command": "x", "cwd": ‸"${secret:a}"}`:               "cannot be part of a path",
	`"s": {"command": "x", "args": [‸"${secret:a:-hunter2}"]}`:   "not the name of a stored secret",
	`"s": {"command": "x", "args": [{"secret": ‸"../hunter2"}]}`: "not the name of a stored secret",

	`"s": {"command": ‸"${workspaceFolder}/x"}`:                                  "works only in",
	`"s": {"url": ‸"http://h/${workspaceFolder}"}`:                               "works only in",
	`"s": {"command": "x", "env": {"A": {"file": ‸"${workspaceFolder}/a"}}}`:     "not read from a Workspace",
	`"s": {"command": "x", "cwd": "${workspaceFolder}", ‸"perWorkspace": false}`: "cannot share",
	`"s": {"command": "x", "roots": [‸""]}`:                                      "root is empty",
	`"s": {"command": "x", "perWorkspace": ‸"yes"}`:                              "true or false",
	`"s": {"command": "x", "readOnly": ‸"w1"}`:                                   "list of Workspace ids",
	`"s": {"command": "x", "readOnly": ‸null}`:                                   "list of Workspace ids",
	`"s": {"command": "x", "confirm": ‸"yes"}`:                                   "list of tools",
	`"s": {"command": "x", "confirm": ‸null}`:                                    "list of tools",
	`"s": {"command": "x", "confirm": [‸"a["]}`:                                  "valid pattern",
	`"s": {"command": "x", ‸"confirmTools": ["a"]}`:                              `"confirm"`,
	`"s": {"command": "x", ‸"readOnyl": true}`:                                   `Did you mean "readOnly"?`,
	`"s": {"command": "x", ‸"read_only_tool": ["a"]}`:                            `Did you mean "readOnlyTools"?`,
	`"s": {"command": "x", ‸"perWorkspaces": true}`:                              `Did you mean "perWorkspace"?`,

	`"s": {"command": "x", ‸"config": {"read_only": true}}`:         "rule inside it",
	`"s": {"command": "x", ‸"confrim": true}`:                       `Did you mean "confirm"?`,
	`"s": {"command": "x", ‸"requireConfirmation": true}`:           `Did you mean "confirm"?`,
	`"s": {"command": "x", ‸"require_approval": "always"}`:          `write "confirm"`,
	`"s": {"command": "x", "confirm": true, ‸"Confirm": false}`:     "already set",
	`"s": {"command": "x", "confirmBy": ‸"me"}`:                     `"owner" or "chat"`,
	`"s": {"command": "x", "excludeTools": [‸"rm, mv"]}`:            "several names",
	`"s": {"command": "x", "excludeTools": ‸"rm"}`:                  "must be a list",
	`"s": {"command": "x", "enabled": "False", ‸"disabled": false}`: "contradicts",
	`"s": {"command": "x", ‸"pin": true}`:                           `Did you mean "pinned"?`,
	`"s": {"command": "x", "pinned": ‸"1.2.3"}`:                     "true or false",
	`"s": {"command": "x", "elicitation": ‸{"mode": "forms"}}`:      "true or false",
	`"s": {"command": "x", ‸"root": "/a"}`:                          `Did you mean "roots"?`,
	`"s": {"command": "x", "roots": ‸"/a"}`:                         "must be a list",
	`"s": {"command": "x", "roots": [‸"file:///a"]}`:                "path of a folder",
	`"s": {"command": "x", "roots": [‸{"uri": "file:///a"}]}`:       "path of a folder",
	`"s": {"command": "x", "readOnly": [‸"My Project"]}`:            "queqiao workspace list",
	`"s": {"command": "x", "readOnly": ["w1", ‸"客戶"]}`:              "queqiao workspace list",
	`"s": {"command": "x", "readOnly": [‸"*"]}`:                     "queqiao workspace list",

	`"s": {"url": "http://h", "oauth": {"redirectUri": ‸"http://localhost.example.com/cb"}}`: "not a loopback address",
	`"s": {"url": "http://h", "oauth": {"redirectUri": ‸"editor://localhost/cb"}}`:           "not a loopback address",
	`"s": {"url": "http://h", "oauth": {"issuer": ‸{"url": "https://h"}}}`:                   "not an address",
	`"s": {"url": "http://h", "oauth": {‸"issuerUrl": "https://h"}}`:                         `Did you mean "issuer"?`,
}

func TestAWrongEntryStopsOnlyItself(t *testing.T) {
	for marked, cure := range entryMistakes {
		t.Run(marked, func(t *testing.T) {
			text, position := cutMark("{\"servers\": {\"good\": {\"command\": \"x\"},\n" + marked + "}}")
			config := mustParse(t, "config.json", text)
			wrong := config.Server("s")
			wantMistake(t, wrong.Err, position, cure)
			if _, err := wrong.Resolve(""); err == nil || wrong.AllowsTool("any") {
				t.Error("the wrong entry can still be used")
			}
			if err := config.Server("good").Err; err != nil {
				t.Error(err)
			}
		})
	}
}

func TestHarmlessKeysAreWarnings(t *testing.T) {
	config := mustParse(t, "config.json", `{"$schema": "x", "version": 1, "globalShortcut": "", "output": {"format": "json"}, "_comment": "",
		"mcpServers": {"//": "note", "b": {"command": "x", "autoApprove": ["a"], "timeout": 60, "disabledTools": [], "tools": ["*"]}},
		"servers": {"a": {"command": "x", "//": 1, "//": 2, "gallery": true, "env": {"DIR": "%APPDATA%\\x"}}}}`)
	var warned []string
	for _, warning := range config.Warnings {
		warned = append(warned, warning[strings.Index(warning, "(")+1:strings.Index(warning, ")")])
	}
	want := []string{"globalShortcut", "output", "mcpServers.b.autoApprove", "mcpServers.b.timeout", "mcpServers.b.disabledTools",
		"mcpServers.b.tools", "servers.a.gallery", "servers.a.env.DIR"}
	if diff := cmp.Diff(want, warned); diff != "" {
		t.Error(diff)
	}
	if s := config.Servers; len(s) != 2 || s[0].Name != "a" || s[0].Err != nil || s[1].Err != nil {
		t.Errorf("got %+v, want a and b without mistakes", s)
	}
}

func TestOtherSpellingsMeanWhatTheySay(t *testing.T) {
	for written, meant := range map[string]string{
		`"Confirm": "TRUE", "confirm_by": "Chat"`:    `"confirm": true, "confirmBy": "chat"`,
		`"confirm": "Deletes", "pinned": "true"`:     `"confirm": "deletes", "pinned": true`,
		`"confirm": "false", "Disabled": "true"`:     `"confirm": false, "enabled": false`,
		`"timeout-ms": "20000", "MEDIA": "File"`:     `"timeoutMs": 20000, "media": "file"`,
		`"readonly": ["Work"], "Roots": ["a"]`:       `"readOnly": ["work"], "roots": ["a"]`,
		`"ENV": {"Confirm": 1}, "include_tools": []`: `"env": {"Confirm": 1}, "includeTools": []`,
	} {
		config := mustParse(t, "config.json", `{"Version": "1", "mcp_servers": {"s": {"Command": "x", `+written+`}}}`)
		want := serverIn(t, ".", `"command": "x", `+meant)
		if diff := cmp.Diff(want, config.Server("s"), cmp.AllowUnexported(Server{}), ignoreRecipe); diff != "" || want.Err != nil || config.Warnings != nil {
			t.Errorf("%s: %v %q\n%s", written, want.Err, config.Warnings, diff)
		}
	}
}

func TestReadOnly(t *testing.T) {
	for value, want := range map[string][3]bool{
		`false`: {}, `[]`: {}, `true`: {true, true, true}, `"True"`: {true, true, true}, `["W1"]`: {false, true, false},
	} {
		s := serverIn(t, ".", `"command": "x", "readOnlyTools": ["get_*"], "readOnly": `+value)
		if got := [3]bool{s.IsReadOnlyFor(""), s.IsReadOnlyFor("w1"), s.IsReadOnlyFor("w2")}; got != want {
			t.Errorf("%s: for the owner, w1 and w2 got %v, want %v", value, got, want)
		}
		if !s.IsReadOnlyTool("get_a") || s.IsReadOnlyTool("set_a") {
			t.Errorf("%s: readOnlyTools is not applied", value)
		}
	}
}

func TestConfirm(t *testing.T) {
	for members, want := range map[string]string{
		``: "deletes chat", `"confirmBy": "owner"`: "deletes", `"confirm": "deletes"`: "deletes", `"confirm": []`: "deletes",
		`"confirm": false`: "", `"confirm": true`: "deletes writes", `"confirm": ["SEND_*"], "confirmBy": "chat"`: "deletes Send_mail chat",
	} {
		s := serverIn(t, ".", `"command": "x", `+members)
		holds := map[string]bool{"deletes": s.Confirm.Deletes, "writes": s.Confirm.Writes, "chat": s.ConfirmByChat}
		got := slices.DeleteFunc([]string{"deletes", "writes", "Send_mail", "chat"}, func(word string) bool {
			return !holds[word] && !s.Confirm.Names.Match(word)
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestUnmatchedNames(t *testing.T) {
	s := serverIn(t, ".", `"command": "x", "confirm": ["Write", "READ_FILE", "no_*"], "includeTools": ["Read_file", "write_file"], "excludeTools": ["{a,b}"]`)
	want := map[string][]string{"confirm": {"Write"}, "includeTools": {"Read_file"}}
	if diff := cmp.Diff(want, s.UnmatchedNames([]string{"read_file", "write_file"})); diff != "" {
		t.Error(diff)
	}
}

func TestOtherClientsKeysForAskingNameConfirm(t *testing.T) {
	for _, member := range []string{`"autoApprove": ["a"]`, `"alwaysAllow": []`, `"trust": false`, `"require_approval": "never"`, `"disabledAutoApproveTools": []`} {
		config := mustParse(t, "config.json", `{"servers": {"s": {"command": "x", `+member+`}}}`)
		if s := config.Server("s"); s.Err != nil || s.Confirm.IsSet || !strings.Contains(fmt.Sprint(config.Warnings), `"confirm"`) {
			t.Errorf("%s: got %+v and the warnings %q", member, s, config.Warnings)
		}
	}
}

func TestPlaceholders(t *testing.T) {
	for _, text := range []string{"YOUR_API_KEY", "Bearer <token>", "your-key-here", "yourApiKey", "sk-xxxxxxxx", "sk-...", "{API_KEY}", "[key]", "*****",
		"changeme", "REPLACE_ME", "INSERT_TOKEN_HERE", "<你的-密钥>", "請填入金鑰", "/path/to/dir", `C:\path\to\dir`} {
		if !IsPlaceholder(text) {
			t.Errorf("%s is taken for a value", text)
		}
	}
	for _, text := range []string{"", planted, "ghp_a1xxxxB2", "Kq9yourZ3", `{"a": 1}`, `["a"]`, "${NAME}", "/home/me/there", "./..."} {
		if IsPlaceholder(text) {
			t.Errorf("%s is taken for a placeholder", text)
		}
	}
}

func TestPolicy(t *testing.T) {
	for members, want := range map[string]string{
		``:                   "get_a get.b/c Get_a rm w1 w2",
		`"includeTools": []`: "w1 w2",
		`"includeTools": ["get*"], "excludeTools": ["*_?"]`: "get.b/c w1 w2",
		`"excludeTools": ["{rm,get}", "*c"]`:                "get_a Get_a w1 w2",
		`"excludeTools": [" RM ", "GET_*"]`:                 "get.b/c w1 w2",
		`"excludeTools": ["[!A-Z]*"]`:                       "Get_a w1 w2",
		`"includeTools": ["rm"], "workspaces": ["w2"]`:      "rm w2",
		`"includeTools": ["rm"], "workspaces": []`:          "rm",
		`"timeoutMs": 1, "workspaces": ["w1"]`:              "w1",
		`"workspace": ["w1"]`:                               "w1",
		`"workspaces": "w2"`:                                "w2",
		`"workspaces": null`:                                "",
	} {
		server := serverIn(t, ".", `"command": "x", `+members)
		var allowed []string
		for name := range strings.FieldsSeq("get_a get.b/c Get_a rm w1 w2") {
			if name[0] == 'w' && server.AllowsWorkspace(name) || name[0] != 'w' && server.AllowsTool(name) {
				allowed = append(allowed, name)
			}
		}
		if got := strings.Join(allowed, " "); got != want {
			t.Errorf("%s allows %q, want %q", members, got, want)
		}
	}
}

func TestLaunchKey(t *testing.T) {
	groups := [][]string{
		{`"command": "x"`, `"type": "stdio", "command": "x", "args": [], "timeoutMs": 500, "excludeTools": ["a"], "description": "d",
			"readOnly": true, "readOnlyTools": ["a"], "pinned": true, "elicitation": false, "confirm": true, "confirmBy": "chat"`},
		{`"command": "x", "elicitation": true`},
		{`"command": "x", "perWorkspace": true`},
		{`"command": "x", "roots": []`},
		{`"command": "x", "roots": ["a"]`},
		{`"command": "x", "env": {"A": "${B}", "C": 1}`, `"env": {"C": "1", "A": {"env": "B"}}, "command": "x"`},
		{`"command": "x", "env": {"A": {"file": "B"}}`},
		{`"command": "x", "env": {"A": "B"}`},
		{`"command": "x", "args": ["a", "b"]`},
		{`"command": "x", "args": ["ab"]`},
		{`"command": "x", "cwd": "a"`},
		{`"url": "http://h"`},
		{`"url": "http://h", "type": "sse"`},
		{`"url": "http://h", "headers": {"A": "b"}`},
		{`"url": "http://h", "oauth": {"scopes": ["a"]}`},
		{`"url": "http://h", "oauth": {"scopes": ["b"]}`},
	}
	keys := map[string]bool{serverIn(t, "elsewhere", groups[0][0]).LaunchKey(): true}
	for _, group := range groups {
		key := serverIn(t, ".", group[0]).LaunchKey()
		if keys[key] || key != serverIn(t, ".", group[len(group)-1]).LaunchKey() {
			t.Errorf("%q should have one key of their own", group)
		}
		keys[key] = true
	}
}

func FuzzParse(f *testing.F) {
	for marked := range fileMistakes {
		text, _ := cutMark(marked)
		f.Add(text[:min(len(text), 300)])
	}
	for marked := range entryMistakes {
		text, _ := cutMark(marked)
		f.Add(`{"servers": {` + text + `}}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse("config.json", text)
		if err != nil {
			if !strings.HasPrefix(err.Message, "config.json, line ") {
				t.Fatalf("no place in %q", err.Message)
			}
			return
		}
		for _, server := range config.Servers {
			if config.Server(server.Name) != server {
				t.Fatalf("%q cannot be found", server.Name)
			}
			server.AllowsTool(server.Name)
			if strings.Contains(text, "file") || strings.Contains(text, `\u`) {
				continue // Resolve could read any file of this machine
			}
			if launch, err := server.Resolve(""); err == nil && launch.Transport != Stdio && !strings.HasPrefix(launch.URL, "http") {
				t.Fatalf("resolved to %q", launch.URL)
			}
		}
	})
}
