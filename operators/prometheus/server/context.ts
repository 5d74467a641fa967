import { type ContextOf, only } from "setpoint";
import {
  ClusterRole,
  ClusterRoleBinding,
  EndpointSlice,
  Endpoints,
  Node,
  ServiceAccount,
} from "setpoint/kinds";
import { Alertmanager } from "../kinds/alertmanager.ts";
import type { Prometheus } from "../kinds/prometheus.ts";
import { MONITOR_ACCESS } from "../monitors/access.ts";
import { WORKLOAD_ACCESS } from "../workload/access.ts";

export const ACCESS = {
  owns: [...WORKLOAD_ACCESS.owns, ClusterRole, ClusterRoleBinding],
  reads: [
    ...WORKLOAD_ACCESS.reads,
    ...MONITOR_ACCESS.reads,
    Alertmanager,
    only(Node, "status.addresses", "status.daemonEndpoints"),
  ],
  permissions: [
    ...WORKLOAD_ACCESS.permissions,
    ...MONITOR_ACCESS.permissions,
    // The operator uses none of these, but may grant its servers only what it holds.
    ...[Endpoints, EndpointSlice].map((kind) => ({ kind, verbs: ["list", "watch"] })),
    { kind: Node, subresource: "metrics", verbs: ["get"] },
    { kind: ServiceAccount, subresource: "token", verbs: ["create"] },
  ],
  otherNamespaces: "all" as const,
};

export type Ctx = ContextOf<typeof Prometheus, typeof ACCESS>;
