import type { KubeObject } from "../../wire/object.ts";
import type { Path } from "../fields.ts";
import type { Grant } from "../rbac/grants.ts";

/** From the least to the most severe. */
export const SEVERITIES = ["low", "medium", "high", "critical"] as const;
/** How much a finding matters. */
export type Severity = (typeof SEVERITIES)[number];

interface Rule {
  readonly title: string;
  /** A finding has a lower one where its reach is smaller. */
  readonly severity: Severity;
  readonly why: string;
  readonly fix: string;
}

const CONFINE = "Confine the operator to the namespaces that it serves";

export const RULES = {
  "cluster-admin": {
    title: "Full control of the cluster",
    severity: "critical",
    why: "A bug in the operator, or a theft of its token, costs the whole cluster.",
    fix: 'Grant the resources and verbs that it uses; "setpoint audit --audit-log" lists them.',
  },
  "granted-to-everyone": {
    title: "Rights for everyone",
    severity: "critical",
    why: "The rights go to people and Pods that have nothing to do with the operator.",
    fix: "Bind the role to the ServiceAccount that needs it, and add only harmless rules to the cluster's own roles.",
  },
  "wildcard-permissions": {
    title: "A wildcard in a role",
    severity: "high",
    why: "A wildcard also grants what nobody reviewed: subresources, special verbs and kinds that are added later.",
    fix: "Name the API groups, resources and verbs.",
  },
  "secrets-cluster-wide": {
    title: "Reads every Secret",
    severity: "high",
    why: "Secrets hold every tenant's passwords and keys, and list and watch return their contents as get does.",
    fix: `${CONFINE}, or name the Secrets in resourceNames.`,
  },
  "escalate-bind": {
    title: "Binds any role",
    severity: "critical",
    why: "The verb bind lets its holder hand out roles that it does not hold, such as cluster-admin.",
    fix: "Name the roles that it may bind in resourceNames.",
  },
  "escalate-roles": {
    title: "Writes any rule into a role",
    severity: "critical",
    why: "The verb escalate lets its holder add any permission to a role, its own included.",
    fix: "Name the verbs, without escalate: an account may already write roles with the permissions that it holds.",
  },
  "escalate-impersonate": {
    title: "Acts as someone else",
    severity: "critical",
    why: "Whoever may impersonate an account has all of that account's rights.",
    fix: "Name the accounts in resourceNames, or name the verbs and leave out impersonate.",
  },
  "escalate-tokens": {
    title: "Obtains other accounts' tokens",
    severity: "high",
    why: "A ServiceAccount's token carries all of its rights, and some accounts administer the cluster.",
    fix: `${CONFINE}, or name the accounts in resourceNames.`,
  },
  "escalate-certificates": {
    title: "Issues client certificates",
    severity: "high",
    why: "Whoever approves requests to the API server's signers can get a certificate in another user's name.",
    fix: "Name the operator's own signer in resourceNames.",
  },
  "escalate-exec": {
    title: "Runs commands in any Pod",
    severity: "high",
    why: "A command in a Pod can read its token and its data, and in a privileged Pod it controls the node.",
    fix: `${CONFINE}, or talk to its Pods over the network.`,
  },
  "escalate-webhooks": {
    title: "Changes admission control",
    severity: "high",
    why: "A webhook can see and rewrite what anyone sends to the API server, and removing one lifts a policy.",
    fix: "Install the configurations with the operator, and allow changes only to those, by resourceNames.",
  },
  "escalate-node-proxy": {
    title: "Reaches the kubelets",
    severity: "high",
    why: "The kubelet's API runs commands in any Pod, even with get alone, and bypasses admission and the audit log.",
    fix: "Use nodes/metrics or nodes/stats in place of nodes/proxy.",
  },
  "escalate-pods": {
    title: "Creates Pods anywhere",
    severity: "high",
    why: "A Pod can run as any ServiceAccount of its namespace and mount any Secret there, in kube-system too.",
    fix: `${CONFINE}.`,
  },
  "unknown-role": {
    title: "A role that was not audited",
    severity: "low",
    why: "Its rules come from the cluster, so the audit cannot tell what they allow.",
    fix: "Ship the role with the operator, or audit the cluster after installing.",
  },
  "permissions-gained": {
    title: "New permissions",
    severity: "high",
    why: "Whoever approved the earlier version did not approve these.",
    fix: "Check that the new version needs them before you upgrade.",
  },
  "pod-security-baseline": {
    title: "Breaks the baseline Pod Security Standard",
    severity: "high",
    why: "The setting opens a way from the container to its node.",
    fix: "Remove the setting, or move the work that needs it to a small Pod in a namespace of its own.",
  },
  "pod-security-restricted": {
    title: "Breaks the restricted Pod Security Standard",
    severity: "low",
    why: "The container has more privilege than an operator needs, and a restricted namespace refuses it.",
    fix: "Set runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities.drop: [ALL] and seccompProfile.type: RuntimeDefault.",
  },
  "unpinned-image": {
    title: "An image without a digest",
    severity: "medium",
    why: "A tag can be moved, so other code may run with the operator's rights after any restart.",
    fix: "Name the image by its digest, as in image@sha256:….",
  },
  "webhook-lockout": {
    title: "A webhook that can lock the cluster",
    severity: "high",
    why: "While the webhook is down the API server refuses these requests, which the cluster needs in order to recover.",
    fix: "Leave out kube-system and the webhook's own namespace with a namespaceSelector, narrow the rules, or set failurePolicy: Ignore.",
  },
  "public-endpoint": {
    title: "Reachable from outside the cluster",
    severity: "medium",
    why: "Anyone who can reach the address can talk to a process that holds the operator's rights.",
    fix: "Use a ClusterIP Service or an internal load balancer, or make sure that the endpoint authenticates its callers.",
  },
  "cross-namespace-reference": {
    title: "A field that refers to another namespace",
    severity: "medium",
    why: "Unless the operator checks, a tenant can have it read or change what belongs to another tenant.",
    fix: "Remove the field, or have the other namespace consent, as a ReferenceGrant does.",
  },
} as const satisfies Record<string, Rule>;

/** The name of one of the audit's rules. */
export type RuleName = keyof typeof RULES;

/** What a check looks at. */
export interface Audited {
  readonly objects: readonly KubeObject[];
  readonly grants: readonly Grant[];
  /** The namespace of objects that name none. */
  readonly home: string;
}

/** What a check found. */
export interface Hit {
  readonly rule: RuleName;
  readonly severity?: Severity;
  readonly object: KubeObject;
  readonly path: Path;
  readonly message: string;
}
