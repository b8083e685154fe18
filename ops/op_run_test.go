package ops

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/state"
)

// A script runs in a copy of the test binary.
func TestMain(m *testing.M) {
	Init()
	os.Exit(m.Run())
}

// A fake clock stands still while a child process is read, so here the foreground's time is up at the first progress.
func TestAScriptThatOutlastsTheForegroundGoesOnUnderAHandle(t *testing.T) {
	service := New(Options{ConfigPath: filepath.Join(t.TempDir(), "config.json"), State: state.Dir(t.TempDir())})
	defer service.Close()
	caller := mainModel
	foreground, endForeground := context.WithCancelCause(t.Context())
	caller.OnProgress = func(event.Progress) { endForeground(errClientTimeout) }

	answer, err := service.Do(foreground, Request{Operation: "run", Code: `await call("none", "none").catch(() => {}); await sleep(1e6)`}, caller)
	if err != nil || gjson.GetBytes(answer, "status").Str != "running" {
		t.Fatalf("run answered %s, %v", answer, err)
	}
	if calls := gjson.GetBytes(answer, "progress.progress").Int(); calls != 1 {
		t.Errorf("the progress is %d calls", calls)
	}
	answer, err = service.Do(t.Context(), Request{Operation: "cancel", Handle: gjson.GetBytes(answer, "handle").Str}, caller)
	if err != nil || gjson.GetBytes(answer, "status").Str != "cancelled" {
		t.Errorf("cancel answered %s, %v", answer, err)
	}
}
