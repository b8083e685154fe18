package signature

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSummary(t *testing.T) {
	for description, want := range map[string]string{
		"Reads a file. It must exist.":                             "Reads a file.",
		"\r\n\r\n   Reads a\r\n   file\r\n\r\nMore":                "Reads a file",
		"Opens a file, e.g. main.go (i.e. code). More.":            "Opens a file, e.g. main.go (i.e. code).",
		"Needs v1.2 of example.com! More":                          "Needs v1.2 of example.com!",
		"读取文件。文件必须存在。":                                             "读取文件。",
		"# Purpose\n\n**Lists** the `*.go` files. More.":           "Lists the *.go files.",
		"Opens [a page](https://example.com/a). More.":             "Opens a page.",
		"## Only a heading":                                        "Only a heading",
		"```\n# code\n```\n---\n<usecase>\nSends mail\n</usecase>": "Sends mail",
		"- Fast search\n- Any size":                                "Fast search",
		"Use it to:\n- plan\n- build":                              "Use it to: plan",
		"Gets a user\nArgs:\n  id: who":                            "Gets a user",
		"Red\x1b\u202e\x00 text\u2028here":                         "Red text here",
		" \n":                                                      "The title",
	} {
		definition, _ := json.Marshal(map[string]string{"description": description, "title": "The title"})
		if got := Summary(definition); got != want {
			t.Errorf("%q gave %q, want %q", description, got, want)
		}
	}
}

func TestSummaryOfOddDefinitions(t *testing.T) {
	for definition, want := range map[string]string{
		`{"description":7,"annotations":{"title":"Hint"}}`: "Hint",
		`[]`: "",
		`{"description":"` + strings.Repeat("word ", 30) + `"}`:  strings.Repeat("word ", 10) + "word…",
		`{"description":"` + strings.Repeat("字", 100_000) + `"}`: strings.Repeat("字", maxSummaryLimit) + "…",
	} {
		if got := Summary([]byte(definition)); got != want {
			t.Errorf("%.60s gave %q, want %q", definition, got, want)
		}
	}
}

func TestASummaryEndsWithItsPhrase(t *testing.T) {
	const more = ", together with each of the many things that a reader has no use for."
	for text, want := range map[string]string{
		"Lists the open pages of the current browser window.":                                         "Lists the open pages of the current browser window.",
		"Lists the open pages of the current browser window" + more:                                   "Lists the open pages of the current browser window…",
		"Lists the open pages of the window, titles addresses sizes owners states colours histories.": "Lists the open pages of the window…",
		strings.Repeat("字", 44) + "，" + strings.Repeat("文", 40):                                       strings.Repeat("字", 44) + "…",
	} {
		if got := FirstSentence(text, 40); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
