package results

import (
	"cmp"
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
	room := textRoom(limit, pageFrameBytes+2*len(who.Name)) // the name holds the id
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
