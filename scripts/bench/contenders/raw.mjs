// The floor: JSON written straight to the server, with no handshake, check, timeout or cancellation.
import { spawn } from "node:child_process";
import { onLines } from "../wire.mjs";

/** @typedef {{send(id: number, line: string): Promise<unknown>, close(): void}} Connection */

/**
 * @param {import("../measure.mjs").Servers} servers
 * @returns {import("../measure.mjs").Client}
 */
export function open(servers) {
  /** @type {Record<string, Promise<Connection>>} */
  const connections = {};
  let lastId = 0;
  return {
    async execute(input) {
      const { command, args, url } = servers[input.server];
      const connection = await (connections[input.server] ??= url ? overHttp(url) : overStdio(command, args));
      const id = ++lastId;
      const params = { name: input.tool, arguments: input.arguments };
      return connection.send(id, `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`);
    },
    dispose: () => Promise.all(Object.values(connections).map(async (connection) => (await connection).close())),
  };
}

/**
 * @param {string} command
 * @param {string[]} args
 * @returns {Promise<Connection>}
 */
async function overStdio(command, args) {
  const { stdin, stdout } = spawn(command, args);
  const waiting = new Map();
  onLines(stdout, (lines) => {
    for (const line of lines) {
      const response = JSON.parse(line);
      waiting.get(response.id)(response);
      waiting.delete(response.id);
    }
  });
  return {
    send: (id, line) =>
      new Promise((resolve) => {
        waiting.set(id, resolve);
        stdin.write(line);
      }),
    close: () => stdin.end(),
  };
}

/**
 * @param {string} url
 * @returns {Promise<Connection>}
 */
async function overHttp(url) {
  const { globalAgent, request } = await import("node:http");
  const { json } = await import("node:stream/consumers");
  return {
    send: (_, line) => new Promise((resolve) => request(url, { method: "POST" }, (body) => resolve(json(body))).end(line)),
    close: () => globalAgent.destroy(),
  };
}
