// Node itself as the engine of a script, for the time that the same code takes there.
import { open as openRaw } from "./raw.mjs";

const AsyncFunction = /** @type {FunctionConstructor} */ (async function () {}.constructor);

/**
 * @param {import("../measure.mjs").Servers} servers
 * @returns {import("../measure.mjs").Client}
 */
export function open(servers) {
  const raw = openRaw(servers);
  /** @type {(server: string, tool: string) => Promise<{text: string}>} */
  const call = async (server, tool) => (await raw.execute({ server, tool })).result.content[0];
  return {
    execute: async ({ code }) => ({ result: { content: [{ text: JSON.stringify(await new AsyncFunction("call", code)(call)) }] } }),
    dispose: raw.dispose,
  };
}
