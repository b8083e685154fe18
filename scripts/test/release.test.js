// Packing and publishing, with the real npm. A shell script that prints its own path stands in for each executable.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { executableFile, platforms } from "../../npm/queqiao-mcp/lib/executable.js";
import { hostPlatform, launcherDir, npm, readJson, scriptsDir } from "../lib/tools.mjs";
import { linkToLatest } from "../pack/latest.mjs";
import { packageName, wrap } from "../pack/packages.mjs";
import { startRegistry } from "./registry.js";

const temp = realpathSync.native(mkdtempSync(path.join(tmpdir(), "queqiao-mcp-release-")));
after(() => rm(temp, { recursive: true, force: true }));
const tempDir = () => mkdtempSync(path.join(temp, "鹊桥 "));

const standIn = path.join(temp, "stand-in");
writeFileSync(standIn, '#!/bin/sh\necho "$0"\n');
const hostOnly = new Map([[hostPlatform, standIn]]);

const { version } = readJson(path.join(launcherDir, "package.json"));
const name = packageName("@team");
const names = [...platforms.map((platform) => `${name}-${platform}`), name];
const scoped = await wrap(tempDir(), new Map(platforms.map((platform) => [platform, standIn])), name);

async function attempt([command, ...args], options) {
  const { code = 0, stdout, stderr } = await promisify(execFile)(command, args, options).catch((error) => error);
  return { code, output: stdout + stderr };
}

function publish({ env }, { tarballs } = scoped, ...flags) {
  return attempt([process.execPath, path.join(scriptsDir, "publish.mjs"), path.dirname(tarballs[0]), ...flags], { env });
}

/** Windows cannot run the stand-in, but then the launcher's error has the path. */
async function assertFindsExecutable(packageDir, modulesDir, mainName) {
  const env = { ...process.env, QUEQIAO_MCP_BINARY: "" };
  const { output } = await attempt([process.execPath, path.join(packageDir, "bin/queqiao-mcp.js")], { env });
  assert.ok(output.includes(path.join(modulesDir, `${mainName}-${hostPlatform}`, executableFile(hostPlatform))), output);
}

async function assertRefused(registry, message, ...args) {
  const { code, output } = await publish(registry, ...args);
  assert.match(output, message);
  assert.deepEqual({ code, uploads: registry.uploads }, { code: 1, uploads: [] });
}

test("a scope is optional, and so is its @", () => {
  assert.deepEqual([undefined, "", "team", "@team"].map(packageName), ["queqiao-mcp", "queqiao-mcp", name, name]);
  assert.equal(name, "@team/queqiao-mcp");
  for (const scope of ["@", "Team", "a/b", "../a", "a b"]) assert.throws(() => packageName(scope), /not an npm scope/);
});

test("the ready folder finds its executable under a scope", () =>
  assertFindsExecutable(scoped.folder, path.join(scoped.folder, "node_modules"), name));

test("publishing resumes where it stopped, and the scoped packages install", async (t) => {
  const dir = tempDir();
  const registry = await startRegistry(t, dir);
  registry.refuse = (method, asked) => method === "PUT" && asked === names[2] && 500;
  assert.equal((await publish(registry)).code, 1);
  assert.deepEqual(registry.uploads, names.slice(0, 2));

  registry.refuse = () => undefined;
  for (const skipped of [2, 7]) {
    const { code, output } = await publish(registry);
    assert.equal(code, 0, output);
    assert.equal(output.match(/published already/g).length, skipped);
    assert.deepEqual(registry.uploads, names);
  }

  writeFileSync(path.join(dir, "package.json"), '{"private": true}');
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"];
  const { code, output } = await attempt([...npm, "install", ...flags, name], { cwd: dir, env: registry.env });
  assert.equal(code, 0, output);
  const modules = path.join(dir, "node_modules");
  await assertFindsExecutable(path.join(modules, name), modules, name);
});

test("a published version that is not ours stops everything", async (t) => {
  const registry = await startRegistry(t, tempDir());
  registry.add({ name, version, dist: { integrity: "sha512-other" } });
  await assertRefused(registry, /is not the tarball that was packed here/, scoped, "--take-over");
});

test("a name that holds another project's package stops everything, unless it is taken over", async (t) => {
  const registry = await startRegistry(t, tempDir());
  registry.add({ name, version: "0.1.0", dist: { integrity: "sha512-other" } });
  await assertRefused(registry, /@0\.1\.0 on the registry is another project's package.*--scope/);

  registry.refuse = (method) => method === "PUT" && 403;
  await assertRefused(registry, /npm publish .* failed|npm-cli\.js publish .* failed/, scoped, "--take-over");
});

test("a registry that fails is not taken for an empty one", async (t) => {
  const registry = await startRegistry(t, tempDir());
  registry.refuse = (method) => method === "GET" && 503;
  await assertRefused(registry, /Cannot tell whether .* is published/);
});

test("packing again leaves the folder in use alone, and moves the link", async (t) => {
  const out = tempDir();
  const first = await wrap(out, hostOnly);
  const link = linkToLatest(out, first.folder);
  const inUse = path.join(link, "node_modules", `queqiao-mcp-${hostPlatform}`, executableFile(hostPlatform));
  const [file, { ino, mtimeMs }] = [realpathSync(inUse), statSync(inUse)];

  const second = await wrap(out, hostOnly);
  assert.equal(linkToLatest(out, second.folder), path.join(out, "queqiao-mcp"));
  await assertFindsExecutable(link, path.join(second.folder, "node_modules"), "queqiao-mcp");
  assert.notEqual(second.folder, first.folder);
  assert.deepEqual([statSync(file).ino, statSync(file).mtimeMs], [ino, mtimeMs]);

  await assertRefused(await startRegistry(t, tempDir()), /without --host/, second);
});
