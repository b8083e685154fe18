package results

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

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

// A result is a server's JSON, decoded as far as we need it. All else stays as the server wrote it, so that unknown
// members and the digits of numbers pass through unchanged.
type result struct {
	kind       resultKind
	root, list gjson.Result // as they were sent
	blocks     []block
	structured gjson.Result // a tool's structured content, unless that is null
}

// A block is one element of a result's list. Its JSON is before + body + after.
type block struct {
	kind          blockKind
	isPlain       bool // a text block that has no role, URI or annotations
	before, after string
	body          string // the JSON string that holds its text or base64
	text          string // the body, decoded
}

type blockKind uint8

const (
	otherBlock blockKind = iota // a link, or what we do not know; it has no body
	textKind
	embeddedText // a text resource in a tool's result, which is not one of its text blocks
	mediaKind
)

func (b block) hasText() bool { return b.kind == textKind || b.kind == embeddedText }

func (b block) json() string { return b.withBody(b.body) }

func (b block) withBody(body string) string { return b.before + body + b.after }

// newText returns a block that holds a text of ours.
func (k resultKind) newText(text string) block {
	b := block{kind: textKind, isPlain: true, before: `{"type":"text","text":`, body: jsonenc.Quote(text), after: "}", text: text}
	switch k {
	case resourceRead:
		b.before = `{"uri":"queqiao-mcp:note","text":`
	case prompt:
		b.before, b.after = `{"role":"user","content":`+b.before, "}}"
	}
	return b
}

// decode reads a result, which shares the bytes of json.
func decode(json string, kind resultKind) result {
	if json = validUTF8(strings.TrimSpace(json)); !strings.HasPrefix(json, "{") {
		json = `{"result":` + json + "}"
	}
	r := result{kind: kind, root: gjson.Parse(json)}
	for key, value := range jsonenc.Members(r.root) {
		switch {
		case key.Str == string(kind) && value.IsArray():
			r.list = value
		case key.Str == structuredKey && kind == toolCall && value.Type != gjson.Null:
			r.structured = value
		}
	}
	// A list such as [0,0,0,…] would take forty times its size as blocks, so a huge one stays an unknown member.
	const maxOthers = 1 << 19
	others := 0
	for element := range jsonenc.Elements(r.list) {
		b := kind.decodeBlock(element)
		if b.kind == otherBlock {
			others++
		}
		if r.blocks = append(r.blocks, b); others > maxOthers {
			r.list, r.blocks = gjson.Result{}, nil
			break
		}
	}
	return r
}

// decodeBlock finds the text or the media in an element of the list.
func (k resultKind) decodeBlock(element gjson.Result) block {
	withBody := func(kind blockKind, body gjson.Result) block {
		start := body.Index - element.Index
		return block{kind: kind, before: element.Raw[:start], body: body.Raw, after: element.Raw[start+len(body.Raw):], text: unquote(body)}
	}
	f := fieldsOf(k.content(element))
	switch {
	case k == resourceRead:
	case f["type"].Str == "text" && isString(f["text"]):
		b := withBody(textKind, f["text"])
		b.isPlain = k == toolCall && len(f) == 2
		return b
	case (f["type"].Str == "image" || f["type"].Str == "audio") && isString(f["data"]):
		return withBody(mediaKind, f["data"])
	case f["type"].Str == "resource":
		f = fieldsOf(f["resource"])
	default:
		return block{before: element.Raw}
	}
	switch {
	case isString(f["blob"]) && f["text"].Str == "":
		return withBody(mediaKind, f["blob"])
	case isString(f["text"]) && k == toolCall:
		return withBody(embeddedText, f["text"])
	case isString(f["text"]):
		return withBody(textKind, f["text"])
	}
	return block{before: element.Raw}
}

// content returns an element of the list, or its content if it is a prompt's message.
func (k resultKind) content(element gjson.Result) gjson.Result {
	if k == prompt {
		return fieldsOf(element)["content"]
	}
	return element
}

// encode returns the result as JSON, with the blocks and the structured content that it has now, and without the
// members that are named.
func (r result) encode(without ...string) string {
	var added []string
	if !r.list.Exists() && len(r.blocks) > 0 && !r.root.Get(string(r.kind)).Exists() {
		added = append(added, jsonenc.Quote(string(r.kind))+":"+r.encodeList())
	}
	return editMembers(r.root, func(key string, value gjson.Result) string {
		switch {
		case slices.Contains(without, key):
			return ""
		case key == structuredKey && r.kind == toolCall && value.Index != r.structured.Index:
			return ""
		case value.Index == r.list.Index:
			return r.encodeList()
		}
		return value.Raw
	}, added...)
}

func (r result) encodeList() string {
	elements := make([]string, len(r.blocks))
	for i, b := range r.blocks {
		elements[i] = b.json()
	}
	return array(elements)
}

// withoutBodies returns the result with an empty string for the body of each block that is chosen.
func (r result) withoutBodies(isChosen func(block) bool) result {
	r.blocks = slices.Clone(r.blocks)
	for i, b := range r.blocks {
		if b.kind != otherBlock && isChosen(b) {
			r.blocks[i].body = `""`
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

// unquote returns a JSON string's text.
func unquote(value gjson.Result) string {
	text := value.Str
	if strings.Contains(text, string(utf8.RuneError)) { // gjson loses the escape that follows half a surrogate pair
		_ = json.Unmarshal(asBytes(value.Raw), &text)
	}
	return text
}
