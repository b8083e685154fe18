package script

import (
	"context"
	"slices"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/script/internal/wire"
	"queqiao-mcp/ops/internal/stack"
)

var errBehindRefused = fault.New(fault.NotApproved, "an earlier write to this server was refused, so this one was not sent. Do not try it another way: ask the user.")

// A queue takes a script's requests from their start to their answer. A request goes through these stages:
//
//	started     the child has sent it and is still running, so the script may yet fail before anything is sent
//	unchecked   the host has not said whether it is a write, and whether it needs approval
//	held        it needs approval, and belongs to a plan (plan.go); most requests skip this stage
//	waiting     a write is behind an earlier one; a read has no place, or the budget no room for its result (memory.go)
//	running     it has a place, which it keeps until the child has taken its answer and is idle again
//
// So a failure that the script does not catch ends it before the next call leaves. A queue is safe for concurrent use.
// It calls neither the host nor the child while it holds mu.
type queue struct {
	host    Host
	limits  wire.Limits
	share   *share
	stopped context.Context // ends when the script does
	// perform answers a request that may run, and refuse one that may not.
	perform func(*request)
	refuse  func(*request, error)
	// workers are the goroutines that ask the host or write an answer.
	workers sync.WaitGroup

	mu            sync.Mutex
	made          int
	argumentBytes int // of the requests whose answers the child has not taken
	started       []*request
	servers       map[string]*serverQueue
	underWay      int        // requests that are unchecked or running, or whose refusal the child has not taken
	unread        []*request // for each message that the child has not dealt with, the request that it answers, or nil
	alarmAt       time.Time  // zero if the child waits for no timer
	plans
}

// A serverQueue holds the requests to one server, in the script's order. Those to no server share one too.
type serverQueue struct {
	unchecked []*request
	reads     []*request // waiting
	writes    []*request // waiting or held
	// reading and writing count the running requests. One that failed its check counts as a write, so that no write
	// leaves before the script has seen that failure.
	reading, writing int
	lastAnswerBytes  int
}

// A ticket is what the queue knows of a request.
type ticket struct {
	order           int // among the script's requests
	isWrite, isHeld bool
	hasPlace        bool
	share           int // of the budget for results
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

// answered corrects a running request's share to the size of its answer. If it was a write that the user refused, by its
// own plan or at a question of the server's, the writes behind it are refused too.
func (q *queue) answered(r *request, size int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	server := q.servers[r.Server]
	q.share.add(size - r.share)
	r.share, server.lastAnswerBytes = size, size
	if r.isWrite && (r.WasDeclined() || fault.Is(err, fault.NotApproved)) {
		q.reject(server.writes, errBehindRefused)
	}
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

// childIsIdle is called when the child has dealt with one message, and has nothing left to run.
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
		*server.running(r)--
		q.share.add(-r.share)
		q.fillPlaces(server)
	}
}

func (s *serverQueue) running(r *request) *int {
	if r.isWrite {
		return &s.writing
	}
	return &s.reading
}

// check has the host preview a request. Those to one server are previewed one at a time, which keeps their order.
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
		stack.Reserve()
		for r != nil && q.stopped.Err() == nil {
			q.preview(r)
			r = q.checked(server)
		}
	})
}

// preview asks the host. If that fails or panics, the request has a mistake and is not sent.
func (q *queue) preview(r *request) {
	if r.method != methodCall || r.mistake != nil {
		r.isWrite = r.method == methodWriteFile
		return
	}
	defer fault.Recover(&r.mistake)
	outlook, err := q.host.Preview(q.stopped, &r.Call)
	r.isWrite, r.isHeld, r.mistake = outlook.IsWrite, outlook.IsHeld, err
}

// checked queues, holds or fails a server's first unchecked request, and returns the next one, if any.
func (q *queue) checked(server *serverQueue) *request {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.underWay--
	r := shift(&server.unchecked)
	switch {
	case q.stopped.Err() != nil:
	case r.mistake != nil:
		r.isWrite, r.isHeld = true, false
		q.start(server, r)
	case r.isWrite:
		server.writes = append(server.writes, r)
	case !r.isHeld:
		server.reads = append(server.reads, r)
	}
	if r.isHeld {
		q.hold(r)
	}
	q.fillPlaces(server)
	q.advancePlans()
	if len(server.unchecked) == 0 {
		return nil
	}
	return server.unchecked[0]
}

// fillPlaces starts a server's next write, and as many reads as have room.
func (q *queue) fillPlaces(server *serverQueue) {
	if q.stopped.Err() != nil {
		return
	}
	if server.writing == 0 && len(server.writes) > 0 && !server.writes[0].isHeld {
		q.start(server, shift(&server.writes))
	}
	for len(server.reads) > 0 && server.reading < q.limits.PerServer && (server.reading == 0 || budgetAllows(server.lastAnswerBytes)) {
		q.start(server, shift(&server.reads))
	}
}

func (q *queue) start(server *serverQueue, r *request) {
	r.hasPlace, r.share = true, server.lastAnswerBytes
	q.share.add(r.share)
	q.underWay++
	*server.running(r)++
	q.workers.Go(func() {
		stack.Reserve()
		q.perform(r)
	})
}

// reject refuses requests that are held or waiting.
func (q *queue) reject(requests []*request, refusal error) {
	requests = slices.Clone(requests)
	isRejected := map[*request]bool{}
	for _, r := range requests {
		isRejected[r] = true
	}
	without := func(list []*request) []*request {
		return slices.DeleteFunc(list, func(r *request) bool { return isRejected[r] })
	}
	q.held, q.asked = without(q.held), without(q.asked)
	for _, server := range q.servers {
		server.writes = without(server.writes)
	}
	if q.withdraw != nil && len(q.asked) == 0 {
		q.withdraw(refusal)
	}
	q.underWay += len(requests)
	q.workers.Go(func() {
		for _, r := range requests {
			q.refuse(r, refusal)
		}
	})
}

// wait returns once the queue's goroutines have ended. The script must have stopped.
func (q *queue) wait() {
	q.mu.Lock() // so that the timer starts none from here on
	if q.overdue != nil {
		q.overdue.Stop()
	}
	q.mu.Unlock()
	q.workers.Wait()
}

// shift removes a list's first request, and keeps no reference to it.
func shift(list *[]*request) *request {
	first := (*list)[0]
	(*list)[0] = nil
	*list = (*list)[1:]
	return first
}
