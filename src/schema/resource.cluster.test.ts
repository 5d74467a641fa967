import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { CustomResourceDefinition } from "../kinds/index.ts";
import { isReady } from "../runtime/readiness.ts";
import { referenceCluster } from "../testing/fixtures/reference.ts";
import { kubectlPath, type TestCluster, testCluster } from "../testing/index.ts";
import { field, resource } from "./index.ts";

const group = "resource.example.com";
const Fleet = resource({
  group,
  version: "v1",
  kind: "Fleet",
  shortNames: ["flt"],
  categories: ["fleetish"],
  spec: z.object({
    replicas: z.int().min(0).default(1),
    tier: z.enum(["gold", "tin"]).default("tin"),
    limits: z.object({ burst: z.int().default(5) }).prefault({}),
    ports: field.listMap(z.object({ name: z.string(), port: z.int() }), ["name"]).optional(),
  }),
  status: z.object({ replicas: z.int(), selector: z.string(), phase: z.string().default("New") }),
  columns: [{ name: "Size", jsonPath: ".spec.replicas" }],
  scale: {
    specReplicasPath: ".spec.replicas",
    statusReplicasPath: ".status.replicas",
    labelSelectorPath: ".status.selector",
  },
  selectable: [".spec.tier"],
  rules: [{ rule: "self.metadata.name.size() <= 8", message: "the name is too long" }],
});
const Vault = resource({
  group,
  version: "v1",
  kind: "Vault",
  scope: "Cluster",
  spec: z.object({
    note: z.string().optional(),
    engine: field.immutable(z.string()).default("a"),
    namespace: field.immutable(z.string()).max(9).optional(),
    "key-id": field.immutable(z.int().nullish()),
    disk: z.object({ class: field.immutable(z.string()), size: z.int().optional() }).optional(),
    users: field
      .listMap(z.object({ name: z.string(), uid: field.immutable(z.int()).optional() }), ["name"])
      .max(9)
      .optional(),
  }),
});

let cluster: TestCluster;
let kubectl: (args: string[], input?: string) => Promise<string>;
beforeAll(async () => {
  cluster = await testCluster();
  await cluster.install(Fleet, Vault);
  const program = await kubectlPath();
  kubectl = async (args, input) => {
    const running = promisify(execFile)(program, [
      "--kubeconfig",
      cluster.kubeconfig,
      "--cache-dir",
      "",
      ...args,
    ]);
    running.child.stdin?.end(input);
    return (await running).stdout;
  };
});
afterAll(() => cluster.stop());

test("an object written without a spec is read with the defaults that withDefaults() gives", async () => {
  const { client } = await cluster.namespace();
  await client.create(Fleet, { metadata: { name: "a" } });
  const stored = await client.get(Fleet, "a");
  const expected = {
    spec: { replicas: 1, tier: "tin", limits: { burst: 5 } },
    status: { observedGeneration: -1, phase: "New" },
  };
  expect({ spec: stored.spec, status: stored.status }).toEqual(expected);
  expect(Fleet.definition.withDefaults({ apiVersion: Fleet.apiVersion, kind: "Fleet" })).toMatchObject(
    expected,
  );
  expect(Fleet.definition.withDefaults(stored)).toBe(stored);
  expect(isReady(stored)).toBe(false);
});

test("kubectl lists by short name and category, shows the columns, scales, and waits for Ready", async () => {
  const { name, client } = await cluster.namespace();
  await client.create(Fleet, { metadata: { name: "a" } });
  await kubectl(["-n", name, "scale", "flt/a", "--replicas=3"]);
  const ready = {
    type: "Ready",
    status: "True",
    reason: "Done",
    message: "",
    lastTransitionTime: "2026-01-01T00:00:00Z",
  };
  const status = { observedGeneration: 2, replicas: 3, selector: "app=a", conditions: [ready] };
  expect(isReady(await client.patch(Fleet, "a", { status }, { subresource: "status" }))).toBe(true);
  expect(await kubectl(["-n", name, "get", "fleetish"])).toMatch(
    /^NAME +SIZE +READY +REASON +AGE\na +3 +True +Done +\d+s\n$/,
  );
  expect(await kubectl(["-n", name, "wait", "flt/a", "--for=condition=Ready"])).toContain("condition met");
  expect(await client.subresource(Fleet, "a", "scale")).toMatchObject({
    status: { replicas: 3, selector: "app=a" },
  });
  await expect(
    client.patch(Fleet, "a", { status: { conditions: [ready, ready] } }, { subresource: "status" }),
  ).rejects.toThrow("Duplicate");
});

test("a field selector finds objects by a selectable field", async ({ onTestFinished }) => {
  // Kubernetes has them from 1.31.
  const newer = await referenceCluster();
  onTestFinished(() => newer.stop());
  await newer.install(Fleet);
  const { client } = await newer.namespace();
  await client.create(Fleet, { metadata: { name: "a" } });
  await client.create(Fleet, { metadata: { name: "b" }, spec: { tier: "gold" } });
  expect(
    (await client.list(Fleet, { fields: "spec.tier=gold" })).items.map((each) => each.metadata.name),
  ).toEqual(["b"]);
});

test("a rule sees the object's name", async () => {
  const { client } = await cluster.namespace();
  await expect(client.create(Fleet, { metadata: { name: "much-too-long" } })).rejects.toThrow(
    "the name is too long",
  );
});

test("two managers each keep their own item of a list-map", async () => {
  const { client } = await cluster.namespace();
  const apply = (name: string) =>
    client.apply(
      Fleet,
      { metadata: { name: "a" }, spec: { ports: [{ name, port: 1 }] } },
      { fieldManager: name },
    );
  await apply("one");
  expect((await apply("two")).spec.ports?.map(({ name }) => name)).toEqual(["one", "two"]);
});

test("an immutable field cannot be changed, added or removed, and its neighbours can", async () => {
  const { client } = cluster;
  const full = {
    namespace: "a",
    "key-id": 1,
    disk: { class: "ssd" },
    users: [{ name: "a", uid: 1 }, { name: "b" }],
  };
  await client.create(Vault, { metadata: { name: "full" }, spec: full });
  await client.create(Vault, { metadata: { name: "bare" } });
  const change = (name: string, spec: object | null) =>
    client.patch(Vault, name, { spec }, { dryRun: true }).then(
      () => "accepted",
      (error) => error.message,
    );
  const refused: [string, object | null, string][] = [
    ["full", { engine: "b" }, "spec.engine"],
    ["full", { namespace: "b" }, "spec.namespace"],
    ["full", { namespace: null }, "spec.namespace"],
    ["bare", { namespace: "a" }, "spec.namespace"],
    ["full", { "key-id": null }, "key-id"],
    ["bare", { "key-id": 1 }, "key-id"],
    ["full", { disk: { class: "hdd" } }, "spec.disk.class"],
    ["full", { disk: null }, "spec.disk.class"],
    ["bare", { disk: { class: "ssd" } }, "spec.disk.class"],
    ["full", null, "spec.namespace"],
    ["full", { users: [{ name: "a", uid: 2 }] }, "spec.users[0].uid"],
    ["full", { users: [{ name: "b", uid: 2 }] }, "spec.users[0].uid"],
  ];
  for (const [name, spec, path] of refused) {
    const answer = await change(name, spec);
    expect(answer).toContain(path);
    expect(answer).toContain("is immutable");
  }
  await expect(
    client.patch(Vault, "full", [{ op: "replace", path: "/spec/key-id", value: null }]),
  ).rejects.toThrow("is immutable");
  expect(
    await change("full", {
      note: "a",
      disk: { size: 2 },
      users: [
        { name: "c", uid: 3 },
        { name: "a", uid: 1 },
      ],
    }),
  ).toBe("accepted");
  expect(await change("bare", { note: "a" })).toBe("accepted");
});

test("a spec whose rule an empty spec would break is required, not defaulted", async () => {
  const spec = field.rule(z.object({ a: z.int().optional() }), { rule: "has(self.a)" });
  const crd = resource({ group, version: "v1", kind: "Choice", spec }).definition.crd();
  const stored = await cluster.client.create(CustomResourceDefinition, crd as never, { dryRun: true });
  expect(stored.spec.versions[0]?.schema?.openAPIV3Schema?.required).toEqual(["spec"]);
});

test("a CRD with every built-in type is small enough for client-side kubectl apply", async () => {
  const types = Object.entries(field).filter(([, make]) => make.length === 0);
  const spec = z.object(Object.fromEntries(types.map(([name, make]) => [name, make().optional()])));
  const crd = resource({ group, version: "v1", kind: "Everything", spec }).definition.crd();
  expect(await kubectl(["apply", "--dry-run=server", "-f", "-"], JSON.stringify(crd))).toContain("created");
});
