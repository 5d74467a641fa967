// Commands that are repeated or overlap, webhooks that get in the way, and records that were tampered with.
import { expect, test } from "vitest";
import { folderWith } from "../../src/cli/fixtures/cli.ts";
import {
  ClusterRoleBinding,
  ConfigMap,
  Deployment,
  RoleBinding,
  ValidatingWebhookConfiguration,
} from "../../src/kinds/index.ts";
import {
  advance,
  loadCatalog,
  nextFor,
  packageLabels,
  readRecord,
  StoredRecord,
  situationOf,
  uninstall,
  writeRecord,
} from "../../src/lifecycle/index.ts";
import { bundleDigest, storeBundle } from "../../src/lifecycle/install/record/bundles.ts";
import { eventually, until } from "../../src/testing/index.ts";
import { catalogText } from "./fixtures/bundles.ts";
import { changeTo, command, finished, planFor } from "./fixtures/installing.ts";
import { installingCluster } from "./fixtures/shared.ts";

const { cluster, client, namespace, newProduct, scene } = await installingCluster();
const setpoint = (...args: string[]) => command(...args, "--kubeconfig", cluster.kubeconfig);
const refusal = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });

test("a webhook with no Pod behind it is not registered, and does not block the installer", async () => {
  const { shop, home, site, here } = await scene();
  const rules = [
    {
      apiGroups: ["apps"],
      apiVersions: ["v1"],
      resources: ["deployments"],
      operations: ["CREATE", "UPDATE"],
    },
  ];
  const edit = (spec) =>
    Object.assign(spec.webhookdefinitions[0], { rules, failurePolicy: "Fail", timeoutSeconds: 1 });
  const guarding = (version, image?) => shop.bundle(version, { webhooks: ["validate"], edit, image });
  const hooks = async () =>
    (await client.list(ValidatingWebhookConfiguration, { labels: packageLabels(shop.name) })).items;
  const settings = { watchNamespaces: [home] };
  const broken = await advance(
    client,
    await (await planFor(client, home, guarding("1.0.0", "broken"), settings)).start(),
  );
  expect([broken.state, await hooks()]).toEqual(["changing", []]);

  await changeTo(client, home, guarding("1.0.1"), settings);
  const [hook] = await hooks();
  // The stand-in's Pods answer nothing.
  await eventually(() =>
    here.patch(Deployment, shop.name, { spec: { paused: true } }, { dryRun: true }).then(
      () => false,
      () => true,
    ),
  );
  await here.delete(Deployment, shop.name);
  await eventually(async () => advance(client, await readRecord(client, site)));
  await here.get(Deployment, shop.name);
  await finished(client, site);
  await eventually(async () => (await advance(client, await readRecord(client, site))).state === "healthy");
  expect((await hooks()).map(({ metadata }) => metadata.uid === hook.metadata.uid)).toEqual([false]);
});

test("a rollback that is run again does not return to the newer version", async () => {
  const { shop, home, site } = await scene();
  for (const version of ["1.0.0", "2.0.0", "3.0.0"]) await changeTo(client, home, shop.bundle(version));
  const rollback = (...flags: string[]) =>
    setpoint("rollback", shop.name, "-n", home, "--settle", "0", ...flags);
  expect(await rollback("--no-wait", "--settle", "1h")).toMatchObject({ code: 0 });
  expect((await readRecord(client, site)).pending?.action).toBe("rollback");
  expect(await rollback()).toMatchObject({ code: 0, stdout: expect.stringContaining("2.0.0") });
  expect(await rollback()).toMatchObject(refusal("rolled back from 3.0.0 already"));
});

test("a command that waits stops when someone else changes the installation", async () => {
  const { shop, home, here } = await scene();
  await changeTo(client, home, shop.bundle("1.0.0"));
  const upgrading = setpoint(
    "upgrade",
    shop.folder("2.0.0", { replaces: "1.0.0", image: "broken" }),
    "-n",
    home,
  );
  await until(here, StoredRecord, shop.name, ({ json }) => String(json).includes("isSent"));
  const { record } = await changeTo(client, home, shop.bundle("2.0.1"));
  expect(await upgrading).toMatchObject(refusal("Someone else has changed"));
  expect(await advance(client, record)).toMatchObject({ state: "healthy", repaired: [] });
});

test("an approval of another plan stops even one that needs none", async () => {
  const { shop, home } = await scene();
  expect(await setpoint("install", shop.folder("1.0.0"), "-n", home, "--approve", "other")).toMatchObject(
    refusal("This is not the plan other"),
  );
});

test("a dependency that serves other namespaces is not taken from them", async () => {
  const { shop, home } = await scene();
  const [base, other] = [newProduct("base").bundle("1.0.0"), await namespace()];
  await changeTo(client, home, base, { watchNamespaces: [other] });
  const flags = [
    "-n",
    home,
    "--watch-namespace",
    home,
    "--catalog",
    folderWith({ "all.json": catalogText([base]) }),
  ];
  expect(await setpoint("install", shop.folder("1.0.0", { needs: [base.package] }), ...flags)).toMatchObject(
    refusal("watches other namespaces"),
  );
});

test("an altered record neither borrows an administrator's rights nor holds up another installation", async () => {
  const { shop, home } = await scene();
  const { record } = await changeTo(client, home, shop.bundle("1.0.0"));
  const shared = [`CustomResourceDefinition ${shop.crd}`];
  const copy = { ...record, namespace: await namespace(), resourceVersion: undefined };
  await writeRecord(client, { ...copy, current: record.current && { ...record.current, shared } });
  expect((await planFor(client, home, shop.bundle("2.0.0"))).plan.blockers).toEqual([]);

  const binding = {
    kind: "ClusterRoleBinding",
    metadata: { name: shop.name },
    roleRef: { apiGroup: ClusterRoleBinding.group, kind: "ClusterRole", name: "view" },
    subjects: [{ kind: "User", name: "tenant" }],
  };
  const altered = shop.bundle("1.0.0", { extras: [binding] });
  await storeBundle(client, record, altered);
  await writeRecord(client, {
    ...record,
    current: record.current && { ...record.current, bundle: bundleDigest(altered) },
  });
  const result = await setpoint("install", shop.name, "-n", home, "--unmanaged");
  expect(result).toMatchObject(refusal("The plan needs approval"));
  expect(result.stderr).toContain("User tenant may");
  expect(await client.find(ClusterRoleBinding, shop.name)).toBeUndefined();
});

test("an altered record does not let an uninstall delete another package's data", async () => {
  const { shop, home } = await scene();
  const [bank, vault] = [newProduct("bank"), await namespace()];
  const { record: theirs } = await changeTo(client, vault, bank.bundle("1.0.0"));
  await client.create(bank.Thing, { metadata: { name: "precious", namespace: home } });
  const { record } = await changeTo(client, home, shop.bundle("1.0.0"), { watchNamespaces: [home] });
  const altered = await writeRecord(client, {
    ...record,
    objects: [...record.objects, ...theirs.objects],
    current: record.current && { ...record.current, shared: [`CustomResourceDefinition ${bank.crd}`] },
  });
  expect(await uninstall(client, await situationOf(client, altered), true)).toEqual({ warnings: [] });
  await client.get(bank.Thing, "precious", { namespace: home });
  expect(await advance(client, theirs)).toMatchObject({ state: "healthy", repaired: [] });
});

test("a namespace's administrator cannot write a record", async () => {
  const { shop, home, here } = await scene();
  const { record } = await changeTo(client, home, shop.bundle("1.0.0"));
  await here.create(RoleBinding, {
    metadata: { name: "tenant" },
    roleRef: { apiGroup: RoleBinding.group, kind: "ClusterRole", name: "admin" },
    subjects: [{ kind: "User", name: "tenant" }],
  });
  const tenant = here.derive({ impersonate: { user: "tenant" } });
  await eventually(() => tenant.create(ConfigMap, { metadata: { name: "allowed" } }));
  await expect(writeRecord(tenant, record)).rejects.toThrow("installrecords");
});

test("a repair does not seize what someone else has made in an object's place", async () => {
  const { shop, home, here } = await scene();
  const { record } = await changeTo(
    client,
    home,
    shop.bundle("1.0.0", { extras: [{ kind: "ConfigMap", metadata: { name: "a" } }] }),
  );
  await here.delete(ConfigMap, "a");
  await here.create(ConfigMap, { metadata: { name: "a" } });
  expect(await advance(client, record)).toMatchObject({
    state: "unhealthy",
    message: `ConfigMap ${home}/a belongs to someone else`,
  });
});

test("a version gets its whole time after a passing refusal, and again when its command is repeated", async () => {
  const { shop, home, site } = await scene();
  await changeTo(client, home, shop.bundle("1.0.0"));
  const slow = { replaces: "1.0.0", image: "broken" };
  const begun = await (await planFor(client, home, shop.bundle("2.0.0", slow))).start(1);
  const proxy = await cluster.proxy();
  proxy.refuse({ verb: "write", kind: Deployment }, 403);
  const { record, refused } = await advance(proxy.client, begun, Date.now() - 60_000);
  expect(refused).toBe(true);
  const untouched = { failures: [], pending: { action: "upgrade", isSent: true } };
  expect((await advance(client, record, Date.now() - 30_000)).record).toMatchObject(untouched);
  await setpoint("upgrade", shop.folder("2.0.0", slow), "-n", home, "--no-wait");
  expect(await readRecord(client, site)).toMatchObject({
    ...untouched,
    pending: { action: "upgrade", timeout: 300_000 },
  });
});

test("a rollback does not take away what a dependent needs", async () => {
  const { shop, home } = await scene();
  const base = newProduct("base");
  for (const bundle of [
    base.bundle("0.9.0"),
    base.bundle("1.0.0"),
    shop.bundle("1.0.0", { needs: [base.name] }),
  ])
    await changeTo(client, home, bundle);
  expect(await setpoint("rollback", base.name, "-n", home)).toMatchObject(refusal(shop.name));
});

test("a dependency is not taken from another catalog while one is out of reach", async () => {
  const { shop, site } = await scene();
  const base = newProduct("base");
  const catalogs = await Promise.all(
    Object.entries({ own: shop.bundle("1.0.0", { needs: [base.name] }), lesser: base.bundle("1.0.0") }).map(
      ([name, bundle]) => loadCatalog({ path: folderWith({ "all.json": catalogText([bundle]) }) }, { name }),
    ),
  );
  const situation = { record: await readRecord(client, site), others: [] };
  const spec = { package: shop.name, serviceAccountName: "any", catalog: "own" };
  const next = (...unavailable: string[]) =>
    nextFor(client, client, situation, spec, { catalogs, unavailable });
  expect((await next()).dependencies).toHaveLength(1);
  expect(await next("trusted")).toEqual({ hold: expect.objectContaining({ reason: "CatalogUnavailable" }) });
});
