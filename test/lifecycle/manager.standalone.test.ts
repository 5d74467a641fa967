// Catalogs and the manager belong to the whole cluster, so this test has one to itself.
import { hash } from "node:crypto";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { packTar } from "modern-tar";
import { expect, onTestFinished, test } from "vitest";
import manager, { Catalog, Installation } from "../../operators/lifecycle/operator.ts";
import { grant } from "../../src/cli/install/installation.ts";
import {
  APIService,
  ClusterRole,
  Deployment,
  Namespace,
  Role,
  RoleBinding,
  ServiceAccount,
} from "../../src/kinds/index.ts";
import { advance, readRecord, uninstall } from "../../src/lifecycle/index.ts";
import type { Bundle } from "../../src/packaging/olm/bundle.ts";
import { eventually, until, untilCondition, untilGone, untilReady } from "../../src/testing/index.ts";
import { readObjects } from "../../src/wire/yaml.ts";
import { catalogText, READ_SECRETS } from "./fixtures/bundles.ts";
import { command, planFor } from "./fixtures/installing.ts";
import { installingCluster } from "./fixtures/shared.ts";

const { cluster, client, newProduct, scene } = await installingCluster();
const proxy = await cluster.proxy();
let running = await cluster.run(manager, { proxy });
const setpoint = (...args: string[]) => command(...args, "--kubeconfig", cluster.kubeconfig);
const ok = { code: 0 };
const held = (here, name: string, reason: string) =>
  untilCondition(here, Installation, name, { type: "UpToDate", status: "False", reason });
const at = (here, name: string, version: string) =>
  until(here, Installation, name, ({ status }) => status?.version === version).then(() =>
    untilReady(here, Installation, name),
  );

/** The URL of a server on loopback. */
async function served(answer: (response: ServerResponse) => void) {
  const server = createServer((_, response) => answer(response));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/content`;
}

async function published(name: string, ...bundles: Bundle[]) {
  const url = await served((response) => response.end(catalogText(bundles)));
  await client.create(Catalog, { metadata: { name }, spec: { source: { url } } });
  onTestFinished(() => client.deleteAll(Catalog));
  await untilReady(client, Catalog, name);
  const add = async (bundle: Bundle) => {
    bundles.push(bundle);
    await client.patch(Catalog, name, { spec: { priority: bundles.length } });
    await untilReady(client, Catalog, name);
  };
  return { add };
}

test("the manager installs, repairs, upgrades, holds and rolls back, as an account that the commands provide for", async () => {
  const { shop, home, here } = await scene();
  const { name } = shop;
  const base = newProduct("base");
  const common = { needs: [base.name], webhooks: ["validate" as const] };
  const catalog = await published(name, base.bundle("1.0.0"), shop.bundle("1.0.0", common));
  const run = (...args: string[]) => setpoint(...args, "-n", home);
  expect(await run("install", name, "--settle", "0")).toMatchObject(ok);
  expect((await run("list")).stdout.match(/1\.0\.0 +all +yes +Healthy/g)).toHaveLength(2);
  await here.delete(Deployment, name);
  await eventually(() => here.find(Deployment, name));

  await catalog.add(shop.bundle("1.1.0", { ...common, replaces: "1.0.0" }));
  await at(here, name, "1.1.0");

  const more = { ...common, rules: [READ_SECRETS] };
  await catalog.add(shop.bundle("2.0.0", { ...more, replaces: "1.1.0" }));
  const { status } = await held(here, name, "AwaitingApproval");
  expect(status?.plan).toMatchObject({
    to: "2.0.0",
    newPermissions: [expect.stringContaining("get secrets in the whole cluster")],
  });
  await untilReady(here, Installation, name);
  // Approval alone gives the account no right that it lacks.
  const id = status?.plan?.id ?? "";
  await here.patch(Installation, name, { spec: { approved: id } });
  await held(here, name, "Forbidden");
  expect(await run("upgrade", name)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`--approve ${id}`),
  });
  await here.patch(Installation, name, { spec: { approved: "another" } });
  expect(await run("upgrade", name, "--approve", id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("2.0.0 is installed"),
  });

  const sent = proxy.holdReply({
    verb: "write",
    kind: Deployment,
    where: ({ query }) => !JSON.stringify(query).includes("dryRun"),
  });
  await catalog.add(shop.bundle("3.0.0", { ...more, replaces: "2.0.0", image: "broken" }));
  await sent.fired();
  const stopping = running.restart();
  proxy.resetConnections();
  sent.release();
  running = await stopping;
  await here.patch(Installation, name, { spec: { timeout: "1s" } });
  await held(here, name, "RolledBack");
  await at(here, name, "2.0.0");

  expect(await run("rollback", name, "--timeout", "5m")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1.1.0 is installed"),
  });
  const url = await served((response) => response.writeHead(503).end());
  await client.patch(Catalog, name, { spec: { source: { url } } });
  await held(here, name, "CatalogUnavailable");
  await at(here, name, "1.1.0");

  await here.create(shop.Thing, { metadata: { name: "mine" } });
  await here.delete(Installation, base.name);
  await untilCondition(here, Installation, base.name, { type: "Ready", status: "False", reason: "Needed" });
  expect(await run("uninstall", name)).toMatchObject(ok);
  await untilGone(here, Installation, base.name);
  expect((await here.list(Deployment)).items).toEqual([]);
  expect(await client.find(ClusterRole, `setpoint-installer:${home}:${name}`)).toBeUndefined();
  await here.get(shop.Thing, "mine");
});

test("naming the running version calls off an upgrade that is under way", async () => {
  const { shop, home, here } = await scene();
  const catalog = await published(shop.name, shop.bundle("1.0.0"));
  expect(await setpoint("install", shop.name, "-n", home, "--settle", "0", "--timeout", "1h")).toMatchObject(
    ok,
  );
  const runs = (test) =>
    until(here, Deployment, shop.name, ({ spec }) => test(spec?.template.spec?.containers[0].image));
  await catalog.add(shop.bundle("2.0.0", { replaces: "1.0.0", image: "broken" }));
  await runs((image) => image === "broken");
  await here.patch(Installation, shop.name, { spec: { version: "1.0.0" } });
  await at(here, shop.name, "1.0.0");
  await runs((image) => image !== "broken");
});

test("what a command installed is taken over unchanged, and goes with its namespace", async () => {
  const { shop, home, here } = await scene();
  const folder = shop.folder("1.0.0", { webhooks: ["validate"] });
  expect(await setpoint("install", folder, "-n", home, "--env", "A=1")).toMatchObject(ok);
  const { generation } = (await here.get(Deployment, shop.name)).metadata;
  expect(await setpoint("install", folder, "-n", home, "--managed")).toMatchObject(ok);
  expect((await at(here, shop.name, "1.0.0")).spec).toMatchObject({ version: "1.0.0", env: { A: "1" } });
  expect((await here.get(Deployment, shop.name)).metadata.generation).toBe(generation);

  const { spec } = await here.get(Installation, shop.name);
  await here.create(Installation, { metadata: { name: "twin" }, spec });
  await untilCondition(here, Installation, "twin", { type: "Ready", status: "False", reason: "Duplicate" });
  await here.delete(Installation, "twin");
  await untilGone(here, Installation, "twin");
  await here.get(Deployment, shop.name);

  await client.delete(Namespace, home);
  await untilGone(client, ClusterRole, `${shop.name}:${home}:${shop.name}:all-namespaces`);
  await untilGone(client, ClusterRole, `setpoint-installer:${home}:${shop.name}`);
});

test("the objects of a dry run serve GitOps, with a manual approval and a required audit", async () => {
  const { shop, home, here } = await scene();
  const variant = { rules: [READ_SECRETS] };
  await published(shop.name, shop.bundle("1.0.0", variant));
  const flags = ["-n", home, "--managed", "--dry-run", "--approval", "Manual"];
  const { stdout } = await command("install", shop.folder("1.0.0", variant), ...flags);
  for (const object of readObjects(stdout, "stdout")) await client.applyObject(object);
  const id = (await held(here, shop.name, "AwaitingApproval")).status?.plan?.id;
  await here.patch(Installation, shop.name, { spec: { approved: id, audit: {} } });
  await held(here, shop.name, "AuditFailed");
  await here.patch(Installation, shop.name, {
    spec: { audit: { waivers: [{ rule: "secrets-cluster-wide", reason: "It is ours." }] } },
  });
  await at(here, shop.name, "1.0.0");

  expect(await setpoint("install", "absent", "-n", home)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No catalog has a package absent"),
  });
  expect([
    await here.find(Installation, "absent"),
    await here.find(ServiceAccount, "setpoint-installer.absent"),
  ]).toEqual([undefined, undefined]);
});

test("an Installation can name one bundle by its digest, and the one before to roll back", async () => {
  const { shop, home, here } = await scene();
  const [first, second] = await Promise.all(
    [shop.files("1.0.0"), shop.files("2.0.0", { replaces: "1.0.0" })].map(async (files) => {
      const entries = Object.entries(files).map(([name, body]) => ({
        header: { name, size: Buffer.byteLength(body) },
        body,
      }));
      const archive = await packTar(entries);
      return {
        url: await served((response) => response.end(archive)),
        digest: `sha256:${hash("sha256", archive)}`,
      };
    }),
  );
  await setpoint("install", shop.folder("1.0.0"), "-n", home, "--managed", "--settle", "0");
  const name = (bundle) => here.patch(Installation, shop.name, { spec: { bundle, version: null } });
  await name({ ...second, digest: `sha256:${"0".repeat(64)}` });
  expect(JSON.stringify((await held(here, shop.name, "CannotPlan")).status)).toContain("has a wrong digest");
  for (const [bundle, version] of [
    [first, "1.0.0"],
    [second, "2.0.0"],
    [first, "1.0.0"],
  ] as const) {
    await name(bundle);
    await at(here, shop.name, version);
  }
});

test("nobody gets an account's rights without being able to impersonate it", async () => {
  const { shop, home, here } = await scene();
  await published(shop.name, shop.bundle("1.0.0"));
  const rules = [
    { apiGroups: [Installation.group], resources: ["installations", "installrecords"], verbs: ["*"] },
    { apiGroups: [""], resources: ["serviceaccounts"], resourceNames: ["weak"], verbs: ["impersonate"] },
    { apiGroups: ["", "apps"], resources: ["configmaps", "secrets", "deployments"], verbs: ["*"] },
  ];
  await here.create(Role, { metadata: { name: "tenant" }, rules });
  await here.create(RoleBinding, {
    metadata: { name: "tenant" },
    roleRef: { apiGroup: Role.group, kind: "Role", name: "tenant" },
    subjects: [
      { kind: "User", name: "tenant" },
      { kind: "ServiceAccount", name: "weak" },
    ],
  });
  const tenant = here.derive({ impersonate: { user: "tenant" } });
  const create = (name, serviceAccountName) =>
    tenant.create(Installation, { metadata: { name }, spec: { package: shop.name, serviceAccountName } });
  await eventually(() => create("mine", "weak"));
  await held(here, "mine", "Forbidden");
  expect(await here.find(Deployment, shop.name)).toBeUndefined();

  const granting = await setpoint("install", shop.name, "-n", home);
  expect(granting).toMatchObject({ code: 1, stderr: expect.stringContaining("The plan needs approval") });
  expect(await client.find(ClusterRole, `setpoint-installer:${home}:${shop.name}`)).toBeUndefined();

  const refusal = `tenant may not impersonate the ServiceAccount ${home}/strong`;
  await expect(create("other", "strong")).rejects.toThrow(refusal);
  await expect(
    tenant.patch(Installation, "mine", { spec: { serviceAccountName: "strong" } }),
  ).rejects.toThrow(refusal);
  await here.patch(Installation, "mine", {
    spec: { serviceAccountName: "strong", deletionPolicy: "Orphan" },
  });
  await expect(tenant.patch(Installation, "mine", { spec: { approved: "anything" } })).rejects.toThrow(
    refusal,
  );
});

test("an uninstall that is run again takes away the rights that it left", async () => {
  const { shop, home, site } = await scene();
  await grant(client, await readRecord(client, site), `setpoint-installer.${shop.name}`);
  await setpoint("uninstall", shop.name, "-n", home);
  expect(await client.find(ClusterRole, `setpoint-installer:${home}:${shop.name}`)).toBeUndefined();
});

test("an owned APIService is registered with its certificate, and counts toward health", async () => {
  const { shop, home, site } = await scene();
  const api = {
    name: "gadgets",
    group: `api.${shop.group}`,
    version: "v1",
    kind: "Gadget",
    deploymentName: shop.name,
    containerPort: 8443,
  };
  const bundle = shop.bundle("1.0.0", { edit: (spec) => (spec.apiservicedefinitions = { owned: [api] }) });
  const proposal = await planFor(client, home, bundle);
  await grant(client, await readRecord(client, site), "installer", proposal);
  await proposal.start();
  const account = client.derive({ impersonate: { user: `system:serviceaccount:${home}:installer` } });
  await eventually(async () =>
    (await advance(account, await readRecord(account, site))).message.startsWith("APIService"),
  );
  expect((await client.get(APIService, `v1.${api.group}`)).spec).toMatchObject({
    service: { name: `${shop.name}-service`, namespace: home, port: 8443 },
    caBundle: expect.any(String),
  });
  await client.get(RoleBinding, `${shop.name}:${home}:${shop.name}:auth-reader`, {
    namespace: "kube-system",
  });
  await uninstall(account, { record: await readRecord(account, site), others: [] }, false);
  expect(await client.find(APIService, `v1.${api.group}`)).toBeUndefined();
});
