// Soak drives the real executable's bridge with many concurrent calls while it kills servers, cancels calls, refreshes
// and edits the config. Some calls come from scripts, ask a question, need approval or get an early handle. Some scripts
// start several writes at once, and some run away. It then checks every outcome against the servers' journals, and that
// nothing has leaked. Before that, it kills the executable while a plan waits, during writes and during undo.
// It reads /proc, so it runs on Linux.
//
//	go run ./scripts/soak [-calls N] [-seed S] [-race]
//
// The seed fixes what is done at each call; how those acts interleave is up to the machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"queqiao-mcp/testscripts/bridgeclient"
)

// patience only tells a hang from a slow machine.
const patience = time.Minute

func main() {
	calls := flag.Int("calls", 100_000, "how many calls to make")
	seed := flag.Uint64("seed", 1, "the seed of all random choices")
	race := flag.Bool("race", false, "build the executable with the race detector")
	flag.Parse()
	log.SetFlags(0)

	checks, err := soak(*calls, *seed, *race)
	if err != nil {
		checks = append(checks, check{"the soak ran to its end", err})
	}
	failed := 0
	for _, c := range checks {
		if c.err != nil {
			failed++
			fmt.Printf("FAIL %s: %v\n", c.claim, c.err)
		} else {
			fmt.Printf("ok   %s\n", c.claim)
		}
	}
	fmt.Printf("%d passed, %d failed\n", len(checks)-failed, failed)
	if failed > 0 {
		os.Exit(1)
	}
}

func soak(calls int, seed uint64, race bool) (checks []check, err error) {
	dir, err := os.MkdirTemp("", "queqiao-mcp-soak-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := bridgeclient.Build(dir, fmt.Sprint("-race=", race)); err != nil {
		return nil, err
	}
	r := &rig{dir: dir}
	defer func() { checks = append(checks, check{"the bridge exits cleanly", r.close()}) }()
	if err := r.open(); err != nil {
		return nil, err
	}
	checks = append(checks, check{"a plan that waits when the executable is killed never runs", r.killWhileHolding()})
	afterKills, err := r.killDuringWork(seed)
	checks = append(checks, afterKills...)
	if err != nil {
		return checks, err
	}
	if err := r.warmUp(); err != nil {
		return checks, err
	}
	before, err := r.usageAtRest(math.MaxInt)
	if err != nil {
		return checks, err
	}

	started := time.Now()
	outcomes, err := r.load(calls, seed)
	if err != nil {
		return checks, err
	}
	seconds := time.Since(started).Seconds()
	log.Printf("%d calls in %.1f s (%.0f a second), %d at a time over %d servers, seed %d", calls, seconds, float64(calls)/seconds, inFlight, len(servers), seed)
	log.Printf("disturbances: %v", r.disturbances)
	checks = append(checks, checkOutcomes(outcomes, r.runs())...)
	checks = append(checks, checkBursts(r.bursts)...)
	checks = append(checks, r.checkHistory(outcomes)...)
	checks = append(checks, check{"every server answers afterwards", r.callAll()})

	mostHeap := before.heapBytes + heapSlack + largeResultsKept(outcomes)
	after, err := r.usageAtRest(mostHeap)
	if err != nil {
		return checks, err
	}
	log.Printf("before: %+v\nafter:  %+v", before, after)
	return append(checks, checkUsage(before, after, mostHeap)...), nil
}

// retry returns nil as soon as attempt does, or its last error when patience has run out.
func retry(attempt func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
