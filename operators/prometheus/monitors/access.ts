import { type Context, type Kind, only } from "setpoint";
import { ConfigMap, Namespace, Secret } from "setpoint/kinds";
import { PodMonitor, PrometheusRule, ServiceMonitor } from "../kinds/monitors.ts";

export const MONITOR_KINDS = [ServiceMonitor, PodMonitor, PrometheusRule];

/** What `gather` and `reportVerdicts` need of their controller. */
export const MONITOR_ACCESS = {
  reads: [...MONITOR_KINDS, only(Namespace), Secret, ConfigMap],
  permissions: MONITOR_KINDS.map((kind) => ({ kind, subresource: "status", verbs: ["patch"] })),
};

export type MonitorContext = Pick<
  Context<Kind, never, (typeof MONITOR_ACCESS.reads)[number]>,
  "get" | "list" | "hold" | "client" | "event" | "condition" | "requeueAfter" | "log" | "signal"
>;

/** Plain data that lasts from one reconcile of an object to the next. */
export function remembered<T>(ctx: Pick<Context, "hold">, key: string): Map<string, T> {
  return ctx.hold(key, () => Object.assign(new Map<string, T>(), { [Symbol.dispose]: (): void => {} }));
}
