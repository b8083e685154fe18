package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func fileWith(name string) string { return `{"servers": {"` + name + `": {"command": "x"}}}` }

func newTestSource(t testing.TB) (source *Source, path string) {
	path = filepath.Join(t.TempDir(), "config.json")
	return NewSource(path), path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantCurrent checks the names in force, and a part of the error ("" for none).
func wantCurrent(t *testing.T, source *Source, names, mistake string) {
	t.Helper()
	config, err := source.Current()
	var got []string
	for _, server := range config.Servers {
		got = append(got, server.Name)
	}
	if strings.Join(got, " ") != names {
		t.Fatalf("got servers %q (%v), want %q", got, err, names)
	}
	if mistake != "" {
		wantMistake(t, err, config.Path, mistake)
	} else if err != nil {
		t.Fatal(err)
	}
	if again, _ := source.Current(); again != config {
		t.Fatal("an unchanged file gave another Config")
	}
}

func TestSourceFollowsTheFile(t *testing.T) {
	source, path := newTestSource(t)
	wantCurrent(t, source, "", "")
	for _, step := range []struct{ text, names, mistake string }{
		{"", "", ""},
		{"// nothing yet", "", ""},
		{"{", "", "ends too early"},
		{fileWith("a"), "a", ""},
		{"", "a", "half-saved"},
		{"// header\n", "a", "half-saved"},
		{fileWith("b")[:20], "a", "ends too early"},
		{fileWith("b"), "b", ""},
		{`{"version": 2}`, "b", "Update queqiao-mcp"},
		{fileWith("c") + strings.Repeat(" ", MaxFileBytes), "b", "1 MiB"},
		{fileWith("c") + strings.Repeat(" ", MaxFileBytes-len(fileWith("c"))), "c", ""},
		{"// mine\r" + fileWith("cr"), "cr", ""},
		{"{}", "", ""},
		{fileWith("d"), "d", ""},
	} {
		write(t, path, step.text)
		wantCurrent(t, source, step.names, step.mistake)
	}

	write(t, path+".new", fileWith("e"))
	must(t, os.Rename(path+".new", path))
	wantCurrent(t, source, "e", "")
	must(t, os.Remove(path))
	must(t, os.Mkdir(path, 0o700))
	wantCurrent(t, source, "e", "it is a folder")
	must(t, os.Remove(path))
	wantCurrent(t, source, "", "")
}

func TestSourceSeesEditsOfOneSizeWithinOneTick(t *testing.T) {
	source, path := newTestSource(t)
	for i := range 200 {
		name := fmt.Sprintf("%03d", i)
		write(t, path, fileWith(name))
		wantCurrent(t, source, name, "")
	}
}

func TestSourceWaitsOutASaveByRenaming(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, path := newTestSource(t)
		write(t, path, fileWith("old"))
		wantCurrent(t, source, "old", "")
		must(t, os.Rename(path, path+"~"))
		time.AfterFunc(renameGap/2, func() { write(t, path, fileWith("new")) })
		wantCurrent(t, source, "new", "")
	})
}

func TestSourceReadsFilesAsPeopleSaveThem(t *testing.T) {
	text := "// mine\r\n{\r\n\t\"mcpServers\": { /* all */\r\n\t\t\"鹊桥\": {\"command\": \"x\",},\r\n\t},\r\n} // end"
	for _, as := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		source, path := newTestSource(t)
		encoded, err := as.NewEncoder().String(text)
		must(t, err)
		write(t, path, encoded)
		wantCurrent(t, source, "鹊桥", "")
	}
}

func TestReadersNeverSeeAHalfSavedFile(t *testing.T) {
	source, path := newTestSource(t)
	write(t, path, fileWith("a"))
	wantCurrent(t, source, "a", "")
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for range 200 {
				if config, _ := source.Current(); len(config.Servers) != 1 {
					t.Errorf("got %d servers", len(config.Servers))
				}
			}
		})
	}
	for i := range 100 {
		write(t, path, fileWith(fmt.Sprint(i)))
	}
	readers.Wait()
	wantCurrent(t, source, "99", "")
}

func BenchmarkCurrentUnchanged(b *testing.B) {
	source, path := newTestSource(b)
	write(b, path, fileWith("a"))
	for b.Loop() {
		_, _ = source.Current()
	}
}

func BenchmarkParseLargestFile(b *testing.B) {
	var text strings.Builder
	for i := 0; text.Len() < MaxFileBytes-100; i++ {
		fmt.Fprintf(&text, `"s%d": {"command": "npx", "args": ["-y", "${A}"], "timeout": 1},`, i)
	}
	for b.Loop() {
		_, _ = Parse("config.json", `{"servers": {`+text.String()+`}}`)
	}
}
