package script

import (
	"context"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/script/internal/wire"
	"queqiao-mcp/ops/internal/stack"
)

// A queue takes a script's requests from their start to their answer. A request goes through these stages:
//
//	started     the child has sent it and is still running, so the script may yet fail before anything is sent
//	unchecked   the host has not said whether it needs approval
//	held        it needs approval, and belongs to a plan (plan.go); most requests skip this stage
//	waiting     its server has no place for it, or the budget no room for its result (memory.go)
//	running     it has a place, which it keeps until the child has taken its answer and is idle again
//
// So a failure that the script does not catch ends it before the next call leaves. A queue is safe for concurrent use.
// It calls neither the host nor the child while it holds mu.
type queue struct {
	host    Host
	limits  wire.Limits
	share   *share
	stopped context.Context // ends when the script does
	// perform answers a request that has got its place, and refuse one that gets none.
	perform func(*request)
	refuse  func(*request, error)
	// workers are the goroutines that ask the host or write an answer.
	workers sync.WaitGroup

	mu            sync.Mutex
	made          int
	argumentBytes int // of the requests whose answers the child has not taken
	started       []*request
	servers       map[string]*serverQueue
	underWay      int        // requests that are past started, are not held, and whose answers the child has not taken
	unread        []*request // for each message that the child has not dealt with, the request that it answers, or nil
	alarmAt       time.Time  // zero if the child waits for no timer
	plans
}

// A serverQueue holds the requests to one server, in the script's order. Those to no server share one too.
type serverQueue struct {
	unchecked, waiting []*request
	running            int
	lastAnswerBytes    int
}

// add takes a request from the child, or returns the limit that it passes.
func (q *queue) add(r *request) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.made++
	q.argumentBytes += r.size
	switch {
	case q.made > q.limits.Requests:
		return failed(wire.RequestLimit)
	case q.argumentBytes > q.limits.MemoryBytes:
		return failed(wire.MemoryLimit)
	}
	r.order = q.made
	q.started = append(q.started, r)
	return nil
}

// answered corrects a running request's share to the size of its answer.
func (q *queue) answered(r *request, size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.share.add(size - r.share)
	r.share, q.servers[r.Server].lastAnswerBytes = size, size
}

// willSend notes a message that is about to be written to the child. answered is nil if it answers no request.
func (q *queue) willSend(kind wire.Kind, answered *request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unread = append(q.unread, answered)
	if kind == wire.Tick {
		q.alarmAt = time.Time{}
	}
}

func (q *queue) setAlarm(at time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.alarmAt = at
}

// childIsIdle acts on the child's word that it has dealt with one message, and has nothing left to run.
func (q *queue) childIsIdle(hasValue bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.unread) == 0 {
		return failed(brokeProtocol)
	}
	if answered := shift(&q.unread); answered != nil {
		q.retire(answered)
	}
	for _, r := range q.started {
		q.check(r)
	}
	q.started = nil
	q.hasValue = q.hasValue || hasValue
	q.advancePlans()
	return nil
}

// retire frees what a request had, once the child has taken its answer.
func (q *queue) retire(r *request) {
	q.underWay--
	q.argumentBytes -= r.size
	if server := q.servers[r.Server]; r.hasPlace {
		server.running--
		q.share.add(-r.share)
		q.fillPlaces(server)
	}
}

// check lines a request up for the host's word. Each server's are asked about in turn, which keeps their order.
func (q *queue) check(r *request) {
	server := q.servers[r.Server]
	if server == nil {
		server = &serverQueue{}
		q.servers[r.Server] = server
	}
	q.underWay++
	server.unchecked = append(server.unchecked, r)
	if len(server.unchecked) > 1 {
		return
	}
	q.workers.Go(func() {
		for r != nil && q.stopped.Err() == nil {
			r = q.checked(server, q.holds(r))
		}
	})
}

// holds asks the host. If that panics, the request has a mistake and is not sent.
func (q *queue) holds(r *request) bool {
	if r.method != methodCall || r.mistake != nil {
		return false
	}
	defer fault.Recover(&r.mistake)
	return q.host.Holds(q.stopped, &r.Call)
}

// checked moves on a server's first unchecked request, and returns the next one, if any.
func (q *queue) checked(server *serverQueue, isHeld bool) *request {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := shift(&server.unchecked); isHeld {
		q.hold(r)
	} else {
		q.enqueue(r)
	}
	if len(server.unchecked) == 0 {
		return nil
	}
	return server.unchecked[0]
}

func (q *queue) enqueue(r *request) {
	server := q.servers[r.Server]
	server.waiting = append(server.waiting, r)
	q.fillPlaces(server)
}

func (q *queue) fillPlaces(server *serverQueue) {
	for len(server.waiting) > 0 && server.running < q.limits.PerServer && q.stopped.Err() == nil {
		if server.running > 0 && !budgetAllows(server.lastAnswerBytes) {
			return
		}
		r := shift(&server.waiting)
		r.hasPlace, r.share = true, server.lastAnswerBytes
		q.share.add(r.share)
		server.running++
		q.workers.Go(func() {
			stack.Reserve()
			q.perform(r)
		})
	}
}

// shift removes a list's first request, and keeps no reference to it.
func shift(list *[]*request) *request {
	first := (*list)[0]
	(*list)[0] = nil
	*list = (*list)[1:]
	return first
}
