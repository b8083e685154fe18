// Package search ranks tools for a query, offline. docs/dev/ranking.md explains the ranking.
package search

import (
	"math"
	"math/bits"
	"strings"

	"queqiao-mcp/ops/internal/search/glossary"
)

// How much the English meanings of a Chinese word in a tool's text count. The word itself counts 1.
const (
	closestMeaningWeight = 0.4
	otherMeaningWeight   = 0.2
)

// A Tool is what the index reads of one tool.
type Tool struct {
	Server, ServerDescription, Name string
	Definition                      []byte // the server's JSON, which need not be valid
}

// An Index is an inverted index of tools. It is immutable and safe for concurrent use.
type Index struct {
	tools []indexedTool
	vocabulary

	// These are set by With. The tools of first come before those of this index.
	first *Index
	peer  *Index // the other of the two, whose words count as known and towards rarity
}

// With returns an index of x's tools and then a few more. It costs as much as indexing those few.
func (x *Index) With(tools []Tool) *Index {
	if len(tools) == 0 {
		return x
	}
	first, more := *x, NewIndex(tools)
	first.peer, more.peer, more.first = more, &first, &first
	return more
}

// parts returns the indexes that x consists of, in the order of their tools.
func (x *Index) parts() []*Index {
	if x.first == nil {
		return []*Index{x}
	}
	return []*Index{x.first, x}
}

// size counts the tools of x and of its peer.
func (x *Index) size() int {
	if x.peer == nil {
		return len(x.tools)
	}
	return len(x.tools) + len(x.peer.tools)
}

// toolCount says how many tools, here or in the peer, use a word with this stem.
func (x *Index) toolCount(root string) (count float32) {
	for _, part := range []*Index{x, x.peer} {
		if part != nil && part.families[root] != nil {
			count += part.families[root].toolCount
		}
	}
	return count
}

type indexedTool struct {
	server, name                   string
	canonicalServer, canonicalName string
	nameWords                      int // not counting stop words
}

// A word is one spelling, with a posting for each tool that uses it, in the order of the tools.
type word struct {
	text        string
	family      *family
	postings    []posting
	isStop      bool
	namesServer bool // it is in a server's name
}

// A family is the words that have one stem.
type family struct {
	root      string
	words     []*word
	toolCount float32 // the tools that use any of them, each counted by its field's presence
	lastTool  int32   // the last one counted
}

// A posting records how one tool uses one word.
type posting struct {
	tool      int32
	frequency float32 // weighted by field and by the field's length
	positions uint64  // a bit for each of the opening words of the name and of the description
}

// NewIndex indexes tools. It keeps none of their definitions.
func NewIndex(tools []Tool) *Index {
	x := &Index{tools: make([]indexedTool, len(tools))}
	x.words, x.families = map[string]*word{}, map[string]*family{}
	var buffer []token
	for i, tool := range tools {
		x.tools[i] = indexedTool{
			server: tool.Server, canonicalServer: canonicalName(head(tool.Server, maxQueryBytes)),
			name: tool.Name, canonicalName: canonicalName(head(tool.Name, maxQueryBytes)),
		}
		tool.eachField(func(f *field, text string) {
			buffer = appendTokens(buffer[:0], head(text, maxFieldBytes))
			x.addField(int32(i), f, buffer)
		})
	}
	x.finish()
	return x
}

// addField records the tokens of one field of a tool, and the English meanings of the Chinese ones.
func (x *Index) addField(tool int32, f *field, found []token) {
	if len(found) == 0 {
		return
	}
	length := float32(found[len(found)-1].position + 1)
	frequency := f.weight / (1 - f.lengthEffect + f.lengthEffect*length/f.typicalWords)
	stopWords := 0 // they take no position, so that "list the files" has "list" next to "files"
	for _, t := range found {
		w := x.intern(t.text)
		if w.isStop && t.kind == plainWord {
			stopWords++
		}
		if w.isStop && !f.keepsStopWords {
			continue
		}
		if f == serverField {
			w.namesServer = true
		}
		position := t.position - stopWords
		use := posting{tool: tool, frequency: frequency}
		if position < openingWords {
			use.frequency += f.openingBonus
		}
		if !w.isStop && position < f.bits {
			use.positions = 1 << (f.firstBit + position)
			x.tools[tool].nameWords = max(x.tools[tool].nameWords, bits.Len64(use.positions&nameBits))
		}
		w.add(use, 1, f.presence)
		for _, sense := range t.senses {
			x.addMeanings(sense, use, f.presence)
		}
	}
}

// addMeanings records one use of a Chinese word under each English word of a sense.
func (x *Index) addMeanings(sense glossary.Sense, use posting, presence float32) {
	for _, part := range sense {
		weight := float32(closestMeaningWeight)
		for _, text := range part {
			if meaning := x.intern(text); !meaning.isStop {
				meaning.add(use, weight, presence)
			}
			weight = otherMeaningWeight
		}
	}
}

// intern returns the word with this spelling, and adds it to the vocabulary if it is new.
func (x *Index) intern(text string) *word {
	if w := x.words[text]; w != nil {
		return w
	}
	w := &word{text: strings.Clone(text), isStop: isStopWord(text)}
	root := stem(w.text)
	if w.family = x.families[root]; w.family == nil {
		w.family = &family{root: root, lastTool: -1}
		x.families[root] = w.family
	}
	w.family.words = append(w.family.words, w)
	x.words[w.text] = w
	return w
}

// add merges one use of the word into its tool's posting. Tools must come in order.
func (w *word) add(use posting, weight, presence float32) {
	if n := len(w.postings); n == 0 || w.postings[n-1].tool != use.tool {
		w.postings = append(w.postings, posting{tool: use.tool})
	}
	if w.family.lastTool != use.tool {
		w.family.lastTool = use.tool
		w.family.toolCount += presence
	}
	p := &w.postings[len(w.postings)-1]
	p.frequency += weight * use.frequency
	p.positions |= use.positions
}

// rarity is BM25's inverse document frequency.
func (x *Index) rarity(f *family) float32 {
	count := float64(x.toolCount(f.root))
	return float32(math.Log(1 + (float64(x.size())-count+0.5)/(count+0.5)))
}
