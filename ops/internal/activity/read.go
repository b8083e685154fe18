package activity

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

// chunkBytes is about how much of a log is in memory while it is read.
const chunkBytes = 32 << 10

// A Filter chooses entries. The zero value chooses every call, the refused ones included.
type Filter struct {
	Server string
	// Run chooses one script's start, calls and end.
	Run    string
	Failed bool
	// Scripts chooses the ends of scripts, in place of calls.
	Scripts bool
}

func (f Filter) kinds() []Kind {
	switch {
	case f.Scripts:
		return []Kind{Scripts}
	case f.Run != "":
		return []Kind{Calls, Refused, Scripts}
	}
	return []Kind{Calls, Refused}
}

func (f Filter) wants(entry Entry) bool {
	if entry.Outcome == Started {
		return entry.Run == f.Run
	}
	return (f.Server == "" || entry.Server == f.Server) && (f.Run == "" || entry.Run == f.Run) && (!f.Failed || entry.Failed())
}

// A Reader merges the logs of all callers, those that appear later too.
type Reader struct {
	dir     state.Dir
	filter  Filter
	cursors map[string]*cursor // by the path of the log's current file; nil until the first read
}

// NewReader touches no file.
func NewReader(dir state.Dir, filter Filter) *Reader { return &Reader{dir: dir, filter: filter} }

// ReadNew shows each chosen entry that it has not shown before, with its line. Each log is in the order in which its
// calls ended, and so is the whole.
func (r *Reader) ReadNew(show func(Entry, []byte) error) error {
	var unmigrated error // which must not hide the rest of the record
	if r.cursors == nil {
		r.cursors, unmigrated = map[string]*cursor{}, migrate(r.dir)
	}
	open, err := r.start()
	if err != nil {
		return err
	}
	for len(open) > 0 {
		first := slices.MinFunc(open, func(a, b *cursor) int { return a.end.Compare(b.end) })
		if err := show(first.entry, first.line); err != nil {
			return err
		}
		if more, err := first.advance(r.filter); err != nil {
			return err
		} else if !more {
			open = slices.DeleteFunc(open, func(c *cursor) bool { return c == first })
		}
	}
	return unmigrated
}

// start returns a cursor at the first new entry of each log that has one.
func (r *Reader) start() (open []*cursor, _ error) {
	folders, err := os.ReadDir(r.dir.Path("activity", "v2"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, kind := range r.filter.kinds() {
		for _, folder := range folders {
			if !folder.IsDir() {
				continue
			}
			log := kind.logIn(r.dir.Path("activity", "v2", folder.Name()))
			if r.cursors[log.Current] == nil {
				r.cursors[log.Current] = &cursor{tail: Tail{Older: log.Older, Current: log.Current}}
			}
			if more, err := r.cursors[log.Current].advance(r.filter); err != nil {
				return nil, err
			} else if more {
				open = append(open, r.cursors[log.Current])
			}
		}
	}
	return open, nil
}

// A cursor stands at one entry of a log.
type cursor struct {
	tail         Tail
	line, unread []byte
	entry        Entry
	end          time.Time
}

// advance moves to the next entry that the filter wants, and reports whether there is one.
func (c *cursor) advance(filter Filter) (_ bool, err error) {
	for {
		if len(c.unread) == 0 {
			if c.unread, err = c.tail.Next(); len(c.unread) == 0 {
				return false, err
			}
		}
		length := bytes.IndexByte(c.unread, '\n') + 1
		c.line, c.unread, c.entry = c.unread[:length], c.unread[length:], Entry{}
		if json.Unmarshal(c.line, &c.entry) == nil && filter.wants(c.entry) {
			c.end = c.entry.Time.Add(time.Duration(c.entry.Ms) * time.Millisecond)
			return true, nil
		}
	}
}

// migrate moves each file of version 1, which was one log for all callers, into a new folder of version 2. The lines
// are the same. A rename is atomic, so of two processes one moves the file, and neither overwrites anything.
func migrate(dir state.Dir) error {
	for i, name := range []string{"older.jsonl", "current.jsonl"} {
		old := dir.Path("activity", "v1", name)
		if !paths.Exists(old) {
			continue
		}
		folder := dir.Path("activity", "v2", fmt.Sprintf("v1.%d.%s", i, rand.Text()))
		err := state.MakeDir(folder)
		if err == nil {
			err = os.Rename(old, Calls.logIn(folder).Current)
		}
		if err != nil {
			_ = os.Remove(folder)
			if paths.Exists(old) {
				return fmt.Errorf("the oldest calls are left out, since their file cannot be moved: %w", err)
			}
		}
	}
	return nil
}

// A Tail follows a log whose current file is renamed to Older when it is full. It holds no file open between reads,
// since Windows would then refuse the renaming.
type Tail struct {
	Older, Current string

	last   fs.FileInfo // the file that offset is in
	offset int64
}

// Next returns some of the whole lines that it has not returned before, or none if there are no more.
func (t *Tail) Next() ([]byte, error) {
	// The current file is opened first: if it is renamed just then, it is met twice, and no file is missed.
	current, err := openLog(t.Current)
	if err != nil {
		return nil, err
	}
	defer current.file.Close()
	if !t.isIn(current) {
		older, err := openLog(t.Older)
		if err != nil {
			return nil, err
		}
		defer older.file.Close()
		if lines, err := t.read(older); len(lines) > 0 || err != nil {
			return lines, err
		}
	}
	return t.read(current)
}

func (t *Tail) isIn(log logFile) bool {
	return os.SameFile(t.last, log.info) && t.offset <= log.info.Size()
}

func (t *Tail) read(log logFile) (lines []byte, _ error) {
	if log.file == nil {
		return nil, nil
	}
	if !t.isIn(log) {
		t.last, t.offset = log.info, 0
	}
	for reader := bufio.NewReader(io.NewSectionReader(log.file, t.offset, log.info.Size()-t.offset)); len(lines) < chunkBytes; {
		line, err := reader.ReadBytes('\n')
		if err == io.EOF { // the rest of that line is still to be written
			break
		} else if err != nil {
			return nil, err
		}
		lines = append(lines, line...)
	}
	t.offset += int64(len(lines))
	return lines, nil
}

// A logFile is the zero value if there is no such file.
type logFile struct {
	file *os.File
	info fs.FileInfo
}

func openLog(path string) (logFile, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return logFile{}, nil
	} else if err != nil {
		return logFile{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return logFile{}, errors.Join(err, file.Close())
	}
	return logFile{file, info}, nil
}
