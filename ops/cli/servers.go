package cli

import (
	"strconv"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
)

func (s *session) serversCommand() *cli.Command {
	return &cli.Command{
		Name: "servers", Aliases: []string{"list", "ls"}, Category: categoryUse,
		Usage:       "List the configured servers",
		Description: "It starts none. TOOLS counts what a server offered when it last ran.",
		UsageText: `servers
			servers --json`,
		Action: s.action(func(c *cli.Context) error {
			answer, err := show(s, c, ops.Request{Operation: "servers"}, s.printServers)
			if answer.ConfigError != nil {
				return answer.ConfigError
			}
			return err
		}),
	}
}

func (s *session) printServers(answer ops.ServersAnswer) {
	var rows [][]terminal.Span
	for _, server := range answer.Servers {
		tools := "-"
		if server.CachedTools > 0 {
			tools = strconv.Itoa(server.CachedTools)
		}
		rows = append(rows, []terminal.Span{
			terminal.Bold(server.Server), terminal.Plain(string(server.Transport)), s.serverStatus(server),
			terminal.Plain(tools), terminal.Plain(server.Description),
		})
	}
	if len(rows) > 0 {
		s.stdout.Table([]string{"SERVER", "TRANSPORT", "STATUS", "TOOLS", "DESCRIPTION"}, rows)
	} else if answer.ConfigError == nil {
		s.stderr.Println(s.noServers())
	}
	for _, server := range answer.Servers {
		if server.Error != nil {
			s.stderr.Println(terminal.Yellow(server.Server+":"), " ", server.Error)
		}
	}
	for _, warning := range answer.Warnings {
		s.warn(warning)
	}
}

// serverStatus shows the state only with --live: in a process as young as this one, every server is stopped.
func (s *session) serverStatus(server ops.ServerStatus) terminal.Span {
	switch {
	case s.isLive() && server.Enabled:
		return stateSpan(server.State)
	case server.Error != nil:
		return terminal.Red("invalid")
	case server.Enabled:
		return terminal.Green("enabled")
	}
	return terminal.Dim("disabled")
}

func (s *session) noServers() string {
	return "There are no servers in " + s.configPath + ". See how to add one: " + s.command("add", "--help")
}

func (s *session) refreshCommand() *cli.Command {
	return &cli.Command{
		Name: "refresh", ArgsUsage: "[SERVER]", Category: categoryUse,
		Usage:       "Connect and list tools again",
		Description: "It updates the catalogue that search, describe and completion read.",
		UsageText: `refresh
			refresh everything`,
		Action: s.action(func(c *cli.Context) error {
			answer, err := show(s, c, ops.Request{Operation: "refresh", Server: c.Args().First()}, s.printRefreshed)
			if len(answer.Unavailable) > 0 {
				return exitFailed
			}
			return err
		}),
	}
}

func (s *session) printRefreshed(answer ops.RefreshAnswer) {
	for _, name := range answer.Refreshed {
		s.stdout.Println("Refreshed ", terminal.Bold(name), ".")
	}
	if answer.Hint != "" {
		s.stderr.Println(answer.Hint)
	}
	s.printUnavailable(answer.Unavailable)
	if len(answer.Refreshed)+len(answer.Unavailable) == 0 {
		s.stderr.Println("There is no enabled server in ", s.configPath, ".")
	}
}

func (s *session) serverNames() (names []string) {
	current, _ := s.service.Config()
	for _, server := range current.Servers {
		names = append(names, server.Name)
	}
	return names
}
