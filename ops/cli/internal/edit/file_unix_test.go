//go:build unix

package edit

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLinksAndModeStay(t *testing.T) {
	folder := t.TempDir()
	link, target := filepath.Join(folder, "config.json"), filepath.Join(folder, "dotfiles", "mcp.json")
	must(t, os.Symlink("dotfiles/mcp.json", link))
	wantMode := func(want os.FileMode) {
		t.Helper()
		info, err := os.Stat(target)
		must(t, err)
		if _, err := os.Readlink(link); err != nil || info.Mode() != want {
			t.Errorf("got mode %v, want %v; link: %v", info.Mode(), want, err)
		}
	}
	must(t, addTo(t, link, "a", Entry{Command: "x"}))
	wantMode(0o600)
	must(t, os.Chmod(target, 0o664))
	must(t, Update(t.Context(), link, remove))
	wantMode(0o664)
	wantFile(t, target, "{\n  \"version\": 1,\n  \"servers\": {\n  }\n}\n")
}
