import childProcess from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import extension from "../lib/index.js";

/** A folder that lasts as long as this test process. */
export function tempDir() {
  const dir = mkdtempSync(path.join(tmpdir(), "queqiao-mcp-test-"));
  process.once("beforeExit", async () => {
    process.chdir(tmpdir());
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
  });
  return dir;
}

export function activate() {
  let capability;
  extension.activate({ registerTool: (definition) => (capability = definition) });
  return capability;
}

/** Calls the capability as the Worker does. */
export function execute(input, context) {
  const capability = activate();
  const parsed = capability.inputSchema.parse({ workspaceId: "work", ...input });
  return capability.execute(parsed, { workspaceId: "work", ...context });
}

/** Returns a function that lists the processes that the launcher has started during this test. */
export function watchChildren(t) {
  const { mock } = t.mock.method(childProcess, "spawn");
  return () => mock.calls.map((call) => call.result);
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // An orphan stays a zombie where the first process of a container does not reap it.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Polls, because the end of another's child is no event of ours. The test's timeout bounds it. */
export async function ended(t, pid) {
  while (isRunning(pid)) await sleep(20, undefined, { signal: t.signal });
}
