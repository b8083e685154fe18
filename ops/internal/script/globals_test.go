package script

import (
	"testing"
	"time"
)

func TestTextDecoderReadsTheWebsEncodings(t *testing.T) {
	const decode = `const decode = (label, hex, options) => new TextDecoder(label, options).decode(Uint8Array.fromHex(hex));`
	each(t, answer.returns,
		decode+`return [decode("big5", "a578a55f2cb35c"), decode("GBK", "b1b1bea995328236"), decode("shift_jis", "938c8b9e"), decode("euc-kr", "bcadbfef"), decode("latin1", "80e9")]`,
		`["台北,許","北京𠀀","東京","서울","€é"]`,
		`return [" Big5-HKSCS ", "gb2312", "sjis", "ascii", "utf-16"].map(label => new TextDecoder(label).encoding)`, `["big5","gbk","shift_jis","windows-1252","utf-16le"]`,
		`return [["big5", "a578a55f"], ["gb18030", "95328236"], ["utf-16be", "d83dde00"], ["iso-2022-jp", "1b2442456c1b2842"]].map(([label, hex]) => {
			const decoder = new TextDecoder(label);
			return [...Uint8Array.fromHex(hex)].map(byte => decoder.decode(Uint8Array.of(byte), {stream: true})).join("") + decoder.decode();
		})`, `["台北","𠀀","😀","東"]`,
		decode+`return [decode("big5", "a578a5"), decode("utf-8", "efbfbd", {fatal: true}), decode("utf-16le", "fdff", {fatal: true}), decode("big5", "")]`, `["台�","�","�",""]`,
		`return new TextDecoder("big5").decode(new DataView(Uint8Array.fromHex("00a578a55f").buffer, 1, 2))`, "台",
	)
	each(t, func(a answer, want string) { a.failsWith(want) },
		decode+`decode("big5", "a578a5", {fatal: true})`, "not valid big5",
		`new TextDecoder("ebcdic")`, `no "ebcdic"`,
		`new TextDecoder("replacement")`, `no "replacement"`,
		`new TextDecoder().decode("pXg=")`, "fromBase64",
	)
}

func TestCrypto(t *testing.T) {
	each(t, answer.returns,
		`const ids = Array.from({length: 50}, () => crypto.randomUUID());
		return [new Set(ids).size, ids.every(id => /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(id))]`, `[50,true]`,
		`const all = new BigUint64Array(3); crypto.getRandomValues(all.subarray(1, 2)); return [...all].map(Boolean)`, `[false,true,false]`,
		`return new Uint8Array(await crypto.subtle.digest("SHA-1", new TextEncoder().encode("abc"))).toHex()`, "a9993e364706816aba3e25717850c26c9cd0d89d",
	)
	newHost().run(t, `crypto.createHash("md5")`).failsWith("crypto.subtle.digest")
}

func TestManyTimersRunInOrder(t *testing.T) {
	newHost().run(t, `const ran = [], timers = Array.from({length: 600}, (_, i) => {
			const ms = i * 37 % 41, earliest = performance.now() + ms;
			return {id: setTimeout(() => ran.push(timers[i]), ms), earliest, latest: performance.now() + ms};
		});
		timers.forEach(({id}, i) => i % 6 && clearTimeout(id));
		await sleep(42);
		return [ran.length, ran.every((timer, i) => i === 0 || ran[i - 1].earliest <= timer.latest)]`).returns("[100,true]")
}

// With a limit, split is the engine's own.
func TestSplitEqualsTheEnginesOwn(t *testing.T) {
	newHost().run(t, `let state = 1;
		const pick = choices => choices[(state = state * 48271 % 2147483647) % choices.length];
		const some = (count, make) => Array.from({length: count}, make).join("");
		const atom = () => pick(["a", ",", "台", "😀", "\\s", "[^a台]", ".", "(a|,)", "(?:\\r|b)"]) + pick(["", "", "?", "*", "+", "{2}", "+?"]);
		for (let round = 0; round < 200; round++) {
			const separator = new RegExp(some(pick([1, 2, 3]), atom) + pick(["", "", "|\\n", "$", "(?=a)"]), pick(["", "i", "u", "m"]));
			const letters = pick([[..."aAb, \r\n"], [..."aAb, \r\n台😀"]]);
			const text = some(25, () => pick(letters)) + (round % 20 ? "" : "xa\n".repeat(3400));
			if (JSON.stringify(text.split(separator)) !== JSON.stringify(text.split(separator, 1e9))) return [separator, text.slice(0, 50)];
		}
		return "equal"`).returns("equal")
}

func TestWorkInGoKeepsToTheLimits(t *testing.T) {
	brief := defaultLimits
	brief.Computing = 500 * time.Millisecond
	newHost().runWithin(t, `("a".repeat(50) + "b").split(/(a+)+$/)`, brief).failsWith("limit of 500ms of computing")

	small := untimed()
	small.MemoryBytes = 16 << 20
	for _, code := range []string{
		`const text = ("x".repeat(1e4) + ",").repeat(100); for (const all = []; ; ) all.push(text.split(/,/))`,
		`const bytes = new Uint8Array(1e6); for (const all = []; ; ) all.push(new TextDecoder().decode(bytes))`,
		`const text = "x".repeat(1e6); for (const all = []; ; ) all.push(new TextEncoder().encode(text))`,
	} {
		newHost().runWithin(t, code, small).failsWith("limit of 16 MiB of memory")
	}
}
