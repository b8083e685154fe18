// Package cli is the command line: the model's operations for a person, and commands that set servers up
// and find out what is wrong with them.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/cli/internal/terminal"
)

const program = "queqiao-mcp"

// An exitStatus, as an error, ends a command that has already said what went wrong.
type exitStatus int

const (
	exitDone exitStatus = iota
	exitFailed
	exitUsage
	exitToolError
)

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// A usageError is a mistake in the command line itself.
type usageError string

func (e usageError) Error() string { return string(e) }

func usageErrorf(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

// Main runs the command in os.Args and returns the exit status. packageJSON is the npm package's own
// description, the one source of the version and of the capability's manifest.
func Main(packageJSON []byte) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed stdout must fail the write, not end us before our servers. Servers would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	s := &session{
		packageJSON: packageJSON,
		version:     gjson.GetBytes(packageJSON, "version").Str,
		stdout:      terminal.New(os.Stdout),
		stderr:      terminal.New(os.Stderr),
		interrupted: ctx,
	}
	err := s.dispatch(ctx, os.Args[1:])
	if err == nil {
		err = s.stdout.Err()
	}
	return int(s.report(err))
}

func (s *session) dispatch(ctx context.Context, words []string) (err error) {
	app := s.newApp()
	if s.line, err = parseLine(app, words); err != nil {
		return err
	}
	_, wantsHelp := s.line.flag("help")
	_, wantsVersion := s.line.flag("version")
	switch {
	case wantsVersion:
		s.stdout.Println(program, " ", s.version)
		return nil
	case wantsHelp || s.line.command == nil:
		showHelp(app, s.line.command)
		return nil
	}
	if err := s.line.checkOperands(); err != nil {
		return err
	}
	return app.RunContext(ctx, s.line.ordered())
}

// report prints err, if there is anything to say, and returns the status that goes with it.
func (s *session) report(err error) exitStatus {
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	if _, ok := errors.AsType[usageError](err); ok {
		s.stderr.Println(terminal.Red(string(fault.InvalidRequest)+":"), " ", err)
		s.stderr.Println(shortUsage(s.line.command))
		return exitUsage
	}
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		s.stderr.Println(terminal.Red(string(coded.Code)+":"), " ", coded.Message)
		if coded.Code == fault.InvalidRequest {
			return exitUsage
		}
	} else if !errors.Is(err, syscall.EPIPE) { // as after `| head`: the reader has all that it wants
		s.stderr.Println(terminal.Red("error:"), " ", err)
	}
	return exitFailed
}

func (s *session) newApp() *cli.App {
	app := &cli.App{
		Name:     program,
		Usage:    "Find and call the tools of your MCP servers, as Queqiao's AI client does",
		Flags:    append(sharedFlags(), switchFlag("version", "Show the version", "v")),
		Writer:   s.stdout,
		HideHelp: true, // dispatch shows it, wherever on the line it is asked for

		DisableSliceFlagSeparator: true, // a comma in a header's value is text
		Commands: []*cli.Command{
			s.serversCommand(), s.searchCommand(), s.describeCommand(), s.callCommand(), s.runCommand(), s.saveCommand(),
			s.resourcesCommand(), s.readCommand(), s.promptsCommand(), s.refreshCommand(),
			s.addCommand(), s.importCommand(), s.removeCommand(), s.enableCommand(), s.disableCommand(), s.configCommand(),
			s.secretCommand(), s.loginCommand(), s.logoutCommand(), s.pinCommand(), s.unpinCommand(),
			s.approveCommand(), s.denyCommand(), s.authenticatorCommand(),
			s.doctorCommand(), s.logsCommand(), s.activityCommand(), s.scriptsCommand(), s.statusCommand(), s.stopCommand(),
			s.instructionsCommand(), s.serveCommand(), s.completionCommand(), helpCommand(),
			s.bridgeCommand(), s.keepCommand(), s.completeCommand(),
		},
	}
	for _, command := range app.Commands {
		command.HideHelp = true
		if command.Category == categoryUse {
			command.Flags = append(command.Flags, liveFlags()...)
		}
		command.Flags = append(command.Flags, sharedFlags()...)
		command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return usageErrorf("%v.", err) }
	}
	return app
}

func sharedFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "config", Usage: "FILE\tUse this config file"},
		switchFlag("json", "Print the answer as JSON"),
		&cli.StringFlag{Name: "timeout", Usage: "TIME\tWait this long for a server, such as 90s or 10m"},
		switchFlag("trace", "Print the traffic with servers on stderr, without secrets"),
		switchFlag("help", "Show help", "h"),
	}
}

func switchFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage}
}
