// Whole jobs as one `run` each, on the real filesystem, memory and Chrome DevTools servers. Each check compares the
// outcome with what this process knows, and prints how much passed through the model.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { packageBin, scriptsDir } from "../lib/tools.mjs";
import { check } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

/** A job that needs more than this has let its data through. */
const MOST_BYTES = 2000;

const COUNT_ERRORS = `const {text} = await call("files", "read_text_file", {path: input.log});
return text.split("\\n").filter(line => line.includes("ERROR")).length;`;

const TOTAL_BIG5 = `const {bytes} = await call("files", "read_media_file", {path: input.csv});
const [, ...rows] = new TextDecoder("big5").decode(bytes).trim().split(/\\r?\\n/).map(line => line.split(","));
const totals = {};
for (const [, kind, amount] of rows) totals[kind] = (totals[kind] ?? 0) + Number(amount);
totals`;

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
  const {data} = await call("chrome", "evaluate_script", {pageId, function: "() => [...document.querySelectorAll('tr')].map(tr => [...tr.cells].map(td => td.textContent))"});
  rows.push(...data);
}
await call("chrome", "close_page", {pageId});
await call("files", "write_file", {path: input.csv, content: rows.map(row => row.join(",")).join("\\n")});
return rows.length;`;

/** @param {string} temp */
const folderIn = (temp) => path.join(temp, "documents");

/** @param {string} temp */
export const outputFolderIn = (temp) => path.join(folderIn(temp), "output");

/**
 * The entries in the config file of the servers that the scripts use, other than Chrome's.
 * @param {string} temp
 */
export function scriptServers(temp) {
  mkdirSync(folderIn(temp));
  const entry = (/** @type {string} */ name, /** @type {string[]} */ ...more) => {
    const [command, ...args] = packageBin(path.join(scriptsDir, "acceptance"), `@modelcontextprotocol/server-${name}`);
    return { command, args: [...args, ...more] };
  };
  return {
    files: entry("filesystem", folderIn(temp)),
    memory: { ...entry("memory"), env: { MEMORY_FILE_PATH: path.join(temp, "memory.jsonl") } },
  };
}

/**
 * @param {Host} host
 * @param {string} temp
 */
export async function checkScripts(host, temp) {
  await check("run: counts the errors in a 2 MB log", () => countErrors(host, temp));
  await check("run: counts the errors in a 25 MB log with Chinese in it", () => countInLargeLog(host, temp));
  await check("run: totals a CSV file in Big5", () => totalBig5(host, temp));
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
      // An older host gives the model the whole answer, indented.
      const shown = host.nativeMedia && answer.result ? JSON.stringify(answer.result) : JSON.stringify(answer, null, 2);
      this.trips++;
      this.bytes += Buffer.byteLength(JSON.stringify(request) + shown);
      return answer;
    },
    /** @param {string} way */
    print(way) {
      console.log(`        ${way}: round trips ${this.trips}, bytes through the model ${this.bytes}`);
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
  let answer = await model.execute({ operation: "run", code, arguments: input });
  while (answer.status === "running") answer = await model.execute({ operation: "wait", handle: answer.handle });
  const [{ text }] = answer.result.content;
  assert.ok(!answer.result.isError, text);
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
  const remembered = readFileSync(path.join(temp, "memory.jsonl"), "utf8").trim().split("\n");
  assert.deepEqual(
    remembered.map((line) => JSON.parse(line)).map(({ name, observations }) => [name, ...observations]),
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
    response.setHeader("content-type", "text/html; charset=utf-8").end(`<!doctype html><table>${cells.join("")}</table>`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const site = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/`;
    const csv = path.join(folderIn(temp), "table.csv");
    const expected = rows.map((row) => row.join(",")).join("\n");
    assert.equal(await runJob(host, TABLE_TO_CSV, { site, csv }), rows.length);
    assert.equal(readFileSync(csv, "utf8"), expected);
  } finally {
    server.close().closeAllConnections();
  }
}
