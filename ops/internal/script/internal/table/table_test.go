package table

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
)

const (
	sales     = "order,city,amount\n1,台北,\"1,234\"\n2,高雄,56.5\n"
	salesRead = `order|city|amount; 1|台北|1,234; 2|高雄|56.5`
)

// An example is a source, as text or bytes, and what comes of it: the keys and rows, or "!" and a part of the error.
// A cell that is not text is in angle brackets. Without a note, there must be none.
type example struct {
	source     any
	options    Options
	want, note string
}

func check(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		e.options.MaxBytes = 1 << 20
		var found Table
		var err error
		if text, ok := e.source.(string); ok {
			found, err = ReadText(text, e.options)
		} else {
			found, err = Read(e.source.([]byte), e.options)
		}
		got, notes := show(found), strings.Join(found.Notes, "\n")
		if cause, fails := strings.CutPrefix(e.want, "!"); fails {
			if err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: got %s, %v, want an error with %s", name, got, err, cause)
			}
		} else if err != nil || got != e.want || !strings.Contains(notes, e.note) || e.note == "" && notes != "" {
			t.Errorf("%s: %v\ngot  %q, notes %s\nwant %q, note %s", name, err, got, notes, e.want, e.note)
		}
	}
}

func show(found Table) string {
	var lines []string
	if found.Keys != nil {
		lines = append(lines, strings.Join(found.Keys, "|"))
	}
	for _, cells := range found.Rows {
		var texts []string
		for _, cell := range cells {
			texts = append(texts, strings.Replace(map[Kind]string{Text: "%", BigInt: "<%n>", Number: "<%>", Boolean: "<%>", Null: "<null>"}[cell.Kind], "%", cell.Text, 1))
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return strings.Join(lines, "; ")
}

func encoded(as encoding.Encoding, text string) []byte {
	data, _ := as.NewEncoder().Bytes([]byte(text))
	return data
}

func TestASavedOrTypedCSVReadsAsAPlainOne(t *testing.T) {
	tabs := "order\tcity\tamount\r\n1\t台北\t\"1,234\"\r\n2\t高雄\t56.5\r\n"
	examples := map[string]example{
		"Big5": {encoded(traditionalchinese.Big5, sales), Options{Encoding: "big5"}, salesRead, ""},
		"GBK":  {encoded(simplifiedchinese.GBK, sales), Options{Encoding: "GB2312"}, salesRead, ""},
	}
	for name, source := range map[string]any{
		"plain":               sales,
		"mark in text":        byteOrderMark + sales,
		"mark in bytes":       []byte(byteOrderMark + sales),
		"Unicode text":        encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), tabs),
		"CRLF":                strings.ReplaceAll(sales, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(sales, "\n", "\r"),
		"semicolons":          "order;city;amount\n1;台北;1,234\n2;高雄;56.5",
		"sep":                 "sep=:\r\norder:city:amount\r\n1:台北:1,234\r\n2:高雄:56.5",
		"padded":              "order, city, amount\n1, 台北, \"1,234\"\n2, 高雄, 56.5",
		"empty rows":          "\n,,\norder,city,amount\n\n1,台北,\"1,234\"\n  \n2,高雄,56.5\n,,\n",
		"empty columns":       ",order,city ,amount,\n,1,台北,\"1,234\",\n,2,高雄,56.5,\n",
		"separators at ends":  "order,city,amount\n1,台北,\"1,234\",\n2,高雄,56.5,\n",
		"space after a quote": strings.Replace(sales, "4\"", "4\" ", 1),
		"fence":               "```csv\n" + sales + "```\n",
		"Markdown":            "| order | city | amount |\n|---|:-:|--:|\n| 1 | 台北 | 1,234 |\n| 2 | 高雄 | 56.5 |",
	} {
		examples[name] = example{source: source, want: salesRead}
	}
	check(t, examples)
}

func TestTextThatIsNotATableIsRefused(t *testing.T) {
	big5 := encoded(traditionalchinese.Big5, sales)
	check(t, map[string]example{
		"Big5":            {source: big5, want: `!{encoding: "big5"}). They read "台北,`},
		"garbled":         {source: strings.ToValidUTF8(string(big5), unreadable), want: "!line 2 has unreadable characters"},
		"U+FFFD in UTF-8": {source: []byte("a,b\nx,\uFFFD"), want: "a|b; x|\uFFFD"},
		"UTF-8 as GBK":    {source: []byte(sales), options: Options{Encoding: "gbk"}, want: "!the bytes are UTF-8"},
		"no mark":         {source: encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "a,b\n1,2"), want: "!utf-16le"},
		"no encoding":     {source: big5, options: Options{Encoding: "ansi"}, want: `!no encoding "ansi"`},
		"JSON":            {source: `[{"a": 1, "b": 2}]`, want: "!that is JSON"},
		"path":            {source: "/data/sales.csv", want: "!Read it first"},
		"workbook":        {source: zipMark + unreadable, want: "!read_media_file"},
		"xls":             {source: []byte(compoundFileMark + "W\x00"), want: "!old .xls"},
		"encrypted":       {source: append([]byte(compoundFileMark), encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "EncryptedPackage")...), want: "!password"},
	})
}

func TestCellsStayInTheirColumns(t *testing.T) {
	check(t, map[string]example{
		"text":            {source: "a,b,c\n007, x ,\"y\n\"\"z\"\"\"", want: "a|b|c; 007| x |y\n\"z\""},
		"inches":          {source: "a,b\n5\" pipe,\"x,y\"\nz,w", want: `a|b; 5" pipe|x,y; z|w`},
		"TSV":             {source: "a\tb\n\"Best\" seller\t1", want: `a|b; "Best" seller|1`},
		"open quote":      {source: "a,b\nx,\"1\ny,2\n", want: "!line 2"},
		"bare comma":      {source: "a,b\nx,1\ny,1,234", want: `!line 3 "y | 1 | 234" has 3 cells`},
		"hidden by empty": {source: "a,b,note\nx,1,234,\ny,1,", want: "!has 4 cells"},
		"short":           {source: "a,b,c\nx,1\ny,2,3", want: "a|b|c; x|1|; y|2|3", note: "fewer cells than the header: line 2"},
		"two separators":  {source: "a;b,c\nx;1,5", want: `!"sep=;\n"`},
		"one column":      {source: "note\nx\ny; z\nw", want: "note; x; y; z; w"},
		"one, with comma": {source: "name\nx\nLin, Mei\nw", want: "!most rows have one cell"},
		"arrays":          {source: "Title\n\nx,1,2", options: Options{Header: false}, want: "Title||; x|1|2"},
	})
}

func TestTheHeaderIsFoundOrAskedFor(t *testing.T) {
	check(t, map[string]example{
		"title":         {source: "銷售報表,,\n\n" + sales, want: salesRead, note: `above the header: line 1 "銷售報表"`},
		"remarks":       {source: "# Exported: 2026-01-02\n製表：王,,日期：1/2\n" + sales, want: salesRead, note: "line 2"},
		"details":       {source: "Account,17\nCurrency,TWD\n\n" + sales, want: salesRead, note: "Currency | TWD"},
		"groups":        {source: "Details,,Values\n" + sales, want: "!{header: 0} or {header: 1}"},
		"named":         {source: "Details,,Values\n\n" + sales, options: Options{Header: 1}, want: salesRead, note: "Details"},
		"past the end":  {source: sales, options: Options{Header: 3}, want: "!from 0 to 2"},
		"none":          {source: "1,Mei,20\n2,Bo,30", want: "!may be no header"},
		"none, a year":  {source: "Mei,2000\nBo,30", want: "!may be no header"},
		"years":         {source: "city,2025,2026\nx,1,2", want: "city|2025|2026; x|1|2"},
		"months":        {source: "city,2026-01\nx,1", want: "city|2026-01; x|1"},
		"number sign":   {source: "# of items,name\n1,x", want: "# of items|name; 1|x"},
		"corner":        {source: ",amount\nx,1", want: "column_1|amount; x|1", note: `"column_1"`},
		"repeated":      {source: "a,a,a_2,,b\nv,w,x,1,z", want: "a|a_3|a_2|column_4|b; v|w|x|1|z", note: `"a_3", "column_4"`},
		"only a header": {source: "a,b\n", want: "a|b", note: "no row below"},
		"nothing":       {source: "\n", note: "empty"},
	})
}

func TestRowsThatAreNoData(t *testing.T) {
	two := sales + "\nReturns\nitem,count,why\ntea,3,old"
	check(t, map[string]example{
		"total":        {source: sales + "合 計,,\"1,290.5\"", want: salesRead, note: "left out as totals of the rows above: line 4"},
		"subtotals":    {source: "a,b\nx,1\ny,2\nNorth total,3\nz,4\n小計,4\nTotal:,7", want: "a|b; x|1; y|2; z|4", note: "line 7"},
		"AutoSum":      {source: "a,b,c\nx,1,5\ny,2,5\n,3,10", want: "a|b|c; x|1|5; y|2|5", note: "left out as totals"},
		"with a unit":  {source: "a,b\nx,1\ny,2\nTotal (USD),3", want: "a|b; x|1; y|2", note: "left out as totals"},
		"in German":    {source: "a,b\nx,1\ny,2\nGesamt,3", want: "a|b; x|1; y|2; Gesamt|3", note: "kept what may be a total"},
		"an average":   {source: "a,b\nx,1\ny,3\nAverage,2", want: "a|b; x|1; y|3; Average|2", note: "kept what may be a total"},
		"a firm":       {source: "a,b\nShell,1\nTotal,2", want: "a|b; Shell|1; Total|2", note: "kept what may be a total"},
		"a product":    {source: "a,b\nAcme Total,1\nAcme Total,1", want: "a|b; Acme Total|1; Acme Total|1", note: "kept what may be a total"},
		"one in group": {source: "a,b\n北區,1\n北區 小計,1", want: "a|b; 北區|1", note: "left out as totals"},
		"units":        {source: "a,b\n,kg\nx,1", want: "!{header: 0} or {header: 1}"},
		"no value":     {source: "a,b\nx,N/A\ny,1", want: "a|b; x|N/A; y|1"},
		"footnote":     {source: sales + "Source: us", want: salesRead + "; Source: us||", note: "line 4"},
		"joined files": {source: "a,b\nx,1\n\n" + byteOrderMark + "a,b\ny,2", want: "a|b; x|1; y|2", note: "the header again"},
		"two tables":   {source: two, want: "!the first with {header: 0}, that one with {header: 4}"},
		"the first":    {source: two, options: Options{Header: 0}, want: salesRead, note: "another table: line 5"},
		"the second":   {source: two, options: Options{Header: 4}, want: "item|count|why; tea|3|old", note: "above the header"},
	})
}

// Each word in a jumble is in the table, unless a note or an error speaks of its rows.
func TestNoCellIsLostInSilence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		text, words := "", 0
		marks := []string{",", ",", ",", "\n", "\n", "\r", "\t", "|", `"`, " ", "7", "total"}
		if round%3 == 0 {
			text, marks = "<table></tr><tr><td>", []string{"<td>", "<th>", "<td colspan=2>", "<td rowspan=2>", "<tr><td>", "<tbody><td>", "7"}
		}
		for range random.IntN(25) {
			if random.IntN(3) == 0 {
				text, words = text+fmt.Sprintf("w%dw", words), words+1
			}
			text += marks[random.IntN(len(marks))]
		}
		found, err := ReadText(text, Options{Header: []any{nil, nil, false, 1}[random.IntN(4)]})
		if err != nil || strings.Contains(strings.Join(found.Notes, ""), "left out") {
			continue
		}
		for word := range words {
			if !strings.Contains(show(found), fmt.Sprintf("w%dw", word)) {
				t.Fatalf("%q gave %q", text, show(found))
			}
		}
	}
}

func TestHTML(t *testing.T) {
	const inner = `<tr><th>order<th>city<th>amount<tr><td>1<td> <a href="x">台北</a>
		<td>1,234<span style="display: none">9</span><tr><td>2<td>&#39640;雄<script>1</script><td>56.5</td></tr>`
	const table = `<table id="sales">` + inner + "</table>"
	quoted, _ := json.Marshal(table)
	const excel = "<h2>Read Sheet</h2>\n<table>\n<tr><th></th><th>B</th><th>C</th></tr>\n<tr><th>2</th><td>Title</td><td></td></tr>\n" +
		"<tr><th>3</th><td>a</td><td>b</td></tr>\n<tr><th>4</th><td>x  y<br>z</td><td>1</td></tr>\n</table>"
	const several = "<table><tr><td>menu</table>" + table + "<table><caption>Staff</caption><tr><th>a<th>b<tr><td>x<td>y</table>"
	check(t, map[string]example{
		"page":       {source: "<!doctype html><p>a, b</p>" + table, want: salesRead},
		"inner HTML": {source: inner, want: salesRead},
		"JSON":       {source: `{"html":` + string(quoted) + "}", want: salesRead},
		"Chrome":     {source: "Script ran on page and returned:\n```json\n" + string(quoted) + "\n```", want: salesRead},
		"Playwright": {source: "### Result\n" + string(quoted) + "\n### Ran Playwright code\n```js\nawait page.evaluate('…');\n```", want: salesRead},
		"in CSV":     {source: "a,b\nx,<table></table>", want: "a|b; x|<table></table>"},
		"no table":   {source: "<div>x</div>", want: "!no <table>"},
		"Excel":      {source: excel, want: "a|b; x  y\nz|1", note: `row 2 "Title"`},
		"a part":     {source: excel + "<p>This sheet has more ranges.</p>", want: "!only a part"},
		"several":    {source: several, want: `!among 0 "menu", 1 "sales", 2 "Staff"`},
		"by name":    {source: several, options: Options{Sheet: "staff"}, want: "a|b; x|y", note: `another: 0 "menu", 1 "sales"`},
		"by number":  {source: several, options: Options{Sheet: 1}, want: salesRead, note: "Staff"},
		"missing":    {source: several, options: Options{Sheet: 3}, want: "!no table 3"},
		"nested":     {source: "<table><tr><th>a<th>b<tr><td>x<td><table><tr><td>1<td>2<tr><td>3</table></table>", want: "a|b; x|1 2\n3", note: `1 "1 2"`},
		"marks":      {source: `<table><tr><th>a<th>b<th>1<tr><td>10<sup>2</sup><td><img alt="yes"><td><input value="4"></table>`, want: "a|b|1; 10^2|yes|4"},
		"a form":     {source: `<table><tr><th>a<th>b<tr hidden><td><select><option>open<option selected>done</select><td><input type=checkbox checked></table>`, want: "a|b; done|true", note: "hidden: row 2"},
		"spans": {
			source: `<table><tr><th colspan=3>Title<tr><th rowspan=2>city<th colspan=2>sales<tr><th>2025<th>2026<tr><td rowspan=9>x<td>1<td>2<tr><td colspan=2>3</table>`,
			want:   "city|sales 2025|sales 2026; x|1|2; x|3|3", note: "count it once: row 5",
		},
	})
}

// xlsx packs a workbook with the sheets Old, which is hidden, and Data. The styles from 1 are a date, a date with a time,
// a time, a duration, a date of the Republic of China, and a number with a unit.
func xlsx(settings, data string) []byte {
	const main, office = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`, "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	related := func(targets ...string) (all string) {
		for i := 0; i < len(targets); i += 2 {
			all += fmt.Sprintf(`<Relationship Id="r%d" Type="%s/%s" Target="%s"/>`, i/2, office, targets[i], targets[i+1])
		}
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` + all + "</Relationships>"
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"_rels/.rels": related("officeDocument", "xl/workbook.xml"),
		relationships: related("worksheet", "worksheets/sheet1.xml", "worksheet", "/xl/worksheets/sheet2.xml", "sharedStrings", "sharedStrings.xml"),
		"xl/workbook.xml": `<workbook ` + main + ` xmlns:r="` + office + `">` + settings +
			`<sheets><sheet name="Old" sheetId="1" state="hidden" r:id="r0"/><sheet name="Data" sheetId="2" r:id="r1"/></sheets></workbook>`,
		"xl/styles.xml": `<styleSheet ` + main + `><numFmts><numFmt numFmtId="164" formatCode="[$-404]e&quot;年&quot;m&quot;月&quot;"/><numFmt numFmtId="165" formatCode="[Red]0.0&quot; days&quot;"/></numFmts>` +
			`<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="20"/><xf numFmtId="46"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
		"xl/sharedStrings.xml":     `<sst><si><t>a</t></si><si><t>b</t></si><si><r><t>東</t></r><r><t>京_x000D_</t></r><rPh><t>とう</t></rPh></si><si><t>007</t></si></sst>`,
		"xl/worksheets/sheet1.xml": `<worksheet><sheetData>` + sheetHeader + `</sheetData></worksheet>`,
		"xl/worksheets/sheet2.xml": `<worksheet><sheetData>` + data + `</sheetData></worksheet>`,
	} {
		part, _ := archive.Create(name)
		_, _ = part.Write([]byte(content))
	}
	_ = archive.Close()
	return packed.Bytes()
}

const sheetHeader = `<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>`

func TestAWorkbooksCells(t *testing.T) {
	examples := map[string]example{}
	add := func(settings, cell, want, note string) {
		examples[settings+cell] = example{xlsx(settings, sheetHeader+`<row><c t="s"><v>0</v></c>`+cell+"</row>"), Options{}, "a|b; a|" + want, note}
	}
	for cell, want := range map[string]string{
		`<c t="s"><v>2</v></c>`: "東京\r", `<c t="s" s="1"><v>3</v></c>`: "007", `<c t="inlineStr"><is><t> 12 </t></is></c>`: " 12 ",
		`<c t="b"><v>1</v></c>`: "<true>", `<c s="6"><v>0.30000000000000004</v></c>`: "<0.30000000000000004>", `<c><f>1+1</f><v>2</v></c>`: "<2>",
		`<c><v>9007199254740993</v></c>`: "<9007199254740993n>", `<c><v>-1.5E+18</v></c>`: "<-1500000000000000000n>", `<c><v>1E+300</v></c>`: "<1E+300>",
		`<c s="1"><v>46085</v></c>`: "2026-03-04", `<c s="5"><v>46085</v></c>`: "2026-03-04", `<c s="1"><v>46085.5</v></c>`: "2026-03-04T12:00:00",
		`<c s="2"><v>46085</v></c>`: "2026-03-04T00:00:00", `<c s="2"><v>46085.99999999999</v></c>`: "2026-03-05T00:00:00", `<c s="1"><v>1</v></c>`: "1900-01-01",
		`<c s="3"><v>0.572916666666667</v></c>`: "13:45:00", `<c s="4"><v>1.104172453703704</v></c>`: "26:30:00.500", `<c s="1"><v>20260304</v></c>`: "<20260304>",
		`<c t="d"><v>2026-03-04</v></c>`: "2026-03-04", `<c t="str"><f>""</f><v></v></c>`: "",
	} {
		add("", cell, want, `another: 0 "Old" (hidden)`)
	}
	add(`<workbookPr date1904="1"/>`, `<c s="1"><v>44623</v></c>`, "2026-03-04", "Old")
	add("", `<c t="e"><v>#DIV/0!</v></c>`, "#DIV/0!", "errors such as #N/A are given as text: row 2")
	add("", `<c><f>A1*2</f><v/></c>`, "=A1*2", "never calculated")
	add(`<calcPr fullCalcOnLoad="1"/>`, `<c><f>A1*2</f><v>0</v></c>`, "=A1*2", "never calculated")
	check(t, examples)
}

func TestWhichFormatsShowATime(t *testing.T) {
	for want, codes := range map[timeFormat][]string{
		{}:                             {"R$ #,##0.00", "#,##0.00 USD", "HK$#,##0", "0.0 m", "G/標準", "General", "[Red]General", "Standard", "0.00E+00", "# ?/?", "@", `"days"`},
		{hasDate: true}:                {"YYYY-MM-DD", `[$-F800]dddd\,\ mmmm\ dd`, "[$-409]mmm;@", "aaaa", `[=0]"";d/m/yy;0`, `"20"yy`},
		{hasTime: true}:                {"h:mm AM/PM", "mm:ss.0"},
		{hasDate: true, hasTime: true}: {"yyyy-mm-dd hh:mm:ss.000"},
	} {
		for _, code := range codes {
			if got := parseFormat(code); got != want {
				t.Errorf("%s gives %+v", code, got)
			}
		}
	}
	if !parseFormat("[ss].00").isElapsed {
		t.Error("[ss].00 is no duration")
	}
}

func TestAWorkbooksLayout(t *testing.T) {
	const merged = `<row r="2"><c r="B2" t="s"><v>3</v></c></row><row r="4"><c r="B4" t="s"><v>0</v></c><c r="C4" t="s"><v>1</v></c></row>` +
		`<row r="5"><c r="B5" t="s"><v>0</v></c><c r="C5"><v>1</v></c></row><row r="6" hidden="1"><c r="C6"><v>2</v></c></row><row r="7"><c r="B7" t="s"><v>1</v></c></row>` +
		`<mergeCell ref="B2:XFD3"/><mergeCell ref="B5:B6"/>`
	whole := xlsx("", sheetHeader)
	check(t, map[string]example{
		"merged":    {source: xlsx("", merged), want: "a|b; a|<1>; a|<2>; b|<null>", note: "hidden: row 6"},
		"text":      {source: xlsx("", sheetHeader+`<row><c><v>1</v></c><c t="s"><v>3</v></c></row><row><c t="s"><v>0</v></c></row>`), want: "a|b; <1>|007; a|", note: `"a" is "a" in row 3, "b" is "007" in row 2`},
		"hidden":    {source: xlsx("", merged), options: Options{Sheet: "old"}, want: "a|b", note: `another: 1 "Data"`},
		"empty":     {source: xlsx("", ""), want: "!empty or hidden"},
		"cut off":   {source: whole[:len(whole)/2], want: "!damaged"},
		"open tag":  {source: xlsx("", sheetHeader+"<row>"), want: "!damaged"},
		"lost text": {source: xlsx("", `<row><c t="s"><v>9</v></c></row>`), want: "!damaged"},
		"too large": {source: xlsx("", strings.Repeat(" ", 1<<20)), want: "!unpacks to 2 MiB, and a script has 1"},
	})
}

func TestAWrittenWorkbookReadsBack(t *testing.T) {
	packed, err := Workbook(`[["Sheet2", [["x"]]], ["Sheet1", [["=1+1", " 007\r\n\u0001_x0041_<&😀", 0.7999999999999999, 1e+21, 123456789012345, -1234567890123456, false, null, "z"]]]]`)
	if err != nil {
		t.Fatal(err)
	}
	check(t, map[string]example{"all": {packed, Options{Sheet: 1, Header: false},
		"=1+1| 007\r\n\x01_x0041_<&😀|<0.7999999999999999>|<1e+21>|<123456789012345>|-1234567890123456|<false>||z", `0 "Sheet2"`}})
	if file, err := excelize.OpenReader(bytes.NewReader(packed)); err != nil {
		t.Error(err)
	} else if used, _ := file.GetSheetDimension("Sheet1"); used != "A1:I1" {
		t.Errorf("the used range is %s", used)
	}
	for sheets, want := range map[string]string{
		`[["a/b", []]]`: "cannot name a sheet", `[["a", []], ["A", []]]`: "cannot name a sheet",
		`[["a", [["` + strings.Repeat("x", 32768) + `"]]]]`: "the cell A1",
	} {
		if _, err := Workbook(sheets); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gave %v", sheets, err)
		}
	}
}

func TestNoTextInCSVBecomesAFormula(t *testing.T) {
	text, note := CSV(`[["=1+1", "\t@x", "-1+2", "-1,234.5", "-", -5, null, true, "a\"b\n", 12345678901234567890]]`)
	if want := "'=1+1,'\t@x,'-1+2,\"-1,234.5\",-,-5,,true,\"a\"\"b\n\",12345678901234567890\n"; text != want || !strings.Contains(note, `"=1+1"`) {
		t.Errorf("got %q, %s", text, note)
	}
}
