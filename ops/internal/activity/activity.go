// Package activity records who called which tool, and how that ended. It never records a result.
//
// Each caller has logs of its own, one of each Kind, so that a full log drops no line of another caller or kind.
// Several processes may append to them at once.
package activity

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
)

const (
	// Calls that come in quick succession are written together, with this pause between two writes.
	writeInterval = 20 * time.Millisecond
	maxNameBytes  = 128
)

// The outcomes that are not an error's code.
const (
	Done      = "done"
	ToolError = "tool_error"
	// Only a script has these.
	Started = "started"
	Failed  = "failed"
)

// An Entry is one call, or the start or the end of a script. Its JSON is one line of the record.
type Entry struct {
	Time        time.Time `json:"time"`        // when it began
	WorkspaceID string    `json:"workspaceId"` // empty for the owner
	Server      string    `json:"server"`      // empty for a script, its writeFile, and an undo
	Tool        string    `json:"tool"`
	Outcome     string    `json:"outcome"`
	Ms          int64     `json:"ms"`
	Bytes       int       `json:"bytes"`                // of the server's whole result
	Run         string    `json:"run,omitempty"`        // the same for a script and all its calls
	Via         string    `json:"via,omitempty"`        // "serve" for its clients
	ApprovedBy  string    `json:"approvedBy,omitempty"` // how a call that needed approval got it

	// These are set only with "activity": "details". The caller redacts and bounds them.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Error     string          `json:"error,omitempty"`
	Code      string          `json:"code,omitempty"`
}

// Failed reports whether a call or a script failed, or was refused.
func (e Entry) Failed() bool { return e.Outcome != Done && e.Outcome != Started }

// size is about the bytes of the entry's line.
func (e Entry) size() int {
	const usualLineBytes = 160
	return usualLineBytes + len(e.Arguments) + len(e.Error) + len(e.Code)
}

// A Recorder writes entries in the background. A failure to write never reaches a call.
type Recorder struct {
	dir    state.Dir
	writer sync.WaitGroup
	open   context.Context // ends at Close
	close  context.CancelFunc

	mu      sync.Mutex
	pending map[logID]queue
	writing bool
}

// A queue holds the entries that wait for one log. If they cannot be written, as on a full disk, it grows to the size of
// one file, and later entries are dropped.
type queue struct {
	entries []Entry
	bytes   int
}

// NewRecorder touches no file until there is an entry. The caller calls Close.
func NewRecorder(dir state.Dir) *Recorder {
	r := &Recorder{dir: dir, pending: map[logID]queue{}}
	r.open, r.close = context.WithCancel(context.Background())
	return r
}

// Record queues an entry for a log of the caller with this identity, and returns at once.
func (r *Recorder) Record(identity string, kind Kind, entry Entry) {
	entry.Time = entry.Time.UTC().Truncate(time.Millisecond)
	for _, name := range []*string{&entry.WorkspaceID, &entry.Server, &entry.Tool} {
		*name = clip.Text(*name, maxNameBytes)
	}
	id := logID{identity, kind}
	r.mu.Lock()
	defer r.mu.Unlock()
	if waiting := r.pending[id]; waiting.bytes < kind.maxFileBytes() {
		r.pending[id] = queue{append(waiting.entries, entry), waiting.bytes + entry.size()}
	}
	if !r.writing && r.open.Err() == nil {
		r.writing = true
		r.writer.Go(r.writeUntilIdle)
	}
}

// writeUntilIdle stops when nothing is pending, or only what cannot be written. The next entry starts it again.
func (r *Recorder) writeUntilIdle() {
	for more := true; more; {
		failures := r.flush()
		select {
		case <-time.After(writeInterval):
		case <-r.open.Done():
		}
		r.mu.Lock()
		more = len(r.pending) > failures
		r.writing = more
		r.mu.Unlock()
	}
}

// flush writes what is pending, and returns for how many logs it could not. Only one goroutine runs it at a time.
func (r *Recorder) flush() (failures int) {
	r.mu.Lock()
	batches := maps.Clone(r.pending)
	r.mu.Unlock()
	for id, batch := range batches {
		if appendEntries(r.dir, id, batch) != nil {
			failures++
			continue
		}
		r.mu.Lock()
		if now := r.pending[id]; len(now.entries) > len(batch.entries) {
			r.pending[id] = queue{slices.Clone(now.entries[len(batch.entries):]), now.bytes - batch.bytes}
		} else {
			delete(r.pending, id)
		}
		r.mu.Unlock()
	}
	return failures
}

// Close writes what is pending. Later entries are dropped.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.close()
	r.mu.Unlock()
	r.writer.Wait()
	r.flush()
}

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
	log, err := openLog(path)
	if log.file == nil {
		return err
	}
	defer log.file.Close()
	if log.info.Size() == 0 {
		return nil
	}
	var last [1]byte
	if _, err := log.file.ReadAt(last[:], log.info.Size()-1); err != nil || last[0] == '\n' {
		return err
	}
	all, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.Truncate(path, int64(bytes.LastIndexByte(all, '\n')+1))
}
