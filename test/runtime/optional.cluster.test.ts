import { controller, kind, operator, optional, resource, z } from "setpoint";
import { CustomResourceDefinition } from "setpoint/kinds";
import { eventually, until, untilGone } from "setpoint/testing";
import { expect, test } from "vitest";
import { rig } from "./fixtures/rig.ts";

const { Thing, start, cluster } = rig("optional");

/** Someone else's kind, whose CRD the test installs and removes. */
function foreign(name: string) {
  const defined = resource({
    group: `${name}.optional.test`,
    version: "v1",
    kind: "Monitor",
    spec: z.object({}),
  });
  const { apiVersion, plural, group } = defined;
  return {
    Monitor: kind({ apiVersion, kind: "Monitor", plural, namespaced: true }),
    install: () => cluster().client.applyObject(defined.definition.crd()),
    remove: async () => {
      await cluster().client.delete(CustomResourceDefinition, `${plural}.${group}`);
      await untilGone(cluster().client, CustomResourceDefinition, `${plural}.${group}`);
    },
  };
}

test("an optional kind reads as empty, and is owned and watched for as long as its CRD exists", async () => {
  const { Monitor, install, remove } = foreign("owned");
  const { client, create, proxy, running } = await start({
    owns: [optional(Monitor)],
    reads: [optional(Monitor)],
    async reconcile({ metadata: { name } }, ctx) {
      if (ctx.serves(Monitor)) await ctx.apply(Monitor, { metadata: { name }, spec: {} });
      ctx.status({ note: `${ctx.serves(Monitor)} ${(await ctx.list(Monitor)).length}` });
    },
  });
  const shows = (note: string) => until(client, Thing, "a", ({ status }) => status?.note === note);
  await create();
  await shows("false 0");
  expect(running().logs.filter(({ level }) => level !== "info")).toEqual([]);

  for (let round = 0; round < 2; round++) {
    await install();
    await shows("true 1");
    await client.create(Monitor, { metadata: { name: "strangers" }, spec: {} });
    await shows("true 2");
    // The server can let a repair in just after it has emptied the kind, and then waits a minute for it to go.
    const repairs = proxy.holdRequest({ verb: "write", kind: Monitor, times: Infinity });
    await remove();
    repairs.release();
    await shows("false 0");
  }
});

test("applying a kind that is not served says so", async () => {
  const { Monitor } = foreign("absent");
  const { create, notReady } = await start({
    owns: [optional(Monitor)],
    reconcile: async (_thing, ctx) => {
      await ctx.apply(Monitor, { metadata: { name: "a" } });
    },
  });
  await create();
  expect(JSON.stringify((await notReady("KindNotServed")).status)).toContain("monitors.absent.optional.test");
});

test("a controller of an optional kind starts without it, and works once it comes", async () => {
  const { Monitor, install, remove } = foreign("primary");
  const space = await cluster().namespace();
  const run = await space.run(
    operator({ name: "monitors", controllers: [controller(optional(Monitor), { reconcile() {} })] }),
  );
  await install();
  await eventually(() => space.client.create(Monitor, { metadata: { name: "a" }, spec: {} }));
  await eventually(() => run.records.length > 0);
  expect(run.records[0]).toMatchObject({ object: { name: "a" }, result: "ready" });
  await remove();
});

test("a kind that one declaration needs is not optional for another", async () => {
  const { Monitor } = foreign("needed");
  await expect(start({ owns: [optional(Monitor)], reads: [Monitor], reconcile() {} })).rejects.toThrow(
    "Cannot watch monitors.needed.optional.test",
  );
});
