// Package live lets the owner's commands reach an executable that is already running: a Worker's, or a daemon that
// holds servers between commands. Each listens on a Unix socket or a named pipe that only its user can open, and
// announces that in a file in the state folder.
package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
)

const formatVersion = 1

// A Kind says what an instance runs for.
type Kind string

// The kinds.
const (
	Worker Kind = "worker" // it serves a Queqiao Worker, and ends with it
	Serve  Kind = "serve"  // it runs the command serve, for another client
	Daemon Kind = "kept"   // a command started it, and it ends when idle; users know it as the kept executable
)

// An Instance is a running executable.
type Instance struct {
	ID        string    `json:"id"`
	Kind      Kind      `json:"kind"`
	PID       int       `json:"pid"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"startedAt"`

	address, token string
}

func (i Instance) String() string {
	kind := string(i.Kind)
	if i.Kind == Worker {
		kind = "a Worker's"
	}
	return fmt.Sprintf("%s (%s, process %d, since %s)", i.ID, kind, i.PID, i.StartedAt.Local().Format(time.DateTime))
}

// An announcement is the file by which an instance is found.
type announcement struct {
	Format   int      `json:"version"`
	Instance Instance `json:"instance"`
	Address  string   `json:"address"`
	// Token is the instance's greeting. It tells the instance from a stranger who took the address after its end.
	Token string `json:"token"`
}

// A Registry is the instances for one config file.
type Registry struct {
	state      state.Dir
	configPath string
	version    string // of this executable
}

// NewRegistry touches no file.
func NewRegistry(dir state.Dir, configPath, version string) Registry {
	return Registry{dir, configPath, version}
}

func (r Registry) folder() string { return r.state.Path("live") }

// path returns the path of a file that belongs to this config.
func (r Registry) path(name string) string {
	return filepath.Join(r.folder(), state.FileName(paths.Canonical(r.configPath))+"."+name)
}

// List returns the instances, the oldest first, and removes the files of those that were killed. One that has hung is
// still listed.
func (r Registry) List(ctx context.Context) []Instance {
	files, _ := os.ReadDir(r.folder()) // without the folder there are none
	prefix := filepath.Base(r.path(""))
	found := make([]Instance, len(files))
	var checks sync.WaitGroup
	for i, file := range files {
		if strings.HasPrefix(file.Name(), prefix) && strings.HasSuffix(file.Name(), ".json") {
			checks.Go(func() { found[i] = check(ctx, filepath.Join(r.folder(), file.Name())) })
		}
	}
	checks.Wait()
	found = slices.DeleteFunc(found, func(instance Instance) bool { return instance == Instance{} })
	slices.SortFunc(found, func(a, b Instance) int { return a.StartedAt.Compare(b.StartedAt) })
	return found
}

// check returns the instance that a file announces, or else the zero value. It removes the file if nobody listens at its
// address, which is safe because an instance listens before it announces itself.
func check(ctx context.Context, path string) Instance {
	var announced announcement
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &announced) != nil || announced.Format != formatVersion {
		return Instance{}
	}
	instance := announced.Instance
	instance.address, instance.token = announced.Address, announced.Token
	connection, err := instance.connect(ctx)
	if err == nil {
		_ = connection.Close()
	} else if errors.Is(err, errGone) {
		removeAddress(instance.address)
		_ = os.Remove(path)
		return Instance{}
	}
	return instance
}
