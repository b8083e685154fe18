package use

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

func historyCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "history", ArgsUsage: "[HANDLE]",
		Usage:       "Show what work has written, and which files it changed",
		Description: "It covers the last 7 days of every Workspace, of serve and of your own commands.",
		UsageText: `history
			history c_k5xq2m7ab3dfe6zt`,
		Flags: []cli.Flag{&cli.IntFlag{Name: "offset", Usage: "N\tSkip this many"}},
		Action: func(c *cli.Context) error {
			request := ops.Request{Operation: "history", Handle: c.Args().First(), Offset: c.Int("offset")}
			if request.Handle == "" {
				return operate(c, env, request, shownBy(printHistory))
			}
			return operate(c, env, request, shownBy(printPastWork))
		},
	}
}

func printHistory(ui *cmdutil.UI, _ ops.Request, answer ops.HistoryAnswer) {
	var rows [][]terminal.Span
	for _, work := range answer.History {
		rows = append(rows, []terminal.Span{
			terminal.Bold(work.Handle), terminal.Plain(work.Caller), terminal.Plain(work.Status),
			terminal.Plain(work.StartedAt.Local().Format(time.DateTime)), terminal.Plain(fmt.Sprint(work.ChangedFiles)), terminal.Plain(work.Summary),
		})
	}
	switch {
	case answer.Hint != "":
		ui.Err.Println(answer.Hint)
	case len(rows) == 0:
		ui.Err.Println("There is no work that has written anything.")
	default:
		ui.Out.Table([]string{"WORK", "CALLER", "STATUS", "STARTED", "FILES", "WHAT"}, rows)
	}
	if answer.NextOffset > 0 {
		ui.Err.Println(terminal.Dim(fmt.Sprint("For older work, add --offset ", answer.NextOffset, ".")))
	}
}

// printPastWork prints lines and no table, which would cut long paths on a terminal.
func printPastWork(ui *cmdutil.UI, _ ops.Request, answer ops.PastWorkAnswer) {
	ui.Out.Println(terminal.Bold(answer.Handle), " ", terminal.Plain(answer.Status+", "+answer.StartedAt.Local().Format(time.DateTime)+": "+answer.Summary))
	for _, call := range answer.Calls {
		ui.Out.Println("  ", terminal.Plain(strings.TrimSpace(call.Server+" "+call.Tool)), " ", terminal.VisibleJSON(call.Arguments), " ", terminal.Dim(call.Outcome))
	}
	for _, file := range answer.Files {
		path := file.Path
		if file.To != "" {
			path += " -> " + file.To
		}
		ui.Out.Println(terminal.Bold(fmt.Sprintf("%-9s", file.Change)), terminal.Plain(path))
	}
	if answer.Hint != "" {
		ui.Err.Println(answer.Hint)
	}
}

func undoCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "undo", ArgsUsage: "HANDLE",
		Usage:       "Restore the files that a piece of work changed",
		Description: "It skips a file that has changed since, and then exits with 1. It keeps what it replaces, so it can be undone too.",
		UsageText:   `undo c_k5xq2m7ab3dfe6zt`,
		Flags:       []cli.Flag{cmdutil.Switch("force", "Also restore what is skipped as changed or unknown")},
		Action: func(c *cli.Context) error {
			return operate(c, env, ops.Request{Operation: "undo", Handle: c.Args().First(), Force: c.Bool("force")}, undo)
		},
	}
}

func undo(ctx context.Context, cl *client, request ops.Request) error {
	answer, err := show(ctx, cl, request, func(answer ops.UndoAnswer) { printUndone(cl.ui, answer) })
	if err == nil && len(answer.Skipped) > 0 {
		return cmdutil.ExitFailed
	}
	return err
}

func printUndone(ui *cmdutil.UI, answer ops.UndoAnswer) {
	ui.Out.Println(fmt.Sprint("Files restored: ", answer.Restored))
	for _, skipped := range answer.Skipped {
		ui.Out.Println(terminal.Yellow("Skipped "), terminal.Plain(skipped.Path+": "+skipped.Reason))
	}
	if answer.Hint != "" {
		ui.Err.Println(answer.Hint)
	}
	if answer.Restored > 0 {
		ui.Err.Println(terminal.Dim("To take this back: " + ui.Command("undo", answer.Handle)))
	}
}
