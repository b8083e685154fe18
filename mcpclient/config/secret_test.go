package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

func TestTheSecretsOfAnEntry(t *testing.T) {
	folder := t.TempDir()
	t.Setenv(state.Variable, folder)
	must(t, secrets.Set(state.Dir(folder), "db", "mysql://me:stored%21@h/db"))
	for name, value := range map[string]string{"Q_PLAIN": "a-plain-variable", "Q_TOKEN": "Bearer abcd", "Q_KEY": "twelve-bytes", "Q_LEVEL": "debug", "HOME": "/home/somebody"} {
		t.Setenv(name, value)
	}
	write(t, filepath.Join(folder, "key.pem"), "-----BEGIN KEY-----\nMIIB+abc\n-----END KEY-----\n")
	write(t, filepath.Join(folder, "account.json"), `{"type": "account", "private_key": "line-one\nline-two"}`)

	// A credential is NAME=value, and a value that only errors and logs lose stands alone.
	for members, want := range map[string]string{
		`"command": "x", "args": ["${Q_PLAIN}", "${Q_LEVEL}", "${HOME}", "${Q_TOKEN}", "${Q_KEY}"]`:             "Q_KEY=twelve-bytes|Q_TOKEN=abcd|a-plain-variable",
		`"command": "x", "args": ["--api-key", "first==", "--token=second", "third", "--key", "date"]`:          "api-key=first==|token=second",
		`"command": "x", "args": ["--header", "Authorization: Bearer abcd", "Server=h;Password=p1;"]`:           "Authorization=abcd|Password=p1",
		`"command": "x", "args": [{"secret": "db"}]`:                                                            "S_PASSWORD=stored!|S_PASSWORD=stored%21|db=mysql://me:stored%21@h/db|db=stored!|db=stored%21",
		`"command": "x", "env": {"DATABASE_URL": "postgres://me:p@ss@h/db?sslmode=require"}`:                    "DATABASE_URL=p@ss",
		`"command": "x", "env": {"A": "postgres://postgres:postgres@h/db", "B": "ssh://git@h/x"}`:               "",
		`"command": "x", "env": {"LICENSE_KEY": "twelve-bytes", "SORT_KEY": "date", "USE_TOKEN": true}`:         "LICENSE_KEY=twelve-bytes",
		`"command": "x", "env": {"TLS_KEY": "./certs/server.key", "PROJECT_KEY": {"value": "my-long-project"}}`: "",
		`"command": "x", "env": {"A_TOKEN": {"value": "twelve-bytes"}}`:                                         "A_TOKEN=twelve-bytes",
		`"command": "x", "env": {"PEM": {"file": "key.pem"}}`:                                                   "-----BEGIN KEY-----|-----END KEY-----|PEM=-----BEGIN KEY-----\nMIIB+abc\n-----END KEY-----|PEM=MIIB+abc",
		`"command": "x", "env": {"A": {"file": "account.json"}}`:                                                `A={"type": "account", "private_key": "line-one\nline-two"}|private_key=line-one|private_key=line-one` + "\nline-two|private_key=line-two",
		`"url": "https://h/?page=2&api_key=a%2Fb"`:                                                              "api_key=a%2Fb|api_key=a/b",
		`"url": "https://h", "headers": {"Cookie": "lang=en; id=${Q_PLAIN}"}`:                                   "Cookie=a-plain-variable|Cookie=lang=en; id=a-plain-variable|Q_PLAIN=a-plain-variable",
		`"command": "x", "args": ["--header", "Authorization:$${AUTH_HEADER}", "-e", "GITHUB_TOKEN"]`:           "",
		`"command": "x", "env": {"A_TOKEN": "${HOME}/token.json"}`:                                              "A_TOKEN=/home/somebody/token.json",
		`"command": "x", "env": {"A_KEY": "YOUR_API_KEY_HERE", "B_KEY": "your-dog-was-here"}`:                   "B_KEY=your-dog-was-here|YOUR_API_KEY_HERE",
		// These cannot be launched.
		`"env": {"A": "${Q_UNSET}", "A_TOKEN": "written-out-here"}, "enabled": false`:          "A_TOKEN=written-out-here",
		`"url": "${Q_UNSET}", "oauth": {"clientId": "${Q_PLAIN}", "clientSecret": "${Q_KEY}"}`: "Q_KEY=twelve-bytes|clientSecret=twelve-bytes",
	} {
		found, _ := serverIn(t, folder, members).Secrets()
		var got []string
		for _, secret := range found {
			if secret.Kind == redact.Credential {
				secret.Value = secret.Name + "=" + secret.Value
			}
			got = append(got, secret.Value)
		}
		slices.Sort(got)
		if got := strings.Join(slices.Compact(got), "|"); got != want {
			t.Errorf("%s has the secrets %q", members, got)
		}
	}
}
