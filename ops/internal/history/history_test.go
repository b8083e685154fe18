package history

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/files"
)

var errTimedOut = &fault.Error{Code: fault.Timeout, Stage: fault.Unknown}

func TestFilesAreFollowedThroughTheWrites(t *testing.T) {
	w := newWorld(t, "a=1", "b=2", "old/c=3", "old/d=4", "same=5")
	var report Report
	handle := w.work(func(j *Journal) {
		w.mkdir(j, "new")
		w.move(j, "a", "new")
		w.move(j, "new/a", "new/z")
		w.write(j, "b", "x")
		w.edit(j, "b", "y")
		w.write(j, "brief", "x")
		w.remove(j, "brief")
		w.remove(j, "old")
		w.before(j, "look", "path", "same").After(false, nil)
		report = j.Report()
	})
	want := []File{
		{w.path("new"), Created, ""}, {w.path("a"), Moved, w.path("new/z")}, {w.path("b"), Modified, ""},
		{w.path("old/d"), Deleted, ""}, {w.path("old/c"), Deleted, ""}, {w.path("old"), Deleted, ""},
	}
	if got := w.find(handle).Files(); !slices.Equal(got, want) || report != (Report{Changed: 4, CanUndo: true}) {
		t.Errorf("the files are %v, and the report is %+v", got, report)
	}
	if copies := len(w.copies()); copies != 5 {
		t.Errorf("%d copies stay, but a move needs none, and nor does a file that did not change", copies)
	}
	if undone, _ := w.undo(handle, false); undone.Restored != 4 || undone.Standing != 1 || undone.RemovedFolders != 1 || undone.KeepsParents {
		t.Errorf("undo did %+v", undone)
	}
	w.has("a=1", "b=2", "old/c=3", "old/d=4", "same=5")
}

func TestArgumentsKeepWhatTellsTheTarget(t *testing.T) {
	w := newWorld(t)
	arguments := fmt.Sprintf(`{"path":%q,"text":"hunter2","rows":[3,true],"pageId":"p1","userName":"li","query":"UPDATE t SET k='%s'","token":"t","search_query":"mine"}`, w.path("a"), secret)
	for details, want := range map[bool]string{
		false: strings.NewReplacer(`"hunter2"`, `"[7 characters]"`, `"mine"`, `"[4 characters]"`).Replace(arguments),
		true:  arguments,
	} {
		handle := w.work(func(j *Journal) {
			call := Call{Tool: "t", Arguments: []byte(arguments), Files: files.Named([]byte(arguments), nil), Details: details, Redactor: redactor{}}
			j.Before(t.Context(), call).After(true, nil)
		})
		want = strings.Replace(redactor{}.Text(want), `"t"`, `"[redacted]"`, 1)
		if call := w.find(handle).Calls()[0]; string(call.Arguments) != want || call.Outcome != "tool_error" {
			t.Errorf("with details %v the call is %s, %s", details, call.Arguments, call.Outcome)
		}
	}
}

func TestAPathWithACredentialIsNotRecorded(t *testing.T) {
	w := newWorld(t, secret+"=1")
	handle := w.work(func(j *Journal) {
		w.move(j, secret, "plain")
		if report := j.Report(); report.NotCovered != 1 || strings.Contains(report.Path, secret) {
			t.Errorf("the report is %+v", report)
		}
	})
	if journal, _ := os.ReadFile(w.find(handle).path); strings.Contains(string(journal), secret) {
		t.Errorf("the journal is %s", journal)
	}
	w.undoes(handle, 0, "plain=credential")
	w.has("plain=1")
}

func TestAnEditSinceIsSkippedEvenWithTheSameSizeAndTime(t *testing.T) {
	w := newWorld(t, "a=1", "b=2")
	handle := w.work(func(j *Journal) { w.write(j, "a", "x"); w.write(j, "b", "y") })
	written := time.Unix(0, look(w.path("a")).Time)
	w.put("a", "m")
	w.must(os.Chtimes(w.path("a"), written, written))
	w.undoes(handle, 1, "a=changed since")
	w.has("a=m", "b=2")

	w.put("b", "y") // what was reversed is not tried again
	forced := w.forces(handle)
	w.has("a=1", "b=y")
	w.undoes(forced, 1)
	w.has("a=m", "b=y")
}

func TestAWriteThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	w := newWorld(t, "a=1")
	old := time.Unix(0, look(w.path("a")).Time)
	w.undoes(w.work(func(j *Journal) {
		write := w.before(j, "tag", "path", "a")
		w.put("a", "2")
		write.After(os.Chtimes(w.path("a"), old, old) != nil, nil)
	}), 1)
	w.has("a=1")
}

func TestAnEditBetweenTwoWritesComesBack(t *testing.T) {
	w := newWorld(t, "a=1")
	handle := w.work(func(j *Journal) { w.write(j, "a", "2"); w.put("a", "mine"); w.write(j, "a", "3") })
	w.undoes(handle, 0, "a=between two writes")
	w.undoes(handle, 0, "a=between two writes")
	w.has("a=mine")
}

func TestAMoveBackNeedsAFreePlace(t *testing.T) {
	w := newWorld(t, "a=1")
	handle := w.work(func(j *Journal) { w.write(j, "a", "2"); w.move(j, "a", "b") })
	w.put("a", "mine")
	w.undoes(handle, 0, "b=old place is taken")
	if undone, _ := w.undo(handle, true); undone.Restored != 0 {
		t.Errorf("a forced undo did %+v", undone)
	}
	w.has("a=mine", "b=2")
	w.must(os.Remove(w.path("a")))
	w.undoes(handle, 1)
	w.has("a=1")
}

func TestAFolderWaitsForASkippedFileInIt(t *testing.T) {
	w := newWorld(t, "old/a=1")
	handle := w.work(func(j *Journal) { w.move(j, "old", "new"); w.write(j, "new/a", "2") })
	w.put("new/a", "mine")
	w.undoes(handle, 0, "new/a=changed since", "new=depends on another")
	w.forces(handle)
	w.has("old/a=1")
}

func TestACreatedFolderGoesOnlyIfItIsEmpty(t *testing.T) {
	w := newWorld(t)
	handle := w.work(func(j *Journal) { w.mkdir(j, "new"); w.write(j, "new/a", "1") })
	w.put("new/mine", "2")
	w.undoes(handle, 1, "new=not empty")
	if undone, _ := w.undo(handle, true); len(undone.Skipped) != 1 {
		t.Errorf("a forced undo did %+v", undone)
	}
	w.has("new/mine=2")
}

func TestARenameOfCaseAlone(t *testing.T) {
	w := newWorld(t, "readme.txt=1")
	handle := w.work(func(j *Journal) {
		write := w.before(j, "move_file", "source", "readme.txt", "destination", "README.txt")
		write.After(respell(w.path("readme.txt"), w.path("README.txt")) != nil, nil)
	})
	w.has("README.txt=1")
	again := w.undoes(handle, 1)
	w.has("readme.txt=1")
	w.undoes(again, 1)
	w.has("README.txt=1")
}

func TestAFolderNamesItsChildByAnotherFilesName(t *testing.T) {
	w := newWorld(t, "in/a=1", "out/a=2", "out/b=3")
	w.undoes(w.work(func(j *Journal) {
		write := w.before(j, "save", "folder", "out", "filename", "b")
		w.put("out/b", "saved")
		write.After(false, nil)
		write = w.before(j, "move_files", "source", "in", "destination", "out", "files", "a")
		write.After(os.Rename(w.path("in/a"), w.path("out/a")) != nil, nil)
	}), 3)
	w.has("in/a=1", "out/a=2", "out/b=3")
}

func TestToolsThatOnlySoundLikeAMove(t *testing.T) {
	w := newWorld(t, "a=1", "b=2")
	w.undoes(w.work(func(j *Journal) {
		write := w.before(j, "rename_worksheet", "filepath", "a")
		w.put("a", "renamed")
		write.After(false, nil)
		write = w.before(j, "move_sheet", "source", "a", "destination", "b")
		w.put("a", "less")
		w.put("b", "more")
		write.After(false, nil)
	}), 2)
	w.has("a=1", "b=2")
}

func TestWhichKeysAreSources(t *testing.T) {
	for call, want := range map[string]string{
		"move_file source destination": "source", "renameFile oldPath newPath": "oldPath", "fsMove path to": "path", "mv src x": "src",
		"remove_file source destination": "", "movie_cut source target": "", "move_file a b": "", "move_file paths paths": "",
	} {
		words := strings.Fields(call)
		if got := sourcesOf(Call{Tool: words[0], Files: []files.File{{Key: words[1]}, {Key: words[2]}}}); strings.Join(got, " ") != want {
			t.Errorf("the sources of %s are %q", call, got)
		}
	}
}

func TestWhatMayBeAFilesLastCopyStays(t *testing.T) {
	w := newWorld(t, "a=1")
	handle := w.work(func(j *Journal) { w.write(j, "backup", "1"); w.remove(j, "a") })
	w.must(os.WriteFile(w.copies()[0], []byte("2"), 0o600))
	w.undoes(handle, 0, "a=copy is damaged", "backup=all that is left")
	w.must(os.Remove(w.copies()[0]))
	w.undoes(handle, 0, "a=copy has expired", "backup=all that is left")
	w.has("backup=1")

	handle = w.work(func(j *Journal) { // the server reads the source from a folder that we do not know
		w.before(j, "move_file", "source", "unknown", "destination", "b").After(os.Rename(w.path("backup"), w.path("b")) != nil, nil)
	})
	w.undoes(handle, 0, "b=all that is left")
}

func TestAnUnknownOutcomeRestoresOnlyMissingFiles(t *testing.T) {
	w := newWorld(t, "a=1", "b=2", "c=3")
	handle := w.work(func(j *Journal) {
		w.write(j, "new", "4")
		w.before(j, "touch", "path", "new").After(false, errTimedOut)
		w.before(j, "delete", "path", "a").After(false, errTimedOut)
		w.before(j, "write", "path", "b").After(false, errTimedOut)
		w.before(j, "move", "source", "c", "destination", "d").After(false, errTimedOut)
	})
	w.must(os.Remove(w.path("a"))) // the server acts after we gave up
	w.put("b", "x")
	w.must(os.Rename(w.path("c"), w.path("d")))
	w.undoes(handle, 3, "b=outcome is unknown")
	w.has("a=1", "b=x", "c=3")
	w.forces(handle)
	w.has("a=1", "b=2", "c=3")
}

func TestKilledWork(t *testing.T) {
	w := newWorld(t, "a=1", "b=2")
	j := w.begin()
	w.write(j, "a", "x")
	w.before(j, "delete", "path", "b")
	w.must(os.Remove(w.path("b")))
	j.closeFileLocked()
	handle := j.header.Handle
	if _, err := w.begin().Undo(t.Context(), handle, UndoOptions{}); !fault.Is(err, fault.InvalidRequest) {
		t.Errorf("the undo of running work gave %v", err)
	}
	w.processes.isDead = true
	if work := w.find(handle); work.Status != Interrupted || work.Calls()[1].Outcome != "outcome_unknown" {
		t.Errorf("the work is %s, with %+v", work.Status, work.Calls())
	}
	w.undoes(handle, 2)
	w.has("a=1", "b=2")
}

func TestAnUndoThatWasCutOffGoesOn(t *testing.T) {
	w := newWorld(t, "a=1", "b=2", "c=3")
	handle := w.work(func(j *Journal) { w.write(j, "a", "x"); w.write(j, "b", "y"); w.move(j, "c", "d") })
	journal, _ := os.ReadFile(w.find(handle).path)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.work(func(j *Journal) {
		undone, err := j.Undo(ctx, handle, UndoOptions{Locks: &w.locks, Redactor: redactor{}, Check: func(named []files.File) error {
			if named[0].Path == w.path("a") {
				cancel()
			}
			return nil
		}})
		if !fault.Is(err, fault.Cancelled) || undone.Restored != 2 || len(undone.Skipped) != 0 {
			t.Errorf("undo did %+v, %v", undone, err)
		}
	})
	w.must(os.WriteFile(w.find(handle).path, journal, 0o600)) // as if it was killed before each mark
	w.undoes(handle, 1)
	w.has("a=1", "b=2", "c=3")
}

func TestADamagedJournal(t *testing.T) {
	w := newWorld(t, "a=1", "b=2")
	handle := w.work(func(j *Journal) { w.write(j, "a", "x"); w.write(j, "b", "y") })
	path := w.find(handle).path
	journal, _ := os.ReadFile(path)
	lines := strings.Split(string(journal), "\n")
	lines[1] = lines[1][:40]
	w.must(os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	if !w.find(handle).IsDamaged {
		t.Error("the damage is not told")
	}
	w.undoes(handle, 1)
	w.has("a=x", "b=2")

	w.must(os.WriteFile(path, []byte(strings.Replace(string(journal), `"format":1`, `"format":2`, 1)), 0o600))
	if _, err := w.begin().Undo(t.Context(), handle, UndoOptions{}); w.find(handle).Status != Unknown || !fault.Is(err, fault.InvalidRequest) {
		t.Errorf("the undo of a newer journal gave %v", err)
	}
}

func TestAStoreThatCannotBeWritten(t *testing.T) {
	w := newWorld(t, "a=1", "b=2")
	handle := w.work(func(j *Journal) { w.write(j, "new", "x") })
	w.must(os.WriteFile(w.store.tiers[withCopies].Dir, nil, 0o600))
	w.work(func(j *Journal) {
		w.write(j, "a", "x")
		if report := j.Report(); report.NotCovered != 1 || report.Path != w.path("a") || report.Why == "" {
			t.Errorf("the report is %+v", report)
		}
	})
	w.undoes(handle, 0, "new=could not copy it first")
	w.has("a=x", "b=2", "new=x")
}

func TestWhatIsTooLargeIsNotCopied(t *testing.T) {
	w := newWorld(t, "huge=", "small=1")
	w.must(os.Truncate(w.path("huge"), maxCopyBytes+1))
	for i := range maxCopyFiles + 1 {
		w.put(fmt.Sprint("many/", i), "")
	}
	handle := w.work(func(j *Journal) {
		w.remove(j, "small")
		w.remove(j, "huge")
		w.remove(j, "many")
		if report := j.Report(); report != (Report{3, true, 2, w.path("huge"), errTooLarge.Error()}) || len(w.copies()) != 1 {
			t.Errorf("the report is %+v, with %d copies", report, len(w.copies()))
		}
	})
	w.undoes(handle, 1, "many=2,000 files", "huge=256 MiB")
	w.has("small=1")
}

func TestADatabaseInUseIsLeftAlone(t *testing.T) {
	w := newWorld(t, "a.db=1", "a.db-wal=", "b.db=2")
	handle := w.work(func(j *Journal) { w.edit(j, "a.db", "more"); w.edit(j, "b.db", "more") })
	w.must(os.Rename(w.path("a.db-wal"), w.path("b.db-journal")))
	w.undoes(handle, 0, "b.db=database", "a.db=database")
	w.has("a.db=more", "b.db=more", "b.db-journal=")
}

func TestOurOwnStateIsNotPartOfAFolder(t *testing.T) {
	w := newWorld(t, "a=1")
	w.store = Open(state.Dir(w.path("state")), "config.json", &w.processes)
	defer w.store.Close()
	w.put("state/log", "1")
	handle := w.work(func(j *Journal) {
		write := w.before(j, "delete_old", "folder", ".", "path", w.store.path("calls"))
		w.put("state/log", "2")
		write.After(os.Remove(w.path("a")) != nil, nil)
	})
	if got := w.find(handle).Files(); !slices.Equal(got, []File{{w.path("a"), Deleted, ""}}) {
		t.Errorf("the files are %v", got)
	}
}

func TestListsAndTheirOwners(t *testing.T) {
	w := newWorld(t)
	for i := range 7 {
		w.work(func(j *Journal) { w.write(j, fmt.Sprint(i), "x") })
	}
	for range 25 {
		w.work(func(j *Journal) { w.before(j, "click").After(false, nil) })
	}
	w.work(func(*Journal) {})
	list := func(identity *caller.Identity, offset int) string {
		page, more := w.store.List(identity, offset)
		var numbers []string
		for _, work := range page {
			numbers = append(numbers, strings.TrimPrefix(work.Handle, "c_"))
		}
		return fmt.Sprint(numbers, more)
	}
	const first = "[32 31 30 29 28 27 26 25 24 23 22 21 20 19 18 17 16 15 14 13 7 6 5 4 3] true"
	for _, c := range [][2]string{
		{list(&someone, 0), first}, {list(nil, 0), first}, {list(&caller.Identity{Name: someone.Name}, 0), first},
		{list(&someone, 20), "[12 11 10 9 8 7 6 5 4 3 2 1] false"},
		{list(&caller.Identity{Name: someone.Name, Root: "/home/next"}, 0), "[] false"},
		{list(&caller.Identity{Name: "serve"}, 0), "[] false"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, not %s", c[0], c[1])
		}
	}
	otherConfig := Open(w.store.dir, "other.json", &w.processes)
	defer otherConfig.Close()
	if found := otherConfig.Find(nil, "c_7"); len(found) > 0 {
		t.Error("another config finds the work")
	}
	old := time.Now().Add(-lifetime - time.Minute)
	w.must(os.Chtimes(w.find("c_7").path, old, old))
	if w.find("c_7") != nil {
		t.Error("work outlasts its 7 days")
	}
}

func TestWorkWithoutCopiesPushesOutNoneWithThem(t *testing.T) {
	w := newWorld(t, "a=1", "b=2")
	for _, folder := range w.store.tiers {
		folder.MaxFiles, folder.FilesPerListing = 5, 0
	}
	handle := w.work(func(j *Journal) { w.write(j, "a", "x") })
	for range 6 {
		w.work(func(j *Journal) { w.before(j, "look", "path", "a").After(false, nil) })
		w.work(func(j *Journal) { w.move(j, "b", "c"); w.move(j, "c", "b") })
	}
	if page, _ := w.store.List(&someone, 0); len(page) != 11 {
		t.Errorf("%d journals are left", len(page))
	}
	w.undoes(handle, 1)
}

func TestUndoDoesNotPushOutWhatItRestores(t *testing.T) {
	w := newWorld(t, "a=1", "b=2")
	w.store.tiers[withCopies].MaxFiles = 4
	handle := w.work(func(j *Journal) { w.write(j, "a", "x") })
	w.work(func(j *Journal) { w.write(j, "b", "y") })
	for i, path := range slices.Concat(w.copies(), []string{w.find("c_1").path, w.find("c_2").path}) {
		old := time.Now().Add(time.Duration(i%2-2) * time.Hour)
		w.must(os.Chtimes(path, old, old))
	}
	w.undoes(handle, 1)
	w.has("a=1", "b=y")
}

func TestWorkDoesNotPushOutItsOwnCopies(t *testing.T) {
	old, edited := strings.Repeat("o", 30_000), strings.Repeat("e", 30_000)
	w := newWorld(t, "a="+old, "b="+old, "c="+old)
	w.store.tiers[withCopies].MaxBytes = 100_000
	handle := w.work(func(j *Journal) {
		for _, name := range []string{"a", "b", "c", "a", "a"} {
			w.write(j, name, edited)
		}
		if report := j.Report(); report != (Report{3, true, 1, w.path("c"), errNoRoom.Error()}) {
			t.Errorf("the report is %+v", report)
		}
	})
	w.undoes(handle, 2, "c=fill the history")
	w.has("a="+old, "b="+old, "c="+edited)
}

// fillAsOthers gives three other Workspaces 25,000 bytes each, in a store that holds 120,000.
func fillAsOthers(w *world) {
	copies := w.store.tiers[withCopies]
	copies.MaxBytes = 120_000
	for i := range 3 {
		w.must(state.WriteFile(copies.Path(fmt.Sprint("other ", i), "copy"), make([]byte, 25_000)))
	}
}

func TestUndoListsTheFilesWhoseCopiesMadeRoom(t *testing.T) {
	small, large := strings.Repeat("s", 10_000), strings.Repeat("l", 60_000)
	w := newWorld(t, "a="+small, "b="+small, "c="+large)
	fillAsOthers(w)
	handle := w.work(func(j *Journal) {
		w.write(j, "a", "x")
		w.remove(j, "b")
		w.write(j, "c", "x") // its copy pushes out all that this Workspace has, the journal too
	})
	w.put("a", "mine")
	undone, _ := w.undo(handle, false)
	if slices.ContainsFunc(undone.Skipped, func(s Skipped) bool { return s.CanForce }) {
		t.Errorf("undo offers to force what has no copy: %+v", undone)
	}
	w.undoes(handle, 0, "b=made room", "a=made room")
	w.has("a=mine", "c="+large)
}

func TestInAFullStoreUndoRestoresTheCopyThatItsOwnPushesOut(t *testing.T) {
	old := strings.Repeat("o", 35_000)
	w := newWorld(t, "a="+old)
	fillAsOthers(w)
	w.undoes(w.work(func(j *Journal) { w.write(j, "a", old[:20_000]) }), 1)
	w.has("a=" + old)
}

func TestInAFullStoreUndoLosesNeitherVersionOfAnyFile(t *testing.T) {
	old, edited := strings.Repeat("o", 10_000), strings.Repeat("e", 15_000)
	w := newWorld(t, "a="+old, "b="+old, "c="+old)
	fillAsOthers(w)
	handle := w.work(func(j *Journal) {
		for _, name := range []string{"a", "b", "c"} {
			w.write(j, name, edited)
		}
	})
	undo := w.undoes(handle, 3)
	w.has("a="+old, "b="+old, "c="+old)
	w.undoes(undo, 3)
	w.has("a="+edited, "b="+edited, "c="+edited)
}

func TestUndoRemovesNoMoreThanItCanKeep(t *testing.T) {
	text := strings.Repeat("x", 40_000)
	w := newWorld(t)
	w.store.tiers[withCopies].MaxBytes = 100_000
	handle := w.work(func(j *Journal) { w.write(j, "a", text); w.write(j, "b", text); w.write(j, "c", text) })
	w.undoes(w.undoes(handle, 2, "a=could not copy it first"), 2)
	w.has("a="+text, "b="+text, "c="+text)
}

func TestUndoCopiesAFileOnceForManyEdits(t *testing.T) {
	w := newWorld(t, "a=first")
	handle := w.work(func(j *Journal) {
		for i := range 5 {
			w.edit(j, "a", fmt.Sprint(i))
		}
	})
	before := len(w.copies())
	w.undoes(handle, 1)
	w.has("a=first")
	if made := len(w.copies()) - before; made != 1 {
		t.Errorf("undo made %d copies", made)
	}
}

func TestUndoWaitsForOtherWorkOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		handle := w.work(func(j *Journal) { w.write(j, "a", "1"); w.write(j, "b", "2") })
		release, _ := w.locks.Acquire(t.Context(), []files.File{files.Resolve(w.root)}, files.Holder{})
		began := time.Now()
		w.work(func(j *Journal) {
			_, err := j.Undo(t.Context(), handle, UndoOptions{Locks: &w.locks, Redactor: redactor{}})
			if !fault.Is(err, fault.Timeout) || time.Since(began) >= time.Minute {
				t.Errorf("undo gave %v after %v", err, time.Since(began))
			}
		})
		release()
		w.undoes(handle, 2)
	})
}

func TestTypedTextIsNoPath(t *testing.T) {
	w := newWorld(t, "a [redacted].txt=1")
	handle := w.work(func(j *Journal) {
		w.before(j, "type", "text", filepath.VolumeName(w.root)+string(filepath.Separator)+"hunter2").After(false, nil)
		w.before(j, "delete", "value", "a [redacted].txt").After(os.Remove(w.path("a [redacted].txt")) != nil, nil)
	})
	if journal, _ := os.ReadFile(w.find(handle).path); strings.Contains(string(journal), "hunter2") {
		t.Errorf("the journal is %s", journal)
	}
	w.undoes(handle, 1)
}

func TestParentsThatAToolMadeAreTold(t *testing.T) {
	w := newWorld(t)
	handle := w.work(func(j *Journal) {
		w.before(j, "create_directory", "path", "a/b").After(os.MkdirAll(w.path("a/b"), 0o777) != nil, nil)
	})
	if undone, _ := w.undo(handle, false); undone.RemovedFolders != 1 || !undone.KeepsParents {
		t.Errorf("undo did %+v", undone)
	}
	w.has("a=/")
}

func TestASummarySaysWhere(t *testing.T) {
	w := newWorld(t, "in/a=1", "in/old/b=2", "x/y/z/c=3")
	t.Setenv("HOME", w.root)
	t.Setenv("USERPROFILE", w.root)
	for want, handle := range map[string]string{
		"files.create_directory, files.move_file ×2 (~/in)": w.work(func(j *Journal) { w.mkdir(j, "out"); w.move(j, "in/a", "out"); w.move(j, "in/old/b", "out") }),
		"files.write_file (…/y/z/c)":                        w.work(func(j *Journal) { w.write(j, "x/y/z/c", "4") }),
		"files.click":                                       w.work(func(j *Journal) { w.before(j, "click").After(false, nil) }),
	} {
		if got := filepath.ToSlash(w.find(handle).Summary()); got != want {
			t.Errorf("got %s, not %s", got, want)
		}
	}
}

func TestAHardLinkIsNotBrokenInSilence(t *testing.T) {
	w := newWorld(t, "a=1")
	w.must(os.Link(w.path("a"), w.path("b")))
	handle := w.work(func(j *Journal) { w.edit(j, "a", "22") })
	w.undoes(handle, 0, "a=hard links")
	w.forces(handle)
	w.has("a=1", "b=22")
}

func TestAFileThatTheWriteNamesItself(t *testing.T) {
	w := newWorld(t)
	w.undoes(w.work(func(j *Journal) {
		write := w.before(j, "writeFile")
		w.put("out.csv", "1")
		write.Created(filepath.Join(w.root, "out.csv"))
		write.After(false, nil)
	}), 1)
	w.has()
}

func BenchmarkSmallWrite(b *testing.B) {
	w := newWorld(b)
	for b.Loop() {
		w.work(func(j *Journal) {
			j.Before(b.Context(), Call{Server: "s", Tool: "click", Arguments: []byte(`{"text":"hello","id":7}`), Redactor: redactor{}}).After(false, nil)
		})
	}
}
