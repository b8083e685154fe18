// Builds the npm tarballs into dist/npm, and a folder for `queqiao extension install` into dist/queqiao-mcp.
//
//   node scripts/pack.mjs          all six platforms, with goreleaser
//   node scripts/pack.mjs --host   only this machine's platform
import path from "node:path";
import { parseArgs } from "node:util";
import { hostPlatform, main, root } from "./lib/tools.mjs";
import { pack } from "./pack/packages.mjs";

await main(async () => {
  const { values } = parseArgs({ options: { host: { type: "boolean", default: false } } });
  const { tarballs, folder } = await pack(path.join(root, "dist"), values.host ? [hostPlatform] : undefined);
  for (const tarball of tarballs) console.log(path.relative("", tarball));
  console.log(`\nTo install it: queqiao extension install .${path.sep}${path.relative("", folder)}`);
});
