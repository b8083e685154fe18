// Turns the samples into a Markdown table.
import { availableParallelism, cpus } from "node:os";

/** @typedef {{row: string, contender: string, value: number}} Sample A contender's samples are in the order of the rounds. */

/** @type {Record<string, number>} The most that ours may be in any row, over each of these contenders. */
const MOST_OVER = { baseline: 1, other: 1.3 };

/**
 * The rows with a name in the code, and their own targets: `most` for the figure, and `over` for its ratios.
 * @type {Record<string, {row: string, most?: number, over?: Record<string, number>}>}
 */
export const GOALS = {
  small: { row: "a small read, median (ms)" },
  write: { row: "a small write that names no file, over a small read", most: 3 },
  read: { row: "a small read with history, over without", most: 1.1 },
  secrets: { row: "a 25 MB result with 50 secrets, over with none", most: 1.2 },
  moves: { row: "1,000 moves of 1 MB files with history, over without", most: 2 },
  moreMoves: { row: "4,000 moves in a script, over 400", most: 11 },
  moreHistory: { row: "a move, history and undo with 5,000 pieces of work stored, over 500", most: 11 },
  activity: { row: "the peak memory of activity on ten full Workspaces (MB)", most: 100 },
  load: { row: "10,000 reads, 32 in flight (ms)" },
  large: { row: "a 4 MB text result, delivered whole (ms)", over: { baseline: 0.4 } },
  thousand: { row: "1,000 reads in turn: ours in one script, the baseline directly (ms)" },
  flood: { row: "the executable's peak memory while a script takes 24 results of 20 MB (MiB)", most: 700 },
  import: { row: "import and activate (ms)", over: { baseline: 0.1 } },
  memory: { row: "memory added after the first call (MB)", over: { baseline: 0.6 } },
  indexing: { row: "small call while 10,000 tools are indexed, over the idle median", most: 5 },
  empty: { row: "an empty script (ms)", most: 30 },
  filter: { row: "a script parses and filters a 10 MB result (ms)", most: 1500 },
  csv: { row: "a CSV of 100,000 rows split, grouped and sorted by name (ms)", over: { node: 8 } },
  table: { row: "the same with readTable, beside Node by hand (ms)", over: { node: 3 } },
  workbook: { row: "readTable of a workbook of 100,000 rows, within a script's memory (ms)", most: 20_000 },
  base64: { row: "3 MB of base64 to bytes and to text (ms)" },
  log: { row: "the errors of a 25 MB log, counted by service (ms)" },
  split: { row: "splitting 100,000 lines by a pattern, over by a string", most: 5 },
  sort: { row: "sorting 100,000 names by localeCompare, over by <", most: 8 },
  timers: { row: "setting and clearing 40,000 timers, over 10,000", most: 8 },
  download: { row: "package size, download (MB)", most: 11 },
};

/**
 * @param {number[]} values
 * @param {number} fraction
 */
export function quantile(values, fraction) {
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * fraction;
  const below = sorted[Math.floor(place)];
  return below + (sorted[Math.ceil(place)] - below) * (place % 1);
}

/** @param {number[]} values */
export const median = (values) => quantile(values, 0.5);

/**
 * @param {Sample[]} samples
 * @param {string[]} contenders
 */
export function printReport(samples, contenders) {
  /**
   * @param {string} row
   * @param {string} contender
   */
  const values = (row, contender) =>
    samples.filter((sample) => sample.row === row && sample.contender === contender).map(({ value }) => value);
  /**
   * @param {string} row
   * @param {string} contender
   */
  const ratios = (row, contender) => {
    const ours = values(row, "ours");
    return ours.length === 0 ? [] : values(row, contender).map((theirs, round) => (ours[round] === theirs ? 1 : ours[round] / theirs));
  };
  /** @param {string} row */
  function targets(row) {
    const goal = Object.values(GOALS).find((each) => each.row === row);
    const all = Object.entries({ ...MOST_OVER, ...goal?.over }).map(([contender, most]) => ({ measured: ratios(row, contender), most, unit: ` × ${contender}` }));
    if (goal?.most) all.push({ measured: values(row, "ours"), most: goal.most, unit: "" });
    return all.filter(({ measured }) => measured.length > 0).map(({ measured, most, unit }) => `${most}${unit}${median(measured) > most ? ": MISSED" : ""}`);
  }

  const compared = ["baseline", "other", "node"];
  const heads = ["measured", ...contenders, ...compared.map((contender) => `ours / ${contender}`), "at most"];
  const rows = [...new Set(samples.map(({ row }) => row))].map((row) => [
    row,
    ...contenders.map((contender) => figure(values(row, contender))),
    ...compared.map((contender) => ratio(ratios(row, contender))),
    targets(row).join("; "),
  ]);
  console.log(
    `${cpus()[0].model}, ${availableParallelism()} cores, ${process.platform}, Node ${process.versions.node}.`,
  );
  console.log(
    "Each figure is the median of the rounds. A ratio is the median of the rounds' ratios, with their range.",
  );
  printTable(heads, rows);
}

/** @param {number[]} values */
function figure(values) {
  return values.length === 0 ? "" : median(values).toLocaleString("en", { maximumSignificantDigits: 3 });
}

/** @param {number[]} ratios */
function ratio(ratios) {
  const [middle, least, most] = [0.5, 0, 1].map((fraction) => quantile(ratios, fraction).toFixed(2));
  return ratios.length === 0 ? "" : `${middle} (${least} to ${most})`;
}

/**
 * Leaves out the columns that are empty.
 * @param {string[]} heads
 * @param {string[][]} rows
 */
function printTable(heads, rows) {
  if (rows.length === 0) return;
  console.log();
  for (const cells of [heads, heads.map((_, column) => (column ? "--:" : "---")), ...rows]) {
    console.log(`| ${cells.filter((_, column) => rows.some((row) => row[column] !== "")).join(" | ")} |`);
  }
}
