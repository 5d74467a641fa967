import { definedKinds, type Operator } from "../runtime/operator.ts";
import { resourceName } from "../schema/kind.ts";
import { conversionIn, crdOf } from "../webhooks/registration/configurations.ts";
import type { UnknownObject } from "../wire/object.ts";
import { deploymentOf, servingOf } from "./deployment.ts";
import { rbacOf } from "./rbac.ts";
import { type Install, ISSUERS, injected, webhooksOf } from "./webhooks.ts";

export { ISSUERS, rbacOf };

/** The parts of an install, in the order in which they are applied. */
export const PARTS = ["crds", "namespace", "rbac", "deployment", "webhooks"] as const;
export type Part = (typeof PARTS)[number];

export interface ManifestOptions {
  /** Where the operator runs; by default a namespace with its name. */
  readonly namespace?: string;
  /** The namespaces that it watches; all by default. */
  readonly scope?: readonly string[];
  /** An image whose entry point takes the flags of `setpoint run`; `<name>:latest` by default. */
  readonly image?: string;
  /** Who issues the webhooks' certificate; the operator by default. */
  readonly certificates?: Install["certificates"];
  readonly only?: readonly Part[];
}

const BUILT_IN_NAMESPACES = ["default", "kube-node-lease", "kube-public", "kube-system"];

/** The CRDs of the kinds that the operator defines, sorted by name, for an install in this namespace. */
export function crdsOf(operator: Operator, namespace: string = operator.name): UnknownObject[] {
  return definedKinds(operator)
    .sort((a, b) => (resourceName(a) < resourceName(b) ? -1 : 1))
    .flatMap((kind) => crdOf(kind, operator.name, namespace));
}

/** Everything that installs the operator, in the order in which to apply it. */
export function manifestsOf(operator: Operator, options: ManifestOptions = {}): UnknownObject[] {
  const { namespace = operator.name, scope, certificates = "operator", only = PARTS } = options;
  const install = { namespace, scope, certificates };
  const parts: Record<Part, () => UnknownObject[]> = {
    crds: () =>
      crdsOf(operator, namespace).map((crd) => (conversionIn(crd) ? injected(operator, install, crd) : crd)),
    namespace: () => (BUILT_IN_NAMESPACES.includes(namespace) ? [] : [namespaceOf(namespace)]),
    rbac: () => rbacOf(operator, { namespace, scope, webhooks: servingOf(operator, install) }),
    deployment: () => deploymentOf(operator, install, options.image ?? `${operator.name}:latest`),
    webhooks: () => webhooksOf(operator, install),
  };
  return PARTS.filter((part) => only.includes(part)).flatMap((part) => parts[part]());
}

// It has no Pod Security label: the operator may share it with workloads that need more.
function namespaceOf(name: string): UnknownObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name } };
}
