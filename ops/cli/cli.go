// Package cli is the command line: the model's operations for a person, and commands that set servers up and find out
// what is wrong with them. This package reads the line and reports errors. Each group of commands has a package under
// internal, and reaches servers and running work through ops.Service and admin.Admin.
package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/approve"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/host"
	"queqiao-mcp/ops/cli/internal/inspect"
	"queqiao-mcp/ops/cli/internal/setup"
	"queqiao-mcp/ops/cli/internal/terminal"
	"queqiao-mcp/ops/cli/internal/use"
	"queqiao-mcp/ops/live"
)

// interruptGrace is how long a command has to notice Ctrl-C. One that is blocked on stdin or stdout cannot.
const interruptGrace = 400 * time.Millisecond

// Main runs the command in os.Args and returns the exit status. packageJSON is the npm package's own description.
func Main(packageJSON []byte) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed stdout must fail the write, and not kill us before we have ended our servers. signal.Ignore would do
	// that too, but the servers would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ui := &cmdutil.UI{Out: terminal.New(os.Stdout), Err: terminal.New(os.Stderr)}
	env := &cmdutil.Env{UI: ui, PackageJSON: packageJSON, Version: gjson.GetBytes(packageJSON, "version").Str}
	app := newApp(env)
	typed, err := parseLine(app, os.Args[1:])
	if err == nil {
		err = dispatch(ctx, app, env, typed)
	}
	return int(report(ui.Err, typed.command, cmp.Or(err, ui.Out.Err())))
}

func dispatch(ctx context.Context, app *cli.App, env *cmdutil.Env, typed line) error {
	_, wantsHelp := typed.flag("help")
	_, wantsVersion := typed.flag("version")
	switch {
	case wantsVersion:
		env.UI.Out.Println(cmdutil.Program, " ", env.Version)
		return nil
	case wantsHelp || typed.command == nil:
		showHelp(app, typed.command)
		return nil
	}
	if err := typed.checkOperands(); err != nil {
		return err
	}
	env.OperandsBeforeLastFlag = typed.operandsBeforeLastFlag
	return app.RunContext(ctx, typed.ordered())
}

// report prints err, if there is anything to say, and returns the status that goes with it.
func report(stderr *terminal.Printer, command *cli.Command, err error) cmdutil.ExitStatus {
	if err == nil {
		return cmdutil.ExitDone
	}
	if status, ok := errors.AsType[cmdutil.ExitStatus](err); ok {
		return status
	}
	if _, ok := errors.AsType[cmdutil.UsageError](err); ok {
		stderr.Println(terminal.Red(string(fault.InvalidRequest)+":"), " ", err)
		stderr.Println(shortUsage(command))
		return cmdutil.ExitUsage
	}
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		stderr.Println(terminal.Red(string(coded.Code)+":"), " ", coded.Message)
		if coded.Code == fault.InvalidRequest {
			return cmdutil.ExitUsage
		}
	} else if !errors.Is(err, syscall.EPIPE) { // as after `| head`: the reader has all that it wants
		stderr.Println(terminal.Red("error:"), " ", err)
	}
	return cmdutil.ExitFailed
}

func newApp(env *cmdutil.Env) *cli.App {
	app := &cli.App{
		Name:     cmdutil.Program,
		Usage:    "Find and call the tools of your MCP servers, as Queqiao's AI client does",
		Flags:    append(sharedFlags(), cmdutil.Switch("version", "Show the version", "v")),
		Writer:   env.UI.Out,
		HideHelp: true, // dispatch shows it, wherever on the line it is asked for

		DisableSliceFlagSeparator: true, // a comma in a header's value is text
	}
	// The library lists categories in alphabetical order.
	add := func(category string, wrap func(*cmdutil.Env, cli.ActionFunc) cli.ActionFunc, commands ...*cli.Command) {
		for _, command := range commands {
			command.Category, command.HideHelp = category, true
			command.Flags = append(command.Flags, sharedFlags()...)
			command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return cmdutil.UsageErrorf("%v.", err) }
			if wrap != nil {
				command.Action = wrap(env, command.Action)
			}
			app.Commands = append(app.Commands, command)
		}
	}
	add("APPROVE", interruptible, approve.Commands(env)...)
	add("FIND AND CALL", interruptible, use.Commands(env)...)
	add("SET UP", interruptible, setup.Commands(env)...)
	add("TROUBLESHOOT", interruptible, inspect.Commands(env)...)
	add("UTILITIES", withService, host.Commands(env)...)
	add("UTILITIES", nil, completionCommand(), completeCommand(env), helpCommand())
	return app
}

func sharedFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "config", Usage: "FILE\tUse this config file"},
		cmdutil.Switch("json", "Print the answer as JSON"),
		&cli.StringFlag{Name: "timeout", Usage: "TIME\tWait this long for a server, such as 90s or 10m"},
		cmdutil.Switch("trace", "Print the traffic with servers on stderr, without secrets"),
		cmdutil.Switch("help", "Show help", "h"),
	}
}

// open applies the shared flags. The caller closes env.Admin.
func open(env *cmdutil.Env, c *cli.Context) (err error) {
	ui := env.UI
	if c.IsSet("timeout") {
		if env.Timeout, err = time.ParseDuration(c.String("timeout")); err != nil || env.Timeout <= 0 {
			return cmdutil.UsageErrorf("--timeout takes a length of time with its unit, such as 90s or 10m, not %q.", c.String("timeout"))
		}
	}
	switch {
	case !c.IsSet("config"):
		ui.ConfigPath, err = paths.ConfigFile()
	case c.String("config") == "": // an unset shell variable must not select the real config
		err = cmdutil.UsageErrorf("--config needs a file's name.")
	default:
		ui.ConfigPath, err = filepath.Abs(c.String("config"))
	}
	if err != nil {
		return err
	}
	if env.State, err = state.Default(); err != nil {
		return err
	}
	ui.JSON = c.Bool("json")
	options := ops.Options{ConfigPath: ui.ConfigPath, State: env.State, Version: env.Version}
	if c.Bool("trace") {
		options.Trace = ui.Err
	}
	env.Service = ops.New(options)
	env.Admin = admin.New(env.Service, options)
	env.Instances = live.NewRegistry(options.State, options.ConfigPath, options.Version)
	return nil
}

// withService fills in env for action, and ends every server afterwards.
func withService(env *cmdutil.Env, action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := open(env, c); err != nil {
			return err
		}
		defer env.Admin.Close()
		return action(c)
	}
}

// interruptible is withService for a command that Ctrl-C must end, even while it is blocked.
func interruptible(env *cmdutil.Env, action cli.ActionFunc) cli.ActionFunc {
	return withService(env, func(c *cli.Context) error {
		done := make(chan error, 1)
		go func() { done <- action(c) }()
		select {
		case err := <-done:
			return err
		case <-c.Done():
		}
		select {
		case err := <-done:
			return err
		case <-time.After(interruptGrace):
			return cmdutil.ExitFailed
		}
	})
}
