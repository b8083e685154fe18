// An MCP server whose tools let a test wait for what the server has seen.
import { once } from "node:events";
import { createInterface } from "node:readline";

const events = new EventTarget();
const hanging = once(events, "hang");
const cancelled = once(events, "cancel");

const tools = {
  echo: ({ text, times = 1 }) => text.repeat(times),
  pid: () => String(process.pid),
  hang: () => new Promise(() => events.dispatchEvent(new Event("hang"))),
  "await-hang": () => hanging.then(() => "hanging"),
  "await-cancel": () => cancelled.then(() => "cancelled"),
};

const methods = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "fixture", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": async (params) => ({ content: [{ type: "text", text: await tools[params.name](params.arguments) }] }),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "notifications/cancelled") events.dispatchEvent(new Event("cancel"));
  if (id === undefined) return;
  const outcome = methods[method]
    ? { result: await methods[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
});

// Like a server that holds a browser, it does not end with its input: someone has to end it.
setTimeout(() => {}, 120_000);
