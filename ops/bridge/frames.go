package bridge

import (
	"bufio"
	"io"
	"strconv"
	"sync"
	"time"
)

const (
	// A large answer goes in parts, so that small ones can pass it.
	partBytes = 256 << 10
	// A launcher that has stopped reading must not keep servers alive.
	closePatience = 400 * time.Millisecond
)

type frame struct {
	id   int64
	kind string
	body []byte
}

// A frameWriter puts all the frames that are waiting into one write.
type frameWriter struct {
	queue   chan frame
	written chan struct{}
}

func newFrameWriter(output io.Writer) *frameWriter {
	w := &frameWriter{queue: make(chan frame, 64), written: make(chan struct{})}
	go w.write(bufio.NewWriterSize(output, 32<<10))
	return w
}

func (w *frameWriter) send(id int64, kind string, body []byte) { w.queue <- frame{id, kind, body} }

// write ignores errors: when the launcher is gone, the end of stdin says so.
func (w *frameWriter) write(output *bufio.Writer) {
	defer close(w.written)
	var unfinished []frame
	for {
		var next frame
		if len(unfinished) > 0 && len(w.queue) == 0 {
			next, unfinished[0], unfinished = unfinished[0], frame{}, unfinished[1:]
		} else if queued, open := <-w.queue; open {
			next = queued
		} else {
			return
		}
		if len(next.body) > partBytes {
			unfinished = append(unfinished, frame{next.id, next.kind, next.body[partBytes:]})
			next.kind, next.body = "part", next.body[:partBytes]
		}
		header := strconv.AppendInt(output.AvailableBuffer(), next.id, 10)
		header = append(append(append(header, ' '), next.kind...), ' ')
		_, _ = output.Write(append(strconv.AppendInt(header, int64(len(next.body)), 10), '\n'))
		_, _ = output.Write(next.body)
		if len(w.queue) == 0 {
			_ = output.Flush()
		}
	}
}

// close waits for the senders and their frames, but not for long.
func (w *frameWriter) close(senders *sync.WaitGroup) {
	go func() {
		senders.Wait()
		close(w.queue)
	}()
	select {
	case <-w.written:
	case <-time.After(closePatience):
	}
}
