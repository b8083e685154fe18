package terminal

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func TestVisibleJSONHidesNothingAndKeepsTheValue(t *testing.T) {
	for value, want := range map[string]string{
		"{ \"a\" :\r\n\t\"合約 b\" }":                   `{"a":"合約 b"}`,
		`"\u002fetc\/\u5408\ud83d\udc26"`:             `"/etc/合🐦"`,
		`"\u001b[8m \n \\u0041 \u0022 \u005c \ud800"`: `"\u001b[8m \n \\u0041 \u0022 \u005c \ud800"`,
		"\"a\u202eb\u200bc\u3164\u2800\ufe0f\u00a0\"": `"a\u202eb\u200bc\u3164\u2800\ufe0f\u00a0"`,
		"\"\U000E0041\u009b\u2028\x7f\"":              `"\udb40\udc41\u009b\u2028\u007f"`,
		`"` + strings.Repeat(" ", 40) + `"`:           `"` + strings.Repeat(`\u0020`, 40) + `"`,
	} {
		got := VisibleJSON([]byte(value))
		var before, after any
		if json.Unmarshal([]byte(value), &before) != nil || json.Unmarshal([]byte(got), &after) != nil || !reflect.DeepEqual(before, after) || got != want {
			t.Errorf("%q is shown as %q, want %q", value, got, want)
		}
	}
}
