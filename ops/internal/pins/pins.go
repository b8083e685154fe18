// Package pins remembers what the owner approved of a server: its tools' definitions, and what it says of itself.
package pins

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
)

const formatVersion = 1

// A Record is one approval. Its JSON is in canonical form, and it never changes. The zero value approves nothing.
type Record struct {
	Version int `json:"version"`
	// Server is the server's name, title, instructions and capabilities. Its version is left out, since an upgrade
	// that changes nothing else needs no approval.
	Server json.RawMessage            `json:"server"`
	Tools  map[string]json.RawMessage `json:"tools"`

	id string
}

// ID differs between loaded records whose files differ. It is empty for a nil record, and if the file cannot be read.
func (r *Record) ID() string {
	if r == nil {
		return ""
	}
	return r.id
}

// NewRecord approves these tools of a server.
func NewRecord(info catalog.Info, tools []catalog.Item) *Record {
	record := &Record{Version: formatVersion, Server: canonicalInfo(info), Tools: map[string]json.RawMessage{}}
	for _, tool := range tools {
		record.Tools[tool.Key] = canonicalTool(tool.Definition)
	}
	return record
}

// ApprovesTool reports whether a definition is the approved one, whatever the order of its keys and its sets.
func (r *Record) ApprovesTool(name string, definition []byte) bool {
	approved, known := r.Tools[name]
	return known && slices.Equal(approved, canonicalTool(definition))
}

// ApprovesInfo reports whether the server says of itself what it said when it was approved.
func (r *Record) ApprovesInfo(info catalog.Info) bool {
	return slices.Equal(r.Server, canonicalInfo(info))
}

func canonicalInfo(info catalog.Info) json.RawMessage {
	encoded, _ := jsonenc.Marshal(struct { // the capabilities were parsed once already
		Name         string          `json:"name,omitempty"`
		Title        string          `json:"title,omitempty"`
		Instructions string          `json:"instructions,omitempty"`
		Capabilities json.RawMessage `json:"capabilities,omitempty"`
	}{info.Name, info.Title, info.Instructions, info.Capabilities})
	return []byte(canonical(gjson.ParseBytes(encoded), plainData))
}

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
