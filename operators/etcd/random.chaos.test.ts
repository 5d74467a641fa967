import fc from "fast-check";
import { PersistentVolumeClaim } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, test } from "vitest";
import { killOperator, spaceFor } from "../fixtures/e2e.ts";
import { MISHAPS } from "./fixtures/mishaps.ts";
import { busyEtcd, OPERATOR } from "./fixtures/rig.ts";

const [seed, count] = [Number(process.env.CHAOS_SEED ?? 1), Number(process.env.CHAOS_FAULTS ?? 100)];
const UPGRADES = ["3.4.23", "3.5.16"];
/** Slow ones come up less often. */
const WEIGHTS = {
  "kill one": 3,
  "kill two": 3,
  "kill all": 3,
  "cut off the leader": 3,
  "freeze the leader": 2,
  "delete all Pods": 2,
  "wipe one": 2,
  scale: 2,
};
const SPEC = { version: "3.4.16", quota: "24Mi", autopilot: { replaceAfter: "20s" } };

const cluster = await testCluster();
afterAll(() => cluster.stop());

function tableOf(results) {
  const spread = (values) => {
    const sorted = values.sort((a, b) => a - b).map((each) => (each / 1000).toFixed(1));
    return `${sorted[sorted.length >> 1]} / ${sorted.at(-1)}`;
  };
  const rows = [...new Set<string>(results.map(({ name }) => name))].sort().map((name) => {
    const own = results.filter((each) => each.name === name);
    const cells = [
      own.length,
      own.filter(({ killed }) => killed).length,
      spread(own.map(({ gap }) => gap)),
      spread(own.map(({ took }) => took)),
    ];
    return `| ${[name, ...cells].join(" | ")} |`;
  });
  return [
    "| Fault | Times | Operator killed too | No writes for, s (median / worst) | Ready after, s |",
    ...rows,
  ].join("\n");
}

/** Members that a lost node left crowded are moved apart, as the Spread condition advises. */
async function spreadOut(rig) {
  const { members } = await rig.status();
  const sharing = (one) => members.filter((other) => other.node === one.node).length;
  const crowded = members.find((one) => sharing(one) > Math.ceil(members.length / 3));
  if (!crowded) return;
  await rig.space.client.delete(PersistentVolumeClaim, crowded.name);
  await rig.until((now) => !now.members.some((each) => each.name === crowded.name));
  await rig.expectWhole();
}

async function upgrade(rig, version, midway) {
  await rig.change({ version });
  await rig.until(({ members }) => members.some((each) => each.version === version));
  await midway();
}

// Two clusters meet each kind of fault together, each with victims of its own, so the operator is never tending just one.
test(`${count} faults from seed ${seed} lose no acknowledged write`, async (context) => {
  const rigs = await Promise.all(
    [1, 2].map(async () => busyEtcd(await spaceFor(cluster, context), context, SPEC)),
  );
  const [dealer, ...pickers] = [0, 1, 2].map((stream) => {
    const draws = fc.sample(fc.noBias(fc.nat()), { seed: 3 * seed + stream, numRuns: 4 * count });
    return (list) => list[draws.pop() % list.length];
  });
  const [deck, upgrades, results] = [[], [...UPGRADES], []];
  // Dealt as cards are, so that each comes up. The 3.4 that can be had cannot restore.
  const deal = () => {
    const allowed = () => deck.filter((name) => upgrades.length === 0 || name !== "back up and restore");
    if (allowed().length === 0)
      deck.push(...Object.keys(MISHAPS).flatMap((name) => Array(WEIGHTS[name] ?? 1).fill(name)));
    return deck.splice(deck.indexOf(dealer(allowed())), 1)[0];
  };
  context.onTestFinished(() => console.log(tableOf(results)));

  for (let round = 0; results.length < count; round++) {
    const version = results.length >= (0.3 - 0.15 * (upgrades.length - 1)) * count && upgrades.shift();
    const name = version ? "upgrade" : deal();
    const kills = new Set(results.flatMap((each) => (each.name === name ? each.round : []))).size % 2 === 0;
    let killing;
    const midway = async () => {
      if (!kills) return;
      killing ??= killOperator(rigs[0].space, OPERATOR).finally(() => {
        killing = undefined;
      });
      await killing;
    };
    const began = Date.now();
    // A lost node strikes both, and counts once.
    const struck = name === "lose a node" ? rigs.slice(0, 1) : rigs;
    const meet = async (rig, at) => {
      let killed = false;
      const noting = () => midway().then(() => (killed = kills));
      await (version
        ? upgrade(rig, version, noting)
        : MISHAPS[name](rig, { pick: pickers[at], midway: noting }));
      await rig.settled();
      return { round, name, killed, took: Date.now() - began, gap: rig.writers.longestGap(began) };
    };
    const met = await Promise.all(struck.map(meet));
    const writes = await Promise.all(rigs.map((rig) => rig.expectWhole()));
    results.push(...met);
    const told = met.map(({ gap, took }) => `no writes for ${gap} ms, ready after ${took} ms`).join("; ");
    console.error(
      `${results.length}. ${name}${met[0].killed ? ", operator killed" : ""}: ${told}. All ${writes.join(" + ")} writes are there.`,
    );
    await Promise.all(rigs.map(spreadOut));
  }
});
