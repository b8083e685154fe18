package shapes

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
)

const (
	formatVersion = 1
	// maxFileBytes bounds what is kept for one identity. The tools that were learnt longest ago make room.
	maxFileBytes = 1 << 20
	// lockTimeout keeps a stopped process that holds the lock from delaying a script's answer.
	lockTimeout = 200 * time.Millisecond
)

// A Store keeps the shapes of one config file, in a file for each identity: a Workspace, serve or the owner. Shapes can
// be learnt again, so a file that is damaged or of another version counts as empty, and a failure to write is ignored.
type Store struct {
	dir      state.Dir
	configID string
	loaded   sync.Map // a *state.FileCache[Known] for each identity
}

type file struct {
	Version int   `json:"version"`
	Tools   Known `json:"tools"`
}

// Known is what one identity has seen, the newest last. It never changes.
type Known []Seen

// Find returns what was seen of a tool, which is the zero value if nothing was.
func (k Known) Find(tool Tool) Seen {
	if i := slices.IndexFunc(k, func(seen Seen) bool { return seen.Tool == tool }); i >= 0 {
		return k[i]
	}
	return Seen{}
}

// NewStore touches no file until it is used.
func NewStore(dir state.Dir, configID string) *Store { return &Store{dir: dir, configID: configID} }

func (s *Store) path(identity string) string {
	return s.dir.Path("shapes", state.FileName(identity+"\n"+s.configID)+".json")
}

// Load returns what an identity has seen, in this process or another.
func (s *Store) Load(identity string) Known {
	path := s.path(identity)
	cache, _ := s.loaded.LoadOrStore(identity, &state.FileCache[Known]{})
	known, _ := cache.(*state.FileCache[Known]).Get(path, func(Known) (Known, error) {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		var stored file
		if json.Unmarshal(data, &stored) != nil || stored.Version != formatVersion {
			return nil, nil
		}
		return stored.Tools, nil
	})
	return known
}

// Learn adds a script's results. It writes nothing if they show nothing new, as is usual.
func (s *Store) Learn(identity string, results []Seen) {
	if _, changed := s.Load(identity).with(results); !changed {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	unlock, err := state.Lock(ctx, s.path(identity)+".lock")
	if err != nil {
		return
	}
	defer unlock()
	known, _ := s.Load(identity).with(results)
	if data, err := jsonenc.Marshal(file{formatVersion, known.newest(maxFileBytes - len(`{"version":1,"tools":[]}`))}); err == nil {
		_ = state.WriteFile(s.path(identity), data)
	}
}

// with returns what is known after more results. Those of an earlier definition are dropped.
func (k Known) with(results []Seen) (_ Known, changed bool) {
	for _, seen := range results {
		before := k.Find(seen.Tool)
		if before.Definition == seen.Definition {
			seen.Shapes = appendRecent(slices.Clone(before.Shapes), seen.Shapes...)
		}
		if !reflect.DeepEqual(before, seen) {
			k = append(slices.DeleteFunc(slices.Clone(k), func(old Seen) bool { return old.Tool == seen.Tool }), seen)
			changed = true
		}
	}
	return k, changed
}

// newest returns as many of the last tools as fit in so many bytes of JSON.
func (k Known) newest(room int) Known {
	for i, seen := range slices.Backward(k) {
		encoded, _ := jsonenc.Marshal(seen) // it holds only text
		if room -= len(encoded) + len(","); room < 0 {
			return k[i+1:]
		}
	}
	return k
}
