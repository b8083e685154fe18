// Publishes the tarballs that scripts/pack.mjs made. It can be run again after it has stopped halfway.
//
//   node scripts/publish.mjs [FOLDER]      the default folder is dist/npm
//   node scripts/publish.mjs --take-over   also if the name holds another project's package, which was handed to us
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import path from "node:path";
import { parseArgs, promisify } from "node:util";
import { platforms } from "../npm/queqiao-mcp/lib/executable.js";
import { Failure, main, npm, readJson, root, run } from "./lib/tools.mjs";
import { TARBALL_LIST } from "./pack/packages.mjs";

/** @typedef {import("./pack/packages.mjs").Tarball} Tarball */
/** @typedef {{version: string, dist: {integrity?: string}, optionalDependencies?: Record<string, string>}} Published */

const SCOPE_ADVICE = "pack with --scope (in the release workflow, set the variable NPM_SCOPE)";

/**
 * Returns what the registry has, or undefined if it has nothing. Any other answer is a failure.
 * @param {string} spec A package's name, perhaps with a version.
 * @returns {Promise<Published | undefined>}
 */
async function lookUp(spec) {
  const [command, ...args] = [...npm, "view", "--json", spec];
  const { stdout, message } = await promisify(execFile)(command, args).catch((error) => error);
  const [answer] = stdout ? [JSON.parse(stdout)].flat() : [];
  if (answer?.error?.code === "E404") return undefined;
  if (message) throw new Failure(`Cannot tell whether ${spec} is published: ${answer?.error?.summary ?? message}`);
  return answer;
}

/**
 * Fails if the latest package of the name is another project's. Ours can be told by its platform packages.
 * @param {string} name
 */
async function checkName(name) {
  const latest = await lookUp(name);
  if (latest && !latest.optionalDependencies?.[`${name}-${platforms[0]}`]) {
    throw new Failure(
      `${name}@${latest.version} on the registry is another project's package, so nothing was published. ` +
        `To use other names, ${SCOPE_ADVICE}. If the name was handed to you, publish with --take-over.`,
    );
  }
}

/**
 * Returns whether this very tarball is published, and fails if something else has its name and version.
 * @param {Tarball} tarball
 */
async function isPublished({ name, version, integrity }) {
  const published = await lookUp(`${name}@${version}`);
  if (published && published.dist.integrity !== integrity) {
    throw new Failure(
      `${name}@${version} is on the registry, but it is not the tarball that was packed here, so nothing was published. ` +
        `If it is an earlier build of ours, raise the version. If it is another project's, ${SCOPE_ADVICE}.`,
    );
  }
  return published !== undefined;
}

await main(async () => {
  const { values, positionals } = parseArgs({ options: { "take-over": { type: "boolean" } }, allowPositionals: true });
  const dir = path.resolve(positionals[0] ?? path.join(root, "dist", "npm"));
  const list = path.join(dir, TARBALL_LIST);
  /** @type {Tarball[]} The platforms' packages, and then the main one. */
  const tarballs = existsSync(list) ? readJson(list) : [];
  if (tarballs.length !== platforms.length + 1) {
    throw new Failure(`${dir} does not hold the packages of all platforms. Run scripts/pack.mjs without --host.`);
  }

  // A version can never be published twice, so every check comes before the first upload.
  if (!values["take-over"]) await checkName(tarballs[platforms.length].name);
  const published = await Promise.all(tarballs.map(isPublished));
  for (const [i, { name, version, filename }] of tarballs.entries()) {
    if (published[i]) {
      console.log(`${name}@${version} is published already, with the same content.`);
      continue;
    }
    const tag = version.includes("-") ? "next" : "latest";
    // At a terminal, npm may ask for a second factor.
    await run([...npm, "publish", path.join(dir, filename), "--access", "public", "--tag", tag], { interactive: true });
  }
});
