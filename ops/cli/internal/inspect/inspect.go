// Package inspect has the commands that show what is wrong, what runs and what has happened.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
	"queqiao-mcp/ops/live"
)

// Commands returns the group.
func Commands(env *cmdutil.Env) []*cli.Command {
	return []*cli.Command{doctorCommand(env), logsCommand(env), activityCommand(env), scriptsCommand(env), statusCommand(env), stopCommand(env)}
}

const doctorCaveat = "This checked the environment of this terminal. A Worker has the variables and PATH that it was\n" +
	"started with: after changing them, restart it from a new terminal."

func doctorCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "doctor", ArgsUsage: "[SERVER...]",
		Usage: "Check the config, and connect to each server",
		Description: "It gives the cause and the cure of each problem, and then exits with status 1.\n" +
			"It warns of a name in a list of tools that no tool bears, and of a server that seems to want a key.\n" +
			"A server has 30 seconds to answer, unless you give --timeout.",
		UsageText: `doctor
			doctor everything --timeout 5m`,
		Action: func(c *cli.Context) error {
			progress := env.UI.Err.StartProgress("Connecting to servers")
			general, servers, err := env.Admin.Doctor(c.Context, c.Args().Slice(), env.Caller(""))
			progress.Stop()
			if c.Err() != nil {
				return cmdutil.ExitFailed
			} else if err != nil {
				return err
			}
			return printCheckups(env.UI, env.Version, general, servers)
		},
	}
}

func printCheckups(ui *cmdutil.UI, version string, general admin.Checkup, servers []admin.Checkup) (err error) {
	all := append([]admin.Checkup{general}, servers...)
	if slices.ContainsFunc(all, admin.Checkup.Failed) {
		err = cmdutil.ExitFailed
	}
	if ui.JSON {
		return cmp.Or(ui.PrintJSON(map[string]any{"ok": err == nil, "checks": general.Checks, "servers": servers, "note": doctorCaveat}), err)
	}
	paints := map[admin.Grade]func(string) terminal.Span{
		admin.Fine: terminal.Green, admin.Skipped: terminal.Dim, admin.Advice: terminal.Plain, admin.Warning: terminal.Yellow, admin.Problem: terminal.Red,
	}
	for _, checkup := range all {
		ui.Out.Println(terminal.Bold(cmp.Or(checkup.Server, cmdutil.Program+" "+version)))
		for _, check := range checkup.Checks {
			detail := strings.ReplaceAll(strings.TrimSpace(check.Detail), "\n", "\n"+strings.Repeat(" ", 20))
			ui.Out.Println("  ", paints[check.Status](fmt.Sprintf("%-9s", check.Status)), fmt.Sprintf("%-9s", check.Name), detail)
		}
		ui.Out.Println()
	}
	ui.Out.Println(doctorCaveat)
	return err
}

func scriptsCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name:        "scripts",
		Usage:       "List the saved scripts, whose they are, their files and earlier versions",
		Description: "To change or remove one, edit or delete its file.",
		UsageText:   "scripts",
		Action:      func(*cli.Context) error { return printScripts(env.UI, env.Admin.SavedScripts()) },
	}
}

func printScripts(ui *cmdutil.UI, scripts []admin.SavedScript) error {
	if ui.JSON {
		return ui.PrintJSON(map[string]any{"scripts": scripts})
	}
	if len(scripts) == 0 {
		ui.Out.Println("No script is saved.")
	}
	for _, one := range scripts { // not a table, which would cut the paths
		ui.Out.Println(terminal.Bold(one.Name), " (", terminal.Plain(one.Owner), ") ", terminal.Plain(one.Description))
		ui.Out.Println("  ", terminal.Dim(one.Path))
		if len(one.Versions) > 0 {
			ui.Out.Println("  ", terminal.Dim(fmt.Sprintf("Earlier versions: %d, the newest in %s", len(one.Versions), one.Versions[0])))
		}
		if one.Error != "" {
			ui.Out.Println("  ", terminal.Red("It cannot be used: "+one.Error))
		}
	}
	return nil
}

type instanceStatus struct {
	live.Instance
	Servers []admin.ServerState `json:"servers"`
	Error   *fault.Error        `json:"error,omitempty"` // why its servers are not known
}

func statusCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name:        "status",
		Usage:       "Show the running executables, the state of their servers, and the model's recent work",
		Description: "A Worker starts its executable when the model first uses mcp.",
		UsageText:   "status",
		Action:      func(c *cli.Context) error { return status(c.Context, env.UI, env.Instances, env.Admin) },
	}
}

func status(ctx context.Context, ui *cmdutil.UI, registry live.Registry, owner *admin.Admin) error {
	statuses := []instanceStatus{}
	for _, instance := range registry.List(ctx) {
		states, err := instance.ServerStates(ctx)
		statuses = append(statuses, instanceStatus{instance, append([]admin.ServerState{}, states...), fault.From(err)})
	}
	work := owner.AllWork()
	if ui.JSON {
		return ui.PrintJSON(map[string]any{"instances": statuses, "work": work, "configPath": ui.ConfigPath})
	}
	if len(statuses) == 0 {
		ui.Out.Println("No executable is running for ", ui.ConfigPath, ". A Worker starts one when the model first uses mcp.")
	}
	for i, status := range statuses {
		if i > 0 {
			ui.Out.Println()
		}
		printInstance(ui, status)
	}
	printWork(ui, work)
	return nil
}

func printWork(ui *cmdutil.UI, all []ops.ListedWork) {
	var rows [][]terminal.Span
	for _, work := range all {
		what := strings.TrimSpace(work.Operation + " " + work.Server + " " + work.Tool)
		rows = append(rows, []terminal.Span{
			terminal.Bold(work.Handle), terminal.Plain(work.Caller), terminal.Plain(work.Status), terminal.Plain(work.StartedAt.Local().Format(time.DateTime)), terminal.Plain(what),
		})
	}
	if len(rows) > 0 {
		ui.Out.Println()
		ui.Out.Table([]string{"WORK", "CALLER", "STATUS", "STARTED", "WHAT"}, rows)
	}
}

func printInstance(ui *cmdutil.UI, status instanceStatus) {
	ui.Out.Println(terminal.Bold("Instance "+status.String()), ", version ", terminal.Plain(status.Version))
	if status.Error != nil {
		ui.Out.Println(terminal.Red(status.Error.Message))
		return
	}
	var rows [][]terminal.Span
	for _, server := range status.Servers {
		problem := ""
		if server.Error != nil {
			problem = server.Error.Error()
		}
		state := cmdutil.StateSpan(server.State)
		if server.Disabled && server.Error == nil {
			state = terminal.Dim("disabled")
		}
		rows = append(rows, []terminal.Span{terminal.Bold(server.Server), terminal.Plain(server.WorkspaceID), state, terminal.Plain(problem)})
	}
	ui.Out.Table([]string{"SERVER", "WORKSPACE", "STATE", "LAST ERROR"}, rows)
}

func stopCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name:        "stop",
		Usage:       "End the executable that --live kept running, and its servers",
		Description: "It never ends a Worker's executable.",
		UsageText:   "stop",
		Action: func(c *cli.Context) error {
			instance, found, err := env.Instances.StopDaemon(c.Context)
			if err != nil {
				return err
			}
			if !found {
				return env.UI.Done(map[string]any{"stopped": false}, "No kept executable is running.")
			}
			return env.UI.Done(map[string]any{"stopped": true, "instance": instance}, "Stopped the instance %s and its servers.", instance.ID)
		},
	}
}
