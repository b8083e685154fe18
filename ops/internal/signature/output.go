package signature

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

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
