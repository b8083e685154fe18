// Searchbench measures how well search ranks labelled queries, and how small brief matches are.
// docs/dev/ranking.md describes the data folders that it reads.
package main

import (
	"flag"
	"fmt"
	"os"

	"queqiao-mcp/ops/searchbench"
)

func main() {
	lines := flag.String("lines", "odd", "the lines of the queries to run, counted from 1: odd, even or all")
	queries := flag.String("queries", "queries.jsonl", "the name of the file of queries in each data folder")
	flag.Parse()
	if err := searchbench.Report(os.Stdout, flag.Args(), *queries, *lines); err != nil {
		fmt.Fprintln(os.Stderr, "searchbench:", err)
		os.Exit(1)
	}
}
