package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// A backend answers requests as ops.Service does.
type backend interface {
	Do(context.Context, ops.Request, ops.Caller) ([]byte, error)
	Plans(context.Context) ([]ops.Plan, error)
	Decide(context.Context, ops.Verdict) error
}

// caller is a person at a terminal, who wants whole answers and waits for them.
func (s *session) caller() ops.Caller {
	return ops.Caller{Principal: s.principal, Limits: ops.Limits{Patient: true, WholeAnswers: true, Timeout: s.timeout}}
}

// send sends one request, with progress on stderr while it is slow.
func (s *session) send(ctx context.Context, request ops.Request, caller ops.Caller) ([]byte, error) {
	label := "Waiting for servers"
	if request.Server != "" {
		label = "Waiting for " + request.Server
	}
	progress := s.stderr.StartProgress(label)
	defer progress.Stop()
	caller.OnProgress = func(p mcpclient.Progress) { progress.Report(progressText(p)) }
	return s.backend.Do(ctx, request, caller)
}

func progressText(p mcpclient.Progress) string {
	amount := fmt.Sprint(p.Progress)
	if p.Total > 0 {
		amount = fmt.Sprintf("%.0f%%", 100*p.Progress/p.Total)
	} else if p.Progress == 0 && p.Message != "" { // a task's status
		amount = ""
	}
	return strings.TrimSpace(amount + " " + p.Message)
}

// decode reads an operation's answer, and passes its error on.
func decode[Answer any](encoded []byte, err error) (answer Answer, _ error) {
	if err == nil {
		err = json.Unmarshal(encoded, &answer)
	}
	return answer, err
}

// show runs an operation and prints its answer, as JSON or else through forPeople.
func show[Answer any](s *session, c *cli.Context, request ops.Request, forPeople func(Answer)) (Answer, error) {
	encoded, err := s.send(c.Context, request, s.caller())
	answer, err := decode[Answer](encoded, err)
	if err != nil {
		return answer, err
	}
	if c.Bool("json") {
		return answer, s.printJSON(json.RawMessage(encoded))
	}
	forPeople(answer)
	return answer, nil
}

func (s *session) printUnavailable(servers []ops.UnavailableServer) {
	for _, server := range servers {
		s.stderr.Println(terminal.Yellow(server.Server+":"), " ", server.Error)
	}
}
