package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"queqiao-mcp/testscripts/bridgeclient"
	"queqiao-mcp/testscripts/fixture"
)

const (
	inFlight            = 64
	callsPerDisturbance = 250
	largeText           = 300_000 // enough to be answered in several frames
)

// An outcome is how one call ended.
type outcome struct {
	server    string
	ownAnswer bool
	cancelled bool // by us
	err       error
}

// load makes the calls and returns their outcomes by number.
func (r *rig) load(calls int, seed uint64) ([]outcome, error) {
	outcomes := make([]outcome, calls)
	var group errgroup.Group
	group.SetLimit(inFlight)
	for n := range calls {
		group.Go(func() error {
			random := rand.New(rand.NewPCG(seed, uint64(n)))
			outcomes[n] = r.call(n, random)
			if random.IntN(callsPerDisturbance) == 0 {
				return r.disturb(random)
			}
			return nil
		})
	}
	return outcomes, group.Wait()
}

// call makes call number n, whose text carries that number to the server's journal and back.
func (r *rig) call(n int, random *rand.Rand) outcome {
	o := outcome{server: servers[random.IntN(len(servers))].name, cancelled: random.IntN(20) == 0}
	text := fmt.Sprintf("call-%d.", n)
	if random.IntN(500) == 0 {
		text += strings.Repeat("鹊", largeText/len("鹊"))
	}
	arguments := map[string]any{"text": text}
	input := map[string]any{"server": o.server, "tool": "echo", "arguments": arguments}
	if o.cancelled || random.IntN(10) == 0 {
		input["tool"], arguments["steps"], arguments["ms"] = "slow", 2, random.IntN(10)
	}
	inBackground := !o.cancelled && random.IntN(100) == 0
	input["background"] = inBackground

	request := r.send("call", input)
	if o.cancelled {
		time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
		r.bridge.Cancel(request)
	}
	answer, err := await(request)
	if inBackground && err == nil {
		answer, err = await(r.send("wait", map[string]any{"handle": gjson.GetBytes(answer, "handle").Str}))
	}
	o.ownAnswer, o.err = gjson.GetBytes(answer, "result.content.0.text").Str == text, err
	return o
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
