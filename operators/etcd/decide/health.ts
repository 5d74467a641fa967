// Where the operator stops, and what it then says.
import { isFit, isForeign, isHealthy, quorumOf, troubleOf, troublesOf, votersOf } from "./facts.ts";
import { isMislabelled } from "./rollout.ts";
import type { State, Step } from "./state.ts";

export function awaitQuorum(state: State): Step | undefined {
  if (state.group) return undefined;
  const voters = votersOf(state);
  const troubles = troublesOf(voters.filter((member) => !isHealthy(state, member)));
  if (
    voters.filter(({ pod }) => pod?.ready && !pod.terminating).length >= quorumOf(voters.length) &&
    !voters.some(({ report }) => report)
  )
    return {
      reason: "Unreachable",
      message: `The Pods are ready, but do not answer the operator (${troubles}).`,
    };
  const message = `Waiting for ${quorumOf(voters.length)} of ${voters.length} members to agree (${troubles}).`;
  return stuckRollout(state) ?? { reason: "NoQuorum", message };
}

export function stopAtDanger(state: State): Step | undefined {
  const foreign = state.members.find((member) => isForeign(state, member));
  if (foreign) {
    const message = `${foreign.name} holds another cluster's data, and is sent no clients. Put its own volume back, or delete its claim and its Pod.`;
    return { reason: "ForeignData", message, manner: "blocked" };
  }
  const corrupt = state.group?.alarms.find(({ alarm }) => alarm === "CORRUPT");
  if (!corrupt) return undefined;
  const name = state.members.find(({ id }) => id === corrupt.id)?.name ?? "a member";
  const message = `etcd reports that ${name} disagrees with the others. Find out which is right, remove the wrong one with etcdctl, and disarm the alarm.`;
  return { reason: "Corrupt", message, manner: "blocked" };
}

export function awaitHealth(state: State): Step | undefined {
  const unfit = votersOf(state).filter((member) => !isFit(state, member));
  if (unfit.length === 0) return undefined;
  const reason = unfit.some(({ proven }) => proven) ? "Degraded" : "MemberStarting";
  return stuckRollout(state) ?? { reason, message: `Waiting for ${troublesOf(unfit)}.` };
}

function stuckRollout(state: State): Step | undefined {
  const member = votersOf(state).find((each) => !each.proven && (each.pod?.problem || isMislabelled(each)));
  if (!member || !state.ledger.settled) return undefined;
  const why = isMislabelled(member)
    ? `its image holds etcd ${member.report?.version}, not ${member.settings.version}`
    : troubleOf(member);
  const message = `The change stopped at ${member.name}; correct or revert the spec. The cause: ${why}`;
  return { reason: "RolloutStuck", message, manner: "blocked" };
}
