//go:build unix

package output

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNoLinkIsFollowedButTheOwners(t *testing.T) {
	workspace, elsewhere := t.TempDir(), t.TempDir()
	link := filepath.Join(workspace, "out")
	if os.Symlink(elsewhere, link) != nil || os.Symlink(filepath.Join(elsewhere, "a"), filepath.Join(workspace, "a")) != nil {
		t.Fatal("no links")
	}
	if path, err := Write(workspace, workspace, "a", nil); path != filepath.Join(workspace, "a-2") {
		t.Errorf("wrote %s, %v", path, err)
	}
	for _, folder := range []string{link, filepath.Join(link, "deeper")} {
		if path, err := Write(folder, workspace, "a", nil); err == nil {
			t.Errorf("wrote %s", path)
		}
	}
	if entries, _ := os.ReadDir(elsewhere); len(entries) > 0 {
		t.Errorf("made %v", entries)
	}
	if _, err := Write(link, t.TempDir(), "a", nil); err != nil {
		t.Error(err)
	}
}
