// Rolling updates: one child at a time moves to the parent's latest version, while those that have moved are well.
import type { ChildRule } from "../declaration.ts";
import type { Live, Round } from "../setup.ts";
import { conditionsIn } from "../status.ts";
import { isCurrent } from "./compare.ts";
import type { Target } from "./converge.ts";
import type { Family } from "./family.ts";
import {
  latestRevision,
  parentAt,
  REVISION,
  type Revision,
  saveRevision,
  storedRevisions,
} from "./revisions.ts";
import type { Wanted, Wish } from "./wanted.ts";

export interface Progress {
  readonly done: boolean;
  readonly reason: string;
  readonly message: string;
}

export interface Rollout extends Target {
  /** Absent if the controller has no rolling strategy. */
  readonly progress?: Progress;
}

/** A child that the latest version wants. */
interface Place {
  readonly id: string;
  readonly wish: Wish;
  readonly live: Live | undefined;
  readonly current: boolean;
  /** "unknown" is for a child that differs and that no revision lists, as after an adoption. */
  on: "latest" | "unknown" | { readonly revision: Revision; readonly wish: Wish };
}

/** Decides which version each child is on, and stores that before any child is touched. */
export async function roll(
  round: Round,
  family: Family,
  wanted: Wanted,
  ask: (parent: Live) => Promise<Wanted>,
): Promise<Rollout> {
  const { setup, parent, ctx } = round;
  if (!setup.children.some(({ rolling }) => rolling)) return { wanted, held: new Set() };
  const latest = latestRevision(round);
  const stored = await storedRevisions(round);
  const saved = stored.find(({ name }) => name === latest.name);
  const older = stored.filter((revision) => revision !== saved);
  const places = await placesOf(round, family, wanted, new Set(saved?.members));
  for (const revision of older) {
    const members = new Set(revision.members);
    const behind = places.filter(({ id, on }) => on === "unknown" && members.has(id));
    if (behind.length === 0) continue;
    const then = await ask(parentAt(parent, setup.revisionPaths, revision));
    for (const place of behind) {
      const wish = then.get(place.id);
      if (wish) place.on = { revision, wish };
    }
  }
  for (const place of places) if (place.on === "unknown" && !place.live) place.on = "latest";
  const progress = advance(places);

  const membersOf = (on: Revision | "latest"): string[] =>
    places
      .filter((place) => (typeof place.on === "object" ? place.on.revision : place.on) === on)
      .map(({ id }) => id);
  const namespace =
    parent.metadata.namespace ??
    places.map(({ wish }) => wish.object.metadata.namespace).find(Boolean) ??
    "default";
  // The latest goes first, since it wins over an older one that a crash leaves listing the same child.
  const revisions = [{ ...latest, stored: saved?.stored, members: membersOf("latest") }];
  for (const revision of older)
    revisions.push({ stored: undefined, ...revision, members: membersOf(revision) });
  for (const revision of revisions) {
    if (revision.members.length > 0)
      await saveRevision(round, revision, revision.stored?.metadata.namespace ?? namespace);
    else if (revision.stored) await ctx.delete(REVISION, revision.stored);
  }

  const target = new Map(wanted);
  for (const { id, on } of places) if (typeof on === "object") target.set(id, on.wish);
  return {
    wanted: target,
    held: new Set(places.filter(({ on }) => on === "unknown").map(({ id }) => id)),
    progress,
  };
}

async function placesOf(
  round: Round,
  family: Family,
  wanted: Wanted,
  moved: ReadonlySet<string>,
): Promise<Place[]> {
  const places: Place[] = [];
  for (const [id, wish] of wanted) {
    if (!wish.rule.rolling) continue;
    const live = family.get(id)?.live;
    const current =
      live !== undefined && !live.metadata.deletionTimestamp && (await isCurrent(round, wish, live));
    places.push({ id, wish, live, current, on: current || moved.has(id) ? "latest" : "unknown" });
  }
  return places;
}

/** Moves the first child that is behind, in the hook's order, unless one that has moved is in trouble. */
function advance(places: readonly Place[]): Progress {
  const next = places.find(({ on }) => on !== "latest");
  const moved = places.filter(({ on }) => on === "latest");
  if (!next) return { done: true, reason: "OnLatestRevision", message: "" };
  for (const { wish, live, current } of moved) {
    const trouble = live && current ? troubleOf(wish.rule, live) : "is not updated yet";
    if (trouble) return { done: false, reason: "RolloutWaiting", message: `${named(wish)} ${trouble}.` };
  }
  next.on = "latest";
  return { done: false, reason: "RolloutProgressing", message: `${named(next.wish)} is being updated.` };
}

function named({ object }: Wish): string {
  return `${object.kind} "${object.metadata.name}"`;
}

/** The first status check that the child fails. What it says of an earlier generation does not count. */
export function troubleOf(
  { checks }: Pick<ChildRule, "checks">,
  { metadata, status }: Live,
): string | undefined {
  const isStale = (seen: unknown): boolean =>
    typeof seen === "number" && seen !== 0 && seen < (metadata.generation ?? 0);
  if (isStale(status?.observedGeneration)) return "has not observed its latest spec";
  for (const check of checks) {
    const condition = conditionsIn(status).find(({ type }) => type === check.type);
    if (!condition) return `has no ${check.type} condition`;
    for (const field of ["status", "reason"] as const) {
      if (check[field] !== undefined && condition[field] !== check[field]) {
        return `has a ${check.type} condition whose ${field} is ${JSON.stringify(condition[field] ?? "")}, not "${check[field]}"`;
      }
    }
  }
  return undefined;
}
