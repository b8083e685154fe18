package mcpclient

import (
	"net/http"
	"sync/atomic"
	"testing"
)

func TestATaskOutlivesAFailedPollAndIsNeverStartedTwice(t *testing.T) {
	for _, test := range []struct {
		status, failures int
		want             string
	}{
		{http.StatusBadGateway, 2, `"ran"`},
		{http.StatusBadGateway, 3, "outcome_unknown: the server started a task, but then tasks/get failed: the server answered with HTTP 502"},
		{http.StatusUnauthorized, 9, "outcome_unknown: the server stopped accepting our credentials"},
	} {
		var calls, polls atomic.Int32
		server, _ := scripted(t, modern, func(e exchange) bool {
			switch {
			case e.tool != "":
				calls.Add(1)
				e.reply(http.StatusOK, `"result":{"resultType":"task","taskId":"t","status":"working","pollIntervalMs":1}`)
			case e.method != "tasks/get":
				return false
			case int(polls.Add(1)) <= test.failures:
				e.reply(test.status, `"trouble":true`)
			default:
				e.reply(http.StatusOK, `"result":{"taskId":"t","status":"completed","result":{"ran":true}}`)
			}
			return true
		})
		if expectCall(t, server, "a", test.want); calls.Load() != 1 {
			t.Errorf("%+v: the tool was called %d times", test, calls.Load())
		}
	}
}
