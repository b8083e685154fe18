// What a script finds in its global scope, beyond the language itself.
"use strict";
const host = require("./host.cjs");
const { toLogEntry } = require("./format.cjs");
const json = require("./json.cjs");
const mcp = require("./mcp.cjs");
const timers = require("./timers.cjs");

/** @param {unknown[]} values */
function log(...values) {
  host.send("l", 0, toLogEntry(values));
}

function makeConsole() {
  /** @type {Map<string, number>} */
  const started = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  const logTime = (label = "default") => log(`${label}: ${(host.now() - (started.get(label) ?? 0)).toFixed(1)} ms`);
  return {
    ...Object.fromEntries(["log", "info", "warn", "error", "debug", "trace", "group", "groupCollapsed"].map((name) => [name, log])),
    dir: (/** @type {unknown} */ value) => log(value),
    table: (/** @type {unknown} */ rows) => log(rows),
    groupEnd() {},
    assert: (/** @type {unknown} */ holds, /** @type {unknown[]} */ ...values) => (holds ? undefined : log("Assertion failed:", ...values)),
    time: (label = "default") => void started.set(label, host.now()),
    timeLog: logTime,
    timeEnd: logTime,
    count: (label = "default") => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
    countReset: (label = "default") => void counts.delete(label),
    clear() {},
  };
}

/**
 * Defines properties whose code is loaded on first use, so that a script does not wait for what it does not use.
 * @param {[holder: object, name: string][]} properties
 * @param {() => void} define gives all of them their real values
 */
function defineLazily(properties, define) {
  const load = () => {
    for (const [holder, name] of properties) Object.defineProperty(holder, name, { value: undefined, writable: true });
    define();
  };
  for (const [holder, name] of properties) {
    Object.defineProperty(holder, name, {
      configurable: true,
      get: () => (load(), Reflect.get(holder, name)),
      set(value) {
        load();
        this[name] = value;
      },
    });
  }
}

/**
 * @param {string[]} names
 * @param {() => Record<string, unknown>} load gives an object with those members
 */
function defineLazyGlobals(names, load) {
  for (const name of names) defineLazily([[globalThis, name]], () => Reflect.set(globalThis, name, load()[name]));
}

/**
 * Adds methods as the language's own are: not enumerable.
 * @param {object} holder
 * @param {Record<PropertyKey, unknown>} methods
 */
function defineMethods(holder, methods) {
  for (const name of Reflect.ownKeys(methods)) Object.defineProperty(holder, name, { value: methods[name], writable: true, configurable: true });
}

/**
 * @param {any} items
 * @param {(item: unknown, index: number) => unknown} [map]
 * @param {unknown} [self]
 */
async function fromAsync(items, map, self) {
  const array = [];
  for await (const item of items[Symbol.asyncIterator] || items[Symbol.iterator] ? items : Array.from(items)) {
    array.push(map === undefined ? item : await map.call(self, item, array.length));
  }
  return array;
}

/** @param {object} error */
function captureStackTrace(error) {
  defineMethods(error, { stack: new Error().stack });
}

/** Sends the everyday jobs at which the engine is slowest to shortcuts.cjs, and does the cases that it declines. */
function takeShortcuts() {
  const [engineSplit, engineFrom] = [RegExp.prototype[Symbol.split], Uint8Array.from];
  /** @type {typeof import("./shortcuts.cjs") | undefined} */
  let shortcuts;
  defineMethods(RegExp.prototype, {
    /** @type {(this: RegExp, text: string, limit?: number) => string[]} */
    [Symbol.split](text, limit) {
      shortcuts ??= require("./shortcuts.cjs");
      return shortcuts.split(this, text, limit) ?? engineSplit.call(this, text, limit);
    },
  });
  defineMethods(Uint8Array, {
    /** @type {(this: unknown, ...args: unknown[]) => Uint8Array} */
    from(...args) {
      shortcuts ??= require("./shortcuts.cjs");
      return (this === Uint8Array && shortcuts.charCodes(args[0], args[1])) || Reflect.apply(engineFrom, this, args);
    },
  });
}

/** The engine's sort gives another order than Node's if a comparator never gives 0. ../sort.go does not. */
function replaceSort() {
  const { sort: engineSort, includes } = Array.prototype;
  for (const holder of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
    const { sort, toSorted, slice } = holder;
    const isTyped = holder !== Array.prototype;
    defineMethods(holder, {
      /** @type {(this: unknown[], compare: unknown) => unknown[]} */
      sort(compare) {
        if (typeof compare !== "function") return sort.call(this, compare);
        if (includes.call(this, undefined)) engineSort.call(this, () => 0); // which moves holes and undefined to the end
        // Of a typed array, Node asks instead whether the earlier item goes after the later.
        host.sortItems(this, isTyped ? (/** @type {unknown} */ later, /** @type {unknown} */ earlier) => -compare(earlier, later) : compare, this.length | 0);
        return this;
      },
      /** @type {(this: unknown[], compare: unknown) => unknown[]} */
      toSorted(compare) {
        if (typeof compare !== "function") return toSorted.call(this, compare);
        return (isTyped ? slice.call(this) : Array.from(this)).sort(compare);
      },
    });
  }
}

/** The engine lacks these old properties, which would otherwise be undefined. */
function refuseLastMatch() {
  function get() {
    throw new TypeError("There is no RegExp.$1, RegExp.lastMatch or the like here. Take the parts from what match or exec gives.");
  }
  const names = ["input", "lastMatch", "lastParen", "leftContext", "rightContext", ...Array.from("123456789_&+`'", (sign) => `$${sign}`)];
  for (const name of names) Object.defineProperty(RegExp, name, { configurable: true, get });
}

/** @param {unknown} input */
function installGlobals(input) {
  Object.assign(globalThis, mcp.globals, {
    input,
    arguments: input,
    console: makeConsole(),
    performance: { now: host.now, timeOrigin: Date.now() - host.now() },
    sleep: (/** @type {number} */ ms) => new Promise((resolve) => timers.add(resolve, ms, [], false)),
    setTimeout: (/** @type {unknown} */ run, /** @type {unknown} */ ms, /** @type {unknown[]} */ ...args) => timers.add(run, ms, args, false),
    setInterval: (/** @type {unknown} */ run, /** @type {unknown} */ ms, /** @type {unknown[]} */ ...args) => timers.add(run, ms, args, true),
    clearTimeout: timers.remove,
    clearInterval: timers.remove,
    setImmediate: (/** @type {unknown} */ run, /** @type {unknown[]} */ ...args) => timers.add(run, 0, args, false),
    clearImmediate: timers.remove,
    queueMicrotask: (/** @type {() => void} */ run) => void Promise.resolve().then(run),
  });
  defineLazyGlobals(["URL", "URLSearchParams"], () => require("./url.cjs"));
  defineLazyGlobals(["TextEncoder", "TextDecoder", "atob", "btoa"], () => require("./encoding.cjs"));
  defineLazyGlobals(["readTable", "toCSV"], () => require("./table.cjs"));
  defineLazyGlobals(["structuredClone"], () => require("./clone.cjs"));
  defineLazyGlobals(["crypto"], () => require("./crypto.cjs"));
  defineLazyGlobals(["DOMException"], () => require("./exception.cjs"));
  defineLazyGlobals(["AbortController", "AbortSignal", "Event", "EventTarget"], () => require("./abort.cjs"));
  defineMethods(Array, { fromAsync });
  defineMethods(Error, { captureStackTrace });
  defineLazily(
    [
      [globalThis, "Intl"],
      [Number.prototype, "toLocaleString"],
      [BigInt.prototype, "toLocaleString"],
      [Array.prototype, "toLocaleString"],
      [Date.prototype, "toLocaleString"],
      [Date.prototype, "toLocaleDateString"],
      [Date.prototype, "toLocaleTimeString"],
    ],
    () => require("./intl.cjs").install(),
  );
  defineLazily([[String.prototype, "localeCompare"]], () => defineMethods(String.prototype, { localeCompare: require("./collate.cjs").localeCompare }));
  for (const name of ["toLocaleUpperCase", "toLocaleLowerCase"]) {
    defineLazily([[String.prototype, name]], () => defineMethods(String.prototype, { [name]: require("./tags.cjs").caseMethod(name) }));
  }
  defineMethods(JSON, { parse: json.parse, stringify: json.stringify });
  defineMethods(BigInt.prototype, { toJSON: json.toJSON });
  const [EngineDate, EngineBigInt] = [Date, BigInt];
  defineLazyGlobals(["BigInt"], () => ({ BigInt: require("./bigint.cjs").wrapBigInt(EngineBigInt) }));
  defineLazyGlobals(["Date"], () => ({ Date: require("./date.cjs").wrapDate(EngineDate) }));
  takeShortcuts();
  replaceSort();
  refuseLastMatch();
}

module.exports = { installGlobals };
