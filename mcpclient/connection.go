package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/process"
	"queqiao-mcp/mcpclient/internal/session"
	"queqiao-mcp/mcpclient/internal/wire"
	"queqiao-mcp/mcpclient/serverlog"
)

// A connection is one run of a server, from its start until its processes are gone.
type connection struct {
	server *Server
	entry  *config.Server // as it was at the start
	number int            // 1 for the server's first connection
	lister lister
	output *serverlog.Output // what its process prints

	ctx    context.Context // cancelling it ends the connection, with the cause as the reason
	cancel context.CancelCauseFunc
	// stopped says that we ended the connection on purpose, so that requests which it has not sent may try the next.
	stopped atomic.Bool

	// startDone is closed when the start has succeeded or failed. The three fields after it are set by then.
	startDone chan struct{}
	launch    *config.Launch // as the entry gives it, without the server's own folder
	session   *session.Session
	failure   *fault.Error

	// After a start that succeeded, these two are set by then as well.
	firstListing *listing
	// rootsApplied is closed once the server has had time to apply its roots. It is nil if there is nothing to wait for.
	rootsApplied chan struct{}

	// These belong to the server's lifecycle, and are guarded by its lock.
	readyAt   time.Time
	users     int
	called    bool
	calls     map[string]int // under way, by principal
	idleTimer *time.Timer
}

// rootsGrace is the time that a server gets to apply its roots before the first call.
const rootsGrace = 250 * time.Millisecond

var errStartTooSlow = fmt.Errorf("the server did not start within %v", maxStartTime)

// run opens the connection, keeps it until it ends or is stopped, and returns when nothing of it is left.
func (c *connection) run() {
	defer c.cancel(nil)
	s := c.server
	opened, cleanUp, err := c.open()
	defer cleanUp()
	if err != nil {
		c.failure = c.explain(err)
		s.log.Note("%s", c.failure.Message)
		s.ended(c, err)
		close(c.startDone)
		return
	}
	s.log.Note("ready%s: %s %s, protocol %s", s.forWhom(), opened.Info().Name, opened.Info().Version, opened.Info().ProtocolVersion)
	s.started(c, opened)
	c.firstListing = c.startListing()
	c.startRootsGrace()
	close(c.startDone)
	_ = wait(c.ctx, c.firstListing.done, 0)
	s.release(c)

	select {
	case <-c.ctx.Done():
		err = context.Cause(c.ctx)
	case <-opened.Done():
		err = opened.Err()
	}
	s.log.Note("ended%s: %v", s.forWhom(), err)
	s.ended(c, err)
	if c.launch.Transport != config.Stdio && c.ctx.Err() == nil {
		// Requests in flight on an HTTP session that has ended may still get their answers. The next session need
		// not wait for them.
		s.pool.connections.vacate(c)
		opened.Drain(c.ctx)
	}
	opened.Close(err)
	c.lister.close()
}

// startRootsGrace holds the first calls back for a moment if the server is offered roots. Before 2026-07-28, a server
// asks for them after the handshake and applies them in the background, with no signal when it is done. Until then
// server-filesystem denies every path. By the end of the first listing it has asked, unless that listing hangs.
func (c *connection) startRootsGrace() {
	if len(c.launch.Roots) == 0 || c.session.Info().IsStateless() {
		return
	}
	c.rootsApplied = make(chan struct{})
	go func() {
		_ = wait(c.ctx, c.firstListing.done, relistTimeout)
		_ = wait(c.ctx, nil, rootsGrace)
		close(c.rootsApplied)
	}()
}

// forWhom tells the instances apart in the log that they share.
func (s *Server) forWhom() string {
	if s.workspace.ID == "" {
		return ""
	}
	return fmt.Sprintf(" for the Workspace %q", s.workspace.ID)
}

// open starts or reaches the server, and does the handshake. cleanUp is never nil, and is for when the server is gone.
func (c *connection) open() (opened *session.Session, cleanUp func(), err error) {
	defer fault.Recover(&err)
	s, cleanUp := c.server, func() {}
	if c.ctx.Err() != nil {
		return nil, cleanUp, context.Cause(c.ctx)
	}
	c.launch, err = s.resolve(c.entry)
	if err != nil {
		return nil, cleanUp, err
	}
	launch := *c.launch
	if launch.Transport == config.Stdio && !c.entry.HasCwd() {
		launch.Dir, cleanUp, err = s.makeOwnFolder()
		if err != nil {
			return nil, cleanUp, err
		}
	}
	s.bases.Store(newPathBases(c.entry, &launch, launch.Dir))
	ctx, cancel := context.WithTimeoutCause(c.ctx, maxStartTime, errStartTooSlow)
	defer cancel()
	opened, failure := session.Open(ctx, session.Options{
		Launch: &launch, Version: s.pool.options.Version, Log: s.log, Output: c.output, Authorize: s.authorizer(&launch), OnToolsChanged: c.toolsChanged,
	})
	if failure != nil {
		return nil, cleanUp, failure
	}
	return opened, cleanUp, nil
}

// replaces reports whether c takes the place of an older connection, which has then ended or is about to. Instances
// of one entry for different Workspaces run side by side.
func (c *connection) replaces(older *connection) bool {
	sameLaunch := c.entry.LaunchKey() == older.entry.LaunchKey()
	sameWorkspace := c.server.workspace == older.server.workspace
	if c.server.Name != older.server.Name {
		return sameLaunch && sameWorkspace && errors.Is(context.Cause(older.ctx), errRemoved) // the entry was renamed
	}
	return sameWorkspace || !sameLaunch
}

// explain turns the cause of the connection's end into an error for the requests that it did not get to send.
func (c *connection) explain(cause error) *fault.Error {
	failure, ok := errors.AsType[*fault.Failure](cause)
	if !ok {
		failure = &fault.Failure{Cause: cause, Output: c.output.Tail()}
	}
	return fault.From(failure)
}

// credentialsChanged reports whether a secret's file has changed since the connection was opened.
func (c *connection) credentialsChanged() bool {
	now, err := c.entry.Resolve(c.server.workspace.Root)
	return err == nil && !reflect.DeepEqual(now, c.launch)
}

// awaitStart waits for the start, which goes on for the next caller if this one gives up.
func (c *connection) awaitStart(ctx context.Context, timeout time.Duration) error {
	switch err := wait(ctx, c.startDone, timeout); {
	case err == nil && c.failure != nil:
		return c.failure
	case err == nil:
		return nil
	default:
		starting := fault.New(err.Code, "%s The server is still starting, so nothing was sent.", err.Message)
		if output := c.output.Tail(); output != "" { // which may be a prompt that nobody will answer
			return starting.WithAdvice("Try again shortly.").WithOutput(output)
		}
		return starting.WithAdvice("Try again shortly; its output is shown by: " + c.server.command("logs"))
	}
}

// wait returns nil once done is closed, or why it gave up first. A zero timeout is none.
func wait(ctx context.Context, done <-chan struct{}, timeout time.Duration) *fault.Error {
	if wire.IsClosed(done) { // even if ctx has ended too
		return nil
	}
	ctx, cancel := fault.Within(ctx, timeout)
	defer cancel()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return fault.Interrupted(ctx)
	}
}

// Resolve returns how this instance would be launched now. Its Dir is the config's folder if the entry has no cwd;
// WorkingFolder says where the server then runs.
func (s *Server) Resolve() (*config.Launch, error) { return s.resolve(s.Config()) }

// resolve reads the entry's variables and files. From then on their values are redacted.
func (s *Server) resolve(entry *config.Server) (*config.Launch, error) {
	launch, err := entry.Resolve(s.workspace.Root)
	if err != nil {
		return nil, err
	}
	s.pool.Redactor().Add(launch.Secrets...) // a file may have changed again since it was read
	return launch, nil
}

// LookPath returns the program that a stdio server's launch would run.
func LookPath(launch *config.Launch) (string, error) {
	return process.LookPath(process.Spec{Command: launch.Command, Dir: launch.Dir, Env: launch.Env})
}
