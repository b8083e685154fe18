// Questions, tasks and roots, against server-everything, server-filesystem and a Python server on FastMCP.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { everythingOverStdio } from "./everything.mjs";
import { callTool, pythonServer, referenceServer, startOverHttp } from "./hosts.mjs";
import { check } from "./report.mjs";

/** @typedef {import("./hosts.mjs").Host} Host */

/** @param {string} temp */
const rootIn = (temp) => path.join(temp, "根 folder");

/**
 * Starts the Python server on HTTP, and returns the config entries of the servers that ask.
 * @param {string} temp
 * @param {string} everythingUrl
 */
export async function startAskingServers(temp, everythingUrl) {
  const booking = pythonServer("booking.py", temp);
  const python = await startOverHttp(booking);

  mkdirSync(rootIn(temp));
  const keys = { elicitation: true, roots: [rootIn(temp)] };
  const entries = {
    "asking-stdio": { ...everythingOverStdio(), ...keys },
    "asking-http": { url: everythingUrl, ...keys },
    "python-stdio": { ...booking, ...keys },
    "python-http": { url: python.url, ...keys },
    rooted: { ...referenceServer("filesystem"), roots: keys.roots },
  };
  return { entries, stop: python.stop };
}

/**
 * @param {Host} host
 * @param {string} temp
 */
export async function checkQuestions(host, temp) {
  const rootUri = pathToFileURL(rootIn(temp)).href;
  for (const transport of ["stdio", "http"]) {
    await checkEverythingAsks(host, `asking-${transport}`, rootUri);
    await checkPythonAsks(host, `python-${transport}`, rootUri);
  }
  await check("rooted: server-filesystem without arguments reads in its root, from the first call on", async () => {
    const file = path.join(rootIn(temp), "note.txt");
    writeFileSync(file, "鹊桥");
    assert.equal((await callTool(host, "rooted", "read_text_file", { path: file })).content[0].text, "鹊桥");
  });
}

/**
 * Gives the reply to the question that an operation answered with.
 * @param {Host} host
 * @param {{status?: string, handle?: string}} asked
 * @param {string} action
 * @param {object} [values]
 */
function reply(host, asked, action, values) {
  assert.equal(asked.status, "input_required", JSON.stringify(asked));
  return host.execute({ operation: "answer", handle: asked.handle, action, arguments: values });
}

/** @param {{result?: {content: {text?: string}[]}}} answer */
const textOf = (answer) => (answer.result ?? assert.fail(JSON.stringify(answer))).content.map((block) => block.text).join("\n");

/**
 * @param {Host} host
 * @param {string} server
 * @param {string} rootUri
 */
async function checkEverythingAsks(host, server, rootUri) {
  /** @type {(tool: string, args?: object) => Promise<any>} */
  const call = (tool, args) => host.execute({ operation: "call", server, tool, arguments: args });

  await check(`${server}: a form refuses a wrong answer, and takes a right one with its defaults`, async () => {
    const asked = await call("trigger-elicitation-request");
    await assert.rejects(reply(host, asked, "accept", { email: "nobody" }), /"email" must be an email address; "name" is required/);
    const text = textOf(await reply(host, asked, "accept", { name: "织女" }));
    assert.match(text, /Name: 织女/);
    assert.ok(text.includes(`"integer": ${asked.question.schema.properties.integer.default}`), text);
  });
  await check(`${server}: a URL is shown whole, whether it comes as a request or as error -32042`, async () => {
    const url = "https://example.com/pay?a=1&b=2";
    let answer = await call("trigger-url-elicitation", { url });
    assert.equal(answer.question.url, url);
    assert.match(textOf(await reply(host, answer, "accept")), /"action": "accept"/);

    answer = await call("trigger-url-elicitation", { url, errorPath: true });
    answer = await reply(host, answer, "accept"); // the call is sent again, and then asks in the usual way
    assert.equal(answer.question.url, url);
    assert.match(textOf(await reply(host, answer, "decline")), /"action": "decline"/);
  });
  await check(`${server}: a task that asks is finished`, async () => {
    const asked = await call("simulate-research-query", { topic: "python", ambiguous: true });
    const interpretation = asked.question?.schema.properties.interpretation.oneOf[1].const;
    const text = textOf(await reply(host, asked, "accept", { interpretation }));
    assert.ok(text.includes(`Research Report: python (${interpretation})`), text);
  });
  await check(`${server}: the server has the root`, async () => {
    const text = textOf(await call("get-roots-list"));
    assert.ok(text.includes(rootUri), text);
  });
}

/**
 * @param {Host} host
 * @param {string} server
 * @param {string} rootUri
 */
async function checkPythonAsks(host, server, rootUri) {
  await check(`${server}: two questions in a row are answered`, async () => {
    const first = await host.execute({ operation: "call", server, tool: "book" });
    const second = await reply(host, first, "accept", { name: "牛郎" });
    assert.equal(second.question.message, "Book for 2?");
    assert.equal(textOf(await reply(host, second, "accept", { value: "yes" })), "booked for 牛郎, 2 guests");
  });
  await check(`${server}: a question inside a script is declined by the user`, async () => {
    const asked = await host.execute({ operation: "run", code: `return (await call("${server}", "book")).text + "!"` });
    assert.equal(textOf(await reply(host, asked, "decline")), "not booked: decline!");
  });
  await check(`${server}: the server has the root`, async () => {
    assert.equal((await callTool(host, server, "folders")).content[0].text, rootUri);
  });
}
