// The calls that the scenarios make, each with a check of its answer, and their timing.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { LARGE_BYTES } from "./wire.mjs";

/** @typedef {import("./measure.mjs").Client} Client */

/**
 * @param {Client} client
 * @param {AbortSignal} [signal]
 * @param {"echo" | "write"} [tool] They differ only in that one is a read, and the other a write.
 */
export async function echo(client, signal, tool = "echo") {
  const { result } = await client.execute({ operation: "call", server: "main", tool, arguments: { text: "hello" } }, signal);
  assert.equal(result.content[0].text, "hello");
}

/**
 * @param {Client} client
 * @param {string} server
 * @param {AbortSignal} [signal]
 */
export async function fetchLarge(client, server, signal) {
  const { result } = await client.execute({ operation: "call", server, tool: "large", arguments: {} }, signal);
  assert.equal(result.content[0].text.length, LARGE_BYTES);
}

/**
 * On a slow machine a script may outlast the time for an answer.
 * @param {Client} client
 * @param {string} code
 */
async function scriptResult(client, code) {
  let answer = await client.execute({ operation: "run", code });
  while (answer.status === "running") answer = await client.execute({ operation: "wait", handle: answer.handle });
  return answer.result;
}

/**
 * @param {Client} client
 * @param {string} code
 * @param {string} expected
 */
export async function runScript(client, code, expected) {
  const result = await scriptResult(client, code);
  assert.equal(result.content[0].text, expected);
}

/**
 * @param {Client} client
 * @param {string} code
 */
export async function scriptValue(client, code) {
  const result = await scriptResult(client, code);
  assert.ok(!result.isError, result.content[0].text);
  return JSON.parse(result.content[0].text);
}

/**
 * A search waits only so long for servers to start, so this asks until all of them are in the answer.
 * @param {Client} client
 * @param {string} query
 */
export async function searchAll(client, query) {
  const deadline = Date.now() + 120_000;
  for (;;) {
    const { matches, unavailable = [] } = await client.execute({ operation: "search", query });
    if (unavailable.length === 0) return assert.notEqual(matches.length, 0);
    assert.ok(Date.now() < deadline, JSON.stringify(unavailable));
    await sleep(50);
  }
}

/**
 * Does work under an edited config, which the executable applies at its next request.
 * @template T
 * @param {object} edit Keys of the top level.
 * @param {() => Promise<T>} work
 */
export async function withConfig(edit, work) {
  const file = String(process.env.QUEQIAO_MCP_CONFIG);
  const text = readFileSync(file, "utf8");
  writeFileSync(file, JSON.stringify({ ...JSON.parse(text), ...edit }));
  try {
    await sleep(100); // A file that has just changed is read again at each request.
    return await work();
  } finally {
    writeFileSync(file, text);
  }
}

export const forgetEarlierRounds = () => rm(String(process.env.QUEQIAO_MCP_STATE_DIR), { recursive: true, force: true });

/** @param {() => Promise<unknown>} work */
export async function timed(work) {
  const begun = performance.now();
  await work();
  return performance.now() - begun;
}

/**
 * @param {number} count
 * @param {(signal: AbortSignal) => Promise<unknown>} work
 */
export async function repeat(count, work) {
  const times = [];
  for (const signal of newSignals(count)) times.push(await timed(() => work(signal)));
  return times;
}

/**
 * The Worker gives each call a signal of its own. Making it is the Worker's cost, so it is not timed.
 * @param {number} count
 */
export function newSignals(count) {
  return Array.from({ length: count }, () => new AbortController().signal);
}
