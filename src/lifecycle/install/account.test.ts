import { expect, test } from "vitest";
import { product } from "../../../test/lifecycle/fixtures/bundles.ts";
import { PermissionSet } from "../../audit/index.ts";
import { renderBundle } from "../../packaging/olm/render.ts";
import { accountRoles } from "./account.ts";
import { rulesIn } from "./plan/gains.ts";

const shop = product();
const things = { group: shop.group, resource: "things" };
const crd = { group: "apiextensions.k8s.io", resource: "customresourcedefinitions", name: shop.crd };

function rights(shared: string[]) {
  const targets = ["watched"];
  const objects = renderBundle(shop.bundle("1.0.0"), { namespace: "home", targets }).map(
    ({ object }) => object,
  );
  const roles = accountRoles({ namespace: "home", package: shop.name }, "installer", [
    { objects, targets, shared },
  ]);
  return new PermissionSet(roles.flatMap(rulesIn));
}

test.each([
  [{ verb: "delete", ...things, namespace: "watched" }, true, true],
  [{ verb: "delete", ...things, namespace: "other" }, false, false],
  [{ verb: "list", ...things, namespace: "other" }, true, false],
  [{ verb: "patch", ...crd }, true, false],
  [{ verb: "create", ...crd, name: "another" }, false, false],
  [{ verb: "get", group: "", resource: "secrets", namespace: "watched" }, false, false],
  [
    { verb: "escalate", group: "rbac.authorization.k8s.io", resource: "roles", namespace: "home" },
    false,
    false,
  ],
])("%j: a CRD's owner %s, one that shares it %s", (permission, owner, sharer) => {
  const sets = [rights([]), rights([`CustomResourceDefinition ${shop.crd}`])];
  expect(sets.map((set) => set.covers(permission))).toEqual([owner, sharer]);
});
