import { cpSync } from "node:fs";
import { join } from "node:path";
import { kind } from "setpoint";
import { ClusterRole, CustomResourceDefinition, Deployment, PersistentVolumeClaim } from "setpoint/kinds";
import { eventually, standIn, testCluster, until, untilGone, untilReady } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { HELMS } from "../../../src/engines/programs/fixtures/helm.ts";
import { folders, operatorIn } from "./fixtures/helm.ts";

const cluster = await testCluster();
const Dial = kind({ apiVersion: "wild.helm.test/v1", kind: "Dial", plural: "dials", namespaced: true });
afterAll(async () => {
  await cluster.client.delete(CustomResourceDefinition, "dials.wild.helm.test").finally(() => cluster.stop());
});
const folder = folders();

test.concurrent.each(HELMS)(
  "Helm %i runs a chart with CRDs, roles, a subchart and careless templates",
  async (major) => {
    const project = folder({
      "watches.yaml": `- { group: v${major}.wild.helm.test, version: v1, kind: Wild, chart: wild }`,
      "setpoint.yaml": `name: wild-${major}\npermissions: [{ kind: ClusterRole, verbs: [escalate] }]`,
    });
    cpSync(new URL("fixtures/wild", import.meta.url), join(project, "wild"), { recursive: true });
    const { operator, Kind } = await operatorIn(project, major);
    const space = await cluster.namespace();
    const { client } = space;
    await using _ = await standIn(cluster.client, { namespaces: [space.name] });
    const proxy = await cluster.proxy();
    const running = await cluster.run(operator, { proxy });
    const container = async () => (await client.get(Deployment, "a")).spec.template.spec.containers[0];

    await client.create(Kind, { metadata: { name: "a" }, spec: { level: "debug" } });
    await untilReady(client, Kind, "a");
    const made = await container();
    expect(made.env.map(({ value }) => value)).toEqual(["default", undefined, "debug"]);
    expect(made.ports.map(({ name }) => name)).toEqual(["http", "metrics"]);

    await client.patch(Dial, "a", { spec: { level: "edited" } });
    await until(client, Dial, "a", ({ spec }) => spec.level === "debug");
    await client.delete(Deployment, "a");
    expect(await eventually(container)).toEqual(made);
    await client.patch(Deployment, "a", [
      { op: "replace", path: "/spec/template/spec/containers/0/image", value: "b" },
    ]);
    await eventually(async () => (await container()).image === "main:1");
    expect(await container()).toEqual(made);

    const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
    const part = { name: `${space.name}-part`, labels: { "wild.helm.test/of": space.name } };
    await client.create(ClusterRole, { metadata: part, rules });
    await until(client, ClusterRole, space.name, (role) => role.rules?.length === 1);
    await untilReady(client, Deployment, "a");
    await eventually(async () => {
      await running.idle();
      return running.records.at(-1)?.result === "ready";
    });
    proxy.clearLog();
    await (await running.restart()).idle();
    expect(proxy.writes()).toEqual([]);
    await client.delete(ClusterRole, part.name);

    await client.delete(Kind, "a");
    await untilGone(client, Kind, "a");
    expect(await client.find(ClusterRole, space.name)).toBeUndefined();
    expect((await client.get(PersistentVolumeClaim, "a")).metadata).not.toHaveProperty("deletionTimestamp");
  },
);
