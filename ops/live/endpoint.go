package live

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/bridge"
)

// A connection carries one request. These limits keep a stuck or hostile client from holding more than a little memory.
const (
	maxConnections = 64
	// transferTimeout is how long a client may take to send its request, and to take its answer.
	transferTimeout = 30 * time.Second
	// acceptPause follows a failure to accept, as when the process is out of file descriptors.
	acceptPause = 100 * time.Millisecond
)

// The commands besides a request for an operation. They must not change, so that an executable of one version can
// show and stop those of another.
const (
	commandStatus = "status"
	commandStop   = "stop"
	commandPlans  = "plans"
	commandDecide = "decide"
)

// AnnounceInterval is how often an instance that commands cannot find tries to announce itself again.
const AnnounceInterval = time.Second

// An Endpoint answers the owner's commands in a running executable.
type Endpoint struct {
	registry     Registry
	instance     Instance
	announcement string       // the file's path
	listener     net.Listener // nil while the instance is not announced
	owner        *admin.Admin
	rootOf       func(workspaceID string) (root string, known bool)
	usage        usage

	ctx         context.Context // ends at Close, or when a daemon is told to stop
	cancel      context.CancelFunc
	announcer   sync.WaitGroup
	connections sync.WaitGroup
}

// Listen makes this executable reachable, and again whenever its announcement is missing, as after a start on a full
// disk. rootOf, which may be nil, returns what the host last said of a Workspace's root. The caller calls Close.
func (r Registry) Listen(kind Kind, owner *admin.Admin, rootOf func(workspaceID string) (root string, known bool), warn func(string)) *Endpoint {
	e := r.newEndpoint(kind, owner, rootOf)
	if err := e.announce(); err != nil {
		warn("Commands such as approve cannot reach this executable yet: " + err.Error())
	}
	e.announcer.Go(e.stayAnnounced)
	return e
}

func (r Registry) newEndpoint(kind Kind, owner *admin.Admin, rootOf func(string) (string, bool)) *Endpoint {
	id := strings.ToLower(rand.Text()[:6])
	e := &Endpoint{
		instance: Instance{ID: id, Kind: kind, PID: os.Getpid(), Version: r.version, StartedAt: time.Now(), token: rand.Text()},
		registry: r, announcement: r.path(id + ".json"), owner: owner, rootOf: rootOf,
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	return e
}

// announce listens at a new address, since the old one may have been deleted too, and writes the announcement.
func (e *Endpoint) announce() error {
	e.stopListening()
	if err := state.MakeDir(e.registry.folder()); err != nil {
		return err
	}
	listener, err := listen(e.registry.folder(), e.instance.ID)
	if err != nil {
		return err
	}
	e.listener = listener
	e.connections.Go(func() { e.accept(listener) })
	data, err := jsonenc.Marshal(announcement{formatVersion, e.instance, listener.Addr().String(), e.instance.token})
	if err == nil {
		err = state.WriteFile(e.announcement, data)
	}
	if err != nil {
		e.stopListening()
		return err
	}
	e.connections.Go(func() { e.registry.List(e.ctx) }) // a Worker usually ends by a kill, so its files would pile up
	return nil
}

// stayAnnounced writes the announcement again when it is missing. If the whole state folder was deleted, it does so only
// while a plan waits.
func (e *Endpoint) stayAnnounced() {
	for ticks := time.Tick(AnnounceInterval); ; {
		select {
		case <-e.ctx.Done():
			return
		case <-ticks:
		}
		if paths.Exists(e.announcement) {
			continue
		}
		if plans, _ := e.owner.Plans(e.ctx); len(plans) > 0 || paths.Exists(string(e.registry.state)) {
			_ = e.announce() // the next tick tries again
		}
	}
}

func (e *Endpoint) stopListening() {
	if e.listener != nil {
		_ = e.listener.Close()
		removeAddress(e.listener.Addr().String())
		e.listener = nil
	}
}

// Close stops listening, cancels the requests in flight and waits for their connections.
func (e *Endpoint) Close() {
	e.cancel()
	e.announcer.Wait()
	_ = os.Remove(e.announcement)
	e.stopListening()
	e.connections.Wait()
}

func (e *Endpoint) accept(listener net.Listener) {
	slots := make(chan struct{}, maxConnections)
	for e.ctx.Err() == nil {
		connection, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		select {
		case slots <- struct{}{}:
			e.connections.Go(func() {
				e.serve(connection)
				<-slots
			})
		default:
			_ = connection.Close()
		}
	}
}

func (e *Endpoint) serve(connection net.Conn) {
	defer func() { _ = connection.Close() }()
	_ = connection.SetDeadline(time.Now().Add(transferTimeout))
	handle := func(ctx context.Context, message bridge.Message, progress func([]byte)) ([]byte, error) {
		_ = connection.SetDeadline(time.Time{})
		defer func() { _ = connection.SetDeadline(time.Now().Add(transferTimeout)) }()
		return e.handle(ctx, message, progress)
	}
	// A client that breaks the protocol only loses its connection.
	_ = bridge.Serve(e.ctx, connection, connection, bridge.Options{Hello: e.instance.token, Handle: handle, MaxInFlight: 1})
}

func (e *Endpoint) handle(ctx context.Context, message bridge.Message, progress func([]byte)) ([]byte, error) {
	switch message.Command {
	case commandStatus:
		return jsonenc.Marshal(e.owner.ServerStates())
	case commandPlans:
		plans, _ := e.owner.Plans(ctx)
		return jsonenc.Marshal(plans)
	case commandDecide:
		var verdict admin.Verdict
		if err := json.Unmarshal([]byte(message.Input), &verdict); err != nil {
			return nil, fault.New(fault.InvalidRequest, "the verdict cannot be read.")
		}
		return []byte("{}"), e.owner.Decide(ctx, verdict)
	case commandStop:
		if e.instance.Kind != Daemon {
			return nil, fault.New(fault.InvalidRequest, "a Worker's executable ends only with its Worker.")
		}
		e.cancel()
		return []byte("{}"), nil
	}
	var request ops.Request
	var caller ops.Caller
	if json.Unmarshal([]byte(message.Input), &request) != nil || json.Unmarshal([]byte(message.Caller), &caller) != nil {
		return nil, fault.New(fault.InvalidRequest, "the request cannot be read, or does not say who asks.")
	}
	if e.rootOf != nil {
		if root, known := e.rootOf(caller.WorkspaceID); known { // the root decides which process of a server the Workspace uses
			caller.Root = root
		}
	}
	caller.OnProgress = func(report event.Progress) {
		if encoded, err := jsonenc.Marshal(report); err == nil {
			progress(encoded)
		}
	}
	defer e.usage.begin()()
	return e.owner.Do(ctx, request, caller)
}
