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

/** The schema of an image that replaces the official one for `spec.version`. */
export function imageOverride(): z.ZodOptional<z.ZodString> {
  return z
    .string()
    .max(400)
    .regex(/^\S+$/)
    .optional()
    .describe("It must hold that version; by default the official image");
}

/** The fields of `spec.storage` that say how large volumes are, and where they come from. */
export function volumeSettings(sizes: { readonly least: string; readonly usual: string }): {
  size: z.ZodDefault<z.ZodString>;
  maxSize: z.ZodOptional<z.ZodString>;
  className: z.ZodOptional<z.ZodString>;
} {
  return {
    size: sizeFrom(sizes.least)
      .default(sizes.usual)
      .describe("Of each volume. Volumes grow, and never shrink"),
    maxSize: sizeFrom(sizes.least).optional().describe("Lets volumes grow to this as they fill"),
    className: z
      .string()
      .max(253)
      .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/)
      .optional()
      .describe("For volumes made from now on"),
  };
}

/** The fields of `spec.storage` that say what becomes of volumes. */
export function retainedVolumes(): {
  deletionPolicy: z.ZodDefault<z.ZodEnum<{ Retain: "Retain"; Delete: "Delete" }>>;
  adopt: z.ZodDefault<z.ZodBoolean>;
} {
  return {
    deletionPolicy: z
      .enum(["Retain", "Delete"])
      .default("Retain")
      .describe("For the data, when this resource goes"),
    adopt: z
      .boolean()
      .default(false)
      .describe("Carry on with the data that a deleted cluster of this name left"),
  };
}

/** The schema of `spec.tls`, for an operator that issues its own certificates. */
export function tlsSettings(): z.ZodPrefault<
  z.ZodType<
    { lifetime: string; hosts: string[]; rotation?: string },
    { lifetime?: string; hosts?: string[]; rotation?: string }
  >
> {
  const host = z
    .string()
    .max(253)
    .regex(/^[-a-z0-9.:*]+$/);
  return z
    .object({
      lifetime: durationWithin("10m", "87600h")
        .default("8760h")
        .describe("Certificates are renewed halfway through"),
      hosts: field.set(host).max(20).default([]).describe("More names to serve"),
      rotation: z.string().max(100).optional().describe("Change it to replace each authority at once"),
    })
    .prefault({});
}
