// Brings the ledger up to date with what was observed. etcd's own member list has the last word.
import type { Entry, Ledger } from "../ledger.ts";
import { minorOf } from "../versions.ts";
import { isDoomed, isHealthy, isInPlace, leaderOf, listingOf, same, votersOf } from "./facts.ts";
import type { Member, State } from "./state.ts";

export const FLAPPING = { outages: 3, within: 30 * 60_000 };
/** The kubelet tells of a restart a little after the operator has seen the outage. */
const ONE_OUTAGE = 5000;
const SLOW = { latency: 1000, others: 250, lag: 5000n };

/** The same state, with a ledger that agrees with it. */
export function noted(state: State): State {
  const { group, now } = state;
  const entries = state.members.map((member, at) => {
    const settings = settingsOf(member);
    return entryOf(state, { ...(state.ledger.members[at] as Entry), settings }, { ...member, settings });
  });
  const members = state.members.map((member, at) => ({ ...member, ...entries[at] }));
  const voters = votersOf({ ...state, members });
  const [first] = voters;
  const isSettled = voters.every(({ proven, settings }) => proven && same(settings, first?.settings));
  const ledger: Ledger = {
    ...state.ledger,
    members: entries,
    formed: state.ledger.formed || voters.length > 0,
    clusterID: state.ledger.clusterID ?? leaderOf(state)?.report?.clusterID,
    clusterVersion: group?.version ?? state.ledger.clusterVersion,
    settled: first && isSettled ? first.settings : state.ledger.settled,
    compaction: group?.alarms.length === 0 ? undefined : state.ledger.compaction,
    doomedSince: isDoomed({ ...state, members }) ? (state.ledger.doomedSince ?? now) : undefined,
  };
  return { ...state, members, ledger };
}

/** A claim that is being deleted lasts only as long as its Pod, so that member can never be restarted. */
function settingsOf({ claim, pod, settings }: Member): Entry["settings"] {
  return (claim?.deleting && pod?.launch?.settings) || settings;
}

function entryOf(state: State, entry: Entry, member: Member): Entry {
  const { now, group } = state;
  const { pod, report } = member;
  const phase = phaseOf(state, member);
  const healthy = isHealthy(state, member);
  const isActive = phase === "voter" || phase === "learner" || phase === "joining";
  const down = isActive && group !== undefined && !healthy;
  const restarted = (pod?.restarts ?? 0) > (entry.restarts ?? 0);
  const recent = entry.outages?.filter((time) => now - time < FLAPPING.within) ?? [];
  const fell = entry.proven && entry.downSince === undefined && (down || restarted);
  const isRightMinor = minorOf(report?.version ?? "") === minorOf(entry.settings.version);
  return {
    ...entry,
    phase,
    id: listingOf(state, member)?.id ?? entry.id,
    node: pod?.node ?? entry.node,
    proven:
      entry.proven ||
      (phase === "voter" && healthy && pod?.ready === true && isInPlace(member) && isRightMinor),
    restarts: pod?.restarts || undefined,
    downSince: down ? (entry.downSince ?? now) : undefined,
    slowSince: healthy && isSlow(state, member) ? (entry.slowSince ?? now) : undefined,
    outages:
      fell && now - (recent.at(-1) ?? -Infinity) > ONE_OUTAGE ? [...recent.slice(-9), now] : entry.outages,
  };
}

function phaseOf(state: State, member: Member): Entry["phase"] {
  const { phase, source, id, report } = member;
  if (!state.group || phase === "removed" || phase === "setAside" || (phase === "seeding" && source))
    return phase;
  const listed = listingOf(state, member);
  // An entry that is nobody's may be this member's, under an address that someone has changed.
  const isUnclear = state.group.roster.some(({ name }) => !state.members.some((each) => each.name === name));
  if (!listed) return isUnclear || (phase === "joining" && !id) ? phase : "removed";
  if (!listed.isLearner) return "voter";
  // Once it has published its name, its own log holds the member list, and it can start without one.
  return phase === "joining" && !(listed.hasStarted && report) ? "joining" : "learner";
}

/** Measured against the others, so that a slow operator or a busy cluster blames nobody. */
function isSlow(state: State, { report, phase }: Member): boolean {
  if (!report || phase !== "voter") return false;
  const reports = votersOf(state).flatMap((each) => each.report ?? []);
  return reports.some(
    ({ latency = Infinity, applied }) =>
      ((report.latency ?? 0) > SLOW.latency && latency < SLOW.others) ||
      BigInt(applied) - BigInt(report.applied) > SLOW.lag,
  );
}
