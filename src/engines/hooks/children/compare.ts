// Whether a child must be replaced, and whether it can be. A wrong answer here deletes something.
import { isApiError } from "../../../client/errors.ts";
import { findDrift } from "../../../runtime/children/drift.ts";
import { intentOf } from "../../../runtime/children/intent.ts";
import { claimOf, controllerOf } from "../../../runtime/children/marks.ts";
import { isRecord, sameJson } from "../../../wire/object.ts";
import type { Labels } from "../../../wire/selector.ts";
import type { Live, Round } from "../setup.ts";
import { identify } from "./family.ts";
import { DESIRED_ANNOTATION, isReserved } from "./marks.ts";
import { contentOf, type Desired, type Wish } from "./wanted.ts";

/** Whether the child already is as wanted, whatever the server defaulted or rewrote. */
export async function isCurrent(round: Round, wish: Wish, live: Live): Promise<boolean> {
  const { kind } = wish.rule;
  const intent = intentOf(kind, wish.object, live.metadata.namespace);
  const made = live.metadata.annotations?.[DESIRED_ANNOTATION];
  // A field that nobody took may be one that an admission webhook always removes, and a new child would lack it too.
  if (made === wish.hash && !findDrift(intent, live, claimOf(live)?.manager ?? "")?.manager) return true;
  if (made !== undefined && made !== wish.hash && !holds(live, intent)) return false;

  // It was adopted or edited, or the hook dropped a field or copied the child. Only the server can tell.
  const id = identify(kind, live.metadata);
  const of = `${wish.hash} ${live.metadata.uid} ${live.metadata.resourceVersion}`;
  const known = round.memo.comparisons.get(id);
  const current = known?.of === of ? known.current : await changesNothing(round, wish, live);
  round.memo.comparisons.set(id, { of, current });
  return current;
}

/** Whether it is just as it was made for this wish, so that an apply has nothing to do. */
export function isUntouched({ ctx, parent }: Round, wish: Wish, live: Live): boolean {
  const { annotations, namespace } = live.metadata;
  return (
    annotations?.[DESIRED_ANNOTATION] === wish.hash &&
    controllerOf(live)?.uid === parent.metadata.uid &&
    holds(live.metadata, ctx.childMarks()) &&
    !findDrift(intentOf(wish.rule.kind, wish.object, namespace), live, claimOf(live)?.manager ?? "")
  );
}

/** Whether every wanted value is there. */
export function holds(live: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted)) {
    const items: unknown = live ?? [];
    return Array.isArray(items) && wanted.every((item) => items.some((each) => holds(each, item)));
  }
  // The server drops most empty values.
  if (!isRecord(wanted)) return wanted === undefined || live === wanted || (live === undefined && !wanted);
  const fields = live ?? {};
  return isRecord(fields) && Object.entries(wanted).every(([key, item]) => holds(fields[key], item));
}

async function changesNothing({ ctx, parent }: Round, { rule, object }: Wish, live: Live): Promise<boolean> {
  const { uid, namespace, labels, annotations, ownerReferences = [] } = live.metadata;
  const reserved = (marks: Labels = {}): Labels =>
    Object.fromEntries(Object.entries(marks).filter(([key]) => isReserved(key)));
  const metadata = {
    ...intentOf(rule.kind, object, namespace).metadata,
    uid,
    labels: { ...object.metadata.labels, ...reserved(labels) },
    annotations: { ...object.metadata.annotations, ...reserved(annotations) },
    ownerReferences: [
      ...(object.metadata.ownerReferences ?? []),
      ...ownerReferences.filter((owner) => owner.uid === parent.metadata.uid),
    ],
  };
  const applied = { ...intentOf(rule.kind, object, namespace), metadata } as Desired;
  let result: Live;
  try {
    result = await ctx.client.apply(rule.kind, applied, { dryRun: true });
  } catch (error) {
    // An immutable field would change.
    if (isApiError(error, 422)) return false;
    throw error;
  }
  // Someone may have written it since it was cached, and that difference is not the hook's.
  const unmoved = result.metadata.resourceVersion === live.metadata.resourceVersion;
  const before = unmoved ? live : await ctx.client.get(rule.kind, live.metadata.name, { namespace });
  const content = (each: Live): Desired =>
    contentOf(rule.kind.definition?.withDefaults(each) ?? each, parent);
  return sameJson(content(result), content(before));
}

/** Throws if the server would refuse the replacement, while the old child is still there. */
export async function demandCreatable({ ctx }: Round, { rule: { kind }, object }: Wish): Promise<void> {
  try {
    await ctx.client.create(kind, object, { dryRun: true });
  } catch (error) {
    // The old child holds the name, and perhaps the address or the quota, until it goes.
    const inTheWay =
      isApiError(error, "AlreadyExists") ||
      (isApiError(error, 403, 422) && /exceeded quota|already allocated/.test(error.message));
    if (!inTheWay) throw error;
  }
  try {
    // A create passes over unknown fields, which the apply that makes the child would refuse.
    await ctx.client.apply(kind, object, { dryRun: true });
  } catch (error) {
    if (!isApiError(error, 403, 409, 422)) throw error;
  }
}
