// Gives the latest build a path that stays the same.
import { lstatSync, symlinkSync, unlinkSync } from "node:fs";
import path from "node:path";

/**
 * Points `out`/queqiao-mcp at a build, and returns the path to install: the link, or the build if there can be none.
 * Queqiao and Node resolve a link when they meet it, so moving it does not disturb a build that is in use.
 * @param {string} out
 * @param {string} folder
 */
export function linkToLatest(out, folder) {
  const link = path.join(out, "queqiao-mcp");
  try {
    if (lstatSync(link, { throwIfNoEntry: false })) unlinkSync(link);
    symlinkSync(path.relative(out, folder), link, "junction"); // on Windows, only a junction needs no privilege
    return link;
  } catch (error) {
    console.error(`Cannot point ${link} at the new build (${/** @type {Error} */ (error).message}).`);
    return folder;
  }
}
