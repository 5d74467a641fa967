import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ConfigMap, Secret, Service, ServiceAccount } from "setpoint/kinds";
import { eventually, until } from "setpoint/testing";
import { expect, test } from "vitest";
import { folderWith } from "../../src/cli/fixtures/cli.ts";
import { gate, rig } from "../runtime/fixtures/rig.ts";
import { SERVED, scrape } from "./fixtures/scrape.ts";

const { Thing, start } = rig("record");
const R = "[redacted]";

test("a record says what caused the reconcile, what it read and the diff that it wrote, for no request", async () => {
  const t = await start(
    {
      owns: [ConfigMap],
      reads: [ServiceAccount],
      async reconcile({ spec }, ctx) {
        await ctx.get(ServiceAccount, "absent");
        await ctx.list(ServiceAccount, { labels: { team: "x" } });
        await ctx.children(ConfigMap);
        await ctx.apply(ConfigMap, { metadata: { name: "main" }, data: { mode: spec.mode, same: "1" } });
        for (const name of spec.items) await ctx.apply(ConfigMap, { metadata: { name } });
        ctx.status({ note: spec.mode });
      },
    },
    { ...SERVED, whyAddress: "127.0.0.1:0" },
  );
  const { namespace } = t;
  t.proxy.clearLog();
  const { metadata } = await t.create({ items: ["extra"] });
  await eventually(() => t.records().length > 0);
  expect(t.records()[0].writes[0].diff).toEqual([
    { path: "data.mode", to: "normal" },
    { path: "data.same", to: "1" },
  ]);
  expect(t.proxy.requests().filter(({ verb }) => verb !== "watch")).toHaveLength(3);

  await t.edit({ mode: "fast", items: [] });
  const self = { kind: "Thing", namespace, name: "a" };
  const child = (name) => ({ kind: "ConfigMap", namespace, name });
  expect(await eventually(() => t.records().find(({ generation }) => generation === 2))).toMatchObject({
    uid: metadata.uid,
    causes: [{ type: "changed", object: self, fields: ["spec.items", "spec.mode"] }],
    reads: [
      { via: "get", kind: "ServiceAccount", name: "absent", found: 0 },
      { via: "list", kind: "ServiceAccount", selector: "team=x", found: 0 },
      { via: "children", kind: "ConfigMap", found: 2 },
    ],
    writes: [
      { action: "updated", object: child("main"), diff: [{ path: "data.mode", from: "normal", to: "fast" }] },
      { action: "pruned", object: child("extra") },
      {
        action: "status",
        diff: [
          { path: "status.note", from: "normal", to: "fast" },
          { path: "status.observedGeneration", from: 1, to: 2 },
        ],
      },
    ],
    result: "ready",
  });

  // The pruned child wakes one more reconcile, which could otherwise be the one that repairs.
  await eventually(() => t.records().some(({ causes }) => causes.some(({ type }) => type === "deleted")));
  await t.client.patch(ConfigMap, "main", { data: { same: "2" } });
  expect(
    await eventually(() => t.records().find(({ writes }) => writes[0]?.action === "repaired")),
  ).toMatchObject({
    causes: expect.arrayContaining([{ type: "changed", object: child("main"), fields: ["data.same"] }]),
    writes: [{ diff: [{ path: "data.same", from: "2", to: "1" }] }],
  });
});

test("what goes through ctx.client is in the record too, apart from dry runs", async () => {
  const t = await start({
    permissions: [
      { kind: ConfigMap, verbs: ["get", "create", "patch", "delete"] },
      { kind: ServiceAccount, subresource: "token", verbs: ["create"] },
    ],
    async reconcile(_, { client }) {
      await client.find(ConfigMap, "x");
      await client.create(ConfigMap, { metadata: { name: "dry" } }, { dryRun: true });
      await client.create(ConfigMap, { metadata: { name: "x" }, data: { a: "1" } });
      await client.patch(ConfigMap, "x", [{ op: "add", path: "/data/b", value: "2" }]);
      await client.delete(ConfigMap, "x");
      await client.subresource(ServiceAccount, "default", "token", { verb: "create", body: { spec: {} } });
    },
  });
  await t.create();
  const record = await eventually(() => t.records()[0]);
  expect(record.reads).toMatchObject([{ via: "client", kind: "ConfigMap", name: "x", found: 0 }]);
  expect(record.writes).toMatchObject([
    { action: "created", object: { name: "x" }, diff: [{ path: "data.a", to: "1" }] },
    { action: "updated", diff: [{ path: "data.b", to: "2" }] },
    { action: "deleted" },
    { action: "sent", request: "token", diff: [{ path: "spec", to: {} }] },
    { action: "status" },
  ]);
});

test("no value of a Secret is in a record: not a short one, a long one cut in half, a number or an earlier one", async () => {
  const long = (tag) => `${tag}-${"0123456789".repeat(40)}`;
  const t = await start({
    owns: [ConfigMap, Secret, Service],
    reads: [Secret],
    async reconcile(_, ctx) {
      const { data } = await ctx.get(Secret, "source");
      const [password, port] = [atob(data.password), Number(atob(data.port))];
      await ctx.apply(Secret, { metadata: { name: "copy" }, stringData: { password, tiny: "z9" } });
      await ctx.apply(ConfigMap, { metadata: { name: "url" }, data: { url: `db://me:${password}@host` } });
      await ctx.apply(Service, { metadata: { name: "db" }, spec: { ports: [{ name: "db", port }] } });
      await ctx.effect(`set ${password}`, () => undefined);
    },
  });
  await t.client.create(Secret, {
    metadata: { name: "source" },
    stringData: { password: long("old"), port: "54321" },
  });
  await t.create();
  await eventually(() => t.records().length > 0);
  const first = t.records();
  await t.restart(() => t.client.patch(Secret, "source", { stringData: { password: long("new") } }));
  await until(t.client, ConfigMap, "url", ({ data }) => data.url.includes("new-"));
  const [record] = t.records();
  expect(record.writes.find(({ object }) => object.name === "url").diff).toEqual([
    { path: "data.url", from: R, to: `db://me:${R}@host` },
  ]);
  expect(record.writes[0].diff).toContainEqual({ path: "data.tiny", to: R });
  expect(record.effects).toEqual([{ description: `set ${R}`, result: "done" }]);
  expect(first[0].writes[2].diff).toEqual([{ path: "spec.ports[name=db].port", to: R }]);
  expect(JSON.stringify([first, record])).not.toMatch(/0123456789|"z9"|"ejk="/);
});

test("a record is bounded, and a long value is cut where it changed", async () => {
  const t = await start({
    owns: [ConfigMap],
    reads: [ServiceAccount],
    async reconcile({ spec }, ctx) {
      for (let n = 0; n < 60; n++) await ctx.get(ServiceAccount, `n${n}`);
      const many = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`k${n}`, "v"]));
      const file = `${"x".repeat(5000)}${spec.mode}${"y".repeat(5000)}`;
      await ctx.apply(ConfigMap, { metadata: { name: "big" }, data: { ...many, file } });
    },
  });
  await t.create();
  const first = await eventually(() => t.records()[0]);
  expect([first.reads.length, first.omitted, first.writes[0].diff.length, first.writes[0].truncated]).toEqual(
    [50, 10, 24, true],
  );
  await t.edit({ mode: "other" });
  const [{ from, to }] = (await eventually(() => t.records().find(({ generation }) => generation === 2)))
    .writes[0].diff;
  expect([from, to]).toEqual([
    expect.stringMatching(/^…x{24}normaly{224}…$/),
    expect.stringMatching(/^…x{24}othery+…$/),
  ]);
});

test("an effect gives its value, may fail and be caught, must be awaited, and is refused after the end", async () => {
  const seen: unknown[] = [];
  const { open, opened } = gate();
  const t = await start({
    async reconcile({ spec }, ctx) {
      if (spec.mode === "stray") return void ctx.effect("forgotten", () => undefined);
      seen.push(await ctx.effect("works", async (signal) => signal.aborted));
      await ctx.effect("fails", () => Promise.reject(new Error("no"))).catch(() => undefined);
      void opened
        .then(() => ctx.effect("late", () => seen.push("ran")))
        .catch((error) => seen.push(error.reason));
    },
  });
  await t.create();
  expect(await eventually(() => t.records()[0])).toMatchObject({
    result: "ready",
    nextIn: undefined,
    effects: [
      { description: "works", result: "done" },
      { description: "fails", result: "failed" },
    ],
  });
  open();
  await eventually(() => seen.length > 1);
  expect(seen).toEqual([false, "NotAwaited"]);
  await t.edit({ mode: "stray" });
  await t.notReady("NotAwaited");
});

test("the audit log has each record as one harmless line, in a private file that survives a restart", async () => {
  const auditLog = join(folderWith(), "audit.jsonl");
  const mode = 'x"\n{"forged":1}\u001b[2J\u009b\u202e';
  const t = await start({ reconcile: ({ spec }, ctx) => ctx.status({ note: spec.mode }) }, { auditLog });
  await t.create({ mode });
  await eventually(() => t.records().length > 0);
  const before = t.records();
  await t.restart();
  const text = readFileSync(auditLog, "utf8");
  const lines = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const signed = { operator: "record", replica: expect.stringContaining(`/${process.pid}`) };
  expect(lines).toEqual([...before, ...t.records()].map((record) => ({ ...signed, ...record })));
  expect(lines[0].writes[0].diff).toContainEqual({ path: "status.note", to: mode });
  expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(statSync(auditLog).mode & 0o777).toBe(0o600);
});

test("an audit log that cannot be opened stops the start", async () => {
  const auditLog = join(folderWith(), "no-folder", "audit");
  await expect(start({ reconcile() {} }, { auditLog })).rejects.toThrow(
    /^Cannot open the audit log \(ENOENT/,
  );
});

test.runIf(process.platform === "linux")(
  "a full disk loses audit lines, says so once, and stops nothing",
  async () => {
    const t = await start({ reconcile() {} }, { auditLog: "/dev/full", ...SERVED });
    await t.create();
    await t.ready();
    await t.touch();
    const { logs } = t.running();
    expect(logs.filter(({ level }) => level === "error")).toMatchObject([
      { error: expect.stringContaining("ENOSPC") },
    ]);
    expect((await scrape(logs)).setpoint_audit_records_lost_total).toBe(t.records().length);
    expect((await t.client.get(Thing, "a")).status.observedGeneration).toBe(1);
  },
);
