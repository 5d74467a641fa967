import { afterAll, expect, test } from "vitest";
import { conditionOf, controller, formatSelector, operator, resource, z } from "../index.ts";
import { ConfigMap, PersistentVolumeClaim, Role, RoleBinding } from "../kinds/index.ts";
import { eventually, standIn, testCluster, until, untilCondition, untilReady } from "../testing/index.ts";
import { applyRole, bytesOf, growVolumes, problemOfBackup, recordedResult, recordResult } from "./index.ts";

const Vault = resource({
  group: "surroundings.test.setpoint.dev",
  version: "v1",
  kind: "Vault",
  spec: z.object({
    replicas: z.int().default(1),
    size: z.string().default("1Gi"),
    used: z.string().default("0"),
  }),
  status: z.object({ replicas: z.int(), selector: z.string(), volumeSize: z.string(), runs: z.int() }),
  scale: true,
});

const cluster = await testCluster();
afterAll(() => cluster.stop());

async function start(options) {
  const namespace = await cluster.namespace();
  await namespace.run(operator({ name: "vaults", controllers: [controller(Vault, options)] }));
  await namespace.client.create(Vault, { metadata: { name: "a" } });
  await untilReady(namespace.client, Vault, "a");
  return namespace.client;
}

test("with scale: true, the scale subresource has the usual fields", async () => {
  const client = await start({
    reconcile: ({ spec }, ctx) =>
      ctx.status({ replicas: spec.replicas, selector: formatSelector({ b: "2", a: "1" }) }),
  });
  await client.patch(Vault, "a", { spec: { replicas: 4 } }, { subresource: "scale" });
  await untilReady(client, Vault, "a");
  expect((await client.subresource(Vault, "a", "scale")).status).toEqual({
    replicas: 4,
    selector: "a=1,b=2",
  });
});

test("a rule that names no object is left out of a role", async () => {
  const rule = (resourceNames) => ({
    apiGroups: [""],
    resources: ["configmaps"],
    verbs: ["get"],
    resourceNames,
  });
  const to = { kind: "ServiceAccount", name: "reader" };
  const client = await start({
    owns: [Role, RoleBinding],
    reads: [ConfigMap],
    reconcile: (_, ctx) => applyRole(ctx, { name: "reader", rules: [rule([]), rule(["mine"])], to }),
  });
  expect((await client.get(Role, "reader")).rules).toEqual([rule(["mine"])]);
  expect(await client.get(RoleBinding, "reader")).toMatchObject({
    roleRef: { name: "reader" },
    subjects: [to],
  });
});

test("a volume that is almost full, or whose growth is refused, shows in the status and holds up nothing", async () => {
  const client = await start({
    owns: [PersistentVolumeClaim],
    async reconcile({ spec: { size, used } }, ctx) {
      const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
      const claim = await ctx.create(PersistentVolumeClaim, { metadata: { name: "data" }, spec });
      await growVolumes(ctx, [{ claim, wanted: bytesOf(size), used: bytesOf(used) }]);
    },
  });
  expect(conditionOf(await client.get(Vault, "a"), "StorageAvailable")).toBeUndefined();
  await using _ = await standIn(cluster.client, { namespaces: [client.namespace] });
  const storage = (status, reason) =>
    untilCondition(client, Vault, "a", { type: "StorageAvailable", status, reason });
  await storage("True", "HasRoom");
  await client.patch(Vault, "a", { spec: { used: "800Mi" } });
  await storage("False", "AlmostFull");
  await client.patch(Vault, "a", { spec: { size: "2Gi" } });
  await storage("False", "GrowthRefused");
  expect((await untilReady(client, Vault, "a")).status.volumeSize).toBe("1Gi");
});

test("a recorded result survives the loss of the status, but not a new name or an edit", async () => {
  let runs = 0;
  const client = await start({
    permissions: [{ kind: Vault, verbs: ["patch"] }],
    async reconcile(vault, ctx) {
      const recorded = recordedResult(vault, z.object({ runs: z.int() }));
      if (recorded) ctx.status(recorded);
      else await recordResult(ctx, Vault, vault, { runs: ++runs });
    },
  });
  const runsOf = async (name) =>
    (await until(client, Vault, name, ({ status }) => status?.runs > 0)).status.runs;
  expect(await runsOf("a")).toBe(1);
  const { annotations } = (await client.get(Vault, "a")).metadata;
  await client.delete(Vault, "a");
  await client.create(Vault, { metadata: { name: "a", annotations } });
  expect(await runsOf("a")).toBe(1);
  await client.create(Vault, { metadata: { name: "copy", annotations } });
  expect(await runsOf("copy")).toBe(2);

  await client.patch(Vault, "a", { metadata: { annotations: { "setpoint.dev/result": "{" } } });
  expect(await eventually(async () => problemOfBackup(await client.get(Vault, "a")))).toContain("was edited");
});
