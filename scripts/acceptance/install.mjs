// From the source to a folder as `queqiao extension install npm:queqiao-mcp` leaves it.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { freePort, startServer } from "../lib/processes.mjs";
import { hostPlatform, npm, packageBin, readJson, run, scriptsDir } from "../lib/tools.mjs";
import { pack } from "../pack/packages.mjs";
import { commandIn } from "./hosts.mjs";
import { check, step } from "./report.mjs";

const QUEQIAO_NPM_FLAGS = ["--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"];

/**
 * Returns the installed package's folder.
 * @param {string} temp
 */
export async function installFromRegistry(temp) {
  // With a second platform in the registry, npm has a package to leave out.
  const platforms = [hostPlatform, hostPlatform === "win32-x64" ? "linux-x64" : "win32-x64"];
  const { tarballs, folder } = await step(`pack ${platforms.join(" and ")}`, () =>
    pack(path.join(temp, "dist"), platforms),
  );
  const { version } = readJson(path.join(folder, "package.json"));
  await check("the ready folder runs as it is", () => assertRuns(folder, version));

  const staging = path.join(temp, "staging");
  await step("publish to a throw-away registry, and install by name with Queqiao's flags", async () => {
    mkdirSync(staging);
    writeFileSync(path.join(staging, "package.json"), '{"private": true}');
    const { registry, env } = await startRegistry(temp);
    try {
      const options = { cwd: staging, env, capture: true };
      for (const tarball of tarballs) await run([...npm, "publish", "--tag=latest", tarball], options);
      await run([...npm, "install", ...QUEQIAO_NPM_FLAGS, "queqiao-mcp"], options);
    } finally {
      await registry.stop();
    }
  });

  const modules = path.join(temp, "鹊桥 extension", "node_modules");
  renameSync(staging, path.dirname(modules));
  const packageDir = path.join(modules, "queqiao-mcp");
  await check("only this platform's package is installed", () => {
    const installed = readdirSync(modules).filter((name) => !name.startsWith("."));
    assert.deepEqual(installed, ["queqiao-mcp", `queqiao-mcp-${hostPlatform}`]);
  });
  await check("the package pins six platform packages to its own version", () => {
    const { optionalDependencies } = readJson(path.join(packageDir, "package.json"));
    assert.deepEqual(Object.values(optionalDependencies), Array(6).fill(version));
  });
  await check("bin runs after the folder is renamed", () => assertRuns(packageDir, version));
  return packageDir;
}

/**
 * @param {string} packageDir
 * @param {string} version
 */
async function assertRuns(packageDir, version) {
  const commandLine = [...commandIn(packageDir), "--version"];
  const printed = await run(commandLine, { capture: true, env: { QUEQIAO_MCP_BINARY: "" } });
  assert.ok(printed.includes(version), printed);
}

/**
 * Starts a registry with no upstream, and returns the environment that confines npm to it.
 * @param {string} temp
 */
async function startRegistry(temp) {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}/`;
  const config = path.join(temp, "verdaccio.yaml");
  const settings = {
    storage: path.join(temp, "registry"),
    max_body_size: "100mb",
    web: { enable: false },
    packages: { "**": { access: "$all", publish: "$all" } },
  };
  writeFileSync(config, JSON.stringify(settings));
  // npm wants a token to publish, even where the registry wants none.
  const npmrc = path.join(temp, "npmrc");
  writeFileSync(npmrc, `//${address}/:_authToken=anonymous\n`);

  const verdaccio = packageBin(path.join(scriptsDir, "acceptance"), "verdaccio");
  return {
    registry: await startServer([...verdaccio, "--config", config, "--listen", url], url),
    env: {
      npm_config_userconfig: npmrc,
      npm_config_registry: url,
      npm_config_noproxy: "127.0.0.1",
      npm_config_cache: path.join(temp, "npm-cache"),
      npm_config_loglevel: "error",
      npm_config_update_notifier: "false",
    },
  };
}
