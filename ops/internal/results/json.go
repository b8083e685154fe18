package results

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

func memberSpan(key, value gjson.Result) span { return span{key.Index, value.Index + len(value.Raw)} }

// withoutMembers returns JSON without the members at the given spans, which are in order, and without their commas.
func withoutMembers(json string, spans []span) []byte {
	const space = " \t\r\n"
	out := make([]byte, 0, len(json))
	done := 0
	for _, member := range spans {
		out, done = append(out, json[done:member.Start]...), member.End
		if rest := strings.TrimLeft(json[done:], space); strings.HasPrefix(rest, ",") {
			done = len(json) - len(rest) + len(",")
		} else { // it was the last in its object
			out = bytes.TrimSuffix(bytes.TrimRight(out, space), []byte(","))
		}
	}
	return append(out, json[done:]...)
}

// membersExcept returns an object's members as JSON, but for those with the given keys.
func membersExcept(object gjson.Result, keys ...string) (kept []string) {
	for key, value := range jsonenc.Members(object) {
		if !slices.Contains(keys, key.Str) {
			kept = append(kept, key.Raw+":"+value.Raw)
		}
	}
	return kept
}

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }

// unquote returns a JSON string's text as valid UTF-8.
func unquote(value gjson.Result) string {
	text := value.Str
	// gjson passes bad bytes on, and loses the escape that follows half a surrogate pair.
	if strings.ContainsRune(text, utf8.RuneError) {
		_ = json.Unmarshal([]byte(value.Raw), &text)
	}
	return text
}

func quote(text string) string { return jsonenc.Quote(text) }

// indent lays out valid JSON with two spaces a level. Unlike json.Indent it decodes needless \u escapes, so that
// a query finds the words, and it gives up when deep nesting would multiply the size out of all proportion.
func indent(raw string) string {
	raw = strings.ToValidUTF8(raw, "\uFFFD")
	out := make([]byte, 0, len(raw)+len(raw)/2)
	limit := min(64*len(raw), capacity/2)
	var depth int
	var last byte
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if c <= ' ' {
			continue
		}
		opened, closing := last == '{' || last == '[', c == '}' || c == ']'
		if closing {
			depth--
		}
		if last == ',' || opened != closing {
			out = append(append(out, '\n'), strings.Repeat("  ", depth)...)
		}
		switch last = c; c {
		case '"':
			value := gjson.Parse(raw[i:])
			out = append(out, jsonenc.Readable(value)...)
			i += len(value.Raw) - 1
		case ':':
			out = append(out, ": "...)
		case '{', '[':
			depth++
			fallthrough
		default:
			out = append(out, c)
		}
		if len(out) > limit {
			return raw
		}
	}
	return string(out)
}

// asString returns data as a string without copying it. Nothing that is made from the string may be kept.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// asBytes returns text as bytes without copying it. They must not be changed.
func asBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// QuoteLargeIntegers returns JSON with a string of digits for each integer that a JavaScript number cannot hold
// safely. If there is none, it returns the same slice.
func QuoteLargeIntegers(json []byte) []byte {
	var quoted []byte
	done := 0
	for at, token := range jsonenc.Tokens(asString(json)) {
		if jsonenc.IsLargeInteger(token) {
			quoted = append(append(quoted, json[done:at]...), `"`+token+`"`...)
			done = at + len(token)
		}
	}
	if quoted == nil {
		return json
	}
	return append(quoted, json[done:]...)
}
