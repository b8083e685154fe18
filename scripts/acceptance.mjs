// Installs the packed packages as Queqiao does, and drives real MCP servers through them.
// It uses only a temporary folder and loopback ports.
//
//   node scripts/acceptance.mjs            load the module into this process, with Queqiao's checks
//   node scripts/acceptance.mjs QUEQIAO    go through the Worker of the built Queqiao in that folder
//
// --only NAME, which may be repeated, picks some of the PARTS below, or "servers" or "chatgpt".
//
// It needs Go, and Chromium or Chrome: on PATH, or named by CHROME_PATH. It also needs fastmcp on PATH.
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { checkApproval } from "./acceptance/approval.mjs";
import { startChatGPT } from "./acceptance/chatgpt.mjs";
import { checkChrome, chromeServer } from "./acceptance/chrome.mjs";
import { checkDeletes } from "./acceptance/deletes.mjs";
import { checkEverything, everythingOverStdio, startEverythingOverHttp } from "./acceptance/everything.mjs";
import { checkGuards } from "./acceptance/guards.mjs";
import { checkHistory } from "./acceptance/history.mjs";
import { loadModule, startWorker, useHome } from "./acceptance/hosts.mjs";
import { installFromRegistry } from "./acceptance/install.mjs";
import { checkLiveWithoutWorker, checkLiveWorker } from "./acceptance/owner.mjs";
import { checkQuestions, startAskingServers } from "./acceptance/questions.mjs";
import { check, printSummary, step } from "./acceptance/report.mjs";
import { checkSaved } from "./acceptance/saved.mjs";
import { checkScripts, scriptServers } from "./acceptance/scripts.mjs";
import { checkServe } from "./acceptance/serve.mjs";
import { checkStop, processesUnder } from "./acceptance/stop.mjs";
import { checkValues } from "./acceptance/values.mjs";
import { checkWorkspaceBrowsers, workspaceServers } from "./acceptance/workspaces.mjs";
import { Failure, install, main, run, scriptsDir } from "./lib/tools.mjs";

/** The parts that have a home folder and a config of their own. */
const PARTS = { approval: checkApproval, saved: checkSaved, guards: checkGuards, deletes: checkDeletes, values: checkValues, history: checkHistory };

/**
 * @param {string} temp
 * @param {{queqiaoDir?: string, only: string[]}} options
 * @param {(() => unknown)[]} cleanups Run afterwards, last first, whatever happens.
 */
async function accept(temp, { queqiaoDir, only }, cleanups) {
  await install(scriptsDir, path.join(scriptsDir, "acceptance"));
  const packageDir = await installFromRegistry(temp);
  const fixture = path.join(temp, process.platform === "win32" ? "fixture.exe" : "fixture");
  await run(["go", "build", "-buildvcs=false", "-o", fixture, "./testscripts/fixture/cmd/fixture"]);
  const startHost = () => (queqiaoDir ? startWorker(queqiaoDir, packageDir, temp) : loadModule(packageDir, temp));
  const installation = { packageDir, temp, fixture, startHost };

  if (only.includes("servers")) await checkServers(installation, queqiaoDir ? "Queqiao's Worker loads the module" : "the module passes Queqiao's checks", cleanups);
  // This part mostly waits, so it goes on beside the others. Those above count processes.
  if (only.includes("chatgpt")) cleanups.push(await startChatGPT(installation));
  for (const [name, checkPart] of Object.entries(PARTS)) if (only.includes(name)) await checkPart(installation);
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
  useHome(temp, servers);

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
  const names = ["servers", "chatgpt", ...Object.keys(PARTS)];
  const { positionals, values } = parseArgs({ allowPositionals: true, options: { only: { type: "string", multiple: true, default: names } } });
  if (values.only.some((name) => !names.includes(name))) throw new Failure(`--only takes one of ${names.join(", ")}.`);
  const temp = realpathSync.native(mkdtempSync(path.join(tmpdir(), "queqiao-mcp-")));
  /** @type {(() => unknown)[]} */
  const cleanups = [() => rm(temp, { recursive: true, force: true, maxRetries: 5 })];
  let failure;
  await accept(temp, { queqiaoDir: positionals[0], only: values.only }, cleanups).catch((error) => (failure = error));
  for (const cleanup of cleanups.reverse()) await cleanup();
  printSummary(failure);
});
