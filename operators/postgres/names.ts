// These names, ports and paths are stored in users' clusters and volumes, so none may change.
import type { Labels } from "setpoint";

export const PORTS = { postgres: 5432, probes: 8008 } as const;
export const PATHS = {
  /** It holds a folder for the data, named for the major version. */
  volume: "/var/lib/pgdata",
  /** In memory: sockets, settings and keys. */
  run: "/run/postgresql",
  tls: "/run/postgresql/tls",
  /** A task has no agent, and mounts its certificate. */
  mountedTls: "/etc/postgres-tls",
  oldPrograms: "/old",
} as const;

/** "primary" or "replica" puts a Pod behind a Service. */
export const ROLE_LABEL = "postgres.setpoint.dev/role";
export const SET_ASIDE_LABEL = "postgres.setpoint.dev/set-aside";
/** A digest of what a Pod was made from. */
export const LAUNCH_ANNOTATION = "postgres.setpoint.dev/launch";
/** The class that the spec gave when a claim was made. */
export const CLASS_ANNOTATION = "postgres.setpoint.dev/class";
export const SWITCH_ANNOTATION = "postgres.setpoint.dev/switch-to";

export interface Place {
  readonly name: string;
  readonly namespace?: string;
}

export function labelsOf(cluster: string, component?: "instance" | "backup" | "drill" | "upgrade"): Labels {
  return {
    "app.kubernetes.io/name": "postgres",
    "app.kubernetes.io/instance": cluster,
    ...(component && { "app.kubernetes.io/component": component }),
  };
}

type Part =
  "rw" | "ro" | "peers" | "ledger" | "brief" | "passwords" | "server" | "ca" | "app" | "agent" | "instances";

/** Of one of a cluster's objects. None can clash with those of an etcd cluster of the same name. */
export function nameOf(cluster: string, part: Part): string {
  return ["rw", "ro", "app"].includes(part) ? `${cluster}-${part}` : `${cluster}-pg-${part}`;
}

export function instanceName(cluster: string, number: number): string {
  return `${cluster}-pg-${number}`;
}

export function reportName(instance: string): string {
  return `${instance}-report`;
}

export function serviceHost({ name, namespace }: Place, part: "rw" | "ro" | "peers"): string {
  return `${nameOf(name, part)}.${namespace}.svc`;
}

/** It leaves the cluster's domain to the Pod's search path. */
export function instanceHost(place: Place, instance: string): string {
  return `${instance}.${serviceHost(place, "peers")}`;
}

export function slotName(instance: string): string {
  return `setpoint_${instance.split("-").at(-1)}`;
}
