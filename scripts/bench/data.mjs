// Everyday data work: the texts that the server gives, and the scripts that both we and Node run on them.

const SURNAMES = "陳林黃張李王吳劉蔡楊";
const GIVEN = "志明淑芬家豪怡君雅婷俊傑美玲建宏宗翰冠宇";

/** A seeded generator of whole numbers, so that each run has the same data. */
function numbers() {
  let state = 1;
  return (/** @type {number} */ below) => (state = (state * 48_271) % 2_147_483_647) % below;
}

/** @type {Record<string, () => string>} By the names of the server's tools. */
export const DATA = {
  // Half of the names are Chinese.
  csv() {
    const next = numbers();
    const name = (/** @type {number} */ id) =>
      id % 2 ? SURNAMES[next(10)] + GIVEN[next(20)] + GIVEN[next(20)] : `Customer ${next(100_000).toString(36)}`;
    return Array.from({ length: 100_000 }, (_, id) => `${id},${name(id)},2026-03-${10 + next(18)},city ${next(20)},${next(1e6) / 100}`).join("\r\n");
  },
  base64: () => Buffer.alloc(2_250_000, "2026-03-04,台北車站,1250\n").toString("base64"),
  log() {
    const next = numbers();
    const line = (/** @type {number} */ id) =>
      `2026-03-04T10:00:00Z ${next(50) ? "INFO" : "ERROR"} service=s${next(20)} request ${id} took ${next(900)} ms`.padEnd(99, ".");
    return `${Array.from({ length: 250_000 }, (_, id) => line(id)).join("\n")}\n完`;
  },
};

/** @type {Record<string, {tool: string, code: string}>} Each is the body of a function of `text`. */
export const JOBS = {
  csv: {
    tool: "csv",
    code: String.raw`const rows = text.split(/\r?\n/).map(line => line.split(",")).map(([, name, , city, amount]) => ({name, city, amount: Number(amount)}));
      const totals = new Map();
      for (const {city, amount} of rows) totals.set(city, (totals.get(city) ?? 0) + amount);
      rows.sort((a, b) => a.name.localeCompare(b.name, "zh-TW"));
      return [[...totals], rows.filter((_, i) => i % 5000 === 0)]`,
  },
  base64: {
    tool: "base64",
    code: `const decoded = new TextDecoder().decode(Uint8Array.from(atob(text), c => c.charCodeAt(0)));
      return [decoded.length, decoded.slice(-50)]`,
  },
  log: {
    tool: "log",
    code: String.raw`const errors = {};
      for (const line of text.split("\n")) {
        const service = line.includes("ERROR") && line.match(/service=(\w+)/)[1];
        if (service) errors[service] = (errors[service] ?? 0) + 1;
      }
      return errors`,
  },
};

/** @type {(count: number) => string} */
const clearTimers = (count) => `Array.from({length: ${count}}, () => setTimeout(() => {}, 1e6)).forEach(id => clearTimeout(id))`;
const NAMES = String.raw`text.split("\r\n").map(line => line.split(",")[1])`;

/** @type {Record<string, {slow: string, fast: string, given?: string}>} Pairs of expressions whose times are compared, on the CSV. */
export const PAIRS = {
  split: { slow: String.raw`text.split(/\r?\n/)`, fast: String.raw`text.split("\r\n")` },
  sort: { given: NAMES, slow: "given.toSorted((a, b) => a.localeCompare(b))", fast: "given.toSorted((a, b) => a < b ? -1 : a > b ? 1 : 0)" },
  timers: { slow: clearTimers(40_000), fast: clearTimers(10_000) },
};
