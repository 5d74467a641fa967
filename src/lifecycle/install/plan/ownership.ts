import { DEPLOY_MANAGER } from "../../../packaging/deploy/inventory.ts";
import { identityOf } from "../../../packaging/olm/render.ts";
import type { Intent } from "../../../runtime/children/intent.ts";
import { sameJson } from "../../../wire/object.ts";
import { oneLine } from "../../../wire/text.ts";
import { hasIntent, isCrd, ownerName, ownerOf, wasWrittenBy } from "../apply/marks.ts";
import type { Live } from "../apply/objects.ts";
import { activeRevision, type InstallRecord } from "../record/record.ts";

/** What an installation may do with an object that exists, or why it may do nothing. */
export type Claim = "own" | "share" | "adopt" | { readonly problem: string };

export interface Claimant {
  readonly record: InstallRecord;
  readonly targets: readonly string[];
  readonly others: readonly InstallRecord[];
  readonly mayAdopt: boolean;
}

/** Whether two lists of target namespaces, in which none means all, have one in common. */
export function overlap(a: readonly string[], b: readonly string[]): boolean {
  return a.length === 0 || b.length === 0 || a.some((name) => b.includes(name));
}

export function lists({ objects }: InstallRecord, id: string): boolean {
  return objects.some((object) => identityOf(object) === id);
}

/** An object has one writer. A second installation may use it only if it wants the very same. */
export function claimOf(
  { record, targets, others, mayAdopt }: Claimant,
  intent: Intent,
  live: Live,
  unchanged: boolean,
): Claim {
  const id = identityOf(intent);
  const users = others.filter((other) => lists(other, id));
  const isWide = (live.spec as { scope?: string } | undefined)?.scope === "Cluster";
  const owner = ownerOf(live);
  const active = activeRevision(record);
  // Any installer can write a record that claims to share, so one may not hold up an installation that stays as it is.
  const isMoving = !sameJson(targets, active?.targets);
  const rival =
    isCrd(intent) &&
    users
      .filter(
        (other) => ownerName(other) === owner || (isMoving && activeRevision(other)?.shared.includes(id)),
      )
      .find((other) => isWide || overlap(targets, activeRevision(other)?.targets ?? []));
  if (rival) {
    const remedy = isWide
      ? "uninstall that one first"
      : "uninstall that one, or have the two watch different namespaces";
    return {
      problem: `${id} is served by the installation ${ownerName(rival)}, and both would act on its objects: ${remedy}.`,
    };
  }
  if (owner === ownerName(record)) return "own";
  const wasShared = active?.shared.includes(id) ?? false;
  if (users.some((other) => ownerName(other) === owner)) {
    const isCommon = intent.metadata.namespace === undefined && intent.kind !== "APIService";
    if (isCommon && (hasIntent(live, intent) || (wasShared && unchanged))) return "share";
    return {
      problem: `${id} belongs to the installation ${owner}, which wants it otherwise: bring that to the same version first, or uninstall it.`,
    };
  }
  if (owner === undefined && wasWrittenBy(record, live)) return "own";
  // People make an account beforehand, to give it pull secrets or a cloud identity.
  if (owner === undefined && intent.kind === "ServiceAccount") return "share";
  if (mayAdopt || owner?.endsWith(`/${record.package}`)) return "adopt";
  const adoption = "and then allow adoption (--adopt, or spec.adopt).";
  if (owner === undefined && live.metadata.managedFields?.some(({ manager }) => manager === DEPLOY_MANAGER))
    return {
      problem: `${id} was made by "setpoint deploy": run that with --remove, which keeps the data, ${adoption}`,
    };
  const whose =
    owner === undefined ? "is no installation's" : `was left by the installation ${oneLine(owner)}`;
  return { problem: `${id} exists, and ${whose}: remove whatever manages it, ${adoption}` };
}
