// A monthly report on the real filesystem and memory servers is saved in one chat, and used in another after a restart.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { asShown, entitiesIn, memoryServer, referenceServer, textOf, useHome, withHost } from "./hosts.mjs";
import { check, printDetail } from "./report.mjs";

const MOST_BYTES = 500;

const REPORT = `const file = await call("files", "read_text_file", {path: \`sales-\${input.month}.csv\`});
const totals = {};
for (const {city, amount} of readTable(file)) totals[city] = (totals[city] ?? 0) + Number(amount.replaceAll(",", ""));
await call("memory", "create_entities", {entities: [{name: "sales " + input.month, entityType: "report", observations: [JSON.stringify(totals)]}]});
return totals;`;

const NAME = "monthly-sales";
const CITIES = ["北京", "上海", "台北"];

/**
 * Writes a month's 5,000 orders, and returns their totals.
 * @param {string} folder
 * @param {string} month
 * @param {number} seed
 */
function writeSales(folder, month, seed) {
  const orders = Array.from({ length: 5000 }, (_, i) => ({ id: i + 1, city: CITIES[i % CITIES.length], amount: 1 + ((i * seed) % 1999) }));
  writeFileSync(path.join(folder, `sales-${month}.csv`), ["order,city,amount", ...orders.map(({ id, city, amount }) => `${id},${city},"${amount.toLocaleString("en-US")}"`)].join("\n"));
  return Object.fromEntries(CITIES.map((city) => [city, orders.reduce((sum, order) => sum + (order.city === city ? order.amount : 0), 0)]));
}

/** @param {import("./hosts.mjs").Installation} installation */
export async function checkSaved(installation) {
  const folder = path.join(installation.temp, "saved", "sales");
  const memoryFile = path.join(folder, "..", "memory.jsonl");
  useHome(path.dirname(folder), { files: referenceServer("filesystem", folder), memory: memoryServer(memoryFile) });
  mkdirSync(folder);
  const [october, november] = [writeSales(folder, "2026-10", 7919), writeSales(folder, "2026-11", 104_729)];

  await withHost(installation, (host) =>
    check("saved: a script that worked is saved without being sent again", async () => {
      assert.deepEqual(JSON.parse(textOf(await host.execute({ operation: "run", code: REPORT, arguments: { month: "2026-10" } }))), october);
      const { signature } = await host.execute({ operation: "save", name: NAME, description: "每月销售报表：按城市汇总。Monthly sales report by city." });
      assert.equal(signature, `${NAME}(month: string)`);
    }),
  );

  await withHost(installation, async (host) => {
    for (const query of ["这个月的销售报表", "sales totals for each city"]) {
      await check(`saved: after a restart, "${query}" finds it first`, async () => {
        const [{ server, name }] = (await host.execute({ operation: "search", query })).matches;
        assert.deepEqual({ server, name }, { server: "saved", name: NAME });
      });
    }
    await check(`saved: it runs on the next month in one trip of under ${MOST_BYTES} bytes`, async () => {
      const request = { operation: "call", server: "saved", tool: NAME, arguments: { month: "2026-11" } };
      const answer = await host.execute(request);
      assert.deepEqual(JSON.parse(textOf(answer)), november);
      const remembered = entitiesIn(memoryFile)[1];
      assert.deepEqual([remembered.name, ...remembered.observations], ["sales 2026-11", JSON.stringify(november)]);

      const trip = [JSON.stringify(request), asShown(host, answer)];
      const bytes = Buffer.byteLength(trip.join(""));
      printDetail(...trip, `bytes through the model ${bytes}`);
      assert.ok(bytes < MOST_BYTES);
    });
  });
}
