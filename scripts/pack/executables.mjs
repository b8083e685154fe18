// Compiles the executables. Their build settings are those of .goreleaser.yaml, whichever way is taken.
import { readFileSync } from "node:fs";
import path from "node:path";
import { platforms } from "../../npm/queqiao-mcp/lib/executable.js";
import { Failure, isOnPath, readJson, root, run } from "../lib/tools.mjs";

/** @type {Record<string, string>} Go's names for the parts of a platform that Node names otherwise. */
const GO_NAMES = { win32: "windows", x64: "amd64" };

/** @param {string} platform */
export function goTarget(platform) {
  const [GOOS, GOARCH] = platform.split("-").map((part) => GO_NAMES[part] ?? part);
  return { GOOS, GOARCH };
}

/**
 * Builds with Go alone, which spares a newcomer the minutes that goreleaser takes to compile.
 * @param {string[]} wanted Platforms.
 * @param {string} dir Where to leave the executables.
 * @returns {Promise<Map<string, string>>} The executables' paths by platform.
 */
export async function buildSome(wanted, dir) {
  /** @type {{env: string[], flags: string[], ldflags: string[]}} */
  const { env, flags, ldflags } = (await settings()).builds[0];
  const built = new Map();
  for (const platform of wanted) {
    if (!platforms.includes(platform)) {
      throw new Failure(`There is no package for ${platform}. Run "go build" and set QUEQIAO_MCP_BINARY instead.`);
    }
    const file = path.join(dir, platform);
    await run(["go", "build", ...flags, `-ldflags=${ldflags.join(" ")}`, "-o", file, "."], {
      env: { ...Object.fromEntries(env.map((pair) => pair.split(/=(.*)/))), ...goTarget(platform) },
    });
    built.set(platform, file);
  }
  return built;
}

/** @returns {Promise<Map<string, string>>} The executables' paths by platform. */
export async function buildAll() {
  // A snapshot, because the version comes from package.json and not from a git tag.
  await run([...goreleaser(), "build", "--snapshot", "--clean"]);
  /** @type {{type: string, goos?: string, goarch?: string, path: string}[]} */
  const artifacts = readJson(path.join(root, (await settings()).dist, "artifacts.json"));
  return new Map(
    platforms.map((platform) => {
      const { GOOS, GOARCH } = goTarget(platform);
      const built = artifacts.find((each) => each.type === "Binary" && each.goos === GOOS && each.goarch === GOARCH);
      if (!built) throw new Failure(`.goreleaser.yaml builds nothing for ${platform}.`);
      return [platform, path.resolve(root, built.path)];
    }),
  );
}

function goreleaser() {
  if (isOnPath("goreleaser")) return ["goreleaser"];
  console.error("goreleaser is not on PATH, so Go compiles the pinned one. The first time, that takes some minutes.");
  return ["go", "tool", "-modfile=scripts/pack/goreleaser.mod", "goreleaser"];
}

async function settings() {
  const { parse } = await import("yaml");
  return parse(readFileSync(path.join(root, ".goreleaser.yaml"), "utf8"));
}
