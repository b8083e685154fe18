package fault

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Stage says how far a failed request got. It is the one answer to "did it run?".
type Stage int

// The stages, from the least that can have happened to the most.
const (
	NotSent  Stage = iota // it never left this process
	Refused               // the answer shows that the server never started on it
	Answered              // the server ended it with an error, perhaps after doing a part of it
	Unknown               // it left, and no answer tells what became of it
)

// MayHaveRun reports whether the server may have acted on the request.
func (s Stage) MayHaveRun() bool { return s >= Answered }

// ErrSessionLost ends a session that its HTTP server no longer knows. That is no fault of the server.
var ErrSessionLost = errors.New("the server no longer knows our session")

// A Failure holds the facts about a request that got no result. Each layer under mcpclient adds what it knows, and
// only Decide draws conclusions from them.
type Failure struct {
	// Cause says what happened. Unless it is an *Error, Decide chooses its code.
	Cause      error
	Stage      Stage
	IsToolCall bool
	IsReadOnly bool // the tool changes nothing

	Status int           // of the HTTP response, or zero
	RPC    jsonrpc.Error // the server's, with the code zero if there was none. Its Data is not redacted.
	Body   string        // the start of an HTTP response that holds no JSON-RPC error

	Ended  error  // why the request's connection has ended, or nil if it lives
	Output string // what the server printed before that end
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// Coded returns the cause if it already is an error for the caller, and otherwise nil.
func (f *Failure) Coded() *Error {
	coded, _ := errors.AsType[*Error](f.Cause)
	return coded
}

// Decide returns what the caller is told, and whether the request may be sent again. That takes proof that it did not
// run, and a reason to expect better: a new connection, or a new definition of the tool.
func (f *Failure) Decide() (_ *Error, resend bool) {
	// Of the ways to refuse an outdated session or credentials, only these two are certain.
	outdated := f.Ended != nil && (f.Status == http.StatusNotFound || f.Status == http.StatusUnauthorized || Is(f.Cause, AuthRequired))
	resend = f.Stage == NotSent && f.Ended != nil || f.Stage == Refused && (outdated || f.RPC.Code == mcp.CodeHeaderMismatch)
	mayHaveRun := f.IsToolCall && f.Stage.MayHaveRun()
	checkFirst := "The call may have run: check before repeating it."
	if f.IsReadOnly {
		checkFirst = "The tool only reads, so the call is safe to repeat."
	}

	coded := f.Coded()
	interrupted := coded != nil && (coded.Code == Timeout || coded.Code == Cancelled || coded.Code == TooLarge)
	var told *Error
	switch {
	case interrupted && f.Stage == NotSent:
		told = coded.WithAdvice("Nothing was sent.")
	case coded != nil && (!mayHaveRun || coded.Code == OutcomeUnknown):
		told = new(*coded)
	// The cause's own advice is left out from here on, since it was written for a request that has not run.
	case interrupted:
		told = New(coded.Code, "%s", cmp.Or(coded.Gist, coded.Message)).WithAdvice(checkFirst)
	case coded != nil && coded.Code == AuthRequired:
		told = New(OutcomeUnknown, "the server stopped accepting our credentials in the middle of the call: %s", coded.Message).WithAdvice(checkFirst)
	case coded != nil:
		told = New(OutcomeUnknown, "the call was sent, but could not go on (%s): %s", coded.Code, cmp.Or(coded.Gist, coded.Message)).WithAdvice(checkFirst)
	case mayHaveRun && f.Stage == Unknown:
		told = New(OutcomeUnknown, "%v.", f.Cause).WithAdvice(checkFirst).WithOutput(f.Output)
	case mayHaveRun:
		told = New(Downstream, "%v.", f.Cause).WithAdvice(checkFirst)
	case f.Stage == Answered, f.Stage == Refused && !outdated, f.Stage == Unknown && f.RPC.Code != 0 && f.Status < http.StatusInternalServerError:
		told = New(Downstream, "%v.", f.Cause)
	case f.Status == http.StatusTooManyRequests:
		told = New(ServerUnavailable, "%v.", f.Cause).WithAdvice("It limits the rate of requests, so wait before trying again.")
	default:
		told = New(ServerUnavailable, "%v.", f.Cause).
			WithAdvice("Try again; if that fails too, its config entry or installation needs attention.").WithOutput(f.Output)
	}
	if !resend && errors.Is(f.Ended, ErrSessionLost) {
		told = told.WithAdvice("The next request opens a new session.")
	}
	told.Stage, told.RPCCode = f.Stage, f.RPC.Code
	return told, resend
}
