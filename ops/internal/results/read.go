package results

import (
	"unicode/utf8"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/ops/internal/caller"
)

// pageFrameBytes is enough for the indented JSON around a page's text, but for the Workspace's id.
const pageFrameBytes = 128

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

// Read returns one page of a Workspace's document.
func (s *Store) Read(owner caller.Identity, handle string, selection Selection) (page Page, err error) {
	if len(selection.Query) > maxQueryBytes {
		return Page{}, fault.New(fault.InvalidRequest,
			"The query has %d bytes, and the limit is %d. Search for a shorter piece of it.", len(selection.Query), maxQueryBytes)
	}
	err = s.withDocument(owner, handle, func(d document) (err error) {
		room := textRoom(lowered(d.PageBytes, selection.MaxBytes), pageFrameBytes+len(quote(owner.Name)))
		switch {
		case selection.Offset < 0 || selection.Offset > d.Size:
			err = fault.New(fault.InvalidRequest,
				"Offset %d is outside this result. Give an offset from 0 to %d.", selection.Offset, d.Size)
		case selection.Query != "":
			page, err = d.find(selection, room)
		default:
			page, err = d.page(selection.Offset, room)
		}
		return err
	})
	return page, err
}

// page returns the text from offset on that takes at most room bytes in a JSON string.
func (d document) page(offset, room int) (Page, error) {
	text, start, err := d.slice(offset, offset+min(room, d.Size)+1)
	if err != nil {
		return Page{}, err
	}
	page := Page{Text: text[:cutPoint(text, room)], TotalBytes: d.Size}
	if next := start + len(page.Text); next < d.Size {
		page.NextOffset = &next
	}
	return page, nil
}

// slice reads the text from one offset to another, widened to whole characters, and says where that starts.
func (d document) slice(from, to int) (text string, start int, err error) {
	base := max(from-utf8.UTFMax, 0)
	buffer := make([]byte, min(to+utf8.UTFMax, d.Size)-base)
	if n, err := d.body.ReadAt(buffer, int64(base)); n < len(buffer) {
		return "", 0, err
	}
	from, to = max(from, 0)-base, min(to, d.Size)-base
	for from > 0 && from < len(buffer) && !utf8.RuneStart(buffer[from]) {
		from--
	}
	for to < len(buffer) && !utf8.RuneStart(buffer[to]) {
		to++
	}
	return string(buffer[from:to]), base + from, nil
}
