package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"queqiao-mcp/mcpclient/lazy"
)

// sampleRows is how many of the first rows tell a table's shape.
const sampleRows = 50

// table makes a Table of what a format has read.
func (r *reader) table(g grid, err error) (Table, error) {
	if err != nil {
		return Table{}, err
	}
	if len(g.rows) == 0 {
		r.note("the table is empty.")
		return Table{Notes: r.notes}, nil
	}
	r.noteRows("kept rows that are hidden", g, filter(g.rows, func(each row) bool { return each.isHidden }))
	if r.Header == false {
		r.noteMerged(g, g.rows)
		columns := make([]int, widthOf(g.rows))
		for i := range columns {
			columns[i] = i
		}
		return Table{Rows: cellsOf(g.rows, columns), Notes: r.notes}, nil
	}
	top, isGiven := r.Header.(int)
	end := top + 1
	if !isGiven {
		if top, end, err = g.findHeader(); err != nil {
			return Table{}, err
		}
	} else if top >= len(g.rows) {
		return Table{}, fmt.Errorf("there is no row %d for the header. The rows that are not empty count from 0 to %d", top, len(g.rows)-1)
	}
	r.noteRows("left out above the header", g, g.rows[:top])
	body, err := r.body(g, top, end)
	if err != nil {
		return Table{}, err
	}
	keys, columns := r.keys(g.rows[top:end], body)
	if g.isTyped {
		r.noteTextForNumbers(keys, columns, body)
	}
	return Table{Keys: keys, Rows: cellsOf(body, columns), Notes: r.notes}, nil
}

// findHeader gives the rows from top to before end.
func (g grid) findHeader() (top, end int, err error) {
	rows := g.rows[:min(len(g.rows), sampleRows)]
	top = countTitles(rows)
	end = top + 1
	for end < len(rows) && hasGroups(rows[end-1]) && (rows[end].isHeading || !hasValue(rows[end]) && (continues(rows[end]) || namesValues(rows, end))) {
		end++
	}
	header, below := rows[top], rows[end:]
	doubt := func(other int) error {
		return fmt.Errorf("the header could be %s or %s. Say which, with {header: %d} or {header: %d}, or take arrays with {header: false}",
			g.quote(rows[other]), g.quote(rows[other+1]), other, other+1)
	}
	switch {
	case header.isHeading, end > top+1:
	case isData(rows, top) && top > 0:
		return 0, 0, doubt(top - 1)
	case isData(rows, top):
		return 0, 0, fmt.Errorf("%s has numbers or dates, so it may be no header. Take arrays with {header: false}, or write {header: 0} if it is one", g.quote(header))
	case len(below) > 0 && !hasValue(below[0]) && below[0].filled() > header.filled() && !isCorner(header, below[0]),
		namesValues(rows, end) && !repeats(below[0], header) && count(below, hasValue) == len(below)-1:
		return 0, 0, doubt(top)
	case top > 0 && !header.afterGap && header.filled() == 2 && 2*count(below, func(each row) bool { return each.filled() > 1 }) <= len(below):
		return 0, 0, fmt.Errorf("most rows have one cell, but %s has two. Write {header: %d} if it is the header, or take arrays with {header: false}", g.quote(header), top)
	}
	return top, end, nil
}

// countTitles counts the first rows that are narrower than the table, and are a title, a comment, or a remark such as
// "Account:, 17".
func countTitles(rows []row) int {
	widest := 0
	for _, each := range rows {
		widest = max(widest, each.filled())
	}
	for i, each := range rows[:len(rows)-1] {
		isTitle := each.filled() == 1 && (!isCorner(each, rows[i+1]) || !hasValue(rows[i+1]))
		isRemark := each.filled() > 1 && !each.isHeading && (isLabelled(each) || !hasGroups(each) && standsApart(rows[i+1:], widest))
		if each.filled() == widest || !isTitle && !isRemark {
			return i
		}
	}
	return len(rows) - 1
}

func isLabelled(r row) bool {
	return strings.HasPrefix(r.at(0).Text, "# ") || slices.ContainsFunc(r.cells, func(c Cell) bool { return strings.ContainsAny(c.Text, ":：") })
}

// standsApart reports whether the first of the widest rows below has only text, and comes after an empty row.
func standsApart(below []row, widest int) bool {
	next := slices.IndexFunc(below, func(each row) bool { return each.filled() == widest })
	return next >= 0 && !hasValue(below[next]) && slices.ContainsFunc(below[:next+1], func(each row) bool { return each.afterGap })
}

// isCorner reports whether a header lacks only the name of its first column, as that of a cross table does.
func isCorner(header, next row) bool {
	return header.at(next.start()).isBlank() && header.filled() == next.filled()-1
}

// hasGroups reports whether a row has a cell that is merged over several columns.
func hasGroups(r row) bool {
	return slices.ContainsFunc(r.cells, func(c Cell) bool { return c.fromLeft && !c.isBlank() })
}

// continues reports whether a row shares a merged cell with the one above.
func continues(r row) bool {
	return slices.ContainsFunc(r.cells, func(c Cell) bool { return c.fromAbove })
}

// namesValues reports whether a row has only text, some of which stands above a number or a date.
func namesValues(rows []row, i int) bool {
	if i+1 >= len(rows) || hasValue(rows[i]) {
		return false
	}
	for column, cell := range rows[i].cells {
		if !isPlaceholder(strings.TrimSpace(cell.Text)) && shapeOf(rows[i+1].at(column)) != word {
			return true
		}
	}
	return false
}

// isData reports whether a row has values that do not name columns, as two years or a date above a number do.
func isData(rows []row, i int) bool {
	years := 0
	for column, cell := range rows[i].cells {
		shape := shapeOf(cell)
		if shape == number || shape != word && i+1 < len(rows) && shape == shapeOf(rows[i+1].at(column)) {
			return true
		}
		if shape == year {
			years++
		}
	}
	return years == 1
}

// A shape is what a cell looks like. It tells rows apart, and never changes a value.
type shape int

const (
	word shape = iota
	number
	year
	date
)

var (
	isNumber = lazy.Matcher(`^[-+(]?(\p{Sc}|NT\$|US\$)? ?-?\.?\d[\d,.\x{A0} ]*([eE][-+]?\d+)?[%)]?$`)
	isDate   = lazy.Matcher(`^\d{1,4}[-/:]\d\d?([-/:T .Z+]|\d)*$`)
	// isPlaceholder matches what stands in for a value.
	isPlaceholder = lazy.Matcher(`(?i)^([-–—?]*|n/?a|nan|null|none|無|无|[#=].+)$`)
)

func shapeOf(cell Cell) shape {
	text := strings.TrimSpace(cell.Text)
	switch {
	case len(text) == 4 && text >= "1900" && text <= "2100" && isNumber(text):
		return year
	case isNumber(text):
		return number
	case isDate(text):
		return date
	}
	return word
}

func hasValue(r row) bool {
	return slices.ContainsFunc(r.cells, func(c Cell) bool { return shapeOf(c) != word })
}

func filter(rows []row, holds func(row) bool) (found []row) {
	for _, each := range rows {
		if holds(each) {
			found = append(found, each)
		}
	}
	return found
}

func count(rows []row, holds func(row) bool) int { return len(filter(rows, holds)) }

// keys gives a key of its own to each column that has a name or a value, and says which columns those are.
func (r *reader) keys(header, body []row) (keys []string, columns []int) {
	names := make([]string, max(widthOf(header), widthOf(body)))
	taken := map[string]bool{}
	for column := range names {
		var parts []string
		for _, each := range header {
			if cell := each.at(column); !cell.isBlank() {
				parts = append(parts, strings.TrimSpace(cell.Text))
			}
		}
		names[column] = strings.Join(slices.Compact(parts), " ")
		taken[names[column]] = true
	}
	var made []string
	seen := map[string]bool{"": true}
	for column, name := range names {
		key := name
		if seen[name] {
			hasOwn := func(each row) bool { return !each.at(column).isBlank() && !each.at(column).fromLeft }
			if !slices.ContainsFunc(body, hasOwn) && !slices.ContainsFunc(header, hasOwn) {
				continue
			}
			suffix := 2
			if name == "" {
				name, suffix = "column", column+1
			}
			for ; taken[key]; suffix++ {
				key = name + "_" + strconv.Itoa(suffix)
			}
			taken[key], made = true, append(made, key)
		}
		seen[key], keys, columns = true, append(keys, key), append(columns, column)
	}
	if len(header) > 1 {
		r.note("the header has %d rows, which give the keys %s.", len(header), listOf(keys, 20, excerpt))
	} else if len(made) > 0 {
		r.note("columns whose name is missing or repeated have the keys %s.", listOf(made, 20, excerpt))
	}
	if len(body) == 0 {
		r.note("there is no row below the header %s.", listOf(keys, 20, excerpt))
	}
	return keys, columns
}

// cellsOf gives these columns of each row. In a column that has numbers, an empty cell is null, which adds up as 0.
func cellsOf(rows []row, columns []int) [][]Cell {
	empty := make([]Cell, len(columns))
	for i, column := range columns {
		if slices.ContainsFunc(rows, func(each row) bool { return each.at(column).Kind != Text }) {
			empty[i].Kind = Null
		}
	}
	all := make([][]Cell, len(rows))
	for at, each := range rows {
		cells := each.cells[:0] // no cell moves right, so none is overwritten before it is read
		for i, column := range columns {
			if cell := each.at(column); cell.Text != "" {
				cells = append(cells, cell)
			} else {
				cells = append(cells, empty[i])
			}
		}
		all[at] = cells
	}
	return all
}
