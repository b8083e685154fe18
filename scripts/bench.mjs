// Compares the packed extension with clients that run inside the Worker, and prints a Markdown table.
//
//   node scripts/bench.mjs [--only small,load] [--contenders ours,baseline] [--rounds 9] [--against FOLDER]
//
// --against adds the contender "other": another version, as a packed build or as a checkout, which is then packed.
// With QUEQIAO_MCP_BINARY it measures that executable instead of building one. mcporter needs Node 24.
import { existsSync, mkdtempSync, statSync, writeFileSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { benchDir, CONTENDERS, PLAN } from "./bench/plan.mjs";
import { GOALS, printReport } from "./bench/report.mjs";
import { freePort, startServer } from "./lib/processes.mjs";
import { Failure, hostPlatform, install, main, run } from "./lib/tools.mjs";
import { pack } from "./pack/packages.mjs";

function readOptions() {
  const { values } = parseArgs({
    options: {
      only: { type: "string" },
      contenders: { type: "string" },
      rounds: { type: "string", default: "9" },
      against: { type: "string" },
    },
  });
  const rounds = Number(values.rounds);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Failure("--rounds takes a whole number, 1 or more.");
  const against = values.against && path.resolve(values.against);
  if (against && !isCheckout(against) && !existsSync(path.join(against, "lib", "index.js"))) {
    throw new Failure(`${against} is neither a checkout nor a packed build, such as dist/queqiao-mcp.`);
  }
  const contenders = choose(values.contenders, CONTENDERS.filter((contender) => contender !== "other"));
  if (against) contenders.splice(1, 0, "other");
  if (contenders.includes("mcporter") && Number.parseInt(process.versions.node) < 24) {
    throw new Failure("mcporter needs Node 24. Use that, or pass --contenders ours,baseline,raw,node.");
  }
  return { rounds, against, contenders, scenarios: choose(values.only, Object.keys(PLAN)) };
}

/** @param {string} folder */
function isCheckout(folder) {
  return existsSync(path.join(folder, "go.mod"));
}

/**
 * Returns the folder of a packed build. A checkout is packed by its own scripts.
 * @param {string} against
 * @param {string} out
 * @returns {Promise<string>}
 */
async function packedFolder(against, out) {
  if (!isCheckout(against)) return against;
  const theirs = await import(pathToFileURL(path.join(against, "scripts", "pack", "packages.mjs")).href);
  return (await theirs.pack(out, [hostPlatform])).folder;
}

/**
 * @param {string | undefined} list
 * @param {string[]} known
 */
function choose(list, known) {
  const chosen = list?.split(",") ?? known;
  const unknown = chosen.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Failure(`"${unknown}" is none of ${known.join(", ")}.`);
  return chosen;
}

/**
 * Runs one scenario: in each round, a fresh process for each contender in turn.
 * @param {string} scenario
 * @param {ReturnType<typeof readOptions>} options
 * @param {{temp: string, folder: string, otherFolder?: string, url: string}} places
 */
async function measure(scenario, options, { temp, folder, otherFolder, url }) {
  const { servers, contenders, mostRounds = Infinity } = PLAN[scenario];
  const entrants = options.contenders.filter((contender) => contenders.includes(contender));
  const home = mkdtempSync(path.join(temp, scenario));
  const env = {
    BENCH_PACKAGE: folder,
    QUEQIAO_MCP_CONFIG: path.join(home, "config.json"),
    QUEQIAO_MCP_STATE_DIR: path.join(home, "state"),
    // mcporter keeps files in the home folder.
    HOME: home,
    USERPROFILE: home,
  };
  const otherEnv = { ...env, BENCH_PACKAGE: otherFolder, QUEQIAO_MCP_BINARY: undefined, QUEQIAO_MCP_STATE_DIR: path.join(home, "other-state") };
  writeFileSync(env.QUEQIAO_MCP_CONFIG, JSON.stringify({ servers: servers({ url, home }) }));

  /** @type {import("./bench/report.mjs").Sample[]} */
  const samples = [];
  for (let round = 0; round < Math.min(options.rounds, mostRounds); round++) {
    console.error(`${scenario}: round ${round + 1}`);
    // The order alternates, so that a drift of the machine favours nobody.
    for (const contender of round % 2 ? entrants.toReversed() : entrants) {
      const commandLine = [process.execPath, "--expose-gc", path.join(benchDir, "measure.mjs"), contender, scenario];
      const figures = JSON.parse(await run(commandLine, { cwd: home, env: contender === "other" ? otherEnv : env, capture: true }));
      samples.push(...Object.entries(figures).map(([row, value]) => ({ row, contender, value })));
    }
  }
  return samples;
}

/** @param {{folder: string, tarballs: string[]}} packed */
async function packageSizes({ folder, tarballs }) {
  const megabytes = (/** @type {string[]} */ files) => files.reduce((sum, file) => sum + statSync(file).size, 0) / 1e6;
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
  return [
    { row: GOALS.download.row, contender: "ours", value: megabytes(tarballs) },
    { row: "package size, installed (MB)", contender: "ours", value: megabytes(files) },
  ];
}

await main(async () => {
  const options = readOptions();
  await install(benchDir);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/mcp`;
  const httpServer = await startServer([process.execPath, path.join(benchDir, "server.mjs"), String(port)], url);
  const temp = mkdtempSync(path.join(tmpdir(), "queqiao-mcp-bench-"));
  try {
    const { QUEQIAO_MCP_BINARY: binary } = process.env;
    if (binary) process.env.QUEQIAO_MCP_BINARY = path.resolve(binary);
    const packed = await pack(temp, binary ? [] : [hostPlatform]);
    const otherFolder = options.against && (await packedFolder(options.against, path.join(temp, "other")));
    const samples = [];
    for (const scenario of options.scenarios) {
      samples.push(...(await measure(scenario, options, { temp, folder: packed.folder, otherFolder, url })));
    }
    if (!binary) samples.push(...(await packageSizes(packed)));
    printReport(samples, options.contenders);
  } finally {
    await httpServer.stop();
    await rm(temp, { recursive: true, force: true, maxRetries: 5 });
  }
});
