import type { AnyCrd } from "../../schema/openapi.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { changesOf, type SpecChange, shuffled } from "../generate/changes.ts";
import { deleteChild, editableFields, editChild } from "./faults/children.ts";
import { delayEvents, missAndRelist, recreate, restart, restartStale, sleepThrough } from "./faults/views.ts";
import { crashAfter, deleteParentsAfter, loseReplyTo, refuse, type Target } from "./faults/writes.ts";
import type { Reference } from "./judge/reference.ts";
import type { Family } from "./names.ts";
import type { Settings } from "./options.ts";
import { flattened, groupOf, type Step } from "./scenario.ts";
import type { Subject } from "./subject/subject.ts";
import { type Fault, familyOf, type Trial } from "./trial/trial.ts";

/** A generated change to one of the scenario's objects, as a step, and the step that undoes it. */
export interface Edit {
  readonly id: string;
  readonly type: SpecChange["type"];
  readonly forth: Step;
  readonly back: Step;
}

/** Each change costs two runs, and a large schema has hundreds. Other seeds pick others. */
export const MOST_EDITS = 12;

function idOf(...parts: readonly (string | number | undefined)[]): string {
  return parts
    .flatMap((part) =>
      part === undefined
        ? []
        : String(part)
            .replace(/[^\w.-]+/g, "-")
            .replace(/-$/, ""),
    )
    .join(":");
}

/** Changes to the state in which the steps end, in the seed's order. */
export function editsOf({ crds }: Subject, steps: readonly Step[], seed: number): Edit[] {
  const seen = new Set<string>();
  const edits = flattened(steps).objects.flatMap((object: UnknownObject): Edit[] => {
    const crd = crds.find(({ spec }) => spec.group === groupOf(object) && spec.names.kind === object.kind);
    if (!crd || seen.has(crd.metadata.name)) return [];
    seen.add(crd.metadata.name);
    const title = `${object.kind} ${object.metadata?.name}`;
    return changesOf(crd as AnyCrd, object, seed).map(({ type, path, description, object: changed }) => ({
      id: idOf("change", object.kind, type, path),
      type,
      forth: { title: `a change to ${title}: ${description}`, objects: [changed], generated: true },
      back: { title: `${title} as it was before`, objects: [object], generated: true },
    }));
  });
  return shuffled(edits, seed);
}

type Landed = Target & { readonly step: number; readonly creates: boolean };

/** The writes of the clean runs. How often a status is written varies, so a replay may ask for one more. */
function targetsOf(reference: Reference, only: readonly string[]): Map<string, Landed> {
  const targets = new Map<string, Landed>();
  for (const { writes } of reference.runs) {
    const counts = new Map<string, number>();
    for (const { step, verb, kind, title: named, subresource, code } of writes) {
      if (step < 0 || code >= 300) continue;
      const title = reference.varies(named, kind) ? undefined : named;
      const key = idOf(step + 1, [verb, title ?? kind, subresource].filter(Boolean).join(" "));
      const nth = (counts.get(key) ?? 0) + 1;
      counts.set(key, nth);
      targets.set(`${key}:${nth}`, { step, verb, kind, title, subresource, nth, creates: code === 201 });
    }
  }
  for (const id of only) {
    const [, key, nth] = /^[^:]+:(.+):(\d+)$/.exec(id) ?? [];
    const first = targets.get(`${key}:1`);
    if (first && !targets.has(`${key}:${nth}`))
      targets.set(`${key}:${nth}`, { ...first, nth: Number(nth), creates: false });
  }
  return targets;
}

/** Every trial, in an order that takes each family in turn, so that a short budget still samples them all. */
export function planOf(
  steps: readonly Step[],
  reference: Reference,
  edits: readonly Edit[],
  { seed, only = [] }: Settings,
): Trial[] {
  const trials: Trial[] = [];
  const add = (family: Family, detail: string, step: number, fault: Fault): void =>
    void trials.push({ id: `${family}:${detail}`, steps, fault: { ...fault, step } });
  const [{ stirred, mayReadStale }] = reference.runs;
  const last = steps.length - 1;

  for (const [key, target] of targetsOf(reference, only)) {
    const { step } = target;
    add("crash", key, step, crashAfter(target));
    add("lost-reply", key, step, loseReplyTo(target));
    if (!target.creates) add("refuse-409", key, step, refuse(target, 409));
    add("refuse-429", key, step, refuse(target, 429));
    add("refuse-500", key, step, refuse(target, 500));
    if (step <= last) add("delete-parent", key, step, deleteParentsAfter(target));
  }
  for (let step = 0; step <= steps.length; step++) {
    const id = idOf(step + 1);
    for (const resource of stirred[step] ?? []) add("delay", idOf(id, resource), step, delayEvents(resource));
    if (stirred[step]?.size) add("relist", id, step, missAndRelist);
    add("unseen", id, step, sleepThrough);
    if (step > last) continue;
    add("restart", id, step, restart);
    add("recreate", id, step, recreate);
    if (mayReadStale) add("stale", step < last ? id : "recreated", last, restartStale(last - step));
  }
  const children = new Map(
    steps.flatMap((_, step) =>
      reference.shapesAfter(step).map(([title, shape]) => [title, { step, shape }] as const),
    ),
  );
  for (const [title, { step, shape }] of children) {
    if (shape.origin !== "child") continue;
    add("delete-child", idOf(title), step, deleteChild(reference, title));
    const fields = shuffled(editableFields(reference, title, shape), seed);
    if (fields.length > 0) add("edit-child", idOf(title), step, editChild(reference, title, fields));
  }
  if (steps.length > 1) trials.push({ id: "change:scenario", steps });
  for (const { id, forth, back } of edits) trials.push({ id, steps: [flattened(steps), forth, back] });

  const turns = new Map<string, number>();
  const turnOf = (trial: Trial): number => {
    turns.set(familyOf(trial), (turns.get(familyOf(trial)) ?? 0) + 1);
    return turns.get(familyOf(trial)) ?? 0;
  };
  const inTurn = shuffled(trials, seed).map((trial) => ({ trial, turn: turnOf(trial) }));
  return inTurn.sort((a, b) => a.turn - b.turn).map(({ trial }) => trial);
}
