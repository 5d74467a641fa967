import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { findDrift } from "../../runtime/children/drift.ts";
import { withMetadata } from "../../runtime/children/intent.ts";
import { ADOPT_ANNOTATION } from "../../runtime/children/marks.ts";
import { readiness } from "../../runtime/readiness.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Stored, UnknownObject } from "../../wire/object.ts";
import { oneLine, shellWord } from "../../wire/text.ts";
import {
  belongsTo,
  CRD,
  entryOf,
  HASH,
  isOfferedTo,
  isRetained,
  isWithinReach,
  managerOf,
  marked,
  parseEntry,
  typeOf,
} from "./marks.ts";

/** Whose objects an `AppliedSet` holds, and as whom it writes them. */
export interface AppliedSetOptions {
  /** Usually from `ctx.as`. Its namespace is that of objects which name none. */
  readonly client: Client;
  readonly parent: Stored;
  /** What `record` last stored. */
  readonly inventory: readonly string[] | undefined;
  /** Stores the inventory, as `ctx.persist` does. If it throws, nothing is made or deleted. */
  record(inventory: string[]): Promise<void>;
}

/** The state of the worst object. "refused" means that it could not be written. */
export interface Applied {
  readonly state: "ready" | "progressing" | "failed" | "refused";
  readonly message: string;
}

class NotOwnedError extends SetpointError {}

/** What others need goes first, and what could refuse the others last. */
const EARLY = ["Namespace", CRD, "ServiceAccount", "Secret", "ConfigMap"].concat(
  ["ClusterRole", "Role"].map((kind) => `${kind}.rbac.authorization.k8s.io`),
);
const SEVERITY = ["refused", "failed", "progressing"];

/** One parent's objects, of kinds that are known only at run time. Make one for each reconcile. */
export class AppliedSet {
  readonly #options: AppliedSetOptions;
  #inventory: readonly string[];
  /** The UIDs by entry of the last `apply`, if it wrote all that it had to. */
  #applied: Map<string, string> | undefined;

  constructor(options: AppliedSetOptions) {
    this.#options = options;
    this.#inventory = options.inventory ?? [];
  }

  /** Throws if a dry run shows that the objects cannot all be applied. */
  async check(objects: readonly UnknownObject[]): Promise<void> {
    const { client } = this.#options;
    const defined = objects.filter((object) => typeOf(object) === CRD).map(typeDefinedBy);
    const seen = new Set<string>();
    for (const object of objects) {
      if (!object.metadata?.name)
        throw new SetpointError(`A ${oneLine(object.kind, 80)} has no metadata.name: give it one.`);
      let entry = entryOf(object, client.namespace);
      try {
        const { namespaced } = await client.resolve(object);
        if (!namespaced) entry = `${typeOf(object)}/${object.metadata.name}`;
        await this.#put(object, true);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        // A dry run cannot see the CRD, namespace, role or account that comes with the object.
        const missing = /"([^"]+)" not found/.exec(error.message)?.[1];
        const mayPass =
          (defined.includes(typeOf(object)) && isApiError(error, "KindNotFound", 400, 422, 500)) ||
          objects.some((other) => other !== object && missing && other.metadata?.name === missing);
        if (!mayPass) throw new SetpointError(describe(entry, error.message));
      }
      if (seen.has(entry)) throw new SetpointError(describe(entry, "it is given twice: remove one."));
      seen.add(entry);
    }
  }

  /** Writes the objects that are absent, changed or drifted. One that is refused does not stop the others. */
  async apply(objects: readonly UnknownObject[]): Promise<Applied> {
    const home = this.#options.client.namespace;
    this.#applied = undefined;
    const all = new Set([...this.#inventory, ...objects.map((object) => entryOf(object, home))]);
    if (all.size > this.#inventory.length) await this.#record(all);
    const applied = new Map<string, string>();
    const problems: Applied[] = [];
    for (const object of objects.toSorted((a, b) => rankOf(a) - rankOf(b))) {
      const entry = entryOf(object, home);
      try {
        const live = await this.#put(object, false);
        applied.set(entry, live.metadata.uid);
        const { state, message } = readiness(live);
        if (state !== "ready")
          problems.push({
            state: state === "failed" ? state : "progressing",
            message: describe(entry, message),
          });
      } catch (error) {
        if (!isRefusal(error)) throw error;
        problems.push({ state: "refused", message: describe(entry, error.message) });
      }
    }
    const [worst] = problems.toSorted((a, b) => SEVERITY.indexOf(a.state) - SEVERITY.indexOf(b.state));
    if (worst?.state !== "refused") this.#applied = applied;
    return worst ?? { state: "ready", message: "" };
  }

  /**
   * Deletes what the last `apply` left out. Before one, or after one that was refused, it does nothing.
   * If the server refuses a deletion, it resolves to why, and the inventory stays as it is.
   */
  async prune(): Promise<string | undefined> {
    const applied = this.#applied;
    const stale = this.#inventory.filter((entry) => !applied?.has(entry));
    if (!applied || stale.length === 0) return undefined;
    // This fails if the parent has changed, and may want those objects again.
    await this.#record(this.#inventory);
    // One object can go by two entries, such as a cluster-scoped one whose manifest named a namespace.
    const refusal = await this.#remove(stale, () => true, new Set(applied.values()));
    if (!refusal) await this.#record(applied.keys());
    return refusal;
  }

  /**
   * Deletes the objects that no owner reference can reach. The garbage collector takes the rest, and so needs
   * nothing of an account that was deleted along with the parent.
   */
  async finalize(): Promise<void> {
    const { parent } = this.#options;
    if (parent.metadata.finalizers?.includes("orphan")) return;
    const refusal = await this.#remove(this.#inventory, (namespace) => !isWithinReach(parent, namespace));
    if (refusal) throw new SetpointError(refusal);
  }

  async #record(entries: Iterable<string>): Promise<void> {
    const inventory = [...entries].sort();
    await this.#options.record(inventory);
    this.#inventory = inventory;
  }

  async #put(object: UnknownObject, dryRun: boolean): Promise<Stored> {
    const { client, parent } = this.#options;
    const kind = await client.resolve(object);
    const name = object.metadata?.name ?? "";
    const namespace = kind.namespaced ? object.metadata?.namespace || client.namespace : undefined;
    const live = await client.find(kind, name, { namespace });
    const isOurs = live !== undefined && belongsTo(parent, live);
    if (live && !isOurs && !isOfferedTo(parent, live)) {
      const what = `${typeOf(object).toLowerCase()} ${shellWord(name)}${namespace ? ` -n ${namespace}` : ""}`;
      throw new NotOwnedError(
        `it belongs to someone else. To hand it over: kubectl annotate ${what} --overwrite ${ADOPT_ANNOTATION}=${parent.metadata.uid}`,
      );
    }
    const intent = marked(parent, object, { kind, namespace, live });
    const fieldManager = managerOf(parent);
    const isSame = live?.metadata.annotations?.[HASH] === intent.metadata.annotations?.[HASH];
    if (isOurs && isSame && !findDrift(intent, live, fieldManager)) return live;
    // No stored object has version 1, so neither guard lets the write land on one that we have not seen.
    const guard = live ? { uid: live.metadata.uid } : { resourceVersion: "1" };
    return client.apply(kind, { ...withMetadata(intent, guard) }, { fieldManager, dryRun });
  }

  async #remove(
    entries: readonly string[],
    isDue: (namespace: string | undefined) => boolean,
    spared: ReadonlySet<string> = new Set(),
  ): Promise<string | undefined> {
    const { client, parent } = this.#options;
    let refusal: string | undefined;
    for (const entry of entries) {
      const { type, name, namespace } = parseEntry(entry, client.namespace);
      try {
        const kind = await client.resolve(type);
        if (isRetained(kind) || !isDue(kind.namespaced ? namespace : undefined)) continue;
        const live = await client.get(kind, name, { namespace, metadataOnly: true });
        const { uid, deletionTimestamp } = live.metadata;
        if (deletionTimestamp || spared.has(uid) || isRetained(live) || !belongsTo(parent, live)) continue;
        await client.delete(kind, name, { namespace, preconditions: { uid } });
      } catch (error) {
        if (!isApiError(error)) throw error;
        if (error.code !== 404) refusal ??= `Cannot delete ${describe(entry, error.message)}`;
      }
    }
    return refusal;
  }
}

function isRefusal(error: unknown): error is Error {
  return isApiError(error) || error instanceof NotOwnedError;
}

function describe(entry: string, message: string): string {
  return oneLine(`${entry}: ${message}`, 1000);
}

function rankOf(object: UnknownObject): number {
  const type = typeOf(object);
  if (EARLY.includes(type)) return EARLY.indexOf(type);
  return EARLY.length + (type.endsWith(".admissionregistration.k8s.io") ? 1 : 0);
}

function typeDefinedBy({ spec }: UnknownObject): string {
  const { group, names } = (spec ?? {}) as { group?: string; names?: { kind?: string } };
  return `${names?.kind}.${group}`;
}
