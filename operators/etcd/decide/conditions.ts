// What is worth knowing about a cluster besides whether it is ready.
import { quantityOf } from "setpoint/stateful";
import { isHealthy, votersOf } from "./facts.ts";
import { FLAPPING } from "./notes.ts";
import { isNearlyFull, wantedQuota } from "./space.ts";
import type { Member, State } from "./state.ts";

type Verdict = { readonly status: boolean; readonly reason: string; readonly message?: string } | null;

/** A member is slow once it has been so for this long. */
const SLOW_FOR = 30_000;

export function conditionsOf(
  state: State,
): Record<"Available" | "MembersStable" | "Spread" | "SpaceAvailable" | "BackedUp", Verdict> {
  return {
    Available: availability(state),
    MembersStable: stability(state),
    Spread: spread(state),
    SpaceAvailable: space(state),
    BackedUp: backups(state),
  };
}

function names(members: readonly Member[]): string {
  return members.map(({ name }) => name).join(", ");
}

function availability(state: State): Verdict {
  const serving = votersOf(state).some((member) => isHealthy(state, member) && member.pod?.inService);
  return state.group && serving
    ? { status: true, reason: "HasQuorum" }
    : { status: false, reason: "NoQuorum" };
}

function stability({ members, now }: State): Verdict {
  const flapping = members.filter(
    ({ outages = [] }) => outages.filter((time) => now - time < FLAPPING.within).length >= FLAPPING.outages,
  );
  if (flapping.length > 0) {
    const message = `${names(flapping)} failed ${FLAPPING.outages} times or more in ${FLAPPING.within / 60_000} minutes.`;
    return { status: false, reason: "MemberFlapping", message };
  }
  const slow = members.filter(({ slowSince = now }) => now - slowSince >= SLOW_FOR);
  return slow.length > 0
    ? {
        status: false,
        reason: "MemberSlow",
        message: `${names(slow)} lags behind the others: check its disk and network.`,
      }
    : { status: true, reason: "Steady" };
}

function spread(state: State): Verdict {
  const voters = votersOf(state);
  const sharing = voters.filter((one) =>
    voters.some((other) => other !== one && one.node && other.node === one.node),
  );
  const message = `${names(sharing)} share nodes. When there is a free node, delete one's volume claim to move it.`;
  return sharing.length > 0
    ? { status: false, reason: "NodeShared", message }
    : { status: true, reason: "OnePerNode" };
}

function space(state: State): Verdict {
  if (state.group?.alarms.some(({ alarm }) => alarm === "NOSPACE"))
    return { status: false, reason: "NoSpace", message: "etcd takes only reads and deletes." };
  if (!state.group) return null;
  const message = `The data fills most of the quota of ${quantityOf(wantedQuota(state))}.`;
  return isNearlyFull(state)
    ? { status: false, reason: "NearlyFull", message }
    : { status: true, reason: "WithinQuota" };
}

function backups({ backups: all, spec, scheduleProblem }: State): Verdict {
  if (scheduleProblem) return { status: false, reason: "InvalidSchedule", message: scheduleProblem };
  const ours = all.filter((backup) => backup.ours).sort((a, b) => b.created - a.created);
  const latest = ours.find(({ done, problem }) => done ?? problem);
  if (latest?.done) return { status: true, reason: "Verified" };
  if (latest) return { status: false, reason: "BackupFailing", message: `${latest.name}: ${latest.problem}` };
  return spec.backup?.schedule ? { status: false, reason: "NoBackupYet" } : null;
}
