package bridge

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/caller"
)

// A Launcher answers the npm package's launcher, whose requests come from Workspaces.
type Launcher struct {
	Service *ops.Service
	roots   sync.Map // from a Workspace's id to its root, as its last request had it
}

// Serve answers on stdin and stdout, and greets with the executable's version. It tunes the whole process for that.
func (l *Launcher) Serve(ctx context.Context, version string) error {
	tuneCollector()
	return Serve(ctx, stdin(), os.Stdout, Options{Hello: version, Handle: l.handle})
}

func (l *Launcher) handle(ctx context.Context, message Message, _ func([]byte)) ([]byte, error) {
	if message.Stats {
		return resourceUse(), nil
	}
	request, err := ops.ParseRequest([]byte(message.Input))
	if err != nil {
		return nil, err
	}
	// The launcher has put the authorised Workspace's id in the input.
	who := caller.Caller{Kind: caller.Workspace, WorkspaceID: request.WorkspaceID, Root: strings.Clone(message.Root)}
	if message.Native {
		who.Host = caller.NativeHost
	}
	if root, known := l.RootOf(who.WorkspaceID); who.WorkspaceID != "" && (!known || root != who.Root) {
		l.roots.Store(who.WorkspaceID, who.Root)
	}
	return l.Service.Do(ctx, request, who)
}

// RootOf returns the root that a Workspace's last request came with, which is empty on a host that tells none.
func (l *Launcher) RootOf(workspaceID string) (root string, known bool) {
	stored, known := l.roots.Load(workspaceID)
	root, _ = stored.(string)
	return root, known
}

// resourceUse lets the soak see a leak.
func resourceUse() []byte {
	runtime.GC()
	runtime.GC() // the first leaves what pools hold
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return fmt.Appendf(nil, `{"goroutines":%d,"heapBytes":%d}`, runtime.NumGoroutine(), memory.HeapAlloc)
}

// garbageBytes is how much a small heap may grow between collections. At Go's default the collector would run every
// few hundred calls, and a fixed higher GOGC would multiply a large heap too.
const garbageBytes = 12 << 20

// tuneCollector makes collections rarer while the heap is small. It sets GOGC after each of them, for as long as the
// process lives.
func tuneCollector() {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
		tuneCollector()
	}, struct{}{})
}

func gcPercent(liveBytes uint64) int {
	const smallestHeapBytes = 4 << 20 // Go scales this minimum by GOGC too
	return int(max(100, 100*garbageBytes/max(liveBytes, smallestHeapBytes)))
}
