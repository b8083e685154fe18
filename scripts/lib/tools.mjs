// Runs the programs that the scripts need, the same way on every platform.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const scriptsDir = path.join(root, "scripts");
export const launcherDir = path.join(root, "npm", "queqiao-mcp");
export const hostPlatform = `${process.platform}-${process.arch}`;

/** A failure whose message says it all, so that a stack would only hide it. */
export class Failure extends Error {}

/**
 * Runs a script's work, and ends with a line and exit status 1 on a Failure.
 * @param {() => Promise<void>} work
 */
export async function main(work) {
  try {
    await work();
  } catch (error) {
    console.error(error instanceof Failure ? error.message : error);
    process.exitCode = 1;
  }
}

/** @typedef {{cwd?: string, env?: NodeJS.ProcessEnv, capture?: boolean, interactive?: boolean}} RunOptions */

/**
 * Runs a command to its end, by default in the repository's root. `env` adds to ours. With `capture` it returns the
 * standard output, and with `interactive` the command gets our standard input.
 * @param {string[]} commandLine
 * @param {RunOptions} [options]
 */
export async function run([command, ...args], { cwd = root, env, capture, interactive } = {}) {
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: [interactive ? "inherit" : "ignore", capture ? "pipe" : "inherit", "inherit"],
  });
  const [output, [status, signal]] = await Promise.all([
    child.stdout ? text(child.stdout) : "",
    once(child, "close"),
  ]).catch((error) => {
    throw new Failure(`Cannot run ${command} (${error.message}). Is it installed and on PATH?`);
  });
  if (status !== 0) throw new Failure(`${[command, ...args].join(" ")} failed (${signal ?? `exit status ${status}`}).`);
  return output;
}

/** Returns the path of a plain build of the executable. It has a lasting place, so Go links it only after a change. */
export async function buildExecutable() {
  const file = path.join(root, "dist", "test", "plain", process.platform === "win32" ? "queqiao-mcp.exe" : "queqiao-mcp");
  await run(["go", "build", "-buildvcs=false", "-o", file, "."]);
  return file;
}

/** @param {string} command */
export function isOnPath(command) {
  return !spawnSync(command, ["--version"]).error;
}

/** On Windows `npm` is a batch file, which only a shell can run. The script behind it is beside Node. */
export const npm =
  process.platform === "win32"
    ? [process.execPath, path.join(process.execPath, "../node_modules/npm/bin/npm-cli.js")]
    : ["npm"];

/**
 * Installs each folder's locked packages, unless that was done since its lock file last changed.
 * @param {...string} dirs
 */
export async function install(...dirs) {
  for (const dir of dirs) {
    const changed = (/** @type {string} */ file) =>
      statSync(path.join(dir, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (changed("node_modules/.package-lock.json") >= changed("package-lock.json")) continue;
    console.error(`Installing the pinned packages of ${path.relative(root, dir)}`);
    const flags = [
      "--include=dev",
      "--include=optional",
      "--ignore-scripts",
      "--no-audit",
      "--no-fund",
      "--loglevel=error",
    ];
    await run([...npm, "ci", ...flags], { cwd: dir, capture: true });
  }
}

/**
 * The command line of a package installed in a folder, without the shims that differ by platform.
 * @param {string} dir
 * @param {string} name
 * @param {string} [binName] Which one, if the package has several.
 */
export function packageBin(dir, name, binName) {
  const packageDir = path.join(dir, "node_modules", name);
  const { bin } = readJson(path.join(packageDir, "package.json"));
  return [process.execPath, path.join(packageDir, typeof bin === "string" ? bin : bin[binName ?? Object.keys(bin)[0]])];
}

/** @param {string} file */
export function readJson(file) {
  return JSON.parse(readFileSync(file, "utf8"));
}

/**
 * Returns the first of these programs that is on PATH.
 * @param {string[]} names
 */
export function findOnPath(...names) {
  const dirs = (process.env.PATH ?? "").split(path.delimiter);
  return names.flatMap((name) => dirs.map((dir) => path.join(dir, name))).find(existsSync);
}
