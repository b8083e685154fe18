//go:build unix

package state

import (
	"os"

	"golang.org/x/sys/unix"
)

// MakeDir creates a folder, and its missing parents, for this user alone.
func MakeDir(path string) error { return os.MkdirAll(path, 0o700) }

func replace(from, to string) error { return os.Rename(from, to) }

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{identity: stat.Ino, size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano()}
}
