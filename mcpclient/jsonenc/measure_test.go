package jsonenc

import "testing"

func TestIndentedSizeIsThatOfJavaScript(t *testing.T) {
	for json, shown := range map[string]string{
		`1e20`: "100000000000000000000", `1E21`: "1e+21", `-1e-6`: "-0.000001", "\"\xff\"": "\"\uFFFD\"", `"\u4e2d\/"`: `"中/"`,
		`["\\",null]`: "[\n  \"\\\\\",\n  null\n]", `{ "a,":[ ], "b":true }`: "{\n  \"a,\": [],\n  \"b\": true\n}",
	} {
		if got := IndentedSize(json, 0); got != len(shown) {
			t.Errorf("%s: got %d, want %d", json, got, len(shown))
		}
	}
}
