package files

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
)

// maxWait is how long a write waits behind other work.
const maxWait = 30 * time.Second

// Locks makes writes that name the same file wait for each other, in the order in which they came. The zero value is
// ready for use.
type Locks struct {
	mu sync.Mutex
	// claims are those of the writes that run or wait, the oldest first. Each waits only for older ones, so there is no
	// deadlock.
	claims []*claim
}

// A Holder is the work that has or wants some files.
type Holder struct {
	Identity caller.Identity
	// Name may have a tool and a handle, so only work of the same identity is told it.
	Name string
}

func (h Holder) nameFor(waiter Holder) string {
	if waiter.Identity.Owns(h.Identity) {
		return h.Name
	}
	return "work of another Workspace or of the owner"
}

type claim struct {
	holder   Holder
	released chan struct{}

	// The keys of these are folded paths.
	named map[string]string // each named path, as it is spelt
	whole map[string]bool   // those that the call may delete, move or copy with all that they hold
	above map[string]bool   // the folders above the named paths
}

// Acquire waits until no earlier write has one of the files. A folder counts with all that it holds, unless it
// Stays. release may be called more than once.
func (l *Locks) Acquire(ctx context.Context, named []File, holder Holder) (release func(), err error) {
	if len(named) == 0 {
		return func() {}, nil
	}
	own := newClaim(named, holder)
	l.mu.Lock()
	earlier := slices.Clone(l.claims)
	l.claims = append(l.claims, own)
	l.mu.Unlock()
	release = sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.claims = slices.DeleteFunc(l.claims, func(c *claim) bool { return c == own })
		close(own.released)
	})

	limit := time.NewTimer(maxWait)
	defer limit.Stop()
	for _, other := range earlier {
		path := own.conflict(other)
		if path == "" {
			continue
		}
		select {
		case <-other.released:
		case <-ctx.Done():
			release()
			return nil, fault.Interrupted(ctx).WithAdvice("Nothing was sent.")
		case <-limit.C:
			release()
			return nil, fault.New(fault.Timeout, "%s is still in use by %s after %v, so nothing was sent. Try again when that has ended.", path, other.holder.nameFor(holder), maxWait)
		}
	}
	return release, nil
}

func newClaim(named []File, holder Holder) *claim {
	c := &claim{holder: holder, named: map[string]string{}, whole: map[string]bool{}, above: map[string]bool{}, released: make(chan struct{})}
	for _, file := range named {
		for _, path := range []string{file.Path, file.Target} {
			if path == filepath.Dir(path) { // "/" is more often text than a folder, and would stop every other write
				continue
			}
			c.named[Fold(path)], c.whole[Fold(path)] = path, !file.Stays
			for folder := filepath.Dir(Fold(path)); !c.above[folder]; folder = filepath.Dir(folder) {
				c.above[folder] = true
			}
		}
	}
	return c
}

// conflict returns a path that one claim names and the other has too, or has a file in. It is "" if there is none.
func (c *claim) conflict(other *claim) string {
	for _, pair := range [][2]*claim{{c, other}, {other, c}} {
		for name, path := range pair[0].named {
			if pair[1].named[name] != "" || pair[0].whole[name] && pair[1].above[name] {
				return path
			}
		}
	}
	return ""
}
