import { isReady } from "../../../runtime/readiness.ts";
import type { Condition } from "../../../wire/object.ts";
import { groupOf } from "../scenario.ts";
import type { Live } from "./observer.ts";

const ROLLED_OUT = ["apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "apps/ReplicaSet"];

interface Status {
  readonly phase?: unknown;
  readonly observedGeneration?: unknown;
  readonly conditions?: unknown;
}

export function typeOf(object: Live): string {
  return `${groupOf(object)}/${object.kind}`;
}

function conditionsOf({ status }: Live): readonly Partial<Condition>[] {
  const conditions = (status as Status | undefined)?.conditions;
  return Array.isArray(conditions) ? conditions.filter(Boolean) : [];
}

function has(object: Live, status: string, types: RegExp): Partial<Condition> | undefined {
  return conditionsOf(object).find((each) => each.status === status && types.test(String(each.type)));
}

/** Whether Kubernetes has done its part for a workload; `undefined` for any other object. */
export function isDone(object: Live): boolean | undefined {
  const type = typeOf(object);
  const spec = object.spec as { suspend?: boolean; paused?: boolean } | undefined;
  if (type === "batch/Job") return Boolean(spec?.suspend || has(object, "True", /^(Complete|Failed)$/));
  if (type === "/Pod") return (object.status as Status | undefined)?.phase !== "Pending";
  if (!ROLLED_OUT.includes(type)) return undefined;
  return Boolean(spec?.paused || has(object, "True", /^ReplicaFailure$/)) || isReady(object);
}

/** What a parent's status says is wrong or unfinished, if it says so in one of the usual ways. */
export function complaintOf(parent: Live): { readonly text: string; readonly final: boolean } | undefined {
  const { phase, observedGeneration } = (parent.status ?? {}) as Status;
  const failed = has(parent, "True", /^(Stalled|Degraded|Failed|Error|Invalid)/);
  const condition = failed ?? has(parent, "False", /^(Ready|Available|Synced|Valid)$/);
  if (condition) {
    const { type, status, reason, message } = condition;
    const text = [`${type}=${status}`, reason, message].filter(Boolean).join(": ");
    return { text, final: failed !== undefined };
  }
  if (typeof phase === "string" && /^(pending|waiting|fail|error|invalid)/i.test(phase))
    return { text: `phase ${phase}`, final: !/^(pending|waiting)/i.test(phase) };
  const behind = Number(observedGeneration) < Number(parent.metadata.generation);
  return behind ? { text: "its generation has not been observed", final: false } : undefined;
}
