package redact

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

// Result replaces each credential of MinResultBytes or more in a result, or in any other valid JSON, by
// "[redacted NAME]". Base64 that holds one is replaced whole, and a block of media or a blob becomes a text that says
// so. All other bytes stay as they are, and raw itself is returned if it holds no credential.
func (r *Redactor) Result(raw []byte) []byte {
	_, forResults := r.matchers()
	found := forResults().find(raw, func(Secret) bool { return true })
	if len(found) == 0 {
		return raw
	}
	text := string(raw)
	found = merged(append(found, base64Around(text, found)...))
	redacted := make([]byte, 0, len(raw))
	done := 0
	for start, token := range jsonenc.Tokens(text) {
		end := start + len(token)
		for len(found) > 0 && found[0].end <= start {
			found = found[1:]
		}
		switch {
		case len(found) == 0 || found[0].start >= end || strings.Contains("{}[],:", token):
			continue
		case token[0] == '"':
			redacted = appendRedacted(append(redacted, text[done:start]...), text, start, end, found)
		default: // a number
			redacted = append(append(redacted, text[done:start]...), `"`+found[0].mark()+`"`...)
		}
		done = end
	}
	return withholdBlobs(append(redacted, text[done:]...))
}

func (f *form) mark() string { return markStart + f.secret.Name + "]" }

// appendRedacted appends the JSON string text[start:end], with a mark for each span in it. A mark takes the place of
// whole characters, so that the string stays valid.
func appendRedacted(out []byte, text string, start, end int, spans []span) []byte {
	done, closing := start, end-1
	for i := start + 1; i < closing && len(spans) > 0; {
		next := i + charLength(text[i:closing])
		switch s := spans[0]; {
		case s.end <= i:
			spans = spans[1:]
		case s.start < next:
			out = append(append(out, text[done:i]...), s.mark()...)
			for i < min(s.end, closing) {
				i += charLength(text[i:closing])
			}
			done = i
		default:
			i = next
		}
	}
	return append(out, text[done:end]...)
}

// charLength returns the length of the first character or escape inside a JSON string.
func charLength(text string) int {
	switch {
	case text[0] != '\\':
		_, length := utf8.DecodeRuneInString(text)
		return length
	case strings.HasPrefix(text, `\u`):
		return min(len(text), len(`\u0020`))
	}
	return min(len(text), len(`\n`))
}

// base64Around returns the whole runs of base64 in which secrets were found. With a mark inside, the rest would decode
// to damaged data.
func base64Around(text string, found []span) (runs []span) {
	inBase64 := merged(slices.DeleteFunc(slices.Clone(found), func(s span) bool { return !s.isBase64 }))
	for start := 0; start < len(text) && len(inBase64) > 0; {
		end := start + base64Length(text[start:])
		switch s := inBase64[0]; {
		case s.end <= start:
			inBase64 = inBase64[1:]
		case end == start:
			start += charLength(text[start:])
		case s.start < end:
			runs = append(runs, span{start, end, s.form})
			fallthrough
		default:
			start = end
		}
	}
	return runs
}

// base64Length returns the length of the base64 at the start of a part of a JSON string. It goes on past the end of a
// line only if that is as long as wrapped lines are.
func base64Length(text string) int {
	const minWrappedLine = 60
	var decoded [8]byte
	length, line, padded := 0, 0, false
	for i := 0; i < len(text); {
		c, size := text[i], 1
		if c == '\\' {
			size = charLength(text[i:])
			decode(decoded[:], []byte(text[i:i+size]))
			c = decoded[0]
		}
		i += size
		switch isDigit := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("+/-_", c) >= 0; {
		case isDigit && !padded, c == '=' && length > 0:
			length, line, padded = i, line+1, c == '='
		case c == '\r' && line >= minWrappedLine:
		case c == '\n' && line >= minWrappedLine:
			line = 0
		default:
			return length
		}
	}
	return length
}

// withholdBlobs turns each block of a result whose base64 has got a mark into one of text.
func withholdBlobs(redacted []byte) []byte {
	var out []byte
	done := 0
	withhold := func(block gjson.Result, member, start string) {
		data := block.Get(member)
		if at := strings.Index(data.Raw, markStart); at >= 0 && data.Type == gjson.String {
			mark, _, _ := strings.Cut(data.Raw[at:], "]")
			out = fmt.Appendf(append(out, redacted[done:block.Index]...), `{%s,"text":"This data is withheld, because it holds a credential: %s]"}`, start, mark)
			done = block.Index + len(block.Raw)
		}
	}
	resource := func(contents gjson.Result) {
		withhold(contents, "blob", `"uri":`+jsonenc.Quote(contents.Get("uri").String())+`,"mimeType":"text/plain"`)
	}
	block := func(content gjson.Result) {
		switch content.Get("type").Str {
		case "image", "audio":
			withhold(content, "data", `"type":"text"`)
		case "resource":
			resource(content.Get("resource"))
		}
	}
	visitors := map[string]func(gjson.Result){
		"content": block, "contents": resource, "messages": func(message gjson.Result) { block(message.Get("content")) },
	}
	redacted = bytes.TrimSpace(redacted)
	for key, list := range jsonenc.Members(gjson.ParseBytes(redacted)) {
		if visit := visitors[key.Str]; visit != nil {
			for item := range jsonenc.Elements(list) {
				visit(item)
			}
		}
	}
	if done == 0 {
		return redacted
	}
	return append(out, redacted[done:]...)
}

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
