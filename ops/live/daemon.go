package live

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/admin"
)

// DaemonCommand is the hidden command that runs RunDaemon.
const DaemonCommand = "keep"

const (
	idleTimeout       = 30 * time.Minute
	idleCheckInterval = 5 * time.Second
	// startTimeout leaves a daemon that is stopping the time to end its servers.
	startTimeout = 20 * time.Second
	lockInterval = 50 * time.Millisecond
	readyLine    = "ready\n"
)

// lockDaemon takes the lock that the daemon holds until its servers have ended. So there is never more than one,
// however many commands start one at the same moment.
func (r Registry) lockDaemon(ctx context.Context, timeout time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return state.Lock(ctx, r.path("kept.lock"))
}

func (r Registry) findDaemon(ctx context.Context) (Instance, bool) {
	instances := r.List(ctx)
	if i := slices.IndexFunc(instances, func(instance Instance) bool { return instance.Kind == Daemon }); i >= 0 {
		return instances[i], true
	}
	return Instance{}, false
}

// StartDaemon starts a daemon with this process's environment, unless another command has just done so.
// It warns if the instance cannot outlive this process's shell.
func (r Registry) StartDaemon(ctx context.Context, warn func(string)) (Instance, error) {
	executable, err := os.Executable()
	if err != nil {
		return Instance{}, err
	}
	output, theirs, err := os.Pipe()
	if err != nil {
		return Instance{}, err
	}
	cmd, err := startDetached(func() *exec.Cmd { return r.daemonCommand(executable, theirs) }, warn)
	_ = theirs.Close()
	if err != nil {
		_ = output.Close()
		return Instance{}, err
	}
	said, _ := bufio.NewReader(output).ReadString('\n')
	go func() { _, _ = cmd.Wait(), output.Close() }()
	if instance, found := r.findDaemon(ctx); found {
		return instance, nil
	}
	return Instance{}, fault.New(fault.ServerUnavailable, "no executable could be kept running. It said: %s", strings.TrimSpace(said))
}

func (r Registry) daemonCommand(executable string, output *os.File) *exec.Cmd {
	cmd := exec.Command(executable, DaemonCommand, "--config", r.configPath)
	cmd.Stdout, cmd.Stderr = output, output
	// The root always exists, and Windows would not let the user delete a folder that it runs in.
	cmd.Dir = filepath.VolumeName(executable) + string(filepath.Separator)
	if os.Getenv("QUEQIAO_MCP_STATE_DIR") != "" {
		cmd.Env = append(os.Environ(), "QUEQIAO_MCP_STATE_DIR="+string(r.state)) // it may be relative
	}
	return cmd
}

// RunDaemon runs the daemon until it is stopped or idle, or ctx ends. It writes a line to ready once some
// daemon listens, and returns at once if that is another. It closes owner.
func (r Registry) RunDaemon(ctx context.Context, owner *admin.Admin, ready io.Writer) error {
	unlock, err := r.becomeDaemon(ctx)
	if unlock != nil {
		defer unlock() // after the servers have ended
	}
	defer owner.Close()
	if err != nil {
		return err
	}
	if unlock == nil {
		_, err := io.WriteString(ready, readyLine)
		return err
	}
	endpoint := r.newEndpoint(Daemon, owner, nil)
	defer endpoint.Close()
	if err := endpoint.announce(); err != nil {
		return err
	}
	_, _ = io.WriteString(ready, readyLine) // the starter may have left
	endpoint.waitUntilUnneeded(ctx)
	return nil
}

// becomeDaemon returns no unlock if another daemon is running.
func (r Registry) becomeDaemon(ctx context.Context) (unlock func(), err error) {
	for deadline := time.Now().Add(startTimeout); ctx.Err() == nil && time.Now().Before(deadline); {
		began := time.Now()
		if unlock, err = r.lockDaemon(ctx, lockInterval); err == nil || time.Since(began) < lockInterval {
			return unlock, err // it has the lock, or cannot lock at all
		}
		if _, found := r.findDaemon(ctx); found {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("another kept executable neither answers nor ends: %w", err)
}

// waitUntilUnneeded also returns when the announcement has been deleted, since no command could reach or stop the
// instance any more.
func (e *Endpoint) waitUntilUnneeded(ctx context.Context) {
	e.usage.begin()()
	checks := time.NewTicker(idleCheckInterval)
	defer checks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.ctx.Done():
			return
		case <-checks.C:
			if _, err := os.Stat(e.announcement); err != nil || e.usage.idleFor() >= idleTimeout {
				return
			}
		}
	}
}

// StopDaemon ends the daemon, and returns once its servers have ended. It reports false if there is none.
func (r Registry) StopDaemon(ctx context.Context) (Instance, bool, error) {
	instance, found := r.findDaemon(ctx)
	if !found {
		return instance, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if _, err := instance.send(ctx, map[string]any{"command": commandStop}, nil); fault.Is(err, fault.ServerUnavailable) {
		return instance, true, fault.New(fault.ServerUnavailable, "%s End that process yourself; its servers end with it.", fault.From(err).Message)
	}
	unlock, err := r.lockDaemon(ctx, startTimeout)
	if err != nil {
		return instance, true, fault.New(fault.Timeout, "the instance %s (process %d) was told to stop, but has not ended yet.", instance.ID, instance.PID)
	}
	unlock()
	return instance, true, nil
}

// usage tells for how long an instance has run no operation.
type usage struct {
	mu       sync.Mutex
	running  int
	lastUsed time.Time
}

func (u *usage) begin() (end func()) {
	u.add(1)
	return func() { u.add(-1) }
}

func (u *usage) add(operations int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.running, u.lastUsed = u.running+operations, time.Now()
}

func (u *usage) idleFor() time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.running > 0 {
		return 0
	}
	return time.Since(u.lastUsed)
}
