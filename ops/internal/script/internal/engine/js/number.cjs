// Numbers in the locales of locales.cjs. The library checks the options and rounds, and this changes the signs.
"use strict";
const host = require("./host.cjs");
const { CURRENCIES, LOCALES } = require("./locales.cjs");

/** @typedef {import("./locales.cjs").Locale} Locale */
/** @typedef {import("./intl.cjs").Options} Options */
/** @typedef {import("./intl.cjs").Part} Part */

const SPACE = { type: "literal", value: "\u00a0" };

/**
 * Writes numbers with a locale's suffixes, such as 萬, whose powers of ten are not those of en-US.
 * @param {typeof Intl.NumberFormat} American
 * @param {Locale} locale
 * @param {Options} options
 * @returns {(value: any) => Part[]}
 */
function compactParts(American, { compact }, options) {
  const plain = /** @type {Options} */ ({ useGrouping: "min2", ...options, notation: "standard" });
  const hasDigits = Object.keys(options).some((name) => /(Fraction|Significant)Digits/.test(name) && options[name] !== undefined);
  const [small, large] = [{ maximumSignificantDigits: 2 }, { minimumFractionDigits: 0, maximumFractionDigits: 0 }].map(
    (digits) => new American("en-US", hasDigits ? { minimumFractionDigits: 0, ...plain } : { ...plain, ...digits }),
  );
  const powers = [0, ...Object.keys(compact).map(Number)];
  return (value) => {
    const number = Number(value);
    if (!Number.isFinite(number)) return large.formatToParts(number);
    const [digits, exponent] = number.toExponential().split("e");
    for (let index = Math.max(powers.findLastIndex((power) => power <= Number(exponent)), 0); ; index++) {
      const scaled = Object.is(number, -0) ? number : Number(`${digits}e${Number(exponent) - powers[index]}`);
      const parts = /** @type {Part[]} */ ((Math.abs(scaled) < 10 ? small : large).formatToParts(scaled));
      const whole = parts.flatMap((part) => (part.type === "integer" ? part.value : [])).join("");
      if (powers[index] + whole.length > powers[index + 1]) continue; // it was rounded up to the next suffix
      if (index > 0) parts.splice(parts.findLastIndex((part) => /integer|fraction/.test(part.type)) + 1, 0, { type: "compact", value: compact[powers[index]] });
      return parts;
    }
  };
}

/**
 * @param {typeof Intl.NumberFormat} American the library's formatter
 * @param {string} tag
 * @param {Options} options
 * @returns {import("./intl.cjs").Layout | undefined} undefined if the locale has no such form
 */
function layOutNumbers(American, tag, options) {
  const locale = LOCALES[tag];
  const american = new American("en-US", locale.signsFollow ? { ...options, currencySign: undefined } : options);
  const { style, currency, currencyDisplay, notation, compactDisplay } = /** @type {Options} */ (american.resolvedOptions());
  if (style === "unit") host.note(`Units are named in English, not as in ${tag}.`);
  if (notation === "compact" && (compactDisplay === "long" || style !== "decimal")) host.note(`This compact form may differ from Node's for ${tag}.`);
  if (currencyDisplay === "narrowSymbol" || (currencyDisplay === "symbol" && !CURRENCIES.includes(currency))) {
    host.note(`The symbol of ${currency} is that of en-US, and may differ from Node's for ${tag}.`);
  }
  const symbol = currencyDisplay === "symbol" ? locale.currencies[currency] : undefined;
  const signs = symbol ? { ...locale.signs, currency: symbol } : locale.signs;
  const americanParts = notation === "compact" ? compactParts(American, locale, options) : (/** @type {any} */ value) => american.formatToParts(value);

  /** @type {(value: unknown) => Part[]} */
  function toParts(value) {
    const parts = americanParts(value)
      .filter((part) => !(style === "currency" && part.type === "literal" && part.value.trim() === ""))
      .map((part) => ({ type: part.type, value: signs[part.type] ?? part.value }));
    const place = parts.findIndex((part) => part.type === "currency" || part.type === "percentSign");
    if (place < 0) return parts;
    if (locale.signsFollow) parts.push(SPACE, ...parts.splice(place, 1));
    else if (/\p{L}$/u.test(parts[place].value) && parts[place + 1]?.type === "integer") parts.splice(place + 1, 0, SPACE);
    return parts;
  }
  return { toParts, resolved: {} };
}

module.exports = { layOutNumbers };
