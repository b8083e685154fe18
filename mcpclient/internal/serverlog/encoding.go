package serverlog

import (
	"unicode/utf8"
)

// NotUTF8 stands before a server's text in which bytes had to be replaced.
const NotUTF8 = "[not UTF-8] "

// IsUTF8 is utf8.ValidString for text that may have been cut inside its last character.
func IsUTF8(text string) bool {
	for start := len(text) - 1; start >= 0 && start > len(text)-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRuneInString(text[start:]) {
			return utf8.ValidString(text[:start])
		}
	}
	return utf8.ValidString(text)
}

// outputLine is logLine for what a process prints. Bytes that are not UTF-8 are read in the system's code page, where
// there is one. Elsewhere nothing is guessed.
func (l *Log) outputLine(raw string) string {
	if IsUTF8(raw) {
		return l.logLine(raw)
	}
	// Secrets go first, since a stray byte before one would take its first letter into a character of two bytes.
	if decoded, ok := fromCodePage(l.Redact(raw)); ok {
		return l.logLine(decoded)
	}
	return NotUTF8 + l.logLine(raw)
}
