//go:build unix

package state

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestLinesThatOnlyPartlyFitOnTheDiskAreTakenBack(t *testing.T) {
	const room = 1 << 20 // the limit holds for the test runner's own files too
	log := Log{Current: filepath.Join(t.TempDir(), "new", "log"), MaxFileBytes: 4 * room}
	if err := log.Append([]byte("first\n")); err != nil {
		t.Fatal(err)
	}
	var usual unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	failure := log.Append([]byte(strings.Repeat("a line\n", room/4)))
	if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile(log.Current); failure == nil || string(data) != "first\n" {
		t.Errorf("the error is %v, and the file has %d bytes", failure, len(data))
	}
}
