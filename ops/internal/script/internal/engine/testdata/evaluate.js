// The body of an async function. It gives the value of each of input.snippets, as text that tells types apart.
function written(_, value) {
  if (value === undefined || typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return `${typeof value} ${value}`;
  if (Object.is(value, -0)) return "number -0";
  if (value instanceof Map || value instanceof Set || ArrayBuffer.isView(value)) return { [value.constructor.name]: [...value] };
  return value;
}

// What the snippets may use.
const helpers = {
  locales: ["en-US", "en-GB", "en-CA", "sv-SE", "de-DE", "ja-JP", "zh-CN", "zh-TW", "zh-HK"],
  morning: new Date("2026-03-04T07:05:06.078Z"),
  evening: new Date("2026-09-14T20:30:00Z"),
  midnight: new Date("2026-12-31T00:00:00Z"),
  changes: [[2, 8], [2, 29], [3, 5], [9, 4], [9, 25], [10, 1]],
  halfHours: Array.from({ length: 14 }, (_, i) => 30 * i),
  bytes: (hex) => Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16)),
  sorted: (words, ...rules) => words.split(" ").sort((a, b) => a.localeCompare(b, ...rules)).join(" "),
  thrown(run) {
    try {
      return `no error, but ${run()}`;
    } catch (error) {
      return error.name;
    }
  },
};

const isOldNode = typeof process === "object" && parseInt(process.versions.node) < 24;
const values = [];
for (const snippet of globalThis.input.snippets) {
  console.log("§");
  try {
    if (isOldNode && snippet.startsWith("24:")) {
      values.push("left out");
      continue;
    }
    const run = new Function(...Object.keys(helpers), `return (async () => (${snippet.replace(/^24:/, "")}))()`);
    values.push(JSON.stringify(await run(...Object.values(helpers)), written));
  } catch (error) {
    values.push(`threw ${error}`);
  }
}
return values;
