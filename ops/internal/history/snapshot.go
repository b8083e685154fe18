package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/files"
)

// These bound the copy that is made for one write.
const (
	maxCopyBytes = 256 << 20
	maxCopyFiles = 2000
)

// These say why there is no copy.
var (
	errTooLarge  = errors.New("a copy is at most 256 MiB or 2,000 files")
	errNoRoom    = errors.New("this work's copies fill the history's 2 GiB")
	errDatabase  = errors.New("it is a database that is in use")
	errNotCopied = errors.New("the tool did not say that it would replace or delete it")
)

// An entry is a path that a write may change, as it was before the write.
type entry struct {
	Path string `json:"path"`
	// RawPath stands for a Path that is not UTF-8.
	RawPath []byte `json:"rawPath,omitempty"`
	stat
	// Copy names a file in the store.
	Copy string `json:"copy,omitempty"`
	// NoCopy says why the entry cannot be restored, or is empty.
	NoCopy string `json:"noCopy,omitempty"`
	// NoParent says that its folder was missing too.
	NoParent bool `json:"noParent,omitempty"`

	isSource     bool // of a move
	mayBeRespelt bool
}

var (
	moveTool       = lazy.Regexp(`(^|[^A-Za-z])(?i:move|rename|mv)([^a-z]|$)|(Move|Rename)([^a-z]|$)`)
	sourceKey      = lazy.Regexp(`(?i)source|src|from|^old|^orig`)
	destinationKey = lazy.Regexp(`(?i:dest|dst|target|^new)|^to([^a-z]|$)`)
)

// sourcesOf returns the keys under which a tool that is named move or rename takes what it moves.
func sourcesOf(call Call) (sources []string) {
	if len(call.Files) < 2 || !moveTool().MatchString(call.Tool) {
		return nil
	}
	var keys []string
	for _, file := range call.Files {
		if !slices.Contains(keys, file.Key) {
			keys = append(keys, file.Key)
		}
	}
	hasDestination := slices.ContainsFunc(keys, destinationKey().MatchString)
	for _, key := range keys {
		if !destinationKey().MatchString(key) && (hasDestination || sourceKey().MatchString(key)) {
			sources = append(sources, key)
		}
	}
	if len(sources) == len(keys) {
		return nil
	}
	return sources
}

// A snapshot gathers the entries of one write.
type snapshot struct {
	ctx     context.Context
	journal *Journal
	entries []entry
	index   map[string]int // of each path in entries

	stateFolder, storeFolder string
	files, bytes             int64 // copied so far
}

// takeSnapshot examines and copies what a call names. The files under the keys in sources are only moved.
func (j *Journal) takeSnapshot(ctx context.Context, call Call, sources []string) []entry {
	if len(call.Files) == 0 {
		return nil
	}
	s := &snapshot{ctx: ctx, journal: j, index: map[string]int{}}
	s.stateFolder, s.storeFolder = j.store.ownFolders()
	for _, file := range call.Files {
		s.addNamed(file, slices.Contains(sources, file.Key), mayRespell(call, file))
	}
	s.addNamesakes()

	// A "move" into an existing file may edit both, as one of a sheet between workbooks does, so then the source is copied too.
	overwrites := slices.ContainsFunc(s.entries, func(e entry) bool { return e.Kind == plainFile && !e.isSource })
	for i := range len(s.entries) { // not those that copyFolder adds
		switch e := s.entries[i]; {
		case e.isSource && (e.Kind == folder || e.Kind == plainFile && !overwrites):
			s.entries[i].NoCopy = errNotCopied.Error()
		case e.Kind == plainFile:
			s.copyFile(i)
		case e.Kind == folder && call.IsDelete:
			s.copyFolder(i)
		case e.Kind == folder && len(namesIn(e.Path, 1)) > 0:
			s.entries[i].NoCopy = errNotCopied.Error()
		}
	}
	return s.entries
}

// mayRespell reports whether a call may change only the case of a file's name. Where the system ignores case, such a
// call names a single file.
func mayRespell(call Call, file files.File) bool {
	const mostReadings = 32
	if len(call.Files) > mostReadings || !moveTool().MatchString(call.Tool) {
		return false
	}
	return !slices.ContainsFunc(call.Files, func(o files.File) bool { return o.Key != file.Key && !strings.EqualFold(o.Path, file.Path) })
}

func (s *snapshot) addNamed(file files.File, isSource, mayBeRespelt bool) {
	for _, path := range slices.Compact([]string{file.Path, file.Target}) {
		if file.IsRemote || path == filepath.Dir(path) || files.Within(s.storeFolder, path) { // "/" is more often text than a folder
			continue
		}
		e := entry{Path: path, stat: look(path), isSource: isSource}
		if e.Kind == missing {
			e.NoParent = look(filepath.Dir(path)).Kind == missing
		} else if mayBeRespelt {
			e.Path, e.mayBeRespelt = spelling(path), true
		}
		s.add(e)
	}
}

// add returns the index of an entry, which may have been there already.
func (s *snapshot) add(e entry) int {
	if _, known := s.index[e.Path]; !known {
		s.index[e.Path] = len(s.entries)
		s.entries = append(s.entries, e)
	}
	return s.index[e.Path]
}

// addNamesakes adds, in each named folder, the child that has the name of another named file. That is where a move
// into the folder lands, and what a tool means by a folder and a file's name.
func (s *snapshot) addNamesakes() {
	named, left := slices.Clone(s.entries), 2*maxCopyFiles
	for _, parent := range named {
		for _, e := range named {
			if parent.Kind != folder || left == 0 {
				break
			}
			child := filepath.Join(parent.Path, filepath.Base(e.Path))
			if _, known := s.index[child]; !known && e.Path != parent.Path {
				left--
				s.addNamed(files.Resolve(child), parent.isSource, false)
			}
		}
	}
}

// copyFolder copies a folder whole, or not at all if it is too large. It follows no link, and leaves out our own state,
// which changes during every call.
func (s *snapshot) copyFolder(index int) {
	found, count, folders, bytes := []entry{s.entries[index]}, s.files, 0, s.bytes
	for i := 0; i < len(found); i++ {
		if found[i].Kind != folder {
			continue
		}
		for _, name := range namesIn(found[i].Path, 2*maxCopyFiles+1) {
			path := filepath.Join(found[i].Path, name)
			if files.Same(path, s.stateFolder) || files.Same(path, s.storeFolder) {
				continue
			}
			e := entry{Path: path, stat: look(path)}
			found = append(found, e)
			if e.Kind == folder {
				folders++
			} else if known, isKnown := s.index[path]; !isKnown || s.entries[known].Copy == "" {
				count, bytes = count+1, bytes+e.Size
			}
			if count > maxCopyFiles || folders > maxCopyFiles || bytes > maxCopyBytes {
				s.entries[index].NoCopy = errTooLarge.Error()
				return
			}
		}
	}
	for _, e := range found {
		if i := s.add(e); e.Kind == plainFile {
			s.copyFile(i)
		}
	}
}

// copyFile gives an entry its Copy, or its NoCopy.
func (s *snapshot) copyFile(index int) {
	e := &s.entries[index]
	var err error
	switch {
	case e.Copy != "":
		return
	case isOpenDatabase(e.Path):
		err = errDatabase
	case s.files == maxCopyFiles || s.bytes+e.Size > maxCopyBytes:
		err = errTooLarge
	case e.Size > s.journal.room.Load():
		err = errNoRoom
	default:
		s.files, s.bytes = s.files+1, s.bytes+e.Size
		if err = s.ctx.Err(); err == nil {
			err = s.journal.keepCopy(e)
		}
	}
	e.NoCopy = reasonOf(err)
}

// keepCopy writes a copy under its final name. No journal names it before it is whole.
func (j *Journal) keepCopy(e *entry) error {
	copies := j.store.tiers[withCopies]
	name := fmt.Sprintf("%s%s-%d.copy", cmp.Or(j.copyPrefix, j.store.prefix(j.header.Identity)), j.header.Handle, j.copies.Add(1))
	path := filepath.Join(copies.Dir, name)
	if j.copyPrefix != "" { // an undo must keep all that it replaces
		copies.Pinned.Store(name, true)
	}
	copies.Reserve(path, e.Size)
	file, err := create(path, os.O_EXCL)
	if err != nil {
		return err
	}
	sum, err := readInto(file, e.Path, e.stat)
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(path)
		return err
	}
	e.Copy, e.Sum = name, sum
	j.room.Add(-e.Size)
	return nil
}

// copyPath returns where a copy is. Its name comes from a file, so it is not trusted to be a plain one.
func (s *Store) copyPath(name string) string {
	return filepath.Join(s.tiers[withCopies].Dir, filepath.Base(name))
}

// create opens a file of the store, and makes its folder if need be.
func create(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|flag, 0o600)
	if errors.Is(err, fs.ErrNotExist) && state.MakeDir(filepath.Dir(path)) == nil {
		return os.OpenFile(path, os.O_RDWR|os.O_CREATE|flag, 0o600)
	}
	return file, err
}

// reasonOf returns an error's text without the paths in it, which may be the store's, or "" for nil.
func reasonOf(err error) string {
	if err == nil {
		return ""
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return strings.TrimSuffix(err.Error(), ".")
}

// lookAgain returns the stat of each entry that is no longer as it was, by its index. What a move only moved is not read.
func lookAgain(entries []entry, isMove bool) map[int]stat {
	after := map[int]stat{}
	for i, e := range entries {
		now := look(e.Path)
		if e.mayBeRespelt && now.Kind != missing {
			if actual := spelling(e.Path); actual != e.Path {
				now.Spelling = actual
			}
		}
		hasArrived := now.ID != e.ID || now.Spelling != ""
		switch {
		case now.Kind == folder && hasArrived,
			// Only its content tells of a change that kept a file's size and fell within one tick of the clock.
			now.Kind == plainFile && !hasArrived && e.Sum != "",
			now.Kind == plainFile && !isMove && (hasArrived || !now.equals(e.stat)):
			now = now.summed(e.Path)
		}
		if hasArrived || !now.equals(e.stat) {
			after[i] = now
		}
	}
	return after
}
