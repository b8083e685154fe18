package history

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestLinksAreRecordedAndNotFollowedInAFolder(t *testing.T) {
	w := newWorld(t, "outside/a=1", "folder/b=2", "folder/\xff=3")
	w.must(os.Symlink("../outside", w.path("folder/out")))
	w.must(os.Symlink("outside/a", w.path("alias")))
	w.must(syscall.Mkfifo(w.path("folder/pipe"), 0o600))
	old := time.Unix(1e9, 0)
	w.must(os.Chmod(w.path("folder/b"), 0o751))
	w.must(os.Chtimes(w.path("folder"), old, old))
	w.must(os.Chmod(w.path("folder"), 0o750))
	handle := w.work(func(j *Journal) {
		w.edit(j, "folder/pipe/x", "")
		w.remove(j, "folder")
		w.edit(j, "alias", "through")
		w.write(j, "alias", "instead")
	})
	w.undoes(handle, 5)
	w.has("outside/a=1", "folder/b=2", "folder/\xff=3", "folder/out=-> ../outside", "alias=-> outside/a")
	if s := look(w.path("folder")); s.Mode != 0o750 || s.Time != old.UnixNano() || look(w.path("folder/b")).Mode != 0o751 {
		t.Errorf("a mode or time is lost: %+v", s)
	}
}

func TestUndoFollowsNoNewLink(t *testing.T) {
	w := newWorld(t, "folder/a=1", "elsewhere/b=2")
	handle := w.work(func(j *Journal) { w.remove(j, "folder/a") })
	w.must(os.Remove(w.path("folder")))
	w.must(os.Symlink("elsewhere", w.path("folder")))
	w.undoes(handle, 0, "folder/a=has become a link")
	w.has("elsewhere/b=2", "folder=-> elsewhere")
}

func TestAMoveToAnotherFileSystem(t *testing.T) {
	w := newWorld(t, "a=1", "folder/b=2")
	far, err := os.MkdirTemp("/dev/shm", "queqiao-mcp-test-")
	w.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(far) })
	first := look(w.path("a"))
	handle := w.work(func(j *Journal) {
		write := w.before(j, "move", "source", "a", "destination", filepath.Join(far, "z"))
		w.put(filepath.Join(far, "z"), "1")
		write.After(os.Remove(w.path("a")) != nil, nil)
		write = w.before(j, "move", "source", "folder", "destination", far)
		w.put(filepath.Join(far, "folder/b"), "2")
		write.After(os.RemoveAll(w.path("folder")) != nil, nil)
	})
	again := w.undoes(handle, 1, filepath.Join(far, "folder")+"=between drives")
	w.has("a=1")
	if !look(w.path("a")).equals(first) || look(filepath.Join(far, "z")).Kind != missing {
		t.Error("the file did not move back as it was")
	}
	w.undoes(again, 1)
	w.has()
}
