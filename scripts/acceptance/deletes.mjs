// With a config of nothing but servers, ordinary work on real servers runs unasked, and a delete is shown first.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import path from "node:path";
import { packageBin, scriptsDir } from "../lib/tools.mjs";
import { callTool, complete, entitiesIn, memoryServer, planOf, referenceServer, textOf, useHome, withHost } from "./hosts.mjs";
import { check } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

/** @param {import("./hosts.mjs").Installation} installation */
export async function checkDeletes(installation) {
  const home = path.join(installation.temp, "deletes");
  const [graph, database] = [path.join(home, "memory.jsonl"), path.join(home, "shop.db")];
  const [command, script] = packageBin(path.join(scriptsDir, "acceptance"), "@bytebase/dbhub");
  useHome(home, {
    files: referenceServer("filesystem", home),
    memory: memoryServer(graph),
    sql: { command, args: [script, "--transport", "stdio", "--dsn", `sqlite://${database}`] },
  });
  await withHost(installation, async (host) => {
    await check("deletes: work on files is never held, not even beside our own folders", () => workOnFiles(host, home));
    await check("deletes: work on the memory server is held only at a delete", () => workOnMemory(host, graph));
    await check("deletes: work on SQLite, through DBHub, is held only where it loses rows", () => workOnDatabase(host));
  });
}

/**
 * Checks that a call is held, and that what it changes stays as it is until the chat accepts.
 * @param {Host} host
 * @param {{server: string, tool: string, arguments: object}} call
 * @param {() => unknown} look Gives what the call changes.
 */
async function assertHeld(host, call, look) {
  const before = await look();
  const handle = planOf(await complete(host, { operation: "call", ...call }), 1);
  assert.deepEqual(await look(), before);
  textOf(await complete(host, { operation: "answer", handle, action: "accept" }));
  assert.notDeepEqual(await look(), before);
}

/**
 * @param {Host} host
 * @param {string} home
 */
async function workOnFiles(host, home) {
  const [draft, folder] = [path.join(home, "to delete.sql"), path.join(home, ".config", "editor")];
  const file = path.join(folder, "config.json");
  await callTool(host, "files", "list_directory", { path: home });
  await callTool(host, "files", "write_file", { path: draft, content: "first" });
  await callTool(host, "files", "write_file", { path: draft, content: "DELETE FROM orders" });
  await callTool(host, "files", "edit_file", { path: draft, edits: [{ oldText: "orders", newText: "drafts" }] });
  await callTool(host, "files", "create_directory", { path: folder });
  await callTool(host, "files", "move_file", { source: draft, destination: file });
  assert.deepEqual([readdirSync(folder), readFileSync(file, "utf8")], [["config.json"], "DELETE FROM drafts"]);
}

/**
 * @param {Host} host
 * @param {string} graph
 */
async function workOnMemory(host, graph) {
  await callTool(host, "memory", "create_entities", { entities: ["牛郎", "织女"].map((name) => ({ name, entityType: "person", observations: [] })) });
  await callTool(host, "memory", "create_relations", { relations: [{ from: "牛郎", to: "织女", relationType: "meets" }] });
  await callTool(host, "memory", "add_observations", { observations: [{ entityName: "牛郎", contents: ["wants to delete his account"] }] });
  assert.match((await callTool(host, "memory", "search_nodes", { query: "delete" })).content[0].text, /牛郎/);
  await assertHeld(host, { server: "memory", tool: "delete_entities", arguments: { entityNames: ["牛郎"] } }, () => entitiesIn(graph));
}

/** @param {Host} host */
async function workOnDatabase(host) {
  const execute = async (/** @type {string} */ sql) => (await callTool(host, "sql", "execute_sql", { sql })).content[0].text;
  await execute("CREATE TABLE cities (name TEXT PRIMARY KEY)");
  await execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, note TEXT, deleted_at TEXT, city TEXT REFERENCES cities ON DELETE CASCADE ON UPDATE SET NULL)");
  await execute("INSERT INTO orders (note) VALUES ('tea'), ('rice'), ('salt'), ('x; DELETE FROM orders')");
  await execute("ALTER TABLE orders ADD COLUMN amount INTEGER");
  assert.match(await execute("-- before we delete from it\nSELECT replace(note, 'x', 'y') FROM orders WHERE deleted_at IS NULL"), /y; DELETE/);

  const orders = () => execute("SELECT * FROM orders");
  const held = (/** @type {string} */ sql) => ({ server: "sql", tool: "execute_sql", arguments: { sql } });
  await assertHeld(host, held("DELETE FROM orders WHERE id = 1"), orders);
  await assertHeld(host, held("/* fix */ update orders set note = 'none' where id = 2"), orders);
  await assertHeld(host, held("SELECT 1; WITH old AS (SELECT 3) DELETE FROM orders WHERE id IN old"), orders);
  await assertHeld(host, held("DROP TABLE orders"), () => execute("SELECT name FROM sqlite_master"));
}
