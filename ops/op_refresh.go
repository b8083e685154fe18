package ops

import (
	"context"
	"slices"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/advice"
)

var refreshOperation = &operation{
	name:   "refresh",
	usage:  "refresh(server?): restart",
	fields: []*field{serverField},
	handle: refresh,
}

// A RefreshAnswer says which servers were restarted and listed, and which could not be.
type RefreshAnswer struct {
	Refreshed   []string            `json:"refreshed"`
	Unavailable []UnavailableServer `json:"unavailable,omitempty"`
	Hint        string              `json:"hint,omitempty"`
}

// An UnavailableServer is one that an operation on many servers could not reach.
type UnavailableServer struct {
	Server string       `json:"server"`
	Error  *fault.Error `json:"error"`
}

func refresh(ctx context.Context, _ *Service, r *request) ([]byte, error) {
	servers, err := r.scope.NamedOrAll(r.Server)
	if err != nil {
		return nil, err
	}
	if r.caller.WorkspaceID == "" {
		servers = withOtherInstances(servers)
	}
	// A restart would cut off the writes of others, which is more than a Workspace may do that may not write itself.
	keepRunning := func(server *mcpclient.Server) bool {
		id := r.caller.WorkspaceID
		return id != "" && server.Config().IsReadOnlyFor(id) && server.Workspace().ID != id
	}
	lists := mcpclient.RefreshAll(ctx, servers, r.scope.Options, keepRunning)
	if err := callerLeft(ctx); err != nil {
		return nil, err
	}
	answer := RefreshAnswer{Refreshed: []string{}, Unavailable: unavailable(lists)}
	var readOnly, busy []string
	for _, list := range lists {
		if list.Err == nil && !slices.Contains(answer.Refreshed, list.Server.Name) {
			answer.Refreshed = append(answer.Refreshed, list.Server.Name)
		}
		if list.Spared && keepRunning(list.Server) {
			readOnly = append(readOnly, list.Server.Name)
		} else if list.Spared && !slices.Contains(busy, list.Server.Name) {
			busy = append(busy, list.Server.Name)
		}
	}
	if len(readOnly) > 0 {
		answer.Hint = "Listed again but not restarted, being shared and read-only for this caller: " + advice.List(readOnly) + "."
	}
	if len(busy) > 0 {
		answer.Hint = advice.Join(answer.Hint, "Listed again but not restarted, because another caller has a call under way: "+advice.List(busy)+". Try again later.")
	}
	return r.render.Value(answer)
}

// withOtherInstances adds the copies that Workspaces are running, since the owner's refresh is meant for those too.
func withOtherInstances(servers []*mcpclient.Server) (all []*mcpclient.Server) {
	for _, server := range servers {
		others := slices.DeleteFunc(server.Instances(), func(instance *mcpclient.Server) bool { return instance == server })
		all = append(append(all, server), others...)
	}
	return all
}

func unavailable(lists []mcpclient.ListResult) (servers []UnavailableServer) {
	for _, list := range lists {
		if list.Err != nil {
			servers = append(servers, UnavailableServer{list.Server.Name, fault.From(list.Err)})
		}
	}
	return servers
}

// callerLeft fails an operation on many servers if it was cancelled. After a timeout, a partial answer still helps.
func callerLeft(ctx context.Context) error {
	if ctx.Err() != nil && fault.Interrupted(ctx).Code == fault.Cancelled {
		return fault.Interrupted(ctx)
	}
	return nil
}
