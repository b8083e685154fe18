// One chat tidies a folder on the real filesystem server and overwrites a photo in it. After a restart, another undoes that.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import path from "node:path";
import { asShown, complete, referenceServer, textOf, useHome, withHost } from "./hosts.mjs";
import { check, printDetail } from "./report.mjs";

const TIDY = `const {text} = await call("files", "list_directory", {path: input.folder});
const files = [...text.matchAll(/^\\[FILE\\] (.*\\.(\\w+))$/gm)];
for (const type of new Set(files.map(file => file[2]))) await call("files", "create_directory", {path: input.folder + "/" + type});
for (const [, name, type] of files) await call("files", "move_file", {source: input.folder + "/" + name, destination: input.folder + "/" + type + "/" + name});
await call("files", "write_file", {path: input.folder + "/jpg/scan 1.jpg", content: "a caption"});
return "moved " + files.length;`;

const TYPES = ["pdf", "jpg", "xlsx"];
const NAMES = Array.from({ length: 60 }, (_, i) => `${i % 2 ? "scan" : "合同"} ${i}.${TYPES[i % TYPES.length]}`);

/**
 * All that undo promises to restore under a folder.
 * @param {string} folder
 */
function treeOf(folder) {
  return readdirSync(folder, { recursive: true, encoding: "utf8" }).sort().map((name) => {
    const info = statSync(path.join(folder, name));
    return info.isFile() ? { name, mode: info.mode, time: info.mtime, bytes: readFileSync(path.join(folder, name)) } : { name };
  });
}

/** @param {import("./hosts.mjs").Installation} installation */
export async function checkHistory(installation) {
  const folder = path.join(installation.temp, "history", "Downloads");
  useHome(path.dirname(folder), { files: referenceServer("filesystem", folder) });
  mkdirSync(folder);
  for (const [i, name] of NAMES.entries()) {
    writeFileSync(path.join(folder, name), randomBytes(100_000), { mode: i % 2 ? 0o600 : 0o644 });
    utimesSync(path.join(folder, name), 1.7e9, 1.7e9 + i);
  }
  const untidy = treeOf(folder);

  /**
   * Sends requests, and prints them with their answers.
   * @param {import("./hosts.mjs").Host} host
   */
  const chatOn = (host) => async (/** @type {object} */ request) => {
    const answer = await complete(host, request);
    printDetail(JSON.stringify(request), asShown(host, answer));
    return answer;
  };

  await withHost(installation, (host) =>
    check("history: a script tidies 60 files and overwrites one, unasked, and its answer offers undo", async () => {
      const answer = await chatOn(host)({ operation: "run", code: TIDY, arguments: { folder } });
      assert.equal(textOf(answer), `moved ${NAMES.length}`);
      assert.match(asShown(host, answer), /undo/);
      assert.deepEqual(readdirSync(folder).sort(), TYPES.toSorted());
      assert.equal(readFileSync(path.join(folder, "jpg", "scan 1.jpg"), "utf8"), "a caption");
    }),
  );
  await withHost(installation, (host) =>
    check("history: after a restart, history and undo give back every byte, mode and time", async () => {
      const send = chatOn(host);
      const [{ handle }] = (await send({ operation: "history" })).history;
      const { restored, skipped } = await send({ operation: "undo", handle });
      assert.deepEqual({ restored, skipped }, { restored: NAMES.length, skipped: [] });
      assert.deepEqual(treeOf(folder), untidy);
    }),
  );
}
