package mcpclient

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"queqiao-mcp/mcpclient/fault"
)

// editEntry adds members to the entry of a scripted server, in the file alone.
func editEntry(t *testing.T, server *Server, members string) {
	t.Helper()
	path := server.pool.options.ConfigPath
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	write(t, path, strings.Replace(string(text), `"url"`, members+`, "url"`, 1))
}

// counting returns a script that only counts the requests with this method.
func counting(method string, count *atomic.Int32) func(exchange) bool {
	return func(e exchange) bool {
		if e.method == method {
			count.Add(1)
		}
		return false
	}
}

func TestTheCheckSeesAnEditThatCameDuringTheStart(t *testing.T) {
	var calls atomic.Int32
	var server *Server
	server, _ = scripted(t, legacy, func(e exchange) bool {
		if e.method == "initialize" {
			editEntry(t, server, `"excludeTools": ["a"]`)
		}
		return counting("tools/call", &calls)(e)
	})
	forbidden := errors.New("forbidden")
	_, err := server.CallTool(t.Context(), RequestOptions{Caller: testCaller{check: func(*Catalog) error {
		if server.pool.Current(); !server.Config().AllowsTool("a") {
			return forbidden
		}
		return nil
	}}}, "a", nil)
	if !errors.Is(err, forbidden) || calls.Load() != 0 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}

func TestAnEditThatTheCheckAppliesDecidesWhereTheCallGoes(t *testing.T) {
	for members, want := range map[string]struct {
		code            fault.Code
		checks, started int32
	}{
		`"pinned": true, "readOnly": true`: {checks: 1, started: 1},
		`"elicitation": true`:              {checks: 2, started: 2},
		`"enabled": false`:                 {code: fault.ServerDisabled, checks: 1, started: 1},
		`"perWorkspace": true`:             {code: fault.ServerUnavailable, checks: 1, started: 1},
	} {
		var calls, started, checks atomic.Int32
		server, _ := scripted(t, legacy, func(e exchange) bool {
			return counting("initialize", &started)(e) || counting("tools/call", &calls)(e)
		})
		_, err := server.CallTool(t.Context(), RequestOptions{Caller: testCaller{check: func(tools *Catalog) error {
			if checks.Add(1) == 1 {
				editEntry(t, server, members)
			}
			if server.pool.Current(); tools.Tool("a") == nil {
				t.Error("the check did not get the list")
			}
			return nil
		}}}, "a", nil)
		asWanted := err == nil && want.code == "" && calls.Load() == 1 || fault.Is(err, want.code) && calls.Load() == 0
		if !asWanted || checks.Load() != want.checks || started.Load() != want.started {
			t.Errorf("%s: got %v after %d calls, %d checks and %d starts", members, err, calls.Load(), checks.Load(), started.Load())
		}
	}
}

func TestRestartedIsToldOnceAndOnlyIfStateWasLost(t *testing.T) {
	for revision, want := range map[string][]bool{legacy: {false, true, false}, modern: {false, false, false}} {
		server, _ := scripted(t, revision, func(exchange) bool { return false })
		var got []bool
		for step := range strings.FieldsSeq("refresh refresh call refresh refresh call call") {
			var result ToolResult
			var err error
			if step == "refresh" {
				_, err = server.refresh(t.Context(), RequestOptions{}, false)
			} else {
				result, err = server.CallTool(t.Context(), RequestOptions{}, "a", nil)
				got = append(got, result.Restarted)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", revision, got, want)
		}
	}
}

func TestAServerGetsTimeToApplyItsRoots(t *testing.T) {
	var openedAt atomic.Pointer[time.Time]
	server, _ := scripted(t, legacy, func(e exchange) bool {
		if e.method == "initialize" {
			openedAt.Store(new(time.Now()))
		} else if e.method == "tools/call" && time.Since(*openedAt.Load()) < rootsGrace {
			e.reply(http.StatusOK, `"result":{"denied":true}`)
			return true
		}
		return false
	})
	editEntry(t, server, `"roots": ["."]`)
	server.pool.Current()
	expectCall(t, server, "a", `"ran"`)
}

func TestInstances(t *testing.T) {
	server, _ := scripted(t, legacy, func(exchange) bool { return false })
	first, second := Workspace{"first", t.TempDir()}, Workspace{"second", t.TempDir()}
	if server.For(first) != server || !slices.Equal(server.Instances(), []*Server{server}) {
		t.Fatal("a shared server has other instances")
	}

	editEntry(t, server, `"perWorkspace": true`)
	server.pool.Current()
	if server.For(first) != server.For(second).For(Workspace{ID: "first"}) {
		t.Error("the root makes a difference to an entry that does not use it")
	}
	expectCall(t, server.For(second), "a", `"ran"`)
	expectCall(t, server.For(first), "a", `"ran"`)
	if unused := server.For(Workspace{}); !slices.Equal(unused.Instances(), []*Server{server.For(first), server.For(second)}) {
		t.Errorf("got the instances %v", unused.Instances())
	}

	rootless := server.For(first)
	editEntry(t, server, `"roots": ["${workspaceFolder}"]`)
	server.pool.Current()
	expectCall(t, rootless, "a", "its config entry changed")
	expectCall(t, server.For(Workspace{ID: "first"}), "a", "does not tell the Workspace's root")
	if launch, err := server.For(second).Resolve(); err != nil || !slices.Equal(launch.Roots, []string{second.Root}) {
		t.Errorf("got %+v, %v", launch, err)
	}

	server.pool.Close()
	expectCall(t, server.For(Workspace{"late", first.Root}), "a", "shutting down")
}
