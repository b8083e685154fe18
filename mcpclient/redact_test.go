package mcpclient

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"queqiao-mcp/mcpclient/internal/oauth"
	"queqiao-mcp/mcpclient/internal/protected"
	"queqiao-mcp/mcpclient/secrets"
	"queqiao-mcp/mcpclient/state"
)

func TestTheRedactorKnowsEachCredentialFromTheMomentItIsSaved(t *testing.T) {
	folder := t.TempDir()
	dir := state.Dir(filepath.Join(folder, "state"))
	t.Setenv(state.Variable, string(dir))
	pool := NewPool(Options{ConfigPath: filepath.Join(folder, "config.json"), State: dir})
	defer pool.Close()
	save := func(name, text string) error { return os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600) }

	var values, marks []string
	for round := range 2 {
		for _, way := range []struct {
			name string
			save func(value string) error
		}{
			{"unused", func(value string) error { return secrets.Set(dir, "unused", value) }},
			{"authenticator", func(value string) error {
				return secrets.Reserved[map[string]string]{State: dir, Name: "authenticator"}.Update(t.Context(), func(record *map[string]string) error {
					*record = map[string]string{"key": value}
					return nil
				})
			}},
			{"GONE_TOKEN", func(value string) error {
				path := filepath.Join(oauth.Folder(dir), state.FileName("gone")+"-"+strings.Repeat("0", 32)+".json")
				return protected.Format{Version: 1, Key: "login"}.Write(path, map[string]string{"refreshToken": value})
			}},
			{"MAPS_KEY", func(value string) error {
				return save("config.json", `{"servers": {"off": {"enabled": false, "command": "x", "env": {"MAPS_KEY": "`+value+`", "PEM": {"file": "pem"}}}}}`)
			}},
			{"PEM", func(value string) error { return save("pem", value) }},
		} {
			value := fmt.Sprintf("value-%d-of-%s", round, way.name)
			if err := way.save(value); err != nil {
				t.Fatal(err)
			}
			values, marks = append(values, value), append(marks, "[redacted "+way.name+"]")
			saved := time.Now()
			if got, want := string(pool.RedactorAsOf(saved).Result(fmt.Appendf(nil, "%q", strings.Join(values, " ")))), `"`+strings.Join(marks, " ")+`"`; got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}
