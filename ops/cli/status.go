package cli

import (
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
	"queqiao-mcp/ops/live"
)

type instanceStatus struct {
	live.Instance
	Servers []ops.ServerState `json:"servers"`
	Error   *fault.Error      `json:"error,omitempty"` // why its servers are not known
}

func (s *session) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Category: categoryInspect,
		Usage:       "Show the running executables, the state of their servers, and the model's recent work",
		Description: "A Worker starts its executable when the model first uses mcp.",
		UsageText:   "status",
		Action:      s.action(s.status),
	}
}

func (s *session) status(c *cli.Context) error {
	statuses := []instanceStatus{}
	for _, instance := range s.registry().List(c.Context) {
		states, err := instance.ServerStates(c.Context)
		statuses = append(statuses, instanceStatus{instance, append([]ops.ServerState{}, states...), fault.From(err)})
	}
	work := s.service.AllWork()
	if c.Bool("json") {
		return s.printJSON(map[string]any{"instances": statuses, "work": work, "configPath": s.configPath})
	}
	if len(statuses) == 0 {
		s.stdout.Println("No executable is running for ", s.configPath, ". A Worker starts one when the model first uses mcp.")
	}
	for i, status := range statuses {
		if i > 0 {
			s.stdout.Println()
		}
		s.printInstance(status)
	}
	s.printWork(work)
	return nil
}

func (s *session) printWork(all []ops.Work) {
	var rows [][]terminal.Span
	for _, work := range all {
		what := strings.TrimSpace(work.Operation + " " + work.Server + " " + work.Tool)
		rows = append(rows, []terminal.Span{
			terminal.Bold(work.Handle), terminal.Plain(work.Caller), terminal.Plain(work.Status), terminal.Plain(work.StartedAt.Local().Format(time.DateTime)), terminal.Plain(what),
		})
	}
	if len(rows) > 0 {
		s.stdout.Println()
		s.stdout.Table([]string{"WORK", "CALLER", "STATUS", "STARTED", "WHAT"}, rows)
	}
}

func (s *session) printInstance(status instanceStatus) {
	s.stdout.Println(terminal.Bold("Instance "+describeInstance(status.Instance)), ", version ", terminal.Plain(status.Version))
	if status.Error != nil {
		s.stdout.Println(terminal.Red(status.Error.Message))
		return
	}
	var rows [][]terminal.Span
	for _, server := range status.Servers {
		problem := ""
		if server.Error != nil {
			problem = server.Error.Error()
		}
		state := stateSpan(server.State)
		if server.Disabled && server.Error == nil {
			state = terminal.Dim("disabled")
		}
		rows = append(rows, []terminal.Span{terminal.Bold(server.Server), terminal.Plain(server.WorkspaceID), state, terminal.Plain(problem)})
	}
	s.stdout.Table([]string{"SERVER", "WORKSPACE", "STATE", "LAST ERROR"}, rows)
}

func stateSpan(state mcpclient.State) terminal.Span {
	switch state {
	case mcpclient.Ready:
		return terminal.Green(string(state))
	case mcpclient.Failed:
		return terminal.Red(string(state))
	}
	return terminal.Dim(string(state))
}

func (s *session) stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Category: categoryInspect,
		Usage:       "End the executable that --live kept running, and its servers",
		Description: "It never ends a Worker's executable.",
		UsageText:   "stop",
		Action: s.action(func(c *cli.Context) error {
			instance, found, err := s.registry().StopKept(c.Context)
			if err != nil {
				return err
			}
			if !found {
				return s.done(c, map[string]any{"stopped": false}, "No kept executable is running.")
			}
			return s.done(c, map[string]any{"stopped": true, "instance": instance}, "Stopped the instance %s and its servers.", instance.ID)
		}),
	}
}
