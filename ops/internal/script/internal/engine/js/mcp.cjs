// The functions through which a script uses MCP servers.
"use strict";
const host = require("./host.cjs");
const { Result, toRequestJson } = require("./format.cjs");
const requests = require("./requests.cjs");

/**
 * Sends a request, and gives what convert makes of its answer. If either fails, the Error has the caller's line.
 * @param {{ method: string, server?: string, tool?: string, [field: string]: unknown }} fields
 * @param {(answer: any) => unknown} convert
 * @returns {Promise<any>}
 */
function request(fields, convert = (answer) => answer) {
  const error = new Error(); // made now, while the caller is on the stack
  const payload = toRequestJson(fields);
  const { server, tool } = fields;
  return new Promise((resolve, reject) => {
    /** @param {{ code: string, message: string, answer?: any }} failure */
    const fail = ({ code, message, answer }) => {
      Object.defineProperty(error, "message", { value: message, writable: true, configurable: true });
      if (answer) Object.defineProperty(error, "result", { value: convert(answer), writable: true, configurable: true });
      reject(Object.assign(error, { code, server, tool }));
    };
    requests.add(payload, (answer) => resolve(convert(answer)), fail);
  });
}

/**
 * Adds text and data to a result. The text is parsed only if its data is used.
 * @param {{ result: any, text?: string, dataIn?: "structuredContent" | "text", data?: unknown }} answer
 */
function withValue({ result, text, dataIn, data }) {
  result.text = text ?? joinedText(result.content);
  if (dataIn === "text") parseOnUse(result, result.text);
  else result.data = dataIn ? result.structuredContent : data;
  return Object.setPrototypeOf(result, Result.prototype);
}

/** @param {unknown} blocks */
function joinedText(blocks) {
  const texts = [];
  for (const block of Array.isArray(blocks) ? blocks : []) {
    if (block?.type === "text" && typeof block.text === "string") texts.push(block.text);
  }
  return texts.length === 1 ? texts[0] : texts.join("\n"); // join would copy a single text
}

/**
 * @param {object} result
 * @param {string} json
 */
function parseOnUse(result, json) {
  const set = (/** @type {unknown} */ value) => {
    Reflect.defineProperty(result, "data", { value, writable: true });
    return value;
  };
  Object.defineProperty(result, "data", { get: () => set(JSON.parse(json)), set, enumerable: true, configurable: true });
}

const isName = (/** @type {unknown} */ value) => typeof value === "string" && value !== "";

/**
 * @param {string} server
 * @param {string} tool
 * @param {object} [args]
 */
function call(server, tool, args) {
  if (!isName(server) || !isName(tool)) throw new TypeError('call takes a server, a tool and its arguments: call("files", "read_text_file", {path}).');
  return request({ method: "call", server, tool, arguments: args }, withValue);
}

/**
 * @param {string} [query]
 * @param {{ server?: string, limit?: number, offset?: number, detail?: string }} [options]
 */
function search(query, options) {
  if (typeof (query ?? "") !== "string" || typeof (options ?? {}) !== "object") {
    throw new TypeError('search takes a query and options: search("read a file", {server, limit, offset, detail}).');
  }
  return request({ method: "search", options: { ...options, query } });
}

/**
 * @param {string} server
 * @param {string} [tool]
 */
function describe(server, tool) {
  if (!isName(server) || typeof (tool ?? "") !== "string") throw new TypeError("describe takes a server, and perhaps a tool: describe(server, tool).");
  return request({ method: "describe", server, tool });
}

/**
 * @param {string} handleOrServer
 * @param {string} [uri]
 */
function read(handleOrServer, uri) {
  if (!isName(handleOrServer) || !(uri === undefined || isName(uri))) {
    throw new TypeError("read takes a stored result's handle, or a server and a resource's URI: read(handle), read(server, uri).");
  }
  return request(uri === undefined ? { method: "read", handle: handleOrServer } : { method: "read", server: handleOrServer, uri }, withValue);
}

/**
 * The images and sounds in a result, a block, a resource or a list of those, as content blocks.
 * @param {any} value
 * @returns {object[]}
 */
function mediaIn(value) {
  if (value instanceof Promise) throw new TypeError("show was given a Promise. Put await before it.");
  if (Array.isArray(value)) return value.flatMap(mediaIn);
  if (typeof value !== "object" || value === null) return [];
  if (value.type === "image" || value.type === "audio") return [value];
  const type = /^(image|audio)\//.exec(value.mimeType)?.[1];
  if (type && typeof value.blob === "string") return [{ type, data: value.blob, mimeType: value.mimeType }];
  return mediaIn(value.content ?? value.contents ?? value.resource);
}

/** @param {unknown} value */
function show(value) {
  const blocks = mediaIn(value);
  if (blocks.length === 0) host.send("l", 0, "[show found no image or audio. To see text, return it or use console.log.]");
  for (const block of blocks) host.send("s", 0, JSON.stringify(block));
}

module.exports = { call, search, describe, read, show };
