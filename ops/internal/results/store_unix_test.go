//go:build unix

package results

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"queqiao-mcp/mcpclient/state"
)

const fullDiskVariable = "RESULTS_TEST_FULL_DISK"

func TestMain(m *testing.M) {
	if dir := os.Getenv(fullDiskVariable); dir != "" {
		fmt.Print(fitOnAFullDisk(state.Dir(dir)))
		return
	}
	m.Run()
}

// fitOnAFullDisk has the kernel refuse a write part-way. The limit binds a whole process, so this runs in a child.
func fitOnAFullDisk(dir state.Dir) error {
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}); err != nil {
		return err
	}
	_, err := storeIn(dir, "config").FitCall([]byte(content(imageBlock("png"), textBlock(strings.Repeat("x", 2<<20)))), toFiles)
	return err
}

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), fullDiskVariable+"="+dir)
	output, err := child.Output()
	same(t, "error", err, nil)
	contains(t, string(output), "too_large: The call did run", dir, syscall.EFBIG.Error(), "Free some disk space")
	same(t, "files left", filesIn(storeIn(state.Dir(dir), "config")), 0)
}

func TestFilesAreForThisUserAlone(t *testing.T) {
	s := newStore(t)
	image, _ := savedFile(t, fitted(t, s.FitCall, content(imageBlock("png")), toFiles).Get("content.0.text"))
	for _, path := range []string{s.brief.Dir, image, s.documentPath(s.brief, owner, stored(t, s, fiveKB, 1000))} {
		info, err := os.Stat(path)
		if err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}
