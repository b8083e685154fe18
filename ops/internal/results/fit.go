// Package results keeps answers small enough for a model's context, as its host will show them. What is left out of
// an answer is stored on disk, where it can be paged, searched and loaded whole.
//
// A result is parsed once (json.go), read as blocks (result.go) and measured as its host will show it (host.go).
// fit.go then takes the first form of it that fits, the last being its start with a handle (cut.go).
package results

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/caller"
	"queqiao-mcp/ops/internal/spool"
)

// maxRepeatBytes is the largest result that keeps structured content which only repeats its text.
const maxRepeatBytes = 4000

// Limits say who asked, and how much they can take.
type Limits struct {
	Caller    caller.Identity // the only one for whom a handle will work
	Workspace string          // the id that answers carry
	Host      caller.Host
	MaxBytes  int    // the bound on this answer
	PageBytes int    // the bound on later pages of the result, if it is not MaxBytes
	Media     string // auto, inline or file
	// Hint is our advice on the result. It counts toward MaxBytes.
	Hint string
	// Key, if not empty, is a random name for a result that may be fitted more than once. It is then stored only once.
	Key string
	// Lasting keeps what is stored for a day, and not for an hour.
	Lasting bool
	// FromScript says that the result is a script's, whose value or report matters more than its log and its media.
	FromScript bool
	// EndsInLog says that the last block is a script's log. If the result is cut, a short log stays in the answer
	// and out of the stored text, which would otherwise hide it and no longer be the returned JSON.
	EndsInLog bool
}

// FitCall bounds a CallToolResult that WrapCall will carry. For a host that drops the hint, it adds that as the last
// text block.
func (s *Store) FitCall(result []byte, l Limits) ([]byte, error) { return s.fit(result, toolCall, l) }

// FitResource bounds a ReadResourceResult.
func (s *Store) FitResource(result []byte, l Limits) ([]byte, error) {
	return s.fit(result, resourceRead, l)
}

// FitPrompt bounds a GetPromptResult.
func (s *Store) FitPrompt(result []byte, l Limits) ([]byte, error) { return s.fit(result, prompt, l) }

// Fits reports whether FitAnswer would leave answer whole.
func (l Limits) Fits(answer []byte) bool {
	v := l.objectView()
	return v.answerSize(v.carried(asString(answer))) <= l.MaxBytes
}

// FitAnswer bounds any other JSON object. One that is too large becomes the first page of its indented text.
func (s *Store) FitAnswer(answer []byte, l Limits) ([]byte, error) {
	v := l.objectView()
	if l.Fits(answer) {
		return asBytes(v.carried(asString(answer))), nil
	}
	text := indent(validUTF8(asString(answer)))
	handle, err := s.PutText(text, l)
	if err != nil {
		return nil, err
	}
	firstPage := func(shown string, next int) string {
		return fmt.Sprintf(`{"handle":%q,"totalBytes":%d,"nextOffset":%d,"hint":%s,"text":%s}`,
			handle, len(text), next, jsonenc.Quote(notice(handle, next, len(text), l.lifetime())), jsonenc.Quote(shown))
	}
	next := cutPoint(text, textRoom(l.MaxBytes, v.answerSize(firstPage("", len(text)))))
	return []byte(firstPage(text[:next], next)), nil
}

// Put stores the whole of a CallToolResult, however small, and returns a handle for Load and Read.
func (s *Store) Put(result []byte, l Limits) (handle string, err error) {
	return s.put(decode(asString(result), toolCall), l)
}

// PutText is Put for plain text.
func (s *Store) PutText(text string, l Limits) (handle string, err error) {
	return s.put(result{kind: toolCall, blocks: []block{toolCall.newText(validUTF8(text))}}, l)
}

func (s *Store) put(r result, l Limits) (handle string, err error) {
	placed, files := s.placeMedia(r, noMedia, l)
	d := division{result: r} // it has no spare room, so that everything goes to the document
	d.divide(placed)
	handle, document := s.documentFile(&d, l)
	if err := s.folder(l).Add(append(files, document)...); err != nil {
		return "", notStored(err)
	}
	return handle, nil
}

// fit takes the first of these that is within the limits: the result as it is, the result with media in files,
// either of those without structured content that repeats the text, and the start of the result with a handle.
func (s *Store) fit(raw []byte, kind resultKind, l Limits) ([]byte, error) {
	if l.plainlyFits(asString(raw), kind) {
		return raw, nil
	}
	r := kind.resultOf(clean(parseResult(asString(raw)), containerDepth))
	f := fitting{store: s, Limits: l, view: l.objectView()}
	if kind == toolCall {
		f.view = l.callView(l.Host == caller.MCPHost || l.Host == caller.NativeHost && isCallToolResult(r.root))
		if l.hintIsBlock() {
			f.last = []block{toolCall.newText(l.Hint)}
		}
	}

	var answer string
	var files []spool.File
	repeats := r.repeatsText()
	if !repeats || len(raw) <= maxRepeatBytes {
		answer, files = f.whole(r)
	}
	if answer == "" && repeats {
		saidOnce := r
		saidOnce.structured = node{}
		answer, files = f.whole(saidOnce)
	}
	if answer == "" {
		answer, files = f.cut(r)
	}
	if err := s.folder(l).Add(files...); err != nil {
		if answer = f.salvage(r, err); answer == "" {
			return nil, notStored(err)
		}
	}
	return asBytes(f.carried(answer)), nil
}

// plainlyFits reports whether a result needs no change and fits even as text. Most do, and are never decoded.
func (l Limits) plainlyFits(json string, kind resultKind) bool {
	if len(json) > l.MaxBytes || l.Media == "file" || l.hintIsBlock() || len(json) > maxRepeatBytes && strings.Contains(json, structuredKey) {
		return false
	}
	v := l.callView(false)
	if kind != toolCall {
		v = l.objectView()
	}
	// Long strings are most of a large result. They are passed over once, and counted as they were sent.
	mayChange := false
	frame := jsonenc.ReplaceTokens(json, func(token string) string {
		mayChange = mayChange || mayNeedCleaning(token) || jsonenc.IsLargeInteger(token)
		if len(token) > 1000 && token[0] == '"' {
			return `""`
		}
		return token
	})
	return !mayChange && v.answerSize(frame)+len(json)-len(frame) <= l.MaxBytes && utf8.ValidString(json)
}

// A fitting is the work of bounding one result for one caller.
type fitting struct {
	Limits
	view
	store *Store
	last  []block // the hint, if it is the last block; view.added includes its size
}

// mediaAreUncounted reports whether base64 stays outside the bound, because the model does not get it as text or
// because the server's entry says so.
func (f fitting) mediaAreUncounted() bool { return f.native || f.Media == "inline" }

// whole returns the result with all of its text, and the files for those of its media that cannot stay inline.
// The answer is empty if that is too large.
func (f fitting) whole(r result) (answer string, files []spool.File) {
	const noteBytes = 1 << 10 // for each block that names a saved file
	size, limit := f.measure(r), f.MaxBytes
	if size.text <= limit && tooLow(limit, f.cutOverhead(r.kind)) {
		limit += f.added + smallPartsBytes // cutting it would only make it longer
	}
	count := r.mediaCount()
	if room := f.mediaRoom(size, limit); room != noMedia && count <= maxMedia && (size.media > room || f.Media == "file") {
		r.blocks, files = f.store.placeMedia(r, room-count*noteBytes, f.Limits)
		size = f.measure(r)
	}
	if size.media > f.mediaRoom(size, limit) || count > maxMedia && f.Media == "file" {
		return "", nil
	}
	r.blocks = slices.Concat(r.blocks, f.last)
	return r.encode(), files
}

// mediaRoom returns what a whole result leaves for base64. It is noMedia if the rest alone is too large.
func (f fitting) mediaRoom(size sizes, limit int) int {
	switch {
	case size.shown > limit || size.carried > maxCarriedBytes:
		return noMedia
	case f.mediaAreUncounted():
		return maxCarriedBytes - size.carried
	}
	return max(f.MaxBytes-size.shown, 0)
}

// salvage returns a script's result without its media and with only the start of its log, which needs no file. The
// answer is empty for any other result, and if even that is too large.
func (f fitting) salvage(r result, cause error) string {
	const logBytes = 1000
	if !f.FromScript {
		return ""
	}
	r.blocks = slices.DeleteFunc(slices.Clone(r.blocks), block.isMedium)
	note := fmt.Sprintf("[The rest of the log, and any media, did not fit and could not be stored (%v).]", cause)
	if last := len(r.blocks) - 1; f.EndsInLog && last >= 0 {
		log := r.blocks[last].text
		r.blocks, note = r.blocks[:last], log[:cutPoint(log, logBytes)]+"\n"+note
	}
	r.blocks = append(r.blocks, r.kind.newText(note))
	answer, _ := f.whole(r)
	return answer
}

func notStored(err error) error {
	return fault.New(fault.TooLarge, "The call did run, but its result is too large to return and could not be stored (%v). "+
		"Free some disk space or ask for less; repeat it only if it is safe to run twice.", err)
}
