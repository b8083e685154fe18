// Package clip shortens text without splitting a character.
package clip

import "strings"

// Text returns text if it has at most maxBytes. Otherwise it returns the whole characters within its first maxBytes,
// followed by "…".
func Text(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "…"
}
