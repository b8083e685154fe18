// Package serve offers the mcp capability as a stdio MCP server, so that any client can use it without
// Queqiao.
package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"queqiao-mcp/mcpclient/event"
	"queqiao-mcp/ops"
	"queqiao-mcp/ops/internal/caller"
)

// Serve answers on stdin and stdout until stdin ends or ctx is done. packageJSON holds the manifest that
// describes the capability. A timeout other than zero replaces the usual limits of time.
func Serve(ctx context.Context, service *ops.Service, packageJSON []byte, timeout time.Duration) error {
	npmPackage := gjson.ParseBytes(packageJSON)
	manifest := npmPackage.Get("queqiao.manifest")
	tool, err := toolOf(manifest.Get("contributions.0"))
	if err != nil {
		return fmt.Errorf("read the manifest: %w", err)
	}
	server := mcp.NewServer(
		&mcp.Implementation{Name: npmPackage.Get("name").Str, Title: manifest.Get("displayName").Str, Version: npmPackage.Get("version").Str},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}},
	)
	who := caller.Local(caller.Serve)
	who.Host, who.Timeout = caller.MCPHost, timeout
	server.AddTool(tool, capability{service, who}.call)
	server.AddReceivingMiddleware(passVerbatim)

	session, err := server.Connect(ctx, &mcp.StdioTransport{}, nil)
	if err != nil {
		return err
	}
	// Server.Run would wait for calls in flight, which end only when our caller closes the service.
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

// toolOf turns the manifest's contribution into a tool. Outside Queqiao there are no Workspaces.
func toolOf(contribution gjson.Result) (*mcp.Tool, error) {
	tool := &mcp.Tool{Name: contribution.Get("tool").Str}
	if err := json.Unmarshal([]byte(contribution.Raw), tool); err != nil {
		return nil, err
	}
	tool.Description = strings.Replace(tool.Description, "inside the extension tool's arguments", "in this tool's arguments", 1)
	schema, err := sjson.Delete(contribution.Get("inputSchema").Raw, "properties.workspaceId")
	if err != nil {
		return nil, err
	}
	required := slices.IndexFunc(gjson.Get(schema, "required").Array(), func(name gjson.Result) bool { return name.Str == "workspaceId" })
	schema, err = sjson.Delete(schema, fmt.Sprint("required.", required))
	tool.InputSchema = json.RawMessage(schema)
	return tool, err
}

type capability struct {
	service *ops.Service
	caller  caller.Caller
}

func (c capability) call(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	answer, err := c.do(ctx, call)
	result := &mcp.CallToolResult{}
	switch {
	case err != nil:
		result.SetError(err)
	case gjson.GetBytes(answer, "kind").Str == "mcp_tool_result":
		result.StructuredContent = verbatim(gjson.GetBytes(answer, "result").Raw)
	default:
		result.Content = []mcp.Content{&mcp.TextContent{Text: string(answer)}}
	}
	return result, nil
}

func (c capability) do(ctx context.Context, call *mcp.CallToolRequest) ([]byte, error) {
	input := call.Params.Arguments
	if len(input) == 0 {
		input = []byte("{}")
	}
	request, err := ops.ParseRequest(input)
	if err != nil {
		return nil, err
	}
	who := c.caller
	who.WorkspaceID = request.WorkspaceID // the owner may narrow a request to what one Workspace sees
	if token := call.Params.GetProgressToken(); token != nil && !request.Background {
		who.OnProgress = func(p event.Progress) {
			// A client that has gone is noticed when stdin ends.
			_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: p.Progress, Total: p.Total, Message: p.Message,
			})
		}
	}
	return c.service.Do(ctx, request, who)
}

// verbatim is a server's CallToolResult as it was sent. The SDK's type would drop unknown fields, refuse
// unknown content and round numbers, but a tool's handler can return no other. So the handler puts this
// in StructuredContent, and passVerbatim sends it in the result's place.
type verbatim []byte

func passVerbatim(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if call, ok := result.(*mcp.CallToolResult); ok && call != nil {
			if raw, ok := call.StructuredContent.(verbatim); ok {
				return &rawResult{raw: raw}, nil
			}
		}
		return result, err
	}
}

type rawResult struct {
	mcp.ResultBase
	raw []byte
}

// MarshalJSON adds what the client's protocol revision asks of every result and an older server left out.
// The SDK names us in Meta for just those revisions.
func (r *rawResult) MarshalJSON() ([]byte, error) {
	info, current := r.Meta[mcp.MetaKeyServerInfo]
	if !current {
		return r.raw, nil
	}
	raw, err := sjson.SetBytes(r.raw, "resultType", "complete")
	if err != nil {
		return nil, err
	}
	return sjson.SetBytes(raw, "_meta."+gjson.Escape(mcp.MetaKeyServerInfo), info)
}
