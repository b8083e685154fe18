package wire

import (
	"context"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
)

// A Timer aborts a request when its server has been silent for too long. A nil one never does.
type Timer struct {
	timeout time.Duration

	mu     sync.Mutex
	timer  *time.Timer
	pauses int // the timer runs only while this is zero
}

// StartTimer returns nil if timeout is zero.
func StartTimer(timeout time.Duration, abort context.CancelCauseFunc) *Timer {
	if timeout <= 0 {
		return nil
	}
	return &Timer{timeout: timeout, timer: time.AfterFunc(timeout, func() {
		abort(fault.New(fault.Timeout, "the server was silent for %v.", timeout))
	})}
}

// Restart gives the server the whole timeout again.
func (t *Timer) Restart() { t.addPauses(0) }

// Pause holds the timer while the server waits for us. Pauses may overlap, and the last resume restarts the timer.
func (t *Timer) Pause() { t.addPauses(1) }

// Resume ends a pause.
func (t *Timer) Resume() { t.addPauses(-1) }

// Stop is a pause that is never resumed.
func (t *Timer) Stop() { t.Pause() }

func (t *Timer) addPauses(n int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pauses += n
	if t.pauses == 0 {
		t.timer.Reset(t.timeout)
	} else {
		t.timer.Stop()
	}
}

// IsClosed reports whether a channel is closed, without waiting.
func IsClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
