// Date, with Node's local time and its way of reading text. The engine's own is hours off around a change of clock, so
// it is used only for UTC. It also reads "2026-03-04\r" as no date, and after a byte order mark as a day in 2001.
"use strict";
const host = require("./host.cjs");

const DAY = 86_400_000;

/**
 * The moment at which local clocks show a time. If they show it twice or never, the offset before the change counts.
 * @param {number} shown that time, as if it were UTC
 */
function fromLocal(shown) {
  const [before, after] = [host.zoneOffset(shown - DAY), host.zoneOffset(shown + DAY)];
  const isAfter = before !== after && host.zoneOffset(shown - before) !== before && host.zoneOffset(shown - after) === after;
  return shown - (isAfter ? after : before);
}

/** The ISO forms that need no local time. A day alone is in UTC. */
const IS_EXACT = /^(?:[+-]\d\d)?\d{4}(?:-\d\d){0,2}(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d))?$/;
const HAS_ZONE = /(?<![a-z])(?:Z|UTC?|GMT|[ECMP][SD]T|[WCE]ES?T)(?![a-z])|:[\d.,]+[+-]\d|:.*[ m][+-]\d/i;

/**
 * Rewrites a date so that the engine reads what Node would.
 * @param {string} text
 */
function tidied(text) {
  if (/^\d[\d./ -]*(?:[T ]\d\d:\d\d(?::[\d.]+)?(?:Z|[+-]\d\d:?\d\d)?)?$/.test(text)) return text;
  const wordAtFirstNumber = /^\D*?([^\s\0-@]+)\d/.exec(text)?.[1];
  if (wordAtFirstNumber && !/^(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)/i.test(wordAtFirstNumber)) return "";
  if (/(?<![:\d])(?:1[3-9]|2\d):[\d:.]+\s*[ap]m/i.test(text)) return ""; // the engine would add 12 hours
  return text
    .replace(/[\s"']/g, " ")
    .replace(/^(\D*[^\d +-])(?=\d)/, "$1 ")
    .replace(/\dt\d|\dz$/g, (mark) => mark.toUpperCase())
    .replace(/(:\d\d:\d\d):/, "$1.")
    .replace(/^([^:]*?) (?=(?:GMT|UTC)[+-][\d:]+ *$)/, "$1 00:00 ");
}

/**
 * Gives dates the methods that depend on the time zone, each by way of its twin for UTC.
 * @param {DateConstructor} EngineDate
 */
function defineLocalMethods(EngineDate) {
  const prototype = /** @type {Record<string, any>} */ (EngineDate.prototype);
  const { getTime, setTime, toUTCString } = prototype;
  const scratch = new EngineDate(); // spares the getters an object for each call
  /** @type {(date: Date) => Date} A date whose fields in UTC are the local ones of another. */
  function shifted(date) {
    const time = getTime.call(date);
    return new EngineDate(time + host.zoneOffset(time));
  }
  /** @type {Record<string, (this: any, ...args: any[]) => unknown>} */
  const methods = {
    getTimezoneOffset() {
      const time = getTime.call(this);
      return Number.isNaN(time) ? NaN : 0 - Math.trunc(host.zoneOffset(time) / 60_000);
    },
    getYear() {
      return this.getFullYear() - 1900;
    },
    setYear(year) {
      return this.setFullYear(new EngineDate(EngineDate.UTC(year)).getUTCFullYear());
    },
    toDateString() {
      return toUTCString.call(shifted(this)).replace(/, (\S+) (\S+) (\S+).*/, " $2 $1 $3");
    },
    toTimeString() {
      const west = this.getTimezoneOffset();
      if (Number.isNaN(west)) return "Invalid Date";
      const offset = Math.trunc(Math.abs(west) / 60) * 100 + (Math.abs(west) % 60);
      return toUTCString.call(shifted(this)).slice(-12) + (west > 0 ? "-" : "+") + String(offset).padStart(4, "0");
    },
    toString() {
      return Number.isNaN(getTime.call(this)) ? "Invalid Date" : `${this.toDateString()} ${this.toTimeString()}`;
    },
  };
  for (const field of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    const [get, set] = [prototype[`getUTC${field}`], prototype[`setUTC${field}`]];
    methods[`get${field}`] = function () {
      const time = getTime.call(this);
      scratch.setTime(time + host.zoneOffset(time));
      return get.call(scratch);
    };
    if (!set) continue;
    methods[`set${field}`] = function (...args) {
      return setTime.call(this, fromLocal(set.apply(shifted(this), args)));
    };
  }
  Object.assign(prototype, methods);
}

/** @param {DateConstructor} EngineDate */
function wrapDate(EngineDate) {
  defineLocalMethods(EngineDate);
  /** @param {unknown} given */
  function parse(given) {
    let text = String(given);
    if (IS_EXACT.test(text)) return EngineDate.parse(text);
    text = tidied(text);
    if (HAS_ZONE.test(text.includes("(") ? text.replace(/\(.*\)/, " ") : text)) return EngineDate.parse(text);
    return fromLocal(EngineDate.parse(text + (/\dT\d/.test(text) ? "Z" : " UTC")));
  }
  /** @param {any} given the constructor's only argument */
  function timeOf(given) {
    if (typeof given === "string") return parse(given);
    const value = given?.valueOf?.() ?? given;
    return typeof value === "string" || Object(value) === value ? parse(value) : value;
  }
  /** @param {any[]} args */
  function Date(...args) {
    if (!new.target) return new EngineDate().toString();
    if (args.length > 0) args = [args.length === 1 ? timeOf(args[0]) : fromLocal(Reflect.apply(EngineDate.UTC, undefined, args))];
    return Reflect.construct(EngineDate, args, new.target);
  }
  EngineDate.prototype.constructor = Date;
  return Object.defineProperties(Date, { ...Object.getOwnPropertyDescriptors(EngineDate), parse: { value: parse, writable: true, configurable: true } });
}

module.exports = { wrapDate };
