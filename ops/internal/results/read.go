package results

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
)

// pageFrameBytes is enough for the JSON that we and Queqiao put around a page's text, but for the Workspace's id,
// which each of us adds.
const pageFrameBytes = 220

// A Page is a piece of a stored document, or the matches of a query in it. The text comes last, since a client that
// cuts an answer may cut its end.
type Page struct {
	Matches    *int   `json:"matches,omitempty"`    // in the whole document; nil without a query
	NextOffset *int   `json:"nextOffset,omitempty"` // nil on the last page
	TotalBytes int    `json:"totalBytes"`
	Text       string `json:"text"`
}

// A Selection says what to read of a document.
type Selection struct {
	Offset     int
	Query      string // if not empty, the page holds its matches from Offset on
	MaxMatches *int   // the most matches to show; nil fills the page
	MaxBytes   int    // if not zero, it lowers the bound that the document was stored under
}

// Read returns one page of a caller's document.
func (s *Store) Read(who caller.Identity, handle string, selection Selection) (Page, error) {
	if len(selection.Query) > maxQueryBytes {
		return Page{}, fault.New(fault.InvalidRequest,
			"The query has %d bytes, and the limit is %d. Search for a shorter piece of it.", len(selection.Query), maxQueryBytes)
	}
	d, err := s.openDocument(who, handle)
	if err != nil {
		return Page{}, err
	}
	if selection.Offset < 0 || selection.Offset > len(d.text) {
		return Page{}, fault.New(fault.InvalidRequest,
			"Offset %d is outside this result. Give an offset from 0 to %d.", selection.Offset, len(d.text))
	}
	limit := min(d.PageBytes, cmp.Or(max(selection.MaxBytes, 0), d.PageBytes))
	room := textRoom(limit, pageFrameBytes+2*len(who.Name)) // the caller's name is at least as long as the Workspace's id
	if selection.Query != "" {
		return find(d.text, selection, room), nil
	}
	start := characterStart(d.text, selection.Offset)
	end := start + cutPoint(d.text[start:], room)
	page := Page{Text: d.text[start:end], TotalBytes: len(d.text)}
	if end < len(d.text) {
		page.NextOffset = &end
	}
	return page, nil
}

// characterStart returns the start of the character at an offset, or the nearer end of text for one outside it.
func characterStart(text string, offset int) int {
	offset = min(max(offset, 0), len(text))
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

const (
	// minText is the least text that is worth an answer.
	minText = 64
	// maxTextOverLimit bounds the text of an answer that is over its limit whatever we do.
	maxTextOverLimit = 1 << 10
	// maxLineSearch is how far back a cut may move to fall at a line's end.
	maxLineSearch = 4 << 10
)

// tooLow reports whether limit cannot be met, because what must be in the answer leaves no room for text.
func tooLow(limit, overhead int) bool { return limit-overhead < minText }

// textRoom returns what a limit leaves for text. A limit that is too low bounds the text alone.
func textRoom(limit, overhead int) int {
	if tooLow(limit, overhead) {
		return min(limit, maxTextOverLimit)
	}
	return limit - overhead
}

// cutPoint returns how much of text to show in room bytes of a JSON string. A cut falls after a line's end if
// one is near, so that half a row or half a number is not taken for the whole.
func cutPoint(text string, room int) int {
	end := prefixWithin(text, room)
	if end == len(text) {
		return end
	}
	from := end - min(end/2, maxLineSearch)
	if i := strings.LastIndexByte(text[from:end], '\n'); i >= 0 {
		return from + i + 1
	}
	return end
}

// prefixWithin returns the length of the longest start of text that takes at most room bytes in a JSON string.
// It never splits a character, and takes the first whatever its size, so that paging advances.
func prefixWithin(text string, room int) int {
	for i, r := range text {
		if room -= quotedSize(r); room < 0 && i > 0 {
			return i
		}
	}
	return len(text)
}

// quotedSize returns the bytes that a character takes in a JSON string.
func quotedSize(r rune) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t', r == '\b', r == '\f':
		return len(`\n`)
	case r < ' ', r == '\u2028', r == '\u2029':
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}
