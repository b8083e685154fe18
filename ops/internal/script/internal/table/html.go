package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// page reads one of the tables in HTML. A table within a cell is text there, and a table of its own too.
func (r *reader) page(source string) (grid, error) {
	if regexp.MustCompile(`(?i)^<(tr|thead|tbody|caption|colgroup)\b`).MatchString(source) { // a table's innerHTML
		source = "<table>" + source
	}
	document, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return grid{}, fmt.Errorf("the HTML cannot be read: %w", err)
	}
	var sheets []sheet
	for node := range document.Descendants() {
		if node.DataAtom == atom.Table {
			sheets = append(sheets, sheet{
				name: nameOf(node), isHidden: isHidden(node) || attribute(node, "role") == "presentation",
				read: func() (grid, error) { return r.htmlTable(node, source) },
			})
		}
	}
	if len(sheets) == 0 {
		return grid{}, errors.New("the HTML has no <table>. Have the page's own script gather the rows")
	}
	return r.pick("table", sheets)
}

func (r *reader) htmlTable(table *html.Node, source string) (g grid, err error) {
	rows := rowsOf(table, false)
	if isExcelServers(rows) {
		if strings.Contains(source, "<p>This sheet has more ranges.</p>") {
			const problem = "the Excel server gave only a part of the sheet. " + fetchBytes
			if r.Header == nil {
				return g, errors.New(problem + ", or take each range with {header: false}")
			}
			r.note(problem + ", or read the next range too.")
		}
		r.note("the Excel server gives text as the sheet shows it, which may be rounded. The file's bytes have the exact numbers.")
		rows = rowsOf(table, true)[1:]
		for i, each := range rows {
			rows[i].number, _ = strconv.Atoi(each.at(0).Text)
			rows[i].cells = each.cells[min(1, len(each.cells)):]
		}
	}
	for _, each := range rows {
		g.add(each)
	}
	return g, nil
}

// isExcelServers recognises the column letters and row numbers that the Excel MCP server puts around a range.
func isExcelServers(rows []row) bool {
	if len(rows) < 2 || !rows[0].isHeading || len(rows[0].cells) < 2 || !rows[0].cells[0].isBlank() {
		return false
	}
	left, _ := excelize.ColumnNameToNumber(rows[0].cells[1].Text)
	for i, cell := range rows[0].cells[1:] {
		if name, err := excelize.ColumnNumberToName(left + i); err != nil || name != cell.Text {
			return false
		}
	}
	top, _ := strconv.Atoi(rows[1].at(0).Text)
	return top > 0 && rows[len(rows)-1].at(0).Text == strconv.Itoa(top+len(rows)-2)
}

// rowsOf lays out a table's cells as a browser does, with the foot last.
func rowsOf(table *html.Node, keepsSpaces bool) (all []row) {
	for _, group := range slices.Concat(children(table, atom.Thead), children(table, atom.Tbody), children(table, atom.Tfoot)) {
		lines := children(group, atom.Tr)
		rows := make([]row, len(lines))
		for i, line := range lines {
			cells := children(line, atom.Td, atom.Th)
			rows[i].number, rows[i].isHidden = len(all)+i+1, isHidden(line) || isHidden(group)
			rows[i].isHeading = group.DataAtom == atom.Thead || !slices.ContainsFunc(cells, func(cell *html.Node) bool { return cell.DataAtom == atom.Td })
			column := 0
			for _, cell := range cells {
				for rows[i].at(column).fromAbove {
					column++
				}
				const widest = 1000 // as in the standard
				width, height := span(cell, "colspan", 1, widest), span(cell, "rowspan", len(rows)-i, len(rows)-i)
				rows[i].set(column, Cell{Text: textOf(cell, keepsSpaces)})
				merge(rows[i:i+height], column, column+width-1)
				column += width
			}
		}
		all = append(all, rows...)
	}
	return all
}

func span(cell *html.Node, name string, ifZero, most int) int {
	count, err := strconv.Atoi(strings.TrimSpace(attribute(cell, name)))
	if err != nil || count < 0 {
		return 1
	}
	return min(cmp.Or(count, ifZero), most)
}

// nameOf gives a table's caption, label or id, or else its first cells.
func nameOf(table *html.Node) string {
	for _, caption := range children(table, atom.Caption) {
		return textOf(caption, false)
	}
	if name := cmp.Or(attribute(table, "aria-label"), attribute(table, "id")); name != "" {
		return name
	}
	for node := range table.Descendants() {
		if node.DataAtom == atom.Tr {
			return textOf(node, false)
		}
	}
	return ""
}

// textOf gives the text that a browser shows, or else what its pictures and checkboxes stand for.
func textOf(cell *html.Node, keepsSpaces bool) string {
	var shown, pictures []byte
	var walk func(*html.Node)
	walk = func(parent *html.Node) {
		for node := range parent.ChildNodes() {
			switch tag := node.DataAtom; {
			case node.Type == html.TextNode && (keepsSpaces || parent.DataAtom == atom.Pre):
				shown = append(shown, node.Data...)
			case node.Type == html.TextNode:
				shown = append(shown, strings.ReplaceAll(node.Data, "\n", " ")...)
			case tag == atom.Script, tag == atom.Style, tag == atom.Template, isHidden(node):
			case tag == atom.Br:
				shown = append(shown, '\n')
			case tag == atom.Img:
				pictures = append(pictures, " "+attribute(node, "alt")...)
			case tag == atom.Input && slices.Contains([]string{"", "text", "number", "date"}, attribute(node, "type")):
				shown = append(shown, attribute(node, "value")...)
			case tag == atom.Input && slices.Contains([]string{"checkbox", "radio"}, attribute(node, "type")):
				pictures = strconv.AppendBool(append(pictures, ' '), hasAttribute(node, "checked"))
			case tag == atom.Select:
				shown = append(shown, chosenIn(node)...)
			case tag == atom.Sup && len(shown) > 0 && unicode.IsDigit(rune(shown[len(shown)-1])) && strings.IndexAny(textOf(node, false), "0123456789") == 0:
				shown = append(shown, '^') // or its digits would join the number before it
				walk(node)
			case tag == atom.Td, tag == atom.Th:
				walk(node)
				shown = append(shown, ' ')
			case slices.Contains([]atom.Atom{atom.P, atom.Div, atom.Li, atom.Tr, atom.Dt, atom.Dd, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, tag):
				shown = append(shown, '\n')
				walk(node)
				shown = append(shown, '\n')
			default:
				walk(node)
			}
		}
	}
	walk(cell)
	if keepsSpaces {
		return string(shown)
	}
	return cmp.Or(collapse(string(shown)), collapse(string(pictures)))
}

// chosenIn gives the text of a list's selected option, or else of its first.
func chosenIn(list *html.Node) (text string) {
	isFirst := true
	for node := range list.Descendants() {
		if node.DataAtom == atom.Option && (isFirst || hasAttribute(node, "selected")) {
			text, isFirst = textOf(node, false), false
		}
	}
	return text
}

// collapse leaves one space between words, and no empty line.
func collapse(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if words := strings.FieldsFunc(line, func(r rune) bool { return r != '\u3000' && unicode.IsSpace(r) }); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n")
}

func isHidden(node *html.Node) bool {
	return hasAttribute(node, "hidden") || strings.Contains(strings.ReplaceAll(attribute(node, "style"), " ", ""), "display:none")
}

func hasAttribute(node *html.Node, name string) bool {
	return slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func attribute(node *html.Node, name string) string {
	for _, each := range node.Attr {
		if each.Key == name {
			return each.Val
		}
	}
	return ""
}

func children(parent *html.Node, tags ...atom.Atom) (found []*html.Node) {
	for node := range parent.ChildNodes() {
		if slices.Contains(tags, node.DataAtom) {
			found = append(found, node)
		}
	}
	return found
}
