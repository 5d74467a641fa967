import fc from "fast-check";
import { expect, test } from "vitest";
import { World } from "../fixtures/world.ts";
import { quorumOf } from "./facts.ts";

const which = fc.nat(6);
const events = fc.oneof(
  { weight: 12, arbitrary: fc.record({ type: fc.constant("run"), rounds: fc.integer({ min: 1, max: 12 }) }) },
  { weight: 4, arbitrary: fc.record({ type: fc.constant("crash"), lasts: fc.nat(2) }) },
  { weight: 2, arbitrary: fc.record({ type: fc.constant("wait"), seconds: fc.constantFrom(30, 400, 4000) }) },
  {
    weight: 5,
    arbitrary: fc.record({
      type: fc.constantFrom("kill", "evict", "wipe", "lose", "hide", "unclaim"),
      which,
    }),
  },
  fc.record({ type: fc.constantFrom("return", "resize") }),
  { weight: 3, arbitrary: fc.record({ type: fc.constant("blink"), which }) },
  {
    weight: 2,
    arbitrary: fc.record({
      type: fc.constant("spec"),
      spec: fc.record({ replicas: fc.integer({ min: 1, max: 7 }) }),
    }),
  },
  {
    weight: 3,
    arbitrary: fc.record({
      type: fc.constant("spec"),
      spec: fc.record({
        version: fc.constantFrom("3.4.23", "3.4.27", "3.5.16", "3.6.4"),
        image: fc.constantFrom(undefined, undefined, "bad"),
      }),
    }),
  },
);
const stories = fc.record({
  replicas: fc.integer({ min: 1, max: 7 }),
  story: fc.array(events, { maxLength: 60, size: "max" }),
});

/** Plays a story. Resolves to whether the faults alone ever left too few volumes for a quorum. */
function play(world: World, story) {
  let doomed = false;
  for (const event of story) {
    const names = [...world.pods.keys()];
    const name = names[event.which % names.length];
    const [pod, volume] = [world.pods.get(name), world.volumes.get(name)];
    if (event.type === "run") {
      for (let round = 0; round < event.rounds; round++) {
        world.reconcile();
        world.tick();
      }
    }
    if (event.type === "crash") world.reconcile(event.lasts);
    if (event.type === "resize") for (const each of world.pods.values()) each.needsRemount = true;
    if (pod && event.type === "blink" && !world.hidden.has(name)) {
      world.hidden.add(name);
      world.reconcile();
      world.hidden.delete(name);
    }
    if (event.type === "spec") world.change(event.spec);
    if (event.type === "return") [world.lost, world.hidden] = [new Set(), new Set()];
    if (pod && event.type === "kill") pod.age = -2;
    if (pod && event.type === "evict") pod.terminating = true;
    if (pod && event.type === "wipe" && pod.launch.mode !== "seed") volume.data = undefined;
    if (pod && event.type === "unclaim") volume.deleting = true;
    if (pod && event.type === "lose") world.lost.add(name);
    if (pod && event.type === "hide") world.hidden.add(name);
    world.tick(event.seconds);
    const intact = world
      .voters()
      .filter((each) => world.volumes.get(each)?.data && !world.volumes.get(each).deleting);
    doomed ||= event.which !== undefined && intact.length < quorumOf(world.voters().length);
  }
  [world.lost, world.hidden] = [new Set(), new Set()];
  return doomed;
}

/** A spec that any cluster can reach from where it is. */
function mend(world: World) {
  const versions = world.ledger.members.map(({ settings }) => settings.version);
  world.change({ image: undefined, version: versions.includes("3.5.16") ? "3.5.16" : "3.4.27" });
}

function expectSound(world: World) {
  const { cluster, spec } = world;
  expect([world.up().length, cluster.roster.size, world.pods.size]).toEqual([
    spec.replicas,
    spec.replicas,
    spec.replicas,
  ]);
  for (const { launch, inService } of world.pods.values())
    expect([launch.mode, launch.settings.version, inService]).toEqual(["serve", spec.version, true]);
  const [ledger, acts] = [world.ledger, world.acts.length];
  world.tick(60);
  world.reconcile();
  expect([world.ledger, world.acts.length]).toEqual([ledger, acts]);
}

test("whatever happens, no act endangers data, and a cluster that has its volumes becomes sound and then rests", () => {
  let healed = 0;
  fc.assert(
    fc.property(stories, ({ replicas, story }) => {
      const world = new World({ replicas, version: "3.4.23" });
      world.settle();
      const { cluster } = world;
      const doomed = play(world, story);
      mend(world);
      expect(world.clusters).toEqual([cluster]);
      if (doomed) return;
      expect(world.settle()).toBeUndefined();
      expect(world.clusters).toEqual([cluster]);
      expectSound(world);
      healed++;
    }),
    { seed: 1, numRuns: 200 },
  );
  expect(healed).toBeGreaterThan(60);
});

test("a cluster forms once, whatever befalls its seed", () => {
  fc.assert(
    fc.property(stories, ({ replicas, story }) => {
      const world = new World({ replicas, version: "3.4.23" });
      play(world, story.slice(0, 12));
      expect(world.clusters.length).toBeLessThan(2);
    }),
    { seed: 2, numRuns: 200 },
  );
});

test("with consent, a recovery takes the best survivor and keeps every old volume", () => {
  const losses = fc.record({
    replicas: fc.integer({ min: 3, max: 7 }),
    behind: fc.array(fc.nat(5), { minLength: 7, maxLength: 7 }),
    crashes: fc.array(fc.nat(3), { maxLength: 25 }),
  });
  fc.assert(
    fc.property(losses, ({ replicas, behind, crashes }) => {
      const world = new World({ replicas, recovery: { from: ["Survivor"], after: "1m" } });
      world.settle();
      const old = world.voters();
      const survivors = old.slice(-(quorumOf(replicas) - 1));
      for (const [at, name] of old.entries()) {
        if (survivors.includes(name)) world.volumes.get(name).data.revision -= behind[at];
        else if (at % 2) world.lost.add(name);
        else world.volumes.get(name).data = undefined;
      }
      const best = Math.max(...survivors.map((name) => world.volumes.get(name).data.revision));
      for (const lasts of crashes) {
        world.tick(30);
        world.reconcile(lasts);
      }
      world.tick();
      expect(world.settle()).toBeUndefined();
      world.lost.clear();
      world.tick();
      expect(world.ledger.recovery.message).toContain(`after revision ${best} may`);
      expect(old.map((name) => world.volumes.get(name).setAside)).toEqual(old.map(() => true));
      expectSound(world);
    }),
    { seed: 3, numRuns: 100 },
  );
});
