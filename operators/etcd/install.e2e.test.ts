import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import {
  ConfigMap,
  Event,
  Namespace,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  Secret,
} from "setpoint/kinds";
import { podAgent } from "setpoint/stateful";
import { eventually, testCluster, until, untilGone } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { wipe } from "./fixtures/mishaps.ts";
import { busyEtcd, createEtcd, LONG, leadingOperator, spaceFor } from "./fixtures/rig.ts";
import { plain } from "./fixtures/writers.ts";
import { EtcdCluster } from "./operator.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const sample = parse(readFileSync(new URL("samples/basic.yaml", import.meta.url), "utf8"));

async function metricsOf(space) {
  const agent = podAgent(cluster, await leadingOperator(space), 8080);
  const [reply] = await once(get("http://localhost/metrics", { agent }), "response");
  const lines = (await text(reply).finally(() => agent.destroy())).split("\n");
  return (pattern) =>
    lines.filter((line) => pattern.test(line)).reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}

test("the sample gives a sound cluster, which causes no writes while it is idle", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client } = space;
  await cluster.client.patch(Namespace, space.name, {
    metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  });
  const rig = await createEtcd(space, "basic", sample.spec);
  const pods = await rig.settled();
  expect(new Set(pods.map(({ spec }) => spec.nodeName)).size).toBe(3);
  expect((await client.get(PodDisruptionBudget, "basic")).spec.minAvailable).toBe(2);

  expect((await client.exec("basic-1", ["etcdctl", "put", "greeting", "hello"])).stdout).toBe("OK\n");
  const { endpoint } = await rig.status();
  const read = (...flags) => ["etcdctl", ...flags, "get", "greeting", "--print-value-only"];
  const asClient = async (name, secretName) => {
    const flags = [
      `--endpoints=${endpoint}`,
      "--cacert=/ca/ca.crt",
      "--cert=/tls/tls.crt",
      "--key=/tls/tls.key",
    ];
    const {
      securityContext,
      containers: [{ image, securityContext: limits }],
    } = pods[0].spec;
    const secrets = Object.entries({ ca: "basic-client", tls: secretName });
    const volumeMounts = secrets.map(([name]) => ({ name, mountPath: `/${name}` }));
    const containers = [{ name, image, command: read(...flags), securityContext: limits, volumeMounts }];
    const volumes = secrets.map(([name, secretName]) => ({ name, secret: { secretName } }));
    await client.create(Pod, {
      metadata: { name },
      spec: { restartPolicy: "Never", securityContext, containers, volumes },
    });
    await until(client, Pod, name, ({ status }) => ["Succeeded", "Failed"].includes(status.phase));
    return client.logs(name);
  };
  const [own, stranger] = await Promise.all([
    asClient("own", "basic-client"),
    asClient("stranger", "basic-peer"),
  ]);
  expect(own).toBe("hello\n");
  expect(stranger).not.toContain("hello");

  const reasons = (await client.list(Event)).items.filter(
    ({ involvedObject }) => involvedObject.kind === "EtcdCluster",
  );
  expect(reasons.map(({ message }) => message)).toEqual(
    expect.arrayContaining(["Adding basic-1 as a learner.", "Promoting basic-2."]),
  );
  expect(reasons.filter(({ type }) => type === "Warning")).toEqual([]);

  const [WRITES, PASSES] = [
    /^rest_client_requests_total.*"(PATCH|POST|DELETE)"/,
    /^controller_runtime_reconcile_total.*etcdcluster/,
  ];
  const before = await metricsOf(space);
  expect(before(WRITES)).toBeGreaterThan(0);
  expect(before(new RegExp(`^etcd_operator_members_healthy.*"${space.name}"`))).toBe(3);
  const after = await eventually(async () => {
    const now = await metricsOf(space);
    return now(PASSES) >= before(PASSES) + 2 && now;
  });
  expect(after(WRITES)).toBe(before(WRITES));
});

test.concurrent("deleting the resource keeps the data, for a namesake that asks for it", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const first = await busyEtcd(space, context, { size: 1 });
  await client.delete(ConfigMap, "basic-ledger");
  await until(client, ConfigMap, "basic-ledger", () => true);
  await first.expectWhole();

  await client.delete(EtcdCluster, "basic");
  await untilGone(client, Pod, "basic-0", LONG);
  const second = await createEtcd(space, "basic", { size: 1 });
  expect((await second.untilCondition("Ready", "NotOwned", "False")).message).toContain(
    "kept from an earlier parent",
  );
  await second.change({ storage: { adopt: true } });
  await first.expectWhole();

  await second.change({ storage: { deletionPolicy: "Delete" } });
  await second.settled();
  await client.delete(EtcdCluster, "basic");
  await untilGone(client, PersistentVolumeClaim, "basic-0", LONG);
  await untilGone(client, Secret, "basic-client-ca");
});

test.concurrent("the authorities are replaced under load, on request or when their Secret is lost", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const rig = await busyEtcd(space, context, { size: 2, version: "3.4.16" });
  const trusted = async (name) => plain((await client.get(Secret, name)).data["ca.crt"]);
  const old = [await trusted("basic-client"), await trusted("basic-peer")];
  await client.delete(Secret, "basic-peer-ca");
  await until(client, Secret, "basic-peer-ca", () => true);
  await rig.change({ tls: { rotation: "leaked", hosts: ["etcd.example.com"] } });
  await eventually(async () => {
    const now = (await trusted("basic-client")) + (await trusted("basic-peer"));
    return !old.some((authority) => now.includes(authority));
  }, LONG);
  await rig.expectWhole();
  const server = new X509Certificate(plain((await client.get(Secret, "basic-server")).data["tls.crt"]));
  expect(server.checkHost("etcd.example.com")).toBe("etcd.example.com");

  // The oldest etcd's tools differ, so a survivor's recovery is tried with them too.
  await rig.stopWriting();
  await rig.settled();
  const keys = await rig.keys();
  await rig.change({ recovery: { from: ["Survivor"], after: "5s" } });
  await wipe(rig, "basic-0");
  await rig.until(({ recovery, leader }) => leader && recovery?.message.includes("restart every client"));
  expect(await eventually(rig.keys)).toEqual(keys);
});
