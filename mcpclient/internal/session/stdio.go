package session

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/process"
	"queqiao-mcp/mcpclient/internal/serverlog"
)

const (
	pipeBytes = 64 << 10
	// exitGrace is how long a process's exit and the end of its output wait for each other. They arrive in either order,
	// and an error should have both the exit status and the last output.
	exitGrace = 500 * time.Millisecond
)

// A stdioLink connects a session to a server's process, as the SDK's transport and connection.
type stdioLink struct {
	session *Session
	process *process.Process
	output  *serverlog.Output
	reader  *bufio.Reader
	unread  []jsonrpc.Message // parsed, and not yet returned by Read
	framing framingCheck
	// outbox feeds the goroutine that writes to stdin, so that a caller can give up on a server that has stopped reading.
	outbox chan outgoing
	// stopping is set once we have begun to stop the process, whose exit status is then not worth reporting.
	stopping    atomic.Bool
	directCalls atomic.Int64
}

// An outgoing is a message that waits to be written.
type outgoing struct {
	line      []byte
	exchange  *exchange // nil for what belongs to no request of ours
	isRequest bool      // false for a notification, which with an exchange is its cancellation
}

// startProcess starts the server and makes it the session's link.
func startProcess(s *Session) error {
	output := s.Log.NewOutput()
	child, err := process.Start(process.Spec{Command: s.Launch.Command, Args: s.Launch.Args, Dir: s.Launch.Dir, Env: s.Launch.Env, Stderr: output})
	if err != nil {
		return err
	}
	link := &stdioLink{session: s, process: child, output: output, reader: bufio.NewReaderSize(child.Stdout, pipeBytes), outbox: make(chan outgoing, 32)}
	link.framing.fail = func(problem string) {
		s.end(fault.New(fault.ServerUnavailable, "the server %s, but MCP on stdio takes each message as one line of UTF-8 JSON. "+
			"Look for a newer version of it, or an option that changes its output.", problem))
	}
	s.link = link
	go link.writeOutbox()
	go link.watchExit()
	return nil
}

func (l *stdioLink) Connect(context.Context) (mcp.Connection, error) { return l, nil }
func (l *stdioLink) SessionID() string                               { return "" }

// Close is called by the SDK under a lock, so it does not wait.
func (l *stdioLink) Close() error {
	l.interrupt()
	return nil
}

func (l *stdioLink) interrupt() {
	if !l.stopping.Swap(true) {
		go l.process.Stop()
	}
}

func (l *stdioLink) release() {
	l.process.Stop()
	l.output.Flush()
}

func (l *stdioLink) lastOutput() string {
	if tail := l.output.Tail(); tail != "" {
		return fault.OutputHeading + tail
	}
	return ""
}

// Read returns the next message for the SDK. Other output on stdout is logged and skipped.
func (l *stdioLink) Read(context.Context) (jsonrpc.Message, error) {
	for len(l.unread) == 0 {
		l.framing.beforeLine(l.reader)
		line, err := readLine(l.reader, maxMessageBytes)
		var junk []byte
		l.unread, junk = l.session.receive(trimBOM(line), nil)
		l.framing.afterLine(junk, len(l.unread) > 0)
		if len(junk) > 0 {
			l.output.Line(junk)
		}
		if err == nil { // a response that the server's end cut short is better explained by that end
			if response := l.session.failUnreadable(junk); response != nil {
				l.unread = append(l.unread, response)
			}
		}
		if errors.Is(err, errTooLarge) { // nothing tells where the next message starts
			l.session.end(err)
			return nil, io.EOF
		} else if err != nil && len(l.unread) == 0 {
			l.endAfterExit("closed its output")
			return nil, io.EOF
		}
	}
	message := l.unread[0]
	l.unread = l.unread[1:]
	return message, nil
}

// Write queues a message, and does not wait until the server has read it.
func (l *stdioLink) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	out := outgoing{line: append(line, '\n')}
	if request, ok := message.(*jsonrpc.Request); ok {
		out.exchange, out.isRequest = exchangeOf(ctx), request.IsCall()
		if id, ok := request.ID.Raw().(int64); ok && out.exchange != nil {
			l.session.exchanges.bind(out.exchange, id, request.Method)
		}
	} else if response, ok := message.(*jsonrpc.Response); ok {
		defer l.session.serverRequests.remove(response.ID)
		if !l.session.serverRequests.wantsResponse(response.ID) {
			return nil
		}
	}
	return l.send(ctx, out)
}

// send queues a message.
func (l *stdioLink) send(ctx context.Context, out outgoing) error {
	select {
	case l.outbox <- out:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.session.Done():
		return io.ErrClosedPipe
	}
}

// writeOutbox writes the queued messages to stdin until the session ends.
func (l *stdioLink) writeOutbox() {
	writer := bufio.NewWriter(l.process.Stdin)
	for {
		select {
		case <-l.session.Done():
			return
		case out := <-l.outbox:
			if err := l.write(writer, out); err != nil {
				l.endAfterExit("closed its input")
				return
			}
		}
	}
}

// write buffers a message, and flushes unless more are queued, so that a burst takes one system call. A cancellation is
// always flushed, because its caller is waiting to exit.
func (l *stdioLink) write(writer *bufio.Writer, out outgoing) error {
	if out.exchange == nil || out.exchange.markSent() { // a withdrawn request needs no cancellation either
		l.session.Log.Trace("->", out.line)
		_, _ = writer.Write(out.line) // Flush repeats the error
	}
	if len(l.outbox) == 0 && l.session.exchanges.count() > 1 {
		runtime.Gosched() // requests that are nearly ready can then share this write
	}
	if out.exchange != nil && !out.isRequest {
		defer out.exchange.markCancelSent()
	} else if len(l.outbox) > 0 {
		return nil
	}
	return writer.Flush()
}

// watchExit notices an exit that the pipe does not show, because a descendant still holds it.
func (l *stdioLink) watchExit() {
	<-l.process.Exited()
	select {
	case <-l.session.Done():
	case <-time.After(exitGrace):
		l.endAfterExit("")
	}
}

// endAfterExit ends the session with the process's exit status. If the process does not exit within exitGrace, the
// reason is symptom, which completes the sentence "the server …".
func (l *stdioLink) endAfterExit(symptom string) {
	if l.stopping.Load() {
		return
	}
	reason := symptom
	select {
	case <-l.session.Done():
		return
	case <-l.process.Exited():
		reason = "ended with " + l.process.ExitStatus()
	case <-time.After(exitGrace):
	}
	l.session.end(fmt.Errorf("(command %q) %s", l.session.Launch.Command, reason))
}
