import { expect, test } from "vitest";
import { World } from "../fixtures/world.ts";

function settled(spec = {}) {
  const world = new World(spec);
  expect(world.settle()).toBeUndefined();
  return world;
}

function strike(world: World, fault, ...numbers: number[]) {
  for (const number of numbers) world.instances.get(`db-pg-${number}`).faults.add(fault);
}

test.each([
  [3, [0], true],
  [3, [0, 1], false],
  [2, [0], true],
  [5, [0, 1], true],
  [5, [0, 1, 2], false],
])("of %d instances with %j frozen, a standby is promoted: %s", (replicas, frozen, promotes) => {
  const world = settled({ replicas });
  strike(world, "frozen", ...frozen);
  const step = world.settle();
  expect([world.promotions, step?.reason === "CannotProveSafety"]).toEqual([Number(promotes), !promotes]);
});

test("standbys that are down stay in the list, so commits wait", () => {
  const world = settled();
  const { listed } = world.ledger;
  strike(world, "frozen", 1, 2);
  world.now += 3600_000;
  expect(world.settle().reason).toBe("MembersNotReady");
  world.commit();
  expect([world.ledger.listed, world.acknowledged]).toEqual([listed, []]);
});

test("a lost node's instance is forgotten only once its successor has caught up", () => {
  const world = settled();
  strike(world, "down", 1);
  world.settle();
  world.now += 300_000;
  const proofs = new Set<string>();
  while (world.round()) proofs.add(world.ledger.proof.names.join(" "));
  expect([...proofs]).toEqual(["db-pg-1 db-pg-2", "db-pg-1 db-pg-2 db-pg-3", "db-pg-2 db-pg-3"]);
});

test("a primary whose node is lost is replaced, though the standbys still reach it", () => {
  const world = settled();
  strike(world, "kubelet", 0);
  world.settle();
  expect([world.ledger.primary, world.wrongs]).toEqual(["db-pg-1", []]);
});

test("consent to a loss holds for one timeline, and keeps the volumes of those that did not answer", () => {
  const world = settled({ failover: { after: "2s", acceptDataLossOnTimeline: 1 } });
  strike(world, "frozen", 0, 1);
  expect(world.settle()).toBeUndefined();
  expect(world.acts.filter((act) => ["setAside", "deleteVolume"].includes(act.do))).toEqual(
    ["db-pg-0", "db-pg-1"].map((member) => ({ do: "setAside", member })),
  );
  strike(world, "frozen", 2, 3);
  expect([world.settle().reason, world.promotions]).toEqual(["CannotProveSafety", 1]);
});

test("a target that lacks the shutdown checkpoint is passed over", () => {
  const world = settled();
  world.spec = { ...world.spec, switchTo: "db-pg-2" };
  world.reconcile();
  strike(world, "peers", 2);
  world.settle();
  expect(world.ledger.primary).toBe("db-pg-1");
});

test("a bad image stops at one standby, which alone is changed again", () => {
  const world = settled({ replicas: 5 });
  world.spec = { ...world.spec, image: "bad" };
  expect(world.settle()).toMatchObject({ reason: "RolloutStuck", manner: "blocked" });
  world.spec = { ...world.spec, image: undefined };
  expect(world.settle()).toBeUndefined();
  expect(world.acts.filter((act) => act.do === "stop").map(({ member }) => member)).toEqual([
    "db-pg-1",
    "db-pg-1",
  ]);
});

test("readers follow the load within their limit, and no commit waits for them", () => {
  const world = settled({
    autopilot: { replaceAfter: "5m", maxReaders: 2, queriesPerStandby: 4, removeReadersAfter: "10m" },
  });
  const sizeAt = (load: number, minutes = 0) => {
    world.instances.get("db-pg-1").load = load;
    world.settle();
    world.now += minutes * 60_000;
    world.settle();
    return world.instances.size;
  };
  expect([sizeAt(8), sizeAt(9), sizeAt(99), sizeAt(0, 5), sizeAt(0, 5), sizeAt(0, 10)]).toEqual([
    3, 4, 5, 5, 4, 3,
  ]);
  expect(world.ledger.listed).toMatchObject({ names: ["db-pg-1", "db-pg-2"], acks: 1 });
});

test("an asynchronous cluster promotes what answers, but only after its primary has had time to stop", () => {
  const world = settled({ durability: "Asynchronous" });
  strike(world, "frozen", 0, 1);
  const began = world.now;
  while (world.promotions === 0 && world.now < began + 60_000) world.round();
  expect(world.ledger.primary).toBe("db-pg-2");
  expect(world.now - began).toBeGreaterThan(12_000);
});
