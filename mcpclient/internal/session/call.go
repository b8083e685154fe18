package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/steer"
	"queqiao-mcp/mcpclient/internal/wire"
)

const (
	methodCallTool     = "tools/call"
	methodReadResource = "resources/read"
	methodGetPrompt    = "prompts/get"

	// The values of a result's "resultType".
	resultComplete      = "complete"
	resultInputRequired = "input_required"
	resultTask          = "task"

	// maxUnattendedRounds stops a server that keeps asking for a call to be sent again while no user is involved.
	maxUnattendedRounds = 10
)

// A Supervisor decides whether a request that has been sent may go on, perhaps minutes later.
type Supervisor interface {
	event.Listener
	// AllowRound runs before the request is sent again because the server asked for that.
	AllowRound(context.Context) error
	// AllowReply runs before the server gets the reply to a question that could be this request's.
	AllowReply() error
}

// CallOptions say who makes a request, and how long it may wait.
type CallOptions struct {
	// InactivityTimeout is the longest wait for an answer or for progress. Zero is no limit.
	InactivityTimeout time.Duration
	// A question that could be for more than one Principal is declined.
	Principal string
	// Supervisor is nil for a request that is shown no question.
	Supervisor Supervisor
}

// CallTool returns the server's CallToolResult as it was sent.
func (s *Session) CallTool(ctx context.Context, options CallOptions, name string, arguments json.RawMessage) ([]byte, *fault.Failure) {
	_, asTask := s.taskTools.Load(name)
	c := &call{CallOptions: options, method: methodCallTool, asTask: asTask}
	return c.run(ctx, s, func(ctx context.Context) error {
		_, err := s.sdk.CallTool(ctx, &mcp.CallToolParams{Meta: c.meta(), Name: name, Arguments: arguments})
		return err
	})
}

// ReadResource returns the server's ReadResourceResult as it was sent.
func (s *Session) ReadResource(ctx context.Context, options CallOptions, uri string) ([]byte, *fault.Failure) {
	c := &call{CallOptions: options, method: methodReadResource}
	return c.run(ctx, s, func(ctx context.Context) error {
		_, err := s.sdk.ReadResource(ctx, &mcp.ReadResourceParams{Meta: c.meta(), URI: uri})
		return err
	})
}

// GetPrompt returns the server's GetPromptResult as it was sent.
func (s *Session) GetPrompt(ctx context.Context, options CallOptions, name string, arguments map[string]string) ([]byte, *fault.Failure) {
	c := &call{CallOptions: options, method: methodGetPrompt}
	return c.run(ctx, s, func(ctx context.Context) error {
		_, err := s.sdk.GetPrompt(ctx, &mcp.GetPromptParams{Meta: c.meta(), Name: name, Arguments: arguments})
		return err
	})
}

// A call is one principal's request as its caller sees it. On the wire it can be many requests: rounds that the server
// asks for, the polls of a task, or the pages of a list.
type call struct {
	CallOptions
	method string
	asTask bool // the tool has to be called as a task, under 2025-11-25

	session *Session
	token   int64 // its progress token; a later call has a greater one
	ctx     context.Context
	silence *wire.Timer

	task           atomic.Pointer[task]
	lastProgress   atomic.Pointer[event.Progress]
	openQuestions  atomic.Int32
	questionsAsked atomic.Int32
	userReplies    atomic.Int32

	// The two fields after done are set before it is closed.
	done         chan struct{}
	whyEnd       error // closes its open questions
	unanswered   bool  // the server may still be working on it
	answeredLate atomic.Bool
}

func (c *call) meta() mcp.Meta { return mcp.Meta{"progressToken": c.token} }

// run follows a call until it has its final result.
func (c *call) run(caller context.Context, s *Session, send sendFunc) (result []byte, failure *fault.Failure) {
	ctx, abort := context.WithCancelCause(caller)
	defer abort(nil)
	c.session, c.ctx, c.silence = s, ctx, wire.StartTimer(c.InactivityTimeout, abort)
	defer c.silence.Stop()
	s.calls.add(c)
	defer func() { s.calls.end(c, failure) }()

	result, failure = c.sendRounds(send)
	if failure != nil {
		failure.IsToolCall = c.method == methodCallTool
		return nil, failure
	}
	if !utf8.Valid(result) {
		c.report(event.Event{NotUTF8: true})
	}
	return withoutDataURLs(result), nil
}

// sendRounds sends the call, and sends it again only when the server has asked for that.
func (c *call) sendRounds(send sendFunc) ([]byte, *fault.Failure) {
	var extra object
	for round, unattended := 1, 0; ; round++ {
		repliesBefore := c.userReplies.Load()
		result, failure := c.sendRound(send, extra, round)
		kind := c.session.resultType(result)
		task := c.taskToFollow(kind, result)
		switch {
		case failure != nil && failure.RPC.Code == mcp.CodeURLElicitationRequired:
			failure = c.askToOpenURLs(failure)
		case failure != nil:
		case task.Exists():
			return c.followTask(task)
		case kind == resultInputRequired:
			extra, failure = c.gatherInputs(gjson.ParseBytes(result), unattended)
		case kind != resultComplete:
			failure = c.fail(fault.Unknown, c.session.unknownResultType(kind))
		default:
			return result, nil
		}
		if failure != nil {
			return nil, failure
		}
		unattended++
		if c.userReplies.Load() > repliesBefore {
			unattended = 0
		} else if unattended >= maxUnattendedRounds {
			return nil, c.fail(fault.Answered, fmt.Errorf("the server still wanted more input after %d rounds in which the user answered nothing", maxUnattendedRounds))
		}
		if failure := c.allowRound(); failure != nil {
			return nil, failure
		}
	}
}

func (c *call) sendRound(send sendFunc, extra object, round int) ([]byte, *fault.Failure) {
	s := c.session
	if c.asTask {
		extra = object{"task": object{}}
	}
	c.silence.Restart()
	result, failure := s.request(steer.WithParams(c.ctx, extra), &wire.ClientRequest{Call: c.token}, send)
	if failure == nil {
		return result, nil
	}
	if failure.RPC.Code == mcp.CodeMissingRequiredClientCapabilities {
		s.nameMissingKey(failure)
	}
	switch {
	case round > 1:
		failure = afterStart(failure)
	case failure.RPC.Code == mcp.CodeHeaderMismatch && c.method == methodCallTool && s.argumentsTravelAsHeaders():
		s.OnToolsChanged()
		failure.Stage = fault.Refused // the server did not read it, because the tool's definition has changed
	}
	return nil, failure
}

func (c *call) allowRound() *fault.Failure {
	if c.Supervisor == nil {
		return nil
	}
	c.silence.Pause()
	defer c.silence.Resume()
	refusal := fault.From(c.Supervisor.AllowRound(c.ctx))
	if refusal == nil {
		return nil
	}
	if c.method == methodCallTool { // the check's own message would say that nothing was sent
		refusal = fault.New(refusal.Code, "its next round was held back.")
	}
	return cmp.Or(c.interrupted(), c.fail(fault.Answered, refusal))
}

func (s *Session) argumentsTravelAsHeaders() bool {
	return s.info.IsStateless() && s.Launch.Transport == config.StreamableHTTP
}

// resultType tells a final result from an interim one. Before 2026-07-28 the member means nothing.
func (s *Session) resultType(result []byte) string {
	if !s.info.IsStateless() {
		return resultComplete
	}
	return cmp.Or(gjson.GetBytes(result, "resultType").String(), resultComplete)
}

// unknownResultType is the cause for a kind of result that we do not know, which revision 2026-07-28 makes invalid.
// It could be the promise of an answer, and must not pass for the answer itself.
func (s *Session) unknownResultType(kind string) error {
	return fmt.Errorf("the server answered with the unknown resultType %.100q", s.Log.Excerpt(kind))
}

// afterStart makes the failure of a later request into that of its call, which the server has started. That the request
// was refused or never left then says nothing about the call.
func afterStart(failure *fault.Failure) *fault.Failure {
	if failure.RPC.Code != 0 && failure.Stage != fault.Unknown && failure.Ended == nil {
		failure.Stage = fault.Answered
	} else {
		failure.Stage = fault.Unknown
	}
	return failure
}

// fail returns a failure of a call that the server has started. stage is Answered if the server is done with it, and
// otherwise Unknown.
func (c *call) fail(stage fault.Stage, cause error) *fault.Failure {
	return c.session.withEnd(&fault.Failure{Cause: cause, Stage: stage})
}

// interrupted returns the failure of a call whose caller has left or whose session has ended, and otherwise nil.
func (c *call) interrupted() *fault.Failure {
	switch {
	case c.ctx.Err() != nil:
		return c.fail(fault.Unknown, fault.Interrupted(c.ctx))
	case c.session.Err() != nil:
		return c.fail(fault.Unknown, c.session.Err())
	}
	return nil
}

// sleep waits for a delay of our own choosing, which does not count against the server. A value on wake cuts it short.
func (c *call) sleep(delay time.Duration, wake <-chan struct{}) *fault.Failure {
	c.silence.Pause()
	defer c.silence.Resume()
	select {
	case <-time.After(delay):
	case <-wake:
	case <-c.ctx.Done():
	case <-c.session.Done():
	}
	return c.interrupted()
}

func (c *call) reportProgress(progress event.Progress) {
	c.silence.Restart()
	c.lastProgress.Store(&progress)
	c.report(event.Event{Progress: &progress})
}

func (c *call) report(news event.Event) {
	if c.Supervisor != nil {
		c.Supervisor.Report(news)
	}
}
