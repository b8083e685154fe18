package ops

import (
	"context"
	"encoding/json"
	"time"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/jobs"
)

var describeOperation = &operation{
	name:   "describe",
	usage:  "describe(server?, tool?): a schema. Alone: the guide",
	fields: []*field{serverField, toolField},
	handle: func(ctx context.Context, r *activeRequest) ([]byte, error) {
		switch {
		case r.caller.ForCall:
			return describeForCall(ctx, r)
		case r.Server == "" && r.Tool == "":
			return r.renderValue(nil, DescribeAnswer{Guide: r.guide()})
		}
		return describe(ctx, r)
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
	mcpclient.Info
	Description string `json:"description,omitempty"`
	Tools       int    `json:"tools"`
	// UnapprovedTools counts the tools that a pin withholds.
	UnapprovedTools int `json:"unapprovedTools,omitempty"`
	// Error is the server's last failure, when the rest comes from its catalogue.
	Error *fault.Error `json:"error,omitempty"`
	Hint  string       `json:"hint,omitempty"`
}

func describe(ctx context.Context, r *activeRequest) ([]byte, error) {
	if scripts := r.savedScriptsOn(r.Server); len(scripts) > 0 {
		answer, err := describeSaved(scripts, r.Tool)
		if err != nil {
			return nil, err
		}
		return r.renderValue(nil, answer)
	}
	server, err := r.server()
	if err != nil {
		return nil, err
	}
	var answer DescribeAnswer
	if r.Tool != "" {
		answer.Tool, err = r.describeTool(ctx, server, r.Tool)
	} else {
		answer.Server, err = r.describeServer(ctx, server)
	}
	if err != nil {
		return nil, err
	}
	return r.renderValue(server, answer)
}

func describeForCall(ctx context.Context, r *activeRequest) ([]byte, error) {
	began := time.Now()
	answer, err := describe(ctx, r)
	switch {
	case fault.Is(err, fault.Downstream) || fault.Is(err, fault.TooLarge):
		return r.renderValue(nil, DescribeAnswer{})
	case err != nil:
		r.record(r.arrival, toolCall{server: r.Server, tool: r.Tool}, began, jobs.Result{}, err)
	}
	return answer, err
}

// describeTool returns a tool's whole definition, with the name of its server.
func (r *activeRequest) describeTool(ctx context.Context, server *mcpclient.Server, tool string) (json.RawMessage, error) {
	scope := r.scope()
	if err := scope.checkToolName(server, tool); err != nil {
		return nil, err
	}
	tools, err := r.listTools(ctx, server)
	if err == nil && tools.Tool(tool) == nil && !r.caller.Relist { // not every server announces a new tool
		tools, err = server.List(ctx, r.timeouts(server))
	}
	if err != nil {
		return nil, err
	}
	if scope, err = r.scopeAfterWaiting(server); err != nil {
		return nil, err
	}
	definition := tools.Tool(tool)
	if definition == nil {
		return nil, scope.toolNotFound(server, tool)
	}
	if err := scope.checkTool(server, tools, tool); err != nil {
		return nil, err
	}
	return prepend("server", server.Name, definition), nil
}

func (r *activeRequest) describeServer(ctx context.Context, server *mcpclient.Server) (*ServerDescription, error) {
	var tools *mcpclient.Catalog
	var err error
	if r.caller.Relist || server.Cached() == nil {
		tools, err = r.listTools(ctx, server)
	} else { // as search does, so that an older catalogue comes with the error that search shortened
		list := mcpclient.ListAll(ctx, []*mcpclient.Server{server}, r.timeouts)[0]
		tools, err = list.Catalog, list.Err
	}
	if tools == nil {
		return nil, err
	}
	scope, lost := r.scopeAfterWaiting(server)
	if lost != nil {
		return nil, lost
	}
	info, approved := scope.allowedInfo(server, tools)
	description := &ServerDescription{Server: server.Name, Info: info, Description: server.Config().Description, Tools: len(scope.allowedTools(server, tools))}
	description.UnapprovedTools = scope.countUnapproved(server, tools)
	_, description.Error = server.Status()
	if err != nil {
		description.Error = fault.From(err)
	}
	if !approved {
		description.Hint = "What this server says of itself is left out, since its owner has not approved it. " + scope.pinAdvice(server)
	}
	return description, nil
}

func (r *activeRequest) listTools(ctx context.Context, server *mcpclient.Server) (*mcpclient.Catalog, error) {
	if r.caller.Relist {
		return server.List(ctx, r.timeouts(server))
	}
	return server.Tools(ctx, r.timeouts(server))
}
