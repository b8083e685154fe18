package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/mcpclient/serverlog"
	"queqiao-mcp/mcpclient/state"
	"queqiao-mcp/mcpclient/suggest"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/policy"
	"queqiao-mcp/ops/internal/script"
)

const (
	doctorTimeout  = 30 * time.Second
	doctorParallel = 8
)

// A Checkup holds the checks of the setup as a whole, or of one server.
type Checkup struct {
	Server string  `json:"server,omitempty"`
	Checks []Check `json:"checks"`
	// deletingTool is a tool whose calls the model may approve by itself, although they delete.
	deletingTool string
}

// A Check is one finding. The Detail of a bad one has its cause and its cure.
type Check struct {
	Name   string `json:"name"`
	Status Grade  `json:"status"`
	Detail string `json:"detail"`
}

// A Grade says how a check came out.
type Grade string

// The grades.
const (
	Fine    Grade = "ok"
	Skipped Grade = "skipped"
	Advice  Grade = "advice"
	Warning Grade = "warning"
	Problem Grade = "problem"
)

func (c *Checkup) add(status Grade, name string, detail any) {
	c.Checks = append(c.Checks, Check{name, status, fmt.Sprint(detail)})
}

// Failed reports whether a check found a problem.
func (c Checkup) Failed() bool {
	return slices.ContainsFunc(c.Checks, func(one Check) bool { return one.Status == Problem })
}

// Doctor checks the setup, and connects to the named servers or, without names, to all.
func (a *Admin) Doctor(ctx context.Context, names []string, who ops.Caller) (setup Checkup, servers []Checkup, _ error) {
	if len(names) == 0 {
		names = a.ServerNames()
	}
	var named []*mcpclient.Server
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		server, err := a.Server(name)
		if err != nil {
			return setup, nil, err
		}
		named = append(named, server)
	}
	who.Timeout = cmp.Or(who.Timeout, doctorTimeout)
	setup, servers = a.checkSetup(ctx, who.Root), make([]Checkup, len(named))
	var group errgroup.Group
	group.SetLimit(doctorParallel)
	for i, server := range named {
		group.Go(func() error {
			servers[i] = a.checkServer(ctx, server, who)
			return nil
		})
	}
	_ = group.Wait()
	a.adviseConfirm(servers, &setup)
	return setup, servers, nil
}

func (a *Admin) checkSetup(ctx context.Context, root string) (result Checkup) {
	current, err := a.Config()
	switch {
	case err != nil:
		result.add(Problem, "config", err)
	case len(current.Servers) == 0:
		result.add(Warning, "config", NoServers(a.configPath))
	default:
		result.add(Fine, "config", a.configPath)
	}
	for _, text := range current.Warnings {
		result.add(Warning, "config", text)
	}
	if folder, err := current.OutputFolderFor("", root); err != nil {
		result.add(Problem, "output", err)
	} else if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		result.add(Problem, "output", fmt.Sprintf(`%s is a file. Name a folder in "outputFolder".`, folder))
	} else if folder != "" {
		result.add(Fine, "output", folder)
	}
	for _, one := range a.parts.Saved.All() {
		if one.Err != nil {
			result.add(Problem, "script", fmt.Sprintf("%s cannot be used: %v.", one.Path, one.Err))
			continue
		}
		code, err := one.Code()
		if err := cmp.Or(err, script.Check(ctx, code)); err != nil {
			result.add(Problem, "script", one.Path+" cannot be used: "+fault.From(err).Message)
		}
	}
	if err := a.CheckState(); err != nil {
		result.add(Problem, "state", fmt.Sprintf("%v. Set QUEQIAO_MCP_STATE_DIR to a folder that you can write in.", err))
	} else {
		result.add(Fine, "state", a.state)
	}
	return result
}

// CheckState returns why no file can be written in the state folder, or nil.
func (a *Admin) CheckState() error {
	path := a.state.Path(fmt.Sprint("doctor-", os.Getpid()))
	if err := state.WriteFile(path, []byte("a full disk still takes an empty file")); err != nil {
		return err
	}
	return os.Remove(path)
}

func (a *Admin) checkServer(ctx context.Context, server *mcpclient.Server, who ops.Caller) Checkup {
	entry, result := server.Config(), Checkup{Server: server.Name}
	if entry.Err == nil && !entry.Enabled {
		result.add(Skipped, "config", "Disabled. To use it: "+a.command("enable", entry.Name))
		return result
	}
	launch, err := server.Resolve()
	if err != nil {
		result.add(Problem, "config", err)
		return result
	}
	a.checkConnection(ctx, server, launch, who, &result)
	checkTools(entry, server.Cached(), &result)
	checkFolders(server, launch, &result)
	a.checkWantedKeys(server, launch, &result)
	return result
}

// checkConnection makes a real connection, whatever the catalogue holds.
func (a *Admin) checkConnection(ctx context.Context, server *mcpclient.Server, launch *config.Launch, who ops.Caller, result *Checkup) {
	if launch.Transport == config.Stdio {
		path, err := mcpclient.LookPath(launch)
		if err != nil {
			result.add(Problem, "command", err)
			return
		}
		result.add(Fine, "command", path)
	}
	started := time.Now()
	encoded, err := a.Do(ctx, ops.Request{Operation: "describe", Server: result.Server, Relist: true}, who)
	took := time.Since(started).Round(time.Millisecond)
	if launch.Transport != config.Stdio { // after connecting, which may renew a login or find that one is needed
		a.checkLogin(server, result)
	}
	var answer ops.DescribeAnswer
	if err = cmp.Or(err, json.Unmarshal(encoded, &answer)); err != nil {
		result.add(Problem, "connect", err)
		return
	}
	described := answer.Server
	result.add(Fine, "connect", fmt.Sprintf("%s, protocol %s, %d tools", took, described.ProtocolVersion, described.Tools))
	if described.UnapprovedTools > 0 {
		result.add(Warning, "pin", fmt.Sprintf("%d of its tools are withheld until you approve them: %s", described.UnapprovedTools, a.command("pin", result.Server)))
	}
	if described.Name == "queqiao-mcp" {
		result.add(Warning, "serve", "It is queqiao-mcp's own serve, which acts as you. If it reads this config, a Workspace can pass its limits through it.")
	}
}

func (a *Admin) checkLogin(server *mcpclient.Server, result *Checkup) {
	switch login, err := server.LoginState(); {
	case fault.Is(err, fault.InvalidRequest): // its entry brings the credentials
	case err != nil:
		result.add(Problem, "login", err)
	case login.Needed:
		result.add(Problem, "login", fmt.Sprintf("%s. Run: %s", login, a.command("login", result.Server)))
	case login.LoggedIn:
		result.add(Fine, "login", login)
	}
}

// checkTools looks at what an entry's limits leave to a model. tools is nil if the server was never listed.
func checkTools(entry *config.Server, tools *catalog.Catalog, result *Checkup) {
	if tools == nil || len(tools.Items) == 0 {
		return
	}
	names := policy.Names(tools.Items)
	unmatched := entry.UnmatchedNames(names)
	for _, key := range slices.Sorted(maps.Keys(unmatched)) {
		for _, name := range unmatched[key] {
			detail := fmt.Sprintf("%q names %.100q, but the server has no such tool.", key, name)
			if key == "confirm" {
				detail += " So every write waits for approval."
			}
			if near := suggest.Nearest(name, names); len(near) > 0 {
				detail += fmt.Sprintf(" Did you mean %.100q?", near[0])
			} else {
				detail += " Correct or remove that name."
			}
			result.add(Warning, "tools", detail)
		}
	}
	switch allowed := (policy.Rules{Entry: entry, Restricted: true}).Tools(tools); {
	case len(allowed) == 0 && entry.LimitsTools():
		result.add(Warning, "tools", fmt.Sprintf(`"includeTools" or "excludeTools" leaves none of its %d tools. Correct the patterns: it has tools such as %.100q.`, len(names), names[0]))
	case len(allowed) == 0:
		result.add(Warning, "tools", "All its tools are for the buttons of its own app, so a model gets none.")
	case entry.HasReadOnly() && len(policy.Rules{Entry: entry, Restricted: true, ReadOnly: true}.Tools(tools)) == 0:
		result.add(Warning, "tools", fmt.Sprintf(`"readOnly" leaves none of its %d tools to the callers that it holds for, since none is known to be read-only. `+
			`List those that change nothing in "readOnlyTools".`, len(allowed)))
	case !entry.Confirm.IsSet && entry.ConfirmByChat && !entry.HasReadOnly():
		deletes := func(tool catalog.Item) bool {
			return policy.EffectOf(entry, tool.Key, tool.Definition, nil).Delete != ""
		}
		if i := slices.IndexFunc(allowed, deletes); i >= 0 {
			result.deletingTool = allowed[i].Key
		}
	}
}

// adviseConfirm gives one piece of advice for all the servers whose deletes a model can accept.
func (a *Admin) adviseConfirm(servers []Checkup, setup *Checkup) {
	var examples []string
	command := ""
	for _, server := range servers {
		if server.deletingTool != "" {
			examples = append(examples, fmt.Sprintf("%s (%.60q)", server.Server, server.deletingTool))
			command = cmp.Or(command, a.command("config", "set", "servers."+server.Server+".confirm", "deletes"))
		}
	}
	if command != "" {
		setup.add(Advice, "confirm", fmt.Sprintf("A delete is shown first, but the model can accept it, on %s. To approve a server's deletes yourself: %s",
			strings.Join(examples, ", "), command))
	}
}

// checkFolders checks a server's working folder and its roots.
func checkFolders(server *mcpclient.Server, launch *config.Launch, result *Checkup) {
	switch entry, folder := server.Config(), server.WorkingFolder(); {
	case folder == "": // a remote server
	case entry.RunsInWorkspace():
		result.add(Warning, "folder", `Its "cwd" is in the Workspace. A Workspace can plant code there that npx or python -m would run `+
			`with this server's secrets. Remove "cwd", and put ${workspaceFolder} in "args" or "roots".`)
	case !entry.HasCwd():
		if err := state.MakeDir(folder); err != nil {
			result.add(Warning, "folder", fmt.Sprintf(`It runs in a new temporary folder each time, because its own cannot be created: %v. Correct that, or set "cwd".`, err))
		} else {
			result.add(Fine, "folder", folder)
		}
	}
	for _, root := range launch.Roots {
		if !paths.Exists(root) {
			result.add(Warning, "roots", fmt.Sprintf(`The root %s does not exist. Create it, or correct "roots".`, root))
		}
	}
}

var (
	mentionsRoots       = lazy.Regexp(`(?i)\bmcp roots?\b|\broots? (protocol|capabilit)|\bprovide roots\b|\bclient('s)? roots\b|\broots/list\b`)
	mentionsElicitation = lazy.Regexp(`(?i)elicitation`)
)

// checkWantedKeys guesses at the keys that a server wants. The protocol gives a server no way to say so, and most hide
// a feature from a client that does not advertise it. The evidence is a request that we refused, or a mention.
func (a *Admin) checkWantedKeys(server *mcpclient.Server, launch *config.Launch, result *Checkup) {
	log, needed := serverlog.Read(a.state, result.Server)
	if len(launch.Roots) == 0 {
		const cure = `To offer some, add "roots": ["FOLDER"] to its entry. They may replace the folders that it is told in other ways.`
		if slices.Contains(needed, "roots") {
			result.add(Warning, "roots", "It has asked which folders it may use. "+cure)
		} else if where := mentioned(mentionsRoots(), server.Cached(), log); where != "" && launch.FoldersInArgs(server.WorkingFolder()) == nil {
			// A server that has a folder in its arguments may still remark that it has no roots, which would replace it.
			result.add(Warning, "roots", fmt.Sprintf("It may need to be told which folders it can use: %s roots. %s", where, cure))
		}
	}
	if !launch.Elicitation {
		const cure = `To allow that, add "elicitation": true to its entry. The answers then come through the model.`
		if slices.Contains(needed, "elicitation") {
			result.add(Warning, "asks", "It has tried to ask a question. "+cure)
		} else if where := mentioned(mentionsElicitation(), server.Cached(), log); where != "" {
			result.add(Warning, "asks", fmt.Sprintf("It may want to ask questions: %s elicitation. %s", where, cure))
		}
	}
}

// mentioned says where a server uses these words, as the start of a clause, or returns "".
func mentioned(words *regexp.Regexp, tools *catalog.Catalog, log []byte) string {
	if words.Match(log) {
		return "its log mentions"
	}
	if tools == nil {
		return ""
	}
	for _, tool := range tools.Items {
		if words.Match(tool.Definition) {
			return fmt.Sprintf("its tool %.100q mentions", tool.Key)
		}
	}
	if words.MatchString(tools.Info.Instructions) {
		return "its instructions mention"
	}
	return ""
}
