import type { PolicyRule } from "../../kinds/index.ts";

/** A role that every cluster has. */
export interface BuiltInRole {
  readonly rules: readonly PolicyRule[];
  /** Whether it has more rules, which differ from cluster to cluster. Those that findings rest on are here. */
  readonly partial?: true;
}

const WRITE = ["create", "update", "patch"];
const EDIT: readonly PolicyRule[] = [
  { apiGroups: [""], resources: ["secrets"], verbs: ["get", "list", "watch", ...WRITE] },
  { apiGroups: [""], resources: ["pods", "replicationcontrollers"], verbs: WRITE },
  { apiGroups: [""], resources: ["pods/attach", "pods/exec"], verbs: ["get", "create"] },
  { apiGroups: [""], resources: ["serviceaccounts"], verbs: ["impersonate"] },
  { apiGroups: [""], resources: ["serviceaccounts/token"], verbs: ["create"] },
  {
    apiGroups: ["apps"],
    resources: ["daemonsets", "deployments", "replicasets", "statefulsets"],
    verbs: WRITE,
  },
  { apiGroups: ["batch"], resources: ["cronjobs", "jobs"], verbs: WRITE },
];

function allow(verbs: string, group: string, ...resources: string[]): PolicyRule {
  return { apiGroups: [group], resources, verbs: verbs.split(" ") };
}

const MAKES_PODS = allow("create", "", "pods");
const MAKES_TOKENS = allow("create", "", "serviceaccounts/token");

/** The roles of Kubernetes's components that are a way to escalate, by their names after `system:`. */
const COMPONENTS: Readonly<Record<string, readonly PolicyRule[]>> = {
  "aggregate-to-edit": EDIT,
  "controller:certificate-controller": [
    allow("update", "certificates.k8s.io", "certificatesigningrequests/approval"),
    {
      ...allow("approve", "certificates.k8s.io", "signers"),
      resourceNames: ["kubernetes.io/kube-apiserver-client-kubelet"],
    },
  ],
  "controller:clusterrole-aggregation-controller": [
    allow("escalate patch update", "rbac.authorization.k8s.io", "clusterroles"),
  ],
  "controller:cronjob-controller": [allow("create", "batch", "jobs")],
  "controller:daemon-set-controller": [MAKES_PODS],
  "controller:deployment-controller": [allow("create", "apps", "replicasets")],
  "controller:generic-garbage-collector": [allow("delete get list patch update watch", "*", "*")],
  "controller:job-controller": [MAKES_PODS],
  "controller:namespace-controller": [allow("delete deletecollection get list", "*", "*")],
  "controller:persistent-volume-binder": [MAKES_PODS],
  "controller:replicaset-controller": [MAKES_PODS],
  "controller:replication-controller": [MAKES_PODS],
  "controller:resourcequota-controller": [allow("list watch", "*", "*")],
  "controller:statefulset-controller": [MAKES_PODS],
  "kube-controller-manager": [allow("list watch", "*", "*"), MAKES_TOKENS],
  "kubelet-api-admin": [allow("*", "", "nodes/proxy")],
  node: [allow("get list watch", "", "secrets"), MAKES_TOKENS, MAKES_PODS],
};

/** By `ClusterRole/name` or `Role/namespace/name`. */
export const BUILT_IN_ROLES: ReadonlyMap<string, BuiltInRole> = new Map<string, BuiltInRole>([
  [
    "ClusterRole/cluster-admin",
    {
      rules: [
        { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
        { nonResourceURLs: ["*"], verbs: ["*"] },
      ],
    },
  ],
  ["ClusterRole/admin", { rules: EDIT, partial: true }],
  ["ClusterRole/edit", { rules: EDIT, partial: true }],
  ["ClusterRole/view", { rules: [], partial: true }],
  ...Object.entries(COMPONENTS).map(([name, rules]): [string, BuiltInRole] => [
    `ClusterRole/system:${name}`,
    { rules, partial: true },
  ]),
  [
    "ClusterRole/system:auth-delegator",
    {
      rules: [
        { apiGroups: ["authentication.k8s.io"], resources: ["tokenreviews"], verbs: ["create"] },
        { apiGroups: ["authorization.k8s.io"], resources: ["subjectaccessreviews"], verbs: ["create"] },
      ],
    },
  ],
  [
    "Role/kube-system/extension-apiserver-authentication-reader",
    {
      rules: [
        {
          apiGroups: [""],
          resources: ["configmaps"],
          resourceNames: ["extension-apiserver-authentication"],
          verbs: ["get", "list", "watch"],
        },
      ],
    },
  ],
]);
