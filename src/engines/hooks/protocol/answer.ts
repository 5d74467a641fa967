// What hooks answer, checked before any of it is used.
import * as z from "zod";
import { pathTo } from "../../../schema/node.ts";
import { isLabelKey, isLabelValue } from "../../../wire/names.ts";
import { isRecord } from "../../../wire/object.ts";
import { complaintOf, wording } from "../../files/complaints.ts";
import { labelSelector } from "../../files/index.ts";
import type { Hook } from "../declaration.ts";
import type { Setup } from "../setup.ts";
import { hookError } from "./caller.ts";

/** Labels or annotations; null removes one. */
export type Marks = Readonly<Record<string, string | null>>;

export interface Answer {
  readonly hook: Hook;
  /** Absent if the answer does not mention them, which is not the same as wanting none. */
  readonly children?: readonly z.output<typeof CHILD>[];
  readonly status?: Readonly<Record<string, unknown>>;
  readonly labels: Marks;
  readonly annotations: Marks;
  readonly resyncAfter?: number;
  readonly finalized: boolean;
}

/** A hook cannot make the operator call it more often than this. */
const SHORTEST_RESYNC = 100;
const MAX_RULES = 1000;

const key = z.string().refine(isLabelKey, "is not a legal key");
const labels = z
  .record(key, z.string().refine(isLabelValue, "is not a legal label value").nullable())
  .nullish();
const annotations = z.record(key, z.string().nullable()).nullish();
const CHILD = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({
    name: z.string().regex(/^(?!\.\.?$)[^/%]{1,253}$/, "is not a legal name"),
    namespace: z.string().nullish(),
    labels,
    annotations,
    finalizers: z.array(z.string()).nullish(),
    ownerReferences: z.array(z.looseObject({ uid: z.string() })).nullish(),
  }),
});
const CONDITION = z.looseObject({ type: z.string().min(1), status: z.enum(["True", "False", "Unknown"]) });
const COMMON = { resyncAfterSeconds: z.number().nullish(), finalized: z.boolean().nullish() };
const COMPOSITE = {
  status: z.looseObject({ conditions: z.array(CONDITION).nullish() }).nullish(),
  children: z.array(CHILD).nullish(),
  ...COMMON,
};
const DECORATOR = {
  labels,
  annotations,
  status: z.looseObject({}).nullish(),
  attachments: z.array(CHILD).nullish(),
  ...COMMON,
};
const RULE = {
  apiVersion: z.string(),
  resource: z.string(),
  labelSelector: labelSelector.nullish(),
  namespaceSelector: labelSelector.nullish(),
  namespace: z.string().nullish(),
  names: z.array(z.string().min(1)).nullish(),
};

export type RelatedRule = z.output<z.ZodObject<typeof RULE>>;

export function parseAnswer(
  { type, maxChildren }: Pick<Setup, "type" | "maxChildren">,
  hook: Hook,
  value: unknown,
): Answer {
  const listed = isRecord(value) && value[type === "composite" ? "children" : "attachments"];
  if (Array.isArray(listed) && listed.length > maxChildren) {
    const remedy = "Send fewer, or raise hooks.maxChildren in setpoint.yaml.";
    throw hookError(
      "HookAnswerTooLarge",
      hook,
      `asked for ${listed.length} objects, over ${maxChildren}. ${remedy}`,
    );
  }
  const answer: z.output<z.ZodObject<typeof DECORATOR>> &
    Pick<z.output<z.ZodObject<typeof COMPOSITE>>, "children"> =
    type === "composite" ? checked(hook, COMPOSITE, value) : checked(hook, DECORATOR, value);
  const children = answer.children === undefined ? answer.attachments : answer.children;
  // Go writes an empty list as null, and a finalize hook that only gives its verdict wants nothing.
  const none = children === null || (hook.name === "finalize" && typeof answer.finalized === "boolean");
  const seconds = answer.resyncAfterSeconds ?? 0;
  return {
    hook,
    children: children ?? (none ? [] : undefined),
    status: withoutNulls(answer.status ?? undefined) as Answer["status"],
    labels: answer.labels ?? {},
    annotations: answer.annotations ?? {},
    resyncAfter: seconds > 0 ? Math.max(seconds * 1000, SHORTEST_RESYNC) : undefined,
    finalized: answer.finalized ?? false,
  };
}

export function parseRelatedRules(hook: Hook, value: unknown): RelatedRule[] {
  const rules = z.array(hook.strict ? z.strictObject(RULE) : z.object(RULE));
  const listed = isRecord(value) && value.relatedResources;
  if (Array.isArray(listed) && listed.length > MAX_RULES) {
    throw hookError(
      "HookAnswerTooLarge",
      hook,
      `gave ${listed.length} rules, over ${MAX_RULES}. Use selectors.`,
    );
  }
  return checked(hook, { relatedResources: rules.nullish() }, value).relatedResources ?? [];
}

function checked<Shape extends z.ZodRawShape>(
  hook: Hook,
  shape: Shape,
  value: unknown,
): z.output<z.ZodObject<Shape>> {
  const refuse = (problem: string): never => {
    throw hookError("HookAnswerInvalid", hook, `gave an invalid answer: ${problem.slice(0, 500)}.`);
  };
  if (!isRecord(value)) return refuse("it is not a JSON object");
  const keys = Object.keys(value);
  // Even a loose hook's {"error": …} is no answer.
  const strict = hook.strict || !keys.some((name) => Object.hasOwn(shape, name));
  const result = (strict ? z.strictObject(shape) : z.object(shape)).safeParse(value, { error: wording });
  if (result.success) return result.data as z.output<z.ZodObject<Shape>>;
  const { path, problem } = complaintOf(result.error.issues);
  return refuse(`${path.reduce<string>(pathTo, "").replace(/^\./, "")} ${problem}`);
}

/** Typed languages write null for a field that is not set. */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const set = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(set.map(([key, item]) => [key, withoutNulls(item)]));
}
