package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/testscripts/bridgeclient"
	"queqiao-mcp/testscripts/fixture"
)

const (
	inFlight            = 64
	callsPerLap         = 50_000 // the pace of each is printed
	callsPerDisturbance = 250
	callsPerRunaway     = 500
	callsPerBurst       = 300
	callsPerSlow        = 150
	callsPerPlan        = 30      // on a server that has confirm
	largeText           = 300_000 // enough to be answered in several frames
)

// An outcome is how one call ended.
type outcome struct {
	server           string
	ownAnswer        bool
	cancelled        bool // by us
	inScript         bool
	large            bool
	hadHandle        bool
	asks             bool // the tool asks a question
	declined         bool // its question was not accepted
	isRead           bool
	slow             bool // it waits for a file
	needsEarlyHandle bool // that file is made only after a first answer
	approvalOutcome
	err error
}

// load makes the calls and returns their outcomes by number. The first half has the default limits. In the
// second, a slow call gets a handle within a second.
func (r *rig) load(calls int, seed uint64) ([]outcome, error) {
	outcomes, lap := make([]outcome, calls), time.Now()
	for half, answersEarly := range []bool{false, true} {
		r.answersEarly = answersEarly
		if err := r.configure(servers); err != nil {
			return nil, err
		}
		var group errgroup.Group
		group.SetLimit(inFlight)
		for n := half * calls / 2; n < (half+1)*calls/2; n++ {
			if (n+1)%callsPerLap == 0 {
				log.Printf("%d calls, the last at %.0f a second", n+1, callsPerLap/time.Since(lap).Seconds())
				lap = time.Now()
			}
			group.Go(func() error {
				random := rand.New(rand.NewPCG(seed, uint64(n)))
				outcomes[n] = r.call(n, random)
				switch {
				case random.IntN(callsPerDisturbance) == 0:
					return r.disturb(random)
				case random.IntN(callsPerRunaway) == 0:
					return r.runAway(random)
				case random.IntN(callsPerBurst) == 0:
					return r.writeTogether(n, random)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	r.answersEarly = false
	return outcomes, r.configure(servers)
}

// A call is one on its way.
type call struct {
	outcome
	target    server
	text      string // carries the call's number to the server's journal and back
	operation string
	input     map[string]any
	random    *rand.Rand
	journal   *watch // nil unless the call is slow or needs approval
}

// call makes call number n.
func (r *rig) call(n int, random *rand.Rand) outcome {
	c := &call{target: servers[random.IntN(len(servers))], text: fmt.Sprintf("call-%d.", n), operation: "call", random: random}
	c.server, c.cancelled, c.inScript = c.target.name, random.IntN(20) == 0, random.IntN(50) == 0
	arguments := map[string]any{"text": c.text}
	c.input = map[string]any{"server": c.server, "tool": "echo", "arguments": arguments}
	release := r.path(c.text + "release")
	switch {
	case random.IntN(callsPerSlow) == 0:
		c.slow, c.input["tool"], arguments["until"] = true, "block", release
		c.inScript, c.cancelled = random.IntN(4) == 0, !r.answersEarly && random.IntN(2) == 0
	case c.target.confirmBy != "" && random.IntN(callsPerPlan) == 0:
		c.needsApproval, c.input["tool"], c.inScript = true, confirmedTool, random.IntN(5) == 0
		r.planSlots <- struct{}{}
		defer func() { <-r.planSlots }()
	case c.cancelled || random.IntN(10) == 0:
		c.input["tool"], arguments["steps"], arguments["ms"] = "slow", 2, random.IntN(10)
	case c.target.canAsk() && random.IntN(50) == 0:
		c.asks, c.input["tool"], arguments["form"] = true, "book", json.RawMessage(echoForm)
	case !c.inScript && random.IntN(500) == 0: // a script's answer has the default bound
		c.large = true
		c.text += strings.Repeat("鹊", largeText/len("鹊"))
		arguments["text"] = c.text
	}
	c.isRead = c.target.echoReads() && c.input["tool"] == "echo"
	c.input["background"] = !c.cancelled && !c.slow && random.IntN(100) == 0
	if c.inScript {
		r.scriptSlots <- struct{}{}
		defer func() { <-r.scriptSlots }()
		c.operation, c.input = "run", asScript(c.input)
	}
	if c.slow || c.needsApproval {
		c.journal = watchJournal(r.journal(c.target), c.text)
	}

	if c.slow {
		c.end(r.callSlowly(c, release))
	} else {
		c.end(r.callQuickly(c))
	}
	return c.outcome
}

func (r *rig) callQuickly(c *call) ([]byte, error) {
	request := r.send(c.operation, c.input)
	if c.cancelled {
		latest := 10 * time.Millisecond
		if c.inScript { // so that some are cancelled during their call, and not while they start
			latest *= 10
		}
		time.Sleep(time.Duration(c.random.Int64N(int64(latest))))
		r.bridge.Cancel(request)
	}
	return r.follow(request, c)
}

// end takes the call's last answer.
func (c *call) end(answer []byte, err error) {
	if c.inScript && err == nil {
		err = scriptError(answer)
	}
	got, want := gjson.GetBytes(answer, "result.content.0.text").Str, c.text
	switch {
	case c.asks:
		c.declined = err == nil && gjson.Get(got, "action").Str != "accept"
		got = gjson.Get(got, "content.echo").Str
	case c.needsApproval:
		got = gjson.Get(got, "text").Str
	case c.slow:
		want = "released"
	}
	c.ownAnswer, c.err = got == want, err
}

// echoForm asks for the question's message, which is the text of the call that asks.
const echoForm = `{"type":"object","properties":{"echo":{"type":"string"}},"required":["echo"]}`

func statusOf(answer []byte) string { return gjson.GetBytes(answer, "status").Str }
func handleOf(answer []byte) string { return gjson.GetBytes(answer, "handle").Str }

// follow waits for a request's result, through any handle, questions and plans. On older stdio connections nothing links
// a question to its call, so it may come through another call of the Workspace. c is nil for work beside the load.
func (r *rig) follow(request *bridgeclient.Request, c *call) ([]byte, error) {
	answer, err := await(request)
	for err == nil && statusOf(answer) != "" {
		if c != nil {
			c.hadHandle = true
		}
		handle := handleOf(answer)
		switch statusOf(answer) {
		case ops.StatusInputRequired:
			reply := map[string]any{"echo": gjson.GetBytes(answer, "question.message").Str}
			answer, err = await(r.send("answer", map[string]any{"handle": handle, "action": "accept", "arguments": reply}))
			if codeOf(err) == fault.HandleNotFound { // the question has closed meanwhile
				answer, err = r.wait(handle)
			}
		case ops.StatusApprovalRequired:
			answer, err = r.decide(c, answer)
		default:
			answer, err = r.wait(handle)
		}
	}
	return answer, err
}

func (r *rig) wait(handle string) ([]byte, error) {
	return await(r.send("wait", map[string]any{"handle": handle}))
}

var disturbances = []struct {
	name string
	do   func(*rig, server) error
}{
	{"kill", (*rig).kill},
	{"refresh", (*rig).refresh},
	{"launch edit", func(r *rig, s server) error {
		r.launches[s.name]++
		return r.configure(servers)
	}},
	{"harmless edit", func(r *rig, _ server) error { return r.configure(servers) }}, // the descriptions change
}

func (r *rig) disturb(random *rand.Rand) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := disturbances[random.IntN(len(disturbances))]
	r.disturbances[d.name]++
	return d.do(r, servers[random.IntN(len(servers))])
}

func (r *rig) kill(s server) error {
	if fixture.Kill(r.journal(s)); s.transport == "stdio" {
		return nil
	}
	return r.listen(s)
}

// refresh may well fail amid the other disturbances, but it must end.
func (r *rig) refresh(s server) error {
	_, err := await(r.send("refresh", map[string]any{"server": s.name}))
	if errors.Is(err, errHung) || errors.Is(err, bridgeclient.ErrEnded) {
		return fmt.Errorf("refresh %s: %w", s.name, err)
	}
	return nil
}
