import { expect, test } from "vitest";
import { folderWith, setpoint as spawned } from "../../src/cli/fixtures/cli.ts";
import {
  ClusterRole,
  ConfigMap,
  CustomResourceDefinition,
  Deployment,
  Namespace,
  Role,
  Secret,
} from "../../src/kinds/index.ts";
import { OperatorCondition } from "../../src/lifecycle/install/apply/condition.ts";
import { StoredRecord } from "../../src/lifecycle/install/record/store.ts";
import { until, untilGone } from "../../src/testing/index.ts";
import { readObjects } from "../../src/wire/yaml.ts";
import { catalogText, product, READ_SECRETS } from "./fixtures/bundles.ts";
import { command } from "./fixtures/installing.ts";
import { installingCluster } from "./fixtures/shared.ts";

const { cluster, client, namespace, newProduct, scene } = await installingCluster();
const setpoint = (...args: string[]) => command(...args, "--kubeconfig", cluster.kubeconfig);
const ok = { code: 0 };
const refusal = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });
const imageOf = async (here, name: string) =>
  (await here.get(Deployment, name)).spec.template.spec.containers[0].image;

test("a dry run needs no cluster, and --version is the package's", async () => {
  const shop = product();
  const catalog = folderWith({
    "all.json": catalogText([shop.bundle("1.0.0"), shop.bundle("2.0.0", { replaces: "1.0.0" })]),
  });
  const results = await Promise.all(
    [[shop.folder("1.0.0")], [shop.name, "--catalog", catalog, "--version", "1"]].map(
      (what) => spawned(["install", ...what, "-n", "far", "--dry-run"]).ended,
    ),
  );
  expect(results[0]).toMatchObject({ code: 0, stderr: "" });
  expect(results[1]).toEqual(results[0]);
  expect(readObjects(results[0].stdout, "stdout").map(({ kind }) => kind)).toEqual(
    "CustomResourceDefinition ServiceAccount ClusterRole Role ClusterRoleBinding RoleBinding Deployment".split(
      " ",
    ),
  );
});

test("a dry run warns of the dependencies that only the catalog knows", async () => {
  const shop = product();
  const catalog = folderWith({ "all.json": catalogText([shop.bundle("1.0.0", { needs: ["db"] })]) });
  const { stderr } = await setpoint("install", shop.name, "--catalog", catalog, "--dry-run");
  expect(stderr).toContain("has dependencies, which a dry run leaves out");
});

test("an upgrade stays in the channel that was installed from", async () => {
  const { shop, home } = await scene();
  const first = shop.bundle("1.0.0");
  const lts = { schema: "olm.channel", package: shop.name, name: "lts", entries: [{ name: first.name }] };
  const all = catalogText([first, shop.bundle("2.0.0", { replaces: "1.0.0" })]);
  const flags = ["-n", home, "--catalog", folderWith({ "all.json": `${all}\n${JSON.stringify(lts)}` })];
  expect(await setpoint("install", shop.name, "--channel", "lts", ...flags)).toMatchObject(ok);
  expect((await setpoint("upgrade", shop.name, ...flags)).stdout).toContain("1.0.0 is already installed");
  const moved = await setpoint("upgrade", shop.name, "--channel", "stable", "--settle", "0", ...flags);
  expect(moved.stdout).toContain("2.0.0 is installed");
});

test.each([
  [["-o", "json"], "--output needs --dry-run"],
  [["--watch-all", "--watch-namespace", "a"], "either --watch-all"],
  [["--env", "=1"], "--env cannot be"],
  [["--audit", "bad"], "--audit cannot be"],
  [["-n", ""], "--namespace cannot be"],
  [["--version", ""], "--version cannot be empty"],
])("install with %j is a wrong call", async (args, message) => {
  expect(await setpoint("install", "anything", ...args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test("an operator is installed, upgraded with approval, rolled back, and removed with its data kept", async () => {
  const { shop, home, here } = await scene();
  const watched = await namespace();
  const run = (...args: string[]) => setpoint(...args, "-n", home);
  const settings = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { a: "1" } };
  const v1 = shop.folder("1.0.0", { extras: [settings] });
  expect(await run("install", v1, "--watch-namespace", watched, "--env", "A=1")).toMatchObject({
    code: 0,
    stdout: `${shop.name} 1.0.0 is installed in ${home}.\n`,
  });
  await client.get(Role, `${shop.name}:${home}:${shop.name}`, { namespace: watched });
  await client.create(shop.Thing, { metadata: { name: "mine", namespace: watched }, spec: { size: 1 } });
  await here.patch(ConfigMap, "settings", { data: { a: "2" } });
  expect((await run("install", v1)).stderr).toBe(`Restored ConfigMap ${home}/settings\n`);

  const more = { replaces: "1.0.0", rules: [READ_SECRETS] };
  const v2 = shop.folder("2.0.0", more);
  expect(await run("install", v2)).toMatchObject(refusal('use "setpoint upgrade"'));
  const held = await run("upgrade", v2);
  expect(held).toMatchObject(refusal(`may get secrets in the namespace ${watched}`));
  expect(held.stderr).toContain(`delete ConfigMap ${home}/settings`);
  const id = /--approve (\w+)/.exec(held.stderr)?.[1] ?? "";
  const swapped = shop.folder("2.0.0", { ...more, image: "registry.invalid/other" });
  expect(await run("upgrade", swapped, "--approve", id)).toMatchObject(refusal(`This is not the plan ${id}`));
  expect(await imageOf(here, shop.name)).toMatch(/1\.0\.0$/);
  expect(await run("upgrade", v2, "--approve", id, "--settle", "0")).toMatchObject(ok);
  expect(await here.find(ConfigMap, "settings")).toBeUndefined();
  expect((await here.get(Deployment, shop.name)).spec?.template).toMatchObject({
    metadata: { annotations: { "olm.targetNamespaces": watched, "olm.operatorNamespace": home } },
    spec: {
      containers: [
        {
          env: [
            { name: "A", value: "1" },
            { name: "OPERATOR_CONDITION_NAME", value: `${shop.name}.v2.0.0` },
          ],
        },
      ],
    },
  });

  expect(await run("rollback", shop.name, "--settle", "0")).toMatchObject(ok);
  expect((await run("list")).stdout).toMatch(new RegExp(`${shop.name} +1.0.0 +${watched} +no +Healthy`));
  await here.get(ConfigMap, "settings");

  expect(await run("uninstall", shop.name)).toMatchObject(ok);
  const left = await Promise.all(
    [Deployment, Role, Secret, OperatorCondition].map((kind) => here.list(kind)),
  );
  expect(left.flatMap(({ items }) => items)).toEqual([]);
  expect(await run("uninstall", shop.name)).toMatchObject(refusal("is not installed"));
  expect(await run("install", v1)).toMatchObject({ code: 0, stderr: expect.not.stringContaining("Blocked") });
  await client.get(shop.Thing, "mine", { namespace: watched });
});

test("an upgrade that does not become healthy is rolled back, through a hiccup of the server", async () => {
  const { shop, home, here } = await scene();
  await setpoint("install", shop.folder("1.0.0"), "-n", home);
  const broken = shop.folder("2.0.0", { replaces: "1.0.0", image: "broken" });
  const proxy = await cluster.proxy();
  const hiccup = proxy.refuse({ verb: "update", kind: StoredRecord, skip: 1 }, 500);
  const flags = ["-n", home, "--timeout", "1s", "--kubeconfig", proxy.kubeconfig];
  expect(await command("upgrade", broken, ...flags)).toMatchObject(refusal("was rolled back to 1.0.0"));
  await hiccup.fired();
  expect(await imageOf(here, shop.name)).toMatch(/1\.0\.0$/);
  expect((await setpoint("list", "-n", home)).stdout).toContain("RolledBack");
});

test("a catalog gives dependencies, and each step of the way to its newest version", async () => {
  const { shop, home } = await scene();
  const base = newProduct("base");
  const needs = [base.name];
  const later = ["2.0.0", "3.0.0"].map((version, at) =>
    shop.bundle(version, { replaces: `${at + 1}.0.0`, needs }),
  );
  const catalog = folderWith({
    "all.json": catalogText([base.bundle("1.0.0"), shop.bundle("1.0.0"), ...later]),
  });
  const run = (...args: string[]) => setpoint(...args, "-n", home, "--catalog", catalog, "--settle", "0");
  expect(await run("install", shop.name, "--version", "1.0.0")).toMatchObject(ok);
  expect(await run("upgrade", shop.name)).toMatchObject(refusal("needs approval"));
  expect((await run("upgrade", shop.name, "--yes")).stdout.match(/\w+(?=-\w+ \d)|\d\.0\.0/g)?.join(" ")).toBe(
    "base 1.0.0 shop 2.0.0 shop 3.0.0",
  );
  expect(await setpoint("uninstall", base.name, "-n", home)).toMatchObject(
    refusal(`is needed by ${home}/${shop.name}`),
  );
});

test("--delete-data lets finalizers run while the operator is still there", async () => {
  const { shop, home, here } = await scene();
  await setpoint("install", shop.folder("1.0.0"), "-n", home);
  await here.create(shop.Thing, { metadata: { name: "mine", finalizers: ["example.com/cleanup"] } });
  const removing = () => setpoint("uninstall", shop.name, "-n", home, "--delete-data", "--timeout", "1ms");
  expect(await removing()).toMatchObject(refusal(`Thing ${home}/mine is being finalized`));
  await here.get(Deployment, shop.name);
  await until(here, shop.Thing, "mine", ({ metadata }) => !!metadata.deletionTimestamp);
  await here.patch(shop.Thing, "mine", { metadata: { finalizers: null } });
  expect(await removing()).toMatchObject(ok);
  await untilGone(client, CustomResourceDefinition, shop.crd);
  expect(await client.find(ClusterRole, `${shop.name}:${home}:${shop.name}:all-namespaces`)).toBeUndefined();
});

const everything = { apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["CONNECT"] };
test.each([
  ["needs Kubernetes 99.0.0", { edit: (spec) => (spec.minKubeVersion = "99.0.0") }, []],
  [
    "needs the API route.example.com/v1 Route",
    { edit: (spec) => (spec.nativeAPIs = [{ group: "route.example.com", version: "v1", kind: "Route" }]) },
    [],
  ],
  [
    "needs the API policy/v1beta1",
    { extras: [{ apiVersion: "policy/v1beta1", kind: "PodDisruptionBudget", metadata: { name: "a" } }] },
    [],
  ],
  ["absent-package", { needs: ["absent-package"] }, ["--catalog", "CATALOG"]],
  [
    "could block its own removal",
    { webhooks: ["validate"], edit: (spec) => (spec.webhookdefinitions[0].rules = [everything]) },
    [],
  ],
  ["kept for installers", { extras: [{ kind: "Secret", metadata: { name: "setpoint.bundle.other" } }] }, []],
  ["secrets-cluster-wide", { rules: [READ_SECRETS] }, ["--audit", "high"]],
  ['namespaces "never-made" not found', {}, ["--watch-namespace", "never-made"]],
])("a refusal changes nothing: %s", async (message, variant, flags) => {
  const shop = newProduct();
  const catalog = folderWith({ "all.json": catalogText([product().bundle("1.0.0")]) });
  const args = flags.map((flag) => flag.replace("CATALOG", catalog));
  expect(
    await setpoint("install", shop.folder("1.0.0", variant as never), "-n", shop.name, ...args),
  ).toMatchObject(refusal(message));
  expect([
    await client.find(Namespace, shop.name),
    await client.find(CustomResourceDefinition, shop.crd),
  ]).toEqual([undefined, undefined]);
});
