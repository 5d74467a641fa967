import * as builtIn from "../../../kinds/index.ts";
import { definedKinds, type Operator } from "../../../runtime/operator.ts";
import { type Kind, resourceName } from "../../../schema/kind.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { nameOf } from "../files.ts";

/** How a CSV names one version of a CRD. */
export interface CrdDescription {
  readonly name: string;
  readonly version: string;
  readonly kind: string;
  readonly displayName: string;
  readonly description: string;
}

interface CrdSpec {
  readonly names: { readonly kind: string };
  readonly versions: readonly {
    readonly name: string;
    readonly served: boolean;
    readonly schema?: { readonly openAPIV3Schema?: { readonly description?: string } };
  }[];
}

/** Groups that no CRD serves, beyond those of `setpoint/kinds`. */
const OTHER_NATIVE_GROUPS =
  /(^|\.)metrics\.k8s\.io$|^(apiregistration|(internal\.)?apiserver|storagemigration|authentication|authorization)\.k8s\.io$/;

/** OLM holds an install back while a version that is listed is not served. */
export function ownedOf(crds: readonly UnknownObject[]): CrdDescription[] {
  return crds.flatMap((crd) => {
    const { names, versions } = crd.spec as CrdSpec;
    return versions
      .filter(({ served }) => served)
      .map(({ name, schema }) => ({
        name: nameOf(crd),
        version: name,
        kind: names.kind,
        displayName: names.kind,
        description: schema?.openAPIV3Schema?.description ?? `A ${names.kind}.`,
      }));
  });
}

/** Other people's CRDs that the operator cannot start without. */
export function requiredOf(operator: Operator): CrdDescription[] {
  const native = new Set(Object.values(builtIn).flatMap((kind) => ("group" in kind ? [kind.group] : [])));
  const owned = definedKinds(operator).map(resourceName);
  const isRequired = (kind: Kind): boolean =>
    !kind.optional &&
    !kind.fallback &&
    !owned.includes(resourceName(kind)) &&
    !native.has(kind.group) &&
    !OTHER_NATIVE_GROUPS.test(kind.group);
  const used = [
    ...operator.controllers.flatMap(({ kind, owns, reads, writes, deletes }) => [
      kind,
      ...owns,
      ...reads,
      ...writes,
      ...deletes,
    ]),
    ...operator.webhooks.flatMap(({ reads }) => reads),
  ];
  const distinct = new Map(
    used.filter(isRequired).map((kind) => [`${resourceName(kind)}/${kind.version}`, kind]),
  );
  return [...distinct]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, kind]) => ({
      name: resourceName(kind),
      version: kind.version,
      kind: kind.kind,
      displayName: kind.kind,
      description: `A ${kind.kind}.`,
    }));
}

/** The samples of the operator's own kinds. A console makes them in the namespace that its user chose. */
export function examplesOf(owned: readonly CrdDescription[], samples: readonly UnknownObject[]): object[] {
  const isOwned = (sample: UnknownObject): boolean =>
    owned.some(
      ({ name, version, kind }) =>
        sample.kind === kind && sample.apiVersion === `${name.slice(name.indexOf(".") + 1)}/${version}`,
    );
  return samples.filter(isOwned).map(withoutNamespace);
}

export function withoutNamespace<T extends UnknownObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, namespace: undefined } };
}
