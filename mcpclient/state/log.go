package state

import (
	"errors"
	"os"
	"path/filepath"
)

// A Log is two files of lines. The current one replaces the older one when it would pass MaxFileBytes.
type Log struct {
	Older, Current string
	MaxFileBytes   int64
}

// Append adds all of lines to the current file, or none, as on a full disk. No file is kept open, so that any process
// may rotate it. Writers that must not lose a file to two rotations at once share a lock.
func (l Log) Append(lines []byte) error {
	if err := l.makeRoom(int64(len(lines))); err != nil {
		return err
	}
	file, err := os.OpenFile(l.Current, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	written, err := file.Write(lines)
	if err != nil && written > 0 {
		if info, statErr := file.Stat(); statErr == nil {
			_ = os.Truncate(l.Current, info.Size()-int64(written))
		}
	}
	return errors.Join(err, file.Close())
}

func (l Log) makeRoom(bytes int64) error {
	info, err := os.Stat(l.Current)
	if err != nil {
		return MakeDir(filepath.Dir(l.Current))
	}
	if info.Size()+bytes <= l.MaxFileBytes {
		return nil
	}
	// Windows refuses the rename while a viewer holds the file, which may then grow, but not without end.
	if err := os.Rename(l.Current, l.Older); err != nil && info.Size() > 2*l.MaxFileBytes {
		return err
	}
	return nil
}
