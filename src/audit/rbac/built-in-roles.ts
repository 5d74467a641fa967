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
