// Everyday jobs that Go does many times faster than the engine. Each gives null for a case that it does not handle.
"use strict";
const host = require("./host.cjs");

const { slice } = String.prototype;
/** From this length on, it pays to work out where a separator can start. */
const LONG_TEXT = 10_000;

/**
 * A sticky pattern for the characters that a match can start with, and perhaps others. There is none if a match can be
 * empty, or if the separator has more than characters, classes, plain groups and quantifiers.
 * @param {RegExp} separator
 */
function firstCharacters({ source, flags }) {
  const token = /(\[(?:\\.|[^\]\\])*\]|\\[dsw\Wrntf]|[^\\^$()[\]{}|*+?])|\(\?:|\((?!\?)|[)|*+?]|\{\d+,?\d*\}/giy;
  if (/[uv]/.test(flags) || source.replace(token, "") !== "" || new RegExp(source, flags).test("")) return undefined;
  const characters = [...source.matchAll(token)].flatMap((match) => match[1] ?? []);
  return new RegExp(characters.join("|"), `${flags}y`);
}

/**
 * @param {RegExp} separator
 * @param {unknown} text
 * @param {unknown} limit
 */
function split(separator, text, limit) {
  if (limit !== undefined || typeof text !== "string" || text === "" || separator.constructor !== RegExp || separator.sticky) return null;
  return host.split(separator, text, text.length < LONG_TEXT ? undefined : firstCharacters(separator), slice);
}

/**
 * Uint8Array.from(atob(base64), c => c.charCodeAt(0)), which is known by its callback's source. Calling that for each
 * byte makes the benchmark's job on base64 ten times slower, and takes 20 bytes of memory for each.
 * @param {unknown} text
 * @param {unknown} map
 */
function charCodes(text, map) {
  if (typeof text !== "string" || typeof map !== "function") return null;
  if (!/^\(?(\w+)\)?\s*=>\s*\1\.(?:charCode|codePoint)At\(0?\)$/.test(String(map))) return null;
  const bytes = host.encodeText("binary", text);
  return bytes && new Uint8Array(bytes);
}

module.exports = { split, charCodes };
