// Which locales a script has, and which of them a tag stands for.
"use strict";
const host = require("./host.cjs");

const TAGS = ["en-US", "en-GB", "en-CA", "sv-SE", "de-DE", "ja-JP", "zh-CN", "zh-TW", "zh-HK"];
/** @type {Record<string, string>} */
const ALIASES = {
  default: "en-US", en: "en-US", sv: "sv-SE", de: "de-DE", ja: "ja-JP", zh: "zh-CN",
  "zh-Hans": "zh-CN", "zh-Hans-CN": "zh-CN", "zh-Hant": "zh-TW", "zh-Hant-TW": "zh-TW", "zh-Hant-HK": "zh-HK",
};

/**
 * The first tag of a locales argument, in the usual case.
 * @param {any} locales
 */
function firstTag(locales) {
  const tag = String((typeof locales === "string" ? locales : locales?.[0]) ?? "en-US");
  if (!/^(?:[a-z]{2,3}|[a-z]{5,8})(?:-[a-z\d]{1,8})*$/i.test(tag)) throw new RangeError(`"${tag}" is not a locale, such as "zh-TW".`);
  const recased = (/** @type {string} */ _, /** @type {string} */ language, script = "", region = "") =>
    language + script.slice(0, 2).toUpperCase() + script.slice(2) + region.toUpperCase();
  return tag.toLowerCase().replace(/^([a-z]+)(-[a-z]{4}\b)?(-[a-z]{2}\b)?/, recased);
}

/** @type {(tag: string) => string | undefined} Which of TAGS a tag stands for. */
const knownTag = (tag) => (TAGS.includes(tag) ? tag : ALIASES[tag]);

/** @param {string} name toLocaleUpperCase or toLocaleLowerCase */
function caseMethod(name) {
  const change = Reflect.get(String.prototype, name.replace("Locale", ""));
  /** @type {(this: string, locales?: unknown) => string} */
  return function (locales) {
    if (locales !== undefined && /^(?:az|el|lt|tr)\b/.test(firstTag(locales))) host.note(`${name} ignores the rules of "${firstTag(locales)}".`);
    return change.call(this);
  };
}

module.exports = { TAGS, firstTag, knownTag, caseMethod };
