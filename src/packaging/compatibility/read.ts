import * as z from "zod";
import { pathTo } from "../../schema/node.ts";
import type { AnyCrd } from "../../schema/openapi.ts";
import { SetpointError } from "../../wire/errors.ts";
import { isRecord, type KubeObject } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";

function optional(names: string, schema: z.ZodType): Record<string, z.ZodType> {
  return Object.fromEntries(names.split(" ").map((name) => [name, schema.optional()]));
}

/** To the server, a null in a CRD is the same as nothing. */
function withoutNulls<S extends z.ZodType>(schema: S): z.ZodType {
  return z.preprocess(
    (value) =>
      isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([, each]) => each !== null)) : value,
    schema,
  );
}

function crdSchema(): z.ZodType {
  const [text, flag, names] = [z.string(), z.boolean(), z.array(z.string())];
  const number = z.union([z.number(), z.bigint()]);
  const node: z.ZodType = z.lazy(() => shape);
  const shape = withoutNulls(
    z.looseObject({
      ...optional("type format pattern x-kubernetes-list-type x-kubernetes-map-type", text),
      ...optional("nullable exclusiveMinimum exclusiveMaximum", flag),
      ...optional("minimum maximum", number),
      ...optional(
        "multipleOf minLength maxLength minItems maxItems minProperties maxProperties",
        number.transform(Number),
      ),
      ...optional("required x-kubernetes-list-map-keys", names),
      ...optional("items not", node),
      ...optional("allOf anyOf oneOf", z.array(node)),
      ...optional("enum", z.array(z.unknown())),
      ...optional("properties", z.record(text, node)),
      ...optional("additionalProperties", z.union([flag, node])),
      ...optional("x-kubernetes-validations", z.array(z.looseObject({ rule: text }))),
    }),
  );
  const object = (fields: Record<string, z.ZodType>): z.ZodType => withoutNulls(z.looseObject(fields));
  const version = object({
    name: text,
    served: flag,
    storage: flag,
    schema: object({ openAPIV3Schema: node }),
    subresources: object(optional("status scale", object({}))).optional(),
    selectableFields: z.array(object({ jsonPath: text })).optional(),
  });
  return object({
    apiVersion: z.literal("apiextensions.k8s.io/v1"),
    spec: object({
      group: text,
      scope: z.enum(["Namespaced", "Cluster"]),
      names: object({
        kind: text,
        plural: text,
        ...optional("singular listKind", text),
        ...optional("shortNames categories", names),
      }),
      versions: z.array(version).min(1),
    }),
    status: object(optional("storedVersions", names)).optional(),
  });
}

/** A CRD from someone's file, once its parts are known to have the right types. */
export function checkedCrd(crd: KubeObject, source: string): AnyCrd {
  const { data, error } = crdSchema().safeParse(crd);
  const [issue] = error?.issues ?? [];
  if (!issue) return data as AnyCrd;
  const path = oneLine(issue.path.reduce<string>(pathTo, "").slice(1));
  throw new SetpointError(
    `${source}: the CRD ${oneLine(crd.metadata?.name ?? "with no name")} is invalid at ${path} (${issue.message}): give the CRD as it was released.`,
  );
}
