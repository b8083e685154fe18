package results

import (
	"bytes"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/caller"
)

// maxCarriedBytes is the largest result that Queqiao can carry in an answer.
const maxCarriedBytes = 6<<20 - 1<<10

// WrapCall returns the answer that carries a CallToolResult. workspace and hint may be empty.
func WrapCall(result []byte, workspace, hint string) []byte {
	head := "{"
	if workspace != "" {
		head += `"workspaceId":` + jsonenc.Quote(workspace) + ","
	}
	if hint != "" {
		head += `"hint":` + jsonenc.Quote(hint) + ","
	}
	return bytes.Join([][]byte{[]byte(head + `"kind":"mcp_tool_result","result":`), result, []byte("}")}, nil)
}

// A view is the form in which a host shows a result to the model. It tells how large that is.
type view struct {
	viaQueqiao bool // JavaScript reads the result, and would round large integers
	native     bool // the model gets the result's own blocks
	indented   bool // the model gets indented JSON
	depth      int  // of the result in that JSON
	added      int  // the bytes around the result, and those of our hint
}

// objectView is for every answer but a tool's result. Such an answer gains the members workspaceId and hint.
func (l Limits) objectView() view {
	var v view
	if l.Host != caller.MCPHost {
		v = view{viaQueqiao: true, indented: true, depth: 1, added: wrapperSize(l.Workspace, "{}")}
	}
	for key, value := range map[string]string{"workspaceId": l.Workspace, "hint": l.Hint} {
		if value != "" {
			v.added += v.pieceSize(`"`+key+`":`+jsonenc.Quote(value), memberDepth)
		}
	}
	return v
}

// callView is for a tool's result, which the host delivers natively or as text.
func (l Limits) callView(native bool) view {
	v := view{viaQueqiao: l.Host != caller.MCPHost, native: native}
	if !native {
		v.indented, v.depth = true, 2
		v.added = wrapperSize(l.Workspace, string(WrapCall([]byte("{}"), l.Workspace, l.Hint)))
	}
	if l.hintIsBlock() {
		v.added += v.pieceSize(`"content":[`+toolCall.newText(l.Hint).element.json()+"]", memberDepth)
	}
	return v
}

// hintIsBlock reports whether the host drops what stands beside a tool's result, so that the hint must be in it.
func (l Limits) hintIsBlock() bool { return l.Hint != "" && l.Host != caller.TextHost }

// wrapperSize returns the size of an answer with an empty result as Queqiao shows it, less that result.
func wrapperSize(workspace, answer string) int {
	wrapped := `{"workspaceId":` + jsonenc.Quote(workspace) + `,"extensionId":"dev.queqiao.mcp","capability":"mcp","result":` + answer + "}"
	return jsonenc.IndentedSize(wrapped, 0) - len("{}")
}

// carried returns JSON in a form in which the host keeps all of its digits.
func (v view) carried(json string) string {
	if v.viaQueqiao {
		return quoteLargeIntegers(json)
	}
	return json
}

// How deep a piece stands in a result.
const (
	memberDepth = 1
	blockDepth  = 2 // also of a member of _meta
)

// pieceSize returns at least what a member or a block adds to a result, with its comma.
func (v view) pieceSize(json string, depth int) int {
	if !v.indented {
		return len(json) + len(",")
	}
	return jsonenc.LineStart(v.depth+depth) + max(len(json), jsonenc.IndentedSize(json, v.depth+depth)) + len(",")
}

// answerSize returns at least the size of the answer that has the given result.
func (v view) answerSize(json string) int {
	if !v.indented {
		return v.added + len(json)
	}
	return v.added + jsonenc.IndentedSize(json, v.depth)
}

// sizes are those of a result in one view.
type sizes struct {
	shown   int // all that the model gets, but for base64
	text    int // the text and the structured content alone
	media   int // the base64
	carried int // the JSON that the host carries, but for base64
}

func (v view) measure(r result) sizes {
	frame := v.carried(r.withoutBodies(func(block) bool { return true }).encode())
	s := sizes{shown: v.answerSize(frame), text: len(r.structured.raw), carried: v.added + len(frame)}
	if v.native { // the JSON around a few blocks does not reach the model
		const freeSyntaxBytes = 256
		s.shown -= min(len(frame)-s.text, freeSyntaxBytes)
	}
	for _, b := range r.blocks {
		switch {
		case b.isMedium():
			s.media += len(b.body()) - len(`""`)
		case b.hasText():
			s.text += len(b.text)
			s.carried += len(b.body())
			s.shown += v.textSize(b)
		}
	}
	return s
}

func (v view) textSize(b block) int {
	switch {
	case v.native:
		return len(b.text)
	case v.indented:
		return jsonenc.IndentedSize(b.body(), 0) - len(`""`)
	}
	return len(b.body()) - len(`""`)
}
