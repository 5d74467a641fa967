import fc from "fast-check";
import { expect, test } from "vitest";
import { World } from "../fixtures/world.ts";

/** 0 is the primary, and so are most. */
const which = fc.oneof(fc.constant(0), fc.nat(8));
const event = (weight: number, type: string, more = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), which, ...more }),
});
const fault = fc.constantFrom("api", "peers", "frozen", "down", "kubelet");
const events = fc.oneof(
  event(10, "rounds", { count: fc.integer({ min: 1, max: 8 }) }),
  event(10, "commit", { reach: fc.nat(255) }),
  event(6, "turn"),
  event(6, "reconcile", { lasts: fc.nat(3) }),
  event(5, "fault", { fault }),
  event(4, "heal"),
  event(2, "crash"),
  event(1, "wipe"),
  event(1, "wait", { seconds: fc.constantFrom(20, 400) }),
  event(2, "scale", { replicas: fc.integer({ min: 1, max: 6 }) }),
  event(1, "switch"),
  event(1, "update", { image: fc.constantFrom("bad", "one", "two") }),
);
const stories = fc.record({
  replicas: fc.integer({ min: 2, max: 6 }),
  story: fc.array(events, { maxLength: 120, size: "max" }),
});

function play(world: World, story) {
  for (const { type, which, ...more } of story) {
    const names = [...world.instances.keys()];
    const name = which === 0 ? world.ledger.primary : names[which % names.length];
    const instance = world.instances.get(name);
    if (type === "rounds")
      for (let round = 0; round < more.count; round++) {
        world.round();
        world.commit(which);
      }
    if (type === "commit") world.commit(more.reach);
    if (type === "turn") world.turn(name);
    if (type === "reconcile") world.reconcile(more.lasts);
    if (type === "fault") instance.faults.add(more.fault);
    if (type === "heal") instance.faults.clear();
    if (type === "wipe") instance.log = undefined;
    if (type === "crash" || type === "wipe" || more.fault === "down") instance.crash();
    if (type === "wait") world.now += more.seconds * 1000;
    if (type === "scale" || type === "update") world.spec = { ...world.spec, ...more };
    if (type === "switch") world.spec = { ...world.spec, switchTo: name };
  }
}

test("whatever happens, no acknowledged commit is lost, and no deposed primary acknowledges one", () => {
  const totals = { promotions: 0, healed: 0 };
  fc.assert(
    fc.property(stories, ({ replicas, story }) => {
      const world = new World({ replicas });
      world.settle();
      play(world, story);
      for (const { faults } of world.instances.values()) faults.clear();
      world.spec = { ...world.spec, image: "good" };
      const step = world.settle();
      expect(world.wrongs).toEqual([]);
      totals.promotions += world.promotions;
      // Only the loss of volumes can leave it without proof for good.
      if (step && story.some(({ type }) => type === "wipe")) return;
      expect(step).toBeUndefined();
      const { primary, listed, proof } = world.ledger;
      const size = world.spec.replicas;
      expect([world.instances.size, listed.names.length, listed.acks, proof.acks]).toEqual([
        size,
        size - 1,
        size >> 1,
        size >> 1,
      ]);
      for (const [name, { pod, log }] of world.instances) {
        expect([pod.image, pod.role]).toEqual(["good", name === primary ? "primary" : "replica"]);
        expect(world.acknowledged.every((each) => log.includes(each))).toBe(true);
      }
      totals.healed++;
    }),
    { seed: 1, numRuns: 400 },
  );
  expect(totals.promotions).toBeGreaterThan(800);
  expect(totals.healed).toBeGreaterThan(300);
});
