package pins

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
)

// A Store holds the records for the servers of one config file. Another process may approve at any time, so every
// Load looks at the file.
type Store struct {
	dir      state.Dir
	configID string
	loaded   sync.Map // a *state.FileCache[*Record] for each server
}

// nothingApproved stands in for a record that is missing, damaged or from a later release.
var nothingApproved = &Record{}

// NewStore touches no file until it is used.
func NewStore(dir state.Dir, configID string) *Store {
	return &Store{dir: dir, configID: configID}
}

func (s *Store) path(server string) string {
	return s.dir.Path("pins", state.FileName(server+"\n"+s.configID)+".json")
}

// Load returns a server's record.
func (s *Store) Load(server string) *Record {
	path := s.path(server)
	cache, _ := s.loaded.LoadOrStore(server, &state.FileCache[*Record]{})
	record, _ := cache.(*state.FileCache[*Record]).Get(path, func(*Record) (*Record, error) { return read(path) })
	return record
}

// read returns a record even with an error.
func read(path string) (*Record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nothingApproved, err
	}
	record := &Record{}
	if json.Unmarshal(data, record) != nil || record.Version != formatVersion {
		return nothingApproved, nil
	}
	for name, tool := range record.Tools { // earlier releases stored a schema's sets in the server's order
		record.Tools[name] = canonicalTool(tool)
	}
	record.id = state.Hash(32, string(data))
	return record, nil
}

// Save replaces a server's record.
func (s *Store) Save(server string, record *Record) error {
	data, err := jsonenc.Marshal(record)
	if err != nil {
		return err
	}
	return state.WriteDurably(s.path(server), data)
}

// Remove forgets a server's record, if there is one.
func (s *Store) Remove(server string) error {
	if err := os.Remove(s.path(server)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
