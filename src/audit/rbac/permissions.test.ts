import fc from "fast-check";
import { expect, test } from "vitest";
import { binding, deployment, granted, podSpec, RBAC, role, rule, WEB } from "../fixtures/objects.ts";
import { describeGains, permissionsGained } from "./gained.ts";
import { PermissionSet, permissionsOfRule, rulesCover, rulesOfPermissions } from "./permissions.ts";

const gains = (before, after) =>
  describeGains(permissionsGained(before, after)).map((text) =>
    text.replace("ServiceAccount shop/web may ", ""),
  );
const account = (name) => ({
  apiVersion: "v1",
  kind: "ServiceAccount",
  metadata: { name, namespace: "shop" },
});

test.each([
  [["get pods", "list pods"], "get,list pods", true],
  [["get,list,watch,create,update,patch,delete pods"], "* pods", false],
  [["get *"], "get pods/log", true],
  [["get pods"], "get pods/log", false],
  [["get pods/*"], "get pods/log", false],
  [["get */log"], "get pods/log", true],
  [["get pods - a"], "get pods", false],
  [["get pods - *"], "get pods - a", false],
  [["get pods"], "get pods - a", true],
  [["get pods apps"], "get pods", false],
  [["* * *"], "get /metrics", false],
  [["get /metrics/*"], "get /metrics/slis", true],
  [["get /metrics/*"], "get /metrics", false],
  [["get /m*"], "get /metrics/*", true],
  [["get /metrics"], "get /metrics*", false],
])("%j cover %j: %s", (held, wanted, covered) => {
  expect(rulesCover(held.map(rule), rule(wanted))).toBe(covered);
});

test("merged rules allow exactly the permissions that went in", () => {
  const some = (...words) => fc.uniqueArray(fc.constantFrom(...words), { maxLength: 2 });
  const any = fc.record({
    verbs: some("get", "list", "create"),
    apiGroups: some("", "apps"),
    resources: some("a", "b", "a/c"),
    resourceNames: some("x", "y"),
    nonResourceURLs: some("/a", "/b"),
  });
  const atoms = (rules) => rules.flatMap((each) => permissionsOfRule(each));
  const keys = (rules) => new Set(atoms(rules).map((each) => JSON.stringify(each)));
  fc.assert(
    fc.property(fc.array(any, { maxLength: 6 }), (rules) => {
      expect(keys(rulesOfPermissions(atoms(rules)))).toEqual(keys(rules));
    }),
    { seed: 8 },
  );
});

test("a namespace's permission covers neither another's nor the cluster's, and no URL", () => {
  const set = new PermissionSet(
    [rule("get pods"), rule("get /metrics")].flatMap((each) => permissionsOfRule(each, "a")),
  );
  const asks = (namespace) => set.covers({ verb: "get", group: "", resource: "pods", namespace });
  expect([asks("a"), asks("b"), asks(undefined), set.covers({ verb: "get", url: "/metrics" })]).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test("widening is a gain, and splitting or narrowing is not", () => {
  expect(
    gains(granted(["get,list pods,secrets"]), granted(["get pods", "list secrets - a"], "shop")),
  ).toEqual([]);
  expect(gains(granted(["get pods"], "shop"), granted(["get pods"]))).toEqual([
    "get pods in the whole cluster",
  ]);
  expect(
    gains(granted(["get secrets - a"], "shop"), granted(["get secrets - a,b", "* jobs batch"], "shop")),
  ).toEqual(["get secrets named b in the namespace shop", "do anything to jobs.batch in the namespace shop"]);
});

test("the operator's own accounts are one holder, and everyone else is another", () => {
  const before = [account("web"), ...granted(["get secrets"])];
  const to = (subject) => granted(["get secrets"], undefined, [subject], "renamed");
  expect(gains(before, [account("new"), ...to({ ...WEB, name: "new" })])).toEqual([]);
  expect(
    gains(before, [
      deployment(podSpec({ pod: { serviceAccountName: "new" } })),
      ...to({ ...WEB, name: "new" }),
    ]),
  ).toEqual([]);
  expect(gains(before, to({ ...WEB, namespace: "theirs" }))).toEqual([
    "ServiceAccount theirs/web may get secrets in the whole cluster",
  ]);
  expect(gains(before, to({ kind: "Group", name: "devs" }))).toEqual([
    "Group devs may get secrets in the whole cluster",
  ]);
});

test("a role from outside counts whole, and only cluster-admin covers it", () => {
  const [edit, custom] = [binding("ClusterRole/edit", "shop"), binding("ClusterRole/theirs")];
  expect(gains([], [edit, custom])).toEqual([
    "use all of ClusterRole/edit in the namespace shop",
    "use all of ClusterRole/theirs in the whole cluster",
  ]);
  expect(gains([edit, custom], [edit, custom])).toEqual([]);
  expect(gains([binding("ClusterRole/cluster-admin")], [edit, custom])).toEqual([]);
});

test("an unbound role is a gain once it is aggregated, may be bound by name, or joins or replaces one of the cluster's", () => {
  const extra = (labels = {}, name = "extra") =>
    role(name, ["get secrets"], undefined, { metadata: { name, labels } });
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { joins: "web" } }] };
  const aggregating = [role("web", [], undefined, { aggregationRule }), binding("ClusterRole/web")];
  const binder = granted([`bind clusterroles ${RBAC} extra`]);
  const gain = "get secrets in the whole cluster";
  expect(gains(aggregating, [...aggregating, extra()])).toEqual([]);
  expect(gains(aggregating, [...aggregating, extra({ joins: "web" })])).toEqual([gain]);
  expect(gains([...binder, role("extra", [])], [...binder, extra()])).toEqual([gain]);
  expect(gains([], [extra({ [`${RBAC}/aggregate-to-view`]: "true" })])).toEqual([
    `everyone with the role view may ${gain}`,
  ]);
  expect(gains([], [extra({ "kubernetes.io/bootstrapping": "rbac-defaults" }, "system:basic-user")])).toEqual(
    [`everyone with the role system:basic-user may ${gain}`],
  );
});

test("rules that multiply past the limit are refused", () => {
  const many = Array.from({ length: 40 }, (_, index) => `w${index}`).join();
  expect(() => permissionsGained([], granted([`${many} ${many} ${many}`]))).toThrow("more than 50000 single");
  const words = Array.from({ length: 1000 }, (_, index) => `w${index}`).join();
  expect(() => permissionsGained([], granted([`${words} ${words} ${words}`]))).toThrow(
    "more than 250000 single permissions",
  );
});
