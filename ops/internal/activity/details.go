package activity

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/jsonenc"
)

const (
	maxArgumentsBytes = 1024
	maxErrorBytes     = 300
	// lookaheadBytes is how far past a cut a text is redacted, so that a secret across the cut is found whole.
	lookaheadBytes = 24 << 10
	ellipsis       = "…"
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
	shown := redact(text[:min(len(text), limit+lookaheadBytes)])
	if len(shown) <= limit && len(text) <= limit+lookaheadBytes {
		return strings.Clone(shown)
	}
	return strings.ToValidUTF8(shown[:min(len(shown), limit)], "") + ellipsis
}

// Arguments returns a JSON object in about 1 KB. Long texts and lists are cut first, so that a path is not lost behind
// a file's content. The value of a key such as "password" is redacted too.
func (redact Redactor) Arguments(arguments []byte) json.RawMessage {
	return redact.SomeArguments(arguments, func(_, _ string) bool { return true })
}

// SomeArguments is Arguments with only the length of each text that keep rejects. keep gets the nearest key above it.
func (redact Redactor) SomeArguments(arguments []byte, keep func(key, text string) bool) json.RawMessage {
	if len(arguments) == 0 {
		return nil
	}
	root := gjson.ParseBytes(arguments)
	var w abridger
	for _, limit := range []int{maxArgumentsBytes, 256, 64} {
		w = abridger{redact: redact, keep: keep, textBytes: limit, elements: limit / 8}
		w.write("", root)
		if len(w.out) <= maxArgumentsBytes {
			break
		}
	}
	return w.out
}

// An abridger writes a JSON value with its texts and lists cut to these sizes. Once it has passed maxArgumentsBytes, it
// only closes what is open.
type abridger struct {
	redact              Redactor
	keep                func(key, text string) bool
	textBytes, elements int
	depth               int
	out                 []byte
}

func (w *abridger) write(key string, value gjson.Result) {
	const maxDepth = 16
	switch {
	case value.Type == gjson.String && !w.keep(key, value.Str):
		w.out = fmt.Appendf(w.out, `"[%d characters]"`, utf8.RuneCountInString(value.Str))
	case value.Type == gjson.String:
		w.writeText(value.Str)
	case value.Type != gjson.JSON && w.redact.start(value.Raw, w.textBytes) == value.Raw:
		w.out = append(w.out, value.Raw...)
	case value.Type != gjson.JSON: // a number that is a secret, or very long
		w.writeText(value.Raw)
	case w.depth == maxDepth:
		w.writeText(ellipsis)
	default:
		w.depth++
		w.writeContainer(key, value)
		w.depth--
	}
}

func (w *abridger) writeText(text string) {
	w.out = append(w.out, jsonenc.Quote(w.redact.start(text, w.textBytes))...)
}

func (w *abridger) writeContainer(nearestKey string, container gjson.Result) {
	isObject := container.IsObject()
	brackets, rest := "[]", `"…"`
	if isObject {
		brackets, rest = "{}", `"…":"…"`
	}
	w.out = append(w.out, brackets[0])
	count := 0
	for key, value := range container.ForEach {
		if count > 0 {
			w.out = append(w.out, ',')
		}
		if len(w.out) > maxArgumentsBytes || !isObject && count == w.elements {
			w.out = append(w.out, rest...)
			break
		}
		count++
		if isObject {
			nearestKey = key.Str
			w.writeText(key.Str)
			w.out = append(w.out, ':')
		}
		if isObject && config.IsCredentialName(key.Str) {
			w.out = append(w.out, `"[redacted]"`...)
		} else {
			w.write(nearestKey, value)
		}
	}
	w.out = append(w.out, brackets[1])
}
