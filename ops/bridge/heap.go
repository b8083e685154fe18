package bridge

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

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
