import fc from "fast-check";
import { testCluster } from "setpoint/testing";
import { afterAll, test } from "vitest";
import { spaceFor } from "../fixtures/e2e.ts";
import { MISHAPS } from "./fixtures/mishaps.ts";
import { busyPostgres } from "./fixtures/rig.ts";

const [seed, count] = [Number(process.env.CHAOS_SEED ?? 1), Number(process.env.CHAOS_FAULTS ?? 100)];
/** Those whose times are promised come up most. */
const WEIGHTS = {
  "kill the primary's server": 2,
  "kill the primary's Pod": 3,
  "delete the primary's Pod": 2,
  "switch over": 3,
};
/** These strike every cluster, so the others are left in peace meanwhile. */
const FOR_ALL = ["lose the primary's node", "kill the operator in a failover"];
const CLUSTERS = 3;

const cluster = await testCluster();
afterAll(() => cluster.stop());

function tableOf(results) {
  const rows = [...new Set<string>(results.map(({ name }) => name))].sort().map((name) => {
    const own = results.filter((each) => each.name === name);
    const gaps = own.map(({ gap }) => gap / 1000).sort((a, b) => a - b);
    const cells = [
      own.length,
      own.filter(({ promoted }) => promoted).length,
      gaps[gaps.length >> 1].toFixed(1),
      gaps.at(-1).toFixed(1),
    ];
    return `| ${[name, ...cells].join(" | ")} |`;
  });
  return ["| Fault | Times | Promotions | No writes for, s: median | Worst |", ...rows].join("\n");
}

async function meet(rig, name: string, pick) {
  const [{ timeline }, began] = [await rig.status(), Date.now()];
  await MISHAPS[name](rig, pick);
  const writes = await rig.expectWhole();
  const gap = rig.writers.longestGap(began);
  console.error(`${rig.space.name}, ${name}: no writes for ${gap} ms. All ${writes} commits are there.`);
  return { name, gap, promoted: (await rig.status()).timeline > timeline };
}

test("one cluster, with the machine to itself, shows the times of the common faults", async (context) => {
  const rig = await busyPostgres(await spaceFor(cluster, context), context);
  const results = [];
  for (let round = 0; round < 4; round++)
    for (const name of Object.keys(WEIGHTS)) results.push(await meet(rig, name, (list) => list[round % 2]));
  console.log(tableOf(results));
});

// Each cluster meets faults of its own, so the operator is never tending just one.
test(`${count} faults from seed ${seed} lose no acknowledged commit`, async (context) => {
  const rigs = await Promise.all(
    Array.from({ length: CLUSTERS }, async () => busyPostgres(await spaceFor(cluster, context), context)),
  );
  const [dealer, ...pickers] = Array.from({ length: CLUSTERS + 1 }, (_, stream) => {
    const draws = fc.sample(fc.noBias(fc.nat()), { seed: 10 * seed + stream, numRuns: 4 * count });
    return (list) => list[draws.pop() % list.length];
  });
  const results = [];
  context.onTestFinished(() => console.log(tableOf(results)));

  // Dealt as cards are, so that each comes up.
  for (let round = 0; results.length < count; round++) {
    const cards = Object.keys(MISHAPS).flatMap((name) =>
      FOR_ALL.includes(name) ? [] : Array(WEIGHTS[name] ?? 1).fill(name),
    );
    const deck = Array.from({ length: cards.length }, () => cards.splice(cards.indexOf(dealer(cards)), 1)[0]);
    deck.length = Math.min(deck.length, count - results.length);
    await Promise.all(
      rigs.map(async (_, at) => {
        while (deck.length > 0) results.push(await meet(rigs[at], deck.pop(), pickers[at]));
      }),
    );
    for (const name of FOR_ALL) {
      results.push(await meet(rigs[round % CLUSTERS], name, dealer));
      await Promise.all(rigs.map((rig) => rig.expectWhole()));
    }
  }
  console.log(
    `${rigs.reduce((sum, { writers }) => sum + writers.acks.length, 0)} commits were acknowledged.`,
  );
});
