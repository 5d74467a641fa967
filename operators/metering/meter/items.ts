// What is billed, from the objects that stand for it. Pure.
import type { Stored } from "setpoint";
import type { Container, PersistentVolumeClaim, Pod, ResourceRequirements } from "setpoint/kinds";
import { bytesOf, thousandthsOf } from "setpoint/stateful";
import type { UsageRecord } from "../kinds/meter.ts";
import { type Subject, secondsOf } from "../store/model.ts";
import { type Lineage, lineageOf } from "./owners.ts";

export interface Item {
  readonly id: string;
  readonly lineage: Lineage;
  readonly start: number;
  readonly end?: number;
  /** Millicores and KiB. */
  readonly pod?: { readonly cpu: number; readonly memory: number };
  readonly storage?: number;
  readonly unit?: NonNullable<Subject["unit"]> & { readonly value: number };
}

const kibOf = (quantity: string | number = 0): number => Math.ceil(bytesOf(quantity) / 1024);

/** From when its node took it on until its last container ended. */
export function podItems(pod: Stored<Pod>): Item[] {
  const { metadata, spec, status } = pod;
  if (!status?.startTime) return [];
  const start = secondsOf(status.startTime);
  const ends = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])].flatMap(
    ({ state }) => {
      const time = secondsOf(state?.terminated?.finishedAt ?? "");
      return time >= start ? time : [];
    },
  );
  // One that was refused or evicted may have no container's word for when.
  const changes = (status.conditions ?? []).flatMap(
    ({ lastTransitionTime }) => secondsOf(lastTransitionTime ?? "") || [],
  );
  const isOver = status.phase === "Succeeded" || status.phase === "Failed";
  const end = isOver ? Math.max(start, ...(ends.length > 0 ? ends : changes)) : undefined;
  const requestOf = (name: "cpu" | "memory", parse: (quantity: string | number) => number): number => {
    const of = ({ resources }: { readonly resources?: ResourceRequirements }): number =>
      parse(resources?.requests?.[name] ?? 0);
    return (
      (of(spec ?? {}) || peakOf(spec?.initContainers ?? [], spec?.containers ?? [], of)) +
      parse(spec?.overhead?.[name] ?? 0)
    );
  };
  return [
    {
      id: metadata.uid,
      lineage: lineageOf("Pod", pod),
      start,
      end,
      pod: { cpu: requestOf("cpu", thousandthsOf), memory: requestOf("memory", kibOf) },
    },
  ];
}

/** As the scheduler counts: sidecars run beside all that follows them, and other init containers one at a time. */
function peakOf(
  inits: readonly Container[],
  containers: readonly Container[],
  of: (container: Container) => number,
): number {
  let [sidecars, peak] = [0, 0];
  for (const each of inits) {
    peak = Math.max(peak, sidecars + of(each));
    if (each.restartPolicy === "Always") sidecars += of(each);
  }
  return Math.max(
    peak,
    containers.reduce((sum, each) => sum + of(each), sidecars),
  );
}

/** By what it was granted, once it has a volume. */
export function claimItems(claim: Stored<PersistentVolumeClaim>): Item[] {
  const { metadata, status } = claim;
  if (status?.phase !== "Bound") return [];
  const bound = metadata.managedFields?.find(({ subresource }) => subresource === "status")?.time;
  const start = secondsOf(bound ?? metadata.creationTimestamp);
  return [
    {
      id: metadata.uid,
      lineage: lineageOf("PersistentVolumeClaim", claim),
      start,
      storage: kibOf(status.capacity?.storage),
    },
  ];
}

export function recordItems(record: UsageRecord): Item[] {
  const { metadata, spec } = record;
  const common = { lineage: lineageOf("UsageRecord", record), start: secondsOf(metadata.creationTimestamp) };
  return (["counts", "levels"] as const).flatMap((sort) =>
    Object.entries(spec?.[sort] ?? {}).map(([name, value]) => ({
      ...common,
      id: `${metadata.uid}/${sort}/${name}`,
      unit: { name, hourly: sort === "levels", value },
    })),
  );
}
