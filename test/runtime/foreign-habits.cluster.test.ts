// What an operator needs when it stands in for another tool's.
import { ConfigMap } from "setpoint/kinds";
import { eventually, untilGone } from "setpoint/testing";
import { expect, test } from "vitest";
import { gate, rig } from "./fixtures/rig.ts";

const { start, Thing } = rig("habits");

test("a named finalizer is added, and removed once finalize has run", async () => {
  let finalized = false;
  const { client, create, ready } = await start({
    finalizer: "example.com/cleanup",
    reconcile() {},
    finalize: () => void (finalized = true),
  });
  await create();
  expect((await ready()).metadata.finalizers).toEqual(["example.com/cleanup"]);
  await client.delete(Thing, "a");
  await untilGone(client, Thing, "a");
  expect(finalized).toBe(true);
});

test("an object with childMarks is a child that is watched and not pruned", async () => {
  let made = 0;
  const { client, create, ready } = await start({
    owns: [ConfigMap],
    async reconcile(_, ctx) {
      if ((await ctx.children(ConfigMap)).length > 0) return;
      await ctx.client.create(ConfigMap, { metadata: { name: "a", ...ctx.childMarks() } });
      made++;
    },
  });
  await create();
  await ready();
  await client.delete(ConfigMap, "a");
  await eventually(() => made === 2);
});

test("a background requeue waits behind a later edit", async () => {
  const order: string[] = [];
  const blocking = gate();
  const { create } = await start({
    concurrency: 1,
    reads: [Thing],
    async reconcile({ metadata: { name } }, ctx) {
      order.push(name);
      if (name === "periodic") ctx.requeueAfter(1, { background: true });
      if (name !== "blocker") return;
      // Holds the only worker until the edit is in the cache, and so in the queue.
      blocking.open();
      await eventually(() => ctx.get(Thing, "edit"));
    },
  });
  await create({}, "periodic");
  await create({}, "blocker");
  await blocking.opened;
  await create({}, "edit");
  const afterBlocker = () => order.slice(order.indexOf("blocker") + 1);
  await eventually(() => afterBlocker().includes("periodic"));
  expect(afterBlocker()[0]).toBe("edit");
});
