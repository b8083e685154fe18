package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/hint"
	"queqiao-mcp/mcpclient/internal/session"
	"queqiao-mcp/mcpclient/serverlog"
)

// A State is a step of a server's lifecycle, all of which is in this file:
//
//	stopped -> starting -> ready -> stopped (idle, refresh, config change)
//	              |          |
//	              +-> failed <-+    -> starting, on the first use after the backoff
type State string

// The states.
const (
	Stopped  State = "stopped"
	Starting State = "starting"
	Ready    State = "ready"
	Failed   State = "failed"
)

const (
	// maxStartTime bounds a start, however many callers come and go meanwhile.
	maxStartTime = 5 * time.Minute
	// uncalledIdleTimeout stops a server that was only listed, and so has no state to lose.
	uncalledIdleTimeout = time.Minute
	maxBackoff          = 30 * time.Second
)

// The reasons for which we stop a server.
var (
	errRefreshed    = errors.New("the server was stopped by a refresh")
	errIdle         = errors.New("the server was stopped because it was idle")
	errEntryChanged = errors.New("the server was stopped because its config entry changed")
	errRemoved      = errors.New("the server was removed from the config file")
	errShutdown     = errors.New("the server was stopped because queqiao-mcp is shutting down")
)

// A Server is one entry of the config file, running or not, or one Workspace's instance of that entry. It is safe for
// concurrent use.
type Server struct {
	Name      string
	pool      *Pool
	group     *serverGroup
	workspace Workspace
	log       *serverlog.Log // shared by the group
	entry     atomic.Pointer[config.Server]
	tools     toolCache
	bases     atomic.Pointer[pathBases]
	// unresponsive is set when ListAll has waited for this server in vain, so that the next one does not.
	unresponsive atomic.Bool

	mu       sync.Mutex  // guards the fields below, and the lifecycle fields of each connection
	current  *connection // nil when stopped or failed
	failure  *fault.Error
	failures int // in a row, with no answered call between
	retryAt  time.Time
	retired  error // why it will never start again, or nil

	starts int // how many connections it has had; they are numbered from 1
	// stateOn maps each principal that has called a tool to the number of the connection that holds its state.
	stateOn map[string]int
}

// Config returns the server's entry, as of the last call to Pool.Current.
func (s *Server) Config() *config.Server { return s.entry.Load() }

// Status returns the state, and the last error if the server has failed or is starting again. It never connects.
func (s *Server) Status() (State, *fault.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch mistake := s.configError(); {
	case mistake != nil:
		return Failed, mistake
	case s.current != nil && s.current.session != nil:
		return Ready, nil
	case s.current != nil:
		return Starting, s.failure
	case s.failure != nil:
		return Failed, s.failure
	}
	return Stopped, nil
}

// Usable returns nil, or why the config file does not let this server run.
func (s *Server) Usable() error {
	if !s.Config().Enabled {
		return fault.New(fault.ServerDisabled, "the server %q is disabled. Its owner can enable it with: %s", s.Name, s.command("enable"))
	}
	if mistake := s.configError(); mistake != nil {
		return mistake
	}
	return nil
}

// configError returns the mistake in the entry, or says that the entry needs a root which this instance lacks.
func (s *Server) configError() *fault.Error {
	entry := s.Config()
	if entry.Err != nil {
		return entry.Err
	}
	return entry.CheckWorkspaceRoot(s.workspace.Root)
}

// configure applies a new reading of the entry. A running server is stopped only if it cannot go on as it is.
func (s *Server) configure(entry *config.Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.entry.Swap(entry); old.LaunchKey() != entry.LaunchKey() || !entry.Enabled || entry.Err != nil {
		s.stopLocked(errEntryChanged)
	} else if s.current != nil {
		s.resetIdleTimerLocked(s.current)
	}
}

// retire stops the server for good. Requests that still hold it fail with this reason.
func (s *Server) retire(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = reason
	s.stopLocked(reason)
}

func (s *Server) retiredError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.retired
}

// stopLocked ends the current connection and forgets past failures. It does not wait for the processes to end: the
// next start does, and so does the pool's Close.
func (s *Server) stopLocked(reason error) {
	if s.current != nil {
		s.current.stopped.Store(true)
		s.current.cancel(reason)
	}
	s.current, s.failure, s.failures, s.retryAt = nil, nil, 0, time.Time{}
	s.unresponsive.Store(false)
}

// isStopped reports whether the server neither runs nor has failed to.
func (s *Server) isStopped() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current == nil && s.failure == nil
}

// ready returns the connection if it can take requests, or else nil. That does not count as using it.
func (s *Server) ready() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.current.session != nil {
		return s.current
	}
	return nil
}

// acquire returns the current connection, and starts one if there is none. It may still be starting. The caller must
// release it. isCall says that the request may give the server state which is worth keeping.
func (s *Server) acquire(principal string, isCall bool) (*connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.current; c != nil && c.session != nil && c.session.Err() != nil {
		s.endedLocked(c, c.session.Err()) // the connection's own goroutine has not noticed yet
	}
	if s.current == nil {
		if err := s.startLocked(); err != nil {
			return nil, err
		}
	}
	s.current.users++
	if isCall {
		s.current.called = true
		s.current.calls[principal]++
	}
	return s.current, nil
}

// release ends one use of a connection.
func (s *Server) release(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users--
	if s.current == c {
		s.resetIdleTimerLocked(c)
	}
}

// endCall records that a principal's call is over. One that got its result resets the backoff.
func (s *Server) endCall(c *connection, principal string, answered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.calls[principal]--; c.calls[principal] == 0 {
		delete(c.calls, principal)
	}
	if answered && s.current == c {
		s.failures = 0
	}
}

// stopForRefresh stops the server on a principal's request. It spares one on which another principal has a call under
// way, and with keepRunning any that runs.
func (s *Server) stopForRefresh(principal string, keepRunning bool) (spared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.current
	if c != nil && keepRunning {
		return true
	}
	if c != nil && c.session != nil { // calls that wait for a start just move on to the next connection
		for other := range c.calls {
			if other != principal {
				return true
			}
		}
	}
	s.stopLocked(errRefreshed)
	delete(s.stateOn, principal) // the principal that asked need not be told of the restart
	return false
}

func (s *Server) startLocked() error {
	if s.retired != nil {
		return fault.From(&fault.Failure{Cause: s.retired})
	}
	if s == s.group.shared && s.Config().PerWorkspace { // the key was set after the caller got this instance
		return fault.From(&fault.Failure{Cause: errEntryChanged})
	}
	if err := s.Usable(); err != nil {
		return err
	}
	if wait := time.Until(s.retryAt); wait > 0 {
		failing := fault.New(s.failure.Code, "it keeps failing, so the next start is in %v, or on refresh. Last time, %s", wait.Truncate(time.Second)+time.Second, s.failure.Message)
		failing.Gist = "it keeps failing: " + cmp.Or(s.failure.Gist, s.failure.Message)
		return failing
	}
	s.starts++
	// The start itself is the first user, so that the idle timer cannot end it.
	c := &connection{server: s, entry: s.Config(), number: s.starts, output: s.log.NewOutput(), startDone: make(chan struct{}), users: 1, calls: map[string]int{}}
	c.ctx, c.cancel = context.WithCancelCause(s.pool.ctx)
	s.current = c
	s.pool.connections.start(c)
	return nil
}

// started records that a connection has finished its handshake.
func (s *Server) started(c *connection, opened *session.Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.session, c.readyAt = opened, time.Now()
}

// ended records why a connection failed to start or to last, unless we stopped it.
func (s *Server) ended(c *connection, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endedLocked(c, cause)
}

func (s *Server) endedLocked(c *connection, cause error) {
	if c.idleTimer != nil {
		c.idleTimer.Stop()
	}
	if s.current != c {
		return
	}
	s.current, s.failure = nil, nil
	if errors.Is(cause, fault.ErrSessionLost) {
		return
	}
	s.failure = s.redacted(c.explain(cause))
	if s.failure.Code == fault.AuthRequired || s.failure.Code == fault.ConfigInvalid {
		return // no backoff: once the owner has logged in or mended the entry, the next call must work
	}
	if c.session != nil && time.Since(c.readyAt) > maxBackoff {
		s.failures = 0
	}
	s.failures++
	s.retryAt = time.Now().Add(backoff(s.failures))
}

// backoff lets the first failure be retried at once, and then waits 1 s, 2 s, 4 s and so on.
func backoff(failures int) time.Duration {
	if failures < 2 {
		return 0
	}
	return min(time.Second<<min(failures-2, 5), maxBackoff)
}

// noteToolCall records that a principal's tool may have run on a connection. It returns true for the first answer that
// the principal gets from a newer connection than the one that it called before, since its state went with the old one.
func (s *Server) noteToolCall(c *connection, principal string, answered bool) (restarted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, hasState := s.stateOn[principal]
	restarted = hasState && answered && before < c.number
	if restarted || !hasState {
		if s.stateOn == nil {
			s.stateOn = map[string]int{}
		}
		s.stateOn[principal] = c.number
	}
	return restarted
}

// resetIdleTimerLocked stops the idle timer, and starts it anew if nobody uses the connection.
func (s *Server) resetIdleTimerLocked(c *connection) {
	timeout := s.Config().IdleTimeout
	if !c.called && (timeout == 0 || timeout > uncalledIdleTimeout) {
		timeout = uncalledIdleTimeout
	}
	if c.idleTimer != nil {
		c.idleTimer.Stop()
		c.idleTimer = nil
	}
	if timeout == 0 || c.users > 0 {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(timeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.current == c && c.idleTimer == timer && c.users == 0 {
			s.stopLocked(errIdle)
		}
	})
	c.idleTimer = timer
}

// redacted hides the server's secrets in an error.
func (s *Server) redacted(err error) *fault.Error {
	coded := *fault.From(err)
	redactor := s.pool.Redactor().For(s.Name)
	coded.Message, coded.Gist = redactor.Text(coded.Message), redactor.Text(coded.Gist)
	return &coded
}

// command returns a command line about this server, such as "logs NAME", for the user's shell.
func (s *Server) command(name string) string {
	return hint.Command(s.pool.options.ConfigPath, name, s.Name)
}
