package activity

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"queqiao-mcp/mcpclient/state"
)

func TestTailFollowsARenamedLog(t *testing.T) {
	dir := t.TempDir()
	log := Tail{Older: filepath.Join(dir, "older"), Current: filepath.Join(dir, "current")}
	const rename = ""
	for _, step := range []struct {
		writes []string
		want   string
	}{
		{nil, ""},
		{[]string{"1\n", rename, "2\n"}, "1\n2\n"},
		{nil, ""},
		{[]string{"3\nhal"}, "3\n"},
		{[]string{"f\n", rename, "4\n"}, "half\n4\n"},
		{[]string{"5\n", rename}, "5\n"},
		{nil, ""},
		{[]string{"6\n"}, "6\n"},
	} {
		for _, text := range step.writes {
			if text != rename {
				appendTo(t, log.Current, text)
			} else if err := os.Rename(log.Current, log.Older); err != nil {
				t.Fatal(err)
			}
		}
		var got []byte
		for lines, err := log.Next(); len(lines) > 0 || err != nil; lines, err = log.Next() {
			if got = append(got, lines...); err != nil {
				t.Fatal(err)
			}
		}
		if string(got) != step.want {
			t.Fatalf("after %q: got %q, want %q", step.writes, got, step.want)
		}
	}
}

func readTools(t *testing.T, reader *Reader) (tools []string) {
	err := reader.ReadNew(func(entry Entry, _ []byte) error {
		tools = append(tools, entry.Tool)
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	return tools
}

func TestLogsAreMergedByWhenTheirCallsEnded(t *testing.T) {
	dir := state.Dir(t.TempDir())
	logs := map[logID][]Entry{}
	var want []string
	for i := range 3000 { // several chunks of each log
		entry := Entry{Time: time.UnixMilli(int64(i - i%7)), Ms: int64(i % 7), Tool: strings.Repeat("t", i%50)}
		if i == 1500 {
			entry.Error = strings.Repeat("e", 3*chunkBytes)
		}
		id := logID{string("abc"[i*i%3]), []Kind{Calls, Refused}[i/5%2]}
		logs[id], want = append(logs[id], entry), append(want, entry.Tool)
	}
	for id, entries := range logs {
		record(dir, id.identity, id.kind, entries...)
	}
	reader := NewReader(dir, Filter{})
	if got := readTools(t, reader); !slices.Equal(got, want) {
		t.Errorf("%d entries, or in another order", len(got))
	}
	record(dir, "a new caller", Calls, Entry{Tool: "later"})
	if got := readTools(t, reader); !slices.Equal(got, []string{"later"}) {
		t.Errorf("then %q", got)
	}
}

func TestVersion1IsMigratedWholeByReadersAtOnce(t *testing.T) {
	dir := state.Dir(t.TempDir())
	writeOld := func(name, line string) {
		if err := state.WriteFile(dir.Path("activity", "v1", name), []byte(line+"\n")); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(want ...string) {
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				if got := readTools(t, NewReader(dir, Filter{})); !slices.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
		readers.Wait()
		if left, _ := os.ReadDir(dir.Path("activity", "v1")); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
	writeOld("older.jsonl", `{"time":"2026-01-01T00:00:00Z","tool":"first"}`)
	writeOld("current.jsonl", `{"time":"2026-01-01T00:00:00Z","tool":"second"}`)
	record(dir, "a", Calls, Entry{Time: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC), Tool: "new"})
	expect("first", "second", "new")
	writeOld("current.jsonl", `{"time":"2026-07-01T00:00:00Z","tool":"by an old executable"}`)
	expect("first", "second", "new", "by an old executable")
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	before, _ := os.ReadFile(path)
	if err := os.WriteFile(path, append(before, text...), 0o600); err != nil {
		t.Fatal(err)
	}
}
