import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import {
  ClusterRole,
  ConfigMap,
  CustomResourceDefinition,
  Deployment,
  Secret,
  Service,
  ServiceAccount,
  ValidatingWebhookConfiguration,
} from "../../src/kinds/index.ts";
import { advance, packageLabels, readRecord, situationOf, uninstall } from "../../src/lifecycle/index.ts";
import { OperatorCondition } from "../../src/lifecycle/install/apply/condition.ts";
import { StoredRecord } from "../../src/lifecycle/install/record/store.ts";
import { eventually, untilReady } from "../../src/testing/index.ts";
import { changeTo, finished, planFor } from "./fixtures/installing.ts";
import { installingCluster } from "./fixtures/shared.ts";

const { cluster, client, namespace, scene } = await installingCluster();
const HOUR = 3_600_000;
const reasonsOf = ({ plan }) => plan.blockers.map(({ reason }) => reason);
const decoded = (text = "") => Buffer.from(text, "base64").toString();
const later = async (site, by = HOUR) => advance(client, await readRecord(client, site), Date.now() + by);

/** Sends a broken version, lets `meanwhile` happen, and then lets its time run out. */
async function failing(home, bundle, meanwhile?) {
  const { record } = await advance(client, await (await planFor(client, home, bundle)).start());
  await meanwhile?.();
  await later(record);
  return finished(client, record);
}

test("drift is repaired, and what others added is left alone", async () => {
  const { shop, home, here } = await scene();
  const { record } = await changeTo(client, home, shop.bundle("1.0.0", { webhooks: ["validate"] }));
  const role = `${shop.name}:${home}:${shop.name}:all-namespaces`;
  const { rules } = await client.get(ClusterRole, role);
  await client.patch(ClusterRole, role, { rules: [], metadata: { annotations: null } });
  await here.delete(Service, `${shop.name}-service`);
  await here.patch(ServiceAccount, shop.name, { imagePullSecrets: [{ name: "theirs" }] });
  expect((await advance(client, record)).repaired).toEqual([
    `ClusterRole ${role}`,
    `Service ${home}/${shop.name}-service`,
  ]);
  expect((await client.get(ClusterRole, role)).rules).toEqual(rules);
  expect((await advance(client, record)).repaired).toEqual([]);
});

test("a certificate is renewed halfway through its life, and both are trusted before the new one is served", async () => {
  const { shop, home, here, site } = await scene();
  await changeTo(client, home, shop.bundle("1.0.0", { webhooks: ["validate", "convert"] }));
  const look = async () => {
    const [hook] = (await client.list(ValidatingWebhookConfiguration, { labels: packageLabels(shop.name) }))
      .items;
    const { conversion } = (await client.get(CustomResourceDefinition, shop.crd)).spec;
    expect(conversion?.webhook?.clientConfig?.caBundle).toBe(hook.webhooks?.[0].clientConfig.caBundle);
    const trusted = decoded(hook.webhooks?.[0].clientConfig.caBundle)
      .split(/(?=-----BEGIN)/)
      .map((pem) => new X509Certificate(pem));
    return {
      cert: new X509Certificate(
        decoded((await here.get(Secret, `${shop.name}-service-cert`)).data?.["tls.crt"]),
      ),
      trusts: (cert) => trusted.some(({ publicKey }) => cert.verify(publicKey)),
    };
  };
  const before = await look();
  expect([before.trusts(before.cert), !!before.cert.checkHost(`${shop.name}-service.${home}.svc`)]).toEqual([
    true,
    true,
  ]);
  expect((await later(site, 364 * 24 * HOUR)).repaired).toEqual([]);
  const { repaired = [] } = await later(site, 366 * 24 * HOUR);
  expect(repaired.map((id) => id.split(" ")[0])).toEqual([
    "CustomResourceDefinition",
    "ValidatingWebhookConfiguration",
    "Secret",
    "Deployment",
  ]);
  const after = await look();
  expect([before.trusts(after.cert), after.trusts(after.cert), after.trusts(before.cert)]).toEqual([
    false,
    true,
    true,
  ]);
});

test("Upgradeable=False holds an upgrade, unless it is overridden", async () => {
  const { shop, home, here } = await scene();
  await changeTo(client, home, shop.bundle("1.0.0"));
  const operator = here.derive({ impersonate: { user: `system:serviceaccount:${home}:${shop.name}` } });
  const name = `${shop.name}.v1.0.0`;
  await operator.patch(OperatorCondition, name, {
    spec: { conditions: [{ type: "Upgradeable", status: "False", reason: "Migrating" }] },
  });
  const next = () => planFor(client, home, shop.bundle("2.0.0"));
  expect((await next()).plan.blockers).toEqual([
    { reason: "NotUpgradeable", message: expect.stringContaining("(Migrating)") },
  ]);
  await here.patch(OperatorCondition, name, {
    spec: { overrides: [{ type: "Upgradeable", status: "True" }] },
  });
  expect((await next()).plan).toMatchObject({ blockers: [], newPermissions: [] });
});

test("a CRD change is blocked if it touches stored objects, and each finding must be accepted alone", async () => {
  const { shop, home, here } = await scene();
  await changeTo(client, home, shop.bundle("1.0.0"));
  const narrower = shop.bundle("2.0.0", { fields: { size: { type: "integer", maximum: 3 } } });
  const verdicts = async (acceptedCrdChanges?: string[]) =>
    (await planFor(client, home, narrower, { acceptedCrdChanges })).plan.crdChanges.map(
      ({ verdict }) => verdict,
    );
  expect(await verdicts()).toEqual(["harmless", "harmless"]);
  await here.create(shop.Thing, { metadata: { name: "a" }, spec: { size: 5 } });
  expect(await verdicts()).toEqual(["harmless", "blocked"]);
  await here.patch(shop.Thing, "a", { spec: { colour: "red" } });
  const blocked = await planFor(client, home, narrower);
  await expect(blocked.start()).rejects.toThrow("would break stored objects");
  const ids = blocked.plan.crdChanges.map(({ id }) => id);
  expect(await verdicts(ids.slice(1))).toEqual(["blocked", "accepted"]);
  expect((await planFor(client, home, narrower, { acceptedCrdChanges: ids })).plan.blockers).toEqual([]);

  const dropped = shop.bundle("2.0.0", { versions: ["v2"] });
  const acceptedCrdChanges = (await planFor(client, home, dropped)).plan.crdChanges.map(({ id }) => id);
  expect((await planFor(client, home, dropped, { acceptedCrdChanges })).plan.blockers[0].message).toContain(
    "That cannot be accepted",
  );
});

test("a rollback takes a CRD back unless stored objects need the newer one", async () => {
  const { shop, home, here } = await scene();
  const fields = { size: { type: "integer" } };
  await changeTo(client, home, shop.bundle("1.0.0", { fields }));
  const broken = shop.bundle("2.0.0", { image: "broken" });
  const hasColour = async () =>
    JSON.stringify((await client.get(CustomResourceDefinition, shop.crd)).spec).includes("colour");
  const rolledBack = { state: "healthy", record: { current: { release: { version: "1.0.0" } } } };
  await here.create(shop.Thing, { metadata: { name: "a" }, spec: { size: 1 } });
  expect(await failing(home, broken)).toMatchObject(rolledBack);
  expect(await hasColour()).toBe(false);
  const use = () =>
    eventually(async () =>
      JSON.stringify(await here.patch(shop.Thing, "a", { spec: { colour: "red" } })).includes("red"),
    );
  expect(await failing(home, broken, use)).toMatchObject(rolledBack);
  expect(await hasColour()).toBe(true);
  expect((await here.get(shop.Thing, "a")).spec).toEqual({ size: 1, colour: "red" });
});

test("there is no rollback to a version that cannot convert what is stored", async () => {
  const { shop, home } = await scene();
  await changeTo(client, home, shop.bundle("1.0.0"));
  const converting = { versions: ["v1", "v2"], webhooks: ["convert" as const] };
  const stuck = await failing(home, shop.bundle("2.0.0", { ...converting, image: "broken" }));
  expect(stuck).toMatchObject({ state: "failed", message: expect.stringContaining("cannot be rolled back") });
  expect((await changeTo(client, home, shop.bundle("2.0.1", converting))).record).toMatchObject({
    failures: [],
    previous: { release: { version: "1.0.0" } },
  });
});

test("an upgrade must stay healthy while it settles", async () => {
  const { shop, home, site, here } = await scene();
  await changeTo(client, home, shop.bundle("1.0.0"));
  await advance(client, await (await planFor(client, home, shop.bundle("2.0.0"))).start(3 * HOUR, HOUR));
  await untilReady(here, Deployment, shop.name);
  expect(await later(site, 0)).toMatchObject({
    state: "changing",
    message: "it must stay healthy for 3600 s",
  });
  expect(await later(site, 2 * HOUR)).toMatchObject({ state: "healthy" });
});

test("two installations share a CRD only if they agree on it and watch different namespaces", async () => {
  const { shop, home, here, site } = await scene();
  const other = await namespace();
  const [v1, v2] = [shop.bundle("1.0.0"), shop.bundle("2.0.0", { versions: ["v1", "v2"] })];
  await changeTo(client, home, v1, { watchNamespaces: [home] });
  expect((await planFor(client, other, v1)).plan.blockers[0].message).toContain(
    "both would act on its objects",
  );
  expect(
    (await planFor(client, other, v2, { watchNamespaces: [other], adopt: true })).plan.blockers[0].message,
  ).toContain("wants it otherwise");
  const second = await changeTo(client, other, v1, { watchNamespaces: [other] });
  await changeTo(client, home, v2);
  expect(await advance(client, second.record)).toMatchObject({ state: "healthy", repaired: [] });
  expect(reasonsOf(await planFor(client, home, v2, { watchNamespaces: [] }))).toEqual(["NotOwned"]);

  for (const place of [home, other])
    await client.create(shop.Thing, { metadata: { name: "a", namespace: place } });
  const removal = await uninstall(client, await situationOf(client, await readRecord(client, site)), true);
  expect(removal).toEqual({ warnings: [expect.stringContaining("stays")] });
  expect(
    (await here.list(shop.Thing, { allNamespaces: true })).items.map(({ metadata }) => metadata.namespace),
  ).toEqual([other]);
});

test("of two installations that start at once, one gets the CRD", async () => {
  const { shop, home } = await scene();
  const plans = await Promise.all(
    [home, await namespace()].map((place) => planFor(client, place, shop.bundle("1.0.0"))),
  );
  const records = await Promise.all(plans.map(({ start }) => start()));
  await Promise.allSettled(records.map((record) => advance(client, record)));
  const steps = await Promise.all(records.map((record) => later(record, 0)));
  expect(steps.filter(({ message }) => message.includes("belongs to the installation"))).toHaveLength(1);
  expect(
    (await client.list(Deployment, { allNamespaces: true, labels: packageLabels(shop.name) })).items,
  ).toHaveLength(1);
});

test("a stranger's object is taken only when that is asked for, and an account is borrowed", async () => {
  const { shop, home, here } = await scene();
  await here.create(ConfigMap, { metadata: { name: "settings" }, data: { a: "theirs" } });
  await here.create(ServiceAccount, { metadata: { name: shop.name } });
  const bundle = shop.bundle("1.0.0", {
    extras: [{ kind: "ConfigMap", metadata: { name: "settings" }, data: { a: "ours" } }],
  });
  expect(reasonsOf(await planFor(client, home, bundle))).toEqual(["NotOwned"]);
  await here.patch(ConfigMap, "settings", { data: { b: "" } }, { fieldManager: "setpoint-deploy" });
  expect((await planFor(client, home, bundle)).plan.blockers[0].message).toContain(
    'made by "setpoint deploy"',
  );
  await here.patch(ConfigMap, "settings", { data: { b: null } });
  const { record } = await changeTo(client, home, bundle, { adopt: true });
  expect((await here.get(ConfigMap, "settings")).data).toEqual({ a: "ours" });
  await uninstall(client, { record, others: [] }, false);
  await here.get(ServiceAccount, shop.name);
});

test("unknown fields are dropped as OLM drops them, and a new selector replaces the Deployment", async () => {
  const { shop, home } = await scene();
  const untidy = (spec) => {
    const { template } = spec.install.spec.deployments[0].spec;
    Object.assign(template.spec.containers[0], { imagePullSecrets: [{ name: "misplaced" }] });
    Object.assign(template.spec, { imagePullPolicy: "Always" });
  };
  const { record } = await changeTo(client, home, shop.bundle("1.0.0", { edit: untidy }));
  expect(await advance(client, record)).toMatchObject({ state: "healthy", repaired: [] });
  const relabelled = shop.bundle("2.0.0", {
    edit: (spec) => (spec.install.spec.deployments[0].spec.selector.matchLabels.app = "new"),
  });
  expect((await planFor(client, home, relabelled)).plan.warnings).toEqual([
    expect.stringContaining("deleted and made again"),
  ]);
  expect((await changeTo(client, home, relabelled)).state).toBe("healthy");
});

test("a damaged record is refused, and breaks nobody else's plan", async () => {
  const { shop, home, here, site } = await scene();
  const { record } = await changeTo(client, home, shop.bundle("1.0.0"));
  const json = JSON.stringify({ format: 1, ...record, current: { release: 1 } });
  await here.patch(StoredRecord, shop.name, { json });
  await expect(readRecord(client, site)).rejects.toThrow("is damaged");
  expect(
    (await situationOf(client, { ...record, namespace: "elsewhere" })).others.map((each) => each.package),
  ).not.toContain(shop.name);
});

test("killed after each one of its writes, an install, an upgrade, a rollback and an uninstall all end right", async () => {
  const { shop, home, here, site } = await scene();
  const proxy = await cluster.proxy();
  let kills = 0;
  /** Each life knows only what the cluster holds, and dies before it hears of its first write that changes something. */
  const lives = (life) =>
    eventually(async () => {
      for (const landed = new Set<string>(); ; kills++) {
        const death = new AbortController();
        const where = ({ query, verb, resource, name, body }) => {
          const key = JSON.stringify([verb, resource, name, resource === "secrets" ? "" : body]);
          return !String(new URLSearchParams(query)).includes("dryRun") && landed.size < landed.add(key).size;
        };
        const held = proxy.holdReply({ verb: "write", where });
        held.fired().then(
          () => death.abort(),
          () => {},
        );
        try {
          if (await life(proxy.client.derive({ signal: death.signal }))) return true;
          kills--;
        } catch (error) {
          if (!death.signal.aborted) throw error;
        } finally {
          held.release();
        }
      }
    });
  const change = (bundle, skew = 0) =>
    lives(async (mortal) => {
      const record = await readRecord(mortal, site);
      const isOver = record.current?.release.name === bundle.name || record.failures.length > 0;
      if (record.pending)
        await advance(
          mortal,
          record,
          Date.now() + (record.pending.sentAt && !record.pending.automatic ? skew : 0),
        );
      else if (!isOver) await (await planFor(mortal, home, bundle)).start();
      return isOver && !record.pending;
    });
  const settings = (name) => ({
    webhooks: ["validate" as const],
    extras: [{ kind: "ConfigMap", metadata: { name } }],
  });
  const configMaps = async () =>
    (await here.list(ConfigMap, { labels: packageLabels(shop.name) })).items.map(
      ({ metadata }) => metadata.name,
    );

  await change(shop.bundle("1.0.0", settings("one")));
  await change(shop.bundle("2.0.0", settings("two")));
  await change(shop.bundle("3.0.0", { ...settings("three"), image: "broken" }), HOUR);
  expect(await later(site, 0)).toMatchObject({
    state: "healthy",
    repaired: [],
    record: {
      current: { release: { version: "2.0.0" } },
      previous: { release: { version: "1.0.0" } },
      failures: [{ version: "3.0.0" }],
    },
  });
  expect(await configMaps()).toEqual(["two"]);

  await lives(
    async (mortal) =>
      "warnings" in (await uninstall(mortal, { record: await readRecord(mortal, site), others: [] }, true)),
  );
  const kinds = [Deployment, Service, ConfigMap, ClusterRole, ValidatingWebhookConfiguration];
  const left = await Promise.all([
    ...kinds.map((kind) => here.list(kind, { labels: packageLabels(shop.name) })),
    here.list(Secret),
  ]);
  expect(left.flatMap(({ items }) => items)).toEqual([]);
  expect(kills).toBeGreaterThan(50);
});
