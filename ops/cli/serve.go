package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops/bridge"
	"queqiao-mcp/ops/serve"
)

func (s *session) serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Category: categoryOther,
		Usage: "Be a stdio MCP server that offers the mcp capability",
		Description: "Give this command to the MCP Inspector or any other client to use what the model uses, without\n" +
			"Queqiao. It sees every server, and ends them when its stdin ends.",
		UsageText: `serve
			serve --config servers.json`,
		Action: s.withService(func(c *cli.Context) error {
			if listener, err := s.registry().ListenForServe(s.service); err != nil {
				s.warn("The command approve cannot reach this executable: " + err.Error())
			} else {
				defer listener.Close()
			}
			return serve.Serve(c.Context, s.service, s.packageJSON, s.timeout)
		}),
	}
}

// bridgeCommand is what the npm package's launcher runs.
func (s *session) bridgeCommand() *cli.Command {
	return &cli.Command{
		Name: "bridge", Hidden: true,
		Usage:     "Answer the Queqiao extension's launcher on stdin and stdout",
		UsageText: "bridge",
		Action:    s.withService(s.bridge),
	}
}

func (s *session) bridge(c *cli.Context) error {
	bridge.TuneCollector()
	launcher := &bridge.Launcher{Service: s.service}
	if listener, err := s.registry().ListenForWorker(s.service, launcher.RootOf); err != nil {
		s.warn("Commands with --live cannot reach this executable: " + err.Error())
	} else {
		defer listener.Close()
	}
	return bridge.Server{Hello: []byte(s.version), Handle: launcher.Handle}.Serve(c.Context, bridge.Stdin(), os.Stdout)
}
