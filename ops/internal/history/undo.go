package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/files"
)

// UndoOptions are what Undo needs beside the work.
type UndoOptions struct {
	// Force also reverses what is skipped for a doubt. It still keeps what it replaces, and moves onto no occupied path.
	Force bool
	Locks *files.Locks
	// Check may be nil. Its error is the reason why these files are skipped.
	Check    func([]files.File) error
	Redactor Redactor
}

// Undone is what Undo did.
type Undone struct {
	Restored int
	Skipped  []Skipped
	// Standing counts the writes that may have run, and changed no file that we know.
	Standing int
	// RemovedFolders counts those that the work had created.
	RemovedFolders int
	// KeepsParents says that a tool made folders on the way to a named path. They stay.
	KeepsParents bool
}

// A Skipped is a path that Undo left as it is.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// CanForce says that Force overrides the reason.
	CanForce bool `json:"-"`
}

// A doubt is a reason to skip that Force overrides.
type doubt string

func (d doubt) Error() string { return string(d) }

const (
	changedSince   doubt = "it has changed since"
	changedBetween doubt = "something else changed it between two writes, so only the later ones were reversed"
	unknownOutcome doubt = "the write's outcome is unknown, so something else may have changed it"
	hasOtherNames  doubt = "it has other hard links, which would keep the new content"
	mayBeOnlyCopy  doubt = "it may be all that is left of a file that cannot be restored"
)

var errNotEmpty = errors.New("the folder is not empty")

// An undoer is one run of Undo.
type undoer struct {
	UndoOptions
	ctx     context.Context
	stop    context.CancelCauseFunc
	journal *Journal
	work    *Past
	result  Undone

	// done has the changes that were reversed, by this undo or an earlier one.
	done map[doneKey]bool
	// oldest has, for each path, the number of the oldest write that was reversed there.
	oldest map[string]int
	// stuck has the paths of the skipped changes, and holdsStuck the folders above them. Older changes there must wait.
	stuck, holdsStuck map[string]bool
	// isSomethingLost says that a deleted file could not be restored. Then no created file is removed: it may be a backup.
	isSomethingLost bool
	// madeFolders are those that were restored for the present write.
	madeFolders []entry
}

type doneKey struct {
	number int
	path   string
}

// Undo reverses the changes of work that has ended, the newest first, as the writes of this journal. If ctx ends, or
// other work keeps a file in use, it stops between two files, and returns what it has done with the error.
func (j *Journal) Undo(ctx context.Context, handle string, options UndoOptions) (Undone, error) {
	unlock, err := state.Lock(ctx, j.store.path("undo.lock"))
	if ctx.Err() != nil && err != nil {
		return Undone{}, fault.Interrupted(ctx)
	} else if err != nil {
		return Undone{}, cannotRecord(err)
	}
	defer unlock()
	work := j.store.Find(nil, handle)[handle] // read under the lock, for the marks of an undo that has just ended
	switch {
	case work == nil:
		return Undone{}, fault.New(fault.HandleNotFound, "the journal of this work is gone, so nothing was changed.")
	case work.Status == Unknown:
		return Undone{}, fault.New(fault.InvalidRequest, "the journal of this work is damaged, or another version wrote it, so nothing was changed.")
	case work.Status == Running:
		return Undone{}, fault.New(fault.InvalidRequest, `this work is still running, so nothing was changed. "wait" for it or "cancel" it, and then undo it.`)
	}
	j.mu.Lock()
	j.header.Undoes = handle
	err = j.appendLocked(nil, onlyCalls)
	j.mu.Unlock()
	if err != nil {
		return Undone{}, cannotRecord(err)
	}

	stoppable, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	u := &undoer{
		UndoOptions: options, ctx: stoppable, stop: stop, journal: j, work: work, result: Undone{Skipped: []Skipped{}},
		done: map[doneKey]bool{}, oldest: map[string]int{}, stuck: map[string]bool{}, holdsStuck: map[string]bool{},
	}
	for _, m := range work.marks {
		u.remember(m)
	}
	mergeEdits(work.writes)
	u.protectCopies()
	defer j.store.tiers[withCopies].Pinned.Clear()
	for _, write := range slices.Backward(work.writes) {
		u.reverseWrite(write)
	}
	u.result.Restored = Count(slices.DeleteFunc(j.changed.list(), func(file File) bool { return u.stuck[cmp.Or(file.To, file.Path)] }))
	if ctx.Err() != nil {
		return u.result, fault.Interrupted(ctx)
	}
	return u.result, context.Cause(stoppable)
}

// mergeEdits joins the writes that changed a file one after another, with nothing else changing it in between. Undo then
// goes straight to the first content, and neither needs nor copies the others.
func mergeEdits(writes []*pastWrite) {
	first := map[string]*change{}
	for _, write := range writes {
		for i := range write.changes {
			switch c, earlier := &write.changes[i], first[write.changes[i].Path]; {
			case c.to != "" && c.Kind == folder:
				first = map[string]*change{}
			case c.to != "":
				delete(first, c.Path)
				delete(first, c.to)
			case c.isEdit() && !write.end.IsUnknown && earlier != nil && earlier.after.isSameFile(c.stat) && earlier.after.equals(c.stat):
				earlier.after, c.isMerged = c.after, true
			default:
				first[c.Path] = c
			}
		}
		if write.end.IsUnknown {
			first = map[string]*change{}
		}
	}
}

func cannotRecord(err error) error {
	return fault.New(fault.ConfigInvalid, "nothing was changed, because undo cannot write to the state folder (%s), and so could not keep what it replaces.", reasonOf(err))
}

// protectCopies pins the journal and the copies that undo has yet to restore, and counts those against its room. It also
// renews them in the order in which it needs them, so that another process evicts them last.
func (u *undoer) protectCopies() {
	j, pinned := u.journal, &u.journal.store.tiers[withCopies].Pinned
	j.copyPrefix = j.store.prefix(u.work.Identity)
	j.room.Store(j.store.capacity())
	protect := func(e entry) {
		if e.Copy != "" && os.Chtimes(j.store.copyPath(e.Copy), time.Time{}, time.Now()) == nil {
			j.room.Add(-e.Size)
			pinned.Store(e.Copy, true)
		}
	}
	for _, write := range slices.Backward(u.work.writes) {
		if write.end.IsUnknown {
			for _, e := range write.Entries {
				protect(e)
			}
			continue
		}
		for _, c := range write.changes {
			if !u.isDone(write, c) {
				protect(c.entry)
			}
		}
	}
	_ = os.Chtimes(u.work.path, time.Time{}, time.Now())
	pinned.Store(filepath.Base(u.work.path), true)
}

func (u *undoer) remember(m mark) {
	u.done[doneKey{m.Number, m.Paths[0]}] = true
	for _, path := range m.Paths {
		u.oldest[path] = min(cmp.Or(u.oldest[path], m.Number), m.Number)
	}
}

// isDone reports whether a change needs no reversing: it was merged into an earlier one, or was reversed already. After
// an unknown outcome it is also done once undo has reversed an older write to its path, or to a folder above.
func (u *undoer) isDone(write *pastWrite, c change) bool {
	isOlder := func(path string) bool { return u.oldest[path] != 0 && u.oldest[path] < write.Number }
	return c.isMerged || u.done[doneKey{write.Number, c.Path}] || write.end.IsUnknown && (isOlder(c.Path) || slices.ContainsFunc(slices.Collect(above(c.Path)), isOlder))
}

func (u *undoer) reverseWrite(write *pastWrite) {
	changes := write.changes
	if write.end.IsUnknown && u.ctx.Err() == nil { // the server may have gone on after we stopped waiting
		changes = u.changesUntilNow(write)
	}
	if len(changes) == 0 && len(write.changes) == 0 && !write.end.DidNotRun && u.work.header.Undoes == "" {
		u.result.Standing++
	}
	u.madeFolders = nil
	for _, c := range changes {
		if u.isDone(write, c) || u.ctx.Err() != nil {
			continue
		}
		if err := u.reverse(write, c); err != nil {
			u.skip(c, err)
		} else {
			u.mark(mark{write.Number, c.paths()})
		}
	}
	for i := range write.end.Stats {
		if e := write.Entries[i]; e.NoParent && !u.done[doneKey{write.Number, filepath.Dir(e.Path)}] && u.work.header.Undoes == "" {
			u.result.KeepsParents = true
		}
	}
	for _, e := range slices.Backward(u.madeFolders) { // only now, since filling a folder changes its time and needs a right to write
		_ = setModeAndTime(e.Path, e.stat)
	}
}

// changesUntilNow compares a write's entries with the present, except those below a folder that has become a link.
func (u *undoer) changesUntilNow(write *pastWrite) []change {
	inPlace := write.beginning
	inPlace.Entries = slices.DeleteFunc(slices.Clone(write.Entries), func(e entry) bool {
		_, err := locate(e.Path)
		return err != nil
	})
	return changesOf(&inPlace, lookAgain(inPlace.Entries, write.IsMove))
}

// mark records that a change was reversed. If that fails, a later undo finds the file as it should be, or skips it.
func (u *undoer) mark(m mark) {
	u.remember(m)
	if file, err := os.OpenFile(u.work.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.Write(encode(line{Undone: &m}))
		_ = file.Close()
	}
}

func (u *undoer) skip(c change, why error) {
	if u.ctx.Err() != nil {
		return
	}
	path := cmp.Or(c.to, c.Path)
	if !u.stuck[path] {
		_, canForce := errors.AsType[doubt](why)
		u.result.Skipped = append(u.result.Skipped, Skipped{path, reasonOf(why), canForce})
	}
	if c.after.Kind == missing && c.Kind != missing {
		u.isSomethingLost = true
	}
	if errors.Is(why, errNotEmpty) && c.Kind == missing { // older writes can still be reversed in it
		return
	}
	for _, path := range c.paths() {
		u.stuck[path] = true
		for parent := range above(path) {
			u.holdsStuck[parent] = true
		}
	}
}

// locate returns a recorded path as a File, without following a last link. It fails if the path now leads elsewhere.
func locate(path string) (files.File, error) {
	parent := files.Resolve(filepath.Dir(path))
	switch {
	case strings.Contains(path, "[redacted "):
		return files.File{}, errors.New("its path holds a credential, so it was not recorded")
	case !filepath.IsAbs(path) || parent.IsRemote || !files.Same(parent.Target, filepath.Dir(path)):
		return files.File{}, errors.New("a folder above it has become a link")
	}
	return files.File{Path: path, Target: path, Key: path}, nil
}

// reverse reverses one change, or says why not.
func (u *undoer) reverse(write *pastWrite, c change) error {
	var named []files.File
	for _, path := range c.paths() {
		if u.stuck[path] || isBelowAny(u.stuck, path) || c.to != "" && u.holdsStuck[path] {
			return errors.New("it depends on another path that was skipped")
		}
		file, err := locate(path)
		if err != nil {
			return err
		}
		named = append(named, file)
	}
	if u.Check != nil {
		if err := u.Check(named); err != nil {
			return errors.New(fault.From(err).Message)
		}
	}
	release, err := u.Locks.Acquire(u.ctx, named, files.Holder{Identity: u.journal.header.Identity, Name: "the undo " + u.journal.header.Handle})
	if err != nil {
		u.stop(err) // or each further file might wait as long
		return err
	}
	defer release()
	if isOpenDatabase(cmp.Or(c.to, c.Path)) {
		return errDatabase
	}
	if c.to != "" {
		return u.moveBack(write, c, named)
	}
	return u.restore(write, c, named)
}

// changed returns the doubt about a path that is not as a write left it.
func (u *undoer) changed(write *pastWrite, path string) error {
	if u.oldest[path] > write.Number {
		return changedBetween
	}
	return changedSince
}

// step changes files as a write of undo's own journal. It records the server and tool of the write that it reverses,
// since undoing the undo needs the same rights.
func (u *undoer) step(write *pastWrite, named []files.File, sources []string, do func(before []entry) error) error {
	call := Call{Server: write.Server, Tool: write.Tool, IsDelete: write.IsDelete, Files: named, Redactor: u.Redactor}
	own := u.journal.before(u.ctx, call, sources)
	if own.err != nil {
		own.After(false, fault.New(fault.Internal, "not recorded"))
		return fmt.Errorf("undo could not record it first (%s)", reasonOf(own.err))
	}
	err := do(own.Entries)
	own.After(err != nil, nil)
	return err
}

func (u *undoer) moveBack(write *pastWrite, c change, named []files.File) error {
	now, origin := look(c.to), look(c.Path)
	isRespelt := now.isSameFile(origin) && strings.EqualFold(c.to, c.Path)
	if now.Kind == folder || c.after.Sum != "" {
		now = now.summed(c.to)
	}
	// A folder that a later undo has restored has a new identity, and the same names in it.
	isAsLeft := now.matches(c.after) && (now.Kind != folder || now.isSameFile(c.after) || now.Sum == c.after.Sum)
	switch {
	case now.Kind == missing && origin.equals(c.stat), isRespelt && spelling(c.to) == c.Path:
		return nil
	case now.Kind != c.Kind:
		return errors.New("it is no longer there")
	case origin.Kind != missing && !isRespelt:
		return fmt.Errorf("its old place is taken: %s", c.Path)
	case !isAsLeft && !u.Force:
		return u.changed(write, c.to)
	}
	return u.step(write, named, []string{c.to}, func([]entry) error {
		if err := os.MkdirAll(filepath.Dir(c.Path), 0o777); err != nil {
			return err
		}
		if isRespelt {
			return respell(c.to, c.Path)
		}
		if look(c.Path).Kind != missing {
			return errChanging
		}
		if err := os.Rename(c.to, c.Path); !errors.Is(err, errOtherDrive) {
			return err
		}
		if isAsLeft {
			now.Mode, now.Time = c.Mode, c.Time // the move may not have kept them
		}
		return moveBetweenDrives(c.to, c.Path, now)
	})
}

// restore makes a path what it was before a write, which may be missing.
func (u *undoer) restore(write *pastWrite, c change, named []files.File) (err error) {
	now := look(c.Path)
	if now.Kind == plainFile {
		now = now.summed(c.Path)
	}
	var stored *os.File
	switch {
	case now.equals(c.stat), now.matches(c.stat) && !now.matches(c.after):
		return nil
	case c.NoCopy != "":
		return errors.New("there is no copy of it, because " + c.NoCopy)
	case c.Kind == plainFile:
		if stored, err = u.journal.store.openCopy(c.Copy); err != nil {
			return err
		}
		defer stored.Close()
	}
	if err := u.whyNotReplace(write, c, now); err != nil {
		return err
	}
	return u.step(write, named, nil, func(before []entry) error {
		switch {
		case len(before) == 0:
			return errors.New("it is one of the history's own files")
		case before[0].NoCopy != "":
			return fmt.Errorf("undo could not copy it first (%s)", before[0].NoCopy)
		case !before[0].equals(now):
			return errChanging
		}
		err := replace(c.Path, now, c.stat, func(to *os.File) error { return readCopy(to, stored, c.stat) })
		switch {
		case err != nil:
		case c.Kind == folder:
			u.madeFolders = append(u.madeFolders, c.entry)
		case c.Kind == plainFile:
			u.journal.room.Add(c.Size)
			u.journal.store.tiers[withCopies].Pinned.Delete(c.Copy)
		case now.Kind == folder:
			u.result.RemovedFolders++
		}
		return err
	})
}

// whyNotReplace returns the reason to leave what is now at a change's path, or nil.
func (u *undoer) whyNotReplace(write *pastWrite, c change, now stat) error {
	switch {
	case now.Kind == other:
		return errors.New("it is no longer a file that can be read")
	case now.Kind == folder && len(namesIn(c.Path, 1)) > 0:
		return errNotEmpty
	case u.Force:
		return nil
	case write.end.IsUnknown && now.Kind != missing:
		return unknownOutcome
	case !now.matches(c.after):
		return u.changed(write, c.Path)
	case c.Kind == plainFile && now.Kind == plainFile && now.hardLinks > 1:
		return hasOtherNames
	case c.Kind == missing && now.Kind == plainFile && (u.isSomethingLost || write.IsMove): // a move's source may be unknown to us
		return mayBeOnlyCopy
	}
	return nil
}

func (s *Store) openCopy(name string) (*os.File, error) {
	if look(s.copyPath(name)).Kind != plainFile {
		return nil, errors.New("its copy has expired, or made room for newer ones")
	}
	return os.OpenFile(s.copyPath(name), openFlags, 0)
}

// readCopy fails if a copy does not have the content that was recorded.
func readCopy(to io.Writer, stored io.Reader, want stat) error {
	sum, err := copyAndSum(to, stored, want.Size)
	if errors.Is(err, io.EOF) || err == nil && sum != want.Sum {
		return errors.New("its copy is damaged")
	}
	return err
}
