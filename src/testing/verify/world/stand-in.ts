import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { PersistentVolume, PersistentVolumeClaim, Pod, Service } from "../../../kinds/index.ts";
import type { Kind, ObjectOf } from "../../../schema/kind.ts";
import { pause } from "../../../wire/time.ts";
import { ignore } from "../../crds.ts";
import { type Address, addressOf, idOf, Observer } from "./observer.ts";

/** Which workloads a stand-in answers for. */
export interface StandInOptions {
  /** All namespaces by default. */
  readonly namespaces?: readonly string[] | ((namespace: string) => boolean);
  /** What becomes of a Pod; `undefined` leaves it Pending. By default a Job's succeeds, and any other is ready. */
  readonly outcome?: (pod: ObjectOf<typeof Pod>) => "Ready" | "Succeeded" | "Failed" | undefined;
}

/** Plays the nodes, the storage and the load balancer of a cluster that has none. */
export interface StandIn extends AsyncDisposable {
  /** Stops, and removes the volumes that it made. */
  stop(): Promise<void>;
}

const KINDS: readonly Kind[] = [Pod, PersistentVolumeClaim, Service];
// A range that is reserved for documentation, so nothing answers there.
const ADDRESS = "192.0.2.1";

/**
 * Marks Pods ready, or finished if they are a Job's, binds volume claims and gives load balancers an
 * address. The real controllers then roll out Deployments and StatefulSets, and complete Jobs.
 */
export async function standIn(client: Client, options: StandInOptions = {}): Promise<StandIn> {
  const stopping = new AbortController();
  const running = await standInWith(new Observer(client, stopping.signal), client, options);
  const stop = (): Promise<void> => running.stop().finally(() => stopping.abort());
  return { stop, [Symbol.asyncDispose]: stop };
}

export async function standInWith(
  observer: Observer,
  client: Client,
  { namespaces = (): boolean => true, outcome = usualOutcome }: StandInOptions,
): Promise<Pick<StandIn, "stop">> {
  const covers = typeof namespaces === "function" ? namespaces : (name: string) => namespaces.includes(name);
  const volumes = new Set<string>();
  const turns = new Map<string, Promise<void>>();
  const answered = new Set<string>();
  let stopped = false;

  const answer = async (address: Address): Promise<void> => {
    const object = observer.get(address);
    if (!object || object.metadata.deletionTimestamp || answered.has(object.metadata.uid)) return;
    const { name, namespace, uid } = object.metadata;
    if (address.kind.kind === PersistentVolumeClaim.kind) {
      const volume = volumeFor(object as ObjectOf<typeof PersistentVolumeClaim>);
      if (!volume) return;
      volumes.add(volumeName(uid));
      await client.create(PersistentVolume, volume).catch(ignore(409));
    } else {
      const status =
        address.kind.kind === Pod.kind
          ? podStatus(object as ObjectOf<typeof Pod>, outcome)
          : serviceStatus(object as ObjectOf<typeof Service>);
      if (!status) return;
      await client.patch(
        address.kind,
        name,
        { metadata: { uid }, status },
        { namespace, subresource: "status" },
      );
    }
    answered.add(uid);
  };
  const release = async (volume: string): Promise<void> => {
    if (!volumes.has(volume)) return;
    await client.delete(PersistentVolume, volume).catch(ignore(404));
    // Its claim may outlive the stand-in, and would hold it for ever.
    await client.patch(PersistentVolume, volume, { metadata: { finalizers: null } }).catch(ignore(404));
    volumes.delete(volume);
  };
  const enqueue = (address: Address, work: () => Promise<void>): void => {
    const attempt = async (): Promise<void> => {
      if (stopped) return;
      try {
        await work();
      } catch (error) {
        // These mean that the object has gone or been replaced. A webhook that is down may come back.
        if (!isApiError(error, 404, 409, 422)) await pause(200).then(attempt);
      }
    };
    const id = idOf(address);
    const turn = (turns.get(id) ?? Promise.resolve()).then(attempt);
    turns.set(id, turn);
    void turn.then(() => turns.get(id) === turn && turns.delete(id));
  };

  await Promise.all(KINDS.map((kind) => observer.follow(kind)));
  const unlisten = observer.listen(({ address, object: { metadata }, gone }) => {
    const ours = KINDS.some(({ group, kind }) => group === address.kind.group && kind === address.kind.kind);
    if (!ours || !(gone || covers(address.namespace ?? ""))) return;
    if (!gone) return enqueue(address, () => answer(address));
    enqueue(address, () => release(volumeName(metadata.uid)).then(() => void answered.delete(metadata.uid)));
  });
  for (const address of KINDS.flatMap((kind) => observer.all(kind).map((each) => addressOf(kind, each)))) {
    if (covers(address.namespace ?? "")) enqueue(address, () => answer(address));
  }
  return {
    async stop(): Promise<void> {
      stopped = true;
      unlisten();
      await Promise.all(turns.values());
      await Promise.all([...volumes].map(release));
    },
  };
}

function usualOutcome({ spec }: ObjectOf<typeof Pod>): "Ready" | "Succeeded" {
  return spec?.restartPolicy === "Always" ? "Ready" : "Succeeded";
}

function podStatus(
  pod: ObjectOf<typeof Pod>,
  decide: NonNullable<StandInOptions["outcome"]>,
): object | undefined {
  const outcome = pod.status?.phase === "Pending" && !pod.spec?.schedulingGates?.length && decide(pod);
  if (!outcome) return undefined;
  const ready = outcome === "Ready";
  // Long enough ago for any minReadySeconds.
  const time = new Date(Date.now() - (ready ? 86_400_000 : 0)).toISOString().replace(/\.\d+/, "");
  const ended = { exitCode: outcome === "Failed" ? 1 : 0, startedAt: time, finishedAt: time };
  return {
    phase: ready ? "Running" : outcome,
    podIP: ADDRESS,
    conditions: ["Ready", "ContainersReady"].map((type) => ({
      type,
      status: ready ? "True" : "False",
      lastTransitionTime: time,
    })),
    containerStatuses: pod.spec?.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: "",
      ready,
      restartCount: 0,
      state: ready ? { running: { startedAt: time } } : { terminated: ended },
    })),
  };
}

function serviceStatus({ spec, status }: ObjectOf<typeof Service>): object | undefined {
  if (spec?.type !== "LoadBalancer" || status?.loadBalancer?.ingress?.length) return undefined;
  return { loadBalancer: { ingress: [{ ip: ADDRESS }] } };
}

function volumeName(claimUid: string): string {
  return `stand-in-${claimUid}`;
}

function volumeFor({
  metadata: { name, namespace, uid },
  spec,
}: ObjectOf<typeof PersistentVolumeClaim>): (PersistentVolume & { metadata: object }) | undefined {
  if (!spec || spec.volumeName) return undefined;
  const { accessModes, storageClassName, volumeMode, resources } = spec;
  return {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: volumeName(uid) },
    spec: {
      accessModes,
      storageClassName,
      volumeMode,
      capacity: resources?.requests,
      claimRef: { apiVersion: "v1", kind: PersistentVolumeClaim.kind, name, namespace, uid },
      csi: { driver: "stand-in.setpoint.dev", volumeHandle: uid },
    },
  };
}
