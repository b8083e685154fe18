package jsonenc

import (
	"strings"
	"testing"
)

func TestMeasureKnowsWhatJavaScriptLengthens(t *testing.T) {
	for json, shown := range map[string]string{
		`1e20`: "100000000000000000000", `1E21`: "1e+21", `-1e-6`: "-0.000001", "\"\xff\"": "\"\uFFFD\"", `["\\",null]`: "[\n  \"\\\\\",\n  null\n]",
	} {
		if got, want := Measure(json, 0, StringBound), (Measurement{len(shown), strings.Contains(json, "null")}); got != want {
			t.Errorf("%s: got %v, want %v", json, got, want)
		}
	}
}
