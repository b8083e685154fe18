package activity

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/ops/internal/abridge"
)

const (
	maxArgumentsBytes = 1024
	maxErrorBytes     = 300
	// lookaheadBytes is how far past a cut a text is redacted, so that a secret across the cut is found whole.
	lookaheadBytes = 24 << 10
)

// A Redactor replaces the secrets in a text. Its methods make the details of an Entry.
type Redactor func(text string) string

// Error returns the first line of a message.
func (redact Redactor) Error(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(redact.start(message, maxErrorBytes)), "\n")
	return strings.TrimSpace(line)
}

// start returns about the first limit bytes of a text, redacted, and marks a cut. It keeps no reference to the text.
func (redact Redactor) start(text string, limit int) string {
	return strings.Clone(clip.Text(redact(clip.Text(text, limit+lookaheadBytes)), limit))
}

// Arguments returns a JSON object in about 1 KB. The value of a key such as "password" is redacted too.
func (redact Redactor) Arguments(arguments []byte) json.RawMessage {
	return redact.SomeArguments(arguments, func(_, _ string) bool { return true })
}

// SomeArguments is Arguments with only the length of each text that keep rejects. keep gets the nearest key above it.
func (redact Redactor) SomeArguments(arguments []byte, keep func(key, text string) bool) json.RawMessage {
	return abridge.Rules{
		MaxBytes: maxArgumentsBytes,
		Rename:   func(key string) string { return redact.start(key, maxArgumentsBytes) },
		Replace: func(key string, value gjson.Result) (string, bool) {
			switch {
			case config.IsCredentialName(key):
				return "[redacted]", true
			case value.Type == gjson.JSON:
				return "", false
			case value.Type == gjson.String && !keep(key, value.Str):
				return fmt.Sprintf("[%d characters]", utf8.RuneCountInString(value.Str)), true
			case value.Type == gjson.String:
				return redact.start(value.Str, maxArgumentsBytes), true
			}
			shown := redact.start(value.Raw, maxArgumentsBytes) // a number may be a secret
			return shown, shown != value.Raw
		},
	}.Arguments(arguments)
}
