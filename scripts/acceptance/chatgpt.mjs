// A caller that acts as ChatGPT is reported to. It gives up on a request after a minute, aborts it and sends it once more,
// and it cuts the middle out of a long answer. The config has nothing but servers, so the times are the real ones.
//
// The server is the tests' own, for its journal. Slow work waits for a file, which is made once the caller has a handle.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { asShown, complete, textOf, useHome } from "./hosts.mjs";
import { check } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

const LIMIT_MS = 60_000;
/** The characters that are kept at each end of a long answer. */
const KEPT = 19_700;

const SEND_INVOICES = `for (let n = 1; n <= 20; n++) {
  await call("script", "echo", {text: "invoice " + n});
  if (n === 15) await call("script", "block", input);
}
return "sent";`;

const INVOICES = Array.from({ length: 20 }, (_, i) => `echo invoice ${i + 1}`);

/** The slow requests by their servers' names, each with its result and with the calls that it makes. */
const SLOW = {
  call: { request: { operation: "call", server: "call", tool: "block" }, result: "released", calls: ["block"] },
  script: { request: { operation: "run", code: SEND_INVOICES }, result: "sent", calls: [...INVOICES.slice(0, 15), "block", ...INVOICES.slice(15)] },
};

/**
 * Stands between a host and the model.
 * @param {Host} host
 */
function chatGPT(host) {
  return {
    /** @param {object} request */
    async execute(request) {
      const limit = AbortSignal.timeout(LIMIT_MS);
      const answer = await host.execute(request, limit).catch((error) => {
        if (!limit.aborted) throw error;
        return host.execute(request, AbortSignal.timeout(LIMIT_MS));
      });
      const shown = asShown(host, answer);
      return shown.length > 2 * KEPT ? { cut: shown.slice(0, KEPT) + shown.slice(-KEPT) } : answer;
    },
  };
}

/**
 * Starts the checks, and returns a function that waits for their end. The caller may then use another home.
 * @param {import("./hosts.mjs").Installation} installation
 */
export async function startChatGPT({ temp, fixture, startHost }) {
  const home = path.join(temp, "chatgpt");
  const entries = [...Object.keys(SLOW), "big"].map((server) => [server, { command: fixture, args: ["-journal", path.join(home, server)] }]);
  useHome(home, Object.fromEntries(entries));
  const host = await startHost();
  await host.execute({ operation: "servers" }); // starts the executable, in this home

  const chat = chatGPT(host);
  const checks = Promise.all([
    ...Object.entries(SLOW).map(([server, slow]) =>
      check(`ChatGPT: a slow ${server} gets a handle in time, ends whole, and sends each write once`, () => outlast(chat, slow, path.join(home, server))),
    ),
    check("ChatGPT: no page of a 2 MB result is cut, and together they give every byte", () => readInPages(chat, path.join(home, "sent.txt"))),
  ]);
  return () => checks.finally(host.stop);
}

/**
 * @param {ReturnType<typeof chatGPT>} chat
 * @param {{request: object, result: string, calls: string[]}} slow
 * @param {string} journal
 */
async function outlast(chat, { request, result, calls }, journal) {
  const until = `${journal}.release`;
  const answer = await chat.execute({ ...request, arguments: { until } });
  assert.equal(answer.status, "running", JSON.stringify(answer));
  assert.match(answer.hint, /"wait".*do not send the request again/);
  writeFileSync(until, "");
  assert.equal(textOf(await complete(chat, { operation: "wait", handle: answer.handle })), result);

  const received = [...readFileSync(journal, "utf8").matchAll(/^tools\/call (\S+) (.*)/gm)];
  assert.deepEqual(received.map(([, tool, args]) => `${tool} ${JSON.parse(args).text ?? ""}`.trim()), calls);
}

/**
 * Compares a result, as it reaches the model, with the server's own copy.
 * @param {ReturnType<typeof chatGPT>} chat
 * @param {string} save
 */
async function readInPages(chat, save) {
  const answer = await complete(chat, { operation: "call", server: "big", tool: "big", arguments: { bytes: 2_000_000, save } });
  let text = textOf(answer);
  const stored = answer.result._meta["dev.queqiao.mcp/truncated"];
  for (let page = stored; page.nextOffset; text += page.text) {
    page = await chat.execute({ operation: "read", handle: stored.handle, offset: page.nextOffset });
    assert.ok(!page.cut, "A page was cut.");
  }
  assert.ok(text === readFileSync(save, "utf8"), "The pages differ from what the server sent.");
}
