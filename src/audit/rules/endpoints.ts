import type { KubeObject } from "../../wire/object.ts";
import { entriesAt, groupOf, inWords, listAt, type Path, textAt, textsAt, wordOf } from "../fields.ts";
import type { Audited, Hit, Severity } from "./catalog.ts";

type Opening = readonly [path: Path, message: string, severity?: Severity];

/** Each cloud has its own annotation for a load balancer that stays inside the private network. */
function isInternal(object: KubeObject): boolean {
  return entriesAt(object, "metadata", "annotations").some(
    ([key, value]) =>
      (/load-?balancer-internal$|internal-load-balancer$/.test(key) && value !== "false") ||
      (/(load-balancer-type|[/-]scheme)$/.test(key) && /^internal$/i.test(wordOf(value))),
  );
}

function serviceOpening(service: KubeObject): Opening | undefined {
  const [type, addresses] = [textAt(service, "spec", "type"), textsAt(service, "spec", "externalIPs")];
  if (addresses.length > 0) return [["spec", "externalIPs"], `The Service listens on ${inWords(addresses)}.`];
  if (type === "NodePort") return [["spec", "type"], "The Service opens a port on every node."];
  if (type !== "LoadBalancer" || isInternal(service)) return undefined;
  const ranges = textsAt(service, "spec", "loadBalancerSourceRanges");
  return ranges.length > 0 && !ranges.some((range) => range.endsWith("/0"))
    ? [["spec", "type"], `The Service has a load balancer that is open to ${inWords(ranges)}.`, "low"]
    : [["spec", "type"], "The Service has a load balancer that is open to every address."];
}

function openingOf(object: KubeObject): Opening | undefined {
  const routed = (hosts: readonly (string | undefined)[]): Opening => [
    ["spec"],
    `The ${object.kind} brings in requests${hosts.some(Boolean) ? ` for ${inWords(hosts.flatMap((host) => host ?? []))}` : ""}.`,
  ];
  const type = `${groupOf(object)}/${object.kind}`;
  if (type === "/Service") return serviceOpening(object);
  if (/^(networking\.k8s\.io|extensions)\/Ingress$/.test(type) && !isInternal(object))
    return routed(listAt(object, "spec", "rules").map((rule) => textAt(rule, "host")));
  if (type === "route.openshift.io/Route") return routed([textAt(object, "spec", "host")]);
  // A route whose parents are all Services belongs to a mesh, inside the cluster.
  const hasGateway = listAt(object, "spec", "parentRefs").some(
    (parent) => textAt(parent, "kind") !== "Service",
  );
  if (/^gateway\.networking\.k8s\.io\/\w+Route$/.test(type) && hasGateway)
    return routed(textsAt(object, "spec", "hostnames"));
  return undefined;
}

export function checkEndpoints({ objects }: Audited): Hit[] {
  return objects.flatMap((object): Hit[] => {
    const opening = openingOf(object);
    if (!opening) return [];
    const [path, message, severity] = opening;
    return [{ rule: "public-endpoint", severity, object, path, message }];
  });
}
