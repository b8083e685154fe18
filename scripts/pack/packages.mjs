// Wraps the launcher and the executables as npm packages.
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { executableFile, platforms } from "../../npm/queqiao-mcp/lib/executable.js";
import { install, launcherDir, npm, readJson, root, run, scriptsDir } from "../lib/tools.mjs";
import { buildAll, buildSome } from "./executables.mjs";
import { executableLicenses, launcherLicenses } from "./licenses.mjs";

const source = readJson(path.join(launcherDir, "package.json"));

/**
 * Leaves the tarballs in `out`/npm, and in `out`/queqiao-mcp a folder as npm would have installed it.
 * @param {string} out
 * @param {string[]} [only] The platforms to build, if not all.
 */
export async function pack(out, only) {
  await install(scriptsDir, launcherDir);
  const folder = path.join(out, source.name);
  const tarballDir = path.join(out, "npm");
  const scratch = mkdtempSync(path.join(tmpdir(), "queqiao-mcp-build-"));
  try {
    const executables = only ? await buildSome(only, scratch) : await buildAll();
    for (const dir of [folder, tarballDir]) {
      rmSync(dir, { recursive: true, force: true });
      mkdirSync(dir, { recursive: true });
    }
    await writeLauncherPackage(folder);
    const packages = [folder];
    for (const [platform, executable] of executables) {
      const dir = path.join(folder, "node_modules", `${source.name}-${platform}`);
      await writePlatformPackage(dir, platform, executable);
      packages.push(dir);
    }
    await run([...npm, "pack", "--loglevel=error", "--pack-destination", tarballDir, ...packages], { capture: true });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return { folder, tarballs: readdirSync(tarballDir).map((file) => path.join(tarballDir, file)) };
}

/** @param {string} dir */
async function writeLauncherPackage(dir) {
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
  cpSync(path.join(launcherDir, "config.schema.json"), path.join(dir, "config.schema.json"));
  cpSync(path.join(root, "README.md"), path.join(dir, "README.md"));
  const { private: _private, devDependencies: _devDependencies, queqiao, ...fields } = source;
  writeCommonFiles(dir, launcherLicenses(), {
    ...fields,
    optionalDependencies: Object.fromEntries(
      platforms.map((platform) => [`${source.name}-${platform}`, source.version]),
    ),
    queqiao: { ...queqiao, manifest: { ...queqiao.manifest, version: source.version } },
  });
}

/**
 * @param {string} dir
 * @param {string} platform
 * @param {string} executable
 */
async function writePlatformPackage(dir, platform, executable) {
  const file = path.join(dir, executableFile(platform));
  cpSync(executable, file);
  // No install script runs, so the mode that is packed is the mode that the user gets.
  chmodSync(file, 0o755);
  const [os, cpu] = platform.split("-");
  const name = `${source.name}-${platform}`;
  const description = `The ${platform} executable of ${source.name}`;
  writeFileSync(path.join(dir, "README.md"), `# ${name}\n\n${description}, which installs this package by itself.\n`);
  writeCommonFiles(dir, await executableLicenses(platform), {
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
function writeCommonFiles(dir, thirdPartyLicenses, fields) {
  cpSync(path.join(root, "LICENSE"), path.join(dir, "LICENSE"));
  writeFileSync(path.join(dir, "THIRD_PARTY_LICENSES"), thirdPartyLicenses);
  // npm accepts provenance only from the repository that a package names.
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repo } = process.env;
  const repository = server && repo ? { type: "git", url: `git+${server}/${repo}.git` } : undefined;
  writeFileSync(path.join(dir, "package.json"), `${JSON.stringify({ ...fields, repository }, null, 2)}\n`);
}
