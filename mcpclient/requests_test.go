package mcpclient

import (
	"context"
	"strings"
	"sync"
	"testing"

	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/event"
)

// A testSupervisor allows everything and accepts every question, except where it has a function.
type testSupervisor struct {
	check  func(*catalog.Catalog) error
	report func(event.Event)
}

func (c testSupervisor) Check(tools *catalog.Catalog) error {
	if c.check == nil {
		return nil
	}
	return c.check(tools)
}

func (c testSupervisor) Report(news event.Event) {
	if c.report != nil {
		c.report(news)
	}
}

func (testSupervisor) Ask(context.Context, elicit.Question) (elicit.Reply, error) {
	return elicit.Reply{Action: "accept"}, nil
}
func (testSupervisor) Awaited() <-chan struct{} { return nil }

func TestAQuestionThatAListMayHaveRaisedIsNotShownToAnotherWorkspace(t *testing.T) {
	called, replied := make(chan turn, 1), make(chan string, 1)
	var toFinish []turn
	server := way{"stdio", legacy}.serve(t, `, "elicitation": true`, func(u turn) {
		switch u.method() {
		case "tools/call":
			called <- u
		case "prompts/list":
			called <- u
			u.send(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":"Which account?"}}`)
		default:
			replied <- u.Get("result.action").Str
		}
	})
	var told string
	var requests sync.WaitGroup
	requests.Go(func() {
		_, _ = server.CallTool(t.Context(), RequestOptions{Principal: "B", Supervisor: testSupervisor{report: func(news event.Event) { told = news.Unanswered }}}, "a", nil)
	})
	toFinish = append(toFinish, <-called)
	requests.Go(func() { _, _ = server.Prompts(t.Context(), RequestOptions{Principal: "A"}) })
	toFinish = append(toFinish, <-called)
	action := <-replied
	for _, u := range toFinish {
		u.answer(`"result":{}`)
	}
	requests.Wait()
	if action != "decline" || !strings.Contains(told, "more than one Workspace") {
		t.Errorf("the server got %q, and the caller %q", action, told)
	}
}
