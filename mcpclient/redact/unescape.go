package redact

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"html"
	"math/bits"
	"slices"
	"sort"
	"unicode/utf16"
	"unicode/utf8"
)

// dropped are the bytes that unescaping leaves out: the line ends in wrapped base64, and the zeros in UTF-16.
const dropped = "\n\r\x00"

func mayHaveEscapes(text []byte) bool {
	return slices.ContainsFunc([]byte(`\%&`+dropped), func(c byte) bool { return bytes.IndexByte(text, c) >= 0 })
}

// unescape decodes one layer of escapes into a buffer, which may be nil: those of URLs, of HTML, and of quoted strings
// in JSON, JavaScript, Python, Go or a shell. Each makes the text shorter. It lists them in record, unless that is nil.
func unescape(buffer, text []byte, record *escapes) []byte {
	out := slices.Grow(buffer[:0], len(text)+8)[:len(text)+8]
	n := 0
	for i := 0; i < len(text); {
		if i+8 <= len(text) { // copy a word, and keep what stands before an escape
			word := binary.LittleEndian.Uint64(text[i : i+8])
			binary.LittleEndian.PutUint64(out[n:n+8], word)
			starts := escapeStarts(word)
			if starts == 0 {
				i, n = i+8, n+8
				continue
			}
			plain := bits.TrailingZeros64(starts) / 8
			i, n = i+plain, n+plain
		}
		read, written := 2, 1
		if text[i] == '\\' && i+1 < len(text) && afterBackslash[text[i+1]] != 0 { // the commonest, without a call
			out[n] = afterBackslash[text[i+1]]
		} else {
			read, written = decode(out[n:], text[i:])
		}
		if written == 1 && (out[n] == '\n' || out[n] == '\r' || out[n] == 0) {
			written = 0
		}
		if record != nil && read != written {
			*record = append(*record, escape{i, i + read, n, n + written})
		}
		i, n = i+read, n+written
	}
	return out[:n]
}

// escapeStarts sets the top bit of the first byte in a word that is a backslash, "%", "&" or a control character up to
// "\r". It is zero if there is none.
func escapeStarts(word uint64) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	return ((word ^ '\\'*ones - ones) | (word ^ '%'*ones - ones) | (word ^ '&'*ones - ones) | (word - ('\r'+1)*ones)) &^ word & tops
}

// afterBackslash gives the byte that a backslash and one more byte stand for, or else zero.
var afterBackslash = func() (table [256]byte) {
	for _, c := range []byte(" !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~") {
		table[c] = c
	}
	table['b'], table['f'], table['n'], table['r'], table['t'] = '\b', '\f', '\n', '\r', '\t'
	return table
}()

// decode writes what the escape at the start of text stands for, or else the first byte.
func decode(out, text []byte) (read, written int) {
	char := rune(-1)
	switch {
	case len(text) < 2:
	case text[0] == '\\' && afterBackslash[text[1]] != 0:
		out[0] = afterBackslash[text[1]]
		return 2, 1
	case text[0] == '%' && leadingHex(text[1:], 2) >= 0:
		out[0] = byte(leadingHex(text[1:], 2))
		return len("%20"), 1
	case bytes.HasPrefix(text, []byte("&amp;")): // in nearly every link of a page
		out[0] = '&'
		return len("&amp;"), 1
	case text[0] == '&':
		if end := bytes.IndexByte(text[:min(len(text), len("&#x0001F600;"))], ';') + 1; end > 0 && bytes.IndexByte(text[1:end], '&') < 0 {
			if decoded := html.UnescapeString(string(text[:end])); len(decoded) < end && utf8.RuneCountInString(decoded) == 1 {
				return end, copy(out, decoded)
			}
		}
	case text[0] != '\\':
	case text[1] == 'x' && leadingHex(text[2:], 2) >= 0:
		out[0] = byte(leadingHex(text[2:], 2))
		return len(`\x20`), 1
	case text[1] == 'U':
		char, read = leadingHex(text[2:], 8), len(`\U0001F600`)
	case text[1] == 'u':
		char, read = leadingHex(text[2:], 4), len(`\u0020`)
		if utf16.IsSurrogate(char) && bytes.HasPrefix(text[read:], []byte(`\u`)) && leadingHex(text[read+2:], 4) >= 0xDC00 {
			char, read = utf16.DecodeRune(char, leadingHex(text[read+2:], 4)), 2*read
		}
	}
	if char >= 0 {
		return read, utf8.EncodeRune(out, char)
	}
	out[0] = text[0]
	return 1, 1
}

// leadingHex returns the number that text starts with, if it has this many hexadecimal digits, and otherwise -1.
func leadingHex(text []byte, digits int) rune {
	if len(text) < digits {
		return -1
	}
	var number [4]byte
	if _, err := hex.Decode(number[len(number)-digits/2:], text[:digits]); err != nil {
		return -1
	}
	return rune(binary.BigEndian.Uint32(number[:]))
}

// An escape has its range in a text, and the range of what it stands for in the unescaped text.
type escape struct{ start, end, decodedStart, decodedEnd int }

// escapes are those of one text, in order.
type escapes []escape

// sourceOf returns the range in the text from which a byte of the unescaped text came.
func (e escapes) sourceOf(offset int) (start, end int) {
	if before := sort.Search(len(e), func(i int) bool { return e[i].decodedStart > offset }); before > 0 {
		last := e[before-1]
		if offset < last.decodedEnd {
			return last.start, last.end
		}
		offset += last.end - last.decodedEnd
	}
	return offset, offset + 1
}
