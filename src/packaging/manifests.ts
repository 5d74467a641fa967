import { definedKinds, type Operator } from "../runtime/operator.ts";
import { resourceName } from "../schema/kind.ts";
import type { UnknownObject } from "../wire/object.ts";
import { labelsOf, rbacOf } from "./rbac.ts";

export { rbacOf };

/** The parts of an install, in the order in which they are applied. */
export const PARTS = ["crds", "namespace", "rbac", "deployment"] as const;
export type Part = (typeof PARTS)[number];

export interface ManifestOptions {
  /** Where the operator runs; by default a namespace with its name. */
  readonly namespace?: string;
  /** The namespaces that it watches; all by default. */
  readonly scope?: readonly string[];
  /** An image whose entry point takes the flags of `setpoint run`; `<name>:latest` by default. */
  readonly image?: string;
  readonly only?: readonly Part[];
}

const BUILT_IN_NAMESPACES = ["default", "kube-node-lease", "kube-public", "kube-system"];
/** The "nonroot" user of distroless images. */
const USER = 65532;

/** The CRDs of the kinds that the operator defines, sorted by name. */
export function crdsOf(operator: Operator): UnknownObject[] {
  return definedKinds(operator)
    .sort((a, b) => (resourceName(a) < resourceName(b) ? -1 : 1))
    .flatMap((kind) => kind.definition?.crd() ?? []);
}

/** Everything that installs the operator, in the order in which to apply it. */
export function manifestsOf(operator: Operator, options: ManifestOptions = {}): UnknownObject[] {
  const { namespace = operator.name, scope, only = PARTS } = options;
  const parts: Record<Part, () => UnknownObject[]> = {
    crds: () => crdsOf(operator),
    namespace: () => (BUILT_IN_NAMESPACES.includes(namespace) ? [] : [namespaceOf(namespace)]),
    rbac: () => rbacOf(operator, { namespace, scope }),
    deployment: () => [deploymentOf(operator, namespace, options)],
  };
  return PARTS.filter((part) => only.includes(part)).flatMap((part) => parts[part]());
}

// It has no Pod Security label: the operator may share it with workloads that need more.
function namespaceOf(name: string): UnknownObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name } };
}

function deploymentOf(operator: Operator, namespace: string, options: ManifestOptions): UnknownObject {
  const { name } = operator;
  const { image = `${name}:latest`, scope = [] } = options;
  const labels = labelsOf(operator);
  const container = {
    name: "operator",
    image,
    ...(scope.length > 0 && { args: [`--namespace=${[...new Set(scope)].sort().join(",")}`] }),
    // No memory limit: the cache grows with the cluster, and a guess would kill it on a large one.
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [{ name: "tmp", mountPath: "/tmp" }],
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace, labels },
    spec: {
      replicas: 1,
      // A rolling update would have two copies at work at once.
      strategy: { type: "Recreate" },
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: name,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: USER,
            runAsGroup: USER,
            seccompProfile: { type: "RuntimeDefault" },
          },
          containers: [container],
          volumes: [{ name: "tmp", emptyDir: {} }],
        },
      },
    },
  };
}
