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
  "freeze the primary": 2,
};
/** It strikes every cluster, so it is tried apart. */
const ALONE = "lose the primary's node";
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

// The clusters meet each kind of fault together, each with victims of its own, so the operator is never tending just one.
test(`${count} faults from seed ${seed} lose no acknowledged commit`, async (context) => {
  const rigs = await Promise.all(
    Array.from({ length: CLUSTERS }, async () => busyPostgres(await spaceFor(cluster, context), context)),
  );
  const [dealer, ...pickers] = Array.from({ length: CLUSTERS + 1 }, (_, stream) => {
    const draws = fc.sample(fc.noBias(fc.nat()), { seed: 10 * seed + stream, numRuns: 4 * count });
    return (list) => list[draws.pop() % list.length];
  });
  const [deck, results] = [[], []];
  context.onTestFinished(() => console.log(tableOf(results)));

  while (results.length < count) {
    // Dealt as cards are, so that each comes up.
    if (deck.length === 0)
      deck.push(...Object.keys(MISHAPS).flatMap((name) => Array(WEIGHTS[name] ?? 1).fill(name)));
    const [name] = deck.splice(deck.indexOf(dealer(deck)), 1);
    const meet = async (rig, at) => {
      const [{ timeline }, began] = [await rig.status(), Date.now()];
      await MISHAPS[name](rig, pickers[at]);
      const writes = await rig.expectWhole();
      return {
        name,
        writes,
        gap: rig.writers.longestGap(began),
        promoted: (await rig.status()).timeline > timeline,
      };
    };
    const met = await Promise.all(
      (name === ALONE || name.includes("operator") ? rigs.slice(0, 1) : rigs).map(meet),
    );
    if (met.length < rigs.length) await Promise.all(rigs.map((rig) => rig.expectWhole()));
    results.push(...met);
    const writes = rigs.map((rig) => rig.writers.acks.length).join(" + ");
    console.error(
      `${results.length}. ${name}: no writes for ${met.map(({ gap }) => gap).join(", ")} ms. ${writes} commits so far.`,
    );
  }
});
