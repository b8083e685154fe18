package activity

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"queqiao-mcp/mcpclient/state"
)

// readAll fails the test if a line is broken.
func readAll(t *testing.T, dir state.Dir, kind Kind) (entries []Entry, size int) {
	t.Helper()
	folders, err := os.ReadDir(dir.Path("activity", "v2"))
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		log := kind.logIn(dir.Path("activity", "v2", folder.Name()))
		for _, path := range []string{log.Older, log.Current} {
			data, _ := os.ReadFile(path)
			size += len(data)
			for line := range bytes.Lines(data) {
				var entry Entry
				if err := json.Unmarshal(line, &entry); err != nil {
					t.Fatalf("%q: %v", line, err)
				}
				entries = append(entries, entry)
			}
		}
	}
	return entries, size
}

func record(dir state.Dir, identity string, kind Kind, entries ...Entry) {
	recorder := NewRecorder(dir)
	defer recorder.Close()
	for _, entry := range entries {
		recorder.Record(identity, kind, entry)
	}
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	dir := state.Dir(t.TempDir())
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for written := 0; written < 50; {
				switch err := appendEntries(dir, logID{"a", Calls}, queue{entries: make([]Entry, 10)}); {
				case err == nil:
					written++
				case !errors.Is(err, context.DeadlineExceeded): // which a Recorder tries again too
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
	if entries, _ := readAll(t, dir, Calls); len(entries) != 2000 {
		t.Errorf("%d entries", len(entries))
	}
}

func TestTheLineOfAKilledProcessIsDropped(t *testing.T) {
	dir := state.Dir(t.TempDir())
	current := Scripts.logIn(dir.Path("activity", "v2", state.FileName("a"))).Current
	if err := state.WriteFile(current, []byte("{\"tool\":\"first\"}\n{\"code\":\""+strings.Repeat("cut", 100_000))); err != nil {
		t.Fatal(err)
	}
	record(dir, "a", Scripts, Entry{Tool: "second"})
	if entries, _ := readAll(t, dir, Scripts); len(entries) != 2 || entries[0].Tool != "first" || entries[1].Tool != "second" {
		t.Errorf("%+v", entries)
	}
}

func TestAFullLogDropsNoLineOfAnotherKindOrCaller(t *testing.T) {
	for kind, maxBytes := range map[Kind]int{Calls: 10 << 20, Refused: 2 << 20} {
		dir := state.Dir(t.TempDir())
		record(dir, "a quiet one", Calls, Entry{Run: "quiet"})
		record(dir, "flooding", Calls, Entry{Run: "ran"})
		long := strings.Repeat("\x01", 16<<10)
		for round := range 12 {
			record(dir, "flooding", kind, slices.Repeat([]Entry{{WorkspaceID: long, Server: long, Tool: long, Run: strconv.Itoa(round)}}, maxBytes/20_000)...)
		}
		entries, size := readAll(t, dir, kind)
		if first, last := entries[1].Run, entries[len(entries)-1].Run; size > maxBytes || size < maxBytes/2 || first == "0" || last != "11" {
			t.Errorf("%s: %d bytes, from round %s to %s", kind, size, first, last)
		}
		if calls, _ := readAll(t, dir, Calls); calls[0].Run != "quiet" || kind == Refused && calls[1].Run != "ran" {
			t.Errorf("%s pushed out other lines", kind)
		}
	}
}

func TestAFloodThatCannotBeWrittenLeavesRoomForOthers(t *testing.T) {
	dir := state.Dir(t.TempDir())
	if err := state.WriteFile(dir.Path("activity", "v2", state.FileName("flooding")), nil); err != nil { // in its folder's place
		t.Fatal(err)
	}
	recorder := NewRecorder(dir)
	for range 20_000 {
		recorder.Record("flooding", Refused, Entry{})
	}
	recorder.Record("quiet", Refused, Entry{})
	recorder.Close()
	if entries, _ := readAll(t, dir, Refused); len(entries) != 1 || len(recorder.pending[logID{"flooding", Refused}].entries) > 10_000 {
		t.Errorf("%d entries are written, or too many wait", len(entries))
	}
}

var hideHunter Redactor = strings.NewReplacer("hunter2", "[redacted]", "424242", "[redacted]").Replace

func TestArgumentsAreRedactedAndStayJSONOfAboutAKilobyte(t *testing.T) {
	long := strings.Repeat("長", 1_000_000)
	for arguments, want := range map[string]string{
		`{"to": "\u53f0 hunter\u0032", "pin": 424242, "n": 1e3, "hunter2": null}`: `{"to":"台 [redacted]","pin":"[redacted]","n":1e3,"[redacted]":null}`,
		`{"login":[{"user":"me","Password":"x"}],"api_key":{"a":1}}`:              `{"login":[{"user":"me","Password":"[redacted]"}],"api_key":"[redacted]"}`,
		`{"content":"` + long + `","path":"a.txt"}`:                               `長…","path":"a.txt"}`,
		`{"rows":[` + strings.Repeat(`"a row",`, 10_000) + `1],"path":"a.txt"}`:   `"a row","…"],"path":"a.txt"}`,
		`{` + strings.Repeat(`"key":"a value",`, 10_000) + `"last":1}`:            `"a value","…":"…"}`,
		`{"a":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`:     `[["…"]]`,
		`{"a":"` + strings.Repeat(".", 252) + "hunter2" + long + `"}`:             `..[red…"}`,
	} {
		got := hideHunter.Arguments([]byte(arguments))
		if !json.Valid(got) || !strings.Contains(string(got), want) || len(got) > maxArgumentsBytes+200 {
			t.Errorf("got %d bytes, want %s in: %s", len(got), want, got)
		}
	}
}

func TestAnErrorIsItsFirstLine(t *testing.T) {
	for message, want := range map[string]string{
		"\nbad key hunter2\r\n  at line 2": "bad key [redacted]",
		strings.Repeat("長", 100_000):       strings.Repeat("長", maxErrorBytes/3) + "…",
	} {
		if got := hideHunter.Error(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
