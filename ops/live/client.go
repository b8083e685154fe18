package live

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/bridge"
)

const (
	// greetingTimeout tells an instance that has hung from one that is busy.
	greetingTimeout = 3 * time.Second
	// cancelTimeout is how long a cancelled request may take to say what it had done. A script gives its calls 2 s.
	cancelTimeout = 5 * time.Second
	mayHaveRun    = "A tool call may have run: check before repeating it."
)

// errGone means that the instance no longer listens at its address.
var errGone = errors.New("it has ended")

// A connection has had the instance's greeting.
type connection struct {
	net.Conn
	frames *bufio.Reader
}

func (i Instance) connect(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	conn, err := dial(ctx, i.address)
	if err != nil {
		return nil, err
	}
	c := &connection{conn, bufio.NewReader(conn)}
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	hello, err := bridge.ReadFrame(c.frames)
	if !stop() {
		return nil, errors.New("it does not answer")
	}
	if err == nil && string(hello.Body) != i.token {
		err = errGone
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// Do runs an operation in the instance, as ops.Service.Do would here. When ctx ends, so does the operation.
func (i Instance) Do(ctx context.Context, request ops.Request, caller ops.Caller) ([]byte, error) {
	if caller.Timeout > 0 { // the instance applies it, unless it has hung
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, caller.Timeout+greetingTimeout,
			fault.New(fault.Timeout, "the instance %s (process %d) has stopped answering.", i.ID, i.PID))
		defer cancel()
	}
	return i.send(ctx, map[string]any{"input": request, "caller": caller}, caller.OnProgress)
}

// ServerStates returns the state of the instance's servers.
func (i Instance) ServerStates(ctx context.Context) ([]admin.ServerState, error) {
	return list[admin.ServerState](ctx, i, commandStatus, 2*greetingTimeout)
}

// Plans returns what waits for approval in the instance.
func (i Instance) Plans(ctx context.Context) ([]admin.Plan, error) {
	return list[admin.Plan](ctx, i, commandPlans, transferTimeout)
}

// list sends a command that is answered with a list.
func list[Item any](ctx context.Context, i Instance, command string, timeout time.Duration) (items []Item, err error) {
	ctx, cancel := fault.Within(ctx, timeout)
	defer cancel()
	answer, err := i.send(ctx, map[string]any{"command": command}, nil)
	if err == nil {
		err = json.Unmarshal(answer, &items)
	}
	return items, err
}

// Decide gives the instance the owner's verdict on a plan.
func (i Instance) Decide(ctx context.Context, verdict admin.Verdict) error {
	ctx, cancel := fault.Within(ctx, transferTimeout)
	defer cancel()
	_, err := i.send(ctx, map[string]any{"command": commandDecide, "input": verdict}, nil)
	return err
}

func (i Instance) send(ctx context.Context, message map[string]any, onProgress func(event.Progress)) ([]byte, error) {
	message["id"] = 1
	line, err := jsonenc.Marshal(message)
	if err != nil {
		return nil, err
	}
	c, err := i.connect(ctx)
	if err != nil {
		return nil, fault.New(fault.ServerUnavailable, "the instance %s (process %d) cannot be reached: %v. Nothing was sent.", i.ID, i.PID, err)
	}
	defer func() { _ = c.Close() }()
	answer, err := c.exchange(ctx, append(line, '\n'), onProgress)
	if _, fromInstance := errors.AsType[*fault.Error](err); err == nil || fromInstance {
		return answer, err
	}
	if ctx.Err() != nil {
		cause := fault.Interrupted(ctx)
		return nil, fault.New(cause.Code, "%s %s", cause.Message, mayHaveRun)
	}
	return nil, fault.New(fault.OutcomeUnknown, "the instance %s ended before it answered. %s", i.ID, mayHaveRun)
}

// cancel asks the instance to end the request, and leaves it time for an answer, which tells what had been done.
func (c *connection) cancel() {
	time.AfterFunc(cancelTimeout, func() { _ = c.Close() })
	_, _ = c.Write([]byte(`{"id":1,"cancel":true}` + "\n")) // if that fails, so does the reading of the answer
}

// exchange returns the instance's own error as a *fault.Error.
func (c *connection) exchange(ctx context.Context, line []byte, onProgress func(event.Progress)) (body []byte, err error) {
	var sent atomic.Bool
	defer context.AfterFunc(ctx, func() {
		if sent.Load() && fault.Interrupted(ctx).Code == fault.Cancelled {
			c.cancel()
		} else { // after a timeout it has hung, or it would have answered with its own
			_ = c.Close()
		}
	})()
	if _, err := c.Write(line); err != nil {
		return nil, err
	}
	sent.Store(true)
	for {
		frame, err := bridge.ReadFrame(c.frames)
		if err != nil {
			return nil, err
		}
		if frame.Kind == bridge.KindProgress {
			var progress event.Progress
			if onProgress != nil && json.Unmarshal(frame.Body, &progress) == nil {
				onProgress(progress)
			}
			continue
		}
		switch body = append(body, frame.Body...); frame.Kind {
		case bridge.KindAnswer:
			return body, nil
		case bridge.KindError:
			code, message, _ := strings.Cut(string(body), ": ")
			return nil, &fault.Error{Code: fault.Code(code), Message: message}
		}
	}
}
