package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/activity"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/files"
)

const journalFormat = 1

// A line is one line of a journal, and has one of these members. The line break comes before each line but the first,
// so that a line which a full disk cut short does not spoil the next.
type line struct {
	Work   *header    `json:"work,omitempty"`
	Before *beginning `json:"before,omitempty"`
	After  *ending    `json:"after,omitempty"`
	Status string     `json:"status,omitempty"` // the work has ended
	Undone *mark      `json:"undone,omitempty"`
}

type header struct {
	Format int    `json:"format"`
	Handle string `json:"handle"`
	caller.Identity
	// StartedAt is the time of the first write.
	StartedAt time.Time `json:"startedAt"`
	Title     string    `json:"title,omitempty"`
	Undoes    string    `json:"undoes,omitempty"` // the handle of the work that this one reverses
	Process   string    `json:"process"`
}

// A beginning is a write as it was about to leave.
type beginning struct {
	Number    int             `json:"n"`
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	IsDelete  bool            `json:"isDelete,omitempty"`
	IsMove    bool            `json:"isMove,omitempty"`
	Entries   []entry         `json:"entries,omitempty"`
}

// An ending is how a write ended.
type ending struct {
	Number    int    `json:"n"`
	Outcome   string `json:"outcome"`
	DidNotRun bool   `json:"didNotRun,omitempty"`
	IsUnknown bool   `json:"isUnknown,omitempty"`
	// Added has the files that the write turned out to create. They are numbered after its other entries.
	Added []entry `json:"added,omitempty"`
	// Stats has the entries that changed, by their index.
	Stats map[int]stat `json:"stats,omitempty"`
}

// A mark says that undo has reversed one change of a write.
type mark struct {
	Number int      `json:"n"`
	Paths  []string `json:"paths"`
}

// A Journal records the writes of one piece of work. It is safe for concurrent use. A failure to write it fails no call,
// and Report tells of it.
type Journal struct {
	store  *Store
	copies atomic.Int64 // numbers the copies
	// copyPrefix is set for an undo. It counts the copies towards the share of the identity whose work is undone.
	copyPrefix string
	// room is how many more bytes it may copy without pushing its own copies out of the store.
	room atomic.Int64

	mu       sync.Mutex
	header   header
	name     string // empty until the first line
	tier     tier
	file     *os.File // nil while it is not open
	size     int64
	isClosed bool

	writes  int
	needs   tier // the lowest in which the finished writes may be kept
	changed tally
	report  Report
}

// Begin returns the journal of a piece of work, and touches no file until the first write. title says what the work
// is, unless it is a single call. The caller calls Close.
func (s *Store) Begin(handle string, identity caller.Identity, title string) *Journal {
	j := &Journal{store: s, header: header{Format: journalFormat, Handle: handle, Identity: identity, Title: title}}
	j.room.Store(s.capacity() / 8 * 7) // the rest is for the copies that its undo makes
	return j
}

// A Call is a write that is about to leave.
type Call struct {
	Server, Tool string
	Arguments    []byte
	IsDelete     bool
	// Files are those that it names. The caller holds their locks until After.
	Files []files.File
	// Details keeps every text of the arguments.
	Details  bool
	Redactor Redactor
}

// A Redactor hides secrets.
type Redactor interface {
	// Text is for arguments. It also hides short secrets and the values of ordinary variables.
	Text(text string) string
	// Result is for the paths that undo needs, and hides only credentials. A file whose path it changes is not covered.
	Result(json []byte) []byte
}

// A Write is a call that has its line in a journal.
type Write struct {
	journal  *Journal
	redactor Redactor
	beginning
	added []entry
	err   error // why its line was not written
}

// Before copies what a write may change, and adds its line. The caller sends it, and then calls After.
func (j *Journal) Before(ctx context.Context, call Call) *Write {
	call.Files = slices.DeleteFunc(slices.Clone(call.Files), isTypedText)
	return j.before(ctx, call, sourcesOf(call))
}

// isTypedText reports whether a text that starts with a slash is more likely a password or a message than a path.
func isTypedText(file files.File) bool {
	if file.IsRemote || !textKey().MatchString(file.Key) {
		return false
	}
	parent := filepath.Dir(file.Path)
	return look(file.Path).Kind == missing && (parent == filepath.Dir(parent) || look(parent).Kind == missing)
}

func (j *Journal) before(ctx context.Context, call Call, sources []string) *Write {
	w := &Write{journal: j, redactor: call.Redactor, beginning: beginning{
		Server: call.Server, Tool: call.Tool, Arguments: abridgeArguments(call), IsDelete: call.IsDelete,
		IsMove: len(sources) > 0, Entries: j.takeSnapshot(ctx, call, sources),
	}}
	needs := onlyCalls
	for i, e := range w.Entries {
		if needs = max(needs, withChanges); e.Copy != "" {
			needs = withCopies
		}
		if !utf8.ValidString(e.Path) {
			w.Entries[i].RawPath = []byte(e.Path)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.writes++
	w.Number = j.writes
	w.err = j.appendLocked(w.encode(line{Before: &w.beginning}), needs)
	return w
}

var (
	textKey  = lazy.Regexp(`(?i)(text|value|content|body|message|password|secret|token)$`)
	nameKey  = lazy.Regexp(`(?i)(id|name)s?$`)
	sqlKey   = lazy.Regexp(`(?i)sql|quer(y|ies)|statement`)
	sqlStart = lazy.Regexp(`(?i)^\s*(--|/\*|\(|(select|insert|update|delete|create|alter|drop|truncate|replace|merge|with|begin|pragma|grant|revoke|call|exec|execute|set|copy|vacuum)\s)`)
)

// abridgeArguments keeps the texts that tell what was written to. Any other may be a typed password.
func abridgeArguments(call Call) json.RawMessage {
	names := map[string]bool{}
	for _, file := range call.Files {
		names[strings.ToLower(filepath.Base(file.Path))] = true
	}
	isFile := func(text string) bool {
		return len(names) > 0 && !strings.Contains(text, "\n") && (names[strings.ToLower(filepath.Base(text))] || strings.HasPrefix(text, "file:"))
	}
	return activity.Redactor(call.Redactor.Text).SomeArguments(call.Arguments, func(key, text string) bool {
		return call.Details || nameKey().MatchString(key) || sqlKey().MatchString(key) && sqlStart().MatchString(text) || isFile(text)
	})
}

// encode redacts a line that has paths. The arguments were redacted before they were cut.
func (w *Write) encode(l line) []byte {
	if len(w.Entries) == 0 {
		return encode(l)
	}
	return append([]byte{'\n'}, w.redactor.Result(encode(l)[1:])...)
}

func encode(l line) []byte {
	data, _ := jsonenc.Marshal(l) // the arguments are valid JSON, and nothing else can fail
	return append([]byte{'\n'}, data...)
}

// Created says that the write has made a new file, whose path was not known before.
func (w *Write) Created(path string) {
	if file := files.Resolve(path); w != nil && !file.IsRemote {
		w.added = append(w.added, entry{Path: file.Path})
	}
}

// After adds how a write ended and what it changed, and drops the copies of the rest. isError is that of its result.
// It does nothing for a nil Write.
func (w *Write) After(isError bool, err error) {
	if w == nil {
		return
	}
	end := ending{Number: w.Number, Outcome: activity.Done, Added: w.added}
	if failure := fault.From(err); failure != nil {
		end.Outcome, end.DidNotRun, end.IsUnknown = string(failure.Code), !failure.Stage.MayHaveRun(), failure.Stage == fault.Unknown
	} else if isError {
		end.Outcome = activity.ToolError
	}
	w.Entries = append(w.Entries, w.added...)
	if !end.DidNotRun {
		end.Stats = lookAgain(w.Entries, w.IsMove)
	}
	ended := &pastWrite{w.beginning, end, changesOf(&w.beginning, end.Stats)}
	needs := onlyCalls
	if ended.mayHaveChangedFiles() {
		needs = withChanges
	}
	isNeeded := map[string]bool{}
	for _, c := range ended.changes {
		isNeeded[c.Copy] = c.to == "" // a move is reversed without one
	}

	j := w.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	isRecorded := w.err == nil
	if isRecorded {
		w.err = j.appendLocked(w.encode(line{After: &end}), needs)
	}
	for _, e := range w.Entries {
		switch {
		case e.Copy == "":
		case isRecorded && (isNeeded[e.Copy] || end.IsUnknown):
			needs = withCopies
		default:
			_ = os.Remove(j.store.copyPath(e.Copy))
			j.room.Add(e.Size)
		}
	}
	j.needs = max(j.needs, needs)
	w.reportLocked(ended.changes)
}

// reportLocked adds a write's changes to what Report will say.
func (w *Write) reportLocked(changes []change) {
	j := w.journal
	for _, c := range changes {
		earlier := j.changed.at[c.Path]
		switch why := w.whyNotCovered(c); {
		case why == "":
			j.report.CanUndo = true
		case w.err == nil && c.isEdit() && earlier != nil && earlier.Change != Moved: // undo needs only the first copy
		default:
			j.report.NotCovered++
			j.report.Path, j.report.Why = cmp.Or(j.report.Path, w.redactor.Text(c.Path)), cmp.Or(j.report.Why, why)
		}
	}
	j.changed.add(changes)
}

// whyNotCovered says why undo will not be able to reverse a change, or returns "".
func (w *Write) whyNotCovered(c change) string {
	paths := []byte(jsonenc.Quote(c.Path + "\n" + c.to))
	switch {
	case w.err != nil:
		return "the journal could not be written: " + reasonOf(w.err)
	case !bytes.Equal(w.redactor.Result(paths), paths):
		return "its path holds a credential"
	case c.to == "":
		return c.NoCopy
	}
	return ""
}

// appendLocked adds a line to the journal, which it first creates in, or moves to, at least the given tier.
func (j *Journal) appendLocked(data []byte, least tier) (err error) {
	if j.size == 0 {
		if j.header.Process, err = j.store.processes.Announce(); err != nil {
			return err
		}
		if j.name == "" {
			j.header.StartedAt = time.Now()
			j.name, j.tier = j.store.journalName(j.header), least
		}
		data = append(encode(line{Work: &j.header})[1:], data...)
	}
	if err := j.rewriteIfEvictedLocked(); err != nil {
		return err
	}
	if least > j.tier {
		j.moveLocked(least)
	}
	if j.file == nil {
		flag := os.O_APPEND
		if j.size == 0 {
			flag |= os.O_TRUNC // a full disk may have left a part of the header
		}
		if j.file, err = create(j.path(j.tier), flag); err != nil {
			return err
		}
	}
	if _, err = j.file.Write(data); err == nil {
		j.size += int64(len(data))
	}
	if err != nil || j.isClosed {
		j.closeFileLocked()
	}
	return err
}

// rewriteIfEvictedLocked brings back a journal that the store removed to make room while its work ran. Without it, undo
// could not even say which files have lost their copies. The open file still has the content.
func (j *Journal) rewriteIfEvictedLocked() error {
	if j.file == nil || paths.Exists(j.path(j.tier)) {
		return nil
	}
	content, err := io.ReadAll(io.NewSectionReader(j.file, 0, math.MaxInt64))
	if err == nil {
		err = state.WriteFile(j.path(j.tier), content)
	}
	if err == nil {
		j.closeFileLocked()
	}
	return err
}

func (j *Journal) path(in tier) string { return filepath.Join(j.store.tiers[in].Dir, j.name) }

func (j *Journal) closeFileLocked() {
	if j.file != nil {
		_ = j.file.Close() // each write has had its answer
		j.file = nil
	}
}

// moveLocked changes the journal's tier. If that fails, as on Windows while it is read, the journal stays in use where it is.
func (j *Journal) moveLocked(to tier) {
	j.closeFileLocked()
	if state.MakeDir(j.store.tiers[to].Dir) == nil && os.Rename(j.path(j.tier), j.path(to)) == nil {
		j.tier = to
	}
}

// Close adds the status with which the work ended, if it wrote anything.
func (j *Journal) Close(status string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.isClosed = true
	if j.name == "" {
		return
	}
	defer j.closeFileLocked()
	_ = j.appendLocked(encode(line{Status: status}), onlyCalls) // without this line, the work ends when its process does
	if j.needs != j.tier {
		j.moveLocked(j.needs)
	}
	j.store.tiers[j.tier].Reserve(j.path(j.tier), j.size)
}

// A Report says what a piece of work has done to files so far.
type Report struct {
	Changed int
	CanUndo bool // at least one change
	// NotCovered counts the changes that undo cannot reverse. Path and Why are those of the first.
	NotCovered int
	Path, Why  string
}

// Report counts the writes that have ended.
func (j *Journal) Report() Report {
	j.mu.Lock()
	defer j.mu.Unlock()
	report := j.report
	report.Changed = Count(j.changed.list())
	return report
}
