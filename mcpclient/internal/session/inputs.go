package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
)

// This file gives a server the user's replies and the roots. Before 2026-07-28 it asks for them in requests of its own,
// and since then in its answer to a call, which is then sent again.

const (
	methodElicit    = "elicitation/create"
	methodListRoots = "roots/list"

	// maxInputs bounds what a server may ask for at once.
	maxInputs = 16
	// busyDelay is added before each further round in which a server asks for nothing but to be tried again.
	busyDelay = 50 * time.Millisecond
)

// answer answers a server's own request for a reply or for the roots. It leaves any other to the SDK.
func (s *Session) answer(method string, id jsonrpc.ID) (_ any, err error) {
	defer fault.Recover(&err)
	if method == methodListRoots && s.allowRoots() == nil {
		return s.listRoots(), nil
	}
	request := s.conn.ServerRequest(id)
	if request == nil {
		return nil, nil
	}
	candidates, _ := request.Note.([]*call)
	if s.allowQuestions() != nil {
		tell(candidates, `The server asked a question, but "elicitation" is off for it. Its owner can turn that key on in the config.`)
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "client does not support elicitation"}
	}
	question, err := elicit.Parse(gjson.ParseBytes(request.Params), s.Log.Redact)
	if err != nil {
		s.Log.Note("%v", err)
		tell(candidates, fmt.Sprintf("The server asked a question, but it was refused, since %v.", err))
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	if why := whyNobodyIsAsked(candidates); why != nil {
		return s.decline(why, candidates...), nil
	}
	return s.ask(request.Context, candidates, question), nil
}

// allowQuestions and allowRoots fail if the entry lacks the key, and log that.
func (s *Session) allowQuestions() error {
	return s.need(s.Launch.Elicitation, "elicitation", `the server asked the user a question, which needs "elicitation": true in its config entry`)
}

func (s *Session) allowRoots() error {
	return s.need(len(s.Launch.Roots) > 0, "roots", `the server asked which folders it may use, which needs "roots" in its config entry`)
}

func (s *Session) need(hasKey bool, key, complaint string) error {
	if hasKey {
		return nil
	}
	err := errors.New(complaint)
	s.Log.NoteNeed(key, err)
	return err
}

// listRoots keeps the owner's order, since servers take the first root for the project.
func (s *Session) listRoots() object {
	var roots []object
	for _, folder := range s.Launch.Roots {
		roots = append(roots, object{"uri": fileURI(filepath.ToSlash(folder)), "name": filepath.Base(folder)})
	}
	return object{"roots": roots}
}

// fileURI takes an absolute path with forward slashes: /home/me, C:/Users/me or //host/share.
func fileURI(path string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}
	if share, ok := strings.CutPrefix(path, "//"); ok {
		host, rest, _ := strings.Cut(share, "/")
		uri.Host, uri.Path = host, "/"+rest
	}
	return uri.String()
}

// An input is one entry of a server's inputRequests.
type input struct {
	key      string
	question *elicit.ServerQuestion // nil for a request for the roots
}

// parseInputs reads inputRequests, and fails if any cannot be fulfilled, so that the user is not asked in vain.
func (c *call) parseInputs(requests gjson.Result) ([]input, *fault.Failure) {
	s := c.session
	var inputs []input
	for key, request := range jsonenc.Members(requests) {
		next := input{key: key.Str}
		var err error
		switch method := request.Get("method").String(); {
		case len(inputs) == maxInputs:
			err = fmt.Errorf("the server asked for more than %d inputs at once", maxInputs)
		case method == methodElicit:
			next.question, err = s.parseQuestion(request.Get("params"))
		case method == methodListRoots:
			err = s.allowRoots()
		default:
			err = fmt.Errorf("the server asked for input that this client does not give (%s). Pass it in the arguments, if the tool allows", s.Log.Excerpt(method))
		}
		if err != nil {
			return nil, c.fail(fault.Answered, err)
		}
		inputs = append(inputs, next)
	}
	return inputs, nil
}

func (s *Session) parseQuestion(params gjson.Result) (*elicit.ServerQuestion, error) {
	if err := s.allowQuestions(); err != nil {
		return nil, err
	}
	return elicit.Parse(params, s.Log.Redact)
}

// fulfil returns the response to an input. ctx ends if the server withdraws it, and with the session.
func (c *call) fulfil(ctx context.Context, in input) any {
	if in.question == nil {
		return c.session.listRoots()
	}
	return c.askOwn(ctx, in.question)
}

// askOwn asks a question that is known to be this call's, and stops when the caller leaves.
func (c *call) askOwn(ctx context.Context, question *elicit.ServerQuestion) elicit.Reply {
	ctx, closeQuestion := context.WithCancelCause(ctx)
	defer closeQuestion(nil)
	stopWatching := context.AfterFunc(c.ctx, func() {
		if c.hasEnded() { // a task's question can outlive the task
			closeQuestion(c.whyEnd)
		}
		closeQuestion(errCallGivenUp)
	})
	defer stopWatching()
	return c.session.ask(ctx, []*call{c}, question)
}

// gatherInputs answers an input_required result, and returns the params to add to the next round. unattended counts
// the rounds since the user last replied to a question.
func (c *call) gatherInputs(result gjson.Result, unattended int) (object, *fault.Failure) {
	inputs, failure := c.parseInputs(result.Get("inputRequests"))
	if failure != nil {
		return nil, failure
	}
	extra, responses := object{}, object{}
	if state := result.Get("requestState"); state.Type != gjson.Null {
		extra["requestState"] = json.RawMessage(state.Raw)
	}
	if len(inputs) == 0 && len(extra) == 0 {
		return nil, c.fail(fault.Answered, errors.New("the server asked for more input without saying what"))
	} else if len(inputs) == 0 {
		return extra, c.sleep(time.Duration(unattended)*busyDelay, nil)
	}
	for _, in := range inputs {
		responses[in.key] = c.fulfil(c.session.conn.Life(), in)
		if failure := c.interrupted(); failure != nil {
			return nil, failure
		}
	}
	extra["inputResponses"] = responses
	return extra, nil
}

// askToOpenURLs handles error -32042, by which a server refuses a call until the user has visited some URLs. It returns
// nil if the user accepted them all, so that the call is to be sent again.
func (c *call) askToOpenURLs(refusal *fault.Failure) *fault.Failure {
	s := c.session
	if err := s.allowQuestions(); err != nil {
		return c.fail(fault.Answered, err)
	}
	requests := slices.Collect(jsonenc.Elements(gjson.GetBytes(refusal.RPC.Data, "elicitations")))
	if len(requests) == 0 || len(requests) > maxInputs {
		return refusal
	}
	for _, params := range requests {
		question, err := s.parseQuestion(params)
		if err != nil {
			return c.fail(fault.Answered, err)
		} else if question.Mode != elicit.URL {
			return refusal
		}
		reply := c.askOwn(s.conn.Life(), question)
		if failure := c.interrupted(); failure != nil {
			return failure
		} else if reply.Action != elicit.Accept {
			return c.fail(fault.Answered, fmt.Errorf("the server does not go on until the user has visited its URL, and the answer was %q", reply.Action))
		}
	}
	return nil
}

// nameMissingKey explains error -32021, by which a server refuses a client that lacks a capability.
func (s *Session) nameMissingKey(refusal *fault.Failure) {
	for name, allow := range map[string]func() error{`"elicitation"`: s.allowQuestions, `"roots"`: s.allowRoots} {
		if strings.Contains(string(refusal.RPC.Data), name) {
			refusal.Cause = cmp.Or(allow(), refusal.Cause)
		}
	}
}
