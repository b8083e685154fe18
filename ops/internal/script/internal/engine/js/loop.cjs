// A script's life: its start, its turns and its end. ../engine.go calls these exports.
"use strict";
const host = require("./host.cjs");
const { installGlobals } = require("./globals.cjs");
const { describeThrown, guardPromises, toResult, toText } = require("./format.cjs");
const { check, explain, watch } = require("./input.cjs");
const { parse } = require("./json.cjs");
const { pending } = require("./mcp.cjs");
const timers = require("./timers.cjs");

/** @type {{ value: unknown, isAnswer: boolean } | undefined} isAnswer says that the script itself chose to return a value. */
let returned;
/** @type {Map<Promise<unknown>, unknown>} The rejected promises that have no handler, with their reasons. */
const unhandled = new Map();

/**
 * @param {string} inputJson
 * @param {import("./input.cjs").Need[] | null} needs
 */
function start(inputJson, needs) {
  host.trackRejections((promise, reason, isHandled) => void (isHandled ? unhandled.delete(promise) : unhandled.set(promise, reason)));
  const body = host.evaluate();
  const input = watch(parse(inputJson), needs ?? []);
  installGlobals(input);
  guardPromises();
  let isImplied = false;
  const run = (/** @type {unknown} */ given) => Promise.resolve(given).then((value) => (typeof value === "function" ? value(input) : value));
  const last = (/** @type {unknown} */ value) => {
    isImplied = true;
    return value;
  };
  body(run, last).then((value) => (returned = { value, isAnswer: value !== undefined && !isImplied }), (thrown) => fail("threw", thrown));
}

/**
 * Runs when no promise has work left. It runs one timer that is due, or ends the script, or tells the parent that it is idle.
 * @returns {boolean} whether more of the script ran
 */
function step() {
  try {
    if (returned && pending.size === 0 && !goesOn()) finish(returned.value);
    if (timers.runOneDue()) return true;
  } catch (thrown) {
    fail("threw", thrown);
  }
  if (pending.size === 0 && timers.count() === 0) {
    failIfUnhandled();
    host.fail("stalled", "", "");
  }
  timers.setAlarm();
  host.send("i", returned?.isAnswer ? 1 : 0, "");
  return false;
}

/**
 * Takes a message from the parent.
 * @param {string} kind
 * @param {number} id
 * @param {string} json
 * @param {string} text of the result, if the message has one
 */
function receive(kind, id, json, text) {
  // Where the engine had no room for a string, it passes a value that is none.
  if (typeof json !== "string" || typeof text !== "string") host.fail("memory", "", "");
  if (kind === "T") return timers.onAlarm();
  const settle = pending.get(id);
  pending.delete(id);
  settle?.(kind === "R", parse(json), text);
}

/**
 * Whether to wait for the timers of a script that has returned. One that ends in main(), without await, is still doing
 * its work. One that returned a value is done, and its timers are mostly timeouts that are no longer needed.
 */
function goesOn() {
  return !returned?.isAnswer && unhandled.size === 0 && timers.hasTimeout();
}

/** @param {unknown} value */
function finish(value) {
  if (unhandled.size > 0 && value !== undefined) host.send("l", 0, `[The script returned: ${toText(value)}]`);
  failIfUnhandled();
  if (timers.count() > 0) host.note(`The script returned before ${timers.count()} of its timers or sleeps ended. They were dropped.`);
  check(value);
  host.send("r", 0, toResult(value));
}

/** A rejection is judged only at the end, since a script may well await a promise some time after it has failed. */
function failIfUnhandled() {
  for (const reason of unhandled.values()) fail("unawaited", reason);
}

/**
 * @param {string} cause
 * @param {any} thrown
 */
function fail(cause, thrown) {
  host.fail(cause, `${describeThrown(thrown)}\n${explain()}`.trimEnd(), thrown?.stack);
}

module.exports = { start, step, receive };
