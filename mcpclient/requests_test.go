package mcpclient

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// A watchedContext calls onWait when somebody begins to wait on it.
type watchedContext struct {
	context.Context
	onWait func()
}

func (c watchedContext) Done() <-chan struct{} {
	c.onWait()
	return c.Context.Done()
}

// A call that is said not to have waited is sent without another look at the config file.
func TestBeforeSendIsToldOfEveryWait(t *testing.T) {
	for cause, want := range map[string][]bool{
		"nothing":         {false},
		"the start":       {true},
		"the roots":       {true},
		"a listing":       {true},
		"an unknown tool": {true},
		"a refresh":       {false, true},
	} {
		t.Run(cause, func(t *testing.T) {
			callerWaits := make(chan struct{})
			var warm atomic.Bool
			server, _ := scripted(t, legacy, func(e exchange) bool {
				switch {
				case cause == "the start" && e.method == "initialize", cause == "a listing" && e.method == "tools/list" && warm.Load():
					<-callerWaits
				case cause == "an unknown tool" && e.method == "tools/list" && !warm.Load():
					e.reply(http.StatusOK, `"result":{"tools":[{"name":"b"}]}`)
					return true
				}
				return false
			})
			if cause != "the start" {
				expectCall(t, server, "b", `"ran"`)
				warm.Store(true)
			}
			switch cause {
			case "the roots":
				server.ready().rootsApplied = callerWaits
			case "a listing":
				server.ready().startListing()
			}

			var got []bool
			ctx := watchedContext{t.Context(), sync.OnceFunc(func() { close(callerWaits) })}
			_, err := server.CallTool(ctx, RequestOptions{NeedsToolList: true, BeforeSend: func(_ *Catalog, waited bool) (err error) {
				if got = append(got, waited); cause == "a refresh" && len(got) == 1 {
					_, err = server.refresh(t.Context(), RequestOptions{}) // the second attempt finds everything ready
				}
				return err
			}}, "a", nil)
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("got %v and %v, want %v", got, err, want)
			}
		})
	}
}
