// Installs the packed packages as Queqiao does, and drives real MCP servers through them.
// It uses only a temporary folder and loopback ports.
//
//   node scripts/acceptance.mjs            load the module into this process, with Queqiao's checks
//   node scripts/acceptance.mjs QUEQIAO    go through the Worker of the built Queqiao in that folder
//
// With --real-time it runs only the checks of ChatGPT's limits, and waits the whole minute each time. That takes 4 minutes.
//
// It needs Go, and Chromium or Chrome: on PATH, or named by CHROME_PATH. It also needs fastmcp on PATH.
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { checkApproval } from "./acceptance/approval.mjs";
import { checkChatGPT } from "./acceptance/chatgpt.mjs";
import { checkChrome, chromeServer } from "./acceptance/chrome.mjs";
import { checkEverything, everythingOverStdio, startEverythingOverHttp } from "./acceptance/everything.mjs";
import { loadModule, startWorker, useConfig } from "./acceptance/hosts.mjs";
import { installFromRegistry } from "./acceptance/install.mjs";
import { checkLiveWithoutWorker, checkLiveWorker } from "./acceptance/owner.mjs";
import { checkQuestions, startAskingServers } from "./acceptance/questions.mjs";
import { check, printSummary, step } from "./acceptance/report.mjs";
import { checkSaved } from "./acceptance/saved.mjs";
import { checkScripts, outputFolderIn, scriptServers } from "./acceptance/scripts.mjs";
import { checkServe } from "./acceptance/serve.mjs";
import { checkStop, processesUnder } from "./acceptance/stop.mjs";
import { checkWorkspaceBrowsers, workspaceServers } from "./acceptance/workspaces.mjs";
import { install, main, scriptsDir } from "./lib/tools.mjs";

/**
 * @param {string} temp
 * @param {{queqiaoDir?: string, realTime: boolean}} options
 * @param {(() => unknown)[]} cleanups Run afterwards, last first, whatever happens.
 */
async function accept(temp, { queqiaoDir, realTime }, cleanups) {
  await install(scriptsDir, path.join(scriptsDir, "acceptance"));
  const packageDir = await installFromRegistry(temp);
  delete process.env.QUEQIAO_MCP_BINARY;
  const startHost = () => (queqiaoDir ? startWorker(queqiaoDir, packageDir, temp) : loadModule(packageDir, temp));
  const installation = { packageDir, temp, startHost };
  if (!realTime) {
    await checkServers(installation, queqiaoDir ? "Queqiao's Worker loads the module" : "the module passes Queqiao's checks", cleanups);
    await checkApproval(installation);
    await checkSaved(installation);
  }
  await checkChatGPT(installation, realTime);
}

/**
 * The checks that share one config of all the real servers.
 * @param {import("./acceptance/hosts.mjs").Installation} installation
 * @param {string} hostStarts The name of that step.
 * @param {(() => unknown)[]} cleanups
 */
async function checkServers({ packageDir, temp, startHost }, hostStarts, cleanups) {
  const chrome = chromeServer(temp);
  const http = await startEverythingOverHttp();
  cleanups.push(http.server.stop);
  const asking = await startAskingServers(temp, http.url);
  cleanups.push(asking.stop);
  const servers = { stdio: everythingOverStdio(), http: { url: http.url }, chrome, ...scriptServers(temp), ...asking.entries, ...workspaceServers(chrome) };
  useConfig(temp, { outputFolder: outputFolderIn(temp), servers });

  const host = await step(hostStarts, startHost);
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
  const { positionals, values } = parseArgs({ allowPositionals: true, options: { "real-time": { type: "boolean", default: false } } });
  const temp = realpathSync.native(mkdtempSync(path.join(tmpdir(), "queqiao-mcp-")));
  /** @type {(() => unknown)[]} */
  const cleanups = [() => rm(temp, { recursive: true, force: true, maxRetries: 5 })];
  let failure;
  await accept(temp, { queqiaoDir: positionals[0], realTime: values["real-time"] }, cleanups).catch((error) => (failure = error));
  for (const cleanup of cleanups.reverse()) await cleanup();
  printSummary(failure);
});
