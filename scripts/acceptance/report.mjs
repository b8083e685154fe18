import { Failure } from "../lib/tools.mjs";

let passed = 0;
let failed = 0;

/**
 * A check that the rest depends on: its failure ends the run.
 * @template T
 * @param {string} name
 * @param {() => T | Promise<T>} work
 */
export async function step(name, work) {
  let result;
  try {
    result = await work();
  } catch (error) {
    throw new Failure(`${name}\n${error instanceof Error ? error.stack : error}`);
  }
  passed++;
  console.log(`ok      ${name}`);
  return result;
}

/**
 * @param {string} name
 * @param {() => unknown} work
 */
export async function check(name, work) {
  await step(name, work).catch(fail);
}

/**
 * Prints what a check saw, indented.
 * @param {string[]} texts
 */
export function printDetail(...texts) {
  console.log(texts.join("\n").replace(/^/gm, "        "));
}

/** @param {unknown} [stoppedBy] The error that ended the run early. */
export function printSummary(stoppedBy) {
  if (stoppedBy) fail(stoppedBy);
  console.log(`${passed} passed, ${failed} failed`);
}

/** @param {unknown} error */
function fail(error) {
  failed++;
  process.exitCode = 1;
  console.log("FAILED ", error instanceof Failure ? error.message : error);
}
