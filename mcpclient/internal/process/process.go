// Package process starts a stdio server and owns every process that descends from it.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// The stages of Stop. Each ends early when its work is done.
const (
	stdinGrace     = 800 * time.Millisecond // for the server to exit at the end of its input
	terminateGrace = 700 * time.Millisecond // for its tree to exit on SIGTERM
	killGrace      = 600 * time.Millisecond // for the system to remove what was killed
	stderrGrace    = 200 * time.Millisecond // for its last output, while a descendant keeps the pipe open
)

// A Spec says how to start a server.
type Spec struct {
	Command string
	Args    []string
	Dir     string
	Env     map[string]string // the server's own variables, added to those that it inherits
	Stderr  io.Writer         // may be nil; the pipe is drained even if writing fails
}

// A Process is a running server and its descendants, which do not outlive it.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.Reader

	tree   *tree
	pipes  stdio
	status string
	stop   sync.Once

	reaped  chan struct{} // the server has exited
	drained chan struct{} // stderr has ended
	exited  chan struct{} // the server has exited, and its stderr has been passed on
}

// Start runs a server. The caller must call Stop, even after the server has exited.
func Start(spec Spec) (*Process, error) {
	path, err := LookPath(spec)
	if err != nil {
		return nil, err
	}
	env := environment(withWSLENV(spec.Env, path))
	if slices.ContainsFunc(slices.Concat(spec.Args, env), hasNUL) {
		return nil, fmt.Errorf(`cannot start %s: a value in "args" or "env" holds a NUL character. Remove it`, spec.Command)
	}
	ours, theirs, err := openPipes()
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", spec.Command, err)
	}
	defer theirs.close()
	tree, err := startTree(path, spec, env, theirs)
	if err != nil {
		ours.close()
		return nil, fmt.Errorf("cannot start %s: %w", path, err)
	}
	p := &Process{
		Stdin: ours.in, Stdout: ours.out, tree: tree, pipes: ours,
		reaped: make(chan struct{}), drained: make(chan struct{}), exited: make(chan struct{}),
	}
	go p.drain(spec.Stderr)
	go p.wait()
	return p, nil
}

func hasNUL(text string) bool { return strings.ContainsRune(text, 0) }

// Exited is closed once the server itself has exited and its stderr has reached Spec.Stderr.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitStatus waits for the server to exit and says how it did: "exit status 3", "signal: killed".
func (p *Process) ExitStatus() string {
	<-p.reaped
	return p.status
}

// Stop closes the server's input and, after a short grace, ends whatever is left of its tree.
// It returns within 2.5 s, having unblocked Stdin and Stdout, and may be called again or concurrently.
func (p *Process) Stop() {
	p.stop.Do(func() {
		p.tree.recordMembers()
		go func() { _ = p.pipes.in.Close() }() // on Windows, Close can wait for a stalled Write
		await(p.reaped, stdinGrace)
		p.tree.end()
		await(p.drained, stderrGrace)
		p.pipes.close()
		<-p.drained
		await(p.exited, stderrGrace) // bounded, because we may lack the right to kill the server
	})
}

// wait runs from the start, and cleans up when the server exits.
func (p *Process) wait() {
	if state, err := p.tree.server.Wait(); err != nil {
		p.status = err.Error()
	} else {
		p.status = state.String()
	}
	close(p.reaped)
	// End the tree now and not only in Stop, because the server's process id may be reused later.
	go p.tree.end()
	await(p.drained, stderrGrace)
	close(p.exited)
}

// drain copies stderr until it ends, so that the server never blocks on a full pipe.
func (p *Process) drain(to io.Writer) {
	defer close(p.drained)
	buffer := make([]byte, 4096)
	for {
		n, err := p.pipes.err.Read(buffer)
		if n > 0 && to != nil {
			_, _ = to.Write(buffer[:n]) // a full disk must not block the server
		}
		if err != nil {
			return
		}
	}
}

// await returns when event is closed, or at the limit.
func await(event <-chan struct{}, limit time.Duration) {
	select {
	case <-event:
	case <-time.After(limit):
	}
}

// poll reports whether done came true within the limit. Polling is needed because no system call waits for a whole
// process tree.
func poll(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		left := time.Until(deadline)
		if left <= 0 {
			return false
		}
		time.Sleep(min(pause, left))
	}
	return true
}

// stdio is one side of a server's three pipes.
type stdio struct{ in, out, err *os.File }

func openPipes() (ours, theirs stdio, err error) {
	var errs [3]error
	theirs.in, ours.in, errs[0] = os.Pipe()
	ours.out, theirs.out, errs[1] = os.Pipe()
	ours.err, theirs.err, errs[2] = os.Pipe()
	if err = errors.Join(errs[:]...); err != nil {
		ours.close()
		theirs.close()
		return stdio{}, stdio{}, err
	}
	return ours, theirs, nil
}

func (s stdio) files() []*os.File { return []*os.File{s.in, s.out, s.err} }

func (s stdio) close() {
	for _, file := range s.files() {
		_ = file.Close()
	}
}
