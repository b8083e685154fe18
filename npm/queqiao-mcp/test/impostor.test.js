// Executables that misbehave. Node stands in for them: `node bridge` runs the bridge.js in its directory.
// An uncaught error or unhandled rejection, which would end a Worker, fails the test that causes it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { afterEach, describe, test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import extension from "../lib/index.js";
import { version } from "../lib/package.js";
import { execute, tempDir, watchChildren } from "./helpers.js";

process.chdir(tempDir());

const hello = `send(0, "hello", "${version}");`;
const stay = "setTimeout(() => {}, 120_000);";

function impostor(source) {
  process.env.QUEQIAO_MCP_BINARY = process.execPath;
  writeFileSync(
    "bridge.js",
    `const send = (id, kind, text) => process.stdout.write(id + " " + kind + " " + Buffer.byteLength(text) + "\\n" + text);
     const onRequest = (handle) => require("readline").createInterface(process.stdin).on("line", (line) => handle(JSON.parse(line)));
     ${source}`,
  );
}

const servers = (context) => execute({ operation: "servers" }, context);

describe("a wrong executable", { timeout: 120_000 }, () => {
  afterEach(() => extension.dispose());

  test("that does not exist is named", async () => {
    process.env.QUEQIAO_MCP_BINARY = "./no-such-file";
    await assert.rejects(servers(), /^Error: server_unavailable: cannot run \.\/no-such-file .*QUEQIAO_MCP_BINARY/);
  });

  test("of another version gets no request, and its replacement works", async (t) => {
    const children = watchChildren(t);
    impostor(`send(0, "hello", "0.0.1"); ${stay}`);
    await assert.rejects(servers(), /server_unavailable: expected .* is version "0\.0\.1"\. Point QUEQIAO_MCP_BINARY/);
    assert.equal(children()[0].stdin.bytesWritten, 0);

    impostor(`${hello} onRequest(({ id }) => send(id, "answer", "{}"));`);
    assert.deepEqual(await servers(), {});
  });

  test("that prints something else is quoted", async () => {
    impostor(`console.log("Usage: other"); ${stay}`);
    await assert.rejects(servers(), /server_unavailable: .* printed "Usage: other/);
  });

  test("that floods stderr and exits is reported with its status and last words", async () => {
    impostor(`process.stderr.write("x".repeat(5e6) + "the cause"); process.exitCode = 7;`);
    await assert.rejects(servers(), ({ message }) => /exit status 7.*the cause/.test(message) && message.length < 2500);
  });

  test("that never says hello is given up and killed", async (t) => {
    const children = watchChildren(t);
    t.mock.timers.enable({ apis: ["setTimeout"] });
    impostor(stay);
    const call = servers();
    await nextTurn();
    t.mock.timers.tick(20_000);
    t.mock.timers.reset();
    await assert.rejects(call, /server_unavailable: .* did not answer within 20 s/);
    await extension.dispose();
    assert.equal(children()[0].signalCode, "SIGKILL");
  });

  test("that exits in the middle of a long request breaks only the pipe", async () => {
    impostor(`${hello} process.stdin.once("data", () => process.exit(9));`);
    await assert.rejects(execute({ operation: "search", query: "x".repeat(5e6) }), /outcome_unknown: .*exit status 9/);
  });

  test("whose child keeps the pipes open is still seen to end", async () => {
    const keeper = `["-e", "setInterval(() => process.stderr.write('.'), 20)"], { stdio: "inherit", detached: true, cwd: "/" }`;
    impostor(
      `${hello} onRequest(() => { require("child_process").spawn(process.execPath, ${keeper}); process.exit(4); });`,
    );
    await assert.rejects(servers(), /outcome_unknown: .*exit status 4/);
  });

  test("that answers with broken JSON fails that call alone", async () => {
    impostor(`${hello} onRequest(({ id }) => send(id, "answer", id === 1 ? "{" : "{}"));`);
    const [broken, sound] = [servers(), servers()];
    await assert.rejects(broken, /outcome_unknown: the answer is not valid JSON/);
    assert.deepEqual(await sound, {});
  });

  test("that ignores a cancellation does not delay it", async () => {
    impostor(`${hello} onRequest(({ id }) => id === 2 && send(id, "answer", "{}"));`);
    const controller = new AbortController();
    const ignored = servers({ signal: controller.signal });
    await servers();
    controller.abort();
    await assert.rejects(ignored, /cancelled: .*may have run/);
  });

  test("that ignores the end of its input is killed by dispose", async (t) => {
    const children = watchChildren(t);
    impostor(`${hello} onRequest(({ id }) => send(id, "answer", "{}")); ${stay}`);
    await servers();
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const exit = once(children()[0], "exit");
    const disposed = extension.dispose();
    t.mock.timers.tick(5000);
    t.mock.timers.reset();
    await disposed;
    assert.deepEqual(await exit, [null, "SIGKILL"]);
  });
});

test("a request says whether the host delivers media natively", async (t) => {
  t.after(() => extension.dispose());
  impostor(`${hello} onRequest(({ id, native }) => send(id, "answer", String(native)));`);
  assert.deepEqual([await servers({ runtime: {} }), await servers()], [true, false]);
});
