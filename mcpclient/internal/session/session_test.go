package session

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"queqiao-mcp/mcpclient/elicit"
	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/internal/wire"
	"queqiao-mcp/mcpclient/redact"
	"queqiao-mcp/mcpclient/serverlog"
	"queqiao-mcp/mcpclient/state"
)

// A testSupervisor accepts every question, unless it has one of these errors.
type testSupervisor struct {
	askErr, replyErr error
	told             string
}

func (c *testSupervisor) Ask(context.Context, elicit.Question) (elicit.Reply, error) {
	return elicit.Reply{Action: elicit.Accept}, c.askErr
}
func (c *testSupervisor) Report(news event.Event)          { c.told = news.Unanswered }
func (c *testSupervisor) AllowRound(context.Context) error { return nil }
func (c *testSupervisor) AllowReply() error                { return c.replyErr }
func (c *testSupervisor) Awaited() <-chan struct{} {
	awaited := make(chan struct{})
	close(awaited)
	return awaited
}

func newTestSession(t *testing.T) *Session {
	return &Session{Options: Options{Log: serverlog.New(state.Dir(t.TempDir()), "one", redact.New(), nil)}}
}

func (s *Session) begin(principal string, caller Supervisor) *call {
	c := &call{CallOptions: CallOptions{Principal: principal, Supervisor: caller}, session: s, method: methodCallTool}
	s.calls.add(c)
	return c
}

// replyToUnlinked returns the action that a question gets which does not say whose it is.
func (s *Session) replyToUnlinked(ctx context.Context) string {
	candidates := s.calls.couldHaveAsked(nil, "")
	if whyNobodyIsAsked(candidates) != nil {
		return elicit.Decline
	}
	return s.ask(ctx, candidates, &elicit.ServerQuestion{Question: elicit.Question{Mode: elicit.URL}}).Action
}

var givenUp = &fault.Failure{Cause: fault.New(fault.Cancelled, "cancelled."), Stage: fault.Unknown}

func TestACallThatWasGivenUpCountsForAMinuteOrUntilItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestSession(t)
		s.begin("B", &testSupervisor{})
		s.calls.end(s.begin("A", &testSupervisor{}), givenUp)
		time.Sleep(wire.AbandonedFor - time.Second)
		before := s.replyToUnlinked(t.Context())
		time.Sleep(2 * time.Second)
		after := s.replyToUnlinked(t.Context())

		late := s.begin("A", &testSupervisor{})
		s.calls.end(late, givenUp)
		handler{s}.LateAnswer(late.token, methodCallTool, []byte(`{"content":[]}`))
		if got := fmt.Sprintln(before, after, s.replyToUnlinked(t.Context())); got != "decline accept accept\n" {
			t.Errorf("within the minute, after it and after a late answer, the server got: %s", got)
		}
	})
}

func TestAReplyNeedsEveryCandidateToBeAllowed(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(*Session, *call)
		want string
	}{
		"running":  {func(*Session, *call) {}, elicit.Cancel},
		"given up": {func(s *Session, c *call) { s.calls.end(c, givenUp) }, elicit.Cancel},
		"answered": {func(s *Session, c *call) { s.calls.end(c, nil) }, elicit.Accept},
	} {
		s, harmless := newTestSession(t), &testSupervisor{}
		test.end(s, s.begin("A", &testSupervisor{replyErr: errors.New("excluded")}))
		s.begin("A", harmless)
		if got := s.replyToUnlinked(t.Context()); got != test.want || (harmless.told == "") != (got == elicit.Accept) {
			t.Errorf("beside a forbidden call that is %s, the server got %s, and the caller %q", name, got, harmless.told)
		}
	}
}

func TestWhatAServerGetsWhenNobodyAnswers(t *testing.T) {
	replyAfter := func(earlier int, caller Supervisor) (action string) {
		s := newTestSession(t)
		s.begin("A", caller)
		for range earlier + 1 {
			action = s.replyToUnlinked(t.Context())
		}
		return action
	}
	got := fmt.Sprintln(replyAfter(0, nil), replyAfter(0, &testSupervisor{askErr: errors.New("too late")}), replyAfter(maxQuestions-1, &testSupervisor{}), replyAfter(maxQuestions, &testSupervisor{}))
	if got != "decline cancel accept decline\n" {
		t.Errorf("no caller, a failing one, the last question and one too many gave: %s", got)
	}
}

func TestRootsAreFileURIsOnEverySystem(t *testing.T) {
	for path, want := range map[string]string{
		"/":                         "file:///",
		"/home/me/50% #1?":          "file:///home/me/50%25%20%231%3F",
		"C:/Users/鹊":                "file:///C:/Users/%E9%B9%8A",
		"//wsl.localhost/Debian/me": "file://wsl.localhost/Debian/me",
	} {
		if got := fileURI(path); got != want {
			t.Errorf("%s became %s", path, got)
		}
	}
}
