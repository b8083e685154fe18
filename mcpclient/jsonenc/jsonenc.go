// Package jsonenc encodes JSON for models, people and files, none of which is HTML. It also walks and measures JSON
// without decoding it.
package jsonenc

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// NewEncoder returns an encoder that writes each value as Marshal does, on a line of its own.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Marshal is json.Marshal without the escaping of <, > and &, which would also alter raw messages.
func Marshal(value any) ([]byte, error) {
	var encoded bytes.Buffer
	if err := NewEncoder(&encoded).Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(encoded.Bytes(), []byte("\n")), nil
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := Marshal(text) // every string can be encoded
	return string(quoted)
}

// Readable returns a JSON string with only the escapes that it needs.
func Readable(value gjson.Result) string {
	// Half a surrogate pair decodes to RuneError, and can be written only as its escape.
	if !strings.Contains(value.Raw, `\`) || strings.ContainsRune(value.Str, utf8.RuneError) {
		return value.Raw
	}
	return Quote(value.Str)
}
