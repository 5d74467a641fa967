import { SetpointError } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import type { Api, Property, Release, Requirement } from "./model.ts";
import { bundleRange } from "./versions.ts";

/** OLM's own limit. */
const MAX_CONSTRAINT_BYTES = 64 * 1024;
const MAX_NESTING = 32;
const COMPOUNDS = ["all", "any", "not"] as const;

/** A field that must be text, and not empty. */
export function textIn(value: unknown, field: string, what: string): string {
  const text = isRecord(value) ? value[field] : undefined;
  if (typeof text === "string" && text) return text;
  throw new SetpointError(
    text == null || text === ""
      ? `${what} has no ${field}: add one.`
      : `The ${field} of ${what} is not text: put it in quotes.`,
  );
}

export function optionalTextIn(value: unknown, field: string, what: string): string | undefined {
  const text = isRecord(value) ? value[field] : undefined;
  return text == null || text === "" ? undefined : textIn(value, field, what);
}

export function listIn(value: unknown, field: string, what: string): readonly unknown[] {
  const list = (isRecord(value) ? value[field] : undefined) ?? [];
  if (Array.isArray(list)) return list;
  throw new SetpointError(`The ${field} of ${what} are not a list: start each with "- ".`);
}

/** A name, which messages and tables show as it is. */
export function nameIn(value: unknown, field: string, what: string): string {
  const name = textIn(value, field, what);
  if (name.length <= 253 && !/[\p{C}\p{Zl}\p{Zp}]/u.test(name)) return name;
  throw new SetpointError(`The ${field} of ${what} is too long or has a control character: rename it.`);
}

export function apiOf(value: unknown, what: string): Api {
  const group = optionalTextIn(value, "group", what) ? nameIn(value, "group", what) : "";
  return { group, version: nameIn(value, "version", what), kind: nameIn(value, "kind", what) };
}

/** What the property requires, if it is of such a type. */
export function requirementOf({ type, value }: Property, owner: string): Requirement | undefined {
  const what = `an ${type} property of ${owner}`;
  if (type === "olm.gvk.required") return { api: apiOf(value, what) };
  if (type === "olm.package.required") return packageOf(value, what);
  if (type !== "olm.constraint") return undefined;
  const constraint = constraintOf(value, what, 0);
  if (JSON.stringify(constraint).length <= MAX_CONSTRAINT_BYTES) return constraint;
  throw new SetpointError(`A constraint of ${owner} is larger than 64 KiB: shorten it.`);
}

function packageOf(value: unknown, what: string): Requirement {
  const range = oneLine(textIn(value, "versionRange", what), 2000);
  bundleRange(range);
  // OLM's documentation of constraints writes "name".
  const field = isRecord(value) && !value.packageName && value.name ? "name" : "packageName";
  return { package: nameIn(value, field, what), range };
}

function constraintOf(value: unknown, what: string, depth: number): Requirement {
  const kinds = ["gvk", "package", "cel", ...COMPOUNDS].filter((kind) => isRecord(value) && value[kind]);
  const [kind] = kinds;
  if (!isRecord(value) || !kind || kinds.length > 1) {
    throw new SetpointError(`Give ${what} exactly one of gvk, package, cel, all, any and not.`);
  }
  if (depth > MAX_NESTING) throw new SetpointError(`Nest ${what} at most ${MAX_NESTING} deep.`);
  const message = optionalTextIn(value, "failureMessage", what);
  const said = message ? { failureMessage: oneLine(message) } : {};
  if (kind === "gvk") return { ...said, api: apiOf(value.gvk, what) };
  if (kind === "package") return { ...said, ...packageOf(value.package, what) };
  if (kind === "cel") return { ...said, cel: textIn(value.cel, "rule", what) };
  const parts = listIn(value[kind], "constraints", what).map((part) => constraintOf(part, what, depth + 1));
  return { ...said, ...(kind === "all" ? { all: parts } : kind === "any" ? { any: parts } : { not: parts }) };
}

/** The release's properties, as a file-based catalog writes them. */
export function propertiesOf(release: Release): Property[] {
  return [
    { type: "olm.package", value: { packageName: release.package, version: release.version } },
    ...release.provides.map((value) => ({ type: "olm.gvk", value })),
    ...release.requires.map((requirement): Property => {
      const value = writeConstraint(requirement);
      if (!requirement.failureMessage && value.gvk) return { type: "olm.gvk.required", value: value.gvk };
      if (!requirement.failureMessage && value.package)
        return { type: "olm.package.required", value: value.package };
      return { type: "olm.constraint", value };
    }),
    ...(release.properties ?? []),
  ];
}

function writeConstraint(requirement: Requirement): Record<string, unknown> {
  const said = requirement.failureMessage ? { failureMessage: requirement.failureMessage } : {};
  if ("api" in requirement) return { ...said, gvk: requirement.api };
  if ("package" in requirement)
    return { ...said, package: { packageName: requirement.package, versionRange: requirement.range } };
  if ("cel" in requirement) return { ...said, cel: { rule: requirement.cel } };
  const [kind, parts] = partsOf(requirement);
  return { ...said, [kind]: { constraints: parts.map(writeConstraint) } };
}

type Compound = Extract<Requirement, { all: unknown } | { any: unknown } | { not: unknown }>;

export function partsOf(compound: Compound): [(typeof COMPOUNDS)[number], readonly Requirement[]] {
  if ("all" in compound) return ["all", compound.all];
  return "any" in compound ? ["any", compound.any] : ["not", compound.not];
}
