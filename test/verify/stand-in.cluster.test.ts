import { afterAll, expect, test } from "vitest";
import { isReady } from "../../src/index.ts";
import {
  Deployment,
  Job,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  Service,
  StatefulSet,
} from "../../src/kinds/index.ts";
import { standIn, testCluster, until } from "../../src/testing/index.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const containers = [{ name: "c", image: "example.com/c:1" }];
const workload = (name, more) => ({
  metadata: { name },
  spec: {
    replicas: 2,
    selector: { matchLabels: { name } },
    template: { metadata: { labels: { name } }, spec: { containers } },
    ...more,
  },
});
const job = (name) => ({
  metadata: { name },
  spec: { backoffLimit: 0, template: { spec: { restartPolicy: "Never", containers } } },
});
const ended = (type) => (job) => job.status?.conditions?.some((each) => each.type === type);

test("workloads roll out, Jobs complete and claims bind, in the given namespace alone", async () => {
  const [{ name, client }, other] = await Promise.all([cluster.namespace(), cluster.namespace()]);
  const claim = {
    metadata: { name: "data" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  };
  await other.client.create(Pod, { metadata: { name: "stranger" }, spec: { containers } });
  await client.create(Job, job("early"));
  const running = await standIn(cluster.client, { namespaces: [name] });
  await client.create(Deployment, workload("web", { minReadySeconds: 500 }));
  await client.create(StatefulSet, workload("db", { volumeClaimTemplates: [claim] }));
  await client.create(Service, {
    metadata: { name: "web" },
    spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
  });

  await until(client, Deployment, "web", isReady);
  await until(client, StatefulSet, "db", isReady);
  await until(client, Job, "early", ended("Complete"));
  await until(client, Service, "web", ({ status }) => status.loadBalancer.ingress);
  const bound = await until(client, PersistentVolumeClaim, "data-db-1", isReady);
  expect((await other.client.get(Pod, "stranger")).status.phase).toBe("Pending");
  await running.stop();
  expect(await client.find(PersistentVolume, bound.spec.volumeName)).toBeUndefined();
});

test("a test can make Pods fail", async () => {
  const { name, client } = await cluster.namespace();
  await using _ = await standIn(cluster.client, { namespaces: [name], outcome: () => "Failed" });
  await client.create(Job, job("doomed"));
  expect((await until(client, Job, "doomed", ended("Failed"))).status.failed).toBe(1);
});
