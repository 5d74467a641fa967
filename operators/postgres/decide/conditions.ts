import { isHealthy, isServing, isVoter, primaryOf, troublesOf } from "./facts.ts";
import type { State } from "./state.ts";

interface Condition {
  readonly status: boolean;
  readonly reason: string;
  readonly message?: string;
}

/** `null` for one that does not apply. */
export function conditionsOf(
  state: State,
): Record<"Available" | "FailoverReady" | "Archiving" | "Spread", Condition | null> {
  return {
    Available: available(state),
    FailoverReady: failoverReady(state),
    Archiving: archiving(state),
    Spread: spread(state),
  };
}

function available(state: State): Condition {
  const { listed, open } = state.ledger;
  const primary = primaryOf(state);
  if (!isServing(state))
    return { status: false, reason: "NoPrimary", message: "No primary takes connections." };
  if (!open)
    return {
      status: false,
      reason: "Forming",
      message: "Clients are let in once the first standbys have joined.",
    };
  const absent = state.members.filter(
    ({ name }) => listed.names.includes(name) && !primary.report?.attached?.includes(name),
  );
  if (listed.names.length - absent.length >= listed.acks) return { status: true, reason: "Serving" };
  return {
    status: false,
    reason: "QuorumMissing",
    message: `Commits wait until ${listed.acks} of the standbys have them. ${troublesOf(absent)}`,
  };
}

function failoverReady(state: State): Condition | null {
  const { spec, ledger, members } = state;
  const { names, acks } = ledger.proof;
  if (spec.replicas === 1) return null;
  if (spec.durability === "Asynchronous")
    return {
      status: false,
      reason: "Asynchronous",
      message: "A failover can lose acknowledged commits, as spec.durability allows.",
    };
  const absent = members.filter((each) => names.includes(each.name) && !isHealthy(state, each));
  if (absent.length < acks) return { status: true, reason: "Provable" };
  return {
    status: false,
    reason: "TooFewStandbys",
    message:
      `Were the primary lost now, no standby could be shown to have every commit. ${troublesOf(absent)}`.trim(),
  };
}

function archiving(state: State): Condition | null {
  const { archive } = state.ledger;
  const told = primaryOf(state).report?.archive;
  if (!archive || told?.folder !== archive.folder) return null;
  if (!told.problem) return { status: true, reason: "Archiving" };
  return {
    status: false,
    reason: "ArchiveFailing",
    message: `WAL is piling up on the volumes, and no new time can be restored: ${told.problem}`,
  };
}

function spread({ members }: State): Condition | null {
  const voters = members.filter((each) => isVoter(each) && each.node);
  const crowded = voters.filter((one) => voters.some((other) => other !== one && other.node === one.node));
  if (voters.length < 2) return null;
  if (crowded.length === 0) return { status: true, reason: "OnePerNode" };
  const told = crowded.map(({ name, node }) => `${name} is on ${node}`).join(", ");
  return { status: false, reason: "NodeShared", message: `${told}. To move one, delete its volume claim.` };
}
