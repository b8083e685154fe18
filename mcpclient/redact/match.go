package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"

	"queqiao-mcp/mcpclient/jsonenc"
)

const (
	// maxLayers covers a secret in a URL, in an HTML page, in JSON that is quoted in JSON, in a result's JSON.
	maxLayers = 5
	// A longer secret is searched for in pieces of this length, so that it is found where a text holds only a part.
	pieceBytes = 256
	// The base64 of a shorter secret would match unrelated text.
	minBase64Bytes = 8
	// chunkBytes is how much of a text is unescaped at a time. It fits in a processor's cache.
	chunkBytes = 256 << 10

	gramBytes  = 8
	maxStride  = 16
	filterBits = 18
)

// A form is a string that gives a secret away.
type form struct {
	text     []byte
	secret   *Secret
	isBase64 bool
}

// formsOf returns the forms of a secret that have at least minBytes.
func formsOf(secret *Secret, minBytes int) (forms []form) {
	seen := map[string]bool{}
	add := func(text string, isBase64 bool) {
		for start := 0; start < len(text) && len(text) >= minBytes; start += pieceBytes {
			end := min(start+pieceBytes, len(text))
			if piece := text[max(0, end-pieceBytes):end]; !seen[piece] {
				seen[piece] = true
				forms = append(forms, form{[]byte(piece), secret, isBase64})
			}
		}
	}
	// A secret may contain what looks like an escape, which unescaping the text decodes too. A URL's query has "+" for
	// a space.
	for _, text := range []string{secret.Value, strings.ReplaceAll(secret.Value, " ", "+")} {
		for range maxLayers + 1 {
			add(text, false)
			text = string(unescape(nil, []byte(text), nil))
		}
	}
	if len(secret.Value) < minBase64Bytes {
		return forms
	}
	quoted := jsonenc.Quote(secret.Value)
	for _, text := range slices.Compact([]string{quoted[1 : len(quoted)-1], secret.Value, url.QueryEscape(secret.Value)}) {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			add(encoding.EncodeToString([]byte(text)), true)
			// In a longer text the secret may start at any of the three bytes of a group. Keep the characters whose
			// six bits all come from it.
			for offset := range 3 {
				encoded := encoding.EncodeToString(append(make([]byte, offset), text...))
				add(encoded[(8*offset+5)/6:8*(offset+len(text))/6], true)
			}
		}
	}
	return forms
}

// A matcher finds many forms in one pass, in which it reads only one word in every stride bytes. Wherever a form
// stands, one of those words falls on one of its first stride offsets. So the matcher indexes the few bytes, or gram,
// at each of these offsets, and compares a whole form only where it meets such a gram.
type matcher struct {
	stride int
	mask   uint64 // keeps a gram of a word
	grams  map[uint64][]placedForm
	// filter has a bit for the hash of each gram, and spares the map nearly all of the text.
	filter [1 << filterBits / 64]uint64
}

type placedForm struct {
	*form
	offset int
}

func newMatcher(secrets []Secret, minBytes int) *matcher {
	var forms []form
	for i := range secrets {
		forms = append(forms, formsOf(&secrets[i], minBytes)...)
	}
	shortest := gramBytes + maxStride - 1
	for _, f := range forms {
		shortest = min(shortest, len(f.text))
	}
	length := min(gramBytes, shortest)
	m := &matcher{stride: shortest - length + 1, mask: 1<<(8*length) - 1, grams: map[uint64][]placedForm{}}
	for i := range forms {
		for offset := range m.stride {
			gram := wordAt(forms[i].text, offset) & m.mask
			m.grams[gram] = append(m.grams[gram], placedForm{&forms[i], offset})
			m.filter[hash(gram)/64] |= 1 << (hash(gram) % 64)
		}
	}
	return m
}

// wordAt returns the eight bytes at an offset, with zeros past the end of the text.
func wordAt(text []byte, offset int) uint64 {
	if len(text)-offset >= 8 {
		return binary.LittleEndian.Uint64(text[offset:])
	}
	var padded [8]byte
	copy(padded[:], text[offset:])
	return binary.LittleEndian.Uint64(padded[:])
}

func hash(gram uint64) uint64 { return gram * 0x9E3779B97F4A7C15 >> (64 - filterBits) }

// A span is where a form stands in a text.
type span struct {
	start, end int
	*form
}

// find returns where the wanted secrets occur in text, as it stands or under layers of escaping. The spans may overlap.
// The processors share a long text.
func (m *matcher) find(text []byte, wanted func(Secret) bool) []span {
	if len(m.grams) == 0 {
		return nil
	}
	shares := make([][]span, min(runtime.GOMAXPROCS(0), 1+len(text)/chunkBytes))
	searchShare := func(n int) {
		buffers := make([][]byte, maxLayers)
		for start := n * chunkBytes; start < len(text); start += len(shares) * chunkBytes {
			for _, s := range m.findInLayers(text[start:min(len(text), start+chunkBytes+LookaheadBytes)], buffers) {
				if wanted(*s.secret) {
					shares[n] = append(shares[n], span{start + s.start, start + s.end, s.form})
				}
			}
		}
	}
	var others sync.WaitGroup
	for n := 1; n < len(shares); n++ {
		others.Go(func() { searchShare(n) })
	}
	searchShare(0)
	others.Wait()
	return slices.Concat(shares...)
}

// findInLayers searches text, and one layer below it for each of the buffers.
func (m *matcher) findInLayers(text []byte, buffers [][]byte) []span {
	found := m.search(text)
	if len(buffers) == 0 || !mayHaveEscapes(text) {
		return found
	}
	if buffers[0] = unescape(buffers[0], text, nil); len(buffers[0]) == len(text) {
		return found
	}
	if inner := m.findInLayers(buffers[0], buffers[1:]); len(inner) > 0 {
		var decoded escapes
		unescape(buffers[0], text, &decoded)
		for _, s := range inner {
			start, _ := decoded.sourceOf(s.start)
			_, end := decoded.sourceOf(s.end - 1)
			found = append(found, span{start, end, s.form})
		}
	}
	return found
}

func (m *matcher) search(text []byte) (found []span) {
	for i := m.nextCandidate(text, 0); i < len(text); i = m.nextCandidate(text, i+m.stride) {
		for _, f := range m.grams[wordAt(text, i)&m.mask] {
			if start := i - f.offset; start >= 0 && bytes.HasPrefix(text[start:], f.text) {
				found = append(found, span{start, start + len(f.text), f.form})
			}
		}
	}
	return found
}

// nextCandidate goes on from i in strides, up to a gram that passes the filter or to the text's last word.
func (m *matcher) nextCandidate(text []byte, i int) int {
	for stride, mask := m.stride, m.mask; i+8 <= len(text); i += stride {
		if h := hash(binary.LittleEndian.Uint64(text[i:i+8]) & mask); m.filter[h/64]&(1<<(h%64)) != 0 {
			break
		}
	}
	return i
}

// merged sorts spans, and joins those that touch under the form of the first and longest.
func merged(spans []span) (joined []span) {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.start <= joined[last].end {
			joined[last].end = max(joined[last].end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}
