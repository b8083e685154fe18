package redact

import (
	"slices"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

// maxWalkDepth bounds the walk, which reads each level's text again. A deeper value is redacted as one text.
const maxWalkDepth = 100

var (
	// structuralMembers hold a schema's keywords and the names of its properties. They stay as they are, like all
	// keys, or a password that is an ordinary word would make the tool impossible to call.
	structuralMembers = []string{"type", "required", "$ref", "$schema"}
	// valueMembers hold sample values, so a number there may be a secret.
	valueMembers = []string{"enum", "const", "default", "examples"}
)

// Definition replaces the secrets in the compact JSON definition of a tool, prompt or resource. The top-level
// member named idMember stays, because requests have to repeat it. So do all bytes that hold no secret.
func (r *Redactor) Definition(definition []byte, idMember string) []byte {
	text := string(definition)
	if r.Text(text) == text {
		return definition
	}
	var redacted []byte
	done := 0
	var visit func(member string, value gjson.Result, depth int)
	visit = func(member string, value gjson.Result, depth int) {
		clean := value.String()
		switch {
		case value.Type == gjson.JSON && depth < maxWalkDepth:
			isObject := value.IsObject()
			value.ForEach(func(key, child gjson.Result) bool {
				if !isObject {
					visit(member, child, depth+1)
				} else if depth > 0 || key.Str != idMember {
					visit(key.Str, child, depth+1)
				}
				return true
			})
		case value.Type == gjson.JSON,
			value.Type == gjson.String && !slices.Contains(structuralMembers, member),
			value.Type == gjson.Number && slices.Contains(valueMembers, member):
			clean = r.Text(clean)
		}
		if clean != value.String() {
			redacted = append(append(redacted, text[done:value.Index]...), jsonenc.Quote(clean)...)
			done = value.Index + len(value.Raw)
		}
	}
	visit("", gjson.Parse(text), 0)
	return append(redacted, text[done:]...)
}
