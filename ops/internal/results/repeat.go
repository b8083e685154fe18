package results

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/jsonenc"
)

// wrapper returns how to make the structured content, if that is nothing but the text in a wrapper: one member that
// holds the text, as in {"content": "…"}, or that holds the content blocks again.
func (r result) wrapper() *Wrapper {
	w, inner := &Wrapper{}, r.structured
	if len(inner.members) == 1 {
		w.Key, inner = &inner.members[0].key, inner.members[0].value
	}
	switch texts := r.texts(); {
	case inner.isString() && len(texts) > 0 && inner.text == strings.Join(texts, "\n"):
		w.Repeats = "text"
	case firstItem(inner).get("type").exists() && sameJSON(inner.raw, listOf(r.blocks).json()):
		w.Repeats = "content"
	default:
		return nil
	}
	return w
}

// firstItem reads only the start of an array, which is enough to tell most long lists of data from a repeat.
func firstItem(array node) node {
	if !array.isArray() {
		return node{}
	}
	return parse(array.raw[len("["):], 1)
}

// repeatsText reports whether a reader of the text would learn nothing from the structured content. Besides
// wrapping the text, it or its one member may be the JSON that a text block has, or a list with a block for each item.
func (r result) repeatsText() bool {
	if !r.structured.exists() {
		return false
	}
	texts, members := r.texts(), r.structured.members
	return r.wrapper() != nil || isInTexts(r.structured, texts) || len(members) == 1 && isInTexts(members[0].value, texts)
}

// isInTexts reports whether one of the texts says value, or each says one of its items. It tries only the first few
// texts for the whole, since each try reads all of value.
func isInTexts(value node, texts []string) bool {
	const maxTries = 4
	if slices.ContainsFunc(texts[:min(len(texts), maxTries)], func(text string) bool { return says(text, value) }) {
		return true
	}
	return len(texts) > 0 && says(texts[0], firstItem(value)) && slices.EqualFunc(texts, parse(value.raw, 1).items, says)
}

// says reports whether text is the string that value is, or the same JSON.
func says(text string, value node) bool {
	if value.isString() {
		return text == value.text
	}
	return sameJSON(trimJSON(text), value.raw)
}

// sameJSON reports whether a and b are JSON for the same value, whatever their spacing, escapes and order of keys.
func sameJSON(a, b string) bool {
	if a == "" || b == "" || a[0] != b[0] {
		return false
	}
	compactA, compactB := jsonenc.Compact(a), jsonenc.Compact(b)
	return compactA != nil && compactB != nil && (bytes.Equal(compactA, compactB) || reflect.DeepEqual(exactValue(a), exactValue(b)))
}

// exactValue reads valid JSON without rounding its numbers. Python's 1.0 is 1.
func exactValue(valid string) (value any) {
	valid = jsonenc.ReplaceTokens(valid, func(token string) string { return strings.TrimSuffix(token, ".0") })
	decoder := json.NewDecoder(strings.NewReader(valid))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}
