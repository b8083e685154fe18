// What call and read give, and how it is put together from the parent's reply.
"use strict";
const { parse, replaceStrings } = require("./json.cjs");

/** Its text, data and content may all say the same, so summaryOf chooses what to write of it. */
class Result {
  text = "";
  /** @type {unknown} */
  data;

  /** The bytes of its one image, sound or blob, or undefined if it has none. */
  get bytes() {
    return mediaIn(this).length > 0 ? Reflect.get(Uint8Array, "fromBase64")(onlyBase64In(this, "bytes")) : undefined;
  }

  set bytes(value) {
    Object.defineProperty(this, "bytes", { value, writable: true, enumerable: true, configurable: true });
  }

  /** A result in a template is its text, so that "[object Object]" is never written to a file. */
  toString() {
    return this.text;
  }
}

/**
 * @typedef {object} Reply see resultReply in ../../../request.go
 * @property {any} result
 * @property {{ cuts?: number[][], wrapper?: { repeats: string, key?: string } }} leftOut
 * @property {"structuredContent" | "text"} [dataIn]
 * @property {unknown} [data]
 * @property {string} [nan] what stands for NaN in data
 */

/**
 * Adds text and data to a result. Whatever would be a second copy of the text is made only if it is used.
 * @param {Reply} reply
 * @param {string} text
 */
function toCallResult({ result, leftOut: { cuts = [], wrapper }, dataIn, data, nan }, text) {
  result.text = text;
  for (const [index, start, end] of cuts) {
    const entry = (result.content ?? result.contents ?? result.messages)[index];
    const block = result.content || result.contents ? entry : entry.content;
    defineOnUse(block.type === "resource" ? block.resource : block, "text", () => text.slice(start, end));
  }
  if (wrapper) result.structuredContent = wrapper.key === undefined ? result[wrapper.repeats] : { [wrapper.key]: result[wrapper.repeats] };
  if (dataIn === "text") defineOnUse(result, "data", () => parse(text));
  else if (nan) result.data = replaceStrings(data, (each) => (each === nan ? NaN : each));
  else result.data = dataIn ? result.structuredContent : data;
  return Object.setPrototypeOf(result, Result.prototype);
}

/**
 * @param {object} holder
 * @param {string} name
 * @param {() => unknown} make
 */
function defineOnUse(holder, name, make) {
  const set = (/** @type {unknown} */ value) => {
    Reflect.defineProperty(holder, name, { value, writable: true });
    return value;
  };
  Object.defineProperty(holder, name, { get: () => set(make()), set, enumerable: true, configurable: true });
}

/**
 * A result as a part of a larger value: its text and its data, without saying the same twice, and a word on the rest.
 * @param {Result & {content?: any, contents?: any, isError?: boolean}} result
 */
function summaryOf(result) {
  const { text, data, isError } = result;
  const links = Array.isArray(result.content) ? result.content.filter((block) => block?.type === "resource_link") : [];
  const media = mediaIn(result).length;
  return {
    text: data !== undefined && onlyRepeats(text, data) ? undefined : text,
    data,
    links: links.length > 0 ? links : undefined,
    media: media > 0 ? `${media} left out: use show(result)` : undefined,
    isError: isError || undefined,
  };
}

/**
 * @param {string} text
 * @param {unknown} data
 */
function onlyRepeats(text, data) {
  try {
    return text === "" || (typeof data === "object" ? JSON.stringify(parse(text)) : text.trim()) === JSON.stringify(data);
  } catch {
    return false;
  }
}

/**
 * The images, sounds and blobs in a result, a block, a resource or a list of those.
 * @param {any} value
 * @returns {{ type?: string, data?: string, blob?: string, mimeType?: string }[]}
 */
function mediaIn(value) {
  if (value instanceof Promise) throw new TypeError("That is a Promise. Put await before it.");
  if (Array.isArray(value)) return value.flatMap(mediaIn);
  if (typeof value !== "object" || value === null) return [];
  if (value.type === "image" || value.type === "audio" || typeof value.blob === "string") return [value];
  return mediaIn(value.content ?? value.contents ?? value.resource);
}

/**
 * @param {unknown} value
 * @param {string} taker
 */
function onlyBase64In(value, taker) {
  const media = mediaIn(value);
  if (media.length === 1) return String(media[0].blob ?? media[0].data);
  const cure = media.length > 0 ? "Choose one of its content." : "For a result's text use its .text, and for other data JSON.stringify.";
  throw new TypeError(`${taker} needs one image, sound or blob, and found ${media.length}. ${cure}`);
}

module.exports = { Result, toCallResult, summaryOf, mediaIn, onlyBase64In };
