package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"queqiao-mcp/mcpclient/lazy"
)

// A timeFormat says whether a cell's format shows its number of days as a date, a time of day or a duration.
type timeFormat struct{ hasDate, hasTime, isElapsed bool }

func (w *workbook) readStyles() error {
	const part = "xl/styles.xml"
	if w.parts[part] == nil {
		return nil
	}
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []numberFormat `xml:"numFmts>numFmt"`
		Cells  []numberFormat `xml:"cellXfs>xf"`
	}
	err := w.decode(part, &styles)
	custom := map[int]timeFormat{}
	for _, each := range slices.Backward(styles.Custom) { // of two with one id, the first counts
		custom[each.ID] = parseFormat(each.Code)
	}
	for _, each := range styles.Cells {
		format, isCustom := custom[each.ID]
		if !isCustom {
			format = builtInFormat(each.ID)
		}
		w.formats = append(w.formats, format)
	}
	return err
}

func (w *workbook) formatOf(style string) timeFormat {
	if index, _ := strconv.Atoi(cmp.Or(style, "0")); index >= 0 && index < len(w.formats) {
		return w.formats[index]
	}
	return timeFormat{}
}

// builtInFormat knows those of ECMA-376, part 1, 18.8.30, with those of East Asia and Thailand.
func builtInFormat(id int) timeFormat {
	within := func(first, last int) bool { return first <= id && id <= last }
	switch {
	case id == 22, id == 77:
		return timeFormat{hasDate: true, hasTime: true}
	case id == 46, id == 79:
		return timeFormat{isElapsed: true}
	case within(18, 21), within(32, 35), within(45, 47), within(55, 56), within(75, 80):
		return timeFormat{hasTime: true}
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return timeFormat{hasDate: true}
	}
	return timeFormat{}
}

var (
	// literals are the parts of a format that say nothing of its value: text, padding, and a colour or a locale.
	literals = lazy.Regexp(`"[^"]*"|[\\_*].|\[[^\]]*\]`)
	fraction = lazy.Regexp(`s\]?[.,]0+`) // of a second
	elapsed  = lazy.Matcher(`\[(h+|m+|s+)\]`)
	// showsNumber also matches the names that Excel's languages have for General.
	showsNumber = lazy.Matcher(`[0#?]|general|standard|^g/`)
)

// parseFormat takes a format that shows digits for no date, whatever letters it has, as R$ #,##0 does.
func parseFormat(code string) timeFormat {
	code = strings.ToLower(code)
	sections := literals().ReplaceAllString(fraction().ReplaceAllString(code, "s"), "")
	letters, _, _ := strings.Cut(strings.TrimLeft(sections, ";"), ";")
	if showsNumber(letters) {
		return timeFormat{}
	}
	hasTime := strings.ContainsAny(letters, "hs")
	return timeFormat{hasDate: strings.ContainsAny(letters, "yde") || !hasTime && strings.ContainsAny(letters, "ma"), hasTime: hasTime, isElapsed: elapsed(code)}
}

// text gives a number of days as ISO text, or a duration as 26:30:00. It is empty for what stays a number.
func (f timeFormat) text(days float64, isFrom1904 bool) string {
	const dayMs, year10000 = 24 * 60 * 60 * 1000, 2958466
	if f == (timeFormat{}) || !(math.Abs(days) < year10000) {
		return ""
	}
	ms := int64(math.Round(math.Abs(days) * dayMs))
	if f.isElapsed || !f.hasDate && days < 366 || f.hasTime && days < 1 && !isFrom1904 {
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
	if ms%dayMs == 0 && (!f.hasDate || !f.hasTime) {
		return day
	}
	return day + "T" + timeOf(ms%dayMs)
}

func timeOf(ms int64) string {
	return strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d.%03d", ms/3_600_000, ms/60_000%60, ms/1000%60, ms%1000), ".000")
}
