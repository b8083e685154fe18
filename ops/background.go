package ops

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
)

const (
	backgroundPrefix = "c_"
	mostRunning      = 64
	backgroundLimit  = time.Hour

	// Ended calls keep their answers in memory, so that a wait can be repeated.
	keptFor       = time.Hour
	mostKept      = 1000
	mostKeptBytes = 64 << 20
)

var errBackgroundLimit = fault.New(fault.Timeout, "the background call reached its limit of an hour.")

type backgroundCall struct {
	handle    string
	workspace string
	server    string
	cancel    context.CancelFunc
	progress  atomic.Pointer[mcpclient.Progress]

	// These are set before done is closed.
	done    chan struct{}
	answer  []byte
	err     error
	endedAt time.Time
}

// outcome waits for the call to end.
func (c *backgroundCall) outcome() string {
	<-c.done
	switch {
	case c.err == nil:
		return "done"
	case fault.Is(c.err, fault.Cancelled):
		return "cancelled"
	}
	return "failed"
}

type backgroundCalls struct {
	mu      sync.Mutex
	running []*backgroundCall
	ended   []*backgroundCall // the oldest first
}

func (b *backgroundCalls) start(workspace, server string, run func(context.Context, *backgroundCall) ([]byte, error)) (*backgroundCall, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.running) >= mostRunning {
		return nil, fault.New(fault.TooLarge, `%d background calls are running already, so this one was not sent. "wait" for one, or "cancel" it.`, mostRunning)
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), backgroundLimit, errBackgroundLimit)
	workspace = strings.Clone(workspace) // or it would keep the whole request in memory
	call := &backgroundCall{handle: backgroundPrefix + strings.ToLower(rand.Text()[:16]), workspace: workspace, server: server, cancel: cancel, done: make(chan struct{})}
	b.running = append(b.running, call)
	go func() {
		defer cancel()
		call.answer, call.err = run(ctx, call)
		b.finish(call)
	}()
	return call, nil
}

func (b *backgroundCalls) finish(call *backgroundCall) {
	b.mu.Lock()
	defer b.mu.Unlock()
	call.endedAt = time.Now()
	close(call.done)
	b.running = slices.DeleteFunc(b.running, func(other *backgroundCall) bool { return other == call })
	b.ended = append(b.ended, call)
	size := 0
	for i, kept := range slices.Backward(b.ended) {
		if size += len(kept.answer); kept != call && (size > mostKeptBytes || len(b.ended)-i > mostKept || time.Since(kept.endedAt) > keptFor) {
			b.ended = slices.Delete(b.ended, 0, i+1)
			break
		}
	}
}

func (b *backgroundCalls) find(workspace, handle string) *backgroundCall {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, call := range slices.Concat(b.running, b.ended) {
		if call.handle == handle && call.workspace == workspace && (call.endedAt.IsZero() || time.Since(call.endedAt) <= keptFor) {
			return call
		}
	}
	return nil
}

// cancelAll returns once the servers have been told.
func (b *backgroundCalls) cancelAll() {
	b.mu.Lock()
	running := slices.Clone(b.running)
	b.mu.Unlock()
	for _, call := range running {
		call.cancel()
	}
	for _, call := range running {
		<-call.done
	}
}
