package shapes

import (
	"slices"
	"strings"
	"sync"
)

const (
	// recentResults is how many of a tool's last results its shape comes from.
	recentResults = 3
	// maxSampledTools and maxHeldBytes bound a Sampler's memory, at about 5 MB.
	maxSampledTools = 50
	// maxHeldBytes is the largest data that is held until the script ends, so that most results are never read. Larger
	// data is read at once, and so only until the tool has given recentResults.
	maxHeldBytes = 32 << 10
)

// A Tool names one tool of one server.
type Tool struct {
	Server string `json:"server"`
	Name   string `json:"name"`
}

// A Sampler holds the last results of each tool that one script called. The zero value is ready to use, concurrently.
type Sampler struct {
	mu      sync.Mutex
	tools   []Tool // in the order of their first results
	samples map[Tool][]sample
}

// A sample has one of its two fields.
type sample struct {
	data  string
	shape *Shape
}

// Add notes a result's data, which is valid JSON, or empty if the result has none.
func (s *Sampler) Add(tool Tool, data string) {
	large := len(data) > maxHeldBytes
	s.mu.Lock()
	defer s.mu.Unlock()
	samples, known := s.samples[tool]
	if !known {
		if len(s.tools) == maxSampledTools {
			return
		}
		if s.samples == nil {
			s.samples = map[Tool][]sample{}
		}
		s.tools = append(s.tools, tool)
	}
	switch {
	case large && len(samples) < recentResults:
		samples = append(samples, sample{shape: Of(data)})
	case !large && data != "":
		samples = appendRecent(samples, sample{data: strings.Clone(data)}) // it may be a small part of a large result
	}
	s.samples[tool] = samples
}

// appendRecent keeps the last recentResults. It may change list's array.
func appendRecent[T any](list []T, added ...T) []T {
	list = append(list, added...)
	return slices.Delete(list, 0, max(len(list)-recentResults, 0))
}

// Seen is the shapes of a tool's last results, oldest first. It has none if no result had data.
type Seen struct {
	Tool
	// Definition is the fingerprint of the tool's definition at the time. A Sampler leaves it empty.
	Definition string   `json:"definition"`
	Shapes     []*Shape `json:"shapes"`
}

// Seen returns what each tool has given so far.
func (s *Sampler) Seen() []Seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Seen, len(s.tools))
	for i, tool := range s.tools {
		all[i].Tool = tool
		for _, sample := range s.samples[tool] {
			if sample.shape == nil {
				sample.shape = Of(sample.data)
			}
			all[i].Shapes = append(all[i].Shapes, sample.shape)
		}
	}
	return all
}
