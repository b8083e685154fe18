package edit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config.json")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func addTo(t *testing.T, path, name string, entry Entry) error {
	return Update(t.Context(), path, func(d *Document) error { return d.Add(name, entry) })
}

func add(d *Document) error     { return d.Add("n", Entry{Command: "x"}) }
func remove(d *Document) error  { return d.Remove("a") }
func enable(d *Document) error  { return d.SetEnabled("a", true) }
func disable(d *Document) error { return d.SetEnabled("a", false) }
func pin(d *Document) error     { return d.SetPinned("a", true) }
func unpin(d *Document) error   { return d.SetPinned("a", false) }

func replacing(name string, entry Entry) func(*Document) error {
	return func(d *Document) error {
		_, err := d.Replace(name, entry)
		return err
	}
}

var force = replacing("a", Entry{Command: "new"})

var edits = []struct {
	name          string
	change        func(*Document) error
	before, after string
}{
	{"add after a comment", add,
		"{\n    \"mcpServers\": {\n        \"a\": {} // mine\n    }\n}",
		"{\n    \"mcpServers\": {\n        \"a\": {}, // mine\n        \"n\": {\n            \"command\": \"x\"\n        }\n    }\n}"},
	{"add with tabs, CRLF and trailing commas", add,
		"{\r\n\t\"servers\": {\r\n\t\t\"a\": {},\r\n\t},\r\n}\r\n",
		"{\r\n\t\"servers\": {\r\n\t\t\"a\": {},\r\n\t\t\"n\": {\r\n\t\t\t\"command\": \"x\"\r\n\t\t},\r\n\t},\r\n}\r\n"},
	{"add on one line", add, `{"servers": {"a": {}}}`, `{"servers": {"a": {}, "n": { "command": "x" }}}`},
	{"add to no block", add, `{}`, "{\n  \"servers\": {\n    \"n\": {\n      \"command\": \"x\"\n    }\n  }\n}"},
	{"add to null", add, "{\n \"servers\": null\n}", "{\n \"servers\": {\n  \"n\": {\n   \"command\": \"x\"\n  }\n }\n}"},
	{"add to a comment", add, "// mine",
		"// mine\n{\n  \"version\": 1,\n  \"servers\": {\n    \"n\": {\n      \"command\": \"x\"\n    }\n  }\n}\n"},

	{"remove the first", remove,
		"{\"servers\": {\r\n  \"a\": {\r\n    \"command\": \"x\"\r\n  },\r\n  // about b\r\n  \"b\": {}\r\n}}",
		"{\"servers\": {\r\n  // about b\r\n  \"b\": {}\r\n}}"},
	{"remove the last", remove,
		"{\"servers\": {\n  \"b\": {}, // about b\n  \"a\": {}\n}}", "{\"servers\": {\n  \"b\": {} // about b\n}}"},
	{"remove between comments", remove, `{"servers": {/*1*/"a": {}/*2*/,/*3*/"b": {}}}`, `{"servers": {/*1*//*2*//*3*/"b": {}}}`},
	{"remove duplicates", remove, `{"servers": {"a": 1, "b": {}}, "mcpServers": {"a": {}}}`, `{"servers": {"b": {}}, "mcpServers": {}}`},

	{"disable", disable,
		"{\"servers\": {\n  \"a\": {\n    \"command\": \"x\"\n  }\n}}",
		"{\"servers\": {\n  \"a\": {\n    \"command\": \"x\",\n    \"enabled\": false\n  }\n}}"},
	{"disable by disabled", disable, `{"servers": {"a": {"disabled": false /* x */}}}`, `{"servers": {"a": {"disabled": true /* x */}}}`},
	{"enable by both", enable, `{"servers": {"a": {"enabled": "no", "disabled": true}}}`, `{"servers": {"a": {"enabled": true, "disabled": false}}}`},
	{"enable what is on", enable, `{"servers": {"a": {}}}`, `{"servers": {"a": {}}}`},

	{"set a new key", pin,
		"{\"servers\": {\"a\": {\n  \"command\": \"x\" // mine\n}}}",
		"{\"servers\": {\"a\": {\n  \"command\": \"x\", // mine\n  \"pinned\": true\n}}}"},
	{"set a key again", pin, `{"servers": {"a": {"pinned": false /* x */}}}`, `{"servers": {"a": {"pinned": true /* x */}}}`},
	{"remove a key", unpin,
		"{\"servers\": {\"a\": {\n  \"command\": \"x\", // mine\n  \"pinned\": true\n}}}",
		"{\"servers\": {\"a\": {\n  \"command\": \"x\" // mine\n}}}"},
	{"remove a repeated key", unpin, `{"servers": {"a": {"pinned": true, "pinned": true}}}`, `{"servers": {"a": {}}}`},
	{"remove an absent key", unpin, `{"servers": {"a": {}}}`, `{"servers": {"a": {}}}`},

	{"replace in place", force,
		"{\n  \"servers\": {\n    // about a\n    \"a\": {\"url\": 1}, // too\n    \"b\": {}\n  }\n}",
		"{\n  \"servers\": {\n    // about a\n    \"a\": {\n      \"command\": \"new\"\n    }, // too\n    \"b\": {}\n  }\n}"},
	{"replace duplicates", force, `{"servers": {"a": 1}, "mcpServers": {"a": {}}}`, `{"servers": {"a": { "command": "new" }}, "mcpServers": {}}`},
	{"replace what is absent", force, `{"servers": {"b": {}}}`, `{"servers": {"b": {}, "a": { "command": "new" }}}`},
}

func TestEditsKeepTheLayout(t *testing.T) {
	for _, test := range edits {
		t.Run(test.name, func(t *testing.T) {
			path := newFile(t, test.before)
			must(t, Update(t.Context(), path, test.change))
			wantFile(t, path, test.after)
		})
	}
}

func TestAddCreatesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config.json")
	must(t, addTo(t, path, `鹊 "桥"`, Entry{
		Command: `C:\new\x.exe`, Args: []string{"a&b", "<c>"}, IncludeTools: []string{},
		Env: map[string]any{"A_TOKEN": Reference{Env: "B"}},
	}))
	wantFile(t, path, `{
  "version": 1,
  "servers": {
    "鹊 \"桥\"": {
      "command": "C:\\new\\x.exe",
      "args": ["a&b", "<c>"],
      "env": {
        "A_TOKEN": { "env": "B" }
      },
      "includeTools": []
    }
  }
}
`)
}

func TestEditsKeepTheEncoding(t *testing.T) {
	for _, as := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		before, _ := as.NewEncoder().String(`{"servers": {"鹊": {"enabled": true}}}`)
		after, _ := as.NewEncoder().String(`{"servers": {"鹊": {"enabled": false}}}`)
		path := newFile(t, before)
		must(t, Update(t.Context(), path, func(d *Document) error { return d.SetEnabled("鹊", false) }))
		wantFile(t, path, after)
	}
}

func TestRefusalsLeaveTheFileAlone(t *testing.T) {
	const good = `{"servers": {"aa": {}, "n": {}}}`
	adding := func(name string, entry Entry) func(*Document) error {
		return func(d *Document) error { return d.Add(name, entry) }
	}
	for _, test := range []struct {
		text   string
		change func(*Document) error
		want   string
	}{
		{`{"servers": {`, add, "config_invalid: "},
		{`{"version": 2}`, add, "format version 2"},
		{"{} // \xb2\xe2", add, "not UTF-8"},
		{"{}" + strings.Repeat(" ", config.MaxFileBytes-2), add, "1 MiB"},
		{good, add, `already has a server named "n"`},
		{good, remove, "Did you mean aa"},
		{good, disable, "server_not_found: "},
		{good, unpin, "server_not_found: "},
		{good, replacing("n", Entry{URL: "ftp://h"}), "this is not an http"},
		{`{"servers": {"a": 1}}`, disable, "must be an object"},
		{good, adding("", Entry{Command: "x"}), "name"},
		{good, adding("\xe3", Entry{Command: "x"}), "not UTF-8"},
		{good, adding("s", Entry{URL: "ftp://h"}), "config_invalid: s.url: this is not an http"},
		{good, adding("s", Entry{Command: "x", Env: map[string]any{"A_TOKEN": "hunter2"}}), `{"env": "A_TOKEN"}`},
	} {
		path := newFile(t, test.text)
		err := Update(t.Context(), path, test.change)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, test.want)
		}
		wantFile(t, path, test.text)
	}
}

func TestReadOnlyFileIsRefused(t *testing.T) {
	const text = `{"servers": {"a": {}}}`
	path := newFile(t, text)
	must(t, os.Chmod(path, 0o400))
	if err := Update(t.Context(), path, remove); !fault.Is(err, fault.ConfigInvalid) {
		t.Errorf("got %v", err)
	}
	wantFile(t, path, text)
}

func TestProcessesLoseNoEdit(t *testing.T) {
	const processes, each = 4, 10
	if path := os.Getenv("EDIT_TEST_FILE"); path != "" {
		for i := range each {
			must(t, addTo(t, path, fmt.Sprint(os.Getenv("EDIT_TEST_NAME"), "-", i), Entry{Command: "x"}))
		}
		return
	}
	path := filepath.Join(t.TempDir(), "config.json")
	var children []*exec.Cmd
	for i := range processes {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestProcessesLoseNoEdit$")
		child.Env = append(os.Environ(), "EDIT_TEST_FILE="+path, fmt.Sprint("EDIT_TEST_NAME=", i))
		must(t, child.Start())
		children = append(children, child)
	}
	for _, child := range children {
		must(t, child.Wait())
	}
	if got, err := config.NewSource(path).Current(); len(got.Servers) != processes*each {
		t.Errorf("got %d servers, %v", len(got.Servers), err)
	}
}

// FuzzEdits checks that, whatever the layout, each edit has its effect and no other.
func FuzzEdits(f *testing.F) {
	for _, test := range edits {
		f.Add(test.before, "n", `C:\new`)
	}
	f.Fuzz(func(t *testing.T, text, name, description string) {
		d, err := newDocument("config.json", text)
		entry := Entry{Command: "x", Description: description}
		if _, refused := entry.validate(name); err != nil || refused != nil || d.Has(name) {
			return
		}
		launches := func() (all []string) {
			for _, server := range d.config.Servers {
				all = append(all, server.Name+" "+server.LaunchKey())
			}
			return all
		}
		before := launches()
		must(t, d.Add(name, entry))
		must(t, d.SetEnabled(name, false))
		if added := d.config.Server(name); added.Err != nil || added.Enabled || added.Description != description {
			t.Fatalf("got %+v from %q", added, d.text)
		}
		must(t, d.Remove(name))
		if !slices.Equal(before, launches()) || strings.Count(d.text, "/") != strings.Count(text, "/") {
			t.Fatalf("other servers or comments changed: %q", d.text)
		}
		for i, server := range d.config.Servers {
			must(t, d.Remove(server.Name))
			if !slices.Equal(before[i+1:], launches()) {
				t.Fatalf("removing %q left %q", server.Name, d.text)
			}
		}
	})
}
