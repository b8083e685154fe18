// `queqiao-mcp serve`, driven by the official TypeScript client.
import assert from "node:assert/strict";
import path from "node:path";
import { eventually } from "../lib/processes.mjs";
import { readJson } from "../lib/tools.mjs";
import { commandIn } from "./hosts.mjs";
import { check, step } from "./report.mjs";
import { processesUnder } from "./stop.mjs";

/**
 * @param {string} packageDir
 * @param {string} temp
 */
export async function checkServe(packageDir, temp) {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client({ name: "acceptance", version: "1" });
  const [command, script] = commandIn(packageDir);
  const transport = new StdioClientTransport({
    command,
    args: [script, "serve"],
    env: /** @type {Record<string, string>} */ (process.env),
  });
  const callEverything = (/** @type {string} */ tool) =>
    client.callTool({ name: "mcp", arguments: { operation: "call", server: "stdio", tool } });

  await step("serve: the official TypeScript client connects", () => client.connect(transport));
  await check("serve: offers the manifest's capability, without Queqiao's extension tool", async () => {
    const [{ description }] = readJson(path.join(packageDir, "package.json")).queqiao.manifest.contributions;
    const { tools } = await client.listTools();
    assert.deepEqual(
      tools.map((tool) => [tool.name, tool.description]),
      [["mcp", description.replace("inside the extension tool's", "in this tool's")]],
    );
    assert.doesNotMatch(tools[0].description ?? "", /extension/);
  });
  await check("serve: an image arrives as an image", async () => {
    const { content } = await callEverything("get-tiny-image");
    assert.ok(content.some((block) => block.type === "image"));
  });
  await check("serve: a mistake arrives as a coded error", async () => {
    const { isError, content } = await callEverything("no-such-tool");
    assert.equal(isError, true);
    assert.match(JSON.stringify(content), /tool_not_found: /);
  });
  await check("serve: closing the client leaves no process", async () => {
    const gone = async () => (await processesUnder(temp)).length === 0;
    assert.ok(!(await gone()));
    await client.close();
    assert.ok(await eventually(gone, 5000));
  });
}
