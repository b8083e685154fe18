// The memory and CPU time that the measured processes use.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { executableFile } from "../../npm/queqiao-mcp/lib/executable.js";
import { listProcesses } from "../lib/processes.mjs";
import { hostPlatform } from "../lib/tools.mjs";
import { benchDir } from "./plan.mjs";

export const packageDir = String(process.env.BENCH_PACKAGE);
export const executable =
  process.env.QUEQIAO_MCP_BINARY ||
  path.join(packageDir, "node_modules", `queqiao-mcp-${hostPlatform}`, executableFile(hostPlatform));

/** This process's memory, after a collection has had time to give back what it freed. */
export async function residentBytes() {
  globalThis.gc?.();
  await sleep(100);
  return process.memoryUsage.rss();
}

/** Our executable and any helper process of its own, without the servers. */
async function executableProcesses() {
  const all = await listProcesses();
  const bridge = all.find(({ parent, command }) => parent === process.pid && command.includes(executable));
  if (!bridge) return [];
  return [bridge, ...all.filter(({ parent, command }) => parent === bridge.pid && !command.includes(benchDir))];
}

export async function executableBytes() {
  return sum((await executableProcesses()).map((each) => each.residentBytes));
}

/** The most memory that the executable itself has had so far, on Linux. */
export async function executablePeakBytes() {
  const [bridge] = await executableProcesses();
  return peakBytes(bridge.pid);
}

/** @param {number} pid */
export function peakBytes(pid) {
  return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+) kB/)?.[1]) * 1024;
}

/** The CPU time and the write system calls so far, on Linux. */
export async function executableActivity() {
  const pids = (await executableProcesses()).map(({ pid }) => pid);
  assert.notEqual(pids.length, 0);
  const read = (/** @type {string} */ file) => readFileSync(`/proc/${file}`, "utf8");
  const threads = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((id) => `${pid}/task/${id}`));
  return {
    cpuMs: sum(threads.map((thread) => Number.parseInt(read(`${thread}/schedstat`)))) / 1e6,
    writes: sum(pids.map((pid) => Number(read(`${pid}/io`).match(/syscw: (\d+)/)?.[1]))),
  };
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
