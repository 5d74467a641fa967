import type { KubeObject } from "../../wire/object.ts";
import { groupBy } from "../fields.ts";
import { type Grant, grantsIn, type Holder, holderText, scoped } from "./grants.ts";
import { describePermissions, type Permission, PermissionSet, tooManyPermissions } from "./permissions.ts";

/** An installer compares strangers' bundles inside a running operator, whose memory is small. */
const MAX_COMPARED = 50_000;

/** A permission that is new, and who gets it. */
export interface GainedPermission extends Permission {
  /** Such as `ServiceAccount shop/web` or `Group system:authenticated`. */
  readonly holder: string;
}

/**
 * What `after` grants and `before` did not. The ServiceAccounts that the objects make or run as count as
 * one holder, so renaming an account or a role gains nothing. `namespace` is for objects that name none.
 */
export function permissionsGained(
  before: readonly KubeObject[],
  after: readonly KubeObject[],
  namespace: string = "default",
): GainedPermission[] {
  return gainsByGrant(grantsIn(before, namespace), grantsIn(after, namespace)).flatMap(
    ({ gained }) => gained,
  );
}

/** The gains in sentences, such as "ServiceAccount shop/web may get secrets in the whole cluster". */
export function describeGains(gained: readonly GainedPermission[]): string[] {
  return [...groupBy(gained, ({ holder }) => holder)].flatMap(([holder, permissions]) =>
    describePermissions(permissions).map((phrase) => `${holder} may ${phrase}`),
  );
}

/** Each gain once, with the first grant that gives it. */
export function gainsByGrant(
  before: readonly Grant[],
  after: readonly Grant[],
): { grant: Grant; gained: GainedPermission[] }[] {
  for (const grants of [before, after]) {
    const count = grants.reduce(
      (sum, { holders, permissions }) => sum + holders.length * permissions.length,
      0,
    );
    if (count > MAX_COMPARED) throw tooManyPermissions(MAX_COMPARED);
  }
  const held = new Map<string, PermissionSet>();
  const setOf = (key: string): PermissionSet => held.get(key) ?? newSet(key);
  const newSet = (key: string): PermissionSet => {
    const set = new PermissionSet();
    held.set(key, set);
    return set;
  };
  const keysOf = (holder: Holder): string[] => [holderText(holder), ...(holder.own ? ["own"] : [])];
  for (const grant of before)
    for (const key of new Set(grant.holders.flatMap(keysOf)))
      for (const permission of scoped(grant)) setOf(key).add(permission);

  return after.flatMap((grant) => {
    if (grant.implied) return [];
    const gained = grant.holders.flatMap((holder) => {
      const [text, sets] = [holderText(holder), keysOf(holder).map(setOf)];
      const fresh = scoped(grant).filter((permission) => !sets.some((set) => set.covers(permission)));
      for (const permission of fresh) setOf(text).add(permission);
      return fresh.map((permission) => ({ ...permission, holder: text }));
    });
    return gained.length > 0 ? [{ grant, gained }] : [];
  });
}
