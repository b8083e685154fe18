package results

import (
	"bytes"
	"fmt"
	"strings"
)

const (
	maxQueryBytes = 1000
	contextBytes  = 200 // on each side of a match
	// labelBytes is enough for a window's heading, and for the line that says how to go on.
	labelBytes = 80
)

// A window is the text around one match, or around several that are close.
type window struct {
	start, firstMatch, matches int
	text                       []byte
}

func (w *window) end() int { return w.start + len(w.text) }

func (w *window) String() string {
	if w.matches == 1 {
		return fmt.Sprintf("[offset %d; match at %d]\n%s", w.start, w.firstMatch, w.text)
	}
	return fmt.Sprintf("[offset %d; %d matches, the first at %d]\n%s", w.start, w.matches, w.firstMatch, w.text)
}

// find returns a page of windows around the selected matches, and counts all matches in the document.
func (d document) find(selection Selection, room int) (Page, error) {
	list := windowList{document: d, room: room - labelBytes, context: min(contextBytes, room/16)}
	page := Page{Matches: new(0), TotalBytes: d.Size}
	shown := 0
	for match, err := range d.matches(selection.Query) {
		if err != nil {
			return Page{}, err
		}
		*page.Matches++
		if match.Start < selection.Offset || page.NextOffset != nil {
			continue
		}
		added := false
		if selection.MaxMatches == nil || shown < *selection.MaxMatches {
			if added, err = list.add(match); err != nil {
				return Page{}, err
			}
		}
		shown++
		if !added {
			page.NextOffset = new(match.Start)
		}
	}
	page.Text = list.describe(selection.Offset, page.NextOffset)
	return page, nil
}

// A windowList gathers the windows of one page.
type windowList struct {
	document
	context int // the bytes to show on each side of a match
	room    int // what is left of the page
	windows []*window
}

// add shows a match, and reports whether there was room. There always is for the first.
func (l *windowList) add(match span) (bool, error) {
	last, at, matchEnd := &window{}, match.Start, match.End
	if l.windows != nil {
		last = l.windows[len(l.windows)-1]
	}
	hasContext := min(matchEnd+l.context/2, l.Size) <= last.end() || bytes.HasSuffix(last.text, []byte("\n"))
	if matchEnd <= last.end() && hasContext {
		last.matches++
		return true, nil
	}
	text, start, err := l.slice(max(at-l.context, last.end()), matchEnd+l.context)
	if err != nil {
		return false, err
	}
	// Leave out the pieces of lines at either edge, unless the match is in them.
	if i := strings.LastIndexByte(text, '\n'); i >= 0 && start+i+1 >= matchEnd && start+len(text) < l.Size {
		text = text[:i+1]
	}
	if i := strings.IndexByte(text, '\n'); i >= 0 && start+i < at && start > last.end() {
		text, start = text[i+1:], start+i+1
	}

	separate := l.windows == nil || start > last.end()
	if separate {
		l.room -= labelBytes
	}
	if l.windows == nil {
		text = text[:prefixWithin(text, max(l.room, minText))] // a long query can be more than a small page
	} else if len(quote(text)) > l.room {
		return false, nil
	}
	l.room -= len(quote(text))
	if separate {
		last = &window{start: start, firstMatch: at}
		l.windows = append(l.windows, last)
	}
	last.text = append(last.text, text...)
	last.matches++
	return true, nil
}

// describe returns the page's text. next is the offset of the first match that is not shown, if there is one.
func (l *windowList) describe(offset int, next *int) string {
	if l.windows == nil && next == nil {
		return fmt.Sprintf("[No match from offset %d to the end. A query is literal text in any case: try a shorter one.]", offset)
	}
	var paragraphs []string
	for _, w := range l.windows {
		paragraphs = append(paragraphs, w.String())
	}
	if next != nil {
		paragraphs = append(paragraphs, fmt.Sprintf("[More matches: repeat the query with offset %d.]", *next))
	}
	return strings.Join(paragraphs, "\n\n")
}
