import { PersistentVolumeClaim, Pod, StatefulSet } from "../../../kinds/index.ts";
import { type Kind, resourceName } from "../../../schema/kind.ts";
import { pause } from "../../../wire/time.ts";
import { ignore } from "../../crds.ts";
import { type Sighting, type Snapshot, titleOf } from "../judge/state.ts";
import { CannotVerifyError } from "../names.ts";
import type { Lane } from "../world/lanes.ts";
import { type Address, addressOf, type Change, idOf, type Live } from "../world/observer.ts";
import type { Stage } from "../world/stage.ts";
import { isDone } from "../world/workloads.ts";
import type { LostClaim } from "./recording.ts";

interface Entry {
  readonly address: Address;
  readonly origin: Sighting["origin"];
  reports: boolean;
}

const SWEEP_LIMIT = 180_000;

/** The objects that one run made or wrote. It removes those that it made, and no others. */
export class Ledger {
  step = -1;
  readonly lostClaims: LostClaim[] = [];
  readonly stirred: (Set<string> | undefined)[] = [];
  readonly #stage: Stage;
  readonly #lane: Lane;
  readonly #entries = new Map<string, Entry>();
  /** The UIDs of claims that were there before, that have been counted, or that the trial itself deletes. */
  readonly #settledClaims: Set<string>;
  readonly #uids = new Set<string>();
  readonly #versions = new Map<Kind, string>();
  readonly #unlisten: () => void;

  constructor(stage: Stage, lane: Lane, onChange: (id: string) => void) {
    this.#stage = stage;
    this.#lane = lane;
    this.#settledClaims = new Set(
      stage.observer.all(PersistentVolumeClaim).map(({ metadata }) => metadata.uid),
    );
    this.#unlisten = stage.observer.listen((change) => this.#hear(change) && onChange(idOf(change.address)));
  }

  has(address: Address): boolean {
    return this.#entries.has(idOf(address));
  }

  note(address: Address, origin: Entry["origin"], reports = false): void {
    const earlier = this.#entries.get(idOf(address));
    const kept = earlier && (earlier.origin !== "other" || origin === "other");
    const entry = kept ? earlier : { address, origin, reports };
    entry.reports ||= reports;
    this.#entries.set(idOf(address), entry);
    if (address.namespace && origin !== "other") this.#stage.namespaces.add(address.namespace);
  }

  /** Notes the version that a write returned, which the observer has yet to reach. */
  expect(kind: Kind, { uid, resourceVersion }: Partial<Live["metadata"]> = {}): void {
    if (uid) this.#uids.add(uid);
    if (resourceVersion && !(Number(this.#versions.get(kind)) > Number(resourceVersion)))
      this.#versions.set(kind, resourceVersion);
    this.#stir(kind);
  }

  /** A claim that the trial deletes is not the operator's loss. */
  excuse({ metadata }: Live): void {
    this.#settledClaims.add(metadata.uid);
  }

  get isCurrent(): boolean {
    return [...this.#versions].every(([kind, version]) => this.#stage.observer.hasSeen(kind, version));
  }

  sightings(): Sighting[] {
    return [...this.#entries.values()].flatMap((entry) => {
      const object = this.#stage.observer.get(entry.address);
      return object ? { ...entry, object } : [];
    });
  }

  snapshot(): Snapshot {
    return { namespace: this.#lane.namespace, standsFor: this.#lane.standsFor, sightings: this.sightings() };
  }

  /** Work that Kubernetes itself has yet to do, for which no operator is to blame. */
  owed(): { readonly title: string; readonly work: "rollout" | "removal" } | undefined {
    const sightings = this.sightings();
    const living = new Set(sightings.map(({ object }) => object.metadata.uid));
    const isCollectable = ({
      metadata: { deletionTimestamp, finalizers = [], ownerReferences = [] },
    }: Live): boolean =>
      deletionTimestamp
        ? finalizers.every((name) => /kubernetes\.io\/|^(foregroundDeletion|orphan)$/.test(name))
        : ownerReferences.length > 0 &&
          ownerReferences.every(({ uid }) => this.#uids.has(uid) && !living.has(uid));
    const doomed = sightings.find(({ object }) => isCollectable(object));
    const found = doomed ?? sightings.find(({ object }) => isDone(object) === false);
    return (
      found && { title: titleOf(found.address, this.#lane.namespace), work: doomed ? "removal" : "rollout" }
    );
  }

  /** Removes all that the run made, finalizers or not, and waits until it has gone. */
  async sweep(): Promise<void> {
    const { client, observer } = this.#stage;
    const { namespace: home, standsFor } = this.#lane;
    const asked = new Set<string>();
    const left = (): Sighting[] => this.sightings().filter(({ origin }) => origin !== "other");
    // The Pods of a workload that has gone would be in the next run's way.
    const pods = (): Live[] =>
      observer.all(Pod).filter(({ metadata }) => home !== standsFor && metadata.namespace === home);
    const remove = async ({
      address: { kind, name, namespace },
      object: { metadata },
    }: Pick<Sighting, "address" | "object">): Promise<void> => {
      const { uid, resourceVersion, finalizers = [], deletionTimestamp } = metadata;
      if (asked.has(uid + resourceVersion)) return;
      asked.add(uid + resourceVersion);
      const kept = finalizers.filter((each) => each.includes("kubernetes.io/"));
      if (kept.length < finalizers.length)
        await client.patch(kind, name, { metadata: { uid, finalizers: kept } }, { namespace });
      if (!deletionTimestamp) await client.delete(kind, name, { namespace, preconditions: { uid } });
    };
    try {
      for (
        const until = Date.now() + SWEEP_LIMIT;
        !this.isCurrent || left().length > 0 || pods().length > 0;
        await pause(10)
      ) {
        const orphans = pods().filter(({ metadata }) => !metadata.ownerReferences?.length);
        const doomed = [...left(), ...orphans.map((object) => ({ address: addressOf(Pod, object), object }))];
        await Promise.all(doomed.map((each) => remove(each).catch(ignore(404, 409, 422))));
        // No run follows one that was interrupted, so it is enough to have asked.
        if (this.#stage.signal.aborted && this.isCurrent) return;
        if (Date.now() < until) continue;
        const titles = left().map(({ address }) => titleOf(address, home));
        throw new CannotVerifyError(
          `The cluster did not remove ${titles.join(", ") || "a run's Pods"} in 3 minutes: check that its controllers are running.`,
        );
      }
    } finally {
      this.#unlisten();
    }
  }

  #stir(kind: Kind): void {
    if (this.step >= 0)
      this.stirred[this.step] = (this.stirred[this.step] ?? new Set<string>()).add(resourceName(kind));
  }

  #hear({ address, object, gone }: Change): boolean {
    const { uid, deletionTimestamp } = object.metadata;
    const isClaim =
      resourceName(address.kind) === PersistentVolumeClaim.plural && !this.#settledClaims.has(uid);
    if (isClaim && !this.has(address) && this.#isOfOurStatefulSet(address)) this.note(address, "child");
    if (!this.has(address)) return false;
    this.#uids.add(uid);
    this.#stir(address.kind);
    if (isClaim && (gone || deletionTimestamp)) {
      this.#settledClaims.add(uid);
      this.lostClaims.push({ title: titleOf(address, this.#lane.namespace), step: this.step });
    }
    return true;
  }

  #isOfOurStatefulSet(claim: Address): boolean {
    return [...this.#entries.values()].some(
      ({ address: { kind, namespace, name }, origin }) =>
        resourceName(kind) === resourceName(StatefulSet) &&
        origin !== "other" &&
        namespace === claim.namespace &&
        claim.name.replace(/-\d+$/, "-").endsWith(`-${name}-`),
    );
  }
}
