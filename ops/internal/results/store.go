package results

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/spool"
)

const (
	// capacity is the most that the files of all Workspaces take together, in each of a store's folders.
	capacity = 256 << 20

	handlePrefix = "r_"
)

// A Store keeps documents and media as files, which processes can share.
type Store struct {
	configPath string
	brief      *spool.Folder
	lasting    *spool.Folder // for the results of work, which can be collected for a day
}

// OpenStore returns the store of a config file in dir, and creates nothing. From now until Close it removes files as
// they expire.
func OpenStore(dir state.Dir, configPath string) *Store {
	s := storeIn(dir, configPath)
	s.brief.StartSweeping()
	s.lasting.StartSweeping()
	return s
}

func storeIn(dir state.Dir, configPath string) *Store {
	return &Store{
		configPath: configPath,
		brief:      &spool.Folder{Dir: dir.Path("results-v1"), Lifetime: time.Hour, MaxBytes: capacity},
		lasting:    &spool.Folder{Dir: dir.Path("work-v1", "results"), Lifetime: 24 * time.Hour, MaxBytes: capacity},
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

// path returns the place of one of a caller's files.
func (s *Store) path(folder *spool.Folder, who caller.Identity, name string) string {
	return folder.Path(s.configPath+"\n"+who.Name, name)
}

func (s *Store) documentPath(folder *spool.Folder, who caller.Identity, handle string) string {
	return s.path(folder, who, spool.Hash(16, s.configPath, who.Name, handle)+".result")
}

// mediaPath returns the place of a medium. Its name tells the caller's root, as a document's header does.
func (s *Store) mediaPath(l Limits, name string) string {
	return s.path(s.folder(l), l.Caller, rootMark(l.Caller)+"-"+name)
}

// rootMark stands for a caller's root in a file's name. It is empty if that is not known.
func rootMark(who caller.Identity) string {
	if who.Root == "" {
		return ""
	}
	return spool.Hash(4, who.Root)
}

// OwnsFile reports whether path, which is absolute, names one of the caller's saved media.
func (s *Store) OwnsFile(who caller.Identity, path string) bool {
	for _, folder := range []*spool.Folder{s.brief, s.lasting} {
		rest, isOwn := strings.CutPrefix(filepath.Base(path), filepath.Base(s.path(folder, who, "")))
		root, _, isMedium := strings.Cut(rest, "-")
		if isOwn && isMedium && (root == "" || who.Root == "" || root == rootMark(who)) && paths.Same(filepath.Dir(path), folder.Dir) {
			return true
		}
	}
	return false
}

// newName returns a name for content that nobody can guess. With a key, the same content gets the same name.
func newName(key string, content ...string) string {
	if key == "" {
		return strings.ToLower(rand.Text())
	}
	return spool.Hash(13, append(content, key)...)
}
