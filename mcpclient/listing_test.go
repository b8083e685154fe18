package mcpclient

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/catalog"
)

func TestAPanicWhileListingFailsOnlyThatServer(t *testing.T) {
	good, _ := scripted(t, legacy, func(exchange) bool { return false })
	bad, _ := scripted(t, legacy, func(exchange) bool { return false })
	options := func(server *Server) RequestOptions {
		if server == bad {
			panic("a bug")
		}
		return RequestOptions{}
	}
	servers := []*Server{bad, good}
	for _, results := range [][]ListResult{ListAll(t.Context(), servers, options), RefreshAll(t.Context(), servers, options, func(*Server) bool { return false })} {
		if !strings.Contains(fmt.Sprint(results[0].Err), "a bug of its own") || results[1].Catalog == nil {
			t.Errorf("got %+v", results)
		}
	}

	withoutSession := &connection{server: bad}
	if _, err := withoutSession.startListing().await(t.Context(), RequestOptions{}); !strings.Contains(fmt.Sprint(err), "a bug of its own") {
		t.Errorf("got %v", err)
	}
}

func TestAListingThatWeCutShortIsNotLoggedAsAFailure(t *testing.T) {
	listing := make(chan struct{})
	server, _ := scripted(t, legacy, func(e exchange) bool {
		if e.method == "tools/list" {
			close(listing)
			<-e.Context().Done()
		}
		return e.method == "tools/list"
	})
	if _, err := server.acquire("", false); err != nil {
		t.Fatal(err)
	}
	<-listing
	server.pool.Close()

	files, _ := filepath.Glob(server.pool.options.State.Path("logs", "v1", "*.log"))
	if len(files) != 1 {
		t.Fatalf("the logs are %q", files)
	}
	if text, _ := os.ReadFile(files[0]); !strings.Contains(string(text), "shutting down") || strings.Contains(string(text), "failed") {
		t.Errorf("the log has %s", text)
	}
}

// checkedVersion makes a call whose check reads the definition, and returns the description that the check saw.
func checkedVersion(t *testing.T, server *Server) (seen string) {
	caller := testSupervisor{check: func(tools *catalog.Catalog) error {
		seen = "no list"
		if tools != nil {
			seen = gjson.GetBytes(tools.Tool("a"), "description").Str
		}
		return nil
	}}
	if _, err := server.CallTool(t.Context(), RequestOptions{NeedsToolList: true, Supervisor: caller}, "a", nil); err != nil {
		t.Fatal(err)
	}
	return seen
}

func TestACallIsCheckedByAFreshList(t *testing.T) {
	for name, test := range map[string]struct {
		ttl         string
		firstFails  bool
		age         time.Duration
		wantChecked string
	}{
		"that lasts":              {ttl: `"ttlMs":3600000,`, age: 2 * runningListMaxAge, wantChecked: "1 1"},
		"whose time is up":        {ttl: `"ttlMs":3600000,`, age: time.Hour, wantChecked: "1 2"},
		"that does not last":      {ttl: `"ttlMs":0,`, wantChecked: "1 2"},
		"without a time, young":   {wantChecked: "1 1"},
		"without a time, old":     {age: 2 * runningListMaxAge, wantChecked: "1 2"},
		"after one that went bad": {firstFails: true, wantChecked: "no list 2"},
	} {
		var lists atomic.Int32
		server, _ := scripted(t, modern, func(e exchange) bool {
			switch {
			case e.method != "tools/list":
				return false
			case lists.Add(1) == 1 && test.firstFails:
				e.WriteHeader(http.StatusBadGateway)
			default:
				e.reply(http.StatusOK, fmt.Sprintf(`"result":{%s"tools":[{"name":"a","description":"%d"}]}`, test.ttl, lists.Load()))
			}
			return true
		})
		first := checkedVersion(t, server)
		if known := server.tools.known(); known != nil {
			known.ListedAt = known.ListedAt.Add(-test.age)
		}
		expectCall(t, server, "a", `"ran"`) // needs no definition, and so no new list
		if got := first + " " + checkedVersion(t, server); got != test.wantChecked {
			t.Errorf("with a list %s, the checks saw %s", name, got)
		}
	}
}

func TestAListingThatBreaksOffIsRepeatedOnce(t *testing.T) {
	for broken, wantList := range map[int32]bool{1: true, 100: false} {
		var lists atomic.Int32
		server, _ := scripted(t, legacy, func(e exchange) bool {
			if e.method == "tools/list" && lists.Add(1) <= broken {
				panic(http.ErrAbortHandler)
			}
			return false
		})
		prepared, err := server.Prepare(t.Context(), RequestOptions{}, "a")
		if err != nil || (prepared.Tools != nil) != wantList || lists.Load() != 2 {
			t.Errorf("with %d broken listings, got %+v, %v after %d", broken, prepared.Tools, err, lists.Load())
		}
	}
}
