package saved

import (
	"encoding/json"
	"strings"
	"testing"

	"queqiao-mcp/ops/internal/signature"
)

func TestSignatures(t *testing.T) {
	for _, test := range []struct{ code, example, want string }{
		{"read(`sales-${input.month}.csv`, input.top ?? 5)", "", "month: any, top?: number"},
		{"return [input.month, input.top || 5, input.city]", `{"month":"a","top":1}`, "month: string, top?: number, city?: any"},
		{"const {a, b = 'x', c: d = 1, e: {f}, ...rest} = input", "", "a: any, e: any, b?: string, c?: number"},
		{"async ({a, b = true}) => a", "", "a: any, b?: boolean"},
		{"async function main({a, b = 2}) {}", "", "a: any, b?: number"},
		{"const m = input.a; if (!m) return; if (input.b) x(); input.c?.d; typeof input.e; 'f' in input && input.f.g", "", "a?: any, b?: any, c?: any, e?: any, f?: any"},
		{"input.a === undefined; 'x' != input.b; parseInt(input.c, 10) || 1; input['d e'] ? 1 : 2", "", "a?: any, b?: any, c?: number, 'd e'?: any"},
		{"`${input.a ?? 1} ${input.b ? 1 : 2}`", "", "a?: number, b?: any"},
		{"function f(x, y = 2) {} const g = async (z) => z ?? 3; f(input.a, input.b); g(input.c); h(input.d)", "", "a: any, d: any, b?: number, c?: number"},
		{"rows.filter(r => r.month === input.month && (r.month ?? 1))", "", "month: any"},
		{"if (!input.a) throw new Error('Give a')", "", "a: any"},
		{"read('input.csv', `input.txt ${{a: 1}.a} input.md`, /input.x'/) // input.y\n/* input.z */ x.input.w; input.hasOwnProperty('v')", "", ""},
		{"const input = await read(); input.text", "", ""},
	} {
		s := Script{Name: "f"}
		if test.example != "" {
			s.Arguments = []byte(test.example)
		}
		if s.describe(test.code); signature.Of(s.Definition) != "f("+test.want+")" {
			t.Errorf("%s gives %s, want %s", test.code, signature.Of(s.Definition), test.want)
		}
	}
}

func TestAnExampleKeepsTheFormAndNoValue(t *testing.T) {
	got := Blank([]byte(`{"month":"2026-11","day":"2026/11/03","file":"/home/amy/pay.csv","to":["amy@example.com"],"pay":{"sum":4100}}`))
	if want := `{"month":"YYYY-MM","day":"YYYY/MM/DD","file":"<file>.csv","to":["<to>"],"pay":{"sum":1}}`; string(got) != want {
		t.Error(string(got))
	}
	old := Script{Arguments: []byte(`{"month":""}`)}
	if old.describe(""); strings.Contains(string(old.Definition), "examples") {
		t.Error(string(old.Definition))
	}
}

func FuzzUses(f *testing.F) {
	f.Add("const {a: b = `${input[\"c\"]}`} = input; /x/; Number(b, 10) ??")
	f.Fuzz(func(t *testing.T, code string) {
		s := Script{Name: "f"}
		if s.describe(code); !json.Valid(s.Definition) {
			t.Error(string(s.Definition))
		}
	})
}

func TestAComparedInputIsNeededAtOnce(t *testing.T) {
	var s Script
	s.describe("const {a, b, c = 1} = input; rows.filter(r => r.day.startsWith(a)); send(b, c)")
	if got := s.Needs(); len(got) != 2 || !got[0].AtOnce || got[1].AtOnce {
		t.Errorf("%+v", got)
	}
}

func TestAnInputThatWouldBeLostIsNeededAtOnce(t *testing.T) {
	for code, want := range map[string]string{
		"rows.slice(0, input.top)":                             "at once",
		"const {top} = input; rows.slice(-top)":                "at once",
		"rows.slice(0, Math.min(Number(input.top), 100))":      "at once",
		"const n = input.top; text.substring(0, parseInt(n))":  "at once",
		"rows.slice(0, input.top ?? 5)":                        "",
		"rows.slice(0, Number(input.top) || 5)":                "",
		"const {top = 5} = input; rows.slice(0, top)":          "",
		"rows.filter(row => row.name.includes(input.q ?? ''))": "",
		"rows.slice(1).map(row => send(row, input.top))":       "if it leaves a trace",
	} {
		var s Script
		s.describe(code)
		var needs []string
		for _, need := range s.Needs() {
			needs = append(needs, map[bool]string{true: "at once", false: "if it leaves a trace"}[need.AtOnce])
		}
		if got := strings.Join(needs, ", "); got != want {
			t.Errorf("%s: %q, want %q", code, got, want)
		}
	}
}
