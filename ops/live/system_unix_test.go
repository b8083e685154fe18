//go:build unix

package live

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyTheUserCanOpenTheSocket(t *testing.T) {
	for _, stateFolder := range []string{"s", strings.Repeat("long", 30)} {
		_, endpoint := startWorker(t, stateFolder)
		address := endpoint.listener.Addr().String()
		for _, path := range []string{address, filepath.Dir(address), endpoint.announcement} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s: %v, %v", path, info.Mode(), err)
			}
		}
		endpoint.Close()
		if left, _ := filepath.Glob(filepath.Dir(address) + "*"); strings.Contains(address, temporaryPrefix) && len(left) > 0 {
			t.Errorf("%s is left", left)
		}
	}
}
