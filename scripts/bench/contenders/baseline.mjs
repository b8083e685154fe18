// What a user would have instead: an extension on the official TypeScript client, inside the Worker.
// It keeps its connections, and reads and validates its config file on each call.
import { readFile } from "node:fs/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { z } from "zod";

const common = { enabled: z.boolean().default(true), timeoutMs: z.int().min(100).max(120_000).default(30_000) };
const serverSchema = z.discriminatedUnion("transport", [
  z.object({
    transport: z.literal("stdio"),
    command: z.string(),
    args: z.array(z.string()).default([]),
    env: z.record(z.string(), z.string()).default({}),
    ...common,
  }),
  z.object({ transport: z.literal("streamable-http"), url: z.url(), ...common }),
]);
const configSchema = z.object({ servers: z.record(z.string(), serverSchema) });

const inputSchema = z.object({
  workspaceId: z.string(),
  operation: z.enum(["search", "call"]),
  server: z.string().default(""),
  tool: z.string().default(""),
  query: z.string().default(""),
  arguments: z.record(z.string(), z.unknown()).optional(),
});

/** @type {Map<string, Promise<Client>>} */
const connections = new Map();

/**
 * @param {string} name
 * @param {z.infer<typeof serverSchema>} server
 */
function connect(name, server) {
  let connection = connections.get(name);
  if (!connection) {
    const client = new Client({ name: "baseline", version: "1" });
    const transport =
      server.transport === "stdio"
        ? new StdioClientTransport({ ...server, stderr: "ignore" })
        : new StreamableHTTPClientTransport(new URL(server.url));
    connection = client.connect(transport).then(() => client);
    connections.set(name, connection);
  }
  return connection;
}

/**
 * @param {z.infer<typeof inputSchema>} input
 * @param {{workspaceId: string, signal?: AbortSignal}} context
 */
async function execute(input, { workspaceId, signal }) {
  const { servers } = configSchema.parse(JSON.parse(await readFile(String(process.env.QUEQIAO_MCP_CONFIG), "utf8")));
  if (input.operation === "search") {
    const lists = Object.entries(servers).map(async ([name, server]) => (await connect(name, server)).listTools());
    const tools = (await Promise.all(lists)).flatMap((list) => list.tools);
    return { workspaceId, matches: tools.filter((tool) => `${tool.name} ${tool.description}`.includes(input.query)) };
  }
  const server = servers[input.server];
  const client = await connect(input.server, server);
  const result = await client.callTool({ name: input.tool, arguments: input.arguments }, { signal, timeout: server.timeoutMs });
  return { workspaceId, result };
}

export default {
  /** @param {{registerTool(definition: object): void}} api */
  activate: (api) => api.registerTool({ name: "mcp", inputSchema, execute }),
  dispose: () => Promise.all([...connections.values()].map(async (connection) => (await connection).close())),
};
