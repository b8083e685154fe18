// Dates and times in the locales of locales.cjs. The library checks the options and finds the fields in a time zone,
// and this lays them out.
"use strict";
const host = require("./host.cjs");
const { LOCALES } = require("./locales.cjs");

/** @typedef {import("./locales.cjs").Locale} Locale */
/** @typedef {import("./intl.cjs").Options} Options */
/** @typedef {import("./intl.cjs").Part} Part */

const FIELD_OR_LITERAL = /([a-zA-Z])\1*|(?:'[^']*'|[^a-zA-Z'])+/g;
/** @type {Record<string, number>} How many letters a pattern has for each width. */
const LETTERS = { numeric: 1, "2-digit": 2, short: 3, long: 4, narrow: 5 };
/** @type {Record<string, string>} */
const TYPES = {
  y: "year", M: "month", L: "month", d: "day", E: "weekday", c: "weekday", a: "dayPeriod", B: "dayPeriod",
  h: "hour", H: "hour", m: "minute", s: "second", S: "fractionalSecond", z: "timeZoneName",
};
/** @type {Record<string, number>} */
const WEEKDAYS = { Sun: 0, Mon: 1, Tue: 2, Wed: 3, Thu: 4, Fri: 5, Sat: 6 };

/** @type {(letter: string, width: string | undefined) => string} */
const field = (letter, width) => letter.repeat(LETTERS[width ?? ""] ?? 0);

/**
 * The pattern of the nearest skeleton that a locale has, with the widths that were asked for.
 * @param {Locale} locale
 * @param {string} skeleton
 */
function patternFor({ patterns }, skeleton) {
  const narrowed = skeleton.replace(/(y|d|h|H|E(?=EEEE))\1+/g, "$1");
  const shortMonth = narrowed.replace(/M{4,}/, "MMM");
  const keys = [skeleton, narrowed, shortMonth, shortMonth.replace(/(?<!M)MM(?!M)/, "M")];
  const key = [...keys, ...keys.map((each) => each.replace(/E+/, "E"))].find((each) => each in patterns);
  if (key === undefined) return undefined;
  // If only one of month and day is "2-digit", Node does not pad the other, unless there is a weekday.
  const isExact = !key.includes("E") && /(?<!M)MM(?!M)|dd/.test(skeleton) && !key.includes("MM");
  return patterns[key].replace(FIELD_OR_LITERAL, (written, /** @type {string | undefined} */ letter) => {
    const same = new RegExp(`${{ L: "M", c: "E" }[letter ?? ""] ?? letter}+`);
    const [asked, keyed] = [skeleton, key].map((each) => (letter && same.exec(each)?.[0]) || written);
    const isNumber = (/** @type {string} */ month) => month.length < 3;
    if (letter === "M" && isNumber(asked) !== isNumber(written)) return written;
    return asked !== keyed || (isExact && /[Md]/.test(asked) && isNumber(asked)) ? asked : written;
  });
}

/**
 * @param {Locale} locale
 * @param {Options} options
 * @param {boolean} isOtherClock whether the time is not on the locale's usual clock, in which case Node lays out a dateStyle field by field
 * @returns {{pattern: string | undefined, joiner: string}}
 */
function dateForm(locale, { dateStyle, year, month, weekday, day }, isOtherClock) {
  const styled = locale.patterns[dateStyle];
  if (styled && !isOtherClock) return { pattern: styled, joiner: locale.joiners[{ short: 0, medium: 1 }[String(dateStyle)] ?? 2] };
  const skeleton = styled
    ? [/y+/, /M+/, /E+/, /d+/].map((letters) => letters.exec(styled)?.[0]).join("")
    : field("y", year) + field("M", month) + (weekday === "short" ? "E" : field("E", weekday)) + field("d", day);
  const monthLetters = /M*(?=E|d|$)/.exec(skeleton)?.[0].length ?? 0;
  return { pattern: skeleton && patternFor(locale, skeleton), joiner: locale.joiners[Math.max(monthLetters - 2, 0)] };
}

/**
 * @param {Locale} locale
 * @param {Options} options
 * @param {boolean} hour12
 */
function timePattern(locale, options, hour12) {
  const { timeStyle, fractionalSecondDigits } = options;
  const styled = { hour: "numeric", minute: "numeric", second: timeStyle !== "short", timeZoneName: /long|full/.test(timeStyle) };
  const { hour, minute, second, timeZoneName } = timeStyle ? styled : options;
  const clock = field(hour12 ? "h" : "H", hour) + (minute ? "m" : "") + (second ? "s" : "");
  const plain = clock && patternFor(locale, clock);
  if (plain === undefined) return undefined;
  let pattern = timeZoneName ? (patternFor(locale, `${clock}z`) ?? `${plain} z`.trim()) : plain;
  if (/Offset/.test(timeZoneName)) pattern = pattern.replace(/H+/, /H+/.exec(plain)?.[0] ?? "").replace(/^z /, "z");
  if (timeStyle && locale.names.B) return pattern.replace("a", "B");
  if (timeStyle) return !locale.hour12 && locale.patterns.Hm.startsWith("HH") ? pattern.replace(/([hH])+/, "$1$1") : pattern;
  if (fractionalSecondDigits) return second ? pattern.replace("ss", `ss${locale.signs.decimal ?? "."}S`) : undefined;
  // Node does not pad a "numeric" hour if the other fields are "2-digit".
  const isBare = !locale.hour12 && !timeZoneName && hour === "numeric" && minute === "2-digit" && second !== "numeric";
  return isBare ? pattern.replace("HH", "H") : pattern;
}

/**
 * @param {Locale} locale
 * @param {Options} options
 * @param {boolean} hour12
 * @returns {string | undefined} none if the locale's table has no such form
 */
function wholePattern(locale, options, hour12) {
  const { pattern: date, joiner } = dateForm(locale, options, Boolean(options.timeStyle) && hour12 !== locale.hour12);
  const time = timePattern(locale, options, hour12);
  if (date === undefined || time === undefined || options.era || options.dayPeriod || options.month === "narrow") return undefined;
  if (!date || !time) return date || time;
  if (!/[yMd]/.test(date)) host.note("A weekday with a time, but no date, may be laid out otherwise than in Node.");
  return `${date}'${joiner}'${time}`;
}

/**
 * @param {typeof Intl.DateTimeFormat} American the library's formatter
 * @param {string} tag
 * @param {Options} options
 * @returns {import("./intl.cjs").Layout | undefined} undefined if the locale has no such form
 */
function layOutDates(American, tag, options) {
  const locale = LOCALES[tag];
  const resolved = /** @type {Options} */ (new American("en-US", options).resolvedOptions());
  const usualCycle = locale.hour12 ? locale.twelveHours : "h23";
  const hourCycle = options.hour12 === undefined ? (options.hourCycle ?? usualCycle) : options.hour12 ? locale.twelveHours : "h23";
  const hour12 = hourCycle.startsWith("h1");
  const asked = { hour: options.hour, minute: options.minute, second: options.second }; // en-US resolves other widths
  const pattern = wholePattern(locale, { ...resolved, ...asked }, hour12);
  if (pattern === undefined) return undefined;

  const { timeZone } = resolved;
  const clock = new American("en-US", {
    timeZone, hourCycle: "h23", weekday: "short", year: "numeric", month: "numeric", day: "numeric",
    hour: "numeric", minute: "numeric", second: "numeric", fractionalSecondDigits: 3,
  });
  /** @type {(only: Options) => (time: number) => string} */
  const americanName = (only) => new American("en-US", { timeZone, ...only }).format;
  /** @type {(token: string) => (fields: Record<string, number>) => string} */
  function writer(token) {
    const [letter] = token;
    const type = TYPES[letter];
    const padded = (/** @type {number} */ value) => String(value).padStart(token.length, "0");
    const names = locale.names[token]?.split(" ");
    if (letter === "a") return ({ hour }) => names[hour < 12 ? 0 : 1];
    if (letter === "B") return ({ hour }) => names[hour];
    if (names) return (fields) => names[type === "month" ? fields.month - 1 : fields.weekday];
    if (type === "weekday" || (type === "month" && token.length > 2)) {
      const name = americanName({ [type]: Object.keys(LETTERS)[Math.max(token.length, 3) - 1] });
      return ({ time }) => name(time);
    }
    if (letter === "z") {
      const name = americanName({ second: "numeric", timeZoneName: resolved.timeZoneName ?? (resolved.timeStyle === "full" ? "long" : "short") });
      return ({ time }) => name(time).replace(/^\d+ /, "").replace("-", locale.signs.minusSign ?? "-");
    }
    if (letter === "S") return ({ millisecond }) => String(millisecond).padStart(3, "0").slice(0, resolved.fractionalSecondDigits);
    if (letter === "h") return ({ hour }) => padded(hour % 12 || (hourCycle === "h11" ? 0 : 12));
    if (letter === "H") return ({ hour }) => padded(hour || (hourCycle === "h24" ? 24 : 0));
    return token === "yy" ? ({ year }) => padded(year % 100) : (fields) => padded(fields[type]);
  }
  const writers = [...pattern.matchAll(FIELD_OR_LITERAL)].map(([token, letter]) => {
    const literal = token.replaceAll("'", "");
    return letter ? { type: TYPES[letter], write: writer(token) } : { type: "literal", write: () => literal };
  });

  /** @type {(date?: Date | number) => Part[]} */
  function toParts(date = Date.now()) {
    const time = Number(date);
    const [weekday, ...numbers] = /** @type {string[]} */ (clock.format(time).match(/^\w+|\d+/g));
    const [month, day, year, hour, minute, second, millisecond] = numbers.map(Number);
    const fields = { time, weekday: WEEKDAYS[weekday], month, day, year, hour, minute, second, millisecond };
    return writers.map(({ type, write }) => ({ type, value: write(fields) }));
  }
  return { toParts, resolved: resolved.hourCycle ? { hourCycle, hour12 } : {} };
}

module.exports = { layOutDates };
