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
	sums := runningSums{all: make([]float64, len(header.cells)), atTotal: make([]float64, len(header.cells))}
	for i, each := range rows {
		group, isTotal := cutTotal(each)
		isLast := i+1 == len(rows) || rows[i+1].afterGap || rows[i+1].filled() == 1
		switch {
		case repeats(each, header):
			headers = append(headers, each)
			continue
		case (isTotal || isLast && isUnlabelled(each, header)) && sums.addUpTo(each, isTotal && isTotalOf(group, data), data):
			totals = append(totals, each)
			continue
		case isTotal, isLoneRemark(header, rows, i), isLast && shapeOf(each.at(each.start())) == word && (isAverage(each) || sums.addUpTo(each, false, data)):
			odd = append(odd, each)
		case g.isSeparated && len(each.cells) < len(header.cells) && !header.at(len(each.cells)).isBlank():
			short = append(short, each)
		}
		data = append(data, each)
	}
	r.noteRows("left out as the header again", g, headers)
	r.noteRows("left out as totals of the rows above", g, totals)
	r.noteRows("kept what may be a total or a remark", g, odd)
	r.noteRows("filled up rows that have fewer cells than the header", g, short)
	r.noteMerged(g, data)
	return data, nil
}

// isLoneRemark reports whether a row has one cell, and stands where a footnote or a subheading would.
func isLoneRemark(header row, rows []row, i int) bool {
	if len(header.cells) == 1 {
		return i == 0 && rows[i].afterGap
	}
	return (i == len(rows)-1 || rows[i].afterGap || hasGroups(rows[i])) && rows[i].filled() == 1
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
		isOnlyText := func(each row) bool { return each.filled() > 1 && !hasValue(each) }
		if isOnlyText(rows[next]) && namesValues(rows, next) && !repeats(rows[next], header) && !slices.ContainsFunc(rows[:min(i, sampleRows)], isOnlyText) {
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
	merged := filter(rows, func(each row) bool {
		return slices.ContainsFunc(each.cells, func(c Cell) bool { return (c.fromAbove || c.fromLeft) && shapeOf(c) == number })
	})
	r.noteRows("a merged number is repeated in each cell that it covers, so count it once", g, merged)
}

// noteTextForNumbers names the columns in which + would join texts where a sum is expected.
func (r *reader) noteTextForNumbers(keys []string, columns []int, rows []row) {
	var found []string
	for i, column := range columns {
		at := slices.IndexFunc(rows, func(each row) bool { return each.at(column).Kind == Text && each.at(column).Text != "" })
		if at >= 0 && (shapeOf(rows[at].at(column)) == number || slices.ContainsFunc(rows, func(each row) bool { return each.at(column).Kind == Number })) {
			found = append(found, fmt.Sprintf("%s is %s in row %d", excerpt(keys[i]), excerpt(rows[at].at(column).Text), rows[at].number))
		}
	}
	if len(found) > 0 {
		r.note("the sheet has text among or in place of numbers, and it stays text: %s.", listOf(found, 4, verbatim))
	}
}

var totalWords = []string{"grandtotal", "subtotal", "totals", "total", "sum", "合計", "合计", "總計", "总计", "小計", "小计", "共計", "共计", "總和", "总和", "加總", "汇总"}

// cutTotal reports whether a row's first text begins or ends with a word for a total, and gives the rest.
func cutTotal(r row) (group string, found bool) {
	label := fold(r.at(r.start()).Text)
	for _, word := range totalWords {
		group, found := strings.CutSuffix(label, word)
		if !found {
			group, found = strings.CutPrefix(label, word)
		}
		if found && (group == "" || word != "sum") {
			return group, true
		}
	}
	return "", false
}

// isTotalOf reports whether a total's group leaves no doubt, as in "Total", or "North total" below a row of North.
func isTotalOf(group string, data []row) bool {
	return group == "" || len(data) > 0 && slices.ContainsFunc(data[len(data)-1].cells, func(c Cell) bool { return fold(c.Text) == group })
}

// isUnlabelled reports whether a row has only numbers, and none in the first column, as AutoSum leaves it.
func isUnlabelled(r, header row) bool {
	return r.start() > header.start() && !slices.ContainsFunc(r.cells, func(c Cell) bool { return !c.isBlank() && amountOf(c) == 0 && shapeOf(c) != number })
}

func isAverage(r row) bool {
	return slices.Contains([]string{"average", "avg", "mean", "平均", "平均值"}, fold(r.at(r.start()).Text))
}

// fold gives a label in lower case, without spaces or a colon.
func fold(label string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == ':' || r == '：' {
			return -1
		}
		return unicode.ToLower(r)
	}, label)
}

// runningSums adds up each column of the data, as far as a row that is called a total needs that.
type runningSums struct {
	rows, rowsAtTotal int
	all, atTotal      []float64
}

// addUpTo reports whether a row has the sums of all the data so far, or of that since the last total, and if so makes
// it the last total. One sum will do if its label is plainly a total's. Otherwise each number must be a sum, of at least
// two rows.
func (s *runningSums) addUpTo(total row, isPlain bool, data []row) bool {
	for ; s.rows < len(data); s.rows++ {
		for column := range s.all {
			s.all[column] += amountOf(data[s.rows].at(column))
		}
	}
	sums, others := 0, 0
	for column, all := range s.all {
		const rounding = 0.005
		switch amount := amountOf(total.at(column)); {
		case amount == 0:
		case min(math.Abs(amount-all), math.Abs(amount-all+s.atTotal[column])) <= min(rounding, math.Abs(amount)/1000):
			sums++
		default:
			others++
		}
	}
	if sums == 0 || !isPlain && (others > 0 || s.rows-s.rowsAtTotal == 1) {
		return false
	}
	s.rowsAtTotal = s.rows
	copy(s.atTotal, s.all)
	return true
}

// amountOf is a cell's number, or 0. It is only ever compared.
func amountOf(cell Cell) float64 {
	amount, _ := strconv.ParseFloat(strings.ReplaceAll(strings.Trim(cell.Text, " NTUS$¥￥€£元"), ",", ""), 64)
	return amount
}
