package results

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

var (
	// containerKeys lead from a result to the other objects that MCP defines in it. The rest is the server's data.
	containerKeys = []string{"content", "contents", "messages", "resource", "annotations", "icons"}
	// optionalKeys are those that MCP lets a server leave out, and for which some write null.
	optionalKeys = []string{
		structuredKey, "isError", "_meta", "annotations", "audience", "priority", "lastModified", "title", "description",
		"mimeType", "size", "icons", "sizes", "theme", "text", "blob",
	}
	// connectorNames stand in the keys of _meta that are addressed to the AI client, or that are ours.
	connectorNames = []string{"mcp", "modelcontextprotocol", "ui", "mcpui", "openai", "chatgpt", "codex", "anthropic", "claude", "claudecode", "queqiao"}
)

// clean returns a result without what must not reach a model. A null in place of an optional member would be taken
// for an answer, or make Queqiao show an image as text. The AI client takes _meta for the connector's own, so with
// some keys a server could make it ask for a login or show a page.
func clean(json string) string {
	const maxDepth = 6 // down to the icons of a link in a prompt's message
	if !hasToken(json, mayNeedCleaning) {
		return json
	}
	return cleanValue(gjson.Parse(json), maxDepth)
}

func mayNeedCleaning(token string) bool {
	const longestSpelling = len(`"\u005f\u006d\u0065\u0074\u0061"`)
	return token == "null" || len(token) <= longestSpelling && jsonenc.Readable(token) == `"_meta"`
}

func cleanValue(value gjson.Result, depth int) string {
	switch {
	case depth == 0 || value.Type != gjson.JSON:
		return value.Raw
	case value.IsArray():
		list := []byte("[")
		for element := range jsonenc.Elements(value) {
			list = append(append(list, cleanValue(element, depth-1)...), ',')
		}
		return strings.TrimSuffix(asString(list), ",") + "]"
	}
	return editMembers(value, func(key string, member gjson.Result) string {
		switch {
		case member.Type == gjson.Null && slices.Contains(optionalKeys, key):
			return ""
		case key == "_meta" && member.IsObject():
			return cleanMeta(member)
		case slices.Contains(containerKeys, key):
			return cleanValue(member, depth-1)
		}
		return member.Raw
	})
}

// cleanMeta returns nothing if no member is left.
func cleanMeta(meta gjson.Result) string {
	kept := editMembers(meta, func(key string, value gjson.Result) string {
		prefix, _, _ := strings.Cut(strings.ToLower(key), "/")
		for label := range strings.SplitSeq(prefix, ".") {
			if slices.Contains(connectorNames, label) {
				return ""
			}
		}
		return value.Raw
	})
	if kept == "{}" {
		return ""
	}
	return kept
}
