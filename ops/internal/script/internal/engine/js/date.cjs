// Date, which reads text as Node does. The engine's own reads "2026-03-04\r" as no date, and after a byte order mark
// as a day in 2001.
"use strict";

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

/** @param {DateConstructor} EngineDate */
function wrapDate(EngineDate) {
  const parse = (/** @type {unknown} */ text) => EngineDate.parse(tidied(String(text)));
  /** @param {unknown[]} args */
  function Date(...args) {
    if (!new.target) return EngineDate();
    if (args.length === 1 && typeof args[0] === "string") args[0] = tidied(args[0]);
    return Reflect.construct(EngineDate, args, new.target);
  }
  EngineDate.prototype.constructor = Date;
  return Object.defineProperties(Date, { ...Object.getOwnPropertyDescriptors(EngineDate), parse: { value: parse, writable: true, configurable: true } });
}

module.exports = { wrapDate };
