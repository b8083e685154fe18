package ops

import (
	"cmp"
	"context"
	"encoding/json"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/catalog"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/invoke"
	"queqiao-mcp/ops/internal/render"
	"queqiao-mcp/ops/internal/scope"
)

var describeOperation = &operation{
	name:   "describe",
	usage:  "describe(server?, tool?): a schema. Alone: the guide",
	fields: []*field{serverField, toolField},
	handle: func(ctx context.Context, s *Service, r *request) ([]byte, error) {
		if r.Server == "" && r.Tool == "" {
			return r.render.Value(DescribeAnswer{Guide: guide(s, r.scope)})
		}
		answer, err := describe(ctx, s, r)
		switch {
		case err == nil || !r.ForCall:
		case fault.Is(err, fault.Downstream) || fault.Is(err, fault.TooLarge):
			return r.render.Value(DescribeAnswer{})
		default:
			s.invoker.RecordRefusal(r.scope, &invoke.Call{Server: r.Server, Tool: r.Tool}, err)
		}
		return answer, err
	},
}

// A DescribeAnswer has one of its fields.
type DescribeAnswer struct {
	Guide  string             `json:"guide,omitempty"`
	Tool   json.RawMessage    `json:"tool,omitempty"`
	Server *ServerDescription `json:"server,omitempty"`
}

// A ServerDescription is what a server and its entry say of it.
type ServerDescription struct {
	Server string `json:"server"`
	catalog.Info
	Description string `json:"description,omitempty"`
	// Folder is where a stdio server runs, and so where its relative paths start.
	Folder string `json:"folder,omitempty"`
	Tools  int    `json:"tools"`
	// UnapprovedTools counts the tools that a pin withholds.
	UnapprovedTools int `json:"unapprovedTools,omitempty"`
	// Error is the server's last failure, when the rest comes from its catalogue.
	Error *fault.Error `json:"error,omitempty"`
	Hint  string       `json:"hint,omitempty"`
}

func describe(ctx context.Context, s *Service, r *request) ([]byte, error) {
	if scripts := savedScriptsOn(s.saved, r.scope, r.Server); len(scripts) > 0 {
		answer, err := describeSaved(scripts, r.Tool)
		if err != nil {
			return nil, err
		}
		return r.render.Value(answer)
	}
	server, err := namedServer(r)
	if err != nil {
		return nil, err
	}
	var answer DescribeAnswer
	if r.Tool != "" {
		answer.Tool, err = describeTool(ctx, r.scope, r.Server, r.Tool, r.Relist)
	} else {
		answer.Server, err = describeServer(ctx, r.scope, server, r.Relist)
	}
	if err != nil {
		return nil, err
	}
	return r.render.ValueOf(server.Config(), answer)
}

// describeTool returns a tool's whole definition, with the name of its server.
func describeTool(ctx context.Context, now scope.Scope, name, tool string, relist bool) (json.RawMessage, error) {
	server, err := now.FindForTool(name, tool)
	if err != nil {
		return nil, err
	}
	var tools *catalog.Catalog
	if !relist {
		tools, err = server.Tools(ctx, now.Options(server))
	}
	if relist || err == nil && tools.Tool(tool) == nil { // not every server announces a new tool
		tools, err = server.List(ctx, now.Options(server))
	}
	if err != nil {
		return nil, err
	}
	now = now.Latest()
	if _, err := now.FindUsable(name); err != nil {
		return nil, err
	}
	definition, err := now.Definition(server, tools, tool)
	if definition == nil {
		return nil, cmp.Or(err, now.ToolNotFound(server, tool))
	}
	return render.Prepend("server", server.Name, definition), nil
}

func describeServer(ctx context.Context, now scope.Scope, server *mcpclient.Server, relist bool) (*ServerDescription, error) {
	var list mcpclient.ListResult
	switch {
	case relist:
		list.Catalog, list.Err = server.List(ctx, now.Options(server))
	case server.Cached() == nil:
		list.Catalog, list.Err = server.Tools(ctx, now.Options(server))
	default: // as search does, so that an older catalogue comes with the error that search shortened
		list = mcpclient.ListAll(ctx, []*mcpclient.Server{server}, now.Options)[0]
	}
	if list.Catalog == nil {
		return nil, list.Err
	}
	now = now.Latest()
	if _, err := now.FindUsable(server.Name); err != nil {
		return nil, err
	}
	rules := now.Rules(server)
	info, matchesPin := rules.Info(list.Catalog)
	description := &ServerDescription{
		Server: server.Name, Info: info, Description: rules.Entry.Description, Folder: server.WorkingFolder(),
		Tools: len(rules.Tools(list.Catalog)), UnapprovedTools: rules.CountChanged(list.Catalog),
	}
	_, failure := server.Status()
	description.Error = cmp.Or(fault.From(list.Err), failure)
	if !matchesPin {
		description.Hint = "What this server says of itself is left out, since its owner has not approved it. " + now.PinAdvice(server)
	}
	return description, nil
}
