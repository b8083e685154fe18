package session

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Progress is a server's report on a running request.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

// The values of an exchange's delivery. Only a request that has not left this process has certainly not run.
const (
	unsent    int32 = iota
	sent            // it has left, or is about to
	withdrawn       // its caller gave up first, so it never will
)

// An exchange is one request in flight. It travels in the request's context through the SDK to the link,
// which stores the server's answer in it.
type exchange struct {
	call       *call // nil for a listing or a handshake
	abort      context.CancelCauseFunc
	inactivity *inactivityTimer        // nil within a call, which has its own
	delivery   atomic.Int32            // unsent, sent or withdrawn
	outcome    atomic.Pointer[outcome] // nil until the server has answered or the link has failed
	// cancelSent gets a value once the server has been told that the request is cancelled.
	cancelSent chan struct{}
	// isDirect is set, before bind, if the SDK does not know of the request.
	isDirect bool

	// These are set by bind, under the mutex of exchanges.
	id     int64
	method string
}

// An outcome is the server's raw result, or why there is none.
type outcome struct {
	result []byte
	err    error
}

type exchangeKey struct{}

// exchangeOf returns the exchange that a message belongs to, or nil for one that the SDK sends of its own accord.
func exchangeOf(ctx context.Context) *exchange {
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	return e
}

// finish stores the outcome. It returns stub, with which the SDK ends its wait, or nil after ending a direct call's.
func (e *exchange) finish(got *outcome, stub *jsonrpc.Response) jsonrpc.Message {
	e.outcome.Store(got)
	if e.isDirect {
		e.abort(nil)
		return nil
	}
	return stub
}

// markSent records that the request is leaving. It reports false if the request was withdrawn, and must not be written.
func (e *exchange) markSent() bool {
	return e.delivery.CompareAndSwap(unsent, sent) || e.delivery.Load() == sent
}

// withdraw reports whether the request was never sent, and makes sure that it will not be.
func (e *exchange) withdraw() bool { return e.delivery.CompareAndSwap(unsent, withdrawn) }

// markCancelSent wakes a caller that waits for its cancellation to be written.
func (e *exchange) markCancelSent() {
	select {
	case e.cancelSent <- struct{}{}:
	default:
	}
}

// exchanges are a session's requests in flight. The zero value is ready to use.
type exchanges struct {
	mu        sync.Mutex
	inFlight  map[*exchange]bool
	abandoned abandonedRequests
	byID      map[int64]*exchange // those that have a JSON-RPC id and no response yet
	drained   chan struct{}       // closed when the last one leaves; nil unless someone waits
}

func (x *exchanges) add(e *exchange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.inFlight == nil {
		x.inFlight, x.byID = map[*exchange]bool{}, map[int64]*exchange{}
	}
	x.inFlight[e] = true
}

func (x *exchanges) count() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.inFlight)
}

// bind records the JSON-RPC request that is about to be sent for e.
func (x *exchanges) bind(e *exchange, id int64, method string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.byID, e.id)
	e.id, e.method = id, method
	e.outcome.Store(nil)
	x.byID[id] = e
}

// take returns the exchange that a response answers. A second response finds none.
func (x *exchanges) take(id int64) (e *exchange, method string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if e = x.byID[id]; e == nil {
		return nil, ""
	}
	delete(x.byID, id)
	return e, e.method
}

func (x *exchanges) remove(e *exchange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.byID, e.id)
	delete(x.inFlight, e)
	if x.drained != nil && len(x.inFlight) == 0 {
		close(x.drained)
		x.drained = nil
	}
}

func (x *exchanges) abortAll(reason error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for e := range x.inFlight {
		e.abort(reason)
	}
}

// drain waits until no request is in flight, or until ctx ends. It serves one waiter at a time.
func (x *exchanges) drain(ctx context.Context) {
	drained := make(chan struct{})
	x.mu.Lock()
	if len(x.inFlight) == 0 {
		close(drained)
	} else {
		x.drained = drained
	}
	x.mu.Unlock()
	select {
	case <-drained:
	case <-ctx.Done():
	}
}
