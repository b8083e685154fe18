package results

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

// A newer Queqiao delivers a result natively only if isCallToolResult of @modelcontextprotocol/server 2.0.0 accepts
// it. This file makes the same test, so that we know how the model will get a result.

// A validator checks a CallToolResult, and notes the optional members that fail only because they are null.
type validator struct {
	nulls []span
}

// A rule is a member that an object may or must have. Members without a rule are allowed.
type rule struct {
	key      string
	required bool
	accepts  func(gjson.Result) bool
}

func required(key string, accepts func(gjson.Result) bool) rule { return rule{key, true, accepts} }

func optional(key string, accepts func(gjson.Result) bool) rule { return rule{key, false, accepts} }

// validate reports whether result is valid once the members at the returned spans, which are null, are left out.
func validate(result gjson.Result) (nulls []span, valid bool) {
	var v validator
	valid = v.object(result,
		required("content", arrayOf(v.block)), optional("isError", gjson.Result.IsBool), optional("_meta", gjson.Result.IsObject))
	return v.nulls, valid
}

func (v *validator) object(object gjson.Result, rules ...rule) bool {
	var present uint // a bit for each rule
	for key, value := range jsonenc.Members(object) {
		switch i := slices.IndexFunc(rules, func(r rule) bool { return r.key == key.Str }); {
		case i < 0:
		case value.Type == gjson.Null && !rules[i].required:
			v.nulls = append(v.nulls, memberSpan(key, value))
		case rules[i].accepts(value):
			present |= 1 << i
		default:
			return false
		}
	}
	for i, r := range rules {
		if r.required && present&(1<<i) == 0 {
			return false
		}
	}
	return object.IsObject()
}

func (v *validator) block(block gjson.Result) bool {
	blockType := block.Get("type").Str
	rules := []rule{required("type", oneOf(blockType)), optional("annotations", v.annotations), optional("_meta", gjson.Result.IsObject)}
	switch blockType {
	case "text":
		rules = append(rules, required("text", isString))
	case "image", "audio":
		rules = append(rules, required("data", isBase64), required("mimeType", isString))
	case "resource":
		rules = append(rules, required("resource", v.resource))
	case "resource_link":
		rules = append(rules, required("uri", isString), required("name", isString), optional("title", isString),
			optional("description", isString), optional("mimeType", isString), optional("size", isNumber),
			optional("icons", arrayOf(v.icon)))
	default:
		return false
	}
	return v.object(block, rules...)
}

func (v *validator) resource(resource gjson.Result) bool {
	f := fieldsOf(resource)
	return (isString(f.text) || isBase64(f.blob)) && v.object(resource,
		required("uri", isString), optional("mimeType", isString), optional("_meta", gjson.Result.IsObject))
}

func (v *validator) annotations(annotations gjson.Result) bool {
	return v.object(annotations,
		optional("audience", arrayOf(oneOf("user", "assistant"))), optional("priority", isFraction), optional("lastModified", isTime))
}

func (v *validator) icon(icon gjson.Result) bool {
	return v.object(icon,
		required("src", isString), optional("mimeType", isString), optional("sizes", arrayOf(isString)), optional("theme", oneOf("light", "dark")))
}

func arrayOf(accepts func(gjson.Result) bool) func(gjson.Result) bool {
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

func oneOf(words ...string) func(gjson.Result) bool {
	return func(value gjson.Result) bool { return slices.Contains(words, value.Str) }
}

func isString(value gjson.Result) bool { return value.Type == gjson.String }

func isNumber(value gjson.Result) bool { return value.Type == gjson.Number }

func isFraction(value gjson.Result) bool { return isNumber(value) && value.Num >= 0 && value.Num <= 1 }

// timeFormat is stricter than time.Parse, which takes an hour of one digit, a comma, and a zone of 24 hours.
var timeFormat = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)
})

func isTime(value gjson.Result) bool {
	_, err := time.Parse(time.RFC3339, value.Str)
	return err == nil && timeFormat().MatchString(value.Str)
}

// isBase64 accepts what JavaScript's atob does: white space anywhere, and padding that is either right or absent.
func isBase64(value gjson.Result) bool {
	const space = " \t\n\f\r"
	data := strings.TrimRight(value.Str, "="+space)
	digits, padding := 0, strings.Count(value.Str[len(data):], "=")
	for i := range len(data) {
		if base64Digits[data[i]] {
			digits++
		} else if strings.IndexByte(space, data[i]) < 0 {
			return false
		}
	}
	return isString(value) && digits%4 != 1 && (padding == 0 || padding <= 2 && (digits+padding)%4 == 0)
}

var base64Digits = func() (digits [256]bool) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" {
		digits[c] = true
	}
	return digits
}()
