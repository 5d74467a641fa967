import { type ContextOf, type Kind, only } from "setpoint";
import { ConfigMap, Namespace, Secret } from "setpoint/kinds";
import { PodMonitor, PrometheusRule, ServiceMonitor } from "../kinds/monitors.ts";

export const MONITOR_KINDS = [ServiceMonitor, PodMonitor, PrometheusRule];

/** What `gather` and `reportVerdicts` need of their controller. */
export const MONITOR_ACCESS = {
  reads: [...MONITOR_KINDS, only(Namespace), Secret, ConfigMap],
  permissions: MONITOR_KINDS.map((kind) => ({ kind, subresource: "status", verbs: ["patch"] })),
};

export type MonitorContext = Pick<
  ContextOf<Kind, typeof MONITOR_ACCESS>,
  "get" | "list" | "hold" | "client" | "event" | "condition" | "requeueAfter" | "log" | "signal"
>;
