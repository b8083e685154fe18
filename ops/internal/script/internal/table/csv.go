package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// separators are those that are found without a line "sep=".
const separators = "\t,;|"

// A dialect is how a text separates its cells.
type dialect struct {
	separator rune
	isPadded  bool // spaces follow each separator
}

func (r *reader) csv(text string) (grid, error) {
	if r.Sheet != nil && r.Sheet != 0 {
		r.note("CSV has no sheets, so the option sheet was not used.")
	}
	if strings.Count(text, "\r") > strings.Count(text, "\r\n") {
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	d, text, err := dialectOf(text)
	if err != nil {
		return grid{}, err
	}
	g, err := d.read(text, -1)
	if d.separator == '|' {
		g.rows = withoutMarkdown(g.rows)
	}
	return g, err
}

// dialectOf finds the separator that gives the most of the first rows one length. It also takes Excel's line "sep="
// off the text.
func dialectOf(text string) (dialect, string, error) {
	if hint := regexp.MustCompile(`^(?i)"?sep=([^"\r\n])"?[,;\t ]*`).FindStringSubmatch(text); hint != nil {
		separator, _ := utf8.DecodeRuneInString(hint[1])
		return dialect{separator: separator}.padded(text), text[len(hint[0]):], nil
	}
	best, rival, most := ',', ',', 0
	for _, separator := range separators {
		sample, _ := dialect{separator: separator}.read(text, sampleRows) // the rows before an error count
		counts, score := map[int]int{}, 0
		for _, each := range sample.rows {
			if length := len(each.cells); length > 1 {
				counts[length]++
				score = max(score, counts[length])
			}
		}
		switch {
		case score == 0, score == 1 && separator != ',' && len(sample.rows[0].cells) == 1: // it is part of a cell, and separates nothing
		case score > most:
			best, rival, most = separator, separator, score
		case score == most && best != '\t': // a tab is hardly ever part of a text
			rival = separator
		}
	}
	if rival != best {
		return dialect{}, "", fmt.Errorf(`both %q and %q could be the separator. Say which in a first line, as in readTable("sep=%c\n" + text)`, best, rival, rival)
	}
	return dialect{separator: best}.padded(text), text, nil
}

// padded sets isPadded if the first row that has separators has a space after each.
func (d dialect) padded(text string) dialect {
	sample, _ := d.read(text, sampleRows)
	for _, each := range sample.rows {
		if each.filled() > 1 {
			d.isPadded = d.separator != '\t' && !slices.ContainsFunc(each.cells[1:], func(c Cell) bool { return c.Text != "" && c.Text[0] != ' ' })
			break
		}
	}
	return d
}

func (d dialect) newReader(text string) *csv.Reader {
	records := csv.NewReader(strings.NewReader(text))
	records.Comma, records.TrimLeadingSpace, records.FieldsPerRecord, records.ReuseRecord = d.separator, d.isPadded, -1, true
	return records
}

// read reads so many rows, or all if that is negative. With an error it gives the rows before it.
func (d dialect) read(text string, most int) (grid, error) {
	g, records := grid{isSeparated: true}, d.newReader(text)
	for len(g.rows) != most {
		start := records.InputOffset()
		fields, err := records.Read()
		source, line := text[start:records.InputOffset()], 0
		if mistake, ok := errors.AsType[*csv.ParseError](err); ok {
			line = mistake.StartLine
			if fields = d.withStrayQuotes(source, mistake); fields == nil {
				first, _, _ := strings.Cut(strings.TrimSpace(source), "\n")
				return g, fmt.Errorf("line %d %s has a quotation mark that is not closed, or not doubled within quotes, so the end of its cell is not known. Mend the text first", line, excerpt(first))
			}
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return g, fmt.Errorf("%q cannot be a separator", d.separator)
		} else {
			line, _ = records.FieldPos(0)
		}
		cells := make([]Cell, len(fields))
		for i, field := range fields {
			cells[i].Text = field
		}
		g.hasGap = g.hasGap || source[0] == '\n' || source[0] == '\r'
		g.add(row{cells: cells, number: line})
	}
	return g, nil
}

// withStrayQuotes reads a record that is no strict CSV, where that leaves no doubt: it has a quotation mark within a
// plain cell, as in 5" pipe, or spaces at its end, or is a line of TSV without quoting. Otherwise it gives nil.
func (d dialect) withStrayQuotes(source string, mistake *csv.ParseError) []string {
	source = strings.Trim(source, "\r\n")
	records := d.newReader(strings.TrimRight(source, " ") + "\nend")
	records.LazyQuotes = errors.Is(mistake, csv.ErrBareQuote)
	fields, err := records.Read()
	if fields = slices.Clone(fields); err == nil {
		if _, err := records.Read(); err == nil { // no open quotation has taken the next line
			return fields
		}
	}
	if d.separator == '\t' && !strings.Contains(source, "\n") && !strings.Contains(source+"\t", "\"\t") {
		return strings.Split(source, "\t")
	}
	return nil
}

// withoutMarkdown takes the rule, the outer bars and the padding off a table in Markdown.
func withoutMarkdown(rows []row) []row {
	rule := slices.IndexFunc(rows[:min(len(rows), sampleRows)], func(each row) bool {
		return each.filled() > 1 && !slices.ContainsFunc(each.cells, func(c Cell) bool { return strings.Trim(c.Text, " :-") != "" })
	})
	if rule < 1 || slices.ContainsFunc(rows[:rule-1], func(each row) bool { return len(each.cells) > 1 }) {
		return rows
	}
	for i, each := range rows {
		for column := range each.cells {
			each.cells[column].Text = strings.TrimSpace(each.cells[column].Text)
		}
		if last := len(each.cells) - 1; last > 1 && rows[rule].cells[0].isBlank() && i != rule && each.cells[0].isBlank() && each.cells[last].isBlank() {
			rows[i].cells = each.cells[1:last]
		}
	}
	rows[rule-1].isHeading = true
	return slices.Delete(rows, rule, rule+1)
}
