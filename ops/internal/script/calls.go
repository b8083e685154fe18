package script

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/abridge"
	"queqiao-mcp/ops/internal/results"
)

const (
	// keptResults is how many of the last results a failed script's successor can read again.
	keptResults = 5
	// listedCalls is how many calls a report lists one by one. With more, the whole list is stored.
	listedCalls = 20
)

// The outcomes of a call, as a report words them.
const (
	outcomeDone       = "done"
	outcomeFailed     = "failed"
	outcomeMayHaveRun = "may have run"
	outcomeNotSent    = "not sent"
)

// A callEntry is one call in a callRecord.
type callEntry struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"` // with long values shortened
	Outcome   string          `json:"outcome"`
	Error     string          `json:"error,omitempty"`
	Path      string          `json:"path,omitempty"` // of the file that writeFile made

	number  int
	isWrite bool
	result  []byte // of one of the last few
}

// A callRecord is what became of each call of a script, so that after a failure the next script repeats no write.
// It is safe for concurrent use.
type callRecord struct {
	mu      sync.Mutex
	entries []*callEntry
	recent  []*callEntry // those that still have their results
	ended   int
	share   *share // of the budget, which those results count against
}

func (c *callRecord) add(q *request) *callEntry {
	entry := &callEntry{Server: clip.Text(q.Server, 200), Tool: clip.Text(q.Tool, 200), Arguments: json.RawMessage("{}"), number: q.order, isWrite: q.isWrite}
	if len(q.Arguments) > 0 {
		entry.Arguments = abridge.Rules{MaxBytes: 2000}.Arguments(q.Arguments)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = append(c.entries, entry)
	return entry
}

// finish records a server's result, and drops the oldest one. While the budget for results is spent, it drops the
// earlier large ones too. For an isError result, the caller then calls fail.
func (c *callRecord) finish(entry *callEntry, result []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended++
	entry.Outcome, entry.result = outcomeDone, result
	var kept []*callEntry
	for i, earlier := range c.recent {
		if len(c.recent)-i < keptResults && (len(earlier.result) < largeResult || !budgetIsSpent()) {
			kept = append(kept, earlier)
			continue
		}
		c.share.add(-len(earlier.result))
		earlier.result = nil
	}
	c.recent = append(kept, entry)
	c.share.add(len(result))
}

func (c *callRecord) finishFile(entry *callEntry, path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended++
	entry.Outcome, entry.Path = outcomeDone, path
}

// fail records an error. entry is nil for a request that is no call.
func (c *callRecord) fail(entry *callEntry, err *fault.Error) {
	if entry == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.Outcome == "" {
		c.ended++
	}
	entry.Outcome, entry.Error = outcomeFailed, clip.Text(err.Error(), 200)
	switch {
	case err.Stage.MayHaveRun() && !entry.isWrite: // a read is safe to repeat
	case err.Stage.MayHaveRun() && err.Code == fault.Downstream: // the server's own words say most
		entry.Outcome = outcomeMayHaveRun
	case err.Stage.MayHaveRun():
		entry.Outcome, entry.Error = outcomeMayHaveRun, string(err.Code)
	case err.Stage == fault.Refused, err.Code == codeToolError:
	case err.Code == fault.Cancelled:
		entry.Outcome, entry.Error = outcomeNotSent, ""
	default:
		entry.Outcome = outcomeNotSent
	}
}

// refuse records a call that was not approved.
func (c *callRecord) refuse(entry *callEntry, err *fault.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended++
	entry.Outcome, entry.Error = outcomeNotSent, string(err.Code)
}

func (c *callRecord) endedCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended
}

// report words the record, once all calls have ended. It stores the last results, and the list if that is long.
func (c *callRecord) report(host Host) string {
	if len(c.entries) == 0 {
		return "No call was sent."
	}
	slices.SortFunc(c.entries, func(a, b *callEntry) int { return a.number - b.number })
	for i, entry := range c.entries { // without the gaps of requests that are not listed
		entry.number = i + 1
	}
	lines := []string{"Calls so far: " + countOutcomes(c.entries) + ". No other was sent. Do not repeat a write that is done, and check one that may have run."}
	listed := c.entries
	if len(listed) > listedCalls {
		lines = append(lines, c.totalsByTool()...)
		all, _ := jsonenc.Marshal(c.entries) // the arguments are valid JSON
		lines = append(lines, fmt.Sprintf("All %d, each as {server, tool, arguments, outcome}: (%s).data. The last ones:", len(listed), keepText(host, string(all))))
		listed = c.excerpt()
	}
	for _, entry := range listed {
		lines = append(lines, entry.line(host))
	}
	return strings.Join(lines, "\n")
}

// excerpt picks from a long record the last calls that were not done, and those that still have their results.
func (c *callRecord) excerpt() (picked []*callEntry) {
	notDone := 0
	for _, entry := range slices.Backward(c.entries) {
		if entry.Outcome != outcomeDone {
			notDone++
		}
		if entry.result != nil || entry.Outcome != outcomeDone && notDone <= listedCalls-keptResults {
			picked = append(picked, entry)
		}
	}
	slices.Reverse(picked)
	return picked
}

func (c *callRecord) totalsByTool() (lines []string) {
	var names []string
	byName := map[string][]*callEntry{}
	for _, entry := range c.entries {
		if byName[entry.name()] == nil {
			names = append(names, entry.name())
		}
		byName[entry.name()] = append(byName[entry.name()], entry)
	}
	for _, name := range names[:min(len(names), listedCalls)] {
		lines = append(lines, name+": "+countOutcomes(byName[name]))
	}
	return lines
}

func countOutcomes(entries []*callEntry) string {
	counts := map[string]int{}
	for _, entry := range entries {
		counts[entry.Outcome]++
	}
	var parts []string
	for _, outcome := range []string{outcomeDone, outcomeFailed, outcomeMayHaveRun, outcomeNotSent} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return strings.Join(parts, ", ")
}

func (e *callEntry) name() string { return strings.TrimSpace(e.Server + " " + e.Tool) }

// line shows the start of a result beside its handle, since a script often fails on a shape that it did not expect.
func (e *callEntry) line(host Host) string {
	line := fmt.Sprintf("%d. %s: %s %s", e.number, e.Outcome, e.name(), clip.Text(string(e.Arguments), 300))
	if e.Error != "" {
		line += " (" + strings.Join(strings.Fields(e.Error), " ") + ")"
	}
	if e.Path != "" {
		line += " at " + e.Path
	}
	if e.result == nil {
		return line
	}
	line += "\n   " + keep(host, e.result)
	const shownBytes = 300
	switch value := results.CallValue(e.result); {
	case e.Outcome != outcomeDone:
		return line + " gives its result"
	case value.Data == "" && len(results.Media(e.result)) > 0:
		return line + " gives its image, sound or blob, for show, writeFile or .bytes, and text: " + jsonenc.Quote(clip.Text(value.Text, shownBytes))
	case value.Data != "":
		return line + " gives its text, and data: " + clip.Text(strings.Join(strings.Fields(clip.Text(value.Data, 8*shownBytes)), " "), shownBytes)
	default:
		return line + " gives no data, and text: " + jsonenc.Quote(clip.Text(value.Text, shownBytes))
	}
}
