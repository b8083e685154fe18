// Package output makes the files that scripts write. It only ever adds a plain file to one folder.
package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"queqiao-mcp/mcpclient/fault"
)

const (
	// fullAt is the size of a folder's own files from which it takes no more.
	fullAt       = 1 << 30
	maxNameBytes = 255
)

var (
	// writing lets no two files be judged by the same total. It guards tallies.
	writing sync.Mutex
	tallies = map[string]*tally{} // by folder
)

// Write makes a new file in folder, which it creates if need be, and returns the file's path. A name that is taken gets
// a number, as in report-2.csv. workspaceRoot may be empty. Every error is a fault, and leaves no file.
func Write(folder, workspaceRoot, name string, content []byte) (string, error) {
	if problem := problemOf(name); problem != "" {
		return "", fault.New(fault.InvalidRequest, "the name %.100q %s. writeFile takes a plain file name, such as chart.png, and writes only in %s. "+
			"For another folder, give text or toCSV(rows) to a server's tool.", name, problem, folder)
	}
	root, err := open(folder, workspaceRoot)
	if err != nil {
		return "", unusable(folder, err)
	}
	defer func() { _ = root.Close() }()
	writing.Lock()
	defer writing.Unlock()
	if tallies[folder] == nil {
		tallies[folder] = &tally{}
	}
	total := tallies[folder]
	if err := total.update(root); err != nil {
		return "", unusable(folder, err)
	}
	if total.bytes >= fullAt {
		return "", fault.New(fault.TooLarge, `the files in "outputFolder" (%s) hold 1 GiB, so nothing was written. The owner can move or delete some.`, folder)
	}
	for {
		free := freeName(root, name)
		if err := create(root, free, content); err == nil {
			total.add(root, len(content))
			return filepath.Join(folder, free), nil
		} else if !errors.Is(err, fs.ErrExist) || !isTaken(root, free) { // else another process was faster
			return "", unusable(folder, err)
		}
	}
}

// problemOf says why a name is refused. The rules are the same on every system.
func problemOf(name string) string {
	isHidden := func(r rune) bool {
		return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == unicode.ReplacementChar
	}
	switch {
	case name == "":
		return "is empty"
	case len(name) > maxNameBytes:
		return "has more than 255 bytes"
	case strings.ContainsAny(name, `/\`):
		return "has a folder or a slash in it"
	case strings.ContainsAny(name, `:*?"<>|`):
		return `has one of : * ? " < > |`
	case strings.ContainsFunc(name, isHidden):
		return "has a control character, or one that is not valid"
	case strings.Trim(name, ". ") != name:
		return "begins or ends with a dot or a space"
	case regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`).MatchString(name):
		return "is that of a Windows device"
	}
	return ""
}

// open follows no link within a Workspace, since whatever can write there could have planted it. Other links on the way
// to the folder are the owner's own.
func open(folder, workspaceRoot string) (*os.Root, error) {
	inside, err := filepath.Rel(workspaceRoot, folder)
	if err != nil || !filepath.IsLocal(inside) {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, err
		}
		return os.OpenRoot(folder)
	}
	workspace, err := os.OpenRoot(workspaceRoot)
	if err != nil {
		return nil, err
	}
	defer func() { _ = workspace.Close() }()
	path := ""
	for part := range strings.SplitSeq(inside, string(filepath.Separator)) {
		path = filepath.Join(path, part)
		if info, err := workspace.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, errors.New(path + " is a link in the Workspace")
		}
	}
	if err := workspace.MkdirAll(inside, 0o777); err != nil {
		return nil, err
	}
	return workspace.OpenRoot(inside)
}

// A tally is the size of a folder's own files, without folders or what links point to. It spares most writes a listing
// of a large folder.
type tally struct {
	bytes   int64
	changed time.Time // the folder's time, which tells whether others have added or removed a file
	// credit is how much may be written before the next listing. A file can grow without a change of the folder's time, so
	// listings must recur. Each gives one unit for each entry, which keeps their cost per write the same in any folder.
	credit int
}

func (t *tally) update(root *os.Root) error {
	changed := changeTime(root)
	if t.credit > 0 && t.bytes < fullAt && changed.Equal(t.changed) {
		return nil
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}
	*t = tally{changed: changed, credit: len(entries)}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			t.bytes += info.Size()
		}
	}
	return nil
}

func (t *tally) add(root *os.Root, bytes int) {
	const costOfFile, bytesForOne = 16, 4 << 10
	t.bytes += int64(bytes)
	t.changed = changeTime(root)
	t.credit -= costOfFile + bytes/bytesForOne
}

func changeTime(root *os.Root) time.Time {
	info, err := root.Stat(".")
	if err != nil {
		return time.Now() // which equals no earlier answer
	}
	return info.ModTime()
}

// freeName gives name, or else that with a number after one that is taken. It doubles and then bisects, so that a name
// which is written every hour stays cheap.
func freeName(root *os.Root, name string) string {
	free := 1
	for isTaken(root, numbered(name, free)) {
		free *= 2
	}
	first := free/2 + 1 // the number before it is taken
	return numbered(name, first+sort.Search(free-first, func(i int) bool { return !isTaken(root, numbered(name, first+i)) }))
}

// numbered puts the number before the extension, and shortens a name that has no room for it.
func numbered(name string, number int) string {
	if number == 1 {
		return name
	}
	extension := regexp.MustCompile(`(\.tar)?\.\w{1,16}$`).FindString(name)
	stem, end := strings.TrimSuffix(name, extension), "-"+strconv.Itoa(number)+extension
	return strings.ToValidUTF8(stem[:min(len(stem), maxNameBytes-len(end))], "") + end
}

// isTaken counts a link to nothing too.
func isTaken(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func create(root *os.Root, name string, content []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}

func unusable(folder string, err error) error {
	return fault.New(fault.ConfigInvalid, `nothing was written to "outputFolder" (%s): %v. The owner can correct that, or name another folder.`, folder, err)
}
