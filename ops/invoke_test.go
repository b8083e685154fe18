package ops

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"queqiao-mcp/mcpclient/state"
)

func TestAScriptHoldsBackItsCallOnlyWhileThatRuns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(path, []byte(`{"servers": {"s": {"command": "unused"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	service := New(Options{ConfigPath: path, State: state.Dir(t.TempDir())})
	defer service.Close()
	r := &activeRequest{service: service, caller: Caller{Principal: Principal{WorkspaceID: "main"}}}
	failed := errors.New("the script failed")
	out := &outgoing{request: r, server: r.scope().servers()[0], call: toolCall{server: "s", tool: "t", beforeSend: func() error { return failed }}}
	if err := out.Check(nil); !errors.Is(err, failed) {
		t.Errorf("a running call gave %v", err)
	}
	out.ended.Store(true)
	if err := out.Check(nil); err != nil {
		t.Errorf("a call that was given up gave %v", err)
	}
}
