import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import * as kinds from "../../kinds/index.ts";
import { type Kind, kind } from "../../schema/kind.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { KubeObject } from "../../wire/object.ts";
import { at, inWords, listAt, nameOf, textAt } from "../fields.ts";
import { grantsIn } from "../rbac/grants.ts";
import { isDefault } from "../rbac/roles.ts";
import type { Target } from "./target.ts";

const RBAC: readonly Kind[] = [kinds.ClusterRole, kinds.ClusterRoleBinding, kinds.Role, kinds.RoleBinding];
const SHARED: readonly Kind[] = [
  kinds.Namespace,
  kinds.CustomResourceDefinition,
  kinds.MutatingWebhookConfiguration,
  kinds.ValidatingWebhookConfiguration,
];
const WORKLOADS: readonly Kind[] = [
  kinds.Deployment,
  kinds.StatefulSet,
  kinds.DaemonSet,
  kinds.ReplicaSet,
  kinds.ReplicationController,
  kinds.CronJob,
  kinds.Job,
  kinds.Pod,
];
const GATEWAY = { apiVersion: "gateway.networking.k8s.io/v1", namespaced: true } as const;
const LOCAL: readonly Kind[] = [
  ...WORKLOADS,
  kinds.ServiceAccount,
  kinds.Service,
  kinds.Ingress,
  kind({ ...GATEWAY, kind: "HTTPRoute", plural: "httproutes" }),
  kind({ ...GATEWAY, kind: "GRPCRoute", plural: "grpcroutes" }),
  kind({ apiVersion: "route.openshift.io/v1", kind: "Route", plural: "routes", namespaced: true }),
];

/**
 * What is installed in a cluster, or with a namespace what runs there. It only lists, and reads no Secret.
 * The grants that Kubernetes makes to its own components are left out.
 */
export async function clusterTarget(client: Client, namespace?: string): Promise<Target> {
  const forbidden: string[] = [];
  const list = async (each: Kind): Promise<KubeObject[]> => {
    const where = namespace !== undefined && LOCAL.includes(each) ? { namespace } : { allNamespaces: true };
    const items: KubeObject[] = [];
    try {
      await client.listEach(each, where, {
        item(object): void {
          if (!isMadeByWorkload(object)) items.push(slim(object));
        },
        restart: () => void items.splice(0),
      });
    } catch (error) {
      if (isApiError(error, "Forbidden")) forbidden.push(each.plural);
      else if (!isApiError(error) || error.code !== 404) throw error;
    }
    return items;
  };
  const all = (await Promise.all([...RBAC, ...SHARED, ...LOCAL].map(list))).flat();
  // An audit of a part would pass for an audit of the whole.
  if (forbidden.length > 0)
    throw new SetpointError(`You may not list ${inWords(forbidden.sort(), 30)}: audit as someone who may.`);
  if (namespace !== undefined && !all.some((each) => each.kind === "Namespace" && nameOf(each) === namespace))
    throw new SetpointError(`The cluster has no namespace ${namespace}: name one that it has.`);

  const objects = all.map((object) =>
    withSubjects(object, (subject) => isAudited(subject, object, namespace)),
  );
  return {
    objects: namespace === undefined ? objects : relatedTo(namespace, objects),
    namespace: namespace ?? "default",
    notes: [`Auditing ${namespace === undefined ? "" : `the namespace ${namespace} of `}${client.server}.`],
  };
}

/** Its findings would repeat those of the template that it was made from. */
function isMadeByWorkload(object: KubeObject): boolean {
  const isWorkload = ({ apiVersion, kind: name }: KubeObject): boolean =>
    WORKLOADS.some((each) => each.apiVersion === apiVersion && each.kind === name);
  const owners = object.metadata?.ownerReferences ?? [];
  return isWorkload(object) && owners.some((owner) => owner.controller && isWorkload(owner));
}

function slim(object: KubeObject): KubeObject {
  const metadata = { ...object.metadata, managedFields: undefined };
  // The server has copied these rules from other roles, where they are counted.
  const rules = at(object, "aggregationRule") ? { rules: undefined } : {};
  return Object.assign({}, object, rules, { metadata, status: undefined });
}

function withSubjects(object: KubeObject, keeps: (subject: unknown) => boolean): KubeObject {
  if (!object.kind.endsWith("RoleBinding")) return object;
  return Object.assign({}, object, { subjects: listAt(object, "subjects").filter(keeps) });
}

function isAudited(subject: unknown, binding: KubeObject, namespace: string | undefined): boolean {
  const name = textAt(subject, "name") ?? "";
  const from =
    textAt(subject, "kind") === "ServiceAccount"
      ? (textAt(subject, "namespace") ?? binding.metadata?.namespace)
      : undefined;
  const isEveryone = /^system:(authenticated|unauthenticated|anonymous|serviceaccounts)$/.test(name);
  const isComponent =
    from === "kube-system" || (name.startsWith("system:") && !name.startsWith("system:serviceaccount"));
  if (isDefault(binding) && isComponent && !isEveryone) return false;
  if (namespace === undefined || from === namespace) return true;
  return (
    from === undefined &&
    (name === `system:serviceaccounts:${namespace}` || name.startsWith(`system:serviceaccount:${namespace}:`))
  );
}

/** Leaves out the webhooks that others serve, the roles of others, and the CRDs that no account here names. */
function relatedTo(namespace: string, objects: readonly KubeObject[]): KubeObject[] {
  const grants = grantsIn(objects, namespace).filter(({ holders }) =>
    holders.some(({ kind: who }) => who !== "ClusterRole"),
  );
  const roles = new Set(grants.map(({ object }) => object));
  const groups = new Set(grants.flatMap(({ permissions }) => permissions.map(({ group }) => group)));
  const bound = new Set(
    objects
      .filter((each) => listAt(each, "subjects").length > 0)
      .map((each) => textAt(each, "roleRef", "name")),
  );
  return objects.filter((object) => {
    if (object.kind === "ClusterRole") return roles.has(object) || bound.has(nameOf(object));
    if (object.kind === "CustomResourceDefinition") return groups.has(textAt(object, "spec", "group"));
    if (!object.kind.endsWith("WebhookConfiguration")) return true;
    return listAt(object, "webhooks").some(
      (hook) => textAt(hook, "clientConfig", "service", "namespace") === namespace,
    );
  });
}
