// JSON in which no integer is rounded: one that a number cannot hold safely is a BigInt.
"use strict";
const host = require("./host.cjs");

const { parse: engineParse, stringify: engineStringify } = JSON;
const rawJSON = /** @type {(digits: string) => unknown} */ (Reflect.get(JSON, "rawJSON"));

/** It begins the strings that stand for large integers. No server can guess it. */
const MARK = Math.random().toString(36).slice(1);

/**
 * Replaces each string in parsed JSON.
 * @param {any} value
 * @param {(text: string) => unknown} replace
 */
function replaceStrings(value, replace) {
  if (typeof value === "string") return replace(value);
  if (typeof value === "object" && value !== null) for (const key of Object.keys(value)) value[key] = replaceStrings(value[key], replace);
  return value;
}

/**
 * @param {unknown} json
 * @param {(this: unknown, key: string, value: any, context?: {source?: string}) => unknown} [reviver]
 */
function parse(json, reviver) {
  const text = `${json}`;
  const marked = host.markIntegers(text, MARK);
  if (marked === null) return engineParse(text, reviver);
  if (typeof reviver !== "function") return replaceStrings(engineParse(marked), (each) => (each.startsWith(MARK) ? BigInt(each.slice(MARK.length)) : each));
  if (reviver.length > 2) return engineParse(text, reviver); // it reads the digits itself
  return engineParse(text, function (key, value, /** @type {{source?: string}} */ { source = "" } = {}) {
    return reviver.call(this, key, /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value);
  });
}

/** @type {[bigint?, unknown?]} The BigInt that toJSON was last called on, and what it gave. */
let written = [];

/** @this {bigint} */
function toJSON() {
  written = [this, rawJSON(String(this))];
  return written[1];
}

/**
 * A replacer is given the BigInt itself, as in Node.
 * @param {unknown} root
 * @param {any} [replacer]
 * @param {string | number} [space]
 */
function stringify(root, replacer, space) {
  if (typeof replacer !== "function") return engineStringify(root, replacer, space);
  /** @type {(this: unknown, key: string, value: unknown) => unknown} */
  const replace = function (key, value) {
    const replaced = replacer.call(this, key, value === written[1] ? written[0] : value);
    return typeof replaced === "bigint" ? rawJSON(String(replaced)) : replaced;
  };
  return engineStringify(root, replace, space);
}

module.exports = { parse, stringify, toJSON, engineStringify, replaceStrings };
