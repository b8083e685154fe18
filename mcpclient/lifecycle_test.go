package mcpclient

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"queqiao-mcp/mcpclient/catalog"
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
	_, err := server.CallTool(t.Context(), RequestOptions{Supervisor: testSupervisor{check: func(*catalog.Catalog) error {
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
		_, err := server.CallTool(t.Context(), RequestOptions{Supervisor: testSupervisor{check: func(tools *catalog.Catalog) error {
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

func TestEachPrincipalIsToldOnceThatItsStateIsGone(t *testing.T) {
	// A letter is a call by that principal, with ! if it is told. "lose" ends the session on the server's side.
	for _, steps := range []string{
		"a b lose a! a c b! b",
		"a lose a! lose a! a",
		"a b refresh:a a b! b",
		"refresh:b a a refresh:b refresh:b b a!",
	} {
		var remote restartable
		server := remote.start(t, withText(http.StatusNotFound, ""))
		for i, step := range strings.Fields(steps) {
			var err error
			if principal, isRefresh := strings.CutPrefix(step, "refresh:"); isRefresh {
				err = server.refresh(t.Context(), RequestOptions{Principal: principal}, false).Err
			} else if step == "lose" {
				remote.restart()
			} else {
				var result ToolResult
				result, err = server.CallTool(t.Context(), RequestOptions{Principal: step[:1]}, "a", nil)
				if result.Restarted != strings.HasSuffix(step, "!") {
					t.Errorf("%s: at step %d, Restarted is %t", steps, i+1, result.Restarted)
				}
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAServerWithoutSessionsLosesNoState(t *testing.T) {
	server, _ := scripted(t, modern, func(exchange) bool { return false })
	expectCall(t, server, "a", `"ran"`)
	server.refresh(t.Context(), RequestOptions{Principal: "other"}, false)
	if result, err := server.CallTool(t.Context(), RequestOptions{}, "a", nil); err != nil || result.Restarted {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestRefreshSparesAnotherPrincipalsCall(t *testing.T) {
	var starts atomic.Int32
	called, finish, outcome := make(chan struct{}), make(chan struct{}), make(chan error)
	server, _ := scripted(t, legacy, func(e exchange) bool {
		if e.tool != "" {
			close(called)
			<-finish
		}
		return counting("initialize", &starts)(e)
	})
	go func() {
		_, err := server.CallTool(t.Context(), RequestOptions{Principal: "writer"}, "a", nil)
		outcome <- err
	}()
	<-called
	during := server.refresh(t.Context(), RequestOptions{Principal: "other"}, false)
	close(finish)
	if err := <-outcome; err != nil || !during.Spared || during.Catalog == nil || starts.Load() != 1 {
		t.Errorf("the call gave %v, and the refresh %+v after %d starts", err, during, starts.Load())
	}
	if after := server.refresh(t.Context(), RequestOptions{Principal: "other"}, false); after.Spared || starts.Load() != 2 {
		t.Errorf("after the call, the refresh gave %+v after %d starts", after, starts.Load())
	}
}

func TestPathBases(t *testing.T) {
	for url, want := range map[string]bool{
		"http://127.0.0.1:1/mcp": true, "http://LocalHost:1": true, "http://[::1]:1": true, "http://0.0.0.0:1": true, "https://localhost.invalid": false,
	} {
		server, _ := serverWith(t, `"url": "`+url+`"`)
		if _, isLocal := server.PathBases(); isLocal != want || server.WorkingFolder() != "" {
			t.Errorf("%s: isLocal is %t, and the folder %q", url, isLocal, server.WorkingFolder())
		}
	}
	served := t.TempDir()
	server, keyFile := serverWith(t, `"command": "x", "roots": ["notes"], "args": ["./key", "missing", `+strconv.Quote("--dir="+served)+`]`)
	want := []string{server.WorkingFolder(), filepath.Join(filepath.Dir(keyFile), "notes"), served}
	if bases, isLocal := server.PathBases(); !isLocal || !slices.Equal(bases, want) || !strings.HasPrefix(want[0], server.pool.options.State.Data().Path("servers")) {
		t.Errorf("got %q, want %q", bases, want)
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
