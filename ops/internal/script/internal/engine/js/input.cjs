// Fails a saved script that uses a key which its input lacks, and names the key. See wire.Need for when.
"use strict";
const host = require("./host.cjs");

/** @typedef {{ key: string, atOnce: boolean, asArgument: boolean }} Need */

/** @type {Set<Need>} Those that the script has read, and found missing. */
const missed = new Set();

/** Says what is missing, or gives "". */
function explain() {
  const keys = [...missed].map(({ key }) => JSON.stringify(key)).join(" and ");
  return keys && `It uses the input ${keys}, which "arguments" lacks. Call it again with that.`;
}

/** The script cannot catch this. */
const fail = () => host.fail("threw", explain(), new Error().stack ?? "");

/**
 * Gives the input as the script sees it.
 * @param {object} input
 * @param {Need[]} needs
 */
function watch(input, needs) {
  if (needs.every(({ key }) => key in input)) return input;
  return new Proxy(input, {
    get(_, key) {
      const need = key in input ? undefined : needs.find((each) => each.key === key);
      if (need) missed.add(need);
      if (need?.atOnce) fail();
      return Reflect.get(input, key);
    },
  });
}

/**
 * @param {unknown} value
 * @param {boolean} undefinedCounts
 * @returns {boolean}
 */
function hasTrace(value, undefinedCounts, depth = 8) {
  if (typeof value === "string") return /undefined|NaN|Invalid Date/.test(value);
  if (typeof value !== "object" || value === null) return Number.isNaN(value) || (undefinedCounts && value === undefined);
  return depth > 0 && !ArrayBuffer.isView(value) && Object.values(value).some((member) => hasTrace(member, undefinedCounts, depth - 1));
}

/**
 * Ends the script if a missing key has left a trace in what it is about to send or return.
 * @param {unknown} value
 * @param {unknown} [args] of a call
 */
function check(value, args = {}) {
  if (missed.size > 0 && (hasTrace(value, false) || hasTrace(args, [...missed].some((need) => need.asArgument)))) fail();
}

module.exports = { watch, check, explain };
