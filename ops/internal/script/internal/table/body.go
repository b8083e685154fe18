package table

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// body gives the rows of data below the header, which has the rows from top to before end.
func (r *reader) body(g grid, top, end int) ([]row, error) {
	header, rows := g.rows[end-1], g.rows[end:]
	if title, next := secondTable(header, rows); next > 0 {
		if r.Header == nil {
			return nil, fmt.Errorf("a second table seems to begin at %s. Take the first with {header: %d}, that one with {header: %d}, or all rows with {header: false}",
				g.quote(rows[next]), top, end+next)
		}
		r.noteRows("left out as another table", g, rows[title:])
		rows = rows[:title]
	}
	if err := g.checkLengths(header, rows); err != nil {
		return nil, err
	}
	data := make([]row, 0, len(rows))
	var headers, totals, odd, short []row
	var sums runningSums
	for i, each := range rows {
		isTotal := isCalledTotal(each)
		switch {
		case repeats(each, header):
			headers = append(headers, each)
			continue
		case isTotal && sums.explain(each, data):
			totals = append(totals, each)
			continue
		case isTotal, i == 0 && namesValues(rows, 0), len(header.cells) > 1 && (i == len(rows)-1 || each.afterGap || hasGroups(each)) && each.filled() == 1:
			odd = append(odd, each)
		case g.isSeparated && len(each.cells) < len(header.cells) && !header.at(len(each.cells)).isBlank():
			short = append(short, each)
		}
		data = append(data, each)
	}
	r.noteRows("left out as the header again", g, headers)
	r.noteRows("left out as totals of the rows above", g, totals)
	r.noteRows("kept what may be a total, a remark or more of the header", g, odd)
	r.noteRows("filled up rows that have fewer cells than the header", g, short)
	r.noteMerged(g, data)
	return data, nil
}

// secondTable finds another header after an empty row, and the title that it may have. Both are 0 if there is none.
func secondTable(header row, rows []row) (title, next int) {
	for i := 1; i < len(rows); i++ {
		if !rows[i].afterGap {
			continue
		}
		if next = i; rows[i].filled() == 1 && i+1 < len(rows) {
			next++
		}
		if rows[next].filled() > 1 && namesValues(rows, next) && !repeats(rows[next], header) && !slices.ContainsFunc(rows[:min(i, sampleRows)], func(each row) bool { return each.filled() > 1 && !hasValue(each) }) {
			return i, next
		}
	}
	return 0, 0
}

func repeats(r, header row) bool {
	return slices.EqualFunc(r.cells, header.cells, func(a, b Cell) bool { return strings.TrimPrefix(a.Text, byteOrderMark) == b.Text }) && header.filled() > 1
}

// checkLengths refuses a row with more separators than the header, since its cells may be in the wrong columns. Only
// empty cells that every row has at its end are harmless.
func (g grid) checkLengths(header row, rows []row) error {
	if !g.isSeparated {
		return nil
	}
	shortest := math.MaxInt
	for _, each := range rows {
		shortest = min(shortest, len(each.cells))
	}
	width := len(header.cells)
	for _, each := range rows {
		if len(each.cells) > width && (len(each.cells) > shortest || (row{cells: each.cells[width:]}).filled() > 0) {
			return fmt.Errorf("%s has %d cells, but the header, %s, has %d. A separator within a value, as in 1,234, needs quotes around the value. "+
				"Mend the text, name the header's row with {header: N}, or take arrays with {header: false}", g.quote(each), len(each.cells), g.quote(header), width)
		}
	}
	return nil
}

func (r *reader) noteMerged(g grid, rows []row) {
	var merged []row
	for _, each := range rows {
		if slices.ContainsFunc(each.cells, func(c Cell) bool { return (c.fromAbove || c.fromLeft) && shapeOf(c) == number }) {
			merged = append(merged, each)
		}
	}
	r.noteRows("a merged number is repeated in each cell that it covers, so count it once", g, merged)
}

// isCalledTotal reports whether a row's first text ends in a word for a total.
func isCalledTotal(r row) bool {
	label := r.cells[slices.IndexFunc(r.cells, func(c Cell) bool { return !c.isBlank() })].Text
	label = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == ':' || r == '：' {
			return -1
		}
		return unicode.ToLower(r)
	}, label)
	return label == "sum" || slices.ContainsFunc(totalWords, func(word string) bool { return strings.HasSuffix(label, word) })
}

var totalWords = []string{"total", "totals", "合計", "合计", "總計", "总计", "小計", "小计", "共計", "共计", "總和", "总和", "加總", "汇总"}

// runningSums adds up each column as far as the last row that was called a total.
type runningSums struct {
	rows int
	all  map[int]float64
}

// explain reports whether one of a row's numbers is the sum of its column: of all the data so far, or of that since the
// last such row.
func (s *runningSums) explain(total row, data []row) (isSum bool) {
	if s.all == nil {
		s.all = map[int]float64{}
	}
	for column, cell := range total.cells {
		part := 0.0
		for _, each := range data[s.rows:] {
			part += amountOf(each.at(column))
		}
		s.all[column] += part
		const rounding = 0.005
		amount := amountOf(cell)
		isSum = isSum || amount != 0 && min(math.Abs(amount-part), math.Abs(amount-s.all[column])) <= min(rounding, math.Abs(amount)/1000)
	}
	s.rows = len(data)
	return isSum
}

// amountOf is a cell's number, or 0. It is only ever compared.
func amountOf(cell Cell) float64 {
	amount, _ := strconv.ParseFloat(strings.ReplaceAll(strings.Trim(cell.Text, " NTUS$¥￥€£元"), ",", ""), 64)
	return amount
}
