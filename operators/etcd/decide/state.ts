// What the rules are given, and what they may ask for. Nothing in this folder reads a clock or does I/O.
import type { Step as AnyStep, PodState } from "setpoint/stateful";
import type { EtcdCluster } from "../kinds/cluster.ts";
import type { Entry, Ledger, Settings, Source } from "../ledger.ts";
import type { Place } from "../names.ts";

/**
 * How a Pod starts etcd. "bootstrap" and "join" work on an empty volume, so neither is ever left to a voter.
 * "serve" fails on one, which is how a wiped member is found. "seed" fills the volume, and runs no member.
 */
export interface Launch {
  readonly mode: "bootstrap" | "seed" | "join" | "serve";
  readonly settings: Settings;
  /** For "join": the whole member list, by name. */
  readonly peers?: readonly string[];
}

export interface SeedResult {
  /** Of the source, before any bump. Absent if the survivor's volume was empty. */
  readonly revision?: string;
  /** The revision after the bump, if this etcd can bump. */
  readonly bumpedTo?: string;
}

export interface PodView extends PodState {
  readonly launch: Launch | undefined;
  readonly inService: boolean;
  readonly seeded?: SeedResult;
}

export interface ClaimView {
  readonly capacity: number;
  readonly deleting: boolean;
  /** It has grown, and its file system has waited in vain to follow while mounted. */
  readonly needsRemount: boolean;
}

/** What a member says of itself. 64-bit numbers stay text. */
export interface Report {
  readonly clusterID: string;
  readonly version: string;
  readonly isLeader: boolean;
  readonly revision: string;
  readonly applied: string;
  readonly size: number;
  readonly sizeInUse: number;
  readonly alarmed?: boolean;
  readonly storageVersion?: string;
  readonly downgradeTo?: string;
  /** Milliseconds that a linearizable read took. Success shows that it is caught up with a quorum. */
  readonly latency?: number;
}

export interface Member extends Entry {
  readonly pod?: PodView;
  readonly claim?: ClaimView;
  readonly report?: Report;
  /** Why it has no report, or failed the read. */
  readonly silence?: string;
  readonly nodeLost: boolean;
}

export interface Listed {
  readonly id: string;
  /** Ours by its peer URL, or else that URL. */
  readonly name: string;
  readonly isLearner: boolean;
  readonly hasStarted: boolean;
}

/** What the leader says of the cluster, just after a linearizable read. */
export interface Group {
  readonly leader: string;
  readonly version: string | undefined;
  readonly roster: readonly Listed[];
  readonly alarms: readonly { readonly id: string; readonly alarm: string }[];
  /** Known only under NOSPACE: there is no history left to drop. */
  readonly compacted?: boolean;
}

export interface Backup {
  readonly name: string;
  readonly created: number;
  readonly problem?: string;
  readonly done?: {
    readonly time: number;
    readonly revision: string;
    readonly version: string;
    readonly source: Source;
  };
  /** It is of this cluster, and not of another or a namesake. */
  readonly ours: boolean;
}

export interface State {
  readonly now: number;
  /** When this operator started. It cannot vouch for what happened before. */
  readonly watchingSince: number;
  readonly place: Place;
  readonly spec: EtcdCluster["spec"];
  /** What the spec asks of every member. */
  readonly wanted: Settings;
  readonly ledger: Ledger;
  readonly members: readonly Member[];
  /** Absent without quorum. */
  readonly group?: Group;
  readonly backups: readonly Backup[];
  readonly scheduleProblem?: string;
}

export type Act =
  | { readonly do: "record"; readonly ledger: Ledger }
  | { readonly do: "start"; readonly member: string; readonly launch: Launch }
  | { readonly do: "route"; readonly member: string; readonly inService: boolean }
  | {
      readonly do: "stop" | "deleteVolume" | "setAside" | "addLearner" | "defragment";
      readonly member: string;
    }
  | { readonly do: "promote" | "remove" | "moveLeader" | "disarm"; readonly id: string }
  | { readonly do: "compact"; readonly revision: string }
  | { readonly do: "downgrade"; readonly action: "ENABLE" | "CANCEL"; readonly version: string }
  | { readonly do: "snapshot"; readonly name: string };

export type Step = AnyStep<Act>;
