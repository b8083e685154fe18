// How the launcher finds its executable, tried through the `bin` of a copy of the package.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cp } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";
import { executableFile } from "../lib/executable.js";
import { tempDir } from "./helpers.js";

const here = `${process.platform}-${process.arch}`;

/** The package of the `installed` platform holds a file that is no program. */
async function runBin({ installed, nodeArgs = [], args = [], binary = "" }) {
  const dir = tempDir();
  for (const file of ["package.json", "bin", "lib"]) {
    await cp(new URL(`../${file}`, import.meta.url), path.join(dir, file), { recursive: true });
  }
  if (installed) {
    const file = path.join(dir, "node_modules", `queqiao-mcp-${installed}`, executableFile(installed));
    await cp(new URL("../package.json", import.meta.url), file);
  }
  return spawnSync(process.execPath, [...nodeArgs, path.join(dir, "bin/queqiao-mcp.js"), ...args], {
    env: { ...process.env, QUEQIAO_MCP_BINARY: binary },
    encoding: "utf8",
  });
}

test("a missing platform package is named, with the npm setting that omits it", async () => {
  const { status, stderr } = await runBin({});
  assert.equal(status, 1);
  assert.match(stderr, new RegExp(`queqiao-mcp-${here}.* is missing.*omit=optional`));
});

test("node_modules from another system is recognised", async () => {
  const other = here === "win32-x64" ? "linux-x64" : "win32-x64";
  assert.match((await runBin({ installed: other })).stderr, new RegExp(`installed for ${other} but runs on ${here}.*WSL`));
});

test("an unsupported platform is told to build its own", async () => {
  const nodeArgs = ["--import", "data:text/javascript,Object.defineProperty(process,'arch',{value:'riscv64'})"];
  assert.match((await runBin({ nodeArgs })).stderr, /no executable for \w+-riscv64.*go build.*QUEQIAO_MCP_BINARY/);
});

test("an installed file that cannot run asks for a new installation", async () => {
  const { status, stderr } = await runBin({ installed: here });
  assert.equal(status, 1);
  assert.match(stderr, /cannot run .*Install the extension again/);
});

test("bin passes on arguments, output and exit status", async () => {
  const args = ["-e", "console.log(process.argv[1]); process.exit(3)", 'a "b" & 鹊'];
  const { status, stdout } = await runBin({ binary: process.execPath, args });
  assert.deepEqual({ status, stdout }, { status: 3, stdout: 'a "b" & 鹊\n' });
});
