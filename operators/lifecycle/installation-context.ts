import { type ContextOf, type ObjectOf, only } from "setpoint";
import {
  APIService,
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  CustomResourceDefinition,
  Deployment,
  MutatingWebhookConfiguration,
  Role,
  RoleBinding,
  Service,
  ServiceAccount,
  ValidatingWebhookConfiguration,
} from "setpoint/kinds";
import { Catalog } from "./catalog.ts";
import { Installation } from "./installation.ts";

/** Drift in these is seen at once. Watching Secrets would take the right to read them all, so they wait for the timer. */
export const WATCHED = [
  only(Deployment, "metadata.generation", "status.availableReplicas", "status.replicas"),
  only(CustomResourceDefinition, "metadata.generation"),
  only(MutatingWebhookConfiguration, "metadata.generation"),
  only(ValidatingWebhookConfiguration, "metadata.generation"),
  only(APIService, "spec", "status.conditions.status"),
  only(ClusterRole, "rules"),
  only(Role, "rules"),
  only(ClusterRoleBinding, "subjects"),
  only(RoleBinding, "subjects"),
  only(Service, "spec.ports", "spec.selector"),
  only(ServiceAccount),
  only(ConfigMap),
] as const;

export const READS = [Catalog, Installation, ...WATCHED] as const;

export type Installed = ObjectOf<typeof Installation>;
export type Ctx = ContextOf<typeof Installation, { reads: typeof READS }>;
