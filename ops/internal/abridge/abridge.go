// Package abridge shortens a call's arguments for a record or a report.
package abridge

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/jsonenc"
)

// Rules say how much to keep, and what to hide.
type Rules struct {
	// MaxBytes is the size to aim for. The result may pass it by one value.
	MaxBytes int
	// Replace, unless nil, may give a text to write in place of a value, which may be an object or a list. The items
	// of a list have that list's key. It may be asked about a value more than once.
	Replace func(key string, value gjson.Result) (text string, ok bool)
	// Rename, unless nil, gives the text to write for a key.
	Rename func(key string) string
}

// Arguments returns valid JSON, or nil for none. Long texts and lists are cut first, so that a path is not lost
// behind a file's content.
func (r Rules) Arguments(arguments []byte) json.RawMessage {
	if len(arguments) == 0 {
		return nil
	}
	root := gjson.ParseBytes(arguments)
	var w writer
	for _, limit := range []int{r.MaxBytes, 256, 64} {
		w = writer{Rules: r, textBytes: limit, elements: limit / 8}
		w.write("", root)
		if len(w.out) <= r.MaxBytes {
			break
		}
	}
	return w.out
}

// A writer writes a JSON value with its texts and lists cut to these sizes. Once it has passed MaxBytes, it only
// closes what is open.
type writer struct {
	Rules
	textBytes, elements int
	depth               int
	out                 []byte
}

func (w *writer) write(key string, value gjson.Result) {
	const maxDepth = 16
	if w.Replace != nil {
		if text, ok := w.Replace(key, value); ok {
			w.writeText(text)
			return
		}
	}
	switch {
	case value.Type == gjson.String:
		w.writeText(value.Str)
	case value.Type != gjson.JSON && len(value.Raw) <= w.textBytes:
		w.out = append(w.out, value.Raw...)
	case value.Type != gjson.JSON:
		w.writeText(value.Raw)
	case w.depth == maxDepth:
		w.writeText("…")
	default:
		w.depth++
		w.writeContainer(key, value)
		w.depth--
	}
}

func (w *writer) writeText(text string) {
	w.out = append(w.out, jsonenc.Quote(clip.Text(text, w.textBytes))...)
}

func (w *writer) writeContainer(key string, container gjson.Result) {
	isObject := container.IsObject()
	brackets, rest := "[]", `"…"`
	if isObject {
		brackets, rest = "{}", `"…":"…"`
	}
	w.out = append(w.out, brackets[0])
	count := 0
	for name, value := range container.ForEach {
		if count > 0 {
			w.out = append(w.out, ',')
		}
		if len(w.out) > w.MaxBytes || !isObject && count == w.elements {
			w.out = append(w.out, rest...)
			break
		}
		count++
		if isObject {
			key = name.Str
			w.writeKey(key)
		}
		w.write(key, value)
	}
	w.out = append(w.out, brackets[1])
}

func (w *writer) writeKey(key string) {
	if w.Rename != nil {
		key = w.Rename(key)
	}
	w.writeText(key)
	w.out = append(w.out, ':')
}
