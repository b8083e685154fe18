// The functions that ../host.go gives to these modules. Scripts cannot reach them.

/** The script as a function. See ../compile.go for its parameters. */
export function evaluate(): (run: Function, last: Function) => Promise<unknown>;
/** Has the engine call back when a promise without a handler is rejected, and again if it gets one later. */
export function trackRejections(onRejection: (promise: Promise<unknown>, reason: unknown, isHandled: number) => void): void;
/** Writes a line of our own in the log, once. */
export function note(text: string): void;
/** Sends a message to the parent. The kinds are those of package wire. The process ends with the returned value. */
export function send(kind: string, id: number, payload: string, content?: string | Uint8Array): void;
/** Reports the script's failure, and ends the process. The causes are those of package wire. */
export function fail(cause: string, error: string, stack: string): never;
/** Milliseconds since the script began, on a clock that is never set. */
export function now(): number;
/** Defines Intl and the toLocaleString methods. */
export function installIntl(): void;
/** How many milliseconds local time is ahead of UTC at a moment. */
export function zoneOffset(time: number): number;
/** JSON in which each integer that a number cannot hold safely is a string that begins with mark, or null if it has none. */
export function markIntegers(json: string, mark: string): string | null;
/** Has the log say, once, that the engine compares a negative BigInt with a negative number wrongly. */
export function sawNegativeBigInt(): void;
/** Sorts a list in place, up to length or to its first undefined. */
export function sortItems(list: unknown[], compare: Function, length: number): void;
/** The parts of a URL as JSON, or null if it is not valid. With a part, that is first set to the value. */
export function parseURL(address: string, base: string, part?: string, value?: string): string | null;
/** The standard name of an encoding's label, or null. */
export function encodingName(label: string): string | null;
/** A well-formed text's bytes, or null if the encoding lacks a character. "binary" has one character for each byte. */
export function encodeText(encoding: string, text: string): ArrayBuffer | null;
/** The text of bytes. What is not valid becomes U+FFFD or, if isFatal, makes the result null. */
export function decodeText(encoding: string, bytes: Uint8Array, isFatal: boolean): string | null;
/** How many bytes can be decoded before more arrive. */
export function wholeCharacters(encoding: string, bytes: Uint8Array): number;
/** Overwrites bytes from the system's secure generator. */
export function fillRandom(bytes: Uint8Array): void;
/** A hash by its name in Web Crypto, or null if there is none of that name. */
export function digest(algorithm: string, bytes: Uint8Array): ArrayBuffer | null;
/**
 * What text.split(separator) gives, or null if memory or time has run out. The text is not empty, and the separator
 * not sticky. Places where the sticky pattern first does not match are passed over. slice is that of String.
 */
export function split(separator: RegExp, text: string, first: RegExp | undefined, slice: Function): string[] | null;
/** The number of a new collator. The tag's extension holds its options. */
export function newCollator(tag: string, isNumeric: boolean): number;
/** Compares two values as strings: -1, 0 or 1. */
export function compareText(collator: number, a: unknown, b: unknown): number;
/** The method of strings. chooseCollatorWith must have been called. */
export function localeCompare(this: string, other: unknown, locales?: unknown, options?: object): number;
/** Tells localeCompare how to find the number of the collator for its arguments. */
export function chooseCollatorWith(choose: (locales: unknown, options?: Intl.CollatorOptions) => number): void;
/** A table's rows and keys, or why it cannot be read. The options are those of readTable, as JSON. Notes go to the log. */
export function parseTable(source: string | Uint8Array, options: string): [rows: unknown[], ...keys: string[]] | string;
/** CSV of the JSON of an array of arrays. */
export function writeCSV(rows: string): string;
/** A workbook of the JSON of pairs, each a sheet's name and its arrays, or why there is none. */
export function writeWorkbook(sheets: string): ArrayBuffer | string;
