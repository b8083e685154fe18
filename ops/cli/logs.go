package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient"
)

func (s *session) logsCommand() *cli.Command {
	return &cli.Command{
		Name: "logs", ArgsUsage: "SERVER", Category: categoryInspect,
		Usage:       "Show what a server printed",
		Description: "The log covers runs by a Worker too. Secrets are left out of it.",
		UsageText: `logs everything
			logs everything --follow`,
		Flags:  []cli.Flag{followFlag()},
		Action: s.action(s.logs),
	}
}

func (s *session) logs(c *cli.Context) error {
	name := c.Args().First()
	var log tail
	log.older, log.current = mcpclient.LogFiles(s.state, name)
	lines, err := log.newLines()
	if err == nil && len(lines) == 0 { // a log outlives its entry, and is wanted most when the config is broken
		if _, err := s.service.Entry(name); err != nil {
			return err
		}
		s.stderr.Println(name, " has printed nothing yet.")
	}
	show := func(lines []byte) error {
		_, err := s.stdout.Write(lines)
		return err
	}
	if err = cmp.Or(err, show(lines)); err != nil {
		return err
	}
	return follow(c, func() error {
		lines, err := log.newLines()
		return cmp.Or(err, show(lines))
	})
}
