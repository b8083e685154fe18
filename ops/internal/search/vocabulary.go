package search

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"
)

const (
	maxGuesses     = 6   // completions or corrections of one word
	maxComparisons = 100 // edit distances computed for one word
	oneTypoLetters = 4   // shorter words have too many neighbours
	twoTypoLetters = 8
)

// A vocabulary finds the indexed words that a query's word may stand for.
type vocabulary struct {
	words    map[string]*word
	families map[string]*family           // by stem
	sorted   []*word                      // by text, for completions
	byLength [maxWordBytes + 1][]spelling // by number of letters, for corrections
}

// A spelling has a word's set of letters, which rules out most words without an edit distance.
type spelling struct {
	letters uint32
	word    *word
}

// finish builds the sorted lists, once every tool has been added.
func (v *vocabulary) finish() {
	for _, w := range v.words {
		if len(w.postings) > 0 {
			w.postings = slices.Clone(w.postings) // frees the spare capacity
			v.sorted = append(v.sorted, w)
		}
	}
	slices.SortFunc(v.sorted, func(a, b *word) int { return cmp.Compare(a.text, b.text) })
	for _, w := range v.sorted {
		if n := utf8.RuneCountInString(w.text); isAlphabetic(w.text) {
			v.byLength[n] = append(v.byLength[n], spelling{lettersOf(w.text), w})
		}
	}
}

// forms returns the indexed words that have a stem.
func (v *vocabulary) forms(root string) []*word {
	if f := v.families[root]; f != nil && f.toolCount > 0 {
		return f.words
	}
	return nil
}

// completions returns the commonest longer words that start with prefix.
func (v *vocabulary) completions(prefix string) []*word {
	start, exact := slices.BinarySearchFunc(v.sorted, prefix, func(w *word, text string) int { return cmp.Compare(w.text, text) })
	if exact {
		start++
	}
	end := start
	for end < len(v.sorted) && strings.HasPrefix(v.sorted[end].text, prefix) {
		end++
	}
	return commonest(slices.Clone(v.sorted[start:end]))
}

// corrections returns the commonest of the words that are the fewest typos away from text.
func (v *vocabulary) corrections(text string) []*word {
	length := utf8.RuneCountInString(text)
	if length < oneTypoLetters || !isAlphabetic(text) {
		return nil
	}
	near := v.within(text, 1)
	if len(near) == 0 && length >= twoTypoLetters {
		near = v.within(text, 2)
	}
	return commonest(near)
}

// within returns the words that are at most so many edits away from text.
func (v *vocabulary) within(text string, edits int) []*word {
	length, letters := utf8.RuneCountInString(text), lettersOf(text)
	var near []*word
	compared := 0
	for n := max(length-edits, oneTypoLetters); n <= min(length+edits, maxWordBytes); n++ {
		for _, s := range v.byLength[n] {
			if bits.OnesCount32(letters&^s.letters) > edits || bits.OnesCount32(s.letters&^letters) > edits {
				continue
			}
			// Two typos, or one in a very short word, are accepted only if the first letter is right.
			if (edits > 1 || length == oneTypoLetters) && s.word.text[0] != text[0] {
				continue
			}
			if compared++; compared > maxComparisons {
				return near
			}
			if edlib.OSADamerauLevenshteinDistance(text, s.word.text) <= edits {
				near = append(near, s.word)
			}
		}
	}
	return near
}

// halves splits a compound such as "pullrequest" into two indexed words.
func (v *vocabulary) halves(text string) []string {
	const shortest = 3
	for i := shortest; i <= len(text)-shortest; i++ {
		if w := v.words[text[:i]]; w != nil && !w.isStop && !isStopWord(text[i:]) && v.forms(stem(text[i:])) != nil {
			return []string{text[:i], text[i:]}
		}
	}
	return nil
}

// commonest reorders words, and returns the few that the most tools use.
func commonest(words []*word) []*word {
	slices.SortStableFunc(words, func(a, b *word) int { return len(b.postings) - len(a.postings) })
	return words[:min(len(words), maxGuesses)]
}

// lettersOf returns a bit for each letter of text. Letters outside a to z share bits with those.
func lettersOf(text string) (letters uint32) {
	for _, r := range text {
		letters |= 1 << (r % 32)
	}
	return letters
}

func isAlphabetic(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return scriptOf(r) != spaced || unicode.IsDigit(r) })
}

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
