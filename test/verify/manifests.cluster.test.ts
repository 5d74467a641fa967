import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../src/cli/fixtures/cli.ts";
import { Cleanup } from "../../src/testing/cleanup.ts";
import { testCluster } from "../../src/testing/index.ts";
import { manifestsIn } from "../../src/testing/verify/subject/manifests.ts";
import { accountFor } from "../../src/testing/verify/subject/roles.ts";

const rbac = (kind, name, fields, labels?) => ({
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind,
  metadata: { name, labels },
  ...fields,
});
const crd = (version, versions) => ({
  apiVersion: `apiextensions.k8s.io/${version}`,
  kind: "CustomResourceDefinition",
  metadata: { name: "as.example.com" },
  spec: { group: "example.com", names: { kind: "A", plural: "as" }, versions },
});
const read = (...items) =>
  manifestsIn(join(folderWith({ "all.json": JSON.stringify({ kind: "List", items }) }), "all.json"));

test.each([
  [crd("v1", [null]), /as\.example\.com in .*all\.json is wrong at spec\.versions\[0\]/],
  [crd("v1beta1"), /v1beta1, which is not served/],
  [rbac("Role", "r", { rules: [{ verbs: "get" }] }), /Role r in .* wrong at rules\[0\]\.verbs/],
  [rbac("RoleBinding", "b", { subjects: [null] }), /RoleBinding b in .* wrong at subjects\[0\]/],
])("a malformed object is refused by name and place: %#", (object, cause) => {
  expect(() => read(object)).toThrow(cause);
});

test("a folder is refused with the remedy", () => {
  expect(() => manifestsIn(folderWith())).toThrow("is a folder: give one file");
});

test("the operator gets the rules that its role aggregates, and null stands for no list", async () => {
  await using cluster = await testCluster();
  const rule = (resource) => ({ apiGroups: [""], resources: [resource], verbs: ["get"] });
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { to: "manager" } }] };
  const roleRef = { kind: "ClusterRole", name: "manager" };
  const objects = read(
    rbac("ClusterRole", "manager", { aggregationRule, rules: null }),
    rbac("ClusterRole", "part", { rules: [{ ...rule("pods"), resourceNames: null }] }, { to: "manager" }),
    rbac("ClusterRole", "other", { rules: [rule("secrets")] }),
    rbac("ClusterRoleBinding", "manager", { roleRef, subjects: [{ kind: "ServiceAccount", name: "op" }] }),
    rbac("ClusterRoleBinding", "unused", { roleRef, subjects: null }),
  );
  const cleanup = new Cleanup("test");
  const undo = (step) => cleanup.add(step);
  const { grants } = await accountFor(objects, { cluster, namespace: "default", standIns: [], undo }).finally(
    () => cleanup.run(),
  );
  expect(grants).toEqual([{ rules: [rule("pods")] }]);
});
