// A custom resource whose spec is described by a JSON Schema.
import type * as z from "zod";
import { crdOf, type NameOptions, namesOf, requireLabel } from "../../schema/crd.ts";
import { fillerOf } from "../../schema/defaults.ts";
import type { Definition } from "../../schema/kind.ts";
import { defined, type Node, OPEN, RULES, render } from "../../schema/node.ts";
import { type Column, columnsOf } from "../../schema/presentation.ts";
import { statusNode } from "../../schema/status.ts";
import type { KubeObject } from "../../wire/object.ts";
import { type StructuralOptions, structuralOf } from "./json-schema.ts";
import { type EngineKind, engineKind } from "./kinds.ts";

export interface EngineResourceOptions extends NameOptions, StructuralOptions {
  readonly version: string;
  /** A JSON Schema of any draft. Without one, the spec may hold anything. */
  readonly spec?: unknown;
  /** What the engine reports, beside the standard fields. A "foreign" status has none of them, and is open. */
  readonly status?: z.core.$ZodType<object> | "foreign";
  readonly columns?: readonly Column[];
  readonly description?: string;
}

/** The standard status, but for conditions, which may be another tool's: with more fields, or fewer. */
export function engineStatus(schema: EngineResourceOptions["status"]): Node {
  // The default observedGeneration would say for ever that the object is unseen.
  if (schema === "foreign") return { type: "object", [OPEN]: true };
  const status = render(statusNode(schema)) as Node;
  const conditions = status.properties?.conditions;
  const fields = Object.entries(conditions?.items?.properties ?? {}).map(
    ([key, { type, description }]): [string, Node] => [key, { type, description }],
  );
  const items: Node = {
    type: "object",
    required: ["type"],
    properties: Object.fromEntries(fields),
    [OPEN]: true,
  };
  return { ...status, properties: { ...status.properties, conditions: { ...conditions, items } } };
}

/** Throws a `Refusal` for names that cannot work. */
export function engineResource(options: EngineResourceOptions): EngineKind {
  const { version } = options;
  const names = namesOf(options);
  requireLabel("version", version);
  const spec = structuralOf(options.spec ?? {}, options);
  // The server refuses a CRD whose default breaks a rule, and only it can tell whether an empty spec would.
  const demanding = Boolean(spec.required ?? spec[RULES] ?? spec.minProperties);
  const root: Node = defined({
    type: "object",
    description: options.description,
    required: demanding ? ["spec"] : undefined,
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object" },
      spec: demanding ? spec : { default: {}, ...spec },
      status: engineStatus(options.status),
    },
  });
  const additionalPrinterColumns = columnsOf(root, options.columns);
  const entry = (): Record<string, unknown> => ({
    additionalPrinterColumns: structuredClone(additionalPrinterColumns),
    subresources: { status: {} },
    schema: { openAPIV3Schema: render(root) },
  });
  const fill = fillerOf(root);
  const definition: Definition = {
    crd: () => crdOf(names, [{ name: version, served: true, entry }], version),
    versions: [version],
    storage: version,
    withDefaults: <T extends KubeObject>(object: T): T => (fill?.(object) ?? object) as T,
    problems: () => [],
  };
  const where = { apiVersion: `${names.group}/${version}`, namespaced: names.scope === "Namespaced" };
  return Object.freeze({ ...engineKind({ ...where, kind: names.kind, plural: names.plural }), definition });
}
