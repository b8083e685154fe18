package use

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// This file has the commands for a server's resources and prompts.

func resourcesCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "resources", ArgsUsage: "SERVER",
		Usage:       "List a server's resources and templates",
		Description: "It lists all of them unless you give a limit.",
		UsageText: `resources everything
			resources everything --limit 20 --offset 40`,
		Flags: pageFlags(),
		Action: func(c *cli.Context) error {
			return operate(c, env, paged(c, ops.Request{Operation: "resources", Server: c.Args().First()}), shownBy(printResources))
		},
	}
}

func printResources(ui *cmdutil.UI, request ops.Request, answer ops.ResourcesAnswer) {
	var rows [][]terminal.Span
	for _, definition := range append(answer.Resources, answer.Templates...) {
		resource := gjson.ParseBytes(definition)
		rows = append(rows, []terminal.Span{
			terminal.Bold(cmp.Or(resource.Get("uri").Str, resource.Get("uriTemplate").Str)),
			terminal.Plain(resource.Get("mimeType").Str),
			terminal.Plain(cmp.Or(resource.Get("description").Str, resource.Get("name").Str)),
		})
	}
	ui.Out.Table([]string{"URI", "TYPE", "DESCRIPTION"}, rows)
	if len(rows) == 0 && answer.Total == 0 {
		ui.Err.Println(request.Server, " has no resources.")
	}
	printRest(ui, request, len(rows), answer.Total, answer.NextOffset)
}

func readCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "read", ArgsUsage: "SERVER URI",
		Usage: "Print a resource",
		UsageText: `read everything demo://resource/dynamic/text/1
			read everything demo://resource/dynamic/blob/1 --save .`,
		Flags: []cli.Flag{saveFlag(), answerFlag()},
		Action: func(c *cli.Context) error {
			return operate(c, env, ops.Request{Operation: "read", Server: c.Args().Get(0), URI: c.Args().Get(1)}, read)
		},
	}
}

func read(ctx context.Context, cl *client, request ops.Request) error {
	_, err := cl.showContent(ctx, ctx, request, func(ui *cmdutil.UI, answer gjson.Result) { printContent(ui, answer.Get("contents")) })
	return err
}

func promptsCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "prompts", ArgsUsage: "SERVER [PROMPT] [key=value...]",
		Usage: "List a server's prompts, or print one",
		UsageText: `prompts everything
			prompts everything args-prompt city=Taipei`,
		Flags: []cli.Flag{argsFlag(), saveFlag(), answerFlag()},
		Action: func(c *cli.Context) error {
			request := ops.Request{Operation: "prompts", Server: c.Args().Get(0), Prompt: c.Args().Get(1)}
			if request.Prompt == "" {
				return operate(c, env, request, shownBy(printPrompts))
			}
			given, err := readArguments(c, c.Args().Slice()[2:])
			if err != nil {
				return err
			}
			// The protocol gives a prompt nothing but strings.
			request.Arguments, err = given.merge(func(_, value string) (json.RawMessage, error) { return json.Marshal(value) })
			if err != nil {
				return err
			}
			return operate(c, env, request, getPrompt)
		},
	}
}

func getPrompt(ctx context.Context, cl *client, request ops.Request) error {
	_, err := cl.showContent(ctx, ctx, request, func(ui *cmdutil.UI, answer gjson.Result) {
		for _, message := range answer.Get("messages").Array() {
			ui.Out.Println(terminal.Bold(message.Get("role").Str + ":"))
			printContent(ui, message.Get("content"))
		}
	})
	return err
}

func printPrompts(ui *cmdutil.UI, request ops.Request, answer ops.PromptsAnswer) {
	var rows [][]terminal.Span
	for _, definition := range answer.Prompts {
		prompt := gjson.ParseBytes(definition)
		var names []string
		for _, argument := range prompt.Get("arguments").Array() {
			name := argument.Get("name").Str
			if !argument.Get("required").Bool() {
				name += "?"
			}
			names = append(names, name)
		}
		rows = append(rows, []terminal.Span{
			terminal.Bold(prompt.Get("name").Str), terminal.Plain(strings.Join(names, ", ")), terminal.Plain(prompt.Get("description").Str),
		})
	}
	if len(rows) == 0 {
		ui.Err.Println(request.Server, " has no prompts.")
	}
	ui.Out.Table([]string{"PROMPT", "ARGUMENTS", "DESCRIPTION"}, rows)
}
