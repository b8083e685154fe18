package script

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// The causes that only the parent finds.
const (
	logLimit      wire.Cause = "log"
	showLimit     wire.Cause = "show"
	brokeProtocol wire.Cause = "protocol"
	crashed       wire.Cause = "crash"
)

// A failure is why a script did not return.
type failure struct{ wire.Failure }

func (f *failure) Error() string { return "the script failed: " + string(f.Cause) }

func failed(cause wire.Cause) *failure { return &failure{wire.Failure{Cause: cause}} }

// crash describes a child that ended without a word. Go's runtime does that when the system refuses it memory.
func crash(status, stderr string) *failure {
	if strings.Contains(stderr, "out of memory") || strings.Contains(stderr, "cannot allocate memory") {
		return failed(wire.MemoryLimit)
	}
	firstLine, _, _ := strings.Cut(stderr, "\n")
	return &failure{wire.Failure{Cause: crashed, Error: strings.TrimSpace(status + " " + firstLine)}}
}

// explain says what happened, where, and what to do about it.
func (f *failure) explain(script wire.Script) string {
	positions := positionsIn(f.Stack, script.Code)
	lines := []string{f.headline(script.Limits)}
	if len(positions) == 0 && f.isFailedImport() {
		positions = positionOf("import(", script.Code)
	}
	where := "at"
	if f.Cause == wire.ComputeLimit || f.Cause == wire.MemoryLimit { // the engine knows only the last position that could throw
		where = "near"
	}
	for _, at := range positions {
		lines = append(lines, fmt.Sprintf("  %s line %d: %s", where, at.line, at.excerpt()))
	}
	var at position
	if len(positions) > 0 {
		at = positions[0]
	}
	if advice := f.advice(at, script.Code); advice != "" {
		lines = append(lines, advice)
	}
	return strings.Join(lines, "\n")
}

func (f *failure) headline(limits wire.Limits) string {
	const passed = "The script passed its limit of "
	thrown := clip.Text(f.Failure.Error, 4000)
	switch f.Cause {
	case wire.Syntax:
		return "The script does not parse. " + thrown
	case wire.Threw:
		return "The script failed. " + thrown
	case wire.Unawaited:
		return "The script failed in a promise that it did not await. " + thrown
	case wire.Stalled:
		return "The script waits for a promise that can never settle: no call or timer is left. Call its resolve on every path."
	case wire.MemoryLimit:
		return fmt.Sprintf(passed+"%d MiB of memory (or threw null). Look for endless growth, and keep only the part of each result that is needed.", limits.MemoryBytes>>20)
	case wire.ComputeLimit:
		return fmt.Sprintf(passed+"%v of computing. Look for an endless loop or a slow regular expression. To pause, use await sleep(ms).", limits.Computing)
	case wire.RequestLimit:
		return fmt.Sprintf(passed+"%d calls. Use a tool that takes many items at once, or divide the work among several runs.", limits.Requests)
	case wire.MessageLimit:
		return fmt.Sprintf(passed+"%d MiB for one call's arguments, one file, one log entry or the returned value.", limits.MessageBytes>>20)
	case logLimit:
		return fmt.Sprintf(passed+"%d entries or %d MiB of log. Log less, and return a summary.", limits.LogEntries, limits.LogBytes>>20)
	case showLimit:
		return fmt.Sprintf(passed+"%d shown blocks, or %d MiB of them.", limits.ShownBlocks, limits.MessageBytes>>20)
	case crashed:
		return "The script's process ended unexpectedly: " + thrown
	}
	return "The script's process sent a message that is not allowed, and was ended."
}

// A position is a point in a script's code.
type position struct {
	line          int
	before, after string // the line's text on either side of the position
}

// positionsIn returns the first few lines of the script that a backtrace names, innermost first.
func positionsIn(stack, code string) (positions []position) {
	const most = 3
	lines := strings.Split(strings.TrimRight(code, " \t\n"), "\n")
	frame := regexp.MustCompile(`(?m)[ (]` + wire.FileName + `:(\d{1,9}):(\d{1,9})\)?$`)
	for _, match := range frame.FindAllStringSubmatch(stack, 100) {
		line, _ := strconv.Atoi(match[1])
		column, _ := strconv.Atoi(match[2]) // in characters, from 1
		if line == 1 {
			column -= wire.PrefixLength
		}
		if line > len(lines) { // something is not closed
			line, column = len(lines), len(code)+1
		}
		if line < 1 || len(positions) > 0 && positions[len(positions)-1].line == line {
			continue
		}
		text := []rune(lines[line-1])
		column = min(max(column-1, 0), len(text))
		if positions = append(positions, position{line, string(text[:column]), string(text[column:])}); len(positions) == most {
			break
		}
	}
	return positions
}

// positionOf returns the first position that has this text, if any.
func positionOf(text, code string) []position {
	for i, line := range strings.Split(code, "\n") {
		if at := strings.Index(line, text); at >= 0 {
			return []position{{i + 1, line[:at], line[at:]}}
		}
	}
	return nil
}

// excerpt returns the line or, of a long one, the part around the position.
func (p position) excerpt() string {
	const side = 150
	before := p.before
	if len(before) > side {
		before = "…" + strings.ToValidUTF8(before[len(before)-side:], "")
	}
	return strings.TrimSpace(before + clip.Text(p.after, side))
}
