import type { Kind } from "../schema/kind.ts";
import { isRecord, type Stored, type UnknownObject } from "../wire/object.ts";

export type AnyObject = Stored<UnknownObject>;

export interface Page {
  readonly items: AnyObject[];
  readonly metadata: { readonly resourceVersion?: string; readonly continue?: string };
}

export const JSON_TYPE = "application/json";

/** The Accept header. A server that cannot send metadata alone sends whole objects. */
export function accept(metadataOnly: boolean | undefined, shape: "" | "List" = ""): string {
  return metadataOnly
    ? `${JSON_TYPE};as=PartialObjectMetadata${shape};g=meta.k8s.io;v=v1,${JSON_TYPE}`
    : JSON_TYPE;
}

/** The object, labelled with its real kind, or `undefined` if the value is no object. */
export function asObject(value: unknown, of: Kind, metadataOnly?: boolean): AnyObject | undefined {
  if (!isRecord(value) || !isRecord(value.metadata)) return undefined;
  const { apiVersion, kind } = of;
  const object: unknown = metadataOnly
    ? { apiVersion, kind, metadata: value.metadata }
    : value.kind
      ? value
      : { apiVersion, kind, ...value };
  return object as AnyObject;
}

export function asPage(value: unknown, of: Kind, metadataOnly?: boolean): Page | undefined {
  // Taking some other JSON for an empty list would make every object look deleted.
  if (!isRecord(value) || !isRecord(value.metadata)) return undefined;
  const sent = "items" in value ? (value.items ?? []) : String(value.kind).endsWith("List") && [];
  if (!Array.isArray(sent)) return undefined;
  const items = sent.map((item) => asObject(item, of, metadataOnly));
  return items.every((item) => item !== undefined)
    ? { ...value, metadata: value.metadata, items }
    : undefined;
}

/** Whether the reply to a delete is an object that still exists. Some kinds answer with the one that went. */
export function isLingering({ apiVersion, kind, metadata, spec }: AnyObject): boolean {
  if (!metadata?.deletionTimestamp) return false;
  if (metadata.finalizers?.length || metadata.deletionGracePeriodSeconds) return true;
  const isNamespace = apiVersion === "v1" && kind === "Namespace";
  return isNamespace && isRecord(spec) && Array.isArray(spec.finalizers) && spec.finalizers.length > 0;
}
