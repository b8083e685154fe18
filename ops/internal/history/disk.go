package history

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"queqiao-mcp/ops/internal/spool"
)

var errChanging = errors.New("it changed while it was being read")

type kind string

const (
	missing   kind = ""
	plainFile kind = "file"
	folder    kind = "folder"
	link      kind = "link"
	other     kind = "other" // a pipe or a device, or a path that cannot be examined
)

// A stat is what was at a path at one moment.
type stat struct {
	Kind kind        `json:"kind,omitempty"`
	ID   string      `json:"id,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	Time int64       `json:"time,omitempty"` // of the last modification, in nanoseconds since 1970
	Size int64       `json:"size,omitempty"`
	// Sum is the hash of a file's content or of a folder's names, if they were read.
	Sum  string `json:"sum,omitempty"`
	Link string `json:"link,omitempty"`
	// Spelling is the path as its folder spells it, after a rename that may have changed only its case.
	Spelling string `json:"spelling,omitempty"`

	hardLinks int
}

// look examines a path, without following a link or reading any content.
func look(path string) stat {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return stat{}
	case err != nil, info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0:
		return stat{Kind: other}
	}
	s := stat{Kind: folder}
	s.ID, s.hardLinks = identify(path, info)
	if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 { // a junction is irregular, and so is a file in OneDrive
		if target, err := os.Readlink(path); err == nil {
			return stat{Kind: link, ID: s.ID, Link: target}
		}
	}
	s.Mode, s.Time = info.Mode()&^fs.ModeType, info.ModTime().UnixNano()
	if !info.IsDir() {
		s.Kind, s.Size = plainFile, info.Size()
	}
	return s
}

// summed returns s with its Sum, if that can be had.
func (s stat) summed(path string) stat {
	switch {
	case s.Kind == plainFile && s.Size <= maxCopyBytes:
		s.Sum, _ = readInto(io.Discard, path, s)
	case s.Kind == folder:
		s.Sum = spool.Hash(16, slices.Sorted(slices.Values(namesIn(path, maxCopyFiles)))...)
	}
	return s
}

// matches reports whether two stats have the same content and mode. A file's time counts only if a Sum is missing, and
// any folder matches any other.
func (s stat) matches(o stat) bool {
	switch {
	case s.Kind != plainFile || o.Kind != plainFile:
		return s.Kind == o.Kind && s.Link == o.Link
	case s.Size != o.Size || s.Mode != o.Mode:
		return false
	case s.Sum != "" && o.Sum != "":
		return s.Sum == o.Sum
	}
	return s.Time == o.Time
}

// equals is matches, and a file's time always counts.
func (s stat) equals(o stat) bool { return s.matches(o) && (s.Kind != plainFile || s.Time == o.Time) }

func (s stat) isSameFile(o stat) bool { return s.ID != "" && s.ID == o.ID }

// readInto copies the file that s describes, and returns its Sum.
func readInto(to io.Writer, path string, s stat) (string, error) {
	file, err := os.OpenFile(path, openFlags, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if !look(path).equals(s) {
		return "", errChanging
	}
	sum, err := copyAndSum(to, file, s.Size)
	if err == nil && !look(path).equals(s) {
		return "", errChanging
	}
	return sum, err
}

// copyAndSum copies exactly size bytes, and returns their Sum.
func copyAndSum(to io.Writer, from io.Reader, size int64) (string, error) {
	hash := sha256.New()
	if _, err := io.CopyN(io.MultiWriter(to, hash), from, size); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16]), nil
}

// isOpenDatabase reports whether a file has a database's log beside it, or is such a log.
func isOpenDatabase(path string) bool {
	return slices.ContainsFunc([]string{"-wal", "-journal"}, func(suffix string) bool {
		database, isLog := strings.CutSuffix(path, suffix)
		return look(path+suffix).Kind == plainFile || isLog && look(database).Kind == plainFile
	})
}

// spelling returns a path with its last element as its folder spells it.
func spelling(path string) string {
	parent, name := filepath.Split(path)
	names := namesIn(parent, -1)
	i := slices.IndexFunc(names, func(actual string) bool { return strings.EqualFold(actual, name) })
	if i < 0 || slices.Contains(names, name) {
		return path
	}
	return parent + names[i]
}

// namesIn returns at most limit of the names in a folder, or all for -1. A folder that cannot be read has none.
func namesIn(path string, limit int) []string {
	file, err := os.OpenFile(path, openFlags, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(limit)
	return names
}

// replace turns what is at a path from now into want. fill writes a file's content. A file is made beside the path and
// renamed, so that it is whole at every moment. A folder gets its mode and time from the caller.
func replace(path string, now, want stat, fill func(*os.File) error) error {
	// The name is always the same, so that the next undo removes what a killed one left.
	partial := filepath.Join(filepath.Dir(path), ".queqiao-undo-"+spool.Hash(8, filepath.Base(path)))
	_ = os.Remove(partial)
	defer func() { _ = os.Remove(partial) }()
	var err error
	if want.Kind != missing {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	switch {
	case err != nil:
	case want.Kind == plainFile:
		err = writeNew(partial, want, fill)
	case want.Kind == link:
		err = os.Symlink(want.Link, partial)
	}
	if err != nil {
		return err
	}
	if !look(path).equals(now) {
		return errChanging
	}
	if now.Kind == folder || now.Kind != missing && (want.Kind == missing || want.Kind == folder) {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	switch want.Kind {
	case missing:
		return nil
	case folder:
		return os.Mkdir(path, want.Mode.Perm()|0o700)
	}
	return os.Rename(partial, path)
}

func writeNew(path string, want stat, fill func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(fill(file), file.Close()); err != nil {
		return err
	}
	return setModeAndTime(path, want)
}

func setModeAndTime(path string, want stat) error {
	if err := os.Chtimes(path, time.Time{}, time.Unix(0, want.Time)); err != nil {
		return err
	}
	if err := os.Chmod(path, want.Mode); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil // FAT and some mounts have no modes
}

// respell changes the case of a name. Some file systems do that only by way of another name.
func respell(from, to string) error {
	detour := to + ".queqiao-undo"
	if err := os.Rename(from, to); err != nil || spelling(to) == to {
		return err
	}
	if look(detour).Kind != missing {
		return errors.New(detour + " is in the way")
	}
	if err := os.Rename(from, detour); err != nil {
		return err
	}
	return os.Rename(detour, to)
}

// moveBetweenDrives removes a file only once it is whole in its new place.
func moveBetweenDrives(from, to string, want stat) error {
	if want.Kind == folder {
		return errors.New("undo moves no folder between drives, and it came from " + to)
	}
	source := look(from)
	err := replace(to, stat{}, want, func(file *os.File) error {
		_, err := readInto(file, from, source)
		return cmp.Or(err, file.Sync())
	})
	if err != nil {
		return err
	}
	return os.Remove(from)
}
