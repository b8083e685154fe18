// Package terminal prints for people: aligned, coloured where that is wanted, and with whatever a server
// wrote kept from steering the terminal.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"queqiao-mcp/mcpclient/lazy"
)

var colourSequence = lazy.Regexp("\x1b\\[[0-9;]*m")

// Harmless drops colour sequences and spells out every other control character but line ends and tabs.
// It spells them as JSON does, so that JSON text keeps its value.
func Harmless(text string) string {
	text = colourSequence().ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), "")
	var safe strings.Builder
	safe.Grow(len(text))
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Visible spells out every character that a reader could miss or that could steer the terminal, as JSON does.
func Visible(text string) string {
	const blankBraille = '\u2800'
	var visible strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) && r != blankBraille && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
			visible.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&visible, `\u%04x`, unit)
		}
	}
	return visible.String()
}

var (
	jsonEscape = lazy.Regexp(`(?i)\\u(d[89ab]..\\ud[c-f]..|....)|\\.`)
	longGap    = lazy.Regexp(` {40,}`)
)

// VisibleJSON returns the same value on one line, for a person who must see all that it says. No character hides
// behind an escape that it does not need, or behind a screenful of spaces.
func VisibleJSON(value []byte) string {
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return Visible(string(value))
	}
	plain := jsonEscape().ReplaceAllStringFunc(compact.String(), func(escape string) string {
		var text string
		if json.Unmarshal([]byte(`"`+escape+`"`), &text) != nil || text < " " || strings.ContainsAny(text, "\"\\\uFFFD") {
			return escape
		}
		return text
	})
	return longGap().ReplaceAllStringFunc(Visible(plain), func(gap string) string { return strings.Repeat(`\u0020`, len(gap)) })
}

// A Span is harmless text in one style. It stays on one line, so a name cannot pass for a row of its own.
type Span struct{ style, text string }

var lineBreaks = strings.NewReplacer("\n", " ", "\t", " ")

func span(style, text string) Span {
	return Span{style, lineBreaks.Replace(Harmless(text))}
}

// Plain is text without a style.
func Plain(text string) Span { return span("", text) }

// Bold marks a name or a heading.
func Bold(text string) Span { return span("1", text) }

// Dim marks what matters less.
func Dim(text string) Span { return span("2", text) }

// Red marks a failure.
func Red(text string) Span { return span("31", text) }

// Green marks a success.
func Green(text string) Span { return span("32", text) }

// Yellow marks a warning.
func Yellow(text string) Span { return span("33", text) }
