// Runs the official MCP conformance suite's client scenarios against our executable.
// Usage: node scripts/conformance/run.mjs    (QUEQIAO_MCP_BINARY names an executable that is already built)
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildExecutable, install } from "../lib/tools.mjs";

/** @typedef {{ id: string, status: string, description?: string, errorMessage?: string }} Check */

const REVISIONS = ["2025-11-25", "2026-07-28"];

/** Scenarios that no revision requires, and that must pass all the same. */
const ALSO_REQUIRED = ["auth/client-credentials-basic", "json-schema-2020-12-preservation"];

const here = dirname(fileURLToPath(import.meta.url));
const suite = join(here, "node_modules", "@modelcontextprotocol", "conformance");

/** @param {string[]} path */
const read = (...path) => readFileSync(join(...path), "utf8");

/**
 * Runs one scenario, and returns the folder of the results. Scenarios run one at a time, because the suite's servers
 * share a process and answer too slowly under load. Its own verdict is not used, since it overlooks a client that
 * fails or hangs after the last check.
 * @param {string} revision
 * @param {string} scenario
 * @param {string} binary
 * @param {string} folder
 */
function runScenario(revision, scenario, binary, folder) {
  const results = join(folder, revision);
  const args = ["client", "--scenario", scenario, "--spec-version", revision, "--force", "--command", "node client.mjs", "--timeout", "180000", "--output-dir", results];
  const PATH = dirname(process.execPath) + delimiter + process.env.PATH;
  const env = { ...process.env, PATH, QUEQIAO_MCP_BINARY: binary, CONFORMANCE_FOLDER: folder };
  const { stdout, stderr } = spawnSync(process.execPath, [join(suite, "dist", "index.js"), ...args], { cwd: here, env, encoding: "utf8", maxBuffer: Infinity });
  if (!existsSync(join(results, dirname(scenario)))) throw new Error(`The suite did not run ${scenario}:\n${stdout}${stderr}`);
  return results;
}

/**
 * @param {string} revision
 * @returns {string[]}
 */
function requiredScenarios(revision) {
  const yaml = createRequire(import.meta.url)("yaml"); // not an import: it may have been installed a moment ago
  return [...yaml.parse(read(suite, "requirements", `${revision}.yaml`)).client, ...ALSO_REQUIRED];
}

/**
 * Lists what went wrong in a scenario. As in the suite, a warning is a failure.
 * @param {string} results
 * @param {string} scenario
 */
function problems(results, scenario) {
  const parent = join(results, dirname(scenario));
  const name = readdirSync(parent).find((entry) => entry.replace(/-\d{4}-\d\d-\d\dT.*/, "") === basename(scenario));
  if (!name || !existsSync(join(parent, name, "checks.json"))) return ["the suite left no result"];
  /** @type {Check[]} */
  const checks = JSON.parse(read(parent, name, "checks.json"));
  const failed = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
  const found = failed.map((check) => `${check.id}: ${check.errorMessage ?? check.description}`);
  if (!checks.some(({ status }) => status === "SUCCESS")) found.push("no check succeeded");
  if (read(parent, name, "stdout.txt").trim() !== "completed") found.push(`the client did not complete:\n${read(parent, name, "stderr.txt")}`);
  return found;
}

if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(`The conformance suite needs Node 24 or later, and this is ${process.version}.`);
  process.exit(1);
}
await install(here);
const folder = mkdtempSync(join(tmpdir(), "queqiao-mcp-conformance-"));
const binary = resolve(process.env.QUEQIAO_MCP_BINARY || (await buildExecutable()));
const count = { passed: 0, failed: 0 };
for (const revision of REVISIONS) {
  for (const scenario of requiredScenarios(revision)) {
    const found = problems(runScenario(revision, scenario, binary, folder), scenario);
    const outcome = found.length > 0 ? "failed" : "passed";
    count[outcome]++;
    console.log(`${outcome.padEnd(8)} ${revision} ${scenario}`);
    for (const problem of found) console.log(problem.replace(/^/gm, "    "));
  }
}
if (count.failed === 0) await rm(folder, { recursive: true });
else console.log(`\nEvery check and each client's output are in ${folder}`);
console.log(`\n${count.passed} passed, ${count.failed} failed`);
process.exitCode = count.failed === 0 ? 0 : 1;
