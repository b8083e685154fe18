package mcpclient

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
	if _, err := server.acquire(false); err != nil {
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
