package use

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// This file has the commands that call a tool, or run or save a script.

// liveTimeoutMargin lets the instance time a call out itself, which it would otherwise record as cancelled.
const liveTimeoutMargin = time.Second

func callCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "call", ArgsUsage: "SERVER TOOL [key=value...]",
		Usage: "Call a tool",
		Description: "Each key=value takes its type from the tool's schema, and wins over the same key in --args.\n" +
			"The server is started for this call and stopped after it, unless you give --live.",
		UsageText: `call everything get-sum a=2 b=3
			call everything echo --args '@arguments.json'
			call everything get-tiny-image --save pictures`,
		Flags: []cli.Flag{argsFlag(), saveFlag(), answerFlag()},
		Action: func(c *cli.Context) error {
			given, err := readArguments(c, c.Args().Slice()[2:])
			if err != nil {
				return err
			}
			request := ops.Request{Operation: "call", Server: c.Args().Get(0), Tool: c.Args().Get(1)}
			return operate(c, env, request, func(ctx context.Context, cl *client, request ops.Request) error { return call(ctx, cl, request, given) })
		},
	}
}

func call(ctx context.Context, cl *client, request ops.Request, given arguments) (err error) {
	limit := cl.caller.Timeout
	if limit > 0 && cl.isLive {
		limit += liveTimeoutMargin
	}
	// --timeout covers the listing and the call together, but not a person's time to answer a question.
	timed, cancel := fault.Within(ctx, limit)
	defer cancel()
	var described ops.DescribeAnswer
	if len(given.pairs) > 0 {
		// The server is asked, since the catalogue may be from before its last upgrade. One that runs but cannot list
		// its tools gives no definition.
		describe := ops.Request{Operation: "describe", Server: request.Server, Tool: request.Tool, Relist: true, ForCall: true}
		if described, err = decode[ops.DescribeAnswer](cl.send(timed, describe)); err != nil {
			return err
		}
	}
	if request.Arguments, err = given.typedBy(described.Tool); err != nil {
		return err
	}
	forPeople := printResult
	if _, err := cl.owner.Server(request.Server); err != nil { // only the saved scripts answer without an entry
		forPeople = printScriptResult
	}
	answer, err := cl.showContent(ctx, timed, request, forPeople)
	if err == nil && answer.Get("result.isError").Bool() {
		cl.ui.Err.Println(strings.TrimSpace("The tool reported an error. " + answer.Get("hint").Str))
		return cmdutil.ExitToolError
	}
	printHint(cl.ui, answer)
	if fault.Is(err, fault.Timeout) {
		return fault.New(fault.Timeout, "%s For a slow tool, give a longer --timeout.", fault.From(err).Message)
	}
	return err
}

func runCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "run", ArgsUsage: "[FILE|-] [key=value...]",
		Usage: "Run JavaScript that calls tools",
		Description: "The code is the body of an async function, in which await call(server, tool, args) gives {text, data}.\n" +
			"Each key=value is a member of its input: JSON if it parses, and else text.\n" +
			"The returned value goes to stdout, and the log to stderr.",
		UsageText: `run report.js month=3
			run -e "return (await call('everything', 'get-sum', input)).text" a=2 b=3`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "eval", Aliases: []string{"e"}, Usage: "CODE\tRun this code, in place of a file"},
			argsFlag(), saveFlag(), answerFlag(),
		},
		Action: func(c *cli.Context) error {
			request, err := runRequest(c)
			if err != nil {
				return err
			}
			return operate(c, env, request, run)
		},
	}
}

func runRequest(c *cli.Context) (request ops.Request, err error) {
	request, words := ops.Request{Operation: "run", Code: c.String("eval")}, c.Args().Slice()
	switch {
	case c.IsSet("eval"):
		err = checkCode(request.Code)
	case len(words) == 0:
		err = cmdutil.UsageErrorf("FILE is missing. Give a file, - for stdin, or -e CODE.")
	case words[0] == "-" && c.String("args") == "-":
		err = cmdutil.UsageErrorf("The code and --args cannot both come from stdin.")
	default:
		request.Code, err = readCode(words[0])
		words = words[1:]
	}
	if err != nil {
		return request, err
	}
	given, err := readArguments(c, words)
	if err == nil {
		request.Arguments, err = given.typedBy(nil)
	}
	return request, err
}

func run(ctx context.Context, cl *client, request ops.Request) error {
	answer, err := cl.showContent(ctx, ctx, request, printScriptResult)
	printHint(cl.ui, answer)
	if err == nil && answer.Get("result.isError").Bool() {
		return cmdutil.ExitToolError
	}
	return err
}

func saveCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "save", ArgsUsage: "NAME FILE|-",
		Usage: "Keep a script as a tool of the server saved",
		Description: "It runs nothing. Every Workspace sees what you save without --workspace, and none can replace it.\n" +
			"Its signature comes from its code, and from --args, an example of its input.",
		UsageText: `save report report.js --description 'Totals the expenses of a month' --args '@example.json'`,
		Flags:     []cli.Flag{&cli.StringFlag{Name: "description", Usage: "TEXT\tWhat it does, by which search finds it"}, argsFlag()},
		Action: func(c *cli.Context) (err error) {
			request := ops.Request{Operation: "save", Name: c.Args().Get(0), Description: c.String("description")}
			if request.Description == "" {
				return cmdutil.UsageErrorf("--description is missing. Say what the script does, so that search finds it.")
			}
			if request.Code, err = readCode(c.Args().Get(1)); err != nil {
				return err
			}
			if c.IsSet("args") {
				if request.Arguments, err = readObjectFlag("--args", c.String("args")); err != nil {
					return err
				}
			}
			return operate(c, env, request, shownBy(printSaved))
		},
	}
}

func printSaved(ui *cmdutil.UI, _ ops.Request, answer ops.SaveAnswer) {
	ui.Out.Println("Saved ", terminal.Bold(answer.Signature), " in ", terminal.Plain(answer.Path))
	if answer.Replaced {
		ui.Out.Println("The version before it is kept. To see where: ", ui.Command("scripts"))
	}
}

// explainUnseenScript replaces the error for a saved script that the command does not see, because it is a model's.
func explainUnseenScript(owner *admin.Admin, request ops.Request, err error) error {
	if request.Server != admin.SavedServer || !fault.Is(err, fault.ServerNotFound) && !fault.Is(err, fault.ToolNotFound) {
		return err
	}
	var cures []string
	for _, one := range owner.SavedScripts() {
		switch id, isWorkspace := strings.CutPrefix(one.Owner, "workspace "); {
		case request.Tool != "" && !strings.EqualFold(request.Tool, one.Name):
		case isWorkspace:
			cures = append(cures, fmt.Sprintf("%q belongs to the Workspace %s: add --workspace %[2]s", one.Name, id))
		case one.Owner == "serve":
			cures = append(cures, fmt.Sprintf("%q belongs to the clients of serve: use run with its file, %s", one.Name, one.Path))
		}
	}
	if len(cures) == 0 {
		return err
	}
	return fault.New(fault.From(err).Code, "this command does not see a script that a model saved.\n%s", strings.Join(cures, "\n"))
}
