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

// QuoteLargeIntegers returns JSON with a string of digits for each integer that a JavaScript number cannot hold
// safely. If there is none, it returns the same slice.
func QuoteLargeIntegers(json []byte) []byte { return asBytes(quoteLargeIntegers(asString(json))) }

func quoteLargeIntegers(json string) string {
	return jsonenc.ReplaceTokens(json, func(token string) string {
		if jsonenc.IsLargeInteger(token) {
			return `"` + token + `"`
		}
		return token
	})
}

func hasToken(json string, isWanted func(token string) bool) bool {
	for _, token := range jsonenc.Tokens(json) {
		if isWanted(token) {
			return true
		}
	}
	return false
}

// fieldsOf returns an object's members. Of a repeated key the last counts, as in JavaScript.
func fieldsOf(object gjson.Result) map[string]gjson.Result {
	fields := map[string]gjson.Result{}
	for key, value := range jsonenc.Members(object) {
		fields[key.Str] = value
	}
	return fields
}

// editMembers returns an object with the JSON that edit gives for each member, and without those for which it gives
// none. The added members follow.
func editMembers(original gjson.Result, edit func(key string, value gjson.Result) string, added ...string) string {
	var members []string
	for key, value := range jsonenc.Members(original) {
		if json := edit(key.Str, value); json != "" {
			members = append(members, key.Raw+":"+json)
		}
	}
	return object(append(members, added...))
}

// membersExcept returns an object's members as JSON, but for those with the given keys.
func membersExcept(object gjson.Result, keys ...string) (members []string) {
	for key, value := range jsonenc.Members(object) {
		if !slices.Contains(keys, key.Str) {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return members
}

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }

func array(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

func isString(value gjson.Result) bool { return value.Type == gjson.String }

// indent lays out valid JSON for reading, and decodes needless escapes. It gives up where deep nesting would multiply
// the size out of all proportion.
func indent(raw string) string {
	var indented bytes.Buffer
	if jsonenc.IndentedSize(raw, 0) > min(64*len(raw), capacity/2) ||
		json.Indent(&indented, asBytes(jsonenc.ReplaceTokens(raw, jsonenc.Readable)), "", "  ") != nil {
		return raw
	}
	return asString(indented.Bytes())
}

// validUTF8 returns text with U+FFFD for each byte that is not UTF-8.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.Map(func(r rune) rune { return r }, text)
}

// asString and asBytes spare copies of results that may have many megabytes. Nothing may change the bytes afterwards.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func asBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
