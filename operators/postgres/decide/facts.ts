// What several rules need to know.
import type { Entry, Ledger } from "../ledger.ts";
import { digestOf } from "../messages.ts";
import type { Act, Member, State } from "./state.ts";

export function primaryOf({ members, ledger }: State): Member {
  return members.find(({ name }) => name === ledger.primary) as Member;
}

const ACCEPTING = ["primary", "streaming", "catchingUp", "detached"];

/** What Kubernetes knows of its Pod agrees with its report, so that is no relic of an agent that has died. */
export function isAlive({ pod, report, nodeLost }: Member): boolean {
  if (!report || !pod?.started || pod.terminating || nodeLost) return false;
  return pod.ready || !ACCEPTING.includes(report.state);
}

/** The primary says that it takes connections. */
export function isServing(state: State): boolean {
  const primary = primaryOf(state);
  const { handover, promotion, suspectSince } = state.ledger;
  return isAlive(primary) && primary.report?.state === "primary" && !handover && !promotion && !suspectSince;
}

/** Of a standby, both it and the primary say so. */
export function isHealthy(state: State, member: Member): boolean {
  if (!isServing(state) || !isAlive(member) || !member.pod?.ready) return false;
  const primary = primaryOf(state);
  return (
    member === primary ||
    (member.report?.state === "streaming" && Boolean(primary.report?.attached?.includes(member.name)))
  );
}

/** Those that the spec's count is about. */
export function isVoter({ reader, phase }: Entry): boolean {
  return !reader && isStaying({ phase });
}

export function isStaying({ phase }: Pick<Entry, "phase">): boolean {
  return phase === "joining" || phase === "joined";
}

/** Its volume is the one that it last was caught up on, and not one put in its place. */
export function hasOwnVolume({ claim, volume }: Member): boolean {
  return claim === undefined || claim === volume?.uid;
}

/** It runs as its entry says, whether or not that is what the spec says. */
export function isInPlace({ pod, launch, report, parameters, restartedAt }: Member): boolean {
  return (
    pod?.launch === digestOf(launch) &&
    report?.parameters?.digest === digestOf(parameters) &&
    report.restartedAt === restartedAt
  );
}

const STATES = {
  starting: "it is starting",
  initialising: "it is making its data",
  restoring: "it is restoring",
  empty: "it has no data",
  cloning: "it is cloning the primary",
  rewinding: "it is rewinding",
  catchingUp: "it is catching up",
  streaming: "the primary does not hear from it",
  detached: "it is detached",
  primary: "it is not ready yet",
  stopped: "it is stopped",
} as const;

/** Why it is not healthy, in words that hold still. */
export function troubleOf({ pod, report, nodeLost, volume, claim, node }: Member): string {
  if (nodeLost) return `its node ${node} is lost`;
  if (!volume && claim) return "its volume claim is gone";
  if (!pod || pod.terminating) return pod ? "its Pod is ending" : "it has no Pod";
  if (pod.problem || !report) return pod.problem ?? "its agent has not reported";
  if (!pod.ready && ACCEPTING.includes(report.state)) return "its Pod is not ready";
  if (report.problem) return report.problem.replace(/\.$/, "");
  return report.primaryLost && report.state !== "empty"
    ? "it cannot reach the primary"
    : STATES[report.state];
}

export function troublesOf(members: readonly Member[]): string {
  return members.map((member) => `${member.name}: ${troubleOf(member)}.`).join(" ");
}

export function record({ ledger }: State, change: Partial<Ledger>): Act {
  return { do: "record", ledger: { ...ledger, ...change } };
}

export function withEntry(
  { instances }: Ledger,
  name: string,
  change: Partial<Entry>,
): Pick<Ledger, "instances"> {
  return { instances: instances.map((each) => (each.name === name ? { ...each, ...change } : each)) };
}
