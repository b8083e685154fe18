package results

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
)

const (
	// markerKey is the member of _meta that gives a truncated result's handle.
	markerKey = "dev.queqiao.mcp/truncated"
	// appendixTitle starts what follows the text and structured content in a document, if anything does.
	appendixTitle = "[Parts of the result that did not fit in the answer]"
	// smallPartsBytes is the room that a few links, notes and some _meta may take even under a low limit.
	smallPartsBytes = 2 << 10
)

// A truncation divides a result that is too large between the answer and a stored document. All text goes to the
// document, whose start the answer shows. Everything else stays in the answer while there is spare room, and
// otherwise goes to the document's appendix.
type truncation struct {
	*result
	rendering
	textLimit int // the most bytes that text may take
	textShare int // the bytes of the answer that only text may take
	spare     int // the bytes still free for anything else; text gets what is left of them

	// These go into the answer.
	isError               string // as JSON
	keptMembers, keptMeta []string
	log                   string // a script's, as a block
	parts                 []part
	lastPlain             *int // the index of the last plain part

	document, appendix strings.Builder
	hasPiece           bool // the document has a piece of text, which may be empty
	hasEmbeddedText    bool // the appendix has the text of an embedded resource
}

// A part is an entry of the answer: either fixed JSON, or a span of the document in a frame.
type part struct {
	json  string
	frame frame
	span
	// A plain part has our own frame, with no role, URI or annotations. So it can be joined to the one before it,
	// and left out if it lies past the cut.
	plain bool
}

// newTruncation plans an answer of at most limit bytes, apart from inline media. Text gets at least half of what
// the notice leaves, unless the limit is low.
func newTruncation(r *result, v rendering, limit int) *truncation {
	overhead := v.truncatedOverhead(r.resultKind)
	room := textRoom(limit, overhead)
	t := &truncation{result: r, rendering: v, textLimit: room}
	if tooLow(limit, overhead) {
		t.textShare, t.spare = room, smallPartsBytes
	} else {
		t.spare = max(room/2, min(room-minText, smallPartsBytes))
		t.textShare = room - t.spare
	}
	return t
}

// truncatedOverhead returns the most that a truncated answer takes with no text and nothing of the server's.
func (v rendering) truncatedOverhead(kind resultKind) int {
	const longestHandle = handlePrefix + "abcdefghijklmnopqrstuvwxyz"
	empty := truncation{result: &result{resultKind: kind}, isError: "false"}
	return v.answerSize(empty.assemble([]string{kind.textEntry.around(`""`)}, longestHandle, capacity, capacity, Limits{}.lifetime()))
}

// keepLog takes the last block out of the result and into the answer, and reports whether there was room for it.
func (t *truncation) keepLog() bool {
	var last gjson.Result
	for _, last = range t.entries.ForEach {
	}
	if len(last.Raw) > t.textLimit/2 || !t.keeps(last.Raw, entryDepth) {
		return false
	}
	rest := *t.result
	rest.entries.Raw = strings.TrimRight(t.entries.Raw[:last.Index-t.entries.Index], ",") + "]"
	t.result, t.log = &rest, last.Raw
	return true
}

// divide gives each piece of the result its place, and returns the document. repeated says that the structured
// content only repeats the text.
func (t *truncation) divide(media []placedMedium, repeated bool) (d draft) {
	t.divideMembers()
	for i, m := range media { // before other entries, or a thousand links could crowd out a screenshot
		if !t.take(t.pieceSize(m.json, entryDepth) - m.base64Bytes) {
			t.addToAppendix(m.json)
			media[i].json = ""
		}
	}
	t.divideEntries(media)
	d.Text = span{0, t.document.Len()}

	if t.structured.Exists() && !repeated {
		d.Structured = t.addPlainText(indent(t.structured.Raw))
	}
	if t.appendix.Len() > 0 {
		appendix := t.addPlainText(appendixTitle + strings.ToValidUTF8(t.appendix.String(), "\uFFFD"))
		if t.hasEmbeddedText {
			d.Embedded = appendix
		}
	}
	d.Size = t.document.Len()

	if repeated && !t.wrapsText(t.texts()) { // it is still the result's data, which Load must give
		t.document.WriteString(t.structured.Raw)
		d.Structured = span{d.Size, t.document.Len()}
	}
	d.body = t.document.String() + t.storedOutline()
	d.Outline = span{t.document.Len(), len(d.body)}
	return d
}

// take claims spare room in the answer, and reports whether there was enough.
func (t *truncation) take(size int) bool {
	if size > t.spare {
		return false
	}
	t.spare -= size
	return true
}

// keeps claims spare room for a piece of JSON. It does not measure one that is plainly too large.
func (t *truncation) keeps(json string, depth int) bool {
	return len(json) < t.spare && t.take(t.pieceSize(json, depth))
}

func (t *truncation) addToAppendix(text string) {
	t.appendix.WriteByte('\n')
	t.appendix.WriteString(text)
}

// divideMembers places the members of the result and of its _meta, but for the list and the structured content.
func (t *truncation) divideMembers() {
	if !t.root.IsObject() {
		t.addToAppendix(t.root.Raw)
	}
	for key, value := range jsonenc.Members(t.root) {
		member := key.Raw + ":" + value.Raw
		switch reserved := slices.Contains([]string{t.listKey, "structuredContent", "isError", "_meta"}, key.Str); {
		case value.Index == t.entries.Index, value.Index == t.structured.Index, reserved && value.Type == gjson.Null:
		case key.Str == "isError" && value.IsBool():
			t.isError = value.Raw
		case key.Str == "_meta" && value.IsObject():
			t.divideMeta(value)
		case !reserved && t.keeps(member, memberDepth):
			t.keptMembers = append(t.keptMembers, member)
		default:
			t.addToAppendix("{" + member + "}")
		}
	}
}

func (t *truncation) divideMeta(meta gjson.Result) {
	for key, value := range jsonenc.Members(meta) {
		if member := key.Raw + ":" + value.Raw; key.Str != markerKey && t.keeps(member, entryDepth) {
			t.keptMeta = append(t.keptMeta, member)
		} else {
			t.addToAppendix(`{"_meta":{` + member + "}}")
		}
	}
}

// divideEntries places the entries of the list. The first media have their places already.
func (t *truncation) divideEntries(media []placedMedium) {
	for e := range t.all() {
		switch {
		case e.kind == textEntry:
			t.addText(e)
		case e.kind == mediaEntry && len(media) > 0:
			if media[0].json != "" {
				t.parts = append(t.parts, part{json: media[0].json})
			}
			media = media[1:]
		case e.kind != mediaEntry && e.json.IsObject() && t.keeps(e.json.Raw, entryDepth):
			t.parts = append(t.parts, part{json: e.json.Raw})
		case e.kind == embeddedText:
			t.hasEmbeddedText = true
			t.addToAppendix(frameOf(e.json, e.body).around(`"[follows]"`))
			t.addToAppendix(unquote(e.body))
		default:
			t.addToAppendix(e.json.Raw)
		}
	}
}

// addText adds an entry's text to the document. Its other fields (a role, a URI, annotations) stay in the answer
// while there is room.
func (t *truncation) addText(e entry) {
	text := t.write(unquote(e.body))
	if !e.onlyText {
		f := frameOf(e.json, e.body)
		withPointer := f.around(pointer(text))
		if t.keeps(withPointer, entryDepth) {
			t.parts = append(t.parts, part{frame: f, span: text})
			return
		}
		t.addToAppendix(withPointer)
	}
	t.addPlainPart(text)
}

// pointer is the JSON string that stands for a text that is not shown.
func pointer(text span) string {
	return fmt.Sprintf(`"[%d bytes at offset %d]"`, text.size(), text.Start)
}

func (t *truncation) addPlainText(text string) span {
	written := t.write(text)
	t.addPlainPart(written)
	return written
}

// write adds a piece of text to the document, on a new line.
func (t *truncation) write(text string) span {
	if t.hasPiece {
		t.document.WriteByte('\n')
	}
	t.hasPiece = true
	t.document.WriteString(text)
	return span{t.document.Len() - len(text), t.document.Len()}
}

// addPlainPart joins a text to the plain part before it if it can, so that any number of text blocks become one.
func (t *truncation) addPlainPart(text span) {
	if t.lastPlain != nil && t.parts[*t.lastPlain].End+1 == text.Start {
		t.parts[*t.lastPlain].End = text.End
		return
	}
	t.lastPlain = new(len(t.parts))
	t.parts = append(t.parts, part{frame: t.textEntry, span: text, plain: true})
}

// answer returns the truncated result, with as much of the document's start as there is room for.
func (t *truncation) answer(handle string, total int, lifetime string) []byte {
	var entries, afterText []string
	next, isCut := 0, false
	plainFrame := t.pieceSize(t.textEntry.around(`""`), entryDepth)
	room := min(t.textLimit, t.textShare+t.spare) + plainFrame // the overhead has paid for one frame
	for _, p := range t.parts {
		if p.plain {
			room -= plainFrame
		}
		switch text := p.of(t.document.String()); {
		case p.json != "" && t.resultKind == toolCall: // a tool's result starts with the document
			afterText = append(afterText, p.json)
		case p.json != "":
			entries = append(entries, p.json)
		case !isCut && (p.Start == 0 || room >= len(`\u0000`)):
			shown := cutPoint(text, room)
			quoted := quote(text[:shown])
			entries = append(entries, p.frame.around(quoted))
			room -= len(quoted) - len(`""`)
			next, isCut = p.Start+shown, shown < len(text)
		case p.plain:
			isCut = true
		default:
			isCut = true
			entries = append(entries, p.frame.around(pointer(p.span)))
		}
	}
	if t.log != "" {
		afterText = append(afterText, t.log)
	}
	return []byte(t.assemble(append(entries, afterText...), handle, next, total, lifetime))
}

// assemble puts the entries and the kept members together with the notice and the marker.
func (t *truncation) assemble(entries []string, handle string, next, total int, lifetime string) string {
	entries = append(entries, t.textEntry.around(quote(notice(handle, next, total, lifetime))))
	marker := fmt.Sprintf(`%q:{"handle":%q,"totalBytes":%d,"nextOffset":%d}`, markerKey, handle, total, next)

	all := append([]string{fmt.Sprintf("%q:[%s]", t.listKey, strings.Join(entries, ","))}, t.keptMembers...)
	if t.isError != "" {
		all = append(all, `"isError":`+t.isError)
	}
	return object(append(all, `"_meta":`+object(append(t.keptMeta, marker))))
}
