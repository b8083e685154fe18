// The scenarios on what is kept of past work: the history, and the owner's record.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import path from "node:path";
import { executable, peakBytes } from "./footprint.mjs";
import { GOALS, median } from "./report.mjs";
import { echo, forgetEarlierRounds, repeat, runScript, timed, withConfig } from "./work.mjs";

/** @typedef {import("./measure.mjs").Contender} Contender */

/**
 * The three kinds take turns. The mean of the writes includes making room, since the history is full by then.
 * @param {Contender} contender
 */
export async function writes({ open }) {
  const client = await open();
  const read = () => repeat(500, (signal) => echo(client, signal));
  const write = (count = 500) => repeat(count, (signal) => echo(client, signal, "write"));
  await write(6000);
  assert.notEqual((await client.execute({ operation: "history" })).history.length, 0);
  await read();
  const [reads, readsWithout, written] = /** @type {number[][]} */ ([[], [], []]);
  for (let i = 0; i < 4; i++) {
    readsWithout.push(...(await withConfig({ history: false }, read)));
    reads.push(...(await withConfig({}, read)));
    written.push(...(await withConfig({}, write)));
  }
  return {
    "a small write, median (ms)": median(written),
    "a small write, mean (ms)": written.reduce((sum, time) => sum + time) / written.length,
    [GOALS.write.row]: median(written) / median(reads),
    [GOALS.read.row]: median(reads) / median(readsWithout),
  };
}

/**
 * Fills the filesystem server's folder with files of 1 MB, named 0.a, 1.a and so on.
 * @param {number} count
 */
async function makeFiles(count) {
  const [folder, content] = [path.resolve("files"), randomBytes(1e6)];
  await forgetEarlierRounds();
  await rm(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (let i = 0; i < count; i++) writeFileSync(path.join(folder, `${i}.a`), content, { flush: true });
  return folder + path.sep;
}

/** @param {Contender} contender */
export async function moves({ open }) {
  const folder = await makeFiles(1000);
  const client = await open();
  let made = 0;
  /** Goes on round the files, each of which moves from .a to .b and back. */
  function move(/** @type {number} */ count) {
    const code = `for (let n = ${made}; n < ${(made += count)}; n++) {
        const file = ${JSON.stringify(folder)} + n % 1000, [from, to] = n % 2000 < 1000 ? [".a", ".b"] : [".b", ".a"];
        await call("main", "move_file", {source: file + from, destination: file + to});
      }
      return "moved"`;
    return timed(() => runScript(client, code, "moved"));
  }
  await move(1000);
  const [without, withHistory] = /** @type {number[][]} */ ([[], []]);
  for (let i = 0; i < 2; i++) {
    without.push(await withConfig({ history: false }, () => move(1000)));
    withHistory.push(await withConfig({}, () => move(1000)));
  }
  assert.equal((await client.execute({ operation: "history" })).history[0].changedFiles, 1000);
  const [before, many, after] = [await move(400), await move(4000), await move(400)];
  return {
    "1,000 moves of 1 MB files on the real filesystem server (ms)": median(withHistory),
    [GOALS.moves.row]: median(withHistory) / median(without),
    [GOALS.moreMoves.row]: many / median([before, after]),
  };
}

/** @param {Contender} contender */
export async function stored({ open }) {
  const folder = await makeFiles(1);
  const client = await open();
  const move = (/** @type {string} */ from, /** @type {string} */ to) =>
    client.execute({ operation: "call", server: "main", tool: "move_file", arguments: { source: folder + from, destination: folder + to } });
  /** Stores so many more pieces of work, and then times the job. */
  async function timeAfter(/** @type {number} */ count) {
    await repeat(count / 2, () => move("0.a", "0.b").then(() => move("0.b", "0.a")));
    const times = await repeat(15, async () => {
      await move("0.a", "0.b");
      const [{ handle }] = (await client.execute({ operation: "history" })).history;
      assert.equal((await client.execute({ operation: "undo", handle })).restored, 1);
    });
    return median(times);
  }
  const [few, many] = [await timeAfter(500), await timeAfter(4470)];
  return { "a move, history and undo with 5,000 pieces of work stored (ms)": many, [GOALS.moreHistory.row]: many / few };
}

/** Both files of each Workspace's log of calls are full. */
export async function activity() {
  const [workspaces, linesPerFile] = [10, 40_000];
  const begun = Date.now() - 86_400_000;
  for (let w = 0; w < workspaces; w++) {
    const folder = path.join(String(process.env.QUEQIAO_MCP_STATE_DIR), "activity", "v2", `workspace-${w}`);
    mkdirSync(folder, { recursive: true });
    for (const [index, name] of ["calls.old.jsonl", "calls.jsonl"].entries()) {
      const lines = Array.from({ length: linesPerFile }, (_, i) => {
        const time = new Date(begun + (index * linesPerFile + i) * workspaces + w);
        return `${JSON.stringify({ time, workspaceId: `project-${w}`, server: "main", tool: "echo", outcome: "done", ms: 12, bytes: 1234 })}\n`;
      });
      writeFileSync(path.join(folder, name), lines.join(""));
    }
  }
  const all = workspaces * 2 * linesPerFile;
  const child = spawn(executable, ["activity"], { stdio: ["ignore", "pipe", "inherit"] });
  let [lines, peak] = [0, 0];
  for await (const chunk of child.stdout.setEncoding("utf8")) {
    lines += chunk.split("\n").length - 1;
    // No pipe holds the last 10,000 lines, so the process is still there.
    if (lines < all - 10_000) peak = peakBytes(Number(child.pid));
  }
  assert.ok(lines >= all, `activity printed ${lines} lines`);
  return { [GOALS.activity.row]: peak / 1e6 };
}
