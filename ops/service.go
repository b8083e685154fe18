// Package ops is the capability mcp: a request goes in and its answer comes out, as JSON. Every way in, for people or
// for models, ends at Service.Do. operation.go has the table of operations, invoke.go the one way to a tool, and
// render.go the step that bounds a result for its caller.
package ops

import (
	"context"
	"sync"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/paths"
	"queqiao-mcp/ops/internal/activity"
	"queqiao-mcp/ops/internal/authenticator"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/pins"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/saved"
	"queqiao-mcp/ops/internal/shapes"
)

// Options configure a Service.
type Options = mcpclient.Options

// A Service answers requests, concurrently.
type Service struct {
	pool     *mcpclient.Pool
	results  *results.Store
	index    indexCache
	jobs     *jobs.Table
	pins     *pins.Store
	shapes   *shapes.Store
	activity *activity.Recorder
	secrets  knownSecrets

	authenticator authenticator.Authenticator
	saved         *saved.Store
	lastScripts   sync.Map // from an identity to its lastScript
}

// New starts no server. The caller calls Close.
func New(options Options) *Service {
	configPath := paths.Canonical(options.ConfigPath)
	return &Service{
		jobs:          jobs.NewTable(options.State, configPath),
		pool:          mcpclient.NewPool(options),
		results:       results.OpenStore(options.State, configPath),
		authenticator: authenticator.In(options.State),
		saved:         saved.NewStore(options.State, configPath),
		pins:          pins.NewStore(options.State, configPath),
		shapes:        shapes.NewStore(options.State, configPath),
		activity:      activity.NewRecorder(options.State),
	}
}

// Close cancels background work and returns once every server has ended.
func (s *Service) Close() {
	s.jobs.Close()
	s.pool.Close()
	s.activity.Close()
	s.results.Close()
}

// Do answers a request, or fails with a *fault.Error.
func (s *Service) Do(ctx context.Context, request Request, caller Caller) (answer []byte, err error) {
	defer fault.Recover(&err)
	if caller.isNobody() {
		return nil, invalid(`the field "workspaceId" is missing. Name the Workspace that makes the call.`)
	}
	r := s.newRequest(request, caller)
	ctx, cancel := r.operationContext(ctx)
	defer cancel()
	if answer, err = r.dispatch(ctx); err != nil {
		return nil, r.renderError(fault.From(err))
	}
	return answer, nil
}
