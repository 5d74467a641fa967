// setpoint.yaml: what an operator needs beyond what the other tools' files can say.
import * as z from "zod";
import type { Permission } from "../../runtime/controller.ts";
import { isDnsLabel, isDnsSubdomain } from "../../wire/names.ts";
import { goDuration } from "./keys.ts";
import type { EngineKind, KindIndex } from "./kinds.ts";
import type { Source } from "./source.ts";

export const ENGINE_NAMES = ["helm", "ansible", "kudo", "hooks"] as const;
export type EngineName = (typeof ENGINE_NAMES)[number];

/** The common keys, as `controller()` takes them. */
export interface Settings {
  readonly name?: string;
  readonly owns: readonly EngineKind[];
  readonly reads: readonly EngineKind[];
  readonly permissions: readonly Permission[];
  readonly otherNamespaces: "all" | readonly string[];
  readonly concurrency?: number;
  readonly timeout?: number;
}

const label = z.string().refine(isDnsLabel, "must be at most 63 lower-case letters, digits and dashes");
const apiVersion = z
  .string()
  .refine(
    (text) => /^[^/]+(\/[^/]+)?$/.test(text) && text.split("/").every(isDnsSubdomain),
    'must be a group and a version, such as "example.com/v1"',
  );
const kindName = z.string().regex(/^[A-Za-z][\w-]*$/, 'must be the name of a kind, such as "Certificate"');
const named = z.string().regex(/^[^*]+$/, "is empty or a wildcard: name each one");

/** "Deployment", or `{ apiVersion, kind }`. */
export const kindReference = z.union([z.string(), z.strictObject({ apiVersion, kind: kindName })], {
  error: "must be the name of a kind, or { apiVersion, kind }",
});

/** A key with nothing after it, as when its entries are commented out, is an empty list. */
function list<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value) => value ?? [], z.array(item));
}

const SETTINGS = z.strictObject({
  name: label.optional(),
  kinds: list(z.strictObject({ apiVersion, kind: kindName, plural: label, namespaced: z.boolean() })),
  owns: list(kindReference),
  reads: list(kindReference),
  permissions: list(
    z.strictObject({
      kind: kindReference,
      subresource: named.optional(),
      verbs: z.array(named).min(1),
      names: z.array(z.string()).min(1).optional(),
    }),
  ),
  otherNamespaces: z
    .union([z.literal("all"), z.array(label)], { error: 'must be "all" or a list of namespaces' })
    .nullish(),
  concurrency: z.int().min(1).optional(),
  timeout: goDuration.refine((length) => length > 0, "must be more than zero").optional(),
  image: z
    .strictObject({
      files: list(z.string().min(1)),
      programs: z.record(z.string(), z.union([z.string(), z.record(z.string(), z.string())])).nullish(),
    })
    .nullish(),
  helm: z.unknown().optional(),
  ansible: z.unknown().optional(),
  kudo: z.unknown().optional(),
  hooks: z.unknown().optional(),
});

export type WrittenSettings = z.output<typeof SETTINGS>;

export function parseSettings(source: Source): WrittenSettings {
  return source.parse(SETTINGS);
}

export function resolveSettings(written: WrittenSettings, source: Source, index: KindIndex): Settings {
  const { name, concurrency, timeout } = written;
  const kindsIn = (key: "owns" | "reads"): EngineKind[] =>
    written[key].map((reference, at) => index.require(reference, source.at(key, at)));
  return {
    name,
    owns: kindsIn("owns"),
    reads: kindsIn("reads"),
    permissions: written.permissions.map((permission, at) => ({
      ...permission,
      kind: index.require(permission.kind, source.at("permissions", at, "kind")),
    })),
    otherNamespaces: written.otherNamespaces ?? [],
    concurrency,
    timeout,
  };
}
