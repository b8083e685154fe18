package search

import (
	"cmp"
	"slices"
	"strings"
)

// Suggestions returns at most limit English words that would find tools. They are the words that the
// most tools have in their names or, after those, among the opening words of their descriptions.
func (x *Index) Suggestions(limit int) []string {
	type candidate struct {
		word                *word
		names, descriptions int
	}
	var candidates []candidate
	var all []*word
	for _, part := range x.parts() {
		all = append(all, part.sorted...)
	}
	for _, w := range all {
		if len(w.text) < 3 || strings.Trim(w.text, "abcdefghijklmnopqrstuvwxyz") != "" {
			continue
		}
		c := candidate{word: w}
		for _, p := range w.postings {
			if p.positions&nameBits != 0 {
				c.names++
			} else if p.positions != 0 {
				c.descriptions++
			}
		}
		if c.names+c.descriptions > 0 {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.names-a.names, b.descriptions-a.descriptions) })
	var words []string
	seen := map[string]bool{}
	for _, c := range candidates {
		if len(words) < limit && !seen[c.word.family.root] {
			seen[c.word.family.root] = true
			words = append(words, c.word.text)
		}
	}
	return words
}
