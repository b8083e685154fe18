package files

import (
	"path/filepath"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

func TestGuard(t *testing.T) {
	home := newHome(t, "project/config.json", "project/notes.txt", "var/state/secrets/a.json")
	t.Setenv("QUEQIAO_CONFIG_FILE", filepath.Join(home, "worker", "host.yaml"))
	hosts, secrets := ".config/queqiao", ".local/share/queqiao/workers/w/secrets"
	if onWindows {
		t.Setenv("LOCALAPPDATA", filepath.Join(home, "Local"))
		hosts, secrets = "Local/Queqiao/config", "Local/Queqiao/workers/w/data/secrets"
	}
	usual, err := paths.UsualConfigFile()
	must(t, err)
	guard := NewGuard(filepath.Join(home, "project", "config.json"), state.Dir(filepath.Join(home, "var", "state")))
	exempt := func(path string) bool {
		return Within(filepath.Join(home, "var", "state", "output", "mine"), path) || Within(filepath.Join(home, "project"), path)
	}

	const nobody, readers, all = "nobody", "readers", "all"
	cases := map[string]string{
		"project/config.json":            nobody,
		"project/notes.txt":              all,
		"project/config.json.txt":        all,
		"project":                        readers,
		"var":                            readers,
		"var/state":                      nobody,
		"var/state/secrets/a.json":       nobody,
		"var/state/not/yet":              nobody,
		"var/state-of-the-art":           all,
		"var/state/servers/c/s/file":     all,
		"var/state/servers/../secrets":   nobody,
		"var/state/output/mine/a.csv":    all,
		"var/state/output/theirs/a.csv":  nobody,
		"worker/host.yaml":               nobody,
		"worker/other.yaml":              all,
		hosts + "/config.yaml":           nobody,
		secrets + "/token.secret":        nobody,
		usual:                            nobody,
		filepath.Dir(usual):              readers,
		filepath.Dir(usual) + "/db.json": all,
		"~":                              all,
		"..":                             all,
	}
	if Same("a", "A") {
		cases["PROJECT/Config.JSON"], cases["VAR/State/new"] = nobody, nobody
	}
	for path, want := range cases {
		named := Named(asPath(path), []string{home})
		for isWrite, allowed := range map[bool]bool{false: want != nobody, true: want == all} {
			if err := guard.Check(named, isWrite, exempt); allowed && err != nil || !allowed && !fault.Is(err, fault.Forbidden) {
				t.Errorf("%s is for %s, but with isWrite=%v: %v", path, want, isWrite, err)
			}
		}
	}

	// A relative name that is ours from one base only is refused with the way to name the other file.
	err = guard.Check(Named(asPath("config.json"), []string{filepath.Join(home, "site"), filepath.Join(home, "project")}), false, nil)
	if err == nil || !strings.Contains(err.Error(), filepath.Join(home, "project", "config.json")) || !strings.Contains(err.Error(), "absolute path") {
		t.Errorf("an ambiguous name: %v", err)
	}
}
