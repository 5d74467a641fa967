import { expect, test } from "vitest";
import { MIB, World } from "../fixtures/world.ts";
import { conditionsOf } from "./conditions.ts";
import { noted } from "./notes.ts";

function running(spec = {}) {
  const world = new World(spec);
  expect(world.settle()).toBeUndefined();
  world.acts.length = 0;
  return world;
}

/** The acts so far, without the bookkeeping. */
const told = ({ acts }: World, ...kinds) =>
  acts
    .filter((act) => kinds.includes(act.do))
    .map((act) => [act.do, act.member ?? act.id ?? act.action].join(" ").trim());
const conditions = (world: World) => conditionsOf(noted(world.observe()));
const pass = (world: World, seconds: number) => {
  for (let left = seconds; left > 0; left -= 10) {
    world.tick(10);
    world.reconcile();
  }
};

test("an upgrade takes a snapshot, and then the followers and the leader in turn", () => {
  const world = running({ version: "3.4.23" });
  world.change({ version: "3.5.16" });
  world.settle();
  expect(told(world, "snapshot", "stop", "moveLeader")).toEqual([
    "snapshot",
    "stop db-2",
    "stop db-1",
    "moveLeader db-1",
    "stop db-0",
  ]);
});

test("a snapshot that fails holds the upgrade back, and one that has gone stale is taken again", () => {
  const world = running();
  world.change({ version: "3.5.17" });
  world.reconcile();
  world.backups[0].problem = "access denied";
  expect(world.reconcile()).toMatchObject({ reason: "UpgradeBackupFailed", manner: "blocked" });
  world.change({ version: "3.5.16" });
  pass(world, 4000);
  world.change({ version: "3.5.17" });
  world.settle();
  expect(told(world, "snapshot", "stop").slice(0, 3)).toEqual(["snapshot", "snapshot", "stop db-2"]);
});

test("a bad image stays with its first member, whatever happens to the others", () => {
  const world = running();
  world.change({ image: "bad" });
  expect(world.settle().reason).toBe("RolloutStuck");
  for (const name of ["db-0", "db-1"]) world.pods.get(name).terminating = true;
  pass(world, 4000);
  expect([...world.pods].map(([name, { launch }]) => `${name} ${launch.settings.image}`).sort()).toEqual([
    "db-0 3.5.16",
    "db-1 3.5.16",
    "db-2 bad",
  ]);
});

test.each([
  ["3.4.23", "3.6.4", "it skips 3.5"],
  ["3.5.16", "3.4.37", "cannot safely go back"],
  ["3.5.16", "3.6.4", "upgrade to 3.5.32"],
  ["3.6.4", "3.7.0", "upgrade to 3.6.11"],
  ["3.7.0", "3.5.32", "cannot safely go back"],
])("from %s, %s is refused, and members are still replaced", (from, to, why) => {
  const world = running({ version: from });
  world.change({ version: to });
  world.volumes.get("db-1").data = undefined;
  expect(world.settle()).toMatchObject({ reason: "VersionRefused", message: expect.stringContaining(why) });
  expect([...world.pods.values()].map(({ launch }) => launch.settings.version)).toEqual([from, from, from]);
});

test("3.6 goes back to 3.5 only once etcd has agreed, and can turn round midway", () => {
  const world = running({ version: "3.6.12" });
  world.change({ version: "3.5.32" });
  while (told(world, "start").length === 0) pass(world, 10);
  expect(told(world, "snapshot", "downgrade", "stop")).toEqual(["snapshot", "downgrade ENABLE", "stop db-2"]);
  world.change({ version: "3.6.12" });
  expect(world.settle()).toBeUndefined();
  expect([told(world, "downgrade").at(-1), world.cluster.minor]).toEqual(["downgrade CANCEL", 6]);
  world.change({ version: "3.5.32" });
  expect([world.settle(), world.cluster.minor, world.up().length]).toEqual([undefined, 5, 3]);
});

test("a member that is down is given its time, counted only while there is a quorum", () => {
  const world = running();
  world.lost = new Set(["db-1", "db-2"]);
  pass(world, 3600);
  world.lost.delete("db-1");
  pass(world, 280);
  expect(told(world, "remove")).toEqual([]);
  pass(world, 40);
  expect(told(world, "remove")).toEqual(["remove db-2"]);
});

test("an operator that can reach no member changes nothing", () => {
  const world = running({ recovery: { from: ["Survivor"], after: "5s" } });
  world.hidden = new Set(world.voters());
  world.change({ options: { "max-txn-ops": 1 }, replicas: 1 });
  pass(world, 3600);
  expect([world.step.reason, world.acts]).toEqual(["Unreachable", []]);
});

test("an operator that has just started gives lost nodes the whole time to return", () => {
  const world = running({ recovery: { from: ["Survivor"] } });
  world.lost = new Set(["db-0", "db-1"]);
  pass(world, 20);
  world.tick(86_400);
  world.watchingSince = world.now;
  pass(world, 590);
  expect([world.step.reason, world.acts]).toEqual(["QuorumLost", []]);
});

test("a recovery is called off if a node returns before a seed is chosen", () => {
  const world = running({ recovery: { from: ["Survivor"], after: "5s" } });
  const { cluster } = world;
  world.lost = new Set(["db-0", "db-1"]);
  while (!world.pods.has("db-3")) pass(world, 10);
  world.lost.delete("db-0");
  expect(world.settle()).toBeUndefined();
  expect([world.clusters, world.ledger.recovery]).toEqual([[cluster], undefined]);
});

test("a backup is preferred to a survivor that had fallen behind it, and a namesake's is never used", () => {
  const world = running({ recovery: { from: ["Survivor", "Backup"], after: "5s" } });
  world.backups.push({ name: "ours", ours: true });
  pass(world, 10);
  world.backups.push({ name: "theirs", ours: false });
  pass(world, 10);
  world.volumes.get("db-2").data.revision = 2;
  world.lost = new Set(["db-0", "db-1"]);
  world.settle();
  expect(world.ledger.recovery.message).toMatch(/^Recovered from ours, taken at 2026/);
});

test("a member that someone else added, or a CORRUPT alarm, stops every change", () => {
  const world = running();
  world.change({ replicas: 1 });
  world.cluster.roster.set("77", { isLearner: false });
  expect(world.settle()).toMatchObject({
    reason: "UnknownMember",
    message: expect.stringContaining("member remove 4d"),
  });
  world.cluster.roster.delete("77");
  world.cluster.alarm = "CORRUPT";
  expect([world.settle().reason, world.acts]).toEqual(["Corrupt", []]);
});

test("a member with another cluster's data is sent no clients", () => {
  const world = running();
  const roster = new Map([["db-2", { isLearner: false }]]);
  world.volumes.get("db-2").data.cluster = { id: "other", roster, leader: "db-2", minor: 5, revision: 1 };
  expect([world.settle().reason, world.pods.get("db-2").inService]).toEqual(["ForeignData", false]);
});

test("waste is defragmented member by member, the leader last, while the cluster stays ready", () => {
  const world = running();
  for (const volume of world.volumes.values()) volume.size = 300 * MIB;
  expect(world.reconcile().manner).toBe("routine");
  world.settle();
  expect(told(world, "defragment", "moveLeader")).toEqual([
    "defragment db-1",
    "defragment db-2",
    "moveLeader db-1",
    "defragment db-0",
  ]);
});

test("nothing is defragmented without room for a second copy", () => {
  const world = running({ storage: { size: "1Gi" } });
  for (const volume of world.volumes.values()) volume.size = 600 * MIB;
  expect([world.settle(), world.acts]).toEqual([undefined, []]);
});

test("NOSPACE is disarmed only after a compaction and every defragmentation", () => {
  const world = running();
  world.cluster.alarm = "NOSPACE";
  for (const volume of world.volumes.values()) volume.size = 2048 * MIB;
  world.settle();
  expect(told(world, "compact", "defragment", "disarm").map((act) => act.split(" ")[0])).toEqual([
    "compact",
    "defragment",
    "defragment",
    "defragment",
    "disarm",
  ]);
});

test.each([
  [{}, 2048, undefined],
  [{ maxQuota: "8Gi" }, 3840, undefined],
  [{ maxQuota: "3Gi", maxSize: "100Gi" }, 3072, undefined],
  [{ maxQuota: "8Gi", maxSize: "10Gi" }, 4096, 8704],
])(
  "with the limits %j, a full quota grows to %i MiB and the volumes to %s",
  ({ maxQuota, maxSize }, quota, volume) => {
    const world = running({ autopilot: { maxQuota }, storage: { maxSize } });
    world.cluster.inUse = 1900 * MIB;
    expect(world.settle()).toBeUndefined();
    expect([...world.pods.values()].map(({ launch }) => launch.settings.quota / MIB)).toEqual([
      quota,
      quota,
      quota,
    ]);
    expect(world.ledger.grownVolume).toBe(volume && volume * MIB);
    expect(conditions(world).SpaceAvailable.status).toBe(quota > 2048);
  },
);

test("a member is slow once it has lagged for a while, and flapping until its outages are old", () => {
  const world = running();
  world.volumes.get("db-1").latency = 1500;
  pass(world, 20);
  expect(conditions(world).MembersStable.status).toBe(true);
  pass(world, 20);
  expect(conditions(world).MembersStable).toMatchObject({
    reason: "MemberSlow",
    message: expect.stringContaining("db-1"),
  });
  for (const volume of world.volumes.values()) volume.latency = 1500;
  expect(conditions(world).MembersStable.status).toBe(true);

  for (const _ of [1, 2, 3]) {
    expect(conditions(world).MembersStable.status).toBe(true);
    world.pods.get("db-2").age = -1;
    pass(world, 60);
  }
  expect(conditions(world).MembersStable.reason).toBe("MemberFlapping");
  pass(world, 1800);
  expect(conditions(world).MembersStable.status).toBe(true);
});

test("volumes that all need a remount get it one at a time, the leader last", () => {
  const world = running();
  for (const pod of world.pods.values()) pod.needsRemount = true;
  expect(world.settle()).toBeUndefined();
  expect(told(world, "stop")).toEqual(["stop db-1", "stop db-2", "stop db-0"]);
});

test("a member that misses one read in the middle of a rollout does not deadlock it", () => {
  const world = running({ replicas: 5 });
  world.change({ version: "3.5.17" });
  while (world.step?.message.startsWith("Restarting db-3") !== true) pass(world, 10);
  world.hidden.add("db-2");
  world.reconcile();
  world.hidden.clear();
  expect(world.settle()).toBeUndefined();
});

test("a member whose address was changed keeps its volume", () => {
  const world = running({ replicas: 1 });
  world.cluster.moved = { "db-0": "https://elsewhere:2380" };
  expect(noted(world.observe()).ledger.members.map(({ phase }) => phase)).toEqual(["voter"]);
});

test("a survivor's copy is used even if its node then goes", () => {
  const world = running({ recovery: { from: ["Survivor", "Backup"], after: "5s" } });
  world.backups.push({ name: "older", ours: true });
  pass(world, 30);
  world.lost = new Set(["db-0", "db-1"]);
  while (!world.pods.has("db-3")) pass(world, 10);
  world.lost.add("db-2");
  world.settle();
  expect(world.ledger.recovery.message).toContain("the volume claim db-2");
});

test("NOSPACE is cleared while deletes go on", () => {
  const world = running();
  world.cluster.alarm = "NOSPACE";
  for (const volume of world.volumes.values()) volume.size = 2048 * MIB;
  for (let round = 0; round < 10; round++) {
    world.cluster.revision++;
    pass(world, 10);
  }
  expect([world.cluster.alarm, told(world, "defragment").length]).toEqual([undefined, 3]);
});

test("a mistyped storage class heals once it is corrected, for a seed or a newcomer", () => {
  const world = new World({ replicas: 1, storage: { className: "bad" } });
  for (const replicas of [1, 2]) {
    world.change({ replicas, storage: { className: "bad" } });
    pass(world, 100);
    expect(world.up()).toHaveLength(replicas - 1);
    world.change({ storage: {} });
    expect([world.settle(), world.up().length]).toEqual([undefined, replicas]);
  }
});
