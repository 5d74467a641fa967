import { definedKinds, type Operator } from "../runtime/operator.ts";
import { resourceName } from "../schema/kind.ts";
import { conversionIn, crdOf } from "../webhooks/registration/configurations.ts";
import type { UnknownObject } from "../wire/object.ts";
import { deploymentOf, servingOf } from "./deployment.ts";
import { networkOf } from "./deployment-network.ts";
import { type Install, installOf } from "./manifests-options.ts";
import { rbacOf } from "./rbac.ts";
import { injected, webhooksOf } from "./webhooks.ts";

export { rbacOf };

/** The parts of an install, in the order in which they are applied. */
export const PARTS = ["crds", "namespace", "rbac", "deployment", "webhooks", "network"] as const;
export type Part = (typeof PARTS)[number];

export interface ManifestOptions extends Partial<Install> {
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
  const install = installOf(operator, options);
  const { namespace, scope } = install;
  const { only = PARTS } = options;
  const parts: Record<Part, () => UnknownObject[]> = {
    crds: () =>
      crdsOf(operator, namespace).map((crd) => (conversionIn(crd) ? injected(operator, install, crd) : crd)),
    namespace: () => (BUILT_IN_NAMESPACES.includes(namespace) ? [] : [namespaceOf(namespace)]),
    rbac: () => rbacOf(operator, { namespace, scope, webhooks: servingOf(operator, install) }),
    deployment: () => deploymentOf(operator, install),
    webhooks: () => webhooksOf(operator, install),
    network: () => networkOf(operator, install),
  };
  return PARTS.filter((part) => only.includes(part)).flatMap((part) => parts[part]());
}

// It has no Pod Security label: the operator may share it with workloads that need more.
function namespaceOf(name: string): UnknownObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name } };
}
