package inspect

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// This file has the commands that print a log, and can follow it.

const (
	followInterval = 200 * time.Millisecond
	// tableBatch is how many rows are aligned before they are printed.
	tableBatch = 1000
)

func followFlag() cli.Flag {
	return cmdutil.Switch("follow", "Keep printing new lines, until Ctrl-C", "f")
}

// follow calls showNew again and again until Ctrl-C.
func follow(ctx context.Context, showNew func() error) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
		if err := showNew(); err != nil {
			return err
		}
	}
}

func logsCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "logs", ArgsUsage: "SERVER",
		Usage:       "Show what a server printed",
		Description: "The log covers runs by a Worker too. Secrets are left out of it.",
		UsageText: `logs everything
			logs everything --follow`,
		Flags: []cli.Flag{followFlag()},
		Action: func(c *cli.Context) error {
			return showLog(c.Context, env.UI, env.Admin, c.Args().First(), c.Bool("follow"))
		},
	}
}

func showLog(ctx context.Context, ui *cmdutil.UI, owner *admin.Admin, server string, follows bool) error {
	log, isEmpty := owner.ServerLog(server), true
	showNew := func() error {
		for {
			lines, err := log.Next()
			if len(lines) == 0 || err != nil {
				return err
			}
			isEmpty = false
			if _, err := ui.Out.Write(lines); err != nil {
				return err
			}
		}
	}
	if err := showNew(); err != nil {
		return err
	}
	if isEmpty { // the name is checked only now, since a removed or broken entry may still have a log
		if _, err := owner.Server(server); err != nil {
			return err
		}
		ui.Err.Println(server, " has printed nothing yet.")
	}
	if !follows {
		return nil
	}
	return follow(ctx, showNew)
}

func activityCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name:  "activity",
		Usage: "Show which tools were called, by whom, and how that ended",
		Description: "It covers every Worker and command, refused calls and those of scripts included. Results are never\n" +
			"recorded. Arguments, errors and scripts' code are, if the config has \"activity\": \"details\".\n" +
			"--json prints a line of JSON for each call.",
		UsageText: `activity
			activity --server everything --follow
			activity --failed
			activity --run 5ircftzr`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "server", Aliases: []string{"s"}, Usage: "SERVER\tShow only the calls to this server"},
			cmdutil.Switch("failed", "Show only what failed or was refused"),
			&cli.StringFlag{Name: "run", Usage: "ID\tShow one script and its calls; the column RUN has its id"},
			cmdutil.Switch("scripts", "Show how scripts ended, in place of calls"),
			followFlag(),
		},
		Action: func(c *cli.Context) error {
			for _, name := range []string{"run", "server"} {
				if c.IsSet(name) && c.String(name) == "" {
					return cmdutil.UsageErrorf("--%s needs an id or a name.", name)
				}
			}
			filter := admin.ActivityFilter{Server: c.String("server"), Run: c.String("run"), Failed: c.Bool("failed"), Scripts: c.Bool("scripts")}
			return showActivity(c.Context, env.UI, env.Admin, filter, c.Bool("follow"))
		},
	}
}

func showActivity(ctx context.Context, ui *cmdutil.UI, owner *admin.Admin, filter admin.ActivityFilter, follows bool) error {
	record, printer := owner.Activity(filter), &activityPrinter{ui: ui, follows: follows}
	showNew := func() error {
		err := record.ReadNew(printer.print)
		printer.flush()
		return cmp.Or(err, ui.Out.Err())
	}
	if err := showNew(); err != nil {
		return err
	}
	if !ui.JSON && printer.table == nil {
		ui.Err.Println("No such call is on record yet.")
	}
	if current, _ := owner.Config(); !ui.JSON && (filter.Run != "" || filter.Scripts) && !printer.hasCode && !current.ActivityDetails {
		ui.Err.Println("To record scripts and arguments from now on: ", ui.Command("config", "set", "activity", "details"))
	}
	if !follows {
		return nil
	}
	return follow(ctx, showNew)
}

// An activityPrinter prints entries as lines of JSON, or as one table.
type activityPrinter struct {
	ui      *cmdutil.UI
	follows bool

	rows                [][]terminal.Span      // not yet printed
	table               *terminal.GrowingTable // nil until a row is printed
	hasDetails, hasCode bool
}

func (p *activityPrinter) print(entry admin.ActivityEntry, line []byte) error {
	if p.ui.JSON {
		_, err := p.ui.Out.Write(line)
		return err
	}
	if entry.Code != "" {
		p.hasCode = true
		p.ui.Out.Println(strings.TrimRight(entry.Code, "\r\n"), "\n\n")
	}
	p.hasDetails = p.hasDetails || details(entry) != ""
	if p.rows = append(p.rows, activityRow(entry)); len(p.rows) == tableBatch {
		p.flush()
	}
	return p.ui.Out.Err()
}

func (p *activityPrinter) flush() {
	if len(p.rows) == 0 {
		return
	}
	if p.table == nil {
		title := ""
		if p.hasDetails || p.follows || len(p.rows) == tableBatch { // later rows may have some
			title = "DETAILS"
		}
		// A terminal cuts the last column to fit, so an empty one follows the details.
		p.table = p.ui.Out.NewGrowingTable("TIME", "WORKSPACE", "SERVER", "TOOL", "OUTCOME", "MS", "BYTES", "RUN", title, "")
	}
	p.table.Add(p.rows)
	p.rows = p.rows[:0]
}

func activityRow(entry admin.ActivityEntry) []terminal.Span {
	paint := terminal.Red
	if !entry.Failed() {
		paint = terminal.Green
	}
	server := cmp.Or(entry.Server, "(script)")
	if entry.Server == "" && entry.Tool == "undo" {
		server = "-"
	}
	return []terminal.Span{
		terminal.Dim(entry.Time.Local().Format(time.DateTime)), terminal.Plain(cmp.Or(entry.WorkspaceID, "("+cmp.Or(entry.Via, "owner")+")")),
		terminal.Plain(server), terminal.Bold(entry.Tool), paint(entry.Outcome),
		terminal.Plain(strconv.FormatInt(entry.Ms, 10)), terminal.Plain(strconv.Itoa(entry.Bytes)), terminal.Dim(entry.Run),
		terminal.Plain(details(entry)), {},
	}
}

// details puts our own words first, so that no argument or error can pass for them.
func details(entry admin.ActivityEntry) string {
	var parts []string
	for _, part := range [][2]string{{"via ", entry.Via}, {"approved by ", entry.ApprovedBy}, {"", string(entry.Arguments)}, {"error: ", entry.Error}} {
		if label, text := part[0], part[1]; text != "" {
			parts = append(parts, label+text)
		}
	}
	return strings.Join(parts, "; ")
}
