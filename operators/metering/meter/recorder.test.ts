import fc from "fast-check";
import { expect, test } from "vitest";
import { openPeriodOf } from "../controllers/report.ts";
import { charge, decimalOf } from "../store/prices.ts";
import { callerOf, ticketFor } from "../tickets.ts";
import { podItems } from "./items.ts";
import { lineageOf, Owners } from "./owners.ts";
import { Recorder } from "./recorder.ts";
import { rated } from "./use.ts";

const object = (name, more = {}) => ({ metadata: { name, uid: name, namespace: "shop", ...more } });
const ownedBy = (apiVersion, kind, name) => ({
  ownerReferences: [{ apiVersion, kind, name, uid: name, controller: true }],
});
const lineage = lineageOf("Pod", object("p"));

/** A recorder with a database that is only a sum. */
function rig(since = 0) {
  const self = {
    recorder: new Recorder(),
    progress: { since, cursors: {} },
    totals: {} as Record<string, number>,
    flush(now, { use, lands = true } = {}) {
      const batch = self.recorder.batch(self.progress, {
        now,
        owners: new Owners(),
        useOf: () => use,
        sampledFrom: now - 20,
      });
      if (!lands) return;
      for (const { from, to, rates } of batch.accruals)
        for (const [name, rate] of Object.entries(rates))
          self.totals[name] = (self.totals[name] ?? 0) + rate * (to - from);
      self.progress = { since, cursors: batch.cursors };
      batch.confirm();
    },
  };
  return self;
}

test("each Pod is billed for exactly its life, through crashes, failed writes and late news", () => {
  const pods = fc.array(
    fc.record({
      start: fc.nat(50),
      length: fc.nat(40),
      late: fc.nat(5),
      cpu: fc.integer({ min: 1, max: 4000 }),
    }),
    { maxLength: 6 },
  );
  const beats = fc.array(fc.constantFrom("none", "flush", "fail", "crash"), {
    minLength: 100,
    maxLength: 100,
  });
  fc.assert(
    fc.property(pods, beats, (all, story) => {
      const meter = rig();
      for (const [now, beat] of [...story, "flush"].entries()) {
        if (beat === "crash") meter.recorder = new Recorder();
        for (const [at, { start, length, late, cpu }] of all.entries()) {
          const end = now >= start + length + late ? start + length : undefined;
          if (now >= start + late)
            meter.recorder.see({ id: `${at}`, lineage, start, end, pod: { cpu, memory: 0 } }, now);
        }
        if (beat === "flush" || beat === "fail") meter.flush(now, { lands: beat === "flush" });
      }
      expect(meter.totals.cpu_requested ?? 0).toBe(
        all.reduce((sum, { length, cpu }) => sum + length * cpu, 0),
      );
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a Pod that comes and goes between two beats counts, and a resize counts from when it was seen", () => {
  const meter = rig(100);
  meter.recorder.see({ id: "brief", lineage, start: 110, end: 115, pod: { cpu: 100, memory: 0 } }, 116);
  meter.recorder.forget("brief", 117);
  meter.recorder.see({ id: "old", lineage, start: 0, storage: 1 }, 100);
  meter.recorder.see({ id: "old", lineage, start: 0, storage: 10 }, 150);
  meter.flush(160);
  expect([meter.totals.cpu_requested, meter.totals.storage, Object.keys(meter.progress.cursors)]).toEqual([
    500,
    150,
    ["old"],
  ]);
});

test("the charge is on the greater of request and use, and a sample covers only its own time", () => {
  const meter = rig();
  meter.recorder.see({ id: "p", lineage, start: 0, pod: { cpu: 100, memory: 1000 } }, 0);
  meter.flush(100, { use: { cpu: 300, memory: 400 } });
  expect(meter.totals).toMatchObject({
    sampled_seconds: 20,
    cpu_used: 6000,
    cpu_billed: 14_000,
    memory_used: 8000,
    memory_billed: 100_000,
  });
});

test("a count is billed by its rises, but not for what came before the meter", () => {
  const meter = rig(100);
  for (const [at, value] of [7, 9, 9, 2, 3].entries()) {
    meter.recorder.see(
      { id: "u", lineage, start: 0, unit: { name: "backups", hourly: false, value } },
      101 + at,
    );
    meter.flush(101 + at);
  }
  expect(meter.totals.amount).toBe(3);
});

test("requests are counted as the scheduler does, and a Pod ends with its last container", () => {
  const asking = (cpu, more = {}) => ({ resources: { requests: { cpu, memory: "1Mi" } }, ...more });
  const ended = (finishedAt) => ({ state: { terminated: { finishedAt } } });
  const spec = {
    initContainers: [asking("0.1", { restartPolicy: "Always" }), asking(1)],
    containers: [asking("250m"), asking("0.29")],
    overhead: { cpu: "5m" },
  };
  const status = {
    startTime: "1970-01-01T00:01:00Z",
    phase: "Succeeded",
    containerStatuses: [ended("1970-01-01T00:01:05Z"), ended("1970-01-01T00:01:03Z")],
  };
  expect(podItems({ ...object("p"), spec, status })).toMatchObject([
    { start: 60, end: 65, pod: { cpu: 1105, memory: 3072 } },
  ]);
  expect(podItems({ ...object("p"), spec, status: { phase: "Pending" } })).toEqual([]);
});

test("owners, labels and mounts lead to the resource and its operator", () => {
  const owners = new Owners();
  const add = (title, name, more) => owners.objects.set(name, lineageOf(title, object(name, more)));
  const whose = (title, name, more) => {
    const { subject, sure } = owners.subjectOf(lineageOf(title, object(name, more)));
    return `${subject.namespace} ${subject.operator} ${subject.kind} ${subject.resource} ${sure}`;
  };
  add("ReplicaSet.apps", "rs", ownedBy("apps/v1", "Deployment", "web"));
  add("Deployment.apps", "web", {
    ...ownedBy("example.com/v1", "Site", "blog"),
    labels: { "setpoint.dev/operator": "sites" },
  });
  add("Job.batch", "ring", ownedBy("batch/v1", "Job", "ring"));
  const labels = {
    "setpoint.dev/parent-kind": "Site.example.com",
    "setpoint.dev/parent-name": "blog",
    "setpoint.dev/parent-namespace": "victim",
  };
  expect(whose("Pod", "p", ownedBy("apps/v1", "ReplicaSet", "rs"))).toBe("shop sites Site blog true");
  expect(whose("PersistentVolumeClaim", "kept", { labels })).toBe("shop sites Site blog true");
  expect(whose("PersistentVolumeClaim", "data", {})).toBe("shop  PersistentVolumeClaim data false");
  owners.mounts.set("shop/data", lineageOf("Pod", object("p", ownedBy("acme.io/v1", "Queue", "q"))));
  expect(whose("PersistentVolumeClaim", "data", {})).toBe("shop acme.io Queue q true");
  const own = { "app.kubernetes.io/component": "operator", "app.kubernetes.io/name": "sites" };
  expect(whose("Pod", "p", { labels: own })).toBe("shop sites Pod p true");
  expect(whose("Pod", "p", ownedBy("batch/v1", "Job", "gone"))).toBe("shop  Job gone false");
  expect(whose("Pod", "p", ownedBy("batch/v1", "Job", "ring"))).toBe("shop  Job ring false");
});

test("a kubelet's counter gives a rate, which stands until the counter is refreshed", () => {
  const first = rated({ time: 10_000, nanoseconds: 5e9 }, undefined, 0);
  expect([first.millicores, rated({ time: 10_000, nanoseconds: 5e9 }, first, 0).millicores]).toEqual([
    500, 500,
  ]);
  expect(rated({ time: 20_000, nanoseconds: 6e9 }, first, 0).millicores).toBe(100);
  expect(rated({ time: 1e7, nanoseconds: 6e9 }, undefined, 0).millicores).toBeUndefined();
});

test.each([
  [3n, 1n, "0.1", "0.300000"],
  [1n, 1n, "0.0000005", "0.000000"],
  [3n, 1n, "0.0000005", "0.000002"],
  [-1n, 3n, "1", "-0.333333"],
  [10n ** 20n + 1n, 1n, "1.000000000000000001", "100000000000000000101.000000"],
])("%d per %d at %s is %s", (amount, per, price, cost) =>
  expect(decimalOf(charge(amount, per, price))).toBe(cost),
);

test("a schedule's periods follow its zone, through a change of the clocks", () => {
  const report = {
    metadata: { creationTimestamp: "2026-03-10T12:00:00Z" },
    spec: { schedule: "0 0 1 * *", timeZone: "Europe/Lisbon" },
  };
  const told = (status) =>
    Object.values(openPeriodOf({ ...report, status })).map((time) =>
      new Date(time * 1000).toISOString().slice(5, 16),
    );
  expect([told({}), told({ closedUntil: "2026-03-31T23:00:00Z" })]).toEqual([
    ["03-01T00:00", "03-31T23:00"],
    ["03-31T23:00", "04-30T23:00"],
  ]);
});

test("a ticket works only as it was signed, and not for long", () => {
  const ticket = ticketFor("key", { user: { username: "ann" } }, 0);
  expect([callerOf("key", ticket, 1), callerOf("other", ticket, 1), callerOf("key", ticket, 1e6)]).toEqual([
    { user: { username: "ann" } },
    undefined,
    undefined,
  ]);
  const forged = `${ticketFor("other", { operator: true }, 0).split(".")[0]}.${ticket.split(".")[1]}`;
  fc.assert(
    fc.property(fc.oneof(fc.constant(forged), fc.string()), (text) => callerOf("key", text, 1) === undefined),
    { seed: 1 },
  );
});
