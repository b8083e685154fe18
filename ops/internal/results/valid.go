package results

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/lazy"
)

// isString is short for the tables below.
var isString = node.isString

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
