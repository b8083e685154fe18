package results

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// A Value is a result as a script uses it. It shares the result's bytes.
type Value struct {
	// Text is the text blocks and the embedded text resources, joined by newlines. It is valid UTF-8.
	Text string
	// Data is valid JSON, or empty if the result has none. docs/scripts.md says where it is looked for.
	Data string
	// DataWithNaN is empty unless the server wrote NaN. It has the string NaNMark where Data has null for that.
	DataWithNaN string

	result    *result // nil if only the text and the data were stored
	pieces    []piece
	wrapsText bool // the structured content is the text, or the blocks, again
}

// NaNMark is the JSON that stands for NaN in DataWithNaN.
const NaNMark = `"\u0000NaN"`

// DataIsText reports whether parsing Text gives Data.
func (v Value) DataIsText() bool { return v.Data == strings.Trim(v.Text, " \t\r\n") }

// DataIsStructured reports whether Data is the structured content of the Outline.
func (v Value) DataIsStructured() bool {
	return v.result != nil && v.result.structured.Exists() && !v.wrapsText
}

// A piece is the text of one entry of a result.
type piece struct {
	index int // of the entry
	text  string
}

// CallValue returns the text and data of a CallToolResult.
func CallValue(result []byte) Value { return openJSON(asString(result), toolCall).value() }

// ResourceValue returns the text and data of a ReadResourceResult.
func ResourceValue(result []byte) Value { return openJSON(asString(result), resourceRead).value() }

func (r *result) value() Value {
	v := Value{result: r}
	var all, blocks []string // the second has no embedded resources
	index := 0
	for e := range r.all() {
		if e.kind == textEntry || e.kind == embeddedText {
			text := unquote(e.body)
			all, v.pieces = append(all, text), append(v.pieces, piece{index, text})
			if e.kind == textEntry {
				blocks = append(blocks, text)
			}
		}
		index++
	}
	v.Text = strings.Join(all, "\n")
	v.wrapsText = r.structured.Exists() && r.wrapsText(blocks)
	switch {
	case r.structured.Exists() && !v.wrapsText:
		v.Data = r.structured.Raw
	case len(blocks) == len(all):
		v.findData(v.Text, all)
	default:
		v.findData(strings.Join(blocks, "\n"), all)
	}
	return v
}

// texts returns the text of each text block.
func (r *result) texts() (texts []string) {
	for e := range r.all() {
		if e.kind == textEntry {
			texts = append(texts, unquote(e.body))
		}
	}
	return texts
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

func opensContainer(text string) bool {
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

// isPythonJSON reports whether text is an object or an array that is JSON but for NaN and Infinity.
func isPythonJSON(text string) bool {
	return opensContainer(text) && isJSON(replaceNonFinite(text, "null"))
}

// replaceNonFinite replaces each NaN outside a string, and writes Infinity as a number that overflows to it.
func replaceNonFinite(text, nan string) string {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return text
	}
	var out strings.Builder
	done, inString := 0, false
	replace := func(at int, word, with string) {
		if strings.HasPrefix(text[at:], word) {
			out.WriteString(text[done:at] + with)
			done = at + len(word)
		}
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case !inString && i >= done:
			replace(i, "NaN", nan)
			replace(i, "Infinity", "1e999")
		}
	}
	return out.String() + text[done:]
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
