// A caller that acts as ChatGPT is reported to. It gives up on a request after a minute, with or without an abort, and
// then sends it once more. It cuts the middle out of a long answer. The server is the tests' own, for its journal.
//
// Slow work waits for a file, which a check makes once it has seen enough handles. So the same checks hold in real time
// and with the product's limits scaled down, however slow the machine is.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../lib/processes.mjs";
import { run } from "../lib/tools.mjs";
import { asShown, textOf, useConfig, withHost } from "./hosts.mjs";
import { check } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

const LIMIT_MS = 60_000;
/** The characters that are kept at each end of a long answer. */
const KEPT = 19_700;
/** Stands for both of the product's times, the 45 s of the key and the 50 s after which a request is a retry. */
const SCALED_MS = 1000;

const EARLIER_OUTCOME = /outcome of an earlier, equal request.*config set client chatgpt/s;

const SLOW_SCRIPT = `const {server, until} = input;
for (const text of ["first", "second"]) await call(server, "echo", {text});
await call(server, "block", {until});
return (await call(server, "echo", {text: "last"})).text;`;

/** The slow requests, each with its result and with the calls that it makes, of which "block" is the slow one. */
const SLOW = {
  call: {
    request: (/** @type {string} */ server, /** @type {string} */ until) => ({ operation: "call", server, tool: "block", arguments: { until } }),
    result: "released",
    calls: ["block"],
    report: /may have run/,
  },
  script: {
    request: (/** @type {string} */ server, /** @type {string} */ until) => ({ operation: "run", code: SLOW_SCRIPT, arguments: { server, until } }),
    result: "last",
    calls: ["echo first", "echo second", "block", "echo last"],
    report: /2 done, 1 may have run.*first.*second.*3\. may have run: \S+ block/s,
  },
};

class ChatGPT {
  /** How many requests it has sent again. */
  retries = 0;

  /**
   * @param {Host} host
   * @param {() => Promise<unknown>} [afterAbort] If given, it aborts what it gives up on, and then waits for this.
   */
  constructor(host, afterAbort) {
    this.host = host;
    this.afterAbort = afterAbort;
  }

  /**
   * Returns what reaches the model: the answer, or `{cut}` with the two ends of its text.
   * @param {object} request
   * @param {Promise<unknown>} [earlyLimit] Ends the first attempt's minute.
   */
  async send(request, earlyLimit) {
    let answer = await this.#attempt(request, earlyLimit);
    if (!answer) {
      this.retries++;
      answer = (await this.#attempt(request)) ?? assert.fail("The retry got no answer within a minute either.");
    }
    const shown = asShown(this.host, answer);
    return shown.length > 2 * KEPT ? { cut: shown.slice(0, KEPT) + shown.slice(-KEPT) } : answer;
  }

  /**
   * Resolves to undefined if it gives up.
   * @param {object} request
   * @param {Promise<unknown>} [earlyLimit]
   */
  async #attempt(request, earlyLimit = new Promise(() => {})) {
    const leaving = new AbortController();
    const limit = Promise.race([sleep(LIMIT_MS, undefined, { ref: false }), earlyLimit]).then(() => undefined);
    const answer = await Promise.race([this.host.execute(request, leaving.signal), limit]);
    if (!answer && this.afterAbort) {
      leaving.abort();
      await this.afterAbort();
    }
    return answer;
  }
}

/** One slow request, with a server of its own. */
class SlowWork {
  /**
   * @param {string} folder
   * @param {keyof typeof SLOW} kind
   * @param {boolean} aborts Whether its caller does.
   */
  constructor(folder, kind, aborts) {
    this.kind = kind;
    this.aborts = aborts;
    this.expected = SLOW[kind];
    this.server = aborts ? `${kind}-aborted` : kind;
    this.journalFile = path.join(folder, `${this.server}.journal`);
    this.releaseFile = path.join(folder, `${this.server}.release`);
    this.request = this.expected.request(this.server, this.releaseFile);
  }

  journal() {
    return existsSync(this.journalFile) ? readFileSync(this.journalFile, "utf8") : "";
  }

  /** The calls that the server has received, in the words of `SLOW`. */
  calls() {
    return [...this.journal().matchAll(/^tools\/call (\S+) (.*)/gm)].map(([, tool, args]) => `${tool} ${JSON.parse(args).text ?? ""}`.trim());
  }

  /** @param {string} event */
  async reached(event) {
    assert.ok(await eventually(() => this.journal().includes(event), 2 * LIMIT_MS), `The journal has no "${event}".`);
  }

  /** @param {Host} host */
  caller(host) {
    return new ChatGPT(host, this.aborts ? () => this.reached("aborted block") : undefined);
  }

  /**
   * Lets the work end, and checks its result and the journal.
   * @param {ChatGPT} chat
   * @param {any} answer The one that has its handle.
   */
  async finish(chat, answer) {
    assertRunning(answer);
    writeFileSync(this.releaseFile, "");
    while (answer.status === "running") answer = await chat.send({ operation: "wait", handle: answer.handle });
    assert.equal(textOf(answer), this.expected.result);
    assert.deepEqual(this.calls(), this.expected.calls);
  }
}

/** @param {any} answer */
function assertRunning(answer) {
  assert.equal(answer.status, "running", JSON.stringify(answer));
  assert.match(answer.hint, /"wait".*do not send the request again/);
}

/**
 * @param {import("./hosts.mjs").Installation} installation
 * @param {boolean} realTime
 */
export async function checkChatGPT(installation, realTime) {
  const fixture = path.join(installation.temp, process.platform === "win32" ? "fixture.exe" : "fixture");
  await run(["go", "build", "-buildvcs=false", "-o", fixture, "./testscripts/fixture/cmd/fixture"]);
  if (realTime) delete process.env.QUEQIAO_MCP_RETRY_AFTER;
  else process.env.QUEQIAO_MCP_RETRY_AFTER = `${SCALED_MS}ms`;
  await checkWithKey(installation, fixture, realTime);
  await checkWithoutKey(installation, fixture, realTime);
  delete process.env.QUEQIAO_MCP_RETRY_AFTER;
}

/**
 * The entries of the servers: one for each piece of work, and one named "big".
 * @param {string} command
 * @param {SlowWork[]} works
 * @param {object} [keys]
 */
function serversFor(command, works, keys) {
  const entries = works.map(({ server, journalFile }) => [server, { command, args: ["-journal", journalFile], ...keys }]);
  return { ...Object.fromEntries(entries), big: { command } };
}

/** @param {string} folder */
const allWorkIn = (folder) => [false, true].flatMap((aborts) => [new SlowWork(folder, "call", aborts), new SlowWork(folder, "script", aborts)]);

/**
 * @param {import("./hosts.mjs").Installation} installation
 * @param {string} fixture
 * @param {boolean} realTime
 */
async function checkWithKey(installation, fixture, realTime) {
  const folder = path.join(installation.temp, "with-key");
  const works = allWorkIn(folder).filter(({ aborts }) => !aborts); // the caller never gives up
  const client = realTime ? "chatgpt" : { answerWithinMs: SCALED_MS, maxAnswerBytes: 28_000 };
  useConfig(folder, { client, servers: serversFor(fixture, works) });

  await withHost(installation, (host) => {
    const slow = works.map((work) =>
      check(`ChatGPT, with the key: a slow ${work.kind} gets handles in time, ends whole, and writes once`, async () => {
        const chat = work.caller(host);
        const answer = await chat.send(work.request);
        assertRunning(answer);
        await work.reached("tools/call block");
        await work.finish(chat, await chat.send({ operation: "wait", handle: answer.handle }));
        assert.equal(chat.retries, 0);
      }),
    );
    return Promise.all([...slow, check("ChatGPT, with the key: the pages of a 2 MB result give every byte", () => readInPages(new ChatGPT(host), folder))]);
  });
}

/**
 * @param {import("./hosts.mjs").Installation} installation
 * @param {string} fixture
 * @param {boolean} realTime
 */
async function checkWithoutKey(installation, fixture, realTime) {
  const folder = path.join(installation.temp, "without-key");
  const works = allWorkIn(folder);
  // Without the key, a call that is silent for 30 s would end before its caller leaves.
  useConfig(folder, { servers: serversFor(fixture, works, { timeoutMs: 120_000 }) });

  await withHost(installation, (host) => {
    const slow = works.map((work) => {
      const claim = work.aborts ? "that was aborted reports what was sent" : "joins it, ends whole";
      return check(`ChatGPT, without the key: the retry of a slow ${work.kind} ${claim}, and writes nothing twice`, () => retry(host, work, realTime));
    });
    const pages = check("ChatGPT, without the key: a page is cut, and with maxBytes the pages of a 2 MB result give every byte", async () => {
      const chat = new ChatGPT(host);
      const handle = await readInPages(chat, folder, 28_000);
      const { cut } = await chat.send({ operation: "read", handle });
      assert.match(cut, /^[^]{0,200}"nextOffset"/);
    });
    return Promise.all([...slow, pages]);
  });
}

/**
 * @param {Host} host
 * @param {SlowWork} work
 * @param {boolean} realTime
 */
async function retry(host, work, realTime) {
  const chat = work.caller(host);
  const earlyLimit = realTime ? undefined : work.reached("tools/call block").then(() => sleep(1.2 * SCALED_MS));
  const answer = await chat.send(work.request, earlyLimit).catch((error) => ({ error: error.message }));
  assert.equal(chat.retries, 1, JSON.stringify(answer));
  assert.match(answer.error ?? answer.hint, EARLIER_OUTCOME);
  if (!work.aborts) return work.finish(chat, answer);

  assert.match(answer.error, /^cancelled: /);
  assert.match(answer.error, work.expected.report);
  const { calls } = work.expected;
  assert.deepEqual(work.calls(), calls.slice(0, calls.indexOf("block") + 1));
}

/**
 * Compares a result of 2 MB, as it reaches the model, with the server's own copy. Returns its handle.
 * @param {ChatGPT} chat
 * @param {string} folder
 * @param {number} [maxBytes]
 */
async function readInPages(chat, folder, maxBytes) {
  const save = path.join(folder, "sent.txt");
  const send = async (/** @type {object} */ request) => {
    const answer = await chat.send({ ...request, maxBytes });
    assert.ok(!answer.cut, "An answer was cut.");
    return answer;
  };
  let answer = await send({ operation: "call", server: "big", tool: "big", arguments: { bytes: 2_000_000, save } });
  while (answer.status === "running") answer = await send({ operation: "wait", handle: answer.handle });
  let text = textOf(answer);
  const stored = answer.result._meta["dev.queqiao.mcp/truncated"];
  for (let page = stored; page.nextOffset; text += page.text) page = await send({ operation: "read", handle: stored.handle, offset: page.nextOffset });
  assert.ok(text === readFileSync(save, "utf8"), "The pages differ from what the server sent.");
  return stored.handle;
}
