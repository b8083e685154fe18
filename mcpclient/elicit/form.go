package elicit

import (
	"encoding/json"
	"fmt"
	"math"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
)

// maxProblemsShown keeps the error for a form short, however many of its fields are wrong.
const maxProblemsShown = 10

// Check returns reply as the server is to get it. An accepted form gets its defaults, and any other reply loses its
// content. A reply that does not fit gives an invalid_request error that says what is wrong with each field.
//
// It checks the part of JSON Schema that MCP allows in a form, and leaves any other keyword to the server.
func (q Question) Check(reply Reply) (Reply, error) {
	switch {
	case reply.Action != Accept && reply.Action != Decline && reply.Action != Cancel:
		return Reply{}, fault.New(fault.InvalidRequest, "the action must be accept, decline or cancel.")
	case reply.Action != Accept || q.Mode == URL:
		return Reply{Action: reply.Action}, nil
	}
	given := gjson.ParseBytes(reply.Content)
	if len(reply.Content) > 0 && !json.Valid(reply.Content) || given.Type != gjson.Null && !given.IsObject() {
		return Reply{}, fault.New(fault.InvalidRequest, "the answer must be a JSON object with the form's fields.")
	}
	content, problems := fillForm(gjson.ParseBytes(q.Schema), given)
	if extra := len(problems) - maxProblemsShown; extra > 0 {
		problems = append(problems[:maxProblemsShown], fmt.Sprintf("and %d more", extra))
	}
	if len(problems) > 0 {
		return Reply{}, fault.New(fault.InvalidRequest, "the answer does not fit the form: %s.", strings.Join(problems, "; "))
	}
	encoded, err := jsonenc.Marshal(content)
	return Reply{Action: Accept, Content: encoded}, err
}

// fillForm merges the given values with the form's defaults. A null counts as a field that was left empty.
func fillForm(schema, given gjson.Result) (content map[string]json.RawMessage, problems []string) {
	content = map[string]json.RawMessage{}
	fields := schema.Get("properties").Map()
	// An unknown field is refused, since a misspelt one would silently leave the default in force.
	takesAnyField := !schema.Get("properties").IsObject() || schema.Get("additionalProperties").Type == gjson.True || schema.Get("additionalProperties").IsObject()
	for key, value := range jsonenc.Members(given) {
		name := key.Str
		field, known := fields[name]
		if value.Type == gjson.Null {
			continue
		}
		content[name] = json.RawMessage(value.Raw)
		if !known && !takesAnyField {
			problems = append(problems, fmt.Sprintf("%.100q is not one of its fields, which are %s", name, schema.Get("properties.@keys").Raw))
		} else if wanted := unmetRule(field, value); wanted != "" {
			problems = append(problems, fmt.Sprintf("%.100q must %s", name, wanted))
		}
	}
	for name, field := range fields {
		if fallback := field.Get("default"); content[name] == nil && fallback.Type != gjson.Null {
			content[name] = json.RawMessage(fallback.Raw)
		}
	}
	for name := range jsonenc.Elements(schema.Get("required")) {
		if content[name.Str] == nil {
			problems = append(problems, fmt.Sprintf("%q is required", name.Str))
		}
	}
	return content, problems
}

// unmetRule returns the first rule of a field that value breaks, as words that follow "must", or "" if it fits.
func unmetRule(field, value gjson.Result) string {
	if allowed := choices(field); len(allowed) > 0 && !slices.ContainsFunc(allowed, func(choice gjson.Result) bool {
		return choice.Type == value.Type && choice.String() == value.String()
	}) {
		spelled := make([]string, len(allowed))
		for i, choice := range allowed {
			spelled[i] = choice.Raw
		}
		return fmt.Sprintf("be one of %.500s", strings.Join(spelled, ", "))
	}
	switch kind := field.Get("type").Str; {
	case kind == "boolean" && !value.IsBool():
		return "be true or false"
	case kind == "integer" && (value.Type != gjson.Number || value.Num != math.Trunc(value.Num)):
		return "be a whole number"
	case kind == "number" && value.Type != gjson.Number:
		return "be a number"
	case kind == "string" && value.Type != gjson.String:
		return "be a string"
	case kind == "array" && !value.IsArray():
		return "be an array"
	case value.Type == gjson.Number:
		return outOfRange(value.Num, field.Get("minimum"), field.Get("maximum"), "be %s %s")
	case value.Type == gjson.String:
		return unmetStringRule(field, value.Str)
	case value.IsArray():
		for item := range jsonenc.Elements(value) {
			if wanted := unmetRule(field.Get("items"), item); wanted != "" {
				return "be an array, and each item must " + wanted
			}
		}
		return outOfRange(value.Get("#").Num, field.Get("minItems"), field.Get("maxItems"), "have %s %s items")
	}
	return ""
}

// choices returns the values that a field allows, in any of MCP's three spellings. It returns nil if any value will do.
func choices(field gjson.Result) []gjson.Result {
	allowed := slices.Collect(jsonenc.Elements(field.Get("enum")))
	for _, keyword := range []string{"oneOf", "anyOf"} {
		for option := range jsonenc.Elements(field.Get(keyword)) {
			if !option.Get("const").Exists() {
				return nil
			}
			allowed = append(allowed, option.Get("const"))
		}
	}
	return allowed
}

func unmetStringRule(field gjson.Result, text string) string {
	if wanted := outOfRange(float64(utf8.RuneCountInString(text)), field.Get("minLength"), field.Get("maxLength"), "have %s %s characters"); wanted != "" {
		return wanted
	}
	// A pattern that Go cannot compile, such as one with a lookahead, is left to the server.
	if pattern, err := regexp.Compile(field.Get("pattern").Str); err == nil && !pattern.MatchString(text) {
		return "match the pattern " + pattern.String()
	}
	switch field.Get("format").Str {
	case "email":
		if address, err := mail.ParseAddress(text); err != nil || address.Address != text {
			return "be an email address"
		}
	case "uri":
		if uri, err := url.Parse(text); err != nil || !uri.IsAbs() {
			return "be a URI with its scheme, such as https://example.com"
		}
	case "date":
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return "be a date such as 2026-12-31"
		}
	case "date-time":
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return "be a time with its zone, such as 2026-12-31T18:00:00+08:00"
		}
	}
	return ""
}

// outOfRange words the bound that n is beyond, or returns "". The format takes "at least" or "at most", and the bound.
func outOfRange(n float64, least, most gjson.Result, format string) string {
	switch {
	case least.Type == gjson.Number && n < least.Num:
		return fmt.Sprintf(format, "at least", least.Raw)
	case most.Type == gjson.Number && n > most.Num:
		return fmt.Sprintf(format, "at most", most.Raw)
	}
	return ""
}
