package results

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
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

// A check reports whether a JSON value is valid.
type check = func(node) bool

// rules are the checks of an object's members. Members without a rule are allowed.
type rules map[string]check

// isCallToolResult repeats the check of the same name in @modelcontextprotocol/server 2.0.0. A newer Queqiao delivers a
// result natively only if that accepts it.
var isCallToolResult = objectWith(rules{"content": arrayOf(isBlock), "isError": node.isBool, "_meta": node.isObject}, "content")

func isBlock(block node) bool {
	accepts := blockChecks[block.get("type").text]
	return accepts != nil && accepts(block)
}

var (
	isString    = node.isString
	blockChecks = map[string]check{
		"text":     blockWith(rules{"text": isString}, "text"),
		"image":    blockWith(rules{"data": isBase64, "mimeType": isString}, "data", "mimeType"),
		"audio":    blockWith(rules{"data": isBase64, "mimeType": isString}, "data", "mimeType"),
		"resource": blockWith(rules{"resource": isResource}, "resource"),
		"resource_link": blockWith(rules{
			"uri": isString, "name": isString, "title": isString, "description": isString, "mimeType": isString,
			"size": isNumber, "icons": arrayOf(isIcon),
		}, "uri", "name"),
	}
	isAnnotations = objectWith(rules{"audience": arrayOf(oneOf("user", "assistant")), "priority": isFraction, "lastModified": isTime})
	isIcon        = objectWith(rules{"src": isString, "mimeType": isString, "sizes": arrayOf(isString), "theme": oneOf("light", "dark")}, "src")
	hasURI        = objectWith(rules{"uri": isString, "mimeType": isString, "_meta": node.isObject}, "uri")
)

func isResource(resource node) bool {
	return hasURI(resource) && (resource.get("text").isString() || isBase64(resource.get("blob")))
}

func blockWith(all rules, required ...string) check {
	all["_meta"], all["annotations"] = node.isObject, isAnnotations
	return objectWith(all, required...)
}

func objectWith(all rules, required ...string) check {
	return func(object node) bool {
		for key, accepts := range all {
			if value := object.get(key); (value.exists() || slices.Contains(required, key)) && !accepts(value) {
				return false
			}
		}
		return object.isObject()
	}
}

func arrayOf(accepts check) check {
	return func(array node) bool {
		if array.items == nil { // parse leaves a list of words, such as an audience, unopened
			array = parse(array.json(), 1)
		}
		return array.isArray() && !slices.ContainsFunc(array.items, func(item node) bool { return !accepts(item) })
	}
}

func oneOf(words ...string) check {
	return func(value node) bool { return slices.Contains(words, value.text) }
}

// isNumber refuses an integer that the answer will have as a string.
func isNumber(value node) bool {
	return (value.first == '-' || '0' <= value.first && value.first <= '9') && !jsonenc.IsLargeInteger(value.raw)
}

func isFraction(value node) bool {
	number, err := strconv.ParseFloat(value.raw, 64)
	return err == nil && number >= 0 && number <= 1
}

// timeFormat is stricter than time.Parse, which takes an hour of one digit, a comma, and a zone of 24 hours.
var timeFormat = lazy.Regexp(`T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)

func isTime(value node) bool {
	_, err := time.Parse(time.RFC3339, value.text)
	return err == nil && timeFormat().MatchString(value.text)
}

// isBase64 accepts what JavaScript's atob does: white space anywhere, and padding that is either right or absent.
func isBase64(value node) bool {
	data, encoding := strings.NewReplacer(" ", "", "\t", "", "\f", "").Replace(value.text), base64.RawStdEncoding
	if strings.Contains(data, "=") {
		encoding = base64.StdEncoding
	}
	_, err := encoding.DecodeString(data) // it skips line ends
	return value.isString() && err == nil
}
