// Package jsonenc encodes JSON for models, people and files, none of which is HTML. It also walks and measures JSON
// without decoding it.
package jsonenc

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Marshal is json.Marshal without the escaping of <, > and &, which would also alter raw messages.
func Marshal(value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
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
