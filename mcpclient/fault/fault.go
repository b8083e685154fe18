// Package fault holds the coded errors that the model and the command line see, and the rule by which a failed request
// gets its code and may be sent again.
package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A Code names a kind of failure. Programs rely on these values.
type Code string

// The codes, as docs/operations.md explains them.
const (
	InvalidRequest    Code = "invalid_request"
	ConfigInvalid     Code = "config_invalid"
	ServerNotFound    Code = "server_not_found"
	ServerDisabled    Code = "server_disabled"
	ServerUnavailable Code = "server_unavailable"
	AuthRequired      Code = "auth_required"
	ToolNotFound      Code = "tool_not_found"
	ToolChanged       Code = "tool_changed"
	NotApproved       Code = "not_approved"
	Forbidden         Code = "forbidden"
	HandleNotFound    Code = "handle_not_found"
	Timeout           Code = "timeout"
	Cancelled         Code = "cancelled"
	OutcomeUnknown    Code = "outcome_unknown"
	TooLarge          Code = "too_large"
	Downstream        Code = "downstream_error"
	Internal          Code = "internal_error"
)

// ErrNoLoginNeeded is the result of logging in to a server that is open to all.
var ErrNoLoginNeeded = New(InvalidRequest, "this server needs no login. Use it as it is, and log in if a call answers auth_required.")

// An Error says what happened and then what to do next.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Stage says how far the request to a server got. New leaves it at NotSent, so use WithAdvice to add to a message.
	Stage Stage `json:"-"`
	// RPCCode is that of the server's JSON-RPC error, or zero.
	RPCCode int64 `json:"-"`
	// Gist is what happened, without our advice and with at most one line of a server's output. It may be empty.
	Gist string `json:"-"`
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// New formats an Error.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// BlamesArguments reports whether the server answered with JSON-RPC's error for invalid parameters.
func (e *Error) BlamesArguments() bool { return e.RPCCode == jsonrpc.CodeInvalidParams }

// WithAdvice returns a copy whose message ends with these sentences.
func (e *Error) WithAdvice(advice string) *Error {
	advised := *e
	if advice != "" {
		advised.Gist = cmp.Or(e.Gist, e.Message)
		advised.Message += " " + advice
	}
	return &advised
}

// WithOutput returns a copy whose message ends with the lines that a server printed last, if there are any. Its gist
// gets the last of them that names an error, or else the very last.
func (e *Error) WithOutput(output string) *Error {
	if output == "" {
		return e
	}
	lines := strings.Split(output, "\n")
	slices.Reverse(lines)
	telling := max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), "error:") }))
	quoting := e.WithAdvice("Its last output:\n" + output)
	quoting.Gist = strings.TrimSuffix(quoting.Gist, ".") + ": " + lines[telling]
	return quoting
}

// From returns err as a caller is to see it. An error without a code is our own, and says nothing of how far a request got.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		coded, _ := failure.Decide()
		return coded
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	return &Error{Code: Internal, Message: err.Error(), Stage: Unknown}
}

// Is reports whether err's chain holds an Error with this code.
func Is(err error, code Code) bool {
	coded, ok := errors.AsType[*Error](err)
	return ok && coded.Code == code
}

// Interrupted says why ctx is done: its cause, if that has a code.
func Interrupted(ctx context.Context) *Error {
	if coded, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		return coded
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return New(Timeout, "the time ran out.")
	}
	return New(Cancelled, "the operation was cancelled.")
}

// Within ends ctx after limit, with the timeout that Interrupted then reports. Zero is no limit.
func Within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, limit, New(Timeout, "no answer within %v.", limit))
}

// Recover turns a panic into an error when it is deferred, so that a bug fails one request and not every server. The
// panic's value may hold anything, so only the stack is printed, on stderr.
func Recover(err *error) {
	if recovered := recover(); recovered != nil {
		fmt.Fprintf(os.Stderr, "queqiao-mcp: panic of type %T\n%s", recovered, debug.Stack())
		bug := New(OutcomeUnknown, "queqiao-mcp hit a bug of its own (%T). A tool call may have run: check before repeating it.", recovered)
		bug.Stage = Unknown
		*err = bug
	}
}
