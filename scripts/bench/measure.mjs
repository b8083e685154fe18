// Runs one scenario for one contender in this fresh process, and prints its figures as JSON.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { BUILDS } from "./plan.mjs";
import * as scenarios from "./scenarios.mjs";

/**
 * A contender after its import and activation. It connects at its first call.
 * @typedef {object} Client
 * @property {(input: Record<string, any>, signal?: AbortSignal) => Promise<any>} execute As the capability's.
 * @property {() => Promise<unknown>} dispose
 */

/** @typedef {Record<string, {command: string, args: string[], url?: string}>} Servers */

/**
 * @typedef {object} Contender
 * @property {boolean} isBuild Whether it is a build of this project.
 * @property {Servers} servers
 * @property {() => Promise<Client>} open
 */

const [name, scenario] = process.argv.slice(2);
const isBuild = BUILDS.includes(name);
const packedModule = pathToFileURL(`${process.env.BENCH_PACKAGE}/lib/index.js`).href;
const { servers } = JSON.parse(readFileSync(String(process.env.QUEQIAO_MCP_CONFIG), "utf8"));

/** @type {Client | undefined} */
let client;

async function open() {
  if (!isBuild && name !== "baseline") return (await import(`./contenders/${name}.mjs`)).open(servers);

  const { default: extension } = await import(isBuild ? packedModule : "./contenders/baseline.mjs");
  /** @type {(input: object, context: object) => Promise<unknown>} */
  let execute;
  extension.activate({ registerTool: (/** @type {{execute: typeof execute}} */ tool) => ({ execute } = tool) });
  return {
    execute: (/** @type {object} */ input, /** @type {AbortSignal=} */ signal) =>
      execute(input, { workspaceId: "bench", signal }),
    dispose: () => extension.dispose(),
  };
}

try {
  const measure = new Map(Object.entries(scenarios)).get(scenario) ?? assert.fail(scenario);
  console.log(JSON.stringify(await measure({ isBuild, servers, open: async () => (client = await open()) })));
} finally {
  await client?.dispose();
}
