package results

import (
	"strings"
	"unicode/utf8"
)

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
