package bridge

import (
	"bufio"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"
)

// A frame is the line "ID KIND LENGTH", and then that many bytes. These are its kinds.
const (
	KindHello    = "hello"    // the first frame, with the id 0
	KindProgress = "progress" // a report on a request that is still running
	KindPart     = "part"     // the next piece of a long answer or error
	KindAnswer   = "answer"   // a request's answer, or the last piece of it
	KindError    = "error"    // the same for an error, as "code: message"
)

const (
	// A long answer goes in parts, so that short ones can pass it.
	maxFrameBytes = 256 << 10
	// closeTimeout keeps a peer that has stopped reading from keeping servers alive.
	closeTimeout = 400 * time.Millisecond
)

// A Frame is one message from the executable to its peer.
type Frame struct {
	ID   int64
	Kind string
	Body []byte
}

// ReadFrame reads the next frame of a stream.
func ReadFrame(input *bufio.Reader) (frame Frame, err error) {
	header, err := input.ReadSlice('\n')
	if err != nil {
		return frame, err
	}
	var length uint
	if _, err := fmt.Sscanf(string(header), "%d %s %d\n", &frame.ID, &frame.Kind, &length); err != nil || length > maxFrameBytes {
		return frame, fmt.Errorf("not a frame's header: %.200q", header)
	}
	frame.Body = make([]byte, length)
	_, err = io.ReadFull(input, frame.Body)
	return frame, err
}

// A frameWriter puts all the frames that are waiting into one write.
type frameWriter struct {
	// queue is never closed, since a late report of progress may still be offered to it. The zero Frame ends it.
	queue chan Frame
	// parts has no buffer, so that the last frame of a long answer cannot pass its parts.
	parts   chan Frame
	written chan struct{}
	// moreAreComing reports whether other requests are in flight.
	moreAreComing func() bool
}

func newFrameWriter(output io.Writer, moreAreComing func() bool) *frameWriter {
	w := &frameWriter{queue: make(chan Frame, 64), parts: make(chan Frame), written: make(chan struct{}), moreAreComing: moreAreComing}
	go w.writeAll(bufio.NewWriterSize(output, 32<<10))
	return w
}

func (w *frameWriter) send(id int64, kind string, body []byte) {
	for ; len(body) > maxFrameBytes; body = body[maxFrameBytes:] {
		w.parts <- Frame{id, KindPart, body[:maxFrameBytes]}
	}
	w.queue <- Frame{id, kind, body}
}

// sendIfRoom drops a frame that would have to wait or to be split.
func (w *frameWriter) sendIfRoom(id int64, kind string, body []byte) {
	if len(body) > maxFrameBytes {
		return
	}
	select {
	case w.queue <- Frame{id, kind, body}:
	default:
	}
}

// writeAll ignores errors: when the peer is gone, the end of its input says so.
func (w *frameWriter) writeAll(output *bufio.Writer) {
	defer close(w.written)
	for {
		parts := w.parts
		if len(w.queue) > 0 {
			parts = nil // short answers go first
		} else {
			_ = output.Flush()
		}
		var next Frame
		select {
		case next = <-w.queue:
		case next = <-parts:
		}
		if next.Kind == "" {
			_ = output.Flush()
			return
		}
		_, _ = fmt.Fprintf(output, "%d %s %d\n", next.ID, next.Kind, len(next.Body))
		_, _ = output.Write(next.Body)
		if len(w.queue) == 0 && w.moreAreComing() {
			runtime.Gosched() // answers that are nearly ready then share this write, which makes 32 callers a tenth faster
		}
	}
}

// close waits for the senders and their frames, for at most closeTimeout.
func (w *frameWriter) close(senders *sync.WaitGroup) {
	go func() {
		senders.Wait()
		w.queue <- Frame{}
	}()
	select {
	case <-w.written:
	case <-time.After(closeTimeout):
	}
}
