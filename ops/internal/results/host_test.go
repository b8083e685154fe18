package results

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"queqiao-mcp/ops/internal/caller"
)

func on(host caller.Host, maxBytes int) Limits {
	return Limits{Caller: owner, Workspace: workspace, Host: host, MaxBytes: maxBytes}
}

func callAsText(t *testing.T, result string, l Limits) int {
	t.Helper()
	return indentedSize(t, string(WrapCall([]byte(result), l.Workspace, l.Hint)))
}

func TestStructuredContentIsBoundedAsAnOlderHostIndentsIt(t *testing.T) {
	s := newStore(t)
	result := structured(`{"grid":[` + strings.Repeat("[1,2,3],", 5800) + `[]]}`)
	if len(result) > 47_000 || callAsText(t, result, on(caller.TextHost, 0)) < 200_000 {
		t.Fatal("the result no longer shows the fault")
	}
	same(t, "on a newer host", fitted(t, s.FitCall, result, on(caller.NativeHost, 50_000)).Raw, result)

	answer := fitted(t, s.FitCall, result, on(caller.TextHost, 50_000))
	if size := callAsText(t, answer.Raw, on(caller.TextHost, 0)); size > 50_000 || size < 49_000 {
		t.Errorf("the model gets %d bytes", size)
	}
}

func TestAnOlderHostGetsAResultWholeUpToTheLastByte(t *testing.T) {
	s, l := newStore(t), on(caller.TextHost, 0)
	l.Hint = `Call "f".`
	text := strings.Repeat("中/", 500)
	result := structured(`{"a":[1,{}]}`, textBlock(text))
	escaped := strings.NewReplacer("中", `\u4e2d`, "/", `\/`, ":", " : ").Replace(result) // JavaScript undoes these
	for _, sent := range []string{result, escaped} {
		l.MaxBytes = callAsText(t, result, l)
		same(t, "at the limit", sameJSON(fitted(t, s.FitCall, sent, l).Raw, sent), true)
		l.MaxBytes--
		same(t, "one byte over", marker(fitted(t, s.FitCall, sent, l)).Exists(), true)
	}
}

// randomEntries returns blocks of every kind, all but the last of which a native host accepts.
func randomEntries(random *rand.Rand) (blocks []string) {
	for range random.IntN(12) {
		text := randomText(random, random.IntN(1<<random.IntN(12)))
		blocks = append(blocks, []string{
			textBlock(text),
			imageBlock(text),
			`{"type":"text","annotations":{"audience":["user"]},"text":` + quote(text) + `}`,
			`{"type":"resource","resource":{"uri":"x:1","text":` + quote(text) + `}}`,
			`{"type":"resource_link","uri":"x:1","name":"n","_meta":{"a":[[[` + strings.Repeat("[1],", len(text)/20) + `2]]]}}`,
			`{"type":"hologram"}`,
		}[random.IntN(6)])
	}
	return blocks
}

func TestWhatIsShownAsTextIsWithinTheBound(t *testing.T) {
	s, random := newStore(t), rand.New(rand.NewPCG(5, 6))
	for range 300 {
		l := on(caller.Host(random.IntN(2)), 1500+random.IntN(1<<random.IntN(15)))
		l.Workspace, l.Hint = strings.Repeat("w", 1+random.IntN(64)), randomText(random, random.IntN(2)*30)
		blocks := randomEntries(random)

		result := `{"_meta":{"a":[1]},"isError":true,"more":{"b":[2]},` + structured(`{"n":[1,2]}`, blocks...)[1:]
		answer := fitted(t, s.FitCall, result, l)
		if !isCallToolResult(parseResult(answer.Raw)) || l.Host == caller.TextHost {
			same(t, fmt.Sprint("a call within ", l.MaxBytes), callAsText(t, answer.Raw, l) <= l.MaxBytes, true)
		}

		l.Hint = ""
		messages := `{"messages":[{"role":"user","content":` + strings.Join(append(blocks, "{}"), `},{"role":"user","content":`) + `}]}`
		for _, fit := range []func([]byte, Limits) ([]byte, error){s.FitPrompt, s.FitAnswer} {
			shown := `{"workspaceId":"` + l.Workspace + `",` + fitted(t, fit, messages, l).Raw[1:]
			same(t, fmt.Sprint("an object within ", l.MaxBytes), indentedSize(t, shown) <= l.MaxBytes, true)
		}
	}
}

func TestNullMembersDoNotTurnAnImageIntoText(t *testing.T) {
	s := newStore(t)
	for _, size := range []int{3, 1_500_000} {
		image := strings.TrimSuffix(imageBlock(strings.Repeat("i", size)), "}")
		result := `{"_meta":null, "isError":null,"content":[` + image + `, "annotations":null , "_meta":null,"own":null},` +
			`{"annotations":{"priority":null},"type":"text","text":"null"}],"structuredContent":{"a":null,"b":1}, "_meta":null }`
		want := `{"content":[` + image + `,"own":null},{"annotations":{},"type":"text","text":"null"}],"structuredContent":{"a":null,"b":1}}`
		for _, host := range []caller.Host{caller.NativeHost, caller.MCPHost} {
			same(t, "answer", fitted(t, s.FitCall, result, on(host, 50_000)).Raw, want)
		}
	}
	small := `{"_meta":null,"content":[]}`
	same(t, "on an older host", fitted(t, s.FitCall, small, on(caller.TextHost, 50_000)).Raw, content())
}

func TestAnInvalidResultIsBoundedAsText(t *testing.T) {
	s := newStore(t)
	result := content(imageBlock(strings.Repeat("i", 1_500_000)), `{"type":"hologram"}`)
	answer := fitted(t, s.FitCall, result, on(caller.NativeHost, 50_000))
	_, data := savedFile(t, answer.Get("content.0.text"))
	same(t, "the file's size", len(data), 1_500_000)
	same(t, "the unknown block", answer.Get("content.1").Raw, `{"type":"hologram"}`)
	same(t, "a client of serve has no such test", fitted(t, s.FitCall, result, on(caller.MCPHost, 50_000)).Raw, result)
}

// The verdicts are those of isCallToolResult in @modelcontextprotocol/server 2.0.0.
func TestIsCallToolResult(t *testing.T) {
	image := func(data string) string { return content(`{"type":"image","mimeType":"","data":"` + data + `"}`) }
	annotated := func(member string) string { return content(`{"type":"text","text":"","annotations":{` + member + `}}`) }
	link := func(members string) string { return content(`{"type":"resource_link","uri":""` + members + `}`) }
	resource := func(members string) string { return content(`{"type":"resource","resource":{` + members + `}}`) }
	for want, results := range map[bool][]string{
		true: {
			`{"content":[],"structuredContent":null,"other":null,"isError":false,"_meta":{"a":null}}`,
			image(""), image("YQ"), image("YQ=="), image(`Y W\nI = `), image(`ab\/+`),
			annotated(`"audience":["user"],"priority":1,"lastModified":"2024-02-29T23:59:59.5+08:00"`),
			link(`,"name":"","size":1.5,"icons":[{"src":"","sizes":["any"],"theme":"dark"}]`),
			resource(`"uri":"","text":"","blob":null`), resource(`"uri":"","text":null,"blob":"YQ"`),
		},
		false: {
			`[]`, `{}`, `{"content":null}`, `{"content":[null]}`, `{"content":[],"isError":0}`, `{"content":[],"_meta":[]}`,
			content(`{"type":"hologram"}`), content(`{"type":"text","text":null}`), content(`{"type":"image","data":""}`),
			image("Y"), image("YQ="), image("YQ==YQ=="), image("YWJj===="), image("a-b_"), image("data:image/png;base64,YQ=="),
			annotated(`"audience":["model"]`), annotated(`"priority":2`), annotated(`"lastModified":"2025-01-01T00:00:00"`),
			annotated(`"lastModified":"2025-02-29T00:00:00Z"`), annotated(`"lastModified":"2025-01-01T0:00:00Z"`),
			link(""), link(`,"name":"","size":"1"`), link(`,"name":"","icons":[{}]`),
			resource(`"text":""`), resource(`"uri":"","blob":"?"`),
		},
	} {
		for _, result := range results {
			same(t, result, isCallToolResult(parseResult(result)), want)
		}
	}
}

func TestHintIsTheLastBlockWhereTheHostWouldDropIt(t *testing.T) {
	s := newStore(t)
	for _, host := range []caller.Host{caller.TextHost, caller.NativeHost, caller.MCPHost} {
		l := on(host, 2000)
		l.Hint = "The signature is " + strings.Repeat("f", 300)
		for _, result := range []string{
			`{"isError":true}`, `{"content":[ ],"isError":true}`, content(textBlock("No.")), content(textBlock(strings.Repeat("x", 1900))),
		} {
			answer := fitted(t, s.FitCall, result, l)
			same(t, "the last block is the hint", answer.Get("content|@reverse|0.text").Str == l.Hint, host != caller.TextHost)
			same(t, "within the bound", len(answer.Raw) <= l.MaxBytes, true)
		}
		same(t, "with no list to add to", fitted(t, s.FitCall, `{"content":"No."}`, l).Raw, `{"content":"No."}`)
	}
}

func TestLargeIntegersCrossQueqiaoAsStrings(t *testing.T) {
	const sent = `[9007199254740991,9007199254740992,-12345678901234567890,0.12345678901234567890,"9007199254740992"]`
	const carried = `[9007199254740991,"9007199254740992","-12345678901234567890",0.12345678901234567890,"9007199254740992"]`
	s := newStore(t)
	for host, want := range map[caller.Host]string{caller.TextHost: carried, caller.NativeHost: carried, caller.MCPHost: sent} {
		for _, text := range []string{"short " + sent, strings.Repeat(fiveKB, 2), strings.Repeat(fiveKB, 5)} { // as it is, decoded, cut
			result := `{"_meta":{"ids":` + sent + "}," + structured(`{"ids":`+sent+"}", textBlock(text))[1:]
			answer := fitted(t, s.FitCall, result, on(host, 20_000))
			same(t, "_meta", answer.Get("_meta.ids").Raw, want)
			if !marker(answer).Exists() {
				same(t, "whole", answer.Get("structuredContent.ids").Raw+answer.Get("content.0.text").Str, want+text)
				continue
			}
			value, err := s.Load(owner, marker(answer).Get("handle").Str)
			same(t, "error", err, nil)
			same(t, "what a script loads", value.Data, `{"ids":`+sent+"}")
		}
		for _, fit := range []func([]byte, Limits) ([]byte, error){s.FitAnswer, s.FitPrompt, s.FitResource} {
			same(t, "another answer", fitted(t, fit, `{"ids":`+sent+"}", on(host, 20_000)).Get("ids").Raw, want)
		}
	}

	l := on(caller.TextHost, 0)
	result := structured("[" + strings.Repeat("9007199254740993,", 100) + "1]")
	l.MaxBytes = callAsText(t, result, l) + 199
	same(t, "the quotes count", marker(fitted(t, s.FitCall, result, l)).Exists(), true)
}

func TestAServerDoesNotSpeakAsTheConnector(t *testing.T) {
	s := newStore(t)
	const theirs = `"mcp/www_authenticate":[],"openai/outputTemplate":"ui://a","ui":{},"UI/resourceUri":"","\u006dcp/x":1,` +
		`"io.modelcontextprotocol/serverInfo":{},"` + markerKey + `":{"handle":"r_theirs"}`
	const own = `"com.example/ui":1,"guide":{"ui":null}`
	build := func(meta, text string) string {
		return `{"content":[{"type":"resource","resource":{"uri":"x:1","text":"",` + meta + `},` + meta + `},` + textBlock(text) + `],` +
			`"structuredContent":{"_meta":{"ui":null}},` + meta + "}"
	}
	for _, host := range []caller.Host{caller.TextHost, caller.NativeHost, caller.MCPHost} {
		sent := `"_meta":{` + theirs + "," + own + "}"
		same(t, "whole", fitted(t, s.FitCall, build(sent, "a"), on(host, 4000)).Raw, build(`"_meta":{`+own+"}", "a"))
		cut := fitted(t, s.FitCall, build(sent, fiveKB), on(host, 4000))
		same(t, "cut", cut.Get("_meta|@keys").Raw, `["com.example/ui","guide","`+markerKey+`"]`)
		same(t, "the handle is ours", isKept(s, marker(cut).Get("handle").Str), true)
		same(t, "a resource", fitted(t, s.FitResource, `{"contents":[],"\u005fmeta":{`+theirs+"}}", on(host, 4000)).Raw, `{"contents":[]}`)
	}
}

func TestNullIsNoAnswer(t *testing.T) {
	for _, host := range []caller.Host{caller.TextHost, caller.NativeHost, caller.MCPHost} {
		same(t, "answer", fitted(t, newStore(t).FitCall, structured("null", textBlock("a")), on(host, 4000)).Raw, content(textBlock("a")))
	}
}

func TestLinksCountTowardTheBound(t *testing.T) {
	s := newStore(t)
	links := numbered(`{"type":"resource_link","uri":"x:%d","name":"n"}`, 200)
	answer := fitted(t, s.FitCall, content(links...), limit(2000))
	contains(t, documentOf(t, s, answer, 2000), links[199])
	same(t, "a limit too low for a notice lets a link pass", fitted(t, s.FitCall, content(links[:9]...), limit(10)).Raw, content(links[:9]...))
}
