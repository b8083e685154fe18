package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
)

// scriptsAtATime is a Workspace's limit. The soak keeps to it, so a refusal shows a slot that was not given back.
const scriptsAtATime = 8

// asScript returns the input of a run that makes the same call.
func asScript(call map[string]any) map[string]any {
	return map[string]any{"code": "return call(input.server, input.tool, input.arguments)", "arguments": call, "background": call["background"]}
}

// A write is a call in a script's input.
type write struct {
	Tool      string            `json:"tool"`
	Arguments map[string]string `json:"arguments"`
}

// startingAll returns the input of a run that starts all the writes at once.
func startingAll(target server, writes []write) map[string]any {
	return map[string]any{
		"code":      "return (await Promise.all(input.writes.map(write => call(input.server, write.tool, write.arguments)))).length",
		"arguments": map[string]any{"server": target.name, "writes": writes},
	}
}

// scriptError gives a failed script the error of its call, or else one that no check accepts.
func scriptError(answer []byte) error {
	if !gjson.GetBytes(answer, "result.isError").Bool() {
		return nil
	}
	return errors.New(strings.TrimPrefix(gjson.GetBytes(answer, "result.content.0.text").Str, "The script failed. "))
}

// runaways are scripts that end only at a limit or when they are cancelled, with what each must then say.
var runaways = []struct{ code, says string }{
	{"Array(2 ** 32 - 1).indexOf(1)", string(fault.Cancelled)},
	{"for (;;) await sleep(1)", string(fault.Cancelled)},
	{"const all = []; for (;;) all.push(new ArrayBuffer(1e8))", "of memory"},
	{"function again() { again() } again()", "nested calls"},
	{"await new Promise(() => {})", "never settle"},
}

// runAway starts a runaway beside the load, and checks its end.
func (r *rig) runAway(random *rand.Rand) error {
	r.scriptSlots <- struct{}{}
	defer func() { <-r.scriptSlots }()
	runaway := runaways[random.IntN(len(runaways))]
	request := r.send("run", map[string]any{"code": runaway.code})
	if runaway.says == string(fault.Cancelled) {
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		r.bridge.Cancel(request)
		if answer, _ := await(request); statusOf(answer) == "running" { // the handle came before the abort did
			r.send("cancel", map[string]any{"handle": handleOf(answer)})
		}
	}
	if answer, err := r.follow(request, nil); !strings.Contains(fmt.Sprint(string(answer), err), runaway.says) {
		return fmt.Errorf("the script %q ended with %s", runaway.code, fmt.Sprint(string(answer), err))
	}
	return nil
}
