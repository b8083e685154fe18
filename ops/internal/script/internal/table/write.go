package table

import (
	"archive/zip"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/mattn/go-runewidth"
	"github.com/tidwall/gjson"
	"github.com/xuri/excelize/v2"
)

// CSV writes a JSON array of rows, each an array of strings, numbers, booleans and nulls. The note may be empty.
func CSV(rows string) (text, note string) {
	var out strings.Builder
	var guarded []string
	records := csv.NewWriter(&out)
	harmless := regexp.MustCompile(`^([-+]?\p{Sc}?[\d.,]+([eE][-+]?\d+)?%?|-+)$`)
	for _, cells := range gjson.Parse(rows).ForEach {
		var fields []string
		for _, cell := range cells.ForEach {
			field := cell.Str
			if cell.Type != gjson.String && cell.Type != gjson.Null {
				field = cell.Raw
			} else if start := strings.TrimSpace(field); strings.IndexAny(start, "=+-@＝＋－＠") == 0 && !harmless.MatchString(start) {
				guarded, field = append(guarded, field), "'"+field
			}
			fields = append(fields, field)
		}
		_ = records.Write(fields) // it writes to memory
	}
	records.Flush()
	if len(guarded) > 0 {
		note = fmt.Sprintf("put ' before text that a spreadsheet would run as a formula: %s. An .xlsx file keeps text as it is.", listOf(guarded, 3, excerpt))
	}
	return out.String(), note
}

// Workbook writes a JSON array of sheets, each a pair of its name and of rows as CSV takes them.
func Workbook(sheets string) ([]byte, error) {
	file := excelize.NewFile()
	for index, pair := range gjson.Parse(sheets).Array() {
		name := pair.Get("0").Str
		var err error
		if index == 0 {
			err = file.SetSheetName(file.GetSheetName(0), name)
		} else if made, problem := file.NewSheet(name); problem != nil || made != index {
			err = excelize.ErrSheetNameInvalid
		}
		if err != nil || strings.ContainsFunc(name, isNotXML) {
			return nil, fmt.Errorf(`%s cannot name a sheet. A name has 1 to 31 characters, none of : \ / ? * [ ], and differs from the others in more than case`, excerpt(name))
		}
		if err := writeSheet(file, name, pair.Get("1")); err != nil {
			return nil, err
		}
	}
	file.SetZipWriter(func(out io.Writer) excelize.ZipWriter { return plainTexts{zip.NewWriter(out)} })
	packed, err := file.WriteToBuffer()
	return packed.Bytes(), err
}

// plainTexts does not compress a workbook's texts, so that writeFile's check for damaged text sees them.
type plainTexts struct{ *zip.Writer }

func (p plainTexts) Create(name string) (io.Writer, error) {
	if name == "xl/sharedStrings.xml" {
		return p.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	}
	return p.Writer.Create(name)
}

// writeSheet does not use excelize's stream, which cuts numbers to 15 digits and makes temporary files.
func writeSheet(file *excelize.File, sheet string, rows gjson.Result) error {
	var widths []int
	height := 0
	for _, cells := range rows.ForEach {
		height++
		for x, cell := range cells.ForEach {
			column := int(x.Num)
			name, err := excelize.CoordinatesToCellName(column+1, height)
			if err != nil {
				return fmt.Errorf("the sheet %s has more than Excel's 1,048,576 rows or 16,384 columns. Write CSV instead", excerpt(sheet))
			}
			if err := writeCell(file, sheet, name, cell); err != nil {
				return fmt.Errorf("the cell %s of the sheet %s cannot be written: %w", name, excerpt(sheet), err)
			}
			if column == len(widths) {
				widths = append(widths, 0)
			}
			if height <= sampleRows {
				widths[column] = max(widths[column], runewidth.StringWidth(cell.String()))
			}
		}
	}
	for column, width := range widths {
		name, _ := excelize.ColumnNumberToName(column + 1) // it has a cell
		if err := file.SetColWidth(sheet, name, name, float64(min(max(width+2, 10), 60))); err != nil {
			return err
		}
	}
	// Some readers, such as the Excel MCP server, see only this range.
	last, err := excelize.CoordinatesToCellName(max(len(widths), 1), max(height, 1))
	if err != nil {
		return err
	}
	return file.SetSheetDimension(sheet, "A1:"+last)
}

func writeCell(file *excelize.File, sheet, name string, cell gjson.Result) error {
	const excelDigits = 15
	switch {
	case cell.Type == gjson.Null:
		return nil
	case cell.IsBool():
		return file.SetCellBool(sheet, name, cell.Bool())
	case cell.Type == gjson.Number && (len(strings.TrimPrefix(cell.Raw, "-")) <= excelDigits || strings.ContainsAny(cell.Raw, ".e")):
		return file.SetCellDefault(sheet, name, cell.Raw)
	case cell.Type == gjson.Number:
		return file.SetCellStr(sheet, name, cell.Raw)
	}
	text := escape(cell.Str)
	if len(text) > excelize.TotalCellChars && len(utf16.Encode([]rune(text))) > excelize.TotalCellChars {
		return fmt.Errorf("it has more than Excel's %d characters. Divide the text, or write CSV", excelize.TotalCellChars)
	}
	return file.SetCellStr(sheet, name, text)
}

func isNotXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' || r == '\uFFFE' || r == '\uFFFF'
}

// escape is the reverse of unescape. Excelize would replace the characters that XML lacks.
func escape(text string) string {
	if !strings.Contains(text, "_x") && !strings.ContainsFunc(text, isNotXML) {
		return text
	}
	var out strings.Builder
	for i, r := range text {
		if isNotXML(r) || r == '_' && i+6 <= len(text) && escapes().MatchString(text[i:i+6]+"_") {
			fmt.Fprintf(&out, "_x%04X_", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
