// The requests that a script makes of the parent, which queues them and sends none before the script is idle.
"use strict";
const host = require("./host.cjs");

/**
 * @typedef {{ Requests: number }} Limits
 * @typedef {object} Request
 * @property {(answer: any, text: string) => void} resolve
 * @property {(failure: { code: string, message: string }, text: string) => void} reject
 */

/** @type {Limits} */
let limits;
let made = 0;
/** @type {Map<number, Request>} */
const pending = new Map();

/** @param {Limits} given */
function setLimits(given) {
  limits = given;
}

/**
 * Starts a request. One of the two callbacks is called with its outcome.
 * @param {string} payload
 * @param {Request["resolve"]} resolve
 * @param {Request["reject"]} reject
 * @param {string | Uint8Array} [content] of a file
 */
function add(payload, resolve, reject, content) {
  if (++made > limits.Requests) host.fail("requests", "", new Error().stack ?? "");
  pending.set(made, { resolve, reject });
  host.send("q", made, payload, content);
}

/**
 * @param {number} id
 * @param {boolean} succeeded
 * @param {any} answer
 * @param {string} text
 */
function settle(id, succeeded, answer, text) {
  const request = /** @type {Request} */ (pending.get(id));
  pending.delete(id);
  if (succeeded) request.resolve(answer, text);
  else request.reject(answer, text);
}

const arePending = () => pending.size > 0;

module.exports = { setLimits, add, settle, arePending };
