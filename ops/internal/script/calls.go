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
	// recentResults is how many of a failed script's last results the next script can read.
	recentResults = 5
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

// A callEntry is one call. The goroutine that makes the call fills it in, and then adds it to the callRecord.
type callEntry struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"` // with long values shortened
	Outcome   string          `json:"outcome"`
	Error     string          `json:"error,omitempty"`
	Path      string          `json:"path,omitempty"` // of the file that writeFile made

	number  int
	isWrite bool
	result  []byte // only while it is recent; guarded by callRecord.mu
}

func newCallEntry(q *request) *callEntry {
	entry := &callEntry{Server: clip.Text(q.Server, 200), Tool: clip.Text(q.Tool, 200), Arguments: json.RawMessage("{}"), number: q.order, isWrite: q.isWrite}
	if len(q.Arguments) > 0 {
		entry.Arguments = abridge.Rules{MaxBytes: 2000}.Arguments(q.Arguments)
	}
	return entry
}

// outcomeOf says how a call ended, and with which error if that helps.
func (e *callEntry) outcomeOf(err error) (outcome, reason string) {
	if err == nil {
		return outcomeDone, ""
	}
	failure := fault.From(err)
	reason = clip.Text(failure.Error(), 200)
	switch mayHaveRun := failure.Stage.MayHaveRun(); {
	case mayHaveRun && !e.isWrite: // a read is safe to repeat
		return outcomeFailed, reason
	case mayHaveRun && failure.Code == fault.Downstream: // the server's own words say most
		return outcomeMayHaveRun, reason
	case mayHaveRun:
		return outcomeMayHaveRun, string(failure.Code)
	case failure.Stage == fault.Refused, failure.Code == codeToolError:
		return outcomeFailed, reason
	case failure.Code == fault.Cancelled:
		return outcomeNotSent, ""
	}
	return outcomeNotSent, reason
}

// A callRecord is what became of each call of a script, so that after a failure the next script repeats no write.
// It is safe for concurrent use.
type callRecord struct {
	mu      sync.Mutex
	entries []*callEntry // of the calls that have ended
	recent  []*callEntry // those that still have their results
	share   *share       // of the budget, which those results count against
}

func (c *callRecord) add(entry *callEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = append(c.entries, entry)
}

func (c *callRecord) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.entries)
}

// retain gives an entry its result, and drops the oldest one. While the budget is spent, it drops the earlier large
// ones too.
func (c *callRecord) retain(entry *callEntry, result []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var recent []*callEntry
	for i, earlier := range c.recent {
		if len(c.recent)-i < recentResults && (len(earlier.result) < largeResult || !budgetIsSpent()) {
			recent = append(recent, earlier)
			continue
		}
		c.share.add(-len(earlier.result))
		earlier.result = nil
	}
	entry.result, c.recent = result, append(recent, entry)
	c.share.add(len(result))
}

// report describes the calls, once all have ended. It stores the last results, and the list if that is long.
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
		lines = append(lines, fmt.Sprintf("All %d, each as {server, tool, arguments, outcome}: (%s).data. The last ones:", len(listed), storeText(host, string(all))))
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
		if entry.result != nil || entry.Outcome != outcomeDone && notDone <= listedCalls-recentResults {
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
	line += "\n   " + store(host, e.result)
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
