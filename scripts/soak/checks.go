package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient/fault"
)

// These keep a client that refuses everything from passing. Backoff after kills costs the rest.
const (
	healthyShare = 0.75
	// healthySlowShare is for the kinds of calls that are few, and last long enough to meet a kill.
	healthySlowShare = 0.25
)

type check struct {
	claim string
	err   error
}

func (o outcome) code() fault.Code { return codeOf(o.err) }

func codeOf(err error) fault.Code {
	if err == nil {
		return "answered"
	}
	code, _, _ := strings.Cut(err.Error(), ": ")
	return fault.Code(code)
}

// mostRuns allows for revision 2026-07-28, in which the reply to a question is the same call again.
func (o outcome) mostRuns() int {
	if o.asks && strings.HasSuffix(o.server, "newest") {
		return 2
	}
	return 1
}

// admitsRunning reports whether the call succeeded, or failed with a warning against repeating it.
func (o outcome) admitsRunning() bool {
	switch {
	case o.err == nil:
		return true
	case o.inScript:
		return strings.Contains(o.err.Error(), "\n1. may have run: ") || strings.Contains(o.err.Error(), "\n1. done: ")
	}
	return strings.Contains(o.err.Error(), "may have run")
}

// explained reports whether what the soak does can account for the outcome. A timeout would be a hang.
func (o outcome) explained() bool {
	switch o.code() {
	case fault.OutcomeUnknown, fault.ServerUnavailable:
		return true
	case fault.Cancelled:
		return o.cancelled
	case fault.NotApproved:
		return o.refused
	}
	return o.ownAnswer || o.declined
}

func checkOutcomes(outcomes []outcome, runs map[int]int) []check {
	every := func(claim string, holds func(o outcome, runs int) bool) check {
		c, broken := check{claim: claim}, 0
		for n, o := range outcomes {
			if !holds(o, runs[n]) {
				broken++
				c.err = errors.Join(fmt.Errorf("%d calls, such as call %d, which ran %d times: %+v", broken, n, runs[n], o), o.err)
			}
		}
		return c
	}
	codes := map[fault.Code]int{}
	for _, o := range outcomes {
		codes[o.code()]++
	}
	log.Printf("outcomes: %v", codes)
	return []check{
		every("every call ends with its own answer or a fitting coded error", func(o outcome, _ int) bool { return o.explained() }),
		every("no call ran twice", func(o outcome, runs int) bool { return runs <= o.mostRuns() }),
		every("every answered call ran", func(o outcome, runs int) bool { return o.err != nil || runs > 0 }),
		every("every failed write that ran says that it may have", func(o outcome, runs int) bool {
			return runs == 0 || o.isRead || o.admitsRunning()
		}),
		every("no call ran unapproved", func(o outcome, runs int) bool {
			return !o.needsApproval || runs == 0 || o.approved && !o.ranEarly
		}),
		every("every refused call says so", func(o outcome, _ int) bool { return !o.refused || o.code() == fault.NotApproved }),
		healthy("calls", healthyShare, outcomes, func(outcome) bool { return true }),
		healthy("reads", healthyShare, outcomes, func(o outcome) bool { return o.isRead }),
		healthy("scripts", healthyShare, outcomes, func(o outcome) bool { return o.inScript && !o.slow && !o.needsApproval }),
		healthy("calls that ask", healthyShare, outcomes, func(o outcome) bool { return o.asks }),
		healthy("approved calls", healthyShare, outcomes, func(o outcome) bool { return o.approved }),
		healthy("calls with an early handle", healthySlowShare, outcomes, func(o outcome) bool { return o.needsEarlyHandle && !o.inScript }),
		some("refusals", outcomes, func(o outcome) bool { return o.refused }),
	}
}

// some checks that a kind of call occurred, without which the checks on it would say nothing.
func some(kind string, outcomes []outcome, isOfKind func(outcome) bool) check {
	c := check{claim: "there were " + kind}
	if !slices.ContainsFunc(outcomes, isOfKind) {
		c.err = errNone
	}
	return c
}

var errNone = errors.New("there were none; the soak needs about 10,000 calls")

// healthy checks that a share of some calls got their own answer.
func healthy(kind string, share float64, outcomes []outcome, isOfKind func(outcome) bool) check {
	all, missed := 0, 0
	for _, o := range outcomes {
		if isOfKind(o) {
			all++
			if !o.ownAnswer {
				missed++
			}
		}
	}
	log.Printf("%s: %d of %d answered", kind, all-missed, all)
	claim := "a healthy share of " + kind + " is answered"
	if all == 0 {
		return check{claim, errNone}
	}
	return atMost(claim, missed, int(float64(all)*(1-share)))
}

func checkBursts(bursts []burst) []check {
	order, done := check{claim: "a script's writes arrive in order, each after the end of the last"}, 0
	for _, b := range bursts {
		if order.err = cmp.Or(order.err, b.disorder); b.isDone {
			done++
		}
	}
	log.Printf("scripts that start their writes at once: %d of %d done", done, len(bursts))
	return []check{order, atLeast("a healthy share of such scripts is done", done, max(1, int(float64(len(bursts))*healthySlowShare)))}
}

// The history keeps about this many journals of work that changed no file.
const fewestJournals, mostJournals = 4_900, 6_000 + inFlight

func (r *rig) checkHistory(outcomes []outcome) []check {
	writes := 0
	for _, o := range outcomes {
		if o.ownAnswer && !o.isRead && !o.slow { // a slow call names a file
			writes++
		}
	}
	journals, _ := os.ReadDir(r.path("state/history-v1/calls")) // without it, there are too few
	log.Printf("journals: %d, after %d answered writes", len(journals), writes)
	return []check{
		atLeast("writes leave their journals", len(journals), min(writes, fewestJournals)),
		atMost("the history stays bounded", len(journals), mostJournals),
	}
}

// heapSlack allows 2 MiB for the last 1,000 jobs that had a handle, which are kept on purpose, and 1 MiB for caches.
const heapSlack = 3 << 20

// largeResultsKept returns the bytes of the large results among those 1,000, which heapSlack has no room for.
func largeResultsKept(outcomes []outcome) (size int) {
	kept := 0
	for _, o := range slices.Backward(outcomes) {
		if o.hadHandle {
			kept++
		}
		if o.hadHandle && o.large && kept <= 1000 {
			size += largeText
		}
	}
	return size
}

func checkUsage(before, after usage, mostHeap int) []check {
	return []check{
		atMost("no process is left", after.processes, 0),
		atMost("goroutines are back where they started", after.goroutines, before.goroutines),
		atMost("descriptors are back where they started", after.descriptors, before.descriptors),
		atMost("the heap is back where it started, within 3 MiB", after.heapBytes, mostHeap),
	}
}

func atLeast(claim string, got, least int) check {
	if got < least {
		return check{claim, fmt.Errorf("%d is less than %d", got, least)}
	}
	return check{claim: claim}
}

func atMost(claim string, got, most int) check {
	if got > most {
		return check{claim, fmt.Errorf("%d is more than %d", got, most)}
	}
	return check{claim: claim}
}
