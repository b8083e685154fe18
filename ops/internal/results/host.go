package results

import (
	"bytes"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/caller"
)

// WrapCall returns the answer that carries a CallToolResult. workspace and hint may be empty.
func WrapCall(result []byte, workspace, hint string) []byte {
	// The answer is joined by hand, since an encoder would scan all of a result that is known to be valid.
	head := []byte("{")
	if workspace != "" {
		head = append(gjson.AppendJSONString(append(head, `"workspaceId":`...), workspace), ',')
	}
	if hint != "" {
		head = append(append(append(head, `"hint":`...), quote(hint)...), ',')
	}
	return bytes.Join([][]byte{head, []byte(`"kind":"mcp_tool_result","result":`), result, []byte("}")}, nil)
}

// A style is a way in which a result reaches the model.
type style int

const (
	indentedText style = iota
	compactText
	nativeBlocks
)

// A rendering tells how large a result and its pieces are when they reach the model.
type rendering struct {
	style
	depth int // of the result in its answer
	added int // the bytes that we put around the result or add to it: the Workspace's id, the hint
}

// objectRendering is for every answer but a tool's result. Such an answer gains the member workspaceId.
func (l Limits) objectRendering() rendering {
	v := rendering{style: indentedText}
	if l.Host == caller.MCPHost {
		v.style = compactText
	}
	if l.Workspace != "" {
		v.added = v.pieceSize(`"workspaceId":`+quote(l.Workspace), memberDepth)
	}
	return v
}

// callRendering is for a tool's result, which the host delivers natively or as text.
func (l Limits) callRendering(native bool) rendering {
	v := rendering{style: nativeBlocks}
	if !native {
		wrapper := jsonenc.Measure(asString(WrapCall([]byte("{}"), l.Workspace, l.Hint)), 0, jsonenc.StringBound).Indented - len("{}")
		v = rendering{style: indentedText, depth: 1, added: wrapper}
	}
	if block := l.hintBlock(); block != "" {
		v.added += v.pieceSize(block, entryDepth) + v.pieceSize(`"content":[]`, memberDepth) + jsonenc.LineStart(v.depth+memberDepth)
	}
	return v
}

// hintBlock returns the text block that takes the hint to a host that would drop it. It is empty if none is needed.
func (l Limits) hintBlock() string {
	if l.Hint == "" || l.Host == caller.TextHost {
		return ""
	}
	return toolCall.textEntry.around(quote(l.Hint))
}

// How deep a piece stands in a result.
const (
	memberDepth = 1
	entryDepth  = 2 // an entry of the list, or a member of _meta
)

// pieceSize returns at least what a member or an element adds to a result, with its comma.
func (v rendering) pieceSize(json string, depth int) int {
	if v.style != indentedText {
		return jsonenc.StringBound(json) + len(",")
	}
	return jsonenc.LineStart(v.depth+depth) + max(len(json), jsonenc.IndentedSize(json, v.depth+depth)) + len(",")
}

// answerSize returns at least the size of the answer that has the given result.
func (v rendering) answerSize(json string) int {
	if v.style != indentedText {
		return v.added + jsonenc.StringBound(json)
	}
	return v.added + jsonenc.IndentedSize(json, v.depth)
}

// freeSyntaxBytes is the JSON around a few blocks, which a native host does not show to the model.
const freeSyntaxBytes = 256

// sizeWithoutMedia returns the bytes that the model gets for a result, apart from the base64 in it.
func (v rendering) sizeWithoutMedia(r *result) int {
	switch v.style {
	case nativeBlocks:
		return v.added + r.textBytes + max(r.otherBytes()-freeSyntaxBytes, 0)
	case compactText:
		return v.answerSize(r.root.Raw) - r.mediaJSON
	}
	return v.added + jsonenc.Measure(r.root.Raw, v.depth, jsonenc.ExactStringSize).Indented - r.mediaBytes
}
