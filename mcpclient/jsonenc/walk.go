package jsonenc

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// Members walks an object's keys and values in their order. Any other value has none.
func Members(object gjson.Result) iter.Seq2[gjson.Result, gjson.Result] {
	return func(yield func(key, value gjson.Result) bool) {
		if object.IsObject() {
			object.ForEach(yield)
		}
	}
}

// Elements walks an array without holding all of it, as Array would. Any other value has none.
func Elements(array gjson.Result) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		if array.IsArray() {
			array.ForEach(func(_, element gjson.Result) bool { return yield(element) })
		}
	}
}

// TypeOf returns the name of a value's type: object, array, string, number, boolean or null.
func TypeOf(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	}
	return strings.ToLower(value.Type.String())
}

// Tokens yields each string, literal and punctuation mark of JSON text, with its offset. A literal is whatever stands
// between the others, so the text need not be valid.
func Tokens(json string) iter.Seq2[int, string] {
	return func(yield func(offset int, token string) bool) {
		for start := 0; start < len(json); {
			end := start + 1
			switch c := json[start]; {
			case c <= ' ':
				start++
				continue
			case c == '"':
				end = start + stringLength(json[start:])
			case !endsLiteral(c):
				for end < len(json) && !endsLiteral(json[end]) {
					end++
				}
			}
			if !yield(start, json[start:end]) {
				return
			}
			start = end
		}
	}
}

func endsLiteral(c byte) bool {
	switch c {
	case '{', '}', '[', ']', ',', ':', '"':
		return true
	}
	return c <= ' '
}

// stringLength returns the length of the JSON string that json starts with.
func stringLength(json string) int {
	for end := 1; ; end++ {
		next := strings.IndexByte(json[end:], '"')
		if next < 0 {
			return len(json)
		}
		end += next
		backslashes := 0
		for json[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end + 1
		}
	}
}

// ReplaceTokens returns JSON text with what replace gives for each of its Tokens. It copies nothing if none changes.
func ReplaceTokens(json string, replace func(token string) string) string {
	var out strings.Builder
	done := 0
	for start, token := range Tokens(json) {
		if replacement := replace(token); replacement != token {
			out.WriteString(json[done:start])
			out.WriteString(replacement)
			done = start + len(token)
		}
	}
	if done == 0 {
		return json
	}
	out.WriteString(json[done:])
	return out.String()
}

// IsLargeInteger reports whether a token is an integer that a JavaScript number cannot hold safely.
func IsLargeInteger(token string) bool {
	const maxSafe = "9007199254740991"
	digits := strings.TrimPrefix(token, "-")
	return (len(digits) > len(maxSafe) || len(digits) == len(maxSafe) && digits > maxSafe) && strings.TrimLeft(digits, "0123456789") == ""
}
