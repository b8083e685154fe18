package testscripts

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"queqiao-mcp/testscripts/bridgeclient"
	"queqiao-mcp/testscripts/fixture"
)

// A script is what the commands of one script share.
type script struct {
	dir       string
	env       []string
	bridge    *bridgeclient.Client
	jobs      map[string]*bridgeclient.Request
	listeners []string // journals of the fixtures that the script started itself
}

type scriptKey struct{}

func scriptOf(ts *testscript.TestScript) *script { return ts.Value(scriptKey{}).(*script) }

func (s *script) journal(name string) string { return filepath.Join(s.dir, name+".journal") }

// command prepares one of our executables to run in the script's folder and first environment.
func command(ts *testscript.TestScript, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(binDir, name), args...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), slices.Clone(scriptOf(ts).env)
	return cmd
}

// awaitBridge waits for a bridge that was told to end.
func (s *script) awaitBridge() error {
	bridge := s.bridge
	s.bridge = nil
	defer time.AfterFunc(patience, func() { _ = bridge.Process().Kill() }).Stop()
	return bridge.Wait()
}

// cleanUp ends what the script started, and reports what the product should have ended.
func (s *script) cleanUp() (err error) {
	if s.bridge != nil {
		s.bridge.CloseInput()
		err = s.awaitBridge()
	}
	for _, journal := range s.listeners {
		fixture.Kill(journal)
	}
	journals, _ := filepath.Glob(s.journal("*"))
	for _, journal := range journals {
		if !poll(func() bool { return len(fixture.Running(journal)) == 0 }) {
			err = errors.Join(err, fmt.Errorf("%d processes of %s were left running", fixture.Kill(journal), journal))
		}
	}
	return err
}

// condition adds [wine] to the conditions of testscript.
func condition(name string) (bool, error) {
	if name != "wine" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return runtime.GOOS == "windows" && os.Getenv("WINEPREFIX") != "", nil
}

// poll reports whether the condition came true before patience ran out.
func poll(condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func usage(ts *testscript.TestScript, correct bool, text string) {
	if !correct {
		ts.Fatalf("usage: %s", text)
	}
}
