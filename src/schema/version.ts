import type { core } from "zod";
import type { KubeObject } from "../wire/object.ts";
import { checkedRules } from "./annotations.ts";
import { type Filler, fillerOf } from "./defaults.ts";
import type { Definition } from "./kind.ts";
import { type CelRule, defined, type Node, RULES, refuse, render } from "./node.ts";
import { type Column, columnsOf, type ScalePaths, scaleOf, selectableOf } from "./presentation.ts";
import { problemsOf } from "./problems.ts";
import { withRules } from "./rules.ts";
import { statusNode } from "./status.ts";
import { translate } from "./translate.ts";

/** What belongs to one version of a resource. */
export interface VersionOptions<
  Name extends string = string,
  Spec extends core.$ZodType = core.$ZodType,
  Status extends core.$ZodType | undefined = core.$ZodType | undefined,
> {
  /** Such as "v1" or "v1alpha1". */
  readonly version: Name;
  /** What users ask for. */
  readonly spec: Spec;
  /**
   * What the controller reports. Each field becomes optional; `observedGeneration` and `conditions` are added.
   * `false` is for a kind that is only read, such as settings: tools would wait for ever for it to be ready.
   */
  readonly status?: Status | false;
  /** Shown by `kubectl explain`. */
  readonly description?: string;
  /** Columns for `kubectl get`, ahead of Ready, Reason and Age. One with the same name replaces those. */
  readonly columns?: readonly Column[];
  /** Serves the scale subresource. `true` means `spec.replicas`, `status.replicas` and any `status.selector`. */
  readonly scale?: true | ScalePaths;
  /** CEL rules on the whole object, which see `self.spec`, `self.status` and `self.metadata.name`. */
  readonly rules?: readonly CelRule[];
  /** Up to eight paths, such as ".spec.tier", that field selectors can use. */
  readonly selectable?: readonly string[];
  /** Clients that use this version get a warning: the standard one, or this text. */
  readonly deprecated?: boolean | string;
  /** With `false`, clients cannot use this version, but objects stored in it are still converted. */
  readonly served?: boolean;
}

/** One version of a resource, checked. */
export interface Version extends Pick<Definition, "withDefaults" | "problems"> {
  readonly name: string;
  /** The rules of the spec that only `problems` enforces, one "path: rule" each. */
  readonly unheld: readonly string[];
  readonly served: boolean;
  readonly hasStatus: boolean;
  /** Its whole schema, built-in types included. */
  schema(): Node;
  /** Its entry in a CRD's `versions`, but for `served` and `storage`. */
  entry(): Record<string, unknown>;
}

function specNode(schema: core.$ZodType, unheld: Set<string>): Node {
  const node = translate(schema, {
    path: "spec",
    unheld: (path, what) => void unheld.add(`${path}: ${what}`),
  });
  if (node.type !== "object" || node.nullable || schema._zod.def.type === "optional") {
    refuse("spec", "must be an object that is always there: use z.object()");
  }
  // The server refuses a CRD whose default breaks a rule, and only it can tell whether an empty spec would.
  const demanding =
    node.required ?? node[RULES] ?? node.anyOf ?? node.allOf ?? node.minProperties ?? node.embedded;
  return withRules(demanding || node.default !== undefined ? node : { ...node, default: {} }, "spec");
}

function deprecationOf({ deprecated = false }: VersionOptions): Record<string, unknown> {
  if (typeof deprecated === "boolean") return deprecated ? { deprecated } : {};
  if (
    typeof deprecated !== "string" ||
    !/^([^\p{C}\p{Z}]| )+$/u.test(deprecated) ||
    Buffer.byteLength(deprecated) > 256
  )
    refuse("deprecated", "must be true, or one line of at most 256 bytes");
  return { deprecated: true, deprecationWarning: deprecated };
}

/** Builds one version. It throws a `Refusal` for what cannot work. */
export function versionOf(options: VersionOptions): Version {
  const unheld = new Set<string>();
  const spec = specNode(options.spec, unheld);
  const root: Node = defined({
    type: "object",
    description: options.description,
    required: spec.default === undefined ? ["spec"] : undefined,
    [RULES]: options.rules?.length ? checkedRules(options.rules, "the resource") : undefined,
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object" },
      spec,
      ...(options.status !== false && { status: statusNode(options.status) }),
    },
  });
  const { served = true } = options;
  if (typeof served !== "boolean") refuse("served", "must be true or false");
  const presentation = defined({
    ...deprecationOf(options),
    additionalPrinterColumns: columnsOf(root, options.columns),
    selectableFields: options.selectable?.length ? selectableOf(root, options.selectable) : undefined,
    subresources: defined({
      status: root.properties?.status && {},
      scale: options.scale && scaleOf(root, options.scale),
    }),
  });
  let schema: Node | undefined;
  let fill: Filler | undefined;
  const withDefaults = <T extends KubeObject>(object: T): T => {
    fill ??= fillerOf(root);
    return (fill?.(object) ?? object) as T;
  };
  return {
    name: options.version,
    unheld: [...unheld],
    served,
    hasStatus: options.status !== false,
    schema: () => (schema ??= render(root) as Node),
    entry: () => ({
      name: options.version,
      ...structuredClone(presentation),
      schema: { openAPIV3Schema: render(root) },
    }),
    withDefaults,
    problems: (object) => problemsOf(options.spec, (withDefaults(object) as { spec?: unknown }).spec),
  };
}
