package activity

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
)

// lockTimeout keeps a stopped process that holds a lock from delaying our exit.
const lockTimeout = 500 * time.Millisecond

// A Kind names one of a caller's logs.
type Kind string

// The kinds.
const (
	Calls   Kind = "calls"   // that may have run
	Refused Kind = "refused" // calls that certainly did not
	Scripts Kind = "scripts" // a line for the start of each, and one for its end
)

// maxFileBytes bounds each of a log's two files.
func (k Kind) maxFileBytes() int {
	if k == Refused {
		return 1 << 20
	}
	return 5 << 20
}

func (k Kind) logIn(folder string) state.Log {
	base := filepath.Join(folder, string(k))
	return state.Log{Older: base + ".old.jsonl", Current: base + ".jsonl", MaxFileBytes: int64(k.maxFileBytes())}
}

type logID struct {
	identity string
	kind     Kind
}

func appendEntries(dir state.Dir, id logID, batch queue) error {
	lines := bytes.NewBuffer(make([]byte, 0, batch.bytes))
	encoder := jsonenc.NewEncoder(lines)
	for i := range batch.entries {
		if before := lines.Len(); encoder.Encode(&batch.entries[i]) != nil || lines.Len() > id.kind.maxFileBytes() {
			lines.Truncate(before)
		}
	}
	folder := dir.Path("activity", "v2", state.FileName(id.identity))
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	unlock, err := state.Lock(ctx, filepath.Join(folder, "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	log := id.kind.logIn(folder)
	if err := dropPartialLine(log.Current); err != nil {
		return err
	}
	return log.Append(lines.Bytes())
}

// dropPartialLine removes the part of a line that a killed process left at the end of a file.
func dropPartialLine(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	var last [1]byte
	if _, err := file.ReadAt(last[:], info.Size()-1); err != nil || last[0] == '\n' {
		return err
	}
	all, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.Truncate(path, int64(bytes.LastIndexByte(all, '\n')+1))
}
