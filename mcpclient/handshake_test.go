package mcpclient

import (
	"net/http"
	"sync/atomic"
	"testing"
)

func TestASlowNewerServerGetsASecondChance(t *testing.T) {
	for name, test := range map[string]struct {
		toInitialize string
		locked       bool
		want         string
	}{
		"an empty result for initialize": {`"result":{}`, false, `"ran"`},
		"a missing login":                {`"error":{"code":-32020,"message":"Missing header"}`, true, "auth_required"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var discoveries atomic.Int32
			server, _ := scripted(t, modern, func(e exchange) bool {
				switch {
				case e.method == "initialize":
					e.reply(http.StatusOK, test.toInitialize)
				case e.method != "server/discover":
					return false
				case discoveries.Add(1) == 1:
					<-e.Request.Context().Done()
				case test.locked:
					e.reply(http.StatusUnauthorized, `"locked":true`)
				default:
					return false
				}
				return true
			})
			expectCall(t, server, "a", test.want)
		})
	}
}

func TestDiscoveryIsRepeatedWithARevisionThatTheServerNames(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
		var discoveries atomic.Int32
		server, _ := scripted(t, modern, func(e exchange) bool {
			refused := e.method == "initialize" || e.method == "server/discover" && discoveries.Add(1) == 1
			if refused {
				e.reply(status, `"error":{"code":-32022,"message":"Unsupported","data":{"supported":["2026-07-28"]}}`)
			}
			return refused
		})
		expectCall(t, server, "a", `"ran"`)
	}
}
