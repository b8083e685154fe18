package engine

import (
	"runtime/debug"
	"strconv"
	"unsafe"

	"github.com/tidwall/gjson"
	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"

	"queqiao-mcp/ops/internal/script/internal/table"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// tableFunctions are the host functions of js/table.cjs.
func (e *engine) tableFunctions() map[string]rawFunc {
	return map[string]rawFunc{"parseTable": e.parseTable, "writeCSV": e.writeCSV, "writeWorkbook": e.writeWorkbook}
}

func (e *engine) parseTable(_ lib.TJSValue, a []lib.TJSValue) lib.TJSValue {
	n := e.native
	given := gjson.Parse(n.goText(a[1]))
	option := func(name string) any {
		if value := given.Get(name); value.Type == gjson.Number {
			return int(value.Int())
		}
		return given.Get(name).Value()
	}
	options := table.Options{Sheet: option("sheet"), Header: option("header"), Encoding: given.Get("encoding").Str, MaxBytes: e.limits.MemoryBytes}
	var found table.Table
	var err error
	if a[0].Ftag == lib.EJS_TAG_OBJECT {
		found, err = table.Read(n.bytesOf(a[0]), options)
	} else if text, ok := n.copyText(a[0]); ok {
		found, err = table.ReadText(text, options)
	} else {
		return jsThrown
	}
	if err != nil {
		return n.fromGo(asString, []byte(err.Error()))
	}
	for _, note := range found.Notes {
		e.noteOnce("readTable: " + note)
	}
	keys := make([]table.Cell, len(found.Keys))
	for i, key := range found.Keys {
		keys[i].Text = key
	}
	return n.newArray(2, func(i int) lib.TJSValue {
		if i == 0 {
			return n.newRows(found)
		}
		return n.newArray(len(keys), func(i int) lib.TJSValue { return n.newCell(keys[i]) })
	})
}

func (e *engine) writeCSV(_ lib.TJSValue, a []lib.TJSValue) lib.TJSValue {
	rows, ok := e.native.copyText(a[0])
	if !ok {
		return jsThrown
	}
	text, note := table.CSV(rows)
	if note != "" {
		e.noteOnce("CSV: " + note)
	}
	return e.native.fromGo(asString, []byte(text))
}

func (e *engine) writeWorkbook(_ lib.TJSValue, a []lib.TJSValue) lib.TJSValue {
	sheets, ok := e.native.copyText(a[0])
	if !ok {
		return jsThrown
	}
	debug.SetGCPercent(20) // or garbage would take half of what the system allows
	defer debug.SetGCPercent(100)
	packed, err := table.Workbook(sheets)
	if err != nil {
		return e.native.fromGo(asString, []byte(err.Error()))
	}
	return e.native.fromGo(asBuffer, packed)
}

// tableNotes are those in the log. A process has one engine.
var tableNotes = map[string]bool{}

func (e *engine) noteOnce(note string) {
	if !tableNotes[note] {
		tableNotes[note] = true
		e.send(wire.Log, "["+note+"]")
	}
}

// copyText fails if the engine has thrown.
func (n native) copyText(value lib.TJSValue) (_ string, ok bool) {
	text := n.borrowText(value)
	defer n.releaseText(text)
	return string(text), text != nil
}

// newRows makes the objects here, which is several times faster than in JavaScript. Their properties are defined
// and not assigned, so that __proto__ is a key like any other.
func (n native) newRows(t table.Table) lib.TJSValue {
	atoms := make([]lib.TJSAtom, len(t.Keys))
	for i, key := range t.Keys {
		name := n.newCell(table.Cell{Text: key})
		if name.Ftag == lib.EJS_TAG_EXCEPTION {
			return jsThrown
		}
		atoms[i] = lib.XJS_ValueToAtom(n.tls, n.context, name)
		defer lib.XJS_FreeAtom(n.tls, n.context, atoms[i])
		if n.free(name); atoms[i] == lib.MJS_ATOM_NULL {
			return jsThrown
		}
	}
	return n.newArray(len(t.Rows), func(y int) lib.TJSValue {
		cell := func(x int) lib.TJSValue { return n.newCell(t.Rows[y][x]) }
		if t.Keys == nil {
			return n.newArray(len(t.Rows[y]), cell)
		}
		return n.fill(lib.XJS_NewObject(n.tls, n.context), len(atoms), cell, func(row lib.TJSValue, x int, value lib.TJSValue) int32 {
			return lib.XJS_DefinePropertyValue(n.tls, n.context, row, atoms[x], value, lib.MJS_PROP_C_W_E)
		})
	})
}

func (n native) newArray(length int, member func(int) lib.TJSValue) lib.TJSValue {
	return n.fill(lib.XJS_NewArray(n.tls, n.context), length, member, func(array lib.TJSValue, i int, value lib.TJSValue) int32 {
		return lib.XJS_DefinePropertyValueUint32(n.tls, n.context, array, uint32(i), value, lib.MJS_PROP_C_W_E)
	})
}

// fill gives a new object its members. If memory runs out, it frees the object.
func (n native) fill(object lib.TJSValue, count int, member func(int) lib.TJSValue, define func(lib.TJSValue, int, lib.TJSValue) int32) lib.TJSValue {
	if object.Ftag == lib.EJS_TAG_EXCEPTION {
		return jsThrown
	}
	for i := range count {
		if value := member(i); value.Ftag == lib.EJS_TAG_EXCEPTION || define(object, i, value) < 0 {
			n.free(object)
			return jsThrown
		}
	}
	return object
}

func (n native) newCell(cell table.Cell) lib.TJSValue {
	switch cell.Kind {
	case table.Null:
		return jsNull
	case table.Number:
		number := lib.TJSValue{Ftag: lib.EJS_TAG_FLOAT64}
		*(*float64)(unsafe.Pointer(&number)), _ = strconv.ParseFloat(cell.Text, 64) // package table has checked it
		return number
	case table.Boolean:
		boolean := lib.XNewInt32(n.tls, n.context, libc.Bool32(cell.Text == "true"))
		boolean.Ftag = lib.EJS_TAG_BOOL
		return boolean
	case table.BigInt: // the engine's constructor takes only 64 bits
		literal := cString(cell.Text + "n")
		defer libc.Xfree(n.tls, literal)
		return lib.XJS_Eval(n.tls, n.context, literal, lib.Tsize_t(len(cell.Text)+1), literal, quickjs.EvalGlobal)
	}
	size := len(cell.Text) + 1
	copied := view[byte](n.tls.Alloc(size), size) // which is much faster than fromGo's malloc
	defer n.tls.Free(size)
	return n.fromBorrowed(asString, copied[:copy(copied, cell.Text)])
}
