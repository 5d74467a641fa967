import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../wire/object.ts";
import type { Names } from "../crd.ts";
import type { Kind } from "../kind.ts";
import { type Node, RULES, refuse } from "../node.ts";
import type { Version } from "../version.ts";
import { clashOf } from "./shape.ts";
import type { Converter, Step } from "./step.ts";

/** A resource's versions, oldest first, and the steps between them. */
export interface Lineage {
  readonly names: Names;
  readonly versions: readonly Version[];
  readonly steps: readonly Step[];
}

/** Where a definition holds its lineage. It is registered, as the CLI and an operator may load separate copies. */
export const LINEAGE = Symbol.for("setpoint.lineage");

export function lineageOf(kind: Kind | undefined): Lineage | undefined {
  return (kind?.definition as { [LINEAGE]?: Lineage } | undefined)?.[LINEAGE];
}

function checkedPrevious(previous: unknown): { earlier: Lineage; up?: Converter; down?: Converter } {
  const { resource, up, down, ...others } = isRecord(previous) ? previous : {};
  const earlier = lineageOf(resource as Kind | undefined);
  if (!earlier) refuse("previous", "needs the earlier version: write { resource: WebsiteV1, up, down }");
  const [unknown] = Object.keys(others);
  if (unknown) refuse(`previous.${unknown}`, "is not an option: use resource, up, down");
  if ((up ?? down) !== undefined && (typeof up !== "function" || typeof down !== "function"))
    refuse("previous", "needs both up and down as functions, or neither");
  return { earlier, up: up as Converter | undefined, down: down as Converter | undefined };
}

/** The lineage that ends with this version. */
export function extended(names: Names, version: Version, previous: unknown): Lineage {
  if (previous === undefined) return { names, versions: [version], steps: [] };
  const { earlier, up, down } = checkedPrevious(previous);
  for (const key of ["group", "kind", "plural", "scope"] as const) {
    if (earlier.names[key] !== names[key])
      refuse(key, `is "${names[key]}", but "${earlier.names[key]}" in the previous version: make them agree`);
  }
  if (earlier.versions.some(({ name }) => name === version.name))
    refuse("version", `is "${version.name}", as an earlier one is: give it a new name`);
  const from = earlier.versions.at(-1) as Version;
  const clash =
    !up && (clashOf(from.schema(), version.schema(), "") ?? clashOf(version.schema(), from.schema(), ""));
  if (clash) refuse("previous", `needs up and down functions, because ${clash.slice(1)}`);
  return {
    names: {
      ...names,
      shortNames: names.shortNames ?? earlier.names.shortNames,
      categories: names.categories ?? earlier.names.categories,
    },
    versions: [...earlier.versions, version],
    steps: [...earlier.steps, { from, to: version, there: up, back: down }],
  };
}

/** What decides which fields the server keeps and fills in. */
function structureOf(node: Node | undefined): unknown {
  if (!node) return undefined;
  const {
    description: _,
    title: __,
    [RULES]: ___,
    properties = {},
    items,
    additionalProperties,
    ...rest
  } = node;
  const fields = Object.entries(properties).map(([key, field]) => [key, structureOf(field)]);
  return [rest, Object.fromEntries(fields), structureOf(items), structureOf(additionalProperties)];
}

/** Between versions that are alike the server converts by itself, which works while the operator is down. */
export function needsWebhook({ steps }: Lineage): boolean {
  return steps.some(
    ({ from, to, there }) =>
      there !== undefined || !isDeepStrictEqual(structureOf(from.schema()), structureOf(to.schema())),
  );
}
