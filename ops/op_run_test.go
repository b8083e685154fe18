package ops

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient"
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
	caller := Caller{Principal: Principal{WorkspaceID: "main"}}
	foreground, endForeground := context.WithCancelCause(t.Context())
	caller.OnProgress = func(mcpclient.Progress) { endForeground(errForegroundTimeout) }

	answer, err := service.Do(foreground, Request{Operation: "run", Code: `await call("none", "none").catch(() => {}); await sleep(1e6)`}, caller)
	if err != nil || gjson.GetBytes(answer, "status").Str != statusRunning {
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

func TestAFailedScriptSendsNoFurtherRoundOrReply(t *testing.T) {
	var s sending
	s.options.BeforeSend = func(*mcpclient.Catalog, bool) error { return nil }
	s.options.BeforeResend = func() error { return nil }
	s.options.Ask = func(context.Context, mcpclient.Question) (mcpclient.Reply, error) {
		return mcpclient.Reply{Action: "accept"}, nil
	}
	var failure error
	s.forScript(func() error { return failure })
	for _, failure = range []error{nil, errors.New("the script failed")} {
		_, askErr := s.options.Ask(t.Context(), mcpclient.Question{})
		for i, err := range []error{s.options.BeforeSend(nil, false), s.options.BeforeResend(), askErr} {
			if !errors.Is(err, failure) {
				t.Errorf("step %d gave %v, want %v", i, err, failure)
			}
		}
	}
}
