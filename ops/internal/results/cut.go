package results

import (
	"fmt"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/ops/internal/spool"
)

const (
	// markerKey is the member of _meta that gives a cut result's handle.
	markerKey = "dev.queqiao.mcp/truncated"
	// appendixTitle starts what follows the text and structured content in a document, if anything does.
	appendixTitle = "[Parts of the result that did not fit in the answer]"
	// smallPartsBytes is the room that a few links, notes and some _meta may take even under a low limit.
	smallPartsBytes = 2 << 10
)

// notice tells the model how to get the rest of a document.
func notice(handle string, next, total int, lifetime string) string {
	return fmt.Sprintf(`[Truncated: %d of %d bytes shown. To work on all of it, use "run" with await read(%q). `+
		`Or "read" that handle from offset %d, or with a query. It is kept for %s.]`, next, total, handle, next, lifetime)
}

var noticePattern = lazy.Regexp(`\[Truncated: \d+ of \d+ bytes shown\.[^\]]{1,100}` + handlePrefix + `[a-z0-9]{26}`)

// HasCutNotice reports whether text, which may be JSON, has the notice that ends a result which was cut.
func HasCutNotice(text []byte) bool { return noticePattern().Match(text) }

// cut returns the start of a result with a handle, and the files that hold the rest. Text gets at least half of the
// room that the notice leaves, unless the limit is low.
func (f fitting) cut(r result) (answer string, files []spool.File) {
	overhead := f.cutOverhead(r.kind)
	room, isLow := textRoom(f.MaxBytes, overhead), tooLow(f.MaxBytes, overhead)
	d := division{result: r, view: f.view, spare: max(room/2, min(room-minText, smallPartsBytes))}
	if isLow {
		d.spare = smallPartsBytes
	}
	if last := len(r.blocks) - 1; f.EndsInLog && last >= 0 && len(r.blocks[last].body()) < room/2 && d.reserve(r.blocks[last].element.json(), blockDepth) {
		d.blocks, d.log = r.blocks[:last], r.blocks[last:]
	}
	mediaRoom := noMedia
	if f.mediaAreUncounted() {
		mediaRoom = maxCarriedBytes - f.MaxBytes - f.added - 2*smallPartsBytes // an answer may exceed a limit that is too low
	}
	placed, files := f.store.placeMedia(d.result, mediaRoom, f.Limits)
	d.divide(placed)
	if !isLow {
		room -= d.taken
	}
	handle, document := f.store.documentFile(&d, f.Limits)
	next := cutPoint(d.document.String(), room)
	return d.answer(next, d.document.Len(), handle, f.lifetime(), f.last), append(files, document)
}

// cutOverhead returns the most that a cut answer takes with no text and nothing of the server's.
func (v view) cutOverhead(kind resultKind) int {
	const longestHandle = handlePrefix + "abcdefghijklmnopqrstuvwxyz"
	empty := division{result: result{kind: kind}, members: []member{field("isError", node{raw: "false"})}}
	return v.answerSize(empty.answer(capacity, capacity, longestHandle, Limits{}.lifetime(), []block{kind.newText("")}))
}

// A division shares a result between the answer and a stored document. All text goes to the document, whose start the
// answer shows. Everything else stays in the answer while there is spare room, and otherwise goes to the document's
// appendix.
type division struct {
	result
	view
	spare, taken int // the bytes that parts other than text may take in the answer, and have taken

	// These go into the answer.
	parts         []part
	log           []block
	members, meta []member

	document, appendix strings.Builder
	hasText            bool // the document has a piece of text, which may be empty
	lastPlain          int  // if the document ends in plain text, the position of its part, counted from 1
}

// A part is a block of the answer. A text block shows a span of the document.
type part struct {
	block
	span
}

// A span is a range of bytes.
type span struct{ start, end int }

// divide gives each piece of the result its place. placed is its blocks, with notes for the media that are in files.
func (d *division) divide(placed []block) {
	d.divideMembers()
	isShown := map[int]bool{}
	for i, b := range d.blocks { // media come first, or a thousand links could crowd out a screenshot
		if b.isMedium() && len(isShown) < maxMedia {
			isShown[i] = d.reserve(placed[i].withBody("").json(), blockDepth)
		}
	}
	for i, b := range placed {
		switch {
		case b.kind == textKind:
			d.addText(b)
		case isShown[i], !d.blocks[i].isMedium() && b.element.isObject() && d.reserve(b.element.json(), blockDepth):
			d.parts = append(d.parts, part{block: b})
		case b.kind == embeddedText:
			d.addToAppendix(b.withBody("[follows]").json())
			d.addToAppendix(b.text)
		default:
			d.addToAppendix(b.element.json())
		}
	}
	if d.structured.exists() && !d.repeatsText() {
		d.addPlain(d.write(indent(d.structured.raw)))
	}
	if d.appendix.Len() > 0 {
		d.addPlain(d.write(appendixTitle + d.appendix.String()))
	}
}

// divideMembers places the members of the result and of its _meta, but for the list and the structured content.
func (d *division) divideMembers() {
	for _, m := range d.root.members {
		// A member that MCP defines goes to the appendix if it has the wrong type, so that it cannot clash with ours.
		isDefined := slices.Contains([]string{string(d.kind), structuredKey, "isError", "_meta"}, m.key)
		switch {
		case m.key == string(d.kind) && m.value.isArray(), m.key == structuredKey && d.structured.exists(), isDefined && m.value.isNull():
		case m.key == "_meta" && m.value.isObject():
			for _, meta := range m.value.members {
				if d.reserve(meta.json(), blockDepth) {
					d.meta = append(d.meta, meta)
				} else {
					d.addToAppendix(`{"_meta":{` + meta.json() + "}}")
				}
			}
		case m.key == "isError" && m.value.isBool(): // cutOverhead has counted it
			d.members = append(d.members, field(m.key, m.value))
		case !isDefined && d.reserve(m.json(), memberDepth):
			d.members = append(d.members, m)
		default:
			d.addToAppendix("{" + m.json() + "}")
		}
	}
}

// reserve takes spare room for a piece of JSON, and reports whether there was enough.
func (d *division) reserve(json string, depth int) bool {
	if d.taken+len(json) > d.spare {
		return false
	}
	size := d.pieceSize(d.carried(json), depth)
	if d.taken+size > d.spare {
		return false
	}
	d.taken += size
	return true
}

// addText adds a block's text to the document. Its other fields, such as a role or a URI, stay in the answer while
// there is room for them and for the plain block that may follow.
func (d *division) addText(b block) {
	text := d.write(b.text)
	if !b.isPlain {
		frame := b.withBody(pointer(text))
		if d.reserve(array(frame, d.kind.newText("").element).json(), blockDepth) {
			d.parts, d.lastPlain = append(d.parts, part{b, text}), 0
			return
		}
		d.addToAppendix(frame.json())
	}
	d.addPlain(text)
}

// pointer stands in a block for a text that is not shown.
func pointer(text span) string {
	return fmt.Sprintf("[%d bytes at offset %d]", text.end-text.start, text.start)
}

// addPlain joins a text to the plain one before it, so that any number of text blocks become one.
func (d *division) addPlain(text span) {
	if d.lastPlain == 0 {
		d.parts = append(d.parts, part{d.kind.newText(""), text})
		d.lastPlain = len(d.parts)
	}
	d.parts[d.lastPlain-1].end = text.end
}

// write adds a piece of text to the document, on a new line.
func (d *division) write(text string) span {
	if d.hasText {
		d.document.WriteByte('\n')
	}
	d.hasText = true
	d.document.WriteString(text)
	return span{d.document.Len() - len(text), d.document.Len()}
}

func (d *division) addToAppendix(text string) {
	d.appendix.WriteByte('\n')
	d.appendix.WriteString(text)
}

// answer returns the result that shows the document up to next. The last blocks follow the notice.
func (d *division) answer(next, total int, handle, lifetime string, last []block) string {
	var blocks, afterText []node
	for _, p := range d.parts {
		switch {
		case p.kind != textKind && d.kind == toolCall: // a tool's result starts with the document
			afterText = append(afterText, p.element)
		case p.kind != textKind:
			blocks = append(blocks, p.element)
		case p.start < next || p.start == 0:
			blocks = append(blocks, p.withBody(d.document.String()[p.start:min(p.end, next)]))
		case !p.isPlain:
			blocks = append(blocks, p.withBody(pointer(p.span)))
		}
	}
	for _, b := range slices.Concat(d.log, []block{d.kind.newText(notice(handle, next, total, lifetime))}, last) {
		afterText = append(afterText, b.element)
	}
	list := field(string(d.kind), array(append(blocks, afterText...)...))
	marker := node{raw: fmt.Sprintf(`{"handle":%q,"totalBytes":%d,"nextOffset":%d}`, handle, total, next)}
	return object(append([]member{list}, d.members...)...).with(object(d.meta...).with(marker, markerKey), "_meta").json()
}
