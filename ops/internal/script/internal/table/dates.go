package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"queqiao-mcp/ops/internal/lazy"
)

// A clock says whether a cell's format shows its number of days as a date, a time of day or a duration.
type clock struct{ hasDate, hasTime, isElapsed bool }

func (w *workbook) clockOf(style string) clock {
	found, isKnown := w.clocks[style]
	if isKnown {
		return found
	}
	index, _ := strconv.Atoi(style)
	if w.Styles != nil && w.Styles.CellXfs != nil && index >= 0 && index < len(w.Styles.CellXfs.Xf) && w.Styles.CellXfs.Xf[index].NumFmtID != nil {
		found = w.clockOfFormat(*w.Styles.CellXfs.Xf[index].NumFmtID)
	}
	w.clocks[style] = found
	return found
}

// clockOfFormat knows the built-in formats of ECMA-376, part 1, 18.8.30, with those of East Asia and Thailand.
func (w *workbook) clockOfFormat(id int) clock {
	if w.Styles.NumFmts != nil {
		for _, format := range w.Styles.NumFmts.NumFmt {
			if format.NumFmtID == id {
				return clockOfCode(format.FormatCode)
			}
		}
	}
	within := func(first, last int) bool { return first <= id && id <= last }
	switch {
	case id == 22, id == 77:
		return clock{hasDate: true, hasTime: true}
	case id == 46, id == 79:
		return clock{isElapsed: true}
	case within(18, 21), within(32, 35), within(45, 47), within(55, 56), within(75, 80):
		return clock{hasTime: true}
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return clock{hasDate: true}
	}
	return clock{}
}

var (
	// literals are the parts of a format that say nothing of its value: text, padding, and a colour or a locale.
	literals = lazy.Regexp(`"[^"]*"|[\\_*].|\[[^\]]*\]`)
	fraction = lazy.Regexp(`s\]?[.,]0+`) // of a second
	elapsed  = lazy.Matcher(`\[(h+|m+|s+)\]`)
	// showsNumber also matches the names that Excel's languages have for General.
	showsNumber = lazy.Matcher(`[0#?]|general|standard|^g/`)
)

// clockOfCode takes letters beside a place for digits for a unit, as in R$ #,##0.
func clockOfCode(code string) clock {
	code = strings.ToLower(code)
	sections := literals().ReplaceAllString(fraction().ReplaceAllString(code, "s"), "")
	letters, _, _ := strings.Cut(strings.TrimLeft(sections, ";"), ";")
	if showsNumber(letters) {
		return clock{}
	}
	hasTime := strings.ContainsAny(letters, "hs")
	return clock{hasDate: strings.ContainsAny(letters, "yde") || !hasTime && strings.ContainsAny(letters, "ma"), hasTime: hasTime, isElapsed: elapsed(code)}
}

// format gives a number of days as ISO text, or a duration as 26:30:00. It is empty for what stays a number.
func (c clock) format(days float64, isFrom1904 bool) string {
	const dayMs, year10000 = 24 * 60 * 60 * 1000, 2958466
	if c == (clock{}) || !(math.Abs(days) < year10000) {
		return ""
	}
	ms := int64(math.Round(math.Abs(days) * dayMs))
	if c.isElapsed || !c.hasDate && days < 366 || c.hasTime && days < 1 && !isFrom1904 {
		if days < 0 {
			return "-" + timeOf(ms)
		}
		return timeOf(ms)
	}
	start := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case days < 0, days < 1 && !isFrom1904:
		return ""
	case isFrom1904:
		start = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days < 61: // Excel takes 1900 for a leap year
		start = start.AddDate(0, 0, 1)
	}
	day := start.AddDate(0, 0, int(ms/dayMs)).Format(time.DateOnly)
	if ms%dayMs == 0 && (!c.hasDate || !c.hasTime) {
		return day
	}
	return day + "T" + timeOf(ms%dayMs)
}

func timeOf(ms int64) string {
	return strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d.%03d", ms/3_600_000, ms/60_000%60, ms/1000%60, ms%1000), ".000")
}
