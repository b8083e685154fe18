package cli

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/urfave/cli/v2"
)

const followInterval = 200 * time.Millisecond

func followFlag() cli.Flag { return switchFlag("follow", "Keep printing new lines, until Ctrl-C", "f") }

// A tail follows a log whose current file is renamed to older when it is full. It reads only what is new, and holds no
// file open between reads, since Windows would then refuse the renaming.
type tail struct {
	older, current string
	last           fs.FileInfo // the file that offset is in
	offset         int64
}

// follow calls showNew again and again until Ctrl-C, if the command has --follow.
func follow(c *cli.Context, showNew func() error) error {
	for c.Bool("follow") {
		select {
		case <-c.Done():
			return nil
		case <-time.After(followInterval):
		}
		if err := showNew(); err != nil {
			return err
		}
	}
	return nil
}

// newLines returns the whole lines that it has not returned before.
func (t *tail) newLines() ([]byte, error) {
	// The current file is opened first: if it is renamed just then, it is met twice, and no file is missed.
	current, err := openLog(t.current)
	if err != nil {
		return nil, err
	}
	defer current.close()
	if t.isIn(current) {
		return t.advance(current)
	}
	older, err := openLog(t.older)
	if err != nil {
		return nil, err
	}
	defer older.close()
	olderLines, olderErr := t.advance(older)
	currentLines, currentErr := t.advance(current)
	return append(olderLines, currentLines...), errors.Join(olderErr, currentErr)
}

func (t *tail) isIn(log logFile) bool {
	return os.SameFile(t.last, log.info) && t.offset <= log.info.Size()
}

func (t *tail) advance(log logFile) ([]byte, error) {
	if log.file == nil {
		return nil, nil
	}
	if !t.isIn(log) {
		t.last, t.offset = log.info, 0
	}
	lines, err := io.ReadAll(io.NewSectionReader(log.file, t.offset, log.info.Size()-t.offset))
	lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
	t.offset += int64(len(lines))
	return lines, err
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

func (l logFile) close() {
	if l.file != nil {
		_ = l.file.Close()
	}
}
