// Package approve has the commands by which the owner decides on calls that are held.
package approve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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

// reachWithin is how long an executable that holds a plan may take to announce itself again.
const reachWithin = 3 * live.AnnounceInterval

// Commands returns the group.
func Commands(env *cmdutil.Env) []*cli.Command {
	return []*cli.Command{approveCommand(env), denyCommand(env), authenticatorCommand(env)}
}

// An approver finds plans in the running executables, and sends them the verdicts.
type approver struct {
	ui        *cmdutil.UI
	owner     *admin.Admin
	instances live.Registry
}

// A waitingPlan is a plan, and the executable that holds it.
type waitingPlan struct {
	admin.Plan
	holder live.Instance
}

func approveCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "approve", ArgsUsage: "[HANDLE]",
		Usage:       "Show the calls that wait for your approval, and decide",
		Description: "Deletes are held, and whatever else the key confirm of a server names.\nWithout a terminal, and with --json, it only shows them.",
		UsageText: `approve
			approve q_k3v… --yes`,
		Flags: []cli.Flag{
			cmdutil.Switch("yes", "Approve the plan HANDLE without asking", "y"),
			cmdutil.Switch("rest", "With --yes, also approve that script's later calls of the same tools"),
		},
		Action: func(c *cli.Context) error {
			a := approver{env.UI, env.Admin, env.Instances}
			switch {
			case c.Bool("yes"):
				return a.decideUnasked(c.Context, admin.Verdict{Handle: c.Args().First(), Approved: true, Rest: c.Bool("rest")})
			case c.Bool("rest"):
				return cmdutil.UsageErrorf("--rest goes with --yes.")
			}
			return a.review(c.Context, c.Args().First())
		},
	}
}

func denyCommand(env *cmdutil.Env) *cli.Command {
	return &cli.Command{
		Name: "deny", ArgsUsage: "HANDLE",
		Usage:     "Refuse calls that wait for your approval",
		UsageText: "deny q_k3v…",
		Action: func(c *cli.Context) error {
			return approver{env.UI, env.Admin, env.Instances}.decideUnasked(c.Context, admin.Verdict{Handle: c.Args().First()})
		},
	}
}

// review shows the plans that can be reached, asks for a verdict on each, and fails if there may be others.
func (a approver) review(ctx context.Context, handle string) error {
	ui := a.ui
	plans, incomplete := a.find(ctx, handle)
	switch {
	case len(plans) == 0 && incomplete != nil:
		return incomplete
	case ui.JSON:
		return cmp.Or(ui.PrintJSON(map[string]any{"plans": plans}), incomplete)
	case len(plans) == 0:
		ui.Out.Println("Nothing waits for approval.")
	}
	for _, plan := range plans {
		PrintPlan(ui.Out, plan.Plan)
		if !ui.CanAsk() || !ui.Out.IsTerminal() {
			ui.Out.Println("To decide, run ", ui.Command("approve", plan.Handle, "--yes"), " or ", ui.Command("deny", plan.Handle), "\n\n")
			continue
		}
		verdict, decided := Ask(ctx, ui, plan.Plan)
		if ctx.Err() != nil {
			return fault.Interrupted(ctx)
		}
		if decided {
			if err := a.decide(ctx, plan, verdict); err != nil {
				return err
			}
		}
	}
	return incomplete
}

// find returns every plan or, unless handle is empty, the one that it names. An error says why some may be missing, and
// comes with those that were found.
func (a approver) find(ctx context.Context, handle string) ([]waitingPlan, error) {
	for deadline := time.Now().Add(reachWithin); ; time.Sleep(reachWithin / 20) {
		plans, silent := a.askInstances(ctx)
		if i := slices.IndexFunc(plans, func(plan waitingPlan) bool { return plan.Handle == handle }); i >= 0 {
			return plans[i : i+1], nil
		}
		unreached := a.owner.CountHeldWork() - len(plans)
		if silent == nil && unreached > 0 && ctx.Err() == nil && time.Now().Before(deadline) {
			continue
		}
		var err error
		switch unwritable := a.owner.CheckState(); {
		case silent != nil:
			err = silent
		case unreached > 0:
			err = fault.New(fault.ServerUnavailable, "work waits for approval in an executable that cannot be reached. If it stays so, restart the Worker, which sends none of the held calls. See the work: %s", a.ui.Command("status"))
		case unwritable != nil:
			err = fault.New(fault.ServerUnavailable, "what waits for approval is not known, since no executable can announce itself in the state folder: %v. Correct that, and try again.", unwritable)
		case handle != "":
			err = fault.New(fault.HandleNotFound, "no plan %.60q waits for approval. See which do: %s", handle, a.ui.Command("approve"))
		}
		if handle != "" {
			return nil, err
		}
		return plans, err
	}
}

// askInstances returns the plans of those that answer, and the error of one that does not.
func (a approver) askInstances(ctx context.Context) (waiting []waitingPlan, silent error) {
	waiting = []waitingPlan{}
	for _, instance := range a.instances.List(ctx) {
		plans, err := instance.Plans(ctx)
		if err != nil {
			silent = fault.New(fault.ServerUnavailable, "what waits in the instance %s is not known: %s", instance, fault.From(err).Message)
		}
		for _, plan := range plans {
			waiting = append(waiting, waitingPlan{plan, instance})
		}
	}
	return waiting, silent
}

func (a approver) decideUnasked(ctx context.Context, verdict admin.Verdict) error {
	if verdict.Handle == "" {
		return cmdutil.UsageErrorf("HANDLE is missing. See what waits: %s", a.ui.Command("approve"))
	}
	plans, err := a.find(ctx, verdict.Handle)
	if err != nil {
		return err
	}
	return a.decide(ctx, plans[0], verdict)
}

func (a approver) decide(ctx context.Context, plan waitingPlan, verdict admin.Verdict) error {
	if err := plan.holder.Decide(ctx, verdict); err != nil {
		return err
	}
	if !verdict.Approved {
		return a.ui.Done(verdict, "Denied: %s. Nothing was sent.", countCalls(plan.Calls))
	}
	return a.ui.Done(verdict, "Approved: %s.", countCalls(plan.Calls))
}

// PrintPlan ends with a count of the calls, which long arguments therefore cannot push off the screen.
func PrintPlan(out *terminal.Printer, plan admin.Plan) {
	out.Println(terminal.Bold("Plan "+plan.Handle), ", from ", terminal.Visible(plan.Caller), ", since ", plan.HeldAt.Local().Format(time.TimeOnly))
	for i, call := range plan.Calls {
		out.Println(fmt.Sprintf("%4d. ", i+1), terminal.Bold(toolName(call)), " ", terminal.VisibleJSON(call.Arguments), " ", terminal.Dim("("+terminal.Visible(call.Reason)+")"))
	}
	out.Println(terminal.Yellow("In all: " + countCalls(plan.Calls)))
}

func toolName(call ops.PlannedCall) string { return terminal.Visible(call.Server + " " + call.Tool) }

func countCalls(calls []ops.PlannedCall) string {
	counts := map[string]int{}
	for _, call := range calls {
		counts[toolName(call)]++
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " of ", name))
	}
	return strings.Join(parts, ", ")
}

// Ask asks for a verdict at the terminal. It leaves the plan undecided at the end of the input.
func Ask(ctx context.Context, ui *cmdutil.UI, plan admin.Plan) (verdict admin.Verdict, decided bool) {
	prompt := "Approve? [y]es, [n]o or [s]kip:"
	if plan.IsScript {
		prompt = "Approve? [y]es, yes and the [r]est of this script's calls of these tools, [n]o or [s]kip:"
	}
	for {
		line, ok := ui.ReadLine(ctx, prompt)
		switch word := strings.ToLower(line); {
		case !ok, word == "s", word == "skip":
			return admin.Verdict{Handle: plan.Handle, Reason: "nobody decided"}, false
		case word == "y", word == "yes":
			return admin.Verdict{Handle: plan.Handle, Approved: true}, true
		case plan.IsScript && (word == "r" || word == "rest"):
			return admin.Verdict{Handle: plan.Handle, Approved: true, Rest: true}, true
		case word == "n", word == "no":
			return admin.Verdict{Handle: plan.Handle}, true
		}
	}
}
