import type { KubeObject } from "../wire/object.ts";
import { at, groupOf, listAt, type Path } from "./fields.ts";

/** A part of an object, with the way to it. */
export interface Part {
  readonly value: unknown;
  readonly path: Path;
}

/** The Pod, or the template of Pods, in an object. */
export interface Workload extends Part {
  readonly object: KubeObject;
}

const TEMPLATE = ["spec", "template"];
const TEMPLATES: ReadonlyMap<string, Path> = new Map([
  ["/Pod", []],
  ["/ReplicationController", TEMPLATE],
  ["apps/DaemonSet", TEMPLATE],
  ["apps/Deployment", TEMPLATE],
  ["apps/ReplicaSet", TEMPLATE],
  ["apps/StatefulSet", TEMPLATE],
  ["apps.openshift.io/DeploymentConfig", TEMPLATE],
  ["batch/CronJob", ["spec", "jobTemplate", ...TEMPLATE]],
  ["batch/Job", TEMPLATE],
]);

export function workloadsIn(objects: readonly KubeObject[]): Workload[] {
  return objects.flatMap((object) => {
    const path = TEMPLATES.get(`${groupOf(object)}/${object.kind}`);
    return path ? [{ object, path, value: at(object, ...path) }] : [];
  });
}

export function partOf(whole: Part, ...path: Path): Part {
  return { value: at(whole.value, ...path), path: [...whole.path, ...path] };
}

export function itemsOf(whole: Part, ...path: Path): Part[] {
  return listAt(whole.value, ...path).map((_, index) => partOf(whole, ...path, index));
}

export function containersOf(pod: Part): Part[] {
  return ["initContainers", "containers", "ephemeralContainers"].flatMap((list) =>
    itemsOf(pod, "spec", list),
  );
}
