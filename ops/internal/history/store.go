// Package history records what work writes, and reverses what it did to files. It knows no particular server.
//
// A piece of work has one journal, a file of JSON lines (journal.go). Each write adds a line before it leaves, with
// the state of the files that it names and the names of their copies (snapshot.go), and a line with their state after
// it. A journal that is read back is a Past (past.go), whose changes are the difference between the two (changes.go).
// Undo reverses them one by one, as writes of a journal of its own, and marks each in the journal that it came from
// (undo.go). disk.go examines and replaces single files.
//
// The order of locks is the lock file of undo, files.Locks, Journal.mu.
package history

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/files"
	"queqiao-mcp/ops/internal/spool"
)

const (
	lifetime = 7 * 24 * time.Hour

	// PageSize is the length of a list. The first one also has the newest alwaysListed pieces that changed files.
	PageSize     = 20
	alwaysListed = 5

	journalSuffix = ".jsonl"
)

// A tier is one of the store's folders. Each has bounds of its own, so that a journal makes room only for one of the same tier.
type tier int

const (
	onlyCalls   tier = iota // journals of work that changed no file
	withChanges             // journals of work that only created or moved files
	withCopies              // copies, and the journals of their work
)

// Processes tells work that runs in another process from work that was killed.
type Processes interface {
	// Announce returns the name under which this process counts as alive.
	Announce() (string, error)
	IsAlive(name string) bool
}

// A Store has the history of one config file. Processes may share it.
type Store struct {
	dir        state.Dir
	configPath string
	configHash string
	processes  Processes
	tiers      [withCopies + 1]*spool.Folder
	// ownFolders returns the state folder and the store's own, as resolved paths.
	ownFolders func() (stateFolder, storeFolder string)
}

// Open touches no file. configPath is canonical. The caller calls Close.
func Open(dir state.Dir, configPath string, processes Processes) *Store {
	s := &Store{dir: dir, configPath: configPath, configHash: spool.Hash(8, configPath), processes: processes}
	s.ownFolders = sync.OnceValues(func() (string, string) { return files.Resolve(string(dir)).Target, files.Resolve(s.path("")).Target })
	s.tiers = [...]*spool.Folder{
		onlyCalls:   {Dir: s.path("calls"), Lifetime: lifetime, MaxBytes: 64 << 20, MaxFiles: 6_000, FilesPerListing: 1_000},
		withChanges: {Dir: s.path("changes"), Lifetime: lifetime, MaxBytes: 256 << 20, MaxFiles: 22_000, FilesPerListing: 2_000},
		withCopies:  {Dir: s.path("copies"), Lifetime: lifetime, MaxBytes: 2 << 30, MaxFiles: 100_000},
	}
	for _, folder := range s.tiers {
		folder.SweepLater()
	}
	return s
}

// Close stops the removal of expired files.
func (s *Store) Close() {
	for _, folder := range s.tiers {
		folder.Close()
	}
}

// capacity is how many bytes of copies fit before any is evicted. The store keeps a few percent free.
func (s *Store) capacity() int64 { return s.tiers[withCopies].MaxBytes / 20 * 19 }

func (s *Store) path(name string) string { return s.dir.Path("history-v1", name) }

// prefix starts the names of an identity's files.
func (s *Store) prefix(identity caller.Identity) string {
	return filepath.Base(s.tiers[onlyCalls].Path(s.configPath+"\x00"+identity.Name, s.configHash+"-"))
}

// journalName is OWNER-CONFIG-TIME-HANDLE.jsonl, so that a list is chosen and sorted without opening a file.
func (s *Store) journalName(h header) string {
	return fmt.Sprintf("%s%016x-%s%s", s.prefix(h.Identity), h.StartedAt.UnixNano(), h.Handle, journalSuffix)
}

// A journalFile is what the name of a journal says about it.
type journalFile struct {
	tier               tier
	name, time, handle string
}

// list returns the journals of an identity or, for nil, of all, the newest first.
func (s *Store) list(identity *caller.Identity) (list []journalFile) {
	prefix := ""
	if identity != nil {
		prefix = s.prefix(*identity)
	}
	for tier := range withCopies + 1 {
		for _, name := range namesIn(s.tiers[tier].Dir, -1) {
			stem, isJournal := strings.CutSuffix(name, journalSuffix)
			if !isJournal || !strings.HasPrefix(name, prefix) {
				continue
			}
			if parts := strings.SplitN(stem, "-", 4); len(parts) == 4 && parts[1] == s.configHash {
				list = append(list, journalFile{tier, name, parts[2], parts[3]})
			}
		}
	}
	slices.SortFunc(list, func(a, b journalFile) int { return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(a.name, b.name)) })
	return slices.CompactFunc(list, func(a, b journalFile) bool { return a.name == b.name }) // one may have changed its tier
}

// List returns a page of an identity's work or, for nil, of everybody's, the newest first. more says that there is
// another page, at offset+PageSize.
func (s *Store) List(identity *caller.Identity, offset int) (page []*Past, more bool) {
	changesWanted := 0 // how many more pieces that changed files the page must have
	if offset == 0 {
		changesWanted = alwaysListed
	}
	for _, journal := range s.list(identity) {
		if more && (changesWanted == 0 || journal.tier == onlyCalls) {
			continue
		}
		work := s.read(journal, identity)
		if work == nil {
			continue
		}
		if offset > 0 {
			offset--
			continue
		}
		more = len(page) >= PageSize
		if changesWanted > 0 && work.mayHaveChangedFiles() {
			page, changesWanted = append(page, work), changesWanted-1
		} else if !more {
			page = append(page, work)
		}
	}
	return page, more
}

// Find returns those of an identity's pieces of work or, for nil, of everybody's that have one of these handles.
func (s *Store) Find(identity *caller.Identity, handles ...string) map[string]*Past {
	found := map[string]*Past{}
	for _, journal := range s.list(identity) {
		if !slices.Contains(handles, journal.handle) {
			continue
		}
		if work := s.read(journal, identity); work != nil {
			found[journal.handle] = work
		}
	}
	return found
}
