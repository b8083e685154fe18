package search

import (
	"regexp"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/lazy"
)

// This file finds several needs in one query. A semicolon always separates needs. A comma may, or it may only be a
// pause in a sentence about one need, so the ranking of the whole query counts too.

const (
	// maxParts bounds the work of one query. Further parts are searched together, as the last.
	maxParts = 16
	// A plain list has at least so many parts, of at most so many words.
	minItems     = 3
	maxItemWords = 4
	// firstPage is how many tools a caller usually takes. Each part of a query with commas has its best among them.
	firstPage = 10
	// contextWeight lets the whole query say which server's tool is meant by a part, as in "browser navigate, snapshot".
	contextWeight = 0.1
)

// A match is strong if it has at least a share of the best score for its need. The first few need less, since the
// right tool is nearly always among them.
const (
	firstFew      = 5
	minShareEarly = 0.3
	minShareLater = 0.7
)

var (
	semicolon = lazy.Regexp(`[;；]`)
	comma     = lazy.Regexp(`[,，、､\n]`)
	// conjunction stands for the last comma of a list. A Chinese one may also be a part of a word, and so needs a word of
	// two characters on each side.
	conjunction = lazy.Regexp(`(?i)^(.*\S)\s+(?:and|or)\s+(.+)$|^(.{2,}?)(?:以及|或者|[和与與及或])(.{2,})$`)
)

// A Result is the answer to a query that may have several parts.
type Result struct {
	Best      []int    // positions of tools
	Strong    int      // how many of the first page are not far weaker than the best for their need; they lead
	Total     int      // the tools that match any part
	Unmatched []string // the parts that match no tool
}

// Search returns at most limit tools, best first. If the query lists several needs, that is the best tool of each, then
// the second best of each, and so on, each tool once. A smaller limit gives the start of the same order.
func (x *Index) Search(query string, limit int) Result {
	query = strings.TrimSpace(query)
	s := partSearch{Index: x, depth: max(limit, firstPage), matched: make([]bool, x.size()), share: map[int]float32{}}
	parts, items := split(query, semicolon()), split(query, comma())
	var order []int
	switch {
	case len(parts) < 2 && len(items) < 2, x.hasTool(query):
		order = s.rank(query, x.matches(query))
	case len(parts) >= 2:
		order = Interleave(s.rankEach(parts, nil))
	default:
		order = s.rankWithCommas(query, items)
	}
	var strong, rest []int
	for _, tool := range order {
		if !s.matched[tool] {
			continue
		}
		s.matched[tool] = false // so that another part does not add it again
		if place := len(strong) + len(rest); place < firstFew && s.share[tool] >= minShareEarly || place < firstPage && s.share[tool] >= minShareLater {
			strong = append(strong, tool)
		} else {
			rest = append(rest, tool)
		}
	}
	s.result.Best, s.result.Strong = slices.Concat(strong, rest), len(strong)
	s.result.Best = s.result.Best[:max(0, min(limit, len(s.result.Best)))]
	return s.result
}

func (x *Index) hasTool(name string) bool {
	return slices.ContainsFunc(x.parts(), func(part *Index) bool {
		return slices.ContainsFunc(part.tools, func(tool indexedTool) bool { return tool.name == name })
	})
}

// split returns the parts of a query that are not blank.
func split(query string, separator *regexp.Regexp) (parts []string) {
	for _, part := range separator.Split(head(query, maxQueryBytes), -1) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	if len(parts) > maxParts {
		parts = append(parts[:maxParts-1], strings.Join(parts[maxParts-1:], " "))
	}
	return parts
}

// A partSearch gathers the matches of one query's parts.
type partSearch struct {
	*Index
	depth   int // of each part's ranking
	matched []bool
	share   map[int]float32 // of the best score, in the part for which a tool does best
	result  Result
}

// rank orders the matches of one part, and counts them in the result.
func (s *partSearch) rank(part string, matches []match) (tools []int) {
	for _, m := range matches {
		if !s.matched[m.tool] {
			s.matched[m.tool] = true
			s.result.Total++
		}
	}
	if len(matches) == 0 {
		s.result.Unmatched = append(s.result.Unmatched, part)
	}
	best := bestOf(matches, s.depth)
	for i, m := range best {
		share := float32(1)
		if i > 0 && m.nameMatch == notNamed {
			share = m.score / best[0].score
		}
		tools, s.share[m.tool] = append(tools, m.tool), max(s.share[m.tool], share)
	}
	return tools
}

// rankEach ranks each part. context is the matches of the whole query, if the parts may be about one subject.
func (s *partSearch) rankEach(parts []string, context []match) (rankings [][]int) {
	bonus := make([]float32, s.size())
	for _, m := range context {
		bonus[m.tool] = contextWeight * m.score
	}
	for _, part := range parts {
		matches := s.matches(part)
		for i := range matches {
			matches[i].score += bonus[matches[i].tool]
		}
		rankings = append(rankings, s.rank(part, matches))
	}
	return rankings
}

// rankWithCommas starts with the best tools for the whole query, and goes on with the best for each part. In a plain list
// only one tool comes before the parts'. Any other query may be one sentence, so its tools fill the first page, except for
// one place for each part.
func (s *partSearch) rankWithCommas(query string, parts []string) []int {
	if halves := conjunction().FindStringSubmatch(parts[len(parts)-1]); halves != nil {
		parts = append(parts[:len(parts)-1], halves[1]+halves[3], halves[2]+halves[4])
	}
	matches := s.matches(query)
	rankings := s.rankEach(parts, matches)
	isList := len(parts) >= minItems && !slices.ContainsFunc(parts, isLong)
	if !isList || len(matches) == 0 {
		s.result.Unmatched = nil // a clause of a sentence is not a need of its own
	}
	whole := s.rank(query, matches)
	var bests []int
	for _, ranking := range rankings {
		if len(ranking) > 0 && !slices.Contains(bests, ranking[0]) {
			bests = append(bests, ranking[0])
		}
	}
	lead := 0
	for room := firstPage - len(bests); lead < len(whole) && room > 0; lead++ {
		if !slices.Contains(bests, whole[lead]) {
			room--
		}
	}
	if isList {
		return slices.Concat(whole[:min(lead, 1)], Interleave(rankings), whole)
	}
	return slices.Concat(whole[:lead], bests, whole, Interleave(rankings))
}

func isLong(part string) bool {
	return slices.ContainsFunc(appendTokens(nil, part), func(t token) bool { return t.position >= maxItemWords })
}

// Interleave returns the first item of each list, then the second of each, and so on.
func Interleave[T any](lists [][]T) []T {
	var items []T
	lists = slices.Clone(lists)
	for i := 0; len(lists) > 0; i++ {
		lists = slices.DeleteFunc(lists, func(list []T) bool { return i >= len(list) })
		for _, list := range lists {
			items = append(items, list[i])
		}
	}
	return items
}
