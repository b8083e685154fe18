package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
)

// MaxMessageBytes bounds one message from a server.
const MaxMessageBytes = 64 << 20

// ErrTooLarge is the cause for a message past that bound.
var ErrTooLarge = fault.New(fault.TooLarge, "the server sent a message of more than %d MiB. Ask for less.", MaxMessageBytes>>20)

// ReadLine returns the next line, with its end, in memory of its own. A last line that has no end is returned
// together with the reader's error. A line of more than limit bytes is ErrTooLarge.
func ReadLine(reader *bufio.Reader, limit int) ([]byte, error) {
	var parts [][]byte // joined once, because a growing slice would leave several times the line's size as garbage
	for size := 0; ; {
		part, err := reader.ReadSlice('\n')
		size += len(part)
		if size > limit+len("\r\n") {
			releaseMemoryLater(size)
			return nil, ErrTooLarge
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(append(parts, part), nil), err
		}
		parts = append(parts, bytes.Clone(part))
	}
}

// TrimBOM drops a byte order mark.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// ReadAll returns a body that holds one message. If that is cut off, what was read is returned with the error.
func ReadAll(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, MaxMessageBytes+1))
	if len(data) > MaxMessageBytes {
		releaseMemoryLater(len(data))
		return nil, ErrTooLarge
	}
	return data, err
}

const largeMessageBytes = 4 << 20

// memoryTimers fire after the last large message. The second one catches a result that was still in use at the
// first, and the buffers that pools keep through one collection.
var memoryTimers = sync.OnceValue(func() map[time.Duration]*time.Timer {
	timers := map[time.Duration]*time.Timer{}
	for _, delay := range []time.Duration{2 * time.Second, 8 * time.Second} {
		timers[delay] = time.AfterFunc(delay, debug.FreeOSMemory)
	}
	return timers
})

// releaseMemoryLater returns a large message's memory to the system once such messages stop coming. Go collects
// garbage as it allocates, so an idle process would otherwise keep its peak size for minutes.
func releaseMemoryLater(messageBytes int) {
	if messageBytes >= largeMessageBytes {
		for delay, timer := range memoryTimers() {
			timer.Reset(delay)
		}
	}
}
