import { randomUUID } from "node:crypto";
import { ConfigMap, Deployment, Event } from "setpoint/kinds";
import { eventually, until } from "setpoint/testing";
import { describe, expect, test } from "vitest";
import { gate, rig } from "../runtime/fixtures/rig.ts";
import { SERVED, scrape } from "./fixtures/scrape.ts";

const { Thing, start } = rig("hot");
type Rig = Awaited<ReturnType<typeof start>>;

const slowdowns = (t: Rig) => t.running().records.flatMap(({ slowed }) => slowed ?? []);
const slowed = (t: Rig) => eventually(() => slowdowns(t)[0]);
const hasWritten = (t: Rig, name: string, count: number) =>
  t.records(name).some(({ writes }) => writes.at(-1)?.diff.some(({ to }) => to === count));

/** Waits for the round after the first delay, and checks that the delay was kept. */
async function expectHeldBack(t: Rig, name = "a") {
  const at = (delay) => t.records(name).find((record) => record.slowed?.delay === delay);
  const later = await eventually(() => at(2000));
  expect(Date.parse(later.startedAt) - Date.parse(at(1000).startedAt)).toBeGreaterThan(950);
}

const deployment = (ctx, value: string) => ({
  metadata: { name: "web" },
  spec: {
    replicas: 0,
    selector: { matchLabels: ctx.labels },
    template: {
      metadata: { labels: ctx.labels },
      spec: { containers: [{ name: "web", image: "web", env: [{ name: "V", value }] }] },
    },
  },
});

describe("a hot loop", () => {
  test("of a random value in a Deployment is slowed and reported, and an edit is still served at once", async () => {
    const t = await start(
      {
        owns: [Deployment],
        async reconcile(_, ctx) {
          await ctx.apply(Deployment, deployment(ctx, randomUUID()));
        },
      },
      SERVED,
    );
    await t.create();
    const field = "spec.template.spec.containers[name=web].env[name=V].value";
    const { message, ...found } = await slowed(t);
    expect(found).toMatchObject({ type: "loop", object: { kind: "Deployment", name: "web" }, field });
    await expectHeldBack(t);

    const { logs } = t.running();
    expect(logs.filter(({ reason }) => reason === "HotLoop")).toMatchObject([
      { level: "warn", message, field },
    ]);
    const event = await eventually(async () =>
      (await t.client.list(Event)).items.find(({ reason }) => reason === "HotLoop"),
    );
    expect(event).toMatchObject({ type: "Warning", message, involvedObject: { kind: "Thing", name: "a" } });
    expect(await scrape(logs)).toMatchObject({
      'setpoint_slowdowns_total{controller="thing",type="loop"}': 1,
      'setpoint_slowed_objects{controller="thing",type="loop"}': 1,
    });

    // Had they been held, these would have taken minutes, as the delay doubles.
    for (let n = 0; n < 8; n++) {
      await t.edit({ mode: `edit-${n}` });
      await t.ready();
    }
    expect(Math.max(...slowdowns(t).map(({ delay }) => delay))).toBeLessThan(30_000);
  });

  test("of a timestamp written through ctx.client ends when its cause does", async () => {
    const t = await start(
      {
        permissions: [{ kind: Thing, verbs: ["patch"] }],
        async reconcile({ spec }, ctx) {
          if (spec.mode === "mended") return;
          await ctx.client.patch(Thing, "a", {
            metadata: { annotations: { "x.io/at": String(performance.now()) } },
          });
        },
      },
      SERVED,
    );
    await t.create();
    expect((await slowed(t)).field).toBe('metadata.annotations["x.io/at"]');
    await expectHeldBack(t);
    await t.edit({ mode: "mended" });
    expect(
      (await eventually(() => t.records().find(({ generation }) => generation === 2))).slowed,
    ).toBeUndefined();
    expect((await scrape(t.running().logs))['setpoint_slowed_objects{controller="thing",type="loop"}']).toBe(
      0,
    );
  });

  test("of timestamps in the status of objects that read each other", async () => {
    const t = await start({
      reads: [Thing],
      async reconcile(_, ctx) {
        await ctx.list(Thing);
        ctx.status({ note: String(performance.now()) });
      },
    });
    for (const name of "abc") await t.create({}, name);
    const { object, field } = await slowed(t);
    expect(field).toBe("status.note");
    await expectHeldBack(t, object.name);
  });

  test.for(["ab", "abc"])("round the objects %s stays slowed when the reply to b is late", async (ring) => {
    let late;
    const t = await start({
      reads: [Thing],
      async reconcile({ metadata: { name }, spec }, ctx) {
        const before = ring.at(ring.indexOf(name) - 1);
        const count = (await ctx.get(Thing, before))?.status?.count;
        if (count === undefined) return spec.mode === "go" ? ctx.status({ count: 100 }) : undefined;
        // One at a time, so that "a" is the first to be slowed.
        if (!late) await eventually(() => hasWritten(t, before, count));
        if (name === "b" && slowdowns(t).length > 0) late ??= t.proxy.holdReply({ verb: "patch", name });
        ctx.status({ count: count + 1 });
      },
    });
    for (const name of ring) await t.create({}, name);
    await t.barrier();
    await t.edit({ mode: "go" });
    const [first, next] = await eventually(() => {
      const rounds = t.records().filter((record) => record.slowed);
      return rounds.length > 1 && rounds;
    });
    expect(late.hits).toHaveLength(1);
    expect(Date.parse(next.startedAt) - Date.parse(first.startedAt)).toBeGreaterThan(950);
  });

  test("is still seen when another object answers with many writes during one reconcile", async () => {
    let heard = gate();
    const t = await start({
      reads: [Thing],
      async reconcile({ metadata: { name }, spec }, ctx) {
        const count = (await ctx.get(Thing, name === "b" ? "a" : "b"))?.status?.count;
        // Only the watch wakes "c", so waiting for it keeps the events from falling behind the writes.
        if (name === "c") return heard.open();
        if (count === undefined) return spec.mode === "go" ? ctx.status({ count: 100 }) : undefined;
        for (let n = 0; name === "b" && count > 104 && n < 10; n++) {
          ctx.status({ step: `${count}.${n}` });
          heard = gate();
          await ctx.persist();
          await heard.opened;
        }
        ctx.status({ count: count + 1 });
        if (name === "b") return;
        await ctx.persist();
        await eventually(() => hasWritten(t, "b", count + 2));
      },
    });
    for (const name of "abc") await t.create({}, name);
    await t.barrier();
    await t.edit({ mode: "go" });
    const record = await eventually(() => t.records().find((each) => each.slowed));
    expect(record.slowed).toMatchObject({ type: "loop", field: "status.count" });
  });

  test("of a child with a random name", async () => {
    const t = await start({
      owns: [ConfigMap],
      async reconcile(_, ctx) {
        await ctx.apply(ConfigMap, { metadata: { name: randomUUID() } });
      },
    });
    await t.create();
    await t.ready();
    await t.edit({ mode: "again" });
    expect(await slowed(t)).toMatchObject({
      type: "loop",
      object: { kind: "ConfigMap" },
      field: "metadata.name",
    });
    await expectHeldBack(t);
  });

  test("never starts from a timestamp in the object's own status", async () => {
    const t = await start({ reconcile: (_, ctx) => ctx.status({ note: String(performance.now()) }) });
    await t.create();
    await t.ready();
    await t.barrier();
    expect(t.records()).toHaveLength(1);
  });
});

describe("a fight", () => {
  const rival = { fieldManager: "rival" };

  test("over a child's field is repaired at once five times, then slowed, and names the other manager", async () => {
    const t = await start({
      owns: [ConfigMap],
      async reconcile(_, ctx) {
        await ctx.apply(ConfigMap, { metadata: { name: "c" }, data: { key: "ours" } });
      },
    });
    await t.create();
    await t.ready();
    for (let n = 1; n <= 6; n++) {
      await t.client.patch(ConfigMap, "c", { data: { key: `theirs-${n}` } }, rival);
      await until(t.client, ConfigMap, "c", ({ data }) => data.key === "ours");
    }
    await expectHeldBack(t);
    const repairs = t.records().filter(({ writes }) => writes[0]?.action === "repaired");
    expect(repairs.map((record) => record.slowed?.delay)).toEqual([...Array(4), 1000, 2000]);
    expect(await slowed(t)).toMatchObject({
      type: "fight",
      object: { name: "c" },
      field: "data.key",
      manager: "rival",
    });
    const event = await eventually(async () =>
      (await t.client.list(Event)).items.find(({ reason }) => reason === "FieldFight"),
    );
    expect(event.message).toContain(`"rival" keeps changing data.key of ConfigMap ${t.namespace}/c`);
  });

  test("over a field of the status", async () => {
    const t = await start({ reconcile: (_, ctx) => ctx.status({ note: "ours" }) });
    await t.create();
    await t.ready();
    for (let n = 1; n <= 6; n++) {
      await t.client.patch(Thing, "a", { status: { note: "theirs" } }, { ...rival, subresource: "status" });
      await until(t.client, Thing, "a", ({ status }) => status.note === "ours");
    }
    expect(await slowed(t)).toMatchObject({ type: "fight", field: "status.note", manager: "rival" });
    await expectHeldBack(t);
  });
});

describe("an ordinary busy object is never slowed", () => {
  const ROUNDS = 45;
  const stamp = (ctx) => ctx.status({ step: String(performance.now()) });

  test("when it is edited constantly, and each edit rolls a Deployment", async () => {
    const t = await start({
      owns: [Deployment],
      async reconcile({ spec }, ctx) {
        await ctx.apply(Deployment, deployment(ctx, spec.mode));
        stamp(ctx);
      },
    });
    await t.create();
    for (let n = 0; n < ROUNDS; n++) {
      await t.edit({ mode: `m${n}` });
      await t.ready();
    }
    expect(t.records().length).toBeGreaterThan(ROUNDS);
    expect(slowdowns(t)).toEqual([]);
  });

  test("when it mirrors a child that someone else keeps changing, or follows another busy object", async () => {
    const t = await start({
      owns: [ConfigMap],
      reads: [Thing],
      async reconcile({ metadata: { name } }, ctx) {
        stamp(ctx);
        if (name === "b") return ctx.status({ note: (await ctx.get(Thing, "a"))?.status?.note ?? "" });
        const { data } = await ctx.apply(ConfigMap, { metadata: { name: "c" }, data: { ours: "1" } });
        ctx.status({ note: data.theirs ?? "" });
      },
    });
    for (const name of "ab") await t.create({}, name);
    await t.ready();
    for (let n = 0; n < ROUNDS; n++) {
      await t.client.patch(ConfigMap, "c", { data: { theirs: `${n}` } });
      await until(t.client, Thing, "b", ({ status }) => status.note === `${n}`);
    }
    expect(slowdowns(t)).toEqual([]);
  });

  test("when it works through a long list one step at a time, each waking the next", async () => {
    const t = await start({
      owns: [ConfigMap],
      async reconcile({ spec }, ctx) {
        if (spec.mode === "normal")
          for (let n = 0; n < ROUNDS; n++) await ctx.create(ConfigMap, { metadata: { name: `c${n}` } });
        const children = await ctx.children(ConfigMap);
        if (spec.mode === "drain" && children[0]) await ctx.delete(ConfigMap, children[0]);
        ctx.status({ count: children.length });
      },
    });
    await t.create();
    await t.ready();
    await t.edit({ mode: "drain" });
    await until(t.client, Thing, "a", ({ status }) => status.count === 0);
    expect(slowdowns(t)).toEqual([]);
  });
});
