// The hook's status, beside the standard one.

import type { Waiting } from "../../runtime/context.ts";
import { outcomeOf, TerminalError } from "../../runtime/outcome.ts";
import { STANDARD_CONDITIONS } from "../../runtime/status/conditions.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { childName } from "../../wire/names.ts";
import { isRecord, sameJson } from "../../wire/object.ts";
import { waitingFor } from "../health.ts";
import type { Convergence } from "./children/converge.ts";
import type { Progress } from "./children/rollout.ts";
import type { Answer } from "./protocol/answer.ts";
import type { Live, Round, Setup } from "./setup.ts";

type Fields = Readonly<Record<string, unknown>>;

const WITHOUT_STATUS =
  /^(configmaps|secrets|serviceaccounts|endpoints|limitranges|.*\.rbac\.authorization\.k8s\.io)$/;
/** Built-in kinds that can hold conditions, and often have none. */
const WITH_CONDITIONS =
  /^(services|namespaces|persistentvolumeclaims|.*sets\.apps|deployments\.apps|jobs\.batch)$/;
const UPDATED = "Updated";
const CONDITION_FIELDS = ["type", "status", "reason", "message", "lastTransitionTime", "observedGeneration"];

export function hasStatus(kind: Kind): boolean {
  return !WITHOUT_STATUS.test(resourceName(kind));
}

export function conditionsIn(status: unknown): Fields[] {
  return isRecord(status) && Array.isArray(status.conditions) ? status.conditions.filter(isRecord) : [];
}

/** The condition by which a decorator reports a failure on someone else's object. */
function failureType({ name }: Setup): string {
  return `hooks.setpoint.dev/${childName(name)}`;
}

/** The parent without the conditions that we keep. A hook that copied them into its answer would make them stick. */
export function shownParent(setup: Setup, parent: Live): Live {
  const { status, ...rest } = parent;
  if (!isRecord(status)) return parent;
  const ours = setup.type === "composite" ? STANDARD_CONDITIONS : [failureType(setup)];
  const shown = withoutConditions(status, ours);
  if (setup.type !== "composite") return { ...rest, status: shown };
  if (shown.observedGeneration === -1) delete shown.observedGeneration;
  return Object.keys(shown).length > 0 ? { ...rest, status: shown } : rest;
}

function withoutConditions(status: Fields, types: readonly string[]): Record<string, unknown> {
  const all = conditionsIn(status);
  const conditions = all.filter(({ type }) => !types.includes(type as string));
  if (conditions.length === all.length) return { ...status };
  const { conditions: _, ...fields } = status;
  return conditions.length > 0 ? { ...fields, conditions } : fields;
}

/** What to merge into the stored fields so that they become the wanted ones. */
function changesTo(stored: Fields, wanted: Fields): Fields {
  const names = [...new Set([...Object.keys(stored), ...Object.keys(wanted)])];
  const changed = names.filter((name) => !sameJson(stored[name] ?? null, wanted[name] ?? null));
  return Object.fromEntries(changed.map((name) => [name, wanted[name] ?? null]));
}

/** Replaces the status with the hook's. Returns whether the hook would now see another. */
export function setCompositeStatus(
  { ctx, kind, parent }: Round,
  answer: Answer,
  progress: Progress | undefined,
): boolean {
  if (!hasStatus(kind)) return false;
  const own = (status: Fields | undefined): Fields => without(status, ["conditions", "observedGeneration"]);
  const changes = changesTo(own(parent.status), own(answer.status));
  ctx.status(changes);
  const isHooks = ({ type }: Fields): boolean => !STANDARD_CONDITIONS.includes(type as string);
  const stored = conditionsIn(parent.status).filter(isHooks);
  const wanted = new Map(
    conditionsIn(answer.status)
      .filter(isHooks)
      .map((each) => [each.type as string, each]),
  );
  if (progress) {
    const { done, ...words } = progress;
    wanted.set(UPDATED, { ...words, status: done ? "True" : "False" });
  }
  for (const { type } of stored) if (!wanted.has(type as string)) ctx.condition(type as string, null);
  for (const [type, condition] of wanted) {
    const { status } = condition;
    const before = stored.find((each) => each.type === type);
    ctx.condition(type, {
      ...wordsOf(condition, type),
      status: status === "Unknown" ? status : status === "True",
      extra: changesTo(without(before, CONDITION_FIELDS), without(condition, CONDITION_FIELDS)),
    });
  }
  const moved =
    stored.length !== wanted.size ||
    stored.some(({ type, status }) => wanted.get(type as string)?.status !== status);
  return moved || Object.keys(changes).length > 0;
}

function without(fields: Fields | undefined, names: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(fields ?? {}).filter(([name]) => !names.includes(name)));
}

function wordsOf({ reason, message }: Fields, otherwise: string): Waiting {
  return {
    reason: typeof reason === "string" && reason !== "" ? reason : otherwise,
    message: typeof message === "string" ? message : "",
  };
}

/** Why the parent is not ready, if it is not. The hook's own `Ready` condition overrules the children's health. */
export function verdictOf(answer: Answer, progress?: Progress, outcome?: Convergence): Waiting | undefined {
  const condition = (type: string): Fields | undefined =>
    conditionsIn(answer.status).find((each) => each.type === type);
  const [ready, stalled] = [condition("Ready"), condition("Stalled")];
  if (stalled?.status === "True") {
    const { reason, message } = wordsOf(stalled, "Stalled");
    throw new TerminalError(reason, message || reason);
  }
  if (ready && ready.status !== "True") return wordsOf(ready, "NotReady");
  if (progress && !progress.done) return progress;
  if (outcome?.pending) return { reason: "ChildrenChanging", message: outcome.pending };
  return ready ? undefined : waitingFor(outcome?.standings ?? []);
}

/** Replaces the status with the hook's, if it gave one. Resolves to whether that changed it. */
export async function setDecoratedStatus(
  { setup, kind, parent, ctx }: Round,
  answer: Answer,
): Promise<boolean> {
  const type = failureType(setup);
  const stored = isRecord(parent.status) ? parent.status : {};
  if (!hasStatus(kind)) return false;
  const changes = answer.status ? changesTo(withoutConditions(stored, [type]), answer.status) : {};
  const changed = Object.keys(changes).length > 0;
  if (changed) {
    ctx.status(changes);
    // The status is someone else's too, and what they wrote since the hook was asked must not be undone.
    await ctx.persist();
  }
  if (conditionsIn(stored).some((each) => each.type === type)) ctx.condition(type, null);
  return changed;
}

/** Shows a decorator's failure on its object, if that can hold conditions. An Event shows it in any case. */
export function reportFailure({ setup, kind, parent, ctx }: Round, error: unknown): void {
  const { result, reason, message } = outcomeOf(error);
  if (result === "superseded" || ctx.signal.aborted) return;
  if (holdsConditions(kind) || conditionsIn(parent.status).length > 0) {
    ctx.condition(failureType(setup), { status: false, reason, message });
  }
}

function holdsConditions(kind: Kind): boolean {
  const crd = kind.definition?.crd() as
    | { spec: { versions: { name: string; subresources?: Fields }[] } }
    | undefined;
  const version = crd?.spec.versions.find(({ name }) => name === kind.version);
  return version ? version.subresources?.status !== undefined : WITH_CONDITIONS.test(resourceName(kind));
}
