// Follows the cluster, and hands what it sees to the recorder.
import type { Kind, KubeObject, ObjectOf, Stored } from "setpoint";
import type { Client } from "setpoint/client";
import { PersistentVolumeClaim, Pod } from "setpoint/kinds";
import { operatorOfDefinition } from "setpoint/metering";
import { followList } from "setpoint/stateful";
import { UsageRecord } from "../kinds/meter.ts";
import { claimItems, type Item, podItems, recordItems } from "./items.ts";
import { Definition, OWNER_KINDS } from "./owner-kinds.ts";
import { lineageOf, type Owners } from "./owners.ts";
import type { Recorder } from "./recorder.ts";

/** An owner is often deleted before its Pods. */
const REMEMBERED = 15 * 60_000;

export const clock = (): number => Math.floor(Date.now() / 1000);

export class Watches {
  /** The kinds that are not being followed just now, with why. */
  readonly broken = new Map<string, string>();
  /** Raised each time that Pods, claims or records are listed, before which some may have come and gone. */
  lists = 0;
  readonly #client: Client;
  readonly #recorder: Recorder;
  readonly #owners: Owners;

  constructor(client: Client, recorder: Recorder, owners: Owners) {
    this.#client = client;
    this.#recorder = recorder;
    this.#owners = owners;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { objects, mounts, installers } = this.#owners;
    const later = (forget: () => void): void => void setTimeout(forget, REMEMBERED).unref();
    const ofPod = (pod: Stored<Pod>): Item[] => {
      const lineage = lineageOf("Pod", pod);
      const claims = (pod.spec?.volumes ?? []).flatMap((each) => each.persistentVolumeClaim?.claimName ?? []);
      for (const claim of claims) mounts.set(`${lineage.namespace}/${claim}`, lineage);
      if (pod.spec?.volumes?.some(({ ephemeral }) => ephemeral)) objects.set(lineage.uid, lineage);
      return podItems(pod);
    };
    const dropOwner = (uid: string): void => {
      if (objects.has(uid)) later(() => objects.delete(uid));
    };
    const ofOwner =
      (title: string) =>
      (owner: Stored<KubeObject>): Item[] => {
        objects.set(owner.metadata.uid, lineageOf(title, owner));
        return [];
      };
    const ofDefinition = ({ metadata }: Stored<KubeObject>): Item[] => {
      installers.set(metadata.name.slice(metadata.name.indexOf(".") + 1), operatorOfDefinition(metadata));
      return [];
    };
    const dropMount = (_uid: string, key: string): void => {
      const last = mounts.get(key);
      later(() => mounts.get(key) === last && mounts.delete(key));
    };
    await Promise.all([
      this.#follow(Pod, ofPod, signal, dropOwner),
      this.#follow(PersistentVolumeClaim, claimItems, signal, dropMount),
      this.#follow(UsageRecord, recordItems, signal),
      ...OWNER_KINDS.map((kind) =>
        this.#follow(kind as Kind, ofOwner(`${kind.kind}.${kind.group}`), signal, dropOwner, true),
      ),
      this.#follow(Definition, ofDefinition, signal, undefined, true),
    ]);
  }

  #follow<K extends Kind>(
    kind: K,
    itemsOf: (object: ObjectOf<K>) => Item[],
    signal: AbortSignal,
    gone: (uid: string, key: string) => void = () => {},
    metadataOnly = false,
  ): Promise<void> {
    const known = new Map<string, { key: string; ids: string[] }>();
    const changed = (object: ObjectOf<K>): void => {
      const { uid, namespace, name } = (object as Stored<KubeObject>).metadata;
      const [items, now] = [itemsOf(object), clock()];
      const earlier = known.get(uid)?.ids;
      // A level that is added to an old record begins now.
      for (const item of items)
        this.#recorder.see(
          earlier && item.unit && !earlier.includes(item.id) ? { ...item, start: now } : item,
          now,
        );
      const ids = items.map(({ id }) => id);
      for (const id of earlier ?? []) if (!ids.includes(id)) this.#recorder.forget(id, now);
      known.set(uid, { key: `${namespace}/${name}`, ids });
    };
    const forget = (uid: string, now?: number): void => {
      const { key = "", ids = [] } = known.get(uid) ?? {};
      for (const id of ids) this.#recorder.forget(id, now);
      known.delete(uid);
      gone(uid, key);
    };
    const uidOf = (object: ObjectOf<K>): string => (object as Stored<KubeObject>).metadata.uid;
    const listed = (objects: readonly ObjectOf<K>[]): void => {
      const uids = new Set(objects.map(uidOf));
      for (const uid of known.keys()) if (!uids.has(uid)) forget(uid);
      objects.forEach(changed);
      this.broken.delete(kind.kind);
      if (!metadataOnly) this.lists++;
    };
    const deleted = (object: ObjectOf<K>): void => {
      changed(object);
      forget(uidOf(object), clock());
    };
    this.broken.set(kind.kind, "it has yet to be listed");
    const complain = (error: unknown): void => void this.broken.set(kind.kind, (error as Error).message);
    return followList(
      this.#client,
      kind,
      { allNamespaces: true, metadataOnly },
      { listed, changed, deleted },
      { signal, complain },
    );
  }
}
