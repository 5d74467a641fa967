// What the meter's two accounts, and everyone else, may do.
import type { Permission } from "setpoint";
import {
  Node,
  PersistentVolumeClaim,
  Pod,
  type PolicyRule,
  Service,
  ServiceAccount,
  SubjectAccessReview,
} from "setpoint/kinds";
import { MeterAccess, UsageRecord } from "../kinds/meter.ts";
import { RateCard, Report } from "../kinds/report.ts";
import { Definition, OWNER_KINDS } from "../meter/owner-kinds.ts";

export const GRANTS = {
  meter: [
    ...[Pod, PersistentVolumeClaim, UsageRecord, Definition, ...OWNER_KINDS].map((kind) => ({
      kind,
      verbs: ["list", "watch"],
    })),
    { kind: Node, verbs: ["list"] },
    { kind: RateCard, verbs: ["get"] },
    { kind: Report, verbs: ["get"] },
    { kind: SubjectAccessReview, verbs: ["create"] },
  ],
  kubelets: [{ kind: Node, subresource: "stats", verbs: ["get"] }],
  token: [{ kind: ServiceAccount, subresource: "token", verbs: ["create"] }],
  ticket: [{ kind: MeterAccess, verbs: ["create"] }],
  proxy: [{ kind: Service, subresource: "proxy", verbs: ["create"] }],
} satisfies Record<string, readonly Permission[]>;

export function rulesOf(permissions: readonly Permission[], name?: string): PolicyRule[] {
  return permissions.map(({ kind, subresource, verbs }) => ({
    apiGroups: [kind.group],
    resources: [subresource ? `${kind.plural}/${subresource}` : kind.plural],
    resourceNames: name ? [name] : undefined,
    verbs,
  }));
}
