// The two ways to host the installed extension, in this process or in a real Queqiao Worker, and what checks use them with.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { freePort, startServer } from "../lib/processes.mjs";
import { Failure, findOnPath, packageBin, readJson, run, scriptsDir } from "../lib/tools.mjs";

export const workspaceId = "acceptance";

/**
 * @typedef {object} Host
 * @property {(input: object, signal?: AbortSignal) => Promise<any>} execute The signal says that the caller has left.
 * @property {() => Promise<void>} stop
 * @property {boolean} disposes Whether stopping calls `dispose()`, after which the host can be used again.
 * @property {boolean} nativeMedia Whether it tells the extension that it delivers media natively.
 * @property {(workspaceId: string) => string} [rootOf] A Workspace's root, if the host tells it to the extension.
 */

/**
 * What the checks that have a config of their own work with.
 * @typedef {object} Installation
 * @property {string} packageDir
 * @property {string} temp
 * @property {string} fixture The executable of the tests' own server.
 * @property {() => Promise<Host>} startHost Its executable gets the environment that this process has by then.
 */

/**
 * Makes a folder the home of the hosts and commands that start later, so that all they keep is in its usual place there.
 * Returns the path of the config file.
 * @param {string} home
 * @param {object} servers
 * @param {object} [settings]
 */
export function useHome(home, servers, settings) {
  for (const name of Object.keys(process.env)) if (/^(QUEQIAO_|XDG_.*_HOME$)/.test(name)) delete process.env[name];
  const appData = path.join(home, "AppData", "Local");
  Object.assign(process.env, { HOME: home, USERPROFILE: home, LOCALAPPDATA: appData });
  const queqiao = process.platform === "win32" ? path.join(appData, "Queqiao") : path.join(home, ".config", "queqiao");
  const file = path.join(queqiao, "extensions", "mcp", "config.json");
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify({ ...settings, servers }));
  return file;
}

/**
 * The config entry of one of the MCP project's own servers.
 * @param {string} name
 * @param {string[]} words Its arguments.
 */
export function referenceServer(name, ...words) {
  const [command, ...args] = packageBin(path.join(scriptsDir, "acceptance"), `@modelcontextprotocol/server-${name}`);
  return { command, args: [...args, ...words] };
}

/**
 * The entry of the memory server.
 * @param {string} file Where it keeps its graph.
 */
export const memoryServer = (file) => ({ ...referenceServer("memory"), env: { MEMORY_FILE_PATH: file } });

/**
 * The entities in the memory server's file.
 * @param {string} file
 * @returns {{name: string, observations: string[]}[]}
 */
export function entitiesIn(file) {
  const lines = readFileSync(file, "utf8").split("\n").filter(Boolean);
  return lines.map((line) => JSON.parse(line)).filter(({ type }) => type === "entity");
}

/**
 * The entry of one of our servers on FastMCP.
 * @param {string} name That of its file.
 * @param {string} temp
 */
export function pythonServer(name, temp) {
  const command = findOnPath("fastmcp", "fastmcp.exe");
  if (!command) throw new Failure("fastmcp is not on PATH. Install it, for example from conda-forge.");
  const args = ["run", path.join(scriptsDir, "acceptance", name), "--no-banner"];
  return { command, args, env: { FASTMCP_CHECK_FOR_UPDATES: "off", FASTMCP_HOME: path.join(temp, "fastmcp"), PYTHONDONTWRITEBYTECODE: "1" } };
}

/**
 * Starts such a server on HTTP. It finds its own address in ORIGIN.
 * @param {ReturnType<typeof pythonServer>} entry
 */
export async function startOverHttp({ command, args, env }) {
  const port = String(await freePort());
  const origin = `http://127.0.0.1:${port}`;
  const { stop } = await startServer([command, ...args, "--transport", "http", "--host", "127.0.0.1", "--port", port], origin, { ...env, ORIGIN: origin });
  return { url: `${origin}/mcp`, stop };
}

/**
 * Starts a host, does the work, and stops the host.
 * @param {Installation} installation
 * @param {(host: Host) => Promise<unknown>} work
 */
export async function withHost({ startHost }, work) {
  const host = await startHost();
  try {
    await work(host);
  } finally {
    await host.stop();
  }
}

/**
 * Loads the module with the checks that Queqiao makes, and calls it as a recent Worker does.
 * @param {string} packageDir
 * @param {string} temp
 * @returns {Promise<Host>}
 */
export async function loadModule(packageDir, temp) {
  const { version, queqiao } = readJson(path.join(packageDir, "package.json"));
  const { manifest } = queqiao;
  assert.equal(queqiao.apiVersion, 1);
  assert.match(queqiao.module, /^\.\/(?!.*\.\.)/);
  assert.equal(manifest.version, version);
  assert.deepEqual(manifest.host, { kind: "worker" });

  // Each home gets an instance of its own, so that two can run at once. A restart activates the same one again.
  const { default: extension } = await import(`${pathToFileURL(path.join(packageDir, queqiao.module))}?${encodeURIComponent(homedir())}`);
  assert.deepEqual(extension.manifest, { id: manifest.id, version, displayName: manifest.displayName });
  /** @type {any[]} */
  const registered = [];
  const returned = extension.activate({ registerTool: (/** @type {unknown} */ tool) => registered.push(tool) });
  assert.equal(returned, undefined, "activate is synchronous");

  // The Worker converts the schema with a zod of its own.
  const { toJSONSchema } = await import("zod");
  const declarations = registered.map(({ name, inputSchema, execute: _execute, ...rest }) => {
    const { $schema: _dialect, ...converted } = toJSONSchema(inputSchema, { io: "input" });
    return { operation: "register", visibility: "internal", tool: name, inputSchema: converted, ...rest };
  });
  assert.deepEqual(declarations, manifest.contributions);

  const [{ inputSchema, execute }] = registered;
  const rootOf = (/** @type {string} */ id) => {
    const root = path.join(temp, "workspaces", id);
    mkdirSync(root, { recursive: true });
    return root;
  };
  return {
    execute(input, signal = AbortSignal.timeout(125_000)) {
      const request = inputSchema.parse({ workspaceId, ...input });
      return execute(request, {
        workspaceId: request.workspaceId,
        runtime: {},
        capabilities: { resolveExecutionDirectory: async () => rootOf(request.workspaceId) },
        signal,
      });
    },
    rootOf,
    stop: () => extension.dispose(),
    disposes: true,
    nativeMedia: true,
  };
}

/**
 * Starts the Worker of a built Queqiao 0.7.0, which has neither `dispose()` nor native media.
 * @param {string} queqiaoDir
 * @param {string} packageDir
 * @param {string} temp
 * @returns {Promise<Host>}
 */
export async function startWorker(queqiaoDir, packageDir, temp) {
  const { module, manifest } = readJson(path.join(packageDir, "package.json")).queqiao;
  const listen = { host: "127.0.0.1", port: await freePort() };
  const token = randomBytes(32).toString("hex");
  const tokenFile = path.join(temp, `worker-${listen.port}.token`);
  writeFileSync(tokenFile, token, { mode: 0o600 });
  const configFile = path.join(temp, `worker-${listen.port}.json`);
  const config = {
    version: 1,
    worker: { workerId: randomUUID(), environmentId: "acceptance", listen, tokenFile, defaultWorkspaceId: workspaceId },
    workspaces: [{ id: workspaceId, displayName: "Acceptance", root: temp, profile: "coding" }],
    extensions: [{ trusted: true, source: { kind: "local-module", module: path.join(packageDir, module) }, manifest }],
  };
  writeFileSync(configFile, JSON.stringify(config));

  const url = `http://${listen.host}:${listen.port}`;
  const commandLine = [process.execPath, path.resolve(queqiaoDir, "dist/queqiao-worker.js")];
  const worker = await startServer(commandLine, url, { QUEQIAO_CONFIG_FILE: configFile });
  return {
    async execute(input, signal) {
      const response = await fetch(`${url}/v1/tools/mcp`, {
        method: "POST",
        headers: { "content-type": "application/json", "x-queqiao-worker-token": token },
        body: JSON.stringify({ workspaceId, ...input }),
        signal,
      });
      const body = /** @type {{result?: unknown, message?: string}} */ (await response.json());
      if (!response.ok) throw new Error(body.message);
      return body.result;
    },
    async stop() {
      const [, signal] = await worker.stop();
      assert.notEqual(signal, "SIGKILL", "something held the Worker open");
    },
    disposes: false,
    nativeMedia: false,
  };
}

/**
 * The text in which a host gives an answer to the model.
 * @param {Host} host
 * @param {any} answer
 */
export function asShown(host, answer) {
  return host.nativeMedia && answer.kind === "mcp_tool_result" ? JSON.stringify(answer.result) : JSON.stringify(answer, null, 2);
}

/**
 * Returns the text of an answer that is a tool's or a script's result, and no error.
 * @param {any} answer
 * @returns {string}
 */
export function textOf(answer) {
  assert.ok(answer.result && !answer.result.isError, JSON.stringify(answer));
  return answer.result.content[0].text;
}

/**
 * The installed command line.
 * @param {string} packageDir
 * @returns {[string, string]}
 */
export const commandIn = (packageDir) => [process.execPath, path.join(packageDir, "bin/queqiao-mcp.js")];

/**
 * Runs the installed command line, and returns what it printed.
 * @param {string} packageDir
 * @param {string[]} words
 */
export function cli(packageDir, ...words) {
  return run([...commandIn(packageDir), ...words], { capture: true });
}

/**
 * Sends a request, and waits for as long as its work runs. On a loaded machine, any may take more than one answer's time.
 * @param {Pick<Host, "execute">} host
 * @param {object} request
 */
export async function complete(host, request) {
  let answer = await host.execute(request);
  while (answer.status === "running") answer = await host.execute({ operation: "wait", handle: answer.handle });
  return answer;
}

/**
 * Calls a tool, and returns its result unless that is an error or the call is held.
 * @param {Host} host
 * @param {string} server
 * @param {string} tool
 * @param {object | string} [args]
 * @returns {Promise<{content: Record<string, string>[], structuredContent?: any, _meta?: Record<string, any>}>}
 */
export async function callTool(host, server, tool, args) {
  const answer = await complete(host, { operation: "call", server, tool, arguments: args });
  assert.equal(answer.kind, "mcp_tool_result", JSON.stringify(answer));
  assert.ok(!answer.result.isError, answer.result.content[0]?.text);
  return answer.result;
}

/**
 * Returns the handle of an answer that is a plan of so many calls.
 * @param {any} answer
 * @param {number} total
 * @returns {string}
 */
export function planOf(answer, total) {
  assert.deepEqual([answer.status, answer.total], ["approval_required", total], JSON.stringify(answer));
  return answer.handle;
}
