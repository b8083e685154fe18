package results

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestResultThatFitsIsUnchanged(t *testing.T) {
	s := newStore(t)
	for name, result := range map[string]string{
		"odd":              `{"z":1234567890123456, "content":[{"type":"hologram"}],"a":1.0}`,
		"at the limit":     content(textBlock(strings.Repeat("x", 1000))),
		"longer as JSON":   content(`{"type":"text","text":"` + strings.Repeat(`\u4e2d\n`, 250) + `"}`),
		"with a structure": `{"content":[` + textBlock(strings.Repeat("x", 993)) + `],"structuredContent":{"a":1}}`,
		"with links":       content(numbered(`{"type":"resource_link","uri":"x:%d","name":"n"}`, 20)...),
	} {
		raw := []byte(result)
		answer, err := s.FitCall(raw, limit(1000))
		if err != nil || string(answer) != result {
			t.Errorf("%s: got %.100s, %v", name, answer, err)
		}
	}
	if _, err := os.Stat(s.brief.Dir); !os.IsNotExist(err) {
		t.Errorf("the disk was touched: %v", err)
	}
}

func TestOneByteOverIsTruncated(t *testing.T) {
	for _, result := range []string{
		content(textBlock(strings.Repeat("中", 333) + "xx")),
		`{"content":[` + textBlock(strings.Repeat("x", 994)) + `],"structuredContent":{"a":1}}`,
	} {
		same(t, "truncated", marker(fitted(t, newStore(t).FitCall, result, limit(1000))).Exists(), true)
	}
}

func TestTruncatedCall(t *testing.T) {
	s, long := newStore(t), strings.Repeat("\"行\"\n", 2000)
	link := `{"type":"resource_link","uri":"file:///a","name":"a"}`
	answer := fitted(t, s.FitCall, `{"_meta":{"trace":9007199254740993},"isError":true,"extra":[1],"content":[`+
		link+","+textBlock("first")+","+textBlock("")+","+textBlock(long)+
		`],"structuredContent":{"z":[12345678901234567890,{}],"a":"\u4e2d\u003c\ud800"," ":"\u4e2d\n"}}`, limit(2000))

	document := documentOf(t, s, answer, 2000)
	same(t, "document", strings.Replace(document, long, "LONG", 1), `first

LONG
{
  "z": [
    12345678901234567890,
    {}
  ],
  "a": "\u4e2d\u003c\ud800",
  " ": "中\n"
}`)
	next := marker(answer).Get("nextOffset")
	same(t, "start", answer.Get("content.0.text").Str, document[:next.Int()])
	same(t, "the room is used", len(answer.Raw) > 1900, true)
	same(t, "kept", answer.Get("[isError,_meta.trace,extra,content.1,structuredContent]").Raw,
		`[true,"9007199254740993",[1],`+link+`]`)
	contains(t, answer.Get("content.2.text").Str, `"read"`, "await read("+marker(answer).Get("handle").Raw+")", "offset "+next.Raw)

	var decoded mcp.CallToolResult
	if err := json.Unmarshal([]byte(answer.Raw), &decoded); err != nil || len(decoded.Content) != 3 {
		t.Errorf("the SDK reads %d blocks, %v", len(decoded.Content), err)
	}
}

func TestNothingIsUnboundedOrLost(t *testing.T) {
	giant := strings.Repeat("giant ", 20_000)
	many := func(format string) string { return strings.Join(numbered(format, 10_000), ",") }
	for name, c := range map[string]struct{ result, inAnswer, inDocument string }{
		"tiny blocks":   {content(numbered(`{"type":"text","text":"%d"}`, 100_000)...), `0\n1\n2`, "99998\n99999"},
		"empty blocks":  {content(strings.Repeat(textBlock("")+",", 9999) + textBlock("")), `\n\n`, "\n\n"},
		"annotated":     {content(many(`{"type":"text","text":"t","_meta":{"n":%d}}`)), `"text":"t","_meta":{"n":0}`, `{"n":9999}`},
		"links":         {content(many(`{"type":"resource_link","uri":"x:%d","name":"n"}`)), `"uri":"x:0"`, `"uri":"x:9999"`},
		"tiny images":   {content(many(`{"type":"image","data":"AAAA","mimeType":"image/png","n":%d}`)), `Saved`, `"n":9999`},
		"embedded text": {content(`{"type":"resource","resource":{"uri":"x:1","text":"` + giant + `\n"}}`), `x:1`, giant + "\n"},
		"unknown block": {content(textBlock("hi"), `{"type":"hologram","rays":"`+giant+`"}`), `"hi`, giant},
		"unknown field": {`{"content":[],"big":"` + giant + `","small":1}`, `"small":1`, giant},
		"many fields":   {"{" + many(`"k%d":0`) + "}", `"k0":0`, `"k9999":0`},
		"giant _meta":   {`{"_meta":{"big":"` + giant + `","small":1}}`, `"_meta":{"small":1,`, giant},
		"odd _meta":     {`{"_meta":"` + giant + `"}`, "", giant},
		"no content":    {`{"structuredContent":{"a":"` + giant + `"}}`, "", giant},
		"odd content":   {`{"content":"` + giant + `"}`, "", giant},
		"odd entries":   {content("7", "null", quote(giant)), "", "7\nnull\n"},
		"odd text":      {content(`{"type":"text","text":["` + giant + `"]}`), "", giant},
		"not an object": {quote(giant), "", giant},
		"half a pair":   {content(`{"type":"text","text":"\ud83d\u4e2d` + "\xff" + giant + `"}`), "", "\uFFFD中\uFFFDgiant"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			answer := fitted(t, s.FitCall, c.result, toFiles)
			contains(t, answer.Raw, c.inAnswer)
			contains(t, documentOf(t, s, answer, 50_000), c.inDocument)
			same(t, "first block", answer.Get("content.0.type").Str, "text")
		})
	}
}

func TestDeepNestingIsStoredWithoutIndentation(t *testing.T) {
	deep := strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)
	same(t, "text", indent(deep), deep)
}

func TestTruncatedResourceKeepsItsShape(t *testing.T) {
	s, long := newStore(t), strings.Repeat("long ", 1000)
	answer := fitted(t, s.FitResource, `{"contents":[{"uri":"x:1","text":"short"},`+
		`{"uri":"x:2","mimeType":"text/csv","text":"`+long+`"},{"uri":"x:3","text":"last"}]}`, limit(2000))
	document := documentOf(t, s, answer, 2000)
	same(t, "document", document, "short\n"+long+"\nlast")
	same(t, "URIs", answer.Get("contents.#.uri").Raw, `["x:1","x:2","x:3","queqiao-mcp:note"]`)
	same(t, "start", "short\n"+answer.Get("contents.1.text").Str, document[:marker(answer).Get("nextOffset").Int()])
	same(t, "pointer", answer.Get("contents.2.text").Str, "[4 bytes at offset 5007]")
	contains(t, answer.Get("contents.3.text").Str, marker(answer).Get("handle").Str)
}

func TestTruncatedPromptKeepsItsShape(t *testing.T) {
	s, long := newStore(t), strings.Repeat("long ", 1000)
	answer := fitted(t, s.FitPrompt, `{"description":"d","messages":[{"role":"assistant","content":`+textBlock("short")+
		`},{"role":"user","content":{"type":"resource","resource":{"uri":"x:1","text":"`+long+`"}}}]}`, limit(2000))
	same(t, "document", documentOf(t, s, answer, 2000), "short\n"+long)
	same(t, "kept", answer.Get("[description,messages.#.role,messages.1.content.resource.uri]").Raw,
		`["d",["assistant","user","user"],"x:1"]`)
	contains(t, answer.Get("messages.1.content.resource.text").Str, "long long")
	contains(t, answer.Get("messages.2.content.text").Str, marker(answer).Get("handle").Str)
}

func TestFitAnswer(t *testing.T) {
	s, long := newStore(t), strings.Repeat("long ", 1000)
	same(t, "small", fitted(t, s.FitAnswer, `{"b":1, "a":2}`, limit(1000)).Raw, `{"b":1, "a":2}`)

	answer := fitted(t, s.FitAnswer, `{"tool":"`+long+`"}`, limit(1000))
	handle, want := answer.Get("handle").Str, "{\n  \"tool\": \""+long+"\"\n}"
	same(t, "bounded", indentedSize(t, answer.Raw) <= 1000, true)
	same(t, "document", strings.Join(pages(t, s, handle, "", 1000), ""), want)
	same(t, "start", answer.Get("text").Str, want[:answer.Get("nextOffset").Int()])
	same(t, "totalBytes", int(answer.Get("totalBytes").Int()), len(want))
	contains(t, answer.Get("hint").Str, handle)
}

func TestEveryLimitIsKeptOnceTheNoticeFits(t *testing.T) {
	s := newStore(t)
	result := `{"isError":false,"_meta":{"a":1},"content":[` + textBlock(strings.Repeat("\x01é", 1000)) + `]}`
	for maxBytes := 1; maxBytes < 700; maxBytes += 7 {
		answer := fitted(t, s.FitCall, result, limit(maxBytes))
		start := answer.Get("content.0.text").Str
		if start == "" || len(start) > maxBytes || len(answer.Raw) > maxBytes && maxBytes > 560 || !answer.Get("_meta.a").Exists() {
			t.Errorf("limit %d: %s", maxBytes, answer.Raw)
		}
	}
}

func TestAHugeListOfJunkIsNotDecoded(t *testing.T) {
	result := content(strings.Repeat("0,", 600_000) + "7")
	same(t, "blocks", len(decode(result, toolCall).blocks), 0)
	s := newStore(t)
	contains(t, documentOf(t, s, fitted(t, s.FitCall, result, limit(500_000)), 500_000), result)
}

func TestAResultTooDeepToParseIsStoredWhole(t *testing.T) {
	s, result := newStore(t), structured(strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000), textBlock("hi"))
	contains(t, documentOf(t, s, fitted(t, s.FitCall, result, limit(5000)), 5000), result)
}

func TestARepeatedKeyDoesNotEscapeTheBound(t *testing.T) {
	result := content(`{"type":"text","text":"` + fiveKB + `","text":"last"}`)
	same(t, "answer", fitted(t, newStore(t).FitCall, result, limit(1000)).Raw, content(textBlock("last")))
}

func TestOnlyARealNoticeIsFound(t *testing.T) {
	s := newStore(t)
	for _, key := range []string{"", "k"} {
		l := limit(1000)
		l.Key = key
		notice := fitted(t, s.FitCall, content(textBlock(fiveKB)), l).Get("content.1.text").Str
		for _, text := range []string{"a,b\n" + notice + "\nc,d", `{"content":` + quote(notice) + "}", quote(quote(notice))} {
			same(t, text, HasCutNotice([]byte(text)), true)
		}
		same(t, "a script is advised first", strings.Index(notice, `"run"`) < strings.Index(notice, `"read"`), true)
	}
	for _, text := range []string{"The output was truncated: 5 of 9 bytes shown.", "[Truncated: 5 of 9 bytes shown.]", notice("r_…", 5, 9, "a day")} {
		same(t, text, HasCutNotice([]byte(text)), false)
	}
}

func BenchmarkFitSmallCall(b *testing.B) {
	s, result := newStore(b), []byte(content(textBlock("hello")))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.FitCall(result, limit(50_000)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFitCall(b *testing.B) {
	const line = `    uid=1_234 link "A line as in a page snapshot" url="http://127.0.0.1/page/1234"` + "\n"
	result := []byte(content(textBlock(strings.Repeat(line, 4<<20/len(line)))))
	for _, maxBytes := range []int{6_000_000, 50_000} {
		b.Run(fmt.Sprint("4MB within ", maxBytes), func(b *testing.B) {
			s := newStore(b)
			s.brief.MaxBytes = 16 << 20
			for b.Loop() {
				if answer, err := s.FitCall(result, limit(maxBytes)); err != nil || len(answer) > maxBytes {
					b.Fatal(len(answer), err)
				}
			}
		})
	}
}

func TestIndentAgreesWithTheStandardLibrary(t *testing.T) {
	const raw = ` {"a" : [ ], "b":{ },"c":[[1,-2.5e3],{"d":null}],"e,[":"\\\" }","f":true}`
	want, _ := json.MarshalIndent(json.RawMessage(raw), "", "  ")
	same(t, "text", indent(raw), string(want))
}

func TestEscapesCountTowardWhatTheHostCarries(t *testing.T) {
	result := content(textBlock(strings.Repeat("\"", 4<<20)))
	answer, err := newStore(t).FitCall([]byte(result), limit(6_000_000))
	if err != nil || len(answer) > maxCarriedBytes {
		t.Errorf("%d bytes, %v", len(answer), err)
	}
}
