package table

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html/charset"

	"queqiao-mcp/mcpclient/lazy"
)

// The first bytes of an xlsx workbook, and of an old or an encrypted one.
const (
	zipMark          = "PK\x03\x04"
	compoundFileMark = "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"
)

func compoundFileError(data []byte) error {
	if bytes.Contains(data, []byte("E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00")) { // the stream EncryptedPackage
		return errors.New("the workbook is encrypted. Have it saved without a password")
	}
	return errors.New("that is an old .xls workbook, or another old Office file. Have it saved as .xlsx or CSV")
}

// A workbook is an open xlsx file. It is not read by excelize, whose iterator tells neither a cell's type nor its style,
// and mistakes damage for the end of the sheet.
type workbook struct {
	parts   map[string]*zip.File // by their names in lower case
	index   workbookIndex
	paths   map[string]string // of the parts, by their ids
	strings []string
	formats []timeFormat // by style
}

// workbookIndex is xl/workbook.xml.
type workbookIndex struct {
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		ID    string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
	Dates struct {
		From1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Calculation struct {
		OnOpening bool `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`
}

func (r *reader) workbook(data []byte) (grid, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return grid{}, damaged(err)
	}
	w, size := &workbook{parts: map[string]*zip.File{}, paths: map[string]string{}}, 0.0
	for _, part := range archive.File {
		w.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
		size += float64(part.UncompressedSize64) // package zip reads no more than this
	}
	if size > float64(r.MaxBytes) {
		return grid{}, fmt.Errorf("the workbook unpacks to %.0f MiB, and a script has %d. Have the sheet saved alone, or as CSV", math.Ceil(size/(1<<20)), r.MaxBytes>>20)
	}
	if w.parts[relationships] == nil {
		return grid{}, errors.New("that is a ZIP file, but no xlsx workbook. Have an .ods, .xlsb or .numbers file saved as .xlsx or CSV")
	}
	if err := w.open(); err != nil {
		return grid{}, damaged(err)
	}
	var sheets []sheet
	for _, each := range w.index.Sheets {
		sheets = append(sheets, sheet{name: each.Name, isHidden: each.State != "" && each.State != "visible", read: func() (grid, error) {
			s := &sheetReader{workbook: w}
			if err := w.scan(w.paths[each.ID], s.open, s.close); err != nil {
				return grid{}, damaged(err)
			}
			return s.grid(r), nil
		}})
	}
	return r.pick("sheet", sheets)
}

func damaged(err error) error {
	return fmt.Errorf("the workbook is damaged or incomplete (%.200s). Have it saved again", err.Error())
}

const relationships = "xl/_rels/workbook.xml.rels"

// open reads all but the sheets.
func (w *workbook) open() error {
	var related struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	if err := cmp.Or(w.decode(relationships, &related), w.decode("xl/workbook.xml", &w.index), w.readStyles()); err != nil {
		return err
	}
	var shared string
	for _, each := range related.All {
		target := strings.ToLower(each.Target)
		if !path.IsAbs(target) {
			target = path.Join("/xl", target)
		}
		w.paths[each.ID] = target[1:]
		if strings.HasSuffix(each.Type, "/sharedStrings") {
			shared = target[1:]
		}
	}
	if w.parts[shared] == nil {
		return nil
	}
	var item []byte
	return w.scan(shared, func(xml.StartElement) error { return nil }, func(name string, text []byte) error {
		switch name {
		case "t":
			item = append(item, text...)
		case "si":
			w.strings, item = append(w.strings, unescape(string(item))), item[:0]
		}
		return nil
	})
}

func (w *workbook) decoderOf(name string) (*xml.Decoder, error) {
	if w.parts[name] == nil {
		return nil, fmt.Errorf("it lacks the part %q", name)
	}
	part, err := w.parts[name].Open() // it reads from memory, and need not be closed
	if err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(part)
	decoder.CharsetReader = charset.NewReaderLabel
	return decoder, nil
}

func (w *workbook) decode(name string, into any) error {
	decoder, err := w.decoderOf(name)
	if err != nil {
		return err
	}
	return decoder.Decode(into)
}

// scan streams a large part. It calls open and close for each element, except within a phonetic guide. close gets the
// element's own text, if it has no children.
func (w *workbook) scan(name string, open func(xml.StartElement) error, close func(name string, text []byte) error) error {
	decoder, err := w.decoderOf(name)
	var text []byte
	for depth, isGuide := 0, false; err == nil; {
		var token xml.Token
		switch token, err = decoder.RawToken(); token := token.(type) {
		case xml.StartElement:
			depth, text, isGuide = depth+1, text[:0], isGuide || token.Name.Local == "rPh"
			err = open(token)
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			if depth--; !isGuide {
				err = close(token.Name.Local, text)
			}
			isGuide = isGuide && token.Name.Local != "rPh"
		case nil:
			if errors.Is(err, io.EOF) && depth == 0 {
				return nil
			}
		}
	}
	return err
}

func attributeOf(element xml.StartElement, name string) string {
	for _, each := range element.Attr {
		if each.Name.Local == name {
			return each.Value
		}
	}
	return ""
}

var escapes = lazy.Regexp(`(_x[[:xdigit:]]{4}_)+`)

// unescape reads the form _x000D_, in which a workbook has the characters that XML lacks.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes().ReplaceAllStringFunc(text, func(run string) string {
		var units []uint16
		for escape := range slices.Chunk([]byte(run), len("_x000D_")) {
			unit, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

// A sheetReader gathers the rows of a sheet from its XML.
type sheetReader struct {
	*workbook
	rows   []row
	merged []string // ranges

	column int
	cell   storedCell
}

type storedCell struct {
	kind, style, value, formula string
	hasValue                    bool
}

func (s *sheetReader) open(element xml.StartElement) error {
	switch element.Name.Local {
	case "row":
		next := row{number: 1}
		if len(s.rows) > 0 {
			last := s.rows[len(s.rows)-1]
			next = row{number: last.number + 1, cells: make([]Cell, 0, len(last.cells))}
		}
		if number, err := strconv.Atoi(attributeOf(element, "r")); err == nil {
			next.number = number
		}
		next.isHidden, _ = strconv.ParseBool(attributeOf(element, "hidden"))
		s.rows, s.column = append(s.rows, next), 0
	case "c":
		s.cell = storedCell{kind: attributeOf(element, "t"), style: attributeOf(element, "s")}
		s.column++
		if name := attributeOf(element, "r"); name != "" {
			var err error
			s.column, err = excelize.ColumnNameToNumber(strings.TrimRight(name, "0123456789"))
			return err
		}
	case "mergeCell":
		s.merged = append(s.merged, attributeOf(element, "ref"))
	}
	return nil
}

func (s *sheetReader) close(name string, text []byte) error {
	switch {
	case name == "v", name == "t":
		s.cell.value, s.cell.hasValue = s.cell.value+string(text), true
	case name == "f":
		s.cell.formula = "=" + string(text)
	case name == "c" && len(s.rows) > 0:
		cell, err := s.cellOf(s.cell)
		if cell.Text != "" {
			s.rows[len(s.rows)-1].set(s.column-1, cell)
		}
		return err
	}
	return nil
}

func (s *sheetReader) cellOf(c storedCell) (Cell, error) {
	// Programs that cannot calculate store no value, or 0 with the request to calculate on opening.
	isPending := c.value == "" && (c.kind != "str" || !c.hasValue) || c.value == "0" && s.index.Calculation.OnOpening
	switch {
	case c.formula != "" && isPending:
		s.rows[len(s.rows)-1].hasUncalculated = true
		return Cell{Text: c.formula}, nil
	case c.value == "":
		return Cell{}, nil
	case c.kind == "s":
		index, err := strconv.Atoi(strings.TrimSpace(c.value))
		if err != nil || index < 0 || index >= len(s.strings) {
			return Cell{}, fmt.Errorf("it lacks the text number %s", c.value)
		}
		return Cell{Text: s.strings[index]}, nil
	case c.kind == "b":
		return Cell{Text: strconv.FormatBool(c.value == "1" || c.value == "true"), Kind: Boolean}, nil
	case c.kind == "e":
		s.rows[len(s.rows)-1].hasError = true
		return Cell{Text: c.value}, nil
	}
	text := strings.TrimSpace(c.value)
	value, err := strconv.ParseFloat(text, 64)
	if c.kind != "" && c.kind != "n" || err != nil {
		return Cell{Text: unescape(c.value)}, nil
	}
	if moment := s.formatOf(c.style).text(value, s.index.Dates.From1904); moment != "" {
		return Cell{Text: moment}, nil
	}
	if size := math.Abs(value); size >= 1<<53 && (size < 1e21 || !strings.ContainsAny(text, "eE")) {
		if exact, ok := new(big.Rat).SetString(text); ok && exact.IsInt() {
			return Cell{Text: exact.Num().String(), Kind: BigInt}, nil
		}
	}
	return Cell{Text: text, Kind: Number}, nil
}

// grid gives what has been read, and notes the cells that are not what they seem.
func (s *sheetReader) grid(r *reader) (g grid) {
	g.isTyped = true
	width := widthOf(s.rows)
	indexOf := func(number int) int {
		index, _ := slices.BinarySearchFunc(s.rows, number, func(each row, number int) int { return each.number - number })
		return index
	}
	for _, area := range s.merged {
		from, to, _ := strings.Cut(area, ":")
		left, top, _ := excelize.CellNameToCoordinates(from)
		right, bottom, _ := excelize.CellNameToCoordinates(to)
		if first, end := indexOf(top), indexOf(bottom+1); left > 0 && first < end && s.rows[first].number == top {
			// A row that has nothing but the merged cell would come out twice.
			for end > first+1 && s.rows[end-1].filled() == 0 {
				end--
			}
			merge(s.rows[first:end], left-1, min(right, width)-1)
		}
	}
	for i, each := range s.rows {
		g.hasGap = g.hasGap || i > 0 && each.number > s.rows[i-1].number+1
		g.add(each)
	}
	r.noteRows("formulas that were never calculated are given as text, until a spreadsheet saves the file", g, filter(g.rows, func(each row) bool { return each.hasUncalculated }))
	r.noteRows("errors such as #N/A are given as text", g, filter(g.rows, func(each row) bool { return each.hasError }))
	return g
}
