package admin

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/script"
	"queqiao-mcp/ops/internal/signature"
)

// This file has what a command must know of our formats, to read what a person types and to print an answer.

// Facts about scripts.
const (
	SavedServer  = "saved"
	MaxCodeBytes = script.MaxCodeBytes
)

// ErrCodeTooLarge refuses code of over MaxCodeBytes.
var ErrCodeTooLarge = script.ErrCodeTooLarge

// ScriptLog returns a script's log, if this block of its result holds that.
func ScriptLog(block gjson.Result) (log string, isLog bool) {
	return strings.TrimPrefix(block.Get("text").Str, script.LogHeading), script.IsLog(block)
}

// IsNoValue reports whether a block of a script's result only says that it returned nothing.
func IsNoValue(block gjson.Result) bool { return script.IsNoValue(block) }

// Signature describes a tool's definition in one line.
func Signature(definition []byte) string { return signature.Of(definition) }

// TypedValue returns the JSON of an argument that was typed as text, with the type that the tool's definition gives it.
func TypedValue(definition []byte, key, value string) (json.RawMessage, error) {
	return signature.Typed(definition, key, value)
}

// Media returns the images, audio and blobs of a result.
func Media(result []byte) []results.Medium { return results.Media(result) }
