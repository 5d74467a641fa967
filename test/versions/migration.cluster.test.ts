import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { controller, type LogEntry, operator, resource, z } from "../../src/index.ts";
import { CustomResourceDefinition } from "../../src/kinds/index.ts";
import { Log } from "../../src/runtime/log.ts";
import { migrateStoredVersions } from "../../src/runtime/migration.ts";
import { eventually, type TestCluster, testCluster } from "../../src/testing/index.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await testCluster();
});
afterAll(() => cluster.stop());

const NAMES = ["a", "b", "c", "d", "e"];

/** Five objects stored as v1 under a CRD that now stores v2, and a migration under the generated RBAC. */
async function upgraded(topic: string, { scoped = false } = {}) {
  const base = { group: `${topic}.migration.test`, kind: "Note", spec: z.object({ text: z.string() }) };
  const release = (options: { served?: boolean; storage?: string } = {}) => {
    const old = resource({ ...base, version: "v1", served: options.served });
    return resource({ ...base, version: "v2", previous: { resource: old }, storage: options.storage });
  };
  const [v1, v2] = [resource({ ...base, version: "v1" }), release()];
  await cluster.install(v1);
  const { client, name: namespace } = await cluster.namespace();
  for (const name of NAMES) await client.apply(v1, { metadata: { name }, spec: { text: name } });
  await cluster.install(v2);

  const scope = scoped ? [namespace] : undefined;
  const notes = operator({ name: topic, controllers: [controller(v2, { reconcile() {} })] });
  const { config } = await cluster.credentialsFor(notes, { namespaces: scope });
  const proxy = await cluster.proxy();
  const limited = createClient(proxy.configFor(config));
  const logs: LogEntry[] = [];
  const migrate = (kind = v2) => {
    const abort = new AbortController();
    onTestFinished(() => abort.abort());
    const done = migrateStoredVersions({
      kinds: [kind],
      scope,
      client: limited.derive({ signal: abort.signal }),
      log: new Log((entry) => logs.push(entry), "info"),
      signal: abort.signal,
      pace: { settle: 300, retry: 50, pageSize: 2 },
    });
    return Object.assign(done, { abort: () => abort.abort() });
  };
  onTestFinished(() => limited.close());
  const crd = `notes.${base.group}`;
  return {
    ...{ base, release, v1, v2, client, proxy, logs, migrate, crd },
    stored: async () => (await client.get(CustomResourceDefinition, crd)).status?.storedVersions,
    revisions: async () => (await client.list(v2)).items.map(({ metadata }) => metadata.resourceVersion),
    patched: () => proxy.writes({ verb: "patch" }).flatMap(({ name }) => (name === crd ? [] : String(name))),
    warned: (text: RegExp) => eventually(() => logs.some(({ error }) => text.test(String(error)))),
  };
}

test("every object is rewritten once, page by page, and then nothing is written again", async () => {
  const { migrate, stored, revisions, patched, proxy } = await upgraded("plain");
  const before = await revisions();
  const expiry = proxy.expireContinue();
  await migrate();
  expect(await stored()).toEqual(["v2"]);
  expect(patched().sort()).toEqual(NAMES);
  expect(expiry.hits).toHaveLength(1);
  expect((await revisions()).filter((each) => before.includes(each))).toEqual([]);
  proxy.clearLog();
  await migrate();
  expect(proxy.requests().map(({ verb }) => verb)).toEqual(["get"]);
});

test("a refused object is named and holds back the trim, and only it is tried again", async () => {
  const { migrate, stored, patched, proxy, warned } = await upgraded("refused");
  const refusal = proxy.refuse({ verb: "patch", name: "b", times: Number.POSITIVE_INFINITY }, 422);
  const done = migrate();
  await warned(/refused to rewrite 1.*\/b /);
  await refusal.fired(3);
  expect(await stored()).toEqual(["v1", "v2"]);
  refusal.release();
  await done;
  expect(await stored()).toEqual(["v2"]);
  expect(patched().filter((name) => name !== "b")).toHaveLength(4);
});

test("edits, deletions and an interruption in the middle lose nothing", async () => {
  const { migrate, stored, proxy, client, v1, v2, patched } = await upgraded("busy");
  const first = proxy.holdRequest({ verb: "patch", name: "c" });
  const interrupted = migrate();
  await first.fired();
  interrupted.abort();
  await interrupted;
  expect(await stored()).toEqual(["v1", "v2"]);

  proxy.clearLog();
  const held = proxy.holdRequest({ verb: "patch", name: "d" });
  const done = migrate();
  await held.fired();
  await client.delete(v1, "d");
  await client.patch(v1, "a", { spec: { text: "edited" } });
  held.release();
  await done;
  expect(await stored()).toEqual(["v2"]);
  expect((await client.list(v2)).items.map(({ spec }) => spec.text)).toEqual(["edited", "b", "c", "e"]);
  // A lagging server could have taken that edit, so the object is visited again.
  expect(patched().filter((name) => name === "a")).toHaveLength(2);
});

test("a storage version that changes and changes back meanwhile starts the migration again", async () => {
  const { migrate, stored, proxy, release, v2, warned, patched } = await upgraded("flipped");
  const held = proxy.holdRequest({ verb: "patch", name: "e" });
  const done = migrate();
  await held.fired();
  await cluster.install(release({ storage: "v1" }));
  await cluster.install(v2);
  held.release();
  await done;
  await warned(/changed meanwhile/);
  expect(patched().filter((name) => name === "a")).toHaveLength(2);
  expect(await stored()).toEqual(["v2"]);
});

test("nothing is written while the CRD or the server stores another version", async () => {
  const { migrate, release, proxy, warned, base, stored } = await upgraded("lagging");
  const older = migrate(release({ storage: "v1" }));
  await warned(/stores v2, but this release of the operator stores v1/);
  older.abort();
  const lag = proxy.rewriteReply(
    { where: ({ path }) => path === `/apis/${base.group}/v2`, times: Number.POSITIVE_INFINITY },
    () => ({ resources: [{ name: "notes", storageVersionHash: "of-v1" }] }),
  );
  const done = migrate();
  await warned(/does not store v2 yet/);
  expect(proxy.writes()).toEqual([]);
  lag.release();
  await done;
  expect(await stored()).toEqual(["v2"]);
});

test("an install that sees some namespaces migrates those, and never trims", async () => {
  const { migrate, stored, patched, proxy } = await upgraded("scoped", { scoped: true });
  await migrate();
  expect(patched().sort()).toEqual(NAMES);
  expect(proxy.writes()).toHaveLength(NAMES.length);
  expect(await stored()).toEqual(["v1", "v2"]);
});

test("after a release in which v1 is not served, it can go, and server-side apply still works", async () => {
  const { migrate, release, client, base, proxy } = await upgraded("retired");
  await migrate();
  const unserved = release({ served: false });
  await cluster.install(unserved);
  await migrate(unserved);
  proxy.clearLog();
  await migrate(unserved);
  expect(proxy.writes()).toEqual([]);

  const last = resource({ ...base, version: "v2" });
  await cluster.install(last);
  await eventually(async () => {
    const { versions } = await client.request<{ versions: unknown[] }>({ path: `/apis/${base.group}` });
    return versions.length === 1;
  });
  const apply = (fieldManager?: string) =>
    client.apply(last, { metadata: { name: "a" }, spec: { text: "new" } }, { fieldManager, force: false });
  await expect(apply("stranger")).rejects.toMatchObject({ code: 409 });
  expect((await apply()).spec).toEqual({ text: "new" });
});
