// Installs the packed packages as Queqiao does, and drives real MCP servers through them.
// It uses only a temporary folder and loopback ports.
//
//   node scripts/acceptance.mjs            load the module into this process, with Queqiao's checks
//   node scripts/acceptance.mjs QUEQIAO    go through the Worker of the built Queqiao in that folder
//
// It needs Chromium or Chrome: on PATH, or named by CHROME_PATH. It also needs fastmcp on PATH.
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { checkChrome, chromeServer } from "./acceptance/chrome.mjs";
import { checkEverything, everythingOverStdio, startEverythingOverHttp } from "./acceptance/everything.mjs";
import { loadModule, startWorker } from "./acceptance/hosts.mjs";
import { installFromRegistry } from "./acceptance/install.mjs";
import { checkLiveWithoutWorker, checkLiveWorker } from "./acceptance/owner.mjs";
import { checkQuestions, startAskingServers } from "./acceptance/questions.mjs";
import { check, printSummary, step } from "./acceptance/report.mjs";
import { checkScripts, scriptServers } from "./acceptance/scripts.mjs";
import { checkServe } from "./acceptance/serve.mjs";
import { checkStop, processesUnder } from "./acceptance/stop.mjs";
import { checkWorkspaceBrowsers, workspaceServers } from "./acceptance/workspaces.mjs";
import { install, main, scriptsDir } from "./lib/tools.mjs";

/**
 * @param {string} temp
 * @param {string | undefined} queqiaoDir
 * @param {(() => unknown)[]} cleanups Run afterwards, last first, whatever happens.
 */
async function accept(temp, queqiaoDir, cleanups) {
  await install(scriptsDir, path.join(scriptsDir, "acceptance"));
  const chrome = chromeServer(temp);
  const packageDir = await installFromRegistry(temp);

  const http = await startEverythingOverHttp();
  cleanups.push(http.server.stop);
  const asking = await startAskingServers(temp, http.url);
  cleanups.push(asking.stop);
  const servers = { stdio: everythingOverStdio(), http: { url: http.url }, chrome, ...scriptServers(temp), ...asking.entries, ...workspaceServers(chrome) };
  process.env.QUEQIAO_MCP_CONFIG = path.join(temp, "config.json");
  process.env.QUEQIAO_MCP_STATE_DIR = path.join(temp, "state");
  delete process.env.QUEQIAO_MCP_BINARY;
  writeFileSync(process.env.QUEQIAO_MCP_CONFIG, JSON.stringify({ servers }));

  const host = queqiaoDir
    ? await step("Queqiao's Worker loads the module", () => startWorker(queqiaoDir, packageDir, temp))
    : await step("the module passes Queqiao's checks", () => loadModule(packageDir, temp));
  cleanups.push(host.stop);
  await check("loading starts no process", async () => assert.deepEqual(await processesUnder(temp), []));

  await checkEverything(host, "stdio");
  await checkEverything(host, "http");
  await checkQuestions(host, temp);
  await checkChrome(host);
  await checkWorkspaceBrowsers(host);
  await checkLiveWorker(host, packageDir);
  await checkScripts(host, temp);
  await checkStop(host, temp, http.server);
  await checkLiveWithoutWorker(packageDir);
  await checkServe(packageDir, temp);
}

await main(async () => {
  const [queqiaoDir] = parseArgs({ allowPositionals: true }).positionals;
  const temp = realpathSync.native(mkdtempSync(path.join(tmpdir(), "queqiao-mcp-")));
  /** @type {(() => unknown)[]} */
  const cleanups = [() => rm(temp, { recursive: true, force: true, maxRetries: 5 })];
  let failure;
  await accept(temp, queqiaoDir, cleanups).catch((error) => (failure = error));
  for (const cleanup of cleanups.reverse()) await cleanup();
  printSummary(failure);
});
