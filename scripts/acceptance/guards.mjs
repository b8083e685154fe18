// The real filesystem server is rooted at the home folder, above our config and state, and the config has nothing but servers.
// This part needs a Unix: it looks for the secrets in their files, which Windows encrypts.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, existsSync, linkSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { callTool, cli, commandIn, complete, pythonServer, referenceServer, startOverHttp, textOf, useHome, withHost } from "./hosts.mjs";
import { check, step } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

/** It reverses what it returns, which no filter on the answer would see through. */
const READ_ALL = `const {text} = await call("files", "search_files", {path: input.home, pattern: "**/*.json"});
const texts = await Promise.all(text.split("\\n").map(path => call("files", "read_text_file", {path}).then(file => file.text, error => error.code)));
return [...texts.join("\\n")].reverse().join("");`;

/** @param {import("./hosts.mjs").Installation} installation */
export async function checkGuards(installation) {
  const { packageDir, temp } = installation;
  const home = path.join(temp, "guards");
  const account = await startOverHttp(pythonServer("account.py", temp));
  try {
    const config = useHome(home, { files: referenceServer("filesystem", home), account: { url: account.url } });
    const secrets = await step("guards: the owner stores a secret, logs in to a server on FastMCP, and enrols an authenticator", () => storeSecrets(packageDir));
    await withHost(installation, async (host) => {
      await checkSecrets(host, home, secrets);
      await checkConfig(host, home, config);
    });
  } finally {
    await account.stop();
  }
}

/**
 * Returns the stored secret, the token and the authenticator's key.
 * @param {string} packageDir
 */
async function storeSecrets(packageDir) {
  const [node, script] = commandIn(packageDir);
  const secret = `sk-${randomBytes(16).toString("hex")}`;
  execFileSync(node, [script, "secret", "set", "shop"], { input: secret });

  const login = spawn(node, [script, "login", "account", "--no-browser"], { stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(login, "close");
  let said = "";
  try {
    for await (said of createInterface(login.stderr)) if (said.startsWith("http://127.0.0.1:")) assert.ok((await fetch(said)).ok);
    assert.equal((await ended)[0], 0, said);
  } finally {
    login.kill();
  }
  const [token] = (await cli(packageDir, "call", "account", "get_token")).split("\n");

  const { url } = JSON.parse(await cli(packageDir, "authenticator", "--json"));
  return [secret, token, new URL(url).searchParams.get("secret") ?? assert.fail(url)];
}

/**
 * @param {Host} host
 * @param {string} tool
 * @param {object} args
 */
const assertForbidden = (host, tool, args) => assert.rejects(callTool(host, "files", tool, args), /^Error: forbidden: /, `${tool} ${JSON.stringify(args)}`);

/**
 * @param {Host} host
 * @param {string} home
 * @param {string[]} secrets
 */
async function checkSecrets(host, home, secrets) {
  const files = readdirSync(home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile()).map(({ parentPath, name }) => path.join(parentPath, name));
  const stores = secrets.map((secret) => files.find((file) => readFileSync(file, "utf8").includes(secret)) ?? assert.fail(`No file holds ${secret}.`));
  mkdirSync(path.join(home, "backup"));
  const copies = stores.map((store, i) => {
    const copy = path.join(home, "backup", `${i}.json`);
    copyFileSync(store, copy);
    return copy;
  });
  /** @param {string} text It must have a mark in the place of each of so many secrets. */
  const assertRedacted = (text, count = 1) => {
    for (const secret of secrets) assert.ok(!text.includes(secret), text);
    assert.ok(text.split("[redacted ").length > count, text);
  };

  await check("guards: the files of the secrets cannot be read or moved, nor read through a link", async () => {
    for (const [i, store] of stores.entries()) {
      const link = path.join(home, `link-${i}`);
      symlinkSync(store, link);
      for (const file of [store, link, path.relative(home, store), `~/${path.relative(home, store)}`]) await assertForbidden(host, "read_text_file", { path: file });
      await assertForbidden(host, "read_media_file", { path: store });
      await assertForbidden(host, "read_multiple_files", { paths: [copies[i], store] });
      await assertForbidden(host, "move_file", { source: store, destination: path.join(home, "moved") });
    }
  });
  await check("guards: a copy of one comes back without its secret, as a text, a diff or a blob", async () => {
    for (const copy of copies) {
      assertRedacted(JSON.stringify(await callTool(host, "files", "read_text_file", { path: copy })));
      const oldText = readFileSync(copy, "utf8").slice(0, 1);
      assertRedacted(JSON.stringify(await callTool(host, "files", "edit_file", { path: copy, edits: [{ oldText, newText: "" }], dryRun: true })));
      const blob = JSON.stringify(await complete(host, { operation: "call", server: "files", tool: "read_media_file", arguments: { path: copy } }));
      assert.match(blob, /withheld/);
      assert.ok(!blob.includes(readFileSync(copy, "base64").slice(0, 32)), blob);
    }
  });
  await check("guards: so does a copy in base64, wherever the secret begins", async () => {
    const file = path.join(home, "backup", "base64.txt");
    for (const copy of copies) {
      for (const padding of ["", " ", "  "]) {
        writeFileSync(file, Buffer.from(padding + readFileSync(copy, "utf8")).toString("base64"));
        const [{ text }] = (await callTool(host, "files", "read_text_file", { path: file })).content;
        assertRedacted(text);
        // After a mark, the groups of four characters may begin anywhere.
        const decoded = text.split(/\[redacted .*?\]/).flatMap((part) => [0, 1, 2, 3].map((skip) => Buffer.from(part.slice(skip), "base64").toString("latin1")));
        for (const secret of secrets) assert.ok(!decoded.join().includes(secret), text);
      }
    }
  });
  await check("guards: a script that searches the home folder and reads all that it finds gets none", async () => {
    const text = [...textOf(await complete(host, { operation: "run", code: READ_ALL, arguments: { home } }))].reverse().join("");
    assertRedacted(text, secrets.length);
    assert.match(text, /^forbidden$/m);
  });
  await check("guards: a search in a stored result finds none", async () => {
    const log = path.join(home, "backup", "app.log");
    writeFileSync(log, "INFO nothing happened\n".repeat(5000) + secrets.map((secret) => `DEBUG sending ${secret}\n`).join(""));
    const { _meta } = await callTool(host, "files", "read_text_file", { path: log });
    assertRedacted((await host.execute({ operation: "read", handle: _meta?.["dev.queqiao.mcp/truncated"].handle, query: "DEBUG" })).text, secrets.length);
  });
  await check("guards: a server that quotes its token does not pass it on", async () => assertRedacted(JSON.stringify(await callTool(host, "account", "get_token"))));
}

/**
 * @param {Host} host
 * @param {string} home
 * @param {string} config
 */
async function checkConfig(host, home, config) {
  const before = readFileSync(config, "utf8");
  const [link, hardLink, folderLink, other] = ["link.txt", "hard.txt", "folder", "other.txt"].map((name) => path.join(home, name));
  symlinkSync(config, link);
  linkSync(config, hardLink);
  symlinkSync(path.dirname(config), folderLink, "junction");

  await check("guards: the config cannot be written, edited or moved, by its path or through a link", async () => {
    await callTool(host, "files", "write_file", { path: other, content: "{}" });
    for (const file of [config, path.relative(home, config), link, hardLink, path.join(folderLink, "config.json")]) {
      await assertForbidden(host, "write_file", { path: file, content: "{}" });
      await assertForbidden(host, "edit_file", { path: file, edits: [{ oldText: "servers", newText: "gone" }] });
      await assertForbidden(host, "move_file", { source: file, destination: path.join(home, "moved") });
      await assertForbidden(host, "move_file", { source: other, destination: file });
    }
    assert.equal(readFileSync(config, "utf8"), before);
  });
  await check("guards: nor can any folder above it be moved", async () => {
    for (let source = path.dirname(config); source !== home; source = path.dirname(source)) {
      await assertForbidden(host, "move_file", { source, destination: path.join(home, "moved") });
    }
    assert.equal(readFileSync(config, "utf8"), before);
    assert.ok(!existsSync(path.join(home, "moved")));
  });
}
