// What the console's server tells its page.
import type { Finding } from "../audit/findings.ts";
import type { SignedRecord } from "../cli/why/ask.ts";

export type Health = "failed" | "progressing" | "terminating" | "paused" | "ready" | "unknown";
export type Tally = Partial<Record<Health, number>>;

export interface Summary {
  /** Such as websites.example.com. */
  readonly type: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly health: Health;
  readonly message: string;
  readonly created: string;
}

export interface OperatorView {
  readonly name: string;
  /** If its roles show which Deployment it is. */
  readonly deployment?: { readonly namespace: string; readonly ready: number; readonly replicas: number };
  readonly kinds: readonly {
    readonly type: string;
    readonly kind: string;
    readonly tally: Tally;
    readonly problem?: string;
  }[];
}

export interface Overview {
  readonly server: string;
  readonly operators: readonly OperatorView[];
  /** Why this is not the whole cluster, or not up to date. */
  readonly notes: readonly string[];
}

export interface ResourcePage {
  readonly items: readonly Summary[];
  readonly total: number;
  /** Of what matches but for the filter on health. */
  readonly tally: Tally;
  readonly namespaces: readonly string[];
}

export interface Branch extends Omit<Summary, "type"> {
  /** Only of a custom resource, which has a page. */
  readonly type?: string;
  readonly children: readonly Branch[];
}

export interface ResourceView {
  readonly summary: Summary;
  readonly conditions: readonly Partial<
    Record<"type" | "status" | "reason" | "message" | "lastTransitionTime", string>
  >[];
  readonly children: readonly Branch[];
  /** Kinds that could not be listed. */
  readonly hidden: readonly string[];
  readonly events: readonly {
    readonly time: string;
    readonly type: string;
    readonly reason: string;
    readonly about: string;
    readonly message: string;
    readonly count: number;
  }[];
  readonly yaml: string;
}

export interface TimelineEntry
  extends Pick<SignedRecord, "startedAt" | "result" | "milliseconds" | "operator"> {
  readonly outcome: string;
  readonly causes: readonly string[];
  readonly acts: readonly { readonly title: string; readonly diff: readonly string[] }[];
}

export interface PackageSummary {
  readonly catalog: string;
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly version: string;
}

export interface PackageView extends PackageSummary {
  readonly channels: readonly { readonly name: string; readonly versions: readonly string[] }[];
  readonly provides: readonly string[];
  /** These three come from the bundle, which may be out of reach. */
  readonly capabilities?: string;
  readonly findings?: readonly Finding[];
  readonly problem?: string;
}

export interface PlanView {
  readonly id: string;
  readonly action: string;
  readonly from?: string;
  readonly to: string;
  readonly objects: readonly string[];
  readonly newPermissions: readonly string[];
  readonly warnings: readonly string[];
  readonly crdChanges: readonly {
    readonly crd: string;
    readonly message: string;
    readonly verdict: string;
  }[];
  readonly blockers: readonly { readonly reason: string; readonly message: string }[];
}

export interface InstallationView extends Summary {
  readonly package: string;
  readonly version?: string;
  readonly plan?: PlanView;
  readonly isApproved: boolean;
}
