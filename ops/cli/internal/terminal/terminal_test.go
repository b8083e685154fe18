package terminal

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"
)

func TestHarmless(t *testing.T) {
	for text, want := range map[string]string{
		"鹊桥 👩‍💻\tkept\r\n":     "鹊桥 👩‍💻\tkept\n",
		"\x1b[1;31mred\x1b[0m": "red",
		"\x1b[2J\x07\x7f":      `\u001b[2J\u0007\u007f`,
		"\x1b\x1b[0m[2J":       `\u001b[2J`,
		"a\rb\u009bc\u202ed":   `a\u000db\u009bc\u202ed`,
		"raw \x9b byte":        "raw \ufffd byte",
	} {
		if got := Harmless(text); got != want {
			t.Errorf("Harmless(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzHarmless(f *testing.F) {
	f.Add("\x1b[31m\x1b]0;title\x07\r\n\u009b\u2066\\\x7f\xff")
	f.Fuzz(func(t *testing.T, text string) {
		got := Harmless(text)
		steers := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, steers) {
			t.Errorf("Harmless(%q) = %q", text, got)
		}
		encoded, _ := json.Marshal(text)
		var decoded string
		if err := json.Unmarshal([]byte(Harmless(string(encoded))), &decoded); err != nil || decoded != string([]rune(text)) {
			t.Errorf("JSON of %q came back as %q, %v", text, decoded, err)
		}
	})
}

func TestTableAlignsWideCharactersAndCutsTheLastColumn(t *testing.T) {
	var screen strings.Builder
	p := &Printer{w: &screen, width: 30}
	p.Table([]string{"NAME", "NOTE"}, [][]Span{
		{Bold("鹊桥🐦"), Plain(strings.Repeat("长", 20))},
		{Bold("e\u0301"), Plain("two\nlines")},
	})
	want := "NAME    NOTE\n鹊桥🐦  长长长长长长长长长...\ne\u0301       two lines\n"
	if screen.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &screen, want)
	}
}

func TestProgress(t *testing.T) {
	erase := func(width int) string { return "\r" + strings.Repeat(" ", width) + "\r" }
	for name, test := range map[string]struct {
		width   int
		reports []string // one every 400 ms
		then    time.Duration
		want    string
	}{
		"quick work on a terminal": {width: 80, then: 400 * time.Millisecond},
		"slow work on a terminal": {
			width: 80, reports: []string{"a", "b", "c"},
			want: "Work (0s) b" + erase(11) + "Work (1s) c" + erase(11),
		},
		"a narrow terminal":    {width: 8, then: 600 * time.Millisecond, want: "Work..." + erase(7)},
		"quick work in a pipe": {then: 4 * time.Second},
		"slow work in a pipe":  {then: time.Minute, want: "Work...\n"},
		"reports in a pipe":    {reports: []string{"a", "b", "c", "d"}, then: time.Minute, want: "Work: a\nWork: d\n"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var screen strings.Builder
				progress := (&Printer{w: &screen, width: test.width}).StartProgress("Work")
				for _, report := range test.reports {
					progress.Report(report)
					time.Sleep(400 * time.Millisecond)
				}
				time.Sleep(test.then)
				progress.Stop()
				progress.Report("too late")
				time.Sleep(time.Hour)
				if screen.String() != test.want {
					t.Errorf("got %q, want %q", &screen, test.want)
				}
			})
		})
	}
}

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
