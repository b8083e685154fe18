package setup

import (
	"cmp"
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/edit"
	"queqiao-mcp/ops/cli/internal/terminal"
)

type pinAnswer struct {
	Server   string            `json:"server"`
	Approved bool              `json:"approved"`
	Changes  []admin.PinChange `json:"changes"`
}

func pinCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "pin", ArgsUsage: "SERVER",
		Usage: "Review and approve a server's tools and instructions",
		Description: "It shows what is new or changed since the last pin, and asks. From then on, a tool that is new or has\n" +
			"changed cannot be found or called until you pin the server again.",
		UsageText: `pin everything
			pin everything --yes`,
		Flags: []cli.Flag{cmdutil.Switch("yes", "Approve without asking", "y")},
		Action: func(c *cli.Context) error {
			name := c.Args().First()
			progress := env.UI.Err.StartProgress("Waiting for " + name)
			review, err := env.Admin.ReviewPin(c.Context, name, env.Caller(""))
			progress.Stop()
			if err != nil {
				return err
			}
			return pin(c.Context, env.UI, env.Admin, review, c.Bool("yes"))
		},
	}
}

func pin(ctx context.Context, ui *cmdutil.UI, owner *admin.Admin, review *admin.PinReview, yes bool) error {
	name := review.Server
	answer := pinAnswer{Server: name, Changes: review.Changes, Approved: yes || len(review.Changes) == 0}
	if !ui.JSON {
		printChanges(ui, review.Changes)
		if !answer.Approved && ui.CanAsk() {
			line, _ := ui.ReadLine(ctx, "Approve this? [y/N]")
			answer.Approved = strings.EqualFold(line, "y") || strings.EqualFold(line, "yes")
		}
	}
	if !answer.Approved {
		return cmp.Or[error](ui.Done(answer, "Nothing was approved. To approve it: %s", ui.Command("pin", name, "--yes")), cmdutil.ExitFailed)
	}
	if err := owner.SavePin(review); err != nil {
		return err
	}
	if server, err := owner.Server(name); err != nil || !server.Config().Pinned { // a read-only file that has the key must not fail
		if err := edit.Update(ctx, ui.ConfigPath, func(d *edit.Document) error { return d.SetPinned(name, true) }); err != nil {
			return err
		}
	}
	if len(review.Changes) == 0 {
		return ui.Done(answer, "%s is pinned, and nothing has changed.", name)
	}
	return ui.Done(answer, "%s is pinned.", name)
}

func printChanges(ui *cmdutil.UI, changes []admin.PinChange) {
	for _, change := range changes {
		subject := "what the server says of itself"
		if change.Tool != "" {
			subject = "the tool " + change.Tool
		}
		ui.Out.Println(terminal.Bold(change.Status + ": " + subject))
		for _, line := range change.Removed {
			ui.Out.Println(terminal.Red("  - " + line))
		}
		for _, line := range change.Added {
			ui.Out.Println(terminal.Green("  + " + line))
		}
		ui.Out.Println()
	}
}

func unpinCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "unpin", ArgsUsage: "SERVER",
		Usage:     "Offer whatever a server lists, and forget what was approved",
		UsageText: "unpin everything",
		Action: func(c *cli.Context) error {
			name, path := c.Args().First(), env.UI.ConfigPath
			if err := edit.Update(c.Context, path, func(d *edit.Document) error { return d.SetPinned(name, false) }); err != nil {
				return err
			}
			if err := env.Admin.RemovePin(name); err != nil {
				return err
			}
			return env.UI.Done(editAnswer{name, "unpinned", path}, "%s is not pinned.", name)
		},
	}
}
