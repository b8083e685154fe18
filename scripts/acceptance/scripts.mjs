// Whole jobs as one `run` each, on the real filesystem, memory and Chrome DevTools servers. Each check compares the
// outcome with what this process knows, and prints how much passed through the model.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { readJson } from "../lib/tools.mjs";
import { asShown, complete, entitiesIn, memoryServer, referenceServer, textOf, workspaceId } from "./hosts.mjs";
import { check, printDetail } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

/** A job that needs more than this has let its data through. */
const MOST_BYTES = 2000;

const COUNT_ERRORS = `const {text} = await call("files", "read_text_file", {path: input.log});
return text.split("\\n").filter(line => line.includes("ERROR")).length;`;

const TOTAL_BIG5 = `const rows = readTable(await call("files", "read_media_file", {path: input.csv}), {encoding: "big5"});
const totals = {};
for (const {類別, 金額} of rows) totals[類別] = (totals[類別] ?? 0) + Number(金額);
totals`;

const CSV_TO_WORKBOOK = `const rows = readTable(await call("files", "read_text_file", {path: input.csv}));
const orders = rows.map(row => ({...row, amount: Number(row.amount.replaceAll(",", ""))}));
return {path: await writeFile("orders.xlsx", Object.groupBy(orders, order => order.city))};`;

const REMEMBER_LARGEST = `const {text} = await call("files", "search_files", {path: input.folder, pattern: "**/*.txt"});
const files = await Promise.all(text.split("\\n").map(async path => {
  const info = await call("files", "get_file_info", {path});
  return {name: path.split(/[\\\\/]/).pop(), size: Number(info.text.match(/size: (\\d+)/)[1])};
}));
const largest = files.sort((a, b) => b.size - a.size).slice(0, 5);
await call("memory", "create_entities", {entities: largest.map(({name, size}) => ({name, entityType: "file", observations: [size + " bytes"]}))});
return {files: files.length, largest: largest.map(file => file.name)};`;

const TABLE_TO_CSV = `const opened = await call("chrome", "new_page", {url: input.site + "1"});
const pageId = Number(opened.text.match(/^(\\d+):.*\\[selected\\]/m)[1]);
const rows = [];
for (let page = 1; page <= 20; page++) {
  await call("chrome", "navigate_page", {pageId, type: "url", url: input.site + page});
  const {data} = await call("chrome", "evaluate_script", {pageId, function: "() => document.querySelector('table').outerHTML"});
  rows.push(...readTable(data));
}
await call("chrome", "close_page", {pageId});
await call("files", "write_file", {path: input.csv, content: toCSV(rows)});
return rows.length;`;

/** @param {string} temp */
const folderIn = (temp) => path.join(temp, "documents");

/**
 * The entries in the config file of the servers that the scripts use, other than Chrome's.
 * @param {string} temp
 */
export function scriptServers(temp) {
  mkdirSync(folderIn(temp));
  return { files: referenceServer("filesystem", temp), memory: memoryServer(path.join(temp, "memory.jsonl")) };
}

/**
 * @param {Host} host
 * @param {string} temp
 */
export async function checkScripts(host, temp) {
  await check("run: counts the errors in a 2 MB log", () => countErrors(host, temp));
  await check("run: counts the errors in a 25 MB log with Chinese in it", () => countInLargeLog(host, temp));
  await check("run: totals a CSV file in Big5", () => totalBig5(host, temp));
  await check("run: makes a workbook of a messy CSV file, with a sheet for each city", () => makeWorkbook(host, temp));
  await check("run: puts the 5 largest of 300 files into the memory server", () => rememberLargest(host, temp));
  await check("run: copies a table of 20 web pages into a CSV file", () => copyTable(host, temp));
  await check("run: a script that the engine cannot interrupt is left running, for the host's stop to end", async () => {
    const { status } = await host.execute({ operation: "run", code: "Array(2 ** 32 - 1).indexOf(1)", background: true });
    assert.equal(status, "running");
    assert.equal((await host.execute({ operation: "run", code: "return 1" })).result.content[0].text, "1");
  });
}

/**
 * Stands in for a host, and counts what a model would send and get.
 * @param {Host} host
 */
function metered(host) {
  return {
    trips: 0,
    bytes: 0,
    /** @param {object} request */
    async execute(request) {
      const answer = await host.execute(request);
      this.trips++;
      this.bytes += Buffer.byteLength(JSON.stringify(request) + asShown(host, answer));
      return answer;
    },
    /** @param {string} way */
    print(way) {
      printDetail(`${way}: round trips ${this.trips}, bytes through the model ${this.bytes}`);
    },
  };
}

/**
 * Runs a script to its end, and returns its value.
 * @param {Host} host
 * @param {string} code
 * @param {object} input
 */
export async function runJob(host, code, input) {
  const model = metered(host);
  const text = textOf(await complete(model, { operation: "run", code, arguments: input }));
  model.print("with run");
  assert.ok(model.bytes <= MOST_BYTES);
  return JSON.parse(text);
}

/**
 * Reads a file to its end without a script, for comparison.
 * @param {Host} host
 * @param {string} file
 */
async function readInPages(host, file) {
  const model = metered(host);
  const { result } = await model.execute({ operation: "call", server: "files", tool: "read_text_file", arguments: { path: file } });
  const cut = result._meta["dev.queqiao.mcp/truncated"];
  for (let page = cut; page.nextOffset; ) page = await model.execute({ operation: "read", handle: cut.handle, offset: page.nextOffset });
  model.print("with call and read");
}

/**
 * @param {Host} host
 * @param {string} temp
 */
async function countErrors(host, temp) {
  const lines = Array.from({ length: 24_000 }, (_, i) => {
    const time = new Date(i * 1000).toISOString();
    return `${time} ${i % 29 === 0 ? "ERROR" : "INFO "} worker-${i % 7} 处理请求 request ${i} took ${i % 997} ms on 北京`;
  });
  const log = path.join(folderIn(temp), "服务.log");
  const content = lines.join("\n");
  writeFileSync(log, content);
  assert.ok(Buffer.byteLength(content) >= 2e6);
  assert.equal(await runJob(host, COUNT_ERRORS, { log }), Math.ceil(lines.length / 29));
  await readInPages(host, log);
}

/**
 * @param {Host} host
 * @param {string} temp
 */
async function countInLargeLog(host, temp) {
  const log = path.join(folderIn(temp), "large.log");
  writeFileSync(log, `ERROR 北\n${`${"INFO".padEnd(99, ".")}\n`.repeat(250_000)}ERROR`);
  assert.equal(await runJob(host, COUNT_ERRORS, { log }), 2);
}

/**
 * @param {Host} host
 * @param {string} temp
 */
async function totalBig5(host, temp) {
  // Node cannot write Big5, so the words are given as bytes. The second byte of 功 is a backslash.
  const words = { 日期: "a4e9b4c1", 類別: "c3fea74f", 金額: "aaf7c342", 餐飲: "c05cb6bc", 功課: "a55cbdd2" };
  const rows = Array.from({ length: 1000 }, (_, i) => `2026/03/${1 + (i % 28)},${i % 2 ? "餐飲" : "功課"},${i}`);
  let bytes = ["日期,類別,金額", ...rows, ""].join("\r\n");
  for (const [word, hex] of Object.entries(words)) bytes = bytes.replaceAll(word, Buffer.from(hex, "hex").toString("latin1"));
  const csv = path.join(folderIn(temp), "帳單.csv");
  writeFileSync(csv, bytes, "latin1");
  assert.deepEqual(await runJob(host, TOTAL_BIG5, { csv }), { 功課: 249_500, 餐飲: 250_000 });

  const code = 'const {text} = await call("files", "read_text_file", {path: input.csv}); return text.length';
  const { result } = await host.execute({ operation: "run", code, arguments: { csv } });
  assert.match(result.content[1].text, /probably not UTF-8/);
}

/**
 * The file has a byte order mark, a title, empty rows, a total, and cells that splitting at commas or Excel would spoil.
 * @param {Host} host
 * @param {string} temp
 */
async function makeWorkbook(host, temp) {
  const notes = ["", 'the "large" one, boxed', "two\nlines", "=1+1", "007"];
  const cities = ["台北", "上海"];
  const orders = Array.from({ length: 2000 }, (_, i) => ({ order: String(2026110000000000001n + BigInt(i)), city: cities[i % 2], amount: 1 + ((i * 7919) % 25_000), note: notes[i % 5] }));
  const quoted = (/** @type {string | number} */ cell) => `"${cell.toLocaleString("en-US").replaceAll('"', '""')}"`;
  const lines = orders.map(({ order, city, amount, note }, i) => `${i % 500 ? "" : "\r\n"}${order},${city},${quoted(amount)},${quoted(note)}`);
  const total = orders.reduce((sum, { amount }) => sum + amount, 0);
  const csv = path.join(folderIn(temp), "訂單.csv");
  writeFileSync(csv, ["\ufeff十一月訂單,,,", ",,,", "order,city,amount,note", ...lines, `合計,,${quoted(total)},`, ""].join("\r\n"));

  const workbook = await runJob(host, CSV_TO_WORKBOOK, { csv });
  assert.equal(workbook.path, path.join(temp, "queqiao-output", workspaceId, "orders.xlsx"));
  const code = `const file = await call("files", "read_media_file", {path: input.path});
return writeFile("sheets.json", JSON.stringify(input.cities.map(sheet => readTable(file, {sheet}))));`;
  const sheets = readJson(textOf(await complete(host, { operation: "run", code, arguments: { ...workbook, cities } })));
  assert.deepEqual(sheets, cities.map((city) => orders.filter((order) => order.city === city)));
}

/**
 * @param {Host} host
 * @param {string} temp
 */
async function rememberLargest(host, temp) {
  const folder = path.join(folderIn(temp), "reports");
  // 7 and 300 have no common factor, so each size occurs once.
  const files = Array.from({ length: 300 }, (_, i) => ({ name: `报告 ${i}.txt`, size: 100 + ((i * 7) % 300) * 10 }));
  for (const [i, { name, size }] of files.entries()) {
    mkdirSync(path.join(folder, `part-${i % 10}`), { recursive: true });
    writeFileSync(path.join(folder, `part-${i % 10}`, name), "x".repeat(size));
  }
  const largest = files.toSorted((a, b) => b.size - a.size).slice(0, 5);
  assert.deepEqual(await runJob(host, REMEMBER_LARGEST, { folder }), { files: 300, largest: largest.map(({ name }) => name) });
  assert.deepEqual(
    entitiesIn(path.join(temp, "memory.jsonl")).map(({ name, observations }) => [name, ...observations]),
    largest.map(({ name, size }) => [name, `${size} bytes`]),
  );
}

/**
 * @param {Host} host
 * @param {string} temp
 */
async function copyTable(host, temp) {
  const rowsPerPage = 150;
  const rows = Array.from({ length: 20 * rowsPerPage }, (_, i) => [i + 1, ["北京", "台北", "Oslo"][i % 3], (i * 7919) % 10_000]);
  const server = createServer((request, response) => {
    const page = Number(request.url?.slice(1));
    const cells = rows.slice((page - 1) * rowsPerPage, page * rowsPerPage).map((row) => `<tr><td>${row.join("<td>")}`);
    response.setHeader("content-type", "text/html; charset=utf-8").end(`<!doctype html><table><tr><th>order<th>city<th>amount${cells.join("")}</table>`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const site = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/`;
    const csv = path.join(folderIn(temp), "table.csv");
    const expected = ["order,city,amount", ...rows.map((row) => row.join(","))];
    assert.equal(await runJob(host, TABLE_TO_CSV, { site, csv }), rows.length);
    assert.deepEqual(readFileSync(csv, "utf8").trimEnd().split(/\r?\n/), expected);
  } finally {
    server.close().closeAllConnections();
  }
}
