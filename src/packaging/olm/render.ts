import { parseJson, stringifyJson } from "../../wire/json.ts";
import { isRecord, type UnknownObject } from "../../wire/object.ts";
import type { Bundle } from "./bundle.ts";
import { deploymentOf } from "./deployments.ts";
import { bundleKind, installOrder } from "./kinds.ts";
import { targetsOf } from "./modes.ts";
import type { Generated, Placed, Placement, Rendered } from "./placement.ts";
import { rolesOf } from "./roles.ts";
import { servingOf, withConversionWebhook } from "./serving.ts";

/** The objects that install a bundle, in the order to apply them. The same input gives the same objects. */
export function renderBundle(bundle: Bundle, placement: Placement): Rendered[] {
  const placed = { ...placement, targets: targetsOf(bundle, placement.namespace, placement.targets) };
  const generated: Generated[] = [
    ...rolesOf(bundle, placed),
    ...servingOf(bundle, placed),
    ...bundle.csv.spec.install.spec.deployments.map(
      (deployment): Generated => ({ object: deploymentOf(bundle, deployment, placed), origin: "deployment" }),
    ),
  ];
  const all: Rendered[] = [
    ...bundle.manifests.map(
      ({ file, object }): Rendered => ({
        file,
        object: placedManifest(bundle, object, placed),
        origin: "manifest",
      }),
    ),
    ...generated.map((each) => ({ ...each, file: bundle.csvFile })),
  ];
  // Of two objects with one name the later wins, as when OLM writes them in turn.
  return [...new Map(all.map((each) => [identityOf(each.object), each])).values()]
    .map((each) => ({ ...each, object: parseJson(stringifyJson(each.object)) as UnknownObject }))
    .sort((a, b) => installOrder(a.object.kind) - installOrder(b.object.kind));
}

/** Such as "Deployment operators/etcd". */
export function identityOf({ kind, metadata }: Pick<UnknownObject, "kind" | "metadata">): string {
  return `${kind} ${metadata?.namespace ? `${metadata.namespace}/` : ""}${metadata?.name}`;
}

function placedManifest(bundle: Bundle, manifest: UnknownObject, placed: Placed): UnknownObject {
  const { status: _status, ...object } = manifest;
  const { name, labels, annotations } = manifest.metadata ?? {};
  const namespace = bundleKind(manifest).namespaced ? placed.namespace : undefined;
  const metadata = { name, namespace, labels: labels ?? undefined, annotations: annotations ?? undefined };
  if (manifest.kind === "CustomResourceDefinition")
    return withConversionWebhook(bundle, { ...object, metadata }, placed);
  if (!manifest.kind.endsWith("RoleBinding") || !Array.isArray(manifest.subjects))
    return { ...object, metadata };
  const subjects = manifest.subjects.map((subject: unknown) =>
    isRecord(subject) && subject.kind === "ServiceAccount" && !subject.namespace
      ? { ...subject, namespace: placed.namespace }
      : subject,
  );
  return { ...object, metadata, subjects };
}
