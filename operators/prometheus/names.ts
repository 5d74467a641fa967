// These names, ports and paths are stored in users' clusters and volumes, so none may change.
import type { Labels } from "setpoint";

export type App = "prometheus" | "alertmanager";

export const PORTS = { prometheus: 9090, alertmanager: 9093, mesh: 9094 } as const;
export const DATA_FOLDER = "/data";
/** In the live folder: the token that kubelets are scraped with. */
export const TOKEN_FILE = "token";
export const SHARD_LABEL = "prometheus.setpoint.dev/shard";
/** On Pods. */
export const VERSION_ANNOTATION = "prometheus.setpoint.dev/version";
/** On claims: the class and the size that they were made with. */
export const STORAGE_ANNOTATION = "prometheus.setpoint.dev/storage";
/** The external label that tells replicas apart. Alerts are sent without it, so that they are merged. */
export const REPLICA_LABEL = "prometheus_replica";

export interface Place {
  readonly name: string;
  readonly namespace?: string;
}

export function labelsOf(name: string, app: App): Labels {
  return { "app.kubernetes.io/name": app, "app.kubernetes.io/instance": name };
}

/** The ServiceAccount, its Role, the disruption budget and the first shard's StatefulSet. */
export function baseName(name: string, app: App): string {
  return `${name}-${app}`;
}

export function kubeletAccount(name: string): string {
  return `${baseName(name, "prometheus")}-kubelets`;
}

export function setName(base: string, shard: number): string {
  return shard === 0 ? base : `${base}-${shard}`;
}

export function peersName(name: string, app: App): string {
  return `${baseName(name, app)}-peers`;
}

/** It leaves the cluster's domain to the Pod's search path. */
export function podHost({ name, namespace }: Place, app: App, replica: number): string {
  return `${baseName(name, app)}-${replica}.${peersName(name, app)}.${namespace}.svc`;
}

export function claimName(pod: string): string {
  return `data-${pod}`;
}

/** The Secret with the configuration that the servers should load. */
export function wantedName(base: string): string {
  return `${base}-config`;
}

/** The Secret with the last one that a server did load. */
export function fallbackName(base: string): string {
  return `${base}-loaded`;
}

/** The Secret in which a Pod's helper tells how its server fares. */
export function reportName(pod: string): string {
  return `${pod}-report`;
}

export function liveFolder(app: App): string {
  return `/etc/${app}/live`;
}

export function configFile(app: App, folder: string = liveFolder(app)): string {
  return `${folder}/current/${app}.yaml`;
}
