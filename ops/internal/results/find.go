package results

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
)

const (
	maxQueryBytes = 1000
	contextBytes  = 200 // on each side of a match
	// labelBytes is enough for a window's heading, and for the line that says how to go on.
	labelBytes = 80
)

// find returns a page of windows around the selected matches, and counts all matches in the text.
func find(text string, selection Selection, room int) Page {
	list := windowList{text: text, room: room - labelBytes, context: min(contextBytes, room/16)}
	page := Page{Matches: new(0), TotalBytes: len(text)}
	shown := 0
	for match := range matches(text, selection.Query) {
		*page.Matches++
		switch {
		case match.start < selection.Offset || page.NextOffset != nil:
		case (selection.MaxMatches == nil || shown < *selection.MaxMatches) && list.add(match):
			shown++
		default:
			page.NextOffset = new(match.start)
		}
	}

	var paragraphs []string
	for _, w := range list.windows {
		count := "match"
		if w.matches > 1 {
			count = fmt.Sprint(w.matches, " matches, the first")
		}
		paragraphs = append(paragraphs, fmt.Sprintf("[offset %d; %s at %d]\n%s", w.start, count, w.firstMatch, text[w.start:w.end]))
	}
	if page.NextOffset != nil {
		paragraphs = append(paragraphs, fmt.Sprintf("[More matches: repeat the query with offset %d.]", *page.NextOffset))
	} else if shown == 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("[No match from offset %d to the end. A query is literal text in any case: try a shorter one.]", selection.Offset))
	}
	page.Text = strings.Join(paragraphs, "\n\n")
	return page
}

// A window is the text around one match, or around several that are close.
type window struct {
	span
	firstMatch, matches int
}

// A windowList gathers the windows of one page.
type windowList struct {
	text    string
	context int // the bytes to show on each side of a match
	room    int // what is left of the page
	windows []*window
}

// add shows a match, and reports whether there was room. There always is for the first.
func (l *windowList) add(match span) bool {
	last, isFirst := &window{}, len(l.windows) == 0
	if !isFirst {
		last = l.windows[len(l.windows)-1]
	}
	if match.end <= last.end && (min(match.end+l.context/2, len(l.text)) <= last.end || l.text[last.end-1] == '\n') {
		last.matches++
		return true
	}
	start := characterStart(l.text, max(match.start-l.context, last.end))
	end := max(characterStart(l.text, match.end+l.context), start)
	// Leave out the pieces of lines at either edge, unless the match is in them.
	if i := strings.LastIndexByte(l.text[start:end], '\n'); i >= 0 && start+i+1 >= match.end && end < len(l.text) {
		end = start + i + 1
	}
	if i := strings.IndexByte(l.text[start:end], '\n'); i >= 0 && start+i < match.start && start > last.end {
		start += i + 1
	}

	isSeparate := isFirst || start > last.end
	if isSeparate {
		l.room -= labelBytes
	}
	if isFirst { // a long query can be more than a small page
		end = start + prefixWithin(l.text[start:end], max(l.room, minText))
	}
	if l.room -= len(jsonenc.Quote(l.text[start:end])); l.room < 0 && !isFirst {
		return false
	}
	if isSeparate {
		last = &window{span: span{start: start}, firstMatch: match.start}
		l.windows = append(l.windows, last)
	}
	last.end = end
	last.matches++
	return true
}

// matches yields the matches of a query in order. It finds them in any case, and also where the text has them in
// JSON's escapes, as when a server puts Python's \u53f0\u5317 in a text block. A regexp would take ten times as long.
func matches(text, query string) iter.Seq[span] {
	return func(yield func(span) bool) {
		f := folding{unescapes: mayBeEscaped(query) && !endsInEscape(query)}
		folded, wanted := f.fold(text), f.fold(query)
		at, foldedAt := 0, 0 // the same place in both
		advance := func(to int) int {
			for foldedAt < to {
				r, length := f.next(text[at:])
				at, foldedAt = at+length, foldedAt+utf8.RuneLen(r)
			}
			return at
		}
		for i := strings.Index(folded, wanted); i >= 0; i = strings.Index(folded[foldedAt:], wanted) {
			if start := advance(foldedAt + i); !yield(span{start, advance(foldedAt + len(wanted))}) {
				return
			}
		}
	}
}

var (
	// mayBeEscaped matches the characters that some encoder of JSON escapes.
	mayBeEscaped = lazy.Matcher("[^[:ascii:]]|[\"\\\\/<>&'+=`]")
	// endsInEscape matches a query whose end could be lost with an escape that the text goes on to finish.
	endsInEscape = lazy.Matcher(`\\(u[[:xdigit:]]{0,3})?$`)
)

// A folding gives all the spellings of a text one form.
type folding struct{ unescapes bool }

func (f folding) fold(text string) string {
	folded := make([]byte, 0, len(text))
	for text != "" {
		r, length := f.next(text)
		folded, text = utf8.AppendRune(folded, r), text[length:]
	}
	return asString(folded)
}

// next reads the character that text starts with, in lower case.
func (f folding) next(text string) (r rune, length int) {
	switch r = rune(text[0]); {
	case 'A' <= r && r <= 'Z':
		return r + 'a' - 'A', 1
	case r == '\\' && f.unescapes:
		r, length = decodeEscape(text)
	case r < utf8.RuneSelf:
		return r, 1
	default:
		r, length = utf8.DecodeRuneInString(text)
	}
	return unicode.ToLower(unicode.ToUpper(r)), length
}

// decodeEscape reads what starts with a backslash. It decodes a \u escape, and drops the backslashes that escape a
// quote or a slash. Any other run of backslashes becomes one, since each layer of JSON doubles them.
func decodeEscape(text string) (r rune, length int) {
	run := len(text) - len(strings.TrimLeft(text, `\`))
	r, length = codeUnit(text)
	switch {
	case length > 0 && run > 1 && run%2 == 1: // as in a Windows path: an escaped backslash, and then the escape
		return '\\', run - 1
	case length > 0 && utf16.IsSurrogate(r):
		if low, lowLength := codeUnit(text[length:]); utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf16.DecodeRune(r, low), length + lowLength
		}
		return utf8.RuneError, length
	case length > 0:
		return r, length
	case run < len(text) && (text[run] == '"' || text[run] == '/'):
		return rune(text[run]), run + 1
	}
	return '\\', run
}

// codeUnit reads backslashes, a u and four hex digits. The length is zero if text starts with anything else.
func codeUnit(text string) (unit rune, length int) {
	rest := strings.TrimLeft(text, `\`)
	if len(rest) == len(text) || len(rest) < len("u0000") || rest[0] != 'u' {
		return 0, 0
	}
	value, err := strconv.ParseUint(rest[1:5], 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(value), len(text) - len(rest) + len("u0000")
}
