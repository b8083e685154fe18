package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
)

const (
	methodCallTool     = "tools/call"
	methodReadResource = "resources/read"
	methodGetPrompt    = "prompts/get"

	// maxUnattendedRounds stops a server that keeps asking for a call to be sent again while no user is involved.
	maxUnattendedRounds = 10
)

// CallOptions say how a caller follows a request. Every function may be nil.
type CallOptions struct {
	// InactivityTimeout is the longest wait for an answer or for progress. Zero is no limit. It does not run while a
	// question is open, and a task that answers its polls counts as active.
	InactivityTimeout time.Duration
	// OnProgress must not block.
	OnProgress func(Progress)
	// Principal identifies whose request this is. A question that could be for more than one principal is declined.
	Principal string
	// Ask gets the user's reply to a question, and may block for minutes. If it fails, the server gets "cancel".
	// Its context ends, with a cause that completes the sentence "the server …", when the question is withdrawn or
	// no request waits for it any more.
	//
	// Where the protocol does not say which of a principal's requests a question belongs to, Ask may outlive its own
	// request. It must then fail once nobody can answer, and the question passes to another of those requests.
	Ask func(context.Context, Question) (Reply, error)
	// Awaited returns a channel that is closed once somebody waits for the request, and so would see a question.
	Awaited func() <-chan struct{}
	// OnQuestionRefused reports that a question was not passed to Ask. why completes the sentence "the server asked a
	// question, but …". It must not block.
	OnQuestionRefused func(why string)
	// OnTask reports that the server runs the request as a task, which may outlast the foreground limit.
	OnTask func()
	// BeforeResend runs before the request is sent again because the server asked for that, perhaps minutes later.
	// If it fails, the request ends with its error.
	BeforeResend func() error
}

// CallTool returns the server's CallToolResult as it was sent. Like all requests, it fails with a *Failure.
func (s *Session) CallTool(ctx context.Context, options CallOptions, name string, arguments json.RawMessage) ([]byte, error) {
	c := &call{CallOptions: options, method: methodCallTool, asTask: s.requiresTask(name)}
	return asError(s.run(ctx, c, func(ctx context.Context) error {
		if link := s.directLink(ctx); link != nil {
			return link.callTool(ctx, c.token, name, arguments)
		}
		_, err := s.sdk.CallTool(ctx, &mcp.CallToolParams{Meta: c.meta(), Name: name, Arguments: arguments})
		return err
	}))
}

// ReadResource returns the server's ReadResourceResult as it was sent.
func (s *Session) ReadResource(ctx context.Context, options CallOptions, uri string) ([]byte, error) {
	c := &call{CallOptions: options, method: methodReadResource}
	return asError(s.run(ctx, c, func(ctx context.Context) error {
		_, err := s.sdk.ReadResource(ctx, &mcp.ReadResourceParams{Meta: c.meta(), URI: uri})
		return err
	}))
}

// GetPrompt returns the server's GetPromptResult as it was sent.
func (s *Session) GetPrompt(ctx context.Context, options CallOptions, name string, arguments map[string]string) ([]byte, error) {
	c := &call{CallOptions: options, method: methodGetPrompt}
	return asError(s.run(ctx, c, func(ctx context.Context) error {
		_, err := s.sdk.GetPrompt(ctx, &mcp.GetPromptParams{Meta: c.meta(), Name: name, Arguments: arguments})
		return err
	}))
}

// A call is a tool call, a read or a prompt as its caller sees it. On the wire it can be many requests: rounds that
// the server asks for, and the polls of a task.
type call struct {
	CallOptions
	method string
	asTask bool // the tool has to be called as a task, under 2025-11-25

	session    *Session
	token      int64 // its progress token; a later call has a greater one
	ctx        context.Context
	inactivity *inactivityTimer

	task           atomic.Pointer[task]
	lastProgress   atomic.Pointer[Progress]
	openQuestions  atomic.Int32
	questionsAsked atomic.Int32
	userReplies    atomic.Int32

	done   chan struct{}
	whyEnd error // set before done is closed; completes the sentence "the server …"
}

type callKey struct{}

// callOf returns the call that a request belongs to, or nil for a listing or a handshake.
func callOf(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

func (c *call) meta() mcp.Meta { return mcp.Meta{"progressToken": c.token} }

// A sendFunc makes one JSON-RPC request, and returns once that is answered or its context has ended.
type sendFunc func(context.Context) error

// run follows a call until it has its final result.
func (s *Session) run(caller context.Context, c *call, send sendFunc) ([]byte, *Failure) {
	ctx, abort := context.WithCancelCause(context.WithValue(caller, callKey{}, c))
	defer abort(nil)
	c.session, c.ctx, c.done = s, ctx, make(chan struct{})
	c.inactivity = startInactivityTimer(c.InactivityTimeout, abort)
	defer c.inactivity.stop()
	s.calls.add(c)
	defer s.calls.remove(c)

	result, failure := c.sendRounds(send)
	switch {
	case failure == nil || wasAnswered(failure.cause):
		c.whyEnd = errCallAnswered
	case ctx.Err() != nil || hasCode(failure.cause):
		c.whyEnd = errCallGivenUp
	default:
		c.whyEnd = failure.cause
	}
	close(c.done)
	return result, failure
}

// sendRounds sends the call, and sends it again only when the server has asked for that.
func (c *call) sendRounds(send sendFunc) ([]byte, *Failure) {
	var extra object
	for round, unattended := 1, 0; ; round++ {
		repliesBefore := c.userReplies.Load()
		result, failure := c.sendRound(send, extra, round)
		switch kind := c.resultType(result); {
		case failure != nil && failure.RPCCode == codeURLRequired:
			failure = c.askToOpenURLs(failure)
		case failure != nil:
		case kind == resultInputRequired:
			extra, failure = c.gatherInputs(gjson.ParseBytes(result), unattended)
		case kind == resultTask:
			return c.followTask(gjson.ParseBytes(result))
		case kind != resultComplete && kind != "":
			return nil, c.fail(c.session.unknownResultType(kind))
		default:
			return result, nil
		}
		if failure != nil {
			return nil, failure
		}
		if unattended++; c.userReplies.Load() > repliesBefore {
			unattended = 0
		} else if unattended >= maxUnattendedRounds {
			return nil, c.fail(refused("still wanted more input after %d rounds in which the user answered nothing", maxUnattendedRounds))
		}
		if c.BeforeResend != nil {
			if err := c.BeforeResend(); err != nil {
				return nil, c.fail(err)
			}
		}
	}
}

func (c *call) sendRound(send sendFunc, extra object, round int) ([]byte, *Failure) {
	s := c.session
	if c.asTask {
		extra = object{"task": object{}}
	}
	c.inactivity.restart()
	result, failure := s.request(withExtraParams(c.ctx, extra), c.method, 0, send)
	switch {
	case failure == nil:
	case failure.RPCCode == codeMissingCapability:
		failure = c.explainMissingCapability(failure)
	case round > 1:
		failure = c.fail(failure.cause)
	case failure.RPCCode == mcp.CodeHeaderMismatch && c.method == methodCallTool && s.argumentsTravelAsHeaders():
		s.OnToolsChanged() // the call was refused unread, because its tool's definition has changed
		failure.Resendable = true
	}
	return result, failure
}

func (s *Session) argumentsTravelAsHeaders() bool {
	return s.info.modern() && s.Launch.Transport == config.StreamableHTTP
}

// The values of a result's "resultType".
const (
	resultComplete      = "complete"
	resultInputRequired = "input_required"
	resultTask          = "task"
)

// resultType tells a final result from an interim one, on any revision.
func (c *call) resultType(result []byte) string {
	const largestTaskBytes = 64 << 10 // spares a large result the search
	if c.session.info.modern() {
		return gjson.GetBytes(result, "resultType").String()
	}
	if c.method == methodCallTool && len(result) <= largestTaskBytes &&
		gjson.GetBytes(result, "task.taskId").Str != "" && gjson.GetBytes(result, "content.#").Int() == 0 {
		return resultTask
	}
	return resultComplete
}

// unknownResultType is the cause for a kind of result that we do not know, which revision 2026-07-28 makes invalid.
// It could be the promise of an answer, and must not pass for the answer itself.
func (s *Session) unknownResultType(kind string) error {
	return fmt.Errorf("answered with the unknown resultType %.100q", s.Log.Excerpt(kind))
}

// fail returns the failure of a call that has already reached the server, and so is never started over.
func (c *call) fail(cause error) *Failure {
	if wire, ok := errors.AsType[*wireError](cause); ok && wire.expired {
		cause = ErrExpired
	} else if coded, ok := errors.AsType[*fault.Error](cause); ok && coded.Code == fault.AuthRequired {
		// After this code a call is repeated with new credentials.
		cause = errors.New("stopped accepting our credentials in the middle of the request: " + strings.TrimSuffix(coded.Message, "."))
	}
	report := failureReport{method: c.method, cause: cause, sent: true}
	if c.session.Err() != nil {
		report.lastOutput = c.session.LastOutput()
	}
	failure := report.failure()
	failure.Resendable, failure.Fault.Stage = false, max(failure.Fault.Stage, fault.Answered)
	return failure
}

// refused is the cause for a call that the server has answered without a final result.
func refused(format string, args ...any) error {
	return &wireError{text: fmt.Sprintf(format, args...), answered: true}
}

// interrupted returns the failure of a call whose caller has left or whose session has ended, and otherwise nil.
func (c *call) interrupted() *Failure {
	switch {
	case c.ctx.Err() != nil:
		return c.fail(fault.Interrupted(c.ctx))
	case c.session.Err() != nil:
		return c.fail(c.session.Err())
	}
	return nil
}

// sleep waits for a delay of our own choosing, which does not count against the server. A value on wake cuts it short.
func (c *call) sleep(delay time.Duration, wake <-chan struct{}) *Failure {
	c.inactivity.pause()
	defer c.inactivity.resume()
	select {
	case <-time.After(delay):
	case <-wake:
	case <-c.ctx.Done():
	case <-c.session.Done():
	}
	return c.interrupted()
}

func (c *call) reportProgress(progress Progress) {
	c.inactivity.restart()
	c.lastProgress.Store(&progress)
	if c.OnProgress != nil {
		c.OnProgress(progress)
	}
}
