import { type ContextOf, only } from "setpoint";
import {
  ConfigMap,
  Node,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
} from "setpoint/kinds";
import { PostgresBackup } from "../kinds/backup.ts";
import { PostgresCluster } from "../kinds/cluster.ts";
import { PostgresDatabase } from "../kinds/database.ts";

export const ACCESS = {
  owns: [
    Pod,
    PersistentVolumeClaim,
    Service,
    Secret,
    ConfigMap,
    PodDisruptionBudget,
    ServiceAccount,
    Role,
    RoleBinding,
    PostgresBackup,
  ],
  reads: [
    PostgresBackup,
    PostgresDatabase,
    PostgresCluster,
    only(Node, "spec.unschedulable", "status.conditions.type", "status.conditions.status"),
  ],
  deletes: [PostgresBackup],
  // To take off the annotation that asks for a switchover.
  permissions: [{ kind: PostgresCluster, verbs: ["patch"] }],
};

export type Ctx = ContextOf<typeof PostgresCluster, typeof ACCESS>;

/** For the volumes, and for what is needed to use them again. */
export function dataOptions({ spec }: PostgresCluster): { readonly retain: boolean } {
  return { retain: spec.storage.deletionPolicy === "Retain" };
}
