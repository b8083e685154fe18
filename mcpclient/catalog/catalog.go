// Package catalog describes what a server offers, and keeps tool lists on disk, so that finding a tool needs no running
// server. The files are a cache: whatever cannot be read or written is listed again.
package catalog

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
)

const (
	folder        = "catalog"
	formatVersion = 1
	// maxAge is how long a list is used when its server set no limit, and how long any is kept.
	maxAge = 7 * 24 * time.Hour
	// maxPerServer is more than one because a Worker and a terminal may have different variables, and so different keys.
	maxPerServer = 2
)

// LastLegacyRevision is the last revision of MCP that has sessions.
const LastLegacyRevision = "2025-11-25"

// Info is what a server says of itself in the handshake.
type Info struct {
	Name            string          `json:"name"`
	Version         string          `json:"version"`
	Title           string          `json:"title,omitempty"`
	ProtocolVersion string          `json:"protocolVersion"`
	Instructions    string          `json:"instructions,omitempty"`
	Capabilities    json.RawMessage `json:"capabilities,omitempty"`
}

// IsStateless reports whether the server speaks 2026-07-28 or later, where each request stands alone.
func (i Info) IsStateless() bool { return i.ProtocolVersion > LastLegacyRevision }

// An Item is a tool, prompt, resource or template.
type Item struct {
	Key        string          `json:"key"` // its name or URI
	Definition json.RawMessage `json:"definition"`
}

// A List holds each item once, in the server's order.
type List struct {
	Items []Item `json:"items"`
	// TTL is how long the server lets the list count as fresh, if it says so.
	TTL *time.Duration `json:"ttlNanoseconds,omitempty"`
}

// A Catalog is a server's tools and its description of itself, as one listing found them. It never changes.
type Catalog struct {
	Version  int       `json:"version"`
	Key      string    `json:"key"`
	ListedAt time.Time `json:"listedAt"`
	Info     Info      `json:"server"`
	List
}

// New describes a listing that has just ended.
func New(key string, info Info, tools List) *Catalog {
	return &Catalog{Version: formatVersion, Key: key, ListedAt: time.Now(), Info: info, List: tools}
}

// Tool returns a tool's definition, or nil.
func (c *Catalog) Tool(name string) json.RawMessage {
	if i := slices.IndexFunc(c.Items, func(tool Item) bool { return tool.Key == name }); i >= 0 {
		return c.Items[i].Definition
	}
	return nil
}

// Expired reports whether the server's own time to live, or else ours, has passed.
func (c *Catalog) Expired() bool {
	age := time.Since(c.ListedAt)
	return age < 0 || age >= maxAge || c.TTL != nil && age >= *c.TTL
}

// A Store is the catalogues of one state folder. Files are replaced whole, so processes need no lock to share them.
type Store struct {
	dir  state.Dir
	salt func() []byte
}

// NewStore returns the store of a state folder. It touches no file until it is used.
func NewStore(dir state.Dir) *Store {
	store := &Store{dir: dir}
	store.salt = sync.OnceValue(store.loadSalt)
	return store
}

// Key returns the fingerprint of a launch and a login: whatever may change which tools a server lists. It is salted,
// because it holds secrets and becomes a file's name, against which a guess could otherwise be checked.
func (s *Store) Key(launch *config.Launch, identity string) string {
	fingerprint := hmac.New(sha256.New, s.salt())
	// A path beside the config is made absolute once its file exists, and that alone should not discard the list.
	args := strings.ReplaceAll(strings.Join(launch.Args, "\x00"), launch.Dir+string(filepath.Separator), "")
	_ = json.NewEncoder(fingerprint).Encode([]any{
		launch.Transport, launch.Command, args, launch.Dir, launch.Env, launch.URL, launch.Headers, launch.OAuth,
		launch.Elicitation, launch.Roots, identity,
	})
	return fmt.Sprintf("%x", fingerprint.Sum(nil)[:16])
}

// Load returns the stored catalogue, or nil if there is no valid one. server is an id that can start a file's name, and
// that stays the same when the key changes. file caches what was read.
func (s *Store) Load(server string, key string, file *state.FileCache[*Catalog]) *Catalog {
	path := s.path(server, key)
	stored, _ := file.Get(path, func(*Catalog) (*Catalog, error) {
		var catalog Catalog
		if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &catalog) != nil {
			return nil, nil
		}
		return &catalog, nil
	})
	if stored == nil || stored.Version != formatVersion || stored.Key != key || time.Since(stored.ListedAt) >= maxAge {
		return nil
	}
	return stored
}

// Save writes a catalogue, unless redact finds a secret in it, and removes those that are no longer needed.
func (s *Store) Save(server string, catalog *Catalog, redact func(string) string) error {
	data, err := jsonenc.Marshal(catalog)
	if err != nil {
		return err
	}
	path := s.path(server, catalog.Key)
	if text := string(data); redact(text) != text {
		_ = os.Remove(path)
		return errors.New("it quotes a secret")
	}
	s.prune(server, filepath.Base(path))
	return state.WriteFile(path, data)
}

// prune makes room for the server's file of this name. It removes the server's oldest other files, which are left by
// rotated tokens and edited entries, and any file that has aged out.
func (s *Store) prune(server string, name string) {
	var others []fs.FileInfo
	entries, _ := os.ReadDir(s.dir.Path(folder))
	for _, entry := range entries {
		switch info, err := entry.Info(); {
		case err != nil || entry.Name() == name:
		case time.Since(info.ModTime()) >= maxAge:
			_ = os.Remove(s.dir.Path(folder, entry.Name()))
		case strings.HasPrefix(entry.Name(), server+"-"):
			others = append(others, info)
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range others[min(len(others), maxPerServer-1):] {
		_ = os.Remove(s.dir.Path(folder, info.Name()))
	}
}

func (s *Store) path(server string, key string) string {
	return s.dir.Path(folder, server+"-"+key+".json")
}

// loadSalt returns the state folder's salt, and creates it on first use. If it cannot be stored, it lasts for this process.
func (s *Store) loadSalt() []byte {
	var file struct {
		Version int    `json:"version"`
		Salt    string `json:"salt"`
	}
	path := s.dir.Path("catalog-salt.json")
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if unlock, err := state.Lock(ctx, path+".lock"); err == nil { // so that processes that start together agree
		defer unlock()
	}
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &file) != nil || file.Salt == "" {
		file.Version, file.Salt = formatVersion, rand.Text()
		data, _ = json.Marshal(file)
		_ = state.WriteFile(path, data)
	}
	return []byte(file.Salt)
}
