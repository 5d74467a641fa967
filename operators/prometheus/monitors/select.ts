// Which monitors and rules a Prometheus means.
import { matchesSelector, type ObjectMeta, type Selector } from "setpoint";
import {
  type Monitor,
  type MonitorKind,
  PodMonitor,
  PrometheusRule,
  ServiceMonitor,
} from "../kinds/monitors.ts";
import type { Selecting } from "../kinds/selection.ts";

interface Selection {
  readonly kind: MonitorKind;
  readonly objects?: Selector;
  readonly namespaces?: Selector;
}

export function selectionsOf({ spec }: Selecting): Record<Monitor["kind"], Selection> {
  return {
    PodMonitor: {
      kind: PodMonitor,
      objects: spec.podMonitorSelector,
      namespaces: spec.podMonitorNamespaceSelector,
    },
    PrometheusRule: {
      kind: PrometheusRule,
      objects: spec.ruleSelector,
      namespaces: spec.ruleNamespaceSelector,
    },
    ServiceMonitor: {
      kind: ServiceMonitor,
      objects: spec.serviceMonitorSelector,
      namespaces: spec.serviceMonitorNamespaceSelector,
    },
  };
}

/** `home` is the metadata of the object's namespace. */
export function selects(
  server: Selecting,
  { kind, metadata }: Monitor,
  home: Pick<ObjectMeta, "labels"> | undefined,
): boolean {
  const { objects, namespaces } = selectionsOf(server)[kind];
  if (!objects || !matchesSelector(metadata.labels, objects)) return false;
  if (!namespaces) return metadata.namespace === server.metadata.namespace;
  return home !== undefined && matchesSelector(home.labels, namespaces);
}
