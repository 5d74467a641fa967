// Holds a release's objects to its stored manifest, as the resource's children.
import type { Kind } from "../../../schema/kind.ts";
import { isRecord, type Stored, type UnknownObject } from "../../../wire/object.ts";
import { isKept } from "./hooks.ts";
import { identityOf } from "./record.ts";
import type { Site } from "./site.ts";

/** Resolves to the objects as they now stand. With nothing adrift it sends no write, and starts no program. */
export async function repair(site: Site, objects: readonly UnknownObject[]): Promise<Stored[]> {
  const { ctx, namespace: home } = site;
  const children = new Map<Kind, Stored[]>();
  const standing: Stored[] = [];
  const failures: unknown[] = [];
  // Of two objects with one name, Helm leaves the later.
  for (const object of new Map(objects.map((each) => [identityOf(each, home), each])).values()) {
    try {
      const kind = site.kindOf(object);
      const { name = "", labels, annotations } = object.metadata ?? {};
      const namespace = kind.namespaced ? object.metadata?.namespace || home : undefined;
      if (!children.has(kind)) children.set(kind, await ctx.children(kind));
      const child = children
        .get(kind)
        ?.find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
      const live = child ?? (ctx.serves(kind) ? await site.find(object) : undefined);
      if (!live && runsOnce(object)) continue;
      const metadata = {
        ...object.metadata,
        name,
        namespace,
        labels: { ...labels, ...site.helmMarks.labels },
        annotations: { ...annotations, ...site.helmMarks.annotations },
      };
      const options = {
        adopt: live && site.isInRelease(live.metadata),
        retain: isKept(metadata) || undefined,
      };
      standing.push(await ctx.apply(kind, withoutNulls({ ...object, status: undefined, metadata }), options));
    } catch (error) {
      // One object that cannot be mended must not leave the others adrift.
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return standing;
}

/** A Job that has run and was cleaned up must not run again. */
function runsOnce({ apiVersion, kind, spec }: UnknownObject): boolean {
  const restarts = !isRecord(spec) || (spec.restartPolicy ?? "Always") === "Always";
  return (
    (apiVersion === "batch/v1" && kind === "Job") || (apiVersion === "v1" && kind === "Pod" && !restarts)
  );
}

/** A template leaves a null wherever it prints nothing after a key. */
function withoutNulls<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T;
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(fields.map(([key, item]) => [key, withoutNulls(item)])) as T;
}
