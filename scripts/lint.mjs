// Lints all the JavaScript in the repository, and checks the JSDoc types of all but the tests.
import { install, launcherDir, main, packageBin, run, scriptsDir } from "./lib/tools.mjs";

await main(async () => {
  await install(scriptsDir, launcherDir);
  await run([...packageBin(scriptsDir, "oxlint"), "--config", "scripts/oxlint.json", "--deny-warnings", "."]);
  await run([...packageBin(scriptsDir, "typescript", "tsc"), "--project", "scripts/tsconfig.json"]);
  console.log("oxlint and tsc found nothing.");
});
