// Intl.Collator and localeCompare. The comparison itself is in ../collate.go.
"use strict";
const host = require("./host.cjs");
const { firstTag, knownTag } = require("./tags.cjs");

/** @type {Record<string, string>} The keywords of UTS #35 for each sensitivity. */
const STRENGTHS = { base: "ks-level1", accent: "ks-level2", case: "kc-true-ks-level1", variant: "ks-level3" };
/** @type {Record<string, string>} The library's names for the orders of Chinese. */
const CHINESE = { pinyin: "zh", stroke: "zh-Hant" };

/** @type {Map<string, number>} The numbers of Go's collators, by their arguments. */
const numbers = new Map();

/**
 * @param {unknown} locales
 * @param {Intl.CollatorOptions} options
 */
function resolve(locales, options) {
  const [locale, extension = ""] = firstTag(locales).split("-u-");
  const {
    sensitivity = "variant",
    ignorePunctuation = false,
    numeric = /\bkn\b(?!-false)/.test(extension),
    caseFirst = /\bkf-(\w+)/.exec(extension)?.[1] ?? "false",
    collation = /\bco-(\w+)/.exec(extension)?.[1] ?? "default",
  } = options;
  if (!Object.hasOwn(STRENGTHS, sensitivity)) throw new RangeError(`sensitivity is base, accent, case or variant, but not "${sensitivity}".`);
  const known = knownTag(locale);
  const chinese = locale.startsWith("zh") ? (CHINESE[collation] ?? CHINESE[/-(Hant|TW|HK|MO)/.test(locale) && !locale.includes("Hans") ? "stroke" : "pinyin"]) : undefined;
  if (!known) host.note(`The order of sorting for "${locale}" may differ from Node's.`);
  if (sensitivity === "case") host.note('With sensitivity "case", sorting tells accents apart too.');
  if (caseFirst === "upper") host.note('Sorting ignores caseFirst: "upper", so lower case comes first.');
  if (collation !== "default" && !(collation in CHINESE)) host.note(`Sorting ignores the collation "${collation}".`);
  const tag = `${chinese ?? (known ?? locale).split("-")[0]}-u-${ignorePunctuation ? "ka-shifted-" : ""}${STRENGTHS[sensitivity]}`;
  const key = `${tag} ${Boolean(numeric)}`;
  const number = numbers.get(key) ?? host.newCollator(tag, Boolean(numeric));
  numbers.set(key, number);
  return { number, resolved: { locale, usage: "sort", sensitivity, ignorePunctuation, collation, numeric: Boolean(numeric), caseFirst } };
}

/** @type {(Intl.CollatorOptions & {locales: unknown, number: number}) | undefined} The last choice, which a sort repeats. */
let last;

host.chooseCollatorWith((given, options) => {
  const locales = typeof given === "object" ? Reflect.get(given ?? [], 0) : given;
  const { numeric, sensitivity, ignorePunctuation, caseFirst, collation } = options ?? {};
  if (
    !last || locales !== last.locales || numeric !== last.numeric || sensitivity !== last.sensitivity ||
    ignorePunctuation !== last.ignorePunctuation || caseFirst !== last.caseFirst || collation !== last.collation
  ) {
    last = { numeric, sensitivity, ignorePunctuation, caseFirst, collation, locales, number: resolve(locales, options ?? {}).number };
  }
  return last.number;
});

/**
 * @param {unknown} [locales]
 * @param {Intl.CollatorOptions} [options]
 */
function makeCollator(locales, options = {}) {
  const { number, resolved } = resolve(locales, options);
  return { compare: host.compareText.bind(undefined, number), resolvedOptions: () => ({ ...resolved }) };
}

module.exports = { localeCompare: host.localeCompare, makeCollator };
