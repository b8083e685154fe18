package session

import (
	"errors"
	"fmt"
	"net/http"

	"queqiao-mcp/mcpclient/fault"
)

// maxMessageBytes bounds one message from a server, and all the pages of one list.
const maxMessageBytes = 64 << 20

var (
	errTooLarge = fault.New(fault.TooLarge, "the server sent a message of more than %d MiB. Ask for less.", maxMessageBytes>>20)

	// ErrExpired ends a session that its HTTP server no longer knows. That is no fault of the server.
	ErrExpired = errors.New("no longer knows our session")
)

// A Failure is a request that got no result.
type Failure struct {
	Fault   *fault.Error // what the caller is told
	RPCCode int64        // of the server's JSON-RPC error, or zero
	// Resendable is set when the request certainly did not run, and a new session may do better.
	Resendable bool

	cause  error
	status int // of the HTTP response, or zero
}

func (f *Failure) Error() string { return f.Fault.Error() }
func (f *Failure) Unwrap() error { return f.Fault }

// causeOf returns what lies behind a Failure, or nil for any other error.
func causeOf(err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.cause
	}
	return nil
}

// A wireError describes a response that failed a request.
//
// A request's cause of failure is either a *fault.Error, which is shown as it is, or an error such as this one, whose
// text completes the sentence "the server …".
type wireError struct {
	text           string
	rpcCode        int64 // of its JSON-RPC error, or zero
	rpcMessage     string
	rpcData        string // as JSON, not redacted
	status         int    // of the HTTP response, or zero
	answered       bool   // the server answered, so nothing is still running
	expired        bool   // the request was refused for its unknown session, and did not run
	wrongTransport bool   // the server may speak the other HTTP transport
}

func (e *wireError) Error() string { return e.text }

// A failureReport holds what is known about a failed request.
type failureReport struct {
	method       string
	cause        error
	sent         bool // it has left this process
	sessionEnded bool
	lastOutput   string // what the server printed before it ended
}

// failure is the one place that decides a failed request's code, and whether it may be sent again.
func (r failureReport) failure() *Failure {
	failure := r.word()
	coded := *failure.Fault
	coded.Stage, coded.RPCCode = r.stage(), failure.RPCCode
	failure.Fault = &coded
	return failure
}

func (r failureReport) stage() fault.Stage {
	wire, _ := errors.AsType[*wireError](r.cause)
	switch {
	case !r.sent:
		return fault.NotSent
	case fault.Is(r.cause, fault.AuthRequired), wire != nil && wire.expired:
		return fault.Refused
	case wire == nil || !wire.answered:
		return fault.Unknown
	case wire.rpcCode == -32602 || wire.rpcCode == -32601 || wire.status >= 400 && wire.status != http.StatusRequestTimeout:
		return fault.Refused
	}
	return fault.Answered
}

func (r failureReport) word() *Failure {
	failure := &Failure{cause: r.cause}
	mayHaveRun := ""
	if r.method == methodCallTool && r.sent {
		mayHaveRun = " The call may have run: check before repeating it."
	}
	if coded, ok := errors.AsType[*fault.Error](r.cause); ok {
		interrupted := coded.Code == fault.Timeout || coded.Code == fault.Cancelled || coded.Code == fault.TooLarge
		failure.Fault = coded
		if interrupted && r.sent {
			failure.Fault = fault.New(coded.Code, "%s%s", coded.Message, mayHaveRun)
		} else if interrupted {
			failure.Fault = fault.New(coded.Code, "%s Nothing was sent.", coded.Message)
		}
		return failure
	}
	wire, _ := errors.AsType[*wireError](r.cause)
	if wire != nil {
		failure.RPCCode, failure.status = wire.rpcCode, wire.status
	}
	switch {
	case !r.sent, wire != nil && wire.expired:
		failure.Fault, failure.Resendable = Unavailable(r.cause, r.lastOutput), r.sessionEnded
	case wire != nil && wire.answered:
		failure.Fault = fault.New(fault.Downstream, "the server %v.", r.cause)
	case mayHaveRun != "":
		failure.Fault = fault.New(fault.OutcomeUnknown, "the server %v.%s%s", r.cause, mayHaveRun, r.lastOutput)
	default:
		failure.Fault = Unavailable(r.cause, r.lastOutput)
	}
	return failure
}

// Unavailable returns the error for a session that could not start or has ended. A cause that has a code keeps it.
func Unavailable(cause error, lastOutput string) *fault.Error {
	if coded, ok := errors.AsType[*fault.Error](cause); ok {
		return coded
	}
	if wire, ok := errors.AsType[*wireError](cause); ok && wire.status == http.StatusTooManyRequests {
		return fault.New(fault.ServerUnavailable, "the server %v. It limits the rate of requests, so wait before trying again.", cause)
	}
	return fault.New(fault.ServerUnavailable, "the server %v. Try again; if that fails too, its config entry or installation needs attention.%s", cause, lastOutput)
}

func rpcError(code int64, message string) *wireError {
	return &wireError{text: fmt.Sprintf("answered with error %d: %s", code, message), rpcCode: code, rpcMessage: message, answered: true}
}
