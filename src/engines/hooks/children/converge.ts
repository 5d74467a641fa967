// Makes the children as the hook wants them, each by its update strategy.

import { isApiError } from "../../../client/errors.ts";
import { claimOf, policyOf } from "../../../runtime/children/marks.ts";
import { SupersededError } from "../../../runtime/outcome.ts";
import { readiness } from "../../../runtime/readiness.ts";
import { resourceName } from "../../../schema/kind.ts";
import { labelOf, satisfies } from "../../../wire/selector.ts";
import { type Standing } from "../../health.ts";
import type { Live, Round } from "../setup.ts";
import { demandCreatable, isCurrent, isUntouched } from "./compare.ts";
import { type Family, type Member, selectorIfAny } from "./family.ts";
import { DESIRED_ANNOTATION, isReserved, RETAIN_ANNOTATION } from "./marks.ts";
import type { Wanted, Wish } from "./wanted.ts";

/** What should exist now. */
export interface Target {
  readonly wanted: Wanted;
  /** Those that stay as they are until a rollout reaches them. */
  readonly held: ReadonlySet<string>;
}

export interface Convergence {
  /** The ids of the children that were written. */
  readonly written: string[];
  /** About the first child that has yet to go. */
  pending?: string;
  readonly standings: Standing[];
}

const HOLDS_DATA = /^(persistentvolume(claim)?s|secrets|namespaces|customresourcedefinitions\..*)$/;

/** Deletions come last, and only if nothing else failed. */
export async function converge(round: Round, family: Family, { wanted, held }: Target): Promise<Convergence> {
  const { ctx, memo } = round;
  const result: Convergence = { standings: [], written: await adoptOrphans(round, family, wanted) };
  for (const id of memo.comparisons.keys()) if (!family.has(id)) memo.comparisons.delete(id);
  const doomed = new Map<string, Member>();
  const failures: unknown[] = [];
  for (const [id, wish] of wanted) {
    const member = family.get(id);
    try {
      if (member?.live.metadata.deletionTimestamp)
        result.pending ??= `${named(member.live)} is being replaced.`;
      else if (member && !held.has(id) && (await mustReplace(round, wish, member.live)))
        doomed.set(id, member);
      else {
        const child = member && held.has(id) ? member.live : await ensure(round, wish, member?.live);
        if (child.metadata.resourceVersion !== member?.live.metadata.resourceVersion) result.written.push(id);
        result.standings.push({ title: named(child), ...readiness(child) });
      }
    } catch (error) {
      // One child that the server refuses does not hold up the others.
      ctx.signal.throwIfAborted();
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];

  for (const [id, member] of family) {
    if (wanted.has(id) || isSpared(member)) continue;
    if (member.tie === "stray") await release(round, member);
    else if (member.live.metadata.deletionTimestamp)
      result.pending ??= `${named(member.live)} is being deleted.`;
    else doomed.set(id, member);
  }
  for (const [id, { rule, live }] of doomed) {
    await ctx.delete(rule.kind, live);
    result.written.push(id);
    if (wanted.has(id)) result.pending ??= `${named(live)} is being replaced.`;
  }
  return result;
}

function named({ kind, metadata }: Live): string {
  return `${kind} "${metadata.name}"`;
}

/** Whether it is left alone if the hook does not list it. A StatefulSet's claims match its parent's selector too. */
function isSpared({ rule, live, tie }: Member): boolean {
  return policyOf(live) === "retained" || (tie === "orphan" && HOLDS_DATA.test(resourceName(rule.kind)));
}

function isRetained({ object }: Wish): boolean {
  return labelOf(object.metadata.annotations, RETAIN_ANNOTATION) === "true";
}

async function mustReplace(round: Round, wish: Wish, live: Live): Promise<boolean> {
  if (wish.rule.update !== "recreate" || isRetained(wish) || (await isCurrent(round, wish, live)))
    return false;
  await demandCreatable(round, wish);
  return true;
}

async function ensure(round: Round, wish: Wish, live: Live | undefined): Promise<Live> {
  const { ctx } = round;
  const { rule, object, hash } = wish;
  // Metacontroller's hooks manage their volume claims as they do any child.
  const options = { retain: isRetained(wish) };
  if (rule.update === "never") return relabel(round, wish, await ctx.create(rule.kind, object, options));
  // An apply would see an edit made since `live` was judged, and undo it in place.
  if (live && rule.update === "recreate" && isUntouched(round, wish, live)) return relabel(round, wish, live);
  const compared = rule.rolling || rule.update === "recreate";
  const annotations = { ...object.metadata.annotations, ...(compared && { [DESIRED_ANNOTATION]: hash }) };
  const child = await ctx.apply(
    rule.kind,
    { ...object, metadata: { ...object.metadata, annotations } },
    options,
  );
  return live ? relabel(round, wish, child) : child;
}

/** Brings back a child that the hook wants and that someone has labelled out of the selector. */
async function relabel(round: Round, { rule, object }: Wish, child: Live): Promise<Live> {
  const selector = selectorIfAny(round, true);
  const { name, namespace, uid } = child.metadata;
  if (satisfies(child.metadata.labels, selector) || !satisfies(object.metadata.labels, selector))
    return child;
  const labels = Object.fromEntries(
    selector.map(({ key }) => [key, labelOf(object.metadata.labels, key) ?? null]),
  );
  return round.ctx.client.patch(rule.kind, name, { metadata: { uid, labels } }, { namespace });
}

/** Resolves to their ids. */
async function adoptOrphans(round: Round, family: Family, wanted: Wanted): Promise<string[]> {
  const { ctx, kind, parent } = round;
  const orphans = [...family].filter(
    ([id, member]) => member.tie === "orphan" && (wanted.has(id) || !isSpared(member)),
  );
  if (orphans.length === 0) return [];
  const { name, uid } = parent.metadata;
  // The garbage collector would delete what a deleted parent adopts.
  const fresh = await ctx.client.find(kind, name, { metadataOnly: true });
  if (fresh?.metadata.uid !== uid || fresh.metadata.deletionTimestamp) throw new SupersededError();
  const owner = {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    name,
    uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  for (const [, member] of orphans) {
    await setMetadata(round, member, { ownerReferences: [...otherOwners(member.live, uid), owner] });
  }
  return orphans.map(([id]) => id);
}

/** Lets go of a child that has left the selector and that the hook does not want. It is not deleted. */
async function release(round: Round, member: Member): Promise<void> {
  const { labels = {}, annotations = {}, deletionTimestamp } = member.live.metadata;
  if (!claimOf(member.live) || deletionTimestamp) return;
  const removed = (keys: string[]): object => Object.fromEntries(keys.map((key) => [key, null]));
  await setMetadata(round, member, {
    ownerReferences: otherOwners(member.live, round.parent.metadata.uid),
    labels: removed(Object.keys(labels).filter(isReserved)),
    annotations: removed(Object.keys(annotations).filter(isReserved)),
  });
}

function otherOwners({ metadata }: Live, parentUid: string): object[] {
  return (metadata.ownerReferences ?? []).filter(({ uid }) => uid !== parentUid);
}

/** Writes only to the version that the decision was made on. */
async function setMetadata({ ctx }: Round, { rule, live }: Member, metadata: object): Promise<void> {
  const { name, namespace, resourceVersion } = live.metadata;
  try {
    await ctx.client.patch(rule.kind, name, { metadata: { ...metadata, resourceVersion } }, { namespace });
  } catch (error) {
    throw isApiError(error, 404, 409) ? new SupersededError() : error;
  }
}
