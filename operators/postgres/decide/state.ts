// What the rules are given, and what they can ask for. All of it is plain data.
import type { Step as AnyStep, PodState, StepRule } from "setpoint/stateful";
import type { PostgresCluster } from "../kinds/cluster.ts";
import type { Archive, Entry, Launch, Ledger, Parameters, Source } from "../ledger.ts";
import type { Report } from "../messages.ts";
import type { Verdict } from "../tasks/messages.ts";

export type Role = "primary" | "replica" | "none";

export interface PodView extends PodState {
  /** A digest of its launch. */
  readonly launch: string | undefined;
  readonly role: string | undefined;
}

export interface Member extends Entry {
  readonly pod?: PodView;
  /** It is `unfit` if it never got a volume, and the spec has another class by now. */
  readonly volume?: { readonly uid: string; readonly deleting: boolean; readonly unfit: boolean };
  /** From this very Pod, and in this epoch. */
  readonly report?: Report;
  readonly nodeLost: boolean;
  readonly cordoned: boolean;
}

export interface State {
  readonly now: number;
  readonly name: string;
  readonly generation: number;
  readonly spec: PostgresCluster["spec"];
  readonly wanted: {
    readonly launch: Launch;
    readonly parameters: Parameters;
    readonly archive?: Archive;
    readonly source?: Source;
  };
  readonly ledger: Ledger;
  readonly members: readonly Member[];
  /** The instance that a person asked for as the primary. */
  readonly switchTo?: string;
  /** For a major upgrade: its backup, its Pod, and the lineage that would follow it. */
  readonly upgrade: {
    readonly backup?: { readonly done: boolean; readonly problem?: string };
    readonly task?: {
      readonly stage: string;
      readonly isCurrent: boolean;
      readonly terminating: boolean;
      readonly verdict?: Verdict;
    };
    readonly lineage: string;
  };
}

export type Act =
  | { readonly do: "record"; readonly ledger: Ledger }
  | { readonly do: "start" | "stop" | "deleteVolume" | "setAside"; readonly member: string }
  | { readonly do: "route"; readonly member: string; readonly role: Role }
  | { readonly do: "forgetSwitch" | "backUpForUpgrade" | "startUpgrade" | "endUpgrade" };

export type Step = AnyStep<Act>;
export type Rule = StepRule<State, Act>;
