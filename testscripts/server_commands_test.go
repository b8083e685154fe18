package testscripts

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"queqiao-mcp/testscripts/fixture"
)

func listen(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) > 0, "listen NAME [FLAG…]")
	s, name := scriptOf(ts), args[0]
	flags := []string{"-transport", "http", "-journal", s.journal(name)}
	if earlier, err := url.Parse(ts.Getenv(name)); err == nil && earlier.Port() != "" {
		flags = append(flags, "-port", earlier.Port())
	}
	s.listeners = append(s.listeners, s.journal(name))
	var address string
	var err error
	poll(func() bool { // a port is freed a moment after its process is seen to end
		address, err = fixture.Listen(command(ts, "fixture", slices.Concat(flags, args[1:])...))
		return err == nil || ts.Getenv(name) == ""
	})
	ts.Check(err)
	ts.Setenv(name, address)
}

var placeholder = regexp.MustCompile(`{{\w+}}`)

func configure(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "configure FILE")
	text := filledIn(ts, args[0])
	path := ts.Getenv("QUEQIAO_MCP_CONFIG")
	ts.Check(os.WriteFile(path+".new", []byte(text), 0o600))
	ts.Check(os.Rename(path+".new", path))
}

// filledIn returns a file's text with each {{VARIABLE}} replaced.
func filledIn(ts *testscript.TestScript, file string) string {
	return placeholder.ReplaceAllStringFunc(ts.ReadFile(file), func(name string) string {
		return ts.Getenv(strings.Trim(name, "{}"))
	})
}

func eventually(ts *testscript.TestScript, neg bool, args []string) {
	want := 1
	if len(args) == 3 {
		want, args = number(ts, strings.TrimPrefix(args[0], "-count=")), args[1:]
	}
	usage(ts, !neg && len(args) == 2, "eventually [-count=N] REGEXP FILE")
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	path := ts.MkAbs(args[1])
	if !poll(func() bool { return len(pattern.FindAllIndex(readAll(path), want)) == want }) {
		ts.Fatalf("fewer than %d matches in:\n%.20000s", want, readAll(path))
	}
}

func processes(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "processes NAME N")
	journal, want := scriptOf(ts).journal(args[0]), number(ts, args[1])
	if !poll(func() bool { return len(fixture.Running(journal)) == want }) {
		ts.Fatalf("these are running: %v\n%.20000s", fixture.Running(journal), readAll(journal))
	}
}

func crash(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "crash NAME")
	journal := scriptOf(ts).journal(args[0])
	victims := fixture.Running(journal) // the product may start another at once
	if fixture.Kill(journal) == 0 {
		ts.Fatalf("%s is not running", args[0])
	}
	isVictim := func(pid int) bool { return slices.Contains(victims, pid) }
	if !poll(func() bool { return !slices.ContainsFunc(fixture.Running(journal), isVictim) }) {
		ts.Fatalf("some of these outlived the kill: %v", victims)
	}
}

func contents(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "contents FOLDER")
	_, _ = ts.Stdout().Write(readAll(ts.MkAbs(args[0])))
}

func damage(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1 && len(files(ts.MkAbs(args[0]))) > 0, "damage FOLDER, which has files")
	for _, path := range files(ts.MkAbs(args[0])) {
		ts.Check(os.Truncate(path, int64(len(readAll(path))/2)))
	}
}

// files lists what is at or under root just now; the product may be adding and removing files.
func files(root string) (paths []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func readAll(root string) (all []byte) {
	for _, path := range files(root) {
		data, _ := os.ReadFile(path)
		all = append(all, data...)
	}
	return all
}
