package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/cli/internal/terminal"
	"queqiao-mcp/ops/live"
)

const (
	// workerNoteTimeout keeps a Worker that has hung from delaying a command for the sake of a note.
	workerNoteTimeout = 300 * time.Millisecond
	// liveTimeoutMargin lets the instance time a call out itself, which it would otherwise record as cancelled.
	liveTimeoutMargin = time.Second
)

// liveFlags go with every command that runs one of the model's operations.
func liveFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("live", "Use the Worker's servers, or without a Worker keep them running between commands"),
		&cli.StringFlag{Name: "instance", Usage: "ID\tWhich executable --live uses, as status names it"},
		&cli.StringFlag{Name: "workspace", Usage: "ID\tAct as this Workspace"},
	}
}

func (s *session) registry() live.Registry { return live.NewRegistry(s.state, s.configPath, s.version) }

// isLive reports whether another executable answers the operations.
func (s *session) isLive() bool { return s.backend != backend(s.service) }

// withBackend applies liveFlags before a command runs. A command that lacks them runs as it is.
func (s *session) withBackend(run cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.Command.Category != categoryUse {
			return run(c)
		}
		for _, name := range []string{"workspace", "instance"} {
			if c.IsSet(name) && c.String(name) == "" { // an unset shell variable must not mean the owner, or any instance
				return usageErrorf("--%s needs an id.", name)
			}
		}
		s.principal.WorkspaceID = c.String("workspace")
		if !c.Bool("live") && !c.IsSet("instance") {
			s.noteWorkersCopies(c)
			return run(c)
		}
		if c.Bool("trace") {
			return usageErrorf("--trace cannot show another executable's traffic. Leave out either it or --live.")
		}
		instance, err := s.chooseInstance(c)
		if err != nil {
			return err
		}
		s.backend = instance
		s.noteWorkspacesCopies(c, instance)
		return run(c)
	}
}

// chooseInstance says on stderr which instance the command will use.
func (s *session) chooseInstance(c *cli.Context) (instance live.Instance, err error) {
	all := s.registry().List(c.Context)
	candidates := slices.DeleteFunc(slices.Clone(all), func(instance live.Instance) bool {
		if c.IsSet("instance") {
			return instance.ID != c.String("instance")
		}
		return instance.Kind == live.Serve || instance.Kind == live.Kept && slices.ContainsFunc(all, isWorker)
	})
	switch {
	case len(candidates) == 1:
		instance = candidates[0]
	case c.IsSet("instance"):
		return instance, usageErrorf("There is no instance %q. See which are running: %s", c.String("instance"), s.command("status"))
	case len(candidates) > 1:
		var choices strings.Builder
		for _, candidate := range candidates {
			fmt.Fprintf(&choices, "\n  --instance %s", describeInstance(candidate))
		}
		return instance, usageErrorf("Several Workers use this config. Choose one:%s", &choices)
	default:
		if instance, err = s.registry().LaunchKept(c.Context, s.warn); err != nil {
			return instance, err
		}
	}
	environment, cure := "the Worker's environment", "Restart the Worker, or use its version of this command."
	switch instance.Kind {
	case live.Serve:
		environment, cure = "the environment of its client", "Restart that client."
	case live.Kept:
		environment, cure = "the environment of the command that started it, until you run stop", "End it with: "+s.command("stop")
	}
	if instance.Version != s.version {
		return instance, fault.New(fault.ServerUnavailable, "the instance %s is version %s, and this command is %s. Nothing was sent. %s", instance.ID, instance.Version, s.version, cure)
	}
	s.stderr.Println(terminal.Dim("Using the instance " + describeInstance(instance) + ". Its servers have " + environment + "."))
	return instance, nil
}

func isWorker(instance live.Instance) bool { return instance.Kind == live.Worker }

func describeInstance(instance live.Instance) string {
	kind := string(instance.Kind)
	if isWorker(instance) {
		kind = "a Worker's"
	}
	return fmt.Sprintf("%s (%s, process %d, since %s)", instance.ID, kind, instance.PID, instance.StartedAt.Local().Format(time.DateTime))
}

// namedServer returns the one server that a command is about, or "".
func namedServer(c *cli.Context) string {
	if strings.Contains(c.Command.ArgsUsage, "SERVER") {
		return c.Args().First()
	}
	return c.String("server")
}

// noteWorkspacesCopies tells the owner that a server with perWorkspace has copies which this command does not reach.
func (s *session) noteWorkspacesCopies(c *cli.Context, instance live.Instance) {
	named := namedServer(c)
	if named == "" || c.IsSet("workspace") || c.Command.Name == "refresh" {
		return
	}
	ctx, cancel := context.WithTimeout(c.Context, workerNoteTimeout)
	defer cancel()
	states, _ := instance.ServerStates(ctx) // the note is only a courtesy
	for _, server := range states {
		if server.Server == named && server.WorkspaceID != "" {
			s.stderr.Println(terminal.Dim("The Workspace " + server.WorkspaceID + " has its own copy of " + named + ". To use that, name it with --workspace."))
		}
	}
}

// noteWorkersCopies tells a person that a Worker runs its own copy of a server that the command is about.
func (s *session) noteWorkersCopies(c *cli.Context) {
	if !s.stderr.IsTerminal() {
		return
	}
	named := namedServer(c)
	ctx, cancel := context.WithTimeout(c.Context, workerNoteTimeout)
	defer cancel()
	var running []string
	for _, instance := range s.registry().List(ctx) {
		states, _ := instance.ServerStates(ctx) // the note is only a courtesy
		for _, server := range states {
			if isWorker(instance) && (server.State == mcpclient.Starting || server.State == mcpclient.Ready) && (named == "" || named == server.Server) {
				running = append(running, server.Server)
			}
		}
	}
	if slices.Sort(running); len(running) > 0 {
		s.stderr.Println(terminal.Dim("A Worker has its own copy of " + strings.Join(slices.Compact(running), ", ") + ", which this command does not touch. To use that, add --live."))
	}
}

// keepCommand is what --live starts when there is no Worker.
func (s *session) keepCommand() *cli.Command {
	return &cli.Command{
		Name: live.KeepCommand, Hidden: true,
		Usage:     "Keep servers running for commands with --live",
		UsageText: live.KeepCommand,
		Action: func(c *cli.Context) error {
			if err := s.open(c); err != nil {
				return err
			}
			return s.registry().Keep(c.Context, s.service, s.stdout)
		},
	}
}
