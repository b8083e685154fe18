// Package suggest finds the names that someone probably meant.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
)

const (
	maxSuggestions = 3
	maxNameBytes   = 200 // the edit distance is quadratic
)

var separators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// Nearest returns up to three of names that resemble wrong, nearest first. Case and separators do not count.
func Nearest(wrong string, names []string) []string {
	wrong = fold(wrong)
	if wrong == "" || len(wrong) > maxNameBytes {
		return nil
	}
	distances := map[string]int{}
	var near []string
	for _, name := range names {
		folded := fold(name)
		if len(folded) > maxNameBytes {
			continue
		}
		distance := edlib.OSADamerauLevenshteinDistance(wrong, folded)
		overlaps := min(len(wrong), len(folded)) >= 3 && (strings.Contains(folded, wrong) || strings.Contains(wrong, folded))
		if overlaps || distance <= max(1, len(wrong)/3) {
			distances[name] = distance
			near = append(near, name)
		}
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
	return near[:min(len(near), maxSuggestions)]
}

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// IsNearMiss reports whether written is surely meant as name: it differs only in case and separators or by a slip of
// the pen, or it is one of the synonyms. It is stricter than Nearest, since the answer decides whether to refuse.
func IsNearMiss(written, name string, synonyms []string) bool {
	if len(written) > maxNameBytes {
		return false
	}
	written, name = fold(written), fold(name)
	allowedEdits := 1
	if len(name) >= 8 {
		allowedEdits = 2
	}
	return slices.Contains(synonyms, written) || edlib.OSADamerauLevenshteinDistance(written, name) <= allowedEdits
}
