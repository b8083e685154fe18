// The functions through which a script uses MCP servers. The parent queues their requests, and sends none before
// the script is idle.
"use strict";
const host = require("./host.cjs");
const { toRequestJson, toText } = require("./format.cjs");
const { check } = require("./input.cjs");
const { Result, mediaIn, onlyBase64In, toCallResult } = require("./result.cjs");

/** @type {Map<number, (succeeded: boolean, reply: any, text: string) => void>} What settles each request, by its id. */
const pending = new Map();
let lastId = 0;

/**
 * Sends a request, and gives what convert makes of its answer. If either fails, the Error has the caller's line.
 * @param {{ method: string, server?: string, tool?: string, content?: string | Uint8Array, [field: string]: unknown }} fields
 * @param {(answer: any, text: string) => unknown} convert
 * @returns {Promise<any>}
 */
function request({ content, ...fields }, convert = (answer) => answer) {
  const error = new Error(); // made now, while the caller is on the stack
  check([fields, content], fields.arguments);
  const payload = toRequestJson(fields);
  const { server, tool } = fields;
  return new Promise((resolve, reject) => {
    host.send("q", ++lastId, payload, content);
    pending.set(lastId, (succeeded, reply, text) => {
      if (succeeded) return resolve(convert(reply, text));
      Object.defineProperty(error, "message", { value: reply.message, writable: true, configurable: true });
      if ("result" in reply) Object.defineProperty(error, "result", { value: convert(reply, text), writable: true, configurable: true });
      reject(Object.assign(error, { code: reply.code, server, tool }));
    });
  });
}

const isName = (/** @type {unknown} */ value) => typeof value === "string" && value !== "";

/**
 * @param {any} server a name, or the fields of the operation call
 * @param {string} [tool]
 * @param {object} [args]
 */
function call(server, tool, args) {
  if (tool === undefined && isName(server?.tool)) ({ server, tool, args } = { args: server.arguments, ...server });
  if (!isName(server) || !isName(tool)) throw new TypeError('call takes a server, a tool and its arguments: call("files", "read_text_file", {path}).');
  return request({ method: "call", server, tool, arguments: args }, toCallResult);
}

/**
 * @param {any} [query] text, or the fields of the operation search
 * @param {{ server?: string, limit?: number, offset?: number, detail?: string }} [options]
 */
function search(query, options) {
  if (options === undefined && typeof query?.query === "string") ({ query, ...options } = query);
  if (typeof (query ?? "") !== "string" || typeof (options ?? {}) !== "object") {
    throw new TypeError('search takes a query and options: search("read a file", {server, limit, offset, detail}).');
  }
  // The operation's answer has the array under this name.
  return request({ method: "search", options: { ...options, query } }, (matches) => Object.defineProperty(matches, "matches", { value: matches }));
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
  return request(uri === undefined ? { method: "read", handle: handleOrServer } : { method: "read", server: handleOrServer, uri }, toCallResult);
}

/**
 * Adds the images and sounds in a value to the answer. A value that has none goes to the log.
 * @param {unknown[]} values
 */
function show(...values) {
  for (const value of values) {
    const blocks = mediaIn(value).flatMap((medium) => {
      if (medium.blob === undefined) return [medium];
      const type = /^(image|audio)\//.exec(String(medium.mimeType))?.[1];
      return type ? [{ type, data: medium.blob, mimeType: medium.mimeType }] : [];
    });
    if (blocks.length === 0) host.send("l", 0, (value instanceof Result && value.text) || toText(value));
    for (const block of blocks) host.send("s", 0, JSON.stringify(block));
  }
}

/**
 * @param {string} name
 * @param {unknown} data
 */
function writeFile(name, data) {
  if (typeof name !== "string") throw new TypeError('writeFile takes a name and the data: writeFile("total.csv", rows).');
  if (/\.(csv|xlsx)$/i.test(name)) data = require("./table.cjs").fileOf(name, data);
  return request({ method: "writeFile", tool: "writeFile", arguments: { name }, ...fileContent(name, data) });
}

/**
 * @param {string} name
 * @param {any} data
 */
function fileContent(name, data) {
  if (typeof data === "string") {
    if (/\.(png|jpe?g|gif|webp|pdf|zip|docx|xlsx|pptx|wav|mp3|mp4)$/i.test(name) && /^(data:.*;base64,)?[\w+/=]{16}[\w+/=\s]*$/.test(data.slice(0, 200))) {
      throw new TypeError("That text is base64, and would be written as it is. Give writeFile the block itself, or Uint8Array.fromBase64(text).");
    }
    return { content: data };
  }
  if (data instanceof ArrayBuffer || ArrayBuffer.isView(data)) return { content: require("./encoding.cjs").bytesOf(data, "writeFile") };
  return { content: onlyBase64In(data, "writeFile takes text or bytes, or else it"), isBase64: true };
}

/**
 * An object that has every name, but for those by which the language probes a value.
 * @param {object} target
 * @param {(name: string) => unknown} member
 */
function withAnyName(target, member) {
  return new Proxy(target, {
    get: (_, name) => (typeof name === "symbol" || ["then", "toJSON", "toString", "valueOf"].includes(name) ? Reflect.get(target, name) : member(name)),
    ownKeys() {
      throw new TypeError('tools has no list of names. await search(query) finds tools, and await search("", {server}) lists a server\'s.');
    },
  });
}

const functions = { call, search, describe, read, show, writeFile };

/** tools.server.tool(args) is call(server, tool, args), and tools.search(…) is search(…). */
const tools = withAnyName({}, (server) => {
  const misuse = () => {
    throw new TypeError(`tools.${server} is taken for a server. Name the server and then its tool: call(server, tool, args).`);
  };
  return withAnyName(Object.hasOwn(functions, server) ? Reflect.get(functions, server) : misuse, (tool) => (/** @type {object} */ args) => call(server, tool, args));
});

module.exports = { globals: { ...functions, tools }, pending };
