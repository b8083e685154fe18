package ops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
	"queqiao-mcp/ops/internal/script"
)

// This file enforces the key confirm. Only checkApproval decides whether a call may leave, and the one check before
// sending runs it. The rest holds calls so that they can pass it. decision.go has the ways to approve.

// These vouch for an approval.
const (
	byOwner = "owner" // a command at the machine
	byCode  = "code"  // the authenticator's
	byChat  = "chat"  // the model's word alone
)

// errNeedsApproval stops a call at the check. If nothing of the call has left, it is then held.
var errNeedsApproval = fault.New(fault.NotApproved, "the call needs an approval that it does not have, since the config or the tool has changed.")

// An approval lets one call be sent. It belongs to that call alone, and so is used once.
type approval struct {
	call jobs.Call
	by   string
}

// approver returns who vouches for an approval, or "" for nil.
func (a *approval) approver() string {
	if a == nil {
		return ""
	}
	return a.by
}

func (c toolCall) planned() jobs.Call {
	return jobs.Call{Server: c.server, Tool: c.tool, Arguments: c.arguments}
}

// mayNeedApproval reports whether confirm applies to the caller. It spares only the owner's own commands.
func (c Caller) mayNeedApproval(server *mcpclient.Server) bool {
	return (c.isModel() || c.WorkspaceID != "") && server.Config().HasConfirm()
}

// needsApproval holds any tool that tools does not define, since its server may take the name for another's. tools may be nil.
func (c Caller) needsApproval(server *mcpclient.Server, tools *mcpclient.Catalog, tool string) bool {
	if !c.mayNeedApproval(server) {
		return false
	}
	return tools == nil || tools.Tool(tool) == nil || server.Config().Confirms(tool, declaresReadOnly(tools.Tool(tool)))
}

// checkApproval refuses a call that needs an approval and lacks one that holds under the present config.
func (r *activeRequest) checkApproval(now scope, server *mcpclient.Server, tools *mcpclient.Catalog, call toolCall) error {
	given := call.approval
	switch {
	case !r.caller.needsApproval(server, tools, call.tool):
		return nil
	case given == nil, given.call.Server != call.server, given.call.Tool != call.tool, !bytes.Equal(given.call.Arguments, call.arguments):
		return errNeedsApproval
	case given.by == byChat && !now.chatMayApprove(given.call):
		return errNeedsApproval
	}
	return nil
}

// chatMayApprove reports whether the entry of every call has "confirmBy": "chat". A config that cannot be read has none.
func (s scope) chatMayApprove(calls ...jobs.Call) bool {
	for _, call := range calls {
		entry := s.view.Config.Server(call.Server)
		if s.view.ConfigError != nil || entry == nil || entry.Err != nil || !entry.ConfirmByChat {
			return false
		}
	}
	return true
}

// An approver gets the approvals for the calls of one job. It is safe for concurrent use.
type approver struct {
	request *activeRequest
	job     *jobs.Job

	mu       sync.Mutex
	rest     map[[2]string]string // from a server and a tool to who has approved their later calls
	refusal  error                // of an earlier plan, after which nobody is asked again
	unlisted map[string]bool      // the servers that failed to list their tools, and are not asked again
}

func (r *activeRequest) newApprover(job *jobs.Job) *approver {
	return &approver{request: r, job: job, rest: map[[2]string]string{}, unlisted: map[string]bool{}}
}

// hold waits until the calls are approved together, and returns the approval of each.
func (a *approver) hold(ctx context.Context, calls ...jobs.Call) ([]*approval, error) {
	now := a.request.scope()
	approvals := make([]*approval, len(calls))
	var plan []jobs.Call
	for i, call := range calls {
		if err := checkReadable(json.NewDecoder(bytes.NewReader(call.Arguments)), maxHeldDepth); err != nil {
			return nil, invalid("the arguments of %.100q cannot be shown for approval: %v. Nothing was sent.", call.Tool, err)
		}
		approvals[i] = a.asRest(now, call)
		if approvals[i] == nil {
			plan = append(plan, call)
		}
	}
	if len(plan) == 0 {
		return approvals, nil
	}
	decision, err := a.ask(ctx, plan)
	if err != nil {
		return nil, err
	}
	for i, call := range calls {
		approvals[i] = cmp.Or(approvals[i], &approval{call: call, by: decision.By})
	}
	return approvals, nil
}

// ask gets the decision on a plan, and remembers what it means for later ones.
func (a *approver) ask(ctx context.Context, plan []jobs.Call) (jobs.Decision, error) {
	a.mu.Lock()
	refusal := a.refusal
	a.mu.Unlock()
	if refusal != nil {
		return jobs.Decision{}, refusal
	}
	decision, err := a.job.Hold(ctx, plan)

	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case fault.Is(err, fault.NotApproved):
		a.refusal = err
		clear(a.rest)
	case decision.Rest && a.refusal == nil:
		for _, call := range plan {
			a.rest[[2]string{call.Server, call.Tool}] = decision.By
		}
	}
	return decision, err
}

// asRest returns the approval that an earlier decision gives a call, or nil.
func (a *approver) asRest(now scope, call jobs.Call) *approval {
	a.mu.Lock()
	defer a.mu.Unlock()
	by := a.rest[[2]string{call.Server, call.Tool}]
	if by == "" || by == byChat && !now.chatMayApprove(call) {
		return nil
	}
	return &approval{call: call, by: by}
}

// maxHeldDepth bounds the nesting of arguments that the owner is shown.
const maxHeldDepth = 100

// checkReadable reads one JSON value, and fails if a person could mistake it. Programs disagree on which of two equal keys counts.
func checkReadable(decoder *json.Decoder, depth int) error {
	decoder.UseNumber()
	opening, err := decoder.Token()
	switch {
	case opening != json.Delim('{') && opening != json.Delim('['):
		return err
	case depth == 0:
		return errors.New("they are nested too deeply")
	}
	seen := map[json.Token]bool{}
	for decoder.More() {
		if opening == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil || seen[key] {
				return cmp.Or(err, errors.New("they have a key twice"))
			}
			seen[key] = true
		}
		if err := checkReadable(decoder, depth-1); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

// Holds foresees what the check before sending will say, so that a script's calls can be approved together. Where it
// is wrong, the check still holds the call, on its own.
func (h *scriptHost) Holds(ctx context.Context, call *script.Call) bool {
	planned, err := h.toolCall(call)
	if err != nil {
		return false // Call reports it
	}
	now := h.request.scope()
	server, err := now.serverForTool(planned)
	if err != nil || !h.request.caller.mayNeedApproval(server) {
		return false
	}
	if given := h.approver.asRest(now, planned.planned()); given != nil {
		call.Approval = given
		return false
	}
	tools := h.approver.toolsFor(ctx, server, call.Tool)
	if tools != nil && (tools.Tool(call.Tool) == nil || now.checkTool(server, tools, call.Tool) != nil) {
		return false // nobody is asked about a call that will fail
	}
	return h.request.caller.needsApproval(server, tools, call.Tool)
}

// toolsFor returns a server's tools, or nil. It lists them again if they lack tool, which may be new and unannounced.
func (a *approver) toolsFor(ctx context.Context, server *mcpclient.Server, tool string) *mcpclient.Catalog {
	a.mu.Lock()
	unlisted := a.unlisted[server.Name]
	a.mu.Unlock()
	if unlisted {
		return nil
	}
	options := a.request.requestOptions(server)
	tools, err := server.Tools(ctx, options)
	if err == nil && tools.Tool(tool) == nil {
		tools, err = server.List(ctx, options)
	}
	if err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.unlisted[server.Name] = true
		return nil
	}
	return tools
}

// Approve holds a script's plan. Calls that it refuses never reach invoke, so they are recorded here.
func (h *scriptHost) Approve(ctx context.Context, plan []*script.Call) error {
	began := time.Now()
	calls, planned := make([]toolCall, len(plan)), make([]jobs.Call, len(plan))
	for i, call := range plan {
		calls[i], _ = h.toolCall(call) // Holds has seen that it can
		planned[i] = calls[i].planned()
	}
	approvals, err := h.approver.hold(ctx, planned...)
	scope := h.request.scope()
	for i, call := range plan {
		if err != nil {
			h.request.record(scope, calls[i], began, jobs.Result{}, err)
		} else {
			call.Approval = approvals[i]
		}
	}
	return err
}

// wasHeldBack reports whether the check stopped a call for lack of approval, before anything of it had left.
func wasHeldBack(err error) bool {
	return errors.Is(err, errNeedsApproval) && !fault.From(err).Stage.MayHaveRun()
}
