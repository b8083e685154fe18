// A script tidies a folder on the real filesystem server, whose moves need the owner's approval.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { eventually } from "../lib/processes.mjs";
import { cli, complete, planOf, referenceServer, textOf, useHome, withHost } from "./hosts.mjs";
import { check } from "./report.mjs";

const TIDY = `const {text} = await call("files", "list_directory", {path: input.folder});
const names = [...text.matchAll(/^\\[FILE\\] (.*)/gm)].map(match => match[1]);
await Promise.all(names.map(name => call("files", "move_file", {source: input.folder + "/" + name, destination: input.folder + "/" + name.split(".").pop() + "/" + name})));
return "moved " + names.length;`;

const TYPES = ["pdf", "jpg", "xlsx"];
const FILES = Array.from({ length: 42 }, (_, i) => {
  const type = TYPES[i % TYPES.length];
  return { type, name: `${i % 2 ? "合同" : "scan"} ${i}.${type}` };
});

/**
 * The code that an authenticator app shows now, by RFC 6238 with its defaults.
 * @param {string} address An otpauth:// one.
 */
function codeOf(address) {
  const secret = new URL(address).searchParams.get("secret") ?? assert.fail(address);
  const bits = [...secret].map((letter) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(letter).toString(2).padStart(5, "0")).join("");
  const key = Uint8Array.from(bits.match(/.{8}/g) ?? [], (byte) => parseInt(byte, 2));
  const step = Buffer.alloc(8);
  step.writeBigUInt64BE(BigInt(Math.floor(Date.now() / 30_000)));
  const hash = createHmac("sha1", key).update(step).digest();
  return String((hash.readUInt32BE(hash[19] & 0xf) & 0x7fffffff) % 1e6).padStart(6, "0");
}

/**
 * Maps the path of each file under a folder to its content.
 * @param {string} folder
 */
function contentsOf(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return new Map(files.map(({ parentPath, name }) => path.join(parentPath, name)).map((file) => [file, readFileSync(file, "utf8")]));
}

/** @param {import("./hosts.mjs").Installation} installation */
export async function checkApproval(installation) {
  const { packageDir, temp } = installation;
  const folder = path.join(temp, "approval", "下载");
  useHome(path.dirname(folder), { files: { ...referenceServer("filesystem", folder), confirm: true } }, { activity: "details" });
  for (const type of TYPES) mkdirSync(path.join(folder, type), { recursive: true });
  for (const { name } of FILES) writeFileSync(path.join(folder, name), name);
  const untidy = contentsOf(folder);
  const moves = new Set(FILES.map(({ type, name }) => ({ source: `${folder}/${name}`, destination: `${folder}/${type}/${name}` })));

  await withHost(installation, async (host) => {
    /** Starts the script, checks its plan, and returns the plan's handle. */
    async function propose() {
      const plan = await complete(host, { operation: "run", code: TIDY, arguments: { folder } });
      const handle = planOf(plan, moves.size);
      const calls = plan.calls.map((/** @type {Record<string, unknown>} */ call) => [call.server, call.tool, call.arguments]);
      assert.deepEqual(new Set(calls), new Set([...moves].map((move) => ["files", "move_file", move])));
      assert.deepEqual(contentsOf(folder), untidy);
      return handle;
    }

    let handle = "";
    await check(`approval: one plan lists all ${moves.size} moves, to the model and to the owner`, async () => {
      handle = await propose();
      const shown = await cli(packageDir, "approve");
      for (const { name } of FILES) assert.ok(shown.includes(name), `${name} is not in:\n${shown}`);
    });
    await check("approval: deny leaves the folder as it was", async () => {
      await cli(packageDir, "deny", handle);
      const { result } = await host.execute({ operation: "wait", handle });
      assert.equal(result.isError, true);
      assert.match(result.content[0].text, /not_approved/);
      assert.deepEqual(contentsOf(folder), untidy);
    });
    await check("approval: the model's word moves nothing, and an authenticator's code moves them all", async () => {
      const { url } = JSON.parse(await cli(packageDir, "authenticator", "--json"));
      const accept = { operation: "answer", handle: await propose(), action: "accept" };
      await assert.rejects(host.execute(accept), /invalid_request: .*still held/s);
      assert.deepEqual(contentsOf(folder), untidy);
      assert.equal(textOf(await complete(host, { ...accept, arguments: { code: codeOf(url) } })), `moved ${moves.size}`);
      assert.deepEqual(contentsOf(folder), new Map(FILES.map(({ type, name }) => [path.join(folder, type, name), name])));
    });
    await check("approval: activity --run names each file, and how its move was approved", async () => {
      const lastScript = async () => JSON.parse((await cli(packageDir, "activity", "--scripts", "--json")).trim().split("\n").at(-1) ?? "");
      let shown = "";
      const approved = () => shown.split("\n").filter((line) => /move_file +done .*approved by code/.test(line));
      // The record is written in the background.
      await eventually(async () => {
        shown = await cli(packageDir, "activity", "--run", (await lastScript()).run);
        return approved().length >= moves.size;
      }, 30_000);
      assert.ok(shown.includes(TIDY), shown);
      assert.deepEqual(new Set(approved().map((line) => JSON.parse(line.slice(line.indexOf("{"))))), moves);
    });
  });
}
