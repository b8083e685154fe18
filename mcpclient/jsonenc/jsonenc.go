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

// Compact returns a copy of a value without white space. It returns nil for what is no JSON, or is nested too deeply.
func Compact(value string) []byte {
	compacted := bytes.NewBuffer(make([]byte, 0, len(value)))
	if json.Compact(compacted, []byte(value)) != nil {
		return nil
	}
	return compacted.Bytes()
}

// Readable returns a string token without needless escapes, such as \u4e2d for 中. Any other token is unchanged.
func Readable(token string) string {
	if !strings.Contains(token, `\u`) && !strings.Contains(token, `\/`) {
		return token
	}
	// Half a surrogate pair decodes to RuneError, and can be written only as its escape.
	if text := gjson.Parse(token).Str; !strings.ContainsRune(text, utf8.RuneError) {
		return Quote(text)
	}
	return token
}
