package spool

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func TestReplaceKeepsToItsBoundsAfterEveryWrite(t *testing.T) {
	const maxFiles, maxBytes = 100, 100_000
	for _, size := range []int{10, 1500} { // the first meets the bound on files, and the second that on bytes
		folder := &Folder{Dir: t.TempDir(), Lifetime: time.Hour, MaxBytes: maxBytes, MaxFiles: maxFiles}
		t.Cleanup(folder.Close)
		most := min(maxFiles, maxBytes/size)
		for n := range 2 * most {
			if err := folder.Replace(File{Path: folder.Path("owner", fmt.Sprint(n)), Data: make([]byte, size)}); err != nil {
				t.Fatal(err)
			}
			files, _ := os.ReadDir(folder.Dir)
			if least := min(n+1, most-maxFiles/spareShare); len(files) < least || len(files) > most {
				t.Fatalf("%d writes of %d bytes left %d files, want %d to %d", n+1, size, len(files), least, most)
			}
		}
	}
}
