// The launcher with the real executable and a real server process.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { getEventListeners, once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterEach, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { listProcesses } from "../../../scripts/lib/processes.mjs";
import { buildExecutable } from "../../../scripts/lib/tools.mjs";
import extension from "../lib/index.js";
import { ended, execute, isRunning, tempDir, watchChildren } from "./helpers.js";

const near = (file) => fileURLToPath(new URL(file, import.meta.url));
const dir = tempDir();
process.chdir(dir);

// Relative paths start at the Worker's directory.
process.env.QUEQIAO_MCP_CONFIG = "config.json";
process.env.QUEQIAO_MCP_STATE_DIR = "state";
process.env.QUEQIAO_MCP_BINARY = path.join(dir, "queqiao-mcp.exe");
copyFileSync(await buildExecutable(), process.env.QUEQIAO_MCP_BINARY); // its path marks the processes of this test
const fixture = { command: process.execPath, args: [near("server.js")], maxResultBytes: 6_000_000 };
writeFileSync("config.json", JSON.stringify({ servers: { fixture } }));

async function call(tool, args, context) {
  const answer = await execute({ operation: "call", server: "fixture", tool, arguments: args }, context);
  return answer.result.content[0].text;
}

const serverPid = async () => Number(await call("pid"));

/** Starts a process that loads the extension as a Worker does, makes one call, and then runs `rest`. */
async function startWorker(rest) {
  const source = `import { execute } from ${JSON.stringify(new URL("helpers.js", import.meta.url))};
    const { result } = await execute({ operation: "call", server: "fixture", tool: "pid" });
    console.log(result.content[0].text);
    ${rest}`;
  const worker = spawn(process.execPath, ["--input-type=module", "-e", source], { stdio: ["pipe", "pipe", "inherit"] });
  const exit = once(worker, "exit");
  const server = Number(await once(worker.stdout, "data"));
  assert.ok(server > 0);
  return { worker, exit, server };
}

/** The engine cannot interrupt this script, so only the end of its process stops it. */
const busyScript = { operation: "run", code: 'call("fixture", "hang"); await sleep(0); Array(2 ** 32 - 1).indexOf(1)' };

async function scriptPid() {
  const processes = await listProcesses();
  return processes.find(({ command }) => command.includes(dir) && command.includes("--script-engine")).pid;
}

describe("the launcher", { timeout: 300_000 }, () => {
  afterEach(() => extension.dispose());

  test("serves whether the host tells a root, refuses to, or never answers", async () => {
    for (const resolveExecutionDirectory of [async () => dir, () => Promise.reject(new Error("denied")), () => new Promise(() => {})]) {
      assert.equal(await call("echo", { text: "hello" }, { capabilities: { resolveExecutionDirectory } }), "hello");
    }
  });

  test("starts nothing for a call that was waiting for its root at dispose", async (t) => {
    const children = watchChildren(t);
    const waiting = call("pid", {}, { capabilities: { resolveExecutionDirectory: () => extension.dispose() } });
    await assert.rejects(waiting, /cancelled: .*Nothing was sent/);
    assert.deepEqual(children(), []);
  });

  test("gives concurrent calls one process, and each its own answer", async (t) => {
    const children = watchChildren(t);
    const texts = Array.from({ length: 100 }, (_, i) => `鹊桥 ${i}\n`);
    assert.deepEqual(await Promise.all(texts.map((text) => call("echo", { text }))), texts);
    assert.equal(children().length, 1);
  });

  test("delivers a large answer whole, beside small ones", async () => {
    const [large, small] = await Promise.all([
      call("echo", { text: "鹊a", times: 1e6 }),
      call("echo", { text: "small" }),
    ]);
    assert.ok(large === "鹊a".repeat(1e6));
    assert.equal(small, "small");
  });

  test("answers for the authorised Workspace, whatever the input says", async () => {
    const answer = await execute({ operation: "servers", workspaceId: "claimed" }, { workspaceId: "authorised" });
    assert.equal(answer.workspaceId, "authorised");
  });

  test("lets the executable explain mistakes", async () => {
    await assert.rejects(execute({ operation: "serch" }), /invalid_request: .*search/);
    await assert.rejects(execute({ operation: "search", limit: 51 }), /invalid_request: .*limit/);
    await assert.rejects(execute({ operation: "call", server: "fixture" }), /invalid_request: .*tool/);
    await assert.rejects(call("echo", { text: 1n }), /invalid_request: .*JSON/);
  });

  test("passes an abort on to the server, which is kept", async () => {
    const pid = await serverPid();
    const controller = new AbortController();
    const hanging = call("hang", {}, { signal: controller.signal });
    await call("await-hang");
    controller.abort();
    await assert.rejects(hanging, /cancelled: .*may have run/);
    assert.equal(await call("await-cancel"), "cancelled");
    assert.equal(await serverPid(), pid);
  });

  test("starts nothing for a call that is aborted before it is sent", async (t) => {
    const children = watchChildren(t);
    await assert.rejects(call("hang", {}, { signal: AbortSignal.abort() }), /cancelled: .*Nothing was sent/);
    const controller = new AbortController();
    const hanging = call("hang", {}, { signal: controller.signal });
    controller.abort();
    await assert.rejects(hanging, /cancelled: .*Nothing was sent/);
    assert.deepEqual(children(), []);
  });

  test("leaves no listener on a signal", async () => {
    const { signal } = new AbortController();
    await call("pid", {}, { signal });
    assert.deepEqual(getEventListeners(signal, "abort"), []);
  });

  test("ends everything on dispose, and works again", async (t) => {
    const children = watchChildren(t);
    const pid = await serverPid();
    const hanging = assert.rejects(call("hang"), /cancelled: .*may have run/);
    await call("await-hang");
    await Promise.all([extension.dispose(), extension.dispose()]);
    assert.equal(children()[0].exitCode, 0);
    assert.ok(!isRunning(pid));
    await hanging;
    assert.notEqual(await serverPid(), pid);
  });

  test("serves a call that comes during dispose once the old server is gone", async () => {
    const pid = await serverPid();
    const disposed = extension.dispose();
    assert.notEqual(await serverPid(), pid);
    assert.ok(!isRunning(pid));
    await disposed;
  });

  test("leaves no process however calls and dispose interleave", async (t) => {
    const children = watchChildren(t);
    for (let delay = 0; delay < 40; delay += 2) {
      const outcome = execute({ operation: "servers" }).catch((error) => assert.match(error.message, /^cancelled: /));
      await new Promise((resolve) => (delay ? setTimeout(resolve, delay) : resolve()));
      void extension.dispose();
      await outcome;
    }
    await extension.dispose();
    assert.deepEqual(
      children().filter((child) => isRunning(child.pid)),
      [],
    );
  });

  test("survives its executable being killed, and servers do not pile up", async (t) => {
    const children = watchChildren(t);
    const pid = await serverPid();
    const hanging = call("hang");
    await call("await-hang");
    children()[0].kill("SIGKILL");
    await assert.rejects(hanging, /outcome_unknown: the queqiao-mcp executable ended .*may have run/);
    assert.notEqual(await serverPid(), pid);
    await ended(t, pid);
  });

  test("does not hold an idle Worker open", async (t) => {
    const { exit, server } = await startWorker("");
    assert.deepEqual(await exit, [0, null]);
    await ended(t, server);
  });

  test("leaves no server when the Worker is killed", async (t) => {
    const { worker, server } = await startWorker("process.stdin.resume();");
    assert.ok(isRunning(server));
    worker.kill("SIGKILL");
    await ended(t, server);
  });

  test("ends a script and cancels its calls on an abort", async (t) => {
    const caller = new AbortController();
    const running = execute(busyScript, { signal: caller.signal });
    await call("await-hang");
    const script = await scriptPid();
    caller.abort();
    await assert.rejects(running, /cancelled: /);
    await call("await-cancel");
    await ended(t, script);
  });

  test("leaves no script after dispose", async () => {
    await execute({ ...busyScript, background: true });
    await call("await-hang");
    const script = await scriptPid();
    await extension.dispose();
    assert.ok(!isRunning(script));
  });

  test("leaves no script when the Worker is killed", async (t) => {
    const { worker } = await startWorker(`execute(${JSON.stringify(busyScript)});
      await execute({ operation: "call", server: "fixture", tool: "await-hang" });
      process.stdin.once("data", () => console.log("running"));`);
    worker.stdin.write("?");
    await once(worker.stdout, "data");
    const script = await scriptPid();
    worker.kill("SIGKILL");
    await ended(t, script);
  });
});
