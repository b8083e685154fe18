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

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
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

// The commands besides a request for an operation. Every release understands them, so that an executable of one version
// can show and stop those of another.
const (
	commandStatus = "status"
	commandStop   = "stop"
	// Releases before 0.3.0 lack these, and hold no calls.
	commandPlans  = "plans"
	commandDecide = "decide"
)

// A Server answers the owner's commands in a running executable.
type Server struct {
	instance     Instance
	announcement string // the file's path
	listener     net.Listener
	service      *ops.Service
	rootOf       func(workspaceID string) (root string, known bool)
	usage        usage

	ctx         context.Context // ends at Close, or when a kept instance is told to stop
	cancel      context.CancelFunc
	connections sync.WaitGroup
}

// ListenForWorker makes a Worker's executable reachable. rootOf returns what the host last said of a Workspace's root.
// The caller calls Close.
func (r Registry) ListenForWorker(service *ops.Service, rootOf func(workspaceID string) (root string, known bool)) (*Server, error) {
	return r.listen(Worker, service, rootOf)
}

// ListenForServe makes the command serve reachable, so that the owner can approve its calls. The caller calls Close.
func (r Registry) ListenForServe(service *ops.Service) (*Server, error) {
	return r.listen(Serve, service, noRoots)
}

func noRoots(string) (root string, known bool) { return "", false }

func (r Registry) listen(kind Kind, service *ops.Service, rootOf func(string) (string, bool)) (*Server, error) {
	if err := state.MakeDir(r.folder()); err != nil {
		return nil, err
	}
	id := strings.ToLower(rand.Text()[:6])
	listener, err := listen(r.folder(), id)
	if err != nil {
		return nil, err
	}
	s := &Server{
		instance: Instance{
			ID: id, Kind: kind, PID: os.Getpid(), Version: r.version, StartedAt: time.Now(),
			address: listener.Addr().String(), token: rand.Text(),
		},
		announcement: r.path(id + ".json"), listener: listener, service: service, rootOf: rootOf,
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.connections.Go(s.accept)
	data, err := jsonenc.Marshal(announcement{formatVersion, s.instance, s.instance.address, s.instance.token})
	if err == nil {
		err = state.WriteFile(s.announcement, data)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.connections.Go(func() { r.List(s.ctx) }) // a Worker usually ends by a kill, so its files would pile up
	return s, nil
}

// Close stops listening, cancels the requests in flight and waits for their connections.
func (s *Server) Close() {
	_ = os.Remove(s.announcement)
	s.cancel()
	_ = s.listener.Close()
	removeAddress(s.instance.address)
	s.connections.Wait()
}

func (s *Server) accept() {
	slots := make(chan struct{}, maxConnections)
	for s.ctx.Err() == nil {
		connection, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		select {
		case slots <- struct{}{}:
			s.connections.Go(func() {
				s.serve(connection)
				<-slots
			})
		default:
			_ = connection.Close()
		}
	}
}

func (s *Server) serve(connection net.Conn) {
	defer func() { _ = connection.Close() }()
	_ = connection.SetDeadline(time.Now().Add(transferTimeout))
	handle := func(ctx context.Context, message bridge.Message, progress func([]byte)) ([]byte, error) {
		_ = connection.SetDeadline(time.Time{})
		defer func() { _ = connection.SetDeadline(time.Now().Add(transferTimeout)) }()
		return s.handle(ctx, message, progress)
	}
	// A client that breaks the protocol only loses its connection.
	_ = bridge.Server{Hello: []byte(s.instance.token), Handle: handle, MaxInFlight: 1}.Serve(s.ctx, connection, connection)
}

func (s *Server) handle(ctx context.Context, message bridge.Message, progress func([]byte)) ([]byte, error) {
	switch message.Command {
	case commandStatus:
		return jsonenc.Marshal(s.service.ServerStates())
	case commandPlans:
		plans, _ := s.service.Plans(ctx)
		return jsonenc.Marshal(plans)
	case commandDecide:
		var verdict ops.Verdict
		if err := json.Unmarshal([]byte(message.Input), &verdict); err != nil {
			return nil, fault.New(fault.InvalidRequest, "the verdict cannot be read.")
		}
		return []byte("{}"), s.service.Decide(ctx, verdict)
	case commandStop:
		if s.instance.Kind != Kept {
			return nil, fault.New(fault.InvalidRequest, "a Worker's executable ends only with its Worker.")
		}
		s.cancel()
		return []byte("{}"), nil
	}
	request, err := ops.ParseRequest([]byte(message.Input))
	if err != nil {
		return nil, err
	}
	var caller ops.Caller
	if err := json.Unmarshal([]byte(message.Caller), &caller); err != nil {
		return nil, fault.New(fault.InvalidRequest, "the request does not say who asks.")
	}
	if root, known := s.rootOf(caller.WorkspaceID); known { // the root is part of which instance of a server is the Workspace's
		caller.Root = root
	}
	caller.OnProgress = func(report mcpclient.Progress) {
		if encoded, err := jsonenc.Marshal(report); err == nil {
			progress(encoded)
		}
	}
	defer s.usage.begin()()
	return s.service.Do(ctx, request, caller)
}
