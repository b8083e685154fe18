#!/usr/bin/env node
// The command line: runs the executable with this process's arguments, terminal and exit status.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { cannotRun, findExecutable } from "../lib/executable.js";

/** @param {string} executable */
async function run(executable) {
  try {
    const child = spawn(executable, process.argv.slice(2), { stdio: "inherit" });
    // This process stays until the executable has ended its servers. On Windows the console tells the
    // executable itself, and kill() would end it on the spot.
    for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
      process.on(signal, () => process.platform !== "win32" && child.kill(signal));
    }
    const [status, signal] = await once(child, "exit");
    return status ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
  } catch (error) {
    throw new Error(cannotRun(executable, /** @type {Error} */ (error)), { cause: error });
  }
}

try {
  process.exitCode = await run(findExecutable());
} catch (error) {
  console.error(`queqiao-mcp: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
