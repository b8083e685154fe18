// The part of Web Crypto that needs no keys: random values and hashes.
"use strict";
const host = require("./host.cjs");
const { bytesOf } = require("./encoding.cjs");
const { DOMException } = require("./exception.cjs");

/** @param {ArrayBufferView} array */
function getRandomValues(array) {
  host.fillRandom(bytesOf(array, "getRandomValues"));
  return array;
}

function randomUUID() {
  const bytes = new Uint8Array(16);
  host.fillRandom(bytes);
  bytes[6] = 0x40 | (bytes[6] & 0x0f); // version 4
  bytes[8] = 0x80 | (bytes[8] & 0x3f); // the variant of RFC 9562
  return Reflect.get(bytes, "toHex").call(bytes).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/**
 * @param {string | {name: string}} algorithm
 * @param {ArrayBuffer | ArrayBufferView} source
 */
async function digest(algorithm, source) {
  const name = String(typeof algorithm === "string" ? algorithm : algorithm.name);
  const hash = host.digest(name.toUpperCase(), bytesOf(source, "digest"));
  if (!hash) throw new DOMException(`digest has SHA-1, SHA-256, SHA-384 and SHA-512, but not "${name}".`, "NotSupportedError");
  return hash;
}

function createHash() {
  throw new TypeError('There is no crypto.createHash. Use new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text))).toHex().');
}

module.exports = { crypto: { getRandomValues, randomUUID, subtle: { digest }, createHash } };
