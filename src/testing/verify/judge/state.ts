import { policyOf } from "../../../runtime/children/marks.ts";
import { digest } from "../../../wire/names.ts";
import { isRecord } from "../../../wire/object.ts";
import type { Address, Live } from "../world/observer.ts";
import { isDone, typeOf } from "../world/workloads.ts";

/** An object that a run made or wrote. */
export interface Sighting {
  readonly address: Address;
  readonly object: Live;
  /** "own" objects were made by the operator before any step; "other" ones were there, and were written. */
  readonly origin: "scenario" | "child" | "own" | "other";
  /** Whether its status is the operator's work. */
  readonly reports: boolean;
}

/** What a run had at one moment, in the order in which it was made. */
export interface Snapshot {
  /** The namespace that stands for the scenario's. */
  readonly namespace: string;
  readonly standsFor: string;
  readonly sightings: readonly Sighting[];
}

/** An object with all taken out that is bound to differ from run to run. */
export interface Shape extends Sighting {
  readonly content: Readonly<Record<string, unknown>>;
}

/** Says whether an object's name is made anew in each run. */
export type Naming = (title: string, kind: string) => boolean;

const UID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?/g;
/** The server adds this volume to each Pod, under a random name. */
const TOKEN_VOLUME = /^kube-api-access-[a-z0-9]{5}$/;
/** Annotations in which Kubernetes counts or notes its own work. */
const BOOKKEEPING = /^(deployment|pv|volume|volume\.beta|kubectl)\.kubernetes\.io\/|^deprecated\.daemonset\./;
const KEPT_TYPES = [
  "/PersistentVolumeClaim",
  "/PersistentVolume",
  "/Namespace",
  "apiextensions.k8s.io/CustomResourceDefinition",
];

const HELM_REVISION = /^(Secret \S*sh\.helm\.release\.v1\..+)\.v\d+$/;

/** Helm keeps a Secret for each revision, and how many it took depends on the way. Only its last one counts. */
function withoutHelmHistory(sightings: readonly Sighting[]): Sighting[] {
  const releaseOf = ({ address }: Sighting): string | undefined =>
    HELM_REVISION.exec(titleOf(address, ""))?.[1];
  const numberOf = ({ object }: Sighting): number => Number(object.metadata.labels?.version);
  return sightings.flatMap((each) => {
    const release = releaseOf(each);
    if (release === undefined) return each;
    if (sightings.some((other) => releaseOf(other) === release && numberOf(other) > numberOf(each)))
      return [];
    const {
      modifiedAt: _modified,
      createdAt: _created,
      version: _version,
      ...labels
    } = each.object.metadata.labels ?? {};
    return {
      ...each,
      object: { ...each.object, data: undefined, metadata: { ...each.object.metadata, labels } },
    };
  });
}

/** "Deployment web", with the namespace if it is not the scenario's. */
export function titleOf({ kind, namespace, name }: Address, home: string): string {
  if (kind.group === "" && kind.kind === "Namespace" && name === home) return "Namespace of the scenario";
  const place = kind.namespaced && namespace && namespace !== home ? `${namespace}/` : "";
  return `${kind.kind} ${place}${name}`.replace(UID, "<uid>");
}

/** Whether a child is meant to outlive its parent. */
export function isRetained(object: Live): boolean {
  const kept = object.metadata.annotations?.["helm.sh/resource-policy"] === "keep";
  return (
    policyOf(object) === "retained" || (!policyOf(object) && (kept || KEPT_TYPES.includes(typeOf(object))))
  );
}

/** Whether a child is made once, and then left as it is. */
export function isOneOff(object: Live): boolean {
  const intent = object.metadata.annotations?.["setpoint.dev/intent"];
  const restarts = (object.spec as { restartPolicy?: string } | undefined)?.restartPolicy === "Always";
  const type = typeOf(object);
  if (intent === "created" || intent === "retained" || object.immutable === true) return true;
  return type === "batch/Job" || type === "/PersistentVolumeClaim" || (type === "/Pod" && !restarts);
}

/** The objects by title. Those whose names vary are numbered instead, wherever the name appears. */
export function shapesOf({ namespace, standsFor, sightings }: Snapshot, varies: Naming): Map<string, Shape> {
  const counts = new Map<string, number>();
  const aliases = new Map<string, string>();
  const owners = new Map<string, string>();
  const titled = withoutHelmHistory(sightings).map((sighting) => {
    const { address, object, origin } = sighting;
    let title = titleOf(address, namespace);
    const { generateName, uid } = object.metadata;
    const release = HELM_REVISION.exec(title)?.[1];
    if (release) title = release;
    else if (origin !== "scenario" && (generateName || varies(title, object.kind))) {
      const stem = `${object.kind} ${generateName ?? ""}*`;
      counts.set(stem, (counts.get(stem) ?? 0) + 1);
      title = `${stem}${counts.get(stem) === 1 ? "" : ` #${counts.get(stem)}`}`;
      aliases.set(address.name, `<name of a ${object.kind}>`);
    }
    owners.set(uid, `<uid of ${title}>`);
    return [title, sighting] as const;
  });
  const text = (value: string): string => {
    let plain = value.replace(TOKEN_VOLUME, "kube-api-access-*");
    for (const [name, alias] of aliases) plain = plain.replaceAll(name, alias);
    plain = plain.replaceAll(namespace, standsFor).replace(TIME, "<time>");
    return plain.replace(UID, (uid) => owners.get(uid) ?? "<uid>");
  };
  return new Map(
    titled.map(([title, sighting]) => [
      title,
      { ...sighting, content: mapped(essenceOf(sighting), text) as Shape["content"] },
    ]),
  );
}

function mapped(value: unknown, text: (value: string) => string): unknown {
  if (typeof value === "string") return text(value);
  if (Array.isArray(value)) return value.map((item) => mapped(item, text));
  if (!isRecord(value)) return value;
  // A generation counts changes, so it depends on the way that was taken.
  const fields = Object.entries(value).filter(
    ([key, item]) => !/generation$/i.test(key) || !/^-?\d+$/.test(String(item)),
  );
  return Object.fromEntries(fields.map(([key, item]) => [text(key), mapped(item, text)]));
}

function essenceOf({ object, reports }: Sighting): Record<string, unknown> {
  const { metadata, ...rest } = object;
  const filled = (record: object): object | undefined =>
    Object.keys(record).length > 0 ? record : undefined;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => !BOOKKEEPING.test(key));
  const essence: Record<string, unknown> = {
    ...rest,
    metadata: {
      labels: filled(metadata.labels ?? {}),
      annotations: filled(Object.fromEntries(annotations)),
      finalizers: filled(
        (metadata.finalizers ?? []).filter((name) => !name.includes("kubernetes.io/")).sort(),
      ),
      ownerReferences: metadata.ownerReferences,
      deletionTimestamp: metadata.deletionTimestamp,
    },
    status: reports ? statusOf(object) : undefined,
    "(rolled out)": isDone(object),
  };
  const type = typeOf(object);
  if (type === "/Secret" && isRecord(rest.data)) {
    const hidden = Object.entries(rest.data).map(([key, value]) => [
      key,
      `<secret ${digest(metadata.name + String(value), 4)}>`,
    ]);
    essence.data = Object.fromEntries(hidden);
  }
  if (type === "/PersistentVolumeClaim") essence.spec = { ...(rest.spec as object), volumeName: undefined };
  return essence;
}

/** Ansible operators count the tasks that changed something, which depends on the way that was taken. */
function withoutCounts(condition: unknown): unknown {
  return isRecord(condition) ? { ...condition, ansibleResult: undefined } : condition;
}

function statusOf({ status, metadata }: Live): unknown {
  if (!isRecord(status)) return status;
  const { observedGeneration: seen, conditions } = status;
  const typeOf = (condition: unknown): string => (isRecord(condition) ? String(condition.type) : "");
  return {
    ...status,
    ...(typeof seen === "number" && {
      observedGeneration: seen === metadata.generation ? "<current>" : "<older>",
    }),
    ...(Array.isArray(conditions) && {
      conditions: conditions.toSorted((a, b) => typeOf(a).localeCompare(typeOf(b))).map(withoutCounts),
    }),
  };
}
