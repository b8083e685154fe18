// Intl and the toLocaleString methods. The engine's library has them for en-US, whatever locale is asked for. This adds
// the locales of locales.cjs, and a line in the log wherever a script gets something else than Node would give.
"use strict";
const host = require("./host.cjs");
const { TAGS, firstTag, knownTag } = require("./tags.cjs");

/** @typedef {Record<string, any>} Options */
/** @typedef {{type: string, value: string}} Part */
/** @typedef {{toParts: (value: any) => Part[], resolved: Options}} Layout */
/** @typedef {{format(value?: any): string, formatToParts(value?: any): Part[], resolvedOptions(): object}} Formatter */

host.installIntl();
const { DateTimeFormat: AmericanDates, NumberFormat: AmericanNumbers, getCanonicalLocales } = Intl;

/**
 * @param {unknown} locales
 * @param {Options} options
 * @param {Formatter} american
 * @param {(tag: string) => Layout | undefined} layOut
 * @returns {Formatter}
 */
function localized(locales, options, american, layOut) {
  const [asked, extension = ""] = firstTag(locales).split("-u-");
  const { calendar = "gregory", numberingSystem = "latn" } = options;
  if (calendar !== "gregory" || numberingSystem !== "latn" || extension.replace(/ca-gregory|nu-latn|-/g, "") !== "") {
    host.note("Dates and numbers have only the Gregorian calendar and the digits 0 to 9, and ignore a locale's -u- keys.");
  }
  const tag = knownTag(asked);
  if (!tag) host.note(`There is no locale "${asked}" here, so dates and numbers are written as in en-US. There are ${TAGS.join(", ")}.`);
  if (!tag || tag === "en-US") return american;
  const layout = layOut(tag);
  if (!layout) {
    host.note(`${tag} has no form for ${JSON.stringify(options)} here, so it is written as in en-US.`);
    return american;
  }
  return {
    format: (value) => layout.toParts(value).reduce((text, part) => text + part.value, ""),
    formatToParts: layout.toParts,
    resolvedOptions: () => ({ ...american.resolvedOptions(), locale: asked, ...layout.resolved }),
  };
}

/** @type {(locales?: unknown, options?: Options) => Formatter} */
function makeDateTimeFormat(locales, options = {}) {
  const american = new AmericanDates("en-US", options);
  const { timeZone, timeStyle, timeZoneName = { long: "short", full: "long" }[String(timeStyle)] } = /** @type {Options} */ (american.resolvedOptions());
  const isAmerican = knownTag(firstTag(locales)) === "en-US";
  const hasNoLocalName = /^(UTC|Asia\/(Taipei|Shanghai))$/.test(timeZone);
  const isExact = timeZoneName === "short" ? isAmerican || hasNoLocalName : /Offset/.test(timeZoneName) || (isAmerican && timeZone === "UTC");
  if (timeZoneName && !isExact) host.note(`The name of the time zone ${timeZone} may differ from Node's. The time itself is right.`);
  const formatter = localized(locales, options, american, (tag) => require("./datetime.cjs").layOutDates(AmericanDates, tag, options));
  return options.timeZone === undefined && /^[+-]|^UTC$/.test(timeZone) ? followingSystemZone(formatter, locales, { ...options }) : formatter;
}

/**
 * Where the system's zone has no name, as on Windows, the library keeps today's offset all year. This takes each date's own.
 * @param {Formatter} today
 * @param {unknown} locales
 * @param {Options} options
 * @returns {Formatter}
 */
function followingSystemZone(today, locales, options) {
  const todaysOffset = new Date().getTimezoneOffset();
  const formatterFor = (/** @type {unknown} */ date = Date.now()) => {
    const offset = new Date(Number(date)).getTimezoneOffset();
    if (offset === todaysOffset || Number.isNaN(offset)) return today;
    const timeZone = (offset > 0 ? "-" : "+") + new Date(Math.abs(offset) * 60_000).toISOString().slice(11, 16);
    return cached(makeDateTimeFormat, locales, { ...options, timeZone });
  };
  return {
    format: (date) => formatterFor(date).format(date),
    formatToParts: (date) => formatterFor(date).formatToParts(date),
    resolvedOptions: () => today.resolvedOptions(),
  };
}

/** @type {(locales?: unknown, options?: Options) => Formatter} */
function makeNumberFormat(locales, options = {}) {
  const american = new AmericanNumbers("en-US", options);
  const { roundingIncrement = 1, roundingPriority = "auto", currencyDisplay } = options;
  if (roundingIncrement !== 1 || roundingPriority !== "auto") host.note("Numbers ignore roundingIncrement and roundingPriority.");
  if (currencyDisplay === "name") host.note("A currency is written as its code, not its name.");
  return localized(locales, options, american, (tag) => require("./number.cjs").layOutNumbers(AmericanNumbers, tag, options));
}

/**
 * Makes a constructor that, like those of Intl, also works without new.
 * @param {string} name
 * @param {(locales?: any, options?: any) => any} make gives the methods of an instance
 */
function constructorOf(name, make) {
  /** @type {(locales?: unknown, options?: Options) => object} */
  function Constructor(locales, options) {
    const made = make(locales, options);
    const instance = Object.create(Constructor.prototype);
    for (const method of ["format", "formatToParts", "compare", "resolvedOptions"].filter((each) => each in made)) {
      Object.defineProperty(instance, method, { value: made[method].bind(made), writable: true, configurable: true });
    }
    return instance;
  }
  Object.defineProperty(Constructor.prototype, Symbol.toStringTag, { value: `Intl.${name}` });
  Constructor.supportedLocalesOf = (/** @type {string[]} */ locales) => getCanonicalLocales(locales).filter(knownTag);
  return Constructor;
}

/** @type {Map<string, Formatter>} toLocaleString is often called for each row of a table. */
const formatters = new Map();

/** @type {(make: typeof makeNumberFormat, locales: unknown, options: Options | undefined) => Formatter} */
function cached(make, locales, options) {
  const key = `${make.name} ${locales} ${JSON.stringify(options)}`;
  if (formatters.size > 100) formatters.clear();
  if (!formatters.has(key)) formatters.set(key, make(locales, options));
  return /** @type {Formatter} */ (formatters.get(key));
}

const DATE = { fields: ["weekday", "year", "month", "day", "dateStyle"], usual: { year: "numeric", month: "numeric", day: "numeric" } };
const TIME = { fields: ["dayPeriod", "hour", "minute", "second", "fractionalSecondDigits", "timeStyle"], usual: { hour: "numeric", minute: "numeric", second: "numeric" } };

/**
 * Makes a method that writes the usual fields of some kinds, unless its options name one.
 * @param {(typeof DATE | typeof TIME)[]} kinds
 * @param {string} [refused] the style of the other kind
 */
function dateMethod(kinds, refused) {
  const fields = kinds.flatMap((kind) => kind.fields);
  const usual = Object.assign({}, ...kinds.map((kind) => kind.usual));
  /** @type {(this: Date, locales?: unknown, options?: Options) => string} */
  return function (locales, options = {}) {
    if (Number.isNaN(this.getTime())) return "Invalid Date";
    if (refused && options[refused] !== undefined) throw new TypeError(`This method takes no ${refused}. Use toLocaleString.`);
    return cached(makeDateTimeFormat, locales, fields.some((name) => options[name] !== undefined) ? options : { ...options, ...usual }).format(this);
  };
}

/** @type {(this: number | bigint, locales?: unknown, options?: Options) => string} */
function numberToLocaleString(locales, options) {
  return cached(makeNumberFormat, locales, options).format(this.valueOf());
}

/** @type {(this: any[], locales?: unknown, options?: Options) => string} */
function arrayToLocaleString(locales, options) {
  return Array.from(this, (item) => item?.toLocaleString(locales, options)).join(",");
}

/** @param {string} name */
const absent = (name) =>
  function () {
    throw new TypeError(`There is no Intl.${name} here. Intl has DateTimeFormat, NumberFormat and Collator.`);
  };

function install() {
  Object.assign(Intl, {
    DateTimeFormat: constructorOf("DateTimeFormat", makeDateTimeFormat),
    NumberFormat: constructorOf("NumberFormat", makeNumberFormat),
  });
  const others = ["DisplayNames", "DurationFormat", "ListFormat", "Locale", "PluralRules", "RelativeTimeFormat", "Segmenter", "supportedValuesOf"];
  const Collator = constructorOf("Collator", (locales, options) => require("./collate.cjs").makeCollator(locales, options));
  for (const [name, value] of [["Collator", Collator], ...others.map((each) => [each, absent(each)])]) {
    Object.defineProperty(Intl, String(name), { value, writable: true, configurable: true });
  }
  Object.assign(Date.prototype, {
    toLocaleString: dateMethod([DATE, TIME]),
    toLocaleDateString: dateMethod([DATE], "timeStyle"),
    toLocaleTimeString: dateMethod([TIME], "dateStyle"),
  });
  for (const holder of [Number.prototype, BigInt.prototype]) Object.assign(holder, { toLocaleString: numberToLocaleString });
  Object.assign(Array.prototype, { toLocaleString: arrayToLocaleString });
}

module.exports = { install };
