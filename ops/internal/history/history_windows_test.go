package history

import (
	"testing"

	"golang.org/x/sys/windows"
)

func TestALockedFileIsSkippedAndTriedAgain(t *testing.T) {
	w := newWorld(t, "a=1", "b=2")
	handle := w.work(func(j *Journal) { w.write(j, "a", "x"); w.write(j, "b", "y") })
	lock, err := windows.CreateFile(windows.StringToUTF16Ptr(w.path("a")), windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, 0, 0)
	w.must(err)
	w.undoes(handle, 1, "a=could not copy it first")
	w.must(windows.CloseHandle(lock))
	w.undoes(handle, 1)
	w.has("a=1", "b=2")
}
