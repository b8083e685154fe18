package use

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// This file has the commands that find servers and tools.

func serversCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "servers", Aliases: []string{"list", "ls"},
		Usage:       "List the configured servers",
		Description: "It starts none. TOOLS counts what a server offered when it last ran.",
		UsageText: `servers
			servers --json`,
		Action: func(c *cli.Context) error { return operate(c, env, ops.Request{Operation: "servers"}, listServers) },
	}
}

func listServers(ctx context.Context, cl *client, request ops.Request) error {
	answer, err := show(ctx, cl, request, func(answer ops.ServersAnswer) { printServers(cl.ui, answer, cl.isLive) })
	if answer.ConfigError != nil {
		return answer.ConfigError
	}
	return err
}

func printServers(ui *cmdutil.UI, answer ops.ServersAnswer, isLive bool) {
	var rows [][]terminal.Span
	for _, server := range answer.Servers {
		tools := "-"
		if server.CachedTools > 0 {
			tools = strconv.Itoa(server.CachedTools)
		}
		rows = append(rows, []terminal.Span{
			terminal.Bold(server.Server), terminal.Plain(string(server.Transport)), serverStatus(server, isLive),
			terminal.Plain(tools), terminal.Plain(server.Description),
		})
	}
	ui.Out.Table([]string{"SERVER", "TRANSPORT", "STATUS", "TOOLS", "DESCRIPTION"}, rows)
	if len(rows) == 0 && answer.ConfigError == nil {
		ui.Err.Println(admin.NoServers(ui.ConfigPath))
	}
	for _, server := range answer.Servers {
		if server.Error != nil {
			ui.Err.Println(terminal.Yellow(server.Server+":"), " ", server.Error)
		}
	}
	for _, warning := range answer.Warnings {
		ui.Warn(warning)
	}
}

// serverStatus gives a server's state only with --live, since this process has started no server.
func serverStatus(server ops.ServerStatus, isLive bool) terminal.Span {
	switch {
	case isLive && server.Enabled:
		return cmdutil.StateSpan(server.State)
	case server.Error != nil:
		return terminal.Red("invalid")
	case server.Enabled:
		return terminal.Green("enabled")
	}
	return terminal.Dim("disabled")
}

func refreshCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "refresh", ArgsUsage: "[SERVER]",
		Usage:       "Connect and list tools again",
		Description: "It updates the catalogue that search, describe and completion read.",
		UsageText: `refresh
			refresh everything`,
		Action: func(c *cli.Context) error {
			return operate(c, env, ops.Request{Operation: "refresh", Server: c.Args().First()}, refresh)
		},
	}
}

func refresh(ctx context.Context, cl *client, request ops.Request) error {
	answer, err := show(ctx, cl, request, func(answer ops.RefreshAnswer) { printRefreshed(cl.ui, answer) })
	if len(answer.Unavailable) > 0 {
		return cmdutil.ExitFailed
	}
	return err
}

func printRefreshed(ui *cmdutil.UI, answer ops.RefreshAnswer) {
	for _, name := range answer.Refreshed {
		ui.Out.Println("Refreshed ", terminal.Bold(name), ".")
	}
	if answer.Hint != "" {
		ui.Err.Println(answer.Hint)
	}
	printUnavailable(ui, answer.Unavailable)
	if len(answer.Refreshed)+len(answer.Unavailable) == 0 {
		ui.Err.Println("There is no enabled server in ", ui.ConfigPath, ".")
	}
}

func printUnavailable(ui *cmdutil.UI, servers []ops.UnavailableServer) {
	for _, server := range servers {
		ui.Err.Println(terminal.Yellow(server.Server+":"), " ", server.Error)
	}
}

func searchCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "search", ArgsUsage: "[QUERY...]",
		Usage:       "Find tools, best first",
		Description: "A query shows the ten best. Without one, every tool is listed.",
		UsageText: `search take a screenshot
			search --server everything
			search sum --detail full --limit 1`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "server", Aliases: []string{"s"}, Usage: "SERVER\tLook only in this server"},
			&cli.StringFlag{Name: "detail", Usage: "LEVEL\tbrief, or full for whole definitions"},
		}, pageFlags()...),
		Action: func(c *cli.Context) error {
			request := ops.Request{Operation: "search", Query: strings.Join(c.Args().Slice(), " "), Server: c.String("server"), Detail: c.String("detail")}
			return operate(c, env, paged(c, request), search)
		},
	}
}

func search(ctx context.Context, cl *client, request ops.Request) error {
	answer, err := show(ctx, cl, request, func(answer ops.SearchAnswer) { printMatches(cl.ui, cl.owner, request, answer) })
	switch {
	case !failedAlone(request, answer):
		return err
	case cl.ui.JSON: // show has then said nothing on stderr
		return answer.Unavailable[0].Error
	}
	return cmdutil.ExitFailed
}

// failedAlone reports whether the one server that was asked for gave nothing but an error.
func failedAlone(request ops.Request, answer ops.SearchAnswer) bool {
	return request.Server != "" && answer.Total == 0 && len(answer.Unavailable) > 0
}

func pageFlags() []cli.Flag {
	return []cli.Flag{
		&cli.IntFlag{Name: "limit", Aliases: []string{"L"}, Usage: "N\tShow at most this many"},
		&cli.IntFlag{Name: "offset", Usage: "N\tSkip this many"},
	}
}

// paged applies pageFlags. A plain listing is whole unless a limit is given.
func paged(c *cli.Context, request ops.Request) ops.Request {
	request.Offset = c.Int("offset")
	if c.IsSet("limit") {
		request.Limit = new(c.Int("limit"))
	} else if request.Query == "" {
		request.Limit = new(math.MaxInt32)
	}
	return request
}

func printMatches(ui *cmdutil.UI, owner *admin.Admin, request ops.Request, answer ops.SearchAnswer) {
	if request.Query == "" { // the answer takes from each server in turn, but a person reads them server by server
		slices.SortStableFunc(answer.Matches, func(a, b json.RawMessage) int {
			return strings.Compare(gjson.GetBytes(a, "server").Str, gjson.GetBytes(b, "server").Str)
		})
	}
	for i, match := range answer.Matches {
		if request.Detail == "full" {
			if i > 0 {
				ui.Out.Println()
			}
			printTool(ui, match)
			continue
		}
		brief, _ := decode[ops.BriefMatch](match, nil) // it was encoded from that type
		ui.Out.Println(terminal.Dim(brief.Server), " ", terminal.Bold(brief.Signature))
		if brief.Description != "" {
			ui.Out.Println("    ", terminal.Plain(brief.Description))
		}
	}
	if answer.Total == 0 && !failedAlone(request, answer) {
		explainNoMatch(ui, owner, request)
	} else if len(answer.Suggestions) > 0 {
		ui.Err.Println("A part of the query matches no tool.")
	}
	if len(answer.Suggestions) > 0 {
		ui.Err.Println("Try English words, such as: ", strings.Join(answer.Suggestions, ", "))
	}
	printRest(ui, request, len(answer.Matches), answer.Total, answer.NextOffset)
	printUnavailable(ui, answer.Unavailable)
}

// explainNoMatch stands in for the answer's hint, which speaks of operations and not of commands.
func explainNoMatch(ui *cmdutil.UI, owner *admin.Admin, request ops.Request) {
	switch {
	case len(owner.ServerNames()) == 0:
		ui.Err.Println(admin.NoServers(ui.ConfigPath))
	case request.Query == "":
		ui.Err.Println("There are no tools to list. To see why: ", ui.Command("doctor"))
	default:
		ui.Err.Println("No tool matches. List them all: ", ui.Command("search"))
	}
}

// printRest says so when a page is not the whole.
func printRest(ui *cmdutil.UI, request ops.Request, shown, total, nextOffset int) {
	if nextOffset > 0 {
		ui.Err.Println(terminal.Dim(fmt.Sprintf("There are %d in all. For more, add --offset %d.", total, nextOffset)))
	} else if shown == 0 && total > 0 {
		ui.Err.Println(fmt.Sprintf("--offset %d skips all %d.", request.Offset, total))
	}
}

func describeCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "describe", ArgsUsage: "[SERVER] [TOOL]",
		Usage: "Show a tool's definition, a server's version and instructions, or the model's guide",
		UsageText: `describe everything get-sum
			describe everything`,
		Action: func(c *cli.Context) error {
			return operate(c, env, ops.Request{Operation: "describe", Server: c.Args().Get(0), Tool: c.Args().Get(1)}, shownBy(printDescription))
		},
	}
}

func printDescription(ui *cmdutil.UI, _ ops.Request, answer ops.DescribeAnswer) {
	switch {
	case answer.Guide != "":
		ui.Out.Println(answer.Guide)
	case answer.Server != nil:
		printServer(ui, answer.Server)
	default:
		printTool(ui, answer.Tool)
	}
}

func printTool(ui *cmdutil.UI, definition json.RawMessage) {
	tool := gjson.ParseBytes(definition)
	ui.Out.Println(terminal.Dim(tool.Get("server").Str), " ", terminal.Bold(admin.Signature(definition)))
	if description := strings.TrimSpace(tool.Get("description").String()); description != "" {
		ui.Out.Println("\n", description)
	}
	for key, value := range tool.ForEach {
		if key.Str != "server" && key.Str != "name" && key.Str != "description" {
			ui.Out.Println("\n", terminal.Dim(key.Str+":"), " ", cmdutil.Indented(value))
		}
	}
}

func printServer(ui *cmdutil.UI, server *ops.ServerDescription) {
	ui.Out.Println(terminal.Bold(server.Server))
	var capabilities []string
	for name := range gjson.ParseBytes(server.Capabilities).ForEach {
		capabilities = append(capabilities, name.Str)
	}
	for _, field := range [][2]string{
		{"Name", server.Name},
		{"Title", server.Title},
		{"Version", server.Version},
		{"Protocol", server.ProtocolVersion},
		{"Capabilities", strings.Join(capabilities, ", ")},
		{"Tools", strconv.Itoa(server.Tools)},
	} {
		if label, value := field[0], field[1]; value != "" {
			ui.Out.Println(terminal.Dim(fmt.Sprintf("%-14s", label+":")), terminal.Plain(value))
		}
	}
	if instructions := strings.TrimSpace(server.Instructions); instructions != "" {
		ui.Out.Println("\n", instructions)
	}
	if server.Hint != "" {
		ui.Warn("What this server says of itself is not approved. Review it with: " + ui.Command("pin", server.Server))
	}
}
