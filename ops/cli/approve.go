package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
)

// A waitingPlan is a plan, and the executable that holds it.
type waitingPlan struct {
	ops.Plan
	holder backend
}

func (s *session) approveCommand() *cli.Command {
	return &cli.Command{
		Name: "approve", ArgsUsage: "[HANDLE]", Category: categoryApprove,
		Usage:       "Show the calls that wait for your approval, and decide",
		Description: "The key confirm of a server holds them. Without a terminal, and with --json, it only shows them.",
		UsageText: `approve
			approve q_k3v… --yes`,
		Flags: []cli.Flag{
			switchFlag("yes", "Approve the plan HANDLE without asking", "y"),
			switchFlag("rest", "With --yes, also approve that script's later calls of the same tools"),
		},
		Action: s.action(s.approve),
	}
}

func (s *session) denyCommand() *cli.Command {
	return &cli.Command{
		Name: "deny", ArgsUsage: "HANDLE", Category: categoryApprove,
		Usage:     "Refuse calls that wait for your approval",
		UsageText: "deny q_k3v…",
		Action:    s.action(func(c *cli.Context) error { return s.decideUnasked(c, ops.Verdict{Handle: c.Args().First()}) }),
	}
}

func (s *session) approve(c *cli.Context) error {
	switch {
	case c.Bool("yes"):
		return s.decideUnasked(c, ops.Verdict{Handle: c.Args().First(), Approved: true, Rest: c.Bool("rest")})
	case c.Bool("rest"):
		return usageErrorf("--rest goes with --yes.")
	}
	plans, err := s.waitingPlans(c, c.Args().First())
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return s.printJSON(map[string]any{"plans": plans})
	}
	if len(plans) == 0 {
		s.stdout.Println("Nothing waits for approval.")
	}
	for _, plan := range plans {
		printPlan(s.stdout, plan.Plan)
		if !s.canAsk() || !s.stdout.IsTerminal() {
			s.stdout.Println("To decide, run ", s.command("approve", plan.Handle, "--yes"), " or ", s.command("deny", plan.Handle), "\n\n")
			continue
		}
		verdict, decided := s.askForVerdict(plan.Plan)
		if s.interrupted.Err() != nil {
			return fault.Interrupted(s.interrupted)
		}
		if decided {
			if err := s.decide(c, plan, verdict); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) canAsk() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// waitingPlans returns the plans of every running executable or, unless handle is empty, the one that it names.
func (s *session) waitingPlans(c *cli.Context, handle string) ([]waitingPlan, error) {
	waiting := []waitingPlan{}
	for _, instance := range s.registry().List(c.Context) {
		plans, err := instance.Plans(c.Context)
		if err != nil {
			s.warn("What waits in the instance " + describeInstance(instance) + " is not known: " + err.Error())
		}
		for _, plan := range plans {
			if handle == "" || handle == plan.Handle {
				waiting = append(waiting, waitingPlan{plan, instance})
			}
		}
	}
	if handle != "" && len(waiting) == 0 {
		return nil, fault.New(fault.HandleNotFound, "no plan %.60q waits for approval. See which do: %s", handle, s.command("approve"))
	}
	return waiting, nil
}

func (s *session) decideUnasked(c *cli.Context, verdict ops.Verdict) error {
	if verdict.Handle == "" {
		return usageErrorf("HANDLE is missing. See what waits: %s", s.command("approve"))
	}
	plans, err := s.waitingPlans(c, verdict.Handle)
	if err != nil {
		return err
	}
	return s.decide(c, plans[0], verdict)
}

func (s *session) decide(c *cli.Context, plan waitingPlan, verdict ops.Verdict) error {
	if err := plan.holder.Decide(c.Context, verdict); err != nil {
		return err
	}
	if !verdict.Approved {
		return s.done(c, verdict, "Denied: %s. Nothing was sent.", countCalls(plan.Calls))
	}
	return s.done(c, verdict, "Approved: %s.", countCalls(plan.Calls))
}

// printPlan ends with a count of the calls, which long arguments therefore cannot push off the screen.
func printPlan(out *terminal.Printer, plan ops.Plan) {
	out.Println(terminal.Bold("Plan "+plan.Handle), ", from ", terminal.Visible(plan.Caller), ", since ", plan.HeldAt.Local().Format(time.TimeOnly))
	for i, call := range plan.Calls {
		out.Println(fmt.Sprintf("%4d. ", i+1), terminal.Bold(toolName(call)), " ", terminal.VisibleJSON(call.Arguments))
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

// askForVerdict leaves the plan undecided at the end of the input.
func (s *session) askForVerdict(plan ops.Plan) (verdict ops.Verdict, decided bool) {
	prompt := "Approve? [y]es, [n]o or [s]kip:"
	if plan.IsScript {
		prompt = "Approve? [y]es, yes and the [r]est of this script's calls of these tools, [n]o or [s]kip:"
	}
	for {
		line, ok := s.readLine(prompt)
		switch word := strings.ToLower(line); {
		case !ok, word == "s", word == "skip":
			return ops.Verdict{Handle: plan.Handle}, false
		case word == "y", word == "yes":
			return ops.Verdict{Handle: plan.Handle, Approved: true}, true
		case plan.IsScript && (word == "r" || word == "rest"):
			return ops.Verdict{Handle: plan.Handle, Approved: true, Rest: true}, true
		case word == "n", word == "no":
			return ops.Verdict{Handle: plan.Handle}, true
		}
	}
}

// decideOwnPlan handles the plan of a command that acts as a Workspace, and returns the work's next answer. --answer
// replies as the model would. Otherwise the person at the terminal decides, and without one nothing is approved.
func (s *session) decideOwnPlan(handle string) ([]byte, error) {
	if given := s.answers.given; len(given) > 0 {
		s.answers.given = given[1:]
		given[0].Operation, given[0].Handle = "answer", handle
		return s.send(s.interrupted, given[0], s.caller())
	}
	plans, err := s.backend.Plans(s.interrupted)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(plans, func(plan ops.Plan) bool { return plan.Handle == handle }); i >= 0 {
		printPlan(s.stderr, plans[i])
		verdict := ops.Verdict{Handle: handle}
		if s.canAsk() {
			verdict, _ = s.askForVerdict(plans[i])
		} else {
			s.warn(`There is no terminal at which to approve this. Leave out --workspace, or give an authenticator's code with --answer, as JSON or in a @FILE: {"code": "123456"}`)
		}
		if s.interrupted.Err() != nil {
			return nil, fault.Interrupted(s.interrupted)
		}
		if err := s.backend.Decide(s.interrupted, verdict); err != nil {
			s.warn(fault.From(err).Message) // what became of the work still matters
		}
	}
	return s.send(s.interrupted, ops.Request{Operation: "wait", Handle: handle}, s.caller())
}
