package config

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// surroundings makes the variables and files that the tests refer to.
func surroundings(t *testing.T) (folder, home string) {
	folder, home = t.TempDir(), t.TempDir()
	for name, content := range map[string]string{
		"HOME": home, "USERPROFILE": home, "Q_KEY": planted, "Q_ODD": "a+b&c d@/", "Q_ONE": "1", "Q_EMPTY": "",
		"Q_BASE": "https://h:1/a", "Q_LINES": planted + "\nB: c", "Q_AUTH": "Bearer " + planted + "\r\n",
	} {
		t.Setenv(name, content)
	}
	for name, content := range map[string]string{
		"plain": planted + "\n", "bom": "\ufeff" + planted + "\r\n", "empty": "\n", "binary": "\xff\x00",
		"utf16": "\xff\xfeh\x00u\x00n\x00t\x00e\x00r\x002\x00\r\x00\n\x00",
	} {
		write(t, filepath.Join(folder, name), content)
	}
	return folder, home
}

func TestResolve(t *testing.T) {
	folder, home := surroundings(t)
	type texts = map[string]string
	for members, want := range map[string]Launch{
		`"command": "npx", "args": ["-y", 8080, 1.50, true, "", "a\nb", "$A %B%"]`: {
			Command: "npx", Dir: folder, Args: []string{"-y", "8080", "1.50", "true", "", "a\nb", "$A %B%"}},
		`"command": "./my tools/x", "cwd": "sub"`:   {Command: filepath.Join(folder, "sub", "my tools", "x"), Dir: filepath.Join(folder, "sub")},
		`"command": "\"~/my tools/x\"", "cwd": "~"`: {Command: home + "/my tools/x", Dir: home},
		`"command": "x", "args": ["~/a", "~a", "a/~", {"value": "~/${A}"}, "${HOME}/b", "${Q_ONE}"]`: {
			Command: "x", Dir: folder, Args: []string{home + "/a", "~a", "a/~", "~/${A}", home + "/b", "1"}},
		`"command": "x", "args": ["${Q_UNSET:-a:b}", "${Q_EMPTY:-c}", "<${Q_EMPTY}>", "$${Q_KEY}", "${Q_KEY:-d}${env:Q_KEY}"]`: {
			Command: "x", Dir: folder, Args: []string{"a:b", "c", "<>", "${Q_KEY}", planted + planted}},
		`"command": "x", "args": ["--api-key", "first", "--token=second", "third"]`: {
			Command: "x", Dir: folder, Args: []string{"--api-key", "first", "--token=second", "third"}},
		`"command": "x", "env": {"A": {"file": "plain"}, "B": {"file": "bom"}, "C": {"file": "utf16", "prefix": "p "}}`: {
			Command: "x", Dir: folder, Env: texts{"A": planted, "B": planted, "C": "p " + planted}},
		`"command": "x", "env": {"PAD_TOKEN": {"value": "<pad>"}, "USE_TOKEN": true, "MAX_TOKENS": 5, "A_SECRET": "${Q_ONE}"}`: {
			Command: "x", Dir: folder, Env: texts{"PAD_TOKEN": "<pad>", "USE_TOKEN": "true", "MAX_TOKENS": "5", "A_SECRET": "1"}},

		`"url": "https://h/mcp", "headers": {"Authorization": {"env": "Q_KEY", "prefix": "Bearer "}}`: {
			URL: "https://h/mcp", Headers: texts{"Authorization": "Bearer " + planted}},
		`"url": " https://h/mcp ", "headers": {"Authorization": "${Q_AUTH}"}`: {
			URL: "https://h/mcp", Headers: texts{"Authorization": "Bearer " + planted}},
		`"url": "${Q_BASE}/mcp?k=${Q_ODD}"`: {
			URL: "https://h:1/a/mcp?k=a%2Bb%26c%20d%40%2F"},
		`"url": "https://h/?api_key=hunter2"`: {URL: "https://h/?api_key=hunter2"},
		`"url": "https://me:${Q_ODD}@h/mcp"`: {
			URL: "https://h/mcp", Headers: texts{"Authorization": "Basic bWU6YStiJmMgZEAv"}},
		`"url": "http://h", "oauth": {}`: {URL: "http://h", OAuth: &OAuth{Grant: "authorization_code"}},
		`"url": "http://h", "oauth": {"grant": "client_credentials", "clientId": "${Q_BASE}", "clientSecret": {"file": "plain"},
			"scopes": ["a b", "c"], "callbackPort": 8, "clientMetadataUrl": "https://h/c"}`: {
			URL: "http://h", OAuth: &OAuth{Grant: "client_credentials", ClientID: "https://h:1/a", ClientSecret: planted,
				ClientMetadataURL: "https://h/c", Scopes: []string{"a", "b", "c"}, CallbackPort: 8}},
	} {
		got, err := serverIn(t, folder, members).Resolve("")
		if diff := cmp.Diff(&want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Launch{}, "Transport", "Secrets")); diff != "" {
			t.Errorf("%s: %v\n%s", members, err, diff)
		}
	}
}

func TestResolveMistakes(t *testing.T) {
	folder, _ := surroundings(t)
	for members, fragments := range map[string][]string{
		`"command": "x", "env": {"A": {"env": "Q_UNSET"}}`:                       {"column 49 (servers.s.env.A)", "Q_UNSET is not set", "new terminal"},
		`"url": "${Q_NO_URL}", "headers": {"A": "${Q_UNSET}${Q_UNSET}"}`:         {"Q_UNSET, Q_NO_URL are not set"},
		`"command": "x", "env": {"A_TOKEN": "${Q_EMPTY}"}`:                       {"Q_EMPTY is empty"},
		`"command": "x", "env": {"A": {"env": "ghp_hunter2hunter2abcd"}}`:        {"looks like a secret"},
		`"command": "x", "args": ["H:${Q_OWN}"], "env": {"Q_OWN": "a"}`:          {"write $${Q_OWN}"},
		`"command": "x", "env": {"A": {"file": "missing"}}`:                      {"cannot read " + filepath.Join(folder, "missing")},
		`"command": "x", "env": {"A": {"file": "."}}`:                            {"it is a folder"},
		`"command": "x", "env": {"A": {"file": "empty"}}`:                        {"is empty"},
		`"command": "x", "env": {"A": {"file": "binary"}}`:                       {"not UTF-8"},
		`"command": "./plain --token hunter2"`:                                   {"whole command line"},
		`"url": "${Q_KEY}"`:                                                      {"http or https"},
		`"url": "http://h", "headers": {"A": "${Q_LINES}"}`:                      {"line break"},
		`"url": "http://a:${Q_KEY}@h", "headers": {"authorization": "${Q_KEY}"}`: {"Authorization header too"},
	} {
		t.Run(members, func(t *testing.T) {
			_, err := serverIn(t, folder, members).Resolve("")
			wantMistake(t, fault.From(err), fragments...)
		})
	}
}

func TestWorkspaceFolderIsOnlyText(t *testing.T) {
	folder, home := surroundings(t)
	root := filepath.Join(folder, "鹊 桥 ${Q_KEY} ~ ")
	server := serverIn(t, folder, `"command": "x", "cwd": "${workspaceFolder}", "args": ["--in=${workspaceFolder}/a", "$${workspaceFolder}"],
		"env": {"A": "${workspaceFolder}"}, "roots": ["${workspaceFolder}", "~/notes", "sub"], "elicitation": true`)
	want := &Launch{
		Transport: Stdio, Command: "x", Dir: root, Args: []string{"--in=" + root + "/a", "${workspaceFolder}"}, Env: map[string]string{"A": root},
		Roots: []string{root, filepath.Join(home, "notes"), filepath.Join(folder, "sub")}, Elicitation: true,
	}
	got, err := server.Resolve(root)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for _, notARoot := range []string{"", "--flag"} {
		_, err := server.Resolve(notARoot)
		wantMistake(t, fault.From(err), "does not tell the Workspace's root")
	}
}

func TestSecretFileIsReadEachTime(t *testing.T) {
	folder := t.TempDir()
	server := serverIn(t, folder, `"command": "x", "env": {"A": {"file": "token"}}`)
	for _, token := range []string{"first", "second"} {
		write(t, filepath.Join(folder, "token"), token)
		if launch, err := server.Resolve(""); err != nil || launch.Env["A"] != token {
			t.Errorf("got %+v, %v; want %s", launch, err, token)
		}
	}
}

func TestStoredSecrets(t *testing.T) {
	dir := state.Dir(t.TempDir())
	t.Setenv(state.Variable, string(dir))
	t.Setenv("key", "a variable")
	server := serverIn(t, ".", `"url": "https://h/?a=${secret:key}&b=${secret:-none}", "headers": {"Authorization": {"secret": "key", "prefix": "Bearer "}}`)
	_, err := server.Resolve("")
	wantMistake(t, fault.From(err), "the secret key: it is not stored", " secret set key")

	for value, inURL := range map[string]string{"a&b": "a%26b", "1": "1"} {
		must(t, secrets.Set(dir, "key", value))
		launch, err := server.Resolve("")
		must(t, err)
		if launch.URL != "https://h/?a="+inURL+"&b=none" || launch.Headers["Authorization"] != "Bearer "+value ||
			!slices.ContainsFunc(launch.Secrets, func(s redact.Secret) bool { return s.Value == value }) {
			t.Errorf("%s: got %+v", value, launch)
		}
	}

	_, err = serverIn(t, ".", `"command": "x", "args": [{"secret": "sk-hunter2-abcdefghijklmnop"}]`).Resolve("")
	wantMistake(t, fault.From(err), "looks like a secret itself")
}

func TestNoFileReferenceReadsTheStore(t *testing.T) {
	dir := state.Dir(t.TempDir())
	t.Setenv(state.Variable, string(dir))
	must(t, secrets.Reserved[string]{State: dir, Name: "a"}.Update(t.Context(), func(key *string) error { *key = planted; return nil }))
	files, err := os.ReadDir(secrets.Folder(dir))
	must(t, err)
	for _, folder := range []string{"secrets/", "./other/../secrets/"} {
		_, err := serverIn(t, string(dir), `"command": "x", "args": [{"file": "`+folder+files[0].Name()+`"}]`).Resolve("")
		wantMistake(t, fault.From(err), "cannot be referred to")
	}
}

func TestDefaultPath(t *testing.T) {
	here, home := surroundings(t)
	t.Chdir(here)
	base := filepath.Join(here, "鹊 桥")
	variable, inHome, file := "XDG_CONFIG_HOME", ".config", "queqiao/extensions/mcp/config.json"
	if runtime.GOOS == "windows" {
		variable, inHome, file = "LOCALAPPDATA", `AppData\Local`, `Queqiao\extensions\mcp\config.json`
	}
	for _, test := range []struct{ override, base, want string }{
		{"", base, filepath.Join(base, file)},
		{"", "", filepath.Join(home, inHome, file)},
		{"", "relative", filepath.Join(home, inHome, file)},
		{"my.json", base, filepath.Join(here, "my.json")},
		{`"~/my.json"`, base, filepath.Join(home, "my.json")},
	} {
		t.Setenv("QUEQIAO_MCP_CONFIG", test.override)
		t.Setenv(variable, test.base)
		if got, err := paths.ConfigFile(); got != test.want {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}

func TestASettingIsNoSecret(t *testing.T) {
	for variable, want := range map[string]bool{"LOG_LEVEL=error": false, "PGUSER=postgres": false, "DB_PASS=postgres": true, "DB_HOST=me:pw@db": true} {
		if name, content, _ := strings.Cut(variable, "="); (IsCredentialName(name) || isPrivate(name, content)) != want {
			t.Errorf("%s: want %t", variable, want)
		}
	}
}
