package jsonenc

import (
	"bytes"
	"encoding/json"
)

// Compact returns a copy of a value without white space. It returns nil for what is no JSON, or is nested too deeply.
func Compact(value string) []byte {
	compacted := bytes.NewBuffer(make([]byte, 0, len(value)))
	if json.Compact(compacted, []byte(value)) != nil {
		return nil
	}
	return compacted.Bytes()
}
