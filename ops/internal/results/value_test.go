package results

import (
	"fmt"
	"strings"
	"testing"

	"queqiao-mcp/ops/internal/caller"
)

func structured(json string, blocks ...string) string {
	return `{"content":[` + strings.Join(blocks, ",") + `],"structuredContent":` + json + `}`
}

type textAndData struct{ Text, Data string }

func of(v Value) textAndData { return textAndData{v.Text, v.Data} }

func embedded(text string) string {
	return `{"type":"resource","resource":{"uri":"x:1","text":` + quote(text) + `}}`
}

const fence = "```"

var values = map[string]struct {
	result string
	want   textAndData
	repeat bool // the structured content is left out of the document
}{
	"plain text":      {content(textBlock("a"), imageBlock("png"), textBlock("b")), textAndData{"a\nb", ""}, false},
	"no content":      {`{}`, textAndData{}, false},
	"JSON text":       {content(textBlock("\uFEFF [1]\r\n")), textAndData{"\uFEFF [1]\r\n", "[1]"}, false},
	"almost JSON":     {content(textBlock("[1] and more")), textAndData{"[1] and more", ""}, false},
	"null structure":  {structured("null", textBlock("7")), textAndData{"7", "7"}, false},
	"own structure":   {structured(`{"a":1}`, textBlock("[2]")), textAndData{"[2]", `{"a":1}`}, false},
	"only structure":  {structured(`{"a":""}`), textAndData{"", `{"a":""}`}, false},
	"two members":     {structured(`{"text":"hi","n":1}`, textBlock("hi")), textAndData{"hi", `{"text":"hi","n":1}`}, false},
	"another text":    {structured(`{"text":"ho"}`, textBlock("hi")), textAndData{"hi", `{"text":"ho"}`}, false},
	"another integer": {structured(`[9007199254740993]`, textBlock("[9007199254740992]")), textAndData{"[9007199254740992]", `[9007199254740993]`}, false},
	"a longer list":   {structured(`{"result":["a","b"]}`, textBlock("a")), textAndData{"a", `{"result":["a","b"]}`}, false},

	"a resource":          {content(textBlock("Fetched."), embedded("a\nb"), textBlock("")), textAndData{"Fetched.\na\nb\n", ""}, false},
	"a JSON resource":     {content(textBlock("Fetched."), embedded(`{"a":1}`)), textAndData{"Fetched.\n" + `{"a":1}`, `{"a":1}`}, false},
	"JSON and a resource": {content(textBlock("[1]"), embedded("[2]")), textAndData{"[1]\n[2]", "[1]"}, false},
	"a list of blocks":    {content(textBlock("{\n}"), textBlock("2")), textAndData{"{\n}\n2", "[{\n},2]"}, false},
	"a list with a title": {content(textBlock("Found"), textBlock("2"), textBlock("{}"), textBlock("[NaN]")), textAndData{"Found\n2\n{}\n[NaN]", "[{},[null]]"}, false},
	"lines of one block":  {content(textBlock("1\n2")), textAndData{"1\n2", ""}, false},
	"a section":           {content(textBlock("### Page\n- a\n### Result\n[1]\n\n### Ran")), textAndData{"### Page\n- a\n### Result\n[1]\n\n### Ran", "[1]"}, false},
	"a section of words":  {content(textBlock("### Result\nundefined")), textAndData{"### Result\nundefined", ""}, false},
	"a heading in prose":  {content(textBlock("a\n### Result\n1")), textAndData{"a\n### Result\n1", ""}, false},
	"not finite":          {content(textBlock(`["\"NaN", NaN, -Infinity]`)), textAndData{`["\"NaN", NaN, -Infinity]`, `["\"NaN", null, -1e999]`}, false},
	"the word NaN":        {content(textBlock("NaN")), textAndData{"NaN", ""}, false},

	"wrapped text":   {structured(`{"content":"\u4e2d\n"}`, textBlock("中\n")), textAndData{"中\n", ""}, true},
	"wrapped JSON":   {structured(`{"result":"[1]"}`, textBlock("[1]")), textAndData{"[1]", "[1]"}, true},
	"a version":      {structured(`{"version":"1.10"}`, textBlock("1.10")), textAndData{"1.10", `"1.10"`}, true},
	"the word true":  {structured(`{"result":"true"}`, textBlock("true")), textAndData{"true", `"true"`}, true},
	"a number":       {structured(`{"result":1.10}`, textBlock("1.10")), textAndData{"1.10", `{"result":1.10}`}, true},
	"wrapped blocks": {structured(`{"content":[{"text":"hi","type":"text"}]}`, textBlock("hi")), textAndData{"hi", ""}, true},
	"the same JSON":  {structured(`{"b":1.0,"a":"\u4e2d"}`, textBlock(`{"a": "中", "b": 1}`)), textAndData{`{"a": "中", "b": 1}`, `{"b":1.0,"a":"\u4e2d"}`}, true},
	"after a title":  {structured(`{"a":1}`, textBlock("Found:"), textBlock(`{"a":1}`)), textAndData{"Found:\n" + `{"a":1}`, `{"a":1}`}, true},
	"named JSON":     {structured(`{"rows":[1,2]}`, textBlock("[1, 2]")), textAndData{"[1, 2]", `{"rows":[1,2]}`}, true},
	"a block each":   {structured(`{"result":["a",{"b":1}]}`, textBlock("a"), textBlock(`{"b":1}`)), textAndData{"a\n" + `{"b":1}`, `{"result":["a",{"b":1}]}`}, true},
}

func TestValueIsTheSameBeforeAndAfterStoring(t *testing.T) {
	s := newStore(t)
	for name, c := range values {
		t.Run(name, func(t *testing.T) {
			same(t, "value", of(CallValue([]byte(c.result))), c.want)
			handle, err := s.Put([]byte(c.result), limit(1000))
			same(t, "error", err, nil)
			loaded, err := s.Load(owner, handle)
			same(t, "error", err, nil)
			same(t, "loaded text", loaded.Text, c.want.Text)
			if loaded.Data != c.want.Data && !sameJSON(loaded.Data, c.want.Data) {
				t.Errorf("loaded data %s, want %s", loaded.Data, c.want.Data)
			}
			document := strings.Join(pages(t, s, handle, "", 1000), "")
			if r := decode(c.result, toolCall); r.structured.exists() {
				same(t, "the document is the text alone", document == c.want.Text, c.repeat)
			}
			_, err = s.Load(caller.Identity{Name: "other"}, handle)
			contains(t, err.Error(), "handle_not_found")
		})
	}
}

func TestDataInAFence(t *testing.T) {
	block := func(language, text string) string { return fence + language + "\r\n" + text + "\r\n" + fence + "\n" }
	for text, want := range map[string]string{
		"Script ran on page and returned:\n" + block("json", `{"a":"`+fence+`"}`) + "Done.": `{"a":"` + fence + `"}`,
		block("js", "f()") + block("JSON", "1"):                                             "1",
		block("json", "1") + block("json", "2"):                                             "",
		block("json", "undefined"):                                                          "",
		block("", "1"):                                                                      "",
		fence + "json\n1":                                                                   "",
	} {
		same(t, text, CallValue([]byte(content(textBlock(text)))).Data, want)
	}
}

func TestResourceValue(t *testing.T) {
	got := ResourceValue([]byte(`{"contents":[{"uri":"x:1","text":"[1,"},{"uri":"x:2","blob":"YQ=="},{"uri":"x:3","text":"2]"}]}`))
	same(t, "value", of(got), textAndData{"[1,\n2]", "[1,\n2]"})
}

func TestLoadReachesAnEmbeddedResource(t *testing.T) {
	s := newStore(t)
	result := content(textBlock("Downloaded."), `{"type":"resource","resource":{"uri":"x:1","text":"`+fiveKB+`"}}`)
	value, err := s.Load(owner, marker(fitted(t, s.FitCall, result, limit(1000))).Get("handle").Str)
	same(t, "error", err, nil)
	contains(t, value.Text, "Downloaded.\n", fiveKB)
}

func TestLoadGivesTheWholeResult(t *testing.T) {
	s := newStore(t)
	result := `{"content":[` + textBlock("a\n") + "," + imageBlock("png") + "," + textBlock("北") + `],"_meta":{"k":1}}`
	handle, err := s.Put([]byte(result), limit(1000))
	same(t, "error", err, nil)
	value, err := s.Load(owner, handle)
	same(t, "error", err, nil)
	same(t, "result", value.Outline().JSON, result)
}

func TestAnOutlineLeavesOutLongTexts(t *testing.T) {
	s, long := newStore(t), "😀"+fiveKB
	result := structured(`{"content":`+quote("北\n"+long)+"}", textBlock("北"), imageBlock("png"), textBlock(long))
	o := CallValue([]byte(result)).Outline()
	same(t, "JSON", o.JSON, content(textBlock("北"), imageBlock("png"), textBlock("")))
	same(t, "cuts", fmt.Sprint(o.Cuts), "[[2 2 5004]]")
	same(t, "wrapper", o.Wrapper.Repeats+" in "+*o.Wrapper.Key, "text in content")

	handle, err := s.Put([]byte(result), limit(1000))
	same(t, "error", err, nil)
	loaded, err := s.Load(owner, handle)
	same(t, "error", err, nil)
	same(t, "loaded", fmt.Sprint(loaded.Text, loaded.Outline().JSON, loaded.Outline().Cuts), fmt.Sprint("北\n"+long, o.JSON, o.Cuts))
}

func BenchmarkValueOfALog(b *testing.B) {
	const line = "2026-01-01T00:00:00Z INFO service=checkout served a page in 12 ms\n"
	result := []byte(content(textBlock(strings.Repeat(line, 25<<20/len(line)))))
	b.ReportAllocs()
	for b.Loop() {
		CallValue(result).Outline()
	}
}
