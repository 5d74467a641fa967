import { isRecord, type KubeObject } from "../../wire/object.ts";
import type { SourceDocument } from "../../wire/yaml.ts";
import { listAt, type Path, textAt } from "../fields.ts";

interface Placed {
  readonly object: KubeObject;
  readonly path: Path;
}

/** A document's objects. kubectl also applies the `items` of any kind, which could hide an object from the audit. */
export function objectsOf(document: SourceDocument): Placed[] {
  return document.objects().flatMap(withItems);
}

function withItems({ object, path }: Placed): Placed[] {
  const items = listAt(object, "items").flatMap((item, index) => {
    if (!isRecord(item)) return [];
    const apiVersion = textAt(item, "apiVersion") ?? object.apiVersion;
    const kind = textAt(item, "kind") ?? object.kind.replace(/List$/, "");
    return withItems({ object: { ...item, apiVersion, kind }, path: [...path, "items", index] });
  });
  return [{ object, path }, ...items];
}
