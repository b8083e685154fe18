package bridge

import (
	"runtime"
	"runtime/metrics"
	"testing"
)

func TestOnlyASmallHeapIsCollectedRarely(t *testing.T) {
	collectUntil := func(percent uint64) {
		t.Helper()
		setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 10_000 { // a cleanup runs some time after its collection
			runtime.GC()
			if metrics.Read(setting); setting[0].Value.Uint64() == percent {
				return
			}
		}
		t.Fatalf("GOGC stays at %d, want %d", setting[0].Value.Uint64(), percent)
	}
	tuneCollector()
	collectUntil(300)
	large := make([]byte, 64<<20)
	collectUntil(100)
	runtime.KeepAlive(large)
	collectUntil(300)
}
