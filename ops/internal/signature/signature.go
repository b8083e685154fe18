// Package signature reads a tool's definition to describe the tool briefly and to help with its
// arguments. Definitions come from servers as they are: nothing here validates or rejects one.
package signature

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/clip"
)

const (
	usualLineBytes = 320  // past this, nested types and optional parameters are left out
	maxLineBytes   = 2000 // only past this are required parameters left out
	maxNameBytes   = 128
	maxEnumBytes   = 100
	maxTypeBytes   = 200
	maxTypeDepth   = 3 // levels of nested objects whose members are shown
	ellipsis       = "…"
)

// Of returns one bounded line such as `click(uid: string, dblClick?: boolean)`, required parameters
// first. It ends with `-> shape` if the output schema says more than that the tool returns text. An ellipsis marks
// whatever was left out.
func Of(definition []byte) string {
	tool := gjson.ParseBytes(definition)
	line := inputLine(tool)
	if shape := outputShape(tool); shape != "" {
		line += " -> " + shape
	}
	return line
}

// inputLine returns the tool's name and parameters.
func inputLine(tool gjson.Result) string {
	s := newSchema(tool.Get("inputSchema"))
	parameters := s.fields(s.root)
	required := 0
	for required < len(parameters) && parameters[required].required {
		required++
	}
	name := label(tool.Get("name").String())
	shown := s.declarations(parameters[:required], maxLineBytes-len(name))
	if len(shown) == required {
		room := usualLineBytes - len(name) - joinedSize(shown)
		shown = append(shown, s.declarations(parameters[required:], max(room, usualLineBytes/4))...)
	}
	if rest := len(parameters) - len(shown); rest > 0 {
		shown = append(shown, fmt.Sprintf("%s%d more", ellipsis, rest))
	}
	return name + "(" + strings.Join(shown, ", ") + ")"
}

// declarations returns "name: type" for each field, in at most room bytes. To fit, it first leaves out the members
// of nested objects, then the types of the last fields, and only then the last fields themselves.
func (s *schema) declarations(fields []field, room int) []string {
	var shown []string
	for _, f := range fields {
		if room -= len(f.label() + ", "); room < 0 {
			break
		}
		shown = append(shown, f.label())
	}
	typed := make([]string, len(shown))
	for depth := maxTypeDepth; depth >= 0; depth-- {
		for i := range shown {
			typed[i] = ": " + s.boundedType(fields[i], depth)
		}
		if len(strings.Join(typed, "")) <= min(room, usualLineBytes) {
			break
		}
	}
	for i := range shown {
		if room -= len(typed[i]); room < 0 {
			break
		}
		shown[i] += typed[i]
	}
	return shown
}

func joinedSize(declarations []string) int { return len(strings.Join(declarations, ", ")) }

// boundedType returns a field's type in at most maxTypeBytes, with objects shown to at most depth levels. Each
// field has its own limit on visits, so that one with a tangled schema does not cost the others their types.
func (s *schema) boundedType(f field, depth int) string {
	s.visitsLeft = maxVisits
	text := s.fieldType(f, depth)
	if len(text) > maxTypeBytes && depth > 0 {
		return s.boundedType(f, depth-1)
	}
	return clip.Text(text, maxTypeBytes)
}

// fieldType returns a field's type. It leaves out an optional field's null, which the question mark implies.
func (s *schema) fieldType(f field, depth int) string {
	types := s.types(f.node, depth)
	if !f.required && len(types) > 1 {
		types = slices.DeleteFunc(types, func(t string) bool { return t == "null" })
	}
	return union(types)
}

// types lists the alternatives that node allows, in TypeScript's notation. None means any.
func (s *schema) types(node gjson.Result, depth int) []string {
	var types []string
	for _, option := range s.alternatives(node) {
		if values := literals(option); len(values) > 0 {
			types = append(types, values...)
			continue
		}
		for _, kind := range jsonTypes(option) {
			switch kind {
			case "array":
				kind = s.arrayType(option, depth)
			case "object":
				kind = s.objectType(option, depth)
			case "integer":
				kind = "int"
			}
			types = append(types, kind)
		}
	}
	return types
}

func (s *schema) arrayType(node gjson.Result, depth int) string {
	if !s.enter(node) {
		return "any[]"
	}
	defer s.leave()
	items := s.types(node.Get("items"), depth)
	text := union(items)
	if slices.ContainsFunc(items, func(item string) bool { return item != items[0] }) {
		text = "(" + text + ")"
	}
	return text + "[]"
}

func (s *schema) objectType(node gjson.Result, depth int) string {
	if depth == 0 || !s.enter(node) {
		return "object"
	}
	defer s.leave()
	var members []string
	for _, f := range s.fields(node) {
		if members = append(members, s.member(f, depth-1)); joinedSize(members) > maxTypeBytes {
			break // the type is too long already, and the caller will ask again with less depth
		}
	}
	if len(members) == 0 {
		return "object"
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// member declares a field of an object. A string, which most are, has its name alone.
func (s *schema) member(f field, depth int) string {
	if text := s.fieldType(f, depth); text != "string" {
		return f.label() + ": " + text
	}
	return f.label()
}

// literals returns the values of an enum or const.
func literals(node gjson.Result) []string {
	values := elements(node.Get("enum"))
	if constant := node.Get("const"); constant.Exists() {
		values = []gjson.Result{constant}
	}
	var texts []string
	for _, value := range values {
		text := literal(value)
		if len(texts) > 0 && joinedSize(texts)+len(text) > maxEnumBytes {
			return append(texts, ellipsis)
		}
		texts = append(texts, text)
	}
	return texts
}

func literal(value gjson.Result) string {
	if value.Type == gjson.String {
		return quote(value.Str)
	}
	return clip.Text(oneLine(value.Raw), maxEnumBytes)
}

// union joins the distinct types with "|".
func union(types []string) string {
	var distinct []string
	for _, t := range types {
		distinct = appendNew(distinct, t)
	}
	return cmp.Or(strings.Join(distinct, "|"), "any")
}

func (f field) label() string {
	if f.required {
		return label(f.name)
	}
	return label(f.name) + "?"
}

// label quotes a name that could be mistaken for the line's own punctuation.
func label(name string) string {
	unusual := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./$@", r)
	}
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unusual) {
		return quote(name)
	}
	return name
}

// quote returns a bounded string literal. It prefers single quotes, which need no backslashes inside the JSON answer.
func quote(text string) string {
	quoted := strconv.Quote(clip.Text(text, maxNameBytes))
	if !strings.ContainsAny(text, `'"`) {
		quoted = "'" + quoted[1:len(quoted)-1] + "'"
	}
	return clip.Text(quoted, maxNameBytes)
}

// HasOutput reports whether a tool's signature shows a shape from its output schema.
func HasOutput(definition []byte) bool { return outputShape(gjson.ParseBytes(definition)) != "" }

// outputShape returns the type of a tool's structured content in at most maxTypeBytes. It is empty if the output
// schema says only that there is text, or nothing at all.
func outputShape(tool gjson.Result) string {
	s := newSchema(tool.Get("outputSchema"))
	fields := s.fields(s.root)
	if len(fields) == 1 && s.holdsText(fields[0]) {
		return ""
	}
	shape := s.boundedType(field{node: s.root, required: true}, maxTypeDepth)
	switch {
	case shape == "object" && len(fields) > 0:
		return s.firstMembers(fields)
	case shape == "object", shape == "any", shape == "string":
		return ""
	}
	return shape
}

// holdsText reports whether a field could be just the result's text, or its content blocks, again.
func (s *schema) holdsText(f field) bool {
	f.required = false // so that "string|null" counts too
	switch s.boundedType(f, 0) {
	case "string", "any":
		return true
	case "object[]":
		isType := func(member field) bool { return member.name == "type" }
		return f.name == "content" && slices.ContainsFunc(s.fields(f.node.Get("items")), isType)
	}
	return false
}

// firstMembers returns the start of an object that has too many members to show.
func (s *schema) firstMembers(fields []field) string {
	var members []string
	for _, f := range fields {
		s.visitsLeft = maxVisits
		member := s.member(f, 0)
		if joinedSize(members)+len(member)+len("{, , }"+ellipsis) > maxTypeBytes {
			break
		}
		members = append(members, member)
	}
	return "{" + strings.Join(append(members, ellipsis), ", ") + "}"
}
