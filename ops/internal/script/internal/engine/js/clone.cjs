// structuredClone, for the types that the language itself has.
"use strict";
const { DOMException } = require("./exception.cjs");

/**
 * @param {any} value
 * @param {Map<object, unknown>} copies of the objects met so far, which keeps cycles and shared parts
 * @returns {any}
 */
function clone(value, copies) {
  if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
    throw new DOMException(`${String(value).slice(0, 40)} cannot be cloned.`, "DataCloneError");
  }
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = shallowCopy(value);
  copies.set(value, copy);
  if (value instanceof Map) for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
  else if (value instanceof Set) for (const item of value) copy.add(clone(item, copies));
  else if (!ArrayBuffer.isView(value) && !(value instanceof String)) {
    for (const [key, item] of Object.entries(value)) {
      // An assignment to "__proto__" would set the prototype.
      if (key === "__proto__") Object.defineProperty(copy, key, { writable: true, enumerable: true, configurable: true });
      copy[key] = clone(item, copies);
    }
  }
  return copy;
}

/**
 * An object of the same kind, still without the members that need cloning themselves.
 * @param {any} value
 * @returns {any}
 */
function shallowCopy(value) {
  if (Array.isArray(value)) return Object.assign([], { length: value.length });
  if (Object.getPrototypeOf(value) === Object.prototype) return {};
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Date) return new Date(value);
  if (value instanceof RegExp) return new RegExp(value);
  if ([Number, String, Boolean, BigInt].some((type) => value instanceof type)) return Object(value.valueOf());
  if (value instanceof Error) return Object.setPrototypeOf(new Error(value.message, "cause" in value ? { cause: value.cause } : {}), Object.getPrototypeOf(value));
  if (value instanceof DataView) return new DataView(value.buffer.slice(0), value.byteOffset, value.byteLength);
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return /** @type {ArrayBuffer} */ (value).slice(0);
  return {};
}

module.exports = { structuredClone: (/** @type {unknown} */ value) => clone(value, new Map()) };
