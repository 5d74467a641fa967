import * as z from "zod";
import * as field from "../schema/field.ts";

/** The schema of a size such as "8Gi", which the API server refuses below `least`. */
export function sizeFrom(least: string): z.ZodString {
  return field.rule(
    z
      .string()
      .max(16)
      .regex(/^\d{1,6}(\.\d{1,3})?[MGT]i?$/),
    { rule: `!quantity(self).isLessThan(quantity('${least}'))`, message: `must be at least ${least}` },
  );
}

/** The schema of a duration, which the API server refuses outside these bounds. */
export function durationWithin(least: string, most: string): z.ZodType<string, string> {
  return field.rule(field.duration(), {
    rule: `self >= duration('${least}') && self <= duration('${most}')`,
    message: `must be from ${least} to ${most}`,
  });
}
