import { Event, Namespace, Pod, PodDisruptionBudget } from "setpoint/kinds";
import { eventually, testCluster, until } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { LONG, metricsOf, objectsIn, spaceFor } from "../fixtures/e2e.ts";
import { createEtcd, OPERATOR } from "./fixtures/rig.ts";
import { EtcdCluster } from "./operator.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const [sample] = objectsIn("etcd/samples/basic.yaml");

async function sumsOf(space) {
  const lines = await metricsOf(space, OPERATOR);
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
  // The metrics count the whole operator's requests, and an earlier test's cluster may still be going.
  await eventually(
    async () => (await client.list(EtcdCluster, { allNamespaces: true })).items.length === 1,
    LONG,
  );
  await rig.settled();
  const before = await sumsOf(space);
  expect(before(WRITES)).toBeGreaterThan(0);
  expect(before(new RegExp(`^etcd_operator_replicas_healthy.*"${space.name}"`))).toBe(3);
  const after = await eventually(async () => {
    const now = await sumsOf(space);
    return now(PASSES) >= before(PASSES) + 2 && now;
  });
  expect(after(WRITES)).toBe(before(WRITES));
});
