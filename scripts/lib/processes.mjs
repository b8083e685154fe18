// Starts helper servers, and looks at the machine's processes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure, run } from "./tools.mjs";

/** @typedef {{pid: number, parent: number, residentBytes: number, command: string}} Process */

/** @returns {Promise<Process[]>} The living processes: a zombie is not one. */
export async function listProcesses() {
  const windowsQuery =
    "Get-CimInstance Win32_Process | ForEach-Object { $_.ProcessId, $_.ParentProcessId, 'R', ($_.WorkingSetSize -shr 10), $_.CommandLine -join ' ' }";
  const query =
    process.platform === "win32"
      ? ["powershell.exe", "-NoProfile", "-Command", windowsQuery]
      : ["ps", "-Aww", "-o", "pid=,ppid=,stat=,rss=,args="];
  const table = await run(query, { capture: true });
  return [...table.matchAll(/^ *(\d+) +(\d+) +[^Z ]\S* +(\d+) (.*)/gm)].map(([, pid, parent, kibibytes, command]) => ({
    pid: Number(pid),
    parent: Number(parent),
    residentBytes: Number(kibibytes) * 1024,
    command,
  }));
}

/** @returns {Promise<number>} A loopback port that was free a moment ago. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/**
 * Waits until a condition holds, and returns whether it did in time.
 * @param {() => boolean | Promise<boolean>} condition
 * @param {number} ms
 */
export async function eventually(condition, ms) {
  const deadline = Date.now() + ms;
  while (!(await condition())) {
    if (Date.now() > deadline) return false;
    await sleep(50);
  }
  return true;
}

/**
 * Starts a server, and returns once it answers HTTP.
 * @param {string[]} commandLine
 * @param {string} url
 * @param {NodeJS.ProcessEnv} [env] Adds to ours.
 */
export async function startServer([command, ...args], url, env) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const exit = once(child, "exit");
  const server = {
    output: "",
    /** Resolves to its exit status and signal. It is killed if it takes more than 10 s. */
    async stop() {
      child.kill();
      const deadline = setTimeout(() => child.kill("SIGKILL"), 10_000);
      return exit.finally(() => clearTimeout(deadline));
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (server.output += chunk));
  const answers = () => fetch(url, { method: "HEAD" }).then(Boolean, () => false);
  await eventually(async () => child.exitCode !== null || (await answers()), 120_000);
  if (await answers()) return server;
  await server.stop();
  throw new Failure(`${args.join(" ")} did not start:\n${server.output}`);
}
