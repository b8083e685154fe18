// The owner's commands, on the browser that the extension uses and on one that they keep running themselves.
import assert from "node:assert/strict";
import { callTool, cli, workspaceId } from "./hosts.mjs";
import { check } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

/** @param {string} heading */
const pageWith = (heading) => `data:text/html,<h1>${heading}</h1>`;

/**
 * Takes a snapshot of the page that new_page has just reported as selected.
 * @param {string} packageDir
 * @param {string} pages
 */
function snapshotLive(packageDir, pages) {
  const [, pageId] = pages.match(/^(\d+):.*\[selected\]/m) ?? assert.fail(pages);
  return cli(packageDir, "call", "chrome", "take_snapshot", `pageId=${pageId}`, "--live");
}

/**
 * @param {Host} host
 * @param {string} packageDir
 */
export async function checkLiveWorker(host, packageDir) {
  await check("owner: --live takes a snapshot of the page that the extension opened", async () => {
    const { content } = await callTool(host, "chrome", "new_page", { url: pageWith("OpenedByTheModel") });
    assert.match(await snapshotLive(packageDir, content[0].text), /heading "OpenedByTheModel"/);
  });
}

/**
 * No Worker may be running.
 * @param {string} packageDir
 */
export async function checkLiveWithoutWorker(packageDir) {
  await check("owner: with no Worker, two commands share one browser", async () => {
    try {
      const pages = await cli(packageDir, "call", "chrome", "new_page", `url=${pageWith("OpenedByTheOwner")}`, "--live");
      assert.match(await snapshotLive(packageDir, pages), /heading "OpenedByTheOwner"/);
    } finally {
      assert.match(await cli(packageDir, "stop"), /^Stopped/);
    }
  });
  await check("owner: activity lists those calls", async () => {
    const lines = (await cli(packageDir, "activity", "--server", "chrome", "--json")).trim().split("\n");
    const calls = lines.map((line) => JSON.parse(line)).map((call) => `${call.workspaceId} ${call.tool} ${call.outcome}`);
    const byTheOwner = calls.filter((call) => call.startsWith(" "));
    assert.deepEqual(byTheOwner, [" take_snapshot done", " new_page done", " take_snapshot done"]);
    assert.ok(calls.includes(`${workspaceId} new_page done`));
  });
}
