// A real browser, through chrome-devtools-mcp.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { Failure, findOnPath, packageBin, scriptsDir } from "../lib/tools.mjs";
import { callTool } from "./hosts.mjs";
import { check, step } from "./report.mjs";
import { runJob } from "./scripts.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

const MAX_ANSWER_BYTES = 28_000;

/** The noise keeps a screenshot from being compressed to less than the limit on text. */
const PAGE = `<!doctype html><title>Links</title><canvas width="256" height="256"></canvas>
<script>
  const noise = new ImageData(256, 256);
  noise.data.forEach((_, i) => (noise.data[i] = Math.random() * 256));
  document.querySelector("canvas").getContext("2d").putImageData(noise, 0, 0);
</script>
${Array.from({ length: 3000 }, (_, i) => `<p><a href="/page/${i}">Link number ${i}</a>`).join("\n")}`;

/**
 * The server's entry in the config file.
 * @param {string} temp
 */
export function chromeServer(temp) {
  // What the browser writes stays in the temporary folder, whose path then marks each of its processes.
  const home = path.join(temp, "browser");
  mkdirSync(home);
  const places = ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "TMPDIR", "TEMP", "TMP"];
  if (process.platform === "linux") places.push("HOME");

  const chromeArgs = ["gpu", "quic", "background-networking", "component-update", "sync"].map(
    (each) => `--disable-${each}`,
  );
  chromeArgs.push("--no-first-run");
  if (process.getuid?.() === 0) chromeArgs.push("--no-sandbox");
  const [command, script] = packageBin(
    path.join(scriptsDir, "acceptance"),
    "chrome-devtools-mcp",
    "chrome-devtools-mcp",
  );
  return {
    command,
    args: [
      script,
      "--headless",
      "--isolated",
      "--no-usage-statistics",
      "--no-performance-crux",
      `--executablePath=${findBrowser()}`,
      ...chromeArgs.map((arg) => `--chromeArg=${arg}`),
    ],
    env: { CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: "1", ...Object.fromEntries(places.map((name) => [name, home])) },
    timeoutMs: 120_000,
  };
}

function findBrowser() {
  const found = process.env.CHROME_PATH ?? findOnPath("google-chrome", "chromium", "chromium-browser", "chrome.exe");
  if (!found)
    throw new Failure("Neither Chromium nor Chrome is on PATH. Install one, or set CHROME_PATH to its executable.");
  return found;
}

/** @param {Host} host */
export async function checkChrome(host) {
  await check("chrome: lists pages", async () => {
    assert.match((await callTool(host, "chrome", "list_pages")).content[0].text, /about:blank/);
  });
  const pageId = await step("chrome: opens a local page", () => openPage(host));
  await check(
    host.nativeMedia ? "chrome: a screenshot is a native image" : "chrome: a screenshot is saved to a file",
    () => assertScreenshot(host, pageId),
  );
  await check("chrome: a script saves a screenshot, and the filesystem server finds it", () => assertSavedScreenshot(host, pageId));
  await check("chrome: a 3,000-link snapshot is cut short, and read finds one link in it", () =>
    assertSnapshot(host, pageId),
  );
}

/** @param {Host} host */
async function openPage(host) {
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end(PAGE));
  await once(site.listen(0, "127.0.0.1"), "listening");
  try {
    const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (site.address()).port}/`;
    const [{ text }] = (await callTool(host, "chrome", "new_page", { url, timeout: 100_000 })).content;
    const line = text.split("\n").find((each) => /^\d+:/.test(each) && each.includes(url));
    assert.ok(line, text);
    return Number.parseInt(line);
  } finally {
    site.close().closeAllConnections();
  }
}

/**
 * @param {Host} host
 * @param {number} pageId
 */
async function assertScreenshot(host, pageId) {
  const result = await callTool(host, "chrome", "take_screenshot", { pageId });
  // Queqiao falls back to text unless the result is valid.
  const { isSpecType } = await import("@modelcontextprotocol/client");
  assert.ok(isSpecType.CallToolResult(/** @type {unknown} */ (result)));

  const image = result.content.find((block) => block.type === "image");
  assert.equal(image?.mimeType, host.nativeMedia ? "image/png" : undefined);
  const text = result.content.map((block) => block.text).join("\n");
  const png = image
    ? Buffer.from(image.data, "base64")
    : readFileSync(text.match(/(?:\w:)?[/\\]\S+\.png/)?.[0] ?? assert.fail(text));
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.ok(png.length > MAX_ANSWER_BYTES, `only ${png.length} bytes`);
}

/**
 * @param {Host} host
 * @param {number} pageId
 */
async function assertSavedScreenshot(host, pageId) {
  const code = `const path = await writeFile("畫面.png", await call("chrome", "take_screenshot", input));
const {text} = await call("files", "get_file_info", {path});
return {path, size: Number(text.match(/size: (\\d+)/)[1])};`;
  const saved = await runJob(host, code, { pageId });
  const png = readFileSync(saved.path);
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.equal(png.toString("latin1", png.length - 8, png.length - 4), "IEND");
  assert.equal(saved.size, png.length);
}

/**
 * @param {Host} host
 * @param {number} pageId
 */
async function assertSnapshot(host, pageId) {
  const { content, _meta } = await callTool(host, "chrome", "take_snapshot", { pageId });
  const text = content.map((block) => block.text).join("");
  assert.ok(Buffer.byteLength(text) <= MAX_ANSWER_BYTES, `${Buffer.byteLength(text)} bytes`);
  assert.doesNotMatch(text, /Link number 2718/);
  const { handle } = _meta?.["dev.queqiao.mcp/truncated"] ?? assert.fail("no handle");
  const found = await host.execute({ operation: "read", handle, query: "Link number 2718" });
  assert.match(found.text, /uid=\S+ link "Link number 2718"/);
}
