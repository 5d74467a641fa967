// These names, ports and paths are stored in users' clusters and volumes, so none may change.
import type { Labels } from "setpoint";

export const PORTS = { client: 2379, peer: 2380, metrics: 2381 } as const;
export const PATHS = {
  volume: "/var/lib/etcd",
  data: "/var/lib/etcd/data",
  source: "/var/lib/source",
  snapshot: "snapshot.db",
  tls: "/etc/etcd",
} as const;

/** "voter" puts a Pod behind the client Service. */
export const ROLE_LABEL = "etcd.setpoint.dev/role";
export const SET_ASIDE_LABEL = "etcd.setpoint.dev/set-aside";
/** How a member's Pod was launched, as JSON. */
export const LAUNCH_ANNOTATION = "etcd.setpoint.dev/launch";

export interface Place {
  readonly name: string;
  readonly namespace?: string;
}

export function labelsOf(cluster: string, component?: "member" | "backup"): Labels {
  return {
    "app.kubernetes.io/name": "etcd",
    "app.kubernetes.io/instance": cluster,
    ...(component && { "app.kubernetes.io/component": component }),
  };
}

/** A Service and a Secret. */
export function clientName(cluster: string): string {
  return `${cluster}-client`;
}

export function peersName(cluster: string): string {
  return `${cluster}-peers`;
}

export function clientHost({ name, namespace }: Place): string {
  return `${clientName(name)}.${namespace}.svc`;
}

/** It leaves the cluster's domain to the Pod's search path. */
export function memberHost({ name, namespace }: Place, member: string): string {
  return `${member}.${peersName(name)}.${namespace}.svc`;
}

export function peerUrl(place: Place, member: string): string {
  return `https://${memberHost(place, member)}:${PORTS.peer}`;
}
