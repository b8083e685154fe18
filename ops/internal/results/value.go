package results

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf16"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
)

// A Value is a result as a script uses it. It shares the result's bytes.
type Value struct {
	// Text is the text blocks and the embedded text resources, joined by newlines. It is valid UTF-8.
	Text string
	// Data is valid JSON, or empty if the result has none. docs/scripts.md says where it is looked for.
	Data string
	// DataWithNaN is empty unless the server wrote NaN. It has the string NaNMark where Data has null for that.
	DataWithNaN string
	// Err is set if the result could not be parsed, so that Text and Data are unknown.
	Err error

	result  result
	wrapper *Wrapper // nil unless the structured content is the text, or the blocks, again
}

// NaNMark is the JSON that stands for NaN in DataWithNaN.
const NaNMark = `"\u0000NaN"`

// DataIsText reports whether parsing Text gives Data.
func (v Value) DataIsText() bool { return v.Data == strings.Trim(v.Text, " \t\r\n") }

// DataIsStructured reports whether Data is the structured content of the Outline.
func (v Value) DataIsStructured() bool { return v.result.structured.exists() && v.wrapper == nil }

// CallValue returns the text and data of a CallToolResult.
func CallValue(result []byte) Value { return decode(asString(result), toolCall).value() }

// ResourceValue returns the text and data of a ReadResourceResult.
func ResourceValue(result []byte) Value { return decode(asString(result), resourceRead).value() }

var errUnparsed = &fault.Error{
	Code: fault.TooLarge, Stage: fault.Answered,
	Message: "the server answered, but its result is nested too deeply or has too many parts for a script to read.",
}

func (r result) value() Value {
	if r.isUnparsed() {
		return Value{Err: errUnparsed}
	}
	var pieces []string
	for _, b := range r.blocks {
		if b.hasText() {
			pieces = append(pieces, b.text)
		}
	}
	v := Value{Text: strings.Join(pieces, "\n"), result: r, wrapper: r.wrapper()}
	text := v.Text
	if texts := r.texts(); len(texts) < len(pieces) { // it has embedded resources
		text = strings.Join(texts, "\n")
	}
	switch {
	case v.DataIsStructured():
		v.Data = r.structured.raw
	case v.wrapper != nil && v.wrapper.Repeats == "text" && isLiteral(trimJSON(text)):
		v.Data = jsonenc.Quote(text) // the server says that it is a string, such as the version 1.10
	default:
		v.findData(text, pieces)
	}
	return v
}

// An Outline is a result for JavaScript that has the result's Text, so that a long text is there only once.
type Outline struct {
	JSON string `json:"-"`
	// Cuts are the blocks whose text was left out: each one's index, and its start and end in Text, in UTF-16 units.
	Cuts [][3]int `json:"cuts,omitempty"`
	// Wrapper says how to make the structured content, if that was left out.
	Wrapper *Wrapper `json:"wrapper,omitempty"`
}

// A Wrapper is structured content that only repeats a member of the result.
type Wrapper struct {
	Repeats string  `json:"repeats"`       // "text" or "content"
	Key     *string `json:"key,omitempty"` // of the one member that holds it, unless it stands alone
}

// longText is the least that an outline leaves out. Putting a shorter piece back costs more than a second copy.
const longText = 4 << 10

// Outline returns the result without its long texts.
func (v Value) Outline() (o Outline) {
	r := v.result
	if v.wrapper != nil && len(r.structured.raw) >= longText && (v.wrapper.Repeats == "content" || !r.hasEmbeddedText()) {
		o.Wrapper, r.structured = v.wrapper, node{}
	}
	r, o.Cuts = r.withoutLongTexts(block.hasText, func(text string) (units int) {
		for _, character := range text {
			units += utf16.RuneLen(character)
		}
		return units
	})
	o.JSON = r.encode()
	return o
}

func (r result) hasEmbeddedText() bool {
	return slices.ContainsFunc(r.blocks, func(b block) bool { return b.kind == embeddedText })
}

// withoutLongTexts empties the long ones of the blocks whose texts are joined by newlines somewhere else. For each it
// returns its index, and its start and end there, in the units of length.
func (r result) withoutLongTexts(isJoined func(block) bool, length func(string) int) (_ result, cuts [][3]int) {
	start := 0
	for i, b := range r.blocks {
		if !isJoined(b) {
			continue
		}
		end := start + length(b.text)
		if len(b.text) >= longText {
			cuts = append(cuts, [3]int{i, start, end})
		}
		start = end + len("\n")
	}
	return r.withoutBodies(func(b block) bool { return isJoined(b) && len(b.text) >= longText }), cuts
}

// findData looks for JSON in the joined text blocks, and then in the pieces.
func (v *Value) findData(text string, pieces []string) {
	sources := []string{trimJSON(text), onlyFencedJSON(text), resultSection(text)}
	if at := slices.IndexFunc(sources, isJSON); at >= 0 {
		v.Data = sources[at]
		return
	}
	var found string
	if at := slices.IndexFunc(sources, isPythonJSON); at >= 0 {
		found = sources[at]
	} else {
		found = jsonOfPieces(pieces)
	}
	v.Data = replaceNonFinite(found, "null")
	if exact := replaceNonFinite(found, NaNMark); exact != v.Data {
		v.DataWithNaN = exact
	}
}

// jsonOfPieces returns the one piece that is JSON, or an array of several, which is how Python's SDK sends a list.
// Beside pieces that are not JSON, such as a title, only objects and arrays count.
func jsonOfPieces(pieces []string) string {
	var items []string
	for _, piece := range pieces {
		if item := trimJSON(piece); isJSON(item) || isPythonJSON(item) {
			items = append(items, item)
		}
	}
	if len(items) < len(pieces) {
		items = slices.DeleteFunc(items, func(item string) bool { return !opensContainer(item) })
	}
	if len(items) > 1 {
		return "[" + strings.Join(items, ",") + "]"
	}
	return cmp.Or(items...)
}

func isJSON(text string) bool { return json.Valid(asBytes(text)) }

// isLiteral reports whether text is a number, true, false or null.
func isLiteral(text string) bool {
	return !opensContainer(text) && !strings.HasPrefix(text, `"`) && isJSON(text)
}

func opensContainer(text string) bool {
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

// isPythonJSON reports whether text is an object or an array that is JSON but for NaN and Infinity.
func isPythonJSON(text string) bool {
	return opensContainer(text) && (strings.Contains(text, "NaN") || strings.Contains(text, "Infinity")) && isJSON(replaceNonFinite(text, "null"))
}

// replaceNonFinite replaces each NaN outside a string, and writes Infinity as a number that overflows to it.
func replaceNonFinite(text, nan string) string {
	return jsonenc.ReplaceTokens(text, func(token string) string {
		switch token {
		case "NaN":
			return nan
		case "Infinity":
			return "1e999"
		case "-Infinity":
			return "-1e999"
		}
		return token
	})
}

// trimJSON removes what may surround JSON in a file: white space and a byte order mark.
func trimJSON(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")) }

// resultSection returns the section "Result" of a text that is all sections, as Playwright's server answers.
func resultSection(text string) string {
	if !strings.HasPrefix(text, "### ") {
		return ""
	}
	for section := range strings.SplitSeq(strings.TrimPrefix(text, "### "), "\n### ") {
		if title, body, _ := strings.Cut(section, "\n"); strings.TrimSpace(title) == "Result" {
			return trimJSON(body)
		}
	}
	return ""
}

// onlyFencedJSON returns the content of a text's Markdown code block that is marked as json, if it has just one.
func onlyFencedJSON(text string) string {
	const fence = "```"
	if !strings.Contains(text, fence) {
		return ""
	}
	var blocks []string
	offset, start := 0, -1 // start is that of the open block's content
	for line := range strings.Lines(text) {
		switch marker := strings.TrimSpace(line); {
		case start < 0 && strings.EqualFold(marker, fence+"json"):
			start = offset + len(line)
		case start >= 0 && marker == fence:
			blocks, start = append(blocks, trimJSON(text[start:offset])), -1
		}
		offset += len(line)
	}
	if len(blocks) != 1 {
		return ""
	}
	return blocks[0]
}
