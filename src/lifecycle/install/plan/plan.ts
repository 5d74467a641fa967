import type { Severity, Waiver } from "../../../audit/index.ts";
import type { Bundle } from "../../../packaging/olm/bundle.ts";
import type { Action, Revision } from "../record/record.ts";
import type { CrdChange } from "./crds.ts";

/** Why a plan cannot be carried out. */
export interface Blocker {
  readonly reason:
    | "ApiMissing"
    | "AuditFailed"
    | "BreakingCrdChange"
    | "Forbidden"
    | "NotOwned"
    | "NotUpgradeable"
    | "Refused"
    | "RollbackUnsafe";
  /** The cause, and then the remedy. */
  readonly message: string;
}

/** What a change would do. */
export interface Plan {
  /** Stands for the two bundles' content, the settings and the findings. An approval names it. */
  readonly id: string;
  readonly action: Action;
  readonly from?: string | undefined;
  readonly to: string;
  readonly source: string;
  /** The namespaces that the operator will watch; none means all. */
  readonly targets: readonly string[];
  /** Such as "create Deployment operators/web". */
  readonly objects: readonly string[];
  readonly crdChanges: readonly CrdChange[];
  /** In sentences, what anyone may do afterwards and may not now. */
  readonly newPermissions: readonly string[];
  readonly warnings: readonly string[];
  readonly blockers: readonly Blocker[];
}

/** A plan, with what it takes to carry it out. */
export interface Proposal {
  readonly plan: Plan;
  readonly bundle: Bundle;
  readonly revision: Revision;
  readonly adopted: Readonly<Record<string, string>>;
}

/** What is wanted of an installation, apart from its version. */
export interface Settings {
  /** The namespaces to watch; an empty list means all. By default those that it watches now. */
  readonly watchNamespaces?: readonly string[] | undefined;
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** The ids of CRD changes to accept. */
  readonly acceptedCrdChanges?: readonly string[] | undefined;
  /** Take over objects that exist and are no installation's. */
  readonly adopt?: boolean | undefined;
  /** Block the plan on an audit finding of this severity or worse. */
  readonly audit?:
    | { readonly failOn: Severity; readonly waivers?: readonly Waiver[] | undefined }
    | undefined;
}

/** Which plans wait for someone: those that gain permissions over an installed version, all, or none. */
export type Approval = "NewPermissions" | "Manual" | "Automatic";

/** Whether this policy has the plan wait for a person. */
export function needsApproval(plan: Plan, approval: Approval): boolean {
  if (approval !== "NewPermissions") return approval === "Manual";
  return plan.from !== undefined && plan.newPermissions.length > 0;
}
