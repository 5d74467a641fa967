import { type ContextOf, only } from "setpoint";
import {
  ConfigMap,
  Node,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  Secret,
  Service,
} from "setpoint/kinds";
import { EtcdBackup } from "../kinds/backup.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";

export const ACCESS = {
  owns: [Pod, PersistentVolumeClaim, Service, Secret, ConfigMap, PodDisruptionBudget, EtcdBackup],
  reads: [EtcdBackup, only(Node, "status.conditions.type", "status.conditions.status")],
  deletes: [EtcdBackup],
};

export type Ctx = ContextOf<typeof EtcdCluster, typeof ACCESS>;

/** For the volumes, and for what is needed to use them again. */
export function dataOptions({ spec }: EtcdCluster): { readonly retain: boolean } {
  return { retain: spec.storage.deletionPolicy === "Retain" };
}
