// Text as bytes and as base64.
"use strict";
const host = require("./host.cjs");
const { DOMException } = require("./exception.cjs");

// The engine has these methods of ES2024 and later, which the type checker does not know.
/** @type {(base64: string) => Uint8Array} */
const fromBase64 = (base64) => Reflect.get(Uint8Array, "fromBase64")(base64);
/** @type {(bytes: Uint8Array) => string} */
const toBase64 = (bytes) => Reflect.get(bytes, "toBase64").call(bytes);
/** @type {(text: unknown) => string} */
const wellFormed = (text) => Reflect.get(String.prototype, "toWellFormed").call(String(text));

/**
 * The bytes of a buffer or a view, without a copy.
 * @param {unknown} source
 * @param {string} taker the function to name if it is neither
 */
function bytesOf(source, taker) {
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  throw new TypeError(`${taker} takes bytes. For base64, give it Uint8Array.fromBase64(text), and for text, new TextEncoder().encode(text).`);
}

class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return new Uint8Array(/** @type {ArrayBuffer} */ (host.encodeText("utf-8", wellFormed(text))));
  }

  /**
   * @param {string} text
   * @param {Uint8Array} target
   */
  encodeInto(text, target) {
    const bytes = this.encode(text).subarray(0, target.length);
    const fitting = bytes.subarray(0, host.wholeCharacters("utf-8", bytes));
    target.set(fitting);
    return { read: host.decodeText("utf-8", fitting, false)?.length, written: fitting.length };
  }
}

class TextDecoder {
  /** The bytes of a stream that were kept for the next part. */
  #unfinished = new Uint8Array();
  #isAtStart = true;
  #encoding;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const encoding = host.encodingName(String(label));
    if (!encoding) throw new RangeError(`TextDecoder has no "${label}". It has the web's encodings, such as utf-8, utf-16le, big5, gbk, shift_jis, euc-kr and windows-1252.`);
    this.#encoding = this.encoding = encoding;
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  /** @param {ArrayBuffer | ArrayBufferView} source */
  decode(source = new ArrayBuffer(0), { stream = false } = {}) {
    const bytes = joined(this.#unfinished, bytesOf(source, "decode"));
    const end = stream ? host.wholeCharacters(this.#encoding, bytes) : bytes.length;
    this.#unfinished = bytes.slice(end);
    const text = host.decodeText(this.#encoding, bytes.subarray(0, end), this.fatal);
    if (text === null) throw new TypeError(`The bytes are not valid ${this.#encoding}.`);
    const dropsMark = this.#isAtStart && !this.ignoreBOM && this.#encoding.startsWith("utf") && text.startsWith("\uFEFF");
    this.#isAtStart = !stream || (this.#isAtStart && end === 0);
    return dropsMark ? text.slice(1) : text;
  }
}

/** @type {(first: Uint8Array, second: Uint8Array) => Uint8Array} */
function joined(first, second) {
  if (first.length === 0) return second;
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

/** @param {string} base64 */
function atob(base64) {
  let bytes;
  try {
    bytes = fromBase64(String(base64));
  } catch (error) {
    throw error instanceof SyntaxError ? new DOMException("atob was given text that is not base64.", "InvalidCharacterError") : error;
  }
  return host.decodeText("binary", bytes, false);
}

/** @param {string} text */
function btoa(text) {
  const bytes = host.encodeText("binary", String(text));
  if (!bytes) throw new DOMException("btoa takes only Latin-1. For other text, use new TextEncoder().encode(text).toBase64().", "InvalidCharacterError");
  return toBase64(new Uint8Array(bytes));
}

module.exports = { TextEncoder, TextDecoder, atob, btoa, bytesOf };
