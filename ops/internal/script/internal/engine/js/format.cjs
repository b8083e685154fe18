// How a script's values become text: for its answer, its log, its errors and its calls' arguments.
"use strict";
const host = require("./host.cjs");
const { engineStringify } = require("./json.cjs");
const { Result, summaryOf } = require("./result.cjs");

/** How many of our own stringify calls are running. They find a promise themselves, and can say where it is. */
let writing = 0;

/**
 * @param {unknown} value
 * @param {(this: any, key: string, value: unknown) => unknown} replacer
 */
function stringify(value, replacer) {
  writing++;
  try {
    return engineStringify(value, replacer);
  } finally {
    writing--;
  }
}

/** Without these, a forgotten await would give {}, "[object Promise]" or undefined, and fail later or never. */
function guardPromises() {
  const cure = "Put await before it, and for an array of them await Promise.all(…).";
  /** @type {(name: string, descriptor: PropertyDescriptor) => void} */
  const define = (name, descriptor) => Object.defineProperty(Promise.prototype, name, { configurable: true, ...descriptor });
  define("toJSON", {
    writable: true,
    value() {
      if (writing === 0) throw new TypeError(`JSON.stringify was given a Promise. ${cure}`);
      return this;
    },
  });
  define("toString", {
    writable: true,
    value() {
      throw new TypeError(`A Promise was used as text. ${cure}`);
    },
  });
  for (const name of ["text", "data", "content", "structuredContent", "bytes", "matches", "length", "map", "filter", "forEach"]) {
    define(name, {
      get() {
        throw new TypeError(`A Promise has no "${name}". Await it first: (await …).${name}`);
      },
      set(value) {
        Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
      },
    });
  }
}

/**
 * An object where the keys allow that, and else pairs.
 * @param {Map<unknown, unknown>} map
 */
function readableMap(map) {
  if ([...map.keys()].some((key) => Object(key) === key)) return [...map];
  const keys = [...new Set([...map.keys()].map(String))];
  // A plain object would sort the keys that are numbers, and so undo a ranking.
  return keys.length < map.size ? [...map] : new Proxy(Object.fromEntries(map), { ownKeys: () => keys });
}

/**
 * Gives the JSON form of an object that JSON.stringify would show as {}, or too fully.
 * @param {any} value
 */
function readable(value) {
  if (value instanceof Result) return summaryOf(value);
  if (value instanceof Map) return readableMap(value);
  if (value instanceof Error) return Object.assign({ name: value.name, message: value.message, cause: value.cause, errors: Reflect.get(value, "errors") }, value);
  if (value instanceof RegExp) return String(value);
  if (value instanceof Promise) return "[a Promise: await is missing]";
  if (!Array.isArray(value) && Symbol.iterator in value) return [...value];
  return value;
}

/**
 * Names a value for which JSON would write null. A replacer is given a date as its toJSON has left it.
 * @param {any} holder
 * @param {string} key
 * @param {unknown} value
 */
function lostAsNull(holder, key, value) {
  if (value === null) return holder[key] !== null && holder[key] instanceof Date ? "an invalid date" : "";
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : "";
}

/** @type {(holder: unknown, key: string) => string} */
const placeOf = (holder, key) => (Array.isArray(holder) ? `Item ${key} of a list` : key === "" ? "The value" : JSON.stringify(key));

/** @type {Set<string>} */
const noted = new Set();

/**
 * Tells the log, once for each kind, of a value that is not written as it is.
 * @param {any} holder
 * @param {string} key
 * @param {any} value
 */
function noteIfInexact(holder, key, value) {
  // From 1e21 on, a number is written with an exponent, and does not pass for an exact integer.
  const kind = lostAsNull(holder, key, value) || (Math.abs(value) >= 2 ** 53 && Math.abs(value) < 1e21 ? "rounded" : "");
  if (kind === "" || noted.has(kind)) return;
  noted.add(kind);
  const says = kind === "rounded" ? `is ${value}, a number whose last digits may be rounded. A BigInt or a string keeps them` : `is ${kind}, which JSON writes as null`;
  host.note(`${placeOf(holder, key)} ${says}.`);
}

/**
 * Compact JSON, in which a cycle is marked.
 * @param {unknown} root
 */
function toJson(root) {
  /** @type {unknown[]} The objects being written, outermost first, */
  const holders = [];
  /** @type {unknown[]} and the value that each of them stands for. */
  const originals = [];
  return stringify(root, function (key, value) {
    if (value === null || (typeof value === "number" && !Number.isSafeInteger(value))) noteIfInexact(this, key, value);
    if (typeof value !== "object" || value === null) return value;
    holders.length = originals.length = holders.lastIndexOf(this) + 1;
    if (originals.includes(value)) return "[Circular]";
    const shown = readable(value);
    holders.push(shown);
    originals.push(value);
    return shown;
  });
}

/**
 * Says why a value would not reach a tool as it is, if it would not.
 * @param {any} holder
 * @param {string} key
 * @param {unknown} value
 */
function flawOf(holder, key, value) {
  const lost = lostAsNull(holder, key, value);
  if (lost) return `${lost}, which would be sent as null. Check what it was made from: Number("1,200") and new Date("31/12/2026") are not valid.`;
  if (typeof value === "number" && Math.abs(value) >= 2 ** 53) {
    return `${value}, a number that may have been rounded. To keep an integer's digits, use a BigInt, as data gives it or as in 12345678901234567890n, or give all the arguments as JSON text.`;
  }
  if (typeof value === "function") return "a function, which would be left out. For its source, write String(…) around it.";
  return value instanceof Promise ? "a Promise. Put await before it." : "";
}

/**
 * The JSON of a request. It throws rather than send something else than the script gave.
 * @param {{server?: string, tool?: string}} request
 */
function toRequestJson(request) {
  return stringify(request, function (key, value) {
    const flaw = typeof value === "string" ? "" : flawOf(this, key, value);
    if (flaw) {
      const { server, tool } = request;
      throw Object.assign(new TypeError(`The call was not sent. ${placeOf(this, key)} is ${flaw}`), { code: "invalid_request", server, tool });
    }
    return typeof value === "object" && value !== null ? readable(value) : value;
  });
}

/**
 * A string as it is, and anything else as compact JSON where it has that.
 * @param {unknown} value
 * @returns {string}
 */
function toText(value) {
  if (Number.isFinite(value)) noteIfInexact({}, "", value);
  if (typeof value === "function") return `[function ${value.name}]`;
  return typeof value === "object" ? toJson(value) : String(value);
}

/**
 * The CallToolResult for a returned value, as JSON. A call's result gives its own blocks.
 * @param {any} value
 */
function toResult(value) {
  if (value === undefined) return "{}";
  if (!(value instanceof Result)) return JSON.stringify({ content: [{ type: "text", text: toText(value) }] });
  const { structuredContent, isError } = /** @type {any} */ (value);
  return JSON.stringify({ content: blocksOf(value), structuredContent, isError });
}

/**
 * The content blocks of what call or read gave.
 * @param {any} result
 */
function blocksOf({ content, contents, text }) {
  if (Array.isArray(content)) return content;
  const blobs = (Array.isArray(contents) ? contents : []).filter((resource) => typeof resource?.blob === "string");
  const textBlocks = text === "" && blobs.length > 0 ? [] : [{ type: "text", text }];
  return [...textBlocks, ...blobs.map((resource) => ({ type: "resource", resource }))];
}

/**
 * @param {any} thrown
 * @param {number} depth how many causes to follow, since they may form a cycle
 * @returns {string}
 */
function describeThrown(thrown, depth = 3) {
  if (!(thrown instanceof Error)) return toText(thrown) || '""';
  const code = Reflect.get(thrown, "code");
  const cause = thrown instanceof AggregateError ? thrown.errors[0] : thrown.cause;
  const causedBy = cause === undefined || depth === 0 ? "" : `\nCaused by ${describeThrown(cause, depth - 1)}`;
  return `${typeof code === "string" ? code : thrown.name}: ${thrown.message}${causedBy}`;
}

/**
 * One entry of the log, from the arguments of console.log.
 * @param {unknown[]} values
 */
function toLogEntry(values) {
  const show = (/** @type {unknown} */ value) => (value instanceof Error ? describeThrown(value) : toText(value));
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return values.map(show).join(" ");
  const filled = first.replace(/%[sdifoOj%]/g, (mark) => (mark === "%%" ? "%" : rest.length > 0 ? show(rest.shift()) : mark));
  return [filled, ...rest.map(show)].join(" ");
}

module.exports = { guardPromises, toRequestJson, toText, toResult, describeThrown, toLogEntry };
