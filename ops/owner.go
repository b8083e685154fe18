package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/approval"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/pins"
	"queqiao-mcp/ops/internal/policy"
	"queqiao-mcp/ops/internal/script"
)

// This file has what only the owner's commands can do. No operation leads here.

// Config returns the config in force and, if the file does not parse, why.
func (s *Service) Config() (*config.Config, *fault.Error) {
	view := s.pool.Current()
	return view.Config, view.ConfigError
}

// ownersServer finds a server, even one that is disabled or whose entry is wrong.
func (s *Service) ownersServer(name string) (*mcpclient.Server, error) {
	return s.scope(caller.Local(caller.Owner)).Find(name)
}

// Entry returns a server's entry, even one that is disabled or wrong.
func (s *Service) Entry(name string) (*config.Server, error) {
	server, err := s.ownersServer(name)
	if err != nil {
		return nil, err
	}
	return server.Config(), nil
}

// CachedToolNames returns the names of a server's tools that are known without connecting.
func (s *Service) CachedToolNames(name string) []string {
	return s.scope(caller.Local(caller.Owner)).ToolNames(name)
}

// Login has the owner log in to a server.
func (s *Service) Login(ctx context.Context, name string, prompt mcpclient.LoginPrompt) error {
	server, err := s.ownersServer(name)
	if err != nil {
		return err
	}
	return server.Login(ctx, prompt)
}

// Logout forgets a server's login, and reports whether there was one.
func (s *Service) Logout(ctx context.Context, name string) (bool, error) {
	server, err := s.ownersServer(name)
	if err != nil {
		return false, err
	}
	return server.Logout(ctx)
}

// LoginState describes a server's stored login. It fails with invalid_request if the server can have none.
func (s *Service) LoginState(name string) (mcpclient.LoginState, error) {
	server, err := s.ownersServer(name)
	if err != nil {
		return mcpclient.LoginState{}, err
	}
	return server.LoginState()
}

// A ServerState is the state of one running or stopped copy of a server.
type ServerState struct {
	Server string `json:"server"`
	// WorkspaceID is set for a Workspace's own copy of a server that has perWorkspace.
	WorkspaceID string          `json:"workspaceId,omitempty"`
	State       mcpclient.State `json:"state"`
	Disabled    bool            `json:"disabled,omitempty"`
	Error       *fault.Error    `json:"error,omitempty"`
}

// ServerStates returns every server by name, with an item for each Workspace's own copy. It starts nothing.
func (s *Service) ServerStates() []ServerState {
	states := []ServerState{}
	for _, server := range s.pool.Current().Servers {
		entry, copies := server.Config(), server.Instances()
		if len(copies) == 0 {
			if entry.Err == nil && entry.UsesWorkspaceFolder() { // only a Workspace's copy has the root that it needs
				states = append(states, ServerState{Server: server.Name, State: mcpclient.Stopped, Disabled: !entry.Enabled})
				continue
			}
			copies = []*mcpclient.Server{server}
		}
		for _, one := range copies {
			state, err := stateOf(one)
			states = append(states, ServerState{Server: server.Name, WorkspaceID: one.Workspace().ID, State: state, Disabled: !entry.Enabled, Error: err})
		}
	}
	return states
}

// A ToolSurvey says what a server's entry leaves of its tools to a model.
type ToolSurvey struct {
	Listed, Allowed int
	ReadOnly        int      // of the allowed tools, those that readOnly leaves
	Destructive     []string // the allowed tools of which every call is a delete
}

// SurveyTools applies an entry's rules, apart from a pin, to a catalogue, which may be nil.
func SurveyTools(entry *config.Server, catalog *mcpclient.Catalog) (survey ToolSurvey) {
	if catalog == nil {
		return survey
	}
	allowed := policy.Rules{Entry: entry, Restricted: true}.Tools(catalog)
	survey.Listed, survey.Allowed = len(catalog.Items), len(allowed)
	survey.ReadOnly = len(policy.Rules{Entry: entry, Restricted: true, ReadOnly: true}.Tools(catalog))
	for _, tool := range allowed {
		if policy.EffectOf(entry, tool.Key, tool.Definition, nil).Delete != "" {
			survey.Destructive = append(survey.Destructive, tool.Key)
		}
	}
	return survey
}

// An Inspection is what can be told of the owner's instance of a server without connecting. It holds secrets.
type Inspection struct {
	Launch *config.Launch
	Folder string             // empty for a remote server
	Tools  *mcpclient.Catalog // nil if none are cached
}

// Inspect resolves a server's entry as it would be for the owner's next start. No operation leads here.
func (s *Service) Inspect(name string) (Inspection, error) {
	server, err := s.ownersServer(name)
	if err != nil {
		return Inspection{}, err
	}
	launch, err := server.Resolve()
	if err != nil {
		return Inspection{}, err
	}
	return Inspection{Launch: launch, Folder: server.WorkingFolder(), Tools: server.Cached()}, nil
}

// A PinReview is what a server offers now, set against what its owner last approved.
type PinReview struct {
	Server  string
	Changes []pins.Change

	record *pins.Record
}

// ReviewPin asks a server for its tools. Those that includeTools or excludeTools hide are left out, so each needs an
// approval of its own if it is allowed later.
func (s *Service) ReviewPin(ctx context.Context, name string, who caller.Caller) (*PinReview, error) {
	now := s.scope(who)
	ctx, cancel := withDeadline(ctx, now)
	defer cancel()
	server, err := now.FindUsable(name)
	if err != nil {
		return nil, err
	}
	catalog, err := server.List(ctx, now.Options(server))
	if err != nil {
		return nil, err
	}
	tools := slices.DeleteFunc(slices.Clone(catalog.Items), func(tool mcpclient.Item) bool { return !server.Config().AllowsTool(tool.Key) })
	record := pins.NewRecord(catalog.Info, tools)
	return &PinReview{Changes: s.pins.Load(name).Diff(record), Server: name, record: record}, nil
}

// Approve records exactly what was reviewed, whatever the server offers by now.
func (s *Service) Approve(review *PinReview) error { return s.pins.Save(review.Server, review.record) }

// ForgetApproval removes a server's record.
func (s *Service) ForgetApproval(name string) error { return s.pins.Remove(name) }

// A SavedScript is a script's file, as the owner is shown it.
type SavedScript struct {
	Name        string `json:"name"`
	Owner       string `json:"owner"` // "owner", "serve" or "workspace ID"
	Description string `json:"description"`
	Path        string `json:"path"`
	Error       string `json:"error,omitempty"`
}

// SavedScripts returns the scripts of the owner, of serve and of every Workspace. With check it also parses their code,
// and runs none of it. It is for the owner.
func (s *Service) SavedScripts(ctx context.Context, check bool) []SavedScript {
	all := []SavedScript{}
	for _, one := range s.saved.All() {
		listed := SavedScript{Name: one.Name, Owner: one.SavedBy, Description: one.Description, Path: one.Path}
		switch {
		case one.Err != nil:
			listed.Error = one.Err.Error() + "."
		case check:
			code, err := one.Code()
			if err := cmp.Or(err, script.Check(ctx, code)); err != nil {
				listed.Error = fault.From(err).Message
			}
		}
		all = append(all, listed)
	}
	return all
}

// AllWork returns the newest work of every Workspace and of serve, in any process. It is for the owner.
func (s *Service) AllWork() []Work {
	list, listed := []Work{}, map[string]int{}
	for _, job := range s.jobs.List(caller.Identity{}) {
		listed[job.Caller.Name]++
		if listed[job.Caller.Name] <= listedWork {
			work := workOf(job)
			work.Caller = job.Caller.Name
			list = append(list, work)
		}
	}
	return list
}

// A Plan is calls that wait for approval, as the owner is shown them.
type Plan struct {
	Handle string `json:"handle"`
	// Caller is "workspace ID", or "serve".
	Caller   string        `json:"caller"`
	IsScript bool          `json:"isScript"`
	HeldAt   time.Time     `json:"heldAt"`
	Calls    []PlannedCall `json:"calls"`
}

// A Verdict is the owner's decision on a plan.
type Verdict struct {
	Handle   string `json:"handle"`
	Approved bool   `json:"approved"`
	Rest     bool   `json:"rest,omitempty"`
	// Reason is a clause that says why a plan is refused, if not "the owner denied it".
	Reason string `json:"reason,omitempty"`
}

// Plans returns what waits for approval, the oldest first.
func (s *Service) Plans(context.Context) ([]Plan, error) {
	plans := []Plan{}
	for _, plan := range s.plans.Open() {
		plans = append(plans, Plan{plan.Handle, plan.Job.Caller.Name, plan.Job.IsScript, plan.HeldAt, plan.Calls})
	}
	return plans, nil
}

// Decide applies the owner's verdict.
func (s *Service) Decide(_ context.Context, verdict Verdict) error {
	if verdict.Approved {
		return s.plans.Approve(verdict.Handle, approval.ByOwner, verdict.Rest)
	}
	return s.plans.Refuse(verdict.Handle, cmp.Or(verdict.Reason, "the owner denied it"))
}
