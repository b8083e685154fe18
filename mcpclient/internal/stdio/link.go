// Package stdio carries a connection's messages over a server's process, as the SDK's transport. The SDK's own stops at
// the first line that is no message, waits on a stalled pipe, and leaves the server's descendants running.
//
// Three goroutines share a Link, and need no lock: the SDK's reader is in Read, one takes messages from the outbox to
// stdin, and one watches for the process's exit. Whichever sees the end first ends the connection.
package stdio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/internal/process"
	"queqiao-mcp/mcpclient/internal/wire"
	"queqiao-mcp/mcpclient/serverlog"
)

const (
	pipeBytes = 64 << 10
	// exitGrace is how long a process's exit and the end of its output wait for each other. They arrive in either order,
	// and an error should have both the exit status and the last output.
	exitGrace = 500 * time.Millisecond
)

// A Link is a server's process.
type Link struct {
	conn    *wire.Conn
	command string
	process *process.Process
	output  *serverlog.Output
	reader  *bufio.Reader
	unread  []jsonrpc.Message // parsed, and not yet returned by Read
	framing framingCheck
	// outbox feeds the goroutine that writes to stdin, so that a caller can give up on a server that has stopped reading.
	outbox chan outgoing
	// stopping is set once we have begun to stop the process, whose exit status is then not worth reporting.
	stopping atomic.Bool
}

// An outgoing is a message that waits to be written.
type outgoing struct {
	line           []byte
	request        *wire.ClientRequest // nil for what belongs to no request of ours
	isCancellation bool
}

// Start starts a server. All that it prints and that is no message goes to output.
func Start(conn *wire.Conn, launch *config.Launch, output *serverlog.Output) (*Link, error) {
	child, err := process.Start(process.Spec{Command: launch.Command, Args: launch.Args, Dir: launch.Dir, Env: launch.Env, Stderr: output})
	if err != nil {
		return nil, err
	}
	l := &Link{
		conn: conn, command: launch.Command, process: child, output: output,
		reader: bufio.NewReaderSize(output.WatchStdout(child.Stdout), pipeBytes), outbox: make(chan outgoing, 32),
		framing: framingCheck{fail: conn.End},
	}
	context.AfterFunc(conn.Aborted(), func() { _ = l.Close() })
	go l.writeOutbox()
	go l.watchExit()
	return l, nil
}

// Connect returns the link itself.
func (l *Link) Connect(context.Context) (mcp.Connection, error) { return l, nil }

// SessionID is empty, since a process has no sessions.
func (l *Link) SessionID() string { return "" }

// Close begins to stop the process. The SDK calls it under a lock, so it does not wait.
func (l *Link) Close() error {
	if !l.stopping.Swap(true) {
		go l.process.Stop()
	}
	return nil
}

// Release returns once the process tree is gone.
func (l *Link) Release() {
	l.process.Stop()
	l.output.Flush()
}

// Read returns the next message for the SDK. Other output on stdout is logged and skipped.
func (l *Link) Read(context.Context) (jsonrpc.Message, error) {
	for len(l.unread) == 0 {
		l.framing.beforeLine(l.reader)
		line, err := wire.ReadLine(l.reader, wire.MaxMessageBytes)
		var junk []byte
		l.unread, junk = l.conn.Receive(line, nil)
		l.framing.afterLine(junk, len(l.unread) > 0)
		if len(junk) > 0 {
			l.output.Line(junk)
		}
		switch {
		case err == nil: // a response that the server's end cut short is better explained by that end
			l.unread = append(l.unread, l.conn.FailUnreadable(junk)...)
		case errors.Is(err, wire.ErrTooLarge): // nothing tells where the next message starts
			l.conn.End(err)
			return nil, io.EOF
		case len(l.unread) == 0:
			l.endAfterExit(fmt.Errorf("the server (command %q) closed its output", l.command))
			return nil, io.EOF
		}
	}
	message := l.unread[0]
	l.unread = l.unread[1:]
	return message, nil
}

// Write queues a message, and does not wait until the server has read it.
func (l *Link) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	out := outgoing{line: append(line, '\n')}
	switch message := message.(type) {
	case *jsonrpc.Request:
		out.request, out.isCancellation = wire.RequestOf(ctx), message.Method == wire.Cancelled
		if id, ok := message.ID.Raw().(int64); ok && out.request != nil {
			l.conn.Bind(out.request, id, message.Method)
		}
	case *jsonrpc.Response:
		wanted, done := l.conn.Responding(message.ID)
		defer done()
		if !wanted {
			return nil
		}
	}
	select {
	case l.outbox <- out:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.conn.Life().Done():
		return io.ErrClosedPipe
	}
}

// writeOutbox writes the queued messages to stdin until the connection ends.
func (l *Link) writeOutbox() {
	for {
		select {
		case <-l.conn.Life().Done():
			return
		case out := <-l.outbox:
			if err := l.write(out); err != nil {
				l.endAfterExit(fmt.Errorf("the server (command %q) closed its input", l.command))
				return
			}
		}
	}
}

// write writes a message, unless its request has been withdrawn. Such a request needs no cancellation either.
func (l *Link) write(out outgoing) error {
	if out.request != nil && out.isCancellation {
		defer out.request.MarkCancelSent()
	}
	if out.request != nil && !out.request.MarkSent() {
		return nil
	}
	l.conn.Log.Trace("->", out.line)
	_, err := l.process.Stdin.Write(out.line)
	return err
}

// watchExit notices an exit that the pipe does not show, because a descendant still holds it.
func (l *Link) watchExit() {
	<-l.process.Exited()
	select {
	case <-l.conn.Life().Done():
	case <-time.After(exitGrace):
		l.endAfterExit(nil) // it has exited, so no symptom is needed
	}
}

// endAfterExit ends the connection with the process's exit status, or with symptom if it does not exit within exitGrace.
func (l *Link) endAfterExit(symptom error) {
	if l.stopping.Load() {
		return
	}
	select {
	case <-l.conn.Life().Done():
	case <-l.process.Exited():
		l.conn.End(fmt.Errorf("the server (command %q) ended with %s", l.command, l.process.ExitStatus()))
	case <-time.After(exitGrace):
		l.conn.End(symptom)
	}
}
