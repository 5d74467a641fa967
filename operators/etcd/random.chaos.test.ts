import fc from "fast-check";
import { PersistentVolumeClaim } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, test } from "vitest";
import { MISHAPS } from "./fixtures/mishaps.ts";
import { busyEtcd, killOperator, spaceFor } from "./fixtures/rig.ts";

const [seed, count] = [Number(process.env.CHAOS_SEED ?? 1), Number(process.env.CHAOS_FAULTS ?? 100)];
const UPGRADES = ["3.4.23", "3.5.16"];
/** Slow ones come up less often. */
const WEIGHTS = {
  "kill one": 6,
  "kill two": 6,
  "kill all": 6,
  "cut off the leader": 6,
  "freeze the leader": 5,
  "delete all Pods": 5,
  "wipe one": 3,
  scale: 2,
};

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

test(`${count} faults from seed ${seed} lose no acknowledged write`, async (context) => {
  const space = await spaceFor(cluster, context);
  const rig = await busyEtcd(space, context, {
    version: "3.4.16",
    quota: "24Mi",
    autopilot: { replaceAfter: "20s" },
  });
  const draws = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 10 * count });
  const pick = (list) => list[draws.pop() % list.length];
  const names = Object.keys(MISHAPS).flatMap((name) => Array(WEIGHTS[name] ?? 1).fill(name));
  const deck = [];
  // Dealt as cards are, so that each comes up. The 3.4 that can be had cannot restore.
  const deal = (at) => {
    const allowed = () => deck.filter((name) => at > 0.3 * count || name !== "back up and restore");
    if (allowed().length === 0) deck.push(...names);
    return deck.splice(deck.indexOf(pick(allowed())), 1)[0];
  };
  const results = [];
  context.onTestFinished(() => console.log(tableOf(results)));

  for (let at = 1; at <= count; at++) {
    // Each version meets its share of the faults.
    const version = UPGRADES[[0.15, 0.3].findIndex((share) => at === Math.ceil(share * count))];
    const name = version ? "upgrade" : deal(at);
    const kills = results.filter((each) => each.name === name).length % 2 === 0;
    let killed = false;
    const midway = async () => {
      if (kills) await killOperator(space);
      killed = kills;
    };
    const began = Date.now();
    if (version) {
      await rig.change({ version });
      await rig.until(({ members }) => members.some((each) => each.version === version));
      await midway();
    } else await MISHAPS[name](rig, { pick, midway });
    await rig.settled();
    const [took, gap] = [Date.now() - began, rig.writers.longestGap(began)];
    const acknowledged = await rig.expectWhole();
    results.push({ name, killed, took, gap });
    console.error(
      `${at}. ${name}${killed ? ", operator killed" : ""}: no writes for ${gap} ms, ready after ${took} ms; all ${acknowledged} acknowledged writes are there`,
    );

    // Members that a lost node left crowded are moved apart, as the Spread condition advises.
    const { members } = await rig.status();
    if (members.length === 3 && new Set(members.map(({ node }) => node)).size < 3) {
      const crowded = members.find((one) =>
        members.some((other) => other !== one && other.node === one.node),
      );
      await space.client.delete(PersistentVolumeClaim, crowded.name);
      await rig.until((now) => !now.members.some((each) => each.name === crowded.name));
      await rig.expectWhole();
    }
  }
});
