package results

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
)

var fiveKB = strings.Repeat("x", 5000)

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-by)); err != nil {
		t.Fatal(err)
	}
}

func isKept(s *Store, handle string) bool {
	_, err := s.Read(owner, handle, Selection{})
	return err == nil
}

func filesIn(s *Store) int {
	entries, _ := os.ReadDir(s.brief.Dir)
	return len(entries)
}

func TestHandleWorksAfterARestartAndOnlyInItsWorkspace(t *testing.T) {
	dir := state.Dir(t.TempDir())
	handle := stored(t, storeIn(dir, "config"), fiveKB, 1000)
	same(t, "prefix", handle[:2], "r_")

	s := storeIn(dir, "config")
	same(t, "document", strings.Join(pages(t, s, handle, "", 1000), ""), fiveKB)
	for _, c := range [][2]string{
		{"other", handle}, {"", handle}, {workspace, ""}, {workspace, "c_1"}, {workspace, handlePrefix + newName("", "")},
		{workspace, "r_/../" + filepath.Base(s.documentPath(s.brief, owner, handle))}, {workspace, "r_\x00" + fiveKB},
	} {
		_, err := s.Read(caller.Identity{Name: "workspace " + c[0]}, c[1], Selection{})
		contains(t, fmt.Sprint(err), "handle_not_found: ", "repeat the request")
		same(t, "the error is short", len(fmt.Sprint(err)) < 300, true)
	}
}

func TestAResultBelongsToAConfigACallerAndARoot(t *testing.T) {
	dir := state.Dir(t.TempDir())
	s, elsewhere := storeIn(dir, "config"), storeIn(dir, "another config")
	answer := fitted(t, s.FitCall, content(textBlock(strings.Repeat(fiveKB, 11)), imageBlock("png")), toFiles)
	handle := marker(answer).Get("handle").Str
	image, _ := savedFile(t, answer.Get("content.1.text"))
	for _, c := range []struct {
		store *Store
		who   caller.Identity
		owns  bool
	}{
		{s, owner, true},
		{s, caller.Identity{Name: owner.Name}, true},
		{s, caller.Identity{Name: owner.Name, Root: "/a new folder"}, false},
		{s, caller.Identity{Name: "serve"}, false},
		{elsewhere, owner, false},
	} {
		_, readErr := c.store.Read(c.who, handle, Selection{})
		_, loadErr := c.store.Load(c.who, handle)
		same(t, fmt.Sprint(c), [3]bool{readErr == nil, loadErr == nil, c.store.OwnsFile(c.who, image)}, [3]bool{c.owns, c.owns, c.owns})
	}
	for _, path := range []string{s.documentPath(s.brief, owner, handle), s.brief.Dir, dir.Path(filepath.Base(image))} {
		same(t, path, s.OwnsFile(owner, path), false)
	}
}

// Files outlive a release, so their name and header must not change within a format.
func TestFormatThree(t *testing.T) {
	s := newStore(t)
	write := func(data string) {
		same(t, "error", state.WriteFile(filepath.Join(s.brief.Dir, "38cbb368-34b6166528a66518ef9080f44798cce6.result"), []byte(data)), nil)
	}
	write(`{"format":3,"root":"/main","kind":"content","pageBytes":3,"textBytes":5,"outlineBytes":63,"cuts":[[0,0,5]]}` +
		"\nhello" + structured("[1]", textBlock("")))
	same(t, "pages", strings.Join(pages(t, s, "r_1", "", 3), "|"), "hel|lo")
	value, _ := s.Load(owner, "r_1")
	same(t, "value", of(value), textAndData{"hello", "[1]"})

	write(`{"format":4}` + "\n")
	_, err := s.Load(owner, "r_1")
	contains(t, fmt.Sprint(err), "newer version")
}

func TestFilesLastAnHour(t *testing.T) {
	s := newStore(t)
	old, recent := stored(t, s, fiveKB, 1000), stored(t, s, fiveKB, 1000)
	partial := filepath.Join(s.brief.Dir, ".partial-1")
	same(t, "error", os.WriteFile(partial, nil, 0o600), nil)
	age(t, partial, 61*time.Minute)
	age(t, s.documentPath(s.brief, owner, old), 61*time.Minute)
	age(t, s.documentPath(s.brief, owner, recent), 55*time.Minute)
	same(t, "old", isKept(s, old), false)

	stored(t, s, fiveKB, 1000)
	same(t, "recent", isKept(s, recent), true)
	same(t, "files", filesIn(s), 2)
}

func TestOldestGoFirst(t *testing.T) {
	s := newStore(t)
	s.brief.MaxBytes = 16_000
	var handles []string
	for i := range 5 {
		handles = append(handles, stored(t, s, fiveKB, 1000))
		age(t, s.documentPath(s.brief, owner, handles[i]), time.Duration(10-i)*time.Minute)
	}
	_, err := s.FitCall([]byte(content(textBlock(strings.Repeat("x", 16_001)))), limit(1000))
	contains(t, fmt.Sprint(err), "too_large: The call did run", "the store holds 16000")
	for i, handle := range handles {
		same(t, fmt.Sprint("result ", i), isKept(s, handle), i >= 2)
	}
}

func TestStoresShareAFolder(t *testing.T) {
	dir := state.Dir(t.TempDir())
	var group sync.WaitGroup
	for writer := range 8 {
		group.Go(func() {
			s := storeIn(dir, "config")
			s.brief.MaxBytes = 16_000
			for range 10 {
				if _, err := s.FitAnswer([]byte(quote(fiveKB)), limit(1000)); err != nil {
					t.Errorf("writer %d: %v", writer, err)
				}
			}
		})
	}
	group.Wait()
	if files := filesIn(storeIn(dir, "config")); files < 1 || files > 3 {
		t.Errorf("%d files are left, and there is room for 3", files)
	}
}

func TestDamagedFile(t *testing.T) {
	s := newStore(t)
	handle := stored(t, s, fiveKB, 1000)
	for _, data := range []string{"", "12\n", strings.Repeat("\x00", 100)} {
		same(t, "error", os.WriteFile(s.documentPath(s.brief, owner, handle), []byte(data), 0o600), nil)
		_, err := s.Read(owner, handle, Selection{})
		contains(t, fmt.Sprint(err), "handle_not_found: ", "damaged")
	}
}

func TestUnusableFolder(t *testing.T) {
	s := newStore(t)
	same(t, "error", os.WriteFile(s.brief.Dir, nil, 0o600), nil)
	_, err := s.FitCall([]byte(content(textBlock(fiveKB))), limit(1000))
	contains(t, fmt.Sprint(err), "too_large: The call did run", "results-v1")
}

func TestAFileThatWasCutShortIsRefused(t *testing.T) {
	s := newStore(t)
	handle := stored(t, s, fiveKB, 1000)
	same(t, "error", os.Truncate(s.documentPath(s.brief, owner, handle), 3000), nil)
	_, err := s.Read(owner, handle, Selection{})
	contains(t, fmt.Sprint(err), "handle_not_found: ", "cut short", "of 5039 bytes")
	_, err = s.Load(owner, handle)
	contains(t, fmt.Sprint(err), "cut short")
}

func TestEvictionTakesFromTheWorkspaceThatHoldsMost(t *testing.T) {
	s := newStore(t)
	s.brief.MaxBytes = 26_000 // five results
	var paths []string
	store := func(name string) {
		owner := caller.Identity{Name: name}
		handle, err := s.Put([]byte(content(textBlock(fiveKB))), Limits{Caller: owner, MaxBytes: 1000})
		same(t, "error", err, nil)
		paths = append(paths, s.documentPath(s.brief, owner, handle))
		age(t, paths[len(paths)-1], time.Duration(30-len(paths))*time.Minute)
	}
	kept := func() (marks string) {
		for _, path := range paths {
			_, err := os.Stat(path)
			marks += map[bool]string{true: "+", false: "-"}[err == nil]
		}
		return marks
	}
	store("quiet")
	for range 7 {
		store("busy")
	}
	same(t, "after a flood", kept(), "+---++++")
	store("quiet")
	same(t, "after one more of the other's", kept(), "+----++++")
}

func TestExpiredFilesGoWithoutANewResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := state.Dir(t.TempDir())
		earlier := storeIn(dir, "config")
		old, recent := stored(t, earlier, fiveKB, 1000), stored(t, earlier, fiveKB, 1000)
		earlier.Close()
		age(t, earlier.documentPath(earlier.brief, owner, old), 61*time.Minute)
		age(t, earlier.documentPath(earlier.brief, owner, recent), 30*time.Minute)

		s := OpenStore(dir, "config")
		defer s.Close()
		synctest.Wait()
		same(t, "files at the start", filesIn(s), 1)
		time.Sleep(32 * time.Minute)
		same(t, "files when the second is due", filesIn(s), 0)
	})
}

func TestAResultWithAKeyIsStoredOnce(t *testing.T) {
	s, result := newStore(t), content(textBlock(fiveKB), imageBlock("png"))
	var handle string
	for _, maxBytes := range []int{3000, 4000, 3000} {
		l := Limits{Caller: owner, Workspace: workspace, MaxBytes: maxBytes, PageBytes: 4000, Key: "k"}
		handle = marker(fitted(t, s.FitCall, result, l)).Get("handle").Str
		same(t, "files", filesIn(s), 2)
		same(t, "kept", isKept(s, handle), true)
		age(t, s.documentPath(s.brief, owner, handle), 61*time.Minute) // the next answer must renew it
	}
}

func TestALastingResultStaysForADay(t *testing.T) {
	s, l := newStore(t), limit(1000)
	l.Lasting = true
	answer := fitted(t, s.FitCall, content(textBlock(fiveKB)), l)
	contains(t, answer.Raw, "kept for a day")
	handle := marker(answer).Get("handle").Str
	age(t, s.documentPath(s.lasting, owner, handle), 23*time.Hour)
	same(t, "after 23 hours", isKept(s, handle), true)
	age(t, s.documentPath(s.lasting, owner, handle), 25*time.Hour)
	same(t, "after 25 hours", isKept(s, handle), false)
}

func TestAScriptsValueArrivesWhenNothingCanBeStored(t *testing.T) {
	s, l := newStore(t), limit(3000)
	l.FromScript, l.EndsInLog, l.Media = true, true, "file"
	same(t, "error", os.WriteFile(s.brief.Dir, nil, 0o600), nil)
	answer := fitted(t, s.FitCall, content(textBlock("42"), imageBlock("png"), textBlock("[Log]\n"+fiveKB)), l)
	same(t, "value", answer.Get("content.0.text").Str, "42")
	contains(t, answer.Get("content.1.text").Str, "[Log]\nxxx", "could not be stored")

	_, err := s.FitCall([]byte(content(textBlock(fiveKB), textBlock("[Log]\nshort"))), l)
	contains(t, fmt.Sprint(err), "too_large: The call did run")
}
