// Package results keeps answers small enough for a model's context, as its host will show them. What is left out of
// an answer is stored on disk, where it can be paged, searched and loaded whole.
package results

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/caller"
)

const (
	// maxCarriedBytes is the largest result that Queqiao can carry in an answer.
	maxCarriedBytes = 6<<20 - 1<<10
	// maxMedia bounds the files and notes that one result can cause.
	maxMedia = 100
	// maxRepeatBytes is the largest result that keeps structured content which only repeats its text.
	maxRepeatBytes = 4000
	// noteBytes is set aside for each block that names a saved file.
	noteBytes = 1 << 10
)

// Limits say who asked, and how much they can take.
type Limits struct {
	Owner     caller.Identity // the only one for whom a handle will work
	Workspace string          // the id that answers carry
	Host      caller.Host
	MaxBytes  int    // the bound on this answer
	PageBytes int    // the bound on later pages of the result, if it is not MaxBytes
	Media     string // auto, inline or file
	// Hint is our advice on a tool's result. It counts toward MaxBytes.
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

func (l Limits) pageBytes() int { return cmp.Or(l.PageBytes, l.MaxBytes) }

// FitCall bounds a CallToolResult that WrapCall will carry. For a host that drops the hint, it adds that as the last
// text block. A result that needs no change is returned as the same slice.
func (s *Store) FitCall(result []byte, l Limits) ([]byte, error) {
	fitted, err := s.fit(result, toolCall, l)
	if block := l.hintBlock(); block != "" && err == nil {
		fitted = open(fitted, toolCall).withLastEntry(block)
	}
	return fitted, err
}

// FitResource bounds a ReadResourceResult.
func (s *Store) FitResource(result []byte, l Limits) ([]byte, error) {
	return s.fit(result, resourceRead, l)
}

// FitPrompt bounds a GetPromptResult.
func (s *Store) FitPrompt(result []byte, l Limits) ([]byte, error) { return s.fit(result, prompt, l) }

// Fits reports whether FitAnswer would leave answer as it is.
func (l Limits) Fits(answer []byte) bool {
	return l.objectRendering().answerSize(asString(l.carried(answer))) <= l.MaxBytes
}

// FitAnswer bounds any other JSON object. One that is too large becomes the first page of its indented text.
func (s *Store) FitAnswer(answer []byte, l Limits) ([]byte, error) {
	if l.Fits(answer) {
		return l.carried(answer), nil
	}
	v := l.objectRendering()
	text := indent(string(answer))
	handle, err := s.KeepText(text, l)
	if err != nil {
		return nil, notStored("The operation", err)
	}
	firstPage := func(shown string, next int) string {
		return fmt.Sprintf(`{"handle":%q,"totalBytes":%d,"nextOffset":%d,"hint":%s,"text":%s}`,
			handle, len(text), next, quote(notice(handle, next, len(text), l.lifetime())), quote(shown))
	}
	next := cutPoint(text, textRoom(l.MaxBytes, v.answerSize(firstPage("", len(text)))))
	return []byte(firstPage(text[:next], next)), nil
}

// Keep stores the whole of a CallToolResult, however small, and returns a handle for Load and Read.
// Of the limits it uses only the Workspace, the size of a page and the key.
func (s *Store) Keep(result []byte, l Limits) (handle string, err error) {
	r := parse(result, toolCall)
	media, files := s.placeMedia(r, noMedia, l)
	t := &truncation{result: r} // with no spare room, so that everything goes to the document
	handle, document := s.documentFile(t.divide(media, r.repeatsText()), l)
	if err := s.folder(l).Add(append(files, document)...); err != nil {
		return "", notStored(toolCall.subject, err)
	}
	return handle, nil
}

// KeepText is Keep for plain text.
func (s *Store) KeepText(text string, l Limits) (handle string, err error) {
	handle, document := s.documentFile(plainDraft(text), l)
	return handle, s.folder(l).Add(document)
}

// fit takes the first of these that is within the limits: the result as it is, the result with media in files,
// either of those without structured content that repeats the text, and the start of the result with a handle.
func (s *Store) fit(raw []byte, kind resultKind, l Limits) ([]byte, error) {
	if plainlyFits(raw, kind, l) {
		return l.carried(raw), nil
	}
	f := fitting{store: s, Limits: l}
	r := parse(raw, kind)
	if f.rendering = l.objectRendering(); kind == toolCall {
		raw, r = f.prepareCall(raw, r)
	}

	answer, files := f.whole(raw, r)
	repeated := (answer == nil || len(raw) > maxRepeatBytes) && r.repeatsText()
	if repeated && r.textBytes-len(r.structured.Raw) <= l.MaxBytes {
		saidOnce := withoutMembers(r.root.Raw, r.structuredMembers)
		answer, files = f.whole(saidOnce, parse(saidOnce, kind))
	}
	if answer == nil {
		answer, files = f.truncate(r, repeated)
	}
	err := s.folder(l).Add(files...)
	if err == nil {
		return l.carried(answer), nil
	}
	if salvaged := f.salvage(r, err); salvaged != nil {
		return salvaged, nil
	}
	return nil, notStored(kind.subject, err)
}

// plainlyFits reports whether a result can pass unchanged, however its host shows it. Most can, and finding that
// out takes one quick pass and no copy.
func plainlyFits(raw []byte, kind resultKind, l Limits) bool {
	if len(raw) > l.MaxBytes || l.Media == "file" || len(raw) > maxRepeatBytes && bytes.Contains(raw, []byte(`"structuredContent"`)) {
		return false
	}
	if kind != toolCall {
		return l.objectRendering().answerSize(asString(raw)) <= l.MaxBytes
	}
	asText := l.callRendering(false)
	m := jsonenc.Measure(asString(raw), asText.depth, jsonenc.StringBound)
	return asText.added+m.Indented <= l.MaxBytes && (!m.HasNull || l.Host == caller.TextHost)
}

// A fitting is the work of bounding one result for one caller.
type fitting struct {
	Limits
	rendering
	store *Store
}

// prepareCall finds out how the host will deliver a tool's result. If only null members would keep it from being
// delivered natively, it returns the result without them.
func (f *fitting) prepareCall(raw []byte, r *result) ([]byte, *result) {
	var nulls []span
	valid := false
	if f.Host != caller.TextHost {
		nulls, valid = validate(r.root)
	}
	f.rendering = f.callRendering(valid || f.Host == caller.MCPHost)
	if valid && len(nulls) > 0 {
		raw = withoutMembers(r.root.Raw, nulls)
		r = parse(raw, toolCall)
	}
	return raw, r
}

// mediaAreFree reports whether base64 stays outside the bound, because the model does not get it as text or
// because the server's entry says so.
func (f *fitting) mediaAreFree() bool { return f.style == nativeBlocks || f.Media == "inline" }

// whole returns the result with all of its text, and the files for those of its media that cannot stay inline.
// The answer is nil if that is too large.
func (f *fitting) whole(raw []byte, r *result) (answer []byte, files []file) {
	if r.textBytes > f.MaxBytes && f.style == nativeBlocks || len(r.root.Raw)-r.mediaJSON > maxCarriedBytes {
		return nil, nil
	}
	limit := f.MaxBytes
	if r.textBytes <= limit && tooLow(limit, f.truncatedOverhead(r.resultKind)) {
		limit += f.added + smallPartsBytes // cutting it would only make it longer
	}
	size := f.sizeWithoutMedia(r)
	if size > limit {
		return nil, nil
	}
	room := f.MaxBytes - size
	if f.mediaAreFree() {
		room = maxCarriedBytes - f.added - (len(r.root.Raw) - r.mediaJSON)
	}
	if r.mediaCount == 0 || r.mediaJSON <= room && f.Media != "file" {
		return raw, nil
	}
	if r.mediaCount > maxMedia {
		return nil, nil
	}
	media, files := f.store.placeMedia(r, room-len(r.media)*noteBytes, f.Limits)
	answer = replaceMedia(r, media)
	replaced := parse(answer, r.resultKind)
	if size = f.sizeWithoutMedia(replaced); !f.mediaAreFree() {
		size += replaced.mediaJSON
	}
	if size > limit {
		return nil, nil
	}
	return answer, files
}

// truncate returns the start of the result with a handle, and the files that hold the rest.
func (f *fitting) truncate(r *result, repeated bool) (answer []byte, files []file) {
	mediaRoom := noMedia
	if f.mediaAreFree() {
		mediaRoom = maxCarriedBytes - f.MaxBytes - f.added - 2*smallPartsBytes // the last is for a limit that is too low
	}
	media, files := f.store.placeMedia(r, mediaRoom, f.Limits)
	t := newTruncation(r, f.rendering, f.MaxBytes)
	if f.EndsInLog && t.keepLog() {
		repeated = t.repeatsText()
	}
	d := t.divide(media, repeated)
	handle, document := f.store.documentFile(d, f.Limits)
	return t.answer(handle, d.Size, f.lifetime()), slices.Concat(files, []file{document})
}

// salvage returns a script's result without its media and with only the start of its log, which needs no file. The
// answer is nil for any other result, and if even that is too large.
func (f *fitting) salvage(r *result, cause error) []byte {
	const logBytes = 1000
	if !f.FromScript {
		return nil
	}
	var blocks []string
	var last entry
	for last = range r.all() {
		if last.kind != mediaEntry {
			blocks = append(blocks, last.json.Raw)
		}
	}
	note := fmt.Sprintf("[The rest of the log, and any media, did not fit and could not be stored (%v).]", cause)
	if f.EndsInLog {
		log := unquote(last.body)
		blocks, note = blocks[:len(blocks)-1], log[:cutPoint(log, logBytes)]+"\n"+note
	}
	list := "[" + strings.Join(append(blocks, r.textEntry.around(quote(note))), ",") + "]"
	raw := []byte(r.root.Raw[:r.entries.Index] + list + r.root.Raw[r.entries.Index+len(r.entries.Raw):])
	answer, _ := f.whole(raw, parse(raw, r.resultKind))
	return answer
}

// notice tells the model how to get the rest of a document.
func notice(handle string, next, total int, lifetime string) string {
	return fmt.Sprintf(`[Truncated: %d of %d bytes shown. For more, use operation "read" with handle %q and offset %d, `+
		"or with that handle and a query to find text. It is kept for %s.]", next, total, handle, next, lifetime)
}

// carried returns JSON as it must be for the host to carry all of its digits.
func (l Limits) carried(json []byte) []byte {
	if l.Host == caller.MCPHost {
		return json
	}
	return QuoteLargeIntegers(json)
}

var noticePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[Truncated: \d+ of \d+ bytes shown\.[^\]]{1,200}` + handlePrefix + `[a-z0-9]{26}`)
})

// HasCutNotice reports whether text, which may be JSON, has the notice that ends a result which was cut.
func HasCutNotice(text []byte) bool { return noticePattern().Match(text) }
