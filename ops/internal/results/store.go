package results

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/spool"
)

const (
	// capacity is the most that the files of all Workspaces take together, in each of a store's folders.
	capacity = 256 << 20

	handlePrefix = "r_"
)

// A Store keeps documents and media as files, which processes can share.
type Store struct {
	brief   *spool.Folder
	lasting *spool.Folder // for the results of work, which can be collected for a day
}

// OpenStore returns the store in dir, and creates nothing. From now until Close it removes files as they expire.
func OpenStore(dir state.Dir) *Store {
	s := storeIn(dir)
	s.brief.StartSweeping()
	s.lasting.StartSweeping()
	return s
}

func storeIn(dir state.Dir) *Store {
	return &Store{
		brief:   &spool.Folder{Dir: dir.Path("results-v1"), Lifetime: time.Hour, MaxBytes: capacity},
		lasting: &spool.Folder{Dir: dir.Path("work-v1", "results"), Lifetime: 24 * time.Hour, MaxBytes: capacity},
	}
}

// Close stops the removal of expired files. The files stay, so that handles outlast the process.
func (s *Store) Close() {
	s.brief.Close()
	s.lasting.Close()
}

// folder returns where a result's files go.
func (s *Store) folder(l Limits) *spool.Folder {
	if l.Lasting {
		return s.lasting
	}
	return s.brief
}

// lifetime words how long a result's files stay.
func (l Limits) lifetime() string {
	if l.Lasting {
		return "a day"
	}
	return "an hour"
}

func documentPath(folder *spool.Folder, workspace, handle string) string {
	return folder.Path(workspace, spool.Hash(16, workspace, handle)+".result")
}

// openDocument opens the file of a Workspace's document, wherever that is.
func (s *Store) openDocument(workspace, handle string) (f *os.File, size int, err error) {
	if !strings.HasPrefix(handle, handlePrefix) {
		return nil, 0, fs.ErrNotExist
	}
	if f, size, err := s.lasting.Open(documentPath(s.lasting, workspace, handle)); err == nil {
		return f, size, nil
	}
	if f, size, err := s.brief.Open(documentPath(s.brief, workspace, handle)); !os.IsNotExist(err) {
		return f, size, err
	}
	formatOneName := sha256.Sum256(fmt.Appendf(nil, "%q%q", workspace, handle))
	return s.brief.Open(filepath.Join(s.brief.Dir, fmt.Sprintf("%x.result", formatOneName[:16])))
}

// newName returns a name for content that nobody can guess. With a key, the same content gets the same name.
func newName(key, content string) string {
	if key == "" {
		return strings.ToLower(rand.Text())
	}
	return spool.Hash(13, key, content)
}

// A file is waiting to be saved.
type file = spool.File

// documentFile gives a document its handle.
func (s *Store) documentFile(d draft, l Limits) (handle string, f file) {
	handle = handlePrefix + newName(l.Key, d.body)
	return handle, file{Path: documentPath(s.folder(l), l.Workspace, handle), Data: d.encode(l.pageBytes())}
}

// notStored explains a failed save. subject completes the sentence "… did run".
func notStored(subject string, err error) error {
	return fault.New(fault.TooLarge, "%s did run, but its result is too large to return and could not be stored (%v). "+
		"Free some disk space or ask for less; repeat it only if it is safe to run twice.", subject, err)
}
