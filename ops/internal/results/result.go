package results

import (
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/jsonenc"
)

// A resultKind is one of the three MCP results that hold a list of text and media. It is the key of that list.
type resultKind string

const (
	toolCall     resultKind = "content"
	resourceRead resultKind = "contents"
	prompt       resultKind = "messages"
)

const structuredKey = "structuredContent"

// A result is a server's JSON, with its list as blocks.
type result struct {
	kind       resultKind
	root       node
	blocks     []block
	structured node // a tool's structured content, unless that is null
}

// A block is one element of a result's list. Its body is the string that holds its text or base64.
type block struct {
	kind    blockKind
	isPlain bool // a text block that has no role, URI or annotations
	element node
	path    []string // the keys that lead from the element to the body
	text    string   // the body, decoded
}

type blockKind uint8

const (
	otherBlock blockKind = iota // a link, or what we do not know; it has no body
	textKind
	embeddedText // a text resource in a tool's result, which is not one of its text blocks
	mediaKind
)

func (b block) hasText() bool { return b.kind == textKind || b.kind == embeddedText }

func (b block) isMedium() bool { return b.kind == mediaKind }

// body returns the body as JSON.
func (b block) body() string { return b.element.get(b.path...).raw }

// withBody returns the element with another text as its body, if it has one.
func (b block) withBody(text string) node {
	if b.kind == otherBlock {
		return b.element
	}
	return b.element.with(quoted(text), b.path...)
}

// newText returns a block that holds a text of ours.
func (k resultKind) newText(text string) block {
	body := field("text", quoted(text))
	element := object(field("type", quoted("text")), body)
	switch k {
	case resourceRead:
		element = object(field("uri", quoted("queqiao-mcp:note")), body)
	case prompt:
		element = object(field("role", quoted("user")), field("content", element))
	}
	return block{kind: textKind, isPlain: true, element: element, path: k.contentPath("text"), text: text}
}

// contentPath leads from an element of the list to its content, which a prompt wraps in a message, and on along keys.
func (k resultKind) contentPath(keys ...string) []string {
	if k == prompt {
		return append([]string{"content"}, keys...)
	}
	return keys
}

// containerKeys lead from a result to the other objects that MCP defines in it. The rest is the server's data.
var containerKeys = []string{"content", "contents", "messages", "resource", "annotations", "icons"}

// containerDepth reaches the icons of a link in a prompt's message.
const containerDepth = 6

// depthOfMember says how deep to parse the value that source starts with, in an object that is parsed to depth.
func depthOfMember(key, source string, depth int) int {
	switch {
	case slices.Contains(containerKeys, key):
		return depth - 1
	case (key == "_meta" || key == structuredKey) && strings.HasPrefix(source, "{"):
		return min(depth-1, 1) // we look at their own members, but not into those
	}
	return 0
}

// parseResult returns a result's object, which shares the bytes of json. What is no object, or cannot be parsed,
// becomes the member "result" of one.
func parseResult(json string) node {
	json = validUTF8(strings.TrimSpace(json))
	root := parse(json, containerDepth+1) // one more for the deepest _meta
	if root.isObject() {
		return root
	}
	return object(field("result", node{first: root.first, raw: json}))
}

// isUnparsed reports whether parseResult had to give up. The member then has JSON, but no type.
func (r result) isUnparsed() bool {
	whole := r.root.get("result")
	return whole.raw != "" && !whole.exists()
}

func decode(json string, kind resultKind) result { return kind.resultOf(parseResult(json)) }

func (k resultKind) resultOf(root node) result {
	r := result{kind: k, root: root}
	for _, element := range root.get(string(k)).items {
		r.blocks = append(r.blocks, k.blockOf(element))
	}
	if structured := root.get(structuredKey); k == toolCall && !structured.isNull() {
		r.structured = structured
	}
	return r
}

// blockOf finds the text or the media in an element of the list.
func (k resultKind) blockOf(element node) block {
	path := k.contentPath()
	content := element.get(path...)
	withBodyAt := func(kind blockKind, key string) block {
		if body := content.get(key); body.isString() {
			return block{kind: kind, element: element, path: append(path, key), text: body.text}
		}
		return block{element: element}
	}
	switch contentType := content.get("type").text; {
	case k == resourceRead:
	case contentType == "resource":
		path, content = k.contentPath("resource"), content.get("resource")
	case contentType == "text":
		b := withBodyAt(textKind, "text")
		b.isPlain = k == toolCall && len(content.members) == 2
		return b
	case contentType == "image", contentType == "audio":
		return withBodyAt(mediaKind, "data")
	default:
		return block{element: element}
	}
	switch { // content is a resource
	case content.get("blob").isString() && content.get("text").text == "":
		return withBodyAt(mediaKind, "blob")
	case k == toolCall:
		return withBodyAt(embeddedText, "text")
	}
	return withBodyAt(textKind, "text")
}

// encode returns the result as JSON, with the blocks and the structured content that it has now.
func (r result) encode() string {
	root := r.root
	if list := root.get(string(r.kind)); list.isArray() || !list.exists() && len(r.blocks) > 0 {
		root = root.with(listOf(r.blocks), string(r.kind))
	}
	if r.kind == toolCall && !r.structured.exists() {
		root = root.without(structuredKey)
	}
	return root.json()
}

func listOf(blocks []block) node {
	elements := make([]node, len(blocks))
	for i, b := range blocks {
		elements[i] = b.element
	}
	return array(elements...)
}

// withoutBodies returns the result with an empty string for the body of each block that is chosen.
func (r result) withoutBodies(isChosen func(block) bool) result {
	r.blocks = slices.Clone(r.blocks)
	for i, b := range r.blocks {
		if isChosen(b) {
			r.blocks[i].element = b.withBody("")
		}
	}
	return r
}

// texts returns the text of each text block.
func (r result) texts() (texts []string) {
	for _, b := range r.blocks {
		if b.kind == textKind {
			texts = append(texts, b.text)
		}
	}
	return texts
}

var (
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
func clean(n node, depth int) node {
	if depth == 0 || !n.isObject() && !n.isArray() {
		return n
	}
	cleaned := node{first: n.first}
	for _, item := range n.items {
		cleaned.items = append(cleaned.items, clean(item, depth-1))
	}
	for _, m := range n.members {
		switch {
		case m.value.isNull() && slices.Contains(optionalKeys, m.key):
			continue
		case m.key == "_meta" && m.value.isObject():
			m.value = object(slices.DeleteFunc(slices.Clone(m.value.members), speaksAsConnector)...)
			if len(m.value.members) == 0 {
				continue
			}
		case slices.Contains(containerKeys, m.key):
			m.value = clean(m.value, depth-1)
		}
		cleaned.members = append(cleaned.members, m)
	}
	return cleaned
}

func speaksAsConnector(meta member) bool {
	prefix, _, _ := strings.Cut(strings.ToLower(meta.key), "/")
	return slices.ContainsFunc(strings.Split(prefix, "."), func(label string) bool { return slices.Contains(connectorNames, label) })
}

// mayNeedCleaning reports whether clean could change JSON that has the given token.
func mayNeedCleaning(token string) bool {
	const longestSpelling = len(`"\u005f\u006d\u0065\u0074\u0061"`)
	return token == "null" || len(token) <= longestSpelling && jsonenc.Readable(token) == `"_meta"`
}
