//go:build unix

package oauth

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTokensAreForThisUserAlone(t *testing.T) {
	f := newFixture(t)
	f.login()
	for path, want := range map[string]os.FileMode{f.path(): 0o600, filepath.Dir(f.path()): 0o700} {
		info, err := os.Stat(path)
		must(t, err)
		equal(t, info.Mode().Perm(), want)
	}
}
