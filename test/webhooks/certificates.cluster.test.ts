import { X509Certificate } from "node:crypto";
import { renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { folderWith, write } from "../../src/cli/fixtures/cli.ts";
import { createClient } from "../../src/client/index.ts";
import { mutation, operator } from "../../src/index.ts";
import { ConfigMap, MutatingWebhookConfiguration, Secret } from "../../src/kinds/index.ts";
import { CRD } from "../../src/testing/crds.ts";
import { eventually, until } from "../../src/testing/index.ts";
import { createAuthority, issueCertificate } from "../../src/wire/certificates.ts";
import { sites } from "../versions/fixtures/sites.ts";
import { install } from "./fixtures/install.ts";
import { rig, send } from "./fixtures/rig.ts";

const { cluster, namespace, kubectl } = await rig();
const SECRET = "stamps-webhook-keys";
const stamp = (kind) =>
  mutation(kind, { mutate: ({ metadata }) => void (metadata.labels = { stamped: "yes" }) });
const serialsIn = (base64 = "") =>
  (atob(base64).match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----/g) ?? []).map(
    (pem) => new X509Certificate(pem).serialNumber,
  );
const servedBy = async ({ port }) => (await send(port, "/", "")).serial;

async function setUp(kind = ConfigMap) {
  const [home, { name, client }] = await Promise.all([namespace(), namespace()]);
  const stamps = operator({ name: "stamps", webhooks: [stamp(kind)] });
  const installed = await install(cluster, stamps, { home: home.name, scope: [name] });
  const bundle = async () =>
    (await client.get(MutatingWebhookConfiguration, installed.name)).webhooks[0].clientConfig.caBundle;
  const isStamped = async () =>
    (await client.create(ConfigMap, { metadata: { name: "a" } }, { dryRun: true })).metadata.labels?.stamped;
  return { ...installed, client, home: home.client, bundle, isStamped };
}

test("no admission or conversion fails while replicas rotate their CA twice, and one is replaced", async () => {
  const { v1, v2 } = sites("rotation.webhooks.example.com");
  const { client, home, service, replica, bundle } = await setUp(v2);
  const start = () => replica({ certLifetime: "24s", drain: "2s" }, { replicas: { mode: "leader" } });
  const replicas = await Promise.all([start(), start(), start()]);
  const site = { metadata: { name: "a" }, spec: { image: "web:1" } };
  const admit = async () => (await client.create(v1, site, { dryRun: true })).metadata.labels?.stamped;
  await eventually(admit);

  const outcomes = [];
  let streaming = true;
  const streams = Array.from({ length: 4 }, async () => {
    while (streaming) outcomes.push(await admit().catch((error) => error.message));
  });
  // The real server keeps its connections, and hears of a bundle within milliseconds. This one does neither.
  const slowServer = async () => {
    const servername = `${service}.${home.namespace}.svc`;
    const read = async () => ({ at: performance.now(), ca: atob(await bundle()) });
    for (let known = await read(); streaming; ) {
      const newer = await read();
      await setTimeout(200);
      for (const { port } of [...replicas]) {
        await send(port, "/", "", { servername, ca: known.ca, rejectUnauthorized: true }).catch((error) => {
          // The overlap that is promised is a tenth of the lifetime.
          if (performance.now() - known.at < 2400) outcomes.push(error.message);
        });
      }
      known = newer;
    }
  };
  streams.push(slowServer());
  const keys = async () => (await home.get(Secret, SECRET)).data;
  const rotation = async () => {
    const [before, count] = [await keys(), outcomes.length];
    const after = await until(home, Secret, SECRET, ({ data }) => data["ca.crt"] !== before["ca.crt"]);
    expect(outcomes.length).toBeGreaterThan(count + 20);
    const [serial] = serialsIn(after.data["tls.crt"]);
    for (const each of replicas) await eventually(async () => (await servedBy(each)) === serial);
    return serialsIn(before["ca.crt"])[0];
  };
  try {
    const firstCa = await rotation();
    expect(serialsIn(await bundle())).toContain(firstCa);
    replicas.push(await start());
    // As in a cluster, the Pod is told to stop before the Service has dropped it.
    const old = replicas.shift();
    const stopped = old.stop();
    const count = outcomes.length;
    await eventually(() => outcomes.length > count + 4);
    old.leave();
    await stopped;
    await rotation();
    await eventually(async () => !serialsIn(await bundle()).includes(firstCa));
    const last = outcomes.length;
    await eventually(() => outcomes.length > last + 40);
  } finally {
    streaming = false;
    await Promise.all(streams);
  }
  expect(outcomes.filter((outcome) => outcome !== "yes")).toEqual([]);
  expect(
    replicas.flatMap(({ logs }) =>
      logs.filter(({ message }) => /webhook/i.test(message) && /Cannot/.test(message)),
    ),
  ).toEqual([]);
}, 120_000);

test("bundles survive an apply of the manifests, and are repaired after a replace", async () => {
  const { v2 } = sites("repair.webhooks.example.com");
  const { client, replica, objects, bundle } = await setUp(v2);
  await replica();
  const crdBundle = async () =>
    (await client.get(CRD, `sites.${v2.group}`)).spec.conversion.webhook.clientConfig.caBundle;
  const first = await bundle();
  expect([serialsIn(first).length, await crdBundle()]).toEqual([1, first]);

  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });
  for (const verb of [["apply"], ["apply", "--server-side"]]) {
    expect((await kubectl([...verb, "-f", "-"], input)).code).toBe(0);
    expect([await bundle(), await crdBundle()]).toEqual([first, first]);
  }
  const { code, stdout } = await kubectl(["replace", "-f", "-", "-o", "json"], input);
  expect([code, stdout.includes('caBundle": ')]).toEqual([0, false]);
  await eventually(async () => (await bundle()) === first && (await crdBundle()) === first);
});

test("requests are counted under controller-runtime's names, by path alone", async () => {
  const { port, metrics } = await (await setUp()).replica();
  await send(port, "/mutate/configmap", "nonsense");
  await send(port, "/chosen-by-a-stranger", "");
  expect(metrics().split("\n")).toEqual(
    expect.arrayContaining([
      'controller_runtime_webhook_requests_total{webhook="/mutate/configmap",code="400"} 1',
      'controller_runtime_webhook_requests_total{webhook="/mutate/configmap",code="500"} 0',
      'controller_runtime_webhook_latency_seconds_count{webhook="/mutate/configmap"} 1',
      'controller_runtime_webhook_requests_in_flight{webhook="/mutate/configmap"} 0',
    ]),
  );
  expect(metrics()).not.toContain("stranger");
});

test("a server-side apply can drop a webhook whose bundle the operator wrote", async () => {
  const { client, name, replica, objects, bundle } = await setUp();
  await replica();
  const [configuration] = objects;
  const renamed = { ...configuration.webhooks[0], name: "renamed.stamps.setpoint.dev" };
  await client.applyObject({ ...configuration, webhooks: [renamed] });
  await eventually(bundle);
  expect((await client.get(MutatingWebhookConfiguration, name)).webhooks).toMatchObject([renamed]);
});

test("a deleted or damaged Secret is restored, and a restart keeps its certificate and writes nothing", async () => {
  const { client, home, name, replica, isStamped } = await setUp();
  const first = await replica();
  const { data } = await home.get(Secret, SECRET);
  await home.delete(Secret, SECRET);
  expect((await eventually(() => home.find(Secret, SECRET))).data).toEqual(data);
  await home.patch(Secret, SECRET, { stringData: { "tls.key": "damaged" } });
  await until(home, Secret, SECRET, (secret) => secret.data["tls.key"] === data["tls.key"]);

  const versions = async () =>
    [await home.get(Secret, SECRET), await client.get(MutatingWebhookConfiguration, name)].map(
      ({ metadata }) => metadata.resourceVersion,
    );
  const before = await versions();
  first.leave();
  await first.stop();
  expect([await servedBy(await replica())]).toEqual(serialsIn(data["tls.crt"]));
  expect([await eventually(isStamped), await versions()]).toEqual(["yes", before]);
});

test("someone else's Secret is not seized, and the roles reach no other Secret or configuration", async () => {
  const { home, replica, config, name } = await setUp();
  await home.create(Secret, { metadata: { name: SECRET }, stringData: { mine: "x" } });
  await expect(replica()).rejects.toThrow("is someone else's");
  expect(Object.keys((await home.get(Secret, SECRET)).data)).toEqual(["mine"]);

  const account = createClient(config);
  for (const call of [
    () => account.list(Secret),
    () => account.create(Secret, { metadata: { name: "other" } }),
    () => account.apply(Secret, { metadata: { name: "other" } }),
    () => account.list(MutatingWebhookConfiguration),
    () => account.delete(MutatingWebhookConfiguration, name),
  ]) {
    await expect(call()).rejects.toMatchObject({ code: 403 });
  }
  account.close();
});

test("a mounted certificate is served, reloaded and kept through a bad update, and no bundle is written", async () => {
  const { client, home, name, service, replica, bundle, isStamped } = await setUp();
  const ca = await createAuthority({ name: "outside", lifetime: "1h" });
  const issue = () =>
    issueCertificate(ca, { name: "a", hosts: [`${service}.${home.namespace}.svc`], lifetime: "1h" });
  const folder = folderWith();
  let revision = 0;
  // As the kubelet does it.
  const mount = ({ cert, key }) => {
    write(folder, { [`..${++revision}/tls.crt`]: cert, [`..${revision}/tls.key`]: key });
    symlinkSync(`..${revision}`, join(folder, "..new"));
    renameSync(join(folder, "..new"), join(folder, "..data"));
  };
  for (const file of ["tls.crt", "tls.key"]) symlinkSync(`..data/${file}`, join(folder, file));
  const mounted = { service: undefined, certDir: folder };
  await expect(replica(mounted)).rejects.toThrow("it needs tls.crt and tls.key");

  const [first, second] = [await issue(), await issue()];
  mount(first);
  const running = await replica(mounted);
  expect([await bundle(), await home.find(Secret, SECRET)]).toEqual([undefined, undefined]);
  await client.patch(MutatingWebhookConfiguration, name, [
    { op: "add", path: "/webhooks/0/clientConfig/caBundle", value: btoa(ca.cert) },
  ]);
  await eventually(isStamped);

  mount({ cert: second.cert, key: first.key });
  await eventually(() => running.logs.some(({ error }) => error?.includes("belongs to another certificate")));
  expect([await servedBy(running)]).toEqual(serialsIn(btoa(first.cert)));
  mount(second);
  await eventually(async () => (await servedBy(running)) === serialsIn(btoa(second.cert))[0]);
  expect([await isStamped(), await bundle()]).toEqual(["yes", btoa(ca.cert)]);
  expect(running.metrics()).toContain("certwatcher_read_certificate_total 2\n");
  expect(running.metrics()).toMatch(/^certwatcher_read_certificate_errors_total [1-9]/m);
});
