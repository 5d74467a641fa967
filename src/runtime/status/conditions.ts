import { type Condition, merged } from "../../wire/object.ts";
import type { Outcome } from "../outcome.ts";

export type ConditionState = Pick<Condition, "status" | "reason" | "message"> & {
  readonly extra?: Readonly<Record<string, unknown>>;
};

/** Changes to a status. In both maps, `null` removes the entry. */
export interface StatusEdit {
  readonly fields: ReadonlyMap<string, unknown>;
  readonly conditions: ReadonlyMap<string, ConditionState | null>;
}

export type StoredStatus = Readonly<Record<string, unknown>> & { readonly conditions?: readonly Condition[] };

export const STANDARD_CONDITIONS: readonly string[] = ["Ready", "Reconciling", "Stalled", "Paused"];

const MAX_MESSAGE = 4096;
const REASON = /^[A-Za-z]([A-Za-z0-9_,:]{0,126}[A-Za-z0-9_])?$/;

/** The reason if the server would take it; otherwise its words in CamelCase. */
export function legalReason(reason: string): string {
  if (REASON.test(reason)) return reason;
  const words = String(reason).match(/[A-Za-z][A-Za-z0-9]*/g) ?? ["Unknown"];
  return words
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join("")
    .slice(0, 128);
}

/** Cuts text to a length, and mends half characters, which the server would store differently. */
export function clip(text: string, most: number = MAX_MESSAGE): string {
  return (text.length > most ? `${text.slice(0, most - 1)}…` : text).toWellFormed();
}

/** What kstatus expects: `Reconciling` and `Stalled` are present only while they are true. */
export function standardEdit(
  { result, reason, message }: Outcome,
  generation: number | undefined,
): StatusEdit {
  const state = (holds: boolean): ConditionState => ({ status: holds ? "True" : "False", reason, message });
  if (result === "paused") return { fields: new Map(), conditions: new Map([["Paused", state(true)]]) };
  return {
    fields: new Map([["observedGeneration", generation ?? null]]),
    conditions: new Map([
      ["Ready", state(result === "ready")],
      ["Reconciling", result === "waiting" || result === "failed" ? state(true) : null],
      ["Stalled", result === "stalled" ? state(true) : null],
      ["Paused", null],
    ]),
  };
}

function withExtra(before: Condition | undefined, extra: object): Condition {
  const fields = Object.entries({ ...before, ...extra }).filter(([, value]) => value !== null);
  return Object.fromEntries(fields) as unknown as Condition;
}

/** The status after the edits. Fields and conditions that they do not name stay as they are. */
export function editStatus(
  stored: StoredStatus | undefined,
  edits: readonly StatusEdit[],
  { generation, now }: { readonly generation: number | undefined; readonly now: string },
): StoredStatus {
  const fields = new Map(Object.entries(stored ?? {}));
  const conditions = new Map(
    (Array.isArray(stored?.conditions) ? stored.conditions : []).map((each) => [each.type, each]),
  );
  for (const edit of edits) {
    for (const [name, value] of edit.fields) {
      if (value === null) fields.delete(name);
      else fields.set(name, value);
    }
    for (const [type, state] of edit.conditions) {
      const before = conditions.get(type);
      if (!state) conditions.delete(type);
      else {
        const condition = merged(state.extra ? withExtra(before, state.extra) : before, {
          type,
          status: state.status,
          reason: legalReason(state.reason),
          message: clip(state.message),
          lastTransitionTime: before?.status === state.status ? before.lastTransitionTime : now,
        });
        conditions.set(
          type,
          generation === undefined ? condition : merged(condition, { observedGeneration: generation }),
        );
      }
    }
    if (edit.conditions.size > 0 && (conditions.size > 0 || fields.has("conditions"))) {
      fields.set("conditions", [...conditions.values()]);
    }
  }
  return Object.fromEntries(fields);
}
