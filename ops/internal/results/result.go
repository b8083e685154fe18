package results

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

// A resultKind is one of the three MCP results that hold a list of text and media.
type resultKind struct {
	subject   string // completes the sentence "… did run" in an error
	listKey   string
	textEntry frame // makes an entry of the list from a text of ours
}

var (
	toolCall     = resultKind{"The call", "content", frame{`{"type":"text","text":`, `}`}}
	prompt       = resultKind{"The request", "messages", frame{`{"role":"user","content":{"type":"text","text":`, `}}`}}
	resourceRead = resultKind{"The request", "contents", frame{`{"uri":"queqiao-mcp:note","text":`, `}`}}
)

// A frame is the JSON on either side of a value.
type frame struct{ before, after string }

// frameOf returns what surrounds inner, which is a value somewhere inside outer.
func frameOf(outer, inner gjson.Result) frame {
	start := inner.Index - outer.Index
	return frame{outer.Raw[:start], outer.Raw[start+len(inner.Raw):]}
}

func (f frame) around(json string) string { return f.before + json + f.after }

// A result is a server's raw JSON. Its entries are walked when they are needed and not kept, since there may be millions.
type result struct {
	resultKind
	root              gjson.Result
	entries           gjson.Result // the list, if there is one
	structured        gjson.Result // a tool's structured content, unless that is null
	structuredMembers []span       // where root has the key structuredContent

	// The other fields are set by parse.
	textBytes  int // decoded text, and structured content as it was sent
	textJSON   int // the same as it was sent, with its quotes and escapes
	mediaBytes int // base64 in quotes, without needless escapes
	mediaJSON  int // the same as it was sent
	mediaCount int
	media      []entry // the first maxMedia
}

// open finds a result's list and structured content.
func open(raw []byte, kind resultKind) *result { return openJSON(string(raw), kind) }

func openJSON(raw string, kind resultKind) *result {
	r := &result{resultKind: kind, root: gjson.Parse(strings.TrimSpace(raw))}
	for key, value := range jsonenc.Members(r.root) {
		switch {
		case key.Str == kind.listKey && value.IsArray():
			r.entries = value
		case key.Str == "structuredContent" && kind == toolCall && value.Type != gjson.Null:
			r.structured, r.structuredMembers = value, append(r.structuredMembers, memberSpan(key, value))
		}
	}
	return r
}

// parse opens a result, and counts its text and media.
func parse(raw []byte, kind resultKind) *result {
	r := open(raw, kind)
	r.textBytes, r.textJSON = len(r.structured.Raw), len(r.structured.Raw)
	for e := range r.all() {
		switch e.kind {
		case textEntry, embeddedText:
			r.textBytes += jsonenc.StringBound(e.body.Str)
			r.textJSON += len(e.body.Raw)
		case mediaEntry:
			r.mediaBytes += jsonenc.ExactStringSize(e.body.Raw)
			r.mediaJSON += len(e.body.Raw)
			if r.mediaCount++; r.mediaCount <= maxMedia {
				r.media = append(r.media, e)
			}
		}
	}
	return r
}

// otherBytes counts what is neither text nor media: links, _meta, unknown blocks and the JSON around it all.
func (r *result) otherBytes() int { return len(r.root.Raw) - r.textJSON - r.mediaJSON }

// withLastEntry returns the result with one more entry. If it has something else in place of its list, or is no
// object, it is returned as it is.
func (r *result) withLastEntry(entry string) []byte {
	raw := r.root.Raw
	insert := func(at int, text string) []byte {
		if last := strings.TrimSpace(raw[:at]); !strings.HasSuffix(last, "[") && !strings.HasSuffix(last, "{") {
			text = "," + text
		}
		return []byte(raw[:at] + text + raw[at:])
	}
	switch {
	case r.entries.Exists():
		return insert(r.entries.Index+len(r.entries.Raw)-len("]"), entry)
	case r.root.IsObject() && !r.root.Get(r.listKey).Exists():
		return insert(len(raw)-len("}"), quote(r.listKey)+":["+entry+"]")
	}
	return []byte(raw)
}

type entryKind int

const (
	otherEntry entryKind = iota
	textEntry
	embeddedText // a text resource in a tool's result, which is not one of its text blocks
	mediaEntry
)

// An entry is one element of a result's list.
type entry struct {
	json     gjson.Result
	block    gjson.Result // json itself, or a prompt message's content
	kind     entryKind
	body     gjson.Result // the text or the base64
	onlyText bool         // a text block that has no other field

	mimeType, uri string
}

// all yields the entries in order.
func (r *result) all() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		r.entries.ForEach(func(_, json gjson.Result) bool { return yield(r.classify(json)) })
	}
}

// classify finds the text or the media in an element of the list.
func (k resultKind) classify(json gjson.Result) entry {
	e := entry{json: json, block: json}
	switch k {
	case resourceRead:
		e.readResource(json, textEntry)
	case prompt:
		e.block = gjson.Result{}
		for key, value := range jsonenc.Members(json) {
			if key.Str == "content" {
				e.block = value
			}
		}
		e.readBlock(textEntry)
		e.onlyText = false // it has a role
	default:
		e.readBlock(embeddedText)
	}
	return e
}

// readBlock reads a content block. resourceText is the kind that an embedded text resource gets.
func (e *entry) readBlock(resourceText entryKind) {
	f := fieldsOf(e.block)
	switch {
	case f.blockType == "text" && f.text.Type == gjson.String:
		e.kind, e.body, e.onlyText = textEntry, f.text, f.count == 2
	case (f.blockType == "image" || f.blockType == "audio") && f.data.Type == gjson.String:
		e.kind, e.body, e.mimeType = mediaEntry, f.data, f.mimeType
	case f.blockType == "resource":
		e.readResource(f.resource, resourceText)
	}
}

func (e *entry) readResource(resource gjson.Result, text entryKind) {
	switch f := fieldsOf(resource); {
	case f.blob.Type == gjson.String && f.text.Str == "":
		e.kind, e.body, e.mimeType, e.uri = mediaEntry, f.blob, f.mimeType, f.uri
	case f.text.Type == gjson.String:
		e.kind, e.body = text, f.text
	}
}

// fields are those of a content block or a resource. Of a repeated key the last counts, as in JavaScript.
type fields struct {
	blockType, mimeType, uri   string
	text, data, blob, resource gjson.Result
	count                      int
}

func fieldsOf(object gjson.Result) (f fields) {
	for key, value := range jsonenc.Members(object) {
		f.count++
		switch key.Str {
		case "type":
			f.blockType = value.Str
		case "mimeType":
			f.mimeType = value.Str
		case "uri":
			f.uri = value.Str
		case "text":
			f.text = value
		case "data":
			f.data = value
		case "blob":
			f.blob = value
		case "resource":
			f.resource = value
		}
	}
	return f
}
