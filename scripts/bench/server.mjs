// An MCP server that does as little as it can, so that the client is what is measured.
// It speaks stdio, or Streamable HTTP on the loopback port that is its argument.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { DATA } from "./data.mjs";
import { HUGE_BYTES, LARGE_BYTES, onLines, ROW_COUNT } from "./wire.mjs";

const SNAPSHOT_LINE = '    uid=1_234 link "A line as in a page snapshot" url="http://127.0.0.1/page/1234"\n';

const TOOL_COUNT = Number(process.env.TOOL_COUNT ?? 20);

// Each tool but "write" says that it only reads.
const working = ["echo", "write", "large", "huge", "rows", ...Object.keys(DATA)];
const fillers = Array.from({ length: TOOL_COUNT - working.length }, (_, i) => `list_records_${i}`);
const tools = [...working, ...fillers].map((name) => ({
  name,
  description: `Runs ${name.replaceAll("_", " ")} and returns its text.`,
  inputSchema: { type: "object", properties: { text: { type: "string" } } },
  annotations: { readOnlyHint: name !== "write" },
}));

/** @param {string} content */
const textResult = (content) => JSON.stringify({ content: [{ type: "text", text: content }] });

/** @param {number} id */
const row = (id) => ({ id, name: `customer ${id}`, city: ["北京", "Oslo", "Lima"][id % 3], amount: id % 1000, tags: ["retail", "active"] });

/** @type {Record<string, () => string>} The text of the tools whose results are large. */
const largeTexts = {
  ...DATA,
  large: () => "".padEnd(LARGE_BYTES, SNAPSHOT_LINE),
  huge: () => "".padEnd(HUGE_BYTES, SNAPSHOT_LINE),
  rows: () => JSON.stringify(Array.from({ length: ROW_COUNT }, (_, id) => row(id))),
};

/** @type {Record<string, Buffer>} Each is encoded once. */
const largeResults = {};

/** @type {Record<string, (params: any) => string | Buffer>} */
const methods = {
  initialize: () =>
    JSON.stringify({
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "bench", version: "1" },
    }),
  "tools/list": () => JSON.stringify({ tools }),
  "tools/call": (params) =>
    params.name in largeTexts
      ? (largeResults[params.name] ??= Buffer.from(textResult(largeTexts[params.name]())))
      : textResult(params.arguments.text),
};

/**
 * @param {string} line
 * @returns {(string | Buffer)[]} The pieces of the response; none for a notification.
 */
function respond(line) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return [];
  const start = `{"jsonrpc":"2.0","id":${JSON.stringify(id)}`;
  if (!methods[method]) return [`${start},"error":{"code":-32601,"message":"Method not found"}}\n`];
  const result = methods[method](params);
  return typeof result === "string" ? [`${start},"result":${result}}\n`] : [`${start},"result":`, result, "}\n"];
}

function serveStdio() {
  onLines(process.stdin, (lines) => {
    const pieces = lines.flatMap(respond);
    if (pieces.some(Buffer.isBuffer)) for (const piece of pieces) process.stdout.write(piece);
    else process.stdout.write(pieces.join(""));
  });
}

/** @param {number} port */
function serveHttp(port) {
  createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const body = respond(await text(request)).join("");
    response.statusCode = body ? 200 : 202;
    return response.setHeader("content-type", "application/json").end(body);
  }).listen(port, "127.0.0.1");
}

if (process.argv[2]) serveHttp(Number(process.argv[2]));
else serveStdio();
