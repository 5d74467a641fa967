// Holds a release's objects to its stored manifest, as the resource's children.
import { isApiError } from "../../../client/errors.ts";
import type { Kind } from "../../../schema/kind.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { digest } from "../../../wire/names.ts";
import { isRecord, type Stored, type UnknownObject } from "../../../wire/object.ts";
import type { EngineKind } from "../../files/index.ts";
import { applicable, faultsIn } from "./applicable.ts";
import { isKept } from "./hooks.ts";
import { identityOf } from "./record.ts";
import type { Site } from "./site.ts";

/** What an apply had to leave out of an object, so that a restart need not be refused again. */
const UNHELD_ANNOTATION = "setpoint.dev/helm-unheld";
const MAX_REFUSALS = 20;

type Named = UnknownObject & { readonly metadata: { readonly name: string } };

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
      standing.push(await hold(site, kind, { ...object, metadata }, live));
    } catch (error) {
      // One object that cannot be mended must not leave the others adrift.
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return standing;
}

async function hold(site: Site, kind: EngineKind, object: Named, found?: Stored): Promise<Stored> {
  const { ctx } = site;
  const versionOf = (): string => digest(stringifyJson(object), 10);
  const [version, ...known] = found?.metadata.annotations?.[UNHELD_ANNOTATION]?.split("\n") ?? [];
  const faults = version !== undefined && version === versionOf() ? known : [];
  let live = found;
  for (let refusals = 0; ; refusals++) {
    const { metadata, ...rest } = applicable(object, faults) as Named;
    const unheld = faults.length > 0 && { [UNHELD_ANNOTATION]: [versionOf(), ...faults].join("\n") };
    const wanted = {
      ...rest,
      metadata: { ...metadata, annotations: { ...metadata.annotations, ...unheld } },
    };
    try {
      return await ctx.apply(kind, wanted, {
        adopt: live && site.isInRelease(live.metadata),
        // Helm spares an object that someone has marked since, too.
        retain: isKept(metadata) || isKept(live?.metadata) || undefined,
      });
    } catch (error) {
      const fresh = isApiError(error) ? faultsIn(error.status.message ?? "") : [];
      if (fresh.every((fault) => faults.includes(fault)) || refusals === MAX_REFUSALS) throw error;
      faults.push(...fresh.filter((fault) => !faults.includes(fault)));
      // What cannot be held must still be there, so the object is made as Helm makes it.
      live ??= await ctx.client.create(kind, object, { fieldManager: "helm" });
    }
  }
}

/** A Job that has run and was cleaned up must not run again. */
function runsOnce({ apiVersion, kind, spec }: UnknownObject): boolean {
  const restarts = !isRecord(spec) || (spec.restartPolicy ?? "Always") === "Always";
  return (
    (apiVersion === "batch/v1" && kind === "Job") || (apiVersion === "v1" && kind === "Pod" && !restarts)
  );
}
