package saved

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/ops/internal/script"
)

// This file describes a script's input, from its example and its code.

// maxSchemaDepth is as many levels as a signature shows.
const maxSchemaDepth = 4

// Needs returns the keys that the script's code uses without a default or a test.
func (s *Script) Needs() []script.Need { return s.needs }

// describe sets what follows from the header and the code.
func (s *Script) describe(code string) {
	example := gjson.ParseBytes(s.Arguments)
	values := example.Map()
	var properties, required []string
	s.needs = nil
	for _, u := range usesOf(code, example) {
		value := values[u.key]
		isInExample := value.Type != gjson.Null
		isRequired := !u.isGuarded && (isInExample || s.Arguments == nil)
		if isRequired {
			required = append(required, jsonenc.Quote(u.key))
		}
		if !u.isGuarded {
			s.needs = append(s.needs, script.Need{Key: u.key, AtOnce: isRequired && u.isDirect, AsArgument: isInExample})
		}
		if literal := strings.ReplaceAll(u.fallback, "'", `"`); !isInExample && isLiteral(literal) {
			value = gjson.Parse(literal)
		}
		properties = append(properties, jsonenc.Quote(u.key)+":"+schemaOf(value, maxSchemaDepth-1))
	}
	schema := objectSchema(properties, required)
	if s.Arguments != nil && !strings.Contains(string(s.Arguments), `:""`) { // an example with an empty text would not help
		schema = strings.TrimSuffix(schema, "}") + `,"examples":[` + string(s.Arguments) + "]}"
	}
	s.Definition = fmt.Appendf(nil, `{"name":%s,"description":%s,"inputSchema":%s}`, jsonenc.Quote(s.Name), jsonenc.Quote(s.Description), schema)
}

func objectSchema(properties, required []string) string {
	return `{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(required, ",") + "]}"
}

// schemaOf returns the JSON Schema of values that are like the example.
func schemaOf(example gjson.Result, depth int) string {
	switch {
	case example.IsBool():
		return `{"type":"boolean"}`
	case example.Type == gjson.Number:
		return `{"type":"number"}`
	case example.Type == gjson.String:
		return `{"type":"string"}`
	case example.Type == gjson.Null || depth == 0:
		return "{}"
	case example.IsArray():
		return `{"type":"array","items":` + schemaOf(example.Get("0"), depth-1) + "}"
	}
	var properties, required []string
	for key, value := range example.ForEach {
		properties = append(properties, key.Raw+":"+schemaOf(value, depth-1))
		if value.Type != gjson.Null {
			required = append(required, key.Raw)
		}
	}
	return objectSchema(properties, required)
}

// Blank returns an example with the keys and the form of an input, and none of its values, or nil if that is too large.
func Blank(input json.RawMessage) json.RawMessage {
	example := blank("", gjson.ParseBytes(input), maxSchemaDepth)
	if len(example) > maxArgumentsBytes || example[0] != '{' {
		return nil
	}
	return json.RawMessage(example)
}

func blank(key string, value gjson.Result, depth int) string {
	switch {
	case value.IsBool():
		return "false"
	case value.Type == gjson.Number:
		return "1"
	case value.Type == gjson.String:
		return jsonenc.Quote(formOf(key, value.Str))
	case value.Type == gjson.Null || depth == 0:
		return "null"
	case value.IsArray():
		return "[" + blank(key, value.Get("0"), depth-1) + "]"
	}
	var members []string
	for key, member := range value.ForEach {
		members = append(members, key.Raw+":"+blank(key.Str, member, depth-1))
	}
	return "{" + strings.Join(members, ",") + "}"
}

var (
	date      = lazy.Regexp(`^(?:19|20)\d\d([-/.]?)[01]\d(?:([-/.]?)([0-3]\d))?$`)
	fileTypes = lazy.Regexp(`^\.(csv|tsv|xlsx?|json|txt|md|log|pdf|docx|html)$`)
)

// formOf returns a text that shows how to write a value, such as YYYY-MM or <report>.csv.
func formOf(key, text string) string {
	if parts := date().FindStringSubmatch(text); parts != nil && parts[3] != "" {
		return "YYYY" + parts[1] + "MM" + parts[2] + "DD"
	} else if parts != nil {
		return "YYYY" + parts[1] + "MM"
	}
	return "<" + cmp.Or(key, "text") + ">" + fileTypes().FindString(path.Ext(text))
}
