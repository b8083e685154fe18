package script

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// written is code that gives the bytes of a file, which the test's host has in its path.
const written = `const written = async (name, data) => Uint8Array.fromHex((await writeFile(name, data)).split("=")[1]);
	const textOf = bytes => new TextDecoder("utf-8", {ignoreBOM: true}).decode(bytes);`

func TestReadTableTakesWhatToolsGive(t *testing.T) {
	const rows = `[{"city":"台北","amount":"1,234"}]`
	const given = `const csv = 'city,amount\n台北,"1,234"', bytes = new TextEncoder().encode(csv), raw = result => call("s", "raw", {result});
		const block = {type: "resource", resource: {uri: "file:///a.csv", blob: bytes.toBase64()}};`
	each(t, answer.returns,
		given+`return readTable(csv)`, rows,
		given+`return await readTable(bytes.buffer, {header: true})`, rows,
		given+`return readTable(await raw({content: [{type: "text", text: csv}], structuredContent: {content: csv}}))`, rows,
		given+`return readTable(await raw({content: [block]}))`, rows,
		given+`return readTable(block)`, rows,
		given+`return await readTable(call("s", "echo", {text: csv}))`, rows,
		given+`return readTable(await call("s", "echo", {text: "### Result\n" + JSON.stringify(csv) + "\n### Page"}))`, rows,
		`const [row] = readTable("__proto__,constructor\nx,y"); return [Object.entries(row), row instanceof Object]`, `[[["__proto__","x"],["constructor","y"]],true]`,
	)
	each(t, func(a answer, want string) { a.failsWith(want) },
		`readTable("a,b", {headers: false})`, "three options",
		`readTable(undefined)`, "takes a result, text or bytes",
		"\nreadTable('1,2')", "{header: 0} if it is one.\n  at line 2",
	)
	if log := newHost().run(t, `for (const _ of [1, 2]) readTable("Title\na,b\n1,2")`).text(1); strings.Count(log, `above the header: line 1 "Title"`) != 1 {
		t.Errorf("the log is %q", log)
	}
}

func TestAWorkbooksCellsKeepTheirTypes(t *testing.T) {
	file := excelize.NewFile()
	err := errors.Join(file.SetSheetRow("Sheet1", "A1", &[]any{nil, 1.5, true, false, "007"}), file.SetCellDefault("Sheet1", "A1", "18446744073709551617"),
		file.SetCellStr("Sheet1", "E2", "x"))
	packed, problem := file.WriteToBuffer()
	if err != nil || problem != nil {
		t.Fatal(err, problem)
	}
	newHost().run(t, fmt.Sprintf(`const rows = readTable(Uint8Array.fromHex("%x"), {header: false}); return [rows, typeof rows[0][0]]`, packed.Bytes())).
		returns(`[[[18446744073709551617,1.5,true,false,"007"],[null,null,null,null,"x"]],"bigint"]`)
}

func TestRowsAreWritten(t *testing.T) {
	each(t, answer.returns,
		`return toCSV([{a: 1}, {b: "=x", a: 2n ** 64n, c: [1], d: new Date(0)}])`, "a,b,c,d\n1,,,\n18446744073709551616,'=x,[1],1970-01-01T00:00:00.000Z\n",
		`return toCSV(readTable("city,2026,2025\nx,1,2").map(row => ({...row, sum: 3})))`, "city,2026,2025,sum\nx,1,2,3\n",
		written+`return textOf(await written("a.CSV", [{type: "image", n: undefined}]))`, "\uFEFFtype,n\nimage,\n",
		written+`return [textOf(await written("a.csv", toCSV([[1]]))), textOf(await written("b.csv", "2\n"))].join("")`, "\uFEFF1\n2\n",
		written+`return textOf(await written("a.xlsx", [{type: "resource", resource: {uri: "a", blob: "YQ=="}}]))`, "a",
	)
	each(t, func(a answer, want string) { a.failsWith(want) },
		`toCSV([{a: 1}, {a: NaN}])`, `rows[1]["a"] is NaN`,
		`toCSV([[sleep(1)]])`, "is a Promise",
		`await writeFile("a.csv", {Sheet: [[1]]})`, "Only an .xlsx file",
		`await writeFile("a.xlsx", {"a/b": [[1]]})`, "cannot name a sheet",
	)
}

func TestATableKeepsToTheMemoryLimit(t *testing.T) {
	small := untimed()
	small.MemoryBytes = 4 << 20
	newHost().runWithin(t, `const text = "a,b\n" + ("x".repeat(1e4) + ",1\n").repeat(50); for (const all = []; ; ) all.push(readTable(text))`, small).failsWith("limit of 4 MiB of memory")
}
