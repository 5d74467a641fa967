import { expect, test } from "vitest";
import { auditObjects } from "../findings.ts";
import { binding, crd, found, granted, RBAC, role, WEB } from "../fixtures/objects.ts";

const ADMISSION = "admissionregistration.k8s.io";
const APPROVAL = "update certificatesigningrequests/approval certificates.k8s.io";

// Each is bound in the cluster, in kube-system and in another namespace.
test.each([
  [["list secrets"], "high secrets-cluster-wide", "", ""],
  [
    ["watch secrets *"],
    "high secrets-cluster-wide, low wildcard-permissions",
    "low wildcard-permissions",
    "low wildcard-permissions",
  ],
  [["get secrets - tls", "delete secrets", "get secrets example.com"], "", "", ""],
  [["get,create secrets"], "high secrets-cluster-wide, high escalate-tokens", "high escalate-tokens", ""],
  [["create secrets"], "", "", ""],
  [["create serviceaccounts/token"], "high escalate-tokens", "high escalate-tokens", "low escalate-tokens"],
  [["create serviceaccounts", "create serviceaccounts/token - web"], "", "", ""],
  [[`bind clusterroles ${RBAC}`], "critical escalate-bind", "critical escalate-bind", "medium escalate-bind"],
  [[`bind clusterroles ${RBAC} view`, `create,update roles,rolebindings ${RBAC}`], "", "", ""],
  [[`escalate clusterroles ${RBAC} web`], "critical escalate-roles", "", ""],
  [[`escalate roles ${RBAC}`], "critical escalate-roles", "critical escalate-roles", "medium escalate-roles"],
  [["impersonate groups - system:masters"], "critical escalate-impersonate", "", ""],
  [
    ["impersonate serviceaccounts"],
    "critical escalate-impersonate",
    "critical escalate-impersonate",
    "low escalate-impersonate",
  ],
  [["impersonate users - robot", "impersonate users rabbitmq.com"], "", "", ""],
  [[APPROVAL, "approve signers certificates.k8s.io"], "high escalate-certificates", "", ""],
  [[APPROVAL, "approve signers certificates.k8s.io example.com/*"], "", "", ""],
  [["get pods/exec"], "high escalate-exec", "high escalate-exec", ""],
  [["create */attach"], "high escalate-exec", "high escalate-exec", ""],
  [["patch pods/ephemeralcontainers"], "high escalate-exec", "high escalate-exec", ""],
  [["get,list,delete pods,pods/log", "patch pods/status", "patch deployments/scale apps"], "", "", ""],
  [[`patch mutatingwebhookconfigurations ${ADMISSION}`], "high escalate-webhooks", "", ""],
  [
    [
      `patch mutatingwebhookconfigurations ${ADMISSION} web`,
      `list mutatingwebhookconfigurations ${ADMISSION}`,
    ],
    "",
    "",
    "",
  ],
  [["get nodes/proxy"], "high escalate-node-proxy", "", ""],
  [["get nodes,nodes/metrics", "get /metrics"], "", "", ""],
  [["create cronjobs batch"], "high escalate-pods", "high escalate-pods", ""],
  [["create cronjobs example.com", "patch deployments apps web"], "", "", ""],
  [
    ["list * apps"],
    "high wildcard-permissions",
    "medium wildcard-permissions",
    "medium wildcard-permissions",
  ],
  [
    ["list * example.com"],
    "medium wildcard-permissions",
    "low wildcard-permissions",
    "low wildcard-permissions",
  ],
  [["* configmaps"], "low wildcard-permissions", "low wildcard-permissions", "low wildcard-permissions"],
])("%j", (rules, ...expected) => {
  expect(
    [undefined, "kube-system", "shop"].map((namespace) => found(granted(rules, namespace)).join(", ")),
  ).toEqual(expected);
});

test("a finding has its place, the holder, why it matters and the fix", () => {
  expect(auditObjects(granted(["get pods", "list secrets", "get secrets"]))).toEqual([
    {
      rule: "secrets-cluster-wide",
      severity: "high",
      object: "ClusterRole/web",
      field: "rules[1]",
      message: "ServiceAccount shop/web can read every Secret in the whole cluster.",
      why: expect.stringContaining("passwords"),
      fix: expect.stringContaining("resourceNames"),
    },
  ]);
});

test("a ClusterRole reaches only as far as its bindings, and each holder is a finding of its own", () => {
  const reader = role("reader", ["list secrets"]);
  const to = (name) => binding("ClusterRole/reader", undefined, [{ kind: "User", name }]);
  expect(
    found([reader, binding("ClusterRole/reader", "shop"), binding("ClusterRole/reader", undefined, [])]),
  ).toEqual([]);
  expect(found([reader, to("a"), to("b")])).toHaveLength(2);
});

test("two halves of a way to escalate count only in one holder's hands", () => {
  const other = (subject) => granted(["create secrets"], undefined, [subject], "other");
  expect(found([...granted(["get secrets"]), ...other({ ...WEB, name: "x" })])).not.toContain(
    "high escalate-tokens",
  );
  expect(found([...granted(["get secrets"]), ...other(WEB)])).toContain("high escalate-tokens");
});

test("the cluster's own roles are known, even when an empty one of that name is shipped", () => {
  const admin = binding("ClusterRole/cluster-admin");
  for (const objects of [
    [admin],
    [admin, role("cluster-admin", [])],
    granted([`bind clusterroles ${RBAC} cluster-admin`]),
  ])
    expect(found(objects)).toEqual(
      expect.arrayContaining(["critical cluster-admin", "high secrets-cluster-wide"]),
    );
  expect(found([binding("ClusterRole/edit")])).toContain("high secrets-cluster-wide");
  expect(found([binding("ClusterRole/view"), binding("ClusterRole/system:auth-delegator")])).toEqual([]);
  expect(found([binding("ClusterRole/theirs")])).toEqual(["low unknown-role"]);
});

test("a wildcard in the operator's own group is no finding, unless the group is Kubernetes's", () => {
  expect(found([crd({}), ...granted(["* * example.com"])])).toEqual([]);
  expect(found([crd({}, "Cluster", RBAC), ...granted([`* * ${RBAC}`])])).toContain(
    "high wildcard-permissions",
  );
});

test("everyone may be given reads, but not writes or Secrets", () => {
  const everyone = (...rules) =>
    found([crd({}), ...granted(rules, "shop", [{ kind: "Group", name: "system:authenticated" }])]);
  expect(everyone("get,list configmaps")).toEqual([]);
  expect(everyone("get secrets")).toEqual(["critical granted-to-everyone"]);
  expect(everyone("get secrets - password")).toEqual(["critical granted-to-everyone"]);
  expect(everyone("create notes example.com")).toEqual(["medium granted-to-everyone"]);
  const joining = (name, ...rules) =>
    found([
      crd({}),
      role("extra", rules, undefined, {
        metadata: { name: "extra", labels: { [`${RBAC}/aggregate-to-${name}`]: "true" } },
      }),
    ]);
  expect([joining("view", "list * example.com"), joining("edit", "* * example.com", "create pods")]).toEqual([
    [],
    [],
  ]);
  expect([joining("view", "list secrets"), joining("edit", `escalate roles ${RBAC}`)]).toEqual([
    ["high granted-to-everyone"],
    ["high granted-to-everyone"],
  ]);
});

test("a large role may be bound in thousands of namespaces", () => {
  const rules = Array.from(
    { length: 5 },
    (_, index) => `get,list,watch,create,update a,b,c,d,e,f,g,h,i,j,k,l g${index}`,
  );
  const bindings = Array.from({ length: 1000 }, (_, index) => binding("ClusterRole/large", `team-${index}`));
  expect(found([role("large", [...rules, "* configmaps"]), ...bindings])).toEqual([
    "low wildcard-permissions",
  ]);
});
