import fc from "fast-check";
import { expect, test } from "vitest";
import { resource, z } from "../index.ts";
import { ConfigMap, Deployment, Namespace, Node, Secret } from "../kinds/index.ts";
import { accessOf } from "../runtime/access.ts";
import { controller } from "../runtime/controller.ts";
import { operator } from "../runtime/operator.ts";
import { crdsFor } from "../testing/crds.ts";
import { crdsOf, manifestsOf, rbacOf } from "./manifests.ts";
import { readsAllSecrets } from "./rbac.ts";

const operatorOf = (kind, options) =>
  operator({ name: "demo", controllers: [controller(kind, { reconcile() {}, ...options })] });
const rolesOf = (objects) =>
  Object.fromEntries(
    objects
      .filter(({ rules }) => rules)
      .map(({ metadata, rules }) => [metadata.namespace ?? "cluster", rules]),
  );
const WATCH = ["get", "list", "watch"];

test("rules are merged and sorted", () => {
  const demo = operatorOf(Deployment, { reads: [Secret, ConfigMap, Deployment] });
  expect(rolesOf(rbacOf(demo, { namespace: "ops" }))).toEqual({
    cluster: [
      { apiGroups: [""], resources: ["configmaps", "secrets"], verbs: WATCH },
      { apiGroups: [""], resources: ["events"], verbs: ["create", "patch"] },
      { apiGroups: ["apps"], resources: ["deployments"], verbs: WATCH },
    ],
    ops: [expect.objectContaining({ resources: ["leases"] })],
  });
});

test("with a scope, only cluster-scoped kinds get cluster rules", () => {
  const demo = operatorOf(Deployment, { reads: [Node, Secret] });
  const roles = rolesOf(rbacOf(demo, { namespace: "ops", scope: ["b", "a"] }));
  expect(Object.keys(roles)).toEqual(["cluster", "a", "b", "ops"]);
  expect(roles.cluster).toEqual([{ apiGroups: [""], resources: ["nodes"], verbs: WATCH }]);
  expect([readsAllSecrets(demo), readsAllSecrets(demo, ["a"])]).toEqual([true, false]);
});

test("two installs of one operator share no object but its CRDs", () => {
  const demo = operatorOf(Namespace, {});
  const names = ["one", "two"]
    .flatMap((namespace) => manifestsOf(demo, { namespace }))
    .map(({ kind, metadata }) => `${kind} ${metadata.namespace} ${metadata.name}`);
  expect(new Set(names).size).toBe(names.length);
});

test("a built-in namespace is left out, and the scope reaches the container", () => {
  const objects = manifestsOf(operatorOf(ConfigMap, {}), { namespace: "default", scope: ["b", "a"] });
  expect(objects.map(({ kind }) => kind)).not.toContain("Namespace");
  expect(objects.at(-1).spec.template.spec.containers[0].args).toContain("--namespace=a,b");
});

test("the budget, the probes, the monitor and the policy all lead to the two replicas", () => {
  const objects = manifestsOf(operatorOf(ConfigMap, {}), { serviceMonitor: true, networkPolicy: true });
  const {
    Deployment: deployment,
    PodDisruptionBudget: budget,
    Service: service,
    ServiceMonitor: monitor,
    NetworkPolicy: policy,
  } = Object.fromEntries(objects.map((object) => [object.kind, object]));
  const { replicas, template } = deployment.spec;
  const [
    {
      args,
      ports: [port],
      livenessProbe,
      readinessProbe,
    },
  ] = template.spec.containers;
  expect([replicas, budget.spec.maxUnavailable]).toEqual([2, 1]);
  for (const selector of [
    budget.spec.selector.matchLabels,
    service.spec.selector,
    policy.spec.podSelector.matchLabels,
  ]) {
    expect(selector).toEqual(deployment.spec.selector.matchLabels);
  }
  expect(args).toContain(`--metrics-address=:${port.containerPort}`);
  expect([livenessProbe.httpGet, readinessProbe.httpGet]).toEqual([
    { path: "/healthz", port: port.name },
    { path: "/readyz", port: port.name },
  ]);
  expect(monitor.spec.selector.matchLabels).toEqual(service.metadata.labels);
  expect(service.spec.ports).toMatchObject([{ name: monitor.spec.endpoints[0].port, targetPort: port.name }]);
  expect(policy.spec.ingress).toMatchObject([{ ports: [{ port: port.containerPort }] }]);
});

test("the roles allow exactly what was declared", () => {
  const kinds = [ConfigMap, Secret, Node, Deployment];
  const verbs = ["get", "patch", "delete"];
  const permission = fc.record({
    kind: fc.constantFrom(...kinds),
    verbs: fc.subarray(verbs, { minLength: 1 }),
    names: fc.option(fc.subarray(["x", "y"], { minLength: 1 }), { nil: undefined }),
  });
  const property = fc.property(
    fc.array(permission),
    fc.constantFrom(undefined, ["a"]),
    (permissions, scope) => {
      const demo = operatorOf(Namespace, { permissions });
      const roles = rolesOf(rbacOf(demo, { namespace: "ops", scope }));
      const access = accessOf(demo, "ops", scope);
      for (const kind of kinds)
        for (const verb of verbs)
          for (const name of ["x", "y", "z"])
            for (const namespace of ["a", "b"]) {
              const granted = [...(roles.cluster ?? []), ...(roles[namespace] ?? [])].some(
                (rule) =>
                  rule.apiGroups.includes(kind.group) &&
                  rule.resources.includes(kind.plural) &&
                  rule.verbs.includes(verb) &&
                  (rule.resourceNames?.includes(name) ?? true),
              );
              const declared = access.some(
                (each) =>
                  each.kind === kind &&
                  each.verbs.includes(verb) &&
                  (each.names?.includes(name) ?? true) &&
                  (each.namespaces?.includes(namespace) ?? true),
              );
              expect(granted).toBe(declared);
            }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a kind that is only read is shipped if it is of the operator's group, and tests get any", () => {
  const kindOf = (group, kind) => resource({ group, version: "v1", kind, spec: z.object({}) });
  const [Shop, Setting] = ["Shop", "Setting"].map((kind) => kindOf("shop.example.com", kind));
  const Database = kindOf("db.example.com", "Database");
  const kinds = (crds) => crds.map(({ spec }) => spec.names.kind).sort();
  const shops = operatorOf(Shop, { reads: [Setting, Database] });
  expect(kinds(crdsOf(shops))).toEqual(["Setting", "Shop"]);
  expect(kinds(crdsFor([shops]))).toEqual(["Database", "Setting", "Shop"]);
  expect(kinds(crdsOf(operatorOf(Deployment, { reads: [Setting] })))).toEqual(["Setting"]);
});
