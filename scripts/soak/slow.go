package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/fault"
)

// This file has the calls that wait in their server until the soak makes a file.

// answerWithin is the least that the config takes.
const answerWithin = time.Second

// callSlowly lets the call end once its server has it or, if answers come early, once it has a handle.
func (r *rig) callSlowly(c *call, release string) ([]byte, error) {
	request := r.send(c.operation, c.input)
	if r.answersEarly {
		c.needsEarlyHandle = true
		if _, err := await(request); errors.Is(err, errHung) {
			r.bridge.Cancel(request)
			return nil, err
		}
	} else if c.journal.await(1, request.Done); c.cancelled {
		r.bridge.Cancel(request)
	}
	if err := os.WriteFile(release, nil, 0o600); err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(release) }()
	return r.follow(request, c)
}

// writesTogether is how many writes a script starts at once.
const writesTogether = 4

// A burst is what became of a script that started its writes at once.
type burst struct {
	isDone   bool
	disorder error // a write arrived out of its turn, or before the one ahead of it had ended
}

// writeTogether runs such a script beside the load, and releases its writes one by one. A write that a disturbance
// ends also ends the script, so none may arrive before the release of the one ahead of it.
func (r *rig) writeTogether(n int, random *rand.Rand) error {
	r.scriptSlots <- struct{}{}
	defer func() { <-r.scriptSlots }()
	target, prefix := servers[random.IntN(len(servers))], r.path(fmt.Sprintf("write-%d.", n))
	journal := watchJournal(r.journal(target), prefix)
	var writes []write
	for i := range writesTogether {
		writes = append(writes, write{"block", map[string]string{"until": fmt.Sprint(prefix, i)}})
	}

	var scriptErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		answer, err := r.follow(r.send("run", startingAll(target, writes)), nil)
		scriptErr = errors.Join(err, scriptError(answer))
	}()
	var b burst
	for i, w := range writes {
		release := w.Arguments["until"]
		journal.await(i+1, ended)
		if got := journal.calls; b.disorder == nil && (len(got) > i+1 || len(got) == i+1 && !strings.Contains(got[i], release)) {
			b.disorder = fmt.Errorf("before write %d was released, %s had:\n%s", i, target.name, strings.Join(got, ""))
		}
		if err := os.WriteFile(release, nil, 0o600); err != nil {
			return err
		}
		defer func() { _ = os.Remove(release) }()
	}
	<-ended

	b.isDone = scriptErr == nil && journal.runs() == len(writes)
	if code := codeOf(scriptErr); !b.isDone && code != fault.OutcomeUnknown && code != fault.ServerUnavailable {
		return errors.Join(fmt.Errorf("a script ended after %d of its %d writes", journal.runs(), len(writes)), scriptErr)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bursts = append(r.bursts, b)
	return nil
}
