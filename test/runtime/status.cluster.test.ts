import { controller, operator, TerminalError } from "setpoint";
import { ConfigMap, Event, Namespace, ServiceAccount } from "setpoint/kinds";
import { eventually, until, untilCondition, untilGone } from "setpoint/testing";
import { describe, expect, test } from "vitest";
import { conditionOf, gate, rig } from "./fixtures/rig.ts";

const { Thing, start, cluster } = rig("status");
const states = ({ status }) =>
  Object.fromEntries(status.conditions.map(({ type, status }) => [type, status]));
const statusWrites = (t) => t.writes().filter(({ subresource }) => subresource === "status");

describe("6. status is standard", () => {
  test("each way of ending gives its kstatus conditions, in one write", async () => {
    const t = await start({
      reconcile({ spec: { mode } }, ctx) {
        ctx.status({ note: mode });
        ctx.status({ count: 1 });
        if (mode === "wait") return ctx.waiting("waiting for the database");
        if (mode === "throw") throw new Error("It broke.");
        if (mode === "stall") throw new TerminalError("Hopeless", "It cannot work.");
      },
    });
    expect((await t.create({ mode: "wait" })).status).toEqual({ observedGeneration: -1 });
    const waiting = await t.notReady("WaitingForTheDatabase");
    expect(states(waiting)).toEqual({ Ready: "False", Reconciling: "True" });
    await t.edit({ mode: "throw" });
    const failed = await t.notReady("ReconcileFailed");
    expect(failed.status).toMatchObject({ note: "throw", count: 1, observedGeneration: 2 });
    expect(conditionOf(failed, "Ready")).toMatchObject({
      message: "It broke.",
      lastTransitionTime: conditionOf(waiting, "Ready").lastTransitionTime,
    });
    await t.edit({ mode: "stall" });
    expect(states(await t.notReady("Hopeless"))).toEqual({ Ready: "False", Stalled: "True" });
    await t.edit({ mode: "fine" });
    expect(states(await t.ready())).toEqual({ Ready: "True" });
    expect(statusWrites(t)).toHaveLength(4);
  });

  test("fields merge into the stored status, null removes one, and others' conditions survive a race", async () => {
    const t = await start({
      reconcile({ spec }, ctx) {
        ctx.status(spec.mode === "normal" ? { note: "first", step: "kept" } : { note: null });
        ctx.condition("Backed", spec.mode === "normal" ? { status: true, reason: "Done" } : null);
      },
    });
    await t.create();
    expect(states(await t.ready())).toEqual({ Ready: "True", Backed: "True" });
    const held = t.proxy.holdRequest({ subresource: "status" });
    await t.edit({ mode: "next" });
    await held.fired();
    const theirs = {
      type: "Audited",
      status: "True",
      reason: "Yes",
      message: "",
      lastTransitionTime: "2020-01-01T00:00:00Z",
    };
    await t.client.patch(Thing, "a", [{ op: "add", path: "/status/conditions/-", value: theirs }], {
      subresource: "status",
    });
    held.release();
    const thing = await t.ready();
    expect(thing.status).not.toHaveProperty("note");
    expect(thing.status.step).toBe("kept");
    expect(states(thing)).toEqual({ Ready: "True", Audited: "True" });
  });

  test("a status never lands on a recreated object", async () => {
    const t = await start({ reconcile: ({ spec }, ctx) => ctx.status({ [spec.mode]: "set" }) });
    const held = t.proxy.holdRequest({ subresource: "status" });
    await t.create({ mode: "step" });
    await held.fired();
    await t.client.delete(Thing, "a");
    await t.create({ mode: "note" });
    held.release();
    const { status } = await t.ready();
    expect(status.note).toBe("set");
    expect(status).not.toHaveProperty("step");
  });

  test("persist stores an intent before the act, and refuses one decided on a stale object", async () => {
    const [reached, go] = [gate(), gate()];
    const acts = [];
    const t = await start({
      async reconcile({ spec }, ctx) {
        reached.open();
        await go.opened;
        if (spec.mode === "cancelled") return;
        ctx.status({ step: spec.mode });
        await ctx.persist();
        acts.push((await t.client.get(Thing, "a")).status.step);
      },
    });
    await t.create({ mode: "stale" });
    await reached.opened;
    await t.edit({ mode: "cancelled" });
    go.open();
    expect((await t.ready()).status).not.toHaveProperty("step");
    expect(t.records()[0].result).toBe("superseded");
    await t.edit({ mode: "risky" });
    await t.ready();
    expect(acts).toEqual(["risky"]);
    t.proxy.clearLog();
    await t.touch();
    expect(t.writes()).toEqual([]);
  });

  test("a status that the server refuses is reported in the conditions", async () => {
    const t = await start({ reconcile: (_, ctx) => ctx.status({ count: -1 }) });
    await t.create();
    expect(conditionOf(await t.notReady("StatusRefused"), "Ready").message).toMatch(
      /invalid: (status\.)?count: Invalid value: -1/,
    );
  });

  test("a status field that the server drops is not sent again", async () => {
    const t = await start({ reconcile: (_, ctx) => ctx.status({ undeclared: "x" }) });
    await t.create();
    await t.ready();
    await t.touch();
    expect(statusWrites(t)).toHaveLength(1);
  });

  test("a controller of a built-in, cluster-scoped kind makes children and writes no status", async () => {
    const space = await cluster().namespace();
    const proxy = await cluster().proxy();
    const namespaces = controller(Namespace, {
      selector: { "kubernetes.io/metadata.name": space.name },
      owns: [ServiceAccount],
      async reconcile({ metadata }, ctx) {
        await ctx.apply(ServiceAccount, { metadata: { name: "robot", namespace: metadata.name } });
      },
    });
    await using running = await cluster().run(
      operator({ name: "status-builtin", controllers: [namespaces] }),
      { proxy },
    );
    await running.idle();
    expect((await space.client.get(ServiceAccount, "robot")).metadata.ownerReferences[0].kind).toBe(
      "Namespace",
    );
    expect(proxy.writes().map(({ resource }) => resource)).toEqual(["serviceaccounts"]);
  });
});

describe("7. failure is ordinary", () => {
  test("a throw is retried with growing delays and one Event; a terminal error waits for a change", async () => {
    const t = await start({
      reads: [ConfigMap],
      async reconcile({ spec }, ctx) {
        if (spec.mode === "throw") throw "not even an Error";
        if (!(await ctx.get(ConfigMap, "x"))) throw new TerminalError("Missing");
      },
    });
    await t.create({ mode: "throw" });
    await eventually(() => t.records().length >= 4);
    const delays = t
      .records()
      .map(({ nextIn }) => nextIn)
      .slice(0, 4);
    expect(delays).toEqual(delays.toSorted((a, b) => a - b));
    expect(delays[3]).toBeGreaterThan(delays[0] * 4);
    const events = await eventually(
      async () => (await t.client.list(Event)).items.filter(({ type }) => type === "Warning")[0],
    );
    expect(events).toMatchObject({ message: "not even an Error", count: 1, involvedObject: { name: "a" } });

    await t.edit({ mode: "stall" });
    await t.notReady("Missing");
    await t.barrier();
    expect(t.records().at(-1)).toMatchObject({ result: "stalled", nextIn: undefined });
    await t.client.create(ConfigMap, { metadata: { name: "x" } });
    await t.ready();
  });

  test("a malformed or hanging object does not stop the others, and a late reconcile cannot write", async () => {
    const release = gate();
    const late = [];
    const t = await start({
      owns: [ConfigMap],
      concurrency: 1,
      timeout: "1s",
      async reconcile({ spec }, ctx) {
        if (spec.mode !== "hang") return;
        await release.opened;
        late.push([
          ctx.signal.aborted,
          await ctx.apply(ConfigMap, { metadata: { name: "late" } }).catch(() => "refused"),
        ]);
      },
    });
    await t.create({ mode: "hang" });
    await t.create({ even: 3 }, "odd");
    await t.create({}, "good");
    await t.ready("good");
    expect(conditionOf(await t.notReady("InvalidSpec", "odd"), "Stalled").message).toMatch(
      /spec\.even.*must be even/,
    );
    await t.notReady("DeadlineExceeded");
    await t.edit({ mode: "normal" });
    await t.ready();
    release.open();
    expect(await eventually(() => late[0])).toEqual([true, "refused"]);
    expect(await t.client.find(ConfigMap, "late")).toBeUndefined();
  });

  test("the finalizer is stored before the first reconcile, and goes only after cleanup succeeds", async () => {
    let cleanup = "throw";
    const stored = [];
    const t = await start({
      reconcile: async () => void stored.push((await t.client.get(Thing, "a")).metadata.finalizers),
      finalize(_, ctx) {
        if (cleanup === "throw") throw new Error("Not yet.");
        if (cleanup === "wait") return ctx.waiting("Draining");
      },
    });
    await t.client.create(Thing, { metadata: { name: "a", finalizers: ["example.com/theirs"] } });
    await t.ready();
    expect(stored[0]).toEqual(["example.com/theirs", "setpoint.dev/status.thing"]);
    await t.client.delete(Thing, "a");
    await t.notReady("ReconcileFailed");
    cleanup = "wait";
    expect((await t.notReady("Draining")).metadata.finalizers).toHaveLength(2);
    cleanup = "done";
    await until(t.client, Thing, "a", ({ metadata }) => metadata.finalizers.join() === "example.com/theirs");
    await t.client.patch(Thing, "a", { metadata: { finalizers: null } });
    await untilGone(t.client, Thing, "a");
  });
});

describe("the loop", () => {
  test("the pause annotation stops reconciles until it is removed", async () => {
    const t = await start({ reconcile: ({ spec }, ctx) => ctx.status({ note: spec.mode }) });
    await t.create();
    await t.ready();
    await t.client.patch(Thing, "a", {
      metadata: { annotations: { "setpoint.dev/paused": "true" } },
      spec: { mode: "new" },
    });
    const paused = await untilCondition(t.client, Thing, "a", { type: "Paused" });
    expect(paused.status).toMatchObject({ note: "normal", observedGeneration: 1 });
    await t.client.patch(Thing, "a", { metadata: { annotations: null } });
    const resumed = await t.ready();
    expect([resumed.status.note, states(resumed)]).toEqual(["new", { Ready: "True" }]);
  });

  test("timers and outside triggers wake an object, and a trigger that throws starts again", async () => {
    const contexts = [];
    const t = await start({
      triggers: [
        (context) => (contexts.push(context) === 1 ? Promise.reject(new Error("Not up.")) : undefined),
      ],
      reconcile: (_, ctx) => (t.records().length === 0 ? ctx.requeueAfter("20ms") : undefined),
    });
    await t.create();
    await eventually(() => contexts[1] && t.records()[1]);
    contexts[1].wake({ name: "a", namespace: t.namespace });
    contexts[1].wake({ name: "absent", namespace: t.namespace });
    await t.running().idle();
    expect(t.running().records.map(({ causes }) => causes[0].type)).toEqual(["created", "timer", "trigger"]);
    await t.running().stop();
    expect(contexts[1].signal.aborted).toBe(true);
  });

  test("repeated Events raise a count, and a flood is dropped", async () => {
    const t = await start({
      reconcile(_, ctx) {
        for (let i = 0; i < 100; i++) ctx.event("Scaled", "Again.");
      },
    });
    await t.create();
    await t.ready();
    await t.running().idle();
    expect((await t.client.list(Event)).items).toMatchObject([
      { type: "Normal", reason: "Scaled", count: 25 },
    ]);
  });

  test("a stop lets a reconcile finish within the grace, and aborts one that does not without blaming it", async () => {
    const finish = gate();
    const signals = {};
    const t = await start(
      {
        reconcile({ metadata: { name } }, ctx) {
          signals[name] = ctx.signal;
          return name === "a" ? finish.opened : gate().opened;
        },
      },
      { grace: "3s" },
    );
    await t.create();
    await t.create({}, "stuck");
    await eventually(() => signals.a && signals.stuck);
    const stopped = t.running().stop();
    finish.open();
    await stopped;
    expect([signals.a.aborted, signals.stuck.aborted]).toEqual([false, true]);
    expect(states(await t.client.get(Thing, "a"))).toEqual({ Ready: "True" });
    expect((await t.client.get(Thing, "stuck")).status).toEqual({ observedGeneration: -1 });
  });
});
