// What the benchmark's server and its clients share.

export const LARGE_BYTES = 4_000_000;
export const HUGE_BYTES = 20_000_000;
/** So many rows are 10 MB of JSON. */
export const ROW_COUNT = 110_000;

/**
 * Reports the lines that each chunk completes, together, so that their replies can share a write.
 * @param {import("node:stream").Readable} stream
 * @param {(lines: string[]) => void} handle
 */
export function onLines(stream, handle) {
  let unfinished = "";
  stream.setEncoding("utf8").on("data", (/** @type {string} */ chunk) => {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    if (lines.length > 0) handle(lines);
  });
}
