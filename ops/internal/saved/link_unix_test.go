//go:build unix

package saved

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/state"
)

func TestALinkStaysALink(t *testing.T) {
	s := NewStore(state.Dir(t.TempDir()), "config.json")
	stored, target := save(t, s, "job", "return 1"), filepath.Join(t.TempDir(), "job.js")
	if err := errors.Join(os.Rename(stored.Path, target), os.Chmod(target, 0o644), os.Symlink(target, stored.Path)); err != nil {
		t.Fatal(err)
	}
	save(t, s, "job", "return 2")
	text, _ := os.ReadFile(target)
	info, _ := os.Stat(target)
	beside, _ := os.ReadDir(filepath.Dir(target))
	if link, _ := os.Readlink(stored.Path); link != target || !strings.HasSuffix(string(text), "return 2") || info.Mode().Perm() != 0o644 || len(beside) != 1 {
		t.Errorf("the link leads to %q, which has %q, mode %v and %d files beside it", link, text, info.Mode(), len(beside))
	}
}
