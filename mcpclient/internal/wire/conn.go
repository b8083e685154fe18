// Package wire keeps track of the messages on one connection, whatever carries them. It knows whether a request has
// left, keeps its result as the server's own bytes, and lets a server's mistake fail no more than one request.
//
// It stands on both sides of the SDK. A ClientRequest travels down in its context, and the answer is stored in it:
//
//	session -> Conn.Do -> SDK -> link (stdio or web): Bind, MarkSent -> server
//	           ^          ^
//	           |          stub, from package steer
//	           |          |
//	           raw result +---- Conn.Receive <- link <----------------- server
//	                            |
//	                            Handler: notifications, and the server's own requests
//
// Conn.mu and Timer.mu are innermost locks: neither is held while a Handler runs, or while another lock is taken.
package wire

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/serverlog"
)

// The methods that more than one layer acts on.
const (
	Initialize  = "initialize"
	Initialized = "notifications/initialized"
	Discover    = "server/discover"
	ListTools   = "tools/list"
	Listen      = "subscriptions/listen"
	Cancelled   = "notifications/cancelled"
)

// IsHandshake reports whether a method is one that opens a session.
func IsHandshake(method string) bool { return method == Initialize || method == Discover }

const (
	// AbandonedFor is how long a server is taken to go on with a request that we have given up. A cancellation proves
	// nothing, since servers may ignore it.
	AbandonedFor = time.Minute
	// maxAbandoned bounds the requests whose late answer is still recognised.
	maxAbandoned = 1024
	// cancelNoticeTimeout bounds the wait for a cancellation to be written. It is sent in the background, and
	// the command line would exit first.
	cancelNoticeTimeout = 200 * time.Millisecond
)

// A Conn is the state of one connection. It is safe for concurrent use.
type Conn struct {
	Log     *serverlog.Log
	handler Handler

	life    context.Context // ends when no more requests are taken, with the reason as its cause
	retire  context.CancelCauseFunc
	aborted context.Context // ends when those in flight have been failed too
	abort   context.CancelFunc

	mu        sync.Mutex
	inFlight  map[*ClientRequest]bool
	byID      map[int64]*ClientRequest // those that have a JSON-RPC id and no response yet
	abandoned map[int64]abandonedRequest
	incoming  map[jsonrpc.ID]*ServerRequest
	// pastHandshake is set once the server has answered a request after the handshake.
	pastHandshake bool
}

// An abandonedRequest was sent and got no answer, so the server may still be working on it.
type abandonedRequest struct {
	call   int64
	method string
	at     time.Time
}

// NewConn returns a connection that has no link yet.
func NewConn(log *serverlog.Log, handler Handler) *Conn {
	c := &Conn{
		Log: log, handler: handler, inFlight: map[*ClientRequest]bool{}, byID: map[int64]*ClientRequest{},
		abandoned: map[int64]abandonedRequest{}, incoming: map[jsonrpc.ID]*ServerRequest{},
	}
	c.life, c.retire = context.WithCancelCause(context.Background())
	c.aborted, c.abort = context.WithCancel(context.Background())
	return c
}

// Life ends once the connection takes no more requests.
func (c *Conn) Life() context.Context { return c.life }

// Err says why Life has ended, or is nil.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Aborted ends with End. The link then unblocks whatever waits on the server.
func (c *Conn) Aborted() context.Context { return c.aborted }

// Retire stops new requests, and lets those in flight finish. The first reason stays.
func (c *Conn) Retire(reason error) { c.retire(reason) }

// End stops new requests, and fails those in flight.
func (c *Conn) End(reason error) {
	c.retire(reason)
	for _, r := range c.requestsInFlight() {
		r.Abort(reason)
	}
	c.abort()
}

// Drain waits until the requests that are in flight have ended, or until ctx ends.
func (c *Conn) Drain(ctx context.Context) {
	for _, r := range c.requestsInFlight() {
		select {
		case <-r.done:
		case <-ctx.Done():
		}
	}
}

func (c *Conn) requestsInFlight() []*ClientRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.inFlight))
}

// The values of a request's delivery. Only a request that has not left this process has certainly not run.
const (
	unsent    int32 = iota
	sent            // it has left, or is about to
	withdrawn       // its caller gave up first, so it never will
)

// A ClientRequest is one JSON-RPC request of ours.
type ClientRequest struct {
	Call    int64         // the number of the session's call that it is a part of, or zero
	TaskID  string        // by which a load balancer is to route it, if any
	Timeout time.Duration // for the server's silence; zero is no limit

	// Do sets these two for the link.
	Abort   context.CancelCauseFunc // fails the request with a cause
	Silence *Timer                  // runs out after Timeout

	done       <-chan struct{} // closed once it has its outcome or is aborted
	delivery   atomic.Int32
	outcome    atomic.Pointer[outcome] // nil until the server has answered or the link has failed
	cancelSent chan struct{}           // gets a value once the server has been told of a cancellation

	// Bind sets these, under the connection's mutex.
	id     int64
	method string
}

// An outcome is the server's raw result, or why there is none.
type outcome struct {
	result  []byte
	failure *fault.Failure
}

type requestKey struct{}

// RequestOf returns the request that a message belongs to, or nil for one that the SDK sends of its own accord.
func RequestOf(ctx context.Context) *ClientRequest {
	r, _ := ctx.Value(requestKey{}).(*ClientRequest)
	return r
}

// Do lets send make one request through the SDK, and returns the raw result that the link saw come back.
func (c *Conn) Do(caller context.Context, r *ClientRequest, send func(context.Context) error) ([]byte, *fault.Failure) {
	ctx, abort := context.WithCancelCause(caller)
	defer abort(nil)
	r.Abort, r.Silence, r.cancelSent = abort, StartTimer(r.Timeout, abort), make(chan struct{}, 1)
	r.done = ctx.Done()
	defer r.Silence.Stop()
	c.add(r)
	defer c.remove(r)

	if c.Err() == nil {
		_ = send(context.WithValue(ctx, requestKey{}, r)) // the outcome and the contexts say more than the SDK's error
	}
	got := r.outcome.Load()
	failure := fault.Failure{Stage: fault.Unknown}
	switch {
	case got != nil && got.failure == nil:
		return got.result, nil
	case got != nil:
		failure = *got.failure
	case caller.Err() != nil:
		failure.Cause = fault.Interrupted(caller)
	case ctx.Err() != nil:
		failure.Cause = context.Cause(ctx)
	case c.Err() != nil:
		failure.Cause = c.Err()
	default:
		failure.Cause = errors.New("the server ended the connection or its stream before the answer")
	}
	if r.delivery.CompareAndSwap(unsent, withdrawn) {
		failure.Stage = fault.NotSent
	} else if failure.Stage == fault.Unknown {
		c.abandon(r)
	}
	if got == nil && ctx.Err() != nil && failure.Stage != fault.NotSent && c.Err() == nil {
		select {
		case <-r.cancelSent:
		case <-time.After(cancelNoticeTimeout):
		}
	}
	return nil, &failure
}

// Bind records the JSON-RPC request that the SDK has made for r.
func (c *Conn) Bind(r *ClientRequest, id int64, method string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.id, r.method = id, method
	c.byID[id] = r
}

// MarkSent records that the request is leaving. It reports false if the request was withdrawn, and must not be written.
func (r *ClientRequest) MarkSent() bool {
	return r.delivery.CompareAndSwap(unsent, sent) || r.delivery.Load() == sent
}

// MarkCancelSent wakes a caller that waits for its cancellation to be written.
func (r *ClientRequest) MarkCancelSent() {
	select {
	case r.cancelSent <- struct{}{}:
	default:
	}
}

// Fail records the link's failure to deliver the request, unless its answer has come by another way.
func (r *ClientRequest) Fail(failure *fault.Failure) {
	r.outcome.CompareAndSwap(nil, &outcome{failure: failure})
}

// HasOutcome reports whether the server has answered, or the link has failed.
func (r *ClientRequest) HasOutcome() bool { return r.outcome.Load() != nil }

func (c *Conn) add(r *ClientRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inFlight[r] = true
}

func (c *Conn) remove(r *ClientRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byID, r.id)
	delete(c.inFlight, r)
}

// abandon records that r was sent and is no longer waited for. The requests of a handshake are left out,
// since a server that ignored one is not working on it.
func (c *Conn) abandon(r *ClientRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID[r.id] != r || IsHandshake(r.method) { // in the first case, its answer came at the last moment
		return
	}
	delete(c.byID, r.id)
	if len(c.abandoned) == maxAbandoned {
		delete(c.abandoned, slices.Min(slices.Collect(maps.Keys(c.abandoned))))
	}
	c.abandoned[r.id] = abandonedRequest{r.Call, r.method, time.Now()}
}

// take returns the request that a response answers, or else the abandoned one, if any. A second response finds neither.
func (c *Conn) take(id int64) (r *ClientRequest, late abandonedRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, late = c.byID[id], c.abandoned[id]
	delete(c.byID, id)
	delete(c.abandoned, id)
	c.pastHandshake = c.pastHandshake || r != nil && !IsHandshake(r.method)
	return r, late
}

// guessID returns the request that an error without an id answers, or zero if more than one message of ours could be
// meant. stream is the request on whose HTTP response the error came, or nil.
func (c *Conn) guessID(stream *ClientRequest) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stream != nil {
		return stream.id
	}
	for _, request := range c.abandoned {
		if time.Since(request.at) < AbandonedFor {
			return 0
		}
	}
	for id, r := range c.byID {
		// Some servers answer notifications/initialized with such an error. It is past once a later request is answered.
		if len(c.byID) == 1 && r.delivery.Load() == sent && (IsHandshake(r.method) || c.pastHandshake) {
			return id
		}
	}
	return 0
}
