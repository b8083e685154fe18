package session

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
)

const (
	methodCancelled = "notifications/cancelled"

	// cancelNoticeTimeout bounds the wait for a cancellation to be written. It is sent in the background, and
	// the command line would exit first.
	cancelNoticeTimeout = 200 * time.Millisecond
)

// request lets send make one JSON-RPC request, and returns the raw result that the link saw come back.
// It gives up after timeout, unless that is zero.
func (s *Session) request(caller context.Context, method string, timeout time.Duration, send sendFunc) ([]byte, *Failure) {
	ctx, abort := context.WithCancelCause(caller)
	defer abort(nil)
	e := &exchange{call: callOf(ctx), abort: abort, inactivity: startInactivityTimer(timeout, abort), cancelSent: make(chan struct{}, 1)}
	defer e.inactivity.stop()
	s.exchanges.add(e)
	defer s.exchanges.remove(e)

	if s.Err() == nil {
		_ = send(context.WithValue(ctx, exchangeKey{}, e)) // the exchange and the contexts say more than the SDK's error
	}
	outcome := e.outcome.Load()
	if outcome != nil && outcome.err == nil {
		return outcome.result, nil
	}

	report := failureReport{method: method, sent: !e.withdraw()}
	switch {
	case outcome != nil:
		report.cause = outcome.err
	case caller.Err() != nil:
		report.cause = fault.Interrupted(caller)
	case ctx.Err() != nil:
		report.cause = context.Cause(ctx)
	case s.Err() != nil:
		report.cause = s.Err()
	default:
		report.cause = errors.New("ended the connection or its stream before the answer")
	}
	if report.sent && !wasAnswered(report.cause) {
		s.exchanges.abandon(e)
	}
	if s.Err() != nil {
		report.sessionEnded, report.lastOutput = true, s.LastOutput()
	} else if ctx.Err() != nil && report.sent && outcome == nil {
		select {
		case <-e.cancelSent:
		case <-time.After(cancelNoticeTimeout):
		}
	}
	return nil, s.checkExpiry(caller, method, report.failure())
}

// wasAnswered reports whether a request failed because the server refused it, so that nothing of it is still running.
func wasAnswered(cause error) bool {
	wire, _ := errors.AsType[*wireError](cause)
	return wire != nil && wire.answered || fault.Is(cause, fault.AuthRequired)
}

// asError keeps a nil *Failure from becoming an error that is not nil.
func asError(result []byte, failure *Failure) ([]byte, error) {
	if failure != nil {
		return nil, failure
	}
	return result, nil
}

type extraParamsKey struct{}

// withExtraParams adds members to the params of the request that is sent with the returned context. The SDK's types
// have no "task", and would not give a server its requestState back exactly.
func withExtraParams(ctx context.Context, extra object) context.Context {
	if len(extra) == 0 {
		return ctx
	}
	return context.WithValue(ctx, extraParamsKey{}, extra)
}

// extraParamsMiddleware puts the members of withExtraParams into a request.
func extraParamsMiddleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if extra, ok := ctx.Value(extraParamsKey{}).(object); ok {
			session, _ := request.GetSession().(*mcp.ClientSession)
			request = &mcp.ClientRequest[mcp.Params]{Session: session, Params: extendedParams{request.GetParams(), extra}}
		}
		return next(ctx, method, request)
	}
}

type extendedParams struct {
	mcp.Params
	extra object
}

func (p extendedParams) MarshalJSON() ([]byte, error) {
	encoded, err := jsonenc.Marshal(p.Params)
	for name, value := range p.extra {
		var raw json.RawMessage
		if err == nil {
			raw, err = jsonenc.Marshal(value)
		}
		if err == nil {
			encoded, err = sjson.SetRawBytes(encoded, name, raw)
		}
	}
	return encoded, err
}
