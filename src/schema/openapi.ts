// Any CRD, whoever wrote it, as the tools that examine CRDs see it.
import type { CelRule } from "./node.ts";

/** One level of a CRD's schema. */
export interface OpenApi {
  readonly type?: string;
  readonly description?: string;
  readonly default?: unknown;
  readonly nullable?: boolean;
  readonly enum?: readonly unknown[];
  readonly format?: string;
  readonly pattern?: string;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly minimum?: number | bigint;
  readonly maximum?: number | bigint;
  readonly exclusiveMinimum?: boolean;
  readonly exclusiveMaximum?: boolean;
  readonly multipleOf?: number;
  readonly items?: OpenApi;
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly properties?: Readonly<Record<string, OpenApi>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: OpenApi | boolean;
  readonly minProperties?: number;
  readonly maxProperties?: number;
  readonly allOf?: readonly OpenApi[];
  readonly anyOf?: readonly OpenApi[];
  readonly oneOf?: readonly OpenApi[];
  readonly not?: OpenApi;
  readonly "x-kubernetes-validations"?: readonly CelRule[];
  readonly "x-kubernetes-preserve-unknown-fields"?: boolean;
  readonly "x-kubernetes-int-or-string"?: boolean;
  readonly "x-kubernetes-embedded-resource"?: boolean;
  readonly "x-kubernetes-list-type"?: string;
  readonly "x-kubernetes-list-map-keys"?: readonly string[];
  readonly "x-kubernetes-map-type"?: string;
}

export const EMBEDDED_RESOURCE = "x-kubernetes-embedded-resource";

export interface CrdVersion {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
  readonly schema?: { readonly openAPIV3Schema?: OpenApi };
  readonly subresources?: { readonly status?: object; readonly scale?: Readonly<Record<string, unknown>> };
  readonly selectableFields?: readonly { readonly jsonPath: string }[];
}

export interface AnyCrd {
  readonly spec: {
    readonly group: string;
    readonly scope: string;
    readonly names: {
      readonly kind: string;
      readonly plural: string;
      readonly singular?: string;
      readonly listKind?: string;
      readonly shortNames?: readonly string[];
      readonly categories?: readonly string[];
    };
    readonly versions: readonly CrdVersion[];
    readonly conversion?: { readonly strategy?: string };
  };
  readonly status?: { readonly storedVersions?: readonly string[] | null };
}

/** The schema of a map's values, if the node is a map. */
export function valuesOf({ additionalProperties }: OpenApi): OpenApi | undefined {
  return typeof additionalProperties === "object" ? additionalProperties : undefined;
}

/** The schema of a declared field. */
export function propertyOf({ properties }: OpenApi, key: string): OpenApi | undefined {
  return properties && Object.hasOwn(properties, key) ? properties[key] : undefined;
}

const RESERVED = new Set(
  "true false null in as break const continue else for function if import let loop package namespace return var void while".split(
    " ",
  ),
);
const ESCAPES: Readonly<Record<string, string>> = {
  __: "underscores",
  ".": "dot",
  "-": "dash",
  "/": "slash",
};

/** The name that CEL knows a field by, if it can name it. */
export function celNameOf(key: string): string | undefined {
  if (!/^[a-zA-Z_./-][\w./-]*$/.test(key)) return undefined;
  return RESERVED.has(key) ? `__${key}__` : key.replace(/__|[./-]/g, (mark) => `__${ESCAPES[mark]}__`);
}
