package state

import (
	"os"
	"syscall"
)

// stampOf uses the creation time as the file's identity, because Windows tells the real one only for an open file.
func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	created := info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds()
	modified := info.ModTime().UnixNano()
	return stamp{identity: uint64(created), size: info.Size(), modified: modified, changed: modified}
}
