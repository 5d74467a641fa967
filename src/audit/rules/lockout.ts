import type { KubeObject } from "../../wire/object.ts";
import type { Labels } from "../../wire/selector.ts";
import { at, inWords, labelsAt, listAt, nameOf, selects, textAt, textsAt } from "../fields.ts";
import { workloadsIn } from "../workloads.ts";
import type { Audited, Hit } from "./catalog.ts";

interface Request {
  readonly group: string;
  readonly resource: string;
  readonly operations: readonly string[];
  readonly clusterScoped?: true;
}

/** What must be admitted for Pods to come back, for controllers to lead and for nodes to stay ready. */
const VITAL: readonly Request[] = [
  { group: "", resource: "pods", operations: ["CREATE"] },
  { group: "", resource: "pods/binding", operations: ["CREATE"] },
  { group: "", resource: "pods/status", operations: ["UPDATE"] },
  { group: "", resource: "serviceaccounts/token", operations: ["CREATE"] },
  { group: "apps", resource: "replicasets", operations: ["CREATE", "UPDATE"] },
  { group: "coordination.k8s.io", resource: "leases", operations: ["CREATE", "UPDATE"] },
  { group: "discovery.k8s.io", resource: "endpointslices", operations: ["CREATE", "UPDATE"] },
  { group: "", resource: "nodes", operations: ["CREATE", "UPDATE"], clusterScoped: true },
  { group: "", resource: "nodes/status", operations: ["UPDATE"], clusterScoped: true },
];

/** Unlike in a role, `*` leaves out subresources here. */
function matches(rule: unknown, { group, resource, operations, clusterScoped }: Request): boolean {
  const [plural, below] = resource.split("/");
  const has = (field: string, wanted: readonly string[]): boolean =>
    textsAt(rule, field).some((each) => wanted.includes(each));
  return (
    has("apiGroups", [group, "*"]) &&
    has("operations", [...operations, "*"]) &&
    has("resources", [resource, "*/*", `${plural}/*`, below ? `*/${below}` : "*"]) &&
    textAt(rule, "scope") !== (clusterScoped ? "Namespaced" : "Cluster")
  );
}

export function checkLockout(audited: Audited): Hit[] {
  return audited.objects
    .filter(({ kind }) => /^(Validating|Mutating)WebhookConfiguration$/.test(kind))
    .flatMap((object) =>
      listAt(object, "webhooks").flatMap((webhook, index): Hit[] => {
        const fallback = object.apiVersion.endsWith("/v1beta1") ? "Ignore" : "Fail";
        if ((textAt(webhook, "failurePolicy") ?? fallback) !== "Fail") return [];
        const blocked = blockedBy(webhook, audited);
        if (blocked.length === 0) return [];
        const conditional = listAt(webhook, "matchConditions").length > 0;
        const unless = conditional ? ", unless its matchConditions leave them out" : "";
        const message = `While it is down, the webhook ${textAt(webhook, "name") ?? index} blocks ${blocked.join(", and ")}${unless}.`;
        return [
          {
            rule: "webhook-lockout",
            severity: conditional ? "low" : undefined,
            object,
            path: ["webhooks", index],
            message,
          },
        ];
      }),
    );
}

function blockedBy(webhook: unknown, audited: Audited): string[] {
  const vital = VITAL.filter((request) => listAt(webhook, "rules").some((rule) => matches(rule, request)));
  if (vital.length === 0) return [];
  const service = at(webhook, "clientConfig", "service");
  const own = service ? (textAt(service, "namespace") ?? audited.home) : undefined;
  const picks = (labels: Labels): boolean => selects(at(webhook, "objectSelector"), labels);
  const servers = own === undefined ? [] : serversOf(textAt(service, "name"), own, audited);
  const namespaces = [...new Set(["kube-system", own ?? "kube-system"])].filter(
    (name) =>
      selects(at(webhook, "namespaceSelector"), namespaceLabels(name, audited.objects)) &&
      (name === own && servers.length > 0
        ? servers.some(picks) || (name === "kube-system" && picks({}))
        : picks({})),
  );
  const named = (scoped: boolean): string =>
    inWords(
      vital.filter(({ clusterScoped = false }) => clusterScoped === scoped).map(({ resource }) => resource),
      8,
    );
  const places = namespaces.map((name) => (name === own ? `its own namespace ${name}` : name));
  return [
    ...(named(false) && places.length > 0 ? [`${named(false)} in ${inWords(places)}`] : []),
    ...(named(true) && picks({}) ? [named(true)] : []),
  ];
}

function namespaceLabels(name: string, objects: readonly KubeObject[]): Labels {
  const namespace = objects.find((object) => object.kind === "Namespace" && nameOf(object) === name);
  return { ...labelsAt(namespace, "metadata", "labels"), "kubernetes.io/metadata.name": name };
}

/** The labels of the Pods behind a Service. */
function serversOf(name: string | undefined, namespace: string, { objects, home }: Audited): Labels[] {
  const here = objects.filter((object) => (textAt(object, "metadata", "namespace") ?? home) === namespace);
  const service = here.find((object) => object.kind === "Service" && nameOf(object) === name);
  const matchLabels = at(service, "spec", "selector");
  return workloadsIn(matchLabels ? here : [])
    .map(({ value }) => labelsAt(value, "metadata", "labels"))
    .filter((labels) => selects({ matchLabels }, labels));
}
