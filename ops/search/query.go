package search

import (
	"slices"
	"unicode/utf8"
)

const (
	longestQuery = 2048 // bytes that are read
	mostTerms    = 48
	mostUnknown  = 8 // words that are corrected or split
	shortQuery   = 3 // up to this many words, the last may be unfinished even though it is a word
)

// How far each reading of a query's word is trusted. The word as typed has 1.
var (
	otherFormTrust  float32 = 0.85
	compoundTrust   float32 = 0.8
	synonymTrust    float32 = 0.5
	completionTrust float32 = 0.5
	correctionTrust float32 = 0.6
	weakTrust       float32 = 0.3
)

// A term is one word of the query, as the indexed words that it may stand for.
type term struct {
	readings []reading
	weak     bool // it orders the matches but makes none: a stop word, or one character of a Chinese word
}

type reading struct {
	word   *word
	trust  float32
	rarity float32
}

// parse turns a query into terms, in order and without repeats.
func (x *Index) parse(query string) []term {
	words := x.queryWords(query)
	onlyStopWords := !slices.ContainsFunc(words, func(w queryWord) bool { return !isStopWord(w.text) })
	var terms []term
	seen := map[string]bool{}
	for i, w := range words {
		var t term
		if t.weak = w.extra || isStopWord(w.text) && !onlyStopWords; t.weak {
			x.read(&t, x.forms(w.text), weakTrust)
		} else {
			t = x.interpret(words, i)
		}
		if root := stem(w.text); len(t.readings) > 0 && !seen[root] {
			seen[root] = true
			if terms = append(terms, t); len(terms) == mostTerms {
				break
			}
		}
	}
	return terms
}

type queryWord struct {
	token
	corrections []*word
}

// queryWords splits a query, and guesses at the first few words that no tool uses.
func (x *Index) queryWords(query string) []queryWord {
	var words, characters []queryWord
	unknown := 0
	for t := range tokens(query) {
		w := queryWord{token: t}
		switch {
		case t.extra && utf8.RuneCountInString(t.text) == 1:
			characters = append(characters, w)
			continue
		case t.extra: // interpret joins the parts again
			continue
		case unknown < mostUnknown && isAlphabetic(t.text) && !x.knows(t.text):
			unknown++
			w.corrections = x.corrections(t.text)
			if halves := x.halves(t.text); halves != nil && len(w.corrections) == 0 {
				words = append(words, queryWord{token: token{text: halves[0]}})
				w.text = halves[1]
			}
		}
		words = append(words, w)
	}
	return append(words, characters...)
}

func (x *Index) knows(text string) bool {
	return isStopWord(text) || x.forms(text) != nil || synonyms()[stem(text)] != nil
}

// interpret gathers the readings of words[i], the most trusted first.
func (x *Index) interpret(words []queryWord, i int) term {
	var t term
	text := words[i].text
	if w := x.words[text]; w != nil {
		x.read(&t, []*word{w}, 1)
	}
	x.read(&t, x.forms(text), otherFormTrust)
	known := len(t.readings) > 0
	for j := max(i-1, 0); j <= i && j+1 < len(words); j++ {
		if joined := words[j].text + words[j+1].text; isAlphabetic(joined) && !isStopWord(joined) {
			x.read(&t, x.forms(joined), compoundTrust)
		}
	}
	for _, w := range words[i].corrections {
		x.read(&t, w.family.words, correctionTrust)
	}
	unfinished := i == len(words)-1 && len(words) <= shortQuery
	if !isStopWord(text) && (!known && len(text) >= 3 || unfinished && len(text) >= 2) {
		x.read(&t, x.completions(text), completionTrust)
	}
	for _, synonym := range synonyms()[stem(text)] {
		x.read(&t, x.forms(synonym), synonymTrust)
	}
	return t
}

// read adds readings to t. None counts as rarer than the first, or a far-fetched one would outweigh it.
func (x *Index) read(t *term, words []*word, trust float32) {
	for _, w := range words {
		if len(w.postings) == 0 || slices.ContainsFunc(t.readings, func(r reading) bool { return r.word == w }) {
			continue
		}
		rarity := x.rarity(w.family)
		if len(t.readings) > 0 {
			rarity = min(rarity, t.readings[0].rarity)
		}
		t.readings = append(t.readings, reading{w, trust, rarity})
	}
}
