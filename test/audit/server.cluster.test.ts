import fc from "fast-check";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { auditObjects } from "../../src/audit/findings.ts";
import { binding, deployment, granted, podSpec, RBAC, role } from "../../src/audit/fixtures/objects.ts";
import { PODS } from "../../src/audit/fixtures/pods.ts";
import { BUILT_IN_ROLES } from "../../src/audit/rbac/built-in-roles.ts";
import { rulesCover } from "../../src/audit/rbac/permissions.ts";
import { clusterTarget } from "../../src/audit/targets/cluster.ts";
import { setpoint } from "../../src/cli/fixtures/cli.ts";
import { isApiError } from "../../src/client/index.ts";
import { ClusterRole, ClusterRoleBinding, Deployment, Pod, Role } from "../../src/kinds/index.ts";
import { referenceCluster } from "../../src/testing/fixtures/reference.ts";
import { eventually } from "../../src/testing/index.ts";
import { levelByAudit, podSecurityOf } from "./fixtures/server.ts";

const cluster = await referenceCluster();
afterAll(() => cluster.stop());

test("Pod Security is judged as the admission controller judges it", async () => {
  const levelByServer = await podSecurityOf(cluster);
  for (const { level, change, spec } of PODS)
    expect([levelByAudit(deployment(spec)), await levelByServer(spec)], change).toEqual([level, level]);
});

test("rules cover a rule exactly when the server lets their holder hand it out", async () => {
  const { name: namespace, client } = await cluster.namespace();
  const some = (...words) => fc.uniqueArray(fc.constantFrom(...words), { minLength: 1, maxLength: 2 });
  const rule = fc.record(
    {
      verbs: some("get", "list", "*"),
      apiGroups: some("", "apps", "*"),
      resources: some("pods", "pods/log", "*/log", "pods/*", "*"),
      resourceNames: some("a", "*"),
    },
    { requiredKeys: ["verbs", "apiGroups", "resources"], noNullPrototype: true },
  );
  const verdicts = await Promise.all(
    fc
      .sample(fc.array(rule, { minLength: 2, maxLength: 4 }), { seed: 8, numRuns: 10 })
      .map(async (held, index) => {
        const name = `holder-${index}`;
        // Were it to hold escalate on roles, the server would check nothing.
        const rules = held.map((each) => ({
          ...each,
          verbs: each.apiGroups.includes("*") ? ["get"] : each.verbs,
        }));
        const [made, bound] = granted([`create roles ${RBAC}`], namespace, [{ kind: "User", name }], name);
        for (const object of [{ ...made, rules: [...made.rules, ...rules] }, bound])
          await client.applyObject(object);
        const holder = client.derive({ impersonate: { user: name } });
        const handOut = (wanted) =>
          holder.create(Role, { metadata: { name: "wanted" }, rules: wanted }, { dryRun: true });
        await eventually(() => handOut(rules));
        const pairs = [];
        for (const wanted of fc.sample(rule, { seed: index, numRuns: 15 })) {
          const allowed = await handOut([wanted]).then(
            () => true,
            (error) => (isApiError(error, 403) ? false : Promise.reject(error)),
          );
          expect(rulesCover(rules, wanted), JSON.stringify({ rules, wanted })).toBe(allowed);
          pairs.push(allowed);
        }
        return pairs;
      }),
  );
  expect(new Set(verdicts.flat())).toEqual(new Set([true, false]));
});

test("what the audit knows of the cluster's own roles is true", async () => {
  for (const [key, { rules, partial }] of BUILT_IN_ROLES) {
    const [kind, ...place] = key.split("/");
    await eventually(async () => {
      const real = await cluster.client.get(kind === "Role" ? Role : ClusterRole, place.at(-1), {
        namespace: place[0],
      });
      expect(
        rules.filter((rule) => !rulesCover(real.rules, rule)),
        key,
      ).toEqual([]);
      if (!partial)
        expect(
          real.rules.filter((rule) => !rulesCover(rules, rule)),
          key,
        ).toEqual([]);
      return true;
    });
  }
});

test("a binding to one of the server's own roles shows the powers that the role really has", async () => {
  const { items } = await cluster.client.list(ClusterRole, {
    labels: { "kubernetes.io/bootstrapping": "rbac-defaults" },
  });
  const powers = (...objects) =>
    new Set(
      auditObjects(objects, { namespace: "a" })
        .map(({ rule }) => rule)
        .filter((rule) => /^(escalate|secrets)-/.test(rule)),
    );
  expect(items.length).toBeGreaterThan(50);
  for (const { metadata, rules } of items) {
    const [own, bound] = granted(["list pods"]);
    const named = { ...bound, roleRef: { ...bound.roleRef, name: metadata.name } };
    expect(powers(named), metadata.name).toEqual(powers({ ...own, rules }, bound));
  }
});

test("a namespace's audit has what its accounts hold anywhere, each workload once, and nobody else's", async () => {
  const [{ name, client }, other] = await Promise.all([cluster.namespace(), cluster.namespace()]);
  const account = (namespace) => [{ kind: "ServiceAccount", name: "default", namespace }];
  const [reader, bound] = granted(["list secrets"], undefined, account(name), name);
  onTestFinished(async () => {
    for (const kind of [ClusterRole, ClusterRoleBinding]) await client.delete(kind, name);
  });
  const host = deployment(podSpec({ pod: { hostPID: true } }), { app: "web" }, name);
  const objects = [
    reader,
    bound,
    host,
    binding("ClusterRole/edit", other.name, account(name)),
    role("theirs", ["* *"], other.name),
    binding("Role/theirs", other.name, account(other.name)),
    deployment(podSpec({ pod: { hostIPC: true } }), { app: "web" }, other.name),
  ];
  for (const object of objects) await client.applyObject(object);
  await client.patch(Deployment, "web", { spec: { replicas: 1 } });
  await eventually(async () => (await client.list(Pod)).items.length > 0);

  const { code, stdout } = await setpoint([
    "audit",
    "--kubeconfig",
    cluster.kubeconfig,
    "-n",
    name,
    "-o",
    "json",
  ]).ended;
  const { findings } = JSON.parse(stdout);
  expect(findings.map(({ severity, rule, object }) => `${severity} ${rule} ${object}`)).toEqual([
    `high secrets-cluster-wide ClusterRole/${name}`,
    "high pod-security-baseline Deployment/web",
    "low escalate-impersonate ClusterRole/system:aggregate-to-edit",
    "low escalate-tokens ClusterRole/system:aggregate-to-edit",
  ]);
  expect(code).toBe(1);

  const whole = auditObjects((await clusterTarget(cluster.client)).objects);
  expect(whole.filter(({ namespace }) => namespace === other.name).map(({ rule }) => rule)).toEqual([
    "pod-security-baseline",
    "wildcard-permissions",
    "escalate-impersonate",
    "escalate-tokens",
  ]);
});

test("a cluster that can be read only in part, or lacks the namespace, is refused", async () => {
  const stranger = cluster.client.derive({ impersonate: { user: "stranger" } });
  await expect(clusterTarget(stranger)).rejects.toThrow(
    /^You may not list clusterrolebindings, clusterroles, /,
  );
  await expect(clusterTarget(cluster.client, "no-such")).rejects.toThrow("has no namespace no-such");
});
