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
