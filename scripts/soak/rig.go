package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops/live"
	"queqiao-mcp/testscripts/bridgeclient"
	"queqiao-mcp/testscripts/fixture"
)

type server struct {
	name, transport string // the transport as the config spells it
	flags           string
	confirmBy       string // who approves the calls of confirmedTool, or "" if nobody has to
}

var servers = []server{
	{"plain", "stdio", "", "owner"},
	{"oldest", "stdio", "-revision 2024-11-05", "chat"},
	{"older", "stdio", "-revision 2025-03-26", ""},
	{"newest", "stdio", "-revision 2026-07-28", "owner"},
	{"noisy", "stdio", `-before banner\n -after \r`, ""},
	{"wrapped", "stdio", "-wrap 2", ""},
	{"parent", "stdio", "-child", ""},
	{"http", "streamable-http", "-transport http", "owner"},
	{"http-newest", "streamable-http", "-transport http -revision 2026-07-28 -stream", "chat"},
	{"sse", "sse", "-transport sse -revision 2024-11-05", ""},
}

// canAsk reports whether the server's revision has questions.
func (s server) canAsk() bool {
	return !strings.Contains(s.flags, "2024-11-05") && !strings.Contains(s.flags, "2025-03-26")
}

// echoReads reports whether the config says that echo only reads. Every other call is a write.
func (s server) echoReads() bool { return s.confirmBy == "chat" }

// A rig is the bridge, its servers and their files.
type rig struct {
	dir         string
	bridge      *bridgeclient.Client
	instance    live.Instance // the bridge, as the owner's commands reach it
	scriptSlots chan struct{}
	planSlots   chan struct{} // taken before a script's slot
	// answersEarly says that the config sets answerWithinMs. It changes only while no call is in flight.
	answersEarly bool

	mu           sync.Mutex // held during a disturbance, and guards the rest
	urls         map[string]string
	launches     map[string]int // how often a server's launch was edited
	disturbances map[string]int
	bursts       []burst
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }
func (r *rig) journal(s server) string { return r.path(s.name + ".journal") }

func (r *rig) arguments(s server) []string {
	return append(strings.Fields(s.flags), "-asking", "-journal", r.journal(s))
}

func (r *rig) open() error {
	r.scriptSlots, r.planSlots = make(chan struct{}, scriptsAtATime), make(chan struct{}, plansAtATime)
	r.urls, r.launches, r.disturbances = map[string]string{}, map[string]int{}, map[string]int{}
	for _, s := range servers {
		if s.transport != "stdio" {
			if err := r.listen(s); err != nil {
				return err
			}
		}
	}
	return errors.Join(r.configure(servers), r.startBridge())
}

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.path("queqiao-mcp"), args...)
	cmd.Env = append(os.Environ(), "QUEQIAO_MCP_CONFIG="+r.path("config.json"), "QUEQIAO_MCP_STATE_DIR="+r.path("state"))
	return cmd
}

func (r *rig) startBridge() (err error) {
	if r.bridge, err = bridgeclient.Start(r.command("bridge")); err != nil {
		return err
	}
	return retry(func() error {
		for _, instance := range live.NewRegistry(state.Dir(r.path("state")), r.path("config.json"), "").List(context.Background()) {
			if instance.PID == r.bridge.Process().Pid {
				r.instance = instance
				return nil
			}
		}
		return errors.New("the bridge has not announced itself")
	})
}

// killBridge also starts the next one.
func (r *rig) killBridge() error {
	if err := r.bridge.Process().Kill(); err != nil {
		return err
	}
	_ = r.bridge.Wait() // which says that it was killed
	return r.startBridge()
}

// awaitEnd waits until a killed bridge's server has followed it.
func (r *rig) awaitEnd(s server) error {
	return retry(func() error {
		if left := fixture.Running(r.journal(s)); len(left) > 0 {
			return fmt.Errorf("the killed bridge left its server, %v", left)
		}
		return nil
	})
}

func (r *rig) close() (err error) {
	if r.bridge != nil {
		r.bridge.CloseInput()
		defer time.AfterFunc(patience, func() { _ = r.bridge.Process().Kill() }).Stop()
		err = r.bridge.Wait()
	}
	for _, s := range append(servers, fileServer) {
		fixture.Kill(r.journal(s))
	}
	return err
}

// listen starts an HTTP server, on its earlier port if it had one.
func (r *rig) listen(s server) error {
	args := r.arguments(s)
	if earlier, _ := url.Parse(r.urls[s.name]); earlier.Port() != "" {
		args = slices.Concat(args, []string{"-port", earlier.Port()})
	}
	return retry(func() (err error) {
		r.urls[s.name], err = fixture.Listen(exec.Command(r.path("fixture"), args...))
		return err
	})
}

func (r *rig) configure(listed []server) error {
	entries := map[string]any{}
	for _, s := range listed {
		entry := map[string]any{"transport": s.transport, "elicitation": true, "maxResultBytes": 2 * largeText, "description": fmt.Sprint(r.disturbances)}
		launch := map[string]string{"Launch": fmt.Sprint(r.launches[s.name])}
		if s.transport == "stdio" {
			entry["command"], entry["args"], entry["env"] = r.path("fixture"), r.arguments(s), launch
		} else {
			entry["url"], entry["headers"] = r.urls[s.name], launch
		}
		if s.confirmBy != "" {
			entry["confirm"], entry["confirmBy"] = []string{confirmedTool}, s.confirmBy
		}
		if s.echoReads() {
			entry["readOnlyTools"] = []string{"echo"}
		}
		if s == fileServer {
			entry["confirm"] = false
		}
		entries[s.name] = entry
	}
	config := map[string]any{"servers": entries}
	if r.answersEarly {
		config["client"] = map[string]any{"answerWithinMs": answerWithin.Milliseconds()}
	}
	text, err := json.Marshal(config)
	return errors.Join(err, state.WriteFile(r.path("config.json"), text))
}

func (r *rig) send(operation string, input map[string]any) *bridgeclient.Request {
	input["workspaceId"], input["operation"] = "soak", operation
	return r.bridge.Send(input, true)
}

var errHung = fmt.Errorf("no answer in %v", patience)

func await(request *bridgeclient.Request) ([]byte, error) {
	select {
	case <-request.Done:
		return request.Answer, request.Err
	case <-time.After(patience):
		return nil, errHung
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// warmUp has the bridge set up what it does once, on first use, and is no leak: the Go runtime's share, and the lock of
// a process that stores work.
func (r *rig) warmUp() error {
	if err := r.callAll(); err != nil {
		return err
	}
	_, err := r.follow(r.send("call", map[string]any{"server": servers[0].name, "tool": "count", "background": true}), nil)
	return err
}

// callAll calls every server, waiting out any backoff.
func (r *rig) callAll() (err error) {
	for _, s := range servers {
		err = errors.Join(err, retry(func() error {
			_, err := await(r.send("call", map[string]any{"server": s.name, "tool": "count"}))
			return err
		}))
	}
	return err
}
