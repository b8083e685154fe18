// Package use has the commands that run the model's operations. Each makes an ops.Request of its line, and has a client
// send that to this process's service or, with --live, to a running executable.
package use

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/admin"
	"queqiao-mcp/ops/cli/internal/cmdutil"
	"queqiao-mcp/ops/cli/internal/terminal"
	"queqiao-mcp/ops/live"
)

// noteTimeout keeps a Worker that has hung from delaying a command for the sake of a note.
const noteTimeout = 300 * time.Millisecond

// Commands returns the group.
func Commands(env *cmdutil.Env) []*cli.Command {
	commands := []*cli.Command{
		serversCommand(env), searchCommand(env), describeCommand(env), callCommand(env), runCommand(env), saveCommand(env),
		resourcesCommand(env), readCommand(env), promptsCommand(env), refreshCommand(env), historyCommand(env), undoCommand(env),
	}
	for _, command := range commands {
		command.Flags = append(command.Flags,
			cmdutil.Switch("live", "Use the Worker's servers, or without a Worker keep them running between commands"),
			&cli.StringFlag{Name: "instance", Usage: "ID\tWhich executable --live uses, as status names it"},
			&cli.StringFlag{Name: "workspace", Usage: "ID\tAct as this Workspace"},
		)
	}
	return commands
}

// A backend is this process's Admin, or a live.Instance.
type backend interface {
	Do(context.Context, ops.Request, ops.Caller) ([]byte, error)
	Plans(context.Context) ([]admin.Plan, error)
	Decide(context.Context, admin.Verdict) error
}

// A client sends one command's requests.
type client struct {
	ui      *cmdutil.UI
	owner   *admin.Admin
	backend backend
	isLive  bool
	caller  ops.Caller
	saveTo  string        // from --save
	replies []ops.Request // from --answer, for the questions in their order
}

// A runner sends a command's request, and prints the answer.
type runner func(context.Context, *client, ops.Request) error

// operate applies the group's flags, and then calls run.
func operate(c *cli.Context, env *cmdutil.Env, request ops.Request, run runner) error {
	for _, name := range []string{"workspace", "instance"} {
		if c.IsSet(name) && c.String(name) == "" { // an unset shell variable must not mean the owner, or any instance
			return cmdutil.UsageErrorf("--%s needs an id.", name)
		}
	}
	replies, err := parseAnswerFlags(c)
	if err != nil {
		return err
	}
	cl := &client{
		ui: env.UI, owner: env.Admin, backend: env.Admin, isLive: c.Bool("live") || c.IsSet("instance"),
		caller: env.Caller(c.String("workspace")), saveTo: c.String("save"), replies: replies,
	}
	switch {
	case !cl.isLive:
		noteWorkersCopies(c.Context, env.UI, env.Instances, request.Server)
	case c.Bool("trace"):
		return cmdutil.UsageErrorf("--trace cannot show another executable's traffic. Leave out either it or --live.")
	default:
		instance, err := chooseInstance(c.Context, env.UI, env.Instances, c.String("instance"))
		if err != nil {
			return err
		}
		if err := introduce(env.UI, instance, env.Version); err != nil {
			return err
		}
		if request.Server != "" && !c.IsSet("workspace") && request.Operation != "refresh" {
			noteWorkspacesCopies(c.Context, env.UI, instance, request.Server)
		}
		cl.backend = instance
	}
	return explainUnseenScript(env.Admin, request, run(c.Context, cl, request))
}

// send sends one request, with progress on stderr while it is slow.
func (cl *client) send(ctx context.Context, request ops.Request) ([]byte, error) {
	progress := cl.ui.Err.StartProgress("Waiting for " + cmp.Or(request.Server, "servers"))
	defer progress.Stop()
	who := cl.caller
	who.OnProgress = func(p event.Progress) { progress.Report(progressText(p)) }
	return cl.backend.Do(ctx, request, who)
}

func progressText(p event.Progress) string {
	amount := fmt.Sprint(p.Progress)
	if p.Total > 0 {
		amount = fmt.Sprintf("%.0f%%", 100*p.Progress/p.Total)
	} else if p.Progress == 0 && p.Message != "" { // a task's status
		amount = ""
	}
	return strings.TrimSpace(amount + " " + p.Message)
}

// decode reads an operation's answer, and passes its error on.
func decode[Answer any](encoded []byte, err error) (answer Answer, _ error) {
	if err == nil {
		err = json.Unmarshal(encoded, &answer)
	}
	return answer, err
}

// show runs an operation to its end and prints its answer, as JSON or else through forPeople.
func show[Answer any](ctx context.Context, cl *client, request ops.Request, forPeople func(Answer)) (Answer, error) {
	encoded, err := cl.complete(ctx, ctx, request)
	answer, err := decode[Answer](encoded, err)
	if err != nil {
		return answer, err
	}
	if cl.ui.JSON {
		return answer, cl.ui.PrintJSON(json.RawMessage(encoded))
	}
	forPeople(answer)
	return answer, nil
}

// shownBy returns the runner of a command that has only to show its answer.
func shownBy[Answer any](forPeople func(*cmdutil.UI, ops.Request, Answer)) runner {
	return func(ctx context.Context, cl *client, request ops.Request) error {
		_, err := show(ctx, cl, request, func(answer Answer) { forPeople(cl.ui, request, answer) })
		return err
	}
}

// chooseInstance returns the instance with this id or, without an id, the Worker's or else the daemon.
func chooseInstance(ctx context.Context, ui *cmdutil.UI, registry live.Registry, id string) (live.Instance, error) {
	all := registry.List(ctx)
	candidates := slices.DeleteFunc(slices.Clone(all), func(instance live.Instance) bool {
		if id != "" {
			return instance.ID != id
		}
		return instance.Kind == live.Serve || instance.Kind == live.Daemon && slices.ContainsFunc(all, isWorker)
	})
	switch {
	case len(candidates) == 1:
		return candidates[0], nil
	case id != "":
		return live.Instance{}, cmdutil.UsageErrorf("There is no instance %q. See which are running: %s", id, ui.Command("status"))
	case len(candidates) == 0:
		return registry.StartDaemon(ctx, ui.Warn)
	}
	var choices strings.Builder
	for _, candidate := range candidates {
		fmt.Fprintf(&choices, "\n  --instance %s", candidate)
	}
	return live.Instance{}, cmdutil.UsageErrorf("Several Workers use this config. Choose one:%s", &choices)
}

func isWorker(instance live.Instance) bool { return instance.Kind == live.Worker }

// introduce says on stderr which instance the command will use, and refuses one of another version.
func introduce(ui *cmdutil.UI, instance live.Instance, version string) error {
	environment, cure := "the Worker's environment", "Restart the Worker, or use its version of this command."
	switch instance.Kind {
	case live.Serve:
		environment, cure = "the environment of its client", "Restart that client."
	case live.Daemon:
		environment, cure = "the environment of the command that started it, until you run stop", "End it with: "+ui.Command("stop")
	}
	if instance.Version != version {
		return fault.New(fault.ServerUnavailable, "the instance %s is version %s, and this command is %s. Nothing was sent. %s", instance.ID, instance.Version, version, cure)
	}
	ui.Err.Println(terminal.Dim("Using the instance " + instance.String() + ". Its servers have " + environment + "."))
	return nil
}

// noteWorkspacesCopies tells the owner that a server with perWorkspace has copies which this command does not reach.
func noteWorkspacesCopies(ctx context.Context, ui *cmdutil.UI, instance live.Instance, named string) {
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	states, _ := instance.ServerStates(ctx) // the note is only a courtesy
	for _, server := range states {
		if server.Server == named && server.WorkspaceID != "" {
			ui.Err.Println(terminal.Dim("The Workspace " + server.WorkspaceID + " has its own copy of " + named + ". To use that, name it with --workspace."))
		}
	}
}

// noteWorkersCopies tells a person that a Worker runs its own copy of the named server or, for "", of any.
func noteWorkersCopies(ctx context.Context, ui *cmdutil.UI, registry live.Registry, named string) {
	if !ui.Err.IsTerminal() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, noteTimeout)
	defer cancel()
	var running []string
	for _, instance := range registry.List(ctx) {
		states, _ := instance.ServerStates(ctx) // the note is only a courtesy
		for _, server := range states {
			if isWorker(instance) && (server.State == mcpclient.Starting || server.State == mcpclient.Ready) && (named == "" || named == server.Server) {
				running = append(running, server.Server)
			}
		}
	}
	if slices.Sort(running); len(running) > 0 {
		ui.Err.Println(terminal.Dim("A Worker has its own copy of " + strings.Join(slices.Compact(running), ", ") + ", which this command does not touch. To use that, add --live."))
	}
}
