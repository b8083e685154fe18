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
)

// This file has the host functions of js/table.cjs.

func (e *engine) parseTable(_ value, a []value) value {
	given := gjson.Parse(e.textOf(a[1]))
	option := func(name string) any {
		if member := given.Get(name); member.Type == gjson.Number {
			return int(member.Int())
		}
		return given.Get(name).Value()
	}
	options := table.Options{Sheet: option("sheet"), Header: option("header"), Encoding: given.Get("encoding").Str, MaxBytes: e.limits.MemoryBytes}
	var found table.Table
	var err error
	if a[0].Ftag == lib.EJS_TAG_OBJECT {
		found, err = table.Read(e.bytesOf(a[0]), options)
	} else {
		found, err = table.ReadText(e.textOf(a[0]), options)
	}
	if err != nil {
		return e.newString(err.Error())
	}
	for _, note := range found.Notes {
		e.note("readTable: " + note)
	}
	return e.newArray(func(add func(value)) {
		add(e.newRows(found))
		for _, key := range found.Keys {
			add(e.newString(key))
		}
	})
}

func (e *engine) writeCSV(_ value, a []value) value {
	text, note := table.CSV(e.textOf(a[0]))
	if note != "" {
		e.note("CSV: " + note)
	}
	return e.fromGo(asString, []byte(text))
}

func (e *engine) writeWorkbook(_ value, a []value) value {
	debug.SetGCPercent(20) // or garbage would take half of what the system allows
	defer debug.SetGCPercent(100)
	packed, err := table.Workbook(e.textOf(a[0]))
	if err != nil {
		return e.newString(err.Error())
	}
	return e.fromGo(asBuffer, packed)
}

// newRows makes the arrays or objects here, which is several times faster than in JavaScript.
func (n native) newRows(t table.Table) value {
	keys := make([]lib.TJSAtom, len(t.Keys))
	for i, key := range t.Keys {
		name := n.newString(key)
		keys[i] = lib.XJS_ValueToAtom(n.tls, n.context, name)
		defer lib.XJS_FreeAtom(n.tls, n.context, keys[i])
		n.free(name)
		throwIf(keys[i] == lib.MJS_ATOM_NULL)
	}
	texts := sharedTexts{}
	defer func() {
		for _, text := range texts {
			n.free(text)
		}
	}()
	return n.newArray(func(addRow func(value)) {
		for _, cells := range t.Rows {
			if t.Keys != nil {
				addRow(n.newRecord(keys, cells, texts))
				continue
			}
			addRow(n.newArray(func(add func(value)) {
				for _, cell := range cells {
					add(n.newCell(cell, texts))
				}
			}))
		}
	})
}

// newRecord defines its properties and does not assign them, so that __proto__ is a key like any other.
func (n native) newRecord(keys []lib.TJSAtom, cells []table.Cell, texts sharedTexts) value {
	record := must(lib.XJS_NewObject(n.tls, n.context))
	defer n.free(record)
	for i, key := range keys {
		throwIf(lib.XJS_DefinePropertyValue(n.tls, n.context, record, key, n.newCell(cells[i], texts), lib.MJS_PROP_C_W_E) < 0)
	}
	return n.dup(record)
}

// sharedTexts has one string for each of a table's first texts. Columns repeat theirs, so that saves time and memory.
type sharedTexts map[string]value

const maxSharedTexts = 20_000

func (n native) newCell(cell table.Cell, texts sharedTexts) value {
	switch cell.Kind {
	case table.Null:
		return jsNull
	case table.Number:
		number := value{Ftag: lib.EJS_TAG_FLOAT64}
		*(*float64)(unsafe.Pointer(&number)), _ = strconv.ParseFloat(cell.Text, 64) // package table has checked it
		return number
	case table.Boolean:
		boolean := lib.XNewInt32(n.tls, n.context, libc.Bool32(cell.Text == "true"))
		boolean.Ftag = lib.EJS_TAG_BOOL
		return boolean
	case table.BigInt: // the engine's constructor takes only 64 bits
		return must(n.eval(cell.Text+"n", "", quickjs.EvalGlobal))
	}
	if text, ok := texts[cell.Text]; ok {
		return n.dup(text)
	}
	text := n.newString(cell.Text)
	if len(texts) < maxSharedTexts {
		texts[cell.Text] = n.dup(text)
	}
	return text
}

// newString copies by way of the engine's stack, which for a short text is much faster than fromGo.
func (n native) newString(text string) value {
	size := len(text) + 1
	copied := view[byte](n.tls.Alloc(size), size)
	defer n.tls.Free(size)
	return n.fromBorrowed(asString, copied[:copy(copied, text)])
}
