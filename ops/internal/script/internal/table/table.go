// Package table reads and writes the tables of scripts: CSV, HTML and xlsx workbooks.
//
// Each format is read into a grid, in which header.go finds the header and body.go the data. What is left out, repeated
// or renamed on the way gets a note. What could be read in two ways is an error that says what to write.
package table

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// A Kind is the type that a cell has in a script.
type Kind uint8

// The kinds. Outside a workbook, every cell is Text.
const (
	Text Kind = iota
	Number
	BigInt
	Boolean // its text is "true" or "false"
	Null
)

// A Cell is a value, written out. The zero Cell is empty.
type Cell struct {
	Text string
	Kind Kind

	fromLeft, fromAbove bool // it repeats the merged cell that covers it
}

func (c Cell) isBlank() bool { return strings.TrimSpace(c.Text) == "" }

// Options are those of readTable.
type Options struct {
	Sheet    any // nil, a name, or an int from 0
	Encoding string
	Header   any // nil, false, or an int that counts the rows which are not empty from 0
	MaxBytes int // of an unpacked workbook
}

// A Table has rows of one length.
type Table struct {
	Keys  []string // nil without a header
	Rows  [][]Cell
	Notes []string // for the script's log
}

// Read reads a file.
func Read(data []byte, options Options) (Table, error) {
	r := &reader{Options: options}
	switch {
	case bytes.HasPrefix(data, []byte(zipMark)):
		return r.table(r.workbook(data))
	case bytes.HasPrefix(data, []byte(compoundFileMark)):
		return Table{}, compoundFileError(data)
	}
	text, err := decode(data, options.Encoding)
	if err != nil {
		return Table{}, err
	}
	return r.table(r.text(text))
}

// ReadText reads what a server or a script has already decoded.
func ReadText(text string, options Options) (Table, error) {
	if err := checkDecoded(text); err != nil {
		return Table{}, err
	}
	r := &reader{Options: options}
	return r.table(r.text(strings.TrimPrefix(text, byteOrderMark)))
}

// A reader is one use of Read or ReadText.
type reader struct {
	Options
	notes []string
}

func (r *reader) note(format string, values ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, values...))
}

// noteRows adds a note that ends with the first few of some rows, if there are any.
func (r *reader) noteRows(note string, g grid, rows []row) {
	if len(rows) > 0 {
		r.note("%s: %s.", note, listOf(rows, 4, g.quote))
	}
}

// A grid is a table as its format has it, without the empty rows.
type grid struct {
	rows []row
	// isSeparated says that a cell's column is known only from the separators before it.
	isSeparated bool
	isTyped     bool // its numbers are not text
	hasGap      bool // an empty row has come since the last one
}

type row struct {
	cells     []Cell
	number    int // from 1, as an editor or Excel shows it
	afterGap  bool
	isHeading bool // the markup says so
	isHidden  bool
	// These say that a workbook has a cell there whose text stands in for a value.
	hasError, hasUncalculated bool
}

func (g *grid) add(next row) {
	if next.start() < 0 {
		g.hasGap = true
		return
	}
	next.afterGap, g.hasGap = g.hasGap, false
	g.rows = append(g.rows, next)
}

// quote names a row, and shows how it begins.
func (g grid) quote(r row) string {
	var texts []string
	for _, cell := range r.cells {
		if !cell.isBlank() && !cell.fromLeft {
			texts = append(texts, cell.Text)
		}
	}
	unit := "row"
	if g.isSeparated {
		unit = "line"
	}
	return fmt.Sprintf("%s %d %s", unit, r.number, excerpt(strings.Join(texts, " | ")))
}

func (r row) at(column int) Cell {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return Cell{}
}

// start returns the first column that is not blank, or -1.
func (r row) start() int { return slices.IndexFunc(r.cells, func(c Cell) bool { return !c.isBlank() }) }

// filled counts the cells that have something of their own.
func (r row) filled() (count int) {
	for _, cell := range r.cells {
		if !cell.isBlank() && !cell.fromLeft {
			count++
		}
	}
	return count
}

func (r *row) set(column int, cell Cell) {
	if missing := column + 1 - len(r.cells); missing > 0 {
		r.cells = append(r.cells, make([]Cell, missing)...)
	}
	r.cells[column] = cell
}

// merge repeats the first row's cell at left in each of the rows, as far as the column right.
func merge(rows []row, left, right int) {
	cell := rows[0].at(left)
	for i := range rows {
		for column := left; column <= right; column++ {
			cell.fromLeft, cell.fromAbove = column > left, i > 0
			rows[i].set(column, cell)
		}
	}
}

func widthOf(rows []row) (width int) {
	for _, each := range rows {
		width = max(width, len(each.cells))
	}
	return width
}

// A sheet is one of a workbook's sheets, or of a page's tables.
type sheet struct {
	name     string
	isHidden bool
	read     func() (grid, error)
}

// pick reads the sheet that the options name, or else the first that is shown and not empty.
func (r *reader) pick(noun string, sheets []sheet) (grid, error) {
	labels := make([]string, len(sheets))
	for i, each := range sheets {
		labels[i] = fmt.Sprintf("%d %s", i, excerpt(each.name))
		if each.isHidden {
			labels[i] += " (hidden)"
		}
	}
	list := func(labels []string) string { return listOf(labels, 40, verbatim) }
	for i, each := range sheets {
		name, _ := r.Sheet.(string)
		isNamed := r.Sheet == i || name != "" && strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(each.name))
		if !isNamed && (r.Sheet != nil || each.isHidden) {
			continue
		}
		g, err := each.read()
		switch {
		case err != nil || len(sheets) == 1:
			return g, err
		case !isNamed && len(g.rows) == 0:
			continue
		case !isNamed && !slices.ContainsFunc(g.rows, func(each row) bool { return each.filled() > 1 }):
			return g, fmt.Errorf("%s %s has only one column, so it may not be the one with the data. Choose with {sheet: …} among %s", noun, labels[i], list(labels))
		}
		chosen := labels[i]
		r.note("read %s %s. {sheet: …} picks another: %s.", noun, chosen, list(slices.Delete(labels, i, i+1)))
		return g, nil
	}
	if r.Sheet != nil {
		return grid{}, fmt.Errorf("there is no %s %#v. Choose with {sheet: …} among %s", noun, r.Sheet, list(labels))
	}
	return grid{}, fmt.Errorf("each %s is empty or hidden. Choose with {sheet: …} among %s", noun, list(labels))
}

func listOf[T any](items []T, most int, show func(T) string) string {
	var shown []string
	for _, item := range items[:min(len(items), most)] {
		shown = append(shown, show(item))
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(items)-most)
	}
	return strings.Join(shown, ", ")
}

func verbatim(text string) string { return text }

// excerpt quotes the start of a text.
func excerpt(text string) string {
	if start := fmt.Sprintf("%.70s", text); len(start) < len(text) {
		text = start + "…"
	}
	return fmt.Sprintf("%q", text)
}
