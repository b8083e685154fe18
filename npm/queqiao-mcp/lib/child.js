// Runs `queqiao-mcp bridge` once. This code lives inside the user's Worker, which an uncaught error
// would end, so every failure becomes the one call of `onFailure`.
import { cannotRun, findExecutable, notOurs } from "./executable.js";
import { FrameReader } from "./frames.js";
import { name, requireHere, version } from "./package.js";

/** Generous, because an antivirus program may scan a new executable before it may run. */
const HELLO_DEADLINE_MS = 20_000;
/** The executable needs up to 3 s to end its servers. */
const EXIT_DEADLINE_MS = 5000;
/** How long a descendant that inherited the pipes may delay the report of an exit. */
const DRAIN_DEADLINE_MS = 250;
const STDERR_TAIL_LENGTH = 1500;

/**
 * @typedef {object} Listener
 * @property {() => void} onReady The executable is the right one, and takes requests.
 * @property {(id: number, kind: string, text: string) => void} onMessage
 * @property {(reason: string) => void} onFailure No more messages will come.
 * @property {() => void} onGone The process has ended. It follows `onFailure`.
 */

export class Child {
  /** Whether the executable has said hello with the right version. */
  ready = false;
  #failed = false;
  #stopping = false;
  #stderrTail = "";
  /** @type {NodeJS.Timeout | undefined} The wait for the hello, the exit or the pipes' end. */
  #deadline;
  #path = findExecutable();
  #listener;
  #process;

  /**
   * Throws if the executable cannot be found.
   * @param {Listener} listener
   */
  constructor(listener) {
    this.#listener = listener;
    /** @type {typeof import("node:child_process")} Loaded late, to keep the extension's import short. */
    const { spawn } = requireHere("node:child_process");
    // The child keeps the Worker's directory: relative paths in the environment hold, and the package's
    // folder stays free to delete. A process group of its own lets it outlive a kill of the Worker's
    // group for long enough to end the servers. On Windows, `detached` would open a console.
    try {
      this.#process = spawn(this.#path, ["bridge"], { windowsHide: true, detached: process.platform !== "win32" });
    } catch (error) {
      throw new Error(cannotRun(this.#path, /** @type {Error} */ (error)), { cause: error });
    }
    this.#process.on("error", (error) => this.#fail(cannotRun(this.#path, error)));
    this.#process.on("close", (status, signal) => this.#closed(signal ?? `exit status ${status}`));
    if (this.#process.pid !== undefined) this.#watch();
  }

  /** @param {string} lines */
  write(lines) {
    this.#process.stdin.write(lines);
  }

  /**
   * Only a busy child keeps the Worker's event loop alive.
   * @param {boolean} busy
   */
  setBusy(busy) {
    if (busy || this.#stopping) this.#process.ref();
    else this.#process.unref();
  }

  /** Asks the executable to end its servers and exit, and kills it if it does not. */
  stop() {
    if (this.#stopping || this.#process.pid === undefined || this.#hasExited()) return;
    this.#stopping = true;
    this.#process.ref();
    this.#process.stdin.end();
    const kill = () => this.#process.kill("SIGKILL");
    // Before its hello it has had no request, so it has no server to end.
    if (this.ready) this.#setDeadline(EXIT_DEADLINE_MS, kill);
    else kill();
  }

  #watch() {
    const { stdin, stdout, stderr } = this.#process;
    const pipes = /** @type {import("node:net").Socket[]} */ ([stdin, stdout, stderr]);
    for (const pipe of pipes) {
      // A broken pipe means that the process is ending, and its exit says more.
      pipe.on("error", () => this.stop());
      pipe.unref();
    }
    stderr.setEncoding("utf8").on("data", (text) => {
      this.#stderrTail = (this.#stderrTail + text).slice(-STDERR_TAIL_LENGTH);
    });
    const frames = new FrameReader((id, kind, text) => {
      if (this.ready) this.#listener.onMessage(id, kind, text);
      else this.#greet(kind, text);
    });
    stdout.on("data", (chunk) => {
      try {
        if (!this.#failed) frames.push(chunk);
      } catch (error) {
        this.#fail(this.#wrongExecutable(/** @type {Error} */ (error).message));
      }
    });
    this.#process.on("exit", () => {
      this.#setDeadline(DRAIN_DEADLINE_MS, () => pipes.forEach((pipe) => pipe.destroy()));
    });
    this.#setDeadline(HELLO_DEADLINE_MS, () => {
      this.#fail(this.#wrongExecutable(`did not answer within ${HELLO_DEADLINE_MS / 1000} s`));
    });
  }

  /**
   * @param {string} kind
   * @param {string} text
   */
  #greet(kind, text) {
    if (kind !== "hello") throw new Error("did not tell its version");
    if (text !== version) throw new Error(`is version ${JSON.stringify(text.slice(0, 40))}`);
    if (this.#stopping || this.#hasExited()) return;
    clearTimeout(this.#deadline);
    this.ready = true;
    this.#listener.onReady();
  }

  /** @param {string} status */
  #closed(status) {
    clearTimeout(this.#deadline);
    this.#fail(
      this.ready
        ? `the ${name} executable ended (${status})${this.#lastWords()}. The next call starts it and its servers again.`
        : this.#wrongExecutable(`ended at its start (${status})`),
    );
    this.#listener.onGone();
  }

  /** @param {string} reason */
  #fail(reason) {
    if (this.#failed) return;
    this.#failed = true;
    this.stop();
    this.#listener.onFailure(reason);
  }

  /**
   * @param {number} ms
   * @param {() => void} action
   */
  #setDeadline(ms, action) {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(action, ms);
  }

  #hasExited() {
    return (this.#process.exitCode ?? this.#process.signalCode) !== null;
  }

  /** @param {string} symptom */
  #wrongExecutable(symptom) {
    return notOurs(this.#path, symptom + this.#lastWords());
  }

  #lastWords() {
    const tail = this.#stderrTail.trim();
    return tail && `; its last output was ${JSON.stringify(tail)}`;
  }
}
