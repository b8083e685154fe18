package activity

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
)

const (
	// The record is two files, so it takes at most twice this.
	maxFileBytes = 5 << 20
	// maxLineBytes is more than an entry can take, since its names are cut to maxNameLength characters.
	maxLineBytes  = 4 << 10
	maxNameLength = 128
)

// Files returns the record's two files. The current one becomes the older one when it is full.
func Files(dir state.Dir) (older, current string) {
	return dir.Path("activity", "v1", "older.jsonl"), dir.Path("activity", "v1", "current.jsonl")
}

// appendEntries holds the file open only while it writes, so that any process may rotate it.
func appendEntries(ctx context.Context, dir state.Dir, entries []Entry) error {
	const usualLineBytes = 160
	lines := make([]byte, 0, len(entries)*usualLineBytes)
	for _, entry := range entries {
		entry.Time = entry.Time.UTC().Truncate(time.Millisecond)
		entry.WorkspaceID, entry.Server, entry.Tool = clip(entry.WorkspaceID), clip(entry.Server), clip(entry.Tool)
		line, err := jsonenc.Marshal(entry)
		if err != nil {
			return err
		}
		if len(lines)+len(line) < maxFileBytes {
			lines = append(append(lines, line...), '\n')
		}
	}
	unlock, err := state.Lock(ctx, dir.Path("activity", "v1", "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	older, current := Files(dir)
	if err := dropPartialLine(current); err != nil {
		return err
	}
	return state.Log{Older: older, Current: current, MaxFileBytes: maxFileBytes}.Append(lines)
}

func clip(name string) string {
	if len(name) <= maxNameLength {
		return name
	}
	return fmt.Sprintf("%.*s", maxNameLength, name)
}

// dropPartialLine removes the part of a line that a killed process left at the end of a file.
func dropPartialLine(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	tail := make([]byte, min(info.Size(), maxLineBytes))
	start := info.Size() - int64(len(tail))
	if _, err := file.ReadAt(tail, start); err != nil {
		return err
	}
	if end := start + int64(bytes.LastIndexByte(tail, '\n')+1); end < info.Size() {
		return file.Truncate(end)
	}
	return nil
}
