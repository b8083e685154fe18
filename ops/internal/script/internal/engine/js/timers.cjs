// Timers. The parent keeps the clock, because this process waits by reading the parent's next message.
"use strict";
const host = require("./host.cjs");

/** @typedef {{ id: number, due: number, interval?: number, run: () => void }} Timer */

const LONGEST_DELAY = 2 ** 31 - 1;

/** @type {Map<unknown, Timer>} The timers that are set, by id. */
const timers = new Map();
/** @type {Timer[]} A binary heap with the soonest first. A cleared timer stays in it until it comes to the top. */
let queue = [];
let timeoutCount = 0;
let lastId = 0;
/** The time of the last alarm. Only the timers due by then run, so that a chain of them cannot keep results waiting. */
let rangAt = -1;
/** @type {number | undefined} The time for which the parent holds an alarm. */
let alarmAt;

/**
 * @param {unknown} callback
 * @param {unknown} delay in milliseconds
 * @param {unknown[]} args
 * @param {boolean} repeats
 */
function add(callback, delay, args, repeats) {
  if (typeof callback !== "function") throw new TypeError("A timer needs a function. To pause, use await sleep(ms).");
  const ms = Math.min(Math.max(Number(delay) || 0, 0), LONGEST_DELAY);
  insert({ id: ++lastId, due: host.now() + ms, interval: repeats ? ms : undefined, run: () => callback(...args) });
  return lastId;
}

/** @type {(a: Timer, b: Timer) => number} */
const byTime = (a, b) => a.due - b.due || a.id - b.id;

/** @param {Timer} timer */
function insert(timer) {
  timers.set(timer.id, timer);
  if (timer.interval === undefined) timeoutCount++;
  let place = queue.length;
  for (let parent = (place - 1) >> 1; place > 0 && byTime(timer, queue[parent]) < 0; parent = (place - 1) >> 1) {
    queue[place] = queue[parent];
    place = parent;
  }
  queue[place] = timer;
}

function dropTop() {
  const last = /** @type {Timer} */ (queue.pop());
  if (queue.length === 0) return;
  let place = 0;
  for (let child = 1; child < queue.length; child = 2 * place + 1) {
    if (child + 1 < queue.length && byTime(queue[child + 1], queue[child]) < 0) child++;
    if (byTime(last, queue[child]) < 0) break;
    queue[place] = queue[child];
    place = child;
  }
  queue[place] = last;
}

/** @returns {Timer | undefined} */
function soonest() {
  while (queue.length > 0 && timers.get(queue[0].id) !== queue[0]) dropTop();
  return queue[0];
}

/** @param {unknown} id */
function remove(id) {
  const timer = timers.get(id);
  if (!timer) return;
  timers.delete(id);
  if (timer.interval === undefined) timeoutCount--;
  // Cleared timers must not fill the memory. A sorted array is a heap.
  if (queue.length > 4 * timers.size + 64) queue = [...timers.values()].sort(byTime);
}

/** @returns {boolean} whether a timer ran */
function runOneDue() {
  const timer = soonest();
  if (!timer || timer.due >= rangAt) return false;
  remove(timer.id);
  if (timer.interval !== undefined) insert({ ...timer, due: host.now() + timer.interval });
  timer.run();
  return true;
}

function setAlarm() {
  const due = soonest()?.due;
  if (due === undefined || due === alarmAt) return;
  alarmAt = due;
  host.send("a", Math.max(Math.ceil(due - host.now()), 0), "");
}

function onAlarm() {
  rangAt = host.now();
  alarmAt = undefined;
}

const count = () => timers.size;

/** Whether a timer is left that does not repeat. */
const hasTimeout = () => timeoutCount > 0;

module.exports = { add, remove, runOneDue, setAlarm, onAlarm, count, hasTimeout };
