// Package host has the commands by which an AI client reaches the capability.
package host

import (
	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops/bridge"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/live"
	"queqiao-mcp/ops/serve"
)

// Commands returns the group.
func Commands(env *cmdutil.Env) []*cli.Command {
	return []*cli.Command{instructionsCommand(env), serveCommand(env), bridgeCommand(env), daemonCommand(env)}
}

func instructionsCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name:        "instructions",
		Usage:       "Print a text for the AI client's custom instructions",
		Description: "With it, a new chat goes straight to your servers. Name the Workspace if you have several.",
		UsageText: `instructions
			instructions --workspace main`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "workspace", Usage: "ID\tThe Workspace that the chats use"}},
		Action: func(c *cli.Context) error {
			const longestID = 200
			id := c.String("workspace")
			if c.IsSet("workspace") && (id == "" || len(id) > longestID) {
				return cmdutil.UsageErrorf("--workspace needs an id, of at most %d bytes.", longestID)
			}
			if _, err := env.Admin.Config(); err != nil {
				return err
			}
			text := env.Service.Instructions(id)
			return env.UI.Done(map[string]any{"instructions": text}, "%s", text)
		},
	}
}

func serveCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "Be a stdio MCP server that offers the mcp capability",
		Description: "Give this command to the MCP Inspector or any other client to use what the model uses, without\n" +
			"Queqiao. It sees every server, and ends them when its stdin ends.",
		UsageText: `serve
			serve --config servers.json`,
		Action: func(c *cli.Context) error {
			defer env.Instances.Listen(live.Serve, env.Admin, nil, env.UI.Warn).Close()
			return serve.Serve(c.Context, env.Service, env.PackageJSON, env.Timeout)
		},
	}
}

// bridgeCommand is what the npm package's launcher runs.
func bridgeCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "bridge", Hidden: true,
		Usage:     "Answer the Queqiao extension's launcher on stdin and stdout",
		UsageText: "bridge",
		Action: func(c *cli.Context) error {
			launcher := &bridge.Launcher{Service: env.Service}
			defer env.Instances.Listen(live.Worker, env.Admin, launcher.RootOf, env.UI.Warn).Close()
			return launcher.Serve(c.Context, env.Version)
		},
	}
}

// daemonCommand is what --live starts when there is no Worker.
func daemonCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: live.DaemonCommand, Hidden: true,
		Usage:     "Keep servers running for commands with --live",
		UsageText: live.DaemonCommand,
		Action:    func(c *cli.Context) error { return env.Instances.RunDaemon(c.Context, env.Admin, env.UI.Out) },
	}
}
