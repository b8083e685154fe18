package search

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
)

var (
	queryFiles = flag.String("queries", "", "a glob for the files of labelled queries that BenchmarkQuality runs, each beside its catalog.json")
	queryLines = flag.String("lines", "odd", "the lines of those files to run, counted from 1: odd, even or all")
)

type labelledQuery struct {
	Query    string
	Relevant []string
}

// BenchmarkQuality reports how well labelled queries are ranked. A weak match counts as a miss, since an answer only
// names it. docs/dev/ranking.md describes the files.
func BenchmarkQuality(b *testing.B) {
	files, _ := filepath.Glob(*queryFiles)
	if *queryFiles != "" && len(files) == 0 {
		b.Fatalf("no file matches %s", *queryFiles)
	}
	for _, file := range files {
		b.Run(filepath.Base(filepath.Dir(file))+"/"+filepath.Base(file), func(b *testing.B) {
			tools := readCatalog(b, filepath.Join(filepath.Dir(file), "catalog.json"))
			index, queries := NewIndex(tools), readQueries(b, file, tools)
			sums := map[string]float64{"hit@1": 0, "hit@5": 0}
			for b.Loop() {
				for _, q := range queries {
					result := index.Search(q.Query, firstPage)
					sums["matches"] += float64(result.Strong)
					if rank := 1 + slices.IndexFunc(ids(tools, result.Best[:result.Strong]), func(id string) bool { return slices.Contains(q.Relevant, id) }); rank > 0 {
						sums["MRR@10"] += 1 / float64(rank)
						sums["hit@1"] += float64(1 / rank)
						sums["hit@5"] += float64(min(1, 5/rank))
					}
				}
			}
			for name, sum := range sums {
				b.ReportMetric(sum/float64(b.N*len(queries)), name)
			}
		})
	}
}

func readCatalog(b *testing.B, path string) (tools []Tool) {
	var servers map[string][]json.RawMessage
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &servers) != nil {
		b.Fatalf("%s is no catalogue: %v", path, err)
	}
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		for _, definition := range servers[server] {
			tools = append(tools, Tool{Server: server, Name: gjson.GetBytes(definition, "name").Str, Definition: definition})
		}
	}
	return tools
}

// readQueries refuses a query that no tool could answer, which would pass for a fault of the ranking.
func readQueries(b *testing.B, path string, tools []Tool) (queries []labelledQuery) {
	data, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	for i, line := range bytes.Split(bytes.TrimSpace(data), []byte("\n")) {
		var q labelledQuery
		if json.Unmarshal(line, &q) != nil || !slices.ContainsFunc(tools, func(t Tool) bool { return slices.Contains(q.Relevant, t.Server+"/"+t.Name) }) {
			b.Fatalf("%s:%d is no query for a tool of the catalogue", path, i+1)
		}
		if *queryLines == "all" || *queryLines == []string{"odd", "even"}[i%2] {
			queries = append(queries, q)
		}
	}
	return queries
}
