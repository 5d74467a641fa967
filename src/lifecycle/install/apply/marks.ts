import { bundleKind } from "../../../packaging/olm/kinds.ts";
import { hashOf, type Intent, intentOf, withMetadata } from "../../../runtime/children/intent.ts";
import { digest, labelValue } from "../../../wire/names.ts";
import type { KubeObject, UnknownObject } from "../../../wire/object.ts";
import type { ObjectRef, Site } from "../record/record.ts";

export const OWNER = "lifecycle.setpoint.dev/owner";
export const INTENT = "lifecycle.setpoint.dev/intent";
export const PACKAGE_LABEL = "lifecycle.setpoint.dev/package";

/** The label on every object of a package, wherever it is installed. */
export function packageLabels(packageName: string): Record<string, string> {
  return { [PACKAGE_LABEL]: labelValue(packageName) };
}

export function ownerName(site: Site): string {
  return `${site.namespace}/${site.package}`;
}

/** The installation that an object is marked with, as "namespace/package". */
export function ownerOf(object: KubeObject): string | undefined {
  return object.metadata?.annotations?.[OWNER];
}

/** Each installation has its own, so the server itself refuses the second of two that create one object. */
export function fieldManagerOf(site: Site): string {
  return `setpoint-lifecycle/${digest(ownerName(site), 12)}`;
}

/** Whether the installation has written the object, even if its marks have since been removed. */
export function wasWrittenBy(site: Site, { metadata }: KubeObject): boolean {
  return metadata?.managedFields?.some(({ manager }) => manager === fieldManagerOf(site)) ?? false;
}

export function isCrd({ kind }: Pick<KubeObject, "kind">): boolean {
  return kind === "CustomResourceDefinition";
}

/** Whether the API server calls the operator because of this object. */
export function isHook({ kind }: Pick<KubeObject, "kind">): boolean {
  return kind.endsWith("WebhookConfiguration") || kind === "APIService";
}

export function refOf({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  return { apiVersion, kind, metadata: { name: metadata?.name ?? "", namespace: metadata?.namespace } };
}

/** The object as it is applied. Its hash leaves out the marks, so two installations can tell that they agree. */
export function marked(site: Site, object: UnknownObject): Intent {
  // The server fills in the rules of an aggregated role, and we must not take them back.
  const own = object.aggregationRule ? { ...object, rules: undefined } : object;
  const intent = intentOf(bundleKind(object), own, object.metadata?.namespace);
  return withMetadata(intent, {
    labels: { ...intent.metadata.labels, ...packageLabels(site.package) },
    annotations: { ...intent.metadata.annotations, [OWNER]: ownerName(site), [INTENT]: hashOf(intent) },
  });
}

export function hasIntent(live: KubeObject, intent: Intent): boolean {
  return live.metadata?.annotations?.[INTENT] === intent.metadata.annotations?.[INTENT];
}
