import { type ContextOf, type Kind, type KubeObject, only, type z } from "setpoint";
import {
  ControllerRevision,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
} from "setpoint/kinds";
import type { serverStatusFields } from "../kinds/server.ts";

export const WORKLOAD_ACCESS = {
  owns: [StatefulSet, Service, Secret, ServiceAccount, Role, RoleBinding, PodDisruptionBudget],
  reads: [
    PersistentVolumeClaim,
    only(
      Pod,
      "spec.containers.name",
      "spec.initContainers.name",
      "spec.initContainers.image",
      "status.phase",
      "status.reason",
      "status.message",
      "status.conditions",
      "status.containerStatuses",
      "status.initContainerStatuses",
    ),
  ],
  permissions: [
    { kind: PersistentVolumeClaim, verbs: ["patch", "delete"] },
    { kind: Pod, verbs: ["delete"] },
    { kind: ControllerRevision, verbs: ["list", "delete"] },
  ],
};

type Status = Partial<z.output<z.ZodObject<typeof serverStatusFields>>>;

export type Ctx = ContextOf<Kind<KubeObject & { readonly status?: Status }>, typeof WORKLOAD_ACCESS>;
