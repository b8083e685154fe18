package files

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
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

type claim struct {
	holder string
	// named has the path of each file by its Fold. whole has the Fold of those that do not stay, and above that of each
	// folder above any.
	named        map[string]string
	whole, above map[string]bool
	released     chan struct{}
}

// Acquire waits until no earlier write has one of the files, where a folder that does not stay stands for all that
// it holds. holder names the work to those who wait for it in vain. release may be called more than once.
func (l *Locks) Acquire(ctx context.Context, named []File, holder string) (release func(), err error) {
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
			return nil, fault.New(fault.Timeout, "%s is still in use by %s after %v, so nothing was sent. Try again when that has ended.", path, other.holder, maxWait)
		}
	}
	return release, nil
}

func newClaim(named []File, holder string) *claim {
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
