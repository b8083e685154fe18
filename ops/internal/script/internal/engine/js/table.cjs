// Tables: readTable, toCSV, and the content of a file of rows. Package table does the formats.
"use strict";
const host = require("./host.cjs");
const { bytesOf } = require("./encoding.cjs");
const { toText } = require("./format.cjs");
const { Result } = require("./result.cjs");

/** @type {Map<string, string[]>} The headers that objects do not keep in order, since they put keys such as "2026" first. */
const reordered = new Map();
/** @type {string | undefined} What toCSV last gave. */
let lastCSV;

/**
 * @param {unknown} source
 * @param {{ sheet?: string | number, encoding?: string, header?: boolean | number }} [options]
 * @returns {unknown[] | Promise<unknown>}
 */
function readTable(source, options) {
  if (source instanceof Promise) return source.then((result) => readTable(result, options));
  const { sheet, encoding, header, ...others } = options ?? {};
  const isIndex = (/** @type {unknown} */ value) => Number.isInteger(value) && Number(value) >= 0;
  const areValid = (typeof (sheet ?? "") === "string" || isIndex(sheet)) && typeof (encoding ?? "") === "string" && (typeof (header ?? true) === "boolean" || isIndex(header));
  if (!areValid || typeof (options ?? {}) !== "object" || Object.keys(others).length > 0) {
    throw new TypeError('readTable has three options: sheet (a name, or a number from 0), encoding (such as "big5") and header (false, or its row from 0).');
  }
  const found = host.parseTable(contentOf(source), JSON.stringify({ sheet, encoding, header: header === true ? undefined : header }));
  if (typeof found === "string") throw new Error(`readTable: ${found}.`);
  const [rows, ...keys] = found;
  if (keys.some((key) => /^\d+$/.test(key))) reordered.set(JSON.stringify(keys), keys);
  return rows;
}

/**
 * The text or the bytes in a result, a block or a resource.
 * @param {any} source
 * @returns {string | Uint8Array}
 */
function contentOf(source) {
  if (typeof source === "string") return source;
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) return bytesOf(source, "readTable");
  if (source instanceof Result) return source.bytes ?? (typeof source.data === "string" ? source.data : source.text || toText(source.data ?? ""));
  const { text, blob } = source?.resource ?? source ?? {};
  if (typeof blob === "string") return Reflect.get(Uint8Array, "fromBase64")(blob);
  if (typeof text === "string") return text;
  throw new TypeError('readTable takes a result, text or bytes: readTable(await call("files", "read_media_file", {path})).');
}

/** @param {unknown} rows */
function toCSV(rows) {
  return (lastCSV = host.writeCSV(JSON.stringify(gridOf(rows))));
}

/**
 * What writeFile writes to a file whose name ends in .csv or .xlsx: text or bytes for rows, and any other data as it is.
 * @param {string} name
 * @param {any} data
 */
function fileOf(name, data) {
  const isCSV = /\.csv$/i.test(name);
  if (typeof data === "string") return isCSV && data === lastCSV ? `\uFEFF${data}` : data;
  const isBlob = (/** @type {any} */ block) => typeof (block?.resource ?? block)?.blob === "string" && "uri" in (block.resource ?? block);
  if (Array.isArray(data) ? data.some(isBlob) : !isRecord(data) || isBlob(data)) return data;
  if (isCSV) return `\uFEFF${toCSV(data)}`;
  const sheets = Array.isArray(data) ? [["Sheet1", data]] : Object.entries(data);
  if (sheets.length === 0) throw new TypeError("A workbook needs a sheet. Give writeFile rows, or {SHEET: rows}.");
  const packed = host.writeWorkbook(JSON.stringify(sheets.map(([sheet, rows]) => [sheet, gridOf(rows)])));
  if (typeof packed === "string") throw new Error(`writeFile: ${packed}.`);
  return packed;
}

const isRecord = (/** @type {unknown} */ value) => Object.prototype.toString.call(value) === "[object Object]" && !(value instanceof Result);

/**
 * Arrays of values that JSON holds exactly. Objects get a header with the keys of them all.
 * @param {unknown} rows
 */
function gridOf(rows) {
  if (Array.isArray(rows) && rows.every(Array.isArray)) return rows.map((row, y) => row.map((value, x) => cellOf(value, y, x)));
  if (!Array.isArray(rows) || !rows.every(isRecord)) {
    throw new TypeError("Rows are an array of objects, or an array of arrays. For the pairs of an object, give Object.entries(object). Only an .xlsx file takes {SHEET: rows}.");
  }
  /** @type {Set<string>} */
  const found = new Set();
  for (const row of rows) for (const key of Object.keys(row)) found.add(key);
  const asRead = [...reordered.values()].find((header) => header.every((key) => found.has(key))) ?? [];
  const keys = [...new Set([...asRead, ...found])];
  return [keys, ...rows.map((row, y) => keys.map((key) => (Object.hasOwn(row, key) ? cellOf(row[key], y, key) : null)))];
}

/**
 * @param {unknown} value
 * @param {number} row
 * @param {string | number} column
 */
function cellOf(value, row, column) {
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value) || value === null || value === undefined) return value;
  if (typeof value === "bigint") return Reflect.get(JSON, "rawJSON")(String(value));
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  if (typeof value === "object" && !(value instanceof Date || value instanceof Promise)) return toText(value);
  const what = value instanceof Promise ? "a Promise" : typeof value === "function" ? "a function" : String(value);
  throw new TypeError(`rows[${row}][${JSON.stringify(column)}] is ${what}, which no cell can hold. Mend it, or give null for an empty cell.`);
}

module.exports = { readTable, toCSV, fileOf };
