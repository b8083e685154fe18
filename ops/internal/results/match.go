package results

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// This file finds a query in a document: in any case, and also where the document has it in JSON's escapes, as when a
// server puts Python's \u53f0\u5317 in a text block.

const (
	chunkBytes = 256 << 10
	// maxEscapedBytes is the most that one byte of a query takes in a document: a \u escape, in JSON within JSON.
	maxEscapedBytes = len(`\\u0022`)
)

// matches yields each match in order, holding one chunk of the document at a time. No two overlap.
func (d document) matches(query string) iter.Seq2[span, error] {
	return func(yield func(span, error) bool) {
		m := newMatcher(query)
		buffer := make([]byte, min(chunkBytes+maxEscapedBytes*len(query), d.Size)) // a match may lie across a chunk's end
		for from := 0; from < d.Size; {
			chunk := buffer[:min(len(buffer), d.Size-from)]
			if n, err := d.body.ReadAt(chunk, int64(from)); n < len(chunk) {
				yield(span{}, err)
				return
			}
			done := 0
			for _, match := range m.find(chunk) {
				if match.Start < done || match.Start >= chunkBytes {
					continue
				}
				if !yield(span{from + match.Start, from + match.End}, nil) {
					return
				}
				done = match.End
			}
			from += max(done, chunkBytes)
		}
	}
}

// A matcher finds one query, and reuses its buffers from chunk to chunk.
type matcher struct {
	wanted       []byte
	beyondASCII  bool // the query has a letter with two cases that is not ASCII
	mayBeEscaped bool

	found     []span
	unescaped []byte
	offsets   []int32 // for each byte of unescaped, and for its end, where that is in the chunk
}

func newMatcher(query string) *matcher {
	m := &matcher{
		beyondASCII:  strings.ContainsFunc(query, func(r rune) bool { return r >= utf8.RuneSelf && unicode.SimpleFold(r) != r }),
		mayBeEscaped: strings.ContainsFunc(query, func(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune("\"\\/<>&'+=`", r) }),
	}
	m.wanted = fold([]byte(query), m.beyondASCII)
	return m
}

// find returns the matches in a chunk, which it changes, by their starts. One may be there twice.
func (m *matcher) find(chunk []byte) []span {
	m.found = m.found[:0]
	m.search(chunk, func(offset int) int { return offset })
	if m.mayBeEscaped && bytes.IndexByte(chunk, '\\') >= 0 {
		m.unescape(chunk)
		m.search(m.unescaped, func(offset int) int { return int(m.offsets[offset]) })
		slices.SortFunc(m.found, func(a, b span) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	}
	return m.found
}

func (m *matcher) search(text []byte, inChunk func(offset int) int) {
	fold(text, m.beyondASCII)
	for done := 0; ; {
		i := bytes.Index(text[done:], m.wanted)
		if i < 0 {
			return
		}
		done += i + len(m.wanted)
		m.found = append(m.found, span{inChunk(done - len(m.wanted)), inChunk(done)})
	}
}

// unescape decodes a chunk's \u escapes, and drops the backslashes before a quote or a slash. Any other run of
// backslashes becomes one. Runs are not counted, since each layer of JSON doubles them.
func (m *matcher) unescape(chunk []byte) {
	m.unescaped, m.offsets = m.unescaped[:0], m.offsets[:0]
	for i := 0; i < len(chunk); {
		length := 1
		if chunk[i] != '\\' {
			m.unescaped = append(m.unescaped, chunk[i])
		} else {
			var r rune
			r, length = decodeEscape(chunk[i:])
			m.unescaped = utf8.AppendRune(m.unescaped, r)
		}
		for len(m.offsets) < len(m.unescaped) {
			m.offsets = append(m.offsets, int32(i))
		}
		i += length
	}
	m.offsets = append(m.offsets, int32(len(chunk)))
}

// decodeEscape reads the character that text starts with, which is a backslash.
func decodeEscape(text []byte) (r rune, length int) {
	run := len(text) - len(bytes.TrimLeft(text, `\`))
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
func codeUnit(text []byte) (unit rune, length int) {
	rest := bytes.TrimLeft(text, `\`)
	if len(rest) == len(text) || len(rest) < len("u0000") || rest[0] != 'u' {
		return 0, 0
	}
	var value [2]byte
	if _, err := hex.Decode(value[:], rest[1:5]); err != nil {
		return 0, 0
	}
	return rune(value[0])<<8 | rune(value[1]), len(text) - len(rest) + len("u0000")
}

// fold lowers text in place. Unlike bytes.ToLower it keeps every offset, by leaving alone the few letters whose
// other case has another length. A case-insensitive regexp would do, at a tenth of the speed.
func fold(text []byte, beyondASCII bool) []byte {
	for i, c := range text {
		if 'A' <= c && c <= 'Z' {
			text[i] = c + 'a' - 'A'
		} else if beyondASCII && c >= utf8.RuneSelf && utf8.RuneStart(c) {
			r, size := utf8.DecodeRune(text[i:])
			if lower := unicode.ToLower(unicode.ToUpper(r)); utf8.RuneLen(lower) == size {
				utf8.EncodeRune(text[i:], lower)
			}
		}
	}
	return text
}
