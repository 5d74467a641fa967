import { kind } from "setpoint";
import { CronJob, DaemonSet, Deployment, Job, ReplicaSet, StatefulSet } from "setpoint/kinds";

/** Their objects are followed further up. Any other owner is the resource that is billed, and need not be read. */
export const OWNER_KINDS = [ReplicaSet, Deployment, StatefulSet, DaemonSet, Job, CronJob];

export const Definition = kind({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
});
