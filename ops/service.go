// Package ops is the capability mcp: a request goes in and its answer comes out, as JSON. Every way in, for people or
// for models, ends at Service.Do. operation.go has the table of operations, and each is in an op_NAME.go.
package ops

import (
	"context"
	"sync"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/ops/internal/activity"
	"queqiao-mcp/ops/internal/advice"
	"queqiao-mcp/ops/internal/approval"
	"queqiao-mcp/ops/internal/authenticator"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/files"
	"queqiao-mcp/ops/internal/history"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/pins"
	"queqiao-mcp/ops/internal/render"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/saved"
	"queqiao-mcp/ops/internal/scope"
	"queqiao-mcp/ops/internal/script"
	"queqiao-mcp/ops/internal/shapes"
	"queqiao-mcp/ops/internal/toolindex"
)

// Init must be called at the start of main. In a process that was started to run a script, it does not return.
func Init() { script.Init() }

// Options configure a Service.
type Options = mcpclient.Options

// A Caller is who asks.
type Caller = caller.Caller

// A Service answers requests, concurrently.
type Service struct {
	pool          *mcpclient.Pool
	invoker       *invoke.Invoker
	jobs          *jobs.Table
	plans         approval.Board
	authenticator authenticator.Authenticator
	results       *results.Store
	pins          *pins.Store
	shapes        *shapes.Store
	index         toolindex.Cache
	saved         *saved.Store
	lastScripts   sync.Map // from a caller.Identity to its lastScript
}

// New starts no server. The caller calls Close.
func New(options Options) *Service {
	configPath := paths.Canonical(options.ConfigPath)
	s := &Service{
		pool:          mcpclient.NewPool(options),
		jobs:          jobs.NewTable(options.State, configPath),
		authenticator: authenticator.In(options.State),
		results:       results.OpenStore(options.State, configPath),
		pins:          pins.NewStore(options.State, configPath),
		shapes:        shapes.NewStore(options.State, configPath),
		saved:         saved.NewStore(options.State, configPath),
	}
	s.invoker = &invoke.Invoker{
		Pool: s.pool, State: options.State, Plans: &s.plans, Results: s.results,
		Activity: activity.NewRecorder(options.State), Guard: files.NewGuard(options.ConfigPath, options.State),
		History: history.Open(options.State, configPath, s.jobs),
	}
	return s
}

// Close cancels background work and returns once every server has ended.
func (s *Service) Close() {
	s.jobs.Close()
	s.pool.Close()
	s.invoker.Activity.Close()
	s.invoker.History.Close()
	s.results.Close()
}

// Parts are the parts of a Service on which package admin works.
type Parts struct {
	Pool  *mcpclient.Pool
	Jobs  *jobs.Table
	Plans *approval.Board
	Pins  *pins.Store
	Saved *saved.Store
}

// Parts returns those of this Service.
func (s *Service) Parts() Parts { return Parts{s.pool, s.jobs, &s.plans, s.pins, s.saved} }

func (s *Service) scope(who caller.Caller) scope.Scope { return scope.New(s.pool, s.pins, who) }

// A request is a Request with who asks, and the config as it was when it came.
type request struct {
	Request
	caller caller.Caller
	scope  scope.Scope
	render render.Renderer
}

// Do answers a request, or fails with a *fault.Error.
func (s *Service) Do(ctx context.Context, input Request, who caller.Caller) (answer []byte, err error) {
	defer fault.Recover(&err)
	if who.WorkspaceID == "" && who.Kind != caller.Owner && who.Kind != caller.Serve {
		return nil, advice.Invalid(`the field "workspaceId" is missing. Name the Workspace that makes the call.`)
	}
	began := time.Now()
	r := &request{Request: input, caller: who, scope: s.scope(who)}
	r.render = render.Renderer{Results: s.results, Caller: who, Config: r.scope.Config, Whole: !who.IsModel()}
	op, err := findOperation(r.Operation)
	if err == nil {
		err = r.check(op, who, r.render.Whole)
	}
	if err == nil {
		ctx, cancel := withDeadline(ctx, r.scope)
		defer cancel()
		answer, err = op.handle(ctx, s, r)
	}
	if err != nil {
		return nil, r.render.Error(fault.From(err), r.Handle)
	}
	if who.IsRestricted() { // for names and URIs, and for what was stored or listed before a credential was known
		answer = s.pool.RedactorAsOf(began).Result(answer)
	}
	return answer, nil
}

// errClientTimeout ends a model's operation, whose work may go on under a handle.
var errClientTimeout = fault.New(fault.Timeout, "the operation reached the time within which the AI client needs an answer.")

// withDeadline bounds a whole operation: by the caller's own timeout, and for a model by the limit of its client.
func withDeadline(ctx context.Context, now scope.Scope) (context.Context, context.CancelFunc) {
	within, timeout := now.Config.Client.AnswerWithin, now.Caller.Timeout
	within -= min(within/5, time.Second) // for writing the answer
	switch {
	case now.Caller.IsModel() && (timeout == 0 || within < timeout):
		return context.WithTimeoutCause(ctx, within, errClientTimeout)
	case timeout > 0:
		return fault.Within(ctx, timeout)
	}
	return ctx, func() {}
}
