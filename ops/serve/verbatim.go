package serve

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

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
