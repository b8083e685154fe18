package config

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestPathsBesideTheConfigBecomeAbsolute(t *testing.T) {
	folder := t.TempDir()
	must(t, os.Mkdir(filepath.Join(folder, "data"), 0o700))
	for _, name := range []string{"server.js", "a,b.txt", "data/shop"} {
		write(t, filepath.Join(folder, name), "")
	}
	t.Setenv("Q_FILE", "server.js")
	t.Setenv("Q_PASSWORD", "hunter2,.")
	separator, list := string(filepath.Separator), string(filepath.ListSeparator)
	native := strings.NewReplacer("HERE", folder, "|", separator)
	for value, want := range map[string]string{
		`"server.js"`: "HERE|server.js", `"./data"`: "HERE|data", `"data/"`: "HERE|data|", `"."`: "HERE", `"a,b.txt"`: "HERE|a,b.txt",
		`"--db=data/shop"`: "--db=HERE|data|shop", `"${Q_FILE}"`: "HERE|server.js",
		strconv.Quote("./data" + list + "./other"): "HERE|data" + list + "./other",

		`"data"`: "data", `"missing.js"`: "missing.js", `"@scope/package"`: "@scope/package", `""`: "",
		`{"value": "server.js"}`: "server.js", `"${Q_PASSWORD}"`: "hunter2,.",
	} {
		launch, err := serverIn(t, folder, `"command": "x", "args": [`+value+`], "env": {"A": `+value+`}`).Resolve("")
		must(t, err)
		if want = native.Replace(want); launch.Args[0] != want || launch.Env["A"] != want {
			t.Errorf("%s: got %q and %q, want %q", value, launch.Args[0], launch.Env["A"], want)
		}
	}
	launch, err := serverIn(t, folder, `"command": "x", "args": ["server.js"], "cwd": "data"`).Resolve("")
	if err != nil || launch.Args[0] != "server.js" {
		t.Errorf("with a cwd, got %+v, %v", launch, err)
	}
}
