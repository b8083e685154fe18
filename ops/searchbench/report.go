// Package searchbench is the body of scripts/searchbench. It lives under ops so that it can use the
// private search and signature packages, and is not part of the executable.
package searchbench

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/search"
	"queqiao-mcp/ops/internal/signature"
)

// Report writes a table with one row for each data folder. It runs the "odd", "even" or "all" lines
// of the folder's queryFile.
func Report(out io.Writer, folders []string, queryFile, lines string) error {
	if len(folders) == 0 || !slices.Contains([]string{"odd", "even", "all"}, lines) {
		return errors.New("usage: searchbench [-lines odd|even|all] [-queries FILE] DATA_FOLDER…")
	}
	var rows strings.Builder
	rows.WriteString("data\tlines\ttools\tqueries\thit@1\thit@5\tMRR@10\tbrief/full\n")
	for _, folder := range folders {
		tools, err := readCatalog(filepath.Join(folder, "catalog.json"))
		if err != nil {
			return err
		}
		queries, err := readQueries(filepath.Join(folder, queryFile), lines, tools)
		if err != nil {
			return err
		}
		share, err := briefShare(tools)
		if err != nil {
			return err
		}
		hit1, hit5, mrr := measure(tools, queries)
		fmt.Fprintf(&rows, "%s\t%s\t%d\t%d\t%.3f\t%.3f\t%.3f\t%.3f\n",
			filepath.Base(folder), lines, len(tools), len(queries), hit1, hit5, mrr, share)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, rows.String())
	return errors.Join(err, table.Flush())
}

// measure returns the shares of queries with a relevant tool first and in the first five, and MRR@10.
func measure(tools []search.Tool, queries []query) (hit1, hit5, mrr float64) {
	index := search.NewIndex(tools)
	for _, q := range queries {
		best := index.Search(q.Query, 10).Best
		rank := 1 + slices.IndexFunc(best, func(i int) bool { return slices.Contains(q.Relevant, id(tools[i])) })
		if rank == 0 {
			continue
		}
		mrr += 1 / float64(rank)
		if rank == 1 {
			hit1++
		}
		if rank <= 5 {
			hit5++
		}
	}
	n := float64(len(queries))
	return hit1 / n, hit5 / n, mrr / n
}

// briefShare returns the bytes of all brief matches over those of all full ones, as compact JSON.
func briefShare(tools []search.Tool) (float64, error) {
	brief, full := 0, 0
	for _, tool := range tools {
		match, err := jsonenc.Marshal(map[string]string{
			"server": tool.Server, "name": tool.Name,
			"description": signature.Summary(tool.Definition), "signature": signature.Of(tool.Definition),
		})
		if err != nil {
			return 0, err
		}
		brief += len(match)
		full += len(`"server":"",`) + len(tool.Server) + len(tool.Definition)
	}
	return float64(brief) / float64(full), nil
}
