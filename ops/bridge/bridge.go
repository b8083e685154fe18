// Package bridge carries requests and answers over a stream: the launcher's pipes, or the socket of an owner's command.
// Requests are lines of JSON, and answers are frames. docs/dev/architecture.md has the protocol.
package bridge

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/stack"
)

// maxLineBytes leaves room for the largest arguments that the command line takes.
const maxLineBytes = 128 << 20

var errShutdown = fault.New(fault.Cancelled, "queqiao-mcp is shutting down.")

// A Handler answers one request. It may report progress, as JSON, until it returns; that never blocks.
type Handler func(ctx context.Context, message Message, progress func([]byte)) ([]byte, error)

// Options say how Serve answers.
type Options struct {
	// Hello is the body of the first frame.
	Hello  string
	Handle Handler
	// MaxInFlight, unless zero, ends a stream whose peer has more requests open.
	MaxInFlight int
}

// A stream is one peer's requests in flight.
type stream struct {
	Options
	frames   *frameWriter
	handlers sync.WaitGroup

	mu       sync.Mutex
	inFlight map[int64]context.CancelFunc // the requests whose answer is not yet queued
}

// Serve answers each request on a goroutine of its own, until input ends or ctx is done. Then it cancels the requests in
// flight. A peer that stops reading delays its return only briefly; the caller then closes the stream, which releases
// what is still blocked on it.
func Serve(ctx context.Context, input io.Reader, output io.Writer, options Options) error {
	s := &stream{Options: options, inFlight: map[int64]context.CancelFunc{}}
	s.frames = newFrameWriter(output, s.hasSeveralInFlight)
	s.frames.send(0, KindHello, []byte(options.Hello))

	requests, shutDown := context.WithCancelCause(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.read(requests, input) }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	s.mu.Lock() // no request starts after this
	shutDown(errShutdown)
	s.mu.Unlock()
	s.frames.close(&s.handlers)
	return err
}

// read drops a last line that has no end, since its sender died while writing it.
func (s *stream) read(ctx context.Context, input io.Reader) error {
	bounded := &io.LimitedReader{R: input}
	for lines := bufio.NewReaderSize(bounded, 64<<10); ; {
		bounded.N = maxLineBytes
		line, err := lines.ReadString('\n')
		switch {
		case err == nil:
			err = s.dispatch(ctx, parseMessage(line))
		case bounded.N == 0:
			err = fmt.Errorf("a request has more than %d MiB", maxLineBytes>>20)
		case errors.Is(err, io.EOF):
			return nil
		}
		if err != nil {
			return fmt.Errorf("read requests: %w", err)
		}
	}
}

func (s *stream) dispatch(ctx context.Context, message Message) error {
	id := message.id
	s.mu.Lock()
	defer s.mu.Unlock()
	switch cancel := s.inFlight[id]; {
	case message.cancel:
		if cancel != nil {
			cancel()
		}
	case id == 0 || ctx.Err() != nil:
	case s.MaxInFlight > 0 && len(s.inFlight) >= s.MaxInFlight:
		return fmt.Errorf("more than %d are in flight", s.MaxInFlight)
	default:
		ctx, cancel := context.WithCancel(ctx)
		s.inFlight[id] = cancel
		s.handlers.Go(func() {
			stack.Reserve()
			s.answer(ctx, id, message)
			cancel()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.inFlight, id)
		})
	}
	return nil
}

func (s *stream) hasSeveralInFlight() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.inFlight) > 1
}

func (s *stream) answer(ctx context.Context, id int64, message Message) {
	if answer, err := s.handle(ctx, id, message); err != nil {
		s.frames.send(id, KindError, []byte(err.Error()))
	} else {
		s.frames.send(id, KindAnswer, answer)
	}
}

func (s *stream) handle(ctx context.Context, id int64, message Message) (answer []byte, err error) {
	defer fault.Recover(&err)
	return s.Handle(ctx, message, func(progress []byte) { s.frames.sendIfRoom(id, KindProgress, progress) })
}

// A Message is one line from the peer. Input and Caller are JSON.
type Message struct {
	id     int64
	cancel bool

	Input string
	// The launcher sends these.
	Root          string
	Native, Stats bool
	// An owner's command sends these.
	Caller, Command string
}

// parseMessage reads the line once, and copies none of it.
func parseMessage(line string) (m Message) {
	for name, value := range gjson.Parse(line).ForEach {
		switch name.Str {
		case "id":
			m.id = value.Int()
		case "cancel":
			m.cancel = value.Bool()
		case "input":
			m.Input = value.Raw
		case "root":
			m.Root = value.Str
		case "native":
			m.Native = value.Bool()
		case "stats":
			m.Stats = value.Bool()
		case "caller":
			m.Caller = value.Raw
		case "command":
			m.Command = value.Str
		}
	}
	return m
}
