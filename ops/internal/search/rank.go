package search

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

const (
	saturation     = 1.0 // BM25's k1
	adjacencyBonus = 0.2 // for a word that follows the query's previous word
	coverageBonus  = 0.3 // a share of the score, for a name that has only words of the query
	wholeNameBonus = 0.7 // added for the same, to lift a name whose words are all common
)

// matches returns every tool that matches, in their given order.
func (x *Index) matches(query string) (found []match) {
	query = strings.TrimSpace(query)
	clipped := head(query, maxQueryBytes)
	canonical, offset := canonicalName(clipped), 0
	for _, part := range x.parts() {
		tallies := part.score(part.parse(clipped))
		for i := range part.tools {
			tool, t := &part.tools[i], &tallies[i]
			nameMatch := tool.matchName(query, canonical)
			if t.lastTerm > 0 || nameMatch != notNamed {
				coverage := min(1, t.nameWords/float32(max(1, tool.nameWords)))
				found = append(found, match{offset + i, nameMatch, t.score*(1+coverageBonus*coverage) + wholeNameBonus*coverage*coverage})
			}
		}
		offset += len(part.tools)
	}
	return found
}

// bestOf returns at most limit matches, best first, without sorting them all. Equal tools stay in their given order.
// limit is positive.
func bestOf(matches []match, limit int) (best []match) {
	for _, m := range matches {
		if len(best) == limit && bestFirst(m, best[limit-1]) > 0 {
			continue
		}
		best = best[:min(len(best), limit-1)]
		place, _ := slices.BinarySearchFunc(best, m, bestFirst)
		best = slices.Insert(best, place, m)
	}
	return best
}

// A tally is what the terms so far say about one tool.
type tally struct {
	score     float32
	nameWords float32 // how many words of the tool's name the query has, weighted by trust
	covered   uint16  // the positions of those words
	lastTerm  int16   // the last term that matched, counted from 1
	previous  uint64  // the positions where that term matched
	// The current term's readings, gathered:
	frequency, weight float32
	positions         uint64
}

// score is BM25F, with all the readings of a term counting as one word.
func (x *Index) score(terms []term) []tally {
	tallies := make([]tally, len(x.tools))
	touched := make([]int32, 0, len(x.tools))
	var number int16
	for _, term := range terms {
		touched = touched[:0]
		for _, r := range term.readings {
			share := r.trust / term.readings[0].trust // a word's best reading stands for all of it
			for _, p := range r.word.postings {
				t := &tallies[p.tool]
				if t.frequency == 0 {
					touched = append(touched, p.tool)
				}
				t.addPosting(r, share, p)
			}
		}
		if !term.weak {
			number++
		}
		for _, tool := range touched {
			tallies[tool].endTerm(number, term.weight, term.weak)
		}
	}
	return tallies
}

// addPosting adds the tool's use of one reading to the current term.
func (t *tally) addPosting(r reading, share float32, p posting) {
	t.frequency += r.trust * p.frequency
	if weight := r.trust * r.rarity; weight > t.weight {
		t.weight = weight
	}
	t.positions |= p.positions
	if fresh := uint16(p.positions&nameBits) &^ t.covered; fresh != 0 {
		t.nameWords += share * float32(bits.OnesCount16(fresh))
		t.covered |= fresh
	}
}

// endTerm adds the current term to the score, and clears it for the next.
func (t *tally) endTerm(number int16, weight float32, weak bool) {
	gain := t.weight * t.frequency / (saturation + t.frequency)
	if !weak {
		// Equal positions mean that both terms found the same word.
		if t.lastTerm == number-1 && t.previous<<1&t.positions != 0 && t.previous != t.positions {
			gain += adjacencyBonus * t.weight
		}
		t.lastTerm, t.previous = number, t.positions
	}
	t.score += weight * gain
	t.frequency, t.weight, t.positions = 0, 0, 0
}

// A nameMatch says how exactly a query is a tool's name. It outranks any score.
type nameMatch int

const (
	notNamed     nameMatch = iota
	inOtherStyle           // takeScreenshot or "take screenshot" for take_screenshot
	inOtherCase
	exactly
)

// matchName compares the query with the tool's name, alone or after its server's.
func (e *indexedTool) matchName(query, canonical string) nameMatch {
	split := len(canonical) - len(e.canonicalName)
	if split != 0 && split != len(e.canonicalServer) || canonical[split:] != e.canonicalName || split > 0 && canonical[:split] != e.canonicalServer {
		return notNamed
	}
	spellings := []string{e.name, e.server + "/" + e.name, e.server + "." + e.name}
	for i := range spellings {
		spellings[i] = strings.TrimSpace(spellings[i]) // as the query is
	}
	switch {
	case slices.Contains(spellings, query):
		return exactly
	case slices.ContainsFunc(spellings, func(s string) bool { return strings.EqualFold(s, query) }):
		return inOtherCase
	case e.canonicalName != "":
		return inOtherStyle
	}
	return notNamed
}

type match struct {
	tool      int
	nameMatch nameMatch
	score     float32
}

func bestFirst(a, b match) int {
	return cmp.Or(int(b.nameMatch-a.nameMatch), cmp.Compare(b.score, a.score), a.tool-b.tool)
}
