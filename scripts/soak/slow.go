package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/testscripts/bridgeclient"
)

// This file has the calls that outlast their caller's patience. Each waits in its server until a file is made.

const (
	retryAfter   = 200 * time.Millisecond // in place of 50 s
	answerWithin = time.Second            // the least that the config takes
)

// earlierOutcome is in the answer to a retry.
const earlierOutcome = "outcome of an earlier, equal request"

// A slowOutcome is what became of a slow call.
type slowOutcome struct {
	slow             bool
	needsEarlyHandle bool // it is never retried, and ends only after a first answer
	retried          bool
	joined           bool  // the retry was taken for one
	sentAnew         bool  // the first request was answered just before its retry came, which is then a new request
	firstErr         error // of that first request, which had reached its server
}

// callSlowly lets the call end once it has a handle: for the key client, or else for a retry.
func (r *rig) callSlowly(c *call, release string) ([]byte, error) {
	first := r.send(c.operation, c.input)
	last := first
	if r.hasClientKey {
		c.needsEarlyHandle = true
		if _, err := await(first); errors.Is(err, errHung) {
			r.bridge.Cancel(first)
			return nil, err
		}
	} else {
		last = r.giveUpAndRetry(c, first)
	}

	if err := os.WriteFile(release, nil, 0o600); err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(release) }()
	answer, err := r.follow(first, c)
	if last == first || errors.Is(err, errHung) {
		return answer, err
	}
	c.sentAnew, c.firstErr = !c.joined && wasAnsweredEarly(first), cmp.Or(err, scriptError(answer))
	return r.follow(last, c)
}

// giveUpAndRetry sends the request again once it has waited for long, and returns the retry when that has an answer or
// has reached the server. If the first request is answered before that, it returns the first.
func (r *rig) giveUpAndRetry(c *call, first *bridgeclient.Request) *bridgeclient.Request {
	c.awaitRuns(1, first)
	select {
	case <-first.Done:
		return first
	case <-time.After(retryAfter):
	}
	if c.cancelled {
		r.bridge.Cancel(first)
		if c.random.IntN(2) == 0 { // otherwise the retry races with the abort
			_, _ = await(first) // its outcome is looked at later
		}
	}
	again := r.send(c.operation, c.input)
	c.awaitRuns(2, again)
	c.retried = true
	c.joined = isDone(again) && (bytes.Contains(again.Answer, []byte(earlierOutcome)) || strings.Contains(fmt.Sprint(again.Err), earlierOutcome))
	return again
}

// awaitRuns returns when the server has received the call so often, when the request has an answer, or when patience has
// run out.
func (c *call) awaitRuns(runs int, request *bridgeclient.Request) {
	_ = retry(func() error { // the checks tell what went wrong
		if isDone(request) || c.journal.runs() >= runs {
			return nil
		}
		return errHung
	})
}

// wasAnsweredEarly reports whether a request was ended by a disturbance, or got the question of another call.
func wasAnsweredEarly(request *bridgeclient.Request) bool {
	err := request.Err
	if err == nil {
		err = scriptError(request.Answer)
	}
	code := codeOf(err)
	return code == fault.OutcomeUnknown || code == fault.ServerUnavailable || statusOf(request.Answer) == "input_required"
}
