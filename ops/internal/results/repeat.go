package results

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

// wrapper returns how to make the structured content, if that is nothing but the text in a wrapper: one member that
// holds the text, as in {"content": "…"}, or that holds the content blocks again.
func (r result) wrapper() *Wrapper {
	w, inner := &Wrapper{}, r.structured
	if key, member := onlyMember(inner); member.Exists() {
		w.Key, inner = &key, member
	}
	switch texts := r.texts(); {
	case isString(inner) && len(texts) > 0 && unquote(inner) == strings.Join(texts, "\n"):
		w.Repeats = "text"
	case inner.IsArray() && inner.Get("0.type").Exists() && sameJSON(inner.Raw, r.encodeList()):
		w.Repeats = "content"
	default:
		return nil
	}
	return w
}

// repeatsText reports whether a reader of the text would learn nothing from the structured content. Besides
// wrapping the text, it or its one member may be the JSON that a text block has, or a list with a block for each item.
func (r result) repeatsText() bool {
	if !r.structured.Exists() {
		return false
	}
	if r.wrapper() != nil {
		return true
	}
	texts := r.texts()
	_, member := onlyMember(r.structured)
	for _, value := range []gjson.Result{r.structured, member} {
		if value.Exists() && (isOneOf(value, texts) || isListOf(value, texts)) {
			return true
		}
	}
	return false
}

// isOneOf reports whether one of the texts says value. It tries only the first few, since each try reads all of value.
func isOneOf(value gjson.Result, texts []string) bool {
	const maxTries = 4
	return slices.ContainsFunc(texts[:min(len(texts), maxTries)], func(text string) bool { return says(text, value) })
}

// isListOf reports whether value is an array whose items the texts say, one each.
func isListOf(value gjson.Result, texts []string) bool {
	if !value.IsArray() || len(texts) == 0 {
		return false
	}
	for _, item := range value.ForEach {
		if len(texts) == 0 || !says(texts[0], item) {
			return false
		}
		texts = texts[1:]
	}
	return len(texts) == 0
}

// says reports whether text is the string that value is, or the same JSON.
func says(text string, value gjson.Result) bool {
	if isString(value) {
		return text == unquote(value)
	}
	return sameJSON(trimJSON(text), value.Raw)
}

// onlyMember returns the member of an object that has exactly one.
func onlyMember(object gjson.Result) (key string, only gjson.Result) {
	for name, value := range jsonenc.Members(object) {
		if only.Exists() {
			return "", gjson.Result{}
		}
		key, only = name.Str, value
	}
	return key, only
}

// sameJSON reports whether a and b are JSON for the same value, whatever their spacing, escapes and order of keys.
func sameJSON(a, b string) bool {
	if a == "" || b == "" || a[0] != b[0] {
		return false
	}
	compactA, compactB := jsonenc.Compact(a), jsonenc.Compact(b)
	return compactA != nil && compactB != nil && (bytes.Equal(compactA, compactB) || sameValue(parseExactly(compactA), parseExactly(compactB)))
}

// parseExactly reads valid JSON without rounding its numbers.
func parseExactly(valid []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(valid))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameValue)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameValue)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && strings.TrimSuffix(string(a), ".0") == strings.TrimSuffix(string(b), ".0") // Python writes 1.0
	}
	return a == b
}
