// Which contenders run each scenario, and against which servers.
import path from "node:path";
import { packageBin, scriptsDir } from "../lib/tools.mjs";

export const benchDir = path.join(scriptsDir, "bench");
/** The packed builds of this project. The other one is that of --against. */
export const BUILDS = ["ours", "other"];
const CLIENTS = [...BUILDS, "baseline", "mcporter", "raw"];
export const CONTENDERS = [...CLIENTS, "node"];

/** @param {string[]} commandLine */
const stdio = ([command, ...args]) => ({ transport: "stdio", command, args, maxResultBytes: 6_000_000 });
const fast = stdio([process.execPath, path.join(benchDir, "server.mjs")]);
const one = () => ({ main: fast });

/** @param {number} count */
const many = (count) =>
  // Servers that are launched alike would share one catalogue.
  Object.fromEntries(Array.from({ length: count }, (_, i) => [i ? `other-${i}` : "main", { ...fast, env: { COPY: `${i}` } }]));

/** Each of the large servers gives one sample of building an index. */
const withLargeCatalogues = () => ({
  main: fast,
  ...Object.fromEntries([1, 2, 3].map((i) => [`large-${i}`, { ...fast, env: { COPY: `${i}`, TOOL_COUNT: "10000" } }])),
});

/** @param {string} name */
const official = (name) => packageBin(benchDir, `@modelcontextprotocol/server-${name}`);

/**
 * Five published servers, twice each. Listing its tools does not make chrome-devtools-mcp start a browser.
 * @param {{home: string}} places
 */
function tenRealServers({ home }) {
  const commandLines = {
    everything: official("everything"),
    memory: official("memory"),
    thinking: official("sequential-thinking"),
    files: [...official("filesystem"), home],
    chrome: [...packageBin(benchDir, "chrome-devtools-mcp"), "--no-usage-statistics", "--no-performance-crux"],
  };
  return Object.fromEntries(
    Object.entries(commandLines).flatMap(([name, commandLine]) =>
      ["1", "2"].map((copy) => [
        `${name}-${copy}`,
        { ...stdio(commandLine), env: { COPY: copy, CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: "1" } },
      ]),
    ),
  );
}

/** @param {{home: string}} places */
const realFiles = ({ home }) => ({ main: stdio([...official("filesystem"), path.join(home, "files")]) });

/**
 * @typedef {object} Entry
 * @property {(places: {url: string, home: string}) => object} servers
 * @property {string[]} contenders
 * @property {number} [mostRounds] For the slow ones.
 */

/** @type {Record<string, Entry>} By the names of the functions in scenarios.mjs and history.mjs. */
export const PLAN = {
  small: { servers: one, contenders: CLIENTS },
  writes: { servers: one, contenders: ["ours"], mostRounds: 3 },
  load: { servers: one, contenders: CLIENTS },
  large: { servers: one, contenders: CLIENTS },
  start: { servers: one, contenders: CLIENTS },
  thousand: { servers: one, contenders: [...BUILDS, "baseline"] },
  shapes: { servers: one, contenders: BUILDS },
  script: { servers: one, contenders: BUILDS, mostRounds: 3 },
  data: { servers: one, contenders: [...BUILDS, "node"], mostRounds: 3 },
  workbook: { servers: one, contenders: ["ours"], mostRounds: 3 },
  pairs: { servers: one, contenders: ["ours"], mostRounds: 3 },
  secrets: { servers: () => ({ main: { ...fast, maxResultBytes: undefined } }), contenders: ["ours"], mostRounds: 3 },
  moves: { servers: realFiles, contenders: ["ours"], mostRounds: 2 },
  stored: { servers: realFiles, contenders: ["ours"], mostRounds: 1 },
  indexing: { servers: withLargeCatalogues, contenders: BUILDS },
  beside: { servers: () => many(2), contenders: CLIENTS, mostRounds: 3 },
  http: { servers: ({ url }) => ({ main: { transport: "streamable-http", url } }), contenders: CLIENTS, mostRounds: 3 },
  restart: { servers: tenRealServers, contenders: [...BUILDS, "baseline"], mostRounds: 2 },
  cli: { servers: one, contenders: [...BUILDS, "mcporter"], mostRounds: 3 },
  // These three read /proc.
  flood: { servers: one, contenders: process.platform === "linux" ? ["ours"] : [], mostRounds: 3 },
  activity: { servers: one, contenders: process.platform === "linux" ? ["ours"] : [], mostRounds: 1 },
  idle: { servers: one, contenders: process.platform === "linux" ? BUILDS : [], mostRounds: 1 },
  ten: { servers: () => many(10), contenders: BUILDS, mostRounds: 9 },
  hundred: { servers: () => many(100), contenders: BUILDS, mostRounds: 3 },
};
