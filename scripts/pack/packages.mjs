// Wraps the launcher and the executables as npm packages.
import { chmodSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { executableFile, platforms } from "../../npm/queqiao-mcp/lib/executable.js";
import { Failure, install, launcherDir, npm, readJson, root, run, scriptsDir } from "../lib/tools.mjs";
import { buildAll, buildSome } from "./executables.mjs";
import { executableLicenses, launcherLicenses } from "./licenses.mjs";

const source = readJson(path.join(launcherDir, "package.json"));

/** @typedef {{name: string, version: string, filename: string, integrity: string}} Tarball As `npm pack` tells it. */

/** The file beside the tarballs that lists them, in the order in which to publish them. */
export const TARBALL_LIST = "packages.json";

/**
 * The name of the main package, to which each platform's package adds a suffix.
 * @param {string} [scope] With or without its @, which PowerShell would take for an operator.
 * @returns {string}
 */
export function packageName(scope) {
  if (!scope) return source.name;
  if (!/^@?[a-z0-9][a-z0-9._-]*$/.test(scope)) {
    throw new Failure(`${JSON.stringify(scope)} is not an npm scope. Give a user or organisation name, in lower case.`);
  }
  return `@${scope.replace("@", "")}/${source.name}`;
}

/**
 * Builds the executables and wraps them.
 * @param {string} out
 * @param {string[]} [only] The platforms to build, if not all.
 * @param {string} [name] The name of the main package.
 */
export async function pack(out, only, name) {
  await install(scriptsDir, launcherDir);
  const scratch = mkdtempSync(path.join(tmpdir(), "queqiao-mcp-build-"));
  try {
    return await wrap(out, only ? await buildSome(only, scratch) : await buildAll(), name);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/**
 * Leaves the tarballs in `out`/npm, and in `out`/builds a new folder as npm would have installed it.
 *
 * Earlier folders are never touched. Queqiao uses an installed folder in place, Windows refuses to replace a running
 * executable, and Node would not load a changed module again from the same path.
 * @param {string} out
 * @param {Map<string, string>} executables Their paths by platform.
 * @param {string} [name] The name of the main package.
 */
export async function wrap(out, executables, name = packageName()) {
  const time = new Date().toISOString().replace(/[-:.]/g, "");
  const folder = path.join(out, "builds", `${source.version}-${time}`);
  const tarballDir = path.join(out, "npm");
  await rm(tarballDir, { recursive: true, force: true });
  for (const dir of [folder, tarballDir]) mkdirSync(dir, { recursive: true });
  try {
    await writeLauncherPackage(folder, name);
    const packages = [];
    for (const [platform, executable] of executables) {
      const dir = path.join(folder, "node_modules", `${name}-${platform}`);
      await writePlatformPackage(dir, name, platform, executable);
      packages.push(dir);
    }
    // The main package goes last, so that nobody can install it before its executable is published.
    return { folder, tarballs: await writeTarballs([...packages, folder], tarballDir) };
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
}

/**
 * Returns the tarballs' paths.
 * @param {string[]} packages Folders.
 * @param {string} dir
 */
async function writeTarballs(packages, dir) {
  const commandLine = [...npm, "pack", "--json", "--loglevel=error", "--pack-destination", dir, ...packages];
  /** @type {Tarball[]} */
  const packed = Object.values(JSON.parse(await run(commandLine, { capture: true })));
  writeFileSync(path.join(dir, TARBALL_LIST), JSON.stringify(packed, ["name", "version", "filename", "integrity"], 2));
  return packed.map(({ filename }) => path.join(dir, filename));
}

/**
 * @param {string} dir
 * @param {string} name
 */
async function writeLauncherPackage(dir, name) {
  const { build } = await import("esbuild");
  // One file with only the used parts of zod/mini loads ten times faster than zod does.
  await build({
    absWorkingDir: launcherDir,
    entryPoints: [source.main, ...Object.values(source.bin)],
    outdir: dir,
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node20",
  });
  await cp(path.join(launcherDir, "config.schema.json"), path.join(dir, "config.schema.json"));
  await cp(path.join(root, "README.md"), path.join(dir, "README.md"));
  const { private: _private, devDependencies: _devDependencies, queqiao, ...fields } = source;
  await writeCommonFiles(dir, launcherLicenses(), {
    ...fields,
    name,
    optionalDependencies: Object.fromEntries(platforms.map((platform) => [`${name}-${platform}`, source.version])),
    queqiao: { ...queqiao, manifest: { ...queqiao.manifest, version: source.version } },
  });
}

/**
 * @param {string} dir
 * @param {string} mainName
 * @param {string} platform
 * @param {string} executable
 */
async function writePlatformPackage(dir, mainName, platform, executable) {
  const file = path.join(dir, executableFile(platform));
  await cp(executable, file);
  // No install script runs, so the mode that is packed is the mode that the user gets.
  chmodSync(file, 0o755);
  const [os, cpu] = platform.split("-");
  const name = `${mainName}-${platform}`;
  const description = `The ${platform} executable of ${mainName}`;
  writeFileSync(path.join(dir, "README.md"), `# ${name}\n\n${description}, which installs this package by itself.\n`);
  await writeCommonFiles(dir, await executableLicenses(platform), {
    name,
    version: source.version,
    description,
    license: source.license,
    os: [os],
    cpu: [cpu],
    preferUnplugged: true,
  });
}

/**
 * @param {string} dir
 * @param {string} thirdPartyLicenses
 * @param {object} fields Those of package.json.
 */
async function writeCommonFiles(dir, thirdPartyLicenses, fields) {
  await cp(path.join(root, "LICENSE"), path.join(dir, "LICENSE"));
  writeFileSync(path.join(dir, "THIRD_PARTY_LICENSES"), thirdPartyLicenses);
  // npm accepts provenance only from the repository that a package names.
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repo } = process.env;
  const repository = server && repo ? { type: "git", url: `git+${server}/${repo}.git` } : undefined;
  writeFileSync(path.join(dir, "package.json"), `${JSON.stringify({ ...fields, repository }, null, 2)}\n`);
}
