// Package engine is a script's own process: QuickJS, the JavaScript in js/ that makes up a script's world, and the
// loop between them and the parent. The engine is given no module loader and none of QuickJS's standard library, so
// a script can reach only the host functions of this package.
package engine

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"modernc.org/quickjs"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/script/internal/sandbox"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// checkInterval is how often a busy script's processor time and position are looked at.
const checkInterval = 50 * time.Millisecond

type engine struct {
	native
	vm     *quickjs.VM
	limits wire.Limits
	in     *bufio.Reader
	out    *bufio.Writer

	source     string          // of the script's function
	added      addition        // to the script's code
	mayCompare bool            // the code has < or >
	noted      map[string]bool // our own lines in the log
	zone       *time.Location  // set by localZone

	checkedAt time.Time
	// busyAt is a recent backtrace of the script, or empty if it has not been busy since it last waited.
	// A failure reports it when memory is too full to make a new one.
	busyAt string
	// outOfTime is set once the script has been interrupted for its computing time.
	outOfTime bool
}

// Main runs the script that the parent sends on stdin, and exits.
func Main() {
	e := &engine{in: bufio.NewReaderSize(os.Stdin, 64<<10), out: bufio.NewWriterSize(os.Stdout, 64<<10), noted: map[string]bool{}, checkedAt: time.Now()}
	var script wire.Script
	if err := json.Unmarshal(e.receive().Payload, &script); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	e.limits = script.Limits
	e.fail(failureOf(e.run(script)))
}

// run returns only if the script cannot report its end itself.
func (e *engine) run(script wire.Script) (err error) {
	if e.vm, err = quickjs.NewVM(); err != nil {
		return err
	}
	e.vm.SetMemoryLimit(uintptr(e.limits.MemoryBytes))
	e.native = nativeOf(e.vm)
	if e.source, err = e.sourceOf(script.Code); err != nil {
		return err
	}
	if script.OnlyParse {
		e.send(wire.Returned, 0, []byte("{}"))
	}
	e.noteIntegersIn(e.source)
	loop, err := e.loadLoop()
	if err != nil {
		return err
	}
	e.setInterruptHandler(e.shouldInterrupt)
	if _, err := loop.start.Call(quickjs.UndefinedValue, string(script.Input), script.Needs); err != nil {
		return err
	}
	for {
		if err := e.runUntilIdle(loop); err != nil {
			return err
		}
		if e.outOfTime { // the script caught the interruption, which an async function turns into a rejection
			e.fail(wire.Failure{})
		}
		e.busyAt = ""
		e.flush()
		message := e.receive()
		head, text, _ := strings.Cut(string(message.Payload), wire.BeforeText)
		if _, err := loop.receive.Call(quickjs.UndefinedValue, string(message.Kind), int(message.ID), head, text); err != nil {
			return err
		}
	}
}

// runUntilIdle returns when the script can do nothing more without a message from the parent.
func (e *engine) runUntilIdle(loop loopModule) error {
	for {
		// The library's ExecutePendingJobs gives up after a million jobs. Only a script's limits should end it.
		_, err := e.vm.ExecutePendingJobs()
		if _, threw := errors.AsType[*quickjs.Error](err); threw {
			return err
		} else if err != nil {
			continue
		}
		if ranMore, err := loop.step.Call(quickjs.UndefinedValue); err != nil || ranMore != true {
			return err
		}
	}
}

// shouldInterrupt is called by the engine every few thousand steps of a script. It cannot stop a long built-in
// function, such as indexOf on a huge array. The parent kills those.
func (e *engine) shouldInterrupt() bool {
	if e.outOfTime {
		e.fail(wire.Failure{})
	}
	if time.Since(e.checkedAt) < checkInterval {
		return false
	}
	e.checkedAt = time.Now()
	if stack := e.backtrace(); namesScript(stack) {
		e.busyAt = stack
	}
	e.outOfTime = sandbox.OwnCPU() >= e.limits.Computing
	return e.outOfTime
}

func namesScript(stack string) bool { return strings.Contains(stack, "("+wire.FileName+":") }

// failureOf describes an error that reached Go.
func failureOf(err error) wire.Failure {
	if syntax, ok := errors.AsType[*syntaxError](err); ok {
		return wire.Failure{Cause: wire.Syntax, Error: syntax.message, Stack: syntax.stack}
	}
	failure := wire.Failure{Cause: wire.Threw, Error: err.Error()}
	if exception, ok := errors.AsType[*quickjs.Error](err); ok {
		failure.Stack = exception.Stack
	}
	return failure
}

// fail tells the parent why the script has ended, and exits.
func (e *engine) fail(failure wire.Failure) {
	switch {
	case e.outOfTime:
		failure.Cause = wire.ComputeLimit
	// The engine throws null if it has no memory for an Error, and gives "" if it has none for the Error's text.
	case strings.HasPrefix(failure.Error, "InternalError: out of memory"), failure.Cause != wire.Syntax && failure.Error == "null",
		failure.Cause == wire.Threw && failure.Error == "":
		failure.Cause = wire.MemoryLimit
	}
	if !namesScript(failure.Stack) && (failure.Cause == wire.ComputeLimit || failure.Cause == wire.MemoryLimit) {
		failure.Stack = e.busyAt
	}
	failure.Stack = e.added.undoIn(failure.Stack)
	const longest = 64 << 10
	failure.Error, failure.Stack = failure.Error[:min(len(failure.Error), longest)], failure.Stack[:min(len(failure.Stack), longest)]
	payload, _ := jsonenc.Marshal(failure) // only text
	e.send(wire.Failed, 0, payload)
}

// note writes a line of our own in the log, once.
func (e *engine) note(text string) {
	if !e.noted[text] {
		e.noted[text] = true
		e.send(wire.Log, 0, []byte("["+text+"]"))
	}
}

// send writes a message to the parent, and exits after the last one.
func (e *engine) send(kind wire.Kind, id uint32, parts ...[]byte) {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	_, _ = e.out.Write(wire.Header(kind, id, length)) // flush reports a failure
	for _, part := range parts {
		_, _ = e.out.Write(part)
	}
	switch kind {
	case wire.Log, wire.Show: // at once, so that they are not lost if the script is killed
		e.flush()
	case wire.Returned, wire.Failed:
		e.flush()
		os.Exit(0)
	}
}

func (e *engine) flush() {
	if e.out.Flush() != nil {
		os.Exit(1) // the parent is gone
	}
}

// receive waits for the parent's next message. It is called only when the script is idle, so results that a busy
// script has not yet taken wait in the parent, and not in the engine's memory.
func (e *engine) receive() wire.Message {
	message, err := wire.Read(e.in, math.MaxInt)
	if err != nil {
		os.Exit(1) // the parent is gone
	}
	return message
}
