package engine

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/transform"
	lib "modernc.org/libquickjs"
)

// encodingName returns the standard name for a label of the WHATWG Encoding standard, or nil.
func encodingName(label string) any {
	found, err := htmlindex.Get(label)
	if err != nil || found == encoding.Replacement {
		return nil
	}
	name, _ := htmlindex.Name(found) // the index knows its own
	return name
}

// encodingNamed takes a result of encodingName, or "binary".
func encodingNamed(name string) encoding.Encoding {
	switch name {
	case "binary":
		return charmap.ISO8859_1
	case "gbk": // the standard reads it as its superset
		return simplifiedchinese.GB18030
	}
	found, _ := htmlindex.Get(name)
	return found
}

func (n native) encodeText(_ value, a []value) value {
	name, text := n.textOf(a[0]), n.borrowText(a[1])
	defer n.releaseText(text)
	if name == "utf-8" {
		return n.fromBorrowed(asBuffer, text)
	}
	encoded, err := encodingNamed(name).NewEncoder().Bytes(text)
	if err != nil {
		return jsNull
	}
	return n.fromGo(asBuffer, encoded)
}

// contentOf returns the bytes of a Uint8Array, or a string as UTF-8. Unlike borrowText, it takes none of the engine's memory.
func (n native) contentOf(v value) []byte {
	switch v.Ftag {
	case lib.EJS_TAG_UNDEFINED:
		return nil
	case lib.EJS_TAG_OBJECT:
		return n.bytesOf(v)
	}
	flat, text := n.flatten(v)
	defer n.free(flat)
	content, _ := encodingNamed([]string{"binary", "utf-16le"}[text.wide]).NewDecoder().Bytes(text.bytes()) // a lone surrogate becomes U+FFFD
	return content
}

func (n native) decodeText(_ value, a []value) value {
	name, encoded, isFatal := n.textOf(a[0]), n.bytesOf(a[1]), intOf(a[2]) != 0
	if name == "utf-8" && utf8.Valid(encoded) {
		return n.fromBorrowed(asString, encoded)
	}
	chosen := encodingNamed(name)
	text, _ := chosen.NewDecoder().Bytes(encoded) // a decoder writes U+FFFD for what is not valid
	if isFatal && bytes.ContainsRune(text, utf8.RuneError) {
		if again, err := chosen.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, encoded) {
			return jsNull
		}
	}
	return n.fromGo(asString, text)
}

func (n native) wholeCharacters(_ value, a []value) value {
	name, encoded := n.textOf(a[0]), n.bytesOf(a[1])
	if name == "iso-2022-jp" { // a part cannot be read without the escapes before it
		return n.newInt(0)
	}
	decoder, discarded, length := encodingNamed(name).NewDecoder(), make([]byte, 1<<10), 0
	for {
		_, read, err := decoder.Transform(discarded, encoded[length:], false)
		length += read
		if !errors.Is(err, transform.ErrShortDst) {
			return n.newInt(length)
		}
	}
}
