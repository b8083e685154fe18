package history

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/files"
)

// The statuses of work whose journal has no end. They are those of a job.
const (
	Running     = "running"
	Interrupted = "interrupted" // its process is gone
	Unknown     = "unknown"     // its journal cannot be read
)

// A Past is a piece of work as its journal tells it.
type Past struct {
	Handle string
	// Identity is empty if the status is Unknown.
	Identity  caller.Identity
	Status    string
	StartedAt time.Time
	// IsDamaged says that a part of the journal could not be read.
	IsDamaged bool

	header header
	path   string
	writes []*pastWrite // the oldest first
	marks  []mark
}

// A pastWrite is a write in a journal that was read.
type pastWrite struct {
	beginning
	end     ending
	changes []change
}

// read returns nil if a journal is gone, or belongs to an earlier Workspace that had the same id and another root.
func (s *Store) read(journal journalFile, identity *caller.Identity) *Past {
	work := s.parse(journal)
	if work != nil && work.Status == Running && !s.processes.IsAlive(work.header.Process) {
		work = s.parse(journal) // it may have ended just before its process did
		if work != nil && work.Status == Running {
			work.Status = Interrupted
		}
	}
	if work == nil || work.Status != Unknown && identity != nil && !identity.Owns(work.Identity) {
		return nil
	}
	return work
}

func (s *Store) parse(journal journalFile) *Past {
	nanoseconds, _ := strconv.ParseInt(journal.time, 16, 64)
	work := &Past{Handle: journal.handle, Status: Unknown, StartedAt: time.Unix(0, nanoseconds), IsDamaged: true}
	var file io.ReadCloser
	err := fs.ErrNotExist
	for _, folder := range slices.Concat(s.tiers[journal.tier:], s.tiers[:journal.tier]) { // it may just have moved
		if errors.Is(err, fs.ErrNotExist) {
			work.path = filepath.Join(folder.Dir, journal.name)
			file, _, err = folder.Open(work.path)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return work
	}
	defer file.Close()

	reader, byNumber := bufio.NewReader(file), map[int]*pastWrite{}
	for isFirst := true; err == nil; isFirst = false {
		var data []byte
		var l line
		data, err = reader.ReadBytes('\n')
		isValid := json.Unmarshal(data, &l) == nil
		switch {
		case isFirst && (!isValid || l.Work == nil || l.Work.Format != journalFormat):
			return work
		case isFirst:
			work.header, work.Identity, work.Status, work.IsDamaged = *l.Work, l.Work.Identity, Running, false
		case !isValid || !work.addLine(l, byNumber):
			work.IsDamaged = true
		}
	}
	return work
}

// addLine reports whether the line made sense.
func (w *Past) addLine(l line, byNumber map[int]*pastWrite) bool {
	switch {
	case l.Before != nil:
		write := &pastWrite{beginning: *l.Before, end: ending{IsUnknown: true}}
		for i, e := range write.Entries {
			write.Entries[i].Path = cmp.Or(string(e.RawPath), e.Path)
		}
		w.writes, byNumber[write.Number] = append(w.writes, write), write
	case l.After != nil:
		write := byNumber[l.After.Number]
		if write == nil {
			return false
		}
		write.Entries = append(write.Entries, l.After.Added...)
		for i := range l.After.Stats {
			if i < 0 || i >= len(write.Entries) {
				return false
			}
		}
		write.end, write.changes = *l.After, changesOf(&write.beginning, l.After.Stats)
	case l.Undone != nil && len(l.Undone.Paths) > 0:
		w.marks = append(w.marks, *l.Undone)
	case l.Status != "":
		w.Status = l.Status
	default:
		return false
	}
	return true
}

// mayHaveChangedFiles also counts a write that names a file and whose outcome is unknown.
func (w *pastWrite) mayHaveChangedFiles() bool {
	return len(w.changes) > 0 || w.end.IsUnknown && len(w.Entries) > 0
}

func (w *Past) mayHaveChangedFiles() bool {
	return slices.ContainsFunc(w.writes, (*pastWrite).mayHaveChangedFiles)
}

// Files returns what the work is known to have changed, in the order in which it first did.
func (w *Past) Files() []File {
	var changed tally
	for _, write := range w.writes {
		changed.add(write.changes)
	}
	return changed.list()
}

// A PastCall is a write as history shows it.
type PastCall struct {
	Server    string          `json:"server,omitempty"` // writeFile and undo have none
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Outcome is "done", "tool_error", "running" or an error's code.
	Outcome string `json:"outcome,omitempty"`

	IsDelete bool `json:"-"`
}

// Calls returns the work's writes, the oldest first.
func (w *Past) Calls() []PastCall {
	if w.header.Undoes != "" {
		return []PastCall{{Tool: "undo", Arguments: fmt.Appendf(nil, `{"handle":%q}`, w.header.Undoes), Outcome: w.Status}}
	}
	unfinished := string(fault.OutcomeUnknown)
	if w.Status == Running {
		unfinished = Running
	}
	calls := []PastCall{}
	for _, write := range w.writes {
		calls = append(calls, PastCall{write.Server, write.Tool, write.Arguments, cmp.Or(write.end.Outcome, unfinished), write.IsDelete})
	}
	return calls
}

// Servers returns the names of the servers that the work wrote to.
func (w *Past) Servers() (names []string) {
	for _, write := range w.writes {
		if !slices.Contains(names, write.Server) {
			names = append(names, write.Server)
		}
	}
	return names
}

// Reversible returns each kind of call whose changes Undo would reverse, once and without arguments. For work that is
// itself an undo, they are the calls that it reversed.
func (w *Past) Reversible() (calls []PastCall) {
	for _, write := range w.writes {
		isSame := func(c PastCall) bool {
			return c.Server == write.Server && c.Tool == write.Tool && c.IsDelete == write.IsDelete
		}
		if write.mayHaveChangedFiles() && !slices.ContainsFunc(calls, isSame) {
			calls = append(calls, PastCall{Server: write.Server, Tool: write.Tool, IsDelete: write.IsDelete})
		}
	}
	return calls
}

// Summary says in a line what the work wrote, and where, as in "script: files.move_file ×60 (~/Downloads)".
func (w *Past) Summary() string {
	const mostTools = 3
	switch {
	case w.Status == Unknown:
		return "its journal cannot be read"
	case w.header.Undoes != "":
		return "undo of " + w.header.Undoes
	}
	var tools []string
	counts := map[string]int{}
	for _, write := range w.writes {
		tool := strings.TrimPrefix(write.Server+"."+write.Tool, ".")
		if counts[tool]++; counts[tool] == 1 {
			tools = append(tools, tool)
		}
	}
	for i, tool := range tools {
		if counts[tool] > 1 {
			tools[i] = fmt.Sprintf("%s ×%d", tool, counts[tool])
		}
	}
	if len(tools) > mostTools+1 {
		tools = append(tools[:mostTools], fmt.Sprintf("and %d other tools", len(tools)-mostTools))
	}
	summary := strings.Join(tools, ", ")
	if place := placeOf(w.Files()); place != "" {
		summary += " (" + place + ")"
	}
	if w.header.Title != "" {
		summary = w.header.Title + ": " + summary
	}
	return summary
}

// placeOf returns the end of the one changed file's path, or of the folder that held them all, or "" if that is the root.
// New files count only if there are no others, since a report or a destination may be anywhere.
func placeOf(changed []File) string {
	const mostNames, separator = 3, string(filepath.Separator)
	if old := slices.DeleteFunc(slices.Clone(changed), func(file File) bool { return file.Change == Created }); len(old) > 0 {
		changed = old
	}
	place := ""
	for _, file := range changed {
		for place = cmp.Or(place, file.Path); !files.Within(place, file.Path) && place != filepath.Dir(place); {
			place = filepath.Dir(place)
		}
	}
	if place == filepath.Dir(place) {
		return ""
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(place+separator, home+separator) {
		place = "~" + place[len(home):]
	}
	if names := strings.Split(place, separator); len(names) > mostNames+1 {
		return filepath.Join("…", filepath.Join(names[len(names)-mostNames:]...))
	}
	return place
}
