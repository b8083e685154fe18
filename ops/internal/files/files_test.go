package files

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// newHome makes a home folder with these empty files, and the folders above them.
func newHome(t testing.TB, files ...string) string {
	t.Helper()
	home := Resolve(t.TempDir()).Target
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{
		"XDG_CONFIG_HOME", "XDG_DATA_HOME", "LOCALAPPDATA", "WSL_DISTRO_NAME", "QUEQIAO_CONFIG_FILE", "QUEQIAO_CONFIG_DIR", "QUEQIAO_DATA_DIR",
	} {
		t.Setenv(name, "")
	}
	for _, name := range files {
		path := filepath.Join(home, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, nil, 0o600))
	}
	return home
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asPath(path string) []byte {
	arguments, _ := json.Marshal(map[string]string{"path": path})
	return arguments
}

// describe lists files as "PATH" or "PATH -> TARGET", with slashes, and ~ for the home folder.
func describe(home string, named []File) string {
	var lines []string
	for _, file := range named {
		line := file.Path
		if file.Target != file.Path {
			line += " -> " + file.Target
		}
		if file.IsRemote {
			line += " (remote)"
		}
		lines = append(lines, filepath.ToSlash(strings.ReplaceAll(line, home, "~")))
	}
	return strings.Join(lines, ", ")
}

// checkPaths gives each path under the key "path", with one base.
func checkPaths(t *testing.T, home, base string, cases map[string]string) {
	t.Helper()
	for path, want := range cases {
		if got := describe(home, Named(asPath(path), []string{base})); got != want {
			t.Errorf("%.80q names %q, want %q", path, got, want)
		}
	}
}

func TestWhichStringsAreFiles(t *testing.T) {
	home := newHome(t, "a/x.txt")
	slashed := filepath.ToSlash(home)
	bases := []string{filepath.Join(home, "a"), filepath.Join(home, "b"), "not absolute"}
	for arguments, want := range map[string]string{
		``:                                        "",
		`{"text": "x.txt", "n": 1}`:               "",
		`{"profile": "x", "xpath": "a"}`:          "",
		`{"path": ""}`:                            "",
		`{"text": "HOME/x"}`:                      "~/x",
		`{"a": [{"b": [1, ["~/x", "~/x"]]}]}`:     "~/x",
		`{"text": "~"}`:                           "~",
		`{"text": "~5 minutes"}`:                  "",
		`{"text": "\u007e\/x"}`:                   "~/x",
		`{"text": " ~/x"}`:                        "~/x",
		`{"text": "~/x\u0000.png"}`:               "~/x",
		`{"text": "~/x\r\n"}`:                     "~/x",
		`{"text": "~/x\nmore"}`:                   "",
		`{"text": "~/x\n/../y"}`:                  "~/y",
		`{"q\\": "a \"~/x\" \\", "b": "~/y"}`:     "~/y",
		`{"files": {"~/x": "text"}}`:              "~/x",
		`{"url": "FILE:///HOME/a%20b%?q#f"}`:      "~/a b%",
		`{"url": "file://localhost/HOME/%78"}`:    "~/x",
		`{"url": "https://example.com/x"}`:        "",
		`{"path": "x.txt"}`:                       "~/a/x.txt, ~/b/x.txt",
		`{"name": "x.txt", "directory": "~"}`:     "~, ~/x.txt",
		`{"repo_path": "~", "files": ["y"]}`:      "~, ~/a/y, ~/b/y, ~/y",
		`{"path": "~/a/x.txt", "name": "Sheet1"}`: "~/a/x.txt",
		`{"paths": ["~", "../1"]}`:                "~, ~/1",
		`{"path": "../y"}`:                        "~/y",
		`{"path": "."}`:                           "~/a, ~/b",
		`{"path": "~/a/"}`:                        "~/a",
		`{"outputPDFFile": "../1", "SOURCE_DIRECTORIES": ["../2"], "filepath": "../3", "file-names": "../4"}`: "~/1, ~/2, ~/3, ~/4",
		`{"source": {"name": "../1"}, "files": [{"id": "../2"}, "../3"]}`:                                     "~/3",
	} {
		arguments = strings.NewReplacer("/HOME", "/"+strings.TrimPrefix(slashed, "/"), "HOME", slashed).Replace(arguments)
		if got := describe(home, Named([]byte(arguments), bases)); got != want {
			t.Errorf("%s names %q, want %q", arguments, got, want)
		}
	}
	checkPaths(t, home, home, map[string]string{
		"~/" + strings.Repeat("./", 50_000) + "x": "~/x",
		"~/" + strings.Repeat("word ", 50_000):    "",
		"~" + filepath.Base(home) + "/x":          "~/x",
	})
}

func TestAFileHasItsKey(t *testing.T) {
	home := newHome(t)
	x, y := filepath.Join(home, "x"), filepath.Join(home, "y")
	want := []File{{Path: x, Target: x, Key: "source"}, {Path: y, Target: y, Key: "to"}}
	if diff := cmp.Diff(want, Named([]byte(`{"source": ["x"], "more": {"to": "~/y"}}`), []string{home})); diff != "" {
		t.Error(diff)
	}
}

func TestWithin(t *testing.T) {
	home := newHome(t)
	for path, want := range map[string]bool{"a": true, "a/b/c": true, "ab": false, ".": false, "A/b": Same("a", "A")} {
		if got := Within(filepath.Join(home, "a"), filepath.Join(home, path)); got != want {
			t.Errorf("%s is within a: %v", path, got)
		}
	}
	if root := filepath.VolumeName(home) + separator; !Within(root, home) || !Within(root, root) {
		t.Error("the root does not hold everything")
	}
}

func BenchmarkNamed(b *testing.B) {
	home := newHome(b)
	many := func(format string) (texts []string) {
		for i := range 100_000 {
			texts = append(texts, fmt.Sprintf(format, i))
		}
		return texts
	}
	for name, value := range map[string]any{
		"no path":        map[string]any{"query": "open orders", "limit": 10},
		"one path":       map[string]any{"path": "notes.txt"},
		"20 MB":          map[string]any{"content": strings.Repeat("// a \"comment\"\nlet a = 1\n", 800_000)},
		"100000 strings": map[string]any{"rows": many("row %d")},
		"100000 paths":   map[string]any{"rows": many("~/%d")},
	} {
		arguments, _ := json.Marshal(value)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Named(arguments, []string{home})
			}
		})
	}
}
