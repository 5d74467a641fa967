import { messageOf } from "../../../wire/errors.ts";
import type { QuietState } from "../options.ts";
import { groupOf } from "../scenario.ts";
import type { Run } from "../trial/run.ts";
import type { Reference } from "./reference.ts";
import { isRetained, type Sighting, titleOf } from "./state.ts";
import { type Difference, Violation } from "./violation.ts";

export function differing(
  check: string,
  message: string,
  diff: readonly Difference[],
): Violation | undefined {
  const kind = diff[0]?.object.split(" ")[0];
  return kind ? new Violation(check, kind, message, diff) : undefined;
}

function unexpected({ lane }: Run, sightings: readonly Sighting[]): Difference[] {
  return sightings.map(({ address }) => ({
    object: titleOf(address, lane.namespace),
    state: "unexpected",
    fields: [],
  }));
}

/** Of these objects, those that were deleted and are still there. */
export function stuckOf(run: Run, among: readonly Sighting[]): Violation | undefined {
  const uids = new Set(among.map(({ object }) => object.metadata.uid));
  const held = run.ledger.sightings().filter(({ object }) => uids.has(object.metadata.uid));
  const finalizers = [...new Set(held.flatMap(({ object }) => object.metadata.finalizers ?? []))];
  return differing(
    "stuck",
    `Deletion never finished: the finalizer ${finalizers.join(", ")} stayed.`,
    unexpected(run, held),
  );
}

/** What is left once the whole scenario has been deleted. */
export function leftoversOf(run: Run): Violation | undefined {
  const { muted } = run.stage;
  const left = run.ledger.sightings().filter(({ origin }) => origin === "scenario" || origin === "child");
  const dying = left.filter(({ object }) => object.metadata.deletionTimestamp);
  if (dying.length > 0) return muted.has("stuck") ? undefined : stuckOf(run, dying);
  if (muted.has("leak")) return undefined;
  const retained = new Set(
    left.filter(({ object }) => isRetained(object)).map(({ object }) => object.metadata.uid),
  );
  const leaked = left.filter(
    ({ object: { metadata } }) =>
      !retained.has(metadata.uid) && !metadata.ownerReferences?.some(({ uid }) => retained.has(uid)),
  );
  return differing("leak", "Objects were left behind after all was deleted.", unexpected(run, leaked));
}

/** `lives` is how many times over the trial has made the parents, each of which may take a claim with it. */
export function lostVolumeOf(
  run: Run,
  reference: Reference,
  step: number,
  lives: number,
): Violation | undefined {
  const lost = run.ledger.lostClaims.map(({ title }) => title);
  for (const title of new Set(lost)) {
    const once = Math.min(1, reference.deletionsOf(title, Number.POSITIVE_INFINITY));
    if (
      lost.filter((each) => each === title).length <=
      reference.deletionsOf(title, step) + (lives - 1) * once
    )
      continue;
    const diff: Difference[] = [{ object: title, state: "missing", fields: [] }];
    return differing("volumes", `${title} was deleted, with its data, where the clean run kept it.`, diff);
  }
  return undefined;
}

export async function brokenInvariantOf({ stage, ledger }: Run): Promise<Violation | undefined> {
  const invariants = Object.entries(stage.settings.invariants).filter(([name]) => !stage.muted.has(name));
  if (invariants.length === 0) return undefined;
  const objects = structuredClone(ledger.sightings().map(({ object }) => object));
  const state: QuietState = {
    objects,
    list: ({ group, kind }) =>
      objects.filter((each) => each.kind === kind && groupOf(each) === group) as never,
  };
  for (const [name, invariant] of invariants) {
    const broken = (why: string): Violation =>
      new Violation(name, "", `The invariant "${name}" does not hold${why}`);
    try {
      if ((await invariant(state)) === false) return broken(".");
    } catch (error) {
      return broken(`: ${messageOf(error)}`);
    }
  }
  return undefined;
}
