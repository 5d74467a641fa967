// Namespaces of monitors, each with a Service of its own. One small web server is every Service's endpoint.
import { kind } from "../../../dist/index.js";
import { Endpoints, Namespace, Pod, Service } from "../../../dist/kinds/index.js";
import { until } from "../../../dist/testing/index.js";

const PER_NAMESPACE = 20;
export const LABELS = { bench: "prometheus" };
const ServiceMonitor = kind({
  apiVersion: "monitoring.coreos.com/v1",
  kind: "ServiceMonitor",
  plural: "servicemonitors",
  namespaced: true,
});

const placeOf = (at) => ({ name: `app-${at}`, namespace: `bench-tenant-${Math.floor(at / PER_NAMESPACE)}` });

export function applyMonitor(client, at, edition = "first") {
  const { name, namespace } = placeOf(at);
  const endpoint = {
    port: "web",
    relabelings: [{ targetLabel: "edition", replacement: edition }],
    metricRelabelings: [{ action: "drop", sourceLabels: ["__name__"], regex: `unwanted_${at}_.*` }],
  };
  const spec = { selector: { matchLabels: { app: name } }, endpoints: [endpoint] };
  return client.apply(ServiceMonitor, { metadata: { name }, spec }, { namespace });
}

export function poolOf(at) {
  const { name, namespace } = placeOf(at);
  return `serviceMonitor/${namespace}/${name}/0`;
}

export async function createTenants(client, count) {
  const script = "seq 10 | sed 's/.*/orders_total{n=\"&\"} 1/' >/tmp/metrics; exec httpd -f -p 8080 -h /tmp";
  const containers = [{ name: "web", image: "busybox:1.37", command: ["sh", "-c", script] }];
  await client.create(Pod, {
    metadata: { name: "web" },
    spec: { containers, terminationGracePeriodSeconds: 1 },
  });
  const { podIP: ip } = (await until(client, Pod, "web", ({ status }) => status.phase === "Running")).status;
  const ports = [{ name: "web", port: 8080 }];
  const createOne = async (at) => {
    const { name, namespace } = placeOf(at);
    const metadata = { name, labels: { app: name, "endpointslice.kubernetes.io/skip-mirror": "true" } };
    await client.create(Service, { metadata, spec: { clusterIP: "None", ports } }, { namespace });
    await client.create(Endpoints, { metadata, subsets: [{ addresses: [{ ip }], ports }] }, { namespace });
    await applyMonitor(client, at);
  };
  for (let first = 0; first < count; first += PER_NAMESPACE) {
    await client.create(Namespace, { metadata: { name: placeOf(first).namespace, labels: LABELS } });
    const length = Math.min(PER_NAMESPACE, count - first);
    await Promise.all(Array.from({ length }, (_, at) => createOne(first + at)));
  }
}
