package script

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
)

func TestCodeInEveryForm(t *testing.T) {
	each(t, answer.returns,
		"const n = await 1; return n + 1", "2",
		"return 2 // a comment", "2",
		"1 + 1;", "2",
		"```js\nreturn 2\n```", "2",
		"\n```javascript\r\nreturn `${2}`\r\n```\r\n", "2",
		"```\nasync () => 2\n```", "2",
		"```return 2```", "2",
		"```js return 2```", "2",
		"\uFEFF#!/usr/bin/env queqiao-mcp\nreturn 2", "2",
		"async () => { return 2 };", "2",
		"async function main(given) { return given.city }", "北京",
		"// the entry\nasync function () { return 2 }", "2",
		"export default async function () { return 2 }", "2",
		"// the entry\nexport default async function () { return 2 }", "2",
		"async function main() { return 2 }\n// the end\n", "2",
		"async () => { return 'a://b'.length - 3 }; /* the\nend */", "2",
		"async () => '}//'.length - 1", "2",
		"// This function gives two.\n(async () => { return 2 })();", "2",
		"/* unused */ function unused() { throw 1 }\n(() => 2)() // a call", "2",
		"(async () => { return 2 })();", "2",
		"async function main() { return 2 }\nreturn main()", "2",
		"async function main() { return 2 }\n\nmain().catch(console.error);\n", "2",
		"const main = async () => {\n  return 2\n};\nawait main()", "2",
		"async function main() { return 2 }\n// run it\n  main(); // go", "2",
		"async function main () { return 2 }\nmain()\n  .catch(error => {\n    main()\n  });", "2",
		"const main = () => 2\nmain()", "2",
		"function add() { return 1 }\nif (true) {\nadd()\n}", NoValue,
		"function add() { return 1 }\nconst text = `\nadd()\n`; return text.length", "7",
		"function add() { return 1 }\nadd(); return 2", "2",
		"function add() { return 1 }\nfor (const n of [1])\nadd()", NoValue,
		"function unused() { throw 1 }\n(() => 2)()", "2",
		"const input = 2, read = 0; return input + read", "2",
		"let unused", NoValue,
		`const r = await call("s", "echo", {text: '{"a":2}'}); r.data.a`, "2",
		`const r = await call("s", "echo", {text: "ab"}); const none = r.bytes ?? "none"; r.bytes = 2; [none, r.bytes]`, `["none",2]`,
		`let out = {}; out.a == 1`, "false",
		`let out = {}; out["a"] = 1`, NoValue,
		"const a = 1, b = 2\n;({a, b}) // both\n// the end", `{"a":1,"b":2}`,
		"const a = 1;\n{a, b: 2}", `{"a":1,"b":2}`,
		"const all = [1, 2]\nall.map(n => {\n  n++;\n  return n\n})\n  .join()", "2,3",
		"let n = 1\n+ 1\nconst f = x => x, m = f\n(n)", NoValue,
		"let n = 1 // one; n + 1", NoValue,
		"let n = 0; if (n) n = 1; else n = 2", NoValue,
		"const n = 1; setTimeout(() => {}, n)", NoValue,
		"const o = {}; o.f = () => { throw 1 }; o.f", "[function ]",
		"let n = f(); console.log(n); function f() { return 2 }", NoValue,
		"const two = () => 2\nasync function main({city}) { return two() + city + 'main' }", "2北京main",
		"const two = 2\nasync (given) => two + given.city", "2北京",
		"let n = 0; const main = () => ++n; await Promise.resolve().then(main); n", "1",
		"const page = 'function main() {}'; page.length", "18",
		"export async function main() { return 2 }", "2",
		"export const two = 2\nexport const handler = async () => two", "2",
		"const two = 2;\nexport default async ({city}) => two + city;", "2北京",
		"function go() { return 'export default' }\nexport default go", "export default",
		"function main() { return 2 }\nexport { main };", "2",
		"let n = 0\nexport function add() { n++ }\n[1, 2].forEach(add); n", "2",
		"'use strict'; return arguments.city", "北京",
		"const o = {main: 2}\nfunction main() { return o.main + `main()` } // main()", "2main()",
		"const wrap = f => f, go = 1\nconst handler = wrap(() => 2)\nexport default handler;", "2",
		"const two = () => 2\ntwo", "2",
	)
}

func TestNoFunctionRunsTwice(t *testing.T) {
	const main = "function main() { return [call('s', 'echo')] }\n"
	for _, code := range []string{
		main + "await Promise.all([...main()])",
		main + "const go = true ? main : null; await go()[0]",
		main + "for (const f of [1]) await eval('ma' + 'in()')[0]",
		main + "const text = `${await main /* now */ ()[0]}`",
		main + "const {main: go} = {main}; go``",
		main + "main(); main",
		main + "main()\nexport default main",
		"export default " + main + "void new main",
		"export " + main + "setTimeout(main, 1)",
	} {
		host := newHost()
		if got := host.run(t, code); got.IsError || len(host.sent) != 1 {
			t.Errorf("%s\nsent %d calls, and answered %s", code, len(host.sent), got.Raw)
		}
	}
}

func TestNoIntegerIsRounded(t *testing.T) {
	const id = "2026110000000000301"
	const ids = `const text = '{"id":` + id + `,"edge":[9007199254740991,9007199254740992,1e21,0.12345678901234567890],"名":"` + id + `"}';`
	const types = `return [d.id, ...d.edge, d.名].map(each => (typeof each)[0]).join("") + d.id`
	each(t, answer.returns,
		ids+`const d = (await call("s", "echo", {text})).data;`+types, "bnbnns"+id,
		ids+`const d = (await call("s", "raw", {result: {structuredContent: JSON.parse(text.replace("1e21", "1.5"))}})).data;`+types, "bnbnns"+id,
		ids+`const d = (await call("s", "echo", {text: text.replace("1e21", "NaN")})).data;`+types, "bnbnns"+id,
		ids+`const d = JSON.parse(text);`+types, "bnbnns"+id,
		ids+`const d = JSON.parse(text, (_, value) => value);`+types, "bnbnns"+id,
		`return typeof JSON.parse("`+id+`")`, "bigint",
		`return (await search("", {n: `+id+`n}))[0].n`, id,
		`const id = `+id+`n; return JSON.stringify({id}) + JSON.stringify([id], (_, v) => v) + JSON.stringify([id], (_, v) => typeof v === "bigint" ? "" + v : v)`,
		`{"id":`+id+`}[`+id+`]["`+id+`"]`,
		`return [3n, -(2n ** 70n), 2n].sort((a, b) => a - b).map(Number).slice(1)`, "[2,3]",
		`return ['{`+id+`: 1}', '[0`+id+`]'].map(text => { try { JSON.parse(text) } catch (e) { return e.name } })`, `["SyntaxError","SyntaxError"]`,
	)
	host := newHost()
	result, err := Run(t.Context(), host, `await call("s", "echo", input); console.log(input); return input`, []byte(`{"id":`+id+`}`))
	if got, want := (answer{t, result}), `{"id":`+id+`}`; err != nil || host.sent[0] != "echo "+want || got.text(0) != want || got.text(1) != LogHeading+want {
		t.Errorf("sent %q, and answered %s, %v", host.sent, result.Raw, err)
	}
	each(t, func(a answer, want string) { a.failsWith(append(strings.Split(want, "|"), "No call was sent")...) },
		`call("s", "echo"); await call("s", "echo", {order: {id: `+id+`}})`, `invalid_request|"id" is 2026110000000000300|BigInt|JSON text`,
		`await call("s", "echo", {ids: new Set([1, -(2 ** 53)])})`, "Item 1 of a list is -9007199254740992",
		`await call("s", "echo", {id: BigInt(`+id+`)})`, "may have been rounded already",
		`await call("s", "echo", {amount: Number("1,200")})`, `"amount" is NaN`,
		`await call("s", "echo", {rates: [1 / 0]})`, "is Infinity",
		`await call("s", "echo", {at: new Date("soon")})`, `"at" is an invalid date`,
		`await call("s", "echo", {function: () => 1})`, "is a function",
		`return `+id+`n + 1`, "id + 1n",
		`return 1.5 * 2n`, "id + 1n",
		`return Math.max(1n)`, "id + 1n",
		`return +1n`, "id + 1n",
		`return new Date(1n)`, "id + 1n",
	)
}

func TestCheckRunsNothing(t *testing.T) {
	for code, want := range map[string]string{
		"for (;;);": "",
		"```js\nexport default () => { for (;;); }\n```": "",
		"}); for (;;); (async () => {":                   "",
		"let a\nconst n: number = 1":                     "at line 2: const n: number = 1\n" + noTypeScript,
	} {
		err := Check(t.Context(), code)
		if (err == nil) != (want == "") || err != nil && (!fault.Is(err, fault.InvalidRequest) || !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%s gave %v", code, err)
		}
	}
}

func TestFirstGuessesAtTheAPI(t *testing.T) {
	each(t, answer.returns,
		`return (await tools.s.echo({text: "a"})).text + await call({server: "s", tool: "echo", arguments: {text: "b"}})`, "ab",
		`return [(await search("x")).matches, await tools.search({query: "y", limit: 1})]`, `[[{"query":"x"}],[{"limit":1,"query":"y"}]]`,
	)
}

func TestTheLogSaysWhatWouldBeSilent(t *testing.T) {
	each(t, func(a answer, want string) {
		if log := strings.TrimPrefix(a.text(1), LogHeading); !strings.Contains(log, want) || want == "" && log != "" {
			a.t.Errorf("want %q in the log of %s", want, a.Raw)
		}
	},
		`show(await call("s", "echo", {text: "[1, 2]"})); show({a: 1})`, "[1, 2]\n{\"a\":1}",
		"const two = () => 2\nasync function report() { return two() }", "declares report, and never calls it",
		`try { await call("s", "echo") } catch {}`, "write return",
		`function main() { return arguments.city }`, "Write input.city",
		`return arguments.city`, "",
		`await call("s", "echo", {text: "\uFFFD\uFFFD,\uFFFDB\uFFFD,12"}); throw 1`, "from s echo has unreadable",
		`return call("s", "echo", {text: "cut \uFFFD"})`, "",
		`await call("s", "echo", {text: "\uFFFD".repeat(4)}); return 1`, "have the source saved as UTF-8",
		`await call("s", "echo", {text: "E\0R\0R\0O\0R\0"}); return 1`, `is UTF-16 that was read as UTF-8, so searching it finds nothing. In a script, text.replaceAll("\0", "")`,
		`await call("files", "echo", {text: "\uFFFD\uFFFD\x17S\n\0"}); return 1`, `with read_media_file, and decode them: new TextDecoder("utf-16le")`,
		`await call("files", "echo", {text: "\uFFFD\uFFFD\0E\0R\0R\0O"}); return 1`, `new TextDecoder("utf-16be")`,
		`await call("files", "echo", {text: "a.txt\0b.txt\0"}); return 1`, "",
		`return {mean: 0 / 0, none: null}`, `"mean" is NaN`,
		`return [new Date("soon")]`, "Item 0 of a list is an invalid date",
		`return Number("2026110000000000301")`, "last digits may be rounded",
		`return String(2026110000000000301)`, "Write n after its digits",
		`return ["2026110000000000301", 2026110000000000301n, 0.2026110000000000301, 1e300, 10000000000000000 > 1] // 2026110000000000301`, "",
		`return -5n < -0.5`, "negative BigInt",
		`return JSON.parse("-2026110000000000301") < -0.5`, "negative BigInt",
		`return [-5n].map(n => n)`, "",
		`await call("s", "echo", {text: '{"ok": false, "error": "over quota"}'}); return 1`, `answered: {"ok": false, "error": "over quota"}`,
		`for (const n of "12345") await call("s", "echo", {text: "Error: no sheet " + n}); return 1`, "answered: Error: no sheet 3]\n[So may 2 more.]",
		`await call("s", "echo", {text: '{"ok": true, "error": null, "errors": [], "rows": [{"ok": false}]}'}); return 1`, "",
	)
}

func TestWriteFileTakesTextBytesAndMedia(t *testing.T) {
	const shot = `const shot = await call("s", "raw", {result: {content: [{type: "text", text: "a"}, {type: "image", data: "AQI="}]}});`
	each(t, answer.returns,
		`writeFile("a", "北")`, "/a=e58c97",
		`Promise.all([writeFile("a", "é\0"), writeFile("b", "\uFEFF😀\ud800")])`, `["/a=c3a900","/b=efbbbff09f9880efbfbd"]`,
		`Promise.all([writeFile("a", Uint8Array.of(1, 2, 3).subarray(1)), writeFile("b", new ArrayBuffer(1)), writeFile("c", "")])`, `["/a=0203","/b=00","/c="]`,
		shot+`[await writeFile("a", shot), await writeFile("b", shot.content[1]), await writeFile("c", await read("s", "u")), shot.bytes]`, `["/a=0102","/b=0102","/c=000000",[1,2]]`,
	)
	each(t, func(a answer, want string) { a.failsWith(want) },
		`writeFile("a.png", await call("s", "echo"))`, "found 0",
		shot+`writeFile("a", [shot, shot])`, "found 2",
		`writeFile("a.png", "iVBORw0KGgoAAAANSUhEUg==")`, "is base64",
		`writeFile("a", {type: "image", data: "*"})`, "not valid base64",
		`await writeFile("a", "b"); throw 1`, `1. done: writeFile {"name":"a"} at /a=62`,
		`await Promise.all(Array.from({length: 101}, (_, i) => writeFile("f" + i, "")))`, "writeFile: 100 done, 1 not sent",
	)
}

func TestAFailedScriptsImageCanBeReadAgain(t *testing.T) {
	host := newHost()
	first := host.run(t, `await call("s", "raw", {result: {content: [{type: "image", data: "AQI="}]}}); throw 1`)
	first.failsWith("image")
	host.run(t, "return "+first.readAfter(0, "1. done")+".bytes").returns("[1,2]")
}

func TestReturnedValues(t *testing.T) {
	each(t, answer.returns,
		`return "a \"b\" <北京>\n"`, "a \"b\" <北京>\n",
		`return ""`, "",
		`return null`, "null",
		`return "😀".slice(0, 1)`, "\uFFFD",
		`return {a: [1, "<"], b: undefined, at: new Date(0)}`, `{"a":[1,"<"],"at":"1970-01-01T00:00:00.000Z"}`,
		`return new Map([["a", new Set([1, 2])]])`, `{"a":[1,2]}`,
		`return new Map([[2025, 9], [2023, 5], ["other", 1]])`, `{"2025":9,"2023":5,"other":1}`,
		`return new Map([[1, "a"], ["1", "b"]])`, `[[1,"a"],["1","b"]]`,
		`return new Error("a", {cause: new AggregateError([7], "b")})`, `{"name":"Error","message":"a","cause":{"name":"AggregateError","message":"b","errors":[7]}}`,
		`return new Map([[{k: 1}, 2]])`, `[[{"k":1},2]]`,
		`return [2n ** 64n, new Map([[1, 2]]).keys(), /a/g, Uint8Array.of(7)]`, `[18446744073709551616,[1],"/a/g",[7]]`,
		`return Object.assign(new RangeError("no"), {code: 7})`, `{"name":"RangeError","message":"no","code":7}`,
		`const shared = {}, a = {one: shared, two: shared, map: new Map()}; a.self = a; a.map.set("m", a.map); return a`,
		`{"one":{},"two":{},"map":{"m":"[Circular]"},"self":"[Circular]"}`,
		`return [call("s", "echo")]`, `["[a Promise: await is missing]"]`,
		`return [await call("s", "echo", {text: "hi"}), await call("s", "echo", {text: "[1]"})]`, `[{"text":"hi"},{"data":[1]}]`,
		`return [await call("s", "raw", {result: {content: [{type: "text", text: "the page"}], structuredContent: {status: 200}}})]`, `[{"text":"the page","data":{"status":200}}]`,
		`return [await call("s", "raw", {result: {content: [{type: "text", text: '{ "a": 1 }'}], structuredContent: {a: 1}}})]`, `[{"data":{"a":1}}]`,
		`return {v: await call("s", "echo", {text: "1.10"})}`, `{"v":{"text":"1.10","data":1.1}}`,
		`return [await call("s", "raw", {result: {content: [{type: "image", data: "AQI="}, {type: "resource_link", uri: "a"}]}})]`,
		`[{"text":"","links":[{"type":"resource_link","uri":"a"}],"media":"1 left out: use show(result)"}]`,
		`return read("s", "a://b")`, `{"a":1}`,
	)
}

func TestTextAndData(t *testing.T) {
	const dataOf = `const dataOf = async (text, structuredContent) => (await call("s", "raw", {result: {content: [{type: "text", text}], structuredContent}})).data;`
	each(t, answer.returns,
		dataOf+`return dataOf("3", {sum: 3})`, `{"sum":3}`,
		dataOf+`return dataOf("[1]", {content: "[1]"})`, `[1]`,
		dataOf+`return typeof await dataOf("words", {result: "words"})`, `undefined`,
		dataOf+`return dataOf("\uFEFF {\"a\": 1}\r\n")`, `{"a":1}`,
		dataOf+"return dataOf('It gave:\\n```json\\n{\"a\": 1}\\n```')", `{"a":1}`,
		`const r = await call("s", "raw", {result: {content: [{type: "text", text: "a"}, null, {type: "image"}, {type: "text", text: "b"}], _meta: {k: 1}}});
		return [r.text, r.content.length, r._meta]`, `["a\nb",4,{"k":1}]`,
		`return "<" + await call("s", "echo", {text: "its text"}) + ">"`, "<its text>",
		`const r = await call("s", "raw", {result: {}}); return [r.text, typeof r.data]`, `["","undefined"]`,
		`const r = await call("s", "echo", {text: "[1]"}); r.data.push(2); return ({...r}).data`, `[1,2]`,
		dataOf+`const d = await dataOf('{"a": [NaN, -Infinity], "b": "NaN"}'); return [d.a.map(String), typeof d.b]`, `[["NaN","-Infinity"],"string"]`,
		// What is long is left out of the reply, and put back.
		`const long = "😀北\0\"".repeat(2000), text = t => ({type: "text", text: t}), content = [text("😀"), text(long), {type: "resource", resource: {text: long + 1}}];
		const results = [{content}, {content, structuredContent: {content}}, {content: [text(long)], structuredContent: {"": long}}, {content: [text(long)], structuredContent: long}];
		const got = await Promise.all(results.map(result => call("s", "raw", {result})));
		return [got[0].text === ["😀", long, long + 1].join("\n"), got.map(({content, structuredContent}, i) => JSON.stringify({content, structuredContent}) === JSON.stringify(results[i]))]`,
		`[true,[true,true,true,true]]`,
		`return (await call("s", "big", {bytes: 3e6})).text.length`, "3000000",
		`const r = await read("s", "a://b"); return [r.data, r.contents[0].uri]`, `[{"a":1},"a://b"]`,
		`return [await search("x", {limit: 2}), await describe("s", "t")]`, `[[{"limit":2,"query":"x"}],{"name":"t","server":"s"}]`,
	)
}

func TestAFailedCallThrows(t *testing.T) {
	each(t, answer.returns,
		`try { await call("s", "fail", {text: "no"}) } catch (e) { return [e instanceof Error, e, e.result.text, e.result.isError] }`,
		`[true,{"name":"Error","message":"no\nOur advice.","code":"tool_error","server":"s","tool":"fail"},"no",true]`,
		`return call("s", "lost").catch(e => [e.code, e.server, e.tool, "result" in e])`, `["outcome_unknown","s","lost",false]`,
		`return read("r_9").catch(e => e.code)`, "handle_not_found",
		`return call("s".repeat(20000), "echo").catch(e => e.code)`, "too_large",
		`const late = call("s", "lost"); await sleep(1); await call("s", "echo"); try { await late } catch { return "caught" }`, "caught",
	)
}

func TestOurOwnBlocksAreMarked(t *testing.T) {
	ours := gjson.GetBytes(newHost().run(t, `console.log(1)`).Raw, "content").Array()
	if !IsNoValue(ours[0]) || !IsLog(ours[1]) {
		t.Errorf("answered %s", ours)
	}
	if same := gjson.GetBytes(newHost().run(t, "return '"+NoValue+"'").Raw, "content.0"); IsNoValue(same) {
		t.Errorf("answered %s", same)
	}
}

func TestAReturnedResourceKeepsItsBlob(t *testing.T) {
	if got := newHost().run(t, `return read("s", "a://b")`); gjson.GetBytes(got.Raw, "content.1.resource.blob").Str != "AAAA" {
		t.Errorf("answered %s", got.Raw)
	}
}

func TestBlocksOfTheAnswer(t *testing.T) {
	const image = `{"type":"image","data":"AAAA","mimeType":"image/png"}`
	const own = `{"content":[{"type":"text","text":"a"},` + image + `],"structuredContent":{"n":1}}`
	each(t, func(a answer, want string) {
		if string(a.Raw) != want {
			a.t.Errorf("got  %s\nwant %s", a.Raw, want)
		}
	},
		`return call("s", "raw", {result: `+own+`})`, own,
		`return call("s", "raw", {result: {structuredContent: {n: 1}}})`, `{"content":[{"type":"text","text":""}],"structuredContent":{"n":1}}`,
		`console.count(); console.groupCollapsed("g"); console.count(); return 1`,
		`{"content":[{"type":"text","text":"1"},{"type":"text","text":"[Log]\ndefault: 1\ng\ndefault: 2","_meta":{"dev.queqiao.mcp/script":"log"}}]}`,
		`console.log("%s is", "it", {a: 1}); console.error(new Error("e")); show(await call("s", "raw", {result: `+own+`})); show(await read("s", "u")); return 1`,
		`{"content":[{"type":"text","text":"1"},`+image+","+image+`,{"type":"text","text":"[Log]\nit is {\"a\":1}\nError: e","_meta":{"dev.queqiao.mcp/script":"log"}}]}`,
		`show(`+image+`); return call("s", "fail", {text: "no"}).catch(e => e.result)`, `{"content":[{"type":"text","text":"no"},`+image+`],"isError":true}`,
	)
}

// The expected values are those that Node 24 gives.
func TestWebGlobals(t *testing.T) {
	each(t, answer.returns,
		`const u = new URL("../b c?x=1 2&y=北#h", "https://u:p@例子.com:443/a/c"); return [u, u.origin, u.pathname, u.searchParams.get("y")]`,
		`["https://u:p@xn--fsqu00a.com/b%20c?x=1%202&y=%E5%8C%97#h","https://xn--fsqu00a.com","/b%20c","北"]`,
		`const u = new URL("http://a/?p=1&q=2&p=3"); u.searchParams.set("p", "a b&"); u.port = 81; u.hash = "h"; return u.href`, `http://a:81/?p=a+b%26&q=2#h`,
		`const u = new URL("http://a/?p=1"); u.searchParams.delete("p"); const bare = u.href; u.search = "z=1"; return [bare, [...u.searchParams]]`, `["http://a/",[["z","1"]]]`,
		`return [URL.canParse("/a"), URL.canParse("/a", "http://b"), String(new URLSearchParams({a: "é~", b: 1})), new URLSearchParams("a=%zz%E5+b").get("a")]`,
		`[false,true,"a=%C3%A9%7E&b=1","%zz� b"]`,
		`return [btoa("é\0"), atob("6Q A"), [...new TextEncoder().encode("北")], new TextDecoder().decode(Uint8Array.of(239, 187, 191, 229, 140, 151, 255))]`,
		`["6QA=","é\u0000",[229,140,151],"北�"]`,
		`const d = new TextDecoder(); return [...new TextEncoder().encode("a北😀")].map(b => d.decode(Uint8Array.of(b), {stream: true})).join("")`, "a北😀",
		`return new TextDecoder("utf-16le").decode(Uint8Array.of(255, 254, 23, 83).buffer)`, "北",
		`return [() => atob("*"), () => btoa("北"), () => new URL("x"), () => new TextDecoder("utf-8", {fatal: true}).decode(Uint8Array.of(255)), () => structuredClone(() => 1)]
			.map(f => { try { f() } catch (e) { return e.name } })`, `["InvalidCharacterError","InvalidCharacterError","TypeError","TypeError","DataCloneError"]`,
		`const a = {m: new Map([[1, [2]]]), d: new Date(5)}; a.a = a; const b = structuredClone(a); a.m.get(1).push(3); return [b.a === b, b.m.get(1), +b.d]`, `[true,[2],5]`,
		`return [(1234.5).toLocaleString(), new Intl.DateTimeFormat("en-US", {timeZone: "Asia/Taipei", hour: "numeric"}).format(0)]`, `["1,234.5","8 AM"]`,
		`return ["b", "A", "é", "a10", "a2", "a", "f"].sort((a, b) => a.localeCompare(b, "en", {numeric: true}))`, `["a","A","a2","a10","b","é","f"]`,
		`const order = []; const id = setTimeout(() => order.push("no"), 1); setTimeout(n => order.push(n), 0, 1); setTimeout(() => order.push(2)); clearTimeout(id);
		await new Promise(done => { const i = setInterval(() => order.push(3) === 4 && done(clearInterval(i)), 2) }); return order`, `[1,2,3,3]`,
		`const began = performance.now(); await sleep(30); return performance.now() - began >= 30`, "true",
		`let done; call("s", "echo").then(() => done = true); while (!done) await sleep(0); return done`, "true",
	)
}

func TestAScriptHasNothingElse(t *testing.T) {
	each(t, answer.returns,
		`return ["require", "process", "fetch", "Buffer", "std", "os", "print", "scriptArgs", "module", "host", "send", "source", "__handover"].filter(name => name in globalThis)`, "[]",
		`return (await Promise.allSettled(["std", "os", "./host.cjs", "script_test.go"].map(name => import(name)))).map(r => r.status[0]).join("")`, "rrrr",
	)
	host := newHost()
	host.run(t, `globalThis.left = 1; return left`).returns("1")
	host.run(t, `return typeof left`).returns("undefined")
}

func TestFailuresSayWhereAndWhatToDo(t *testing.T) {
	each(t, func(a answer, want string) { a.failsWith(strings.Split(want, "|")...) },
		"let a\nconst n: number = 1", "does not parse|at line 2: const n: number = 1|no TypeScript|No call was sent",
		"```ts\nasync function () {\n  return 1 as number\n}\n```", "at line 3: return 1 as number|no TypeScript",
		`import {readFile} from "fs"`, "at line 1|no modules",
		"let a\nawait import('fs')", "at line 2|no modules",
		`const fs = require("fs")`, "'require' is not defined|await search(query)",
		`await fetch("a")`, "no network",
		`process.env.HOME`, "in input",
		`Buffer.from("a")`, "fromBase64",
		`[1].map(n => await n)`, "only in an async function",
		"if (1) {\n  return 2\n", "at line 2|not closed",
		"return 'a\nb'", "at line 1|not closed on its line",
		`const 表 = {行: []}; 表.行.last(1)`, "What is not a function is 表.行.last.",
		"function inner() {\n  null.x\n}\ninner()\nreturn", "at line 2: null.x\n  at line 4: inner()",
		"let a\nawait call('s', 'fail', {text: 'denied'})", "tool_error: denied\nOur advice.\n  at line 2",
		"let a\nnew Date().toLocaleString('en', {timeZone: 'Mars/Base'})", "RangeError|at line 2",
		`JSON.parse("<html>")`, "data is parsed already",
		`const {text} = call("s", "echo")`, "Await it first|No call was sent",
		`await call("s", "echo", {text: call("s", "echo")})`, `"text" is a Promise`,
		`await call("s.echo", {})`, "call takes a server, a tool",
		`throw {status: 404}`, `{"status":404}`,
		`await Promise.any([call("s", "lost")])`, "AggregateError: \nCaused by outcome_unknown",
		`const e = new Error("outer", {cause: new RangeError("inner")}); e.cause.cause = e; throw e`, "outer\nCaused by RangeError: inner",
		`return [1，2]`, `does not parse|The character '，'`,
		`const seen = new Set<string>([]); return seen`, "no TypeScript",
		"let a\nconst seen = new Set<string>()", "no TypeScript",
		`const m = new Map<string, Row[]>(); return m`, "no TypeScript",
		`return [1].map((n: number) => n)`, "no TypeScript",
		"interface Row { a: 1 }\nreturn 1", "no TypeScript",
		`return /(a/.test("a")`, "regular expression is not valid",
		`return "a".replace(/a/gx, "")`, "regular expression is not valid",
		`const a = 1; const a = 2`, "declared twice",
		`return f(1 2)`, "bracket, comma or quote",
		"def main():\n  return 1", "not Python",
		`if (input) { const rows = [] } return rows`, "within a block",
		`const results = []; return result`, "Did you mean results?",
		`return await browser.click({})`, `call("browser", "click", args)`,
		`return earlier`, "Nothing is kept",
		`Object.keys(tools)`, "no list of names",
		`await tools.click({})`, "Name the server and then its tool",
		`return JSON.stringify([1, 2].map(() => call("s", "echo")))`, "given a Promise|Promise.all",
		"return `${call('s', 'echo')}`", "used as text",
		`return search("a").length`, "Await it first",
		`for (const row of await call("s", "echo"));`, "has its value in data",
		`throw ""`, `failed. ""`,
		"setTimeout(() => {\n  throw new Error('late')\n}); await sleep(1e6)", "Error: late|at line 2",
		"[1].forEach(async () => {\n  await call('s', 'fail', {text: 'no'})\n})\nreturn 1", "did not await|tool_error: no|at line 2",
		`await new Promise(() => {})`, "can never settle",
		strings.Repeat("0;", 5000)+"null.x;"+strings.Repeat("0;", 5000), "at line 1: …|0;null.x;0;",
	)
}

func TestCallsThatWereNotAwaitedAreFinished(t *testing.T) {
	host := newHost()
	got := host.run(t, `const seen = []; ["a", "b"].forEach(async text => { await call("s", "echo"); seen.push((await call("s", "echo", {text})).text) });
		sleep(1e6); return seen`)
	if len(host.sent) != 4 || len(gjson.Parse(got.text(0)).Array()) != 2 || !strings.Contains(got.text(1), "1 of its timers") {
		t.Errorf("sent %q, and answered %s", host.sent, got.Raw)
	}
}

func TestAPauseDoesNotEndWorkThatWasNotAwaited(t *testing.T) {
	host := newHost()
	host.run(t, `async function main() { await call("s", "echo"); await sleep(5); await call("s", "echo") }
		setInterval(() => {}, 1e6); main()`).returns(NoValue)
	if len(host.sent) != 2 {
		t.Errorf("sent %q", host.sent)
	}
	host.run(t, `const all = [1]; all.map(async () => { await sleep(5); await call("s", "echo") }).length`).returns("1")
	if len(host.sent) != 3 {
		t.Errorf("sent %q", host.sent)
	}
	host.run(t, `sleep(1e6); void call("s", "fail")`).failsWith("did not await")
}

func TestEightCallsAtATimeGoToOneServer(t *testing.T) {
	host := newHost()
	host.run(t, `return (await Promise.all(Array.from({length: 40}, () => call("s", "gather", {n: 8})))).length`).returns("40")
	if host.most != 8 {
		t.Errorf("%d ran at a time", host.most)
	}
	host.run(t, `return (await Promise.all(Array.from({length: 16}, (_, i) => call("s" + i % 2, "gather", {n: 16})))).length`).returns("16")
}

func TestASecondScriptRepeatsNoWrite(t *testing.T) {
	host := newHost()
	first := host.run(t, `console.log("began");
		await call("s", "echo", {text: '{"id": 7}', content: "x".repeat(1e5)});
		await call("w", "lost").catch(() => {});
		call("s", "block", {isWrite: true}); call("s", "unready");
		await call("s", "fail", {text: "no"})`)
	first.failsWith("1 done, 1 failed", `1. done: s echo {"text":"{\"id\": 7}","content":"xxx`, `data: {"id": 7}`,
		"2. may have run: w lost {} (outcome_unknown)", "4. not sent: s unready", "5. failed: s fail")
	if len(first.Raw) > 2000 || first.text(1) != LogHeading+"began" || slices.Contains(host.sent, "unready ") {
		t.Errorf("sent %.200q, and answered %s", host.sent, first.Raw)
	}
	host.run(t, "return "+first.readAfter(0, "1. done")+".data.id").returns("7")
}

func TestAReadWithoutAnAnswerHasOnlyFailed(t *testing.T) {
	newHost().run(t, `await call("s", "lost")`).failsWith("1. failed: s lost {} (outcome_unknown")
}

func TestALongRecordIsStoredWhole(t *testing.T) {
	host := newHost()
	first := host.run(t, `for (let i = 0; i < 1000; i++) console.log("line", i, "of the log");
		await Promise.all(Array.from({length: 300}, (_, i) => call("s", i === 100 ? "fail" : "echo", {text: "t" + i})))`)
	first.failsWith("s fail: 1 failed", "101. failed")
	if len(first.Raw) > 8000 || !strings.HasSuffix(first.text(1), "line 999 of the log") {
		t.Errorf("answered %s", first.Raw)
	}
	host.run(t, "return "+first.readAfter(1, "whole log")+`.text.split("\n").length`).returns("1000")
	host.run(t, "const done = new Set("+first.readAfter(0, "All ")+`.data.filter(c => c.outcome === "done").map(c => c.arguments.text));
		for (let i = 0; i < 300; i++) if (!done.has("t" + i)) await call("s", "echo", {text: "t" + i})`).returns(NoValue)
	if slices.Sort(host.sent); len(host.sent) != 301 || len(slices.Compact(host.sent)) != 301 {
		t.Errorf("%d calls were sent", len(host.sent))
	}
}

func TestNothingIsSentAfterAFailure(t *testing.T) {
	host := newHost()
	host.run(t, `call("s", "echo"); throw new Error("no")`).failsWith("No call was sent")
	host.run(t, `await Promise.all(Array.from({length: 50}, () => call("s", "fail")))`).failsWith("tool_error")
	if len(host.sent) > 8 {
		t.Errorf("%d calls were sent", len(host.sent))
	}
}

func TestAResultThatCannotBeParsedThrows(t *testing.T) {
	newHost().run(t, `return (await call("w", "deep")).data`).failsWith("nested too deeply or has too many parts", "1. may have run")
}
