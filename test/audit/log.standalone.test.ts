import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import operator, { Website } from "../../examples/website/operator.ts";
import { granted } from "../../src/audit/fixtures/objects.ts";
import { describePermissions, PermissionSet, permissionsOfRule } from "../../src/audit/rbac/permissions.ts";
import { setpoint } from "../../src/cli/fixtures/cli.ts";
import { createClient } from "../../src/client/index.ts";
import { ConfigMap, Deployment, Namespace, Secret, ServiceAccount } from "../../src/kinds/index.ts";
import { rbacOf } from "../../src/packaging/rbac.ts";
import { startOperator } from "../../src/runtime/start.ts";
import { grant, revoke } from "../../src/testing/credentials.ts";
import { eventually, startControlPlane, until, untilCondition, untilGone } from "../../src/testing/index.ts";
import { readObjects } from "../../src/wire/yaml.ts";

const plane = await startControlPlane({
  crds: [operator],
  audit: true,
  apiServerFlags: ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"],
});
afterAll(() => plane.stop());
const admin = plane.client;
const ACCOUNT = { namespace: "home", name: "web" };
const USER = "system:serviceaccount:home:web";

const events = () =>
  readFileSync(plane.auditLog, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .filter(({ user }) => user.username === USER);

/** Runs a real operator, and makes the requests whose authorization a log shows least plainly. */
async function work(config, round: string) {
  const client = createClient(config);
  const running = await startOperator(operator, { client, log: () => {} });
  const shop = admin.derive({ namespace: "shop" });
  try {
    await shop.create(Website, { metadata: { name: round }, spec: { image: "web:1", settings: round } });
    await untilCondition(shop, Website, round, { type: "Ready", status: "False", reason: "SettingsMissing" });
    await shop.create(ConfigMap, { metadata: { name: round } });
    await untilCondition(shop, Website, round, { type: "Ready", status: "False", reason: "RollingOut" });
    await shop.patch(Deployment, round, { spec: { replicas: 5 } });
    await until(shop, Deployment, round, ({ spec }) => spec.replicas === 1);
    await running.idle();

    await client.apply(Secret, { metadata: { name: round } });
    await client.delete(Secret, round);
    await client.get(Namespace, "shop");
    await client.request({ path: "/livez/ping" });
    await client
      .derive({ impersonate: { user: "system:serviceaccount:shop:tenant" } })
      .request({ path: "/version" });
  } finally {
    await running.stop();
    client.close();
  }
  await shop.delete(Website, round);
  await untilGone(shop, Deployment, round);
  await eventually(() => events().some(({ impersonatedUser }) => impersonatedUser));
}

test("a new cluster has no findings", async () => {
  expect(await setpoint(["audit", "--kubeconfig", plane.kubeconfig, "--fail-on", "low"]).ended).toMatchObject(
    {
      code: 0,
      stdout: "No findings.\n",
    },
  );
});

test("the RBAC printed from a real audit log serves the same work again, and little else", async () => {
  for (const name of ["home", "shop"]) await admin.create(Namespace, { metadata: { name } });
  await admin.create(ServiceAccount, { metadata: ACCOUNT });
  const wide = granted(["* * *"], undefined, [{ kind: "ServiceAccount", ...ACCOUNT }]);
  const urls = granted(["get /*"], undefined, [{ kind: "ServiceAccount", ...ACCOUNT }], "urls");
  for (const object of urls) await admin.applyObject(object);
  const config = await grant(admin, plane.config, ACCOUNT, wide);
  await work(config, "first");

  const { code, stdout, stderr } = await setpoint([
    "audit",
    "--server-log",
    plane.auditLog,
    "--user",
    "home/web",
  ]).ended;
  expect(code, stderr).toBe(0);
  const smallest = readObjects(stdout, "the output");
  const permissions = smallest.flatMap(({ rules = [], metadata }) =>
    rules.flatMap((rule) => permissionsOfRule(rule, metadata.namespace)),
  );
  const declared = new PermissionSet(
    rbacOf(operator, ACCOUNT).flatMap(({ rules = [] }) => rules.flatMap((rule) => permissionsOfRule(rule))),
  );
  expect(describePermissions(permissions.filter((each) => !declared.covers(each))), stdout).toEqual([
    "get namespaces in the whole cluster",
    "get /livez/ping in the whole cluster",
    "create, delete and patch secrets in the namespace home",
    "impersonate serviceaccounts named tenant in the namespace shop",
  ]);
  const everywhere = permissions.filter(({ namespace }) => namespace === undefined);
  expect(everywhere.filter(({ verb }) => !["get", "list", "watch"].includes(verb))).toEqual([]);

  await revoke(admin, [...wide, ...urls]);
  const allows = async (attributes) => {
    const body = {
      apiVersion: "authorization.k8s.io/v1",
      kind: "SubjectAccessReview",
      spec: { user: USER, ...attributes },
    };
    return (
      await admin.request({
        method: "POST",
        path: "/apis/authorization.k8s.io/v1/subjectaccessreviews",
        body,
      })
    ).status.allowed;
  };
  await eventually(async () => !(await allows({ resourceAttributes: { verb: "get", resource: "secrets" } })));
  for (const object of smallest) await admin.applyObject(object);
  for (const { url, verb, resource = "", ...rest } of permissions) {
    const [plural, subresource] = resource.split("/");
    const attributes = url
      ? { nonResourceAttributes: { path: url, verb } }
      : { resourceAttributes: { verb, resource: plural, subresource, ...rest } };
    await eventually(() => allows(attributes));
  }
  const before = events().length;
  await work(config, "second");
  await eventually(() =>
    events()
      .slice(before)
      .some(({ impersonatedUser }) => impersonatedUser),
  );
  expect(
    events()
      .slice(before)
      .filter(({ responseStatus }) => responseStatus?.code === 403),
  ).toEqual([]);
});
