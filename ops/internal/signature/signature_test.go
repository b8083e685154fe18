package signature

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func define(schema string) []byte { return []byte(`{"name":"f","inputSchema":` + schema + `}`) }

// repeat joins n copies of format, in which %[1]d is the copy's number and %[2]d the next one's.
func repeat(n int, format string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = fmt.Sprintf(format, i, i+1)
	}
	return strings.Join(copies, ",")
}

var signatures = map[string]string{
	`{"properties":{"dblClick":{"type":"boolean"},"uid":{"type":"string"}},"required":["uid"]}`: "f(uid: string, dblClick?: boolean)",

	`true`: "f()", `null`: "f()", `"object"`: "f()", `[1]`: "f()", `{"properties":[{}],"required":"a"}`: "f()",

	`{"properties":{"a":true,"b":7,"c":{"type":"text\n"}},"required":["d",4,"d"]}`:                     "f(d: any, a?: any, b?: any, c?: any)",
	`{"properties":{"a\nb":{},"":{},"it's":{},"名":{}}}`:                                                `f('a\nb'?: any, ''?: any, "it's"?: any, 名?: any)`,
	`{"properties":{"a":{"type":["integer","null"]},"b":{"type":["number","null"]}},"required":["a"]}`: "f(a: int|null, b?: number)",
	`{"properties":{"a":{"enum":["x",1,null]},"b":{"const":true}},"required":["a"]}`:                   "f(a: 'x'|1|null, b?: true)",
	`{"properties":{"a":{"type":"array"},"b":{"items":{"oneOf":[{"const":"x"},{"type":"number"}]}}}}`:  "f(a?: any[], b?: ('x'|number)[])",
	`{"properties":{"a":{"anyOf":[{"type":"string"},{"type":"string"},{"type":"object"}]}}}`:           "f(a?: string|object)",

	`{"properties":{"a":{"items":{"properties":{"n":{"type":"number"},"s":{"type":"string"}},"required":["s"]}}}}`: "f(a?: {s, n?: number}[])",

	`{"properties":{"a":{"$ref":"#/$defs/x.y~1z%20"}},"$defs":{"x.y/z ":{"type":"number"}}}`:            "f(a?: number)",
	`{"properties":{"a":{"$ref":"#/nowhere"},"b":{"$ref":"other.json"},"c":{"$ref":"#/properties/c"}}}`: "f(a?: any, b?: any, c?: any)",
	`{"$ref":"#/$defs/n","$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"}}}}}`:                   "f(next?: {next?: object})",
	`{"properties":{"a":{"type":"array","items":{"$ref":"#/properties/a"}}}}`:                           "f(a?: any[][])",
	`{"properties":{"a":{"anyOf":[{"type":"number"},{"items":{"$ref":"#/properties/a"}}]}}}`:            "f(a?: number|(number|any[])[])",

	`{"allOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":{}},"required":["a"]}]}`:       "f(a: string, b?: any)",
	`{"properties":{"a":{"allOf":[{"properties":{"x":{}}},{"properties":{"y":{}},"required":["y"]}]}}}`: "f(a?: {y: any, x?: any})",
	`{"oneOf":[{"properties":{"by":{"const":"id"},"id":{}},"required":["by","id"]},
		{"properties":{"by":{"const":"all"}},"required":["by"]}]}`: "f(by: 'id'|'all', id?: any)",
}

func TestOf(t *testing.T) {
	for schema, want := range signatures {
		if got := Of(define(schema)); got != want {
			t.Errorf("%s\n got %s\nwant %s", schema, got, want)
		}
	}
	for definition, want := range map[string]string{`{"name":"a\nb"}`: `'a\nb'()`, ``: `''()`} {
		if got := Of([]byte(definition)); got != want {
			t.Errorf("%s gave %s, want %s", definition, got, want)
		}
	}
}

func TestOfLargeSchemas(t *testing.T) {
	properties := `"properties":{` + repeat(900, `"p%[1]d":{"type":"string"}`) + `}`
	for _, c := range []struct{ name, schema, start, end string }{
		{"required last", `{` + properties + `,"required":["p899"]}`, "f(p899: string, p0?", " more)"},
		{"many required", `{` + properties + `,"required":[` + repeat(300, `"p%[1]d"`) + `]}`, "f(p0: string, ", " more)"},
		{"too many required", `{"required":[` + repeat(5000, `"p%[1]d"`) + `]}`, "f(p0, p1, ", " more)"},
		{"enum", `{"properties":{"a":{"enum":[` + repeat(50_000, `"v%[1]d"`) + `]}}}`, "f(a?: 'v0'|'v1'|", "|…)"},
		{"wide object", `{"properties":{"a":{` + properties + `}}}`, "f(a?: object", ")"},
		{"deep arrays", `{"properties":{"a":` + strings.Repeat(`{"items":`, 50_000) + `{}` + strings.Repeat("}", 50_002), "f(a?: any[]", ")"},
		{
			"references that double", `{"properties":{"a":{"$ref":"#/d0"},"b":{"type":"number"}},` +
				repeat(60, `"d%[1]d":{"anyOf":[{"$ref":"#/d%[2]d"},{"$ref":"#/d%[2]d"}]}`) + `}`, "f(a?: any, b?: number", ")",
		},
	} {
		got := Of(define(c.schema))
		checkLine(t, got, maxLineBytes+usualLineBytes)
		if !strings.HasPrefix(got, c.start) || !strings.HasSuffix(got, c.end) || c.name == "many required" && !strings.Contains(got, " p299,") {
			t.Errorf("%s: %s", c.name, got)
		}
	}
}

func checkLine(t *testing.T, line string, size int) {
	t.Helper()
	if len(line) > size || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		t.Errorf("not one printable line of at most %d bytes: %q", size, line)
	}
}

func FuzzDefinition(f *testing.F) {
	for schema := range signatures {
		f.Add(define(schema), "1")
		f.Add(returning(schema), "1")
	}
	f.Add([]byte(`{"description":"# A\n\n- b, e.g. c。d"}`), `"x`)
	f.Fuzz(func(t *testing.T, definition []byte, value string) {
		checkLine(t, Of(definition), maxLineBytes+usualLineBytes)
		checkLine(t, Summary(definition), (maxSummaryLimit+len(ellipsis))*utf8.UTFMax)
		Missing(definition, []byte(value))
		if typed, err := Typed(definition, "a", value); err == nil && !json.Valid(typed) {
			t.Errorf("Typed gave %q", typed)
		}
	})
}

func returning(schema string) []byte { return []byte(`{"name":"f","outputSchema":` + schema + `}`) }

func TestOutputShape(t *testing.T) {
	for schema, want := range map[string]string{
		`{"properties":{"sum":{"type":"number"}},"required":["sum"]}`:                       "f() -> {sum: number}",
		`{"properties":{"id":{"type":"string"},"url":{"type":"string"}},"required":["id"]}`: "f() -> {id, url?}",
		`{"type":"array","items":{"type":"integer"}}`:                                       "f() -> int[]",
		`{"properties":{"rows":{"items":{"$ref":"#/$defs/row"}}},"required":["rows"],
			"$defs":{"row":{"properties":{"name":{"type":"string"}},"required":["name"]}}}`: "f() -> {rows: {name}[]}",

		`{"properties":{"content":{"type":"string"}},"required":["content"]}`:        "f()",
		`{"properties":{"result":{"type":["string","null"]}},"required":["result"]}`: "f()",
		`{"properties":{"content":{"items":{"properties":{"type":{},"data":{}}}}}}`:  "f()",

		`{"type":"object","additionalProperties":true}`: "f()", `{"type":"string"}`: "f()", `{}`: "f()", `null`: "f()",
	} {
		if got := Of(returning(schema)); got != want {
			t.Errorf("%s\n got %s\nwant %s", schema, got, want)
		}
	}
}

func TestWideOutputShapeShowsItsFirstMembers(t *testing.T) {
	got := Of(returning(`{"properties":{` + repeat(900, `"p%[1]d":{"type":"number"}`) + `},"required":["p899"]}`))
	checkLine(t, got, len("f() -> ")+maxTypeBytes)
	if !strings.HasPrefix(got, "f() -> {p899: number, p0?: number, ") || !strings.HasSuffix(got, ", …}") {
		t.Error(got)
	}
}
