// Rules about what roles allow.
import { groupBy, inWords } from "../fields.ts";
import { type Grant, type Holder, holderText, RBAC } from "../rbac/grants.ts";
import { type Permission, spellingsOf } from "../rbac/permissions.ts";
import type { Audited, Hit, RuleName, Severity } from "./catalog.ts";

interface Power {
  readonly rule: RuleName;
  readonly group: string;
  readonly resources: readonly string[];
  readonly verbs: readonly string[];
  /** What its holder can do, given the resources that matched. */
  says(resources: string): string;
  /** The resources are in namespaces, so holding it in kube-system is as good as holding it everywhere. */
  readonly namespaced?: true;
  /** Its severity in any other single namespace, where most powers are harmless. */
  readonly local?: Severity;
  /** The resourceNames that make it no safer. */
  readonly names?: RegExp;
  /** Another power that the same holder must have. */
  readonly needs?: Reach;
}

type Reach = Pick<Power, "group" | "resources" | "verbs" | "names">;

const WRITE = ["create", "update", "patch"];
const READ_SECRETS: Reach = { group: "", resources: ["secrets"], verbs: ["get", "list", "watch"] };
const PODS = { rule: "escalate-pods", verbs: WRITE, namespaced: true } as const;
const writes = (resources: string): string => `create or change ${resources}`;

const POWERS: readonly Power[] = [
  { rule: "secrets-cluster-wide", ...READ_SECRETS, says: () => "read every Secret" },
  ...(["clusterroles", "roles"] as const).map(
    (resource): Power => ({
      rule: "escalate-bind",
      group: RBAC,
      resources: [resource],
      verbs: ["bind"],
      says: (roles) => `bind ${roles} that it does not hold`,
      namespaced: true,
      local: "medium",
      names: resource === "clusterroles" ? /^cluster-admin$/ : undefined,
    }),
  ),
  ...(["clusterroles", "roles"] as const).map(
    (resource): Power => ({
      rule: "escalate-roles",
      group: RBAC,
      resources: [resource],
      verbs: ["escalate"],
      says: (roles) => `write any rule into ${roles}`,
      ...(resource === "roles" && { namespaced: true, local: "medium" }),
      names: /^/,
    }),
  ),
  {
    rule: "escalate-impersonate",
    group: "",
    resources: ["users", "groups"],
    verbs: ["impersonate"],
    says: (whom) => `impersonate ${whom}`,
    names:
      /^(system:(masters|admin|kube-controller-manager|serviceaccount:kube-system:.*)|kubeadm:cluster-admins)$/,
  },
  {
    rule: "escalate-impersonate",
    group: "",
    resources: ["serviceaccounts"],
    verbs: ["impersonate"],
    says: () => "impersonate any ServiceAccount",
    namespaced: true,
    local: "low",
  },
  {
    rule: "escalate-tokens",
    group: "",
    resources: ["serviceaccounts/token"],
    verbs: ["create"],
    says: () => "request a token for any ServiceAccount",
    namespaced: true,
    local: "low",
  },
  {
    rule: "escalate-tokens",
    group: "",
    resources: ["secrets"],
    verbs: ["create"],
    says: () => "create and read a token Secret for any ServiceAccount",
    namespaced: true,
    needs: READ_SECRETS,
  },
  {
    rule: "escalate-certificates",
    group: "certificates.k8s.io",
    resources: ["signers"],
    verbs: ["approve"],
    says: () => "approve client certificates",
    names: /^kubernetes\.io\/(\*|kube-apiserver-client(-kubelet)?)$/,
    needs: {
      group: "certificates.k8s.io",
      resources: ["certificatesigningrequests/approval"],
      verbs: ["update", "patch"],
    },
  },
  {
    rule: "escalate-exec",
    group: "",
    resources: ["pods/exec", "pods/attach"],
    // A WebSocket opens with GET, which servers before 1.35 authorize as get.
    verbs: ["create", "get"],
    says: (how) => `use ${how} on any Pod`,
    namespaced: true,
  },
  {
    rule: "escalate-exec",
    group: "",
    resources: ["pods/ephemeralcontainers"],
    verbs: ["update", "patch"],
    says: () => "add a container to any Pod",
    namespaced: true,
  },
  {
    rule: "escalate-webhooks",
    group: "admissionregistration.k8s.io",
    resources: [
      "mutatingwebhookconfigurations",
      "validatingwebhookconfigurations",
      "mutatingadmissionpolicies",
      "validatingadmissionpolicies",
      "validatingadmissionpolicybindings",
    ],
    verbs: [...WRITE, "delete", "deletecollection"],
    says: (resources) => `create, change or remove ${resources}`,
  },
  {
    rule: "escalate-node-proxy",
    group: "",
    resources: ["nodes/proxy"],
    verbs: ["get", "create"],
    says: () => "call the kubelet of any node",
    names: /^/,
  },
  { ...PODS, group: "", resources: ["pods", "replicationcontrollers"], says: writes },
  {
    ...PODS,
    group: "apps",
    resources: ["deployments", "statefulsets", "daemonsets", "replicasets"],
    says: writes,
  },
  { ...PODS, group: "batch", resources: ["jobs", "cronjobs"], says: writes },
];

/** The resources of the reach that these permissions touch. */
function reached(permissions: readonly Permission[], reach: Reach): string[] {
  const fitting = permissions.filter(
    ({ verb, group, name }) =>
      (verb === "*" || reach.verbs.includes(verb)) &&
      (group === "*" || group === reach.group) &&
      (name === undefined || reach.names?.test(name)),
  );
  return reach.resources.filter((wanted) =>
    fitting.some(({ resource = "" }) => spellingsOf(wanted).includes(resource)),
  );
}

export function readsSecrets(permissions: readonly Permission[]): boolean {
  return reached(permissions, READ_SECRETS).length > 0;
}

export function isEverything({ verb, group, resource, name }: Permission): boolean {
  return verb === "*" && group === "*" && resource === "*" && name === undefined;
}

/** Whether accounts hold it, and not the holders of one of the cluster's roles. */
export function isBound({ holders }: Grant): boolean {
  return holders.some(({ kind }) => kind !== "ClusterRole");
}

/** Grants to different holders are different findings, so that each can be waived alone. */
export function holdersKey({ holders, outside }: Grant): string {
  return JSON.stringify([outside, holders]);
}

/** The start of a sentence about these grants: who holds them. */
export function whoOf(grants: readonly Grant[]): string {
  const who = inWords(new Set(grants.flatMap(({ holders }) => holders.map(holderText))), 10);
  const through = grants[0]?.outside;
  return `${who.replace(/^e/, "E")}${through ? `, through ${through},` : ""}`;
}

export function whereOf(grants: readonly Grant[]): string {
  const namespaces = new Set(grants.map(({ namespace }) => namespace));
  if (namespaces.has(undefined)) return "in the whole cluster";
  return `in the namespace${namespaces.size > 1 ? "s" : ""} ${inWords(namespaces as Set<string>)}`;
}

interface Use {
  readonly power: Power;
  readonly grant: Grant;
  readonly resources: readonly string[];
  readonly wide: boolean;
}

/** One finding for each role, holder and rule, at the first place that gives the power. */
export function checkPowers({ grants }: Audited): Hit[] {
  const bound = grants.filter(isBound);
  const uses = POWERS.flatMap((power) => {
    const isReady = power.needs ? holdersOf(bound, power.needs) : () => true;
    return bound.flatMap((grant): Use[] => {
      const wide =
        grant.namespace === undefined || (power.namespaced === true && grant.namespace === "kube-system");
      const resources = wide || power.local ? reached(grant.permissions, power) : [];
      const counts = resources.length > 0 && grant.holders.some((holder) => isReady(holder, grant.namespace));
      return counts ? [{ power, grant, resources, wide }] : [];
    });
  });
  return [...groupBy(uses, ({ grant }) => grant.object).values()].flatMap((ofRole) =>
    [
      ...groupBy(ofRole, ({ power, wide, grant }) => `${power.rule} ${wide} ${holdersKey(grant)}`).values(),
    ].map(hitOf),
  );
}

/** Tells whether a holder has the reach in a namespace, or everywhere. */
function holdersOf(grants: readonly Grant[], reach: Reach): (holder: Holder, namespace?: string) => boolean {
  const key = (holder: Holder, namespace: string = ""): string => `${namespace} ${holderText(holder)}`;
  const having = new Set(
    grants
      .filter(({ permissions }) => reached(permissions, reach).length > 0)
      .flatMap(({ holders, namespace }) => holders.map((holder) => key(holder, namespace))),
  );
  return (holder, namespace) => having.has(key(holder)) || having.has(key(holder, namespace));
}

function hitOf(uses: readonly [Use, ...Use[]]): Hit {
  const [{ power, grant, wide }] = uses;
  const grants = uses.map((use) => use.grant);
  const deeds = [...groupBy(uses, (use) => use.power.says("")).values()].map((alike) =>
    alike[0].power.says(
      inWords(
        alike.flatMap(({ resources }) => resources),
        8,
      ),
    ),
  );
  return {
    rule: power.rule,
    severity: wide ? undefined : power.local,
    object: grant.object,
    path: grant.path,
    message: `${whoOf(grants)} can ${deeds.join(", and ")} ${whereOf(grants)}.`,
  };
}
