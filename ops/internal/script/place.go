package script

import (
	"regexp"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// A place is a position in a script.
type place struct {
	line          int
	before, after string // the line's text on either side of the position
}

// placesIn returns the first few lines of the script that a backtrace names, innermost first.
func placesIn(stack, code string) (places []place) {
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
		if line < 1 || len(places) > 0 && places[len(places)-1].line == line {
			continue
		}
		text := []rune(lines[line-1])
		column = min(max(column-1, 0), len(text))
		if places = append(places, place{line, string(text[:column]), string(text[column:])}); len(places) == most {
			break
		}
	}
	return places
}

// placeOf returns the first place that has this text, if any.
func placeOf(text, code string) []place {
	for i, line := range strings.Split(code, "\n") {
		if at := strings.Index(line, text); at >= 0 {
			return []place{{i + 1, line[:at], line[at:]}}
		}
	}
	return nil
}

// excerpt returns the line or, of a long one, the part around the position.
func (p place) excerpt() string {
	const side = 150
	before := p.before
	if len(before) > side {
		before = "…" + strings.ToValidUTF8(before[len(before)-side:], "")
	}
	return strings.TrimSpace(before + clip.Text(p.after, side))
}
