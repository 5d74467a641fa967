// Jobs and Pods that end. They run once for each run of a plan that needs them, and are never repaired.
import { readiness } from "../../../runtime/readiness.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { digest } from "../../../wire/names.ts";
import type { Stored } from "../../../wire/object.ts";
import type { Manifest, Work } from "../model.ts";
import { activeTasks, type Run } from "../plans/run.ts";
import { fieldAt, mark } from "../render/manifests.ts";
import type { Children } from "./children.ts";

const RUN_ANNOTATION = "kudo.setpoint.dev/run";
const HASH_ANNOTATION = "kudo.setpoint.dev/hash";

export function isOneOff(object: Manifest): boolean {
  const type = `${object.apiVersion} ${object.kind}`;
  const restartPolicy = fieldAt(object, "spec", "restartPolicy") ?? "Always";
  return type === "batch/v1 Job" || (type === "v1 Pod" && restartPolicy !== "Always");
}

/** How it ended, if it has. */
export function endOf(stored: Stored): "succeeded" | "failed" | undefined {
  if (stored.kind === "Pod") {
    const phase = fieldAt(stored, "status", "phase");
    return phase === "Succeeded" ? "succeeded" : phase === "Failed" ? "failed" : undefined;
  }
  const { state } = readiness(stored);
  return state === "ready" ? "succeeded" : state === "failed" ? "failed" : undefined;
}

/**
 * Makes it if it is absent. One from an earlier run is replaced if it failed or differs, or if `fresh`.
 * Resolves to `undefined` until the old one and its Pods have gone.
 */
export async function launch(
  children: Children,
  object: Manifest,
  run: string,
  fresh: boolean,
): Promise<Stored | undefined> {
  const kind = children.kindOf(object);
  const hash = digest(stringifyJson(object), 16);
  const wanted = { ...object };
  mark(wanted, "annotations", { [RUN_ANNOTATION]: run, [HASH_ANNOTATION]: hash });
  const stored = await children.ctx.create(kind, wanted);
  const { annotations = {}, deletionTimestamp } = stored.metadata;
  if (deletionTimestamp) return undefined;
  if (annotations[RUN_ANNOTATION] === run) return stored;
  if (!fresh && annotations[HASH_ANNOTATION] === hash && endOf(stored) !== "failed") return stored;
  await children.delete(object);
  children.ctx.requeueAfter(0);
  return undefined;
}

function oneOffsOf(work: Work | undefined): Manifest[] {
  if (work?.kind === "Pipe") return [work.pod];
  return work?.kind === "Apply" ? work.objects.map(({ object }) => object).filter(isOneOff) : [];
}

/** Deletes those that the run is waiting for. Those that have ended stay, for their logs. */
export async function stopOneOffs(children: Children, run: Run<Work>): Promise<void> {
  for (const object of activeTasks(run).flatMap(({ work }) => oneOffsOf(work))) {
    const stored = children.declares(object) && (await children.find(object));
    if (stored && !endOf(stored)) await children.delete(object);
  }
}
