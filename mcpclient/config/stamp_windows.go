package config

import (
	"os"
	"syscall"
)

// stampOf lets the creation time stand for the file's identity, which Windows tells only for an open file.
func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	created := info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds()
	modified := info.ModTime().UnixNano()
	return stamp{identity: uint64(created), size: info.Size(), modified: modified, changed: modified}
}
