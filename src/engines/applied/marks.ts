import {
  hashOf,
  type Intent,
  intentOf,
  withAnnotation,
  withMetadata,
} from "../../runtime/children/intent.ts";
import { ADOPT_ANNOTATION, wasWrittenBy } from "../../runtime/children/marks.ts";
import type { Kind } from "../../schema/kind.ts";
import { digest } from "../../wire/names.ts";
import type { KubeObject, Stored, UnknownObject } from "../../wire/object.ts";

// These names and formats are stored in users' clusters: see docs/stored-formats.md.
const OWNER = "setpoint.dev/applied-for";
export const HASH = "setpoint.dev/applied-hash";

export const CRD = "CustomResourceDefinition.apiextensions.k8s.io";
const RETAINED = ["PersistentVolumeClaim", "PersistentVolume", "Namespace", CRD];

/** "Deployment.apps", whatever its version. */
export function typeOf({ apiVersion, kind }: Pick<KubeObject, "apiVersion" | "kind">): string {
  return apiVersion.includes("/") ? `${kind}.${apiVersion.split("/")[0]}` : kind;
}

/** An object's line in an inventory: "Deployment.apps/web", after its namespace if that is not `home`. */
export function entryOf(object: KubeObject, home: string): string {
  const { name, namespace } = object.metadata ?? {};
  return `${namespace && namespace !== home ? `${namespace}/` : ""}${typeOf(object)}/${name}`;
}

export function parseEntry(entry: string, home: string): { type: string; name: string; namespace: string } {
  const [name = "", type = "", namespace = home] = entry.split("/").reverse();
  return { type, name, namespace };
}

/** It holds no UID, so a restored parent that adopts an object takes over its forerunner's fields. */
export function managerOf(parent: Stored): string {
  const { namespace = "", name } = parent.metadata;
  return `setpoint-applied/${digest(`${typeOf(parent)}/${namespace}/${name}`, 12)}`;
}

export function isRetained(object: KubeObject): boolean {
  return (
    RETAINED.includes(typeOf(object)) || object.metadata?.annotations?.["helm.sh/resource-policy"] === "keep"
  );
}

/** Whether it is this parent's, even if someone has stripped its annotations. */
export function belongsTo(parent: Stored, live: Stored): boolean {
  const owner = live.metadata.annotations?.[OWNER];
  return owner ? owner === parent.metadata.uid : wasWrittenBy(live, managerOf(parent));
}

export function isOfferedTo(parent: Stored, live: Stored): boolean {
  return live.metadata.annotations?.[ADOPT_ANNOTATION] === parent.metadata.uid;
}

/** Whether an owner reference to the parent can be put on an object in this namespace. */
export function isWithinReach(parent: Stored, namespace: string | undefined): boolean {
  return !parent.metadata.namespace || namespace === parent.metadata.namespace;
}

/** The object as it is applied for the parent. */
export function marked(
  parent: Stored,
  object: UnknownObject,
  { kind, namespace, live }: { kind: Kind; namespace: string | undefined; live: Stored | undefined },
): Intent {
  // The server fills in the rules of an aggregated role, and we must not take them back.
  const own = intentOf(kind, object.aggregationRule ? { ...object, rules: undefined } : object, namespace);
  const { name, uid } = parent.metadata;
  const isCollected = isWithinReach(parent, namespace) && !isRetained(own) && !(live && isRetained(live));
  const reference = { apiVersion: parent.apiVersion, kind: parent.kind, name, uid };
  // References in a saved manifest name objects of another cluster, and would get this one collected.
  const owned = withMetadata(own, { ownerReferences: isCollected ? [reference] : undefined });
  const intent = withAnnotation(owned, OWNER, uid);
  return withAnnotation(intent, HASH, hashOf(intent));
}
