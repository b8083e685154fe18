// Each scenario returns its figures by the names of their rows.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packageBin, run } from "../lib/tools.mjs";
import { DATA, JOBS, PAIRS } from "./data.mjs";
import { executable, executableActivity, executableBytes, executablePeakBytes, packageDir, residentBytes } from "./footprint.mjs";
import { benchDir } from "./plan.mjs";
import { GOALS, median, quantile } from "./report.mjs";
import { HUGE_BYTES, ROW_COUNT } from "./wire.mjs";
import { echo, fetchLarge, forgetEarlierRounds, newSignals, repeat, runScript, scriptValue, searchAll, timed, withConfig } from "./work.mjs";

/** @typedef {import("./measure.mjs").Contender} Contender */

export * from "./history.mjs";

/** @param {Contender} contender */
export async function small({ open }) {
  const client = await open();
  await repeat(2000, (signal) => echo(client, signal));
  const times = await repeat(3000, (signal) => echo(client, signal));
  return { [GOALS.small.row]: median(times), "a small read, p99 (ms)": quantile(times, 0.99) };
}

/** @param {Contender} contender */
export async function load({ open }) {
  const client = await open();
  async function makeCalls(/** @type {number} */ count) {
    const signals = newSignals(count);
    const caller = async () => {
      while (signals.length > 0) await echo(client, signals.pop());
    };
    return timed(() => Promise.all(Array.from({ length: 32 }, caller)));
  }
  await makeCalls(3000);
  return { [GOALS.load.row]: await makeCalls(10_000) };
}

/** @param {Contender} contender */
export async function large({ open }) {
  const client = await open();
  await repeat(3, (signal) => fetchLarge(client, "main", signal));
  return { [GOALS.large.row]: median(await repeat(9, (signal) => fetchLarge(client, "main", signal))) };
}

/** @param {Contender} contender */
export async function thousand({ isBuild, open }) {
  const client = await open();
  const code = `let same = 0;
    for (let i = 0; i < 1000; i++) if ((await call("main", "echo", {text: "hello"})).text === "hello") same++;
    return same`;
  async function directly() {
    const signals = newSignals(1000);
    return timed(async () => {
      for (const signal of signals) await echo(client, signal);
    });
  }
  const times = [];
  for (let i = 0; i < 7; i++) times.push(await (isBuild ? timed(() => runScript(client, code, "1000")) : directly()));
  return { [GOALS.thousand.row]: median(times.slice(2)) };
}

/**
 * A script's reading of `data` is what teaches a result's shape.
 * @param {Contender} contender
 */
export async function shapes({ open }) {
  const client = await open();
  const code = `let sum = 0;
    for (let id = 0; id < 1000; id++) sum += (await call("main", "echo", {text: JSON.stringify({rows: [{id, tags: ["a"]}]})})).data.rows[0].id;
    return sum`;
  const times = await repeat(7, () => runScript(client, code, "499500"));
  return { "1,000 reads in one script, which looks at their data (ms)": median(times.slice(2)) };
}

/** @param {Contender} contender */
export async function flood({ open }) {
  const client = await open();
  const code = `const lengths = await Promise.all(Array.from({length: 24}, async () => (await call("main", "huge")).text.length));
    return lengths.filter(length => length === ${HUGE_BYTES}).length`;
  await runScript(client, code, "24");
  return { [GOALS.flood.row]: (await executablePeakBytes()) / 2 ** 20 };
}

/** @param {Contender} contender */
export async function script({ open }) {
  const client = await open();
  const empty = await repeat(45, () => runScript(client, 'return ""', ""));
  const filter = `const {text, data} = await call("main", "rows");
    return [text.length > 9.5e6, data.filter(row => row.amount === 7).length]`;
  const filtered = await repeat(4, () => runScript(client, filter, `[true,${ROW_COUNT / 1000}]`));
  return {
    [GOALS.empty.row]: median(empty.slice(5)),
    [GOALS.filter.row]: median(filtered.slice(1)),
  };
}

/**
 * Each job is timed within its script, from when it has its text, and runs once in a process, as a script does.
 * @param {Contender} contender
 */
export async function data({ open, servers }) {
  const client = await open();
  const scripts = Object.entries(JOBS).map(([job, { tool, code }]) => [
    GOALS[job].row,
    `const {text} = await call("main", "${tool}"), begun = performance.now(), value = (() => { ${code} })();
    return {time: performance.now() - begun, value}`,
  ]);
  const outcomes = [];
  for (const [, code] of scripts) outcomes.push(await scriptValue(client, code));
  const node = (await import("./contenders/node.mjs")).open(servers);
  try {
    for (const [index, [, code]] of scripts.entries()) assert.deepEqual(outcomes[index].value, (await scriptValue(node, code)).value);
  } finally {
    await node.dispose();
  }
  return Object.fromEntries(outcomes.map(({ time }, index) => [scripts[index][0], time]));
}

/** @param {Contender} contender */
export async function workbook({ open }) {
  const { time, count, last } = await scriptValue(
    await open(),
    `const bytes = Uint8Array.fromBase64((await call("main", "workbook")).text), begun = performance.now(), rows = readTable(bytes);
    return {time: performance.now() - begun, count: rows.length, last: Object.values(rows.at(-1)).join()}`,
  );
  assert.deepEqual([count, last], [100_000, DATA.csv().split("\r\n").at(-1)]);
  return { [GOALS.workbook.row]: time };
}

/** @param {Contender} contender */
export async function pairs({ open }) {
  const client = await open();
  /** @type {Record<string, number>} */
  const figures = {};
  for (const [pair, { given, slow, fast }] of Object.entries(PAIRS)) {
    figures[GOALS[pair].row] = await scriptValue(
      client,
      `const {text} = await call("main", "csv"), given = ${given};
      function timed(work) { const begun = performance.now(); work(); return performance.now() - begun }
      return timed(() => ${slow}) / timed(() => ${fast})`,
    );
  }
  return figures;
}

/**
 * The result is stored and its start is answered, as by default. The executable forgets no secret, so it is restarted.
 * @param {Contender} contender
 */
export async function secrets({ open, servers }) {
  const client = await open();
  const values = Array.from({ length: 50 }, () => randomBytes(24).toString("base64url"));
  const env = Object.fromEntries(values.map((value, i) => [`SERVICE_${i}_KEY`, value]));
  /** @param {boolean} hasSecrets */
  async function time(hasSecrets) {
    const call = (/** @type {string} */ tool, text = "") => client.execute({ operation: "call", server: "main", tool, arguments: { text } });
    assert.equal((await call("echo", values[49])).result.content[0].text, hasSecrets ? "[redacted SERVICE_49_KEY]" : values[49]);
    const times = await repeat(6, async () => assert.ok((await call("log")).result._meta["dev.queqiao.mcp/truncated"].totalBytes > 24e6));
    await client.dispose();
    return times.slice(1);
  }
  const [none, fifty] = /** @type {number[][]} */ ([[], []]);
  for (let i = 0; i < 2; i++) {
    none.push(...(await time(false)));
    fifty.push(...(await withConfig({ servers: { ...servers, unstarted: { ...servers.main, env } } }, () => time(true))));
  }
  return { "a 25 MB result with 50 secrets (ms)": median(fifty), [GOALS.secrets.row]: median(fifty) / median(none) };
}

/** @param {Contender} contender */
export async function start({ isBuild, open }) {
  const before = await residentBytes();
  const begun = performance.now();
  const client = await open();
  const importTime = performance.now() - begun;
  const firstCall = await timed(() => echo(client));
  const added = (await residentBytes()) - before;
  const ours = await executableBytes();
  assert.equal(ours > 0, isBuild);
  return {
    [GOALS.import.row]: importTime,
    [GOALS.memory.row]: (added + ours) / 1e6,
    "of the memory added, in our executable (MB)": ours ? ours / 1e6 : undefined,
    "first call, with the server's start (ms)": firstCall,
  };
}

/** @param {Contender} contender */
export async function indexing({ open, servers }) {
  const client = await open();
  const largeServers = Object.keys(servers).filter((server) => server !== "main");
  // Listing a server's tools builds no index. The first query does.
  for (const server of largeServers) await client.execute({ operation: "describe", server });
  await repeat(2000, (signal) => echo(client, signal));
  const idleTime = median(await repeat(2000, (signal) => echo(client, signal)));
  const times = [];
  for (const server of largeServers) {
    const done = new AbortController();
    const found = client.execute({ operation: "search", server, query: "list records" }).finally(() => done.abort());
    while (!done.signal.aborted) times.push(await timed(() => echo(client)));
    assert.ok((await found).total > 9000);
  }
  return {
    "small call while 10,000 tools are indexed, median (ms)": median(times),
    [GOALS.indexing.row]: median(times) / idleTime,
  };
}

/**
 * The large results come from a second server, since one server's own pipe would hold up its small ones.
 * @param {Contender} contender
 */
export async function beside({ open }) {
  const client = await open();
  await Promise.all([repeat(1000, (signal) => echo(client, signal)), fetchLarge(client, "other-1")]);
  const done = new AbortController();
  const largeCalls = repeat(10, (signal) => fetchLarge(client, "other-1", signal)).finally(() => done.abort());
  const times = [];
  while (!done.signal.aborted) times.push(await timed(() => echo(client)));
  await largeCalls;
  return {
    "small call beside 4 MB results, median (ms)": median(times),
    "small call beside 4 MB results, p99 (ms)": quantile(times, 0.99),
    "small call beside 4 MB results, longest (ms)": quantile(times, 1),
  };
}

/** @param {Contender} contender */
export async function http({ open }) {
  const client = await open();
  await repeat(500, (signal) => echo(client, signal));
  const times = await repeat(500, (signal) => echo(client, signal));
  return {
    "small call over HTTP, median (ms)": median(times),
    "small call over HTTP, p99 (ms)": quantile(times, 0.99),
  };
}

/** @param {Contender} contender */
export async function restart({ isBuild, open }) {
  const client = await open();
  /** @type {Record<string, number>} */
  const figures = {};
  // The baseline keeps nothing, so for it every start is a first one.
  if (isBuild) {
    await forgetEarlierRounds();
    figures["first search ever, 10 real servers (ms)"] = await timed(() => searchAll(client, "screenshot"));
    await client.dispose();
  }
  figures["first search after a restart, 10 real servers (ms)"] = await timed(() => searchAll(client, "screenshot"));
  return figures;
}

/** @param {Contender} contender */
export async function cli({ isBuild, servers }) {
  writeFileSync("mcporter.json", JSON.stringify({ mcpServers: servers, imports: [] }));
  const mcporter = packageBin(benchDir, "mcporter");
  const [program, call] =
    isBuild
      ? [[executable], [executable, "call", "main", "echo", "text=hello"]]
      : [mcporter, [...mcporter, "--config", "mcporter.json", "call", "main.echo", "text=hello"]];
  async function time(/** @type {string[]} */ commandLine, /** @type {RegExp} */ expected) {
    return median(
      await repeat(3, async () => assert.match(await run(commandLine, { cwd: ".", capture: true }), expected)),
    );
  }
  const bin = [process.execPath, path.join(packageDir, "bin/queqiao-mcp.js")];
  return {
    "CLI: --version (ms)": await time([...program, "--version"], /\d/),
    "CLI: --version through npm's bin (ms)": isBuild ? await time([...bin, "--version"], /\d/) : undefined,
    "CLI: one call, with the server's start (ms)": await time(call, /hello/),
  };
}

/** @param {Contender} contender */
export async function idle({ open }) {
  await echo(await open());
  await sleep(1000);
  const before = await executableActivity();
  await sleep(10_000);
  const after = await executableActivity();
  return {
    "idle for 10 s: the executable's CPU time (ms)": after.cpuMs - before.cpuMs,
    "idle for 10 s: the executable's writes": after.writes - before.writes,
  };
}

export { growth as hundred, growth as ten };

/** @param {Contender} contender */
async function growth({ open, servers }) {
  await forgetEarlierRounds();
  const client = await open();
  const search = () => searchAll(client, "list records");
  const label = `${Object.keys(servers).length} servers of 20 tools`;
  const figures = {
    [`${label}: first search ever (ms)`]: await timed(search),
    [`${label}: warm search (ms)`]: median(await repeat(200, search)),
    [`${label}: warm small call (ms)`]: median((await repeat(4000, (signal) => echo(client, signal))).slice(2000)),
    [`${label}: our executable, all connected (MB)`]: (await executableBytes()) / 1e6,
  };
  await client.dispose();
  return { ...figures, [`${label}: first search after a restart (ms)`]: await timed(search) };
}
