import { statSync } from "node:fs";
import { z } from "zod";
import type { UnknownObject } from "../../../wire/object.ts";
import { CRD } from "../../crds.ts";
import { CannotVerifyError } from "../names.ts";
import { objectsIn } from "../scenario.ts";
import { isRbac } from "./roles.ts";

const words = z.array(z.string()).nullish();

// What is read here before the server has judged it.
const CrdShape = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({
    group: z.string(),
    names: z.object({ kind: z.string(), plural: z.string() }),
    versions: z.array(z.object({ name: z.string() })).min(1),
  }),
});
const RbacShape = z.object({
  rules: z
    .array(z.object({ apiGroups: words, resources: words, resourceNames: words, verbs: z.array(z.string()) }))
    .nullish(),
  aggregationRule: z.object({ clusterRoleSelectors: z.array(z.object({})).nullish() }).nullish(),
  roleRef: z.object({ kind: z.string(), name: z.string() }).nullish(),
  subjects: z.array(z.object({ name: z.string() })).nullish(),
});

/** The objects of a black box's manifests, with its CRDs and RBAC fit to be read. */
export function manifestsIn(file: string): UnknownObject[] {
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory())
    throw new CannotVerifyError(
      `${file} is a folder: give one file, such as what "kubectl kustomize" prints.`,
    );
  return objectsIn(file).map((object) => {
    const { apiVersion, kind, metadata } = object;
    const where = `The ${kind} ${metadata?.name ?? "with no name"} in ${file}`;
    if (kind === CRD.kind && apiVersion !== CRD.apiVersion)
      throw new CannotVerifyError(`${where} is ${apiVersion}, which is not served: use ${CRD.apiVersion}.`);
    const shape = kind === CRD.kind ? CrdShape : isRbac(object) ? RbacShape : undefined;
    const [issue] = shape?.safeParse(object).error?.issues ?? [];
    if (issue)
      throw new CannotVerifyError(`${where} is wrong at ${z.core.toDotPath(issue.path)}: ${issue.message}.`);
    return isRbac(object) ? withoutNulls(object) : object;
  });
}

/** Go's generators write an absent list as null. */
function withoutNulls(object: UnknownObject): UnknownObject {
  return JSON.parse(JSON.stringify(object, (_, value: unknown) => value ?? undefined)) as UnknownObject;
}
