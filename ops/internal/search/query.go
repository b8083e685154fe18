package search

import (
	"cmp"
	"slices"

	"queqiao-mcp/ops/internal/search/glossary"
)

const (
	maxQueryBytes   = 2048
	maxQueryWords   = 96
	maxTerms        = 32
	maxPostings     = 100_000 // that a query visits; past it, its commonest words are left out
	maxUnknownWords = 8       // that are corrected or split
	shortQueryWords = 3       // up to this many words, the last may be unfinished even though it is a word
)

// How far each reading of a query's word is trusted. The word as typed has 1, and so has the
// closest English meaning of a Chinese word.
const (
	otherFormTrust    = 0.8
	compoundTrust     = 0.9
	synonymTrust      = 0.75
	relatedTrust      = 0.5
	completionTrust   = 0.5
	correctionTrust   = 0.6
	otherMeaningTrust = 0.8
	chineseTrust      = 0.3 // for the Chinese word itself, whose meanings are indexed too
)

// How much a term counts. An ordinary word has 1.
const (
	minorWeight = 0.25 // a stop word, a repeat, a lone character, or a part of a known word or of a value
	// Pairs of characters are rare in a mostly English index, so at full weight any Chinese tool that
	// shared one would outrank the English tool that is meant.
	unknownPairWeight     = 0.5
	overlappingPairWeight = 0.15
	phrasePartWeight      = 0.8 // a word of the English phrase for one Chinese word
	circumstanceWeight    = 0.4 // a day or a small number
	shortWordWeight       = 0.7 // a Chinese word of one character, which has many senses
)

// A term is one word of the query, as the indexed words that it may stand for.
type term struct {
	readings []reading
	postings int // of all readings
	weight   float32
	weak     bool // it orders the matches but makes none
}

// A reading is an indexed word that a term may stand for.
type reading struct {
	word   *word
	trust  float32
	rarity float32
}

// parse turns a query into terms, in order. Words that match no tool give none.
func (x *Index) parse(query string) []term {
	words := x.queryWords(query)
	onlyStopWords := !slices.ContainsFunc(words, func(w queryWord) bool { return !isStopWord(w.text) })
	var terms []term
	seen := map[string]int{}
	for i := 0; i < len(words) && len(terms) < maxTerms; i++ {
		w := words[i]
		if seen[w.root]++; seen[w.root] > 2 {
			continue
		}
		var made []term
		switch {
		case w.kind == glossaryWord:
			made = x.translate(w)
		case w.kind == unknownPair:
			made = x.literal(w, term{weight: unknownPairWeight})
		case w.kind == overlappingPair:
			made = x.literal(w, term{weight: overlappingPairWeight})
		case w.kind == character, isStopWord(w.text) && !onlyStopWords:
			made = x.literal(w, term{weight: minorWeight, weak: true})
		default:
			made = []term{x.interpret(words, i)}
		}
		for _, t := range made {
			if w.isPart || w.inValue || seen[w.root] > 1 {
				t.weight = min(t.weight, minorWeight)
			}
			if len(t.readings) > 0 && isCircumstance(t.readings[0].word.text) {
				t.weight = min(t.weight, circumstanceWeight)
			}
			if len(t.readings) > 0 {
				terms = append(terms, t)
			}
		}
	}
	return dropCommonest(terms)
}

// dropCommonest bounds the work of a long query in a large catalogue. It drops the terms that
// match the most tools, since they say the least.
func dropCommonest(terms []term) []term {
	work := 0
	for _, t := range terms {
		work += t.postings
	}
	for work > maxPostings && len(terms) > shortQueryWords {
		commonest := 0
		for i, t := range terms {
			if t.postings >= terms[commonest].postings {
				commonest = i
			}
		}
		work -= terms[commonest].postings
		terms = slices.Delete(terms, commonest, commonest+1)
	}
	return terms
}

type queryWord struct {
	token
	root        string // its stem
	isPart      bool   // of a word that is known whole, as "hub" is of "GitHub"
	corrections []*word
}

func newQueryWord(t token) queryWord { return queryWord{token: t, root: stem(t.text)} }

// queryWords splits a query, and corrects or splits the first few words that no tool uses. Pairs and
// single characters come last, so that they do not stand between neighbouring words.
func (x *Index) queryWords(query string) []queryWord {
	var words, pairs, characters []queryWord
	unknown, partBytes := 0, 0
	for _, t := range queryTokens(query) {
		if len(words) >= maxQueryWords {
			break
		}
		isPair := t.kind == unknownPair || t.kind == overlappingPair
		if (isPair || t.kind == character) && x.words[t.text] == nil {
			continue
		}
		w := newQueryWord(t)
		switch {
		case t.kind == character:
			characters = append(characters, w)
			continue
		case isPair:
			pairs = append(pairs, w)
			continue
		case t.kind == joinedWord && !x.knows(w):
			continue
		case t.kind == joinedWord:
			partBytes = len(t.text)
		case partBytes > 0:
			w.isPart, partBytes = true, partBytes-len(t.text)
		case unknown < maxUnknownWords && !t.inValue && isAlphabetic(t.text) && !x.knows(w):
			unknown++
			w.corrections = x.corrections(t.text)
			if halves := x.halves(t.text); halves != nil && len(w.corrections) == 0 {
				words = append(words, newQueryWord(token{text: halves[0]}))
				w = newQueryWord(token{text: halves[1]})
			}
		}
		words = append(words, w)
	}
	return slices.Concat(joinCompounds(words), pairs, characters)
}

// joinCompounds reads neighbours as one word where the thesaurus has them so. Otherwise "web page"
// would count twice, and "web" would find tools that have nothing to do with pages.
func joinCompounds(words []queryWord) []queryWord {
	for i := 0; i+1 < len(words); i++ {
		if words[i].isPart || words[i+1].inValue || words[i].kind != plainWord || isStopWord(words[i].text) || isStopWord(words[i+1].text) {
			continue
		}
		if joined := newQueryWord(token{text: words[i].text + words[i+1].text}); thesaurus()[joined.root] != nil {
			words[i].isPart, words[i+1].isPart = true, true
			words = slices.Insert(words, i, joined)
		}
	}
	return words
}

// knows reports whether w needs no correction.
func (x *Index) knows(w queryWord) bool {
	return isStopWord(w.text) || x.toolCount(w.root) > 0 || thesaurus()[w.root] != nil
}

// literal returns t with only the forms of w as its readings.
func (x *Index) literal(w queryWord, t term) []term {
	x.addReadings(&t, x.forms(w.root), 1)
	return []term{t}
}

// interpret returns the term for words[i], with its most trusted readings first.
func (x *Index) interpret(words []queryWord, i int) term {
	t := term{weight: 1}
	text, root := words[i].text, words[i].root
	if w := x.words[text]; w != nil {
		x.addReadings(&t, []*word{w}, 1)
	}
	x.addReadings(&t, x.forms(root), otherFormTrust)
	known := x.toolCount(root) > 0
	for j := max(i-1, 0); j <= i && j+1 < len(words); j++ {
		if joined := words[j].text + words[j+1].text; isAlphabetic(joined) && !isStopWord(joined) {
			x.addReadings(&t, x.forms(stem(joined)), compoundTrust)
		}
	}
	for _, w := range words[i].corrections {
		x.addReadings(&t, w.family.words, correctionTrust)
	}
	unfinished := i == len(words)-1 && len(words) <= shortQueryWords
	if !isStopWord(text) && (!known && len(text) >= 3 || unfinished && len(text) >= 2) {
		x.addReadings(&t, x.completions(text), completionTrust)
	}
	x.addSynonyms(&t, root)
	return t
}

// translate returns the terms for a Chinese word: one for each part of its longest English phrase.
func (x *Index) translate(w queryWord) []term {
	longest := slices.MaxFunc(w.senses, func(a, b glossary.Sense) int { return len(a) - len(b) })
	terms := make([]term, len(longest))
	for i := range terms {
		t := &terms[i]
		var closest, others []string
		for _, sense := range w.senses {
			if i < len(sense) {
				closest, others = append(closest, stem(sense[i][0])), append(others, sense[i][1:]...)
			}
		}
		switch {
		case isStopWord(longest[i][0]) && len(closest) == 1:
			t.weight = minorWeight
		case len(terms) > 1:
			t.weight = phrasePartWeight
		case isOneCharacter(w.text):
			t.weight = shortWordWeight
		default:
			t.weight = 1
		}
		for _, root := range closest {
			x.addReadings(t, x.forms(root), 1)
		}
		for _, text := range others {
			x.addReadings(t, x.forms(stem(text)), otherMeaningTrust)
		}
		x.addReadings(t, x.forms(w.root), chineseTrust)
		for _, root := range closest {
			x.addSynonyms(t, root)
		}
	}
	return terms
}

// addSynonyms adds what the thesaurus has for a stem. A word whose synonyms are common then counts
// as more common itself: "show" says little where most tools say "get". A related word in a
// server's name counts as a synonym: "browser" means every tool of "chrome", not the few that mention one.
func (x *Index) addSynonyms(t *term, root string) {
	entry := thesaurus()[root]
	if entry == nil {
		return
	}
	first := len(t.readings)
	for _, synonym := range entry.synonyms {
		x.addReadings(t, x.forms(synonym), synonymTrust)
	}
	for _, related := range entry.related {
		if forms := x.forms(related); slices.ContainsFunc(forms, func(w *word) bool { return w.namesServer }) {
			x.addReadings(t, forms, synonymTrust)
		}
	}
	if synonyms := t.readings[first:]; len(synonyms) > 0 {
		commonest := slices.MinFunc(synonyms, func(a, b reading) int { return cmp.Compare(a.rarity, b.rarity) })
		ceiling := (2*commonest.rarity + t.readings[0].rarity) / 3
		for i := range t.readings {
			t.readings[i].rarity = min(t.readings[i].rarity, ceiling)
		}
	}
	for _, related := range entry.related {
		x.addReadings(t, x.forms(related), relatedTrust)
	}
}

// addReadings adds to t the words that it lacks. None counts as rarer than the first reading, or a
// far-fetched one would outweigh it.
func (x *Index) addReadings(t *term, words []*word, trust float32) {
	for _, w := range words {
		if len(w.postings) == 0 || slices.ContainsFunc(t.readings, func(r reading) bool { return r.word == w }) {
			continue
		}
		rarity := x.rarity(w.family)
		if len(t.readings) > 0 {
			rarity = min(rarity, t.readings[0].rarity)
		}
		t.readings = append(t.readings, reading{w, trust, rarity})
		t.postings += len(w.postings)
	}
}
