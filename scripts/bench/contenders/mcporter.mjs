// mcporter's library runtime, which reads no config file during a call.

// Through a variable, so that the type check does not need the package installed.
const library = "mcporter";
const { createRuntime } = await import(library);

/**
 * @param {import("../measure.mjs").Servers} servers
 * @returns {Promise<import("../measure.mjs").Client>}
 */
export async function open(servers) {
  const runtime = await createRuntime({
    servers: Object.entries(servers).map(([name, { command, args, url }]) => ({
      name,
      command: url ? { kind: "http", url: new URL(url) } : { kind: "stdio", command, args, cwd: process.cwd() },
    })),
  });
  return {
    execute: async (input) => ({ result: await runtime.callTool(input.server, input.tool, { args: input.arguments }) }),
    dispose: () => runtime.close(),
  };
}
