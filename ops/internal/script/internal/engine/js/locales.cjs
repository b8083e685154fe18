// How each locale but en-US, which the engine's library has, writes dates and numbers.
//
// Patterns are in the notation of UTS #35. Their keys are skeletons, which list the fields that were asked for, or the
// names of date styles. datetime.cjs derives the other widths of a field.
"use strict";

/**
 * @typedef {object} Locale
 * @property {Record<string, string>} patterns
 * @property {"h11" | "h12"} twelveHours what hour12 means
 * @property {boolean} hour12 whether that clock is the usual one
 * @property {string[]} joiners between a date and a time, for a month as a number, a short name and a full name
 * @property {Record<string, string>} names by pattern letters, separated by spaces. Those that are missing are as in en-US.
 * @property {Record<string, string>} signs by the type of a number's part, where they differ from en-US
 * @property {boolean} [signsFollow] whether a currency or percent sign comes after the number and a space
 * @property {Record<string, string>} currencies the symbols that differ from en-US
 * @property {Record<number, string>} compact suffixes, by power of ten
 */

/** The currencies whose symbols the locales below have. */
const CURRENCIES = "USD EUR GBP JPY CNY TWD HKD CAD SEK AUD KRW SGD CHF INR".split(" ");

const CLOCK = { h: "h a", hm: "h:mm a", hms: "h:mm:ss a", H: "HH", Hm: "HH:mm", Hms: "HH:mm:ss", ms: "mm:ss" };
const LATIN = { ...CLOCK, y: "y", M: "M", d: "d", E: "E", MMM: "MMM", yMMM: "MMM y" };
const HAN = {
  ...CLOCK, h: "ah時", hm: "ah:mm", hms: "ah:mm:ss", H: "H時",
  y: "y年", M: "M月", d: "d日", E: "E", yM: "y/M", Md: "M/d", yMd: "y/M/d",
  MMM: "M月", yMMM: "y年M月", MMMd: "M月d日", MMMEd: "M月d日E", yMMMd: "y年M月d日", yMMMEd: "y年M月d日E",
  short: "y/M/d", medium: "y年M月d日", long: "y年M月d日", full: "y年M月d日EEEE",
};
/** @type {(prefix: string) => string} */
const weekdays = (prefix) => [..."日一二三四五六"].map((day) => prefix + day).join(" ");
const CHINESE_NAMES = { a: "上午 下午", E: weekdays("週"), EEEE: weekdays("星期"), EEEEE: weekdays("") };
const ENGLISH_COMPACT = { 3: "K", 6: "M", 9: "B", 12: "T" };

/** @type {Locale} */
const TAIWAN = {
  patterns: {
    ...HAN, MEd: "M/d（E）", yMEd: "y/M/d（E）", yMEEEEd: "y年M月d日 EEEE", full: "y年M月d日 EEEE",
    hz: "ah z", hmz: "ah:mm [z]", hmsz: "ah:mm:ss [z]", Hmz: "HH:mm [z]", Hmsz: "HH:mm:ss [z]",
  },
  twelveHours: "h12", hour12: true, joiners: ["\u2009", " ", " "],
  names: { ...CHINESE_NAMES, B: "凌晨 ".repeat(5) + "清晨 ".repeat(3) + "上午 ".repeat(4) + "中午 " + "下午 ".repeat(6) + "晚上 ".repeat(5) },
  signs: { nan: "非數值" }, currencies: { USD: "US$", TWD: "$", AUD: "AU$", KRW: "￦" }, compact: { 4: "萬", 8: "億", 12: "兆" },
};

/** @type {Record<string, Locale>} */
const LOCALES = {
  "en-GB": {
    patterns: {
      ...LATIN, yM: "MM/y", Md: "dd/MM", MEd: "E dd/MM", yMd: "dd/MM/y", yMEd: "E, dd/MM/y",
      MMMd: "d MMM", MMMEd: "E d MMM", yMMMd: "d MMM y", yMMMEd: "E, d MMM y", Hmsz: "H:mm:ss z",
      short: "dd/MM/y", medium: "d MMM y", long: "d MMMM y", full: "EEEE, d MMMM y",
    },
    twelveHours: "h12", hour12: false, joiners: [", ", ", ", " at "],
    names: { a: "am pm", MMM: "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec" },
    signs: {}, currencies: { USD: "US$", JPY: "JP¥" }, compact: { 3: "k", 6: "m", 9: "bn", 12: "tn" },
  },
  "en-CA": {
    patterns: {
      ...LATIN, yM: "y-MM", Md: "MM-dd", MEd: "E, MM-dd", yMd: "y-MM-dd", yMEd: "E, y-MM-dd",
      MMMd: "MMM d", MMMEd: "E, MMM d", yMMMd: "MMM d, y", yMMMEd: "E, MMM d, y",
      short: "y-MM-dd", medium: "MMM d, y", long: "MMMM d, y", full: "EEEE, MMMM d, y",
    },
    twelveHours: "h12", hour12: true, joiners: [", ", ", ", " at "],
    names: { a: "a.m. p.m." },
    signs: {}, currencies: { USD: "US$", JPY: "JP¥", CAD: "$" }, compact: ENGLISH_COMPACT,
  },
  "sv-SE": {
    patterns: {
      ...LATIN, yM: "y-MM", Md: "d/M", MMd: "d/M", MMdd: "dd/MM", MEd: "E d/M", yMd: "y-MM-dd", yMEd: "E, y-MM-dd",
      MMMd: "d MMM", MMMEd: "E d MMM", yMMMd: "d MMM y", yMMMEd: "E d MMM y", Hmsz: "H:mm:ss z",
      short: "y-MM-dd", medium: "d MMM y", long: "d MMMM y", full: "EEEE d MMMM y",
    },
    twelveHours: "h12", hour12: false, joiners: [" ", " ", " kl. "],
    names: {
      a: "fm em", E: "sön mån tis ons tors fre lör", EEEE: "söndag måndag tisdag onsdag torsdag fredag lördag", EEEEE: "S M T O T F L",
      MMM: "jan. feb. mars apr. maj juni juli aug. sep. okt. nov. dec.",
      MMMM: "januari februari mars april maj juni juli augusti september oktober november december",
    },
    signs: { group: "\u00a0", decimal: ",", minusSign: "−", exponentMinusSign: "−", exponentSeparator: "×10^" }, signsFollow: true,
    currencies: { USD: "US$", SEK: "kr", ...Object.fromEntries("GBP JPY CNY TWD HKD AUD KRW INR".split(" ").map((code) => [code, code])) },
    compact: { 3: "\u00a0tn", 6: "\u00a0mn", 9: "\u00a0md", 12: "\u00a0bn" },
  },
  "de-DE": {
    patterns: {
      ...LATIN, H: "HH 'Uhr'", yM: "M/y", Md: "d.M.", MMd: "dd.MM.", MEd: "E, d.M.", yMd: "d.M.y", yMEd: "E, d.M.y",
      E: "ccc", MMM: "LLL", MMMd: "d. MMM", MMMEd: "E, d. MMM", yMMMd: "d. MMM y", yMMMEd: "E, d. MMM y", Hmsz: "H:mm:ss z",
      short: "dd.MM.yy", medium: "dd.MM.y", long: "d. MMMM y", full: "EEEE, d. MMMM y",
    },
    twelveHours: "h12", hour12: false, joiners: [", ", ", ", " um "],
    names: {
      a: "AM PM", E: "So. Mo. Di. Mi. Do. Fr. Sa.", ccc: "So Mo Di Mi Do Fr Sa", EEEEE: "S M D M D F S",
      EEEE: "Sonntag Montag Dienstag Mittwoch Donnerstag Freitag Samstag",
      MMM: "Jan. Feb. März Apr. Mai Juni Juli Aug. Sept. Okt. Nov. Dez.", LLL: "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
      MMMM: "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    },
    signs: { group: ".", decimal: "," }, signsFollow: true, currencies: { AUD: "AU$" },
    compact: { 6: "\u00a0Mio.", 9: "\u00a0Mrd.", 12: "\u00a0Bio." },
  },
  "ja-JP": {
    patterns: {
      ...HAN, Hm: "H:mm", Hms: "H:mm:ss", short: "y/MM/dd", medium: "y/MM/dd",
      MEd: "M/d(E)", MEEEEd: "M/dEEEE", yMEd: "y/M/d(E)", yMEEEEd: "y/M/dEEEE",
      MMMEd: "M月d日(E)", MMMEEEEd: "M月d日EEEE", yMMMEd: "y年M月d日(E)", yMMMEEEEd: "y年M月d日EEEE",
    },
    twelveHours: "h11", hour12: false, joiners: [" ", " ", " "],
    names: { a: "午前 午後", E: "日 月 火 水 木 金 土", EEEEE: "日 月 火 水 木 金 土", EEEE: "日曜日 月曜日 火曜日 水曜日 木曜日 金曜日 土曜日" },
    signs: {}, currencies: { JPY: "￥", CNY: "元" }, compact: { 4: "万", 8: "億", 12: "兆", 16: "京" },
  },
  "zh-CN": {
    patterns: {
      ...HAN, h: "ah时", H: "H时", yMM: "y年M月", MEd: "M/dE", yMEd: "y/M/dE", yMEEEEd: "y年M月d日EEEE", MMMM: "MMMM",
      hz: "zah时", Hz: "zH时", hmz: "zah:mm", hmsz: "zah:mm:ss", Hmz: "z HH:mm", Hmsz: "z H:mm:ss",
    },
    twelveHours: "h12", hour12: false, joiners: [" ", " ", " "],
    names: { ...CHINESE_NAMES, E: weekdays("周"), MMMM: "一月 二月 三月 四月 五月 六月 七月 八月 九月 十月 十一月 十二月" },
    signs: {}, currencies: { USD: "US$", JPY: "JP¥", CNY: "¥", AUD: "AU$" }, compact: { 4: "万", 8: "亿", 12: "万亿" },
  },
  "zh-TW": TAIWAN,
  "zh-HK": {
    ...TAIWAN,
    patterns: {
      ...TAIWAN.patterns, yM: "M/y", Md: "d/M", MEd: "d/M（E）", yMd: "d/M/y", yMEd: "d/M/y（E）", short: "d/M/y", full: HAN.full,
      hz: "zah時", Hz: "zH時",
    },
    names: CHINESE_NAMES, currencies: { USD: "US$", AUD: "AU$" }, compact: ENGLISH_COMPACT,
  },
};

module.exports = { LOCALES, CURRENCIES };
