package results

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/lazy"
)

// A check reports whether a JSON value is valid.
type check = func(gjson.Result) bool

// rules are the checks of an object's members. Members without a rule are allowed.
type rules map[string]check

// isCallToolResult repeats the check of the same name in @modelcontextprotocol/server 2.0.0. A newer Queqiao delivers a
// result natively only if that accepts it.
var isCallToolResult = objectOf(rules{"content": arrayOf(isBlock), "isError": gjson.Result.IsBool, "_meta": gjson.Result.IsObject}, "content")

func isBlock(block gjson.Result) bool {
	accepts := blockChecks[fieldsOf(block)["type"].Str]
	return accepts != nil && accepts(block)
}

var (
	blockChecks = map[string]check{
		"text":     blockOf(rules{"text": isString}, "text"),
		"image":    blockOf(rules{"data": isBase64, "mimeType": isString}, "data", "mimeType"),
		"audio":    blockOf(rules{"data": isBase64, "mimeType": isString}, "data", "mimeType"),
		"resource": blockOf(rules{"resource": isResource}, "resource"),
		"resource_link": blockOf(rules{
			"uri": isString, "name": isString, "title": isString, "description": isString, "mimeType": isString,
			"size": isNumber, "icons": arrayOf(isIcon),
		}, "uri", "name"),
	}
	isAnnotations = objectOf(rules{"audience": arrayOf(oneOf("user", "assistant")), "priority": isFraction, "lastModified": isTime})
	isIcon        = objectOf(rules{"src": isString, "mimeType": isString, "sizes": arrayOf(isString), "theme": oneOf("light", "dark")}, "src")
	hasURI        = objectOf(rules{"uri": isString, "mimeType": isString, "_meta": gjson.Result.IsObject}, "uri")
)

func isResource(resource gjson.Result) bool {
	f := fieldsOf(resource)
	return hasURI(resource) && (isString(f["text"]) || isBase64(f["blob"]))
}

func blockOf(all rules, required ...string) check {
	all["_meta"], all["annotations"] = gjson.Result.IsObject, isAnnotations
	return objectOf(all, required...)
}

func objectOf(all rules, required ...string) check {
	return func(object gjson.Result) bool {
		f := fieldsOf(object)
		for key, accepts := range all {
			if value, has := f[key]; has && !accepts(value) || !has && slices.Contains(required, key) {
				return false
			}
		}
		return object.IsObject()
	}
}

func arrayOf(accepts check) check {
	return func(array gjson.Result) bool {
		if !array.IsArray() {
			return false
		}
		for _, item := range array.ForEach {
			if !accepts(item) {
				return false
			}
		}
		return true
	}
}

func oneOf(words ...string) check {
	return func(value gjson.Result) bool { return slices.Contains(words, value.Str) }
}

// isNumber refuses an integer that the answer will have as a string.
func isNumber(value gjson.Result) bool {
	return value.Type == gjson.Number && !jsonenc.IsLargeInteger(value.Raw)
}

func isFraction(value gjson.Result) bool { return isNumber(value) && value.Num >= 0 && value.Num <= 1 }

// timeFormat is stricter than time.Parse, which takes an hour of one digit, a comma, and a zone of 24 hours.
var timeFormat = lazy.Regexp(`T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)

func isTime(value gjson.Result) bool {
	_, err := time.Parse(time.RFC3339, value.Str)
	return err == nil && timeFormat().MatchString(value.Str)
}

// isBase64 accepts what JavaScript's atob does: white space anywhere, and padding that is either right or absent.
func isBase64(value gjson.Result) bool {
	data, encoding := strings.NewReplacer(" ", "", "\t", "", "\f", "").Replace(value.Str), base64.RawStdEncoding
	if strings.Contains(data, "=") {
		encoding = base64.StdEncoding
	}
	_, err := encoding.DecodeString(data) // it skips line ends
	return isString(value) && err == nil
}
