// Keys that several engines' files have.
import * as z from "zod";
import { milliseconds } from "../../wire/duration.ts";
import { messageOf } from "../../wire/errors.ts";
import { requirementsOf, type Selector } from "../../wire/selector.ts";

/** The longest delay of a timer, about 24 days. Node runs a longer one at once. */
const LONGEST = 2 ** 31 - 1;

function lengthOf(text: unknown): number {
  try {
    return typeof text === "string" ? milliseconds(text) : text === 0 ? 0 : Number.NaN;
  } catch {
    return Number.NaN;
  }
}

/** A Go duration, as milliseconds. A bare number has no unit, so only 0 is one. */
export const goDuration: z.ZodType<number> = z.unknown().transform((input, context) => {
  const length = lengthOf(input);
  if (length >= 0) return Math.min(length, LONGEST);
  const message = 'is not a duration: write one such as "30s" or "1h30m"';
  context.issues.push({ code: "custom", input, message });
  return z.NEVER;
});

/** A Kubernetes label selector. */
export const labelSelector: z.ZodType<Selector> = z
  .strictObject({
    matchLabels: z.record(z.string(), z.string()).nullish(),
    matchExpressions: z
      .array(
        z.strictObject({
          key: z.string(),
          operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
          values: z
            .array(z.string())
            .nullish()
            .transform((values) => values ?? undefined),
        }),
      )
      .nullish(),
  })
  .transform((input, context) => {
    const selector = { matchLabels: input.matchLabels ?? {}, matchExpressions: input.matchExpressions ?? [] };
    try {
      requirementsOf(selector);
    } catch (error) {
      const message = messageOf(error).replace(/^The label selector on (.*) is invalid/, "is invalid at $1");
      context.issues.push({ code: "custom", input, message });
    }
    return selector;
  });

/** The keys of watches.yaml that Helm and Ansible share. */
export const WATCH_KEYS = {
  group: z.string().default(""),
  version: z.string().min(1),
  kind: z.string().min(1),
  selector: labelSelector.optional(),
  reconcilePeriod: goDuration.optional(),
};
