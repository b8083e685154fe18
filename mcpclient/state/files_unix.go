//go:build unix

package state

import "os"

// MakeDir creates a folder, and its missing parents, for this user alone.
func MakeDir(path string) error { return os.MkdirAll(path, 0o700) }

func replace(from, to string) error { return os.Rename(from, to) }
