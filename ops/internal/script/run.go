package script

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/script/internal/sandbox"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

const (
	// watchInterval is how often the system is asked what the child has used.
	watchInterval = 500 * time.Millisecond
	// computingGrace lets the child stop itself, and name the line, before it is killed.
	computingGrace = time.Second
	// processHeadroom is what the process may take beside the engine's heap, mostly for copies of the messages that pass.
	processHeadroom = 512 << 20 * headroomFactor
	// callGrace lets the calls that are under way when a script fails come to an end, so that their outcome is known.
	callGrace = 2 * time.Second
)

// A process is the child as a run uses it. Tests put a misbehaving one in its place.
type process interface {
	io.ReadWriter
	Usage() sandbox.Usage
	Kill()
	Wait() (status, stderr string)
}

// A run is one script, from the start of its process to its result.
type run struct {
	host   Host
	script wire.Script
	limits wire.Limits
	child  process
	calls  callRecord

	// stopped ends when the script does. Its cause is errReturned, a *failure, or the cause of the caller's context.
	stopped context.Context
	stop    context.CancelCauseFunc

	writing   sync.Mutex // guards toChild
	toChild   *bufio.Writer
	tickWaits atomic.Bool

	queue   *queue
	reading sync.Mutex // held by valueOf
	notes   notes
	files   atomic.Int32 // written, or being written

	// These belong to the goroutine that reads the child's messages.
	alarm      *time.Timer
	log        strings.Builder
	logEntries int
	shown      [][]byte
	shownBytes int
	returned   []byte
}

var (
	errReturned = errors.New("the script has returned")
	errCrashed  = errors.New("the script's process has ended")
)

// start runs a script in a new child.
func start(ctx context.Context, host Host, script wire.Script) (ToolResult, error) {
	if len(script.Code) > MaxCodeBytes {
		return ToolResult{}, ErrCodeTooLarge
	}
	child, err := sandbox.Start(script.Limits.MemoryBytes + processHeadroom)
	if err != nil {
		return ToolResult{}, fault.New(fault.ServerUnavailable, "the script's process did not start, so nothing ran: %v.", err)
	}
	script.Code = plainCode(script.Code)
	return supervise(ctx, host, child, script)
}

// supervise gives a script to a child, serves it until it ends, and then ends the child and its requests.
func supervise(ctx context.Context, host Host, child process, script wire.Script) (ToolResult, error) {
	var memory share
	defer memory.free()
	r := &run{host: host, script: script, calls: callRecord{share: &memory}, limits: script.Limits, child: child, toChild: bufio.NewWriterSize(child, 64<<10)}
	r.stopped, r.stop = context.WithCancelCause(ctx)
	requestCtx, cancelRequests := context.WithCancelCause(ctx)
	defer cancelRequests(nil)
	r.queue = &queue{
		host: host, limits: r.limits, share: &memory, stopped: r.stopped, servers: map[string]*serverQueue{},
		perform: func(q *request) { r.perform(requestCtx, q) }, refuse: r.refuse,
	}

	var helpers sync.WaitGroup
	helpers.Go(r.watch)
	helpers.Go(func() {
		first, _ := jsonenc.Marshal(script) // if the input is no JSON, the child says so
		r.send(wire.Start, nil, string(first))
	})
	r.stop(r.serve())
	helpers.Wait()
	status, stderr := child.Wait()

	grace := time.AfterFunc(callGrace, func() { cancelRequests(errScriptFailed) })
	r.queue.wait()
	grace.Stop()

	cause := context.Cause(r.stopped)
	if errors.Is(cause, errCrashed) {
		cause = crash(status, stderr)
	}
	failed, hasFailed := errors.AsType[*failure](cause)
	switch interrupted := fault.Interrupted(r.stopped); {
	case script.OnlyParse && hasFailed:
		return ToolResult{}, fault.New(fault.InvalidRequest, "%s", failed.explain(script))
	case script.OnlyParse && errors.Is(cause, errReturned):
		return ToolResult{}, nil
	case script.OnlyParse:
		return ToolResult{}, interrupted
	case hasFailed:
		return r.failedResult(failed.explain(script)), nil
	case errors.Is(cause, errReturned):
		return r.returnedResult(), nil
	case interrupted.Code == fault.Timeout:
		return r.failedResult("The script was stopped: " + interrupted.Message), nil
	default:
		return ToolResult{}, fault.New(interrupted.Code, "%s %s", interrupted.Message, r.calls.report(host))
	}
}

// watch stops a script that the child cannot stop itself, and kills the child once the script has ended in any way.
func (r *run) watch() {
	defer r.child.Kill()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for reported := 0; ; {
		select {
		case <-r.stopped.Done():
			return
		case <-ticker.C:
		}
		switch usage := r.child.Usage(); {
		case usage.CPU > r.limits.Computing+computingGrace:
			r.stop(failed(wire.ComputeLimit))
		case usage.ResidentBytes > r.limits.MemoryBytes+processHeadroom:
			r.stop(failed(wire.MemoryLimit))
		}
		if ended := r.calls.count(); ended > reported {
			reported = ended
			r.host.Progress(ended)
		}
	}
}

// serve acts on the child's messages, and returns why there are no more.
func (r *run) serve() (err error) {
	defer fault.Recover(&err) // the child must still be ended
	defer r.setAlarm(-1)
	for messages := bufio.NewReaderSize(r.child, 64<<10); err == nil; {
		var message wire.Message
		switch message, err = wire.Read(messages, r.limits.MessageBytes+maxNameBytes); {
		case errors.Is(err, wire.ErrTooLarge):
			err = failed(wire.MessageLimit)
		case err != nil:
			err = errCrashed
		default:
			err = r.handle(message)
		}
	}
	return err
}

// handle returns an error if the message ends the script.
func (r *run) handle(message wire.Message) error {
	switch message.Kind {
	case wire.Request:
		return r.queue.add(parseRequest(message))
	case wire.Idle:
		return r.queue.childIsIdle(message.ID == 1)
	case wire.Alarm:
		r.setAlarm(time.Duration(message.ID) * time.Millisecond)
		return nil
	case wire.Log:
		return r.addLog(message.Payload)
	case wire.Show:
		return r.addShown(message.Payload)
	case wire.Returned:
		if isObject(message.Payload) {
			r.returned = message.Payload
			return errReturned
		}
	case wire.Failed:
		var reported failure
		if json.Unmarshal(message.Payload, &reported.Failure) == nil {
			return &reported
		}
	}
	return failed(brokeProtocol)
}

// setAlarm replaces the alarm. A negative delay only removes it.
func (r *run) setAlarm(delay time.Duration) {
	if r.alarm != nil {
		r.alarm.Stop()
	}
	if delay >= 0 {
		r.queue.setAlarm(time.Now().Add(delay))
		r.alarm = time.AfterFunc(delay, r.tick)
	}
}

// tick lets only one Tick wait for the child, however many alarms a child that does not read may set.
func (r *run) tick() {
	if r.tickWaits.CompareAndSwap(false, true) {
		r.send(wire.Tick, nil)
	}
}

func (r *run) addLog(entry []byte) error {
	room := r.limits.LogBytes - r.log.Len()
	r.log.Write(entry[:min(len(entry), room)])
	if r.logEntries++; len(entry) >= room || r.logEntries > r.limits.LogEntries {
		return failed(logLimit)
	}
	r.log.WriteByte('\n')
	return nil
}

func (r *run) addShown(block []byte) error {
	if !isObject(block) {
		return failed(brokeProtocol)
	}
	if r.shownBytes += len(block); len(r.shown) == r.limits.ShownBlocks || r.shownBytes > r.limits.MessageBytes {
		return failed(showLimit)
	}
	r.shown = append(r.shown, block)
	return nil
}

// isObject reports whether data is a JSON object in valid UTF-8, and not nested too deeply to be passed on.
func isObject(data []byte) bool {
	return len(data) > 0 && data[0] == '{' && utf8.Valid(data) && json.Valid(data)
}

// send waits for its turn, and writes a message whose payload is the parts. answered is nil if it answers no request.
// It blocks while the child is busy, until that is killed.
func (r *run) send(kind wire.Kind, answered *request, parts ...string) {
	var id uint32
	if answered != nil {
		id = answered.id
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	if kind == wire.Tick {
		r.tickWaits.Store(false)
	}
	r.queue.willSend(kind, answered)
	_, _ = r.toChild.Write(wire.Header(kind, id, totalLength(parts)))
	for _, part := range parts {
		_, _ = r.toChild.WriteString(part)
	}
	_ = r.toChild.Flush() // serve notices a child that has ended
}
