// Runs the Go tests with the race detector, and then those of the launcher and of packing and publishing.
//
//   node scripts/test.mjs           all of them
//   node scripts/test.mjs --no-go   only the JavaScript tests
import { readdirSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { Failure, install, isOnPath, launcherDir, main, run, scriptsDir } from "./lib/tools.mjs";

async function testGo() {
  // The race detector is linked with cgo, except on macOS.
  const [compiler] = (await run(["go", "env", "CC"], { capture: true })).trim().split(" ");
  const withRace = ["go", "test", "-race", "-timeout=30m", "./..."]; // the detector makes the script engine ten times slower
  if (process.platform === "darwin") return run(withRace);
  if (isOnPath(compiler)) return run(withRace, { env: { CGO_ENABLED: "1" } });

  const lack = `The race detector needs a C compiler, and ${compiler} is not on PATH.`;
  if (process.env.CI && process.platform === "linux") throw new Failure(lack);
  console.log(`${lack} The Go tests run without the race detector.`);
  return run(["go", "test", "./..."]);
}

/** @param {string} dir A folder with a `test` folder in it. */
async function testJavaScript(dir) {
  // Node 20 takes no glob, and later versions take no folder.
  const cwd = path.join(dir, "test");
  const files = readdirSync(cwd).filter((file) => file.endsWith(".test.js"));
  await run([process.execPath, "--test", "--test-reporter=spec", ...files], { cwd });
}

await main(async () => {
  const { values } = parseArgs({ options: { "no-go": { type: "boolean" } } });
  if (!values["no-go"]) await testGo();
  await install(launcherDir, scriptsDir);
  await testJavaScript(launcherDir);
  await testJavaScript(scriptsDir);
});
