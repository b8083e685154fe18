// The Queqiao extension. It registers the capability `mcp` and relays each call to the executable.
import { Bridge } from "./bridge.js";
import { manifest, version } from "./package.js";
import { lenientSchema } from "./schema.js";

/**
 * What the Worker passes to each call.
 * @typedef {object} Context
 * @property {string} [workspaceId] The authorised Workspace.
 * @property {AbortSignal} [signal] Aborts when the caller goes away.
 * @property {unknown} [runtime] Present on the hosts that deliver media natively.
 */

/** @type {Bridge | undefined} */
let bridge;

/**
 * @param {Record<string, unknown>} input
 * @param {Context} context
 */
function execute(input, { workspaceId, signal, runtime }) {
  if (!bridge?.open) bridge = new Bridge(bridge?.closed);
  return bridge.request({ ...input, workspaceId: workspaceId ?? input.workspaceId }, runtime !== undefined, signal);
}

const { tool, title, description, inputSchema, requiredCapabilities, risk, annotations } = manifest.contributions[0];
const capability = {
  name: tool,
  title,
  description,
  inputSchema: lenientSchema(inputSchema),
  requiredCapabilities,
  risk,
  annotations,
  execute,
};

export default {
  manifest: { id: manifest.id, version, displayName: manifest.displayName },

  /** @param {{registerTool(definition: typeof capability): void}} api */
  activate(api) {
    api.registerTool(capability);
  },

  /** Ends the executable and every server. A later call starts them again. */
  async dispose() {
    bridge?.close();
    await bridge?.closed;
  },
};
