package session

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// This file handles what a server asks for in its answer to a call, which is then sent again.

const (
	codeMissingCapability = -32021
	codeURLRequired       = -32042

	// maxInputs bounds what a server may ask for at once.
	maxInputs = 16
	// busyDelay is added before each further round in which a server asks for nothing but to be tried again.
	busyDelay = 50 * time.Millisecond
)

// An input is one entry of a server's inputRequests.
type input struct {
	key      string
	question *elicitation // nil for a request for the roots
}

// parseInputs reads inputRequests, and fails if any cannot be fulfilled, so that the user is not asked in vain.
func (c *call) parseInputs(requests gjson.Result) ([]input, *Failure) {
	s := c.session
	var inputs []input
	for key, request := range members(requests) {
		next := input{key: key}
		var err error
		switch method := request.Get("method").String(); {
		case len(inputs) == maxInputs:
			err = refused("asked for more than %d inputs at once", maxInputs)
		case method == methodElicit && !s.Elicitation:
			err = s.refuseQuestion()
		case method == methodElicit:
			next.question, err = s.parseElicitation(request.Get("params"))
		case method != methodListRoots:
			err = refused("asked for input that this client does not give (%s). Pass it in the arguments, if the tool allows", s.Log.Excerpt(method))
		case len(s.Roots) == 0:
			err = s.refuseRoots()
		}
		if err != nil {
			return nil, c.fail(refused("%v", err))
		}
		inputs = append(inputs, next)
	}
	return inputs, nil
}

// fulfil returns the response to an input. ctx ends if the server withdraws it, and with the session.
func (c *call) fulfil(ctx context.Context, in input) any {
	if in.question == nil {
		return c.session.listRoots()
	}
	return c.askOwn(ctx, in.question)
}

// askOwn asks a question that is known to be this call's, and stops when the caller leaves.
func (c *call) askOwn(ctx context.Context, question *elicitation) Reply {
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
func (c *call) gatherInputs(result gjson.Result, unattended int) (object, *Failure) {
	inputs, failure := c.parseInputs(result.Get("inputRequests"))
	if failure != nil {
		return nil, failure
	}
	extra, responses := object{}, object{}
	if state := result.Get("requestState"); state.Type != gjson.Null {
		extra["requestState"] = json.RawMessage(state.Raw)
	}
	if len(inputs) == 0 && len(extra) == 0 {
		return nil, c.fail(refused("asked for more input without saying what"))
	} else if len(inputs) == 0 {
		return extra, c.sleep(time.Duration(unattended)*busyDelay, nil)
	}
	for _, in := range inputs {
		responses[in.key] = c.fulfil(c.session.life, in)
		if failure := c.interrupted(); failure != nil {
			return nil, failure
		}
	}
	extra["inputResponses"] = responses
	return extra, nil
}

// askToOpenURLs handles error -32042, by which a server refuses a call until the user has visited some URLs. It returns
// nil if the user accepted them all, so that the call is to be sent again.
func (c *call) askToOpenURLs(refusal *Failure) *Failure {
	s := c.session
	if !s.Elicitation {
		return c.fail(s.refuseQuestion())
	}
	wire, _ := errors.AsType[*wireError](refusal.cause)
	requests := slices.Collect(elements(gjson.Get(wire.rpcData, "elicitations")))
	if len(requests) == 0 || len(requests) > maxInputs {
		return refusal
	}
	for _, params := range requests {
		question, err := s.parseElicitation(params)
		if err != nil {
			return c.fail(refused("%v", err))
		} else if question.Mode != modeURL {
			return refusal
		}
		reply := c.askOwn(s.life, question)
		if failure := c.interrupted(); failure != nil {
			return failure
		} else if reply.Action != actionAccept {
			return c.fail(refused("does not go on until the user has visited its URL, and the answer was %q", reply.Action))
		}
	}
	return nil
}

// explainMissingCapability names the config key for error -32021, by which a server refuses a client that lacks a capability.
func (c *call) explainMissingCapability(refusal *Failure) *Failure {
	s := c.session
	wire, _ := errors.AsType[*wireError](refusal.cause)
	switch {
	case strings.Contains(wire.rpcData, `"elicitation"`) && !s.Elicitation:
		return c.fail(s.refuseQuestion())
	case strings.Contains(wire.rpcData, `"roots"`) && len(s.Roots) == 0:
		return c.fail(s.refuseRoots())
	}
	return refusal
}
