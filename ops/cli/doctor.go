package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/cli/internal/terminal"
)

const (
	doctorTimeout  = 30 * time.Second
	doctorParallel = 8
	doctorCaveat   = "This checked the environment of this terminal. A Worker has the variables and PATH that it was\n" +
		"started with: after changing them, restart it from a new terminal."
)

// A checkup holds the checks of the setup as a whole, or of one server.
type checkup struct {
	Server string  `json:"server,omitempty"`
	Checks []check `json:"checks"`
	// unguarded names the server's destructive tools, if its entry sets no limit.
	unguarded []string
}

type check struct {
	Name   string  `json:"name"`
	Status verdict `json:"status"`
	Detail string  `json:"detail"`
}

type verdict string

const (
	fine    verdict = "ok"
	skipped verdict = "skipped"
	advice  verdict = "advice"
	warning verdict = "warning"
	problem verdict = "problem"
)

func (c *checkup) add(status verdict, name string, detail any) {
	c.Checks = append(c.Checks, check{name, status, fmt.Sprint(detail)})
}

func (c checkup) failed() bool {
	return slices.ContainsFunc(c.Checks, func(one check) bool { return one.Status == problem })
}

func (s *session) doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", ArgsUsage: "[SERVER...]", Category: categoryInspect,
		Usage: "Check the config, and connect to each server",
		Description: "It gives the cause and the cure of each problem, and then exits with status 1.\n" +
			"It warns of a server whose folders reach the config or our secrets, or that seems to want a key.\n" +
			"A server has 30 seconds to answer, unless you give --timeout.",
		UsageText: `doctor
			doctor everything --timeout 5m`,
		Action: s.action(s.doctor),
	}
}

func (s *session) doctor(c *cli.Context) error {
	servers, err := s.serversNamed(c.Args().Slice())
	if err != nil {
		return err
	}
	setup, checkups := s.checkSetup(c.Context), s.checkServers(c.Context, servers)
	if c.Err() != nil {
		return exitFailed
	}
	s.adviseConfirm(checkups, &setup)
	failed := setup.failed() || slices.ContainsFunc(checkups, checkup.failed)
	if c.Bool("json") {
		err = s.printJSON(map[string]any{"ok": !failed, "checks": setup.Checks, "servers": checkups, "note": doctorCaveat})
	} else {
		for _, one := range append([]checkup{setup}, checkups...) {
			s.printCheckup(one)
		}
		s.stdout.Println(doctorCaveat)
	}
	if failed {
		return exitFailed
	}
	return err
}

// serversNamed returns every server if it is given no name.
func (s *session) serversNamed(names []string) ([]*config.Server, error) {
	if len(names) == 0 {
		names = s.serverNames()
	}
	var servers []*config.Server
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		server, err := s.service.Entry(name)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func (s *session) checkSetup(ctx context.Context) (result checkup) {
	current, err := s.service.Config()
	switch {
	case err != nil:
		result.add(problem, "config", err)
	case len(current.Servers) == 0:
		result.add(warning, "config", s.noServers())
	default:
		result.add(fine, "config", s.configPath)
	}
	for _, text := range current.Warnings {
		result.add(warning, "config", text)
	}
	if err == nil && !current.Client.Set {
		result.add(advice, "client", "ChatGPT is reported to give up after a minute, and to cut long answers. To answer within its limits: "+
			s.command("config", "set", "client", "chatgpt"))
	}
	s.checkOutputFolder(current, &result)
	for _, script := range s.service.SavedScripts(ctx, true) {
		if script.Error != "" {
			result.add(problem, "script", script.Path+" cannot be used: "+script.Error)
		}
	}
	if err := s.tryWriting(); err != nil {
		result.add(problem, "state", fmt.Sprintf("%v. Set QUEQIAO_MCP_STATE_DIR to a folder that you can write in.", err))
	} else {
		result.add(fine, "state", s.state)
	}
	return result
}

func (s *session) tryWriting() error {
	path := s.state.Path(fmt.Sprint("doctor-", os.Getpid()))
	if err := state.WriteFile(path, []byte("a full disk still takes an empty file")); err != nil {
		return err
	}
	return os.Remove(path)
}

func (s *session) checkServers(ctx context.Context, servers []*config.Server) []checkup {
	defer s.stderr.StartProgress("Connecting to servers").Stop()
	checkups := make([]checkup, len(servers))
	var group errgroup.Group
	group.SetLimit(doctorParallel)
	for i, server := range servers {
		group.Go(func() error {
			checkups[i] = s.checkServer(ctx, server)
			return nil
		})
	}
	_ = group.Wait()
	return checkups
}

func (s *session) checkServer(ctx context.Context, entry *config.Server) checkup {
	result := checkup{Server: entry.Name}
	if entry.Err == nil && !entry.Enabled {
		result.add(skipped, "config", "Disabled. To use it: "+s.command("enable", entry.Name))
		return result
	}
	server, err := s.service.Inspect(entry.Name)
	if err != nil {
		result.add(problem, "config", err)
		return result
	}
	s.checkConnection(ctx, server.Launch, &result)
	if connected, err := s.service.Inspect(entry.Name); err == nil { // now with its tools
		server = connected
	}
	checkTools(entry, server, &result)
	s.checkFolders(entry, server, &result)
	s.checkWantedKeys(server, &result)
	return result
}

func (s *session) checkConnection(ctx context.Context, launch *config.Launch, result *checkup) {
	if launch.Transport == config.Stdio {
		path, err := mcpclient.LookPath(launch)
		if err != nil {
			result.add(problem, "command", err)
			return
		}
		result.add(fine, "command", path)
	}
	started := time.Now()
	server, err := s.connect(ctx, result.Server)
	took := time.Since(started).Round(time.Millisecond)
	if launch.Transport != config.Stdio { // after connecting, which may renew a login or find that one is needed
		s.checkLogin(result)
	}
	if err != nil {
		result.add(problem, "connect", err)
		return
	}
	result.add(fine, "connect", fmt.Sprintf("%s, protocol %s, %d tools", took, server.ProtocolVersion, server.Tools))
	if server.UnapprovedTools > 0 {
		result.add(warning, "pin", fmt.Sprintf("%d of its tools are withheld until you approve them: %s", server.UnapprovedTools, s.command("pin", result.Server)))
	}
	if server.Name == program {
		result.add(warning, "serve", "It is queqiao-mcp's own serve, which acts as you. If it reads this config, a Workspace can pass its limits through it.")
	}
}

func (s *session) checkLogin(result *checkup) {
	switch login, err := s.service.LoginState(result.Server); {
	case fault.Is(err, fault.InvalidRequest): // its entry brings the credentials
	case err != nil:
		result.add(problem, "login", err)
	case login.Needed:
		result.add(problem, "login", fmt.Sprintf("%s. Run: %s", login, s.command("login", result.Server)))
	case login.LoggedIn:
		result.add(fine, "login", login)
	}
}

// connect makes a real connection, whatever the catalogue holds.
func (s *session) connect(ctx context.Context, name string) (*ops.ServerDescription, error) {
	caller := s.caller()
	caller.Timeout, caller.Relist = cmp.Or(s.timeout, doctorTimeout), true
	answer, err := decode[ops.DescribeAnswer](s.service.Do(ctx, ops.Request{Operation: "describe", Server: name}, caller))
	return answer.Server, err
}

func (s *session) printCheckup(c checkup) {
	s.stdout.Println(terminal.Bold(cmp.Or(c.Server, program+" "+s.version)))
	for _, check := range c.Checks {
		paint := map[verdict]func(string) terminal.Span{
			fine: terminal.Green, skipped: terminal.Dim, advice: terminal.Plain, warning: terminal.Yellow, problem: terminal.Red,
		}[check.Status]
		detail := strings.ReplaceAll(strings.TrimSpace(check.Detail), "\n", "\n"+strings.Repeat(" ", 20))
		s.stdout.Println("  ", paint(fmt.Sprintf("%-9s", check.Status)), fmt.Sprintf("%-9s", check.Name), detail)
	}
	s.stdout.Println()
}
