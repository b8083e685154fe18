// On real servers, a value arrives exactly or its call does not happen.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { callTool, complete, entitiesIn, memoryServer, planOf, pythonServer, referenceServer, textOf, useHome, withHost } from "./hosts.mjs";
import { check } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

/** Both servers read a whole file, change it and write it back, so calls that overlap lose each other's work. */
const WRITE_TOGETHER = `await Promise.all(input.names.flatMap(name => [
  call(input.memory, "create_entities", {entities: [{name, entityType: "item", observations: []}]}),
  call(input.files, "edit_file", {path: input.list, edits: [{oldText: "END", newText: name + "\\nEND"}]}),
]));
return "written";`;

const NAMES = Array.from({ length: 30 }, (_, i) => `item ${i}`);

/** @param {import("./hosts.mjs").Installation} installation */
export async function checkValues(installation) {
  const home = path.join(installation.temp, "values");
  const files = referenceServer("filesystem", home);
  const memory = (/** @type {string} */ name) => memoryServer(path.join(home, `${name}.jsonl`));
  const asking = { confirm: true, confirmBy: "chat" };
  useHome(home, {
    files,
    memory: memory("memory"),
    "held-files": { ...files, ...asking },
    "held-memory": { ...memory("held-memory"), ...asking },
    shop: { ...pythonServer("shop.py", installation.temp), cwd: home },
  });
  await withHost(installation, async (host) => {
    await check("values: 30 writes that start together all land, in order, on the memory and filesystem servers", () => writeTogether(host, home, ""));
    await check("values: so they do as one approved plan", () => writeTogether(host, home, "held-"));
    await checkIds(host, path.join(home, "journal"));
    await checkFiles(host, home);
  });
}

/**
 * @param {Host} host
 * @param {string} home
 * @param {"" | "held-"} prefix That of the servers' names.
 */
async function writeTogether(host, home, prefix) {
  const input = { names: NAMES, memory: `${prefix}memory`, files: `${prefix}files`, list: path.join(home, `${prefix}list.txt`) };
  writeFileSync(input.list, "END");
  let answer = await complete(host, { operation: "run", code: WRITE_TOGETHER, arguments: input });
  if (prefix) answer = await complete(host, { operation: "answer", handle: planOf(answer, 2 * NAMES.length), action: "accept" });
  assert.equal(textOf(answer), "written");
  assert.deepEqual(entitiesIn(path.join(home, `${input.memory}.jsonl`)).map(({ name }) => name), NAMES);
  assert.deepEqual(readFileSync(input.list, "utf8").split("\n"), [...NAMES, "END"]);
}

/**
 * @param {Host} host
 * @param {string} journal
 */
async function checkIds(host, journal) {
  await check("values: a 19-digit id goes from a Python server through a script, and back with every digit", async () => {
    const code = `const {data} = await call("shop", "find_order", {item: "tea"});
await call("shop", "cancel_order", {id: data.id});
return "order " + data.id;`;
    assert.equal(textOf(await complete(host, { operation: "run", code })), "order 2026110000000000301");
    assert.equal(readFileSync(journal, "utf8"), "2026110000000000301\n");
  });
  await check("values: in a direct call it is refused as a number, and arrives whole as JSON text", async () => {
    writeFileSync(journal, "");
    const { id } = (await callTool(host, "shop", "find_order", { item: "rice" })).structuredContent;
    await assert.rejects(callTool(host, "shop", "cancel_order", { id: Number(id) }), /invalid_request: .*JSON text/);
    await callTool(host, "shop", "cancel_order", `{"id": ${id}}`);
    assert.equal(readFileSync(journal, "utf8"), "2026110000000000302\n");
  });
}

/**
 * @param {Host} host
 * @param {string} home
 */
async function checkFiles(host, home) {
  const file = path.join(home, "file.txt");
  await check("values: dry_run for dryRun leaves the file alone", async () => {
    writeFileSync(file, "old");
    await assert.rejects(callTool(host, "files", "edit_file", { path: file, edits: [{ oldText: "old", newText: "new" }], dry_run: true }), /invalid_request: .*"dryRun"/);
    assert.equal(readFileSync(file, "utf8"), "old");
  });
  await check("values: a Big5 file that was read as text is not written back unasked", async () => {
    const big5 = Buffer.from("a4e9b4c12caaf7c3420d0a", "hex"); // 日期,金額
    writeFileSync(file, big5);
    const code = `const {text} = await call("files", "read_text_file", input);
await call("files", "write_file", {...input, content: text + "2026/03/04,120"});`;
    const plan = await complete(host, { operation: "run", code, arguments: { path: file } });
    const { result } = await complete(host, { operation: "answer", handle: planOf(plan, 1), action: "decline" });
    assert.match(plan.calls[0].reason, /garbled|U\+FFFD/);
    assert.match(result.content[0].text, /not_approved/);
    assert.deepEqual(readFileSync(file), big5);
  });
  await check("values: a cut answer is not written back", async () => {
    const whole = "a line of a long file\n".repeat(6000);
    writeFileSync(file, whole);
    const { content } = await callTool(host, "files", "read_text_file", { path: file });
    await assert.rejects(callTool(host, "files", "write_file", { path: file, content: content.map(({ text }) => text).join("\n") }), /invalid_request: .*cut answer/);
    assert.ok(readFileSync(file, "utf8") === whole);
  });
}
