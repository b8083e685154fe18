// Everyday data work: the texts that the server gives, and the scripts that both we and Node run on them.
import { crc32, deflateRawSync } from "node:zlib";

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
  workbook: () => workbookOf(`id,name,date,city,amount\r\n${DATA.csv()}`).toString("base64"),
  base64: () => Buffer.alloc(2_250_000, "2026-03-04,台北車站,1250\n").toString("base64"),
  log() {
    const next = numbers();
    const line = (/** @type {number} */ id) =>
      `2026-03-04T10:00:00Z ${next(50) ? "INFO" : "ERROR"} service=s${next(20)} request ${id} took ${next(900)} ms`.padEnd(99, ".");
    return `${Array.from({ length: 250_000 }, (_, id) => line(id)).join("\n")}\n完`;
  },
};

/**
 * A workbook as Excel stores it, with shared texts and styled dates.
 * @param {string} csv
 */
function workbookOf(csv) {
  /** @type {Map<string, number>} */
  const texts = new Map();
  /** @type {(value: string, place: string) => string} */
  function cell(value, place) {
    if (/^[\d.]+$/.test(value)) return `<c r="${place}"><v>${value}</v></c>`;
    if (/^[\d-]+$/.test(value)) return `<c r="${place}" s="1"><v>${25_569 + Date.parse(value) / 86_400_000}</v></c>`;
    if (!texts.has(value)) texts.set(value, texts.size);
    return `<c r="${place}" t="s"><v>${texts.get(value)}</v></c>`;
  }
  const rows = csv.split("\r\n").map((line, y) => `<row r="${y + 1}">${line.split(",").map((value, x) => cell(value, `${"ABCDE"[x]}${y + 1}`)).join("")}</row>`);
  const [main, office] = ['xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"', "http://schemas.openxmlformats.org/officeDocument/2006/relationships"];
  const related = (/** @type {string[]} */ ...types) =>
    `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">${types.map((type) => `<Relationship Id="${type}" Type="${office}/${type}" Target="/xl/${type.replace("officeDocument", "workbook")}.xml"/>`).join("")}</Relationships>`;
  return zip({
    "_rels/.rels": related("officeDocument"),
    "xl/_rels/workbook.xml.rels": related("worksheet", "sharedStrings", "styles"),
    "xl/workbook.xml": `<workbook ${main} xmlns:r="${office}"><sheets><sheet name="Orders" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
    "xl/styles.xml": `<styleSheet ${main}><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`,
    "xl/worksheet.xml": `<worksheet ${main}><sheetData>${rows.join("")}</sheetData></worksheet>`,
    "xl/sharedStrings.xml": `<sst ${main}>${[...texts.keys()].map((text) => `<si><t>${text}</t></si>`).join("")}</sst>`,
  });
}

/** @param {Record<string, string>} files */
function zip(files) {
  const words = (/** @type {number[]} */ ...values) => Buffer.from(Uint32Array.from(values).buffer);
  const halves = (/** @type {number[]} */ ...values) => Buffer.from(Uint16Array.from(values).buffer);
  let [entries, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [name, text] of Object.entries(files)) {
    const packed = deflateRawSync(text);
    const fields = Buffer.concat([halves(20, 0, 8, 0, 0), words(crc32(text), packed.length, Buffer.byteLength(text)), halves(name.length, 0)]);
    directory = Buffer.concat([directory, words(0x02014b50), halves(20), fields, halves(0, 0, 0), words(0, entries.length), Buffer.from(name)]);
    entries = Buffer.concat([entries, words(0x04034b50), fields, Buffer.from(name), packed]);
  }
  const count = Object.keys(files).length;
  return Buffer.concat([entries, directory, words(0x06054b50, 0), halves(count, count), words(directory.length, entries.length), halves(0)]);
}

const BY_HAND = String.raw`text.split(/\r?\n/).map(line => line.split(",")).map(([, name, , city, amount]) => ({name, city, amount: Number(amount)}))`;

/** @type {(rows: string) => string} */
const groupAndSort = (rows) => `const rows = ${rows}, totals = new Map();
  for (const {city, amount} of rows) totals.set(city, (totals.get(city) ?? 0) + Number(amount));
  rows.sort((a, b) => a.name.localeCompare(b.name, "zh-TW"));
  return [[...totals], rows.filter((_, i) => i % 5000 === 0).map(({name, amount}) => [name, Number(amount)])]`;

/** @type {Record<string, {tool: string, code: string}>} Each is the body of a function of `text`. */
export const JOBS = {
  csv: { tool: "csv", code: groupAndSort(BY_HAND) },
  table: { tool: "csv", code: groupAndSort(String.raw`typeof readTable === "function" ? readTable("id,name,date,city,amount\r\n" + text) : ${BY_HAND}`) },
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
